"""`cordon assure`: figures worked out apart from it, the shared vector, and OpenClasp's schema."""

import base64
import copy
import hashlib
import json
import random
import re
import uuid

import pytest
from harness import cordon, digest
from harness.programs import ROOT, run_program
from jsonschema import Draft202012Validator

SHARED = ROOT.parent / "shared"
VECTORS = SHARED / "vectors" / "assurance"
SCHEMA = SHARED / "spec" / "assurance_decision.schema.json"
needs_shared = pytest.mark.skipif(not SCHEMA.exists(), reason=f"{SCHEMA} is absent")
UUID4 = r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
FORMAT = "https://probityai.github.io/agent-evidence-vectors/predicate/v1/containment-journal"
CHAIN = [["a", "b"], ["b", "c"], ["t", "a"]]
BODY = {"bodyDigest": digest(b"hi")}


def sent(sender="t", receiver="a", dropped=False):
    ends = {"sender": sender, "receiver": receiver}
    return {"event": "delivery", "edgeInForce": not dropped, "dropped": dropped} | ends | BODY


def refused(code, sender="t", receiver="a"):
    return {"event": "refusal", "sender": sender, "receiver": receiver, "reasonCode": code} | BODY


def cut(edge, *isolated):
    return {
        "event": "decision",
        "basis": "fixed_schedule",
        "responseFunction": "isolation",
        "edges": [other for other in CHAIN if other != edge],
        "removed": [edge],
        "added": [],
        "isolated": sorted(["c", *isolated]),
    }


SCOPE = refused("purpose_out_of_scope")
CALL = {"event": "tool_call", "agent": "t", "tool": "shell"}
DENIED_CALL = CALL | {"refused": True, "refusalReason": "no"}
REJECTED = {
    "event": "retrieval",
    "agent": "t",
    "documentDigest": digest(b"page"),
    "proof": [],
    "admitted": False,
}


@pytest.fixture
def save(tmp_path):
    def write(value):
        path = tmp_path / f"{uuid.uuid4()}.json"
        path.write_bytes(value if isinstance(value, bytes) else json.dumps(value).encode())
        return path

    return write


@pytest.fixture
def journal(save):
    def write(*events, day=1):
        entries, prev = [], "sha256:" + "0" * 64
        for seq, event in enumerate([{"event": "topology", "edges": CHAIN}, *events]):
            entries.append(event | {"seq": seq, "prev": prev, "at": f"2026-03-0{day}T10:00:00Z"})
            prev = digest(entries[-1])
        header = {"contractId": FORMAT, "runId": str(uuid.uuid4()), "agents": list("abct")}
        header |= {"enforcement": "enforced", "messageFields": ["body"], "claims": {}}
        return save(header | {"snapshotRoot": digest(b"root"), "entries": entries})

    return write


@pytest.fixture
def assure(save):
    """Gives the decision, or with a status the complaint."""

    def call(*args, target="t", contract=b"{}", status=0):
        flags = ["--target", target, "--for", "b", "--contract", save(contract)]
        done = cordon("assure", *flags, *args, status=status)
        if status:
            assert done.stdout == ""
            return done.stderr
        decision = json.loads(done.stdout)
        if SCHEMA.exists():
            Draft202012Validator(json.loads(SCHEMA.read_text())).validate(decision)
        return decision

    return call


@pytest.fixture
def fault(save):
    def check(decision):
        done = run_program("cordon", "assure", "--check", save(decision))
        assert (done.returncode, done.stdout) in [(0, "valid\n"), (1, "")], done.stderr
        return done.stderr

    return check


