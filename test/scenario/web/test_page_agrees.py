"""The verifier in verify.html says what the format's cases expect, and what cordon-verify says."""

import json
import os
import shutil
import time
from base64 import b64encode
from pathlib import Path

import pytest
from harness import Proxy, cordon, wait_until
from harness.busy import busy_run
from harness.conformance import CASES, EDGE_CASES, REVISED
from harness.intents import THEFT, act, trio
from harness.programs import BUILD, run_program
from harness.run import heavy_run
from harness.signing import served_key
from harness.tools import tool
from harness.witness import LONG
from playwright.sync_api import expect
from web.auditor import archive_of, check, choose, vouch

pytestmark = [pytest.mark.slow, pytest.mark.plain]

RUN_EACH = """async (text) => {
    const { contents, checks } = JSON.parse(text);
    const blobs = contents.map((data) => new Blob([Uint8Array.fromBase64(data)]));
    const answers = [];
    for (const [args, files] of checks)
        answers.push(await verifier.run(args, files.map(([path, i]) => [path, blobs[i]])));
    return JSON.stringify(answers); }"""


def run_each(page, checks):
    """A check is a command line and its files by path. Each content is sent only once."""
    numbers = {}
    numbered = [
        [args, [[path, numbers.setdefault(data, len(numbers))] for path, data in files.items()]]
        for args, files in checks
    ]
    contents = [b64encode(data).decode() for data in numbers]
    return json.loads(
        page.evaluate(RUN_EACH, json.dumps({"contents": contents, "checks": numbered}))
    )


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def test_every_shared_case(page):
    if not CASES.exists() and os.environ.get("CORDON_REQUIRE_SHARED") != "1":
        pytest.skip("../shared/conformance is absent, so the public cases were not run")
    codes = {"codes": (CASES / "refusal-codes-2.1.tsv").read_bytes()}
    cases = {}
    for name, (row, revision) in REVISED.items():
        flags = ["--revision", revision, *(["--refusal-codes", "codes"] * (revision == "2.1"))]
        cases[name] = row, flags, files_in(CASES / "cases" / row["case"]) | codes
    for case in EDGE_CASES:
        parts = (part for part in ("record", "receipt") if case[part] is not None)
        cases[case["name"]] = case, [], {f"{part}.json": case[part].encode() for part in parts}
    assert len(cases) >= 298 + 170

    checks = [(["record.json", "--json-full", *flags], files) for _, flags, files in cases.values()]
    said = (json.loads(answer["output"]) for answer in run_each(page, checks))
    assert {name: (v["decision"], v["reason"]) for name, v in zip(cases, said, strict=True)} == {
        name: (row["decision"], row["reason"]) for name, (row, _, _) in cases.items()
    }


def assert_agrees(page, folder, expected):
    """`expected` has each command line's exit status. The two must print the very same."""
    files = files_in(folder)
    lines = [[*line.split(), "--json-full"] for line in expected]
    answers = run_each(page, [(line, files) for line in lines])
    for line, status, answer in zip(lines, expected.values(), answers, strict=True):
        native = run_program("cordon-verify", *line, cwd=folder)
        assert native.returncode == status, (line, native.stdout)
        assert answer == {"status": status, "output": native.stdout, "errors": native.stderr}, line


def damaged(folder, name):
    """Copies the export, with one bit changed near the end of a file, and gives the copy's name."""
    copy = shutil.copytree(folder, folder.with_name("bad-" + name.replace("/", "-")[:30]))
    data = bytearray((copy / name).read_bytes())
    data[-min(20, len(data))] ^= 1
    (copy / name).write_bytes(data)
    return copy.name


