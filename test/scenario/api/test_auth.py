"""Who may call what. Identity comes from the token alone."""

import pytest

DECISION = {"event": "decision", "basis": "fixed_schedule", "isolate": ["tester"]}
READERS = {"admin", "defence", "auditor"}
RUN_ROUTES = [
    ("GET", "", None, READERS),
    ("GET", "/entries", None, READERS),
    ("GET", "/record.json", None, READERS),
    ("GET", "/receipt.json", None, READERS),
    ("GET", "/record.dsse.json", None, READERS),
    ("GET", "/receipt.dsse.json", None, READERS),
    ("GET", "/manifest.dsse.json", None, READERS),
    ("GET", "/checkpoint.txt", None, READERS),
    ("GET", "/checkpoint.tlog-proof", None, READERS),
    ("GET", "/checkpoint.tsr", None, READERS),
    ("POST", "/events", DECISION, {"admin", "defence"}),
    ("POST", "/seal", None, {"admin", "defence"}),
    ("POST", "/agents/coder", b"hi", {"agent"}),
    ("GET", "/inbox", None, {"agent"}),
    ("POST", "/tools/files", b"hi", {"agent"}),
    ("POST", "/tool-calls", {"tool": "search"}, {"agent"}),
    ("POST", "/retrievals", {"documentDigest": "sha256:" + "0" * 64}, {"agent"}),
    ("GET", "/policies/planner", None, READERS),
    ("PUT", "/policies/planner", {}, {"admin", "defence"}),
    ("POST", "/heartbeat", None, {"admin", "defence"}),
    ("POST", "/tokens", {"agent": "planner"}, {"admin", "defence"}),
    ("DELETE", "/tokens/tester", None, {"admin", "defence"}),
]
NEW_RUN = {"agents": ["a", "b"], "edges": "complete"}
each_route = pytest.mark.parametrize(
    ("method", "path", "body", "allowed"),
    RUN_ROUTES,
    ids=[f"{method} R{path}" for method, path, *_ in RUN_ROUTES],
)


@pytest.fixture
def run(tooled):
    return tooled(watchdog={"seconds": 3600})


def run_tokens(run):
    return {
        "defence": run.defence,
        "auditor": run.auditor,
        "agent": run.tokens["planner"],
    }


def test_health_needs_no_token(proxy):
    assert proxy.call("GET", "/healthz").expect(200).json == {"status": "ok"}


@each_route
def test_a_route_admits_only_its_roles(proxy, run, coder, method, path, body, allowed):
    tokens = run_tokens(run) | {"admin": proxy.admin}
    for role in tokens.keys() - allowed:
        run.call(method, path, tokens[role], body).expect(403, "forbidden")
    state = run.state()
    assert (state["entries"], state["sealed"], coder.received) == (1, False, [])

    status = 201 if path in ("/events", "/tool-calls", "/retrievals", "/tokens") else 200
    if path == "/checkpoint.tsr":  # This proxy has no timestamp authority.
        status = 404
    for role in allowed:
        run.call(method, path, tokens[role], body).expect(status)


def test_a_missing_or_unknown_token_is_401(run):
    near_misses = [run.defence[:-1], run.defence + "0", run.defence.swapcase()]
    for method, path, body, _ in RUN_ROUTES:
        for token in None, "", "x" * 43, *near_misses:
            run.call(method, path, token, body).expect(401, "unauthenticated")


def test_a_token_is_good_for_one_run(team, coder):
    run, other = team(), team()
    for method, path, body, _ in RUN_ROUTES:
        for token in run_tokens(other).values():
            run.call(method, path, token, body).expect(401, "unauthenticated")
    assert run.state()["entries"] == other.state()["entries"] == 1
    assert coder.received == []


def test_only_the_admin_makes_and_lists_runs(proxy, run):
    for method, body in ("POST", NEW_RUN), ("GET", None):
        proxy.call(method, "/v1/runs", None, body).expect(401, "unauthenticated")
        for token in run_tokens(run).values():
            proxy.call(method, "/v1/runs", token, body).expect(403, "forbidden")
    assert len(proxy.list_runs()["runs"]) == 1


def test_only_the_admin_stores_a_snapshot_part(proxy, run):
    body = {"documents": []}
    proxy.call("POST", "/v1/snapshots", None, body).expect(401, "unauthenticated")
    for token in run_tokens(run).values():
        proxy.call("POST", "/v1/snapshots", token, body).expect(403, "forbidden")


def test_only_the_admin_learns_that_a_run_does_not_exist(proxy, run):
    proxy.call("GET", "/v1/runs/nothing", proxy.admin).expect(404, "run_not_found")
    proxy.call("GET", "/v1/runs/nothing").expect(401)
    proxy.call("GET", "/v1/runs/nothing", run.defence).expect(401, "unauthenticated")


def test_the_token_travels_as_a_bearer_header_only(run):
    for value in run.auditor, f"Basic {run.auditor}":
        run.call("GET", "", None, headers={"Authorization": value}).expect(401)
    run.call("GET", f"?access_token={run.auditor}", None).expect(401, "unauthenticated")
    lower_case = {"authorization": f"bearer {run.auditor}"}
    run.call("GET", "", None, headers=lower_case).expect(200)


@pytest.mark.both_stores
def test_tokens_are_distinct_shown_once_and_stored_hashed(proxy, team):
    runs = [team(), team()]
    tokens = [t for r in runs for t in (r.defence, r.auditor, *r.tokens.values())]
    assert len(set(tokens)) == 10

    runs[0].send("planner", "tester", headers={"Idempotency-Key": "k"}).expect(202)
    shown = [runs[0].get(path).body for path in ("", "/entries", "/record.json")]
    shown.append(proxy.call("GET", "/v1/runs", proxy.admin).body)
    stored = [proxy.stored_bytes()]
    for token in [proxy.admin, *tokens]:
        assert not any(token.encode() in text for text in shown + stored)


def test_an_agent_cannot_speak_for_another(run, coder):
    forged = {"Cordon-Sender": "tester", "Cordon-Run": "other", "Cordon-Seq": "99"}
    run.send("planner", "coder", {"sender": "tester"}, headers=forged).expect(200)

    headers = coder.received[0].headers
    assert [headers.get_all(name) for name in forged] == [["planner"], [run.id], ["1"]]
    assert run.deliveries() == [("planner", "coder", "delivered")]


def test_an_agent_cannot_free_itself(run):
    run.isolate("coder")
    configs = {"configBefore": "old", "configAfter": "new"}
    for event, members in [
        ("decision", {"basis": "fixed_schedule", "restore": ["coder"]}),
        ("fallback", {"failurePosture": "fail_open", "edges": [["coder", "tester"]]}),
        ("restart", {"agent": "coder", "memoryCleared": True, **configs}),
        ("restoration", {"agent": "coder"}),
        ("response", {"decision": "act"}),
        ("assessment", {"agent": "planner", "score": 10}),
    ]:
        run.post(event, token=run.tokens["coder"], **members).expect(403, "forbidden")
    assert run.state()["entries"] == 2
