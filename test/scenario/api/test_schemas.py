"""The schemas themselves. The harness holds every answer and export to them."""

import csv
import json

import pytest
from harness.contract import DOCUMENTS, validator
from harness.programs import ROOT
from jsonschema import Draft202012Validator

CONFORMANCE = ROOT.parent / "shared" / "conformance"
RECORD, RECEIPT = validator("record.schema.json"), validator("receipt.schema.json")


def test_the_schemas_are_schemas():
    components = DOCUMENTS["openapi.yaml"]["components"]["schemas"]
    documents = [DOCUMENTS["record.schema.json"], DOCUMENTS["receipt.schema.json"]]
    for schema in [*documents, *components.values()]:
        Draft202012Validator.check_schema(schema)


def spoiled(members):
    yield members | {"extra": 1}
    for name in members:
        yield {key: value for key, value in members.items() if key != name}
        yield members | {name: 0.5}


def test_a_real_export_passes_and_fails_with_any_member_spoiled(run):
    run.send("planner", "coder")
    run.isolate("coder", basis="ground_truth_oracle", authority="a", reason="b")
    run.write("fallback", failurePosture="fail_closed")
    run.admit("coder")
    export = run.export()
    assert len({entry["event"] for entry in export.record["entries"]}) == 8
    RECORD.validate(export.record)
    RECEIPT.validate(export.receipt)

    assert not any(map(RECORD.is_valid, spoiled(export.record)))
    assert not any(map(RECEIPT.is_valid, spoiled(export.receipt)))
    for entry in export.record["entries"]:
        for bad in spoiled(entry):
            assert not RECORD.is_valid(export.record | {"entries": [bad]}), bad


@pytest.mark.skipif(not CONFORMANCE.exists(), reason=f"{CONFORMANCE} is absent")
def test_every_public_case_that_the_format_allows_passes():
    table = (CONFORMANCE / "expected.tsv").read_text().splitlines()
    allowed = [
        CONFORMANCE / "cases" / row["case"]
        for row in csv.DictReader(table, delimiter="\t")
        if row["decision"] == "allow" and "1.2" in row["revisions"].split(",")
    ]
    assert allowed
    for folder in allowed:
        RECORD.validate(json.loads((folder / "record.json").read_bytes()))
        for receipt in folder.glob("receipt.json"):
            RECEIPT.validate(json.loads(receipt.read_bytes()))
