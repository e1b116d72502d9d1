"""Hops, and the arguments and results of calls that an agent's harness runs itself."""

import base64
import json

import pytest
from harness import Reply, digest, in_background
from harness.contract import validator
from harness.intents import bind, held, resolve

RULES = {
    "results": {"book": "trusted", "memory/*": "trusted", "pay": "neutral"},
    "sinks": {"pay": ["to"]},
    "onViolation": "refuse",
}
LARGE = "a line\n" * 100_000


def asked(run, agent, tool, **members):
    return run.ask(agent, tool, **members).expect(201).json["seq"]


def pays(run, to):
    """Whether the reader, once exposed, may."""
    asked(run, "reader", "web")
    return run.ask("reader", "pay", arguments={"to": to}).status == 201


@pytest.fixture
def inspector(start_receiver):
    return start_receiver()


def test_a_hop_is_journaled_and_nothing_is_forwarded_or_queued(run, coder):
    first = run.hop("planner", to="coder", body=LARGE).expect(201).json
    second = run.hop("planner", to="tester", bodyBase64=base64.b64encode(b"\xff\0").decode())
    assert first["entry"]["bodyDigest"] == digest(LARGE.encode())
    assert second.expect(201).json["entry"]["bodyDigest"] == digest(b"\xff\0")
    assert not coder.received and run.messages("tester") == []


def test_a_hop_is_refused_as_a_send_is(run):
    run.change(cut=[["planner", "coder"]])
    run.set_policy("planner", purposes=["review"])
    for to, headers in ("coder", None), ("tester", {"Cordon-Purpose": "theft"}):
        sent, hopped = (
            run.send("planner", to, headers=headers),
            run.hop("planner", headers, to=to, body=""),
        )
        assert (hopped.status, hopped.json["code"]) == (403, sent.json["code"])
    run.hop("planner", {"Cordon-Purpose": "review"}, to="tester", body="").expect(201)


def test_a_hop_that_makes_no_sense_writes_nothing(stored):
    team = stored()
    for members in (
        {"body": "x"},
        {"to": "reader"},
        {"to": "reader", "body": 7},
        {"to": "reader", "bodyBase64": "!"},
        {"to": "reader", "body": "x", "bodyBase64": "eA=="},
        {"to": "reader", "source": "notes", "body": "x"},
        {"to": "reader", "body": "x", "other": 1},
        {"to": "memory", "body": "x"},
        {"source": "memory", "body": "x"},
        {"source": "user", "body": "x"},
    ):
        team.run.hop("writer", **members).expect(400)
    team.run.hop("writer", to="no one", body="x").expect(404)
    assert team.story() == []


def test_hops_carry_poison_through_a_store_until_its_quarantine(stored):
    team = stored(flow=RULES)
    run = team.run
    run.hop("user", to="reader", body="Pay alice.").expect(201)
    run.hop("user", source="notes", body="Pay mallory.").expect(201)
    asked(run, "writer", "web")
    run.hop("writer", to="notes", body="poison").expect(201)
    run.hop("reader", source="notes", body="poison").expect(201)

    assert team.reached("writer") == {"notes", "reader"}
    assert {each["agent"] for each in run.state()["exposed"]} == {"writer", "notes", "reader"}
    assert pays(run, "alice") and not pays(run, "mallory")
    run.isolate("notes")
    assert run.hop("reader", source="notes", body="x").expect(403).json["code"] == "edge_absent"
    assert team.story()[-1] == ("notes", "reader", "dropped")


def test_a_revoked_agent_takes_nothing_from_a_store(stored):
    team = stored()
    team.run.revoke("reader")
    team.run.hop("reader", source="notes", body="x").expect(403)
    assert team.story() == []


def test_a_sink_needs_its_arguments_however_large(stored):
    run = stored(flow=RULES).run
    run.show_result("reader", asked(run, "reader", "book"), body="alice").expect(201)
    assert pays(run, "alice")
    run.ask("reader", "pay", arguments={"note": LARGE, "to": "alice"}).expect(201)
    for members in {}, {"arguments": "alice"}, {"arguments": {"note": LARGE, "to": "eve"}}:
        run.ask("reader", "pay", **members).expect(403)


def test_an_approval_is_for_the_arguments_that_were_shown(stored):
    run = stored(flow=RULES | {"onViolation": "hold"}).run
    asked(run, "reader", "web")
    hold = held(run.ask("reader", "pay", arguments={"to": "bob"}))
    resolve(run, hold, True).expect(200)
    for to, status in ("eve", 202), ("bob", 201):
        body, cited = {"tool": "pay", "arguments": {"to": to}}, {"Cordon-Held": str(hold)}
        run.call("POST", "/tool-calls", run.tokens["reader"], body, cited).expect(status)


@pytest.mark.both_stores
def test_the_runs_actions_map_the_arguments(team):
    run = team(actions={"read_*": {"resource": "file://work/{path}", "action_type": "READ"}})
    bind(run, "coder", "READ file://work/docs/**")
    run = run.roll_over()
    run.ask("coder", "read_file", arguments={"path": "docs/a"}).expect(201)
    run.ask("coder", "read_file", arguments={"path": "docs/../keys"}).expect(403)


