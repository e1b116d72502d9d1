"""Event streams from agents and plain tools: each event is judged as it completes."""

import contextlib
import json
import os
import re
from pathlib import Path

import pytest
from harness import PATIENCE, Reply, digest, wait_until
from harness.streams import KEEP_ALIVE, Source, Stream, event

pytestmark = pytest.mark.fronted

AGENT, TOOL = "/agents/coder", "/tools/files"
each_path = pytest.mark.parametrize("path", [AGENT, TOOL])
ONE, TWO = event("one"), event("two")


@pytest.fixture
def begin(coder, files):
    """Opens a stream to planner, and returns its two ends."""
    with contextlib.ExitStack() as stack:

        def start(run, path=AGENT):
            source = Source(coder if path == AGENT else files)
            stack.callback(source.hang_up)
            return source, stack.enter_context(Stream(run, "planner", path))

        yield start


def relay(source, stream, data=ONE):
    source.send(data)
    stream.expect(data)


def replies(run):
    return [(e["bodyDigest"], e["dropped"]) for e in run.events("delivery")[1:]]


def passed(*events):
    return [(digest(data), False) for data in events]


@each_path
def test_an_event_arrives_while_the_upstream_still_waits(tooled, begin, path):
    run = tooled()
    source, stream = begin(run, path)
    assert stream.response.headers["Cordon-Seq"] == "1"
    assert stream.response.headers["X-Accel-Buffering"] == "no"
    relay(source, stream, ONE)
    relay(source, stream, TWO)
    source.finish()
    assert stream.rest() == b""
    assert replies(run) == (passed(ONE, TWO) if path == AGENT else [])
    assert len(run.events("tool_call")) == (path == TOOL)


def test_an_event_that_arrived_is_in_the_journal_after_a_crash(proxy, run, begin):
    relay(*begin(run))
    proxy.crash()
    assert replies(run) == passed(ONE)


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"], ids=["plain", "BOM"])
@pytest.mark.parametrize("ending", [b"\n", b"\r", b"\r\n"], ids=["LF", "CR", "CRLF"])
@pytest.mark.parametrize("size", [1, 1000])
def test_line_endings_and_splits_change_nothing(run, begin, mark, ending, size):
    events = ["id: 1\nevent: é\ndata: a\ndata:\0b\n\n".encode(), TWO]
    text = mark + b"".join(events).replace(b"\n", ending)
    source, stream = begin(run)
    source.send(*(text[at : at + size] for at in range(0, len(text), size)))
    stream.expect(b"".join(events))
    source.finish()
    assert (stream.rest(), replies(run)) == (b"", passed(*events))


def test_an_event_may_be_split_at_any_byte(run, begin):
    source, stream = begin(run)
    text = "data: é\r\ndata: b\r\n\r\n".encode()
    clean = text.replace(b"\r", b"")
    for at in range(1, len(text)):
        source.send(ONE + text[:at])
        stream.expect(ONE)  # So the proxy has read the first part by itself.
        source.send(text[at:])
        stream.expect(clean)
    assert replies(run) == passed(ONE, clean) * (len(text) - 1)


def test_comments_are_blanked_and_an_unfinished_event_is_dropped(run, begin):
    source, stream = begin(run)
    source.send(b": secret\n\n")
    source.send(b"data: a\n: secret\n\ndata: unfinished\n")
    source.finish()
    assert stream.rest() == b"data: a\n:\n\n"
    assert replies(run) == passed(b"data: a\n:\n\n")


@each_path
def test_a_silent_stream_gets_cordons_own_keep_alive(tooled, begin, path):
    run = tooled()
    source, stream = begin(run, path)
    assert stream.response.read(len(KEEP_ALIVE)) == KEEP_ALIVE
    relay(source, stream)
    assert replies(run) == (passed(ONE) if path == AGENT else [])


