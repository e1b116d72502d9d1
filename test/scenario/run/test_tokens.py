"""Replacing and revoking tokens."""

import pytest
from harness import Reply, Tail, digest, in_background, wait_until


def send_with(run, token):
    return run.call("POST", "/agents/planner", token, b"hi")


def reasons(run):
    return [(e["sender"], e["reasonCode"]) for e in run.events("refusal")]


def test_a_new_token_replaces_the_old_one_for_good(proxy, run, planner):
    old = [run.rotate("coder"), run.rotate("coder", role="agent", token=proxy.admin)]
    for _ in range(2):
        for token in old:
            send_with(run, token).expect(403, "permit_revoked")
            run.call("GET", "/inbox", token).expect(403, "permit_revoked")
        run.send("coder", "planner").expect(200)
        proxy.crash()

    assert reasons(run) == [("coder", "permit_revoked")] * 4
    assert [got.headers["Cordon-Sender"] for got in planner.received] == ["coder"] * 2
    assert run.state()["revoked"] == []
    stored = proxy.stored_bytes()
    assert not any(token.encode() in stored for token in [*old, run.tokens["coder"]])


def test_what_a_revoked_token_tries_is_journaled_as_refused(proxy, tooled, planner, files):
    run = tooled()
    run.revoke("coder")
    run.revoke("coder")
    proxy.crash()
    assert run.state()["revoked"] == ["coder"]

    run.send("coder", "planner").expect(403, "permit_revoked")
    run.send("coder", "tester").expect(403, "permit_revoked")
    run.use_tool("coder", "files").expect(403, "tool_refused")
    run.retrieve("coder", digest(b"page")).expect(403, "retrieval_refused")
    run.inbox("coder").expect(403, "permit_revoked")
    run.post("assessment", run.tokens["coder"], agent="coder").expect(403, "permit_revoked")
    events = [entry["event"] for entry in run.entries(after=0)]
    assert events == ["refusal", "refusal", "tool_call", "retrieval"]
    assert planner.received == files.received == run.messages("tester") == []

    old = run.rotate("coder")
    run.send("coder", "planner").expect(200)
    send_with(run, old).expect(403, "permit_revoked")
    assert run.state()["revoked"] == []


def test_revocation_stops_replies_and_waiting_messages(run, coder):
    run.send("coder", "tester").expect(202)
    coder.hold(Reply(b"secret"))
    sending = in_background(run.send, "planner", "coder")
    coder.wait_for(1)
    run.revoke("coder")
    coder.release()

    assert sending.result().expect(202).headers["Cordon-Reply"] == "withheld"
    assert run.messages("tester") == []
    assert reasons(run) == [("coder", "permit_revoked")] * 2
    run.rotate("coder")
    assert run.send("planner", "coder").expect(200).body == b"secret"


@pytest.mark.parametrize("change", ["revoke", "rotate"])
def test_a_request_begun_before_the_change_gets_nothing_after_it(proxy, run, coder, change):
    with run.poll("tester") as reader, proxy.connect() as upload:
        request = ("POST", run.path + "/agents/coder", run.tokens["tester"])
        upload.start(*request, "Content-Length: 2", body=b"h")
        run.state()
        getattr(run, change)("tester")
        run.send("planner", "tester").expect(202)
        upload.send(b"i")
        reader.answer().expect(403, "permit_revoked")
        upload.answer().expect(403, "permit_revoked")
    assert coder.received == run.deliveries() == []
    run.rotate("tester")
    assert run.bodies("tester") == ["hi"]


def test_the_old_token_works_through_its_grace_and_no_longer(proxy, run):
    lasting = run.rotate("tester", graceSeconds=3600)
    brief = run.rotate("coder", graceSeconds=1)
    proxy.crash()
    wait_until(lambda: send_with(run, brief).code == "permit_revoked")
    send_with(run, lasting).expect(200)
    run.send("tester", "planner").expect(200)

    run.revoke("tester")
    run.rotate("tester", graceSeconds=3600)
    proxy.crash()
    send_with(run, lasting).expect(403, "permit_revoked")


def test_a_grace_does_not_bring_a_revoked_token_back(run):
    run.revoke("coder")
    send_with(run, run.rotate("coder", graceSeconds=3600)).expect(403, "permit_revoked")


def test_a_new_token_frees_no_one(run):
    run.set_policy("coder", budget={"messages": 1})
    run.send("coder", "planner").expect(200)
    run.rotate("coder")
    run.send("coder", "planner").expect(429, "budget_exhausted")
    run.isolate("coder")
    run.rotate("coder")
    run.send("coder", "planner").expect(403, "edge_absent")


@pytest.mark.parametrize("role", ["defence", "auditor"])
def test_only_the_admin_replaces_a_reader_and_its_tails_close(proxy, run, role):
    old = getattr(run, role)
    other = run.auditor if role == "defence" else run.defence
    run.post_token(role=role).expect(403, "forbidden")
    entries = run.path + "/entries?after=0"
    with Tail(proxy.address, entries, old) as stale, Tail(proxy.address, entries, other) as kept:
        setattr(run, role, run.post_token(proxy.admin, role=role).expect(201).json["token"])
        run.assess("coder", 1)
        assert [event for event in stale if event.id] == []
        assert next(kept).id == "1"

    for _ in range(2):
        run.call("GET", "", old).expect(401, "unauthenticated")
        run.call("GET", "", getattr(run, role)).expect(200)
        proxy.crash()


def test_a_bad_request_changes_no_token(proxy, run):
    for body, word in [
        ({}, "role"),
        ({"role": "admin"}, "role"),
        ({"role": "agent"}, "agent"),
        ({"role": "defence", "agent": "coder"}, "agent"),
        ({"agent": 1}, "agent"),
        ({"agent": "coder", "token": "t" * 31}, "token"),
        *[({"agent": "coder", "graceSeconds": bad}, "grace") for bad in (-1, 0.5, "1", 1e30)],
    ]:
        run.call("POST", "/tokens", proxy.admin, body).expect(400, naming=word)
    assert "nobody" in run.post_token(agent="nobody").json["detail"]
    run.call("DELETE", "/tokens/nobody", run.defence).expect(404, "agent_not_found")
    run.send("coder", "planner").expect(200)

    run.seal().expect(200)
    run.post_token(agent="coder").expect(409, "run_sealed")
    run.call("DELETE", "/tokens/coder", run.defence).expect(409, "run_sealed")


@pytest.mark.flags("--max-open-requests", 1)
def test_a_stolen_token_cannot_crowd_out_its_replacement(proxy, run):
    with proxy.connect() as thief:
        target = run.path + "/agents/tester"
        thief.start("POST", target, run.tokens["coder"], "Content-Length: 9")
        answer = run.call("POST", "/tokens", run.defence, {"agent": "coder"})
        run.tokens["coder"] = answer.expect(201).json["token"]
        run.send("coder", "tester").expect(202)
