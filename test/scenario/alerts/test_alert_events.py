"""Which events make an alert, a log line and a metric, and what an alert says."""

import json
import re

import pytest
from harness import Reply, wait_until
from harness.flow import FlowTeam
from harness.intents import THEFT, act, holds, resolve, trio

EVENTS = ["isolation", "restoration", "hold", "outage", "withdrawn_claim"]


def counts(proxy):
    return [proxy.metric(f'cordon_events_total{{event="{event}"}}') for event in EVENTS]


def test_an_isolation_and_the_agents_return_are_signed_sentences(proxy, hook):
    run = proxy.create_run(runId="monday", alias="support", alerts=[hook.settings()])
    seq = run.isolate("coder")["seq"]
    run.isolate("coder")
    run.admit("coder")
    back = run.restore("coder")["seq"]

    assert hook.events(2) == [("isolation", "coder"), ("restoration", "coder")]
    first, second = hook.taken
    assert first["text"] == (
        f"Agent `coder` was isolated by a decision (team `support`, run `monday`, entry {seq})."
    )
    assert first["data"].items() >= {"run": "monday", "alias": "support", "seq": seq}.items()
    assert second["data"]["seq"] == back
    assert hook.received[0].headers["Content-Type"] == "application/json"
    wait_until(lambda: proxy.metric("cordon_alerts_sent_total") == 2)
    assert run.state()["alerts"] == [
        {"endpoint": 0, "on": EVENTS, "signed": True, "pending": 0, "failures": 0}
    ]


@pytest.mark.flags("--log-format", "json")
def test_a_run_with_no_alerts_logs_and_counts_each_event_once(proxy):
    assert counts(proxy) == [0] * 5
    run = proxy.create_run(claims={"defendedThroughout": True})
    run.decide(isolate=["tester"], dry_run=True)
    seq = run.isolate("coder")["seq"]
    run = run.roll_over()
    run.write("fallback", failurePosture="fail_open", error="down", edges="complete")
    assert counts(proxy) == [1, 1, 0, 0, 1]
    proxy.restart()
    assert "alerts" not in run.state()
    assert counts(proxy) == [0] * 5

    lines = [json.loads(line) for line in proxy.log.splitlines() if '"event"' in line]
    assert [line["event"] for line in lines] == ["isolation", "withdrawn_claim", "restoration"]
    assert (lines[0]["agent"], lines[0]["seq"], lines[0]["level"]) == ("coder", seq, "warning")


def test_an_outage_tells_what_its_fallback_did_and_a_rollover_repeats_only_the_claim(
    proxy, hook, start_receiver
):
    inspector = start_receiver()
    inspector.reply = Reply(b"inspector's words", status=500)
    run = proxy.create_run(
        alerts=[hook.settings()],
        claims={"defendedThroughout": True, "detectorDriven": True},
        inspector={"url": inspector.url, "onFailure": {"failurePosture": "fail_open"}},
    )
    run.send("coder", "tester")
    successor = run.roll_over()
    successor.isolate("tester")

    assert [kind for kind, _ in hook.events(4)] == [
        *("outage", "withdrawn_claim", "withdrawn_claim", "isolation")
    ]
    outage, first, second, _ = (alert["data"] for alert in hook.taken)
    assert (outage["source"], outage["posture"]) == ("inspector", "fail_open")
    assert (first["run"], second["run"]) == (run.id, successor.id)
    assert first["claim"] == second["claim"] == "defendedThroughout"


def test_a_watchdogs_fallback_isolates(proxy, hook):
    edges = [["planner", "tester"], ["tester", "planner"]]
    watchdog = {"seconds": 1, "onFailure": {"edges": edges}}
    proxy.create_run(alerts=[hook.settings()], watchdog=watchdog)
    assert hook.events(2) == [("outage", None), ("isolation", "coder")]
    assert hook.taken[1]["data"]["cause"] == "fallback"


def test_a_rollover_that_takes_an_agents_last_edge_isolates_it(proxy, hook):
    run = proxy.create_run(alerts=[hook.settings()])
    run.roll_over(edges=[["planner", "tester"], ["tester", "planner"]])
    assert hook.events(1) == [("isolation", "coder")]
    assert hook.taken[0]["data"]["cause"] == "rollover"


def test_a_flow_hold_tells_nothing_that_the_agent_chose(proxy, hook, files):
    team = FlowTeam(proxy, files, {"alerts": [hook.settings()]}, onViolation="hold").expose()
    assert not team.sends("mallory@evil.test", body="the plans")

    assert hook.events(1) == [("hold", "actor")]
    assert hook.taken[0]["data"].items() >= {"hold": team.holds()[0]["id"], "kind": "flow"}.items()
    assert not re.search(b"mallory|plans|send", hook.bodies[0])