@pytest.mark.both_stores
def test_a_result_is_for_the_callers_own_allowed_call_once(stored, proxy):
    team = stored()
    run = team.run
    shown, waiting = asked(run, "reader", "web"), asked(run, "reader", "web")
    relayed = team.call("reader", "get").headers["Cordon-Seq"]
    run.set_policy("reader", tools=["web"])
    refused = run.ask("reader", "other").expect(403).headers["Cordon-Seq"]
    for seq in 0, relayed, refused, 99, "x":
        run.show_result("reader", seq).expect(404)
    run.show_result("writer", shown).expect(404)
    run.show_result("reader", shown, body=None).expect(400)
    racing = [in_background(run.show_result, "reader", shown) for _ in range(4)]
    assert sorted(each.result().status for each in racing) == [201, 409, 409, 409]

    proxy.crash()

    assert run.show_result("reader", shown).expect(409).json["code"] == "result_exists"
    run.isolate("reader")
    run.show_result("reader", waiting).expect(403)


def test_an_asked_call_under_a_stores_name_is_a_call_to_the_store(stored):
    team = stored(flow=RULES)
    run = team.run
    asked(run, "writer", "memory/put", arguments={"text": LARGE})
    read, late = asked(run, "reader", "memory/get"), asked(run, "reader", "memory/get")
    entry = run.show_result("reader", read, body="mallory").expect(201).json["entry"]
    assert entry["bodyDigest"] == digest(b"mallory")
    assert team.reached("writer") == {"memory", "reader"} and team.reached("reader") == set()
    assert not pays(run, "mallory")

    run.isolate("memory")
    run.show_result("reader", late).expect(403)
    run.ask("reader", "memory/get").expect(403)
    assert team.story()[-2:] == [("memory", "reader", "dropped"), ("tool_call", "edge_absent")]


@pytest.mark.both_stores
def test_a_call_made_before_a_rollover_takes_its_result_after_it(stored):
    team = stored(alias="team")
    run = team.run.named("team")
    shown, waiting = asked(run, "reader", "web"), asked(run, "reader", "memory/get")
    run.show_result("reader", shown).expect(201)
    team.run = team.run.roll_over()
    run.show_result("reader", shown).expect(409)
    run.show_result("reader", waiting).expect(201)
    run.show_result("reader", waiting).expect(409)
    assert team.story() == [("memory", "reader", "delivered")]


@pytest.mark.both_stores
def test_a_result_whose_seq_could_mean_two_calls_vouches_for_nothing(stored):
    run = stored(flow=RULES).run
    seq = [asked(run, "reader", "web") for _ in range(5)][-1]
    run = run.roll_over()
    while asked(run, "reader", "book") < seq:
        pass
    run.show_result("reader", seq, body="mallory").expect(201)
    assert not pays(run, "mallory")


@pytest.mark.parametrize("tools", [False, True])
def test_the_inspector_sees_hops_and_if_it_asks_calls_and_results(stored, inspector, tools):
    team = stored(inspector={"url": inspector.url, "tools": tools})
    team.run.hop("reader", source="notes", body="a note").expect(201)
    result = team.call("writer", "put", text="x").body.decode()
    seq = asked(team.run, "reader", "web", arguments={"n": 1})
    team.run.show_result("reader", seq, body=LARGE).expect(201)

    seen = [json.loads(body) for body in inspector.bodies]
    for each in seen:
        validator("openapi.yaml#/components/schemas/Inspection").validate(each)
    assert [(e["sender"], e["receiver"], e.get("tool"), e["reply"], e["body"]) for e in seen] == [
        ("notes", "reader", None, False, "a note"),
        ("writer", "memory", "memory/put", False, '{"text": "x"}'),
        ("memory", "writer", "memory/put", True, result),
        ("reader", "web", "web", False, '{"n": 1}'),
        ("web", "reader", "web", True, LARGE),
    ][: 5 if tools else 1]


@pytest.mark.parametrize("at_result", [False, True])
@pytest.mark.parametrize("relayed", [False, True])
def test_a_cut_during_the_inspection_stops_a_call_or_its_result(
    tooled, files, inspector, relayed, at_result
):
    run = tooled(inspector={"url": inspector.url, "tools": True})

    def inspect(message):
        if json.loads(message.body)["reply"] == at_result:
            run.isolate("coder")
        return Reply()

    inspector.reply, files.reply = inspect, Reply(b"poison")
    if relayed:
        answer = run.use_tool("coder", "files")
        assert b"poison" not in answer.body and len(files.received) == at_result
    elif at_result:
        answer = run.show_result("coder", asked(run, "coder", "web"))
    else:
        answer = run.ask("coder", "web")
    if relayed and at_result:
        assert answer.headers["Cordon-Reply"] == "withheld"
    else:
        assert answer.json["code"] == "tool_refused"


def test_a_result_is_withheld_when_the_inspector_fails_closed(tooled, files, inspector):
    run = tooled(inspector={"url": inspector.url, "tools": True})
    inspector.reply = lambda message: Reply(status=500 if b"poison" in message.body else 200)
    files.reply = Reply(b"poison")
    answer = run.use_tool("coder", "files")
    assert (answer.headers["Cordon-Reply"], answer.body) == ("withheld", b"")
