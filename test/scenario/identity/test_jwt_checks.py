"""Which JWTs are taken, and how their issuer's keys are kept."""

import base64
import contextlib
import hmac
import json
import select
import time

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from harness import Reply, in_background, wait_until
from harness.client import open_request
from harness.issuer import AUDIENCE, Issuer, rsa_key
from harness.provider import Provider
from jwt import get_algorithm_by_name

UNKNOWN = "The server's log says which"


def send(run, token):
    return run.call("POST", "/agents/tester", token, b"hi")


def encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def test_a_certified_providers_tokens_serve(proxy):
    with Provider({"coder": "a", "guard": "b", "other": "c"}) as provider:
        identity = {"issuer": provider.issuer + "/", "audience": provider.audience}
        run = proxy.create_run(
            agents={"coder": {"identity": identity | {"subject": "coder"}}, "tester": {}},
            roles={"defence": {"identity": identity | {"subject": "guard"}}},
        )
        token = provider.token("coder")
        send(run, token).expect(202)
        run.call("POST", "/agents/tester", None, b"hi", {"X-Api-Key": token}).expect(202)
        send(run, provider.token("other")).expect(401)
        send(run, provider.token("coder", resource="https://other.example")).expect(401)
        run.call("GET", "", token).expect(403)
        run.defence = provider.token("guard")
        run.call("GET", "", None, None, {"X-Api-Key": run.defence}).expect(401)
        run.isolate("coder")
        send(run, token).expect(403)


def test_each_algorithm_works_with_a_key_of_its_kind(proxy, issuer, settings):
    curves = {"ES256": ec.SECP256R1(), "ES384": ec.SECP384R1(), "ES512": ec.SECP521R1()}
    for alg, curve in curves.items():
        issuer.add_key(alg, ec.generate_private_key(curve), use="sig", alg=alg)
    issuer.add_key("rsa", rsa_key())
    run = proxy.create_run(**settings)
    for alg in *curves, "RS256", "RS384", "RS512", "PS256", "PS384", "PS512":
        kid = alg if alg in curves else "rsa"
        send(run, issuer.token("coder", kid, alg, aud=["other", AUDIENCE])).expect(202)


@pytest.mark.filterwarnings("ignore:.*below the minimum")
@pytest.mark.parametrize("in_memory", [True, False])
def test_a_wrong_token_is_401(proxy, issuer, settings, start_receiver, in_memory):
    issuer.add_key("rsa", rsa_key(), alg="RS256")
    issuer.add_key("weak", rsa_key(1024))
    issuer.add_key("encrypts", use="enc")
    issuer.add_key("wraps", key_ops=["wrapKey"])
    run, elsewhere, now = proxy.create_run(**settings), start_receiver(), int(time.time())
    if in_memory:
        run.state()
    header, claims, signature = issuer.token("coder").split(".")
    keyed = encode(json.dumps({"alg": "HS256", "kid": "rsa"}).encode()) + "." + claims
    public = rsa_key().public_key()
    pem = public.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.PKCS1)
    own_key = ec.generate_private_key(ec.SECP256R1())
    issuer.add_key("own", own_key)
    pointers = {"jwk": issuer.published.pop("own"), "jku": elsewhere.url, "x5u": elsewhere.url}
    twice = encode(b'{"sub":"other","sub":"coder"}')
    for token, reason in [
        (issuer.token("coder", iss=elsewhere.url), UNKNOWN),
        (issuer.token("coder", aud="other"), UNKNOWN),
        (issuer.token("coder", aud=["other", AUDIENCE + "s"]), UNKNOWN),
        (issuer.token("Coder"), UNKNOWN),
        (issuer.forged("coder"), UNKNOWN),
        (f"{header}.{claims}.", UNKNOWN),
        (f"{header}.{claims}.{signature[:-4]}", UNKNOWN),
        (issuer.token("coder", key=own_key, header=pointers), UNKNOWN),
        (issuer.token("coder", "rsa", "PS256"), UNKNOWN),
        (issuer.token("coder", "rsa", key=issuer.private["first"]), UNKNOWN),
        (issuer.token("coder", "weak", "RS256"), UNKNOWN),
        (issuer.token("coder", "encrypts"), UNKNOWN),
        (issuer.token("coder", "wraps"), UNKNOWN),
        (issuer.token("coder", alg="none"), '"alg"'),
        (keyed + "." + encode(hmac.digest(pem, keyed.encode(), "sha256")), '"alg"'),
        (issuer.token("coder", header={"crit": ["x"], "x": 1}), '"crit"'),
        (issuer.token("coder", exp=None), '"exp"'),
        (issuer.token("coder", exp=str(now + 600)), '"exp"'),
        (issuer.token("coder", exp=now - 31), "expired"),
        (issuer.token("coder", nbf=now + 300), "future"),
        (issuer.token("coder", aud=None), '"aud"'),
        (issuer.token("coder\0x"), "JSON"),
        (f"{header}.{twice}.{signature}", "JSON"),
    ]:
        proxy.secrets.add(token)
        send(run, token).expect(401, "unauthenticated", reason)
    send(run, issuer.token("coder", nbf=now + 10)).expect(202)
    assert (run.bodies("tester"), elsewhere.received) == (["hi"], [])
    proxy.stop()
    assert 'refused a JWT: no identity of the run has its "iss" and "sub"' in proxy.log


