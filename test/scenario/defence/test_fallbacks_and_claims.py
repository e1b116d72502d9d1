"""A true event is always recorded, and the claim that it disproves is withdrawn."""

import pytest

PAIR = [["coder", "planner"], ["planner", "coder"]]
NOON = "2025-06-01T12:00:00Z"


def withdrawn(run):
    """Withdrawn claims by seq. The record must make all the others, and no more."""
    state = run.state()
    claims = {item["claim"]: item["seq"] for item in state["claimsWithdrawn"]}
    assert run.export().record["claims"] == state["claims"]
    assert not claims.keys() & state["claims"].keys()
    return claims


def test_failing_closed_never_adds_an_edge(team):
    run = team(edges=PAIR)
    wanted = [["planner", "coder"], ["tester", "coder"]]
    entry = run.write("fallback", failurePosture="fail_closed", edges=wanted, error="x")

    assert entry["edges"] == run.state()["edges"] == [["planner", "coder"]]
    assert entry["error"] == "x"
    run.send("coder", "planner").expect(403)
    run.send("tester", "coder").expect(403)


def test_a_fallback_keeps_the_graph_by_default(team):
    run = team(edges=PAIR, claims={"defendedThroughout": True})
    entry = run.write("fallback", failurePosture="fail_closed")
    assert (entry["edges"], entry["error"]) == (PAIR, "")
    assert withdrawn(run) == {}


@pytest.mark.both_stores
def test_failing_open_withdraws_defended_throughout(proxy, team):
    run = team(edges=PAIR, claims={"defendedThroughout": True, "channelsClosed": True})
    run.write("fallback", failurePosture="fail_open", edges="complete")
    run.send("tester", "coder").expect(200)
    run.write("fallback", failurePosture="fail_open", edges=PAIR)

    assert withdrawn(run) == {"defendedThroughout": 1}
    assert run.state()["claims"] == {"channelsClosed": True}
    proxy.crash()
    assert withdrawn(run) == {"defendedThroughout": 1}


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("posture", "edges", "lost"),
    [
        ("fail_open", PAIR, ["defendedThroughout"]),
        ("fail_open", "complete", ["defendedThroughout"]),
        ("fail_closed", "complete", []),
    ],
)
def test_an_outage_without_an_entry_still_counts(proxy, team, posture, edges, lost):
    run = team(edges=edges, claims={"defendedThroughout": True})
    answer = run.post("fallback", failurePosture=posture, error="detector down")
    assert answer.expect(200).json["entry"] is None
    assert list(withdrawn(run)) == lost

    proxy.crash()
    assert run.state()["entries"] == 1
    assert list(withdrawn(run)) == lost


def test_a_dry_run_withdraws_nothing(team):
    run = team(edges=PAIR, claims={"defendedThroughout": True})
    for edges in PAIR, "complete":
        run.post("fallback", failurePosture="fail_open", edges=edges, dry_run=True).expect(200)
    assert withdrawn(run) == {}


def test_a_fallback_needs_a_known_posture(run):
    run.post("fallback").expect(422, "record_malformed")
    answer = run.post("fallback", failurePosture="fail_safe")
    answer.expect(422, "closed_vocabulary_violation")


@pytest.mark.both_stores
def test_the_gate_goes_on_gating_after_its_claim_is_withdrawn(proxy, team):
    run = team(claims={"restorationGated": True})
    run.isolate("coder")
    run.write("fallback", failurePosture="fail_open", edges="complete")
    assert withdrawn(run) == {"restorationGated": 2}

    run.isolate("coder")
    run.decide(restore=["coder"]).expect(422, "reenable_without_restoration")
    proxy.restart()
    run.decide(restore=["coder"]).expect(422, "reenable_without_restoration")


def test_failing_open_without_freeing_anyone_keeps_the_gate_claim(team):
    run = team(edges=PAIR, claims={"restorationGated": True})
    run.write("fallback", failurePosture="fail_open", edges=[*PAIR, ["coder", "tester"]])
    assert withdrawn(run) == {}


