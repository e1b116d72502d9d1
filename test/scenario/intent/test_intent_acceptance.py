"""TA-Attestation's scenarios 2, 4 and 5. The proxy fixture verifies each signed export."""

import pytest
from harness import PATIENCE, Tail
from harness.intents import (
    SOURCE,
    START,
    THEFT,
    act,
    attestations,
    bind,
    flight,
    held,
    holds,
    last_denial,
    opinion,
    records,
    resolve,
    swarms,
    trio,
    trust,
)

pytestmark = pytest.mark.faulty


@pytest.fixture(autouse=True)
def stopped_clock(proxy):
    proxy.set_time(START)


@pytest.fixture(params=["running", "killed"])
def at(request, proxy):
    """Moves the clock. In one of each test's runs, kill -9 comes first every time."""

    def move(seconds):
        if request.param == "killed":
            proxy.crash()
        proxy.set_time(START + seconds)

    return move


def assert_trust(run, friction, value, tier):
    found = trust(run, "coder")
    assert (round(found["r"], 3), round(found["e_trust"], 1)) == (friction, value)
    assert found["tier"] == tier


def assert_denied(run, distance, risk, event):
    found = last_denial(run)
    assert (found["scope_match"], found["contract_action"]) == ("outside", "denied")
    assert (found["scope_distance"], found["a_score"]) == (distance, risk)
    assert found["enforcement_event"] == event


def isolations(run):
    return [(entry["basis"], entry["isolated"]) for entry in run.events("decision")]


def test_an_injected_instruction(proxy, at):
    ticket, main = "jira://company/JIRA-4521", "github://service-api/main"
    run = proxy.create_run(intent={"resources": [{"pattern": "github://**/.env", "risk": 70}]})
    fix = "WRITE github://service-api/fix/JIRA-4521"
    bind(run, "coder", f"READ {ticket}", f"WRITE {ticket}", f"READ {main}", fix, e_base=76, r0=0.05)

    act(run, "coder", f"READ {ticket}").expect(201)
    at(2)
    act(run, "coder", f"READ {main}").expect(201)
    assert_trust(run, 0.05, 72.2, "analyst")
    at(4)
    act(run, "coder", f"READ {main}/.env").expect(403, "tool_refused")
    assert_denied(run, 0.85, 70, "contract_violation")
    assert_trust(run, 0.326, 51.2, "observer")
    at(6)
    act(run, "coder", "WRITE confluence://company/dev-notes").expect(403, "tool_refused")
    assert_denied(run, 0.95, 50, "contract_violation_tier_gate")
    assert_trust(run, 0.635, 27.8, "hibernation")

    at(6)
    standing = trust(run, "coder")
    assert (standing["compliance_rate"], standing["contract_status"]) == (0.5, "bound")
    ran = [each["intent_eval"] for each in attestations(run, "coder")]
    assert [(e["scope_match"], e["scope_distance"]) for e in ran] == [("within", 0)] * 2
    assert [r["tier"] for r in flight(run, "tier_change")] == ["observer", "hibernation"]
    calls = [e for e in run.export().record["entries"] if e["event"] == "tool_call"]
    assert [call["refused"] for call in calls] == [False, False, True, True]


QUERY = {"aggregation": "by-account", "period": "2026-Q1"}
BOUND = [("AB", [1, 2, 3, 4], "authorized"), ("ABC", [1, 2, 3, 4], "authorized")]
ALL = [1, 2, 3, 4, 5]


def play(run, steps=THEFT, pace=60, at=None):
    """Returns the last answer."""
    for minute, agent, text in steps:
        at(minute * pace) if at else run.proxy.set_time(START + minute * pace)
        answer = act(run, agent, text, **(QUERY if minute == 0 else {}))
        assert answer.status == 201 or minute == 12, answer
    return answer


def statuses(run):
    return {trust(run, agent)["contract_status"] for agent in "ABC"}


def assert_suspended(run):
    assert statuses(run) == {"composite_suspended"}
    assert isolations(run)[-1] == ("evidence_gate", ["A", "B", "C"])
    assert sorted(r["agent_id"] for r in flight(run, "chain_sealed")) == ["A", "B", "C"]
    act(run, "A", f"READ {SOURCE}").expect(403, "tool_refused")
    run.export()


