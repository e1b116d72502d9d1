"""Who is exposed, and what clears it."""

import pytest
from harness import Reply, digest, in_background, wait_until


def test_a_run_without_the_rule_lists_no_exposure(run):
    run.ask("coder", "web").expect(201)
    assert "exposed" not in run.state()


def test_only_an_allowed_call_of_an_untrusted_tool_exposes(flow):
    team = flow()
    team.run.set_policy("reader", tools=["mail/contacts", "mail/clock"])
    assert team.call("contacts", agent="reader") and team.call("clock", agent="reader")
    assert not team.call("read", agent="reader")
    assert team.exposed() == {}

    team.expose()

    seq = team.run.entries()[-1]["seq"]
    listed = {"agent": "actor", "runId": team.run.id, "seq": seq, "via": "mail/read"}
    assert team.run.state()["exposed"] == [listed]


def test_an_asked_call_and_a_retrieval_expose(flow):
    team = flow()
    team.run.ask("actor", "browser").expect(201)
    team.run.retrieve("reader", digest(b"a page")).expect(201)
    assert team.exposed() == {"actor": "browser", "reader": "retrieval"}


def test_an_exact_name_wins_and_then_the_longest_pattern(flow):
    team = flow(results={"*": "neutral", "mail/r*": "untrusted", "mail/ra": "neutral"})
    assert team.call("other") and team.call("ra") and team.exposed() == {}
    assert team.call("rb") and team.exposed() == {"actor": "mail/rb"}


def test_a_call_is_judged_before_it_exposes(flow):
    team = flow(results={})
    assert team.sends("eve@evil.test")
    assert not team.sends("eve@evil.test")


def test_messages_and_replies_carry_exposure_but_not_to_the_principal(flow, coder, planner):
    agents = {"user": {}, "actor": {}, "coder": {"url": coder.url}, "planner": {"url": planner.url}}
    team = flow({"agents": agents}).expose("coder").expose("user")
    team.run.send("coder", "user").expect(202)
    assert team.run.messages("user") and list(team.exposed()) == ["coder"]

    coder.reply = Reply(b"the poison")
    team.run.send("actor", "coder").expect(200)
    team.run.send("actor", "planner").expect(200)

    assert team.exposed() == {"coder": "mail/read", "actor": "coder", "planner": "actor"}


def test_a_dropped_message_exposes_no_one(flow):
    team = flow().expose("reader")
    team.run.send("reader", "actor").expect(202)
    team.run.change(cut=[["reader", "actor"]])
    assert team.run.messages("actor") == [] and "actor" not in team.exposed()


@pytest.mark.both_stores
def test_a_waiting_message_keeps_the_exposure_that_its_sender_had(proxy, flow):
    team = flow()
    team.run.send("reader", "actor", b"clean").expect(202)
    team.expose("reader")
    [first] = team.run.messages("actor")
    assert "actor" not in team.exposed()

    team.run.send("reader", "actor", b"poisoned").expect(202)
    team.run.restart("reader")
    proxy.crash()
    team.roll_over()
    assert team.exposed() == {}

    assert team.run.bodies("actor", after=first["id"]) == ["poisoned"]
    assert team.exposed() == {"actor": "reader"}


@pytest.mark.both_stores
def test_only_a_restart_ends_exposure(proxy, flow):
    team = flow().expose()
    listed = team.run.state()["exposed"]
    team.run.isolate("actor")
    team.run.restore("actor")
    team.run.rotate("actor")
    proxy.crash()
    team.roll_over(agents=["user", "reader"])
    team.roll_over(agents=["user", "reader", "actor"], edges="complete")
    assert team.run.state()["exposed"] == listed and not team.sends("eve@evil.test")

    team.run.restart("actor")
    proxy.crash()

    assert team.exposed() == {} and team.sends("eve@evil.test")


def test_a_result_that_arrives_after_a_restart_exposes_again(flow, files):
    team = flow()
    files.hold(Reply(b'{"jsonrpc":"2.0","id":1,"result":{}}'))
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "read"}}
    call = in_background(team.run.use_tool, "actor", "mail", request)
    files.wait_for(1)
    team.run.restart("actor")
    assert team.exposed() == {}

    files.release()

    call.result().expect(200)
    assert team.exposed() == {"actor": "mail/read"}


@pytest.mark.sqlite
@pytest.mark.faulty
def test_no_result_passes_on_an_exposure_that_is_not_on_disk(proxy, flow, files):
    team = flow()
    files.hold(Reply(b'{"jsonrpc":"2.0","id":1,"result":{}}'))
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "read"}}
    calls = [in_background(team.run.use_tool, "actor", "mail", request) for _ in range(2)]
    files.wait_for(2)
    team.run.restart("actor")

    with proxy.fault("stall", lasting=True):
        files.release()
        wait_until(lambda: proxy.metric("cordon_commit_wait_seconds") > 0.1)
        assert not any(call.done() for call in calls)

    assert [call.result().status for call in calls] == [200, 200]


@pytest.mark.parametrize("rolls_over", [False, True])
@pytest.mark.parametrize("receiver", ["actor", "coder"])
def test_a_message_at_the_inspector_keeps_its_exposure(flow, coder, planner, receiver, rolls_over):
    agents = {"reader": {}, "actor": {}, "coder": {"url": coder.url}}
    team = flow({"agents": agents, "inspector": {"url": planner.url}, "alias": "team"})
    team.expose("reader").run = team.run.named("team")
    planner.hold(Reply())
    call = in_background(team.run.send, "reader", receiver, b"poisoned")
    planner.wait_for(1)
    if rolls_over:
        team.roll_over()
    team.run.restart("reader")

    planner.release()

    assert call.result().status < 300
    team.run.messages("actor")
    assert team.exposed() == {receiver: "reader"}


def test_a_reply_keeps_its_exposure_through_a_restart_and_a_rollover(flow, coder):
    team = flow({"agents": {"actor": {}, "coder": {"url": coder.url}}})
    coder.hold(Reply(b"poisoned"))
    call = in_background(team.run.send, "actor", "coder")
    coder.wait_for(1)
    team.expose("coder").run.restart("coder")
    team.roll_over()

    coder.release()

    call.result().expect(200)
    assert team.exposed() == {"actor": "coder"}


def test_a_restart_does_not_free_a_call_that_is_being_judged(flow, planner):
    team = flow({"intent": {"evaluator": {"url": planner.url}}}).expose()
    terms = {"purpose": "Mail", "sponsor": "owner", "scope": [{"description": "Send mail"}]}
    team.run.call("PUT", "/intents/actor", team.run.defence, terms).expect(200)
    planner.hold(Reply(b'{"scope_match": "within", "scope_distance": 0, "confidence": 1}'))
    call = in_background(team.sends, "eve@evil.test")
    planner.wait_for(1)
    team.run.restart("actor")

    planner.release()

    assert not call.result()
    assert team.run.entries()[-1]["refusalReason"] == "unvouched_destination"
    assert team.sends("eve@evil.test")


@pytest.mark.parametrize(
    ("rules", "naming"),
    [
        ({"result": {}}, "result"),
        ({"results": {"a": "safe"}}, "trusted"),
        ({"sinks": {"a": "to"}}, "list"),
        ({"sinks": {"a": None}}, "list"),
        ({"vouches": {"a": [1]}}, "strings"),
        ({"allow": [""]}, "1 to 255"),
        ({"onViolation": "warn"}, "observe"),
    ],
)
def test_a_wrong_setting_is_named(proxy, rules, naming):
    proxy.post_run(flow=rules).expect(400, naming=naming)
