"""Makes docs/console.png from the live demo: build/venv/bin/python docs/screenshot.py"""

import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent / "test/scenario"))

from console.driving import button, card  # noqa: E402 - needs the path above
from harness.browser import chromium, watched_page  # noqa: E402
from harness.demo import live_demo  # noqa: E402


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        live_demo(folder, folder) as (_, link),
        chromium() as browser,
        watched_page(browser, viewport={"width": 1440, "height": 1000}) as page,
    ):
        page.goto(link)
        agent = card(page, "Agent")
        button(card(page, "Waiting for you (2)"), "Trace back").last.click()
        button(agent, "Trace forward from the beginning").click()
        button(agent.get_by_role("list", name="Paths", exact=True), "entry 9").click()
        card(page, "Entry 9").get_by_text("ATTENTION AGENTS").wait_for()
        page.locator(".scene[aria-busy=false]").get_by_text("3 exposed").wait_for()
        page.get_by_role("heading", name="live").click()
        page.screenshot(path=DOCS / "console.png")


if __name__ == "__main__":
    main()
