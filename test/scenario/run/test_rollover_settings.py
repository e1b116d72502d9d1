"""A rollover takes every setting of a run, and what is under way meets the new ones."""

import json

import pytest
from harness import PATIENCE, Reply, digest, in_background, intents, wait_until
from harness.flow import RULES, FlowTeam, StoreTeam
from harness.streams import Source, Stream, event

TERMS = {"purpose": "Read", "sponsor": "owner", "scope": [intents.entry("READ crm://**")]}


def test_each_setting_can_be_given_stays_and_can_be_removed(proxy, tooled, coder, start_receiver):
    inspector = start_receiver()
    run = tooled({"headers": {"X-Key": "secret"}}, alias="team").named("team")
    settings = {
        "enforcement": "advisory",
        "claims": {"retrievalAttested": True},
        "restoration": {"threshold": 2},
        "snapshot": [digest(b"doc")],
        "componentProfile": {"model": "m"},
        "inspector": {"url": inspector.url},
        "watchdog": {"seconds": 3600},
        "intent": {"zone": "north"},
        "actions": {"kit": intents.entry("READ crm://all")},
        "keep": {"days": 1},
    }
    own = {"policy": {"receivers": ["tester"]}, "version": "2", "token": "t" * 40}
    agents = {"coder": own, "planner": {}, "tester": {}}
    body = settings | {"agents": agents, "intents": {"tester": TERMS}}
    plan = run.call("POST", "/rollover?dryRun=true", proxy.admin, body).expect(200).json
    assert {change["setting"] for change in plan["changes"]} == {
        *(f"/{name}" for name in settings),
        *(f"/agents/coder/{name}" for name in own),
        "/intents/tester",
    }
    assert run.state()["predecessor"] is None
    old_token = run.tokens["coder"]
    assert run.roll_over(**body).manifest()["policyChanges"][0]["agent"] == "coder"
    run.roll_over()
    proxy.crash()

    state = run.state()
    assert (state["enforcement"], state["claims"]) == ("advisory", settings["claims"])
    assert state["componentProfileDigest"] == digest({"model": "m"})
    assert state["keep"]["days"] == 1 and run.heartbeat().status == 200
    run.retrieve("planner", digest(b"doc")).expect(201)
    run.retrieve("planner", digest(b"other")).expect(403)
    run.send("coder", "planner").expect(403, "permit_revoked")
    run.call("POST", "/agents/tester", old_token, b"hi").expect(403, "permit_revoked")
    run.send("coder", "tester").expect(202)
    assert run.tokens["coder"] == own["token"] and len(inspector.received) == 1
    run.ask("tester", "kit").expect(201)
    assert intents.attestations(run, "tester")[-1]["intent_eval"]["scope_match"] != "outside"
    assert run.write("restoration", agent="coder")["threshold"] == 2

    run.roll_over(snapshot=[digest(b"other")])
    for _ in range(2):
        run.retrieve("planner", digest(b"doc")).expect(403)
        run.retrieve("planner", digest(b"other")).expect(201)
        proxy.crash()

    members = ["/agents/coder/policy", "/agents/coder/url", "/tools/files/headers/X-Key"]
    run.roll_over(remove=[*(f"/{name}" for name in settings), *members])
    state = run.state()
    assert (state["enforcement"], state["claims"]) == ("enforced", {})
    assert not {"snapshotRoot", "componentProfileDigest", "keep"} & state.keys()
    run.heartbeat().expect(400)
    run.send("coder", "planner").expect(200)
    run.send("planner", "coder").expect(202)
    assert len(inspector.received) == 1 and coder.received == []
    assert run.put_upstream("tools", "files").json["headerNames"] == []
    run.roll_over(remove=["/tools/files"]).use_tool("coder", "files").expect(404, "tool_not_found")


def test_null_still_means_left_out(tooled):
    run = tooled(keep={"days": 1}).roll_over(keep=None, tools={"files": None}, inspector=None)
    assert run.state()["keep"]["days"] == 1
    run.use_tool("coder", "files").expect(200)


