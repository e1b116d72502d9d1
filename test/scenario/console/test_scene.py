"""GET R/scene gives what the journal says, from a milestone and a short replay."""

import pytest
from console.driving import deliver
from harness import wait_until
from harness.scene import assert_scene_is_true, scene_of

# Each decision lists over 50 KiB of edges, so a few of them make a long journal.
CROWD = [f"{number:0128}" for number in range(16)]
STORED = "SELECT number FROM facts WHERE kind = 'milestone' AND name = 'scene' ORDER BY number"


def long_run(proxy, decisions):
    run = proxy.create_run(agents=CROWD)
    deliver(run, CROWD[0], CROWD[1])
    run.ask(CROWD[0], "shell").expect(201)
    edge, whole = [CROWD[0], CROWD[1]], run.state()["edges"]
    for number in range(decisions):
        run.change(**({"edges": whole} if number % 2 else {"cut": [edge]}))
        if number % 16 == 0:
            run.send(*edge).expect(403)
    return run


def milestones(proxy):
    return [number for (number,) in proxy.sql(STORED)]


def test_the_scene_is_as_of_any_entry(proxy):
    run = proxy.create_run(agents=["a", "b", "c"], edges=[["a", "b"], ["b", "a"], ["b", "c"]])
    deliver(run, "a", "b")
    run.send("a", "c").expect(403)
    run.ask("a", "shell").expect(201)
    run.isolate("a")
    run.ask("a", "shell").expect(403)
    run.send("a", "b").expect(403)
    run.write("fallback", failurePosture="fail_closed", error="down", edges=[])

    scene = run.get("/scene").expect(200).json
    assert scene["uses"] == [
        {"agent": 0, "kind": "tool", "tool": "shell", "passed": 1, "stopped": 1, "lastStopped": 5}
    ]
    edges = {(edge.pop("from"), edge.pop("to")): edge for edge in scene["edges"]}
    counts = {"passed": 1, "stopped": 1, "lastStopped": 6}
    assert edges[0, 1] == {"state": "cut", "cutAt": 4, "cutBy": "decision", **counts}
    assert (edges[0, 2]["state"], edges[1, 2]["cutBy"]) == ("absent", "fallback")
    entries = run.entries()
    for count in range(1, len(entries) + 1):
        assert_scene_is_true(run.get("/scene", entries=count).json, entries[:count])
    for count in (0, len(entries) + 1):
        run.get("/scene", entries=count).expect(422, "entries_out_of_range")
    run.call("GET", "/scene", run.tokens["a"]).expect(403)


@pytest.mark.plain
def test_invented_tools_hide_no_other_agent(proxy):
    run = proxy.create_run(agents=["a", "b"])
    for number in range(131):
        run.ask("a", f"tool-{number}").expect(201)
    run.ask("a", "tool-0").expect(201)
    run.ask("b", "shell").expect(201)
    uses = run.get("/scene").json["uses"]
    assert (len(uses), uses[0]["passed"]) == (130, 2)
    assert uses[-2:] == [
        {"agent": 0, "kind": "other_tools", "passed": 3, "stopped": 0},
        {"agent": 1, "kind": "tool", "tool": "shell", "passed": 1, "stopped": 0},
    ]


@pytest.mark.both_stores
@pytest.mark.one_node
def test_milestones_are_stored_used_and_made_again(proxy):
    run = long_run(proxy, 80)
    wait_until(lambda: len(milestones(proxy)) >= 3)
    run.seal().expect(200)
    entries = run.entries()

    def check(*counts):
        for count in counts:
            assert_scene_is_true(run.get("/scene", entries=count).json, entries[:count])

    def restart_after(*statement):
        proxy.stop()
        proxy.sql(*statement)
        proxy.start()

    first, second = milestones(proxy)[:2]
    check(first - 1, first, first + 1, len(entries))
    restart_after("UPDATE facts SET value = ? WHERE name = 'scene' AND number = ?", b"x", second)
    check(second)

    # A run from the release has none.
    restart_after("DELETE FROM facts WHERE kind = ?", "milestone")
    early = run.get("/scene").expect(200).json
    assert (early["counted"], early["uses"]) == (False, [])
    whole = scene_of(CROWD, entries)["edges"]
    assert early["edges"] == [{key: edge[key] for key in ("from", "to", "state")} for edge in whole]
    wait_until(lambda: len(milestones(proxy)) >= 2)
    check(len(entries))
    restart_after("DELETE FROM facts WHERE kind = ?", "milestone")
    check(len(entries) - 1)
