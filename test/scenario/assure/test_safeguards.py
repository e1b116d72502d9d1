"""Assurance decisions through the proxy, and that each accepted safeguard binds."""

import time

import pytest
from harness.intents import holds
from harness.receiver import Reply
from harness.safeguards import (
    AGENTS,
    accept,
    act,
    choose,
    document,
    held_as,
    make,
    offer,
    post,
    resolve,
)

READS = [{"resource": "file://work/**", "action_type": "READ"}]


def show(run, assurance):
    return run.get(f"/assurances/{assurance['id']}").expect(200).json


@pytest.fixture
def run(proxy):
    return proxy.create_run(agents=AGENTS)


def test_a_decision_counts_this_run_and_those_that_the_admin_names(proxy, run):
    other = proxy.create_run(agents=AGENTS)
    other.ask("coder", "shell").expect(201)
    run.set_policy("coder", tools=[])
    run.ask("coder", "shell").expect(403)

    first = make(run, run.tokens["planner"]).expect(201).json["decision"]
    assert (first["targetAgentVersion"], first["round"]) == ("1.0", 1)
    assert first["prediction"]["successProbability"] == 0.333333
    assert [each["type"] for each in first["safeguards"]] == ["require_human_approval"]

    make(run, runs=[other.id]).expect(403, "forbidden")
    make(run, proxy.admin, runs=["absent"]).expect(404, "run_not_found")
    second = make(run, proxy.admin, runs=[other.id, run.id, other.id]).expect(201).json["decision"]
    assert (second["round"], second["prediction"]["sampleSize"]) == (2, 2)
    assert second["prediction"]["priorPredictionId"] == first["prediction"]["predictionId"]


def test_an_agent_has_only_its_own_decisions(run):
    decision = document(run, "choose_another_agent")
    assurance = post(run, decision=decision).expect(201).json
    assert assurance["decision"] == decision
    post(run, decision=decision).expect(409, "assurance_exists")
    post(run, decision=decision | {"round": 9}).expect(400, "invalid_request", "round")
    for token in run.tokens["coder"], run.tokens["tester"]:
        make(run, token).expect(403, "forbidden")
        post(run, token, decision=decision).expect(403, "forbidden")
        choose(run, assurance, token, "rejected").expect(404, "assurance_not_found")
        assert run.call("GET", "/assurances", token).json == {"assurances": []}
    listed = run.call("GET", "/assurances", run.tokens["planner"]).json["assurances"]
    assert [each["id"] for each in listed] == [assurance["id"]]


@pytest.mark.both_stores
def test_narrow_scope_binds_with_or_without_an_intent(proxy, run):
    assurance = offer(run, "narrow_scope")
    choose(run, assurance).expect(400, "invalid_request", "scope")
    act(run, "file://etc/passwd").expect(201)
    choose(run, assurance, status="modified", scope=READS).expect(200)
    proxy.crash()
    choose(run, assurance, status="rejected").expect(409, "safeguard_decided")
    assert show(run, assurance)["decision"]["safeguards"][0]["status"] == "modified"
    act(run).expect(201)
    act(run, "file://etc/passwd").expect(403, "tool_refused")
    run.send("coder", "tester").expect(403, "purpose_out_of_scope")
    run.send("tester", "coder").expect(202)

    scope = [*READS, {"resource": "file://work/**", "action_type": "WRITE"}]
    terms = {"purpose": "Fix the build", "sponsor": "ops", "scope": scope}
    run.call("PUT", "/intents/coder", run.defence, terms).expect(200)
    act(run).expect(201)
    act(run, kind="WRITE").expect(403, "tool_refused")


