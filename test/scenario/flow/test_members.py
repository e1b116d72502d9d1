"""The principal and the stores, as members of a run and of its graph."""

import threading

import pytest
from harness import PATIENCE, Reply, in_background, wait_until
from harness.intents import act, bind

MEMORY = {"memory": {"shared": True}}
PIPELINE = [["a", "b"]]


def pairs(text):
    """Reads "a>b" as one edge, and "a=b" as one each way."""
    found = set()
    for word in text.split():
        ends = tuple(word.replace("=", ">").split(">"))
        found |= {ends, ends[::-1]} if "=" in word else {ends}
    return found


def edges(run):
    return {tuple(edge) for edge in run.state()["edges"]}


@pytest.fixture
def led(proxy):
    """Makes a pipeline from a to b, whose principal is "user"."""
    settings = {"agents": ["a", "b"], "edges": PIPELINE, "principal": "user"}
    return lambda **members: proxy.create_run(**settings | members)


@pytest.mark.parametrize("agents", [["a"], ["a", "user"], {"a": {}}, {"a": None, "user": None}])
def test_a_run_may_have_one_agent(led, agents):
    run = led(agents=agents, edges=[])
    assert sorted(run.tokens) == ["a", "user"]
    assert run.warnings == []
    run.send("user", "a", b"task").expect(202)
    run.ask("a", "search").expect(201)
    run.send("a", "user", b"done").expect(202)
    assert run.roll_over().bodies("user") == ["done"]


@pytest.mark.both_stores
def test_members_and_their_edges_outlast_a_crash_and_a_rollover(proxy, led):
    run = led(tools=MEMORY | {"disk": {"shared": True}})
    assert sorted(run.tokens) == ["a", "b", "user"]
    proxy.crash()
    for each in run, run.roll_over():
        state = each.state()
        assert state["agents"] == ["a", "b", "disk", "memory", "user"]
        assert (state["principal"], state["stores"]) == ("user", ["disk", "memory"])
        assert state["isolated"] == state["revoked"] == []
        assert edges(each) == pairs(
            "a>b user=a user=b user=disk user=memory a=disk a=memory b=disk b=memory"
        )


def test_a_run_with_no_principal_shows_none(run):
    assert not {"principal", "stores"} & (run.state().keys() | run.post_rollover().json.keys())


def test_the_principal_takes_settings_and_is_named_in_the_answer(proxy):
    agents = {"a": {"policy": {"tools": []}}, "user": {"token": "t" * 32}}
    claims = {"authorityChainChecked": True}
    made = proxy.post_run(agents=agents, principal="user", tools=MEMORY, claims=claims).json
    assert (made["principal"], made["stores"], made["warnings"]) == ("user", ["memory"], [])
    assert made["tokens"]["agents"]["user"] == "t" * 32


def test_complete_is_every_pair_of_the_records_names(led):
    run = led(edges="complete", tools=MEMORY | {"disk": {"shared": True}})
    assert len(edges(run)) == 5 * 4
    run.change(cut=[["user", "a"], ["disk", "memory"]])
    assert len(run.change(edges="complete")["added"]) == 2


@pytest.mark.parametrize(
    "members",
    [
        {"tools": MEMORY, "principal": None},
        {"tools": {"a": {"shared": True}}},
        {"tools": {"a ": {"shared": True}}},
        {"tools": {"user": {"shared": True}}},
        {"tools": {"": {"shared": True}}},
        {"tools": MEMORY | {" memory": {"shared": True}}},
        {"tools": MEMORY, "agents": {"a": {}, "memory": {"token": "t" * 32}}},
        {"tools": {"memory": {"shared": False}}},
        {"tools": {"memory": {"shared": "yes"}}},
        {"tools": {"memory": {"shared": True, "protocol": "mcp"}}},
        {"principal": 7},
    ],
    ids=str,
)
def test_a_bad_member_is_refused(proxy, members):
    proxy.post_run(**{"agents": ["a", "b"], "principal": "user"} | members).expect(400)


@pytest.mark.flags("--max-agents", "4", "--max-edges", "10")
def test_members_and_their_edges_count_towards_the_limits(proxy, led):
    settings = {"agents": ["a", "b"], "principal": "user", "tools": MEMORY}
    assert "--max-edges" in proxy.post_run(**settings, edges=PIPELINE).expect(422).json["detail"]
    assert "--max-edges" in led().post_rollover(tools=MEMORY).expect(422).json["detail"]
    full = led(**settings, edges=[])
    assert "--max-agents" in full.post_rollover(agents=["a", "b", "c"]).expect(422).json["detail"]