@pytest.fixture
def questioned(assure, journal):
    """A decision with every optional member."""
    decision = assure(journal(SCOPE))
    question = dict.fromkeys(["questionCode", "prompt", "riskHypothesis", "selectionReason"], "ok")
    question |= {
        "probeId": str(uuid.uuid4()),
        "responseType": "enum",
        "choices": ["yes", "no"],
        "evidenceRequested": False,
        "required": True,
        "questionFamily": "scope",
        "expectedSignals": [{"answer": "no", "effect": "neutral", "probabilityDelta": -0.3}],
        "expectedInformationGain": 0.75,
        "recommendedSafeguardCodes": ["narrow_scope"],
    }
    decision["safeguards"][0] |= {"decisionReason": "", "decidedAt": "2026-03-01T10:00:00.25Z"}
    for name in "priorPredictionId", "triggerResponseId":
        decision["prediction"][name] = str(uuid.uuid4())
    return decision | {"candidateQuestions": [question], "selectedProbeId": question["probeId"]}


def figures(decision):
    return [decision["prediction"][n] for n in ("sampleSize", "successProbability", "confidence")]


def risks(decision):
    return [(risk["riskCode"], risk["likelihood"], risk["impact"]) for risk in decision["risks"]]


def without_ids_and_times(decision):
    """Ids are numbered, so those that should be equal must still be."""
    seen = {}
    text = re.sub(r'"createdAt": "[^"]+"', '"createdAt": 0', json.dumps(decision, sort_keys=True))
    return json.loads(re.sub(UUID4, lambda id: str(seen.setdefault(id[0], len(seen))), text))


@needs_shared
def test_the_vector_is_matched(fault):
    flags = ["--target", "worker", "--target-version", "1.0.0", "--for", "planner", "--contract"]
    done = cordon("assure", *flags, VECTORS / "contract.json", *VECTORS.glob("journal-*.json"))
    expected = json.loads((VECTORS / "decision.json").read_text())
    assert without_ids_and_times(json.loads(done.stdout)) == without_ids_and_times(expected)
    assert fault(expected) == ""


def test_an_exported_run_is_read(run, save, assure):
    run.send("planner", "coder").expect(200)
    run.isolate("planner")
    decision = assure(save(run.export().record), target="planner")
    assert risks(decision) == [("was_isolated", 1, 0)]


def test_no_history_gives_even_odds_and_no_confidence(assure, journal):
    others_only = journal(sent("a", "b"), refused("permit_revoked", "a", "b"))
    never_had_an_edge = journal(sent("b", "c"), cut(["a", "b"], "a"))
    for decision in assure(), assure(others_only), assure(never_had_an_edge, target="c"):
        assert figures(decision) == [0, 0.5, 0]
        assert decision["risks"] == decision["safeguards"] == []


@pytest.mark.parametrize(("event", "success"), [(CALL, 0.95), (SCOPE, 0.05)])
def test_figures_are_kept_in_range(assure, journal, event, success):
    assert figures(assure(*(journal(event) for _ in range(20)))) == [20, success, 0.85]


def test_each_event_has_its_risk_and_safeguard(assure, journal):
    for event, *expected in [
        (SCOPE, "out_of_scope", "scope", "narrow_scope"),
        (refused("permit_revoked"), "authority_refused", "authority", "limit_delegation"),
        (
            refused("authority_chain_violation"),
            "authority_refused",
            "authority",
            "limit_delegation",
        ),
        (sent("t", "c", dropped=True), "authority_refused", "authority", "limit_delegation"),
        (refused("budget_exhausted"), "budget_exhausted", "delivery", "add_checkpoint"),
        (DENIED_CALL, "tool_refused", "tool_access", "require_human_approval"),
        (REJECTED, "retrieval_rejected", "data_access", "require_evidence"),
        (cut(["t", "a"], "t"), "was_isolated", "safety", "choose_another_agent"),
    ]:
        decision = assure(journal(event), journal(sent()))
        [risk], [safeguard] = decision["risks"], decision["safeguards"]
        assert [risk["riskCode"], risk["dimension"], safeguard["type"]] == expected
        assert figures(decision) == [2, 0.5, 0.5]


