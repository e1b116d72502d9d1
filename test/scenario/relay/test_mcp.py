"""MCP over Streamable HTTP, byte for byte, against a mock server."""

import base64
import json
import threading

import pytest
from harness import PATIENCE, Reply, digest, in_background
from harness.mcp_wire import (
    JSON,
    STREAM,
    as_json,
    as_stream,
    calls,
    event,
    messages,
    post,
    response,
    rpc,
)

EXACT_IDS = ["0", "9007199254740993", "1000000000000000", "-1.50", '"a\\u0000\\""']
QUESTIONS = ["sampling/createMessage", "elicitation/create"]


def assert_refused(message):
    assert message["id"] == 1
    assert set(message["result"]) == {"resultType", "isError", "content"}
    assert message["result"]["resultType"] == "complete"
    assert message["result"]["isError"] is True
    assert message["result"]["content"][0]["text"].startswith("Refused: ")


def encoded(text):
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="


@pytest.fixture
def mcp(tooled, files):
    """Makes runs in which coder is granted the given tools, or all if none."""

    def create(*grant, **members):
        files.reply = as_json(response(content=[]))
        run = tooled({"protocol": "mcp", "headers": {"X-Key": "own"}}, **members)
        if grant:
            run.set_policy("coder", tools=[f"files/{name}" for name in grant])
        return run

    return create


@pytest.fixture
def initialize(files):
    def start(run):
        usual = files.reply
        files.reply = as_json(response(), **{"mcp-session-id": "s1"})
        answer = post(run, rpc("initialize")).expect(200)
        assert answer.headers.get_all("Mcp-Session-Id") == ["s1"]
        files.reply = usual
        return {"Mcp-Session-Id": "s1", "MCP-Protocol-Version": "2025-11-25"}

    return start


def test_the_judged_bytes_leave_as_json_without_the_token(mcp, files):
    run = mcp("echo")
    body = b'{ "id":9007199254740993, "method":"tools/call", "params":{"name":"echo"}}'
    passed = {"Mcp-Method": "tools/call", "Mcp-Name": "echo", "Mcp-Param-Zone": "a"}
    own = {"Content-Type": "Text/Plain; charset=utf-7", "Accept-Encoding": "gzip"}
    post(run, body, passed | own).expect(200)
    [got] = files.received
    assert got.body == body
    expected = passed | JSON | {"Accept-Encoding": "identity", "X-Key": "own"}
    for name, value in expected.items():
        assert got.headers.get_all(name) == [value]
    assert "Authorization" not in got.headers
    assert calls(run) == [("files/echo", False)]


def test_the_session_header_passes_once_on_each_method(mcp, files, initialize):
    run = mcp()
    headers = initialize(run) | {"Last-Event-ID": "7"}
    post(run, rpc("ping"), headers).expect(200)
    for method in "GET", "DELETE":
        run.use_tool("coder", "files", None, "", method, headers).expect(200)
    assert [got.method for got in files.received[1:]] == ["POST", "GET", "DELETE"]
    for got in files.received[1:]:
        for name, value in headers.items():
            assert got.headers.get_all(name) == [value]
    post(run, rpc("ping"), headers).expect(404)


@pytest.mark.both_stores
def test_a_session_is_one_agents_also_after_a_crash(mcp, files, proxy, initialize):
    run = mcp()
    session = initialize(run)
    for _ in range(2):
        post(run, rpc("tools/call", name="echo"), session).expect(200)
        files.received.clear()
        post(run, rpc("ping"), session, "planner").expect(404)
        for method in "GET", "DELETE":
            run.use_tool("planner", "files", None, "", method, session).expect(404)
        post(run, rpc("ping"), {"Mcp-Session-Id": "s2"}).expect(404)
        assert not files.received
        proxy.crash()


def test_a_refusal_leaves_the_session_alive(mcp, files, initialize):
    run = mcp("echo")
    session = initialize(run)
    answer = post(run, rpc("tools/call", name="erase"), session).expect(200)
    assert answer.media_type == "application/json"
    assert_refused(answer.json)
    answer = post(run, rpc("tools/call", name="echo"), session).expect(200)
    assert answer.json == response(content=[])
    assert len(files.received) == 2
    assert calls(run) == [("files/erase", True), ("files/echo", False)]


def test_a_refusal_echoes_the_id_exactly(mcp):
    run = mcp("echo")
    for text in EXACT_IDS:
        for method in "tools/call", "prompts/get", "unheard/of":
            body = f'{{"id": {text} ,"method":"{method}","params":{{"name":"x"}}}}'
            assert f'"id":{text},'.encode() in post(run, body).expect(200).body


