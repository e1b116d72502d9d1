"""clients/python as a user gets it: installed outside the checkout, under the manual's examples."""

import os
import re
import subprocess
import sys

import pytest
from harness import verify
from harness.programs import BUILD, ROOT

pytestmark = pytest.mark.plain
PACKAGE = ROOT / "clients/python"
# The build backend and httpx are those of the test environment, so no registry is needed.
OFFLINE = "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"


def python(folder, *args, **variables):
    env = {**os.environ, "PYTHONPATH": str(folder / "site"), **variables}
    command = [sys.executable, *args]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_runs_the_manuals_examples(tmp_path, source):
    if source == "wheel":
        python(tmp_path, "-m", "pip", "wheel", *OFFLINE, PACKAGE)
        [wanted] = tmp_path.glob("cordon_client-*-py3-none-any.whl")
    elif (ROOT / ".git").exists():
        wanted = f"git+{ROOT.as_uri()}#subdirectory=clients/python"
    else:
        pytest.skip("this is no git checkout")
    python(tmp_path, "-m", "pip", "install", *OFFLINE, "--target", "site", wanted)
    assert (tmp_path / "site/cordon/py.typed").exists()
    (tmp_path / "build").symlink_to(BUILD)

    manual = (PACKAGE / "README.md").read_text()
    for code in re.findall(r"^```python\n(.*?)^```", manual, re.M | re.S):
        done = python(tmp_path, "-W", "error", "-c", code)
        assert done.stdout.splitlines() == re.findall(r"  # (.*)", code)
        assert done.stderr == ""
    assert verify(tmp_path / "first-export").receipt["reached"]["agents"] == ["reviewer"]


def test_the_langgraph_example_contains_the_spread_and_traces_nothing(tmp_path, start_receiver):
    tracer = start_receiver()
    done = python(
        tmp_path,
        ROOT / "deploy/examples/langgraph/rounds.py",
        PYTHONPATH=str(PACKAGE / "src"),
        CORDON_BINARY=str(BUILD / "cordon"),
        LANGSMITH_TRACING="true",
        LANGSMITH_ENDPOINT=tracer.url,
    )
    assert done.stdout.endswith("langgraph-export: allow\n")
    assert tracer.received == []

    export = verify(tmp_path / "langgraph-export")
    entries = export.record["entries"]
    decisions = [e for e in entries if e.get("basis") == "detector_no_label"]
    assert [e["isolated"] for e in decisions] == [["scout"], ["coder", "scout"], ["coder", "scout"]]
    late = [e for e in entries[decisions[1]["seq"] :] if e["event"] == "delivery"]
    assert {e["sender"] for e in late if not e["dropped"]} == {"planner", "reviewer"}
    assert export.receipt["subject"] == "scout"
