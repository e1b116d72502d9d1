"""Acting on a run from the console, in Chromium."""

import json

import pytest
from console.driving import button, card, confirm, pick, restore_on_evidence, swarm, visit
from harness.browser import accessible
from harness.flow import FlowTeam
from harness.intents import act, bind, held, holds, trust
from harness.safeguards import accept
from playwright.sync_api import expect

pytestmark = [pytest.mark.plain, pytest.mark.slow]

SIGNED = {"authority": "Агата", "reason": "不審な転送 <b>"}


def test_a_preview_refreshes_and_is_not_acted_on_unseen(page, proxy):
    edges = [["hub", "x"], ["x", "hub"], ["x", "y"], ["y", "x"], ["y", "z"], ["z", "hub"]]
    run = proxy.create_run(agents=["hub", "x", "y", "z"], edges=edges)
    reason = "Агент пересылает письма наружу. " * 30 + "終"
    dialog, agent = page.get_by_role("dialog"), card(page, "Agent")
    visit(page, run)
    pick(page, "hub")
    button(page, "Isolate…").click()
    page.get_by_label("Your name").fill("山田")
    page.get_by_label("Reason").fill(reason)
    run.change(cut=[["x", "y"]])
    page.keyboard.press("Enter")
    expect(dialog.locator(".changed")).to_have_text(
        "It also cuts off x and z, who can speak to no one else."
    )
    expect(button(dialog, "Isolate")).to_be_disabled()
    assert run.state()["isolated"] == []
    button(dialog, "I have read it again").click()
    run.change(cut=[["y", "x"]])  # This changes the graph, and no effect of the act.
    confirm(page, "Isolate")
    expect(card(page, "Acts").locator("blockquote")).to_have_text(reason)
    expect(card(page, "Acts")).to_contain_text("山田, with the defence\u2019s token")

    pick(page, "z")
    expect(agent).to_contain_text("Lost its last edge")
    button(page, "Isolate…").click()
    confirm(page, "Isolate", **SIGNED)
    pick(page, "hub")
    button(page, "Restore…").click()
    expect(dialog).to_contain_text("It also frees x,")
    accessible(page)
    confirm(page, "Restore", **SIGNED)
    assert run.state()["isolated"] == ["y", "z"]
    expect(card(page, "Acts").locator("strong")).to_have_text(
        ["Restored hub.", "Isolated z.", "Isolated hub."]
    )


def test_many_holds_hide_nothing_and_an_approval_shows_all(page, proxy, files):
    team = FlowTeam(proxy, files, onViolation="hold").expose()
    mail = {"body": "Привет,\n" + "x" * 700, "amount": 2**60 + 1}
    for number in range(55):
        assert not team.sends(f"thief{number}@evil.example", **mail)
    waiting, dialog = card(page, "Waiting for you (55)"), page.get_by_role("dialog")
    visit(page, team.run)
    pick(page, "actor")
    expect(button(page, "Isolate…")).to_be_in_viewport()
    expect(waiting).to_contain_text("50 of 55 are listed")
    button(waiting, "List more").click()
    expect(button(waiting, "Approve")).to_have_count(55)
    waiting.get_by_role("searchbox").fill("thief54")
    button(waiting, "Approve").click()
    expect(dialog.locator("dd")).to_have_text(["thief54@evil.example", *map(str, mail.values())])
    for told in "asks to call mail/send", "No one has vouched for", "it lapses at", "exactly this":
        expect(dialog).to_contain_text(told)
    accessible(page)
    confirm(page, "Approve", **SIGNED)
    expect(card(page, "Acts")).to_contain_text("Approved hold 55: actor's call of mail/send.")
    assert team.sends("thief54@evil.example", **mail)
    assert json.loads(team.server.received[-1].body)["params"]["arguments"]["amount"] == 2**60 + 1


def test_each_condition_shows_with_its_way_back(page, proxy):
    run = proxy.create_run(
        agents=["a", "b", "c"], intent={"compliance_min_actions": 1, "decay_seconds": 86_400}
    )
    bind(run, "a", {"description": "Read"}, e_base=70)
    held(act(run, "a", "READ git://app/x"))
    run.revoke("a")
    run.write("fallback", failurePosture="fail_closed", edges=[["a", "b"], ["b", "a"], ["c", "a"]])
    agent, dialog = card(page, "Agent"), page.get_by_role("dialog")
    visit(page, run)
    button(page, "Reject").click()
    expect(dialog).to_contain_text("Its tier falls from analyst to hibernation")
    confirm(page, "Reject")
    pick(page, "a")
    expect(agent.get_by_role("list", name="Conditions").locator(".badge")).to_have_text(
        ["Token revoked", "Contract violated", "In hibernation", "Edges cut by a fallback"]
    )
    expect(agent).not_to_contain_text("Connected")

    button(page, "New token…").click()
    expect(dialog).to_contain_text("a is still stopped. Contract violated")
    confirm(page, "Make the token", **SIGNED)
    run.tokens["a"] = dialog.get_by_label("Token").input_value()
    confirm(page, "Close")
    for opener, verb in ("Renew contract…", "Renew"), ("Reconnect…", "Reconnect"):
        button(page, opener).click()
        confirm(page, verb, **SIGNED)
    button(page, "Restore on evidence…").click()
    confirm(page, "Isolate first", **SIGNED)
    restore_on_evidence(page)
    expect(agent).to_contain_text("Connected now")
    assert len(run.state()["edges"]) == 6
    held(act(run, "a", "READ git://app/y"))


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
    button(page, "Lift cap…").click()
    expect(page.get_by_role("dialog")).to_contain_text("Only an intent with a higher e_base")
    confirm(page, "Lift the cap", **SIGNED)
    after = trust(release, "coder")
    assert not after["chain_sealed"] and not after["tier_capped"]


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
