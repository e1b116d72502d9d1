"""verify.html, as an auditor uses it."""

import shutil

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness import cordon, digest, wait_until
from harness.browser import accessible
from harness.signing import public_pem, served_key
from harness.verify_page import built_page
from playwright.sync_api import expect
from web.auditor import archive_of, check, choose, unfold, vouch

pytestmark = [pytest.mark.slow, pytest.mark.plain]

# Each way out is tried once, from the page and from a worker. This ends when all have settled.
TRY_TO_SEND = """async (url) => {
    const load = (tag, members) => new Promise((done) => document.body.append(
        Object.assign(document.createElement(tag), { onload: done, onerror: done }, members)));
    const code = `fetch("${url}/worker", { mode: "no-cors" }).finally(() => postMessage(0))`;
    const worker = new Worker(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
    await Promise.allSettled([
        fetch(`${url}/fetch`, { mode: "no-cors" }),
        load("img", { src: `${url}/img` }),
        load("script", { src: `${url}/script` }),
        load("link", { rel: "stylesheet", href: `${url}/link` }),
        new Promise((done) => (worker.onmessage = done))]); }"""


def only_in_chromium(page):
    if page.context.browser.browser_type.name != "chromium":
        pytest.skip("Playwright cannot give Firefox a folder, or drag a file into it")


def drop(page, selector, *paths):
    """As from a file manager."""
    page.locator(selector).scroll_into_view_if_needed()
    box = page.locator(selector).bounding_box()
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in "dragEnter", "dragOver", "drop":
        place = {"x": box["x"] + 8, "y": box["y"] + 8}
        session.send("Input.dispatchDragEvent", {"type": kind, "data": data, **place})


def export(run, folder):
    cordon("export", run.id, "--out", folder, *run.proxy.place)
    shutil.copy(served_key(run.proxy), folder / "key.pem")
    return folder


def test_the_exports_own_key_is_never_trusted_silently(page, proxy, tmp_path):
    run = proxy.create_run()
    run.send("coder", "planner").expect(202)
    folder = export(run, tmp_path / "run")
    expect(check(page, "No verdict")).to_contain_text("Add an export")
    choose(page, "export", archive_of(folder))
    expect(check(page, "No verdict")).to_contain_text("Add the operator")

    page.get_by_role("button", name="use the export").click()
    verdict = check(page, "Allowed, but the signer is unconfirmed")
    expect(verdict).to_contain_text("came from inside the export")
    expect(page.get_by_label("I know that this key")).to_be_hidden()
    choose(page, "export", folder / "record.json")
    expect(page.locator("#key li")).to_have_count(0)
    check(page, "Allowed, but not signed")

    choose(page, "export", *folder.iterdir())
    choose(page, "key", folder / "key.pem")
    check(page, "Allowed, but the signer is unconfirmed")
    page.get_by_label("I know that this key").check()
    expect(page.locator("#verdict")).to_have_count(0)
    expect(check(page, "Allowed, with")).to_contain_text("NOT SEALED")

    other = tmp_path / "<img src=x>.pem"
    other.write_bytes(public_pem(Ed25519PrivateKey.generate()))
    choose(page, "key", other)
    expect(page.get_by_label("I know that this key")).not_to_be_checked()
    expect(page.locator("#key li")).to_contain_text(other.name)
    check(page, "Denied")
    accessible(page)