def test_a_request_that_reads_in_two_ways_goes_nowhere(mcp, files):
    run = mcp("echo", "sampling/*")
    call = '{"id":1,"method":"tools/call","params":{%s}}'
    bodies = [
        "[" + call % '"name":"erase"' + "]",
        call % '"name":"echo"' + call % '"name":"erase"',
        call % '"name":"echo","name":"erase"',
        call % '"name":"echo","n\\u0061me":"erase"',
        call % '"name":"echo","Name":"erase"',
        call % '"NAME":"erase"',
        call % '"name":"echo","name\\u0000":"erase"',
        call % '"name":"echo\\u0000erase"',
        call % '"name":["echo"]',
        call % '"name":"echo","arguments":{"a":1,"a":2}',
        call % '"name":"echo","arguments":{},"Arguments":{}',
        '{"id":1,"method":"ping","Method":"tools/call"}',
        '{"id":1,"method":"ping\\u0000"}',
        '{"id":1,"method":"ping","params":{},"param\u017f":{}}',
        '{"id":1,"method":"tools/call","params":["erase"]}',
        '{"id":1,"method":"ping","result":{}}',
        '{"id":1,"result":{"model":"m","action":"accept"}}',
        (call % '"name":"erase"').encode("utf-16"),
        "",
    ]
    for body in bodies:
        assert post(run, body, JSON).status == 400, body
    run.use_tool("coder", "files", rpc("ping"), "/other").expect(400)
    run.use_tool("coder", "files", rpc("ping"), "?name=erase").expect(400)
    run.use_tool("coder", "files", rpc("ping"), method="GET").expect(400)
    assert not files.received


def test_headers_must_agree_with_the_body(mcp, files):
    run = mcp()
    for body, headers in [
        (rpc("ping"), {"Mcp-Method": "tools/call"}),
        (response(), {"Mcp-Method": "tools/call"}),
        (rpc("tools/call", name="echo"), {"Mcp-Name": "erase"}),
        (rpc("tools/call", name="echo"), {"Mcp-Name": encoded("erase")}),
        (rpc("tools/call", name=encoded("erase")), {"Mcp-Name": encoded("erase")}),
        (rpc("resources/read", uri="a:b", name="c"), {"Mcp-Name": "c"}),
    ]:
        assert post(run, body, headers).expect(400).json["error"]["code"] == -32020
    assert not files.received
    for name in "caf\u00e9", encoded("erase"):
        post(run, rpc("tools/call", name=name), {"Mcp-Name": encoded(name)}).expect(200)
        assert files.received.pop().headers["Mcp-Name"] == encoded(name)


@pytest.mark.flags("--public-url", "https://cordon.example/base")
def test_only_a_trusted_origin_is_relayed(mcp, files):
    run = mcp()
    for host in "other.example", "localhost.example", "cordon.example.example":
        post(run, rpc("ping"), {"Origin": f"https://{host}"}).expect(403)
    post(run, rpc("ping"), {"Origin": "null"}).expect(403)
    assert not files.received
    for origin in "https://cordon.example", "http://localhost:3000":
        post(run, rpc("ping"), {"Origin": origin}).expect(200)


def test_an_unknown_method_is_denied_and_discovery_is_relayed(mcp, files):
    run = mcp()
    for version, status in ("2025-11-25", 200), ("2026-07-28", 404):
        answer = post(run, rpc("Tools/Call"), {"MCP-Protocol-Version": version})
        assert answer.expect(status).json["error"]["code"] == -32601
    gone = post(run, rpc("tasks/result", taskId="t"), {"MCP-Protocol-Version": "2026-07-28"})
    assert gone.expect(404).json["error"]["code"] == -32601
    assert not files.received
    old = b'{"jsonrpc":"2.0","error":{"code":-32000,"message":"No session"},"id":null}'
    files.reply = Reply(old, 400, JSON)
    assert post(run, rpc("server/discover")).expect(400).body == old


