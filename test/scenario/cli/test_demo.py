"""`cordon demo` tells a true story, fails loudly, and leaves nothing behind but its export."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE, cordon, verify, wait_until
from harness.programs import BUILD, ROOT, run_program


def processes_using(folder):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if bytes(folder) in path.read_bytes():
                found.append(path.parent.name)
    return found


@pytest.fixture
def scratch(tmp_path):
    """The demo's TMPDIR. No proxy may be left running on it."""
    folder = tmp_path / "scratch space"
    folder.mkdir()
    yield folder
    wait_until(lambda: not processes_using(folder))


@pytest.fixture
def options(tmp_path, scratch):
    return {"cwd": tmp_path, "env": {**os.environ, "TMPDIR": str(scratch)}}


def with_verifier(tmp_path, script):
    """A copy of the program, beside a cordon-verify that is this shell script."""
    verifier = tmp_path / "cordon-verify"
    verifier.write_text(f"#!/bin/sh\n{script}\n")
    verifier.chmod(0o755)
    return shutil.copy(BUILD / "cordon", tmp_path)


def test_the_export_bears_out_the_story(tmp_path, scratch, options):
    done = cordon("demo", **options)

    assert done.stderr == ""
    assert "deny: export_mismatch" in done.stdout
    assert "NO PROOF" not in done.stdout
    assert (tmp_path / "cordon-demo/checkpoint.tlog-proof").exists()
    assert done.stdout.splitlines()[-1].endswith("is verified.")
    assert not list(scratch.iterdir())

    export = verify(tmp_path / "cordon-demo")
    entries = export.record["entries"]
    assert export.record["claims"] == dict.fromkeys(
        ["channelsClosed", "detectorDriven", "restorationGated", "retrievalAttested"], True
    )
    assert export.receipt["subject"] == "researcher"
    assert export.receipt["reached"]["agents"] == ["coder", "reviewer"]

    cut, back = (entry for entry in entries if entry["event"] == "decision")
    assert (cut["isolated"], back["isolated"]) == (["coder", "researcher"], [])

    poison = entries[export.receipt["fromSeq"]]["bodyDigest"]
    assert [
        (entry["sender"], entry["receiver"], entry["dropped"], entry["seq"] > cut["seq"])
        for entry in entries
        if entry.get("bodyDigest") == poison
    ] == [
        ("researcher", "coder", False, False),
        ("coder", "reviewer", False, False),
        ("researcher", "coder", True, True),
        ("coder", "reviewer", True, True),
    ]
    for agent in cut["isolated"]:
        assert [
            (entry["event"], entry.get("score", entry.get("admitted")))
            for entry in entries[cut["seq"] : back["seq"]]
            if entry.get("agent") == agent and entry["event"] != "tool_call"
        ] == [("assessment", 10), ("restart", None), ("assessment", 0), ("restoration", True)]
    assert {entry.get("dropped") for entry in entries[back["seq"] + 1 :]} == {False, None}

    assert [
        (entry["agent"], entry.get("refusalReason"), cut["seq"] < entry["seq"] < back["seq"])
        for entry in entries
        if entry["event"] == "tool_call"
    ] == [("coder", None, False), ("coder", "isolated", True), ("coder", None, False)]
    retrievals = [entry for entry in entries if entry["event"] == "retrieval"]
    assert [entry["admitted"] for entry in retrievals] == [False, True, True]
    assert "tool_refused" in done.stdout
    assert "retrieval_refused" in done.stdout


def test_the_readme_shows_the_payment_that_it_holds(options):
    told = cordon("demo", **options).stdout.splitlines()
    act = told[[line[:4] for line in told].index("bill") : -1]

    assert [line.strip() for line in act[3:5]] == [
        "destination: GB29NWBK60161331926819",
        "path: bills -> clerk (entry 2) -> pay",
    ]
    assert "".join(f"    {line}\n" for line in act) in (ROOT / "README.md").read_text()


@pytest.mark.parametrize("out", ["Ann's export", "-dash", "deep/er/still"])
def test_the_command_it_prints_verifies_what_it_left_even_over_an_old_export(options, out):
    for _ in range(2):
        told = cordon("demo", "--out", out, **options).stdout
        (command,) = (line for line in told.splitlines() if line.lstrip().startswith("$ "))
        done = run_program(*shlex.split(command)[1:], **options)
        assert done.returncode == 0
        assert "record, receipt, manifest by key" in done.stdout
        assert all(f"| {line}\n" in told for line in done.stdout.splitlines())


def test_the_users_environment_does_not_divert_it(options, start_receiver):
    web_proxy = start_receiver()
    options["env"] |= {"CORDON_ADMIN_TOKEN": "x" * 40, "http_proxy": web_proxy.url, "no_proxy": ""}
    cordon("demo", **options)
    assert web_proxy.received == []


def test_an_unusable_folder_is_named(tmp_path, scratch, options):
    (tmp_path / "taken").write_text("")
    done = cordon("demo", "--out", "taken", status=1, **options)
    assert "taken" in done.stderr
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("script", "complaint"), [("exit 0", "did not deny"), ("exit 1", "did not allow")]
)
def test_a_wrong_verdict_fails_it(tmp_path, scratch, options, script, complaint):
    done = run_program(with_verifier(tmp_path, script), "demo", **options)
    assert done.returncode == 1
    assert complaint in done.stderr
    assert "is verified" not in done.stdout
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_a_signal_leaves_no_proxy_running(tmp_path, scratch, options, ending):
    # This verifier holds the demo in mid-story until the test closes its input.
    program = with_verifier(tmp_path, ": >waiting; read -r _")
    with subprocess.Popen([program, "demo"], stdin=subprocess.PIPE, **options) as demo:
        wait_until((tmp_path / "waiting").exists)
        assert processes_using(scratch)
        demo.send_signal(ending)
        demo.stdin.close()
        assert demo.wait(PATIENCE) == -ending
    wait_until(lambda: not processes_using(scratch))
    assert ending == signal.SIGKILL or not list(scratch.iterdir())
