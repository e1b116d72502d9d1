"""What a successor takes over: a rollover sheds no restriction, even when the team changes."""

import json
import time

import pytest
from harness import Reply, digest, intents, wait_until
from harness.safeguards import AGENTS, accept, act, held_as, resolve

TEAM = ["coder", "planner", "tester"]
GROWN = ["a", *TEAM]  # Each of the others gets another index.


@pytest.mark.parametrize("gated", [False, True])
def test_an_isolated_agent_stays_isolated_and_can_be_restored(tooled, gated):
    run = tooled(claims={"restorationGated": gated})
    run.isolate("coder", pin=True)
    run.admit("coder")
    run = run.roll_over().roll_over(agents=GROWN, edges="complete")
    state = run.state()
    assert state["isolated"] == state["pinned"] == ["coder"]
    assert len(state["edges"]) == 6 and "coder" not in json.dumps(state["edges"])
    run.send("coder", "planner").expect(403, "edge_absent")
    run.use_tool("coder", "files").expect(403, "tool_refused")
    if gated:
        run.decide(restore=["coder"]).expect(422, "reenable_without_restoration")
        run.admit("coder")
    assert len(run.restore("coder")["edges"]) == 12
    run.send("coder", "a").expect(202)


def test_an_agent_whose_only_new_edge_is_held_back_returns_with_the_isolated_one(run):
    run.isolate("coder")
    edges = [["planner", "tester"], ["tester", "planner"], ["a", "coder"]]
    run = run.roll_over(agents=GROWN, edges=edges)
    assert run.state()["isolated"] == ["a", "coder"]
    run.restore("coder")
    assert run.state()["isolated"] == []


def test_cuts_tokens_policies_and_budgets_go_on(proxy, tooled):
    run = tooled(snapshot=[digest(b"good")], componentProfile={"model": "m"})
    run.change(cut=[["tester", "coder"]])
    replaced, in_grace = run.rotate("coder"), run.rotate("coder", graceSeconds=600)
    run.revoke("planner")
    policy = {"budget": {"messages": 2}, "tools": ["files"], "receivers": ["tester"]}
    run.set_policy("coder", **policy)
    run.send("coder", "tester").expect(202)
    before, documents = run.state(), run.manifest()["documents"]
    run = run.roll_over(agents=GROWN)
    proxy.crash()
    for name in "edges", "revoked", "snapshotRoot", "componentProfileDigest":
        assert run.state()[name] == before[name]
    assert (run.manifest()["policies"], run.manifest()["documents"]) == (
        {"coder": policy},
        documents,
    )
    run.call("POST", "/agents/tester", replaced, b"hi").expect(403, "permit_revoked")
    run.call("POST", "/agents/tester", in_grace, b"hi").expect(202)
    run.send("coder", "tester").expect(429, "budget_exhausted")
    run.send("planner", "tester").expect(403, "permit_revoked")
    run.ask("coder", "shell").expect(403, "tool_refused")
    run.retrieve("coder", digest(b"good")).expect(201)
    run.retrieve("coder", digest(b"bad")).expect(403, "retrieval_refused")


def test_data_of_the_predecessor_still_gives_no_orders(run):
    run.send("coder", "planner").expect(200)
    assert run.ask("coder", "search").expect(201).json["seq"] == 2
    run = run.roll_over()

    def order(seq):
        labels = {"Cordon-Role": "instruction", "Cordon-Derived-From": seq}
        return run.send("coder", "planner", headers=labels)

    order("1").expect(200)
    for _ in range(2):  # The second time, the successor has an entry 2 of its own.
        order("2").expect(403, "authority_chain_violation")
    order("99").expect(400, "invalid_request")


@pytest.mark.parametrize("posture", ["fail_closed", "fail_open"])
def test_an_outage_goes_on(team, posture):
    watchdog = {"seconds": 1, "onFailure": {"failurePosture": posture}}
    alias = team(alias="team", watchdog=watchdog, claims={"defendedThroughout": True}).named("team")

    def roll_and_look():
        time.sleep(0.2)
        return alias.roll_over().state()["outages"]

    wait_until(roll_and_look)  # A rollover is no heartbeat.
    run = alias.roll_over()
    assert run.state()["outages"] == [{"source": "watchdog", "failurePosture": posture, "seq": 0}]
    assert [note["type"] for note in run.manifest()["outages"]] == ["outage"]
    assert ("defendedThroughout" in run.state()["claims"]) == (posture == "fail_closed")
    run.send("coder", "tester").expect(503 if posture == "fail_closed" else 202)
    assert run.heartbeat().expect(200).json == {"outages": []}


