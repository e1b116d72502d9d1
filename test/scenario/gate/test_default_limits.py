"""Each limit at its real default, at the limit and one past it, with memory and time capped."""

import contextlib
import itertools
import time

import pytest
from harness import Reply, wait_until
from harness.streams import Source, Stream, event
from harness.usage import cap_memory_and_time

MIB = 1 << 20
LARGEST = b"x" * (16 * MIB)


def test_16_mib_in_a_body_and_in_a_reply(proxy, run, coder):
    cap_memory_and_time(proxy, 256)
    coder.reply = Reply(LARGEST)
    assert run.send("planner", "coder", iter([LARGEST])).expect(200).body == LARGEST
    for body in LARGEST + b"x", iter([LARGEST, b"x"]):
        run.send("planner", "coder", body).expect(413, "body_too_large", naming="--max-body")
    coder.reply = Reply(LARGEST + b"x")
    run.send("planner", "coder").expect(502, "reply_too_large", naming="--max-body")


def test_16_mib_in_an_event(proxy, run, coder):
    cap_memory_and_time(proxy, 256)
    source = Source(coder)
    data = "x" * (16 * MIB - len(event("")))
    with Stream(run, "planner", "/agents/coder") as stream:
        source.send(event(data), event(data + "x"))
        stream.expect(event(data))
        stream.expect_error("reply_too_large")


def test_1024_agents_16384_edges_and_64_levels(proxy):
    cap_memory_and_time(proxy, 256)
    agents = [f"{number:0128}" for number in range(1025)]
    edges = list(itertools.islice(itertools.permutations(agents[:-1], 2), 16385))
    proxy.create_run(agents=agents[:-1], edges=edges[:-1]).isolate(agents[0])
    proxy.post_run(agents=agents, edges=[]).expect(422, naming="1024")
    proxy.post_run(agents=agents[:-1], edges=edges).expect(422, naming="16384")
    profile = 0
    for _ in range(63):
        profile = {"a": profile}
    proxy.create_run(componentProfile=profile)
    proxy.post_run(componentProfile={"a": profile}).expect(422, naming="64")


def test_256_open_requests(proxy, run):
    cap_memory_and_time(proxy, 256)
    with contextlib.ExitStack() as stack:
        for _ in range(255):
            stack.enter_context(run.poll("tester"))
        run.send("tester", "coder").expect(200)
        stack.enter_context(run.poll("tester"))
        run.send("tester", "coder").expect(429, "too_many_open_requests", naming="256")
        run.isolate("tester")


def test_64_mib_in_an_inbox(proxy, run):
    cap_memory_and_time(proxy, 256)
    for body in LARGEST, LARGEST, LARGEST, LARGEST[1:], b"x":
        run.send("planner", "tester", body).expect(202)
    run.send("planner", "tester", b"x").expect(429, "inbox_full", naming="--max-inbox-bytes")


@pytest.mark.one_node
def test_512_mib_of_buffered_bodies(proxy):
    cap_memory_and_time(proxy, 1280)
    runs = [proxy.create_run(agents=list("aef")) for _ in range(8)]  # No one run may take it all.
    with contextlib.ExitStack() as stack:
        for run in runs * 4:  # Each declares a byte less than it may, which leaves 32 in all.
            client = stack.enter_context(proxy.connect())
            length = f"Content-Length: {len(LARGEST) - 1}"
            client.start("POST", run.path + "/agents/f", run.tokens["a"], length)
            client.send(memoryview(LARGEST)[2:])
        full = f"\ncordon_buffered_bytes {512 * MIB - 32}\n".encode()
        wait_until(lambda: full in proxy.call("GET", "/metrics", proxy.admin).body)
        run.send("e", "f", b"x" * 33).expect(503, "buffers_full")
        run.send("e", "f", b"x" * 32).expect(202)
        run.isolate("a")
    wait_until(lambda: run.send("e", "f", b"x" * MIB).status == 202)


def test_1000_denied_attempts_and_then_10_a_second(proxy, run):
    cap_memory_and_time(proxy, 256)
    started = time.monotonic()
    with proxy.connect() as client:
        for journaled in range(5000):  # noqa: B007 - read after the loop
            client.start("POST", run.path + "/agents/coder", run.tokens["coder"])
            if (answer := client.answer()).status != 403:
                break
    answer.expect(429, "throttled")
    assert 1000 <= journaled <= 1001 + 10 * (time.monotonic() - started)
    assert run.state()["entries"] == 1 + journaled
