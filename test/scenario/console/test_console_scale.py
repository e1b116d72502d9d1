"""A long run opens with the same requests as a short one.

With CORDON_LONG=1 the long one has 1,000,000 entries, and -rP prints the times of docs/console.md.
"""

import re
import statistics
import time
from urllib.parse import urlsplit

import pytest
from console.driving import origin, rows
from harness.busy import busy_run
from harness.witness import LONG
from playwright.sync_api import expect

pytestmark = [pytest.mark.plain, pytest.mark.slow]
SIZES = (1_000, 1_000_000) if LONG else (300, 1_500)
OPENINGS = 5 if LONG else 1


def await_scene(page):
    page.locator(".scene[aria-busy=false] .label").first.wait_for()


def open_run(page, run):
    """Returns the seconds until the graph and the list are filled, and the routes that it read."""
    asked = set()

    def note(request):
        path = urlsplit(request.url).path
        if path.startswith(run.path):
            asked.add(re.sub(r"\d+", "N", path.removeprefix(run.path)))

    page.goto("about:blank")
    page.on("request", note)
    start = time.monotonic()
    page.goto(f"{origin(run.proxy)}#run={run.id}&token={run.defence}")
    await_scene(page)
    rows(page).first.wait_for()
    seconds = time.monotonic() - start
    expect(page.locator("#title")).to_contain_text(re.compile("Live|Sealed"))
    page.remove_listener("request", note)
    return seconds, asked


def move(page, seq):
    start = time.monotonic()
    page.get_by_role("slider").fill(str(seq))
    await_scene(page)
    return time.monotonic() - start


def test_a_long_run_opens_as_a_short_one_does(page, proxy):
    runs = [busy_run(proxy, size) for size in SIZES]
    asked = []
    for run, size in zip(runs, SIZES, strict=True):
        openings = [open_run(page, run) for _ in range(OPENINGS)]
        asked.append(openings[0][1])
        assert rows(page).count() < 300
        moves = [move(page, size * step // (OPENINGS + 1)) for step in range(1, OPENINGS + 1)]
        opening, moving = (statistics.median(each) for each in ([s for s, _ in openings], moves))
        start = time.monotonic()
        page.get_by_label("Search the entries").fill("began")
        page.get_by_role("heading", name=re.compile(f"^1 of {size:,} entries")).wait_for()
        print(f"{size:,} entries: a search of them all {time.monotonic() - start:.1f} s")
        print(f"{size:,} entries: opening {opening * 1000:.0f} ms, a move {moving * 1000:.0f} ms")
    assert asked[0] == asked[1]

    if LONG:
        for run, size in zip(runs, SIZES, strict=True):
            page.goto("about:blank")
            run.seal().expect(200)
            proxy.restart()
            seconds, _ = open_run(page, run)
            print(f"{size:,} entries: opening it sealed, after a restart, {seconds * 1000:.0f} ms")
