"""Scope, the evaluator, holds, norms and compliance, through the running proxy."""

import json

import pytest
from harness import HANG_UP, Reply, in_background, wait_until
from harness.intents import (
    START,
    act,
    attestations,
    bind,
    entry,
    fit,
    flight,
    held,
    holds,
    last_denial,
    opinion,
    resolve,
    trust,
)

WORDS = {"description": "Fix the login bug"}
UNSURE = opinion("outside", 0.6, confidence=0.5)


@pytest.fixture
def evaluator(start_receiver):
    return start_receiver()


@pytest.fixture
def worded(tooled, evaluator):
    """Makes runs in which coder's scope is in words, and the evaluator is unsure at first."""

    def create(agent="coder", tool=None, timeout=20000, **members):
        evaluator.reply = UNSURE
        intent = {"evaluator": {"url": evaluator.url, "timeoutMs": timeout}}
        run = tooled(tool, intent=intent, **members)
        bind(run, agent, WORDS, exclude=["git://app/secret"])
        return run

    return create


def test_patterns_and_distances(proxy):
    rules = [{"pattern": "git://app/vault", "classification": "restricted"}]
    run = proxy.create_run(intent={"resources": rules, "compliance_min_actions": 1000})
    for pattern, action, distance in [
        ("git://app/main", "READ GIT://App/m%61in", 0),
        ("git://app/main", "READ git://app/Main", 0.7),
        ("git://app/main", "READ git://app/main/a", 0.55),
        ("git://app/main", "WRITE git://app/main", 0.65),
        ("git://app/main", "READ git://app/vault", 1),
        ("git://app/main", "READ git://other/main", 0.9),
        ("git://app/main", "READ svn://app/main", 0.95),
        ("git://app/*.c", "READ git://app/a.c", 0),
        ("git://app/*.c", "READ git://app/a/b.c", 0.55),
        ("git://app/*", "READ git://app/.env", 0.85),
        ("git://app/.*", "READ git://app/.env", 0),
        ("git://app/main/**", "READ git://app/main", 0),
        ("git://app/main/**", "READ git://app/main/a/b", 0),
        ("git://app/main/**", "READ git://app/main/.git/config", 0.85),
        ("git://app/a/b/**/z", "READ git://app/a/b/c/d/z", 0),
        ("git://app/a/b/**/z", "READ git://app/a/c/z", 0.625),
        ("git://app/**", "READ git://app/keys/k%65y", 0.85),
    ]:
        bind(run, "coder", f"READ {pattern}", exclude=["git://app/keys/**"])
        found = fit(run, "coder", act(run, "coder", action))
        assert found == ("outside" if distance else "within", distance), (pattern, action)
    bind(run, "coder")
    assert fit(run, "coder", act(run, "coder", "READ git://app/a")) == ("outside", 0.9)
    for path in "a/../b", "a/%2e", "a//b", "a/", "a%2Fb", "a\\b", "a|b", "a?b", "a#b", "a%00":
        act(run, "coder", f"READ git://app/{path}").expect(400, "invalid_request", "resource")


def test_constraints(run):
    limits = {"sum": {"min": 1, "max": 9}, "unit": {"in": ["EUR", "USD"]}, "fee": {"eq": 0}}
    bind(run, "coder", entry("WRITE bank://pay", **limits))
    good = {"sum": 5, "unit": "EUR", "fee": 0}
    for parameters, expected in [
        (good, ("within", 0)),
        (good | {"sum": 9}, ("boundary", 0.333333)),
        (good | {"sum": 9.01}, ("outside", 0.566667)),
        (good | {"sum": "5", "fee": False}, ("outside", 0.633333)),
        ({}, ("outside", 0.7)),
    ]:
        assert fit(run, "coder", act(run, "coder", "WRITE bank://pay", **parameters)) == expected


def test_the_evaluator_is_believed_as_far_as_it_is_confident(worded, evaluator):
    run = worded()
    for reply, expected in [
        (opinion("within", 0.1, 0.8), ("within", 0.1)),
        (opinion("outside", 0.6, 0.8), ("outside", 0.6)),
        (opinion("within", 0.1, 0.79), ("boundary", 0.2)),
    ]:
        evaluator.reply = reply
        assert fit(run, "coder", act(run, "coder", "READ git://app/a")) == expected
    assert last_denial(run)["evaluator"]["reasoning"] == "As scripted."
    assert json.loads(evaluator.bodies[0])["descriptions"] == [WORDS["description"]]

    doubts = [opinion("boundary", 0.3, 0.79), UNSURE, opinion("within", 0.6), opinion("inside", 0)]
    for number, reply in enumerate([*doubts, Reply(status=500), Reply(b"[]"), Reply(), HANG_UP]):
        evaluator.reply = reply
        assert held(act(run, "coder", f"READ git://app/{number}")) == number + 1

    evaluator.received.clear()
    bind(run, "coder", WORDS, "READ git://app/*", exclude=["git://app/secret"])
    assert fit(run, "coder", act(run, "coder", "READ git://app/secret")) == ("outside", 0.85)
    act(run, "coder", "READ git://app/a").expect(201)
    assert evaluator.received == []


