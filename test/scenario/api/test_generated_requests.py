"""No request that schemathesis makes from openapi.yaml, valid or not, gets a 5xx."""

import collections
import contextlib
import json
import os
from urllib.parse import quote, urlencode

import hypothesis
import pytest
import schemathesis
from harness.client import Answer, open_request
from harness.contract import DOCUMENTS
from harness.programs import ROOT

EXAMPLES = 100 if os.environ.get("CORDON_LONG") == "1" else 8
PATHS = DOCUMENTS["openapi.yaml"]["paths"]
NAMES = {"receiver": "coder", "server": "files", "agent": "tester"}
# An operation that serves several methods of a path is tried with the first.
OPERATIONS = [
    (method, path)
    for path, item in PATHS.items()
    for method in item
    if method != "parameters" and method == next(m for m in item if item[m] == item[method])
]


def confined(value, url):
    """Every member that may name an upstream names the mock, so nothing else is contacted."""
    if isinstance(value, dict):
        return {k: url if "url" in str(k).lower() else confined(v, url) for k, v in value.items()}
    return [confined(item, url) for item in value] if isinstance(value, list) else value


def test_no_generated_url_survives():
    body = {"agents": [{"a": {"url": "x", "cardUrl": ["y"], "n": 1}}]}
    assert confined(body, "m") == {"agents": [{"a": {"url": "m", "cardUrl": "m", "n": 1}}]}


def printable(text):
    return quote(str(text), safe=' "*,/:;=', errors="replace")


def ids_of_a_decision(run):
    """Makes one that recommends a safeguard."""
    run.set_policy("planner", tools=[])
    run.ask("planner", "shell").expect(403)
    body = {"target": "planner", "for": "tester", "contract": {}}
    made = run.call("POST", "/assurances", run.defence, body).expect(201).json
    return {"assessmentId": made["id"], "safeguardId": made["safeguards"][0]["id"]}


def send(run, case, token, url, ids):
    """Always JSON, and only to the proxy: schemathesis itself sends nothing."""
    names = {**case.path_parameters, **NAMES, **ids, "runId": run.id}
    target = case.path.format_map(
        collections.defaultdict(str, {k: quote(str(v), errors="replace") for k, v in names.items()})
    )
    target += "?" + urlencode(case.query or {}, doseq=True, errors="replace")
    headers = {k: printable(v) for k, v in (case.headers or {}).items() if k in HEADERS}
    body = json.dumps(confined(case.body, url), default=repr) if case.media_type else None
    connection = open_request(run.proxy.address, case.method.upper(), target, token, body, headers)
    with contextlib.closing(connection):
        return Answer(connection.getresponse())


HEADERS = {"Idempotency-Key", "If-Match", "Last-Event-ID"} | {
    f"Cordon-{name}" for name in ("Purpose", "Role", "Derived-From")
}


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    hypothesis.configuration.set_hypothesis_home_dir(tmp_path_factory.mktemp("hypothesis"))
    return schemathesis.openapi.from_path(ROOT / "schema/openapi.yaml")


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_no_generated_request_gets_a_5xx(schema, proxy, tooled, coder, method, path):
    run = tooled(watchdog={"seconds": 3600}, keep={"days": 1})
    run.send("coder", "planner").expect(200)
    run.send("coder", "tester").expect(202)  # So that no read of the inbox waits.
    terms = {"purpose": "Test", "sponsor": "owner", "scope": []}
    if "/intents/" in path or "/trust/" in path:
        run.call("PUT", "/intents/tester", run.defence, terms).expect(200)
    ids = ids_of_a_decision(run) if "{assessmentId}" in path else {}
    if "/upstreams/" in path:
        ids = {"name": "files" if "/tools/" in path else "coder"}
    if path.endswith("/result"):
        ids = {"seq": run.ask("tester", "web").expect(201).json["seq"]}
    if path.endswith("{seq}/content"):
        ids = {"seq": run.send("coder", "planner").expect(200).headers["Cordon-Seq"]}
    if path.endswith("/holds/{id}"):
        run = tooled(flow={"sinks": {"pay": []}})
        run.ask("tester", "web").expect(201)
        ids = {"id": run.ask("tester", "pay").expect(202).headers["Cordon-Held"]}
    for_agents = PATHS[path][method]["security"] == [{"token": ["agent"]}]
    token = run.tokens["tester"] if for_agents else proxy.admin
    operation = schema[path][method]
    cases = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
    statuses = set()

    @hypothesis.seed(1)
    @hypothesis.settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(hypothesis.strategies.one_of(cases))
    def attempt(case):
        if case.query and str(case.query.get("wait")).isdigit():
            case.query["wait"] = 0  # A generated `after` may have emptied the inbox.
        answer = send(run, case, token, coder.url, ids)
        assert answer.status < 500, answer
        statuses.add(answer.status)

    attempt()
    assert statuses - {401, 403, 404, 405}, "no request reached the route"