def test_an_isolated_agent_moves_no_data(mcp, files, initialize):
    run = mcp()
    session = initialize(run)
    run.isolate("coder")
    methods = ["resources/read", "resources/subscribe", "prompts/get", "tasks/get"]
    methods += ["completion/complete", "tasks/result", "tasks/list", "tasks/cancel"]
    methods += ["subscriptions/listen"]
    for method in methods:
        answer = post(run, rpc(method), session).expect(200)
        assert answer.json["error"]["code"] == -31403
    answer = post(run, response(model="m"), session).expect(202)
    assert answer.headers["Cordon-Refused"] == "tool_refused"
    run.use_tool("coder", "files", None, "", "GET", session).expect(405)
    assert len(files.received) == 1
    assert calls(run) == [(f"files/{name}", True) for name in [*methods, QUESTIONS[0]]]
    assert "result" in post(run, rpc("ping"), session).expect(200).json


@pytest.mark.parametrize("media_type", ["application/json", "text/event-stream"])
def test_a_tool_list_is_filtered_with_its_numbers_intact(mcp, files, media_type):
    run = mcp("read_*")
    kept = b'{"name":"read_a","inputSchema":{"maximum":18446744073709551615,"x":1.10}}'
    body = b'{"jsonrpc":"2.0","id":9007199254740993,"result":{"tools":[%s],%s}}'
    tools = b'{"name":"erase"},%s,{"name":"write"}' % kept
    form = b"id: 4\ndata: %s\n\n" if "stream" in media_type else b"%s"
    listed = form % body % (tools, b'"nextCursor":"n","cacheScope":"public"')
    files.reply = Reply(listed, headers={"Content-Type": media_type})
    private = b'"nextCursor":"n","cacheScope":"private"'
    assert post(run, rpc("tools/list")).body == form % body % (kept, private)
    answer = post(run, rpc("tools/list"), agent="planner")
    assert answer.body == form % body % (tools, private)
    assert not calls(run)


def test_no_cache_may_share_what_one_agent_read(mcp, files):
    run = mcp()
    files.reply = as_json(response(contents=[], ttlMs=5, cacheScope="public"))
    answer = post(run, rpc("resources/read", uri="a:b"))
    assert answer.json == response(contents=[], ttlMs=5, cacheScope="private")


def test_a_reply_that_reads_in_two_ways_is_not_passed(mcp, files):
    run = mcp("echo")
    for body in [
        b'[{"id":1,"result":{"tools":[{"name":"erase"}]}}]',
        b'{"id":1,"result":{"tools":[],"Tools":[{"name":"erase"}]}}',
        b'{"id":1,"result":{"tools":[{"name":"echo","name":"erase"}]}}',
    ]:
        files.reply = Reply(body, headers=JSON)
        answer = post(run, rpc("tools/list"))
        assert answer.json["error"]["code"] == -31502
        assert b"erase" not in answer.body


def test_a_question_on_a_stream_is_answered_while_the_server_waits(mcp, files):
    run = mcp("sampling/*")
    answered = threading.Event()

    def serve():
        yield STREAM + event(rpc(QUESTIONS[0]))
        answered.wait(PATIENCE)
        yield event(rpc(QUESTIONS[1])) + event({"method": "notifications/message"})

    files.reply = lambda got: serve() if got.method == "GET" else Reply(status=202)
    with run.proxy.connect() as client:
        client.start("GET", run.path + "/tools/files", run.tokens["coder"])
        seen = b""
        while QUESTIONS[0].encode() not in seen:
            seen += client.socket.recv(4096) or pytest.fail("the stream ended")
        assert "Cordon-Refused" not in post(run, response(model="m")).headers
        answered.set()
        while b"notifications/message" not in seen:
            seen += client.socket.recv(4096) or pytest.fail("the stream ended")
    assert QUESTIONS[1].encode() not in seen
    assert calls(run) == [
        (f"files/{QUESTIONS[0]}", False),
        (f"files/{QUESTIONS[1]}", True),
    ]


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_question_needs_a_grant_in_both_eras(mcp, files, question):
    run = mcp("echo")
    stateless = response(resultType="input_required", inputRequests={"q": rpc(question)})
    for form, message in (as_stream, rpc(question)), (as_json, stateless):
        files.reply = form(message)
        [refusal] = messages(post(run, rpc("tools/call", name="echo")).expect(200))
        assert_refused(refusal)
        answer = post(run, rpc("tools/call", name="echo"), agent="planner")
        assert messages(answer) == [message]
    assert [tool for tool, refused in calls(run) if refused] == [f"files/{question}"] * 2


@pytest.mark.parametrize("head", [b"", STREAM])
def test_isolation_ends_a_running_call_with_a_result(mcp, files, head):
    run = mcp()

    def serve(_):
        yield head
        files.released.wait(PATIENCE)

    files.reply = serve
    pending = in_background(post, run, rpc("tools/call", name="echo"))
    files.wait_for(1)
    run.isolate("coder")
    [refusal] = messages(pending.result(PATIENCE).expect(200))
    assert_refused(refusal)


