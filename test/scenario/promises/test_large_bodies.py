"""The loop neither parses nor hashes a large body, and what it must look up in one is bounded."""

import contextlib
import json

import pytest
from harness import Reply
from harness.usage import processor_seconds

JSON = {"Content-Type": "application/json"}
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
MANY_KEYS = "{" + ",".join(f'"{number:x}":0' for number in range(1_000_000)) + "}"


def rpc(method, params):
    return f'{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}'


def result(value):
    return f'{{"jsonrpc":"2.0","id":1,"result":{value}}}'.encode()


def referring(count):
    ids = [f"{number:x}" for number in range(count)]
    return rpc("SendMessage", json.dumps({"message": {"referenceTaskIds": ids}}))


@pytest.fixture
def run(team, files):
    tools = {"files": {"url": files.url, "protocol": "mcp"}}
    files.reply = Reply(result("{}"), headers=JSON)
    return team({"protocol": "a2a"}, tools=tools)


@contextlib.contextmanager
def work_of(proxy):
    """Fills in the processor time that the loop and the workers take meanwhile."""
    work = {}
    before = processor_seconds(proxy), processor_seconds(proxy, loop_only=True)
    yield work
    work["loop"] = processor_seconds(proxy, loop_only=True) - before[1]
    work["workers"] = processor_seconds(proxy) - before[0] - work["loop"]


@pytest.mark.parametrize("place", ["call", "message", "result", "event"])
def test_a_worker_parses_a_large_body(proxy, run, coder, files, place):
    call = rpc("tools/call", '{"name":"read"}')
    coder.reply = Reply(result("{}"), headers=JSON)
    if place == "call":
        call = rpc("tools/call", f'{{"name":"read","arguments":{MANY_KEYS}}}')
    elif place == "result":
        files.reply = Reply(result(MANY_KEYS), headers=JSON)
    elif place == "event":
        files.reply = [STREAM, b"data: %s\n\n" % result(MANY_KEYS)]

    with work_of(proxy) as work:
        if place == "message":
            run.send("planner", "coder", rpc("SendMessage", MANY_KEYS), "/").expect(200)
        else:
            run.use_tool("coder", "files", call).expect(200)

    assert not any(e.get("refused") or e.get("dropped") for e in run.entries())
    assert work["loop"] < work["workers"]


@pytest.mark.parametrize("route", ["/hops", "/tool-calls", "/tool-calls/{}/result"])
def test_a_worker_reads_what_a_harness_posts(proxy, run, route):
    seq = run.ask("coder", "web").json["seq"]
    body = {
        "/hops": json.dumps({"to": "tester", "body": MANY_KEYS}),
        "/tool-calls": f'{{"tool":"web","arguments":{MANY_KEYS}}}',
    }.get(route, json.dumps({"body": MANY_KEYS}))

    with work_of(proxy) as work:
        run.call("POST", route.format(seq), run.tokens["coder"], body).expect(201)

    assert work["loop"] < work["workers"]


@pytest.mark.parametrize("how", ["isolate", "revoke"])
def test_a_large_body_is_not_parsed_for_an_agent_that_is_cut_off(run, coder, files, how):
    getattr(run, how)("planner")
    before = run.state()["entries"]

    # A parser would find that neither is JSON, and answer 400 with no entry.
    assert run.send("planner", "coder", b"[" * (2 << 20), "/").status != 400
    assert run.use_tool("planner", "files", b"[" * (2 << 20)).status != 400

    message, call = run.entries(after=before - 1)
    assert message["event"] == "refusal" or message["dropped"]
    assert call["refused"] and not coder.received and not files.received


def test_a_message_names_at_most_1024_tasks(run, coder):
    within = run.send("planner", "coder", referring(1024), "/")
    past = run.send("planner", "coder", referring(1025), "/")

    assert within.json["error"]["code"] == -32001  # They were looked up, and are not the sender's.
    assert b"may name 1024 tasks" in past.body
    assert len(run.events("refusal")) == 1 and not coder.received


def test_a_tool_name_and_a_request_id_have_limits(run, files):
    named = run.use_tool("coder", "files", rpc("tools/call", json.dumps({"name": "n" * 4096})))
    numbered = {"jsonrpc": "2.0", "id": "i" * 65536, "method": "ping"}

    assert b"may have 4096 bytes" in named.body
    run.use_tool("coder", "files", numbered).expect(400, naming="65536 bytes")
    assert not files.received


@pytest.mark.parametrize(("count", "passes"), [(256, True), (257, False)])
def test_a_result_holds_at_most_256_requests_to_the_agent(run, files, count, passes):
    requests = {str(number): {"method": "elicitation/create"} for number in range(count)}
    files.reply = Reply(result(json.dumps({"inputRequests": requests})), headers=JSON)

    answer = run.use_tool("coder", "files", rpc("tools/call", '{"name":"read"}'))

    assert (b"inputRequests" in answer.body) == passes


@pytest.mark.parametrize(("count", "passes"), [(4096, True), (4097, False)])
def test_a_list_that_must_be_filtered_has_at_most_4096_items(run, files, count, passes):
    tools = [{"name": str(number)} for number in range(count)]
    files.reply = Reply(result(json.dumps({"tools": tools})), headers=JSON)
    run.set_policy("coder", tools=["files/7"])

    answer = run.use_tool("coder", "files", rpc("tools/list", "{}"))

    assert answer.json.get("result") == ({"tools": [{"name": "7"}]} if passes else None)
