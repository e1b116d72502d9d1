"""What one agent, one run or a stranger can hold, and what is kept for the defence."""

import contextlib
import os
import resource
import select
import signal
import socket
import time

import pytest
from harness import Reply, in_background, wait_until
from harness.programs import build_setting
from harness.proxy import Proxy
from harness.streams import Source, Stream, event

pytestmark = pytest.mark.one_node
KIB, MIB = 1 << 10, 1 << 20
SMALL_NODE = ("--max-buffered-bytes", "16M", "--max-body", "1M")
# No timeout may do a test's work for it.
PATIENT = ("--client-timeout-seconds", 3600)


@pytest.fixture
def connect(proxy):
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(proxy.connect())


def held(proxy):
    return proxy.metric("cordon_buffered_bytes")


def begin_upload(client, run, token, length=MIB, receiver="tester"):
    """Sends a head. Returns whether the proxy asked for the body."""
    lines = f"Content-Length: {length}", "Expect: 100-continue"
    client.start("POST", f"{run.path}/agents/{receiver}", token, *lines)
    if b" 100 " not in client.socket.recv(20, socket.MSG_PEEK):
        return False
    client.socket.recv(100)
    return True


def uploads_taken(connect, run, tokens):
    return sum(begin_upload(connect(), run, token) for token in tokens)


def is_closed(client):
    poller = select.poll()
    poller.register(client.socket, select.POLLRDHUP)
    return bool(poller.poll(0))


@pytest.mark.flags(*SMALL_NODE)
def test_an_agents_tokens_share_one_account_through_a_rollover(connect, run):
    tokens = [run.tokens["coder"]]
    for _ in range(3):
        answer = run.post_token(agent="coder", graceSeconds=600)
        tokens.append(answer.expect(201).json["token"])
    assert uploads_taken(connect, run, tokens * 2) == 4
    successor = run.roll_over()
    assert uploads_taken(connect, successor, tokens) == 0
    assert uploads_taken(connect, successor, [run.tokens["planner"]]) == 1


@pytest.mark.flags(*SMALL_NODE)
def test_a_runs_agents_together_leave_room_for_other_runs(proxy, connect, run):
    assert uploads_taken(connect, run, [*run.tokens.values()] * 4) == 8
    proxy.create_run().send("planner", "tester", b"x" * MIB).expect(202)


@pytest.mark.flags(*SMALL_NODE, *PATIENT)
@pytest.mark.parametrize("cut", ["isolate", "revoke"])
def test_a_cut_frees_unfinished_bodies_and_little_can_be_taken_again(proxy, connect, run, cut):
    token, large, small = run.tokens["coder"], connect(), connect()
    assert begin_upload(large, run, token) and begin_upload(small, run, token, 2)
    large.send(b"x" * (MIB - 1))
    wait_until(lambda: held(proxy) >= MIB - 1)
    getattr(run, cut)("coder")
    assert held(proxy) < 64 * KIB

    large.send(b"x")
    large.answer().expect(503, "buffers_full")
    small.send(b"hi")
    assert "Cordon-Seq" in small.answer().expect(403).headers
    assert uploads_taken(connect, run, [token] * 4) == 2
    run.send("planner", "tester", b"x" * MIB).expect(202)


@pytest.mark.flags("--denied-burst", 2, "--denied-rate", 1)
def test_an_isolated_agents_large_body_is_not_read_once_it_is_throttled(connect, run):
    def is_refused_unread():
        run.send("coder", "tester")
        client = connect()
        return not begin_upload(client, run, run.tokens["coder"]) and client.answer().expect(429)

    run.isolate("coder")
    wait_until(is_refused_unread)


def ask_without_reading(proxy, run, stack):
    client = stack.enter_context(proxy.connect())
    client.start("POST", run.path + "/tools/files", run.tokens["coder"], "Content-Length: 0")
    return client, int(client.socket.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL)[9:])


@pytest.mark.flags("--max-buffered-bytes", "40M", "--max-body", "4M", *PATIENT)
def test_unread_answers_are_their_callers_and_go_when_it_is_isolated(proxy, tooled, files):
    run = tooled()
    files.reply = Reply(b"x" * (4 * MIB))
    with contextlib.ExitStack() as stack:
        asked = [ask_without_reading(proxy, run, stack) for _ in range(5)]
        assert [status for _, status in asked] == [200, 200, 200, 503, 503]
        run.use_tool("planner", "files").expect(200)
        run.isolate("coder")
        wait_until(lambda: held(proxy) < 64 * KIB)
        assert all(len(client.read_to_end()) < 4 * MIB for client, _ in asked[:3])


@pytest.mark.flags(*PATIENT)
def test_a_stalled_stream_goes_when_its_reader_is_isolated(proxy, tooled, files):
    run, source = tooled(), Source(files)
    opening = in_background(Stream, run, "coder", "/tools/files")
    with opening.result():
        source.send(event(b"x" * (4 * MIB)))
        wait_until(lambda: held(proxy) >= 4 * MIB)
        run.isolate("coder")
        wait_until(lambda: held(proxy) < 64 * KIB)