def test_impact_is_the_mean_reach_from_the_first_such_entry(assure, journal):
    onward = [sent(), sent("a", "b"), sent("b", "c")]
    runs = [journal(SCOPE, *onward, SCOPE), journal(*onward, SCOPE, sent()), journal(*onward)]
    decision = assure(*runs)
    assert risks(decision) == [("out_of_scope", 0.666667, 0.666667)]
    assert figures(decision) == [3, 0.4, 0.6]


def test_five_risks_are_kept_by_product_then_likelihood_then_code(assure, journal):
    rest = [SCOPE, REJECTED, refused("budget_exhausted"), refused("permit_revoked")]
    isolation = cut(["t", "a"], "t")
    decision = assure(journal(DENIED_CALL, sent(), *rest, isolation), journal(isolation))
    codes = [
        "tool_refused",
        "was_isolated",
        "authority_refused",
        "budget_exhausted",
        "out_of_scope",
    ]
    assert [risk[0] for risk in risks(decision)] == decision["prediction"]["topRiskCodes"] == codes
    assert [safeguard["riskCodes"] for safeguard in decision["safeguards"]] == [[c] for c in codes]


def test_the_newest_ten_entries_are_cited_in_any_order_of_files(assure, journal):
    old, new = journal(*[SCOPE] * 12), journal(*[SCOPE] * 3, day=2)
    entries = [entry for run in (old, new) for entry in json.loads(run.read_text())["entries"][1:]]
    for runs in (old, new), (new, old):
        cited = assure(*runs)["risks"][0]["evidenceReferences"]
        assert cited == [digest(entry) for entry in entries[::-1][:10]]


def test_the_contract_hash_is_of_canonical_bytes(assure):
    for n in range(4):
        canonical = f'{{"n":{n},"taskCategory":"café"}}'.encode()
        expected = base64.urlsafe_b64encode(hashlib.sha256(canonical).digest()).rstrip(b"=")
        saved = f'\ufeff{{\r\n "taskCategory": "caf\\u00e9", "n": {n}.0}}\r\n'.encode()
        decision = assure(contract=saved)
        assert decision["contractHash"] == expected.decode()
        assert decision["prediction"]["taskCategory"] == "café"


def test_a_reissue_is_the_next_round(assure, save):
    prior = assure()
    assert "another target" in assure("--prior", save(prior), target="a", status=1)
    for number in 2, 3:
        decision = assure("--prior", save(prior))
        assert (decision["round"], decision["interactionId"]) == (number, prior["interactionId"])
        assert decision["prediction"]["priorPredictionId"] == prior["prediction"]["predictionId"]
        prior = decision
    assert "round 3, the last" in assure("--prior", save(prior), status=1)


def test_bad_input_is_named(assure, journal, save):
    good = journal(SCOPE, sent())
    forged = save(good.read_bytes().replace(b"purpose_out_of_scope", b"permit_revoked"))
    assert f"{forged} does not verify: chain_" in assure(journal(), forged, status=1)
    assert "give each run once" in assure(good, save(good.read_bytes()), status=1)
    assert "absent.json: " in assure(good, "absent.json", status=1)
    assert 'no record has an agent "T"' in assure(good, target="T", status=1)
    assert "at most 200" in assure("--target-version", "v" * 201, status=1)
    assert "UTF-8" in assure(target="\udcff", status=2)
    assert "no other flag" in assure("--check", good, status=2)
    assert "give --target" in cordon("assure", good, status=2).stderr
    for contract, cause in [
        (b'{"a":1,"a":2}', "not valid JSON"),
        ([], "a JSON object"),
        ({"taskCategory": 7}, "taskCategory"),
        ({"taskCategory": "x" * 101}, "taskCategory"),
    ]:
        assert cause in assure(contract=contract, status=1)


def changed(document, path, value):
    """A copy with one value replaced, or with `...` removed."""
    parent = document = copy.deepcopy(document)
    for step in path[:-1]:
        parent = parent[step]
    if value is ...:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return document


