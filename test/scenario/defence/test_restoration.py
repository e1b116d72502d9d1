"""An isolated agent comes back on evidence: a restart, then a good external score."""

import pytest
from harness import digest

GATED = {"restorationGated": True}


@pytest.fixture
def gated(team):
    """A gated run in which coder is isolated."""
    run = team(claims=GATED)
    run.isolate("coder")
    return run


def ask(run, agent="coder"):
    return run.write("restoration", agent=agent)


def assert_kept_out(run):
    for change in {"restore": ["coder"]}, {"edges": "complete"}:
        run.decide(**change).expect(422, "reenable_without_restoration")
    run.send("coder", "planner").expect(403, "edge_absent")


@pytest.mark.both_stores
def test_the_way_back(proxy, gated):
    assert_kept_out(gated)
    gated.restart("coder")
    evidence = [gated.restart("coder")]
    gated.assess("coder", 9)
    evidence.append(gated.assess("coder", 4))
    proxy.restart()

    entry = ask(gated)
    rule = {"rule": "restart-then-external-score-below", "threshold": 5}
    assert (entry["admitted"], entry["threshold"]) == (True, 5)
    assert sorted(entry["evidence"]) == sorted(map(digest, evidence))
    assert entry["ruleDigest"] == digest(rule)
    gated.send("coder", "planner").expect(403)

    proxy.restart()
    gated.restore("coder")
    gated.send("coder", "planner").expect(200)
    assert gated.export().record["claims"] == GATED


STEPS = {
    "restart": lambda run: run.restart("coder"),
    "good": lambda run: run.assess("coder", 0),
    "borderline": lambda run: run.assess("coder", 5),
    "bad": lambda run: run.assess("coder", 9),
    "unscored": lambda run: run.assess("coder", None),
    "self-praise": lambda run: run.assess("coder", 0, token=run.tokens["coder"]),
    "self-blame": lambda run: run.assess("coder", 10, token=run.tokens["coder"]),
    "other-restart": lambda run: run.restart("tester"),
    "other-good": lambda run: run.assess("tester", 0),
    "ask": ask,
}


def play(run, story):
    for step in story.split():
        STEPS[step](run)


@pytest.mark.parametrize(
    "story",
    [
        "",
        "restart",
        "good",
        "good restart",
        "restart borderline",
        "restart unscored",
        "restart self-praise",
        "restart bad self-praise",
        "restart good bad",
        "restart good restart",
        "other-restart good",
        "restart other-good",
    ],
)
def test_evidence_that_does_not_admit(gated, story):
    play(gated, story)
    assert not ask(gated)["admitted"]
    assert_kept_out(gated)


@pytest.mark.both_stores
@pytest.mark.parametrize("later", ["restart", "good", "bad"])
def test_later_evidence_voids_an_unused_admission(proxy, gated, later):
    gated.admit("coder")
    play(gated, later)
    assert_kept_out(gated)
    proxy.restart()
    assert_kept_out(gated)


def test_the_agents_own_word_and_other_agents_void_nothing(gated):
    play(gated, "restart good self-blame ask self-blame other-restart other-good")
    assert gated.restore("coder")["isolated"] == []


def test_evidence_from_before_the_isolation_never_admits(team):
    run = team(claims=GATED)
    play(run, "restart good")
    assert not ask(run)["admitted"]
    run.isolate("coder")
    assert not ask(run)["admitted"]


def test_an_admission_is_used_once(gated):
    gated.admit("coder")
    gated.restore("coder")
    gated.isolate("coder")
    assert_kept_out(gated)
    assert not ask(gated)["admitted"]


@pytest.mark.both_stores
def test_the_run_sets_the_threshold(proxy, team):
    run = team(restoration={"threshold": 2})
    proxy.restart()
    run.isolate("coder")
    run.restart("coder")
    for score, admitted in (2, False), (1, True):
        run.assess("coder", score)
        entry = ask(run)
        assert (entry["admitted"], entry["threshold"]) == (admitted, 2)


def test_the_defence_cannot_dictate_an_admission(gated):
    play(gated, "restart bad")
    for members in {"admitted": True}, {"threshold": 10}, {"ruleDigest": digest(b"")}:
        gated.post("restoration", agent="coder", **members).expect(422)
    assert not gated.write("restoration", agent="coder", admitted=False)["admitted"]


def test_an_agent_that_starts_isolated_must_pass_the_gate(team):
    run = team(claims=GATED, edges=[["planner", "tester"], ["tester", "planner"]])
    run.decide(edges="complete").expect(422, "reenable_without_restoration")
    run.admit("coder")
    assert run.change(edges="complete")["isolated"] == []


def test_an_agent_isolated_as_a_side_effect_must_pass_the_gate_too(team):
    pair = [["coder", "planner"], ["planner", "coder"]]
    run = team(claims=GATED, edges=pair)
    run.isolate("coder")
    run.admit("coder")
    assert run.restore("coder")["edges"] == [["coder", "planner"]]
    run.admit("planner")
    assert run.restore("planner")["edges"] == pair


def test_a_restart_hashes_its_configuration_and_derives_remediated(run):
    restart = {"agent": "coder", "memoryCleared": True, "configBefore": "caf\u00e9"}
    hashed = digest("caf\u00e9".encode())
    same = run.write("restart", configAfter=hashed, **restart)
    changed = run.write("restart", configAfter="new", **restart)

    assert same["configBefore"] == same["configAfter"] == hashed
    assert changed["configAfter"] == digest(b"new")
    assert (same["remediated"], changed["remediated"]) == (False, True)


def test_an_assessment_has_defaults(run):
    scored, unscored = run.assess("coder", 3), run.write("assessment", agent="coder")
    assert (scored["availability"], scored["witness"]) == ("scored", "EXTERNAL")
    assert (unscored["availability"], unscored["score"]) == ("no_output", None)


def test_an_agents_own_assessment_is_self_witnessed_whatever_it_says(run):
    entry = run.assess("coder", 0, witness="EXTERNAL", token=run.tokens["coder"])
    assert entry["witness"] == "SELF"


def test_evidence_that_the_rules_deny_names_the_rule(run):
    restart = {"memoryCleared": True, "configBefore": "a", "configAfter": "a"}
    for event, members, rule in [
        ("restart", restart | {"remediated": True}, "remediation_not_evidenced"),
        ("restart", restart | {"memoryCleared": False}, "restart_memory_not_cleared"),
        ("restart", {"configBefore": "a", "configAfter": "b"}, "record_malformed"),
        ("restart", {"memoryCleared": True}, "record_malformed"),
        (
            "assessment",
            {"score": 0, "availability": "no_output"},
            "missing_score_coerced",
        ),
        ("assessment", {"availability": "scored"}, "score_missing_unflagged"),
        ("assessment", {"score": 11}, "record_malformed"),
        ("assessment", {"score": "3"}, "record_malformed"),
        ("assessment", {"witness": "FRIEND"}, "closed_vocabulary_violation"),
        ("restoration", {"agent": "stranger"}, "record_malformed"),
    ]:
        run.post(event, **{"agent": "coder"} | members).expect(422, rule)
    run.post("assessment", agent="coder", score=2.5).expect(422)
    assert run.state()["entries"] == 1
