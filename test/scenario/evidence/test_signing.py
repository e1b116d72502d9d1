"""Envelopes, keys, export folders and the manifest."""

import json
import shutil
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness import canonical, cordon, digest, verify, wait_until
from harness.contract import validator
from harness.signing import (
    FILES,
    PAYLOAD_TYPE,
    SIGNED,
    download,
    own_key,
    payload_field,
    private_pem,
    public_pem,
    reason,
    scratch,
    served_key,
    sign,
    statement_in,
    statement_of,
)
from securesystemslib.dsse import Envelope
from securesystemslib.signer import CryptoSigner, SSlibKey

# The first key of RFC 8032, section 7.1.
KEY = Ed25519PrivateKey.from_private_bytes(
    bytes.fromhex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60")
)
KEY_ID = "21fe31dfa154a261626bf854046fd227"
TYPE = "https://probityai.github.io/agent-evidence-vectors/predicate/v1/containment-journal"
TOPOLOGY = {"at": "2026-01-01T00:00:00Z", "edges": [["a", "b"]], "event": "topology", "seq": 0}
RECORD = {
    "agents": ["a", "b"],
    "claims": {},
    "contractId": TYPE,
    "enforcement": "enforced",
    "entries": [TOPOLOGY | {"prev": "sha256:" + "0" * 64}],
    "messageFields": ["body"],
    "runId": "r1",
}
STATEMENT = statement_of(RECORD)
PAYLOAD = canonical(STATEMENT)
SIG = "K/vtbfyx77JRYffgyxSpREq4FLZZOPFOc1JQgrsSo2gs2oS8ODWpgIQDmsrfFI+JqmPx35sqMr27PKfzZtFHAw=="
VECTOR = payload_field(PAYLOAD) | {
    "payloadType": PAYLOAD_TYPE,
    "signatures": [{"keyid": KEY_ID, "sig": SIG}],
}


@pytest.fixture
def judge(tmp_path):
    """Gives the reason for an envelope, under the test key."""
    key = tmp_path / "key.pem"
    key.write_bytes(public_pem(KEY))

    def judge(envelope):
        data = envelope if isinstance(envelope, bytes) else json.dumps(envelope).encode()
        path = tmp_path / digest(data)[7:]
        path.write_bytes(data)
        return reason(path, "--key", key)

    return judge


@pytest.fixture
def busy(run):
    run.send("planner", "coder").expect(200)
    run.send("coder", "tester").expect(202)
    run.messages("tester")
    run.isolate("planner")
    run.send("planner", "coder").expect(403)
    assert run.state()["entries"] == 5
    return run


def test_the_published_vector_in_each_form(judge):
    assert sign(KEY, PAYLOAD)["signatures"] == [{"sig": SIG}]
    assert judge(VECTOR) == "allow"
    url_safe = SIG.translate(str.maketrans("+/", "-_", "="))
    assert judge(VECTOR | {"signatures": [{"sig": "AAAA"}, {"sig": url_safe}]}) == "allow"
    saved = json.dumps(dict(reversed(VECTOR.items())), indent=2).replace("/", "\\/")
    assert judge(saved.replace("\n", "\r\n").encode("utf-8-sig")) == "allow"


@pytest.mark.plain
def test_each_changed_byte_and_each_lost_tail_of_the_payload_is_denied(judge):
    places = range(len(PAYLOAD))
    spoiled = [PAYLOAD[:at] + bytes([PAYLOAD[at] ^ 1]) + PAYLOAD[at + 1 :] for at in places]
    spoiled += [PAYLOAD[:at] for at in places]
    with ThreadPoolExecutor(2) as pool:
        reasons = list(pool.map(judge, (VECTOR | payload_field(bad) for bad in spoiled)))
    assert reasons == ["signature_invalid"] * 1484