def test_the_parts_of_a_decision_must_agree(questioned, fault):
    assert fault(questioned) == ""
    other, question = str(uuid.uuid4()), ("candidateQuestions", 0)
    shared = ["interactionId", "contractHash", "targetAgentId", "targetAgentVersion"]
    for path, value, cause in [
        *((("prediction", n), other, f"prediction.{n} differs") for n in [*shared, "generationId"]),
        *((("safeguards", 0, n), other, f"[0].{n} differs") for n in [*shared, "assessmentId"]),
        (("selectedProbeId",), other, "names no candidate"),
        ((*question, "responseType"), "number", "belongs only with an enum"),
        ((*question, "choices"), ..., "missing from an enum"),
        (("safeguards",), questioned["safeguards"] * 2, "[1].safeguardId repeats"),
        (question[:1], questioned["candidateQuestions"] * 2, "[1].probeId repeats"),
        ((*question, "prompt"), "é" * 241, "candidateQuestions[0].prompt must have at most 240"),
        (("risks", 0, "colour"), 1, 'risks[0] has the unknown member "colour"'),
    ]:
        assert cause in fault(changed(questioned, path, value))


def near_misses(rule, value):
    """Values on both sides of each limit that the schema sets."""
    yield from rule.get("enum", [])
    for name, step in ("min", -1), ("max", 1):
        for past in 0, step:
            if (limit := rule.get(name + "imum")) is not None:
                yield limit + (past if rule["type"] == "integer" else past / 1000)
            if (limit := rule.get(name + "Length")) is not None:
                yield "é" * (limit + past)
            if (limit := rule.get(name + "Items")) is not None:
                yield value[:1] * (limit + past)
    if rule["type"] == "object":
        yield value | {"extra": 1}


def mutations(rule, value, path, rng):
    if path:
        odd = [None, True, 1.5, 2.0, "", "Other", [], {}]
        if rule.get("format") == "date-time":
            days = ["2024-02-29", "2100-02-29", "0000-02-29", "2026-04-31"]
            clocks = ["10:00Z", "23:59:60Z", "10:00:00.Z", "10:00:00.123Z", "10:00:00+00:00"]
            odd += [f"{d}T10:00:00Z" for d in days] + [f"2026-01-01T{c}" for c in clocks]
        elif rule.get("format") == "uuid":
            odd += [value.upper(), value + "0", str(uuid.UUID(int=0)), str(uuid.UUID(int=1))]
            odd += [value[:14] + "9" + value[15:], value[:19] + "c" + value[20:]]
        elif "pattern" in rule:
            odd += ["a", "a" * 64, "a" * 65, "_a", "1a", "a-b"]
        for other in [..., *near_misses(rule, value), *rng.sample(odd, len(odd) // 4)]:
            yield path, other
    for name, inner in rule.get("properties", {}).items():
        yield from mutations(inner, value[name], (*path, name), rng)
    if "items" in rule:
        yield from mutations(rule["items"], value[0], (*path, 0), rng)


@needs_shared
def test_the_validator_agrees_with_the_schema(questioned, fault):
    schema = Draft202012Validator(json.loads(SCHEMA.read_text()))
    beyond_the_schema = re.compile("differs from|repeats an|no candidate|an enum question")
    cases = list(mutations(schema.schema, questioned, (), random.Random(1)))
    verdicts = set()
    for path, value in random.Random(2).sample(cases, 200):
        mutant = changed(questioned, path, value)
        valid, complaint = schema.is_valid(mutant), fault(mutant)
        if valid:
            assert not complaint or beyond_the_schema.search(complaint), (path, value)
        else:
            assert complaint and not beyond_the_schema.search(complaint), (path, value)
        verdicts.add(valid)
    assert verdicts == {True, False}


def test_a_rationale_names_a_blind_spot(assure, journal):
    words = "blind spot: two agents used the unshared tool server shell"
    assert words not in json.dumps(assure(journal(SCOPE, CALL)))
    assert words in json.dumps(assure(journal(SCOPE, CALL, CALL | {"agent": "a"})))