def test_signed_text_that_can_be_read_in_two_ways_is_refused(run, issuer):
    def signed(header, claims):
        text = encode(header.encode()) + "." + encode(claims.encode())
        signature = get_algorithm_by_name("ES256").sign(text.encode(), issuer.private["first"])
        return text + "." + encode(signature)

    header = '{"alg":"ES256","kid":"first"}'
    claims = json.dumps({"iss": issuer.issuer, "aud": AUDIENCE, "sub": "coder", "exp": 9e9})
    send(run, signed(header, claims)).expect(202)
    for more in r'"\u0061lg":"none"', r'"alg\u0000":"none"', '"crit":null':
        send(run, signed(f"{header[:-1]},{more}}}", claims)).expect(401)
    for more in r'"s\u0075b":"other"', '"exp":1', r'"name":"\ud800"', '"nbf":-1', '"iat":1e999':
        send(run, signed(header, f"{claims[:-1]},{more}}}")).expect(401)
    send(run, signed(header, claims + "{}")).expect(401)


def test_another_spelling_of_a_revoked_jwt_is_revoked_too(run):
    order = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
    text, signature = run.tokens["coder"].rsplit(".", 1)
    raw = base64.urlsafe_b64decode(signature + "==")
    twin = text + "." + encode(raw[:32] + (order - int.from_bytes(raw[32:])).to_bytes(32))
    send(run, twin).expect(202)
    run.revoke("coder")
    run.post_token(agent="coder").expect(201)
    send(run, twin).expect(403, "permit_revoked")
    for last in chr(ord(signature[-1]) + 1), signature[-1] + "==":
        assert send(run, f"{text}.{signature[:-1]}{last}").status in (401, 403)


def test_a_key_and_a_jwt_count_only_for_their_own_issuer_and_run(proxy, run, issuer):
    with contextlib.closing(Issuer()) as second:
        other = proxy.create_run(
            agents={"coder": {"identity": second.identity("coder")}, "tester": {}}
        )
        send(other, second.token("coder")).expect(202)
        run.send("coder", "tester").expect(202)
        send(other, run.tokens["coder"]).expect(401)
        send(other, issuer.token("coder", iss=second.issuer)).expect(401)
        send(run, second.token("coder", iss=issuer.issuer)).expect(401)
        other.seal().expect(200)
        other.call("DELETE", "", proxy.admin).expect(204)
        send(other, second.token("coder")).expect(401)


@pytest.mark.faulty
def test_keys_serve_for_six_hours_of_an_outage_that_the_operator_sees(proxy, run, issuer):
    run.send("coder", "tester").expect(202)
    assert proxy.metric("cordon_issuers_failing") == 0
    issuer.reply = lambda _: Reply(status=503)
    proxy.skip(6 * 3600 - 300)
    wait_until(lambda: proxy.metric("cordon_issuer_failures_total") > 0)
    run.send("coder", "tester").expect(202)
    assert proxy.metric("cordon_issuers_failing") == 1
    proxy.skip(300)
    wait_until(lambda: proxy.metric("cordon_issuer_failures_total") > 1)
    run.send("coder", "tester").expect(401)
    issuer.reply = issuer.serve
    proxy.skip(10)
    wait_until(lambda: run.send("coder", "tester").status == 202)
    assert proxy.metric("cordon_issuers_failing") == 0
    proxy.stop()
    assert "it answered 503" in proxy.log and "are too old" in proxy.log


