"""What a JWT's holder can do in a line of runs, and what is recorded of them."""

import time

import pytest
from harness import Tail, cordon
from harness.contract import validator

pytestmark = pytest.mark.fronted
PERSON = "<b>on-call</b>@corp.example"


def test_revoking_stops_every_jwt_until_the_agent_gets_a_token(proxy, run, issuer, settings):
    now, old = int(time.time()), run.tokens["coder"]
    with run.poll("coder") as wait:
        run.revoke("coder")
        wait.answer().expect(403, "permit_revoked")
    for step in proxy.crash, run.roll_over, lambda: run.put_settings(settings).expect(200):
        step()
        for run.tokens["coder"] in old, issuer.token("coder", iat=now + 25):
            before = run.state()["entries"]
            run.send("coder", "tester").expect(403, "permit_revoked")
            [entry] = run.entries(after=before - 1)
            assert entry["reasonCode"] == "permit_revoked"
    run.post_token(agent="coder").expect(201)
    proxy.crash()
    run.send("coder", "tester").expect(202)
    run.tokens["coder"] = old
    run.send("coder", "tester").expect(403, "permit_revoked")


def test_a_contained_agents_identity_passes_to_no_other_name(run, settings):
    run.revoke("coder")
    settings["agents"]["renamed"] = settings["agents"].pop("coder")
    for _ in "as it leaves", "after it has left":
        kept = run.put_settings(settings).json["kept"]
        assert [item["setting"] for item in kept] == ["/agents/renamed/identity"]
        run.send("coder", "tester").expect(401)


def test_a_changed_identity_holds_for_tokens_that_were_seen(run, issuer, settings):
    reader = issuer.token("reader")
    run.send("coder", "tester").expect(202)
    run.call("GET", "", reader).expect(200)
    assert run.put_settings(settings).expect(200).json["changes"] == []
    with run.poll("coder") as wait:
        run.roll_over()
        run.send("tester", "coder").expect(202)
        assert len(wait.answer().expect(200).json["messages"]) == 1
    assert run.state()["identities"]["agents"] == {"coder": issuer.identity("coder")}

    settings["agents"]["coder"]["identity"]["subject"] = "other"
    changes = run.put_settings(settings).json["changes"]
    assert changes == [{"setting": "/agents/coder/identity/subject", "change": "changed"}]
    run.send("coder", "tester").expect(401)
    run.tokens["coder"] = issuer.token("other")
    run.send("coder", "tester").expect(202)
    run.roll_over(remove=["/agents/coder/identity", "/roles/auditor"])
    run.send("coder", "tester").expect(401)
    run.call("GET", "", reader).expect(401)


def test_the_last_run_of_a_line_decides_who_reads_the_earlier_ones(proxy, run, issuer):
    first, reader, later = run.named(run.state()["runId"]), *map(issuer.token, ["reader", "later"])
    second = run.roll_over()
    for role in "defence", "auditor":
        run.post_token(proxy.admin, role=role).expect(201)
    first.call("GET", "", reader).expect(200)
    last = run.roll_over(roles={"auditor": {"identity": issuer.identity("later")}})
    proxy.call("GET", "/v1/token", reader).expect(401)
    other = proxy.create_run(roles={"auditor": {"identity": issuer.identity("reader")}})
    last.call("POST", "/seal", proxy.admin).expect(200)
    proxy.restart()
    for each in first, second, last:
        for path in "/record.json", "":
            each.call("GET", path, later).expect(200)
            each.call("GET", path, reader).expect(401)
            each.call("GET", path, issuer.forged("later")).expect(401)
    other.call("GET", "", later).expect(401)
    proxy.call("GET", "/v1/log", later).expect(200)
    proxy.call("GET", "/v1/log", issuer.forged("later")).expect(401)
    proxy.call("GET", "/v1/runs", later).expect(403)
    known = proxy.call("GET", "/v1/token", later).expect(200).json
    assert known == {"role": "auditor", "runId": last.id, "name": "later"}


@pytest.mark.faulty
def test_tails_and_waits_end_with_their_jwt(proxy, run, issuer):
    run.send("coder", "tester").expect(202)
    tail = Tail(proxy.address, run.path + "/entries", issuer.token("reader"))
    with tail, run.poll("coder") as wait:
        proxy.set_time(time.time() + 700)
        wait.answer().expect(401, naming="expired")
        list(tail)
    run.send("coder", "tester").expect(401, naming="expired")
    assert run.bodies("tester") == ["hi"]


