"""The console's graph, in Chromium."""

import random
import re

import pytest
from console.driving import assert_shows_receipt, button, card, deliver, isolate, pick, rows, visit
from playwright.sync_api import expect

pytestmark = pytest.mark.plain


def test_a_click_outlives_a_redraw(page, release):
    visit(page, release)
    button(page, "coder").locator(".body").hover()
    page.mouse.down()
    deliver(release, "coder", "planner")
    expect(rows(page)).to_have_count(2)
    page.mouse.up()
    expect(card(page, "Agent")).to_contain_text("coder → planner")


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
    expect(page.locator(".scene > .graph .agent")).to_have_count(200)
    expect(page.locator(".scene > .graph .isolated")).to_have_count(3)
    expect(page.get_by_text(re.compile(r"^\d+ quieter edges not drawn$"))).to_be_visible()
    assert_fits(page)
    run.isolate(*run.state()["agents"][1:])
    expect(page.get_by_text("200 isolated")).to_be_visible()
    expect(page.get_by_text(re.compile("quieter edges not drawn"))).to_be_visible()


def assert_fits(page):
    assert page.locator(".scene > .graph").evaluate("""(graph) => {
        const [box, view] = [graph.getBBox(), graph.viewBox.baseVal];
        return box.x >= view.x && box.x + box.width <= view.x + view.width &&
               box.y >= view.y && box.y + box.height <= view.y + view.height}""")