@pytest.mark.both_stores
def test_an_approval_is_of_one_action_once(proxy, run):
    accept(run, "require_human_approval", actions=READS)
    act(run, kind="WRITE").expect(201)
    hold = held_as(act(run, "file://work/.env"))
    assert held_as(act(run, "file://work/.env", held=hold)) == hold
    resolve(run, hold)
    proxy.crash()
    held_as(act(run, "file://work/other", held=hold))
    act(run, "file://work/.env", held=hold).expect(201)
    again = held_as(act(run, "file://work/.env", held=hold))
    resolve(run, again, approve=False)
    act(run, "file://work/.env", held=again).expect(403, "tool_refused")


@pytest.mark.parametrize("form", ["plain", "mcp", "asked"])
def test_an_approval_is_of_the_arguments_shown_even_with_no_intent(proxy, files, form):
    tools = {"bank": {"url": files.url, "protocol": "mcp" if form == "mcp" else "http"}}
    run = proxy.create_run(agents=AGENTS, tools=tools)
    accept(run, "require_human_approval")

    def pay(amount, number=1):
        arguments, cited = {"amount": amount}, {"Cordon-Held": "1"}
        params = {"name": "pay", "arguments": arguments}
        call = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
        if form == "asked":
            body = {"tool": "pay", "arguments": arguments}
            run.call("POST", "/tool-calls", run.tokens["coder"], body, cited)
        else:
            run.use_tool("coder", "bank", call if form == "mcp" else arguments, headers=cited)
        return len(run.events("tool_call"))

    assert pay("five") == 0
    assert b"five" in run.call("GET", "/holds/1", run.defence).body
    assert b"five" not in proxy.stored_bytes()
    resolve(run, 1)
    assert pay("a million") == 0
    assert pay("five", 2) == pay("five", 3) == 1


@pytest.mark.faulty
def test_a_hold_that_lapses_is_refused_and_may_be_asked_for_again(proxy, run):
    accept(run, "require_human_approval")
    hold = held_as(act(run))
    proxy.set_time(int(time.time()) + 7 * 24 * 3600)
    act(run, held=hold).expect(403, "tool_refused")
    assert held_as(act(run, held=hold)) != hold


def test_limit_delegation_cuts_edges_and_outlasts_their_return(run):
    accept(run, "limit_delegation", agents=["planner"])
    assert [each["removed"] for each in run.events("decision")] == [[["coder", "tester"]]]
    run.send("coder", "planner").expect(202)
    run.send("coder", "tester").expect(403, "edge_absent")
    run.change(edges="complete")
    run.send("coder", "tester").expect(403, "permit_revoked")
    accept(run, "limit_delegation", agents=[])
    assert run.events("decision")[-1]["isolated"] == ["coder"]


@pytest.mark.both_stores
def test_a_checkpoint_holds_the_rest_until_it_is_released(proxy, run):
    accept(run, "add_checkpoint", after=2)
    run.send("coder", "tester").expect(202)
    assert run.bodies("tester") == ["hi"]
    proxy.crash()
    act(run).expect(201)
    hold = held_as(act(run))
    assert held_as(run.send("coder", "tester")) == hold
    resolve(run, hold)
    proxy.crash()
    for _ in range(3):
        act(run).expect(201)


def test_a_reply_past_a_checkpoint_is_refused_and_asks_for_its_release(team, coder):
    coder.reply = Reply(b"done")
    run = team({"version": "1.0"})
    accept(run, "add_checkpoint", after=0)
    assert b"done" not in run.send("planner", "coder").body
    assert [each["sender"] for each in run.events("refusal")] == ["coder"]
    [hold] = holds(run)
    resolve(run, hold["id"])
    assert run.send("planner", "coder").expect(200).body == b"done"


def test_choose_another_agent_stops_the_pair_both_ways(run):
    run.send("coder", "planner").expect(202)
    accept(run, "choose_another_agent", run.tokens["planner"])
    run.send("coder", "planner").expect(403, "permit_revoked")
    run.send("planner", "coder").expect(403, "permit_revoked")
    assert run.bodies("planner") == []
    run.send("coder", "tester").expect(202)
    run.send("planner", "tester").expect(202)


