"""GET R/trace: the reach through a line of runs, and its blind spots."""

import pytest


def deliver(run, sender, receiver):
    run.send(sender, receiver).expect(202)
    collect(run, receiver)


def collect(run, agent):
    (message,) = run.messages(agent)
    run.messages(agent, after=message["id"])


def trace(run, subject="a", **query):
    return run.get("/trace", subject=subject, **query).expect(200).json


def paths(traced):
    return {
        each["agent"]: [(hop["runId"], hop["sender"], hop["receiver"]) for hop in each["path"]]
        for each in traced["reached"]
    }


def spots(traced, member="blindSpots"):
    return {spot["server"]: spot["agents"] for spot in traced[member]}


def make_line(proxy):
    """b is reached and leaves. It comes back, and a message of its waits through a rollover."""
    first = proxy.create_run(agents=["a", "b", "z"], edges="complete")
    deliver(first, "a", "b")
    first.ask("b", "notes/write").expect(201)
    second = first.roll_over(agents=["0", "a", "z"], edges="complete")
    deliver(second, "z", "0")
    second.ask("0", "notes/read").expect(201)
    third = second.roll_over(agents=["0", "b", "c", "z"], edges="complete")
    third.send("b", "c").expect(202)
    third.restart("b")
    last = third.roll_over()
    collect(last, "c")
    return first, second, third, last


@pytest.mark.fronted
def test_a_trace_follows_names_through_the_line(proxy):
    first, second, _, last = line = make_line(proxy)
    traced = trace(first)
    assert paths(traced) == {
        "b": [(first.id, "a", "b")],
        "c": [(first.id, "a", "b"), (last.id, "b", "c")],
    }
    assert [each["hops"] for each in traced["reached"]] == [1, 2]
    assert [(run["runId"], run["sealed"]) for run in traced["runs"]] == [
        (run.id, run is not last) for run in line
    ]
    assert (traced["deliveries"], traced["toolCalls"], traced["unfollowed"]) == (2, 1, None)
    assert spots(traced) == {"notes": ["0", "b"]}
    # fromSeq is a place in the first run alone.
    assert paths(trace(first, "z", fromSeq=2)) == {"0": [(second.id, "z", "0")]}
    assert paths(trace(first, fromSeq=2)) == {}
    alone = trace(first, entries=3)
    assert list(paths(alone)) == ["b"]
    assert alone["unfollowed"] == {"runId": second.id, "why": "not_asked"}


@pytest.mark.both_stores
def test_a_deleted_successor_is_named_and_a_stranger_with_its_id_is_not_read(proxy):
    first, second, third, _ = make_line(proxy)
    third.call("DELETE", "", proxy.admin).expect(204)
    before = trace(first)
    assert before["unfollowed"] == {"runId": third.id, "why": "deleted"}
    assert [run["runId"] for run in before["runs"]] == [first.id, second.id]
    deliver(proxy.create_run(runId=third.id, agents=["b", "x"], edges="complete"), "b", "x")
    assert trace(first) == before


def test_only_the_tokens_of_the_last_run_trace_the_line(proxy):
    first, *_, last = make_line(proxy)
    token = last.post_token(proxy.admin, role="auditor").expect(201).json["token"]
    first.call("GET", "/trace", first.auditor).expect(401)
    assert len(first.call("GET", "/trace", token).expect(200).json["runs"]) == 4


def test_blind_spots(proxy):
    agents = {name: {} for name in "abcd"} | {"e": {"policy": {"tools": ["x"]}}}
    run = proxy.create_run(agents=agents, edges="complete")
    uses = {
        "a": ["whole", "100% é/x/y", "own/x", "own/y", "d/x", "denied/x", "é" * 60],
        "b": ["whole/x", "100% é/z", "d/y", "others", "é" * 60],
        "c": ["others/x"],
    }
    for agent, tools in uses.items():
        for tool in tools:
            run.ask(agent, tool).expect(201)
    run.ask("e", "denied/x").expect(403)
    # These make the agent d look like a store that answered both.
    deliver(run, "d", "a")
    deliver(run, "d", "b")
    traced = trace(run)
    assert traced["reached"] == []
    assert spots(traced) == {name: ["a", "b"] for name in ("100% é", "d", "whole", "é" * 50)}
    assert spots(traced, "otherBlindSpots") == {"others": ["b", "c"]}