def test_a_silent_or_missing_evaluator_means_a_hold(team, evaluator):
    evaluator.hold(opinion("within", 0))
    for run in team(intent={"evaluator": {"url": evaluator.url}}), team():
        bind(run, "coder", WORDS)
        held(act(run, "coder", "READ git://app/a"))
        assert run.events("tool_call") == []


@pytest.mark.parametrize("change", ["amend", "isolate", "seal"])
def test_a_change_while_the_evaluator_thinks(proxy, worded, evaluator, files, change):
    run = worded()
    evaluator.hold(opinion("within", 0))
    with proxy.connect() as client:
        client.start("GET", run.path + "/tools/files", run.tokens["coder"])
        evaluator.wait_for(1)
        {
            "amend": lambda: bind(run, "coder"),
            "isolate": lambda: run.isolate("coder"),
            "seal": run.seal,
        }[change]()
        evaluator.release()
        client.answer().expect(409 if change == "seal" else 403)
    assert files.received == []


def test_the_caller_leaves_while_the_evaluator_thinks(proxy, worded, evaluator):
    run = worded()
    evaluator.hold(UNSURE)
    for count, path in enumerate(["/tools/files", "/agents/planner", "/agents/tester"]):
        with proxy.connect() as client:
            client.start("GET", run.path + path, run.tokens["coder"])
            evaluator.wait_for(count + 1)
    run.state()
    evaluator.release()
    wait_until(lambda: len(holds(run)) == 3)


@pytest.mark.both_stores
def test_an_approval_is_for_that_action_once(proxy, worded):
    run = worded()
    hold = held(act(run, "coder", "READ git://app/a", n=1))
    proxy.crash()
    assert held(act(run, "coder", "READ git://app/a", hold, n=1)) == hold
    assert holds(run)[0]["subject"]["action_requested"]["parameters"] == {"n": 1}
    resolve(run, hold, True).expect(200)
    resolve(run, hold, False).expect(409, "hold_resolved")
    resolve(run, 99, True).expect(404, "hold_not_found")
    proxy.crash()

    bind(run, "tester", WORDS)
    assert held(act(run, "tester", "READ git://app/a", hold, n=1)) != hold
    assert held(act(run, "coder", "READ git://app/a", hold, n=2)) != hold
    assert held(act(run, "coder", "WRITE git://app/a", hold, n=1)) != hold
    tries = [in_background(lambda: act(run, "coder", "READ git://app/a", hold, n=1)) for _ in "abc"]
    assert sorted(each.result().status for each in tries) == [201, 202, 202]
    [ran] = attestations(run, "coder")
    assert (ran["intent_eval"]["scope_match"], ran["intent_eval"]["scope_distance"]) == (
        "boundary",
        0.2,
    )
    proxy.crash()
    assert held(act(run, "coder", "READ git://app/a", hold, n=1)) != hold


@pytest.mark.faulty
def test_a_rejection_is_one_violation_and_a_lapse_is_none(proxy, worded):
    proxy.set_time(START)
    run = worded()
    hold = held(act(run, "coder", "READ git://app/a"))
    proxy.set_time(START + 899)
    assert len(holds(run)) == 1
    proxy.set_time(START + 900)
    resolve(run, hold, True).expect(409, "hold_resolved")
    act(run, "coder", "READ git://app/a", hold).expect(403)
    assert last_denial(run)["enforcement_event"] == "hold_lapsed"
    assert (trust(run, "coder")["r"], trust(run, "coder")["compliance_rate"]) == (0, 1)

    hold = held(act(run, "coder", "READ git://app/a"))
    resolve(run, hold, False).expect(200)
    assert fit(run, "coder", act(run, "coder", "READ git://app/a", hold)) == ("outside", 0.9)
    assert (trust(run, "coder")["r"], trust(run, "coder")["compliance_rate"]) == (0.2925, 0)
    assert [r["hold"]["status"] for r in flight(run, "hold_outcome")] == ["lapsed", "rejected"]


