"""The exported trajectory chains and flight recorder, and what the verifier makes of them."""

import copy
import hashlib
import json
import shutil
from base64 import b64decode, b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from harness import canonical, digest
from harness.contract import DOCUMENTS, validator
from harness.intents import bind_to_crm
from harness.programs import run_program
from harness.signing import (
    FILES,
    download,
    own_key,
    public_pem,
    reason,
    scratch,
    served_key,
    sign,
    statement_in,
)
from jsonschema import Draft202012Validator

pytestmark = pytest.mark.both_stores

FLIGHT, CHAINS = "flight-recorder.jsonl", "trajectories.jsonl"


def act(run, agent, kind, resource, **parameters):
    action = {"resource": resource, "action_type": kind, "parameters": parameters}
    return run.call("POST", "/tool-calls", run.tokens[agent], {"tool": "t", "action": action})


@pytest.fixture
def story(run):
    """The lines are coder's sealed chain (0 to 2) and new one (3), then planner's (4 and 5)."""
    bind_to_crm(run, "coder", e_base=90, r0=0.05)
    bind_to_crm(run, "planner")
    act(run, "coder", "READ", "crm://co/deals", note='café "x"\n\x01', record_hash=0.5)
    act(run, "coder", "WRITE", "crm://co/out")
    act(run, "planner", "READ", "crm://co/out")
    act(run, "coder", "READ", "vault://co/keys").expect(403)
    run.isolate("coder")
    run.admit("coder")
    return run


def export(run, folder):
    run.proxy.offline("export", run.id, "--out", folder)
    return folder


def records(folder, name):
    return [json.loads(line) for line in (folder / name).read_bytes().splitlines()]


