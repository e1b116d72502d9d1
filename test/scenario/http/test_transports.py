"""What each transport must do alike on the way to an upstream."""

import base64
import contextlib
import gzip
import json
import socket
import zlib

import pytest
from harness import HANG_UP, PATIENCE, Reply, in_background, wait_until
from harness.faults import FaultyProxy
from harness.programs import build_setting

pytestmark = pytest.mark.sqlite

OK = b"HTTP/1.1 200 OK\r\n"
HELLO = OK + b"Content-Length: 5\r\n\r\nhello"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
JSON = {"Content-Type": "application/json"}


@pytest.fixture(params=["pooled", "libcurl"])
def proxy(start_proxy, request, tmp_path):
    if request.param == "pooled" and build_setting("CORDON_LLHTTP") != "ON":
        pytest.skip("built without llhttp")
    env = {"CORDON_TEST_RESOLVER": str(tmp_path / "lookups"), "CORDON_TRANSPORT": request.param}
    return start_proxy(env=env, kind=FaultyProxy)


@contextlib.contextmanager
def listening(team, host="127.0.0.1"):
    """A run whose coder is a bare socket."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, 0), family=family) as server:
        server.settimeout(PATIENCE)
        name = f"[{host}]" if ":" in host else host
        yield team({"url": f"http://{name}:{server.getsockname()[1]}"}), server


def next_head(connection):
    connection.settimeout(PATIENCE)
    head = b""
    while b"\r\n\r\n" not in head:
        piece = connection.recv(4096)
        assert piece
        head += piece
    return head


def test_each_way_to_frame_an_answer_is_read(run, coder):
    interim = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nContent-Type: a/b\r\n\r\n"
    for raw in [
        interim + HELLO,
        HELLO.replace(b"\r", b""),
        b"HTTP/1.0 200 OK\r\n\r\nhello",
        b"HTTP/1.1 200\r\nX-Empty:\r\nX-Name: \xc3\xa9\r\n\r\nhello",
        CHUNKED + b"2;a=b\r\nhe\r\n3\r\nllo\r\n0\r\nContent-Type: a/b\r\n\r\n",
    ]:
        for coder.reply in [raw], [bytes([byte]) for byte in raw]:  # noqa: B020
            answer = run.send("planner", "coder").expect(200)
            assert (answer.body, answer.headers["Content-Type"] != "a/b") == (b"hello", True)
            wait_until(lambda: coder.received[-1].socket.fileno() < 0)


def test_a_doubtful_answer_is_refused(run, coder):
    for raw in [
        OK + b"X: a\rContent-Length: 2\r\n\r\nhello",
        OK + b"X: a\r\n Content-Length: 2\r\n\r\nhello",
        OK + b"Content-Length : 2\r\n\r\nhello",
        OK + b"X: \0\r\n\r\nhello",
        OK + b"X: " + b"x" * 200_000 + b"\r\n\r\nhello",
        OK + b"Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
        OK + b"Content-Encoding: gzip\r\n\r\nhello, and not compressed",
        OK + b"Content-Encoding: unheard-of\r\n\r\nhello",
        b"HTTP/1.1 100 Continue\r\n\r\n",
    ]:
        coder.reply = [raw]
        assert run.send("planner", "coder").code == "upstream_failed", raw[:60]


def test_an_answer_compressed_unasked_is_unpacked_within_the_limit(run, coder):
    text = bytes(range(256)) * 2000
    for coding, pack in ("gzip", gzip.compress), ("deflate", zlib.compress):
        coder.reply = Reply(pack(text), headers={"Content-Encoding": coding})
        assert run.send("planner", "coder").expect(200).body == text
    coder.reply = Reply(gzip.compress(bytes(17 << 20), 1), headers={"Content-Encoding": "gzip"})
    run.send("planner", "coder").expect(502, "reply_too_large")


def test_an_answer_with_no_body_leaves_its_connection_fit_for_use(run, coder):
    coder.reply = Reply(headers={"Content-Length": 5})
    run.send("planner", "coder", None, method="HEAD").expect(200)
    coder.reply = Reply(status=204)
    run.send("planner", "coder").expect(204)
    run.send("planner", "coder").expect(204)
    assert len({message.connection for message in coder.received}) == 1


def test_the_url_gives_the_host_and_the_credentials(team, coder):
    host = f"agent.localhost:{coder.server_port}"
    url = f"HTTP://me:p%40ss@{host}?key=1"
    team({"url": url}).send("planner", "coder").expect(200)
    own = {"Authorization": "Bearer own", "Host": "other"}
    team({"url": url, "headers": own}).send("planner", "coder").expect(200)

    first, second = coder.received
    assert (first.target, first.headers["Host"]) == ("/?key=1", host)
    assert first.headers["Authorization"] == "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert {name: second.headers.get_all(name) for name in own} == {n: [own[n]] for n in own}


def test_an_ipv6_address_is_reached(team):
    with contextlib.ExitStack() as stack:
        try:
            run, server = stack.enter_context(listening(team, "::1"))
        except OSError:
            pytest.skip("no IPv6 on the loopback interface")
        sending = in_background(run.send, "planner", "coder")
        with server.accept()[0] as connection:
            assert b"\r\nHost: [::1]:%d\r\n" % server.getsockname()[1] in next_head(connection)
            connection.sendall(HELLO)
            assert sending.result().expect(200).body == b"hello"


def test_an_early_answer_arrives_and_its_connection_is_not_used_again(team):
    with listening(team) as (run, server), contextlib.ExitStack() as stack:
        for body in bytes(15 << 20), b"next":
            sending = in_background(run.send, "planner", "coder", body)
            connection = stack.enter_context(server.accept()[0])
            assert next_head(connection).startswith(b"POST / ")
            connection.sendall(HELLO.replace(b"200", b"413"))
            assert sending.result().expect(413).body == b"hello"


def test_an_idle_connection_that_closes_or_speaks_is_not_used_again(team):
    with listening(team) as (run, server), contextlib.ExitStack() as stack:
        for idly in lambda peer: peer.sendall(HELLO.upper()), socket.socket.close, id:
            sending = in_background(run.send, "planner", "coder")
            connection = stack.enter_context(server.accept()[0])
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            next_head(connection)
            connection.sendall(HELLO)
            assert sending.result().expect(200).body == b"hello"
            idly(connection)


def test_a_slow_lookup_holds_up_no_one_even_when_it_is_given_up(proxy, team, coder, tmp_path):
    lookups = tmp_path / "lookups"
    lookups.touch()
    url = f"http://coder.test:{coder.server_port}/"
    hasty, patient = team({"url": url, "timeoutMs": 100}), team({"url": url})
    try:
        waiting = in_background(patient.send, "planner", "coder")
        wait_until(lookups.read_text)
        hasty.send("planner", "coder").expect(504, "upstream_timeout")
        hasty.isolate("planner")
        assert not waiting.done()
    finally:
        lookups.unlink()
    waiting.result().expect(200)
    assert len(coder.received) == 1
    team({"url": "http://nowhere.test/"}).send("planner", "coder").expect(502, "upstream_failed")

    lookups.touch()
    run = team({"url": "http://late.test:1/", "timeoutMs": 100})
    run.send("planner", "coder").expect(504)
    proxy.stop()
    lookups.unlink()


def closing_reused(receiver, reply):
    """As a server does whose idle timeout ends just as each request arrives."""

    def answer(message):
        earlier = [other.connection for other in receiver.received[:-1]]
        return HANG_UP if message.connection in earlier else reply

    return answer


def test_a_question_is_asked_again_once_on_a_new_connection(team, start_receiver):
    inspector = start_receiver()
    inspector.reply = closing_reused(inspector, Reply(status=204))
    run = team(inspector={"url": inspector.url})
    for _ in range(3):
        run.send("planner", "tester").expect(202)
    assert (len(inspector.received), run.state()["outages"]) == (5, [])

    inspector.reply = HANG_UP
    run.send("planner", "tester", b"last")
    assert len([body for body in inspector.bodies if b"last" in body]) == 2
    assert run.state()["outages"]


def test_a_listing_is_asked_again_and_a_call_is_not(tooled, files):
    result = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": []}}).encode()
    files.reply = closing_reused(files, Reply(result, headers=JSON))
    run = tooled({"protocol": "mcp"})

    def post(method):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"name": "x"}}
        return run.use_tool("coder", "files", message).json

    assert ["result" in post("tools/list") for _ in range(2)] == [True, True]
    assert "result" not in post("tools/call")
    methods = [json.loads(body)["method"] for body in files.bodies]
    assert methods == ["tools/list"] * 3 + ["tools/call"]