@pytest.mark.both_stores
def test_a_late_act_is_recorded_and_withdraws_the_bound(proxy, team):
    run = team(claims={"responseBoundSeconds": 60})
    run.write("response", decision="act", alertAt=NOON, actedAt="2025-06-01T12:01:00Z")
    run.write("response", decision="escalate", alertAt=NOON, authority="a", reason="b")
    assert withdrawn(run) == {}

    run.write("response", decision="act", alertAt=NOON, actedAt="2025-06-01T12:01:01Z")
    assert withdrawn(run) == {"responseBoundSeconds": 3}
    proxy.crash()
    assert withdrawn(run) == {"responseBoundSeconds": 3}


def test_a_persons_late_decision_still_takes_effect(team):
    run = team(claims={"responseBoundSeconds": 60})
    person = {"basis": "ground_truth_oracle", "authority": "on-call", "reason": "leak"}
    assert run.isolate("coder", alertAt=NOON, **person)["isolated"] == ["coder"]
    assert withdrawn(run) == {"responseBoundSeconds": 2}


def test_detector_driven_is_claimed_once_a_decision_supports_it(team):
    run = team(claims={"detectorDriven": True})
    detector = {"basis": "detector_no_label", "detectorInputs": ["body"]}
    level = {"coder": 0.5, "planner": 0.5, "tester": 0.5}
    run.isolate("tester")
    run.change(cut=[], riskEstimates=level, **detector)
    assert list(withdrawn(run)) == ["detectorDriven"]

    run.isolate("coder", riskEstimates=level | {"coder": 0.9}, **detector)
    assert withdrawn(run) == {}
    assert run.state()["claims"] == {"detectorDriven": True}
    assert run.export(entries=3).record["claims"] == {}


def test_a_snapshot_has_the_claims_of_its_time(team):
    run = team(edges=PAIR, claims={"defendedThroughout": True})
    run.write("fallback", failurePosture="fail_open", edges="complete")
    assert run.export(entries=1).record["claims"] == {"defendedThroughout": True}
    assert run.export(entries=2).record["claims"] == {}


@pytest.mark.both_stores
@pytest.mark.parametrize("seconds", [0, 2**31, 10**15, 2**53 - 1])
def test_a_large_integer_stays_exact(proxy, team, seconds):
    run = team(claims={"responseBoundSeconds": seconds})
    proxy.restart()
    for path in "", "/record.json":
        bound = run.get(path).json["claims"]["responseBoundSeconds"]
        assert repr(bound) == str(seconds)


def test_a_bound_that_the_format_cannot_hold_is_refused(proxy):
    for seconds in 2**53, 2**53 + 1, 10**30, 1.5:
        proxy.post_run(claims={"responseBoundSeconds": seconds}).expect(422)


def test_a_response_has_defaults_and_takes_any_rfc_3339_time(run):
    entry = run.write("response", decision="act")
    assert entry["alertAt"] == entry["actedAt"] == entry["at"]
    assert entry["authority"] == entry["reason"] == ""

    times = {
        "alertAt": "2025-06-01T14:30:00+02:30",
        "actedAt": "2025-06-01T12:00:00.25Z",
    }
    entry = run.write("response", decision="act", **times)
    assert entry["alertAt"] == entry["actedAt"] == NOON


def test_a_response_that_the_rules_deny_names_the_rule(run):
    person = {"authority": "on-call", "reason": "false alarm"}
    for decision, members, rule in [
        ("continue", {"authority": "on-call"}, "decision_without_authority"),
        ("escalate", {"reason": "unsure"}, "decision_without_authority"),
        ("act", {"actedAt": NOON}, "response_time_inverted"),
        ("act", {"alertAt": "2025-02-30T00:00:00Z"}, "record_malformed"),
        ("act", {"alertAt": "yesterday"}, "record_malformed"),
        ("continue", {"actedAt": NOON, **person}, "record_malformed"),
        ("ignore", person, "closed_vocabulary_violation"),
    ]:
        run.post("response", decision=decision, **members).expect(422, rule)
    assert run.state()["entries"] == 1
