"""The verifier against an operator who holds the key: seals, proofs, witnesses, the whole log and
timestamps. Python writes every log here, so these tests are a second opinion on the formats."""

import json
import shutil
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from types import SimpleNamespace

import jsonschema
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness import canonical
from harness.programs import ROOT, run_program
from harness.signing import (
    PROOF,
    download,
    download_with_proof,
    own_key,
    public_pem,
    reason,
    scratch,
    served_key,
    sign,
    statement_in,
)
from harness.tlog import History, Log, leaf

SCHEMA = json.loads((ROOT / "schema/verdict.schema.json").read_text())
OTHERS = [leaf("made", f"other-{number}") for number in range(5)]


def remarks(*args):
    answer = json.loads(run_program("cordon-verify", *args, "--json-full").stdout)
    jsonschema.validate(answer, SCHEMA)
    for remark in answer["remarks"]:
        assert set(remark.get("values", {})) <= set(SCHEMA["$defs"]["values"]["properties"])
    return answer["remarks"]


def warnings(*args):
    return "\n".join(remark["text"] for remark in remarks(*args) if remark["warning"])


@pytest.fixture
def case(proxy, run, start_witness):
    """A sealed run of five entries, its first three, a true log of it, and three witnesses."""
    for _ in range(4):
        run.send("planner", "coder").expect(200)
    run.seal()
    case = SimpleNamespace(whole=download(run), part=download(run, entries=3), key=own_key(proxy))
    for folder in case.whole, case.part:
        (folder / PROOF).unlink(missing_ok=True)
    case.trust = "--key", scratch(proxy, "key.pem", public_pem(case.key))
    case.witnesses = [start_witness(f"{name}.example") for name in "abc"]
    case.a, case.b, case.c = [("--witness", witness.vkey) for witness in case.witnesses]
    case.history = history = History(case.whole)
    case.leaves = [
        history.leaf("made", 0),
        *OTHERS,
        history.leaf("checkpoint", 3),
        history.leaf("sealed", 5),
        history.leaf("checkpoint", 2),
        history.leaf("deleted", 5),
    ]
    case.log = lambda leaves=case.leaves, **more: Log(
        **{"key": case.key, "leaves": leaves, "witnesses": case.witnesses[:2]} | more
    )
    case.proof = case.log().proof(7, history.salt)
    case.file = lambda data: scratch(proxy, "log.txt", data)

    def judge(proof, *flags, folder=case.whole):
        (folder / PROOF).write_bytes(proof)
        return reason(folder, *case.trust, *flags)

    case.judge = judge
    return case


def test_no_demand_is_met_by_what_is_absent(case, authority):
    log = case.log()
    for demand, denial in (
        (case.a, "proof_missing"),
        (("--log", case.file(log.text())), "proof_missing"),
        (("--log-origin", log.origin), "proof_missing"),
        (("--timestamp-ca", authority.ca), "timestamp_missing"),
        (("--require-sealed",), "not_sealed"),
    ):
        (case.whole / PROOF).write_bytes(case.proof)
        assert reason(case.part, *case.trust, *demand) == denial
        assert reason(case.whole / "record.json", *demand) == denial
        assert reason(case.whole / "record.dsse.json", *case.trust, *demand) == denial
        bare = case.file(b"").parent
        shutil.copy(case.whole / "record.json", bare)
        assert reason(bare, *demand) == denial
    assert "NO PROOF" in warnings(case.part, *case.trust)


def test_a_seal_is_the_operators_word_until_the_log_has_it(case):
    assert reason(case.whole, *case.trust, "--require-sealed") == "allow"
    assert case.judge(case.proof, "--require-sealed", *case.a) == "allow"

    manifest = case.part / "manifest.dsse.json"
    statement = statement_in(manifest.read_bytes())
    statement["predicate"]["sealed"] = True
    manifest.write_bytes(canonical(sign(case.key, canonical(statement))))

    def judge(leaves, index, *flags):
        proof = case.log(leaves).proof(index, case.history.salt)
        return case.judge(proof, "--require-sealed", *flags, folder=case.part)

    assert judge(case.leaves, 6) == "allow"
    assert judge(case.leaves, 6, *case.a) == "not_sealed"
    twice = [*case.leaves, case.history.leaf("sealed", 3)]
    assert judge(twice, 10, *case.a) == "allow"
    assert judge(twice, 10, "--log", case.file(case.log(twice).text())) == "log_contradiction"


