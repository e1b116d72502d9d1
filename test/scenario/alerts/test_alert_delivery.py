"""Alerts arrive at least once and in order, whatever happens to the endpoint or the proxy."""

import json
import os
import time
from email.utils import formatdate

import pytest
from harness import Reply, cordon, wait_until
from harness.cluster import Cluster
from harness.faults import unwritable_disk
from harness.flow import FlowTeam

STORY = [("isolation", "coder"), ("restoration", "coder"), ("isolation", "tester")]


def failing_run(proxy, hook, **members):
    """Plays the story while the endpoint fails, and asks for a pause that outlasts the test."""
    hook.status, hook.headers = 503, {"Retry-After": "300"}
    run = proxy.create_run(alerts=[hook.settings()], **members)
    run.isolate("coder")
    run.restore("coder")
    run.isolate("tester")
    wait_until(lambda: run.state()["alerts"][0]["failures"])
    return run


def delete(run, query=""):
    return run.call("DELETE", query, run.proxy.admin)


@pytest.mark.flags("--idle-run-seconds", 1)
def test_an_idle_run_retries_under_the_same_id_when_the_endpoint_asks(proxy, hook):
    times = []

    def answer(message):
        times.append(time.monotonic())
        return hook.answer(message) if times[1:] else Reply(b"", 429, {"Retry-After": "2"})

    hook.reply = answer
    proxy.create_run(alerts=[hook.settings()]).isolate("coder")

    assert hook.events(1) == STORY[:1]
    assert times[1] - times[0] > 1.9
    assert len({message.headers["webhook-id"] for message in hook.received}) == 1


@pytest.mark.both_stores
@pytest.mark.parametrize("sealed", [False, True])
def test_those_pending_go_out_at_start_after_kill_9(proxy, hook, sealed):
    run = failing_run(proxy, hook)
    if sealed:
        run.seal().expect(200)
    proxy.kill()
    hook.status = 200
    proxy.start()

    assert hook.events(3) == STORY
    tried, again = hook.received[:2]
    assert (tried.headers["webhook-id"], tried.body) == (again.headers["webhook-id"], again.body)
    wait_until(lambda: not proxy.sql("SELECT 1 FROM facts WHERE kind IN ('alert', 'watchdog')"))


@pytest.mark.both_stores
def test_order_holds_across_a_rollover_and_the_predecessors_deletion(proxy, hook):
    run = failing_run(proxy, hook)
    successor = run.roll_over()
    successor.restore("tester")
    delete(run).expect(204)
    hook.status = 200
    proxy.restart()

    assert hook.events(4) == [*STORY, ("restoration", "tester")]
    assert [alert["data"]["run"] for alert in hook.taken] == [run.id] * 3 + [successor.id]


@pytest.mark.slow
@pytest.mark.parametrize("sealed", [False, True])
def test_another_node_sends_them_after_a_takeover(store, tmp_path, hook, sealed):
    with Cluster(store, tmp_path) as cluster:
        owner, _ = cluster.add_node(), cluster.add_node()
        run = failing_run(owner, hook)
        if sealed:
            run.seal().expect(200)
        owner.kill()
        hook.status = 200
        assert hook.events(3) == STORY
        wait_until(lambda: not cluster.sql("SELECT 1 FROM facts WHERE kind = 'alert'"))


@pytest.mark.both_stores
def test_a_corrected_url_gets_what_was_pending(proxy, hook, start_hook):
    corrected = start_hook()
    failing_run(proxy, hook).roll_over(alerts=[corrected.settings()])
    assert corrected.events(3) == STORY


def test_removing_the_endpoint_says_what_is_lost(proxy, hook):
    answer = failing_run(proxy, hook).post_rollover(remove=["/alerts"]).expect(201)
    assert "gives up 3 pending" in " ".join(answer.json["warnings"])
    assert proxy.metric("cordon_alerts_dropped_total") == 3
    assert not proxy.sql("SELECT 1 FROM facts WHERE kind IN ('alert', 'watchdog')")
    proxy.stop()
    assert proxy.log.count("never got an alert") == 3


