"""PUT R/settings makes a team match a description, and undoes nothing that a defence has done."""

import copy
import json

import pytest
from harness import PATIENCE, digest, in_background, intents
from harness.safeguards import accept

NAMES = ("coder", "planner", "tester")
TERMS = {"purpose": "Read", "sponsor": "owner", "scope": [intents.entry("READ crm://**")]}


class Team:
    """`settings` stands for the team's file."""

    def __init__(self, proxy, **settings):
        agents = {name: {} for name in NAMES}
        self.settings = {"alias": "team", "agents": agents, "edges": "complete"} | settings
        self.settings = copy.deepcopy(self.settings)
        self.agents = self.settings["agents"]
        self.run = proxy.create_run(**self.settings).named("team")

    def apply(self, **changes):
        """Checks that the plan was true, and that the same request again does nothing."""
        settings = self.settings | changes
        plan = self.run.put_settings(settings, dry_run=True).expect(200).json
        done = self.run.put_settings(settings).expect(200).json
        again = self.run.put_settings(settings).expect(200).json
        assert all(plan[name] == done[name] for name in ("action", "changes", "kept"))
        assert (again["action"], again["changes"], again["runId"]) == ("none", [], done["runId"])
        self.run.tokens.update(done["tokens"]["agents"])
        self.changed = {change["setting"]: change["change"] for change in done["changes"]}
        self.kept = [each["setting"] for each in done["kept"]]
        return done

    def without(self, name):
        return self.apply(agents={key: own for key, own in self.agents.items() if key != name})

    def edges(self):
        return {tuple(edge) for edge in self.run.state()["edges"]}


def test_it_rolls_over_only_when_it_must(proxy, coder, files):
    team = Team(proxy, agents=list(NAMES), tools={"files": {"url": "http://127.0.0.1:1/"}})
    assert team.apply(claims={}, enforcement="enforced")["action"] == "none"
    first = team.run.state()["runId"]
    own = {"url": coder.url, "policy": {"budget": {"messages": 1}}, "token": "c" * 40}
    team.settings["agents"] = {"coder": own, "planner": None, "tester": {}}
    team.settings["tools"]["files"] = {"url": files.url, "headers": {"X-Key": "hush"}}
    team.settings["intents"] = {"tester": TERMS}
    done = team.apply()
    assert (done["action"], done["runId"]) == ("update", first)
    assert team.changed == {
        "/agents/coder/url": "added",
        "/agents/coder/policy": "added",
        "/agents/coder/token": "changed",
        "/tools/files/url": "changed",
        "/tools/files/headers/X-Key": "added",
        "/intents/tester": "added",
    }
    assert "hush" not in json.dumps(done) and len(team.run.manifest()["upstreamChanges"]) == 2
    proxy.crash()
    team.run.send("planner", "coder").expect(200)
    team.run.use_tool("planner", "files").expect(200)
    assert files.received[0].headers["X-Key"] == "hush"
    team.run.send("coder", "tester", b"waits").expect(202)
    intents.act(team.run, "tester", "WRITE crm://x").expect(403)
    trust = intents.trust(team.run, "tester")

    team.settings["agents"]["newcomer"] = {}
    team.settings["intents"]["newcomer"] = TERMS
    done = team.apply(snapshot=[digest(b"doc")], tools={})
    assert (done["action"], list(done["tokens"]["agents"])) == ("rollover", ["newcomer"])
    assert team.changed["/tools/files"] == "removed" and team.changed["/edges"] == "added"
    assert team.run.bodies("tester") == ["waits"]
    team.run.send("coder", "tester").expect(429, "budget_exhausted")
    intents.act(team.run, "newcomer", "WRITE crm://x").expect(403)
    after = intents.trust(team.run, "tester")
    assert (after["intent_id"], after["compliance_rate"]) == (trust["intent_id"], 0)


def test_a_cut_outlasts_its_edge_and_its_agent(proxy):
    team = Team(proxy)
    team.run.change(cut=[["coder", "planner"]])
    left = team.edges()
    done = team.apply()
    assert done["action"] == "none" and done["kept"][0]["edges"] == [["coder", "planner"]]
    team.apply(edges=[list(edge) for edge in left - {("planner", "coder")}])
    team.without("coder")
    proxy.crash()
    team.run.roll_over()
    team.apply(enforcement="advisory")
    assert team.edges() == left and team.kept == ["/enforcement", "/edges"]
    team.run.send("coder", "planner").expect(403, "edge_absent")
    team.run.change(edges="complete")
    assert team.apply()["kept"] == []


