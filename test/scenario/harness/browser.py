"""The system's Chromium and Firefox, driven by Playwright."""

import contextlib
import shutil
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from .node import SCRIPTS
from .waiting import wait_until

AXE = SCRIPTS / "node_modules/axe-core/axe.min.js"
PATIENCE_MS = 20_000
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation",
    (event) => console.error(`policy: ${event.violatedDirective} ${event.blockedURI}`))"""
KEEP_OFFERED_FILE = """() => {
    const create = URL.createObjectURL;
    URL.createObjectURL = (blob) => create((window.offered = blob)); }"""
READ_OFFERED_FILE = "async () => (await offered.bytes()).toHex()"

started = []  # The Playwright that is running, if one is.


@contextlib.contextmanager
def driver():
    """A thread can run only one Playwright, so a second browser borrows the first one's."""
    if started:
        yield started[0]
        return
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        started.append(playwright)
        try:
            yield playwright
        finally:
            started.clear()


@contextlib.contextmanager
def chromium():
    # The shell has the same engine, and builds no browser window around each page.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert program, "Chromium is not on the PATH: test/run.sh installs it"
    # No name resolves, so nothing leaves the machine even when a page tries.
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with (
        driver() as playwright,
        contextlib.closing(
            playwright.chromium.launch(executable_path=program, args=flags)
        ) as browser,
    ):
        yield browser


@contextlib.contextmanager
def firefox():
    """Debian's own build, driven over WebDriver BiDi. It looks up no name either."""
    program = shutil.which("firefox-esr")
    assert program, "Firefox is not on the PATH: test/run.sh -m slow installs it"
    options = {"channel": "moz-firefox", "firefox_user_prefs": {"network.dns.disabled": True}}
    with (
        driver() as playwright,
        contextlib.closing(
            playwright.firefox.launch(executable_path=program, **options)
        ) as browser,
    ):
        yield browser


def downloaded(page, act):
    """The bytes of the file that act() makes the page save."""
    if page.context.browser.browser_type.name == "chromium":
        with page.expect_download() as download:
            act()
        return download.value.path().read_bytes()
    # Under Playwright, Firefox saves no file that a page makes, so this reads what it was offered.
    page.evaluate(KEEP_OFFERED_FILE)
    act()
    wait_until(lambda: page.evaluate("'offered' in window"))
    return bytes.fromhex(page.evaluate(READ_OFFERED_FILE))


def accessible(page):
    """Fails with each place where axe-core finds that the page, as it is now, breaks a rule."""
    page.evaluate(f"() => {{ {AXE.read_text()} }}")
    violations = page.evaluate("async () => (await axe.run({ preload: false })).violations")
    found = [
        f"{violation['id']} at {node['target']}: {node['failureSummary']}"
        for violation in violations
        for node in violation["nodes"]
    ]
    assert not found, "\n".join(found)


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