def test_a_deletion_loses_alerts_only_when_told_to_and_ids_are_not_reused(proxy, hook):
    run = failing_run(proxy, hook, runId="again")
    run.seal().expect(200)
    delete(run).expect(409, "alerts_pending", naming="dropAlerts")
    delete(run, "?dropAlerts=true").expect(204)
    assert proxy.metric("cordon_alerts_dropped_total") == 1

    hook.status = 200
    run = proxy.create_run(runId="again", alerts=[hook.settings()])
    run.isolate("coder")
    run.seal().expect(200)
    delete(run).expect(204)
    assert hook.events(1) == STORY[:1]
    assert len({message.headers["webhook-id"] for message in hook.received}) == 2


def test_a_stalled_endpoint_delays_no_other_and_its_backlog_is_bounded(proxy, hook, start_hook):
    stalled = start_hook()
    stalled.reply = lambda message: stalled.released.wait() and stalled.answer(message)
    run = proxy.create_run(alerts=[stalled.settings(), hook.settings()])
    for _ in range(130):
        run.isolate("coder")
        run.restore("coder")

    wait_until(lambda: hook.accepted)
    assert run.state()["alerts"][0]["pending"] == 200
    stalled.release()
    wait_until(lambda: not any(each["pending"] for each in run.state()["alerts"]))
    for each in hook, stalled:
        assert (each.total("isolation"), each.total("restoration")) == (130, 130)
        assert each.taken[-1]["type"] == "restoration"


def test_a_summary_that_moves_does_not_say_that_an_isolated_agent_is_back(proxy, hook):
    run = failing_run(proxy, hook)
    run.restore("tester")
    for _ in range(100):
        run.isolate("coder")
        run.restore("coder")
    run.isolate("coder")
    run.isolate("tester")
    run.restore("tester")
    hook.status = 200
    proxy.restart()

    wait_until(lambda: run.state()["alerts"][0]["pending"] == 0)
    last_word = {agent: each["type"] for each in hook.taken for agent in each["data"]["agents"]}
    assert (last_word["coder"], last_word["tester"]) == ("isolation", "restoration")


def restart_with_stored_alerts(proxy, **members):
    proxy.stop()
    for number, value in proxy.sql("SELECT number, value FROM facts WHERE kind = 'alert'"):
        value = json.dumps(json.loads(value) | members).encode()
        proxy.sql("UPDATE facts SET value = ? WHERE kind = 'alert' AND number = ?", value, number)
    proxy.start()


def test_only_three_days_of_failing_give_an_alert_up(proxy, hook):
    failing_run(proxy, hook)
    three_days = 3 * 24 * 3600 * 1000
    for failing_ms, pending in (0, 3), (three_days - 1, 3), (None, 2):
        stored = {"at": 1000, "failingMs": failing_ms} if failing_ms is not None else {}
        restart_with_stored_alerts(proxy, **stored)
        wait_until(lambda: proxy.metric("cordon_alert_failures_total"))
        assert proxy.metric("cordon_alerts_pending") == pending
        assert proxy.metric("cordon_alerts_dropped_total") == 3 - pending


def test_a_restored_backup_does_not_reuse_an_id_for_another_body(proxy, hook, files, tmp_path):
    hook.status, hook.headers = 503, {"Retry-After": "300"}
    team = FlowTeam(proxy, files, {"alerts": [hook.settings()]}, onViolation="hold").expose()
    for number in range(6):
        assert not team.sends(f"{number}@evil.test")
    proxy.offline("backup", "--out", tmp_path / "copy")
    assert not team.sends("another@evil.test")
    hook.status = 200
    proxy.restart()
    wait_until(lambda: hook.total("hold") == 7)

    proxy.stop()
    proxy.data = tmp_path / "copy"
    proxy.start()
    wait_until(lambda: len(hook.accepted) >= 10)
    assert [alert["data"]["count"] for alert in hook.taken] == [1, 1, 1, 1, 3, 2]


def test_a_move_to_postgresql_keeps_what_is_pending(start_proxy, store, hook):
    proxy = start_proxy()
    failing_run(proxy, hook).roll_over().seal().expect(200)
    proxy.stop()
    cordon("move", "--data", proxy.data, "--store", store)
    hook.status, proxy.flags = 200, ("--store", store)
    proxy.start()
    assert hook.events(3) == STORY


