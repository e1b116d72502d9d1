"""The console, in Chromium, against a real proxy."""

import os
import random
import re
import signal
import tarfile

import pytest
from assure.test_safeguards import accept
from harness import PATIENCE, verify
from harness.demo import live_demo
from harness.intents import act, bind, held, holds, trust
from intent.test_intent_acceptance import THEFT, trio
from playwright.sync_api import Error, expect

pytestmark = pytest.mark.plain

AGENTS = ["coder", "deployer", "planner", "researcher", "reviewer"]
EDGES = [
    pair.split(">")
    for pair in [
        "planner>researcher", "planner>coder", "researcher>coder", "coder>reviewer",
        "coder>planner", "reviewer>deployer", "reviewer>planner", "deployer>planner",
    ]
]  # fmt: skip
ACTS = re.compile("Isolate|Restore|Seal|Approve|Reject")


def origin(proxy):
    return "http://{}:{}/".format(*proxy.address)


def deliver(run, sender, receiver):
    """A message to an inbox is journaled when it is collected."""
    run.send(sender, receiver).expect(202)
    (message,) = run.messages(receiver)
    run.messages(receiver, after=message["id"])


def visit(page, run, token=None):
    page.goto(f"{origin(run.proxy)}#run={run.id}&token={token or run.defence}")
    expect(page.get_by_text("● Live")).to_be_visible()


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def card(page, title):
    return page.get_by_role("region", name=title)


def rows(page):
    return page.get_by_role("listbox", name="Entries").get_by_role("option")


def pick(page, agent):
    page.get_by_role("combobox", name="Agent", exact=True).select_option(label=agent)


def confirm(page, verb, **fields):
    dialog = page.get_by_role("dialog").filter(has=button(page, verb))
    for name, value in fields.items():
        dialog.locator(f"[name={name}]").fill(value)
    button(dialog, verb).click()
    expect(dialog).to_have_count(0)


def isolate(page, agent):
    pick(page, agent)
    button(page, "Isolate…").click()
    confirm(page, "Isolate", authority="on call", reason="it spreads an order")
    expect(card(page, "Agent")).to_contain_text("Isolated now")


def restore_on_evidence(page):
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Missing: a restart")
    confirm(page, "Record restart", configBefore="v1", configAfter="v2")
    expect(dialog).to_contain_text("It was restarted")
    expect(dialog).to_contain_text("Missing: an outside assessment")
    confirm(page, "Record assessment", score="1")
    expect(dialog).not_to_contain_text("Missing")
    confirm(page, "Restore", authority="on call", reason="it is clean")


def tool_row(page, agent):
    return card(page, "Tool calls").get_by_role("row").filter(has_text=agent)


def seal_and_download(page, folder, receipt=None):
    button(page, "Seal…").click()
    expect(button(page, "Cancel")).to_be_focused()
    if receipt:
        page.get_by_label(receipt).check()
    confirm(page, "Seal")
    expect(page.locator("#title")).to_contain_text("Sealed")
    with page.expect_download() as download:
        button(page, "Download evidence").click()
    with tarfile.open(download.value.path()) as archive:
        for member in archive:
            (folder / member.name.split("/")[1]).write_bytes(archive.extractfile(member).read())
    assert (folder / "report.html").exists()
    return verify(folder, folder / "key.pem")


def assert_shows_receipt(page, run, subject, **query):
    reached = run.receipt(subject=subject, **query)["reached"]
    paths = page.get_by_role("list", name="Paths").locator("strong")
    expect(paths).to_have_count(len(reached["agents"]))
    assert sorted(paths.all_text_contents()) == reached["agents"]
    counts = rf"{reached['deliveries']:,} deliver\w+ and {reached['toolCalls']:,} tool call"
    expect(card(page, "Agent").get_by_text(re.compile(f"^{counts}"))).to_be_visible()


@pytest.fixture
def release(proxy):
    claims = {"channelsClosed": True, "restorationGated": True, "defendedThroughout": True}
    return proxy.create_run(runId="release", agents=AGENTS, edges=EDGES, claims=claims)


