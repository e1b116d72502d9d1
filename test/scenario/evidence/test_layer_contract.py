"""Layer-contract receipts, against agent-airlock's vectors and its own verifier."""

import gzip
import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
from harness import digest
from harness.contract import validator
from harness.evidence import canonical
from harness.layer_records import KEY, mac, sample, signed
from harness.programs import ROOT, cordon, run_program

VECTORS = ROOT.parent / "shared" / "vectors" / "layer-contract"
SCHEMA = validator("layer-contract.schema.json")
needs_vectors = pytest.mark.skipif(not VECTORS.exists(), reason=f"{VECTORS} is absent")


def reason(text, *flags):
    done = run_program("cordon-verify", "/dev/stdin", "--json", *flags, input=text)
    assert done.returncode < 2, done.stderr
    verdict = json.loads(done.stdout)
    assert verdict["decision"] == ["allow", "deny"][done.returncode]
    return verdict["reason"].removeprefix("layer_contract_")


@pytest.fixture
def key(tmp_path):
    (tmp_path / "key").write_bytes(KEY)
    return ["--key-file", tmp_path / "key", "--keyid", "k"]


@pytest.fixture
def record(team, tmp_path):
    run = team(snapshot=[digest(b"in")])
    run.send("planner", "coder").expect(200)
    run.ask("coder", 'sh"ell').expect(201)
    run.retrieve("coder", digest(b"in"))
    run.retrieve("coder", digest(b"out"))
    run.set_policy("tester", budget={"messages": 0})
    run.send("tester", "coder")
    run.isolate("coder")
    run.send("coder", "planner")
    run.ask("coder", "shell")
    path = tmp_path / "record.json"
    path.write_bytes(canonical(run.export().record))
    return path


@needs_vectors
@pytest.mark.parametrize("name", ["plain", "contract", "awkward", "tiny"])
def test_the_signed_bytes_are_airlocks(name, key):
    theirs = ["--key-file", VECTORS / "test-key.txt", "--keyid", "test-key"]
    if name == "tiny":
        text = gzip.decompress((VECTORS / "tiny.receipt.json.gz").read_bytes()).decode()
    else:
        text = (VECTORS / f"{name}.receipt.json").read_text()
        receipt = json.loads(text)
        SCHEMA.validate(receipt)
        exact = (VECTORS / f"{name}.signed-bytes").read_bytes()
        receipt["signature"] = {"keyid": "k", "sig": mac(KEY, exact)}
        assert reason(json.dumps(receipt, ensure_ascii=False), *key) == "consistent"
    assert reason(text, *theirs) == "consistent"


@pytest.mark.parametrize(("allowed", "size"), [(0, 1), (1, 1), (2, 3), (1, 10_000), (1, 10_001)])
def test_rates_and_escapes_are_written_as_python_does(allowed, size, key):
    receipt = signed(sample(allowed, size, '\0"\\/\b\f\n\r\t\x7fé\uffff😀\ud800'))
    assert reason(json.dumps(receipt), *key) == "consistent"


def test_a_whole_rate_may_be_an_integer(key):
    text = json.dumps(signed(sample(1, 1)))
    assert "1.0," in text
    assert reason("\ufeff" + text.replace("1.0,", "1,\r\n"), *key) == "consistent"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"run_id": "x"', '"run_id": "y"', "signature_invalid"),
        ('"warn"', '"block"', "signature_invalid"),
        ('["a"]', "[]", "signature_invalid"),
        ('"keyid": "k"', '"keyid": "other"', "keyid_mismatch"),
        ('"warn"', '"allow"', "guarantees_mismatch"),
        ("0.3333333333333333", "0.33", "guarantees_mismatch"),
        ("0.3333333333333333", "NaN", "guarantees_mismatch"),
        ('"sample_size": 3', '"sample_size": 6', "guarantees_mismatch"),
        ('"name": "g"', '"name": "h"', "guarantees_mismatch"),
        ('"warn"', '"fine"', "malformed"),
        ('"run_id": "x"', '"run_id": "x", "run_id": "x"', "malformed"),
        ('"run_id": "x"', '"extra": 1, "run_id": "x"', "malformed"),
        ('"tool_name": "", ', "", "malformed"),
        ('"schema_version": 1', '"schema_version": 2', "malformed"),
        ("01-02T", "02-30T", "malformed"),
        ('["a"]', '[["a"]]', "malformed"),
    ],
)
def test_a_changed_receipt_is_denied(old, new, expected, key):
    text = json.dumps(signed(sample()))
    assert reason(text.replace(old, new, 1), *key) == expected


