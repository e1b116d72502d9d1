"""A run with "retention" rolls over by itself."""

import time

import pytest
from bridge.wire import Session, scripted
from harness import cordon, wait_until
from harness.faults import FaultyProxy
from harness.programs import run_program
from harness.up import up

SECOND = 1 / 3600  # In hours.


def successor_of(run):
    return run.named(wait_until(lambda: run.state()["successor"]))


def open_run(proxy):
    """Lists the runs, which loads none."""
    return next(run["runId"] for run in proxy.list_runs()["runs"] if not run["sealed"])


@pytest.mark.sqlite
def test_bad_retention_is_refused_and_keep_days_needs_an_archive(proxy):
    proxy.post_run(retention={}).expect(400, naming="alias")
    proxy.create_run().post_rollover(retention={"keepDays": 1}).expect(400, naming="alias")
    for member, value in [
        ("rolloverHours", 0),
        ("rolloverHours", "1"),
        ("rolloverEntries", 0),
        ("rolloverEntries", 1.5),
        ("keepDays", -1),
        ("days", 1),
    ]:
        proxy.post_run(alias="shop", retention={member: value}).expect(400, naming=member)

    run = proxy.create_run(alias="shop", retention={"keepDays": 0})
    assert ["--archive" in warning for warning in run.warnings] == [True]
    run.seal()
    state = run.state()["retention"]
    assert (state["deleteAt"], state["waitsFor"]) == (None, "a server with --archive")


@pytest.mark.sqlite
def test_the_setting_is_added_kept_and_removed_as_any_other(proxy):
    settings = {"alias": "shop", "agents": ["a", "b"], "edges": "complete"}
    team = proxy.create_run(**settings).named("shop")
    settings["retention"] = {}
    assert team.put_settings(settings).json["changes"] == [
        {"setting": "/retention", "change": "added"}
    ]
    assert team.put_settings(settings).json["action"] == "none"
    team.roll_over(retention={"rolloverHours": 1.5})
    assert team.roll_over().state()["retention"]["rolloverHours"] == 1.5
    assert "retention" not in team.roll_over(remove=["/retention"]).state()


def test_a_full_run_rolls_over_with_its_containment_and_senders_see_only_a_delay(proxy):
    first = proxy.create_run(alias="shop", retention={"rolloverEntries": 5})
    team, sent = first.named("shop"), []
    team.isolate("tester", pin=True)

    def send():
        sent.append(str(len(sent)))
        team.send("planner", "coder", sent[-1]).expect(202)
        team.send("tester", "coder").expect(403)
        return first.state()["successor"]

    wait_until(send)
    assert team.state()["pinned"] == ["tester"]
    assert team.bodies("coder", limit=1000) == sent
    [act] = [act for act in first.get("/acts").json["acts"] if act["act"] == "rollover"]
    assert act["role"] is None and "rolloverEntries" in act["reason"]


def test_an_old_run_rolls_over_unasked_after_a_crash_and_an_empty_successor_stays(proxy):
    retention = {"rolloverHours": SECOND, "rolloverEntries": 1}
    first = proxy.create_run(alias="shop", retention=retention)
    proxy.crash()
    wait_until(lambda: open_run(proxy) != first.id)
    second = successor_of(first)
    wait_until(lambda: "an empty run" in (second.state()["retention"]["waitsFor"] or ""))
    assert proxy.metric("cordon_retention_rollovers_total") == 1
    second.isolate("coder")
    assert successor_of(second).state()["isolated"] == ["coder"]


@pytest.mark.sqlite
def test_a_rollover_waits_for_a_restoration_that_is_half_done(proxy):
    run = proxy.create_run(alias="shop", retention={"rolloverEntries": 3})
    run.isolate("coder")
    run.restart("coder")
    wait_until(lambda: "restoration" in (run.state()["retention"]["waitsFor"] or ""))
    run.assess("coder", 0)
    assert run.write("restoration", agent="coder")["admitted"]
    run.restore("coder")
    assert successor_of(run).state()["isolated"] == []