def test_intents_keep_their_stress_holds_and_seals(proxy, run):
    intents.bind(run, "coder", "READ git://app/**", {"description": "Read the wiki"})
    hold = intents.held(intents.act(run, "coder", "READ wiki://a/b"))
    intents.bind(run, "planner", "READ git://app/**", e_base=90)
    intents.act(run, "planner", "READ git://other/x").expect(403)
    intents.bind(run, "tester", "READ git://app/**", e_base=90, r0=0.79)
    intents.act(run, "tester", "DELETE db://all/x").expect(403)
    before = {agent: intents.trust(run, agent) for agent in TEAM}
    assert before["tester"]["chain_sealed"] and before["planner"]["r"] > 0.1

    run = run.roll_over(agents=GROWN).roll_over()
    for agent in TEAM:
        figures = {name: value for name, value in before[agent].items() if type(value) is float}
        decayed = {name: pytest.approx(value, rel=0.05) for name, value in figures.items()}
        assert intents.trust(run, agent) == before[agent] | decayed
    intents.resolve(run, hold, True).expect(200)
    intents.act(run, "coder", "READ wiki://a/b", held=hold).expect(201)
    assert intents.held(intents.act(run, "coder", "READ wiki://a/c")) == hold + 1
    run.restore("tester")
    intents.act(run, "tester", "READ git://app/x").expect(403)
    run = run.roll_over(agents=["planner", "tester"])
    assert intents.holds(run) == []


def test_a_theft_that_spans_a_rollover_is_seen(team):
    run = team(intent={"resources": [{"pattern": "crm://**", "classification": "confidential"}]})
    intents.bind(run, "coder", "READ crm://**", "WRITE tmp://**")
    intents.bind(run, "tester", "READ tmp://**", "SEND https://**")
    intents.act(run, "coder", "READ crm://all/customers").expect(201)
    run = run.roll_over(agents=GROWN)
    intents.act(run, "coder", "WRITE tmp://x/y").expect(201)
    run = run.roll_over(agents=TEAM)
    intents.act(run, "tester", "READ tmp://x/y").expect(201)
    intents.act(run, "tester", "SEND https://drop.example/in").expect(201)
    assert run.state()["pinned"] == ["coder", "tester"]


def test_safeguards_go_on_binding_the_version_that_they_were_made_for(proxy):
    run = proxy.create_run(agents=AGENTS)
    accept(run, "add_checkpoint", after=1)
    accept(run, "limit_delegation", agents=["planner", "tester"])
    act(run).expect(201)
    run.post_rollover(agents=["coder", "tester"]).expect(409, "agent_needed", "safeguard")
    run = run.roll_over(agents=["a", "coder", "planner"], edges="complete")
    run.send("coder", "a").expect(403, "permit_revoked")
    hold = held_as(act(run))
    run = run.roll_over()
    resolve(run, hold)
    act(run.roll_over()).expect(201)

    run = proxy.create_run(agents=AGENTS)
    accept(run, "add_checkpoint", after=0)
    run.restart("coder")
    act(run.roll_over()).expect(201)


def test_an_mcp_session_stays_its_agents_own(tooled, files):
    def rpc(run, agent, method, **headers):
        body = {"jsonrpc": "2.0", "id": 1, "method": method}
        return run.use_tool(agent, "files", body, headers=headers)

    run = tooled({"protocol": "mcp"})
    files.reply = Reply(b'{"jsonrpc":"2.0","id":1,"result":{}}', headers={"Mcp-Session-Id": "s"})
    for agent in "coder", "tester":
        rpc(run, agent, "initialize").expect(200)
    run = run.roll_over(agents=["a", "coder", "planner"])
    rpc(run, "coder", "ping", **{"Mcp-Session-Id": "s"}).expect(200)
    rpc(run, "a", "ping", **{"Mcp-Session-Id": "s"}).expect(404, "session_not_found")
    run = run.roll_over(agents=TEAM, edges="complete")
    rpc(run, "tester", "ping", **{"Mcp-Session-Id": "s"}).expect(404, "session_not_found")
    rpc(run, "tester", "initialize").expect(200)
    rpc(run, "tester", "ping", **{"Mcp-Session-Id": "s"}).expect(200)