def test_a_store_has_nothing_that_only_an_agent_has(led, files):
    run = led(tools=MEMORY | {"disk": {"shared": True, "url": files.url}})
    terms = {"purpose": "p", "sponsor": "s", "scope": []}
    for answer in (
        run.post_token(agent="memory"),
        run.call("DELETE", "/tokens/memory", run.defence),
        run.put_policy("memory"),
        run.call("PUT", "/intents/memory", run.defence, terms),
        run.put_upstream("agents", "memory", url=files.url),
        run.call(
            "POST", "/assurances", run.defence, {"for": "a", "target": "disk", "contract": {}}
        ),
    ):
        assert "is a store" in answer.expect(400).json["detail"]
    run.put_upstream("tools", "disk", shared=False).expect(400)
    run.put_upstream("tools", "disk", timeoutMs=5000).expect(200)
    assert run.roll_over().state()["stores"] == ["disk", "memory"]


def test_a_pipelines_last_agent_is_not_isolated(led):
    run = led()
    assert run.state()["isolated"] == run.warnings == []
    run.ask("b", "search").expect(201)


def test_isolating_a_supervisor_leaves_its_workers_free(led):
    star = [list(edge) for edge in pairs("boss=a boss=b")]
    run = led(agents=["boss", "a", "b"], edges=star)
    before = edges(run)
    assert run.isolate("boss", pin=True)["isolated"] == ["boss"]
    assert edges(run) == pairs("user>boss user=a user=b")
    run.ask("a", "search").expect(201)
    run.send("user", "boss", b"stop").expect(202)
    assert run.bodies("boss") == ["stop"]
    run.send("boss", "user").expect(403)

    run.change(edges="complete")
    assert edges(run) == pairs("user>boss user=a user=b a=b")
    run.restore("boss")
    assert edges(run) == before | pairs("a=b")


@pytest.mark.parametrize("posture", ["fail_open", "fail_closed"])
def test_edges_from_the_principal_stay_through_a_whole_graph(led, posture):
    run = led(tools=MEMORY)
    run.change(cut=[["user", "b"]])
    run.change(edges=[["a", "b"], ["b", "a"]])
    assert edges(run) == pairs("a=b user>a user>memory")
    run.write("fallback", failurePosture=posture, edges=[])
    assert edges(run) == pairs("user>a user>memory")


@pytest.mark.parametrize("monitor", ["inspector", "watchdog"])
def test_they_stay_through_a_monitors_fallback(led, files, monitor):
    files.reply = Reply(status=500)
    own = {"inspector": {"url": files.url}, "watchdog": {"seconds": 1}}[monitor]
    run = led(**{monitor: own | {"onFailure": {"edges": []}}})
    run.send("a", "b")
    wait_until(lambda: run.events("fallback"))
    assert edges(run) == pairs("user>a user>b")


def test_they_stay_when_an_intent_isolates_its_agent(led):
    run = led()
    bind(run, "a", "READ docs://**", e_base=90, r0=0.7)
    act(run, "a", "READ hr://pay").expect(403, "tool_refused")
    assert run.state()["pinned"] == ["a"]
    assert edges(run) == pairs("user>a user=b")


def test_an_isolate_that_names_the_principal_removes_them_until_its_restore(led):
    run = led()
    run.isolate("b", pin=True)
    run.isolate("user")
    assert edges(run) == set()
    run.restore("user")
    assert edges(run) == pairs("user=a user>b")
    run.restore("b")
    assert edges(run) == pairs("user=a user=b a>b")


def test_a_member_that_is_left_out_takes_the_lowest_estimate(led):
    run = led(tools=MEMORY, claims={"detectorDriven": True, "channelsClosed": True})
    detector = {"basis": "detector_no_label", "detectorInputs": ["body"], "isolate": ["a"]}
    run.decide(**detector, riskEstimates={}).expect(422)
    run.decide(**detector, riskEstimates={"a": 0.9, "user": 0}).expect(422)
    given = run.change(**detector, riskEstimates={"a": 0.9, "b": 0.2})["riskEstimates"]
    assert given["user"] == given["memory"] == given["b"] != given["a"]
    run.seal().expect(200)
    assert run.export().record["claims"]["detectorDriven"]


def test_a_store_leaves_quarantine_in_a_gated_run_as_an_agent_would(led):
    run = led(tools=MEMORY, claims={"restorationGated": True})
    before = edges(run)
    assert run.isolate("memory")["isolated"] == ["memory"]
    assert run.decide(restore=["memory"]).json["code"] == "reenable_without_restoration"
    run.admit("memory")
    run.restore("memory")
    assert edges(run) == before


