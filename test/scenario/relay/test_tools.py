"""Tool calls, relayed or asked for first: each is journaled before it is made."""

import collections

import pytest
from harness import HANG_UP, Reply, digest, in_background, wait_until

STOPS = {
    "isolated": lambda run: run.isolate("coder"),
    "permit_revoked": lambda run: run.revoke("coder"),
    "budget_exhausted": lambda run: run.set_policy("coder", budget={"toolCalls": 0}),
    "not_granted": lambda run: run.set_policy("coder", tools=["confidential"]),
}


def calls(run):
    return [(e["agent"], e["tool"], e.get("refusalReason")) for e in run.events("tool_call")]


def test_a_call_is_relayed_with_the_credentials_of_the_proxy(proxy, tooled, files):
    run = tooled({"url": files.url + "api/", "headers": {"X-Key": "the-tool-key"}})
    proxy.secrets.add("the-tool-key")
    files.reply = Reply(b"\xffresult", 207, {"Content-Type": "a/b", "Set-Cookie": "a=b"})
    headers = {"Content-Type": "text/csv", "X-Key": "forged", "Cookie": "c=d"}
    answer = run.use_tool("coder", "files", b"\0in", "/a%20b/c?q=1", "PUT", headers).expect(207)

    [got] = files.received
    assert (got.method, got.target, got.body) == ("PUT", "/api/a%20b/c?q=1", b"\0in")
    assert got.headers.get_all("X-Key") == ["the-tool-key"]
    assert (got.headers["Content-Type"], got.headers["Cookie"]) == ("text/csv", None)
    assert run.tokens["coder"] not in str(got.headers)
    assert (answer.body, answer.media_type) == (b"\xffresult", "a/b")
    assert "Set-Cookie" not in answer.headers

    _, entry = run.entries()
    assert calls(run) == [("coder", "files", None)]
    assert not entry.get("refused") and "grantChainDigest" not in entry
    for message in got, answer:
        assert message.headers["Cordon-Seq"] == "1"
        assert message.headers["Cordon-Entry"] == digest(entry)
    assert run.policy("coder")["used"] == {"messages": 0, "bytes": 0, "toolCalls": 1}
    assert b"the-tool-key" not in run.get().body


@pytest.mark.both_stores
def test_a_call_is_on_disk_before_the_server_sees_it(proxy, tooled, files):
    run = tooled()
    files.hold(Reply())
    calling = in_background(run.use_tool, "coder", "files")
    files.wait_for(1)
    proxy.crash()
    assert calling.exception()
    assert calls(run) == [("coder", "files", None)]
    files.release()
    run.use_tool("coder", "files").expect(200)
    assert len(files.received) == 2


def test_asking_first_gives_the_entry_and_keeps_the_name_as_text(run):
    answer = run.ask("coder", "shell").expect(201)
    entry = run.entries()[1]
    assert answer.json == {"seq": 1, "digest": digest(entry), "entry": entry}
    run.ask("coder", 'é%\n"').expect(201)
    run.ask("coder", "x" * 400).expect(201)
    assert [tool for _, tool, _ in calls(run)] == ["shell", '%C3%A9%25%0A"', "x" * 300]


@pytest.mark.both_stores
@pytest.mark.parametrize("enforcement", ["enforced", "advisory"])
@pytest.mark.parametrize("reason", STOPS)
def test_only_the_journal_says_why_a_call_was_refused(proxy, tooled, files, reason, enforcement):
    run = tooled(enforcement=enforcement)
    STOPS[reason](run)
    proxy.crash()
    for answer in run.use_tool("coder", "files"), run.ask("coder", "shell"):
        answer.expect(403, "tool_refused")
        assert not any(word.encode() in answer.body for word in [*STOPS, "confidential"])
        entry = run.entries()[int(answer.headers["Cordon-Seq"])]
        assert entry["refused"] and digest(entry) == answer.headers["Cordon-Entry"]

    assert calls(run) == [("coder", "files", reason), ("coder", "shell", reason)]
    assert files.received == []
    assert run.policy("coder")["used"]["toolCalls"] == 0
    run.use_tool("planner", "files").expect(200)