def test_a_cut_is_still_known_after_a_load_from_the_saved_state(proxy):
    names = [f"{number:0128}" for number in range(48)]
    team = Team(proxy, agents=names)
    for name in names[1:4]:
        cut = {"event": "decision", "basis": "fixed_schedule", "cut": [[names[0], name]]}
        team.run.call("POST", "/events", team.run.defence, cut).expect(201)
    proxy.restart()
    assert proxy.sql("SELECT count(*) FROM facts WHERE kind = 'saved-state'") == [(1,)]
    done = team.run.put_settings(team.settings).json
    assert (done["action"], len(done["kept"][0]["edges"])) == ("none", 3)


def test_a_line_that_stored_no_cuts_gains_no_edge_and_loses_no_policy(proxy):
    """That is a line which the release rolled over."""
    team = Team(proxy)
    team.run.change(cut=[["coder", "planner"]])
    team.run.set_policy("tester", tools=[])
    team.run.roll_over()
    proxy.stop()
    proxy.sql("DELETE FROM facts WHERE kind IN ('cuts', 'declarations')")
    proxy.start()
    team.agents["newcomer"] = {}
    team.apply()
    assert team.kept == ["/agents/tester/policy", "/edges"] and len(team.edges()) == 11


@pytest.mark.sqlite
def test_cuts_that_race_with_changes_all_stand(proxy):
    names = [f"agent{number}" for number in range(6)]
    team = Team(proxy, agents=names)
    cuts = [(one, other) for one in names for other in names[:3] if one != other]
    cutting = in_background(lambda: [team.run.change(cut=[edge]) for edge in cuts])
    for turn in range(12):
        team.run.put_settings(team.settings | {"agents": names + ["a"] * (turn % 2)}).expect(200)
    cutting.result(PATIENCE)
    team.apply()
    assert len(team.edges()) == 30 - len(cuts) and not team.edges() & set(cuts)


def test_an_isolated_agent_gains_nothing_until_it_is_restored(proxy):
    team = Team(proxy)
    team.run.isolate("coder")
    assert team.apply()["action"] == "none"
    team.apply(edges=[["planner", "tester"], ["tester", "planner"]])
    team.agents["a"] = {}
    team.apply()
    assert not [edge for edge in team.edges() if "coder" in edge]
    team.without("coder")
    proxy.crash()
    team.apply()
    assert team.run.state()["pinned"] == ["coder"] and "/agents/coder" in team.kept
    assert not [edge for edge in team.edges() if "coder" in edge]
    every = [[one, other] for one in team.agents for other in team.agents if one != other]
    team.apply(edges=[edge for edge in every if edge != ["coder", "a"]])
    team.run.restore("coder")
    assert len(team.edges()) == 11 and ("coder", "a") not in team.edges()
    assert team.apply()["kept"] == [] and len(team.edges()) == 12


def test_an_isolation_that_cut_no_edge_still_keeps_the_team_enforced(proxy):
    team = Team(proxy, edges=[["planner", "tester"], ["tester", "planner"]])
    team.run.isolate("coder", pin=True)
    assert team.apply(enforcement="advisory")["action"] == "none" and team.kept == ["/enforcement"]
    team.run.send("coder", "planner").expect(403, "edge_absent")


def test_no_revoked_token_comes_back(proxy):
    tokens = {name: name[0] * 40 for name in NAMES}
    team = Team(proxy, agents={name: {"token": token} for name, token in tokens.items()})
    run = team.run

    def is_refused(token):
        return run.call("GET", "/inbox", token).status in (401, 403)

    run.revoke("coder")
    run.rotate("planner", graceSeconds=3600)
    run.isolate("tester")
    team.agents["coder"]["token"] = "new" * 12
    team.apply()
    assert run.state()["revoked"] == ["coder"] and is_refused("new" * 12)
    run.post_rollover(agents=team.agents).expect(400, "invalid_request", "is revoked")
    team.apply(agents={"a": {}, "renamed": {"token": tokens["tester"]}})
    assert is_refused(tokens["tester"])
    proxy.crash()
    assert "coder" not in team.apply()["tokens"]["agents"]
    assert run.state()["revoked"] == ["coder"] and all(map(is_refused, tokens.values()))


