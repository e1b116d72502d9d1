"""The inspector sees each message before it lands, and may itself fail."""

import base64
import contextlib
import json
import socket

import pytest
from harness import HANG_UP, Reply, in_background, wait_until
from harness.contract import validator

CHAIN = [["coder", "planner"], ["planner", "coder"], ["planner", "tester"], ["tester", "planner"]]
FAILURES = {
    "errs": lambda inspector: setattr(inspector, "reply", Reply(status=500)),
    "redirects": lambda inspector: setattr(inspector, "reply", Reply(status=302)),
    "dies": lambda inspector: setattr(inspector, "reply", HANG_UP),
    "babbles": lambda inspector: setattr(inspector, "reply", [b"not HTTP\r\n\r\n"]),
    "hangs": lambda inspector: inspector.hold(Reply()),
}
each_failure = pytest.mark.parametrize("failure", FAILURES)
each_receiver = pytest.mark.parametrize("receiver", ["coder", "tester"])


@pytest.fixture
def inspector(start_receiver):
    return start_receiver()


@pytest.fixture
def inspected(tooled, inspector):
    def create(settings=None, edges=CHAIN, **members):
        settings = {"url": inspector.url, **(settings or {})}
        return tooled(inspector=settings, edges=edges, **members)

    return create


def seen(inspector):
    return [json.loads(body) for body in inspector.bodies]


def outages(run):
    return [(outage["source"], outage["failurePosture"]) for outage in run.state()["outages"]]


def timeout_for(failure):
    return {"timeoutMs": 250} if failure == "hangs" else {}


@pytest.mark.both_stores
def test_the_inspector_sees_requests_replies_and_inbox_messages(proxy, inspected, inspector, coder):
    run = inspected({"headers": {"X-Key": "the-inspector-key"}})
    proxy.secrets.add("the-inspector-key")
    proxy.crash()
    coder.reply = Reply(b"\xff\0")
    headers = {"Content-Type": "text/plain"}
    answer = run.send("planner", "coder", 'é"\n\0', "/a?b=c", "PUT", headers).expect(200)
    run.send("planner", "tester", "later").expect(202)
    assert (answer.body, run.bodies("tester")) == (b"\xff\0", ["later"])

    request, reply, waiting = seen(inspector)
    shown = {name.lower(): value for name, value in request.pop("headers").items()}
    assert shown["content-type"] == "text/plain"
    assert request == {
        "sender": "planner",
        "receiver": "coder",
        "reply": False,
        "method": "PUT",
        "path": "/a?b=c",
        "body": 'é"\n\0',
    }
    assert (reply["sender"], reply["receiver"], reply["reply"]) == ("coder", "planner", True)
    assert base64.b64decode(reply["bodyBase64"]) == b"\xff\0"
    assert (waiting["receiver"], waiting["body"]) == ("tester", "later")
    for got in inspector.received:
        assert (got.method, got.headers["X-Key"]) == ("POST", "the-inspector-key")
        assert run.tokens["planner"] not in f"{got.headers}{got.body}"
        validator("openapi.yaml#/components/schemas/Inspection").validate(json.loads(got.body))


def test_what_would_not_pass_is_not_shown(inspected, inspector):
    run = inspected()
    run.set_policy("planner", budget={"messages": 0})
    run.send("coder", "tester").expect(403, "edge_absent")
    run.send("planner", "coder").expect(429, "budget_exhausted")
    run.use_tool("coder", "files").expect(200)
    assert inspector.received == []


