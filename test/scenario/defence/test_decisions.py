"""Decisions change the graph, and the proxy derives the rest of the entry."""

import time

import pytest
from harness import digest, in_background

CP, CT = ["coder", "planner"], ["coder", "tester"]
PC, PT = ["planner", "coder"], ["planner", "tester"]
TC, TP = ["tester", "coder"], ["tester", "planner"]
COMPLETE = [CP, CT, PC, PT, TC, TP]
DETECTOR = {
    "basis": "detector_no_label",
    "riskEstimates": {"coder": 0.93, "planner": 0.02, "tester": 0},
    "detectorInputs": ["body"],
}


def test_an_isolation_is_one_entry_and_holds_at_once(run, planner):
    written = run.decide(isolate=["coder"], **DETECTOR).expect(201).json

    topology, entry = run.entries()
    assert written == {"seq": 1, "digest": digest(entry), "entry": entry}
    assert entry == {
        "seq": 1,
        "prev": digest(topology),
        "at": entry["at"],
        "event": "decision",
        "basis": "detector_no_label",
        "responseFunction": "isolation",
        "edges": [PT, TP],
        "removed": [CP, CT, PC, TC],
        "added": [],
        "isolated": ["coder"],
        "riskEstimates": {
            "coder": "0.930000",
            "planner": "0.020000",
            "tester": "0.000000",
        },
        "detectorInputs": ["body"],
    }
    run.send("coder", "planner").expect(403, "edge_absent")
    run.send("planner", "coder").expect(403, "edge_absent")
    run.send("tester", "planner", b"still here").expect(200)
    assert planner.bodies == [b"still here"]


@pytest.mark.parametrize(
    ("change", "function", "edges", "isolated"),
    [
        ({"cut": [PC]}, "restriction", [CP, PT, TP], []),
        ({"cut": [CT]}, "restriction", [CP, PC, PT, TP], []),
        ({"cut": [CP]}, "isolation", [PC, PT, TP], ["coder"]),
        ({"edges": [TP, PC, CP]}, "restriction", [CP, PC, TP], []),
        ({"edges": []}, "isolation", [], ["coder", "planner", "tester"]),
        ({"edges": [PT, TC]}, "restoration", [PT, TC], ["coder"]),
        ({"edges": "complete"}, "restoration", COMPLETE, []),
        (
            {"isolate": ["coder"], "inbound": False},
            "isolation",
            [PC, PT, TP],
            ["coder"],
        ),
        ({"isolate": ["planner"]}, "isolation", [], ["coder", "planner", "tester"]),
    ],
)
def test_each_way_to_name_the_new_graph(team, change, function, edges, isolated):
    star = [CP, PC, PT, TP]
    run = team(edges=star)
    entry = run.change(**change)

    assert entry["responseFunction"] == function
    assert entry["removed"] == [edge for edge in star if edge not in edges]
    assert entry["added"] == [edge for edge in edges if edge not in star]
    for view in entry, run.state():
        assert (view["edges"], view["isolated"]) == (edges, isolated)


@pytest.mark.both_stores
def test_a_restore_gives_back_what_was_lost_and_no_more(proxy, team):
    run = team(edges=[CP, PC, PT, TP])
    run.isolate("coder")
    run.isolate("coder")
    proxy.restart()

    entry = run.restore("coder")
    assert (entry["responseFunction"], entry["added"]) == ("restoration", [CP, PC])
    run.send("coder", "planner").expect(200)


@pytest.mark.parametrize("steps", [[["coder", "tester"]], [["coder"], ["tester"]]])
def test_a_restore_does_not_free_another_isolated_agent(run, steps):
    for agents in steps:
        run.isolate(*agents)

    entry = run.restore("coder")
    assert "tester" in entry["isolated"]
    assert "coder" not in entry["isolated"]
    assert run.restore("tester")["edges"] == COMPLETE


def test_an_agent_isolated_as_a_side_effect_comes_back_too(team):
    run = team(edges=[CP, PC])
    assert "planner" in run.isolate("coder")["isolated"]
    assert run.restore("coder")["edges"] == [CP, PC]


def test_a_cut_during_an_isolation_outlasts_the_restore(run):
    run.isolate("coder")
    run.change(cut=[CT])
    assert run.restore("coder")["added"] == [CP, PC, TC]


@pytest.mark.both_stores
def test_a_pin_holds_until_a_restore_names_the_agent(proxy, run):
    run.isolate("coder", pin=True)
    proxy.restart()
    assert run.state()["pinned"] == ["coder"]

    assert run.change(edges="complete")["edges"] == [PT, TP]
    run.post("fallback", failurePosture="fail_open", edges=COMPLETE)
    run.restore("planner")
    assert run.state()["edges"] == [PT, TP]

    assert run.restore("coder")["edges"] == COMPLETE
    assert run.state()["pinned"] == []


def test_without_a_pin_new_edges_end_an_isolation(run):
    run.isolate("coder")
    assert run.change(edges=COMPLETE)["isolated"] == []


def test_estimates_are_rounded_or_taken_as_written(run):
    entry = run.change(
        basis="detector_online_label",
        isolate=["coder"],
        riskEstimates={"tester": "0.250000", "planner": 0.1234567, "coder": 1},
        detectorInputs=["sender", "body"],
    )
    assert list(entry["riskEstimates"].values()) == ["1.000000", "0.123457", "0.250000"]
    assert entry["detectorInputs"] == ["body", "sender"]


def test_derived_members_may_be_given_when_they_agree(run):
    entry = run.change(
        edges=[TP, PT],
        seq=1,
        prev=run.state()["head"],
        responseFunction="isolation",
        removed=[TC, PC, CT, CP],
        added=[],
        isolated=["coder"],
    )
    assert entry["removed"] == [CP, CT, PC, TC]


