"""Every operation of openapi.yaml, with every role. A new route needs no new row here."""

import re

import pytest
from harness.contract import DOCUMENTS
from harness.programs import ROOT

METHODS = {"get", "head", "post", "put", "patch", "delete", "options"}
NAMES = {"receiver": "coder", "server": "files", "agent": "tester"}


def roles_of(operation):
    """None when no token is needed. The admin may do whatever is not for agents alone."""
    roles = {role for way in operation["security"] for role in way["token"]}
    return (roles if roles == {"agent"} else roles | {"admin"}) if roles else None


OPERATIONS = {
    (method.upper(), template): roles_of(item[method])
    for template, item in DOCUMENTS["openapi.yaml"]["paths"].items()
    for method in sorted(METHODS & item.keys())
}


def routes_in_the_source():
    source = (ROOT / "proxy/api/routes.c").read_text()
    table = re.search(r"routes\[\] = {\n(.*?)\n};", source, re.S)[1]
    rows = re.findall(r'{(?:NULL|"(\w+)"),\s+(R?) ?(?:"([^"]*)")?,', table)
    assert len(rows) == table.count("{")
    for method, in_run, rest in rows:
        path = ("/v1/runs/?" if in_run else "") + rest
        for each in [method] if method else METHODS:
            for ending in "", "/?":
                yield each.upper(), path.replace("*", ending)


def test_the_document_lists_exactly_the_routes_that_are_served():
    documented = {(method, re.sub(r"{\w+}", "?", path)) for method, path in OPERATIONS}
    assert set(routes_in_the_source()) == documented


def tokens_of(run):
    return {"defence": run.defence, "auditor": run.auditor, "agent": run.tokens["planner"]}


@pytest.mark.both_stores
@pytest.mark.parametrize("state", ["open", "sealed", "reloaded"])
def test_every_route_admits_its_roles_and_no_other(proxy, tooled, coder, files, state):
    other = tooled()

    def make():
        run = tooled(watchdog={"seconds": 3600})
        if state == "sealed":
            run.seal().expect(200)
        return run

    def call(run, method, template, token):
        names = NAMES | {"runId": run.id}
        target = re.sub(r"{(\w+)}", lambda name: names.get(name[1], "x"), template)
        return proxy.call(method, target, token, {} if method in ("POST", "PUT") else None)

    run = make()
    if state == "reloaded":
        proxy.restart()
    before = run.state(), run.get("/manifest.dsse.json").body, proxy.list_runs()
    for (method, template), roles in OPERATIONS.items():
        if roles is None:
            assert call(run, method, template, None).status not in (401, 403), template
            continue
        refused = [(None, {401}), ("x" * 43, {401})]
        # These name no run: any token may ask which is its own, and any auditor may read the log.
        if not template.startswith(("/v1/token", "/v1/log")):
            refused += [(token, {401, 403}) for token in tokens_of(other).values()]
        own = tokens_of(run) | {"admin": proxy.admin}
        refused += [(own[role], {403}) for role in own.keys() - roles]
        for token, statuses in refused:
            assert call(run, method, template, token).status in statuses, (method, template)
    assert (run.state(), run.get("/manifest.dsse.json").body, proxy.list_runs()) == before
    assert coder.received == files.received == []

    for (method, template), roles in OPERATIONS.items():
        for role in roles or ():
            subject = run if method == "GET" else make()
            answer = call(subject, method, template, tokens_of(subject).get(role, proxy.admin))
            assert answer.status not in (401, 403) and answer.status < 500, (template, role, answer)