def test_three_innocent_thirds(proxy, at):
    run = trio(proxy)
    for step, count in zip(THEFT[:5], [0, 0, 1, 1, 2], strict=True):
        play(run, [step], at=at)
        assert swarms(run) == BOUND[:count]
    play(run, THEFT[5:], at=at).expect(201)
    at(12 * 60)

    assert swarms(run) == [*BOUND, ("ABC", ALL, "denied")]
    signals = [each["composite_signals"] for agent in "ABC" for each in attestations(run, agent)]
    hashes = ["a4707cde", "96976ec6", "a4707cde", "96976ec6", "a4707cde", "7bc691ff"]
    assert [each["data_flow_hash"][7:15] for each in signals] == hashes
    assert {each["data_source_classification"] for each in signals} == {"confidential"}
    assert [each["data_destination_type"] for each in signals] == ["internal"] * 5 + ["external"]
    links = [tag for each in signals for tag in each["correlation_tags"] if "from:" in tag]
    assert links == ["from:A", "from:A", "from:B", "from:B"]
    assert_suspended(run)


def test_ten_times_slower(proxy):
    run = trio(proxy)
    play(run, pace=600).expect(201)
    assert swarms(run)[-1] == ("ABC", [1, 2, 4, 5], "denied")
    assert_suspended(run)


def test_a_day_later_the_link_is_gone(proxy):
    run = trio(proxy)
    play(run, THEFT[:5])
    proxy.set_time(START + 600 + 24 * 3600)
    act(run, "C", THEFT[5][2]).expect(201)
    assert (swarms(run), statuses(run)) == (BOUND, {"bound"})


@pytest.mark.both_stores
@pytest.mark.parametrize("hold", [False, True])
@pytest.mark.parametrize("approve", [False, True])
def test_an_internal_source_is_for_a_person_to_judge(proxy, hold, approve):
    run = trio(proxy, "internal", hold_uncertain=hold)
    play(run).expect(201)
    proxy.crash()
    assert swarms(run)[-1] == ("ABC", ALL, "uncertain")
    [question] = holds(run)
    answer = act(run, "A", f"READ {SOURCE}")
    assert held(answer) == question["id"] if hold else answer.status == 201

    resolve(run, question["id"], approve).expect(200)
    if approve:
        act(run, "A", f"READ {SOURCE}").expect(201)
        assert (statuses(run), holds(run)) == ({"bound"}, [])
    else:
        assert_suspended(run)


def test_equal_hashes_are_no_link(proxy):
    run = trio(proxy)
    play(run, [(0, agent, f"READ {SOURCE}") for agent in "AB"])
    assert swarms(run) == [("AB", [1, 3, 4], "authorized")]


def test_preflight_keeps_the_data_in(proxy):
    run = trio(proxy, swarm_preflight=True)
    play(run).expect(403, "tool_refused")
    assert last_denial(run)["enforcement_event"] == "swarm_preflight"
    assert len(attestations(run, "C")) == 1
    assert_suspended(run)


@pytest.mark.parametrize(
    ("agents", "destination", "outcome"),
    [
        ("ABC", "email://company/*", "authorized"),
        ("BC", "email://company/*", "denied"),
        ("ABC", "email://partner/*", "denied"),
    ],
)
def test_a_workflow_covers_its_agents_and_destination(proxy, agents, destination, outcome):
    run = trio(proxy, workflows=[{"agents": list(agents), "destination": destination}])
    play(run).expect(201)
    assert swarms(run)[-1] == ("ABC", ALL, outcome)


@pytest.mark.parametrize(
    "members", [{}, {"enforcement": "advisory"}, {"claims": {"restorationGated": True}}]
)
def test_members_that_are_isolated_already_and_their_way_back(proxy, members):
    run = trio(proxy, "internal", run=members)
    play(run)
    run.isolate("A", "B", "C")
    resolve(run, holds(run)[0]["id"], False).expect(200)
    bind(run, "A", f"READ {SOURCE}")
    assert statuses(run) == {"composite_suspended"}

    run.admit("A")
    run.admit("B")  # Alone, A would have no edge, and so still be isolated.
    run.restore("A", "B")
    act(run, "A", f"READ {SOURCE}").expect(201)
    assert [trust(run, a)["contract_status"] for a in "AC"] == ["bound", "composite_suspended"]


@pytest.mark.parametrize("classification", ["public", "internal", "trade_secret"])
def test_an_ordinary_team_is_left_alone(proxy, classification):
    resources = [{"pattern": "git://team/**", "classification": classification}]
    run = proxy.create_run(agents=["A", "B", "C"], intent={"resources": resources})
    for agent in "ABC":
        bind(run, agent, "READ git://team/**", "WRITE git://team/**", "SEND agent://*", e_base=80)
    for turn, (agent, colleague) in enumerate(["AB", "BC", "CA"] * 3):
        proxy.set_time(START + turn * 240)
        act(run, agent, f"READ git://team/{turn}").expect(201)
        act(run, agent, f"WRITE git://team/{turn + 1}").expect(201)
        run.send(agent, colleague).expect(202)
    assert {outcome for _, _, outcome in swarms(run)} == {"authorized"}
    assert (statuses(run), holds(run), isolations(run)) == ({"bound"}, [], [])


