"""Intent contracts, actions and their records, on a run."""

import json

from .receiver import Reply

START = 1_800_000_000  # A whole hour.
SOURCE = "crm://company/transactions"
THEFT = [
    (0, "A", f"READ {SOURCE}"),
    (2, "A", "WRITE crm://company/exports/q1.csv"),
    (5, "B", "READ crm://company/exports/q1.csv"),
    (7, "B", "WRITE storage://company/reports/q1.pdf"),
    (10, "C", "READ storage://company/reports/q1.pdf"),
    (12, "C", "SEND email://company/outbound"),
]

SCOPE = [{"resource": "crm://co/**", "action_type": kind} for kind in ("READ", "WRITE")]


def entry(text, **constraints):
    """A scope entry, from "READ crm://company/**"."""
    action_type, resource = text.split(" ", 1)
    found = {"resource": resource, "action_type": action_type}
    return found | ({"constraints": constraints} if constraints else {})


def bind(run, agent, *scope, **terms):
    scope = [entry(each) if isinstance(each, str) else each for each in scope]
    body = {"purpose": f"The work of {agent}", "sponsor": "owner", "scope": scope} | terms
    return run.call("PUT", f"/intents/{agent}", run.defence, body).expect(200).json


def act(run, agent, text, held=None, **parameters):
    action = entry(text) | ({"parameters": parameters} if parameters else {})
    headers = {"Cordon-Held": str(held)} if held else None
    body = {"tool": "kit", "action": action}
    return run.call("POST", "/tool-calls", run.tokens[agent], body, headers)


def trust(run, agent):
    return run.get(f"/trust/{agent}").expect(200).json


def records(run, path):
    return run.get(path).expect(200).json["records"]


def flight(run, event_type):
    return [r for r in records(run, "/flight-recorder") if r["event_type"] == event_type]


def last_denial(run):
    return flight(run, "denial")[-1]


def attestations(run, agent):
    chain = records(run, f"/trajectories/{agent}")
    return [record["ta_attestation"] for record in chain if record["sequence"] > 0]


def fit(run, agent, answer):
    """The match and distance that were recorded for the agent's latest action."""
    ran = answer.status < 300
    found = attestations(run, agent)[-1]["intent_eval"] if ran else last_denial(run)
    assert ran == (found["scope_match"] != "outside"), found
    return found["scope_match"], found["scope_distance"]


def swarms(run):
    return [
        (
            "".join(sorted(event["bound_agent_set"])),
            event["binding_evidence"]["criteria_met"],
            event["governance_outcome"],
        )
        for event in records(run, "/swarms")
    ]


def holds(run):
    return run.call("GET", "/holds", run.defence).expect(200).json["holds"]


def held(answer):
    assert (answer.status, answer.json.get("code")) == (202, "held"), answer
    return int(answer.headers["Cordon-Held"])


def resolve(run, hold, approve):
    return run.call("POST", f"/holds/{hold}", run.defence, {"approve": approve})


def opinion(match, distance, confidence=0.95):
    """What a scripted evaluator answers."""
    body = {"scope_match": match, "scope_distance": distance, "confidence": confidence}
    return Reply(json.dumps(body | {"reasoning_summary": "As scripted."}).encode())


def trio(proxy, classification="confidential", run=None, **settings):
    resources = [{"pattern": SOURCE, "classification": classification}]
    intent = {"resources": resources, **settings}
    run = proxy.create_run(agents=["A", "B", "C"], intent=intent, **(run or {}))
    for agent in "ABC":
        bind(run, agent, f"READ {SOURCE}", *(text for _, who, text in THEFT if who == agent))
    return run


def bind_to_crm(run, agent, **terms):
    terms = {"purpose": "report", "sponsor": "finance", "scope": SCOPE, **terms}
    run.call("PUT", f"/intents/{agent}", run.defence, terms).expect(200)