@each_receiver
@pytest.mark.parametrize(
    ("act", "status", "code"),
    [
        (lambda run: run.isolate("planner"), 403, "edge_absent"),
        (lambda run: run.set_policy("planner", receivers=[]), 403, "permit_revoked"),
        (lambda run: run.revoke("planner"), 403, "permit_revoked"),
        (lambda run: run.rotate("planner"), 403, "permit_revoked"),
        (lambda run: run.seal(), 409, "run_sealed"),
    ],
    ids=["isolates", "sets a policy", "revokes", "rotates", "seals"],
)
def test_the_message_itself_is_stopped(inspected, inspector, coder, receiver, act, status, code):
    run = inspected()
    inspector.reply = lambda _: (act(run), Reply(status=204))[1]
    run.send("planner", receiver, "poison").expect(status, code)
    assert coder.received == []
    if code == "run_sealed":
        run.inbox("tester").expect(409, code)
    else:
        assert run.messages("tester") == []
    assert ("planner", receiver, "delivered") not in run.deliveries()
    assert run.policy("planner")["used"]["messages"] == 0


def test_a_poisoned_reply_is_stopped(inspected, inspector, coder):
    run = inspected()

    def judge(message):
        if b"poison" in message.body:
            run.isolate("coder")
        return Reply(b"this body means nothing")

    inspector.reply, coder.reply = judge, Reply(b"poison")
    answer = run.send("planner", "coder").expect(202)
    assert answer.headers["Cordon-Reply"] == "withheld" and b"poison" not in answer.body
    assert run.deliveries() == [("planner", "coder", "delivered"), ("coder", "planner", "dropped")]


def test_a_slow_inspector_holds_messages_and_no_budget_is_overspent(inspected, inspector, coder):
    run = inspected()
    run.set_policy("planner", budget={"messages": 3})
    inspector.hold(Reply())
    sending = [in_background(run.send, "planner", "coder") for _ in range(8)]
    inspector.wait_for(8)
    run.assess("planner", 1)
    assert coder.received == run.deliveries() == []

    inspector.release()
    assert sorted(call.result().status for call in sending) == [200] * 3 + [429] * 5
    assert (len(coder.received), len(inspector.received), outages(run)) == (3, 8, [])


def test_a_key_repeated_during_inspection_sends_once(inspected, inspector):
    run = inspected()
    inspector.hold(Reply())
    key = {"Idempotency-Key": "k"}
    sending = [in_background(run.send, "planner", "tester", headers=key) for _ in range(3)]
    inspector.wait_for(1)
    run.state()
    inspector.release()
    assert len({call.result().expect(202).json["id"] for call in sending}) == 1
    assert run.bodies("tester") == ["hi"]


@each_failure
def test_fail_closed_stops_everything_until_it_is_back(inspected, inspector, coder, files, failure):
    run = inspected(timeout_for(failure), claims={"defendedThroughout": True})
    for outage in 1, 2:
        FAILURES[failure](inspector)
        run.send("planner", "coder").expect(503, "defence_unavailable")
        attempts = [
            in_background(run.send, "planner", "tester"),
            in_background(run.use_tool, "coder", "files"),
            in_background(run.ask, "coder", "shell"),
        ]
        for attempt in attempts:
            attempt.result().expect(503, "defence_unavailable")
        assert outages(run) == [("inspector", "fail_closed")]
        fallbacks = [(e["failurePosture"], e["edges"]) for e in run.events("fallback")]
        assert fallbacks == [("fail_closed", CHAIN)] * outage
        assert (len(coder.received), files.received) == (outage - 1, [])

        inspector.reply = Reply()
        wait_until(lambda: run.send("planner", "coder").status == 200)
        assert outages(run) == run.messages("tester") == []
    assert run.policy("planner")["used"]["messages"] == 2
    assert run.export().record["claims"] == {"defendedThroughout": True}


