"""GET R/exposures and GET R/trace/back: where an exposure began, and who could have caused it."""

import pytest
from harness.flow import FlowTeam
from harness.tracing import collect, deliver, make_line, spots, trace


def exposures(run, **query):
    answer = run.get("/exposures", **query).expect(200).json
    return {
        each["agent"]: [(step["runId"], step["seq"], step["via"]) for step in each["path"]]
        for each in answer["exposures"]
    }


def back(run, subject, **query):
    return run.get("/trace/back", subject=subject, **query).expect(200).json


def senders(traced):
    return {each["agent"]: each["runId"] for each in traced["reachedBy"]}


@pytest.mark.fronted
def test_an_exposure_is_found_after_restarts_and_rollovers(proxy, files):
    first = FlowTeam(proxy, files).expose("reader").run
    deliver(first, "reader", "actor")
    first.restart("reader")
    second = first.roll_over()
    deliver(second, "actor", "reader")
    second.restart("actor")
    last = second.roll_over()
    began = [(first.id, 1, "mail/read")]
    passed = [*began, (first.id, 2, "reader")]
    returned = [*passed, (second.id, 1, "actor")]
    assert [exposures(first, seq=seq) for seq in range(4)] == [
        {},
        {"reader": began},
        {"reader": began, "actor": passed},
        {"actor": passed},
    ]
    assert exposures(first) == exposures(second, seq=0) == {"actor": passed}
    assert exposures(second, seq=1) == {"actor": passed, "reader": returned}
    assert exposures(last) == {"reader": returned}
    ended = {e["agent"]: e["ended"] for e in second.get("/exposures", seq=1).json["exposures"]}
    assert ended == {"actor": True, "reader": False}
    assert "from 0 to 3" in first.get("/exposures", seq=4).json["detail"]
    first.get("/exposures", seq="x").expect(400)

    last.seal()
    last.call("DELETE", "", proxy.admin).expect(204)
    answer = second.call("GET", "/exposures", proxy.admin).expect(200).json
    assert answer["unfollowed"] == {"runId": last.id, "why": "deleted"}


def test_an_exposure_is_found_across_more_runs_than_the_quick_pool_reads(proxy, files):
    first = run = FlowTeam(proxy, files).expose("reader").run
    for _ in range(10):
        run = run.roll_over()
    assert exposures(first) == {"reader": [(first.id, 1, "mail/read")]}


def test_a_path_says_when_its_beginning_is_lost(proxy, files):
    team = FlowTeam(proxy, files).expose("reader")
    team.run.send("reader", "actor").expect(202)
    team.run.restart("reader")
    run = team.run.roll_over(agents=["actor", "reader"], edges="complete")
    run.ask("reader", "browse").expect(201)
    collect(run, "actor")
    actor, reader = run.get("/exposures").json["exposures"]
    assert [(step["via"], step["earlierStepsLost"]) for step in actor["path"]] == [("reader", True)]
    assert "earlierStepsLost" not in reader["path"][0]


@pytest.mark.fronted
def test_going_back_finds_those_whose_trace_reaches_the_agent(proxy):
    first, second, third, last = line = make_line(proxy)
    traced = back(last, "c")
    assert senders(traced) == {"a": first.id, "b": last.id}
    assert "c" in [each["agent"] for each in trace(first, "a")["reached"]]
    assert [run["runId"] for run in traced["runs"]] == [run.id for run in reversed(line)]
    assert (spots(traced), traced["unfollowed"]) == ({"notes": ["0", "b"]}, None)
    assert senders(back(last, "c", entries=1)) == {}
    assert spots(back(last, "z"), "otherBlindSpots") == {"notes": ["0", "b"]}
    for query in {}, {"subject": "nobody"}, {"subject": "c", "fromSeq": 1}:
        assert last.get("/trace/back", **query).status in (400, 422)

    second.call("DELETE", "", proxy.admin).expect(204)
    proxy.create_run(runId=second.id, agents=["a", "b"], edges="complete")
    traced = back(last, "c")
    assert senders(traced) == {"b": last.id}
    assert traced["unfollowed"] == {"runId": second.id, "why": "deleted"}
    assert [run["runId"] for run in traced["runs"]] == [last.id, third.id]


def test_going_back_heeds_order_and_names_an_unposted_result(proxy):
    tools = {"notes": {"shared": True}}
    run = proxy.create_run(agents=["a", "b", "c"], principal="user", edges="complete", tools=tools)
    deliver(run, "b", "c")
    deliver(run, "a", "b")
    run.ask("c", "notes/read").expect(201)
    traced = back(run, "c")
    assert list(senders(traced)) == ["b"]
    assert traced["blindSpots"] == [{"server": "notes", "agents": ["c"], "unpostedResults": True}]
    assert back(run, "b")["blindSpots"] == []
