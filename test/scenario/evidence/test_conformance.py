"""cordon-verify against the format's public cases, which are kept in ../shared/conformance."""

import json
import os

import pytest
from harness.conformance import CASES, EDGE_CASES, REVISED, TABLE
from harness.programs import run_program

ROWS = [row for row in TABLE if "1.2" in row["revisions"]]


def assert_verdict(record, expected, *flags):
    decision, reason = expected["decision"], expected["reason"]
    status = {"allow": 0, "deny": 1}[decision]

    terse = run_program("cordon-verify", record, "--json", *flags)
    assert (terse.returncode, terse.stderr) == (status, "")
    assert json.loads(terse.stdout) == {"decision": decision, "reason": reason}

    told = run_program("cordon-verify", record, *flags)
    assert (told.returncode, told.stderr) == (status, "")
    verdict, *explanation = told.stdout.splitlines()
    assert verdict == f"{decision}: {reason}"
    assert explanation
    assert all(line and line.isascii() and line.isprintable() for line in explanation)


def test_every_case_is_there():
    if not CASES.exists() and os.environ.get("CORDON_REQUIRE_SHARED") != "1":
        pytest.skip("../shared/conformance is absent, so the public cases were not run")
    assert len(ROWS) >= 65, f"{CASES}/expected.tsv is absent or incomplete"
    assert len(REVISED) >= 298, f"{CASES}/expected.tsv lacks the later revisions"
    assert len(EDGE_CASES) >= 170, f"{CASES}/edge-cases.jsonl is absent or incomplete"


@pytest.mark.parametrize("row", ROWS, ids=[row["case"] for row in ROWS])
def test_public_case(row):
    assert_verdict(CASES / "cases" / row["case"] / "record.json", row)


@pytest.mark.parametrize(("row", "revision"), REVISED.values(), ids=list(REVISED))
def test_public_case_under_each_revision(row, revision):
    codes = ["--refusal-codes", CASES / "refusal-codes-2.1.tsv"] if revision == "2.1" else []
    assert_verdict(
        CASES / "cases" / row["case"] / "record.json", row, "--revision", revision, *codes
    )


@pytest.mark.parametrize("case", EDGE_CASES, ids=[case["name"] for case in EDGE_CASES])
def test_edge_case(case, tmp_path):
    for name in ("record", "receipt"):
        if case[name] is not None:
            (tmp_path / f"{name}.json").write_bytes(case[name].encode())
    assert_verdict(tmp_path / "record.json", case)