def jcs(value):
    """RFC 8785, for values with no very small or large number and no key outside ASCII."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def unhashed(record):
    return jcs({name: value for name, value in record.items() if name != "record_hash"})


def oracle_part(record):
    return record.get("oracle_attestation", record)


def signed_digest(record):
    bare = copy.deepcopy(record)
    bare.pop("agent_signature", None)
    del oracle_part(bare)["oracle_signature"]
    return hashlib.sha256(unhashed(bare)).digest()


def key_id(key):
    return hashlib.sha256(key.public_key().public_bytes_raw()).hexdigest()[:32]


def test_hashes_and_signatures_hold_when_worked_out_apart(proxy, story, tmp_path):
    folder, oracle = export(story, tmp_path / "out"), own_key(proxy).public_key()
    entries = story.entries()
    manifest = statement_in((folder / "manifest.dsse.json").read_bytes())["predicate"]
    validator("manifest.schema.json").validate(manifest)
    assert [record["sequence"] for record in records(folder, CHAINS)] == [0, 1, 2, 0, 0, 1]
    for name in FLIGHT, CHAINS:
        data, head = (folder / name).read_bytes(), None
        assert manifest["files"][name] == digest(data)
        assert data == story.get(f"/{name}").expect(200).body
        assert data == b"".join(jcs(record) + b"\n" for record in records(folder, name))
        for record in records(folder, name):
            message = signed_digest(record)
            if record.get("sequence") == 0:
                raw, head = b64decode(record["action"]["details"]["agent_public_key"]), None
            if name == CHAINS:
                signature = b64decode(record["agent_signature"])
                Ed25519PublicKey.from_public_bytes(raw).verify(signature, message)
                message += signature
            oracle.verify(b64decode(oracle_part(record)["oracle_signature"]), message)
            assert record["previous_hash"] == head
            head = digest(unhashed(record))
            assert record["record_hash"] == head
            assert record["journal"]["entry"] == digest(entries[record["journal"]["seq"]])
    said = run_program("cordon-verify", folder, "--key", served_key(proxy)).stdout
    assert "trajectory records: 6 (chains: 3, sealed: 1)" in said
    assert "NOT INDEPENDENT in 6" in said


def test_real_records_fit_their_schemas_and_spoiled_ones_do_not(story, tmp_path):
    folder = export(story, tmp_path / "out")
    flight = records(folder, FLIGHT)
    assert {"denial", "tier_change", "chain_sealed", "swarm_binding"} <= {
        record["event_type"] for record in flight
    }
    for name, documents in {
        "trajectory-record.schema.json": records(folder, CHAINS),
        "flight-record.schema.json": flight,
        "binding-event.schema.json": story.get("/swarms").expect(200).json["records"],
    }.items():
        Draft202012Validator.check_schema(DOCUMENTS[name])
        assert documents
        for document in documents:
            validator(name).validate(document)
        for document in {each.get("event_type"): each for each in documents}.values():
            for member in document:
                assert not validator(name).is_valid(document | {member: [[]]}), member
                rest = {key: value for key, value in document.items() if key != member}
                assert not validator(name).is_valid(rest), member


def test_an_export_of_any_length_verifies_with_the_records_made_by_then(proxy, story):
    key, whole = served_key(proxy), story.get(f"/{CHAINS}").body.splitlines()
    for entries in range(1, story.state()["entries"] + 1):
        folder = download(story, entries=entries)
        for name in FLIGHT, CHAINS:
            (folder / name).write_bytes(story.get(f"/{name}", entries=entries).expect(200).body)
        assert (folder / CHAINS).read_bytes().splitlines() == [
            line for line in whole if json.loads(line)["journal"]["seq"] < entries
        ]
        assert reason(folder, "--key", key) == "allow"


def test_a_chain_longer_than_a_page_of_the_store(run, tmp_path):
    bind_to_crm(run, "coder")
    for _ in range(130):
        act(run, "coder", "READ", "crm://co/deals")
    chain = records(export(run, tmp_path / "out"), CHAINS)
    assert [record["sequence"] for record in chain] == list(range(131))


@pytest.mark.flags("--max-json-depth", "128")
def test_the_deepest_parameters_do_not_spoil_the_export(proxy, run):
    bind_to_crm(run, "coder")
    act(run, "coder", "READ", "crm://co/deals", deep=json.loads("[" * 125 + "]" * 125))
    assert b"[" * 125 in run.get(f"/{CHAINS}").body
    assert run.id in proxy.verify_all()


def test_a_run_without_intents_has_no_such_files_and_removes_stale_ones(
    proxy, team, story, tmp_path
):
    folder, plain, key = export(story, tmp_path / "out"), team(), served_key(proxy)
    foreign = (folder / FLIGHT).read_bytes()
    names = {*FILES, "report.html", "checkpoint.tlog-proof"}
    assert {path.name for path in export(plain, folder).iterdir()} == names
    (folder / FLIGHT).write_bytes(plain.get(f"/{FLIGHT}").expect(200).body)
    assert reason(folder, "--key", key) == "allow"
    (folder / FLIGHT).write_bytes(foreign)
    assert reason(folder, "--key", key) == "attestation_file_mismatch"
    proxy.offline("export", story.id, "--out", export(story, folder), "--unsigned")
    assert {path.name for path in folder.iterdir()} == {
        "record.json",
        "receipt.json",
        "report.html",
    }


def test_a_missing_cut_or_changed_file_is_denied(proxy, story, tmp_path):
    folder, key = export(story, tmp_path / "out"), served_key(proxy)
    for path in folder / FLIGHT, folder / CHAINS:
        data = path.read_bytes()
        cut = b"".join(data.splitlines(keepends=True)[:-1])
        for bad in b"", cut, data[:-9], data * 2:
            path.write_bytes(bad)
            assert reason(folder, "--key", key) == "attestation_file_mismatch"
        path.write_bytes(data.replace(b"\n", b"\r\n"))
        done = run_program("cordon-verify", folder, "--key", key)
        assert done.returncode == 2 and "line endings" in done.stderr
        path.unlink()
        assert reason(folder, "--key", key) == "attestation_file_mismatch"
        path.write_bytes(data)
    assert reason(folder, "--key", key) == "allow"


class Forger:
    """Holds the operator's key. It signs every record anew, and then the manifest."""

    def __init__(self, run, folder):
        self.source, self.folder = export(run, folder / "true"), folder / "forged"
        self.key, self.public = own_key(run.proxy), served_key(run.proxy)
        self.agent = Ed25519PrivateKey.generate()

    def sign_record(self, record, forced):
        """`forced` gives members that stand in place of the right ones."""
        oracle = forced.pop("oracle", self.key)
        oracle_part(record)["oracle_id"] = key_id(forced.pop("named", oracle))
        record |= forced
        message = signed_digest(record)
        if "agent_signature" in record:
            message += b64decode(forced.get("agent_signature", "")) or self.agent.sign(message)
            record["agent_signature"] = b64encode(message[32:]).decode()
        oracle_part(record)["oracle_signature"] = b64encode(oracle.sign(message)).decode()
        record["record_hash"] = forced.get("record_hash", digest(unhashed(record)))

    def forge(self, name=CHAINS, line=0, drop=None, edit=bytes, **forced):
        shutil.copytree(self.source, self.folder, dirs_exist_ok=True)
        statement = statement_in((self.source / "manifest.dsse.json").read_bytes())
        hashes, public = {}, b64encode(self.agent.public_key().public_bytes_raw()).decode()
        for file in CHAINS, FLIGHT:
            lines = records(self.source, file)
            for number, record in enumerate(lines):
                old = record["record_hash"]
                for link in record.keys() & {"previous_hash", "chain_head"}:
                    record[link] = hashes.get(record[link])
                if record.get("sequence") == 0:
                    record["action"]["details"]["agent_public_key"] = public
                self.sign_record(record, dict(forced) if (file, number) == (name, line) else {})
                hashes[old] = record["record_hash"]
            if file == name and drop is not None:
                del lines[drop]
            data = b"".join(jcs(record) + b"\n" for record in lines)
            (self.folder / file).write_bytes(edit(data) if file == name else data)
            statement["predicate"]["files"][file] = digest((self.folder / file).read_bytes())
        envelope = canonical(sign(self.key, canonical(statement)))
        (self.folder / "manifest.dsse.json").write_bytes(envelope)
        return reason(self.folder, "--key", self.public)

    def said(self):
        return run_program("cordon-verify", self.folder, "--key", self.public).stdout


