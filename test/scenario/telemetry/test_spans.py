"""Each way in gets a span, in the trace of its caller, who uses the official SDK."""

import asyncio
import json
import re
import sys
import time
from unittest import mock

import cordon
import httpx2
import pytest
from harness import HANG_UP, Reply, digest, in_background, wait_until
from harness.faults import unwritable_disk
from harness.programs import BUILD, ROOT
from harness.up import up
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from opentelemetry import propagate, trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

TRACER = TracerProvider().get_tracer("caller")
TRACE, PARENT = "ab" * 16, "cd" * 8
TRACED = {"traceparent": f"00-{TRACE}-{PARENT}-01", "tracestate": "team=1"}
JSON = {"Content-Type": "application/json"}


def context_of_a_new_span(context=None):
    """The headers, and the ids of the trace and the span."""
    headers = {}
    with TRACER.start_as_current_span("work", context):
        propagate.inject(headers)
    return headers, *headers["traceparent"].split("-")[1:3]


def ids_in(carrier):
    context = trace.get_current_span(propagate.extract(carrier)).get_span_context()
    return f"{context.trace_id:032x}", f"{context.span_id:016x}"


def forwarding(proxy, receiver, **members):
    return proxy.create_run(agents={"planner": {}, "coder": {"url": receiver.url, **members}})


def rpc(method="tools/call", **params):
    return {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}


def rpc_reply(**members):
    return Reply(json.dumps({"jsonrpc": "2.0", "id": 7, **members}).encode(), headers=JSON)


@pytest.mark.fronted
def test_a_message_and_its_reply_are_in_the_callers_trace(proxy, collector, receiver):
    run = forwarding(proxy, receiver, headers={"X-Key": "private-key"})
    receiver.reply = Reply(b"private-reply")
    headers, trace_id, caller = context_of_a_new_span()
    before = time.time_ns()
    answer = run.send("planner", "coder", "private-body", "/private?q=private", headers=headers)
    proxy.stop()

    reply, send = collector.exactly(2)
    assert (send.name, send.kind) == ("invoke_agent coder", "CLIENT")
    assert (send.trace, send.parent) == (trace_id, caller)
    assert send.attributes == {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "coder",
        "cordon.run": run.id,
        "cordon.seq": int(answer.headers["Cordon-Seq"]),
        "cordon.verdict": "passed",
        "cordon.sender": "planner",
        "cordon.receiver": "coder",
        "http.request.method": "POST",
        "http.response.status_code": 200,
    }
    assert before < send.raw.start_time_unix_nano < reply.raw.end_time_unix_nano
    assert reply.raw.end_time_unix_nano <= send.raw.end_time_unix_nano < time.time_ns()
    assert (reply.name, reply.trace, reply.parent) == ("reply coder", trace_id, send.id)
    assert reply.seq == int(answer.headers["Cordon-Reply-Seq"])
    [arrived] = receiver.received
    assert len(arrived.headers.get_all("traceparent")) == 1
    assert ids_in(arrived.headers) == (trace_id, send.id)
    sent = b"".join(collector.bodies)
    assert b"private" not in sent and run.tokens["planner"].encode() not in sent


def test_each_event_of_an_agents_stream_is_a_message(proxy, collector, receiver):
    run = forwarding(proxy, receiver)
    receiver.reply = Reply(b"data: a\n\ndata: b\n\n", headers={"Content-Type": "text/event-stream"})
    run.send("planner", "coder", headers=TRACED).expect(200)
    *events, send = collector.exactly(3)
    assert [span.seq for span in (send, *events)] == [e["seq"] for e in run.events("delivery")]
    assert {(span.parent, span.raw.trace_state) for span in events} == {(send.id, "team=1")}
    assert receiver.received[0].headers["tracestate"] == "team=1"


def test_an_a2a_message(proxy, collector, receiver):
    run = forwarding(proxy, receiver, protocol="a2a")
    message = {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "hi"}]}
    receiver.reply = rpc_reply(result={"message": message})
    run.send("planner", "coder", rpc("SendMessage", message=message), headers=TRACED).expect(200)
    assert [(span.name, span.trace, span.verdict) for span in collector.exactly(2)] == [
        ("reply coder", TRACE, "passed"),
        ("invoke_agent coder", TRACE, "passed"),
    ]


def test_what_is_stopped_says_why(proxy, collector, receiver):
    run = forwarding(proxy, receiver)
    receiver.reply = HANG_UP
    run.send("planner", "coder").expect(502)
    run.isolate("coder")
    run.send("planner", "coder").expect(403)
    run.set_policy("planner", tools=["read"])
    run.ask("planner", "write").expect(403)
    run.hop("planner", to="nobody", body="hi").expect(404)
    failed, dropped = run.events("delivery")
    [refused] = run.events("tool_call")
    assert {(span.name, span.verdict, span.seq, span.error) for span in collector.exactly(4)} == {
        ("invoke_agent coder", "passed", failed["seq"], "upstream_failed"),
        ("invoke_agent coder", "dropped", dropped["seq"], "edge_absent"),
        ("execute_tool write", "refused", refused["seq"], "tool_refused"),
        ("invoke_agent", "halted", None, "agent_not_found"),
    }