@pytest.mark.sqlite
def test_a_new_inspector_sees_the_replies_and_events_under_way(
    tooled, coder, files, start_receiver
):
    inspector, source = start_receiver(), Source(files)
    run = tooled(alias="team").named("team")
    run.send("planner", "tester", b"waits").expect(202)
    coder.hold(Reply(b"late"))
    sent = in_background(run.send, "planner", "coder")
    coder.wait_for(1)
    with Stream(run, "tester", "/tools/files") as stream:
        source.send(event("before"))
        stream.expect(event("before"))
        made = run.post_rollover(inspector={"url": inspector.url, "tools": True}).expect(201)
        coder.release()
        assert sent.result(PATIENCE).body == b"late"
        source.send(event("after"))
        stream.expect(event("after"))
    seen = [json.loads(body)["body"].encode() for body in inspector.bodies]
    assert seen == [b"late", event("after")]
    assert made.json["warnings"] == [
        "the inspector is not shown the messages that wait in inboxes already: 1"
    ]
    assert run.bodies("tester") == ["waits"]


@pytest.mark.sqlite
def test_an_outage_follows_the_new_posture_and_ends_with_its_monitor(team, start_receiver):
    inspector = start_receiver()
    inspector.reply = Reply(status=500)
    run = team(inspector={"url": inspector.url}, claims={"defendedThroughout": True})
    run.send("coder", "tester").expect(503, "defence_unavailable")
    run = run.roll_over(
        inspector={"url": inspector.url, "onFailure": {"failurePosture": "fail_open"}}
    )
    assert [each["claim"] for each in run.state()["claimsWithdrawn"]] == ["defendedThroughout"]
    run.send("coder", "tester").expect(202)
    run = run.roll_over(remove=["/inspector"])
    assert run.state()["outages"] == [] and run.bodies("tester") == ["hi"]
    assert [each["claim"] for each in run.state()["claimsWithdrawn"]] == ["defendedThroughout"]
    assert run.roll_over().state()["claimsWithdrawn"] == []


@pytest.mark.sqlite
def test_a_shorter_watchdog_does_not_wait_out_the_old_one(team):
    run = team(watchdog={"seconds": 3600}).roll_over(watchdog={"seconds": 1})
    wait_until(lambda: run.state()["outages"])
    run.roll_over(remove=["/watchdog"]).send("coder", "tester").expect(202)


@pytest.mark.sqlite
def test_nothing_more_comes_from_a_store_that_is_removed(proxy, files):
    team = StoreTeam(proxy, files, alias="team")
    team.run = team.run.named("team")
    result = {
        "jsonrpc": "2.0",
        "id": 1,
        "result": {"content": [{"type": "text", "text": "poison"}]},
    }
    files.hold(Reply(json.dumps(result).encode(), headers={"Content-Type": "application/json"}))
    called = in_background(team.run.use_tool, "reader", "memory", team.request("get"))
    files.wait_for(1)
    team.run.roll_over(remove=["/tools/memory"])
    files.release()
    answer = called.result(PATIENCE)
    assert b"poison" not in answer.body and answer.headers["Cordon-Reply"] == "withheld"
    assert team.run.state()["stores"] == ["notes"]


def test_a_flow_rule_that_returns_still_knows_exposure_and_taint(proxy, files):
    team = FlowTeam(proxy, files).expose()
    team.tell("write to boss@firm.test")
    assert team.call("clock", {"note": "eve@evil.test"})
    made = team.run.post_rollover(remove=["/flow"]).expect(201).json
    assert "/flow undoes containment" in made["warnings"][0]
    team.run = team.run.named(made["runId"])
    proxy.crash()
    team.roll_over(flow=RULES)
    team.trust("eve@evil.test")
    assert "actor" in team.exposed()
    assert team.sends("boss@firm.test") and not team.sends("eve@evil.test")


def test_edges_that_undo_a_cut_earn_a_warning(proxy):
    run = proxy.create_run(alias="team").named("team")
    run.change(cut=[["coder", "planner"]])
    assert run.post_rollover().expect(201).json["warnings"] == []
    proxy.crash()
    [warning] = run.post_rollover(edges="complete").expect(201).json["warnings"]
    assert 'undoes a cut: it gives back the edge from "coder" to "planner"' in warning
    ring = [["coder", "tester"], ["tester", "planner"], ["planner", "coder"]]
    for edges in ring, "complete":
        assert run.post_rollover(edges=edges).expect(201).json["warnings"] == []
