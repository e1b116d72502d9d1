"""GET /metrics, as the parser of Prometheus's own client reads it."""

import shutil
import time

import pytest
from harness import Reply, cordon, in_background, wait_until
from harness.metrics import Scrape

pytestmark = pytest.mark.one_node

SEND = "/v1/runs/?/agents/?*"


def test_every_metric_is_typed_and_each_series_stands_once(proxy, run):
    scrape = Scrape(proxy)
    assert scrape.text.endswith("\n")
    assert {family.type for family in scrape.families} == {"counter", "gauge", "histogram"}
    assert all(family.documentation and family.samples for family in scrape.families)
    assert len({(s.name, *s.labels.items()) for s in scrape.samples}) == len(scrape.samples)
    assert scrape("cordon_build_info", version=cordon("--version").stdout.split()[1]) == 1
    assert 0 <= time.time() - scrape("process_start_time_seconds") < 300
    assert scrape("cordon_refusals_total", code="journal_unavailable") == 0


def test_requests_refusals_and_entries_are_counted(proxy, run):
    before = Scrape(proxy)
    for _ in range(3):
        run.send("planner", "coder").expect(200)
    run.isolate("tester")
    run.send("tester", "coder").expect(403)

    after = Scrape(proxy)
    assert after.by("cordon_requests_total", "status", route=SEND) == {"200": 3, "403": 1}
    assert after.by("cordon_refusals_total", "code") == {"edge_absent": 1}
    assert after("cordon_entries_total") == run.state()["entries"] == 6
    commits = after("cordon_commits_total")
    assert commits >= before("cordon_commits_total") + 5
    assert commits == after("cordon_commit_duration_seconds_count")
    assert after("cordon_commit_duration_seconds_sum") > 0
    assert (before("cordon_runs_in_memory"), after("cordon_runs_in_memory")) == (0, 1)


def test_a_refusal_that_mcp_words_as_a_result_is_counted(proxy, tooled):
    run = tooled({"protocol": "mcp"})
    run.isolate("coder")
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "read"}}
    assert run.use_tool("coder", "files", call).expect(200).json["result"]["isError"]
    assert Scrape(proxy).by("cordon_refusals_total", "code") == {"tool_refused": 1}


def test_no_client_or_upstream_can_add_a_series(proxy, run, coder):
    for status in 298, 299, 599:
        coder.reply = lambda _, status=status: [b"HTTP/1.1 %d X\r\n\r\n" % status]
        with proxy.connect() as client:
            client.start("GET", f"{run.path}/agents/coder/private{status}", run.tokens["planner"])
            assert client.socket.recv(12).endswith(b"%d" % status)
        proxy.call(f"PRIVATE{status}", f'/private"{status}').expect(404)

    scrape = Scrape(proxy)
    assert scrape.by("cordon_requests_total", "status", route=SEND) == {"other": 3}
    assert scrape.by("cordon_requests_total", "status", route="none") == {"404": 3}
    assert not [word for word in ("private", "coder", run.id) if word in scrape.text.lower()]


def test_gauges_and_durations_follow_a_slow_exchange(proxy, run, coder):
    coder.hold(Reply(b"late"))
    with run.tail():
        sending = in_background(run.send, "planner", "coder", b"x" * 5000)
        coder.wait_for(1)
        during = Scrape(proxy)
        time.sleep(0.05)
        coder.release()
        sending.result().expect(200)
    assert (during("cordon_open_requests"), during("cordon_open_streams")) == (3, 1)
    assert during("cordon_connections") >= 3
    assert during("cordon_buffered_bytes") >= 5000

    wait_until(lambda: Scrape(proxy)("cordon_connections") == 1)
    wait_until(lambda: Scrape(proxy)("cordon_open_streams") == 0)
    after = Scrape(proxy)
    assert (after("cordon_open_requests"), after("cordon_buffered_bytes")) == (1, 0)
    name = "cordon_request_duration_seconds"
    seconds = after(name + "_sum", route=SEND)
    buckets = [s for s in after.samples if s.name == name + "_bucket" and SEND in s.labels.values()]
    assert seconds > 0.05 and buckets[-1].labels["le"] == "+Inf"
    assert [s.value for s in buckets] == [seconds <= float(s.labels["le"]) for s in buckets]
    assert after.by(name + "_count", "route").keys() == {SEND, "/v1/runs", "/metrics"}


def test_an_outage_counts_until_its_run_is_sealed(proxy, team):
    run = team(watchdog={"seconds": 1})
    assert wait_until(lambda: Scrape(proxy).by("cordon_outages", "source")) == {"watchdog": 1}
    run.seal().expect(200)
    assert Scrape(proxy)("cordon_outages", source="watchdog") == 0


@pytest.mark.sqlite
@pytest.mark.faulty
def test_the_disk_and_its_failures(proxy, run):
    with proxy.fault("io_error", lasting=True):
        run.send("planner", "coder").expect(503)
    scrape = Scrape(proxy)
    assert (scrape("cordon_failed_commits_total"), scrape("cordon_entries_total")) == (1, 1)
    free = shutil.disk_usage(proxy.data).free
    assert scrape("cordon_free_disk_bytes") == pytest.approx(free, abs=2**30)


def test_the_metrics_token_opens_nothing_else(start_proxy):
    proxy = start_proxy(env={"CORDON_METRICS_TOKEN": "for-the-scraper\n"})
    proxy.secrets.add(token := "for-the-scraper")
    run = proxy.create_run()
    proxy.call("GET", "/metrics", token).expect(200)
    proxy.call("GET", "/metrics", run.auditor).expect(403)
    for target in "/v1/runs", "/v1/token", run.path, run.path + "/record.json":
        proxy.call("GET", target, token).expect(401)
    proxy.call("POST", "/v1/runs", token, {}).expect(401)


def test_with_no_metrics_token_an_empty_one_opens_nothing(start_proxy):
    proxy = start_proxy(env={"CORDON_METRICS_TOKEN": ""})
    for token in None, "", " \t x":
        proxy.call("GET", "/metrics", token).expect(401)


@pytest.mark.parametrize("token", ["two words", "admin"])
def test_an_unfit_metrics_token_stops_the_start(tmp_path, token):
    env = {"CORDON_ADMIN_TOKEN": "admin", "CORDON_METRICS_TOKEN": token}
    done = cordon("serve", "--listen", "127.0.0.1:0", status=1, env=env, cwd=tmp_path)
    assert "CORDON_METRICS_TOKEN" in done.stderr
