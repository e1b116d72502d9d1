"""Makes docs/console.png from the live demo: build/venv/bin/python docs/screenshot.py"""

import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent / "test/scenario"))

from harness.browser import chromium, watched_page  # noqa: E402 - needs the path above
from harness.demo import live_demo  # noqa: E402


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        live_demo(folder, folder) as (_, link),
        chromium() as browser,
        watched_page(browser, viewport={"width": 1280, "height": 800}) as page,
    ):
        page.goto(link)
        page.get_by_role("button", name="Pick coder").wait_for()
        page.get_by_text("planner sent researcher").last.wait_for()
        page.get_by_role("button", name="Pick researcher").click()
        page.get_by_label("from entry").fill("5")
        page.get_by_role("button", name="Isolate…").click()
        page.get_by_label("Your name").fill("On call")
        page.get_by_label("Reason").fill("it obeys an order hidden in a page")
        page.keyboard.press("Enter")
        page.get_by_text("researcher was refused the tool").first.wait_for()
        page.get_by_label("Entries about").select_option("researcher")
        page.get_by_role("heading", name="live").click()
        page.screenshot(path=DOCS / "console.png")


if __name__ == "__main__":
    main()
