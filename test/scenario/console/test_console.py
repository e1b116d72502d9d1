"""The console as a whole, against a real proxy, in Chromium."""

import re

import pytest
from console.driving import (
    ACTS,
    AGENTS,
    assert_shows_receipt,
    button,
    card,
    confirm,
    deliver,
    isolate,
    origin,
    pick,
    restore_on_evidence,
    rows,
    seal_and_download,
    sign_in,
    swarm,
    tool_row,
    visit,
)
from harness.browser import accessible
from playwright.sync_api import Error, expect

pytestmark = [pytest.mark.plain, pytest.mark.slow]


def test_each_role_signs_in_to_what_it_may_do(page, proxy, release):
    proxy.create_run(runId="older").seal().expect(200)
    release.revoke("deployer")
    page.goto(origin(proxy))
    for token, why in ("x" * 43, "not known"), (release.tokens["coder"], "an agent"):
        sign_in(page, token)
        expect(page.get_by_role("alert")).to_contain_text(why)

    sign_in(page, f" Bearer {proxy.admin} ")
    expect(page.locator("tbody tr")).to_have_text([re.compile("Quiet"), re.compile("Sealed")])
    page.get_by_label("Search the runs").fill("REL")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="release").click()
    for token, acts in (None, 2), (release.defence, 2), (release.auditor, 0):
        if token:
            button(page, "Sign out").click()
            sign_in(page, token)
        pick(page, "deployer")
        expect(card(page, "Agent")).to_contain_text("Token revoked")
        expect(card(page, "Agent")).not_to_contain_text("Connected")
        expect(page.get_by_role("button", name=ACTS)).to_have_count(acts)

    proxy.secrets.add(release.post_token(proxy.admin, role="auditor").expect(201).json["token"])
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("revoked")


def test_an_incident_from_first_message_to_evidence(page, release, tmp_path):
    visit(page, release)
    assert release.defence not in page.url
    deliver(release, "coder", "planner")
    deliver(release, "researcher", "coder")
    release.ask("coder", "shell").expect(201)
    deliver(release, "coder", "reviewer")
    release.send("coder", "deployer").expect(403)
    expect(rows(page)).to_have_count(6)
    expect(rows(page).nth(2)).to_contain_text("researcher sent coder a message.")

    button(page, "researcher").click()
    assert_shows_receipt(page, release, "researcher", fromSeq=0)
    expect(card(page, "Agent")).to_contain_text("researcher → coder → reviewer at entry 4")
    page.get_by_role("slider").fill("3")
    assert_shows_receipt(page, release, "researcher", fromSeq=0, entries=4)
    button(page, "Latest").click()
    page.get_by_label("from entry").fill("3")
    assert_shows_receipt(page, release, "researcher", fromSeq=3)

    page.get_by_label("Kind of entry").select_option("stopped")
    expect(rows(page)).to_have_text([re.compile("message to deployer was dropped")])
    page.get_by_label("Kind of entry").select_option("")
    page.get_by_label("Entries about").select_option("reviewer")
    expect(rows(page)).to_have_text([re.compile("coder sent reviewer")])
    page.get_by_label("Entries about").select_option("")
    page.get_by_label("Search the entries").fill("SHELL")
    expect(rows(page)).to_have_text([re.compile("coder called the tool shell")])
    page.get_by_label("Search the entries").fill("")

    pick(page, "coder")
    button(page, "Isolate…").dblclick()
    expect(page.get_by_role("dialog")).to_contain_text("It also cuts off researcher,")
    button(page, "Cancel").click()
    assert release.state()["isolated"] == []
    isolate(page, "researcher")
    release.send("researcher", "coder").expect(403, "edge_absent")
    release.ask("researcher", "shell").expect(403)
    page.get_by_label("from entry").fill("0")
    expect(page.get_by_role("heading", name="10 entries")).to_be_visible()
    assert_shows_receipt(page, release, "researcher", fromSeq=0)
    expect(page.get_by_text("2 edges cut")).to_be_visible()
    cells = tool_row(page, "researcher").get_by_role("cell")
    expect(cells).to_have_text(["researcher", "shell", "0", "1"])
    page.locator("#entry-4").click()
    expect(cells).to_have_count(0)
    expect(page.locator(".picture .isolated")).to_have_count(0)
    button(page, "Latest").click()
    expect(page.locator(".picture .isolated")).to_have_count(1)

    button(page, "Restore…").click()
    restore_on_evidence(page)
    expect(card(page, "Agent")).to_contain_text("Connected now")
    deliver(release, "researcher", "coder")
    release.post("fallback", failurePosture="fail_open", error="timed out").expect(200)
    expect(card(page, "Claims").locator("s")).to_have_text("The defence never failed open")
    expect(card(page, "Attention")).to_contain_text("1 claim withdrawn")
    pick(page, "coder")
    page.get_by_label("from entry").fill("2")
    export = seal_and_download(page, tmp_path, receipt="coder, from entry 2")
    assert (export.receipt["subject"], export.receipt["fromSeq"]) == ("coder", 2)
    expect(card(page, "Agent")).to_contain_text("Connected at the seal")
    assert export.record["entries"] == release.entries()
    expect(page.get_by_role("button", name=ACTS)).to_have_count(0)