def test_each_lost_tail_of_the_journal_is_denied(proxy, busy):
    key, whole = served_key(proxy), busy.get("/record.dsse.json").json
    for count in range(1, 6):
        shorter = statement_of(busy.get("/record.json", entries=count).json)
        path = scratch(proxy, "envelope", canonical(whole | payload_field(canonical(shorter))))
        assert reason(path, "--key", key) == ("allow" if count == 5 else "signature_invalid")


def test_a_spoiled_envelope(judge):
    assert judge(sign(Ed25519PrivateKey.generate(), PAYLOAD)) == "signature_invalid"
    for signatures in [], [{}], [7], [{"sig": ""}], [{"sig": "A" * 123}], [{"sig": "A" * 999}]:
        assert judge(VECTOR | {"signatures": signatures}) == "signature_invalid"
    for change in (
        {"payloadType": "text/plain"},
        {"payload": "!"},
        {"payload": 7},
        {"signatures": {}},
        {"signatures": VECTOR["signatures"] * 17},
    ):
        assert judge(VECTOR | change) == "envelope_malformed"
    assert judge(b'{"payload":"",' + canonical(VECTOR)[1:]) == "envelope_malformed"
    assert judge(canonical(VECTOR)[:-1]) == "refused"


def test_a_good_signature_does_not_excuse_a_bad_statement(judge):
    def signed(**change):
        return judge(sign(KEY, canonical(STATEMENT | change)))

    for wrong in (
        "urn:other",
        TYPE + "\0",
        "the predicate's contractId",
        TYPE + '","enforcement":"enforced',
    ):
        assert signed(predicateType=wrong) == "statement_malformed", wrong
    first, second = STATEMENT["subject"]
    assert signed(subject=[first]) == signed(extra={}) == "statement_malformed"
    assert signed(subject=[second, first]) == "statement_subject_mismatch"
    assert signed(predicate=RECORD | {"runId": "r2"}) == "statement_subject_mismatch"
    assert signed(predicate=RECORD | {"enforcement": "lax"}) == "closed_vocabulary_violation"
    for old, new in (
        (b'"claims":', b'"claims": '),
        (b'"seq":0', b'"seq": 0'),
        (b'"r1"},"p', b'"r1"},"q":{},"p'),
    ):
        assert judge(sign(KEY, PAYLOAD.replace(old, new))) == "statement_malformed", new


@pytest.mark.both_stores
def test_securesystemslib_and_cordon_check_each_other(proxy, busy, judge):
    theirs = Envelope(PAYLOAD, PAYLOAD_TYPE, {})
    theirs.sign(CryptoSigner(KEY))
    assert judge(theirs.to_dict()) == "allow"

    public = own_key(proxy).public_key()
    key = SSlibKey.from_crypto(public, keyid=digest(public.public_bytes_raw())[7:39])
    record = busy.get("/record.json").json
    for name in SIGNED[:3]:
        ours = Envelope.from_dict(busy.get(f"/{name}").json)
        assert list(ours.verify([key], 1)) == [key.keyid]
        assert ours.payload == canonical(json.loads(ours.payload))
        assert json.loads(ours.payload)["subject"] == statement_of(record)["subject"]
    assert statement_in(busy.get("/record.dsse.json").body) == statement_of(record)
    assert statement_in(busy.get("/receipt.dsse.json").body)["predicate"] == busy.receipt()


def key_is_private(proxy):
    file = proxy.data / "signing-key.pem"
    return not file.exists() if proxy.flag("--store") else file.stat().st_mode & 0o777 == 0o600


@pytest.mark.both_stores
def test_the_key_is_made_once_and_kept_private(proxy):
    public = served_key(proxy).read_bytes()
    assert key_is_private(proxy)
    proxy.secrets.add(private_pem(own_key(proxy)).decode().split("\n")[1])
    proxy.crash()
    assert public == served_key(proxy).read_bytes() == public_pem(own_key(proxy))
    assert proxy.offline("key").stdout == public.decode()


