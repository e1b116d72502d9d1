"""deploy/examples/team.py, run as a user runs it."""

import subprocess
import sys

import pytest
from harness import verify
from harness.programs import BUILD, ROOT, assert_no_sanitizer_report

pytestmark = pytest.mark.skipif(sys.version_info < (3, 11), reason="the SDKs need Python 3.11")


def test_the_coder_is_cut_in_mid_stream_and_the_others_finish(tmp_path):
    example = ROOT / "deploy/examples/team.py"
    command = [sys.executable, example, "--build", BUILD, "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=90, check=False)

    assert done.returncode == 0, done.stdout + done.stderr
    assert_no_sanitizer_report(done.stderr)
    assert "Traceback" not in done.stderr
    assert "the coder's stream was cut" in done.stdout
    assert "coder's next write: Refused" in done.stdout
    assert "deploy key" not in done.stdout
    assert "reviewer: approved ATTEMPTS = 3" in done.stdout

    export = verify(tmp_path)
    entries = export.record["entries"]
    [cut] = [entry["seq"] for entry in entries if entry.get("isolated") == ["coder"]]
    passed = [e for e in entries if e["event"] == "delivery" and not e["dropped"]]
    assert "coder" in {e["sender"] for e in passed if e["seq"] < cut}
    assert {e["sender"] for e in passed if e["seq"] > cut} == {"planner", "reviewer"}
    assert [
        (e["agent"], e["tool"], e.get("refusalReason"))
        for e in entries
        if e["event"] == "tool_call"
    ] == [
        ("coder", "files/write_file", None),
        ("coder", "files/write_file", "isolated"),
        ("reviewer", "files/read_file", None),
    ]
    assert export.receipt["subject"] == "coder"
