"""An auditor's session against a real server, with the commands in docs/auditing.md. Of that page's
table of cheats, test_signing, test_checkpoints, test_demands, test_witnesses, test_tracing and
test_receipt_choice have the other rows."""

import os
import re
import subprocess

import pytest
from console.reports import pasted, sections, verdict_on
from harness import PATIENCE, cordon
from harness.programs import BUILD, ROOT
from harness.signing import PROOF, download_with_proof, reason, scratch, served_key
from harness.verdicts import told, values


def log_of(proxy):
    return scratch(proxy, "log.txt", proxy.call("GET", "/v1/log.txt", proxy.admin).expect(200).body)


def warnings(remarks):
    return "\n".join(remark["text"] for remark in remarks if remark["warning"])


def test_an_export_says_what_it_is_not(proxy):
    run, key = proxy.create_run(enforcement="advisory"), ("--key", served_key(proxy))
    folder = download_with_proof(run)
    (folder / "report.html").write_text("<h1>All was well</h1>")
    remarks = told(folder, *key)
    assert any("report.html" in f["text"] and "NOT EVIDENCE" in f["text"] for f in remarks)
    assert all(
        words in warnings(remarks)
        for words in ("NOT SEALED", "NO WITNESS WAS DEMANDED", "ADVISORY")
    )
    (folder / PROOF).unlink()
    assert "NOT WITNESSED" in warnings(told(folder, *key))
    for flags in key, ():
        assert "NOT WITNESSED" in sections(cordon("report", folder, *flags).stdout)["warnings"]


def test_a_clean_run_in_place_of_a_deleted_one(proxy):
    key = "--key", served_key(proxy)
    for name in "incident", "hidden":
        run = proxy.create_run(runId=name)
        run.seal().expect(200)
        run.call("DELETE", "", proxy.admin).expect(204)
    clean = proxy.create_run(runId="incident")
    folder, again = download_with_proof(clean), "THE ID WAS USED AGAIN: this is run 2"
    assert again in warnings(told(folder, *key))
    for page in clean.get("/report.html").body.decode(), cordon("report", folder, *key).stdout:
        assert again in sections(page)["warnings"]
    listed = values(told(log_of(proxy), *key), "run")
    assert [(run["runId"], run["use"], run["deleted"]) for run in listed] == [
        ("hidden", 1, True),
        ("incident", 1, True),
        ("incident", 2, False),
    ]


@pytest.fixture
def witnessed(start_proxy, start_witness):
    witness = start_witness()
    run = start_proxy(*witness.flags).create_run()
    run.isolate("coder")
    run.seal().expect(200)
    return run, witness


def test_the_manuals_commands_allow_a_witnessed_run_with_no_warning(witnessed, tmp_path):
    run, witness = witnessed
    links = {"export": download_with_proof(run), "operator.pem": served_key(run.proxy)}
    for name, path in (links | {"log.txt": log_of(run.proxy)}).items():
        (tmp_path / name).symlink_to(path)
    origin = run.proxy.call("GET", "/v1/log", run.auditor).json["origin"]
    page = (ROOT / "docs/auditing.md").read_text()
    command = re.search(r"^    cordon-verify [^\n]*--require-sealed.*?\n\n", page, re.M | re.S)[0]
    env = os.environ | {"VKEY": witness.vkey, "ORIGIN": origin}
    env["PATH"] = f"{BUILD}:{env['PATH']}"
    options = {"cwd": tmp_path, "env": env, "timeout": PATIENCE, "text": True}
    said = subprocess.check_output(["sh", "-c", command.strip() + " --json-full"], **options)
    assert '"decision":"allow"' in said and '"warning":true' not in said, said


def test_the_report_makes_the_same_demands(witnessed, start_witness, authority):
    run, witness = witnessed
    whole, part = download_with_proof(run), download_with_proof(run, entries=1)
    key, log = ("--key", served_key(run.proxy)), log_of(run.proxy)
    ours, stranger = ("--witness", witness.vkey), ("--witness", start_witness("other").vkey)
    (whole / "checkpoint.tsr").write_bytes(authority.stamp((whole / "checkpoint.txt").read_bytes()))
    stamped = "--timestamp-ca", authority.ca
    every = "--require-sealed", *ours, *stranger, "--quorum=1", "--log", log, *stamped
    for folder, demands, verdict in [
        (whole, every, "allow"),
        (whole, (*ours, *stranger), "witness_missing"),
        (whole, ("--log-origin", "cordon-log/" + "0" * 32), "log_mismatch"),
        (part, ("--require-sealed",), "not_sealed"),
        (part, ("--log", log), "log_beyond_record"),
        (part, stamped, "timestamp_missing"),
    ]:
        assert verdict_on(folder, *key, *demands) == reason(folder, *key, *demands) == verdict
        page = cordon("report", folder, *key, *demands).stdout
        assert pasted(page, folder) == (verdict != "allow")

    alone = scratch(run.proxy, "record.dsse.json", (whole / "record.dsse.json").read_bytes())
    assert "A demand is not met" in cordon("report", alone, *key, "--require-sealed").stdout
    for flags, cause in [
        (ours, "--key"),
        ((*key, *ours, "--quorum=2"), "quorum is more"),
        ((*key, "--witness", "x"), "--witness takes a usable VKEY"),
        ((*key, "--log", log, "--out", log), "overwrite"),
        (("--out", whole / PROOF), "overwrite"),
    ]:
        assert cause in cordon("report", whole, *flags, status=2).stderr