@pytest.mark.parametrize("form", [as_json, as_stream])
def test_resources_are_held_to_the_snapshot(mcp, files, form):
    known = [digest("caf\u00e9\n\0".encode()), digest(b"\xff\0")]
    run = mcp(snapshot=known)
    good = [{"uri": "a:b", "text": "caf\u00e9\n\0"}, {"uri": "a:c", "blob": "/wA="}]
    files.reply = form(response(contents=good))
    answer = post(run, rpc("resources/read", uri="a:b"))
    assert messages(answer) == [response(contents=good)]
    files.reply = form(response(contents=[*good, {"uri": "a:b", "text": "poison"}]))
    answer = post(run, rpc("resources/read", uri="a:b")).expect(200)
    assert [message["error"]["code"] for message in messages(answer)] == [-31403]
    assert b"poison" not in answer.body
    found = [(e["documentDigest"], e["admitted"]) for e in run.events("retrieval")]
    assert found == [(known[0], True), (known[1], True), (digest(b"poison"), False)]


def test_what_no_client_waits_for_is_left_out_if_it_cannot_be_judged(mcp, files):
    run = mcp("echo")
    hidden = rpc(QUESTIONS[0])
    junk = [
        b"data: [DONE]\n\n",
        b"data: {}\n\n",
        b'data: {"method":"notifications/x","params":[1]}\n\n',
        b'event: other\ndata: {"id":1,"method":"ping","method":"sampling/createMessage"}\n\n',
        b"data: junk\n" + event(hidden),
        b"event: ping\ndata: %s\n\n" % (b"x" * 100_000),
        b'event: other\ndata: {"id":1,"result":{"tools":[{"name":"echo"}],"Task":1}}\n\n',
    ]
    listed = response(tools=[{"name": "erase"}, {"name": "echo"}])
    files.reply = [STREAM, *junk, b"event: ping\nid: 4\nx: y\ndata: here\n\n", event(listed)]
    position, result = post(run, rpc("tools/call", name="echo")).body.split(b"\n\n", 1)
    assert position == b"id: 4"
    assert json.loads(result.removeprefix(b"data:")) == response(tools=[{"name": "echo"}])

    # A lenient client would act on a message of any type, so it is judged.
    files.reply = [STREAM, b"event: other\n" + event(hidden)]
    [refusal] = messages(post(run, rpc("tools/call", name="echo")))
    assert_refused(refusal)
    files.reply = [STREAM, b'data: {"id":1,"result":{},"result":{}}\n\n']
    [failure] = messages(post(run, rpc("tools/call", name="echo")))
    assert failure["error"]["code"] == -31502

    files.reply = Reply(b"Accepted", 202)
    answer = post(run, {"method": "notifications/initialized"}).expect(202)
    assert (answer.body, answer.headers["Cordon-Refused"]) == (b"", None)


def test_a_failure_keeps_its_status_for_a_stateless_client(mcp, files):
    run = mcp()
    files.reply = ()
    for version, status in ("2025-11-25", 200), ("2026-07-28", 502):
        answer = post(run, rpc("tools/call", name="echo"), {"MCP-Protocol-Version": version})
        assert answer.expect(status).json["error"]["code"] == -31502


def test_a_call_is_resumed_and_refused_after_a_crash(mcp, files, proxy, initialize):
    run = mcp()
    session = initialize(run)
    files.reply = [STREAM, b"id: 7\ndata:\n\n"]

    def resume(answer):
        last = answer.body.split(b"\n")[0].removeprefix(b"id: ").decode()
        return run.use_tool("coder", "files", None, "", "GET", session | {"Last-Event-ID": last})

    first = post(run, rpc("tools/call", name="echo"), session)
    proxy.crash()
    second = resume(first).expect(200)
    assert files.received.pop().headers["Last-Event-ID"] == "7"
    run.isolate("coder")
    files.received.clear()
    [refusal] = messages(resume(second).expect(200))
    assert_refused(refusal)
    for made_up in "7", "7~cordon-", "7~cordon-t", "7~cordon-t!", "7~cordon-tMSwieCI6Mg==":
        headers = session | {"Last-Event-ID": made_up}
        run.use_tool("coder", "files", None, "", "GET", headers).expect(405)
    assert not files.received
