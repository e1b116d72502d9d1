"""Four official MCP clients, against a server that is untidy, slow or broken."""

import itertools
import json
import sys
from pathlib import Path

import pytest
from harness import PATIENCE, Reply, in_background, wait_until
from harness.node import Node
from harness.programs import ROOT
from harness.receiver import HANG_UP
from relay.sdk_clients import Client, SdkError

STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
PYTHON_CLIENT = Path(__file__).with_name("python_mcp_client.py")
PYTHONS = {"python1": ROOT / "build/venv-mcp1/bin/python", "python2": sys.executable}
OTHERS = [pytest.param(name, marks=pytest.mark.plain) for name in ("js2", *PYTHONS)]
DONE = {"content": [{"type": "text", "text": "done"}]}
IGNORED = [
    b"event: ping\ndata: still here\n\n",
    b'event: heartbeat\ndata: {"at": 1}\n\n',
    b"event: ping\nid: 3\ndata: [1]\n\n",
    b"event: error\ndata: a passing trouble\n\n",
]

pytestmark = pytest.mark.skipif(sys.version_info < (3, 11), reason="the SDKs need Python 3.11")


def event(**message):
    return b"data: %s\n\n" % json.dumps({"jsonrpc": "2.0", **message}).encode()


class Kit:
    """A server with sessions. Each tool is a method, which gets the id of its request."""

    def __init__(self, receiver):
        self.receiver = receiver
        self.sessions = itertools.count()
        self.resumed = []
        receiver.reply = self.reply

    def reply(self, got):
        if got.method == "GET" and "Last-Event-ID" in got.headers:
            self.resumed.append(got.headers["Last-Event-ID"])
            return self.resume()
        if got.method != "POST":
            return Reply(b"OK", 200 if got.method == "DELETE" else 405)
        message = json.loads(got.body)
        if "id" not in message:
            return self.notified()
        if message["method"] == "tools/call":
            return getattr(self, message["params"]["name"])(message["id"])
        if message["method"] == "tools/list":
            return [STREAM, event(id=message["id"], result={"tools": []})]
        if message["method"] != "initialize":
            return Reply(b"No session", 400)
        hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
        hello["serverInfo"] = {"name": "kit", "version": "1"}
        body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": hello}).encode()
        session = {"Mcp-Session-Id": f"s{next(self.sessions)}"}
        return Reply(body, headers={"Content-Type": "application/json"} | session)

    def notified(self):
        return Reply(b"Accepted", 202, {"Content-Type": "text/plain"})

    def plain(self, number):
        return [STREAM, event(id=number, result=DONE)]

    def untidy(self, number):
        return [STREAM, *IGNORED, event(id=number, result=DONE)]

    def silent(self, _number):
        self.receiver.released.wait(PATIENCE)
        return HANG_UP

    def stalled(self, number):
        yield STREAM
        self.silent(number)

    def broken(self, _number):
        return HANG_UP

    def garbled(self, _number):
        return Reply(b"<html>", headers={"Content-Type": "text/html"})

    def huge(self, number):
        return [STREAM, event(id=number, result={"content": [], "more": "x" * (3 << 20)})]

    def polled(self, number):
        """Closes its stream, so that the client resumes it."""
        self.number = number
        return [STREAM, b"id: e~1\nretry: 10\ndata:\n\n"]

    def resume(self):
        return self.plain(self.number)


@pytest.fixture(scope="module", params=["js1", *OTHERS])
def sdk(request):
    """The program's opener, and the major version."""
    name = request.param
    program = Node(PYTHON_CLIENT, runtime=PYTHONS[name]) if name in PYTHONS else Node("clients.js")
    with program:
        yield Client(program), int(name[-1])


@pytest.fixture
def kit(files):
    return Kit(files)


@pytest.fixture
def connect(sdk, kit, tooled):
    """Makes a run, and connects coder."""
    opener, major = sdk

    def open_client(**settings):
        run = tooled({"protocol": "mcp", **settings})
        return run, opener.open("mcp", run, "coder", "/tools/files", major)

    yield open_client
    opener("reset")


def call(client, name, **arguments):
    return client("call", name, arguments)["content"][0]["text"]


def test_what_a_client_ignores_does_no_harm(sdk, connect, files):
    opener, major = sdk
    direct = Client(opener.node, opener("mcp", files.url, "none", major))
    assert call(direct, "untidy") == "done"
    assert call(connect()[1], "untidy") == "done"


@pytest.mark.flags("--max-body", "2M")
def test_a_call_fails_alone(connect, kit):
    run, client = connect()
    for tool, code in [
        ("broken", "upstream_failed"),
        ("garbled", "upstream_failed"),
        ("huge", "reply_too_large"),
    ]:
        with pytest.raises(SdkError, match=code):
            call(client, tool)
    with pytest.raises(SdkError, match="limit_exceeded"):
        call(client, "plain", deep=json.loads("[" * 70 + "]" * 70))
    run.isolate("coder")
    assert "tool_refused" in call(client, "plain")
    with pytest.raises(SdkError, match="tool_refused"):
        call(client, "plain", text="x" * 1_100_000)  # It is not even parsed.
    run.restore("coder")
    assert call(client, "plain") == "done"

    def wait_for(milliseconds):
        body = {"timeoutMs": milliseconds}
        run.call("PUT", "/upstreams/tools/files", run.proxy.admin, body).expect(200)

    wait_for(50)
    for tool in "silent", "stalled":
        with pytest.raises(SdkError, match="upstream_timeout"):
            call(client, tool)
    wait_for(60_000)
    assert call(client, "plain") == "done"
    assert next(kit.sessions) == 1


def test_a_lost_notification_spares_the_session(connect, kit):
    kit.notified = lambda: HANG_UP
    assert call(connect()[1], "plain") == "done"


def test_a_resumed_call_gets_its_result_or_its_refusal(connect, kit):
    run, client = connect()
    assert call(client, "polled") == "done"
    assert kit.resumed == ["e~1"]

    question = {"messages": [], "maxTokens": 1}
    run.set_policy("coder", tools=["files/p*"])
    kit.resume = lambda: [STREAM, event(id=0, method="sampling/createMessage", params=question)]
    assert call(client, "polled").startswith("Refused: tool_refused")

    kit.resume = lambda: kit.stalled(None)
    pending = in_background(call, client, "polled")
    wait_until(lambda: len(kit.resumed) == 3)
    run.isolate("coder")
    assert pending.result(PATIENCE).startswith("Refused: tool_refused")
    run.restore("coder")

    kit.resume = lambda: HANG_UP
    with pytest.raises(SdkError, match="upstream_failed"):
        call(client, "polled")
    assert call(client, "plain") == "done"


def test_a_redirect_to_a_slash_is_named(connect, files):
    for path, target, cure in ("mcp", "/mcp/", "add a"), ("mcp/", files.url + "mcp", "remove the"):
        files.reply = Reply(status=307, headers={"Location": target})
        with pytest.raises(SdkError, match=f"{cure} final slash"):
            connect(url=files.url + path)