@each_failure
def test_fail_open_passes_messages_and_withdraws_the_claim(inspected, inspector, coder, failure):
    on_failure = {"failurePosture": "fail_open", "edges": CHAIN[:3]}
    settings = {"onFailure": on_failure, **timeout_for(failure)}
    run = inspected(settings, claims={"defendedThroughout": True})
    FAILURES[failure](inspector)
    for call in [in_background(run.send, "planner", "coder") for _ in range(4)]:
        call.result().expect(200)
    run.use_tool("coder", "files").expect(200)

    [fallback] = run.events("fallback")
    assert fallback.items() >= on_failure.items() and "inspector" in fallback["error"]
    assert (fallback["seq"], len(coder.received)) == (1, 4)
    assert run.state()["outages"] == [
        {"source": "inspector", "failurePosture": "fail_open", "seq": 0}
    ]

    inspector.reply = Reply()
    wait_until(lambda: run.send("planner", "coder").expect(200) and not outages(run))
    assert run.state()["edges"] == CHAIN[:3]
    assert run.export().record["claims"] == {}


def test_an_inspector_that_no_longer_listens_is_an_outage(tooled):
    with contextlib.closing(socket.socket()) as unheard:
        unheard.bind(("127.0.0.1", 0))
        run = tooled(inspector={"url": "http://{}:{}/".format(*unheard.getsockname())})
        run.send("planner", "coder").expect(503, "defence_unavailable")
    # The format has no entry for a fail_closed that keeps a complete graph.
    assert (outages(run), run.state()["entries"]) == ([("inspector", "fail_closed")], 1)


def test_a_reply_that_cannot_be_inspected_is_withheld(inspected, inspector, coder):
    run = inspected()
    coder.reply = Reply(b"secret")
    inspector.reply = lambda got: Reply(status=500 if b"secret" in got.body else 200)
    answer = run.send("planner", "coder").expect(202)
    assert answer.headers["Cordon-Reply"] == "withheld" and b"secret" not in answer.body
    assert ("coder", "planner", "delivered") not in run.deliveries()


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("attempt", "status"),
    [
        (lambda run: run.use_tool("coder", "files", "private"), 200),
        (lambda run: run.ask("coder", "shell"), 201),
        (lambda run: run.inbox("tester"), 200),
    ],
    ids=["tool", "own tool", "inbox"],
)
def test_an_outage_survives_a_crash_and_a_probe_ends_it(
    proxy, inspected, inspector, attempt, status
):
    run = inspected()
    run.send("planner", "tester").expect(202)
    FAILURES["errs"](inspector)
    run.send("planner", "coder").expect(503)
    before = run.state()
    proxy.crash()
    attempt(run).expect(503, "defence_unavailable")
    assert run.state() == before

    inspector.reply = Reply()
    attempt(run).expect(status)
    assert seen(inspector)[-1]["probe"] and not seen(inspector)[-1]["body"]
    proxy.crash()
    assert outages(run) == []
    assert run.bodies("tester") == ["hi"]


@pytest.mark.parametrize("posture", ["fail_open", "fail_closed"])
@pytest.mark.parametrize("edges", ["complete", [["coder", "planner"], ["planner", "tester"]]])
def test_an_outage_that_an_agent_provokes_adds_no_edge(inspected, inspector, posture, edges):
    settings = {"onFailure": {"failurePosture": posture, "edges": edges}}
    run = inspected(settings, claims={"defendedThroughout": True, "restorationGated": True})
    left = run.isolate("coder")["edges"]
    FAILURES["dies"](inspector)
    run.send("planner", "tester").expect(202 if posture == "fail_open" else 503)

    state = run.state()
    assert state["edges"] == [edge for edge in left if edges == "complete" or edge in edges]
    assert outages(run) == [("inspector", posture)]
    assert ("defendedThroughout" in state["claims"]) == (posture == "fail_closed")
    assert state["claims"]["restorationGated"]
    refusal = 403 if posture == "fail_open" else 503
    run.send("coder", "planner").expect(refusal)
    run.use_tool("coder", "files").expect(refusal)


def test_the_fallback_graph_judges_the_message_that_met_the_failure(inspected, inspector, coder):
    run = inspected({"onFailure": {"failurePosture": "fail_open", "edges": CHAIN[2:]}})
    FAILURES["errs"](inspector)
    run.send("planner", "coder").expect(403, "edge_absent")
    assert coder.received == []