@each_path
@pytest.mark.flags("--max-body", "1K")
@pytest.mark.parametrize("large", [event("x" * 1017), b"x" * 2000], ids=["whole", "endless"])
def test_the_limit_is_on_each_event(tooled, begin, path, large):
    source, stream = begin(tooled(), path)
    relay(source, stream, event("x" * 1016) * 3)
    source.send(large)
    assert "--max-body" in stream.expect_error("reply_too_large")["detail"]
    assert source.closed.wait(PATIENCE)


def test_a_stream_is_one_message_and_all_its_bytes_count(run, begin):
    run.set_policy("coder", budget={"messages": 1, "bytes": 3 * len(ONE)})
    source, stream = begin(run)
    source.send(ONE * 4)
    stream.expect(ONE * 3)
    stream.expect_error("budget_exhausted")
    assert run.policy("coder")["used"] == {"messages": 1, "bytes": 3 * len(ONE), "toolCalls": 0}
    assert [entry["reasonCode"] for entry in run.events("refusal")] == ["budget_exhausted"]


def test_a_spent_budget_stops_the_first_event(run, begin):
    run.set_policy("coder", budget={"messages": 0})
    source, stream = begin(run)
    source.send(ONE)
    stream.expect_error("budget_exhausted")


def test_the_inspector_sees_each_event_and_can_stop_it(team, begin, start_receiver):
    inspector = start_receiver()
    run = team(inspector={"url": inspector.url})

    def judge(message):
        if b"poison" in message.body:
            run.isolate("coder")
        return Reply()

    inspector.reply = judge
    source, stream = begin(run)
    source.send(ONE + b": ping\n" + TWO + event("poison") + ONE)
    stream.expect(ONE + TWO)
    stream.expect_error("edge_absent")
    shown = [json.loads(body)["body"].encode() for body in inspector.bodies[1:]]
    assert shown == [ONE, TWO, event("poison")]
    assert replies(run) == [*passed(ONE, TWO), (digest(event("poison")), True)]


@pytest.mark.parametrize("posture", ["fail_closed", "fail_open"])
def test_the_inspector_fails_in_mid_stream(team, begin, start_receiver, posture):
    inspector = start_receiver()
    run = team(inspector={"url": inspector.url, "onFailure": {"failurePosture": posture}})
    source, stream = begin(run)
    relay(source, stream)
    inspector.reply = Reply(status=500)
    source.send(TWO)
    if posture == "fail_open":
        stream.expect(TWO)
    else:
        stream.expect_error("defence_unavailable")
    assert [outage["failurePosture"] for outage in run.state()["outages"]] == [posture]


def test_a_watchdogs_outage_ends_an_idle_stream(team, begin):
    source, stream = begin(team(watchdog={"seconds": 2}))
    relay(source, stream)
    stream.expect_error("defence_unavailable")


CUTS = {
    "cut": (AGENT, lambda run: run.change(cut=[["coder", "planner"]]), "edge_absent"),
    "isolate source": (AGENT, lambda run: run.isolate("coder"), "edge_absent"),
    "isolate reader": (AGENT, lambda run: run.isolate("planner"), "edge_absent"),
    "probation": (AGENT, lambda run: run.set_policy("coder", receivers=[]), "permit_revoked"),
    "revoke source": (AGENT, lambda run: run.revoke("coder"), "permit_revoked"),
    "revoke reader": (AGENT, lambda run: run.revoke("planner"), "permit_revoked"),
    "seal": (AGENT, lambda run: run.seal(), "run_sealed"),
    "tool, isolate": (TOOL, lambda run: run.isolate("planner"), "tool_refused"),
    "tool, revoke": (TOOL, lambda run: run.revoke("planner"), "permit_revoked"),
    "tool, seal": (TOOL, lambda run: run.seal(), "run_sealed"),
}


@pytest.mark.parametrize("cut", CUTS)
def test_a_cut_ends_an_idle_stream_at_once(tooled, begin, cut):
    path, act, code = CUTS[cut]
    run = tooled()
    source, stream = begin(run, path)
    source.send(ONE + b"data: half")
    stream.expect(ONE)
    before = replies(run)
    act(run)
    stream.expect_error(code)
    assert source.closed.wait(PATIENCE)
    assert (replies(run), run.events("refusal")) == (before, [])