@pytest.mark.flags("--max-open-requests", 1)
def test_all_of_an_agents_jwts_share_its_quotas(run, issuer):
    run.send("coder", "tester").expect(202)
    with run.poll("coder"):
        run.tokens["coder"] = issuer.token("coder")
        run.send("coder", "tester").expect(429)


def test_a_verified_name_goes_into_decisions(proxy, run, issuer):
    static, person = run.defence, issuer.token("second-on-call", email=PERSON)
    run.decide(isolate=["tester"], authority=PERSON + " (Verified)", reason="x").expect(422)
    run.isolate("tester", authority=PERSON, reason="unchecked")
    url = "http://{}:{}".format(*proxy.address)
    cordon(
        "isolate",
        "coder",
        "--yes",
        "--reason",
        "leak",
        "--authority",
        "someone else",
        env={"CORDON_URL": url, "CORDON_TOKEN": person},
    )
    run.defence = issuer.token("first-on-call", email=PERSON, email_verified=False)
    run.revoke("coder")
    run.defence = static
    acts = sorted(run.get("/acts").expect(200).json["acts"], key=lambda each: each["id"])
    assert [(each["authority"], each.get("verified"), each.get("subject")) for each in acts] == [
        (PERSON, None, None),
        (PERSON, True, "second-on-call"),
        ("first-on-call", True, "first-on-call"),
    ]
    names = [entry["authority"] for entry in run.events("response")]
    assert names == [PERSON, PERSON + " (verified)"]
    report = run.get("/report.html").expect(200).body.decode()
    assert "verified as the subject <bdi>second-on-call" in report and PERSON not in report
    assert "is from a JWT of the roles" in report


def test_the_mark_is_reserved_only_where_the_manifest_shows_roles(proxy, run, settings):
    validator("manifest.schema.json").validate(run.manifest())
    assert run.manifest()["roles"] == settings["roles"]
    run.roll_over(remove=["/roles"])
    run.isolate("tester", authority="Ann (verified)", reason="as callers always could")
    assert [entry["authority"] for entry in run.events("response")] == ["Ann (verified)"]
    assert "verified" not in run.get("/acts").expect(200).json["acts"][0]
    assert "roles" not in run.manifest()
    assert b"only what the caller wrote" in run.get("/report.html").expect(200).body
    assert len(proxy.verify_all()) == 2


def test_a_long_name_keeps_its_mark(run, issuer):
    run.defence = issuer.token("first-on-call", name="я" * 127)
    run.isolate("tester", reason="leak")
    assert run.events("response")[0]["authority"] == "%D1%8F" * 48 + " (verified)"


@pytest.mark.faulty
def test_an_identity_outlasts_its_agents_own_token(proxy, run):
    own = run.post_token(agent="coder", expiresSeconds=5).expect(201).json["token"]
    proxy.set_time(time.time() + 60)
    run.call("GET", "/inbox", own).expect(401, naming="expired")
    run.send("coder", "tester").expect(202)
    run.revoke("coder")
    run.send("coder", "tester").expect(403, "permit_revoked")


def test_a_revoked_agent_that_leaves_and_rejoins_stays_revoked(run, settings):
    run.revoke("coder")
    coder = settings["agents"].pop("coder")
    run.put_settings(settings).expect(200)
    settings["agents"]["coder"] = coder
    run.put_settings(settings).expect(200)
    run.call("GET", "/inbox", run.tokens["coder"]).expect(403, "permit_revoked")
    run.post_token(agent="coder").expect(201)
    run.call("GET", "/inbox", run.tokens["coder"]).expect(403, "permit_revoked")


def test_a_revoked_jwt_does_not_come_back_with_a_new_name(proxy, run, issuer, settings):
    run.revoke("coder")
    run.post_token(agent="coder").expect(201)
    settings["agents"]["renamed"] = settings["agents"].pop("coder")
    run.put_settings(settings).expect(200)
    proxy.crash()
    run.send("coder", "tester").expect(403, "permit_revoked")
    run.tokens["coder"] = issuer.token("coder", iat=int(time.time()) + 25)
    run.send("coder", "tester").expect(202)
