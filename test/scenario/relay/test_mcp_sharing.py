"""One MCP server with several agents: what it tells one must not be another's."""

import pytest
from harness import Reply, in_background, wait_until
from harness.mcp_wire import STREAM, as_json, as_stream, calls, event, messages, post, response, rpc

STATELESS = {"MCP-Protocol-Version": "2026-07-28"}
SESSION = {"Mcp-Session-Id": "s1"}
RELATED = {"io.modelcontextprotocol/related-task": {"taskId": "theirs"}}


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params}


@pytest.fixture
def run(tooled, files):
    """Coder has a session, and planner has the task "theirs"."""
    run = tooled({"protocol": "mcp"})
    files.reply = as_json(response(), **SESSION)
    post(run, rpc("initialize")).expect(200)
    files.reply = as_json(response(task={"taskId": "theirs"}))
    post(run, rpc("tools/call", name="start"), agent="planner").expect(200)
    files.reply = as_json(response())
    files.received.clear()
    return run


@pytest.mark.parametrize("headers", [STATELESS, STATELESS | SESSION, SESSION])
@pytest.mark.parametrize("method", ["subscriptions/listen", "ping", "tools/call"])
def test_no_stream_brings_news_of_another_agents_task(run, files, method, headers):
    news = notification("tasks/status", taskId="theirs")
    files.reply = [STREAM, event(news), event(response())]
    assert messages(post(run, rpc(method, name="x"), headers)) == [response()]


def test_an_isolated_agent_gets_only_the_answer_to_its_ping(run, files):
    run.isolate("coder")
    files.reply = [STREAM, event(notification("message")), event(rpc("ping")), event(response())]
    assert messages(post(run, rpc("ping"))) == [response()]


@pytest.mark.parametrize(
    "message",
    [
        notification("cancelled", requestId=1, taskId="theirs"),
        notification("progress", _meta=RELATED),
        response(action="accept", _meta=RELATED),
    ],
)
def test_no_notification_or_answer_names_another_agents_task(run, files, message):
    assert post(run, message).expect(202).headers["Cordon-Refused"] == "task_not_found"
    assert not files.received


def test_a_task_that_cordon_did_not_see_made_is_closed_to_all(run, files):
    assert post(run, rpc("tasks/get", taskId="older")).json["error"]["code"] == -32602
    assert post(run, rpc("tasks/get", taskId="theirs"), SESSION).json["error"]["code"] == -32602
    assert post(run, rpc("tasks/get", taskId="older"), SESSION).json["error"]["code"] == -32602
    assert not files.received
    files.reply = as_json(response(tasks=[{"taskId": "older"}]))
    assert post(run, rpc("tasks/list"), SESSION).json == response(tasks=[])


def test_a_stream_is_resumed_only_in_a_session(run, files):
    files.reply = as_stream(response(content=[]))
    resume = {"Last-Event-ID": "7"}
    run.use_tool("coder", "files", None, "", "GET", resume).expect(405)
    assert not files.received
    answer = run.use_tool("coder", "files", None, "", "GET", resume | SESSION)
    assert messages(answer) == [response(content=[])]


def test_a_subscription_ends_with_its_grant(run, files):
    def serve(_):
        yield STREAM
        run.set_policy("coder", tools=[])
        yield event(notification("resources/updated", uri="a:b"))

    files.reply = serve
    [last] = messages(post(run, rpc("subscriptions/listen")))
    assert last["error"]["code"] == -31403
    assert calls(run)[-1] == ("files/subscriptions/listen", False)


def test_a_large_handshake_goes_in_cordons_words(run, files):
    client = {"name": "x", "icons": [{"src": "data:image/png;base64," + "A" * 20000}]}
    assert post(run, rpc("initialize", clientInfo=client)).json == response()
    assert b"AAAA" not in files.bodies[0]


@pytest.mark.faulty
def test_no_word_leaves_on_a_restore_that_is_not_on_disk(proxy, run, files):
    run.isolate("coder")
    files.reply = Reply(status=202)
    with proxy.fault("stall", lasting=True):
        restoring = in_background(lambda: run.decide(restore=["coder"]))
        wait_until(lambda: proxy.metric("cordon_commit_wait_seconds") > 0)
        ping = in_background(post, run, rpc("ping", text="words"))
        wait_until(lambda: proxy.metric("cordon_open_requests") == 3)
        wait_until(lambda: proxy.metric("cordon_commit_wait_seconds") > 0.2)
        assert not files.received
    restoring.result()
    ping.result().expect(202)
    assert b"words" in files.bodies[0]