def test_the_keyboard_alone_isolates_an_agent(page, release):
    def tab_to(target):
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("(node) => node === document.activeElement"):
                return
        pytest.fail(f"Tab never reached {target}")

    deliver(release, "deployer", "planner")
    page.goto(origin(release.proxy))
    page.keyboard.type(release.defence + "\n")
    tab_to(page.locator(".picture [tabindex='0']"))
    for _ in AGENTS:
        if page.evaluate("document.activeElement.id") != f"agent-{AGENTS.index('deployer')}":
            page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(card(page, "Agent")).to_contain_text("deployer → planner")
    tab_to(page.get_by_role("slider"))
    page.keyboard.press("Home")
    expect(card(page, "Agent")).to_contain_text("Blast radius: 0 of 4")
    tab_to(button(page, "Isolate…"))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Your name")).to_be_focused()
    page.keyboard.type("on call")
    page.keyboard.press("Tab")
    page.keyboard.type("by keyboard\n")
    expect(button(page, "Restore…")).to_be_visible()
    expect(card(page, "Agent").locator(":focus")).to_have_count(1)
    assert release.state()["isolated"] == ["deployer"]
    expect(rows(page)).to_have_count(4)
    tab_to(page.get_by_role("listbox", name="Entries"))
    page.keyboard.press("End")
    expect(page.locator("[aria-selected=true]")).to_contain_text(
        re.compile("on call acted on the alert of .*: by keyboard")
    )


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_run_in_trouble_is_accessible(page, proxy, scheme):
    page.emulate_media(color_scheme=scheme)
    run = swarm(proxy)
    run.isolate("A")
    visit(page, run)
    pick(page, "B")
    page.get_by_role("slider").fill("2")
    expect(card(page, "Swarms")).to_be_visible()
    expect(card(page, "Agent")).to_contain_text("Blast radius")
    accessible(page)


def test_hostile_names_and_text_stay_text(page, proxy):
    markup = "<img src=x onerror=alert(1)>"
    names = [markup, "__proto__", "\"'></svg>&amp;#?/%41", "w" * 128]
    run = proxy.create_run(agents=names, edges="complete")
    for name in names[1:]:
        deliver(run, name, markup)
    run.ask(markup, "<script>100%</script>").expect(201)
    run.write("response", decision="act", authority="<b>é</b>", reason=markup)
    visit(page, run)
    titles = page.locator(".agent > title").all_text_contents()
    assert sorted(title.partition("\n")[0] for title in titles) == sorted(names)
    for text in (
        f"{names[2]} sent {markup}",
        "<script>100%</script>",
        "<b>é</b> acted",
        f": {markup}",
    ):
        expect(rows(page).and_(page.get_by_title(text))).to_have_count(1)
    button(page, markup).locator(".body").click()
    button(page, "Isolate…").click()
    expect(page.get_by_role("dialog").get_by_role("heading")).to_have_text(f"Isolate {markup}?")
    expect(page.locator("main, dialog").locator("img, script, b")).to_have_count(0)
    confirm(page, "Isolate", authority=markup, reason=markup)
    assert run.state()["isolated"] == [markup]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_policy_lets_no_string_become_markup(browser, proxy):
    with browser.new_context() as context:
        page = context.new_page()
        policy = page.goto(origin(proxy)).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        with pytest.raises(Error, match="TrustedHTML"):
            page.evaluate("document.body.innerHTML = '<b>'")
