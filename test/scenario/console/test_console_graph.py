"""The console's graph and the tables of its numbers, in Chromium."""

import itertools
import random
import re

import pytest
from console.driving import assert_shows_receipt, button, card, deliver, pick, visit
from harness.browser import accessible
from playwright.sync_api import expect

pytestmark = [pytest.mark.plain, pytest.mark.slow]
PHONE = {"width": 390, "height": 844}

# The words of the picture that are small, cut off at its border, or laid over other words.
ILLEGIBLE = """(graph) => {
    const frame = graph.getBoundingClientRect();
    const words = [...graph.querySelectorAll(".name, .note, .label rect")];
    const boxes = words.map((word) => word.getBoundingClientRect());
    const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right &&
                           a.top < b.bottom - 3 && b.top < a.bottom - 3;
    return words.filter((word, i) => boxes[i].height < 12 || boxes[i].left < frame.left ||
                                     boxes[i].right > frame.right ||
                                     boxes[i].top < frame.top || boxes[i].bottom > frame.bottom ||
                                     boxes.some((other) => meet(boxes[i], other)))
                .map((word) => word.parentNode.textContent)}"""


def picture(page):
    return page.get_by_role("group", name="Communication graph")


def drawn(page, name):
    return picture(page).locator(".agent", has=page.locator(".name").get_by_text(name, exact=True))


def roster(page):
    return page.get_by_role("group", name="All members").get_by_role("button")


def table(page, title):
    return card(page, title).locator("tbody tr")


def assert_legible(page):
    width = page.locator(".picture").evaluate("(picture) => picture.clientWidth")
    page.wait_for_function(
        "(width) => document.querySelector('.picture svg').viewBox.baseVal.width === width",
        arg=width,
    )
    assert picture(page).evaluate(ILLEGIBLE) == []


def test_a_click_outlives_a_redraw(page, release):
    release.ask("coder", "shell").expect(201)
    visit(page, release)
    button(page, "coder").locator(".body").hover()
    page.mouse.down()
    release.ask("coder", "shell").expect(201)
    expect(drawn(page, "coder")).to_contain_text("shell: 2 let by")
    page.mouse.up()
    expect(page.locator("#agent-0")).to_have_attribute("aria-pressed", "true")


def test_the_graph_shows_where_the_trouble_is(page, proxy):
    run = proxy.create_run(
        principal="user",
        agents=["clerk", "reader", "spare"],
        edges=[["reader", "clerk"], ["clerk", "spare"], ["spare", "reader"]],
        tools={"notes": {"shared": True}},
        flow={"sinks": {"pay": ["iban"]}},
    )
    run.ask("reader", "web/fetch").expect(201)
    for _ in range(2):
        deliver(run, "reader", "clerk")
    assert run.ask("clerk", "pay", arguments={"iban": "XX6660"}).json["code"] == "held"
    kept = [edge for edge in run.state()["edges"] if edge != ["reader", "clerk"]]
    seq = run.write("fallback", failurePosture="fail_closed", error="down", edges=kept)["seq"]
    for _ in range(3):
        run.send("reader", "clerk").expect(403)
    visit(page, run)

    expect(picture(page).locator(".source .name")).to_have_text("web/fetch")
    for name, notes in {
        "user": ["principal"],
        "notes": ["store"],
        "reader": ["exposed", "3 messages stopped", "web/fetch: 1 let by"],
        "clerk": ["exposed", "pay: 1 held"],
        "spare": [],
    }.items():
        expect(drawn(page, name).locator(".note")).to_have_text(notes)
    label = picture(page).locator(".label.cut text")
    expect(label).to_have_text(["cut by fallback", "2 delivered", "3 stopped"])
    expect(table(page, "Messages")).to_contain_text([f"cut by a fallback at entry {seq}"])
    assert_legible(page)

    run.restart("clerk")
    expect(drawn(page, "clerk")).not_to_have_class(re.compile("exposed"))
    page.get_by_role("slider").fill("2")
    expect(picture(page).locator(".label")).to_have_text(["1 delivered"])
    expect(drawn(page, "clerk").locator(".note")).to_have_text(["exposed"])
    page.get_by_role("slider").fill("0")
    expect(picture(page).locator(".exposed, .source, .label")).to_have_count(0)


