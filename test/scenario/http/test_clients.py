"""Slow, stalled and vanishing clients and upstreams, and a proxy with no descriptor left."""

import contextlib
import resource
import socket
import struct
import time

import pytest
from harness import Reply, in_background, wait_until
from harness.usage import cap, descriptors, processor_seconds

pytestmark = pytest.mark.one_node
MIB = 1 << 20


def reset_on_close(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def message(run, receiver="coder", body=b"hello"):
    lines = [f"POST {run.path}/agents/{receiver} HTTP/1.1", "Host: cordon", "Connection: close"]
    lines += [f"Authorization: Bearer {run.tokens['planner']}", f"Content-Length: {len(body)}"]
    return "\r\n".join([*lines, "", ""]).encode() + body


def assert_at_rest(proxy):
    before = processor_seconds(proxy)
    time.sleep(0.5)
    assert processor_seconds(proxy) - before < 0.05


def test_a_request_may_come_a_byte_at_a_time(proxy, run, coder):
    with proxy.connect() as client:
        for byte in message(run):
            client.send(bytes([byte]))
            time.sleep(0.001)
        assert client.read_to_end().startswith(b"HTTP/1.1 200")
    assert coder.bodies == [b"hello"]


@pytest.mark.flags("--client-timeout-seconds", 1)
def test_clients_stalled_at_any_byte_hold_up_no_one_and_are_closed(proxy, run, coder):
    whole = message(run)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(proxy.connect()) for _ in whole]
        for sent, client in enumerate(clients):
            client.send(whole[:sent])
        run.isolate("tester")
        assert {client.read_to_end() for client in clients} == {b""}
    assert coder.received == run.deliveries() == []


@pytest.mark.flags("--client-timeout-seconds", 1)
def test_a_head_that_trickles_for_ever_is_cut_off(proxy):
    with proxy.connect() as client, pytest.raises(ConnectionError):
        client.send(b"GET /healthz HTTP/1.1\r\nAccept: ")
        for _ in range(100):
            client.send(b"x")
            time.sleep(0.1)


@pytest.mark.parametrize("abruptly", [False, True])
def test_clients_that_vanish_at_any_byte_leave_nothing_behind(proxy, run, abruptly):
    whole = message(run, "tester")
    run.send("planner", "tester", b"hello").expect(202)
    before = descriptors(proxy)
    for sent in [*range(len(whole)), *[len(whole)] * 20]:
        with proxy.connect() as client:
            client.send(whole[:sent])
            if abruptly:
                reset_on_close(client.socket)
    run.state()
    wait_until(lambda: descriptors(proxy) <= before + 4)  # A worker may have opened the store.
    bodies = run.bodies("tester")
    assert set(bodies) == {"hello"} and len(bodies) <= 21


@pytest.mark.flags("--client-timeout-seconds", 1, "--max-buffered-bytes", "20M")
def test_a_client_that_never_reads_its_reply_gives_the_memory_back(proxy, run, coder):
    coder.reply = Reply(b"x" * (16 * MIB))
    with proxy.connect() as client:
        client.send(message(run))
        wait_until(lambda: len(run.deliveries()) == 2)
        wait_until(lambda: run.send("tester", "planner", b"x" * (8 * MIB)).status == 200)


def test_an_upstream_that_vanishes_at_any_byte_passes_nothing(run, coder):
    whole = b"".join(Reply(b"hello"))
    for sent in range(len(whole)):
        coder.reply = [whole[:sent]]
        answer = run.send("planner", "coder")
        assert answer.status == 502, whole[:sent]
    assert run.deliveries() == [("planner", "coder", "delivered")] * len(whole)


def test_an_upstream_that_never_reads_times_out(team):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        run = team({"url": f"http://127.0.0.1:{deaf.getsockname()[1]}/", "timeoutMs": 200})
        run.send("planner", "coder", b"x" * (16 * MIB)).expect(504, "upstream_timeout")


@pytest.mark.parametrize("sent", [5, 20, -1])
def test_an_upstream_that_stalls_in_its_reply_times_out(team, coder, sent):
    def stall(received):
        yield b"".join(Reply(b"hello"))[:sent]
        received.socket.recv(1)

    coder.reply = stall
    run = team({"timeoutMs": 200})
    run.send("planner", "coder").expect(504, "upstream_timeout")
    assert len(run.deliveries()) == 1


def test_with_no_descriptor_left_the_proxy_rests_serves_and_recovers(proxy, run, coder):
    with proxy.connect() as known, contextlib.ExitStack() as crowd:
        run.state()
        most = descriptors(proxy) + 20
        cap(proxy, resource.RLIMIT_NOFILE, most)
        for _ in range(60):
            crowd.enter_context(proxy.connect())
        wait_until(lambda: descriptors(proxy) == most)
        assert_at_rest(proxy)

        known.start("POST", run.path + "/agents/coder", run.tokens["planner"])
        known.answer().expect(502, "upstream_failed")
        cut = b'{"event": "decision", "basis": "fixed_schedule", "isolate": ["tester"]}'
        length = f"Content-Length: {len(cut)}"
        known.start("POST", run.path + "/events", run.defence, length, body=cut)
        known.answer().expect(201)

        waiting = in_background(run.isolate, "planner")
        crowd.close()
        waiting.result()
    run.restore("planner")
    run.send("planner", "coder").expect(200)
    assert len(coder.received) == 1
    run.export()


def test_a_shortage_with_no_client_to_close_neither_spins_nor_lasts(proxy):
    limits = resource.prlimit(proxy.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(proxy.process.pid, resource.RLIMIT_NOFILE, (descriptors(proxy), limits[1]))
    try:
        waiting = in_background(proxy.create_run)
        assert_at_rest(proxy)
        assert not waiting.done()
    finally:
        resource.prlimit(proxy.process.pid, resource.RLIMIT_NOFILE, limits)
    waiting.result().isolate("coder")