def test_an_agent_may_act_while_it_has_an_outgoing_edge(tooled):
    run = tooled(edges=[["planner", "coder"]])
    assert any("coder" in warning for warning in run.warnings)
    run.use_tool("coder", "files").expect(403, "tool_refused")
    run.change(edges=[["coder", "planner"]])
    run.use_tool("coder", "files").expect(200)
    run.use_tool("planner", "files").expect(403, "tool_refused")


@pytest.mark.parametrize(
    ("grant", "allowed", "refused"),
    [
        ("search", ["search"], ["Search", "search2", "a/search", "searc"]),
        ("files/read_*", ["files/read_", "files/read_a/b"], ["files/write", "files", "x/read_a"]),
        ("*", ["a", "a/b", ".hidden"], []),
        ("a*b*c", ["abc", "a/b/bc", "abcc"], ["acb", "abcd"]),
        ("a?[bc]\\d", ["a?[bc]\\d"], ["axbd", "a?b\\d"]),
        ("*a" * 40 + "b", ["a" * 40 + "b"], ["a" * 250]),
    ],
    ids=range(6),
)
def test_only_the_star_is_special_in_a_grant(run, grant, allowed, refused):
    run.set_policy("coder", tools=["other", grant])
    assert [t for t in allowed + refused if run.ask("coder", t).status == 201] == allowed


def test_a_grant_is_matched_against_the_whole_name(run):
    run.set_policy("coder", tools=["*.read"])
    run.ask("coder", "x" * 295 + ".read.and.write").expect(403, "tool_refused")


@pytest.mark.both_stores
def test_a_call_carries_the_digest_of_the_grant_chain_in_force(proxy, tooled):
    run = tooled(claims={"authorityChainChecked": True})
    run.use_tool("coder", "files").expect(403, "tool_refused")
    run.ask("coder", "shell").expect(403, "tool_refused")

    first = run.set_policy("coder", tools=["files"])["grantChainDigest"]
    run.use_tool("coder", "files", path="/any/path").expect(200)
    second = run.set_policy("coder", tools=["files", "shell"])["grantChainDigest"]
    proxy.crash()
    run.ask("coder", "shell").expect(201)

    assert first != second
    assert [e["grantChainDigest"] for e in run.events("tool_call")[2:]] == [first, second]
    assert run.export().record["claims"] == {"authorityChainChecked": True}


def test_a_tool_budget_holds_exactly_under_concurrent_callers(tooled, files):
    run = tooled()
    run.set_policy("coder", budget={"toolCalls": 17})

    def call(route):
        return [route("coder", "files").status for _ in range(5)]

    callers = [in_background(call, route) for route in [run.use_tool, run.ask] * 4]
    statuses = collections.Counter(s for caller in callers for s in caller.result())
    assert (statuses[200] + statuses[201], statuses[403]) == (17, 23)
    assert len(files.received) == statuses[200]
    assert [reason for *_, reason in calls(run)] == [None] * 17 + ["budget_exhausted"] * 23
    run.send("coder", "planner").expect(200)


def test_isolation_in_traffic_lets_no_later_call_through(tooled, files):
    run = tooled()

    def call():
        while run.use_tool("coder", "files").status != 403:
            pass

    callers = [in_background(call) for _ in range(4)]
    files.wait_for(12)
    cut = run.isolate("coder")["seq"]
    for caller in callers:
        caller.result()
    allowed = {e["seq"] for e in run.events("tool_call") if not e.get("refused")}
    seen = [int(got.headers["Cordon-Seq"]) for got in files.received]
    assert len(seen) == len(set(seen)) and set(seen) <= allowed and max(allowed) < cut