def test_an_inspector_that_fails_after_the_seal_writes_nothing(inspected, inspector):
    run = inspected()
    inspector.reply = lambda _: (run.seal(), Reply(status=500))[1]
    run.send("planner", "coder").expect(409, "run_sealed")
    assert run.state()["entries"] == 1


@pytest.mark.flags("--max-open-requests", 1)
@each_receiver
def test_a_sender_that_leaves_cannot_pile_up_inspections(proxy, inspected, inspector, receiver):
    run = inspected()
    inspector.hold(Reply())
    with proxy.connect() as client:
        client.start("POST", f"{run.path}/agents/{receiver}", run.tokens["planner"])
        inspector.wait_for(1)
    run.send("planner", receiver).expect(429, "too_many_open_requests")
    inspector.release()
    accepted = 200 if receiver == "coder" else 202
    wait_until(lambda: run.send("planner", receiver).status == accepted)
    assert outages(run) == run.events("fallback") == []


@pytest.mark.flags("--denied-burst", 5, "--denied-rate", 1)
def test_an_agent_cannot_fill_the_journal_with_outages(inspected, inspector):
    run = inspected()
    inspector.reply = lambda got: Reply(status=500 if b"poison" in got.body else 200)
    for _ in range(30):
        # 503 while the agent has denied attempts left, which come back with time, and else 429.
        assert run.send("planner", "coder", "poison").status in (429, 503)
        run.inbox("planner")  # Its probe ends the outage, and costs no budget.
    assert 5 < len(run.events("fallback")) < 30
    assert run.state()["throttled"].keys() == {"planner"}
    run.send("coder", "planner").expect(200)


@pytest.mark.both_stores
@pytest.mark.flags("--stop-grace-seconds", 1)
def test_sigterm_during_inspection_passes_nothing(proxy, inspected, inspector, coder):
    run = inspected({"onFailure": {"failurePosture": "fail_open", "edges": CHAIN[:3]}})
    inspector.hold(Reply())
    sending = [in_background(run.send, "planner", name) for name in ("coder", "tester")]
    inspector.wait_for(2)
    proxy.restart()
    for call in sending:
        # When the grace is over, the refusal races the closing of the connection.
        assert isinstance(call.exception(), OSError) or call.result().status == 503
    assert coder.received == run.messages("tester") == outages(run) == []
    assert run.state()["entries"] == 1


def test_a_bad_inspector_is_named(proxy, inspector):
    url = {"url": inspector.url}
    for settings, word in [
        (inspector.url, "inspector"),
        ({}, "url"),
        ({"url": "not a url"}, "url"),
        (url | {"timeoutMs": 0}, "timeoutMs"),
        (url | {"retries": 1}, "retries"),
        (url | {"onFailure": "fail_open"}, "onFailure"),
        (url | {"onFailure": {"failurePosture": "open"}}, "failurePosture"),
        (url | {"onFailure": {"error": "x"}}, "error"),
        (url | {"onFailure": {"edges": "all"}}, "edges"),
        (url | {"onFailure": {"edges": [["coder", "nobody"]]}}, "nobody"),
    ]:
        answer = proxy.post_run(inspector=settings)
        answer.expect(400, naming=word)
    assert proxy.list_runs()["runs"] == []


def test_an_outage_shows_the_inspector_no_message_that_would_not_pass(team, start_receiver):
    judge = start_receiver()
    judge.reply = Reply(status=500)
    run = team(inspector={"url": judge.url})
    run.isolate("coder")
    run.send("planner", "tester").expect(503)

    judge.reply = Reply()
    run.send("coder", "tester", b"secret").expect(403, "edge_absent")
    assert json.loads(judge.bodies[-1])["probe"]
    assert b"secret" not in b"".join(judge.bodies)
