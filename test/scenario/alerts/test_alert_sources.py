"""Each way in which an event can happen gives one alert, one log line and one count."""

import json
from collections import Counter

import pytest
from harness import Reply, wait_until
from harness.intents import THEFT, act, bind, held, opinion, trio
from harness.safeguards import AGENTS, accept

EVENTS = ["isolation", "restoration", "hold", "outage", "withdrawn_claim"]
WITHOUT_CODER = [["planner", "tester"], ["tester", "planner"]]
NOON = "2025-06-01T12:00:00Z"
WAYS = {}


def way(*expected):
    """Registers a story with the events that it makes, each as "type what"."""
    return lambda story: WAYS.setdefault(story.__name__, (story, list(expected)))


@way("isolation decision")
def the_trust_rule(proxy, _mock, **members):
    run = proxy.create_run(**members)
    bind(run, "coder", "READ crm://co/**", e_base=90, r0=0.7)
    act(run, "coder", "DELETE vault://keys/all").expect(403)
    return run


@way(*["isolation decision"] * 3)
def the_swarm_rule(proxy, _mock, **members):
    run = trio(proxy, run=members)
    for _, agent, action in THEFT:
        act(run, agent, action)
    return run


@way("isolation decision", "restoration decision")
def a_cut_and_a_new_edge(proxy, _mock, **members):
    run = proxy.create_run(**members)
    run.change(cut=[["coder", "planner"]])
    run.change(cut=[["coder", "tester"]])
    run.change(edges="complete")
    return run


@way("isolation fallback", "withdrawn_claim restorationGated", "restoration fallback")
def fallbacks_past_the_gate(proxy, _mock, **members):
    run = proxy.create_run(claims={"restorationGated": True}, **members)
    run.write("fallback", failurePosture="fail_closed", error="down", edges=WITHOUT_CODER)
    run.write("fallback", failurePosture="fail_open", error="down", edges="complete")
    return run


@way("withdrawn_claim defendedThroughout")
def failing_open_with_no_entry(proxy, _mock, **members):
    run = proxy.create_run(edges=WITHOUT_CODER, claims={"defendedThroughout": True}, **members)
    for _ in range(2):
        run.post("fallback", failurePosture="fail_open", error="down").expect(200)
    return run


@way("withdrawn_claim responseBoundSeconds")
def late_responses(proxy, _mock, **members):
    run = proxy.create_run(claims={"responseBoundSeconds": 60}, **members)
    for _ in range(2):
        run.write("response", decision="act", alertAt=NOON)
    return run


@way()
def a_detector_that_has_yet_to_earn_its_claim(proxy, _mock, **members):
    run = proxy.create_run(claims={"detectorDriven": True}, **members)
    level = {"coder": 0.5, "planner": 0.5, "tester": 0.5}
    for estimates in level, level | {"coder": 0.9}, level:
        run.change(
            cut=[], riskEstimates=estimates, basis="detector_no_label", detectorInputs=["body"]
        )
    return run


@way("outage inspector", "isolation fallback")
def the_inspector(proxy, mock, **members):
    mock.reply = Reply(status=500)
    inspector = {"url": mock.url, "onFailure": {"edges": WITHOUT_CODER}}
    run = proxy.create_run(inspector=inspector, **members)
    for _ in range(2):
        run.send("planner", "tester")
    return run


@way("isolation rollover")
def a_rollovers_edges(proxy, _mock, **members):
    return proxy.create_run(**members).roll_over(edges=WITHOUT_CODER)


@way("hold scope")
def a_scope_in_words(proxy, mock, **members):
    mock.reply = opinion("outside", 0.6, confidence=0.5)
    run = proxy.create_run(intent={"evaluator": {"url": mock.url}}, **members)
    bind(run, "coder", {"description": "The accounts"})
    assert len({held(act(run, "coder", "READ crm://co/contacts/1")) for _ in range(2)}) == 1
    return run


@way("hold approval")
def an_approval(proxy, _mock, **members):
    run = proxy.create_run(agents=AGENTS, **members)
    accept(run, "require_human_approval")
    assert len({held(act(run, "coder", "READ crm://co/1")) for _ in range(2)}) == 1
    return run


@way("hold checkpoint")
def a_checkpoint(proxy, _mock, **members):
    run = proxy.create_run(agents=AGENTS, **members)
    accept(run, "add_checkpoint", after=0)
    assert len({held(run.send("coder", "tester")) for _ in range(2)}) == 1
    return run


def described(kind, members):
    [what] = (members[name] for name in ("cause", "kind", "source", "claim") if name in members)
    return f"{kind} {what}"


def counts(proxy):
    return +Counter({e: proxy.metric(f'cordon_events_total{{event="{e}"}}') for e in EVENTS})


@pytest.mark.flags("--log-format", "json")
@pytest.mark.parametrize("name", WAYS)
def test_it_is_told_once_and_not_again_after_a_reload_or_a_rollover(
    proxy, hook, start_receiver, name
):
    story, expected = WAYS[name]
    run = story(proxy, start_receiver(), alerts=[hook.settings()])
    assert counts(proxy) == Counter(each.split()[0] for each in expected)

    proxy.restart()
    run = run.roll_over()
    wait_until(lambda: run.state()["alerts"][0]["pending"] == 0)
    assert not counts(proxy)
    proxy.stop()
    lines = [json.loads(line) for line in proxy.log.splitlines() if '"event"' in line]
    assert [described(line["event"], line) for line in lines] == expected
    assert expected == [
        described(alert["type"], alert["data"])
        for alert in hook.taken
        for _ in range(alert["data"]["count"])
    ]
    assert not any(word in body for body in hook.bodies for word in (b"://", b"kit"))