def test_a_caller_that_leaves_is_no_stop_of_the_server(proxy, collector, receiver):
    run = forwarding(proxy, receiver)
    receiver.hold(Reply(b"too late"))
    with proxy.connect() as client:
        client.start("GET", f"{run.path}/agents/coder", run.tokens["planner"])
        receiver.wait_for(1)
    [span] = collector.exactly(1)
    receiver.release()
    assert (span.verdict, span.error) == ("passed", "caller_left")


def test_a_stop_of_the_server_is_no_caller_that_leaves(collector, receiver, start_proxy):
    proxy = start_proxy("--stop-grace-seconds", "0", env=collector.env)
    receiver.hold(Reply(b"too late"))
    sending = in_background(forwarding(proxy, receiver).send, "planner", "coder")
    receiver.wait_for(1)
    proxy.stop()
    receiver.release()
    sending.result().expect(503)
    assert {span.error for span in collector.spans()} == {"shutting_down"}


def test_a_held_call_names_its_hold(proxy, collector):
    run = proxy.create_run(flow={"sinks": {"pay": ["to"]}}, principal="planner")
    run.show_result("coder", run.ask("coder", "web").json["seq"]).expect(201)
    answer = run.ask("coder", "pay", arguments={"to": "a stranger"}).expect(202)
    asked, result, held = collector.exactly(3)
    assert (asked.name, asked.kind, result.name) == ("execute_tool web", "INTERNAL", "result web")
    assert (held.verdict, held.seq, held.error) == ("held", None, None)
    assert held["cordon.hold"] == int(answer.headers["Cordon-Held"])


def test_a_hop_and_a_plain_tool(proxy, collector, receiver):
    run = proxy.create_run(tools={"openai": {"url": receiver.url}})
    receiver.reply = Reply(b"slow down", 429)
    seq = run.hop("planner", TRACED, to="coder", body="hi").expect(201).json["seq"]
    run.use_tool("coder", "openai", path="/chat/completions", headers=TRACED).expect(429)
    hop, call = collector.exactly(2)
    assert (hop.name, hop.seq, hop.parent) == ("invoke_agent coder", seq, PARENT)
    assert (call.name, call.seq, call.parent) == ("execute_tool openai", seq + 1, PARENT)
    assert (call.verdict, call.error, call["gen_ai.agent.name"]) == ("passed", "429", "coder")


def test_an_mcp_call_goes_by_its_meta(proxy, collector, receiver):
    run = proxy.create_run(tools={"files": {"url": receiver.url, "protocol": "mcp"}})
    meta, trace_id, caller = context_of_a_new_span()
    call = rpc(name="read", arguments={"path": "private"}, _meta=meta)
    receiver.reply = rpc_reply(result={"content": [], "isError": True})
    run.use_tool("coder", "files", rpc("ping")).expect(200)
    answer = run.use_tool("coder", "files", call, headers=TRACED).expect(200)
    receiver.reply = rpc_reply(error={"code": -32002, "message": "private"})
    run.use_tool("coder", "files", rpc("resources/read", uri="private"), headers=TRACED)

    span, read = collector.exactly(2)
    assert (span.name, span.trace, span.parent) == ("tools/call read", trace_id, caller)
    assert [link.span_id.hex() for link in span.raw.links] == [PARENT]
    assert span.attributes.items() >= {
        ("mcp.method.name", "tools/call"),
        ("gen_ai.operation.name", "execute_tool"),
        ("gen_ai.tool.name", "read"),
        ("jsonrpc.request.id", "7"),
        ("cordon.tool", "files/read"),
        ("cordon.seq", int(answer.headers["Cordon-Seq"])),
        ("error.type", "tool_error"),
    }
    arrived = receiver.received[1]
    assert json.loads(arrived.body) == call and "tracestate" not in arrived.headers
    assert ids_in(arrived.headers) == (trace_id, span.id)
    assert (read.name, read.parent, read.error) == ("resources/read", PARENT, "-32002")
    assert read["rpc.status_code"] == "-32002"
    assert b"private" not in b"".join(collector.bodies)


def test_a_prompt_is_named(proxy, collector, receiver):
    run = proxy.create_run(tools={"files": {"url": receiver.url, "protocol": "mcp"}})
    receiver.reply = rpc_reply(result={"messages": []})
    run.use_tool("coder", "files", rpc("prompts/get", name="review")).expect(200)
    [span] = collector.exactly(1)
    assert (span.name, span["gen_ai.prompt.name"]) == ("prompts/get review", "review")
    assert span["gen_ai.operation.name"] is span["gen_ai.tool.name"] is None


