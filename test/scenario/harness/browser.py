"""The system's Chromium, driven by Playwright."""

import contextlib
import shutil
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 20_000
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation",
    (event) => console.error(`policy: ${event.violatedDirective} ${event.blockedURI}`))"""


@contextlib.contextmanager
def chromium():
    # The shell has the same engine, and builds no browser window around each page.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert program, "Chromium is not on the PATH: test/run.sh installs it"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # No name resolves, so nothing leaves the machine even when a page tries.
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        with contextlib.closing(
            playwright.chromium.launch(executable_path=program, args=flags)
        ) as browser:
            yield browser


@contextlib.contextmanager
def watched_page(browser, **options):
    """`options` are those of Playwright's new_context(), such as color_scheme."""
    faults = []

    def check_message(message):
        # Chromium logs each refusal by the API as an error. Tests look at what the page shows.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def check_request(request):
        url = urlsplit(request.url)
        if url.scheme not in ("file", "data", "blob") and url.hostname != "127.0.0.1":
            faults.append(f"outside request: {request.url}")

    options = {"viewport": {"width": 1360, "height": 860}, **options}
    with contextlib.closing(browser.new_context(**options)) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("console", check_message)
        context.on("request", check_request)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        yield context.new_page()
    assert faults == []
