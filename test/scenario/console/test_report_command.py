"""`cordon report` is never greener than the verifier, and each page's own command works."""

import json
import shutil

import pytest
from console.reports import pasted, sections, verdict_on, words
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness import canonical, cordon
from harness.conformance import CASES, TABLE
from harness.intents import act, bind_to_crm
from harness.programs import run_program
from harness.records import GOOD, receipt, record_of
from harness.signing import (
    download,
    own_key,
    public_pem,
    reason,
    served_key,
    sign,
    statement_in,
)


def edit(path, change):
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))


def add_claim(folder):
    edit(folder / "record.json", lambda record: record["claims"].update(authorityChainChecked=True))


def rewrite(name, change):
    return lambda folder: (folder / name).write_text(change((folder / name).read_text()))


DAMAGE = [
    ("allow", lambda folder: None),
    ("export_mismatch", add_claim),
    ("export_mismatch", lambda f: edit(f / "receipt.json", lambda r: r.update(subject="tester"))),
    ("export_incomplete", lambda folder: (folder / "manifest.dsse.json").unlink()),
    ("envelope_malformed", rewrite("record.dsse.json", lambda text: "{}")),
    ("checkpoint_malformed", rewrite("checkpoint.txt", lambda text: "nothing")),
    ("attestation_file_mismatch", rewrite("trajectories.jsonl", lambda text: text[1:])),
]


def test_the_page_has_the_verifiers_verdict_on_the_folder_even_without_a_key(run, tmp_path):
    bind_to_crm(run, "coder")
    act(run, "coder", "READ crm://co/deals")
    run.proxy.offline("export", run.id, "--out", tmp_path / "whole")
    key = served_key(run.proxy)
    for number, (expected, damage) in enumerate(DAMAGE):
        folder = shutil.copytree(tmp_path / "whole", tmp_path / str(number))
        damage(folder)
        assert reason(folder, "--key", key) == verdict_on(folder, "--key", key) == expected
        assert verdict_on("record.json", cwd=folder) == expected
        assert verdict_on(folder / "record.dsse.json") == expected

    told = sections(cordon("report", tmp_path / "1/record.json").stdout)
    assert "record.json fails the check" in told["verdict"] and "headline" not in told
    assert "Made, unproven authorityChainChecked" not in told["claims"]


def test_the_page_says_whether_a_signature_was_checked(incident, tmp_path):
    folder, key, other = download(incident), served_key(incident.proxy), tmp_path / "other.pem"
    other.write_bytes(public_pem(Ed25519PrivateKey.generate()))
    unchecked = sections(cordon("report", folder).stdout)
    assert "No signature was checked" in unchecked["verdict"]
    assert "Withdrawn defendedThroughout" in unchecked["claims"]
    checked = sections(cordon("report", folder, "--key", other, "--key", key).stdout)
    assert "It is signed by the key" in checked["verdict"]
    assert verdict_on(folder, "--key", other) == "signature_invalid"

    alone = shutil.copy(folder / "record.dsse.json", tmp_path)
    told = sections(cordon("report", alone, "--key", key).stdout)
    assert "not at hand" in told["verdict"] and "coder reached 2 of" in told["blast"]
    bare = shutil.copy(folder / "record.json", tmp_path / "bare.json")
    assert "nothing to check" in cordon("report", bare, "--key", key, status=1).stderr
    assert "bare.json" in cordon("report", folder, "--key", bare, status=1).stderr
    cordon("report", folder, "--out", folder / "checkpoint.txt", status=2)
    cordon("report", folder, "--revision", "9", status=2)
    (folder / "record.dsse.json").write_text("")
    assert "ends too soon" in cordon("report", folder, status=1).stderr


def test_a_manifest_of_any_shape_gets_a_page(incident):
    folder = download(incident)
    path = folder / "manifest.dsse.json"
    statement = statement_in(path.read_text())
    names = [*statement["predicate"], "principal", "stores", "unpostedResults"]
    for junk in 7, "x", [7, [], {"claim": "defendedThroughout", "type": 1, "seq": "x"}], {"a": []}:
        spoiled = statement | {"predicate": dict.fromkeys(names, junk)}
        path.write_bytes(canonical(sign(own_key(incident.proxy), canonical(spoiled))))
        assert verdict_on(folder) == reason(folder, "--key", served_key(incident.proxy))