def test_a_proof_that_is_there_is_always_checked(case):
    history, proof = case.history, case.proof
    for size in range(1, 7):
        for index in {0, size // 2, size - 1}:
            leaves = [*OTHERS[:index], case.leaves[7], *OTHERS[index : size - 1]]
            assert case.judge(case.log(leaves).proof(index, history.salt)) == "allow"

    def of(line):
        return case.log([line]).proof(0, history.salt)

    lines = proof.split(b"\n")
    own = (case.whole / "checkpoint.txt").read_bytes()
    for spoiled, verdict in (
        (b"\xef\xbb\xbf" + proof.replace(b"\n", b" \r\n").rstrip(), "allow"),
        (proof.decode().encode("utf-16"), "refused"),
        (proof + b"\n" * 2**20, "refused"),
        (b"", "proof_malformed"),
        (proof.replace(b"@v1", b"@v2"), "proof_malformed"),
        (proof.replace(b"index 7", b"index 07"), "proof_malformed"),
        (b"\n".join(lines[:3] + lines[3:4] * 65 + lines[7:]), "proof_malformed"),
        (proof.split(b"\n\n")[0] + b"\n\n" + own, "proof_malformed"),
        (of(case.leaves[7] + b" more"), "proof_malformed"),
        (proof.replace(b"index 7", b"index 6"), "proof_invalid"),
        (proof.replace(b"index 7", b"index 23"), "proof_invalid"),
        (b"\n".join(lines[:3] + lines[4:]), "proof_invalid"),
        (b"\n".join(lines[:4] + lines[3:]), "proof_invalid"),
        (case.log(key=Ed25519PrivateKey.generate()).proof(7, history.salt), "proof_invalid"),
        (case.log().proof(7, bytes(32)), "proof_mismatch"),
        (case.log().proof(6, history.salt), "proof_mismatch"),
        (of(history.leaf("sealed", 5, head=bytes(32))), "proof_mismatch"),
        (of(case.leaves[7].replace(b"sealed ", b"sealed x")), "proof_mismatch"),
    ):
        assert case.judge(spoiled) == verdict, spoiled
    case.judge(of(history.leaf("found", 5, use=2)))
    said = warnings(case.whole, *case.trust)
    assert (
        "run 2 of at least 2" in said and "OLDER THAN THE LOG" in said and "NO WITNESS WAS" in said
    )


def test_each_witness_counts_once_and_a_damaged_cosignature_denies(case):
    a, b, c, proof = case.a, case.b, case.c, case.proof
    first, body = case.witnesses[0], case.log().checkpoint()
    line = first.cosign(body, when=1800000000)
    assert case.judge(proof, *a, *b, *a) == case.judge(proof, *a, *b, *c, "--quorum=2") == "allow"
    told = [
        f["values"] for f in remarks(case.whole, *case.trust, *a, *a) if f["label"] == "witness"
    ]
    assert told == [{"witness": "a.example", "time": "2027-01-15T08:00:00Z"}]
    assert case.judge(proof, *a, *b, *c) == case.judge(proof, *c) == "witness_missing"
    assert case.judge(proof + line + first.cosign(body), *a, *c, "--quorum=2") == "witness_missing"

    # A cosignature does not sign the name, so anyone can copy it under another.
    public = b"\4" + first.key.public_key().public_bytes_raw()
    first.name, first.key_id = "twin", sha256(b"twin\n" + public).digest()[:4]
    twin = "--witness", f"twin+{first.key_id.hex()}+{b64encode(public).decode()}"
    doubled = proof + first.cosign(body)
    assert case.judge(doubled, *a, *twin, *c, "--quorum=2") == "witness_missing"
    assert case.judge(doubled, *a, *twin, "--quorum=2") == "refused"

    second = case.witnesses[1]
    good = second.cosign(body, when=1800000000)
    for bad in (
        good[:-9] + b"\n",
        good[:40] + b"!" + good[41:],
        second.cosign(body, key=case.key),
        second.cosign(body, when=1 << 63),
        second.cosign(case.log(OTHERS).checkpoint()),
    ):
        assert case.judge(proof.replace(good, bad), *a) == "allow"
        assert case.judge(proof.replace(good, bad), *a, *b, "--quorum=1") == "cosignature_invalid"


def test_a_bad_flag_or_file_gives_no_verdict(case):
    vkey, log = case.a[1], case.file(case.log().text())
    for flags in (
        ["--witness", ""],
        ["--witness", vkey[:-4]],
        ["--witness", "x" + vkey],
        ["--witness", "http://127.0.0.1=" + vkey],
        ["--quorum=1"],
        *([*case.a, *case.a, "--quorum", quorum] for quorum in ("0", "2", "-1", "one")),
        ["--timestamp-ca", case.trust[1]],
        ["--timestamp-ca", log.parent / "absent"],
        ["--log", log.parent / "absent"],
        ["--log", log.parent],
        ["--log", case.trust[1]],
        ["--log", case.file(case.log().text().decode().encode("utf-16"))],
        ["--log", log, "--log", log],
        ["--log-origin", "cordon-log/ab"],
    ):
        assert case.judge(case.proof, *flags) == "refused", flags
    assert reason(log) == reason(log, *case.trust, "--require-sealed") == "refused"
    assert reason(log, case.whole, *case.trust) == "refused"
    assert reason(log.rename(log.with_name("record.dsse.json")), *case.trust) == "refused"


def test_the_whole_log_shows_what_a_witness_lets_through(case):
    history, leaves, proof = case.history, case.leaves, case.proof

    def judge(log, *flags):
        return case.judge(proof, "--log", case.file(log.text()), *flags)

    assert judge(case.log(), *case.a, "--require-sealed") == "allow"
    assert judge(case.log([*leaves, leaf("made", "later")], witnesses=[])) == "allow"
    assert judge(case.log(witnesses=[]), *case.a) == "witness_missing"
    assert judge(case.log(leaves[:-1])) == "log_stale"
    assert judge(case.log([*leaves[1:], leaves[0]])) == "log_mismatch"
    second = "cordon-log/" + "cd" * 16
    assert judge(case.log(origin=second)) == "log_mismatch"
    assert case.judge(proof, "--log-origin", second) == "log_mismatch"
    assert case.judge(proof, "--log-origin", case.log().origin) == "allow"
    for more in (
        *(history.leaf("checkpoint", entries, head=b"x" * 32) for entries in range(7)),
        history.leaf("made", 0),
    ):
        assert judge(case.log([*leaves, more])) == "log_contradiction", more

    whole = "--log", case.file(case.log().text())
    cut = case.log().proof(6, history.salt)
    assert case.judge(cut, *case.a, folder=case.part) == "allow"
    assert case.judge(cut, *whole, folder=case.part) == "log_beyond_record"

    again = case.log([*leaves, leaf("made", history.record["runId"], use=2)])
    assert judge(again) == "allow"
    assert "run 1 of 2" in warnings(case.whole, *case.trust, "--log", case.file(again.text()))
    found = case.log([history.leaf("found", 4), *leaves[1:]])
    case.judge(found.proof(7, history.salt))
    assert "first 4 entries" in warnings(case.whole, *case.trust, "--log", case.file(found.text()))


def test_each_demand_is_made_of_every_export_in_a_line(proxy, team, start_witness):
    first = team(alias="line")
    second = first.roll_over()
    second.seal()
    folders, witness, key = [download(first), download(second)], start_witness(), own_key(proxy)
    histories = [History(folder) for folder in folders]
    leaves = [h.leaf(e, len(h.record["entries"])) for e in ("sealed", "made") for h in histories]
    log = Log(key, leaves, [witness])
    flags = ["--key", scratch(proxy, "key", public_pem(key)), "--witness", witness.vkey]
    flags += ["--require-sealed", "--log", scratch(proxy, "log.txt", log.text())]
    for lacking, verdict in (0, "proof_missing"), (1, "proof_missing"), (None, "allow"):
        for index, folder in enumerate(folders):
            (folder / PROOF).write_bytes(log.proof(index, histories[index].salt))
            if index == lacking:
                (folder / PROOF).unlink()
        assert reason(*folders, *flags) == verdict


def test_the_servers_own_log_shows_a_clean_run_under_a_deleted_id(proxy, team):

    first = team(runId="again")
    for _ in range(3):
        first.send("planner", "coder").expect(200)
    first.seal()
    whole, part = download_with_proof(first), download_with_proof(first, entries=2)
    proxy.call("DELETE", "/v1/runs/again", proxy.admin).expect(204)
    second = team(runId="again")
    second.seal()
    clean = download_with_proof(second)
    log = scratch(proxy, "log.txt", proxy.call("GET", "/v1/log.txt", proxy.admin).expect(200).body)
    key = "--key", served_key(proxy)
    for folder, warning in (whole, "run 1 of 2"), (clean, "run 2 of 2"):
        assert reason(folder, *key, "--log", log, "--require-sealed") == "allow"
        assert warning in warnings(folder, *key, "--log", log)
    assert reason(part, *key, "--log", log) == "log_beyond_record"
    runs = [remark["values"] for remark in remarks(log, *key) if remark["label"] == "run"]
    assert [(r["use"], r["entries"], r["deleted"]) for r in runs] == [(1, 4, True), (2, 1, False)]


@pytest.fixture
def signer(tmp_path):
    """A key, and a function that gives the arguments for a log.txt with some text."""
    key = Ed25519PrivateKey.generate()
    (tmp_path / "key.pem").write_bytes(public_pem(key))

    def arguments(text):
        (tmp_path / "log.txt").write_bytes(text)
        return tmp_path / "log.txt", "--key", tmp_path / "key.pem"

    return key, arguments


def test_a_log_by_itself_lists_every_run(signer):
    key, arguments = signer
    leaves = [
        leaf("made", "b"),
        leaf("found", "a", entries=7),
        leaf("sealed", "b", entries=9),
        leaf("deleted", "b", entries=9),
        leaf("made", "b", use=2),
    ]
    text = Log(key, leaves).text()
    assert run_program("cordon-verify", *arguments(text)).stdout.splitlines() == [
        "allow: log_consistent",
        f"log        cordon-log/{'ab' * 16}, of 5 leaves",
        "witness    NO WITNESS WAS DEMANDED: the operator could show others a different log",
        "runs       3",
        "warning    runs that took the id of an earlier one: 1",
        "run        a: found 2026-01-02T03:04:05Z, 7 entries, not sealed",
        "run        b: made 2026-01-02T03:04:05Z, 9 entries, sealed, deleted",
        "run        b: made 2026-01-02T03:04:05Z, 1 entries, not sealed: "
        "THE ID WAS USED AGAIN (use 2)",
    ]
    many = [leaf("made", f"r{number:03}") for number in range(507)]
    listed = remarks(*arguments(Log(key, many[::-1]).text()))[3:]
    assert [remark["values"]["runId"] for remark in listed] == [f"r{n:03}" for n in range(507)]

    for spoiled, verdict in (
        (Log(key, []).text(), "allow"),
        (b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), "allow"),
        (text.replace(leaves[4] + b"\n", b""), "log_root_mismatch"),
        (text.replace(b" b 2 ", b" c 1 "), "log_root_mismatch"),
        (text.replace(b" b 2 ", b" b 0 "), "log_malformed"),
        (text.split(b"\n\n")[0], "log_malformed"),
        (Log(Ed25519PrivateKey.generate(), leaves).text(), "log_signature_invalid"),
        (Log(key, [*leaves, leaf("made", "a")]).text(), "log_contradiction"),
        (Log(key, [*leaves, leaf("sealed", "c")]).text(), "log_contradiction"),
        (Log(key, [*leaves, leaf("checkpoint", "b", entries=10)]).text(), "log_contradiction"),
        (Log(key, [*leaves, leaf("sealed", "b", 1, 9, "1" * 64)]).text(), "log_contradiction"),
    ):
        assert reason(*arguments(spoiled)) == verdict, spoiled