@pytest.mark.both_stores
def test_a_rollover_during_an_attempt_keeps_the_order_and_the_id(proxy, hook):
    hook.reply = lambda message: hook.released.wait() and hook.answer(message)
    run = proxy.create_run(alerts=[hook.settings()])
    run.isolate("coder")
    run.restore("coder")
    hook.wait_for(1)
    run.roll_over().isolate("tester")
    hook.wait_for(2)
    hook.release()

    assert hook.events(3) == STORY
    assert hook.received[0].headers["webhook-id"] == hook.received[1].headers["webhook-id"]


def test_retry_after_may_be_a_date(proxy, hook):
    until, times = int(time.time()) + 2, []

    def answer(message):
        times.append(time.time())
        date = formatdate(until, usegmt=True)
        return hook.answer(message) if times[1:] else Reply(b"", 503, {"Retry-After": date})

    hook.reply = answer
    proxy.create_run(alerts=[hook.settings()]).isolate("coder")
    assert hook.events(1) == STORY[:1]
    assert times[1] >= until


@pytest.mark.slow
def test_silence_is_a_failure(proxy, hook):
    hook.reply = lambda message: (
        (hook.received[1:] or hook.released.wait()) and hook.answer(message)
    )
    proxy.create_run(alerts=[hook.settings()]).isolate("coder")
    wait_until(lambda: hook.accepted)
    proxy.stop()
    assert "it gave no answer in 10 seconds" in proxy.log


def test_few_alerts_of_a_flood_stand_before_an_isolation(proxy, hook, files):
    hook.reply = lambda message: hook.released.wait() and hook.answer(message)
    team = FlowTeam(proxy, files, {"alerts": [hook.settings()]}, onViolation="hold").expose()
    for number in range(60):
        assert not team.sends(f"{number}@evil.test")
    team.run.isolate("reader")
    hook.release()

    assert [kind for kind, _ in hook.events(6)] == ["hold"] * 5 + ["isolation"]
    assert hook.total("hold") == 60


@pytest.mark.flags("--log-level", "debug")
def test_the_team_file_takes_alerts_and_a_failure_shows_without_the_secrets(proxy, hook, tmp_path):
    hook.status = 500
    (tmp_path / "cordon.yaml").write_text(
        "alias: team\nagents: [coder, planner, tester]\nedges: complete\nalerts:\n"
        "  - url: ${HOOK}\n    secret: ${SECRET}\n    on: [isolation]\n"
    )
    env = os.environ | {"HOOK": hook.url, "SECRET": hook.secret, "CORDON_TOKEN": proxy.admin}
    env["CORDON_URL"] = "http://{}:{}".format(*proxy.address[:2])

    def command(*args):
        done = cordon(*args, cwd=tmp_path, env=env)
        return done.stdout + done.stderr

    shown = command("check") + command("apply") + command("apply")
    assert len(proxy.list_runs()["runs"]) == 1
    command("isolate", "coder", "--reason", "a test", "--yes")
    wait_until(lambda: proxy.metric("cordon_alert_endpoints_failing") == 1)
    shown += command("status") + command("status", "--json")
    assert "endpoint 0 is failing, with 1 pending: it answered 500" in shown
    env["HOOK"] += "2"
    shown += (plan := command("apply", "--dry-run"))
    assert "alerts" in plan

    proxy.stop()
    proxy.offline("export", "team", "--out", tmp_path / "out")
    shown += proxy.log + "".join(file.read_text() for file in (tmp_path / "out").iterdir())
    assert hook.url[-24:] not in shown
    assert hook.secret[6:] not in shown


def test_retention_waits_for_pending_alerts(start_proxy, hook, tmp_path):
    proxy = start_proxy("--archive", tmp_path / "archive")
    run = failing_run(proxy, hook, alias="team", retention={"keepDays": 0})
    run.seal().expect(200)
    wait_until(lambda: "its alerts" in run.call("GET", "", proxy.admin).expect(200).body.decode())
    hook.status = 200
    proxy.restart()

    wait_until(lambda: not proxy.list_runs()["runs"])
    assert hook.events(3) == STORY


@pytest.mark.sqlite
def test_a_lost_commit_tells_no_one_and_loses_no_earlier_alert(proxy, hook):
    run = failing_run(proxy, hook)
    with unwritable_disk(proxy):
        run.decide(isolate=["planner"]).expect(503)
    hook.status = 200

    assert hook.events(3) == STORY
    wait_until(lambda: run.state()["alerts"][0]["pending"] == 0)
    assert len(hook.taken) == 3
    assert proxy.metric('cordon_events_total{event="isolation"}') == 2