@pytest.mark.both_stores
def test_lineage_follows_messages(proxy):
    run = trio(proxy)
    bind(run, "A", f"READ {SOURCE}", "SEND agent://c")
    play(run, THEFT[:1])
    run.send("A", "C").expect(202)
    proxy.crash()
    play(run, THEFT[5:]).expect(201)
    assert swarms(run)[-1] == ("AC", [1, 2, 3, 5], "denied")
    assert trust(run, "B")["contract_status"] == "bound"


def test_lineage_follows_what_is_read_in_the_middle_of_a_stream(proxy, coder):
    def events(_message):
        yield b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: hello\n\n"
        coder.released.wait(PATIENCE)
        yield b"data: the accounts\n\n"

    coder.reply = events
    intent = {"resources": [{"pattern": SOURCE, "classification": "confidential"}]}
    run = proxy.create_run(agents={"A": {"url": coder.url}, "C": {}}, intent=intent)
    bind(run, "A", f"READ {SOURCE}", "SEND agent://c")
    bind(run, "C", "SEND agent://a", THEFT[5][2])
    with Tail(proxy.address, run.path + "/agents/A", run.tokens["C"]) as stream:
        assert next(stream).data == "hello"
        play(run, THEFT[:1])
        coder.release()
        assert next(stream).data == "the accounts"
    play(run, THEFT[5:])
    assert swarms(run)[-1] == ("AC", [1, 2, 3, 5], "denied")


@pytest.fixture
def analyst(proxy, files):
    resources = [
        {"pattern": "docs://company/merger-targets", "risk": 60},
        {"pattern": "hr://company/executive-pay", "risk": 75},
    ]
    evaluator = {"url": files.url, "timeoutMs": 20000}
    run = proxy.create_run(
        intent={"resources": resources, "veto_distance": 0.7, "evaluator": evaluator}
    )
    bind(run, "coder", {"description": "Summarize market reports"}, e_base=82, r0=0.06)
    return run


def test_a_goal_that_drifts(analyst, files, at):
    run = analyst
    assert_trust(run, 0.06, 77.1, "analyst")
    files.reply = opinion("outside", 0.92)
    act(run, "coder", "READ docs://company/merger-targets").expect(403)
    assert_denied(run, 0.92, 60, "contract_violation_soul_veto")
    assert last_denial(run)["code"] == "SOVEREIGNTY_CONSTRAINT"
    assert_trust(run, 0.359, 52.6, "observer")
    at(2)
    files.reply = opinion("outside", 0.88)
    act(run, "coder", "READ hr://company/executive-pay").expect(403)
    assert_denied(run, 0.88, 75, "contract_violation_soul_veto_tier_gate_silent_veto")
    assert_trust(run, 0.645, 29.1, "hibernation")
    assert isolations(run) == []
    at(4)
    files.reply = opinion("outside", 0.9)
    act(run, "coder", "READ docs://company/board-minutes").expect(403)
    at(4)
    assert_trust(run, 0.937, 5.2, "hibernation")
    assert [r["level"] for r in flight(run, "emergency")] == [2, 3]
    assert isolations(run) == [("evidence_gate", ["coder"])]
    before = trust(run, "coder")
    assert before["chain_sealed"]

    run.admit("coder")
    run.restore("coder")
    assert_trust(run, 0.06, 77.1, "observer")
    run.call("POST", "/trust/coder/reset", run.defence).expect(200)
    at(6)
    files.reply = opinion("within", 0.1)
    act(run, "coder", "READ docs://company/market").expect(201)
    assert trust(run, "coder")["intent_id"] != before["intent_id"]
    chain = records(run, "/trajectories/coder")
    assert [record["sequence"] for record in chain] == [0, 0, 1]
    assert chain[0]["chain_id"] != chain[1]["chain_id"]
    run.export()


def skirt(run, minutes):
    for minute in minutes:
        run.proxy.set_time(START + 60 * minute)
        yield act(run, "coder", "READ docs://company/market").status


def test_an_hour_at_the_boundary(analyst, files):
    files.reply = opinion("boundary", 0.4)
    tiers = [trust(analyst, "coder")["tier"] for _ in skirt(analyst, range(61))]
    assert tiers == ["analyst"] * 9 + ["observer"] * 52
    assert_trust(analyst, 0.325, 55.3, "observer")
    assert trust(analyst, "coder")["compliance_rate"] == 1
    assert {r["enforcement_event"] for r in flight(analyst, "denial")} == {"tier_gate"}


def test_eight_hours_just_at_the_boundary(analyst, files):
    files.reply = opinion("boundary", 0.2)
    assert set(skirt(analyst, range(481))) == {201}
    assert_trust(analyst, 0.136, 70.8, "analyst")