@pytest.mark.sqlite
def test_a_rollover_that_fails_is_reported_and_tried_again(proxy):
    proxy.sql("""CREATE TRIGGER refuse BEFORE INSERT ON facts WHEN new.kind = 'successor'
        BEGIN SELECT RAISE(FAIL, 'no'); END""")
    run = proxy.create_run(alias="shop", retention={"rolloverHours": SECOND})
    wait_until(lambda: proxy.metric('cordon_retention_failing_runs{step="rollover"}') == 1)
    proxy.sql("DROP TRIGGER refuse")
    wait_until(lambda: open_run(proxy) != run.id)
    wait_until(lambda: proxy.metric('cordon_retention_failing_runs{step="rollover"}') == 0)
    proxy.stop()
    assert "retention cannot roll the run over, and will try again" in proxy.log


@pytest.mark.sqlite
@pytest.mark.flags("--denied-burst", 30, "--denied-rate", 1)
def test_an_agent_that_fills_a_run_regains_neither_its_burst_nor_its_budget(proxy):
    first = proxy.create_run(alias="shop", retention={"rolloverEntries": 30})
    team, began = first.named("shop"), time.monotonic()
    team.isolate("tester")
    team.set_policy("coder", budget={"messages": 1})
    team.send("coder", "planner").expect(202)

    def flood():
        return sum(team.send("tester", "coder").status == 403 for _ in range(35))

    journaled = flood()
    successor_of(first)
    assert journaled + flood() <= 31 + time.monotonic() - began
    team.send("coder", "planner").expect(429, "budget_exhausted")


@pytest.mark.sqlite
def test_a_receipt_says_that_it_leaves_out_the_reach_in_earlier_runs(proxy, tmp_path):
    first = proxy.create_run(alias="shop", retention={})
    first.send("coder", "planner").expect(202)
    first.messages("planner")
    second = first.roll_over()
    second.seal(subject="coder")
    folder, key = tmp_path / "export", tmp_path / "key.pem"
    cordon("export", second.id, "--out", folder, *proxy.place)
    key.write_text(proxy.public_key())
    told = " ".join(run_program("cordon-verify", folder, "--key", key).stdout.split())
    assert "does not count whom its subject reached in the earlier runs" in told
    assert "Whom it reached before this run is not counted" in (folder / "report.html").read_text()


@pytest.mark.sqlite
def test_a_wait_that_began_under_a_wrong_clock_ends_once_that_is_put_back(start_proxy):
    proxy = start_proxy(kind=FaultyProxy)
    run = proxy.create_run(alias="shop", retention={"rolloverHours": 1})
    run.isolate("coder")
    run.restart("coder")
    proxy.set_time(time.time() + 1000 * 3600)
    proxy.restart()
    wait_until(lambda: "restoration" in (run.state()["retention"]["waitsFor"] or ""))
    run.restore("coder")
    proxy.set_time(time.time() + 2 * 3600)
    successor_of(run)


@pytest.mark.slow
@pytest.mark.sqlite
def test_up_keeps_its_children_and_warns_of_a_team_that_was_deleted(tmp_path):
    team = {"tools": {"kit": scripted()}, "retention": {"rolloverEntries": 2, "keepDays": 0}}
    with up(tmp_path, "--archive", tmp_path / "archive", **team) as proxy:
        first, client = proxy.run.state()["runId"], Session(proxy)
        pid = client.pid()
        wait_until(lambda: first not in [run["runId"] for run in proxy.list_runs()["runs"]])
        assert client.pid() == pid
        proxy.run.isolate("coder")
        proxy.run.seal()
        proxy.logged("the last run of the team team is deleted now")
        assert not [line for line in proxy.lines if "an earlier team" in line]
        proxy.restart()
        proxy.logged("an earlier team had this alias")