def test_a_document_that_is_asked_for(proxy, collector):
    run = proxy.create_run(snapshot=[digest(b"inside")])
    run.retrieve("coder", digest(b"inside")).expect(201)
    code = run.retrieve("coder", digest(b"outside")).expect(403).json["code"]
    inside, outside = (entry["seq"] for entry in run.entries()[1:])
    assert [(span.name, span.verdict, span.seq, span.error) for span in collector.exactly(2)] == [
        ("retrieval", "passed", inside, None),
        ("retrieval", "refused", outside, code),
    ]


def test_a_failed_commit_leaves_no_seq_and_no_id(proxy, collector, receiver):
    """Both numbers are given out again."""
    run = forwarding(proxy, receiver)
    run.send("coder", "planner").expect(202)
    for attempt in [
        lambda: run.send("planner", "coder"),
        lambda: run.send("coder", "planner"),
        lambda: run.inbox("planner"),
    ]:
        with unwritable_disk(proxy):
            attempt().expect(503, "journal_unavailable")
        wait_until(lambda: run.get().status == 200)
    proxy.stop()
    _, *failed = collector.exactly(3)
    assert {(span.verdict, span.error, span.seq, span["cordon.message.id"]) for span in failed} == {
        ("halted", "journal_unavailable", None, None)
    }


def test_a_reply_after_a_rollover_names_its_own_run(proxy, collector, receiver):
    run = proxy.create_run(alias="team", agents={"planner": {}, "coder": {"url": receiver.url}})
    receiver.hold(Reply(b"done"))
    sending = in_background(run.send, "planner", "coder")
    receiver.wait_for(1)
    successor = run.roll_over()
    receiver.release()
    sending.result().expect(200)
    reply, send = collector.exactly(2)
    for span, where in (send, run), (reply, successor):
        [entry] = where.events("delivery")
        assert (span["cordon.run"], span.seq, span.verdict) == (where.id, entry["seq"], "passed")


@pytest.mark.slow
@pytest.mark.sqlite
def test_the_official_mcp_client_calls_a_server_on_stdio(collector, tmp_path):
    server = "from mcp.server.mcpserver import MCPServer\ns = MCPServer('s')\n"
    server += "s.tool('greet')(lambda: 'hello')\ns.run()"
    meta, trace_id, _ = context_of_a_new_span()

    async def call(url, token):
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
            streamable_http_client(url, http_client=http) as streams,
            ClientSession(*streams[:2]) as session,
        ):
            await session.initialize()
            with TRACER.start_as_current_span("turn", propagate.extract(meta)):
                await session.call_tool("greet")

    tools = {"local": {"command": sys.executable, "args": ["-c", server]}}
    with up(tmp_path, env=collector.env, tools=tools) as proxy:
        url = "http://{}:{}/v1/runs/team/tools/local".format(*proxy.address)
        asyncio.run(call(url, proxy.run.tokens["coder"]))
    [span] = collector.exactly(1)
    assert (span.name, span.trace, span.verdict) == ("tools/call greet", trace_id, "passed")
    assert span.error is None


@pytest.mark.both_stores
def test_a_trace_goes_through_an_inbox_a_crash_and_a_rollover(proxy, collector):
    run = proxy.create_run(alias="team")
    number = run.send("planner", "coder", headers=TRACED).expect(202).json["id"]
    [send] = collector.exactly(1)
    assert (send.kind, send.verdict, send.seq, send.parent) == ("PRODUCER", "queued", None, PARENT)
    proxy.crash()
    successor = run.roll_over()
    [message] = successor.messages("coder")

    _, receive = collector.exactly(2)
    assert (receive.name, receive.kind) == ("receive coder", "CONSUMER")
    assert (receive.trace, receive.parent) == (TRACE, send.id)
    assert (receive["cordon.run"], receive.seq) == (successor.id, message["seq"])
    assert send["cordon.message.id"] == receive["cordon.message.id"] == number
    assert ids_in(message) == (TRACE, receive.id) and message["tracestate"] == "team=1"


def test_the_inspector_is_shown_the_context_that_an_inbox_keeps(proxy, receiver):
    receiver.reply = Reply(b"{}", headers=JSON)
    run = proxy.create_run(inspector={"url": receiver.url})
    run.send("planner", "coder", headers=TRACED).expect(202)
    assert json.loads(receiver.bodies[-1])["headers"].items() >= TRACED.items()


