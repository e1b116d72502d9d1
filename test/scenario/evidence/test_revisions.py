"""cordon-verify's --revision and --refusal-codes, and its hint, on records made here."""

import hashlib
import json

import pytest
from harness.programs import run_program

ZERO = "sha256:" + "0" * 64
CONTRACT = "https://probityai.org/agent-evidence-vectors/predicate/v1/containment-journal"
SLOT = {"agent": "a", "store": "s", "keyDigest": ZERO, "valueDigest": ZERO}
CALL = {"event": "tool_call", "agent": "a", "tool": "t", "authorityChainDigest": ZERO}
WRITE = {"event": "write", "refused": False, **SLOT}
READ = {"event": "store_read", "writer": {"agent": "a"}, **SLOT}
REFUSAL = {"event": "refusal", "sender": "a", "receiver": "b", "bodyDigest": ZERO}
LISTED = {**REFUSAL, "reasonCode": "too_late"}


@pytest.fixture
def verify(tmp_path):
    def run(events, *flags, claims=None):
        entries, prev = [], ZERO
        for seq, event in enumerate([{"event": "topology", "edges": [["a", "b"]]}, *events]):
            entries.append({**event, "seq": seq, "prev": prev, "at": "2026-01-01T00:00:00Z"})
            canonical = json.dumps(entries[-1], sort_keys=True, separators=(",", ":"))
            prev = "sha256:" + hashlib.sha256(canonical.encode()).hexdigest()
        record = {
            "contractId": CONTRACT,
            "runId": "r",
            "agents": ["a", "b"],
            "claims": claims or {},
            "enforcement": "enforced",
            "messageFields": ["body"],
            "entries": entries,
        }
        (tmp_path / "record.json").write_text(json.dumps(record))
        return run_program("cordon-verify", tmp_path / "record.json", *flags)

    return run


@pytest.mark.parametrize(
    ("events", "advice"),
    [
        ([CALL], "1.3, whose rules it keeps"),
        ([CALL, WRITE, READ], "2.0, whose rules it keeps"),
        ([READ], "2.0, under which it is well formed but breaks read_value_unwritten"),
        ([CALL, WRITE, LISTED], "2.1 --refusal-codes FILE"),
        ([{**REFUSAL, "reasonCode": "too-late"}], None),
        ([{**CALL, "colour": "red"}], None),
    ],
)
def test_hint_names_the_revision(verify, events, advice):
    told = verify(events)
    assert told.returncode == 1
    assert [
        line.split("try --revision ")[1]
        for line in told.stdout.splitlines()
        if "try --revision" in line
    ] == ([advice] if advice else [])


def test_a_later_claim_can_be_required(verify):
    flags = ("--revision", "2.0", "--require-claim", "writesBound")
    assert verify([], *flags, claims={"writesBound": True}).returncode == 0
    assert verify([], *flags).stdout.startswith("deny: required_claim_missing")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--revision", "2.1"], "pass --refusal-codes FILE"),
        (["--revision", "2"], "1.2, 1.3, 2.0, 2.1"),
        (["--revision", "2.1", "--refusal-codes", "absent.tsv"], "absent.tsv"),
    ],
)
def test_no_verdict(verify, flags, cause):
    told = verify([LISTED], "--json", *flags)
    assert (told.returncode, told.stdout) == (2, "")
    assert cause in told.stderr


@pytest.mark.parametrize(
    ("saved", "status", "words"),
    [
        (b"too_late", 0, "allow"),
        (b"\xef\xbb\xbftoo_late\r\n\r\nother\r\n", 0, "allow"),
        (b"code\ttab\n# mine\nzebra\tx\n \n too_late \tx\ty\nother,x\n", 0, "allow"),
        (b"other\rtoo_late\r", 0, "allow"),
        (b"other\ttoo_late\n", 1, "closed_vocabulary_violation"),
        (b"other\r\nToo-Late\r\n", 2, "line 2"),
        ("too_late\n".encode("utf-16"), 2, "UTF-8"),
        (b"", 2, "no refusal code"),
    ],
)
def test_codes_file_as_saved(verify, tmp_path, saved, status, words):
    (tmp_path / "codes").write_bytes(saved)
    told = verify([LISTED], "--revision", "2.1", "--refusal-codes", tmp_path / "codes")
    assert told.returncode == status
    assert words in told.stdout + told.stderr


def test_codes_need_their_revision(verify, tmp_path):
    (tmp_path / "codes").write_text("too_late\n")
    told = verify([LISTED], "--refusal-codes", tmp_path / "codes")
    assert told.returncode == 2
    assert "--revision 2.1" in told.stderr