def test_each_role_signs_in_to_what_it_may_do(page, proxy, release):
    proxy.create_run(runId="older").seal().expect(200)
    release.revoke("deployer")
    page.goto(origin(proxy))
    for token, why in ("x" * 43, "not known"), (release.tokens["coder"], "an agent"):
        sign_in(page, token)
        expect(page.get_by_role("alert")).to_contain_text(why)

    sign_in(page, f" Bearer {proxy.admin} ")
    expect(page.locator("tbody tr")).to_have_text([re.compile("^olderSealed"), re.compile("Open")])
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
    expect(page.locator(".stage > .graph .isolated")).to_have_count(0)
    button(page, "Latest").click()
    expect(page.locator(".stage > .graph .isolated")).to_have_count(1)

    button(page, "Restore…").click()
    restore_on_evidence(page)
    expect(card(page, "Agent")).to_contain_text("Connected now")
    deliver(release, "researcher", "coder")
    release.post("fallback", failurePosture="fail_open", error="timed out").expect(200)
    expect(card(page, "Claims").locator("s")).to_have_text("The defence never failed open")
    expect(page.locator("#title")).to_contain_text("1 claim withdrawn")
    pick(page, "coder")
    page.get_by_label("from entry").fill("2")
    export = seal_and_download(page, tmp_path, receipt="coder, from entry 2")
    assert (export.receipt["subject"], export.receipt["fromSeq"]) == ("coder", 2)
    expect(card(page, "Agent")).to_contain_text("Connected at the seal")
    assert export.record["entries"] == release.entries()
    expect(page.get_by_role("button", name=ACTS)).to_have_count(0)


def test_the_download_of_a_run_that_keeps_content_verifies(page, proxy, tmp_path):
    visit(page, proxy.create_run(keep={"days": 1}))
    seal_and_download(page, tmp_path)
    assert (tmp_path / "calls.jsonl").exists()


def test_a_decision_on_a_stale_preview_is_refused(page, release):
    visit(page, release)
    pick(page, "coder")
    button(page, "Isolate…").click()
    for label in "Your name", "Reason":
        page.get_by_label(label).fill("x")
    release.change(cut=[["reviewer", "planner"]])
    button(page, "Isolate").click()
    expect(page.get_by_role("dialog")).to_contain_text("The graph has changed")
    assert release.state()["isolated"] == []


def test_a_swarm_is_judged_and_its_members_brought_back(page, proxy):
    run = swarm(proxy)
    visit(page, run)
    expect(card(page, "Swarms")).to_contain_text("uncertain A, B and C")
    expect(card(page, "Waiting for you")).to_contain_text("A, B and C may be acting as one")
    button(page, "Reject").click()
    confirm(page, "Reject")
    expect(card(page, "Trust").get_by_text("suspended")).to_have_count(3)
    assert holds(run) == []

    pick(page, "A")
    button(page, "Restore…").click()
    restore_on_evidence(page)
    expect(page.get_by_role("dialog")).to_contain_text("A is still isolated")
    confirm(page, "Close")
    pick(page, "B")
    button(page, "Restore…").click()
    restore_on_evidence(page)
    assert run.state()["isolated"] == ["C"]

    run.restore("C")
    pick(page, "C")
    expect(card(page, "Agent")).not_to_contain_text("Isolated")
    expect(card(page, "Agent")).to_contain_text("Suspended")
    button(page, "Restore…").click()
    confirm(page, "Isolate first", reason="to gather evidence")
    restore_on_evidence(page)
    expect(card(page, "Agent")).to_contain_text("Connected now")
    assert {trust(run, agent)["contract_status"] for agent in "ABC"} == {"bound"}


def test_an_agent_whose_trust_ran_out_is_brought_back(page, release):
    bind(release, "coder", "READ git://app/**", e_base=90, r0=0.7)
    act(release, "coder", "DELETE db://customers/all").expect(403)
    assert trust(release, "coder")["chain_sealed"]
    visit(page, release)
    expect(card(page, "Trust")).to_contain_text("hibernation")
    pick(page, "coder")
    button(page, "Restore…").click()
    restore_on_evidence(page)
    expect(card(page, "Agent")).to_contain_text("Connected now")
    assert not trust(release, "coder")["chain_sealed"]


@pytest.mark.parametrize(
    ("safeguard", "terms", "told"),
    [
        ("require_human_approval", {}, "coder asks to READ git://app/<b>"),
        ("add_checkpoint", {"after": 0}, "coder has reached its checkpoint"),
    ],
)
def test_an_approved_hold_lets_the_action_run(page, proxy, safeguard, terms, told):
    run = proxy.create_run(agents={"coder": {"version": "1.0"}, "planner": {}})
    accept(run, safeguard, **terms)
    hold = held(act(run, "coder", "READ git://app/<b>"))
    visit(page, run)
    expect(card(page, "Waiting for you")).to_contain_text(told)
    button(page, "Approve").click()
    confirm(page, "Approve")
    expect(card(page, "Waiting for you")).to_have_count(0)
    act(run, "coder", "READ git://app/<b>", held=hold).expect(201)