@pytest.mark.parametrize(
    "stop",
    [
        STOPS["isolated"],
        STOPS["permit_revoked"],
        lambda run: run.rotate("coder"),
        lambda run: run.write("fallback", failurePosture="fail_closed", edges=[]),
        lambda run: run.seal().expect(200),
    ],
    ids=["isolation", "revocation", "rotation", "fallback", "seal"],
)
def test_a_pending_result_is_withheld_at_once(tooled, files, stop):
    run = tooled()
    files.hold(Reply(b"secret"))
    calling = in_background(run.use_tool, "coder", "files")
    files.wait_for(1)
    stop(run)
    answer = calling.result().expect(202)
    assert answer.headers["Cordon-Reply"] == "withheld" and b"secret" not in answer.body
    assert calls(run) == [("coder", "files", None)]


def test_a_pending_result_outlasts_what_happens_to_others(tooled, files):
    run = tooled()
    files.hold(Reply(b"result"))
    calling = in_background(run.use_tool, "coder", "files")
    files.wait_for(1)
    run.isolate("planner")
    run.revoke("tester")
    files.release()
    assert calling.result().expect(200).body == b"result"


def test_a_failed_call_stands_in_the_journal_and_is_not_repeated(tooled, files):
    run = tooled({"timeoutMs": 300})
    files.reply = HANG_UP
    run.use_tool("coder", "files").expect(502, "upstream_failed")
    files.reply = Reply(status=307, headers={"Location": files.url})
    run.use_tool("coder", "files").expect(502, "upstream_redirect")
    files.hold(Reply())
    run.use_tool("coder", "files").expect(504, "upstream_timeout")
    assert len(files.received) == len(calls(run)) == 3


@pytest.mark.flags("--max-open-requests", 1, "--stop-grace-seconds", 1)
def test_a_caller_may_leave_and_the_proxy_may_stop_during_a_call(proxy, tooled, files):
    run = tooled()
    files.hold(Reply(b"late"))
    with proxy.connect() as client:
        client.start("GET", run.path + "/tools/files", run.tokens["coder"])
        files.wait_for(1)
    wait_until(lambda: run.send("coder", "tester").status == 202)
    with proxy.connect() as client:
        client.start("GET", run.path + "/tools/files", run.tokens["planner"])
        files.wait_for(2)
        proxy.stop()


def test_a_bad_call_writes_nothing(tooled, files):
    run = tooled()
    for server in "nothing", "coder", "Files":
        run.use_tool("coder", server).expect(404, "tool_not_found")
    for path in "/../x", "/a/%2e%2e/%2E%2E/x":
        run.use_tool("coder", "files", path=path).expect(400, "invalid_path")
    for body in {}, {"tool": 1}, {"tool": ""}, {"tool": "a", "agent": "planner"}, [], b"{":
        run.call("POST", "/tool-calls", run.tokens["coder"], body).expect(400)
    run.ask("coder", "shell\0hidden").expect(400)
    run.seal()
    run.use_tool("coder", "files").expect(409, "run_sealed")
    run.ask("coder", "shell").expect(409, "run_sealed")
    assert files.received == calls(run) == []


def test_a_bad_tool_list_is_named(proxy, files):
    for tools, word in [
        (["files"], "tools"),
        ({"files": files.url}, "files"),
        ({"files": {}}, "url"),
        ({"files": {"url": "not a url"}}, "url"),
        ({"a/b": {"url": files.url}}, "/"),
        ({"": {"url": files.url}}, "name"),
        ({"files": {"url": files.url, "token": "t" * 32}}, "token"),
    ]:
        proxy.post_run(tools=tools).expect(400, naming=word)
    assert proxy.list_runs()["runs"] == []


def test_an_agent_cannot_make_the_proxy_parse_a_large_document(run):
    body = {"tool": "x" * 300_000}
    answer = run.call("POST", "/tool-calls", run.tokens["coder"], body)
    answer.expect(413, "body_too_large")