@pytest.mark.parametrize("members", [{}, {"edges": PIPELINE}, {"agents": ["a", "b"]}], ids=str)
def test_a_rollover_keeps_the_edges_in_force_and_adds_none_back(led, members):
    run = led(tools=MEMORY)
    run.change(cut=[["user", "a"], ["b", "user"], ["a", "memory"]])
    assert edges(run.roll_over(**members).roll_over(**members)) == edges(run)


def test_a_newcomer_gets_its_edges_once(led):
    run = led(tools=MEMORY)
    listed = run.state()["agents"]
    run = run.roll_over(agents=[*listed, "c"], tools={"disk": {"shared": True}})
    new = {edge for edge in edges(run) if {"c", "disk"} & set(edge)}
    assert new == pairs("c=user c=memory c=disk disk=user disk=a disk=b")
    assert sorted(run.tokens) == ["a", "b", "c", "user"]

    run = run.roll_over(agents={"c": {}})
    assert run.state()["agents"] == ["c", "disk", "memory", "user"]
    run.send("user", "c").expect(202)


@pytest.mark.both_stores
def test_a_newcomers_edges_wait_for_whatever_is_isolated(proxy, led):
    run = led(tools=MEMORY)
    run.isolate("a", "memory")
    run = run.roll_over(agents=["a", "b", "c"], tools={"disk": {"shared": True}})
    assert edges(run) == pairs("user>a user>memory user=b user=c user=disk b=disk c=disk")
    proxy.crash()
    run.restore("a", "memory")
    assert edges(run) >= pairs("a=disk c=memory a=memory a=user memory=user a>b")


def test_a_rollover_gives_a_team_its_principal_and_frees_no_one(proxy):
    run = proxy.create_run()
    run.isolate("coder")
    run = run.roll_over(principal="user")
    assert edges(run) == pairs("planner=tester user=planner user=tester")
    run.restore("coder")
    run.send("user", "coder").expect(202)
    run.post_rollover(principal="planner").expect(400)
    assert run.roll_over(principal="user").state()["principal"] == "user"


def test_an_exposed_agent_cannot_become_the_principal(proxy):
    run = proxy.create_run(flow={})
    run.ask("coder", "web").expect(201)
    run.post_rollover(principal="coder").expect(400)
    run = run.roll_over(agents=["planner", "tester"]).roll_over(principal="coder")
    assert run.state()["exposed"] == []


def test_a_rollover_changes_shared_and_keeps_the_rest_of_a_server(led, files):
    run = led(tools={"disk": {"url": files.url, "headers": {"Key": "k"}}, **MEMORY})
    run = run.roll_over(tools={"disk": {"shared": True}})
    assert run.state()["stores"] == ["disk", "memory"]
    for refused in (
        {"tools": {"memory": {"shared": False}}},
        {"tools": {"disk": {"shared": False}}, "agents": {"a": {}, "disk": {"version": "1"}}},
        {"tools": {"b": {"shared": True}}, "agents": ["a"]},
        {"tools": {"b": {"shared": True}}},
        {"tools": {"disk": {"colour": 1}}},
        {"agents": {"a": {}, "disk": {"token": "t" * 32}}},
    ):
        run.post_rollover(**refused).expect(400)
    run = run.roll_over(tools={"disk": {"shared": False}})
    assert run.state()["agents"] == ["a", "b", "memory", "user"]
    run.use_tool("a", "disk").expect(200)
    assert files.received[0].headers["Key"] == "k"


@pytest.mark.parametrize("shared", [True, False])
def test_a_stores_result_never_passes_a_rollover_without_an_entry(led, files, shared):
    run = led(tools={"disk": {"url": files.url, "shared": not shared}})
    release = threading.Event()
    files.reply = lambda _: release.wait(PATIENCE) and Reply(b"page")
    call = in_background(run.use_tool, "a", "disk")
    wait_until(lambda: files.received)
    run = run.roll_over(tools={"disk": {"shared": shared}}, flow={})
    release.set()
    assert call.result(PATIENCE).body == (b"page" if shared else b"")
    assert run.deliveries() == [("disk", "a", "delivered")] * shared


@pytest.mark.both_stores
def test_a_rollover_turns_the_flow_rule_on_and_changes_it(proxy, led, files):
    rules = {"sinks": {"pay": ["to"]}, "onViolation": "refuse"}
    run = led(tools={"pay": {"url": files.url}}).roll_over(flow=rules)
    run.send("user", "a", b"Pay ann.").expect(202)
    run.ask("a", "web").expect(201)

    def paid():
        return [to for to in ("ann", "eve") if run.use_tool("a", "pay", {"to": to}).status == 200]

    assert paid() == ["ann"]
    run = run.roll_over(flow=rules | {"allow": ["eve"]})
    assert paid() == ["ann", "eve"]
    run = run.roll_over(flow=rules).roll_over()
    proxy.crash()
    assert paid() == ["ann"]