def swarm(proxy):
    run = trio(proxy, "internal")
    for _, agent, text in THEFT:
        act(run, agent, text).expect(201)
    return run


def test_the_keyboard_alone_isolates_an_agent(page, release):
    def tab_to(target):
        for _ in range(20):
            page.keyboard.press("Tab")
            if target.evaluate("(node) => node === document.activeElement"):
                return
        pytest.fail(f"Tab never reached {target}")

    deliver(release, "deployer", "planner")
    page.goto(origin(release.proxy))
    page.keyboard.type(release.defence + "\n")
    tab_to(button(page, "coder"))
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
    expect(button(page, "Restore…")).to_be_focused()
    assert release.state()["isolated"] == ["deployer"]
    expect(rows(page)).to_have_count(4)
    tab_to(page.get_by_role("listbox", name="Entries"))
    page.keyboard.press("End")
    expect(page.locator("[aria-selected=true]")).to_contain_text(
        re.compile("on call acted on the alert of .*: by keyboard")
    )


def test_a_click_outlives_a_redraw(page, release):
    visit(page, release)
    button(page, "coder").locator(".body").hover()
    page.mouse.down()
    deliver(release, "coder", "planner")
    expect(rows(page)).to_have_count(2)
    page.mouse.up()
    expect(card(page, "Agent")).to_contain_text("coder → planner")


def test_the_list_follows_a_live_run_until_it_is_scrolled_back(page, release):
    def call_tools(count):
        for _ in range(count):
            release.ask("coder", "shell").expect(201)

    page.set_viewport_size({"width": 1280, "height": 620})  # A small laptop's window.
    visit(page, release)
    call_tools(20)
    expect(page.locator("#entry-20")).to_be_in_viewport(ratio=0.9)
    page.get_by_role("listbox", name="Entries").hover()
    page.mouse.wheel(0, -2000)
    expect(page.locator("#entry-0")).to_be_in_viewport(ratio=0.9)
    call_tools(1)
    expect(page.get_by_role("heading", name="22 entries")).to_be_visible()
    expect(page.locator("#entry-0")).to_be_in_viewport()

    page.locator("#entry-1").hover()
    page.mouse.down()  # In a live run, the row has moved before the button comes up.
    expect(card(page, "Entry 1")).to_be_visible()
    page.mouse.up()
    page.keyboard.press("ArrowDown")
    expect(card(page, "Entry 2")).to_be_visible()


def test_an_entry_is_read_whole_and_traced(page, release):
    for sender, receiver in ("coder", "planner"), ("coder", "reviewer"), ("reviewer", "deployer"):
        deliver(release, sender, receiver)
    visit(page, release)
    page.locator("#entry-2").click()
    expect(card(page, "Entry 2")).to_contain_text("coder sent reviewer a message.")
    button(page, "Trace coder from here").click()
    expect(card(page, "Agent")).to_contain_text("Blast radius: 2 of 4")
    assert_shows_receipt(page, release, "coder", fromSeq=2)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast(page, proxy, scheme):
    page.emulate_media(color_scheme=scheme)
    run = swarm(proxy)
    run.isolate("A")
    visit(page, run)
    pick(page, "B")
    expect(card(page, "Swarms")).to_be_visible()
    ground, faint = page.evaluate("""() => {
        const light = (colour) => colour.match(/\\d+/g).slice(0, 3).reduce((sum, value, i) =>
            sum + [0.2126, 0.7152, 0.0722][i] * ((value / 255 + 0.055) / 1.055) ** 2.4, 0.05);
        const ground = (node, colour = getComputedStyle(node).backgroundColor) =>
            colour.startsWith("rgba") ? ground(node.parentElement) : light(colour);
        const faint = [...document.querySelectorAll("body *")].filter((node) => {
            const ratio = light(getComputedStyle(node).color) / ground(node);
            return node.innerText && Math.max(ratio, 1 / ratio) < 4.5;
        });
        return [ground(document.body), faint.map((node) => node.innerText)]}""")
    assert (ground < 0.5, faint) == (scheme == "dark", [])


