"""Tracing in the console: back to where an exposure began, and forward from there."""

import itertools

import pytest
from console.driving import button, card, deliver, origin, pick, visit
from harness.browser import accessible
from harness.flow import FlowTeam
from harness.tracing import make_line
from playwright.sync_api import expect

pytestmark = [pytest.mark.plain, pytest.mark.slow]

HOSTILE = "<img src=x onerror=alert(1)>"


def items(page, name):
    return card(page, "Agent").get_by_role("list", name=name, exact=True).get_by_role("listitem")


def traces_of(page):
    """A list that gains each trace that the page asks for."""
    asked = []
    page.on("request", lambda request: "/trace?" in request.url and asked.append(request.url))
    return asked


def test_an_exposure_leads_back_to_an_earlier_run_and_forward_again(page, proxy, files):
    first = FlowTeam(proxy, files, {"edges": "complete", "keep": {"days": 1}}).run
    call = first.ask("reader", HOSTILE).expect(201).json["seq"]
    last = first.roll_over()
    deliver(last, "reader", "actor")
    last.restart("reader")
    visit(page, last, last.auditor)
    exposed, agent = card(page, "Exposed to untrusted data"), card(page, "Agent")
    began = f"reader called {HOSTILE} at entry {call} of {first.id}"
    expect(exposed).to_contain_text(began)
    button(exposed, "actor").click()
    expect(items(page, "Exposure")).to_have_text([began, "actor got it from reader at entry 1"])
    expect(agent).to_contain_text("Blast radius: 0 of 2")
    expect(agent).to_contain_text("Whom it reached before this run is not counted")
    expect(agent).not_to_contain_text("source")
    accessible(page)

    # Looking at a step keeps the path. Going back from an entry is as of that entry.
    button(agent, "entry 1").click()
    expect(card(page, "Entry 1")).to_be_visible()
    expect(items(page, "Exposure")).to_have_count(2)
    button(card(page, "Entry 1"), "Trace back").click()
    expect(agent).to_contain_text("A later restart cleared it")
    page.reload()
    expect(items(page, "Exposure")).to_have_text([began])
    agent.get_by_role("link", name="Trace forward from the beginning").click()
    expect(agent).to_contain_text("0 of 2 other members, and 1 more after the rollover")
    expect(agent).to_contain_text(f"The team is still at work in {last.id}")
    expect(items(page, "Later paths")).to_have_text([f"reader → actor at entry 1 of {last.id}"])
    expect(items(page, "Exposure")).to_have_text([f"reader called {HOSTILE} at entry {call}"])


def test_a_trace_crosses_rollovers_both_ways_and_names_what_it_cannot_see(page, proxy):
    first, _, third, last = make_line(proxy)
    for name in "cz":
        last.ask(name, HOSTILE).expect(201)
    page.goto(f"{origin(proxy)}#run={last.id}&agent=c&token={last.auditor}")
    agent = card(page, "Agent")
    expect(agent).to_contain_text("This run has no flow rule")
    button(agent, "Who could have reached it?").click()
    expect(items(page, "Could have reached it")).to_have_text([f"a in {first.id}", "b"])
    expect(items(page, "Blind spots going back")).to_have_count(2)
    agent.get_by_role("link", name="a", exact=True).click()
    expect(agent).to_contain_text("1 of 2 other agents, and 1 more after the rollover")
    expect(items(page, "Later paths")).to_have_text([f"a → b → c at entry 1 of {last.id}"])
    expect(items(page, "Blind spots")).to_contain_text(
        [f"{HOSTILE} is not shared, and was used by c and z", "notes is not shared"]
    )
    third.call("DELETE", "", proxy.admin).expect(204)
    page.goto(f"{origin(proxy)}#run={first.id}&agent=a&token={proxy.admin}")
    expect(agent).to_contain_text(f"went on in {third.id}, which is deleted")


def test_a_trace_is_asked_for_once_and_says_when_it_is_not_the_whole_truth(page, proxy):
    names = [f"n{i:02}" for i in range(15)]
    run = proxy.create_run(agents=names, edges="complete")
    for sender, receiver in itertools.pairwise(names[:14]):
        deliver(run, sender, receiver)
    asked = traces_of(page)
    visit(page, run)
    pick(page, "n00")
    agent = card(page, "Agent")
    expect(agent).to_contain_text("Blast radius: 13 of 14")
    button(agent, "Show the other 1").click()
    button(agent, "8 more").click()
    expect(items(page, "Paths").last).to_have_text(f"{' → '.join(names[:14])} at entry 13")

    page.get_by_role("slider", name="Entry").fill("0")
    expect(agent).to_contain_text("Blast radius: 0 of 14")
    expect(agent).to_contain_text("only up to entry 0, which is in the past")
    button(page, "Latest").click()
    deliver(run, "n13", "n14")
    expect(agent).to_contain_text("The run has gone on since, by 1 entry")
    assert len(asked) == 1

    page.route("**/trace?*", lambda route: route.abort(), times=1)
    button(agent, "Trace again").click()
    expect(agent).to_contain_text("The trace failed")
    button(agent, "Trace again").first.click()
    expect(agent).to_contain_text("Blast radius: 14 of 14")
    expect(agent.locator(".trace .notice")).to_have_count(0)
    run.send("n00", "n14").expect(202)
    expect(agent).to_contain_text("1 message waits in the team")
    assert len(asked) == 3


def test_a_hold_leads_back_after_its_agent_was_restarted(page, proxy, files):
    team = FlowTeam(proxy, files, onViolation="hold").expose("actor")
    assert not team.sends("eve@example.org")
    team.run.restart("actor")
    visit(page, team.run)
    button(card(page, "Waiting for you (1)"), "Trace back").click()
    expect(items(page, "Exposure")).to_have_text(["actor called mail/read at entry 1"])
    button(page, "Show the latest").click()
    expect(card(page, "Agent")).to_contain_text("knows of no exposure of actor now")


def test_a_long_exposure_shows_its_gap(page, proxy):
    names = [f"n{i:02}" for i in range(18)]
    run = proxy.create_run(agents=names, principal="user", edges="complete", flow={})
    run.ask("n00", "browse").expect(201)
    for sender, receiver in itertools.pairwise(names):
        deliver(run, sender, receiver)
    page.goto(f"{origin(proxy)}#run={run.id}&agent=n17&token={run.auditor}")
    expect(items(page, "Exposure")).to_contain_text(
        ["n00 called browse", "did not keep the steps from n00 to n02", "n03 got it from n02"]
    )
