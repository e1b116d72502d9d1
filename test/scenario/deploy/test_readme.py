"""The manual's walk-throughs run as written, its links lead somewhere, and it matches --help."""

import contextlib
import os
import re
import shutil
import signal
import subprocess

import pytest
from harness import PATIENCE, cordon
from harness.programs import BUILD, ROOT, assert_no_sanitizer_report, free_port

README = ROOT / "README.md"
WAYS_IN = sorted(ROOT.glob("docs/start/*.md"))
REFERENCE = [*sorted(ROOT.glob("docs/*.md")), ROOT / "clients/python/README.md"]
# docs/frameworks.md lists these, and the README lists the others.
ADAPTERS = sorted(ROOT.glob("clients/python/docs/*.md"))
PAGES = WAYS_IN + REFERENCE


def blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_walk_through_prints_what_the_page_shows(tmp_path, page):
    start_server = [] if page in WAYS_IN else blocks(README)
    listen = f"127.0.0.1:{free_port()}"  # The usual ports may be taken on this machine.
    ports = {"127.0.0.1:7420": listen, "7421": str(free_port())}
    script = re.sub("|".join(ports), lambda m: ports[m[0]], "".join(start_server + blocks(page)))
    shown = re.findall(r"^#> (.*)", script, re.M)
    assert shown
    (tmp_path / "build").symlink_to(BUILD)
    for name in "deploy", "docs":
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(README, tmp_path)

    with subprocess.Popen(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path), "CORDON_LISTEN": listen},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            shell.wait(PATIENCE)
        finally:
            # A step that fails leaves the walk-through's server running.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        printed, log = shell.communicate()

    assert_no_sanitizer_report(log)
    assert shell.returncode == 0, log
    assert printed.splitlines() == shown


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", sorted(ROOT.glob("*.md")) + PAGES + ADAPTERS, ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    rows = "".join(re.findall(r"^\|.*", README.read_text(), re.M))
    assert sorted(ROOT / path for path in re.findall(r"\]\((\S+\.md)\)", rows)) == sorted(PAGES)


def test_the_frameworks_page_lists_every_adapters_page():
    listed = re.findall(
        r"^\| \[.*?\]\(\.\./(\S+)\)", (ROOT / "docs/frameworks.md").read_text(), re.M
    )
    assert sorted(ROOT / path for path in listed) == ADAPTERS


def test_operations_has_every_command_and_the_default_of_every_limit():
    page = (ROOT / "docs/operations.md").read_text()
    commands = re.findall(r"^  (\S+)", cordon("--help").stdout, re.M)
    assert set(re.findall(r"^\| `cordon ([a-z-]+)", page, re.M)) == set(commands)

    usage = cordon("serve", "--help").stdout
    limits = re.findall(r"^  (--\S+) (?:N|SIZE) .*\(default (\w+)\)", usage, re.M)
    assert limits and dict(re.findall(r"^\| `(--\S+)` \| (\d\w*) \|", page, re.M)) == dict(limits)