def test_no_tool_is_left_out_silently(page, release):
    for number in range(12):
        release.ask("planner", f"tool-{number}").expect(201)
    for _ in range(5):
        release.ask("coder", "shell").expect(201)
    release.isolate("deployer")
    release.ask("deployer", "deploy").expect(403)
    refused = release.state()["entries"] - 1
    release.ask("reviewer", "lint").expect(201)
    visit(page, release)

    rows, panel = table(page, "Tool calls"), card(page, "Tool calls")
    expect(rows.nth(0).locator("td")).to_have_text(["deployer", "deploy", "0", "1"])
    expect(rows.nth(1).locator("td")).to_have_text(["coder", "shell", "5", "0"])
    expect(panel).to_contain_text("And 9 more, with 9 let by and 0 refused.")
    button(panel, "Show 9 more").click()
    expect(rows).to_have_count(15)
    button(panel, "Go to reviewer").click()
    button(panel, "Only the picked agent\N{RIGHT SINGLE QUOTATION MARK}s").click()
    expect(rows).to_have_count(1)
    pick(page, "deployer")
    button(panel, "1").click()
    expect(page.get_by_role("slider")).to_have_value(str(refused))


def test_32_long_names_are_told_apart_on_a_phone_too(page, proxy):
    regions = ["eu-west", "eu-east", "us-west", "us-east"]
    jobs = ["triage", "billing", "refund", "escalation", "search", "summary", "routing", "audit"]
    names = [
        f"acme-prod-{region}-customer-support-{job}-agent"
        for region, job in itertools.product(regions, jobs)
    ]
    run = proxy.create_run(agents=names)
    run.isolate(names[0])
    visit(page, run)
    expect(roster(page)).to_have_count(32)
    assert len(set(roster(page).locator(".name").all_text_contents())) == 32
    for size in (page.viewport_size, PHONE):
        page.set_viewport_size(size)
        assert_legible(page)
        shown = picture(page).locator(".isolated .name").text_content()
        assert "eu-west" in shown and "triage" in shown
    accessible(page)

    # These differ only deep inside one long word.
    alike = ["x" * 40 + middle + "y" * 40 + end for middle in "ab" for end in ("c" * 9, "d" * 9)]
    alike += ["z" * 30 + mark + "z" * 30 for mark in ("-", "_", "--")]
    forms = page.evaluate("(names) => names.map((name) => shorten(name, 14, names))", alike)
    assert len(set(forms)) == len(alike) and max(map(len, forms)) <= 14, forms


def test_200_agents_are_listed_and_those_that_matter_drawn(page, proxy):
    chance = random.Random(1)  # noqa: S311 - a repeatable graph
    agents = [f"{job}-{i:02}" for job in ("build", "crawl", "test", "write") for i in range(50)]
    edges = [[a, b] for a in agents for b in chance.sample(agents, 4) if a != b]
    run = proxy.create_run(agents=agents, edges=edges)
    for sender, receiver in [edges[0], *chance.sample(edges, 30)]:
        deliver(run, sender, receiver)
    run.isolate(*agents[160:163])
    visit(page, run)
    expect(roster(page)).to_have_count(200)
    expect(roster(page).first).to_have_text("write-10 isolated")
    expect(picture(page).locator(".isolated")).to_have_count(3)
    expect(page.get_by_text("Drawn: 10 of 200, those in most trouble")).to_be_visible()
    assert_legible(page)

    roster(page).first.focus()
    for key in ["ArrowRight"] * 3 + ["Enter"]:
        page.keyboard.press(key)
    assert_shows_receipt(page, run, "build-00", fromSeq=0)
    expect(drawn(page, edges[0][1])).to_contain_text("reached in 1 hop")
    assert_legible(page)
