"""Checkpoints, which bind even the key's holder, and the other demands of a consumer."""

from base64 import b64decode, b64encode
from hashlib import sha256

import pytest
from harness import canonical, digest
from harness.signing import download, own_key, reason, scratch, served_key, signed_record
from harness.tlog import tree_root

pytestmark = pytest.mark.both_stores

CLAIMS = {"responseBoundSeconds": 30, "restorationGated": True}
PROFILE = {"model": "m"}
OTHER = digest(b"other")


def chained(entries):
    done = entries[:1]
    for entry in entries[1:]:
        done.append(entry | {"seq": len(done), "prev": digest(done[-1])})
    return done


@pytest.fixture
def run(team):
    run = team(claims=CLAIMS, componentProfile=PROFILE, snapshot=[digest(b"inside")])
    for number in range(8):
        run.send("planner", "coder", f"message {number}").expect(200)
    return run


@pytest.fixture
def key(proxy):
    return "--key", served_key(proxy)


def test_the_note_and_its_root_check_out_without_cordon(proxy, run, key):
    public, leaves = own_key(proxy).public_key(), [canonical(e) for e in run.entries()]
    origins, pins = set(), []
    for size in range(1, 10):
        note = run.get("/checkpoint.txt", entries=size).expect(200).body
        body, line = note.split(b"\n\n")
        origin, count, root = body.split(b"\n")
        assert (count, b64decode(root)) == (b"%d" % size, tree_root(leaves[:size]))
        dash, name, signature = line.removesuffix(b"\n").split(b" ")
        assert (dash.decode(), name) == ("\N{EM DASH}", origin) and b"+" not in name
        signature = b64decode(signature, validate=True)
        assert signature[:4] == sha256(name + b"\n\1" + public.public_bytes_raw()).digest()[:4]
        public.verify(signature[4:], body + b"\n")
        origins.add(origin.decode())
        pins += ["--checkpoint", scratch(proxy, "pin", note)]

    header = digest(run.get("/record.json").json | {"claims": {}, "entries": []})[7:]
    [(product, run_id, identity, claims)] = [origin.split("/") for origin in origins]
    assert (product, run_id, identity) == ("cordon", run.id, header)
    assert set(claims.split(",")) == {"responseBoundSeconds=30", "restorationGated"}
    proxy.crash()
    assert reason(download(run), *key, *pins) == "allow"


def test_the_holder_of_the_key_cannot_change_the_past(proxy, run, key):
    pin = scratch(proxy, "pin", run.get("/checkpoint.txt", entries=6).body)
    record = run.get("/record.json").json
    entries = record["entries"]

    def forged(**change):
        path = scratch(proxy, "forged", signed_record(own_key(proxy), record | change))
        assert reason(path, *key) == "allow"
        return reason(path, *key, "--checkpoint", pin)

    def rewritten(seq):
        return chained([e | {"bodyDigest": OTHER} if e["seq"] == seq else e for e in entries])

    for seq in range(1, 6):
        assert forged(entries=rewritten(seq)) == "checkpoint_root_mismatch"
        assert forged(entries=entries[:seq]) == "checkpoint_beyond_record"
    assert forged(entries=chained(entries[:2] + entries[3:])) == "checkpoint_root_mismatch"
    for change in (
        {"claims": CLAIMS | {"defendedThroughout": True}},
        {"claims": CLAIMS | {"responseBoundSeconds": 3}},
        {"runId": "another"},
        {"agents": [*record["agents"], "zed"]},
        {"messageFields": ["body"]},
        {"snapshotRoot": OTHER},
        {"componentProfileDigest": OTHER},
    ):
        assert forged(**change) == "checkpoint_run_mismatch", change

    # What a checkpoint leaves open: later entries, and the withdrawal of a claim.
    assert forged(entries=rewritten(6)) == forged(entries=entries[:6]) == "allow"
    assert forged(claims={}) == "allow"


def test_a_checkpoint_as_saved_cosigned_spoiled_or_of_another_run(proxy, team, run, key):
    record = scratch(proxy, "record.json", run.get("/record.json").body)
    note = run.get("/checkpoint.txt").body

    def judge(text):
        return reason(record, *key, "--checkpoint", scratch(proxy, "pin", text))

    witness = "\N{EM DASH} witness ".encode() + b64encode(bytes(76)) + b"\n"
    assert judge(note.replace(b"\n\n", b"\n\n" + witness)) == "allow"
    assert judge(b"\xef\xbb\xbf" + note.replace(b"\n", b" \r\n")) == judge(note[:-1]) == "allow"
    body = note[: note.index(b"\n\n") + 2]
    for bad in body, body + witness, note[:-5], note.replace(b"\n9\n", b"\n8\n"), b"x" + note:
        assert judge(bad) == "checkpoint_signature_invalid"
    sizes = [note.replace(b"\n9\n", b"\n%s\n" % n) for n in (b"0", b"09", b"-9", b"9" * 20)]
    for bad in b"", b"\n\n", b"a\n\n", b"a\n1\n\n", note + b"\0", note * 300, *sizes:
        assert judge(bad) == "checkpoint_malformed"
    assert judge(team().get("/checkpoint.txt").body) == "checkpoint_run_mismatch"
    assert reason(record, *key, "--checkpoint", record.with_name("absent")) == "refused"


@pytest.mark.parametrize("name", ["", "record.dsse.json", "record.json"])
def test_each_demand_has_its_reason(run, key, name):
    mine = run.send("planner", "coder").headers["Cordon-Entry"]
    target = [download(run) / name, *(key if name != "record.json" else ())]
    met = []
    for flag, good, bad, code in (
        ("--expect-entry", mine[7:].upper(), OTHER, "expected_entry_missing"),
        ("--require-claim", "restorationGated", "defendedThroughout", "required_claim_missing"),
        ("--expect-snapshot", run.state()["snapshotRoot"], OTHER, "snapshot_mismatch"),
        ("--expect-profile", digest(PROFILE), OTHER, "profile_mismatch"),
    ):
        assert reason(*target, *met, flag, bad) == code
        assert reason(*target, flag, "nonsense") == "refused"
        met += [flag, good]
    assert reason(*target, *met) == "allow"
    assert reason(*target, "--expect-entry", OTHER, *met) == "expected_entry_missing"


def test_what_is_absent_or_withdrawn_meets_no_demand(team, key):
    run = team(claims={"defendedThroughout": True})
    pin = download(run) / "checkpoint.txt"
    run.post("fallback", failurePosture="fail_open", edges="complete").expect(200)
    target, zeros = (download(run), *key, "--checkpoint", pin), "0" * 64
    assert reason(*target) == "allow"
    assert reason(*target, "--require-claim", "defendedThroughout") == "required_claim_missing"
    assert reason(*target, "--expect-snapshot", zeros) == "snapshot_mismatch"
    assert reason(*target, "--expect-profile", zeros) == "profile_mismatch"
    assert reason(*target, "--expect-entry", zeros) == "expected_entry_missing"
