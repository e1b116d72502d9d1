"""What a user wrote from the release's manual works against this build: its walk-throughs, its
Python client and its C example. They come from git, so that no later edit can reach them."""

import contextlib
import os
import re
import signal
import subprocess
import sys

import pytest
from compatibility.release import COMMIT
from harness import PATIENCE, cordon, verify
from harness.programs import BUILD, ROOT, free_port
from harness.tools import compile_against, tool

pytestmark = pytest.mark.plain
WALK_THROUGHS = [
    "README.md",
    "docs/intent.md",
    "docs/long-lived-teams.md",
    "docs/policy.md",
    "docs/writing-a-defence.md",
]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The release's files, in which `build` is this build."""
    folder = tmp_path_factory.mktemp("release")
    command = ["git", "archive", "--output", folder / "release.tar", COMMIT]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:
        stop = pytest.fail if os.environ.get("CORDON_REQUIRE_SHARED") == "1" else pytest.skip
        stop(f"this checkout's history lacks the release {COMMIT[:7]}: {done.stderr.strip()}")
    tool("tar", "-xf", "release.tar", cwd=folder)
    (folder / "build").symlink_to(BUILD)
    return folder


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def run_in(folder, *command, patience=PATIENCE, **variables):
    """Returns what a command printed. It must succeed, and no server of its own outlives it."""
    env = {"PATH": os.environ["PATH"], "TMPDIR": folder, **variables}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, **pipes) as process:
        try:
            printed, log = process.communicate(timeout=patience)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 0, printed + log
    return printed


@pytest.mark.parametrize("page", WALK_THROUGHS)
def test_a_walk_through_with_curl_prints_what_it_did(release, page):
    start_server = [] if page == "README.md" else blocks(release / "README.md", "sh")[:1]
    script = "".join(start_server + blocks(release / page, "sh")).replace("7421", str(free_port()))
    shown = re.findall(r"^#> (.*)", script, re.M)
    assert shown
    assert run_in(release, "bash", "-euo", "pipefail", "-c", script).splitlines() == shown


@pytest.mark.parametrize("page", ["README.md", "clients/python/README.md"])
def test_a_walk_through_in_python_prints_what_it_did(release, page):
    [code] = blocks(release / page, "python")
    shown = re.findall(r"  # (.*)", code)
    assert shown
    printed = run_in(release, sys.executable, "-c", code, PYTHONPATH=release / "clients/python/src")
    assert printed.splitlines() == shown


def test_the_python_client_passes_its_own_tests(release):
    command = sys.executable, "-m", "pytest", "-q", "test/scenario/test_python_client.py"
    printed = run_in(
        release,
        *command,
        patience=10 * PATIENCE,
        CORDON_BUILD=BUILD,
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    assert re.search(r"^\d+ passed in ", printed, re.M), printed


def test_the_c_example_works_with_the_old_header_and_the_new(release):
    prefix, source, export = release / "prefix", release / "check.c", release / "cordon-demo"
    tool("cmake", "--install", BUILD, "--component", "library", "--prefix", prefix)
    [example] = blocks(release / "docs/install.md", "c")
    source.write_text(example)
    cordon("demo", "--out", export)
    verify(export, export / "key.pem")
    key = (export / "key.pem").read_text()

    # A program that was linked against the release asks for the library by this name.
    assert list(prefix.glob("lib*/**/libcordon-verify.so.0"))
    old_header = f"-I{release / 'verifier/library'}"
    programs = [
        compile_against(prefix, source, release / "check-old", old_header),
        compile_against(prefix, source, release / "check-new"),
    ]
    for program in programs:
        assert tool(program, export, key) == "demo is allowed\n"
    (export / "manifest.dsse.json").unlink()
    for program in programs:
        denied = subprocess.run([program, export, key], capture_output=True, text=True)
        assert (denied.returncode, denied.stdout) == (1, "")
        assert "manifest.dsse.json" in denied.stderr