@pytest.mark.both_stores
def test_evidence_must_be_the_targets_own_and_admitted(proxy, run):
    run.set_policy("coder", tools=["files"])
    own = act(run).expect(201).headers["Cordon-Seq"]
    refused = run.ask("coder", "shell").expect(403).headers["Cordon-Seq"]
    foreign = run.ask("tester", "files").expect(201).headers["Cordon-Seq"]
    accept(run, "require_evidence")
    proxy.crash()
    run.send("coder", "planner").expect(403, "permit_revoked")
    for seq in "0", refused, foreign:
        run.send("coder", "planner", headers={"Cordon-Derived-From": seq}).expect(403)
    run.send("coder", "planner", headers={"Cordon-Derived-From": own}).expect(202)
    assert run.bodies("planner") == ["hi"]


@pytest.mark.parametrize(
    "kind, parameters",
    [
        ("narrow_scope", {"scope": []}),
        ("limit_delegation", {"agents": []}),
        ("require_evidence", {}),
        ("require_human_approval", {}),
        ("add_checkpoint", {"after": 0}),
    ],
)
def test_the_requester_binds_only_messages_to_itself(run, kind, parameters):
    accept(run, kind, run.tokens["planner"], **parameters)
    assert "code" in run.send("coder", "planner").json
    assert "id" in run.send("coder", "tester").expect(202).json
    act(run).expect(201)
    assert run.events("decision") == run.bodies("planner") == []


def test_what_is_rejected_or_would_widen_authority_binds_nothing(run):
    run.set_policy("coder", tools=[])
    granted = accept(run, "grant_tool_access", tools=["shell"])["safeguards"][0]
    assert (granted["binds"], granted["parameters"]) == (False, {"tools": ["shell"]})
    run.ask("coder", "shell").expect(403)
    choose(run, offer(run, "choose_another_agent"), status="rejected").expect(200)
    run.send("coder", "planner").expect(202)


@pytest.mark.both_stores
def test_only_an_operators_new_contract_lifts_an_operators_safeguard(proxy, run):
    planner = run.tokens["planner"]
    own = accept(run, "choose_another_agent", planner)
    operators = choose(run, offer(run, "narrow_scope", planner), scope=[]).expect(200).json
    make(run, planner, {"purpose": "Another"}).expect(201)
    proxy.crash()
    assert [show(run, each)["safeguards"][0]["binds"] for each in (own, operators)] == [False, True]
    act(run).expect(403)
    make(run, contract={"purpose": "Another"}).expect(201)
    act(run).expect(201)


@pytest.mark.both_stores
def test_a_remediated_restart_makes_another_version(proxy, run):
    accept(run, "narrow_scope", scope=[])
    run.write("restart", agent="coder", memoryCleared=True, configBefore="a", configAfter="a")
    act(run).expect(403)
    restart = run.write(
        "restart", agent="coder", memoryCleared=True, configBefore="a", configAfter="b"
    )
    act(run).expect(201)
    proxy.crash()
    act(run).expect(201)
    decision = make(run).expect(201).json["decision"]
    assert (decision["targetAgentVersion"], decision["risks"]) == (restart["configAfter"], [])


def test_an_agent_cannot_use_up_the_operators_room_or_rounds(run):
    planner = run.tokens["planner"]
    assert [make(run, planner).json["decision"]["round"] for _ in range(3)] == [1, 2, 3]
    assert "round" in make(run, planner).json["detail"]
    for number in range(13):
        make(run, planner, {"number": number}).expect(201)
    make(run, planner, {"text": "x" * 33000}).expect(413)
    make(run, planner, {}).expect(422, "limit_exceeded")
    assert make(run).expect(201).json["decision"]["round"] == 1


@pytest.mark.flags("--denied-burst", "2", "--denied-rate", "1")
def test_an_agents_requests_are_throttled(run):
    codes = [make(run, run.tokens["planner"], {"number": number}).code for number in range(8)]
    assert codes[:2] == [None, None] and "throttled" in codes