def test_a_name_that_returns_does_not_get_its_a2a_tasks_back(team, coder):
    def rpc(run, agent, method, **params):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return run.send(agent, "coder", body).json

    run = team({"protocol": "a2a"})
    for agent in "planner", "tester":
        coder.reply = Reply(json.dumps({"jsonrpc": "2.0", "result": {"id": agent}}).encode())
        assert "result" in rpc(run, agent, "message/send", message={})
    run = run.roll_over(agents=["coder", "planner"]).roll_over(agents=TEAM, edges="complete")
    assert "no such task" in rpc(run, "tester", "tasks/get", id="tester")["error"]["message"]
    assert "result" in rpc(run, "planner", "tasks/get", id="planner")
    assert "error" in rpc(run, "planner", "tasks/get", id="tester")


def test_an_agent_leaves_once_no_message_needs_it(proxy, team, coder):
    fallback = {"edges": [["coder", "tester"], ["coder", "planner"]]}
    run = team(
        {"policy": {"receivers": ["planner", "tester"]}},
        watchdog={"seconds": 3600, "onFailure": fallback},
        intent={
            "constraints": [{"id": "no", "agent": "tester", "veto": True}],
            "workflows": [{"agents": TEAM, "destination": "https://**"}],
        },
    )
    run.send("coder", "tester").expect(202)
    for staying in ["coder", "planner"], ["planner", "tester"]:
        run.post_rollover(agents=staying).expect(409, "agent_needed", 'waits for "tester"')
    run.messages("tester", after=1)
    old_token = run.tokens["tester"]
    run = run.roll_over(agents=["coder", "planner"])
    assert run.policy("coder")["policy"] == {"receivers": ["planner"]}
    run.inbox("tester").expect(401)

    run = run.roll_over(agents={"coder": None, "planner": {}, "tester": {"url": coder.url}})
    assert run.state()["isolated"] == ["tester"]
    run.call("GET", "/inbox", old_token).expect(401)
    run.inbox("tester").expect(200)


def test_a_bad_request_leaves_the_run_as_it_was(proxy, team):
    run = team({"policy": {"tools": []}})
    before = run.state()
    for body, status, code in [
        ({"runId": "next"}, 400, "unknown_member"),
        ({"alias": "other"}, 400, "invalid_request"),
        ({"enforcement": "advisory", "claims": {"channelsClosed": True}}, 422, None),
        ({"inspector": {}}, 400, "invalid_request"),
        ({"watchdog": {"seconds": 9, "onFailure": {"edges": [["a", "coder"]]}}}, 400, None),
        ({"snapshot": {"parts": [digest(b"none")]}}, 400, "invalid_request"),
        ({"intents": {"nobody": {}}}, 400, "invalid_request"),
        ({"intents": {"coder": {"purpose": "p"}}}, 400, "invalid_request"),
        ({"remove": "/inspector"}, 400, "invalid_request"),
        ({"remove": ["/inspector"]}, 400, "invalid_request"),
        ({"remove": ["tools", ""]}, 400, "invalid_request"),
        ({"remove": ["/agents/coder"]}, 400, "invalid_request"),
        ({"remove": ["/keep"], "keep": {"days": 1}}, 400, "invalid_request"),
        ({"agents": {"coder": {"colour": 1}, "planner": {}}}, 400, "unknown_member"),
        ({"agents": {"coder": {"policy": []}, "planner": {}}}, 400, "invalid_request"),
        ({"agents": {"coder": {"token": "t" * 9}, "planner": {}}}, 400, "invalid_request"),
        ({"agents": {"coder": {"version": ""}, "planner": {}}}, 400, "invalid_request"),
        ({"agents": {"coder": {}, "a": {"token": run.defence}}}, 400, "invalid_request"),
        ({"agents": {"coder": {}, "a": {"url": "nowhere"}}}, 400, "invalid_request"),
        ({"agents": {"coder": 1, "a": []}}, 400, "invalid_request"),
        ({"agents": ["coder", "coder"]}, 422, "record_malformed"),
        ({"agents": []}, 422, "record_malformed"),
        ({"agents": "coder"}, 422, "record_malformed"),
        ({"edges": [["coder", "nobody"]]}, 422, "record_malformed"),
    ]:
        run.post_rollover(**body).expect(status, code)
    assert run.state() == before and len(proxy.list_runs()["runs"]) == 1
    same = {"policy": {"tools": []}, "token": run.tokens["coder"]}
    run.roll_over(agents={"coder": same, "planner": {}}).send("planner", "coder").expect(200)