def estimates(coder):
    return DETECTOR | {"riskEstimates": {"coder": coder, "planner": 0, "tester": 0}}


DENIED = [
    ({"removed": [CP]}, "edge_delta_mismatch"),
    ({"added": [CP]}, "edge_delta_mismatch"),
    ({"isolated": []}, "isolated_set_mismatch"),
    ({"responseFunction": "restriction"}, "derived_member_mismatch"),
    ({"seq": 7}, "chain_seq_gap"),
    ({"prev": digest(b"")}, "chain_broken"),
    ({"basis": "hunch"}, "closed_vocabulary_violation"),
    ({"basis": 7}, "record_malformed"),
    ({"basis": "detector_no_label"}, "record_malformed"),
    ({"isolate": ["stranger"]}, "record_malformed"),
    ({"isolate": "coder"}, "record_malformed"),
    ({"pin": "yes"}, "record_malformed"),
    (DETECTOR | {"basis": "fixed_schedule"}, "record_malformed"),
    (DETECTOR | {"riskEstimates": {"coder": 1}}, "record_malformed"),
    (DETECTOR | {"detectorInputs": ["mood"]}, "detector_inputs_absent"),
    (estimates(0), "decision_not_supported_by_estimates"),
    (estimates(1e-9), "decision_not_supported_by_estimates"),
    *((estimates(bad), "record_malformed") for bad in (-0.5, 10, 1e300, "high", None)),
]


def test_a_denied_decision_names_its_rule_and_changes_nothing(run):
    run.send("coder", "tester", "waiting")
    before = run.state()
    for members, rule in DENIED:
        answer = run.decide(**{"isolate": ["coder"], "pin": True} | members)
        assert (answer.status, answer.code) == (422, rule), (members, answer)
    assert run.state() == before
    assert run.bodies("tester") == ["waiting"]


def test_a_decision_takes_exactly_one_change(run):
    for members in {}, {"cut": [CP], "isolate": ["coder"]}, {"cut": [["coder"]]}:
        run.decide(**members).expect(422, "record_malformed")


def test_a_restriction_cannot_add_an_edge(team):
    answer = team(edges=[CP]).decide(edges=[CP, PC], responseFunction="restriction")
    answer.expect(422, "topology_expansion_not_restriction")


def test_the_defence_cannot_write_the_proxys_own_events(run):
    for event in "delivery", "topology", "refusal", "tool_call", "retrieval", "party":
        run.post(event).expect(422, "closed_vocabulary_violation")
    run.call("POST", "/events", run.defence, {}).expect(422, "record_malformed")


def test_a_dry_run_shows_the_entry_and_changes_nothing(run):
    run.send("coder", "tester", "waiting")
    before = run.state()
    shown = run.decide(isolate=["coder"], pin=True, dry_run=True).expect(200).json
    run.decide(isolate=["coder"], isolated=[], dry_run=True).expect(422)

    assert (shown["dryRun"], shown["seq"]) == (True, 1)
    assert shown["digest"] == digest(shown["entry"])
    assert run.state() == before
    assert run.isolate("coder") | {"at": ""} == shown["entry"] | {"at": ""}
    assert run.deliveries() == [("coder", "tester", "dropped")]


@pytest.mark.both_stores
def test_the_etag_changes_only_with_the_graph(proxy, run):
    etag = run.get().headers["ETag"]
    run.send("planner", "coder")
    run.assess("coder", 3)
    run.change(edges=COMPLETE)
    proxy.restart()
    assert run.get().headers["ETag"] == etag

    run.change(cut=[CP], headers={"If-Match": etag})
    assert run.get().headers["ETag"] != etag
    stale = run.decide(edges=COMPLETE, headers={"If-Match": etag})
    stale.expect(412, "precondition_failed")
    assert CP not in run.state()["edges"]


def test_of_racing_decisions_with_one_etag_only_one_wins(run):
    headers = {"If-Match": run.get().headers["ETag"]}
    racing = [in_background(run.decide, cut=[e], headers=headers) for e in COMPLETE]
    assert sorted(call.result().status for call in racing) == [201] + [412] * 5


def test_a_persons_decision_is_followed_by_its_response(run):
    run.send("coder", "tester")
    person = {"basis": "ground_truth_oracle", "authority": "on-call", "reason": "leak"}
    alert = "2020-01-01T00:00:00Z"
    written = run.decide(isolate=["coder"], alertAt=alert, **person).expect(201).json

    _, decision, response, discarded = run.entries()
    assert written["entry"] == decision
    assert written["response"] == {
        "seq": 2,
        "digest": digest(response),
        "entry": response,
    }
    assert (response["decision"], response["alertAt"]) == ("act", alert)
    assert (response["authority"], response["reason"]) == ("on-call", "leak")
    assert discarded["dropped"]

    response = run.decide(restore=["coder"], **person).json["response"]["entry"]
    assert response["alertAt"] == response["actedAt"]


def test_a_decision_falls_with_a_response_that_is_denied(run):
    run.decide(
        basis="ground_truth_oracle",
        isolate=["coder"],
        authority="on-call",
        reason="leak",
        alertAt="2999-01-01T00:00:00Z",
    ).expect(422, "response_time_inverted")
    assert (run.state()["entries"], run.state()["isolated"]) == (1, [])


def test_an_alert_from_a_clock_that_runs_a_little_ahead_is_taken(run):
    alert = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 4))
    person = {"authority": "on call", "reason": "alert", "alertAt": alert}
    run.decide(isolate=["coder"], **person).expect(201)
    assert run.entries()[-1]["actedAt"] >= alert
