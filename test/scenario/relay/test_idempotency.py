"""An Idempotency-Key makes a retry safe."""

import pytest
from harness import in_background

pytestmark = pytest.mark.both_stores

KEY = {"Idempotency-Key": "once"}


def assert_replayed(first, repeat):
    assert (repeat.status, repeat.body) == (first.status, first.body)
    assert "Idempotent-Replayed" not in first.headers
    assert repeat.headers["Idempotent-Replayed"] == "true"


def test_a_late_retry_does_not_undo_a_newer_decision(proxy, run):
    first = run.decide(isolate=["coder"], headers=KEY).expect(201)
    run.restore("coder")
    assert_replayed(first, run.decide(isolate=["coder"], headers=KEY))
    proxy.crash()
    assert_replayed(first, run.decide(isolate=["coder"], headers=KEY))
    assert (run.state()["entries"], run.state()["isolated"]) == (3, [])


def test_a_retry_is_not_failed_by_its_own_change_to_the_etag(run):
    headers = KEY | {"If-Match": run.get().headers["ETag"]}
    first = run.decide(isolate=["coder"], headers=headers).expect(201)
    assert_replayed(first, run.decide(isolate=["coder"], headers=headers))


def test_a_repeated_send_to_an_inbox_is_one_message(proxy, run):
    first = run.send("planner", "tester", headers=KEY).expect(202)
    assert_replayed(first, run.send("planner", "tester", headers=KEY))
    assert run.bodies("tester") == ["hi"]

    run.messages("tester", after=first.json["id"])
    proxy.crash()
    assert_replayed(first, run.send("planner", "tester", headers=KEY))
    assert run.bodies("tester") == []


def test_racing_repeats_write_once(run):
    def race(call, **arguments):
        racing = [in_background(call, headers=KEY, **arguments) for _ in range(12)]
        return {(call.result().status, call.result().body) for call in racing}

    [(status, _)] = race(run.post, event="assessment", agent="coder")
    assert (status, run.state()["entries"]) == (201, 2)
    [(status, _)] = race(run.send, sender="planner", receiver="tester")
    assert (status, run.bodies("tester")) == (202, ["hi"])


def test_a_key_is_scoped_to_its_token_and_body(run):
    run.send("planner", "tester", "a", headers=KEY)
    run.send("planner", "tester", "b", headers=KEY)
    run.send("coder", "tester", "a", headers=KEY)
    run.send("planner", "tester", "a", headers={"Idempotency-Key": "other"})
    assert run.bodies("tester") == ["a", "b", "a", "a"]

    external = run.assess("coder", 1, headers=KEY)
    own = run.assess("coder", 1, headers=KEY, token=run.tokens["coder"])
    assert (external["witness"], own["witness"]) == ("EXTERNAL", "SELF")


def test_one_key_and_body_reach_each_receiver(proxy):
    run = proxy.create_run()
    for receiver in "coder", "tester":
        run.send("planner", receiver, headers=KEY).expect(202)
        assert run.bodies(receiver) == ["hi"]


def test_a_dry_run_or_a_denial_does_not_use_up_the_key(team):
    run = team(claims={"restorationGated": True})
    run.decide(isolate=["coder"], headers=KEY, dry_run=True).expect(200)
    run.isolate("coder", headers=KEY)

    run.decide(restore=["coder"], headers=KEY).expect(422)
    run.admit("coder")
    run.decide(restore=["coder"], headers=KEY).expect(201)
    assert run.state()["isolated"] == []


def test_a_forwarded_message_ignores_the_key(run, coder):
    for _ in range(2):
        run.send("planner", "coder", headers=KEY).expect(200)
    assert coder.bodies == [b"hi", b"hi"]