def test_a_swarms_hold_and_the_isolation_that_the_rule_then_makes(proxy, hook):
    run = trio(proxy, "internal", run={"alerts": [hook.settings()]})
    for _, agent, action in THEFT:
        act(run, agent, action)
    resolve(run, holds(run)[0]["id"], False).expect(200)

    wait_until(lambda: hook.total("isolation") == 3)
    assert hook.taken[0]["data"]["kind"] == "swarm"
    assert hook.taken[-1]["data"]["agents"] == ["A", "B", "C"]


def test_a_flood_of_holds_is_summarised_and_an_isolation_follows_it(proxy, hook, files):
    team = FlowTeam(proxy, files, {"alerts": [hook.settings()]}, onViolation="hold").expose()
    for number in range(60):
        assert not team.sends(f"{number}@evil.test")
    team.run.isolate("reader")

    wait_until(lambda: ("isolation", "reader") in hook.events(1))
    assert hook.total("hold") == counts(proxy)[2] == 60
    assert len(hook.taken) < 15
    assert hook.taken[-1]["type"] == "isolation"


def test_one_decision_makes_one_alert_that_names_its_target_first(proxy, hook):
    spokes = [f"agent-{number}" for number in range(300)]
    edges = [[spoke, "hub"] for spoke in spokes] + [["hub", spokes[0]]]
    run = proxy.create_run(agents=[*spokes, "hub"], edges=edges, alerts=[hook.settings()])
    run.isolate("hub")

    assert hook.events(1) == [("isolation", "hub")]
    assert hook.taken[0]["data"]["count"] == counts(proxy)[0] == 301
    assert re.match(r"There were 301 isolations of agents `hub`, .* others", hook.taken[0]["text"])


def test_names_stay_text_in_a_chat_channel(proxy, hook):
    names = ["<!channel>", "@here", "<http://x|y>", "[a](b)", "`*a*`", "a&b"]
    run = proxy.create_run(agents=[*names, "x", "y"], alerts=[hook.settings()])
    run.isolate(*names)

    hook.events(1)
    [alert] = hook.taken
    assert sorted(alert["data"]["agents"]) == sorted(names)
    assert not re.search(r"[<>]|@here|://|\]\(|&(?!amp;|lt;|gt;)", alert["text"])
    assert not re.search(r"[`*&@\[]", re.sub("`[^`]+`", "", alert["text"]))


def test_a_persons_decision_is_cited_and_an_ordinary_name_is_unaltered(proxy, hook):
    run = proxy.create_run(agents=["web_reader-2.eu", "x", "y"], alerts=[hook.settings()])
    seq = run.isolate("web_reader-2.eu", authority="on call", reason="a leak")["seq"]

    hook.events(1)
    assert hook.taken[0]["data"]["seq"] == seq
    assert hook.taken[0]["text"].startswith("Agent `web_reader-2.eu` was isolated")


def test_on_chooses_and_the_secret_is_optional(proxy, hook, start_receiver):
    chat = start_receiver()
    bare = hook.secret.removeprefix("whsec_").rstrip("=") + "\n"
    alerts = [hook.settings(secret=bare), {"url": chat.url + "\n", "on": ["restoration"]}]
    run = proxy.create_run(alerts=alerts)
    run.isolate("coder")
    run.restore("coder")

    assert len(hook.events(2)) == 2
    chat.wait_for(1)
    assert json.loads(chat.bodies[0])["type"] == "restoration"
    assert "webhook-signature" not in chat.received[0].headers


def test_bad_settings_name_their_cause_and_no_secret(proxy):
    url = "http://127.0.0.1:1/hush"
    for alerts, naming in [
        ([{"url": url, "on": ["isolated"]}], "withdrawn_claim"),
        ([{"url": url, "on": []}], "one or more"),
        ([{"url": url, "secret": "hush hush!"}], "base64"),
        ([{"url": url, "secret": "whsec_"}], "base64"),
        ([{"url": "ftp://hush"}], "http"),
        ([{"on": ["hold"]}], "url"),
        ([url], "object"),
        ({"url": url}, "list"),
        ([{"url": url}] * 9, "at most 8"),
    ]:
        answer = proxy.post_run(alerts=alerts).expect(400, "invalid_request", naming=naming)
        assert b"hush" not in answer.body