def test_signed_exports_with_proofs_and_timestamps(
    page, start_proxy, start_witness, authority, tmp_path
):
    witness, stranger = start_witness(), start_witness("stranger.example")
    proxy = start_proxy(*witness.flags, *authority.flags)
    run = proxy.create_run(runId="run")
    run.send("coder", "planner").expect(202)
    folder = tmp_path / "files"
    folder.mkdir()
    (folder / "early.txt").write_bytes(run.get("/checkpoint.txt").expect(200).body)
    cordon("export", "run", "--out", folder / "open", *proxy.place)
    run.isolate("coder")
    run.seal().expect(200)
    wait_until(lambda: witness.name.encode() in run.get("/checkpoint.tlog-proof").body)
    wait_until(lambda: run.get("/checkpoint.tsr").status == 200)
    cordon("export", "run", "--out", folder / "run", *proxy.place)
    (folder / "log.txt").write_bytes(proxy.call("GET", "/v1/log.txt", proxy.admin).expect(200).body)
    shutil.copy(served_key(proxy), folder / "key.pem")
    shutil.copy(authority.ca, folder / "ca.pem")
    archive_of(folder / "run")

    seen, stamped = f"--witness {witness.vkey}", "--timestamp-ca ca.pem"
    everything = f"--key key.pem --require-sealed {seen} {stamped} --checkpoint early.txt"
    signed = "record.dsse.json", "checkpoint.txt", "checkpoint.tlog-proof", "checkpoint.tsr"
    assert_agrees(
        page,
        folder,
        {
            f"run {everything} --log log.txt --reach coder": 0,
            f"run.tar {everything}": 0,
            f"log.txt --key key.pem {seen}": 0,
            f"run --key key.pem {seen} --witness {stranger.vkey} --quorum 1": 0,
            f"run --key key.pem {seen} --witness {stranger.vkey}": 1,
            "open --key key.pem": 0,
            "open --key key.pem --require-sealed": 1,
            "run --key key.pem --require-claim channelsClosed": 1,
            "run --key ca.pem": 2,
            "run": 2,
            "absent --key key.pem": 2,
            **{f"{damaged(folder / 'run', name)} {everything}": 1 for name in signed},
        },
    )


def test_kept_content_and_intent_records(page, proxy, team, tmp_path):
    """They make the verifier list a folder, and write a scratch file."""
    folder = tmp_path / "files"
    kept = team(runId="kept", keep={"days": 30})
    for number in range(80):  # More names than one read of a folder gives.
        kept.send("coder", "planner", b"%d" % number).expect(200)
    cordon("export", "kept", "--with-content", "--out", folder / "kept", *proxy.place)
    signed = trio(proxy, "internal")
    act(signed, *THEFT[0][1:]).expect(201)
    cordon("export", signed.id, "--out", folder / "intents", *proxy.place)
    shutil.copy(served_key(proxy), folder / "key.pem")

    pieces = sorted((folder / "kept/content").iterdir())
    assert len(pieces) >= 80 and (folder / "intents/flight-recorder.jsonl").stat().st_size
    spoilt = damaged(folder / "kept", f"content/{pieces[-1].name}")
    statuses = {"kept": 0, "intents": 0, spoilt: 1}
    assert_agrees(page, folder, {f"{name} --key key.pem": s for name, s in statuses.items()})


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """An archive that the page must read in parts, and its key. With CORDON_LONG=1 it has 1,000,000
    entries. CORDON_LARGE_EXPORT may name a signed export with its key.pem, to use instead."""
    top = tmp_path_factory.mktemp("large")
    folder = top / "large"
    if given := os.environ.get("CORDON_LARGE_EXPORT"):
        folder.symlink_to(Path(given).resolve())
    else:
        proxy = Proxy(top / "data").start()
        try:
            run = busy_run(proxy, 1_000_000) if LONG else heavy_run(proxy, 6)
            tool(BUILD / "cordon", "export", run.id, "--out", folder, *proxy.place)
            shutil.copy(served_key(proxy), folder / "key.pem")
        finally:
            proxy.stop()
    assert (folder / "record.json").stat().st_size > 4 << 20
    yield archive_of(folder), folder / "key.pem"
    shutil.rmtree(top)


def test_a_large_export_is_allowed_and_a_check_can_be_stopped(page, large):
    archive, key = large
    start = time.monotonic()
    _, *lines = tool(BUILD / "cordon-verify", archive, "--key", key).splitlines()
    native = time.monotonic() - start
    choose(page, "export", archive)
    vouch(page, key)
    # In one turn of the page, so that the check cannot end first.
    page.evaluate("() => ['check', 'stop'].forEach((id) => document.getElementById(id).click())")
    expect(page.locator("#result")).to_contain_text("when you press Check")

    start = time.monotonic()
    check(page, "Allowed", timeout=600_000)
    seconds = time.monotonic() - start
    shown = page.get_by_role("region", name="Explanation").inner_text()
    assert shown.split() == ["Explanation", *" ".join(lines).split()]
    print(f"{lines[1]}, {archive.stat().st_size:,} bytes: {seconds:.1f} s, native {native:.1f} s")