@each_path
def test_a_cut_elsewhere_leaves_the_stream_alone(tooled, begin, path):
    run = tooled()
    source, stream = begin(run, path)
    run.isolate("tester")
    run.revoke("tester")
    relay(source, stream)


def test_exactly_the_events_before_a_cut_arrive(run, begin):
    source, stream = begin(run)
    events = [event(number) for number in range(20000)]
    source.send(b"".join(events))
    stream.expect(events[0])
    run.isolate("coder")
    arrived = (events[0] + stream.rest()).partition(b"event: error\n")
    count = arrived[0].count(b"\n\n")
    assert b"edge_absent" in arrived[2] and arrived[0] == b"".join(events[:count])
    assert [reply for reply in replies(run) if not reply[1]] == passed(*events[:count])


@each_path
def test_a_stop_ends_a_stream_with_an_error(proxy, tooled, begin, path):
    source, stream = begin(tooled(), path)
    relay(source, stream)
    proxy.stop()
    stream.expect_error("shutting_down")


@each_path
def test_a_broken_upstream_is_an_error_after_its_whole_events(tooled, begin, path):
    source, stream = begin(tooled(), path)
    source.send(ONE + TWO + b"data: half")
    source.hang_up()
    stream.expect(ONE + TWO)
    stream.expect_error("upstream_failed")


def test_a_silent_upstream_times_out(team, begin):
    _, stream = begin(team({"timeoutMs": 500}))
    stream.expect_error("upstream_timeout")


@each_path
@pytest.mark.flags("--max-open-requests", "1")
def test_a_client_that_leaves_closes_its_upstream_and_frees_its_place(tooled, begin, path):
    run = tooled()
    source, stream = begin(run, path)
    with stream:
        relay(source, stream)
        run.send("planner", "tester").expect(429, "too_many_open_requests")
    assert source.closed.wait(PATIENCE)
    wait_until(lambda: run.send("planner", "tester").status == 202)


def peak_memory(proxy):
    status = Path(f"/proc/{proxy.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


@each_path
def test_a_slow_client_holds_its_upstream_back(start_proxy, coder, files, begin, path):
    # The sanitizer would otherwise keep what is freed.
    options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"
    proxy = start_proxy(env={"ASAN_OPTIONS": options})
    agents = {"coder": {"url": coder.url}, "planner": {}}
    run = proxy.create_run(agents=agents, tools={"files": {"url": files.url}})
    source, stream = begin(run, path)
    relay(source, stream)
    before = peak_memory(proxy)
    events = [event(f"{number:0131072}") for number in range(512)]
    source.send(*events)
    assert source.wait_until_stalled() < len(events) / 2
    assert peak_memory(proxy) - before < 16 << 20
    run.send("coder", "planner").expect(202)
    source.finish()
    for data in events:
        stream.expect(data)
    assert stream.rest() == b""
    assert replies(run) == (passed(ONE, *events) if path == AGENT else [])


@pytest.mark.flags("--stop-grace-seconds", 1)
@pytest.mark.parametrize("ending", ["cut", "leave", "stop"])
def test_a_stalled_stream_can_still_be_ended(proxy, run, begin, ending):
    source, stream = begin(run)
    source.send(*[event("x" * 131072)] * 256)
    assert source.wait_until_stalled() < 256
    if ending == "cut":
        run.isolate("coder")
    elif ending == "leave":
        stream.__exit__()
    else:
        proxy.stop()
    assert source.closed.wait(PATIENCE)
    if ending == "cut":
        stream.expect(event("x" * 131072) * len(replies(run)))
        stream.expect_error("edge_absent")


def test_an_agents_own_status_passes_with_the_first_event(run, coder):
    head = b"HTTP/1.1 201 Mock\r\nContent-Type: text/event-stream\r\n\r\n"
    coder.reply = [head, ONE]
    run.send("planner", "coder").expect(201)
    coder.reply = [head]
    run.send("planner", "coder").expect(200)