def reissue(authority, **window):
    """Gives the authority's own certificate another time of validity."""
    path = authority.folder / "tsa.pem"
    old = x509.load_pem_x509_certificate(path.read_bytes())
    key = serialization.load_pem_private_key((authority.folder / "ca.key").read_bytes(), None)
    builder = x509.CertificateBuilder(
        old.issuer, old.subject, old.public_key(), 7, extensions=list(old.extensions), **window
    )
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))


def test_a_timestamp_covers_the_checkpoint_under_the_authority(case, authority):
    checkpoint = case.whole / "checkpoint.txt"
    note, stranger = checkpoint.read_bytes(), case.file(b"")
    authority.openssl("req -x509 -newkey ed25519 -noenc -subj /CN=root.example -keyout k -out c")
    shutil.copy(authority.folder / "c", stranger)

    def judge(token, *roots):
        (case.whole / "checkpoint.tsr").write_bytes(token)
        return reason(case.whole, *case.trust, *(f"--timestamp-ca={root}" for root in roots))

    token = authority.stamp(note)
    assert judge(token, authority.ca) == judge(token, authority.folder / "tsa.pem") == "allow"
    assert judge(token, authority.ca, stranger) == judge(b"unread") == "allow"
    assert judge(token, stranger) == "timestamp_invalid"
    told = remarks(case.whole, *case.trust, "--timestamp-ca", authority.ca)
    [stamp] = [remark for remark in told if remark["label"] == "timestamp"]
    time = datetime.fromisoformat(stamp["values"]["time"])
    assert abs(datetime.now(UTC) - time) < timedelta(minutes=5) and "time.example" in stamp["text"]

    stated = time.strftime("%Y%m%d%H%M%SZ").encode()
    later = (time + timedelta(days=1)).strftime("%Y%m%d%H%M%SZ").encode()
    refusal = bytes.fromhex("30053003020102")
    other = authority.stamp((case.part / "checkpoint.txt").read_bytes())
    for bad in b"", token[:-1], token + b"\0", token.replace(stated, later), refusal, other:
        assert judge(bad, authority.ca) == "timestamp_invalid"
    checkpoint.write_bytes(note.replace(b"\n", b"\r\n"))
    assert judge(token, authority.ca) == "allow"
    reissue(authority, not_valid_before=datetime(2020, 1, 1), not_valid_after=datetime(2021, 1, 1))
    assert judge(authority.stamp(note), authority.ca) == "timestamp_invalid"

    # This token's certificate ran out seconds after it was made, which is not held against it.
    root, token = (ROOT / "test/fuzz/seeds/timestamp/expired").read_bytes().split(b"\f", 1)
    judge(token)
    [cause] = remarks(case.whole, *case.trust, "--timestamp-ca", case.file(root))
    assert cause["text"] == "checkpoint.tsr: it is for another checkpoint than the export's"


def test_a_huge_checkpoint_is_denied_unread(case):
    with (case.whole / "checkpoint.txt").open("r+b") as file:
        file.truncate(1 << 40)  # A hole, which takes no room on the disk.
    assert reason(case.whole, *case.trust) == "checkpoint_malformed"


def test_shortened_flags_keep_their_meaning_beside_longer_ones(case):
    for json_flag, claim_flag in ("--j", "--req"), ("--js", "--require"), ("--jso", "--require-"):
        flags = [json_flag, claim_flag, "writesBound"]
        said = run_program("cordon-verify", case.whole, *case.trust, *flags).stdout
        assert json.loads(said) == {"decision": "deny", "reason": "required_claim_missing"}