@pytest.mark.flags(*SMALL_NODE)
def test_unfinished_replies_are_their_repliers(proxy, connect, run, coder):
    def stall(received):
        yield b"".join(Reply(b"x" * MIB))[:-1]
        with contextlib.suppress(OSError):
            received.socket.recv(1)

    coder.reply = stall
    calls = [in_background(run.send, "planner", "coder") for _ in range(8)]
    wait_until(lambda: sum(call.done() for call in calls) >= 3 and held(proxy) > 3 * MIB)
    assert uploads_taken(connect, run, [run.tokens["planner"]] * 2) == 2
    run.isolate("coder")
    assert {call.result().status for call in calls} <= {403, 502, 503}
    assert held(proxy) < 2 * MIB + 64 * KIB


@pytest.mark.flags("--client-timeout-seconds", 1)
def test_a_body_that_trickles_is_cut_off(connect, run):
    client = connect()
    assert begin_upload(client, run, run.tokens["coder"])
    with pytest.raises(ConnectionError):
        for _ in range(100):
            client.send(b"x")
            time.sleep(0.1)


@pytest.mark.flags("--client-timeout-seconds", 1)
def test_an_answer_that_is_read_in_a_trickle_is_cut_off(proxy, tooled, files):
    run = tooled()
    files.reply = Reply(b"x" * (8 * MIB))
    with contextlib.ExitStack() as stack, pytest.raises(ConnectionError):
        client, _ = ask_without_reading(proxy, run, stack)
        for _ in range(100):
            client.socket.recv(64 * KIB)
            time.sleep(0.1)


def keep_alive(client, run, token):
    client.start("GET", run.path + "/inbox", token)
    client.answer()


CROWDS = {
    "silence": lambda client, run: None,
    "heads": lambda client, run: client.send(b"GET /healthz HTTP/1.1\r\nAccept: "),
    "bodies": lambda client, run: begin_upload(client, run, run.tokens["coder"], 9),
    "strangers' bodies": lambda client, run: client.start("GET", "/", "", "Content-Length: 9"),
    "keep-alives": lambda client, run: keep_alive(client, run, run.tokens["coder"]),
    "strangers' keep-alives": lambda client, run: keep_alive(client, run, "guess"),
    "polls": lambda client, run: client.start(
        "GET", run.path + "/inbox?wait=30", run.tokens["coder"]
    ),
    "streams": lambda client, run: client.start(
        "GET", run.path + "/entries", run.auditor, "Accept: text/event-stream"
    ),
}


@pytest.mark.flags("--max-connections", 32, *PATIENT)
@pytest.mark.parametrize("kind", CROWDS)
def test_the_defence_gets_in_when_every_connection_is_taken(proxy, connect, run, kind):
    other, bystander = proxy.create_run(), connect()
    assert begin_upload(bystander, other, other.tokens["planner"], 2)
    crowd = []
    for _ in range(100):
        crowd.append(connect())
        CROWDS[kind](crowd[-1], run)
    run.isolate("coder")
    wait_until(lambda: sum(not is_closed(client) for client in crowd) < 32)
    bystander.send(b"hi")
    bystander.answer().expect(202)


@pytest.mark.flags("--max-connections", 32, *PATIENT)
def test_a_flood_does_not_push_out_the_defence_before_it_has_spoken(connect, run):
    def flood():
        for _ in range(100):
            CROWDS["heads"](connect(), run)
        run.state()

    flood()
    defence = connect()
    flood()
    defence.start("GET", run.path, run.defence)
    defence.answer().expect(200)


def test_many_connections_make_no_long_turn(proxy, run):
    count = 16000 if os.environ.get("CORDON_LONG") else 3000
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < count + 3000 or build_setting("CORDON_SANITIZE"):
        pytest.skip("it needs more descriptors, and a build without sanitizers")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(proxy.connect()) for _ in range(count)]
        wait_until(lambda: proxy.metric("cordon_connections") > count)
        with paused(proxy):
            for client in crowd:
                client.start("GET", "/healthz", "", "Content-Length: 9000", body=b"x" * 8000)
        run.isolate("coder")
        with paused(proxy):
            stack.close()
    wait_until(lambda: proxy.metric("cordon_connections") < 10)
    assert proxy.metric("cordon_longest_turn_seconds") < 0.02


@contextlib.contextmanager
def paused(proxy):
    """Whatever is done meanwhile reaches the proxy all at once."""
    proxy.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        proxy.process.send_signal(signal.SIGCONT)


@pytest.mark.sqlite
def test_what_is_under_way_stops_at_the_disks_reserve(small_disk, start_receiver):
    proxy, coder = Proxy(small_disk / "data", "--min-free-disk", "2M"), start_receiver()
    source = Source(coder)
    with contextlib.ExitStack() as stack:
        stack.callback(proxy.stop)
        run = proxy.start().create_run(agents={"coder": {"url": coder.url}, "planner": {}})
        stream = stack.enter_context(Stream(run, "planner", "/agents/coder"))
        late = stack.enter_context(proxy.connect())
        body = b'{"event": "assessment", "agent": "coder", "score": 1}'
        lines = f"Content-Length: {len(body)}", "Idempotency-Key: one", "Expect: 100-continue"
        late.start("POST", run.path + "/events", run.tokens["coder"], *lines)
        assert b" 100 " in late.socket.recv(100)

        disk = os.statvfs(small_disk)
        (small_disk / "ballast").write_bytes(bytes(disk.f_bavail * disk.f_frsize - MIB))
        wait_until(lambda: run.inbox("planner").status == 507)
        entries = run.state()["entries"]
        source.send(event(b"more"))
        stream.expect_error("disk_full")
        late.send(body)
        late.answer().expect(507, "disk_full")
        run.isolate("coder")
        assert run.state()["entries"] == entries + 1