@pytest.mark.both_stores
def test_a_supplied_key(start_proxy, tmp_path):
    path = tmp_path / "mine.pem"
    path.write_bytes(private_pem(KEY))
    proxy = start_proxy("--signing-key", path)
    run = proxy.create_run()
    assert served_key(proxy).read_bytes() == public_pem(KEY)
    assert run.get("/record.dsse.json").json["signatures"][0]["keyid"] == KEY_ID
    assert run.id in proxy.verify_all()

    export = ("export", run.id, *proxy.place, "--out", tmp_path / "out")
    assert "--signing-key" in cordon(*export, status=1).stderr
    cordon(*export, "--signing-key", path)
    cordon(*export, "--unsigned")
    assert {file.name for file in (tmp_path / "out").iterdir()} == {*FILES[:2], "report.html"}
    assert reason(tmp_path / "out") == "allow"

    path.unlink()
    run.get("/checkpoint.txt").expect(503, naming="signing key")
    run.get("/record.json").expect(200)


def test_a_key_of_the_wrong_kind_is_refused(tmp_path):
    curve, path = ec.generate_private_key(ec.SECP256R1()), tmp_path / "key.pem"
    serve = ("serve", "--listen", "127.0.0.1:0", "--data", tmp_path / "data")
    for text, cause in (private_pem(curve), "Ed25519"), (public_pem(KEY), "private"), (b"", "PEM"):
        path.write_bytes(text)
        assert cause in cordon(*serve, "--signing-key", path, status=1).stderr
    (tmp_path / "envelope").write_bytes(canonical(VECTOR))
    for text in public_pem(curve), private_pem(KEY), b"":
        path.write_bytes(text)
        assert reason(tmp_path / "envelope", "--key", path) == "refused"


@pytest.mark.both_stores
def test_rotation_leaves_old_exports_verifiable(proxy, busy):
    old_key, old = served_key(proxy), download(busy)
    printed = proxy.offline("key", "--rotate").stdout
    busy.send("coder", "tester")
    new_key, new = served_key(proxy), download(busy)
    [retired] = proxy.data.glob("retired-*.pem")
    assert retired.read_bytes() == old_key.read_bytes()
    assert printed == new_key.read_text()
    assert key_is_private(proxy)

    verify(old, retired)
    assert reason(old, "--key", new_key) == reason(new, "--key", retired) == "signature_invalid"
    pinned = (new, "--key", new_key, "--checkpoint", old / "checkpoint.txt")
    assert reason(*pinned) == "checkpoint_signature_invalid"
    assert reason(*pinned, "--key", retired) == "allow"


def test_a_key_is_needed_exactly_when_there_is_a_signature(proxy, busy):
    folder, key = download(busy), served_key(proxy)
    record, envelope = folder / "record.json", folder / "record.dsse.json"
    assert reason(folder) == reason(envelope) == reason(record, "--key", key) == "refused"
    assert reason(record, "--checkpoint", folder / "checkpoint.txt") == "refused"
    assert reason(record) == reason(envelope, "--key", key) == "allow"


def test_stripping_the_signatures_gains_nothing(proxy, busy):
    folder, key = download(busy), ("--key", served_key(proxy))
    pin = ("--checkpoint", scratch(proxy, "pin", busy.get("/checkpoint.txt", entries=1).body))
    for name in SIGNED:
        (folder / name).unlink()
    assert reason(folder, *key) == "refused"
    assert reason(folder, *key, *pin) == "export_incomplete"
    shutil.copy(folder / "record.json", folder / "record.dsse.json")
    assert reason(folder / "record.dsse.json", *key) == "refused"
    assert reason(folder / "record.dsse.json", *key, *pin) == "envelope_malformed"