@pytest.mark.slow
@pytest.mark.plain
def test_a_defences_own_token_waits_behind_no_signature(proxy, issuer, settings):
    # So large an exponent makes each check slow.
    slow = {"kty": "RSA", "n": encode(b"\xff" * 384), "e": encode(b"\xef" * 384)}
    issuer.published["slow"] = slow | {"kid": "slow"}
    run = proxy.create_run(**settings)
    text = issuer.token("first-on-call", "slow", "RS256", rsa_key()).rsplit(".", 1)[0]
    forged = text + "." + encode(b"\x55" * 384)
    proxy.restart()
    run.call("GET", "", forged).expect(401)
    assert proxy.metric("cordon_runs_in_memory") == 0  # So the defence's token needs a lookup.
    with contextlib.ExitStack() as stack:
        sockets = []
        for _ in range(300):
            connection = open_request(proxy.address, "POST", run.path + "/seal", forged, b"", {})
            sockets.append(stack.enter_context(contextlib.closing(connection)).sock)
        select.select(sockets[40:], [], [], 30)  # By now each waits for its signature check.
        run.isolate("coder")
        assert len(select.select(sockets, [], [], 0)[0]) < 110


def test_a_runs_own_token_may_look_like_a_jwt(proxy, issuer):
    token = issuer.token("coder", exp=1)
    run = proxy.create_run(agents={"coder": {"token": token}, "tester": {}})
    for _ in "from the store", "from memory":
        send(run, token).expect(202)


def test_a_new_key_is_fetched_but_not_for_every_unknown_one(run, issuer):
    run.send("coder", "tester").expect(202)
    issuer.add_key("second")
    send(run, issuer.token("coder", "second")).expect(202)
    before = len(issuer.received)
    for number in range(30):
        send(run, issuer.forged("coder", kid=str(number))).expect(401)
    assert len(issuer.received) - before <= 4


def test_a_removed_key_stops_working_by_itself(proxy, issuer, settings):
    issuer.key_headers = {"Cache-Control": "public, max-age=1"}
    run, token = proxy.create_run(**settings), issuer.token("coder")
    run.call("GET", "/inbox", token).expect(200)
    issuer.published.clear()
    wait_until(lambda: run.call("GET", "/inbox", token).status == 401)


def test_a_stalled_issuer_holds_up_no_cut(run, issuer):
    wait_until(lambda: len(issuer.received) == 2)  # No request has needed the keys yet.
    run.send("coder", "tester").expect(202)
    issuer.hold(Reply(status=503))
    waiting = in_background(run.call, "GET", "", issuer.forged("first-on-call", kid="new"))
    issuer.wait_for(3)
    run.defence = issuer.token("first-on-call")
    run.isolate("coder")
    assert not waiting.done()
    issuer.release()
    waiting.result().expect(401)
    run.call("GET", "", issuer.token("reader")).expect(200)


@pytest.mark.parametrize(
    ("change", "logged"),
    [
        ({"issuer": "https://other.example"}, '"issuer" is not'),
        ({"jwks_uri": "file:///keys"}, '"jwks_uri" is not'),
    ],
)
def test_a_wrong_discovery_document_gives_no_keys(proxy, issuer, settings, change, logged):
    issuer.discovery |= change
    send(proxy.create_run(**settings), issuer.token("coder")).expect(401)
    proxy.stop()
    assert logged in proxy.log


def test_bad_settings_are_refused(proxy, issuer):
    def post(identity, **members):
        body = {"agents": {"a": {"identity": identity}, "b": {}}, "edges": "complete"} | members
        return proxy.call("POST", "/v1/runs?dryRun=true", proxy.admin, body)

    good = issuer.identity("a")
    post(good).expect(200)
    for url in "http://id.example", "http://localhost@id.example", "http://127.0.0.1.example", "id":
        post(good | {"issuer": url}).expect(400, naming='"issuer"')
    for name in good:
        for value in None, "", good[name] + "\n", [good[name]]:
            post(good | {name: value}).expect(400, naming=name)
    shared = good | {"audience": "other", "issuer": issuer.url}
    post(None, agents={"a": {"identity": good}, "b": {"identity": shared}}).expect(
        400, naming="same"
    )
    post(good, roles={"auditor": {"identity": shared}}).expect(400, naming="same issuer")
    post(good, roles={"admin": {"identity": issuer.identity("b")}}).expect(400, naming="admin")
    post(good, roles={"defence": {"identity": issuer.identity([])}}).expect(400, naming="subject")
    assert issuer.received == []