def test_a_journal_gives_a_receipt_that_airlock_accepts(record, key, tmp_path):
    policy, path = tmp_path / "policy", tmp_path / "layer-contract.json"
    policy.write_bytes(b"rules")
    flags = ["--assumes", "tls, é😀", "--policy", policy, "--model-id", 'm"\n']
    text = cordon("layer-contract", record, *key, *flags, "--time", "2026-01-02T03:04:05Z").stdout
    journal = json.loads(record.read_bytes())
    rows = [
        (1, "topology", "allow"),
        (1, "message_policy", "allow"),
        (2, "tool_policy", "allow"),
        (3, "retrieval", "allow"),
        (4, "retrieval", "block"),
        (5, "topology", "allow"),
        (5, "message_policy", "block"),
        (7, "topology", "block"),
        (8, "tool_policy", "block"),
    ]
    entries = journal["entries"]
    halves = [(name, 0.5, 2) for name in ("message_policy", "retrieval", "tool_policy")]
    body = {
        "schema_version": 1,
        "ts": "2026-01-02T03:04:05Z",
        "run_id": journal["runId"],
        "model_id": 'm"\n',
        "inputs_hash": digest(entries[-1]).removeprefix("sha256:"),
        "policy_bundle_hash": hashlib.sha256(b"rules").hexdigest(),
        "verdicts": [
            {
                "guard": guard,
                "verdict": verdict,
                "tool_name": entries[seq].get("tool", ""),
                "detail": digest(entries[seq]),
            }
            for seq, guard, verdict in rows
        ],
        "contract": {
            "assumes": ["tls", "é😀"],
            "guarantees": [
                {"name": name, "pass_rate": rate, "sample_size": size}
                for name, rate, size in [*halves, ("topology", 2 / 3, 3)]
            ],
        },
    }
    assert json.loads(text) == signed(body)
    assert text.encode().startswith(canonical(body)[:-1])
    SCHEMA.validate(json.loads(text))

    airlock = [Path(sys.executable).with_name("airlock"), "attest", "receipt", "verify", path, *key]
    for status, written in (1, text.replace("tls", "ssl")), (0, text):
        path.write_text(written)
        done = subprocess.run(airlock, capture_output=True, text=True, timeout=60, check=False)
        assert done.returncode == status, done.stderr
        assert ("FAIL" if status else "OK: receipt") in done.stdout + done.stderr
    assert "topology: allowed 2 of 3" in run_program("cordon-verify", path, *key).stdout


def test_only_a_record_that_verifies_gets_a_receipt(record, key):
    plain = cordon("layer-contract", record, *key).stdout
    assert reason(plain, *key) == "consistent"
    assert json.loads(plain)["model_id"] == "unspecified"
    for flag, value in ("--assumes", "a,,b"), ("--time", "today"), ("--model-id", "\udcff"):
        assert flag in cordon("layer-contract", record, *key, flag, value, status=2).stderr
    assert "--keyid" in cordon("layer-contract", record, *key[:2], status=2).stderr
    record.write_text(record.read_text().replace('"tool":"sh', '"tool":"hs', 1))
    done = cordon("layer-contract", record, *key, status=1)
    assert "chain_broken" in done.stderr and done.stdout == ""


def test_flags_must_fit_the_file(record, key, tmp_path):
    path = tmp_path / "layer-contract.json"
    path.write_text(json.dumps(signed(sample())))
    (tmp_path / "empty").touch()
    (tmp_path / "fenced").write_text(f"```json\n{path.read_text()}\n```")
    for arguments, cause in [
        ([path], "needs --key-file"),
        ([path, *key[:2]], "give both"),
        ([record, *key], "this is none"),
        ([tmp_path / "fenced", *key], "Markdown fence"),
        ([tmp_path, *key], "directory"),
        ([path, *key, "--expect-entry", digest(b"")], "--expect-entry: it is for a journal"),
        ([path, "--key-file", tmp_path / "empty", *key[2:]], "is empty"),
    ]:
        done = run_program("cordon-verify", *arguments)
        assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr, done.stderr
