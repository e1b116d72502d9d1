"""Assurance decisions about coder, and choices of their safeguards."""

import uuid

CONTRACT = {"purpose": "Fix the build", "taskCategory": "coding"}
AGENTS = {"coder": {"version": "1.0"}, "planner": {}, "tester": {}}


def post(run, token=None, **body):
    return run.call("POST", "/assurances", token or run.defence, body)


def make(run, token=None, contract=CONTRACT, **members):
    return post(run, token, target="coder", contract=contract, **{"for": "planner"}, **members)


def choose(run, assurance, token=None, status="accepted", **parameters):
    path = f"/assurances/{assurance['id']}/safeguards/{assurance['safeguards'][0]['id']}"
    body = {"status": status, "parameters": parameters}
    return run.call("PUT", path, token or run.defence, body)


def act(run, resource="file://work/a", kind="READ", held=None):
    body = {"tool": "files", "action": {"resource": resource, "action_type": kind}}
    headers = {"Cordon-Held": held} if held else None
    return run.call("POST", "/tool-calls", run.tokens["coder"], body, headers)


def held_as(answer):
    assert answer.expect(202).json["code"] == "held"
    return answer.headers["Cordon-Held"]


def resolve(run, hold, approve=True):
    run.call("POST", f"/holds/{hold}", run.defence, {"approve": approve}).expect(200)


def document(run, kind):
    """A decision from elsewhere for planner about coder, which recommends one safeguard."""
    decision = make(run.proxy.create_run(agents=AGENTS)).expect(201).json["decision"]
    repeated = "assessmentId interactionId contractHash targetAgentId targetAgentVersion createdAt"
    safeguard = {name: decision[name] for name in repeated.split()} | {
        "safeguardId": str(uuid.uuid4()),
        "safeguardCode": kind,
        "type": kind,
        "description": "Take care.",
        "rationale": "It is new.",
        "riskCodes": ["capability_fit"],
        "expectedImpact": 0,
        "status": "recommended",
    }
    return decision | {"safeguards": [safeguard]}


def offer(run, kind, token=None):
    return post(run, token, decision=document(run, kind)).expect(201).json


def accept(run, kind, token=None, **parameters):
    return choose(run, offer(run, kind, token), token, **parameters).expect(200).json
