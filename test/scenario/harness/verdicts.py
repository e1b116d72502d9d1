"""Runs cordon-verify, and reads what it says."""

import json

from .contract import DOCUMENTS, validate
from .programs import run_program

VALUES = DOCUMENTS["verdict.schema.json"]["$defs"]["values"]["properties"]


def verifier(*args, **options):
    done = run_program("cordon-verify", *args, **options)
    return done.returncode, done.stdout, done.stderr


def no_verdict(outcome):
    """The cause given for exit status 2, which leaves standard output empty."""
    status, out, err = outcome
    assert (status, out) == (2, "")
    return err.removeprefix("cordon-verify: ").removesuffix("\n")


def sections(outcome):
    status, out, err = outcome
    assert (status, err) == (0, ""), out
    found, label = {}, None
    for line in out.splitlines()[1:]:
        label = line[:11].strip() or label
        found.setdefault(label, []).append(line[11:])
    return found


def told(*args, width=11, **options):
    """The remarks, once they have been held to the schema, and to the text line by line."""
    status, text, err = verifier(*args, **options)
    same_status, out, same_err = verifier(*args, "--json-full", **options)
    assert (status, err) == (same_status, same_err)
    full = json.loads(out)
    validate("verdict.schema.json", full)
    remarks = full["remarks"]
    assert full["decision"] == ["allow", "deny", "none"][status]
    assert {name for remark in remarks for name in remark.get("values", ())} <= VALUES.keys()
    if status == 2:
        assert (full["reason"], text) == ("no_verdict", "")
        return remarks
    first, *lines = filter(None, text.splitlines())
    assert first == f"{full['decision']}: {full['reason']}"
    label, width = None, width if status == 0 else 0
    for line, remark in zip(lines, remarks, strict=True):
        label = line[:width].strip() or label
        assert (label or remark["label"], line[width:]) == (remark["label"], remark["text"])
    return remarks


def values(remarks, label):
    return [remark.get("values") for remark in remarks if remark["label"] == label]