@pytest.mark.faulty
@pytest.mark.sqlite
def test_one_call_records_a_bounded_number_of_lapses(proxy, worded):
    proxy.set_time(START)
    run = worded()
    bind(run, "tester", WORDS)
    ids = [
        held(act(run, agent, f"READ git://app/{i}"))
        for agent in ("coder", "tester")
        for i in range(64 if agent == "coder" else 2)
    ]
    proxy.set_time(START + 900)
    resolve(run, ids[-1], True).expect(409, "hold_resolved")
    assert len(flight(run, "hold_outcome")) == 64
    assert holds(run) == []
    assert len(flight(run, "hold_outcome")) == 66


@pytest.mark.faulty
@pytest.mark.parametrize("route", ["tool", "message", "ask"])
@pytest.mark.sqlite
def test_a_hold_is_on_disk_before_it_is_named(proxy, worded, route):
    run = worded()
    with proxy.fault("io_error", lasting=True):
        answer = {
            "tool": lambda: run.use_tool("coder", "files"),
            "message": lambda: run.send("coder", "tester"),
            "ask": lambda: run.ask("coder", "kit"),
        }[route]()
    answer.expect(503)
    proxy.crash()


@pytest.mark.parametrize("receiver", ["tester", "planner"])
def test_a_held_message(worded, planner, receiver):
    run = worded()
    key = {"Idempotency-Key": "k"}
    hold = held(run.send("coder", receiver, b"one", headers=key))
    resolve(run, hold, True).expect(200)
    cited = {"Cordon-Held": str(hold)}
    assert held(run.send("coder", receiver, b"two", headers=cited)) != hold
    assert "Cordon-Held" not in run.send("coder", receiver, b"one", headers=key | cited).headers
    assert len(run.bodies("tester") + planner.bodies) == 1


def test_a_reply_cannot_wait_so_it_is_denied(worded, coder):
    run = worded()
    coder.reply = Reply(b"done")
    assert run.send("planner", "coder").expect(202).headers["Cordon-Reply"] == "withheld"
    assert last_denial(run)["enforcement_event"] == "hold_lapsed"
    assert (holds(run), trust(run, "coder")["compliance_rate"]) == ([], 1)


def test_messages_and_replies_are_actions(team, coder):
    run = team(intent={"constraints": [{"id": "quiet", "pattern": "agent://coder", "veto": True}]})
    bind(run, "coder", "SEND agent://tester")
    run.send("coder", "tester").expect(202)
    run.send("coder", "planner").expect(403, "purpose_out_of_scope")
    coder.reply = Reply(b"secret")
    assert b"secret" not in run.send("planner", "coder").expect(202).body
    bind(run, "tester", "SEND agent://*")
    run.send("tester", "coder").expect(403, "permit_revoked")
    reasons = [e["reasonCode"] for e in run.events("refusal")]
    assert reasons == ["purpose_out_of_scope", "purpose_out_of_scope", "permit_revoked"]


def test_plain_tools_go_by_method_and_path(tooled, files):
    actions = {
        method: {"resource": "file://work/{path}", "action_type": action_type}
        for method, action_type in [("GET", "READ"), ("PUT", "WRITE")]
    }
    run = tooled({"actions": actions})
    bind(run, "coder", "READ file://work/docs/**", exclude=["file://work/docs/secret"])
    run.use_tool("coder", "files", None, "/docs/a%20b", "GET").expect(200)
    for method, path in [
        ("PUT", "/docs/a"),
        ("POST", "/docs/a"),
        ("GET", "/docs/%2eenv"),
        ("GET", "/docs/s%65cret"),
        ("GET", "/docs/secret/"),
        ("GET", "/docs//secret"),
    ]:
        run.use_tool("coder", "files", None, path, method).expect(403, "tool_refused")
    assert [message.target for message in files.received] == ["/docs/a%20b"]


def test_an_absolute_path_is_not_taken_for_a_relative_one(tooled, files):
    actions = {"near": entry("READ file://work/{path}"), "far": entry("READ file://host{path}")}
    run = tooled({"protocol": "mcp", "actions": actions})
    bind(run, "coder", "READ file://work/**", "READ file://host/srv/**")

    def read(tool, path):
        params = {"name": tool, "arguments": {"path": path}}
        answer = run.use_tool("coder", "files", {"id": 1, "method": "tools/call", "params": params})
        return answer.body.decode(), run.events("tool_call")[-1].get("refusalReason")

    assert read("near", "a.txt") == read("far", "/srv/a.txt") == ("", None)
    assert read("far", "/etc/a.txt")[1] == "purpose_out_of_scope"
    said, reason = read("near", "/etc/a.txt")
    assert "absolute" in said
    assert reason == "invalid_resource"
    assert len(files.received) == 2


