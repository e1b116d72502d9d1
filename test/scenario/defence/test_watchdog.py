"""The watchdog: when the heartbeat stops, the proxy falls back by itself."""

import json
import time

import pytest
from harness import Reply, cordon, in_background, wait_until

PAIR = [["coder", "planner"], ["planner", "coder"]]
CHAIN = [*PAIR, ["planner", "tester"], ["tester", "planner"]]
DEFENDED = {"defendedThroughout": True}


def watchdog(**on_failure):
    return {"seconds": 1, "onFailure": on_failure}


def await_outage(run):
    [outage] = wait_until(lambda: run.state()["outages"])
    assert outage["source"] == "watchdog"
    return outage


@pytest.mark.both_stores
def test_fail_closed_lasts_through_a_crash_until_the_next_beat(proxy, tooled, coder, files):
    run = tooled(watchdog={"seconds": 1}, edges=CHAIN, claims=DEFENDED)
    outage = await_outage(run)
    assert outage == {"source": "watchdog", "failurePosture": "fail_closed", "seq": 0}
    proxy.crash()
    for answer in [
        run.send("planner", "coder"),
        run.send("planner", "tester"),
        run.use_tool("coder", "files"),
        run.ask("coder", "shell"),
    ]:
        answer.expect(503, "defence_unavailable")
    assert coder.received == files.received == []
    run.assess("coder", 1)  # The defence can still write, but that is no heartbeat.
    assert run.state()["outages"] == [outage]

    assert run.heartbeat().expect(200).json == {"outages": []}
    run.send("planner", "coder").expect(200)
    assert await_outage(run)["seq"] > outage["seq"]
    assert [e["edges"] for e in run.events("fallback")] == [CHAIN] * 2
    assert run.export().record["claims"] == DEFENDED


def test_a_beating_a_silent_and_a_sealed_run_side_by_side(team):
    silent = team(watchdog=watchdog(edges=PAIR))
    sealed = team(watchdog=watchdog(edges=PAIR))
    sealed.seal()
    before = sealed.state()
    beating = team(watchdog={"seconds": 2}, edges=CHAIN)
    deadline = time.monotonic() + 2.5
    while time.monotonic() < deadline:
        assert beating.heartbeat().expect(200).json == {"outages": []}
        time.sleep(0.1)

    assert beating.state()["entries"] == 1
    assert [e["edges"] for e in silent.events("fallback")] == [PAIR]
    assert sealed.state() == before
    sealed.heartbeat().expect(409, "run_sealed")


@pytest.mark.both_stores
def test_fail_open_withdraws_the_claim_and_adds_no_edge(proxy, team):
    def create(**on_failure):
        settings = watchdog(failurePosture="fail_open", **on_failure)
        return team(watchdog=settings, edges=CHAIN, claims=DEFENDED)

    runs = create(), create(edges="complete"), create(edges=[*PAIR, ["coder", "tester"]])
    for run in runs:
        assert await_outage(run)["failurePosture"] == "fail_open"
    proxy.crash()
    for run, edges, entries in zip(runs, [CHAIN, CHAIN, PAIR], [0, 0, 1], strict=True):
        assert len(run.events("fallback")) == entries
        run.send("planner", "coder").expect(200)
        run.ask("coder", "shell").expect(201)
        run.heartbeat().expect(200)
        state = run.state()
        assert (state["edges"], state["claims"]) == (edges, {})
        assert [c["claim"] for c in state["claimsWithdrawn"]] == ["defendedThroughout"]


def test_an_outage_stops_what_is_on_its_way(team, coder):
    run = team(watchdog={"seconds": 1})
    coder.hold(Reply(b"secret"))
    run.heartbeat()
    run.send("planner", "tester").expect(202)
    sending = in_background(run.send, "planner", "coder")
    coder.wait_for(1)
    await_outage(run)
    coder.release()

    assert sending.result().expect(202).headers["Cordon-Reply"] == "withheld"
    run.inbox("tester").expect(503, "defence_unavailable")
    run.heartbeat().expect(200)
    assert run.bodies("tester") == ["hi"]


@pytest.mark.both_stores
@pytest.mark.flags("--idle-run-seconds", 1)
def test_the_watchdog_starts_with_the_proxy_and_needs_no_request(proxy, team, tmp_path):
    run = team(watchdog={"seconds": 2}, edges=CHAIN)
    proxy.crash()

    def last_entry():
        cordon("export", run.id, "--out", tmp_path / "out", *proxy.place)
        [record] = (tmp_path / "out").rglob("record.json")
        return json.loads(record.read_bytes())["entries"][-1]

    wait_until(lambda: time.sleep(0.2) or last_entry()["event"] == "fallback")
    assert "heartbeat" in last_entry()["error"]


def test_each_outage_is_ended_by_its_own_source(team, start_receiver, coder):
    inspector = start_receiver()
    run = team(watchdog={"seconds": 1}, inspector={"url": inspector.url})
    inspector.reply = Reply(status=500)
    run.heartbeat()
    run.send("planner", "coder").expect(503)
    wait_until(lambda: len(run.state()["outages"]) == 2)

    inspector.reply = Reply()
    run.send("planner", "coder").expect(503, "defence_unavailable")
    inspector.reply = Reply(status=500)
    run.heartbeat().expect(200)
    run.send("planner", "coder").expect(503, "defence_unavailable")
    assert [outage["source"] for outage in run.heartbeat().json["outages"]] == ["inspector"]
    assert coder.received == []


def test_a_bad_watchdog_is_named(proxy, run):
    run.heartbeat().expect(400, naming="watchdog")
    for settings, word in [
        (5, "watchdog"),
        ({}, "seconds"),
        *[({"seconds": bad}, "seconds") for bad in (0, -1, 1.5, "1", 1e30)],
        ({"seconds": 1, "url": "x"}, "url"),
        (watchdog(failurePosture="open"), "failurePosture"),
        (watchdog(edges=[["coder", "nobody"]]), "nobody"),
    ]:
        answer = proxy.post_run(watchdog=settings)
        answer.expect(400, naming=word)
    assert len(proxy.list_runs()["runs"]) == 1