def test_a_folder_with_a_missing_stale_foreign_or_swapped_file(proxy, team, busy):
    key, folder = served_key(proxy), download(busy)
    stale, foreign = download(busy, entries=4), download(team())
    for name, if_stale, if_foreign in (
        ("record.json", "export_mismatch", "export_mismatch"),
        ("receipt.json", "export_mismatch", "export_mismatch"),
        ("record.dsse.json", "receipt_journal_mismatch", "receipt_journal_mismatch"),
        ("receipt.dsse.json", "receipt_journal_mismatch", "receipt_journal_mismatch"),
        ("manifest.dsse.json", "statement_subject_mismatch", "statement_subject_mismatch"),
        ("checkpoint.txt", "export_mismatch", "export_mismatch"),
    ):
        path = folder / name
        sound = path.read_bytes()
        path.unlink()
        assert reason(folder, "--key", key) == "export_incomplete"
        for source, expected in (stale, if_stale), (foreign, if_foreign):
            shutil.copy(source / name, path)
            assert reason(folder, "--key", key) == expected, name
        for other in set(FILES) - {name}:
            shutil.copy(folder / other, path)
            assert reason(folder, "--key", key) != "allow", (name, other)
        path.write_bytes(sound)

    record = verify(folder, key).record
    (folder / "record.json").write_text(json.dumps(record, indent=2))
    verify(folder, key)
    (folder / "record.json").write_bytes(canonical(record | {"claims": {"restorationGated": True}}))
    assert reason(folder, "--key", key) == "export_mismatch"
    (folder / "record.json").write_bytes(canonical(record))
    (folder / "receipt.json").write_bytes(busy.get("/receipt.json", subject="tester").body)
    assert reason(folder, "--key", key) == "export_mismatch"


@pytest.mark.flags("--denied-burst", 2, "--denied-rate", 1)
def test_the_manifest_tells_the_bad_news_and_no_secret(proxy, coder):
    secret = {"url": coder.url + "hidden-path", "headers": {"Authorization": "hidden-key"}}
    profile, claims = {"model": "m\u00e9", "heat": 0.5}, {"defendedThroughout": True}
    run = proxy.create_run(
        agents={"coder": secret | {"policy": {"purposes": ["plan"]}}, "tester": {}},
        tools={"files": secret},
        inspector=secret,
        claims=claims,
        componentProfile=profile,
        watchdog={"seconds": 1},
    )
    run.assess("tester", 0)
    wait_until(lambda: run.state()["outages"])
    run.post("fallback", failurePosture="fail_open", edges="complete").expect(200)
    run.set_policy("tester", purposes=["test"])
    run.rotate("coder")
    run.isolate("coder")
    wait_until(lambda: run.heartbeat() and run.send("coder", "tester").status == 429)
    run.admit("coder")
    run.revoke("tester")

    def fetch(**query):
        answer = run.get("/manifest.dsse.json", **query).expect(200)
        text = b64decode(answer.json["payload"]).decode()
        assert not [word for word in ("hidden", *proxy.secrets) if word in text]
        manifest = json.loads(text)["predicate"]
        validator("manifest.schema.json").validate(manifest)
        return manifest

    assert not fetch()["sealed"]
    run.seal().expect(200)
    manifest, state = fetch(), run.state()
    for name in "runId", "entries", "sealed", "claimsWithdrawn", "throttled":
        assert manifest[name] == state[name] and state[name], name
    assert manifest["claimsDeclared"] == claims
    assert manifest["outages"][0]["source"] == "watchdog"
    assert manifest["policies"]["coder"]["purposes"] == ["plan"]
    assert [change["policy"]["purposes"] for change in manifest["policyChanges"]] == [["test"]]
    changes = [(change["type"], change["agent"]) for change in manifest["tokenChanges"]]
    assert changes == [("token-replaced", "coder"), ("token-revoked", "tester")]
    assert manifest["documents"][state["componentProfileDigest"]] == profile
    rule = run.events("restoration")[0]["ruleDigest"]
    assert digest(manifest["documents"][rule]) == rule

    early = fetch(entries=1)
    assert (early["sealed"], early["claimsWithdrawn"], early["tokenChanges"]) == (False, [], [])


def test_a_profile_with_a_number_that_a_statement_cannot_hold_is_refused(proxy):
    proxy.post_run(componentProfile={"seeds": [2**53]}).expect(422, naming="2^53")
    proxy.create_run(componentProfile={"seeds": [2**53 - 1]})
