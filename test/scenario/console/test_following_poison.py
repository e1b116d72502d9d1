"""The principal, stores, exposure, flow holds and traces across a rollover, in Chromium."""

import pytest
from console.driving import button, card, confirm, visit
from harness.flow import FlowTeam
from harness.tracing import make_line
from playwright.sync_api import expect

pytestmark = pytest.mark.plain

HOSTILE = "<img src=x onerror=alert(1)>"


def open_report(page, run, path):
    path.write_bytes(run.get("/report.html").expect(200).body)
    page.goto(path.as_uri())


def test_the_report_names_the_next_run(page, proxy, tmp_path):
    first, second, _, _ = make_line(proxy)
    open_report(page, first, tmp_path / "report.html")
    expect(page.locator("#blast")).to_contain_text(f"The team went on in {second.id}")


def test_the_principal_and_a_store_are_shown_as_such(page, proxy, files, tmp_path):
    tools = {"memory": {"url": files.url, "shared": True}}
    run = proxy.create_run(agents=["a", "b"], principal="user", edges=[], tools=tools)
    for agent in "ab":
        run.use_tool(agent, "memory").expect(200)
        run.ask(agent, "notes/x").expect(201)
    visit(page, run)
    expect(page.get_by_role("heading", name="2 agents")).to_be_visible()
    expect(button(page, "user, principal")).to_be_visible()
    button(page, "memory, store").locator(".body").click()
    expect(card(page, "Agent")).to_contain_text("Shared store")

    open_report(page, run, tmp_path / "report.html")
    expect(page.locator(".agent.principal")).to_contain_text("user")
    expect(page.locator(".agent.store")).to_contain_text("memory")
    expect(page.locator("#blast .blind")).to_contain_text("notes is not shared")
    expect(page.locator("#blast")).to_contain_text("memory store")


def test_a_flow_hold_shows_its_destinations_and_path(page, proxy, files, tmp_path):
    team = FlowTeam(proxy, files, onViolation="hold").expose("reader")
    team.run.send("reader", "actor").expect(202)
    team.run.messages("actor")
    assert not team.sends(["ev\u0456l@example.org", HOSTILE])
    visit(page, team.run)
    steps = ["reader by mail/read", "actor by reader"]
    exposed = card(page, "Exposed to untrusted data")
    expect(exposed).to_contain_text("That exposed reader, actor")
    expect(button(page, "actor, exposed")).to_be_visible()
    hold = card(page, "Waiting for you (1)")
    expect(hold).to_contain_text("asks to call mail/send")
    destinations = hold.get_by_role("list", name="Destinations")
    expect(destinations).to_contain_text("ev%D1%96l@example.org")
    expect(destinations).to_contain_text(HOSTILE)
    expect(hold.get_by_role("list", name="Exposure").get_by_role("listitem")).to_contain_text(steps)
    button(hold, "Approve").click()
    expect(page.get_by_role("dialog")).to_contain_text(HOSTILE)
    expect(page.locator("img[src=x]")).to_have_count(0)
    confirm(page, "Approve")
    assert team.sends(["ev\u0456l@example.org", HOSTILE])

    open_report(page, team.run, tmp_path / "report.html")
    expect(page.locator("#notes")).to_contain_text("reader by mail/read at entry 1")
    assert b"by mail/read" not in team.run.get("/report.html", entries=1).body