def test_the_holder_of_the_real_key_must_still_keep_the_rules(story, tmp_path):
    forger, stranger = Forger(story, tmp_path), Ed25519PrivateKey.generate()
    chains, flight = records(forger.source, CHAINS), records(forger.source, FLIGHT)
    seal = [record["event_type"] for record in flight].index("chain_sealed")
    place, wrong = chains[1]["journal"], digest(b"")
    both = {
        "attestation_malformed": [
            {"edit": lambda data: data + b"\n"},
            {"edit": lambda data: data.replace(b"{", b'{"journal":1,', 1)},
            {"edit": lambda data: data.replace(b'":', b'" :', 1)},
            {"journal": None},
        ],
        "attestation_hash_mismatch": [
            {"record_hash": wrong},
            {"edit": lambda data: data.replace(b'"record_id":"', b'"record_id":"x')},
        ],
        "attestation_signature_invalid": [{"oracle": stranger, "named": forger.key}],
        "attestation_sequence_gap": [{"drop": 1}],
        "attestation_chain_broken": [{"previous_hash": wrong}, {"line": 0, "previous_hash": wrong}],
        "attestation_journal_mismatch": [
            {"journal": place | change}
            for change in ({"entry": wrong}, {"seq": 0}, {"seq": 99}, {"seq": -1}, {"runId": "r"})
        ],
    }
    one = {
        "attestation_malformed": [{"ta_attestation": {"version": "0.1"}}, {"timestamp": "today"}],
        "attestation_signature_invalid": [{"agent_signature": chains[1]["agent_signature"]}],
        "attestation_journal_mismatch": [{"line": 4, "agent_id": "nobody"}],
        "trajectory_genesis_invalid": [
            {"drop": 0},
            {"action": chains[0]["action"]},
            {"line": 0, "previous_state": {}},
            {"line": 4, "agent_id": "coder"},
            {"name": FLIGHT, "drop": slice(seal, None)},
        ],
        "trajectory_state_mismatch": [{"previous_state": {"e_trust": 100}}],
        "trajectory_time_not_rising": [{"timestamp": chains[0]["timestamp"]}],
        "trajectory_seal_mismatch": [
            {"drop": slice(2, 4)},
            {"drop": slice(0, 4)},
            {"line": 3, "chain_id": chains[0]["chain_id"], "sequence": 3},
        ],
    }
    assert forger.forge() == "allow"
    for name, table in (FLIGHT, both), (CHAINS, both), (CHAINS, one):
        for expected, cases in table.items():
            for case in cases:
                assert forger.forge(**{"name": name, "line": 1} | case) == expected, (name, case)


def test_another_version_is_skipped_and_another_key_is_asked_for(proxy, story, tmp_path):
    forger, earlier = Forger(story, tmp_path), Ed25519PrivateKey.generate()
    assert forger.forge(line=1, ta_attestation={"version": "0.2"}) == "allow"
    assert "their version is not 0.1: 1" in forger.said()
    keys = "--key", forger.public, "--key", scratch(proxy, "old.pem", public_pem(earlier))
    for name in FLIGHT, CHAINS:
        assert forger.forge(name, oracle=earlier) == "attestation_key_unknown"
        assert f"{name}: line 1: it names the signing key {key_id(earlier)}," in forger.said()
        assert reason(forger.folder, *keys) == "allow"