def test_each_demand_reaches_the_verifier(page, start_proxy, start_witness, authority, tmp_path):
    witness, stranger = start_witness(), start_witness("stranger.example")
    proxy = start_proxy(*witness.flags, *authority.flags)
    run = proxy.create_run(claims={"channelsClosed": True})
    run.send("coder", "planner").expect(202)
    entry = digest(run.entries()[-1])
    (tmp_path / "early.txt").write_bytes(run.get("/checkpoint.txt").body)
    run.seal().expect(200)
    wait_until(lambda: witness.name.encode() in run.get("/checkpoint.tlog-proof").body)
    wait_until(lambda: run.get("/checkpoint.tsr").status == 200)
    (tmp_path / "log.txt").write_bytes(proxy.call("GET", "/v1/log.txt", proxy.admin).body)

    unfold(page)
    vouch(page, served_key(proxy))
    choose(page, "log", tmp_path / "log.txt")
    check(page, "Allowed")
    expect(page.get_by_role("region", name="Explanation")).to_contain_text(run.id)

    choose(page, "export", archive_of(export(run, tmp_path / "run")))
    choose(page, "timestamp-ca", authority.ca)
    choose(page, "checkpoint", tmp_path / "early.txt")
    page.get_by_label("(sealed) run").check()
    page.get_by_label("Cut edges carry nothing").check()
    page.get_by_label("Digests of entries").fill(entry)
    page.get_by_label("Keys of witnesses").fill(f" {witness.vkey}\n\n{stranger.vkey}\n")
    page.get_by_label("whom this agent reached").fill("coder")
    check(page, "Denied")
    page.get_by_label("How many of them").fill("many")
    check(page, "No verdict")
    page.get_by_label("How many of them").fill("1")
    assert "good" in check(page, "Allowed").get_attribute("class")
    expect(page.get_by_role("region", name="Demands that it meets").locator("li")).to_have_count(9)
    for words in "witness.example", "time.example", "early.txt", "channelsClosed", entry:
        expect(page.get_by_role("region", name="Explanation")).to_contain_text(words)
    accessible(page)
    page.get_by_label("The defence never failed open").check()
    expect(check(page, "Denied")).to_contain_text("defendedThroughout")


def test_folders_are_picked_or_dropped(page, proxy, tmp_path):
    only_in_chromium(page)
    old = proxy.create_run(alias="team")
    old.send("coder", "planner").expect(202)
    new = old.roll_over()
    new.send("planner", "tester").expect(202)
    folders = export(old, tmp_path / "older"), export(new, tmp_path / "newer")
    page.locator("#export [webkitdirectory]").set_input_files(folders[0])
    drop(page, "#key-title", served_key(proxy))
    expect(page.locator("#key li")).to_have_count(1)
    check(page, "Allowed")

    drop(page, "h1", *folders)
    expect(page.locator("#export li")).to_have_count(2)
    check(page, "Denied")
    page.get_by_role("button", name="Move up older").click()
    check(page, "Allowed")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    (folders[1] / "record.dsse.json").unlink()
    expect(check(page, "No verdict")).to_contain_text("record.dsse.json cannot be read")


def test_a_folder_is_dropped_in_a_browser_that_has_no_handles(page, proxy, tmp_path):
    """Chromium stands in for one. It reads a folder's entries only for a page from a server."""
    only_in_chromium(page)
    page.route("**/*.html", lambda route: route.fulfill(path=built_page()))
    page.goto("http://127.0.0.1/verify.html")
    page.evaluate("delete DataTransferItem.prototype.getAsFileSystemHandle")
    folder = export(proxy.create_run(), tmp_path / "run")
    (folder / "notes").mkdir()
    for number in range(120):  # More than one read of a folder gives.
        (folder / "notes" / str(number)).touch()
    drop(page, "#export", folder)
    files = [path for path in folder.rglob("*") if path.is_file()]
    expect(page.locator("#export li")).to_contain_text(f"run ({len(files)} files)")
    vouch(page, served_key(proxy))
    check(page, "Allowed")


def test_nothing_leaves_the_page(browser, start_receiver, tmp_path):
    def reached_from(path):
        receiver = start_receiver()
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(path.as_uri())
            page.evaluate(TRY_TO_SEND, receiver.url.rstrip("/"))
        return {message.target for message in receiver.received}

    (tmp_path / "plain.html").write_text("<!doctype html><body>")
    assert reached_from(tmp_path / "plain.html") == {
        "/fetch",
        "/img",
        "/script",
        "/link",
        "/worker",
    }
    assert reached_from(built_page()) == set()
