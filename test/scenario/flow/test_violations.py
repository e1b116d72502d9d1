"""What becomes of a call that breaks the flow rule."""

import pytest
from harness import wait_until

EVE = "eve@evil.test"


@pytest.fixture
def team(flow):
    """Poison has come to the actor through the reader. A violation is held, as by default."""
    team = flow(onViolation=None).expose("reader")
    team.run.send("reader", "actor").expect(202)
    team.run.messages("actor")
    return team


def test_a_hold_gives_each_destination_in_doubt_and_the_path(team):
    entries = team.run.entries()
    assert not team.sends(f"a@example.com, {EVE}", body="see www.evil.test/\u202e")

    [hold] = team.holds()
    assert team.answer.headers["Cordon-Held"] == str(hold["id"])
    assert (hold["kind"], hold["agent"], team.run.entries()) == ("flow", "actor", entries)
    assert hold["subject"] == {
        "tool": "mail/send",
        "cause": "unvouched_destination",
        "destinations": [EVE, "www.evil.test/%E2%80%AE"],
        "path": [
            {"agent": "reader", "runId": team.run.id, "seq": 1, "via": "mail/read"},
            {"agent": "actor", "runId": team.run.id, "seq": 2, "via": "reader"},
        ],
    }


def test_a_destination_that_is_cut_short_says_so(team):
    assert not team.sends("bob@corp.test" + " " * 2000 + EVE)
    [shown] = team.holds()[0]["subject"]["destinations"]
    assert shown.split() == ["bob@corp.test", "[cut", "short]"]


@pytest.mark.both_stores
def test_approval_passes_that_one_call_and_vouches_for_nothing(proxy, team):
    assert not team.sends(EVE, body="a") and not team.sends(EVE, body="a")
    [hold] = team.holds()
    team.resolve(hold, approve=True)
    proxy.crash()
    team.roll_over()

    assert not team.sends(EVE, body="b") and not team.sends(EVE, "reader", body="a")
    assert team.sends(EVE, body="a")
    assert not team.sends(EVE, body="a")


def test_a_rejection_stands_and_costs_no_trust(team):
    terms = {
        "purpose": "mail",
        "sponsor": "user",
        "e_base": 90,
        "scope": [{"resource": "tool://**", "action_type": "EXECUTE"}],
    }
    team.run.call("PUT", "/intents/actor", team.run.defence, terms).expect(200)
    before = team.run.get("/trust/actor").json
    assert not team.sends(EVE)
    team.resolve(team.holds()[0], approve=False)

    assert not team.sends(EVE) and not team.sends(EVE) and team.holds() == []
    assert team.run.entries()[-1]["refusalReason"] == "unvouched_destination"
    assert team.run.get("/trust/actor").json == before


def test_a_hold_that_lapses_is_refused_once_and_may_be_asked_again(flow):
    team = flow({"intent": {"hold_seconds": 1}}, onViolation="hold").expose()
    assert not team.sends(EVE)
    wait_until(lambda: team.holds() == [])

    assert not team.sends(EVE) and team.holds() == []
    assert not team.sends(EVE) and "Cordon-Held" in team.answer.headers


def test_a_plain_call_cites_its_hold(flow, files):
    team = flow({"tools": {"pay": {"url": files.url}}}, sinks={"pay": ["to"]}, onViolation="hold")
    team.run.ask("actor", "web").expect(201)
    cited = {"Cordon-Held": team.run.use_tool("actor", "pay", {"to": EVE}).headers["Cordon-Held"]}
    team.resolve(team.holds()[0], approve=True)

    team.run.use_tool("actor", "pay", {"to": EVE}).expect(202)
    team.run.use_tool("actor", "pay", {"to": EVE}, "/more", headers=cited).expect(202)
    assert not files.received
    team.run.use_tool("actor", "pay", {"to": EVE}, headers=cited).expect(200)


def test_no_person_is_asked_about_a_call_that_is_refused_anyway(team):
    team.run.set_policy("actor", tools=[])
    assert not team.sends(EVE) and team.holds() == []


@pytest.mark.parametrize(("response", "passes"), [("observe", True), ("refuse", False)])
def test_the_calls_that_were_not_held_are_listed(flow, response, passes):
    team = flow(onViolation=response).expose()
    assert team.sends("a@example.com")

    assert team.sends(EVE) == passes

    [record] = team.run.get("/flow").expect(200).json["records"]
    assert (record["seq"], record["agent"], record["passed"]) == (3, "actor", passes)
    assert record["destinations"] == [EVE] and team.holds() == []
