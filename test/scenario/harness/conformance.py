"""The format's public cases, which are kept in ../shared/conformance."""

import csv
import json

from .programs import ROOT

CASES = ROOT.parent / "shared" / "conformance"


def lines_of(name):
    path = CASES / name
    return path.read_text(encoding="utf-8").rstrip("\n").split("\n") if path.exists() else []


TABLE = list(csv.DictReader(lines_of("expected.tsv"), delimiter="\t"))
REVISED = {
    f"{row['case']}-{name}": (row, name) for row in TABLE for name in row["revisions"].split(",")
}
EDGE_CASES = [json.loads(line) for line in lines_of("edge-cases.jsonl")]