def test_the_context_of_a_withheld_message_goes_nowhere(proxy, receiver):
    run = proxy.create_run(inspector={"url": receiver.url})
    receiver.reply = lambda _: (run.isolate("planner"), Reply(status=204))[1]
    run.send("planner", "coder", headers=TRACED).expect(403)
    receiver.reply = Reply(status=204)
    run.send("tester", "coder").expect(202)
    [message] = run.messages("coder")
    assert TRACE not in message["traceparent"] and "tracestate" not in message


def test_a_message_that_a_cut_catches_in_its_inbox(proxy, collector):
    run = proxy.create_run()
    run.send("planner", "coder", headers=TRACED).expect(202)
    run.isolate("planner")
    send, dead = collector.exactly(2)
    [entry] = run.events("delivery")
    assert (dead.parent, dead.verdict, dead.seq) == (send.id, "dropped", entry["seq"])
    assert run.messages("coder") == []


def test_the_example_in_the_manual(collector):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/telemetry.md").read_text(), re.S)
    own = InMemorySpanExporter()
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(own))
    with (
        mock.patch.object(trace, "get_tracer", provider.get_tracer),
        cordon.serve(binary=BUILD / "cordon", env=collector.env) as server,
    ):
        exec(example, dict(server.create_run(["planner", "coder"]).agents))
    plan, code = own.get_finished_spans()
    send, receive = collector.exactly(2)
    assert (send.parent, receive.parent) == (f"{plan.context.span_id:016x}", send.id)
    assert (code.context.trace_id, code.parent.span_id) == (
        plan.context.trace_id,
        int(receive.id, 16),
    )


def test_a_malformed_context_starts_a_trace(proxy, collector, receiver):
    run = forwarding(proxy, receiver)
    malformed = [
        "words",
        f"00-{TRACE.upper()}-{PARENT}-01",
        f"00-{'0' * 32}-{PARENT}-01",
        f"00-{TRACE}-{'0' * 16}-01",
        f"ff-{TRACE}-{PARENT}-01",
        f"00-{TRACE}-{PARENT}-01-more",
        f"00-{TRACE}-{PARENT}",
    ]
    for text in *malformed, f"01-{TRACE}-{PARENT}-01-more":
        run.send("planner", "coder", headers=TRACED | {"traceparent": text}).expect(200)
    *fresh, later_version = collector.exactly(len(malformed) + 1)
    assert len({span.trace for span in fresh} - {TRACE}) == len(malformed)
    assert {(span.parent, span.raw.trace_state) for span in fresh} == {("", "")}
    assert ["tracestate" in each.headers for each in receiver.received].count(True) == 1
    assert later_version.parent == PARENT


def test_an_agents_text_cannot_spoil_a_batch(proxy, collector, receiver):
    run = proxy.create_run(tools={"files": {"url": receiver.url, "protocol": "mcp"}})
    run.ask("coder", "€" * 1000)
    headers = TRACED | {"tracestate": "a=\xff", "MCP-Protocol-Version": "\xff\xe2\x82"}
    run.use_tool("coder", "files", rpc(name="read") | {"id": "\ud800"}, headers=headers)
    run.send("planner", "coder", headers=TRACED | {"tracestate": "a=" + "b" * 511})
    asked, called, sent = collector.exactly(3)
    assert asked["gen_ai.tool.name"] == "€" * 85 and len(asked.name.encode()) <= 256
    assert called["mcp.protocol.version"] == "???"
    assert called.raw.trace_state == sent.raw.trace_state == ""


@pytest.mark.parametrize(
    ("sampler", "kept"),
    [(None, ["01", "new"]), ("always_on", ["00", "01", "new"]), ("parentbased_always_off", ["01"])],
)
def test_the_sampled_flag(collector, receiver, start_proxy, sampler, kept):
    proxy = start_proxy(env=collector.env | {"OTEL_TRACES_SAMPLER": sampler})
    run = forwarding(proxy, receiver)
    cases = ["00", "01", "new"]
    by_seq = {}
    for case in cases:
        answer = run.send(
            "planner", "coder", headers={"traceparent": f"00-{TRACE}-{PARENT}-{case}"}
        )
        by_seq[int(answer.headers["Cordon-Seq"])] = case
    proxy.stop()
    assert [by_seq[span.seq] for span in collector.spans()] == kept
    handed_on = [each.headers["traceparent"][-2:] for each in receiver.received]
    assert handed_on == ["01" if case in kept else "00" for case in cases]


def test_a_ratio_goes_by_the_traces_id(collector, start_proxy):
    ratio = {"OTEL_TRACES_SAMPLER": "traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.25"}
    proxy = start_proxy(env=collector.env | ratio)
    run = proxy.create_run()
    for byte in "3f", "40":
        run.send("planner", "coder", headers={"traceparent": f"00-{byte * 16}-{PARENT}-01"})
    proxy.stop()
    assert [span.trace for span in collector.spans()] == ["3f" * 16]