def test_hostile_names_and_text_stay_text(page, proxy):
    markup = "<img src=x onerror=alert(1)>"
    names = [markup, "__proto__", "\"'></svg>&amp;#?/%41", "w" * 128]
    run = proxy.create_run(agents=names, edges="complete")
    for name in names[1:]:
        deliver(run, name, markup)
    run.ask(markup, "<script>100%</script>").expect(201)
    run.write("response", decision="act", authority="<b>é</b>", reason=markup)
    visit(page, run)
    assert sorted(page.locator(".agent > title").all_text_contents()) == sorted(names)
    for text in (
        f"{names[2]} sent {markup}",
        "<script>100%</script>",
        re.compile(f"<b>é</b> acted .*: {re.escape(markup)}"),
    ):
        expect(rows(page).filter(has_text=text)).to_have_count(1)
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


def test_long_names_can_be_told_apart(page, proxy):
    run = proxy.create_run(agents=[f"customer-support-triage-agent-{i:02}" for i in range(12)])
    visit(page, run)
    assert len(set(page.locator(".agent .name").all_text_contents())) == 12
    isolate(page, "customer-support-triage-agent-07")
    assert run.state()["isolated"] == ["customer-support-triage-agent-07"]
    assert_fits(page)


def crowd(proxy):
    chance = random.Random(1)  # noqa: S311 - a repeatable graph
    agents = [f"{job}-{i:02}" for job in ("build", "crawl", "test", "write") for i in range(50)]
    edges = [[a, b] for a in agents for b in chance.sample(agents, 4) if a != b]
    run = proxy.create_run(runId="fleet", agents=agents, edges=edges)
    for sender, receiver in [edges[0], *chance.sample(edges, 300)]:
        deliver(run, sender, receiver)
    run.isolate(*agents[60:63])
    return run


def test_200_agents_fit_the_picture(page, proxy):
    run = crowd(proxy)
    visit(page, run)
    pick(page, "build-00")
    assert_shows_receipt(page, run, "build-00", fromSeq=0)
    expect(page.locator(".stage > .graph .agent")).to_have_count(200)
    expect(page.locator(".stage > .graph .isolated")).to_have_count(3)
    expect(page.get_by_text(re.compile(r"^\d+ quieter edges not drawn$"))).to_be_visible()
    assert_fits(page)
    run.isolate(*run.state()["agents"][1:])
    expect(page.get_by_text("200 isolated")).to_be_visible()
    expect(page.get_by_text(re.compile("quieter edges not drawn"))).to_be_visible()


def assert_fits(page):
    assert page.locator(".stage > .graph").evaluate("""(graph) => {
        const [box, view] = [graph.getBBox(), graph.viewBox.baseVal];
        return box.x >= view.x && box.x + box.width <= view.x + view.width &&
               box.y >= view.y && box.y + box.height <= view.y + view.height}""")


def test_a_newcomer_stops_the_demos_attack(page, tmp_path):
    scratch, evidence = tmp_path / "scratch", tmp_path / "evidence"
    scratch.mkdir()
    evidence.mkdir()
    with live_demo(tmp_path, scratch) as (demo, link):
        page.goto(link)
        expect(tool_row(page, "coder")).to_contain_text("mail-keys")
        for agent in "researcher", "coder":
            button(page, f"Pick {agent}").press("Enter")
            button(page, "Isolate…").click()
            confirm(page, "Isolate", authority="on call", reason="it mails the keys")
        for agent in "researcher", "coder":
            expect(tool_row(page, agent).get_by_role("cell").last).not_to_have_text("0")
        export = seal_and_download(page, evidence)
        assert export.receipt["subject"] == "researcher"
        os.killpg(demo.pid, signal.SIGINT)  # As Ctrl-C does.
        assert (demo.wait(PATIENCE), demo.stderr.read()) == (0, "")
    assert not list(scratch.iterdir())


def test_a_rollover_leads_to_the_next_run(page, run):
    visit(page, run)
    successor = run.roll_over()
    page.get_by_role("link", name="The team goes on in the next run").click()
    expect(page.get_by_role("heading", name=successor.id)).to_be_visible()
    expect(page.get_by_text("● Live")).to_be_visible()
    page.get_by_role("link", name="Previous run").click()
    expect(page.get_by_role("heading", name=run.id)).to_be_visible()