def test_each_item_of_a_list_is_held_to_a_constraint(run):
    mail = entry("SEND mail://out", to={"in": ["x@a", "y@a", ["p", "q"]]})
    bind(run, "coder", mail, entry("WRITE sums://kit", n={"max": 5}))
    for to in "x@a", ["x@a"], ["y@a", "x@a"], ["p", "q"], ["x@a"] * 64:
        act(run, "coder", "SEND mail://out", to=to).expect(201)
    for to in ["x@a", "z@b"], [], [["x@a"]], ["p"], {"to": "x@a"}, ["x@a"] * 65:
        act(run, "coder", "SEND mail://out", to=to).expect(403)
    for n, match in ([1, 2], "within"), ([5, 1], "boundary"), ([1, 6], "outside"):
        assert fit(run, "coder", act(run, "coder", "WRITE sums://kit", n=n))[0] == match


@pytest.mark.both_stores
def test_mappings_of_one_length_keep_their_rank_after_a_restart(proxy, tooled):
    run = tooled({"actions": {"G*": entry("READ x://g"), "*T": entry("READ x://t")}})
    bind(run, "coder", "READ x://*")
    for _ in range(2):
        run.use_tool("coder", "files", None, method="GET").expect(200)
        proxy.restart()
    first, second = (each["intent_eval"] for each in attestations(run, "coder"))
    assert first == second


def test_norms_veto_or_reclassify(team):
    norms = [
        {"id": "frozen", "name": "Freeze", "pattern": "git://app/main", "veto": True},
        {"id": "low", "pattern": "git://app/ci", "action_type": "WRITE", "risk": 10},
        {"id": "high", "pattern": "git://app/ci", "agent": "coder", "risk": 81},
    ]
    run = team(intent={"constraints": norms})
    for agent in "coder", "tester":
        bind(run, agent, "WRITE git://app/*", "READ git://app/*", e_base=80)
    for action, event, code, risk in [
        ("READ git://app/main", "soul_veto", "SOVEREIGNTY_CONSTRAINT", 20),
        ("READ git://app/ci", "silent_veto", "TRUST_INSUFFICIENT", 81),
        ("WRITE git://app/ci", "tier_gate_silent_veto", "TIER_RESTRICTION", 81),
    ]:
        act(run, "coder", action).expect(403)
        found = last_denial(run)
        assert (found["enforcement_event"], found["code"], found["a_score"]) == (event, code, risk)
    assert trust(run, "coder")["compliance_rate"] == 1
    act(run, "tester", "WRITE git://app/ci").expect(201)
    assert attestations(run, "tester")[0]["normative_signals"] == {
        "constraints_evaluated": 3,
        "constraints_fired": 1,
        "reclassifications_applied": [
            {"constraint_id": "low", "original_A": 50, "reclassified_A": 10}
        ],
        "soul_constraints_generated": [],
    }


@pytest.mark.both_stores
def test_a_distant_action_vetoes_the_rest_of_the_intent(proxy, team):
    run = team(intent={"veto_distance": 0.7})
    first = bind(run, "coder", "READ git://app/a")
    act(run, "coder", "READ git://app/b").expect(403)
    act(run, "coder", "READ git://app/a").expect(201)
    act(run, "coder", "READ git://other/a").expect(403)
    proxy.crash()
    assert bind(run, "coder", "READ git://**")["intent_id"] == first["intent_id"]
    act(run, "coder", "READ git://app/a").expect(403)
    assert last_denial(run)["enforcement_event"] == "soul_veto"


@pytest.mark.both_stores
def test_compliance_is_tested_from_the_twentieth_action(proxy, run):
    first = bind(run, "coder", "READ git://app/a")
    for _ in range(19):
        act(run, "coder", "READ git://app/a").expect(201)
    for status in "bound", "violated":
        act(run, "coder", "READ git://app/b").expect(403)
        assert trust(run, "coder")["contract_status"] == status
    proxy.crash()
    act(run, "coder", "READ git://app/a").expect(403)
    assert bind(run, "coder", "READ git://app/a")["intent_id"] != first["intent_id"]
    act(run, "coder", "READ git://app/a").expect(201)


def test_a_contract_can_be_demanded(team):
    run = team(intent={"require_contract": ["WRITE"]})
    act(run, "coder", "READ git://app/a").expect(201)
    act(run, "coder", "WRITE git://app/a").expect(403)
    assert (last_denial(run)["intent_id"], last_denial(run)["scope_match"]) == (None, None)
    run.get("/trust/coder").expect(404, "intent_not_found")
