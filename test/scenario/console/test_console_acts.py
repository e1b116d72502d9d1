"""Acting on a run from the console, in Chromium."""

import pytest
from assure.test_safeguards import accept
from console.driving import button, card, confirm, pick, restore_on_evidence, swarm, visit
from harness.intents import act, bind, held, holds, trust
from playwright.sync_api import expect

pytestmark = pytest.mark.plain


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