def test_the_command_on_each_page_works_as_pasted(incident, tmp_path):
    folder, key = download(incident), served_key(incident.proxy)
    served = incident.get("/report.html").body.decode()
    assert pasted(served, folder) == 0
    assert pasted(served, download(incident, entries=3)) == 1
    for flags in (), ("--unsigned",):
        incident.proxy.offline("export", incident.id, "--out", tmp_path / "out", *flags)
        assert pasted((tmp_path / "out/report.html").read_text(), tmp_path / "out") == 0
    for flags in ("--key", key), ("--key", key, "--key", key, "--revision", "1.3"):
        assert pasted(cordon("report", folder / "record.json", *flags).stdout, folder) == 0

    odd = shutil.copy(folder / "record.json", tmp_path / "-it's $a copy.json")
    assert pasted(cordon("report", odd).stdout, tmp_path) == 0
    keyless = cordon("report", folder).stdout
    assert "public key there as key.pem" in keyless
    shutil.copy(key, folder)
    assert pasted(keyless, folder) == 0


@pytest.mark.parametrize(
    "edges",
    [
        ["a>m", "m>a", "m>z", "z>y", "y>z"],  # a is isolated with m, and comes before it.
        ["a>m", "m>a", "z>m", "m>z"],  # Everyone is.
        ["m>a", "z>a", "z>m"],  # a never had an edge.
    ],
)
def test_a_bare_record_is_followed_from_the_receipts_default_subject(proxy, edges):
    pairs = [edge.split(">") for edge in edges]
    run = proxy.create_run(agents=["a", "m", "y", "z"], edges=pairs)
    run.isolate("m")
    assert run.receipt()["subject"] == "m"
    page = cordon("report", "/dev/stdin", input=run.get("/record.json").body.decode()).stdout
    assert "follows m, because it is the first agent" in sections(page)["blast"]


def test_a_later_revision_is_suggested_and_then_read(tmp_path):
    record = tmp_path / "record.json"
    record.write_text(json.dumps(record_of() | {"claims": {"writesBound": True}}))
    assert "again with --revision 2.0" in sections(cordon("report", record).stdout)["verdict"]
    page = cordon("report", record, "--revision", "2.0").stdout
    assert "Made writesBound" in sections(page)["claims"] and pasted(page, tmp_path) == 0


def test_the_receipt_beside_a_record_is_judged(report, tmp_path):
    (tmp_path / "receipt.json").write_text(json.dumps(receipt(deliveries=1)))
    told = words(report(GOOD).read_text())
    assert "Denied blast_radius_understated" in told and "39 messages delivered" in told


@pytest.mark.parametrize("text", ["", "not json", '{"entries": ['])
def test_a_file_that_is_not_json_is_an_error_and_costs_no_page(report, tmp_path, text):
    path = report(GOOD)
    before = path.read_bytes()
    (tmp_path / "record.json").write_text(text)
    done = cordon("report", tmp_path / "record.json", "--out", path, status=1)
    assert "record.json" in done.stderr and "JSON" in done.stderr
    assert path.read_bytes() == before


def test_standard_output_is_the_default_and_the_record_is_never_overwritten(report, tmp_path):
    expected, record = report(GOOD).read_text(), tmp_path / "record.json"
    record.write_bytes(b"\xef\xbb\xbf" + json.dumps(GOOD, indent=1).replace("\n", "\r\n").encode())
    assert "overwrite" in cordon("report", record, "--out", record, status=2).stderr
    assert cordon("report", record).stdout == expected


@pytest.mark.skipif(not TABLE, reason="../shared/conformance is absent")
def test_each_public_case_gets_a_page_with_the_verifiers_verdict():
    for row in TABLE:
        record = CASES / "cases" / row["case"] / "record.json"
        for revision in {"1.2", row["revisions"].split(",")[-1]}:
            verdict = run_program("cordon-verify", record, "--json", "--revision", revision)
            if verdict.returncode == 2:
                assert (
                    "--refusal-codes"
                    in cordon("report", record, "--revision", revision, status=1).stderr
                )
                continue
            page = cordon("report", record, "--revision", revision).stdout
            word = ["Allowed", "Denied"][verdict.returncode]
            assert f"{word} <code>{json.loads(verdict.stdout)['reason']}</code>" in page, row[
                "case"
            ]
            assert page.endswith("</html>\n")