def test_a_policy_of_the_defence_stays_until_it_is_taken_back(proxy):
    team = Team(proxy)
    declared, strict = {"receivers": ["planner", "tester"]}, {"receivers": ["planner"]}
    team.agents["coder"]["policy"] = declared
    team.apply()
    team.run.set_policy("coder", **strict)
    assert team.apply()["action"] == "none" and team.kept == ["/agents/coder/policy"]
    team.apply(agents={"coder": {"policy": strict}, "planner": {}, "a": {}})
    team.without("coder")
    proxy.crash()
    team.apply()
    team.run.restore("coder")
    team.run.send("coder", "tester").expect(403, "permit_revoked")
    team.run.set_policy("coder", **declared)
    team.agents["coder"] = {}
    assert team.apply()["kept"] == [] and team.run.policy("coder")["policy"] == {}

    team.run.set_policy("coder", **strict)
    agents = team.agents | {"coder": {"policy": declared}}
    assert "undoes containment" in team.run.post_rollover(agents=agents).json["warnings"][0]
    assert team.apply()["kept"] == [] and team.changed == {"/agents/coder/policy": "removed"}


def test_an_intent_is_amended_only_while_it_is_the_files_and_unbroken(proxy):
    rules = {"compliance_min_actions": 1}
    team = Team(proxy, intents=dict.fromkeys(NAMES, TERMS), intent=rules)
    intents.bind(team.run, "coder", "READ crm://one")
    intents.act(team.run, "tester", "WRITE crm://x").expect(403)
    assert intents.trust(team.run, "tester")["contract_status"] == "violated"
    team.settings["intents"] = dict.fromkeys(NAMES, TERMS | {"purpose": "More"})
    team.apply()
    assert team.changed == {"/intents/planner": "changed"}
    assert {"/intents/coder", "/intents/tester"} <= set(team.kept)
    assert intents.trust(team.run, "tester")["contract_status"] == "violated"
    team.apply(agents=["a", "planner"], intents={})
    assert team.kept == ["/intents/planner"]
    team.apply()
    assert team.run.state()["pinned"] == ["coder", "tester"]
    assert team.run.get("/intents/coder").json["scope"] == [intents.entry("READ crm://one")]


@pytest.mark.sqlite
def test_a_version_changes_with_the_file_unless_a_safeguard_binds_it(proxy):
    team = Team(proxy, agents={name: {"version": "1.0"} for name in NAMES})
    team.run.restart("tester")
    assert team.apply()["action"] == "none"
    accept(team.run, "limit_delegation", agents=["planner"])
    team.apply(agents={name: {"version": "2.0"} for name in NAMES})
    assert list(team.changed) == ["/agents/planner/version", "/agents/tester/version"]
    assert team.kept == ["/agents/coder/version", "/edges"]


def test_exposure_and_a_quarantine_stay(proxy, files):
    notes = {"url": files.url}
    team = Team(proxy, principal="user", tools={"notes": notes | {"shared": True}}, flow={})
    team.run.ask("coder", "web").expect(201)
    team.run.isolate("notes")
    team.settings["tools"]["notes"] = notes
    team.apply(flow=None)
    assert team.kept[:2] == ["/flow", "/tools/notes/shared"]
    team.apply(agents=["planner"], tools={}, flow=None)
    team.apply()
    state = team.run.state()
    assert [each["agent"] for each in state["exposed"]] == ["coder"]
    assert state["pinned"] == ["notes"]
    team.run.use_tool("planner", "notes").expect(403, "tool_refused")


@pytest.mark.sqlite
def test_a_bad_request_changes_nothing(proxy):
    team = Team(proxy, principal="user")
    team.run.send("coder", "tester").expect(202)
    before = team.run.state()
    policy = {"coder": {"policy": {"tools": []}}, "planner": {}}
    for changes, status in [
        ({"remove": []}, 400),
        ({"edges": None}, 400),
        ({"agents": None}, 400),
        ({"principal": None}, 400),
        ({"alias": "other"}, 400),
        ({"agents": {"coder": 1, "tester": []}}, 400),
        ({"tools": {"files": 1}}, 400),
        ({"agents": policy | {"tester": {"token": team.run.defence}}}, 400),
        ({"agents": policy | {"tester": {}}, "intents": {"coder": {}}}, 400),
        ({"agents": policy}, 409),
    ]:
        team.run.put_settings(team.settings | changes).expect(status)
    assert team.run.state() == before and team.run.policy("coder")["policy"] == {}
    team.run.seal().expect(200)
    team.run.put_settings(team.settings).expect(409, "run_sealed")
