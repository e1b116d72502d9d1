"""HTTP that two readers could cut into messages differently, from clients and from upstreams."""

import ctypes
import re
import socket

import pytest
from harness import Reply

pytestmark = pytest.mark.fronted

version = ctypes.CDLL("libmicrohttpd.so.12").MHD_get_version
version.restype = ctypes.c_char_p
LIBRARY = tuple(map(int, re.findall(rb"\d+", version())))

CHUNKS = b"2\r\nhi\r\n0\r\n\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n"

# What follows the ordinary headers.
REQUESTS = {
    "two lengths": b"Content-Length: 0\r\nContent-Length: 2\r\n\r\nhi",
    "a list of lengths": b"Content-Length: 2, 2\r\n\r\nhi",
    "signed length": b"Content-Length: +2\r\n\r\nhi",
    "negative length": b"Content-Length: -2\r\n\r\nhi",
    "hexadecimal length": b"Content-Length: 0x2\r\n\r\nhi",
    "empty length": b"Content-Length:\r\n\r\n",
    "overflowing length": b"Content-Length: 18446744073709551618\r\n\r\nhi",
    "length and chunks": b"Content-Length: 3\r\n" + CHUNKED + b"\r\n" + CHUNKS,
    "chunked twice": CHUNKED * 2 + b"\r\n" + CHUNKS,
    "another coding": b"Transfer-Encoding: gzip, chunked\r\n\r\n" + CHUNKS,
    "identity coding": b"Transfer-Encoding: identity\r\n\r\n",
    "space before the colon": b"Content-Length : 2\r\n\r\n",
    "tab before the colon": b"Transfer-Encoding\t: chunked\r\n\r\n",
    "folded length": b"Content-Length:\r\n 2\r\n\r\n",
    "folded name": b"Content-\r\n Length: 2\r\n\r\n",
    "bare carriage return": b"Accept: a\rContent-Length: 2\r\n\r\n",
    "no colon": b"Content-Length 2\r\n\r\n",
    "chunk size not a number": CHUNKED + b"\r\nzz\r\nhi\r\n0\r\n\r\n",
    "overflowing chunk size": CHUNKED + b"\r\n10000000000000002\r\nhi\r\n0\r\n\r\n",
    "chunk longer than its size": CHUNKED + b"\r\n1\r\nhi\r\n0\r\n\r\n",
    "huge head": b"Accept: " + b"x" * 100_000 + b"\r\n\r\n",
}

# What follows the status line.
REPLIES = {
    "two lengths": b"Content-Length: 2\r\nContent-Length: 4\r\n\r\nhiho",
    "a list of lengths": b"Content-Length: 2, 4\r\n\r\nhiho",
    "negative length": b"Content-Length: -2\r\n\r\nhi",
    "hexadecimal length": b"Content-Length: 0x2\r\n\r\nhi",
    "overflowing length": b"Content-Length: 18446744073709551618\r\n\r\nhi",
    "length and chunks": b"Content-Length: 3\r\n" + CHUNKED + b"\r\n" + CHUNKS,
    "chunked twice": CHUNKED * 2 + b"\r\n" + CHUNKS,
    "chunk size not a number": CHUNKED + b"\r\nzz\r\nhi\r\n0\r\n\r\n",
    "no last chunk": CHUNKED + b"\r\n2\r\nhi\r\n",
    "huge head": b"Server: x\r\n" * 20_000 + b"\r\nhi",
}


def head(run, version="1.1"):
    lines = [f"POST {run.path}/agents/coder HTTP/{version}", "Host: cordon"]
    return "\r\n".join([*lines, f"Authorization: Bearer {run.tokens['planner']}", ""]).encode()


def last_request(run):
    return head(run) + b"Connection: close\r\nContent-Length: 4\r\n\r\nlast"


def statuses(proxy, data):
    with proxy.connect() as client:
        client.send(data)
        return [int(code) for code in re.findall(rb"HTTP/1\.. (\d+)", client.read_to_end())]


@pytest.mark.parametrize("case", REQUESTS)
def test_an_ambiguous_request_ends_its_connection_and_delivers_nothing(proxy, run, coder, case):
    answers = statuses(proxy, head(run) + REQUESTS[case] + last_request(run))
    status = 413 if case.startswith("overflowing") else 431 if case == "huge head" else 400
    # libmicrohttpd sends some of its own refusals twice, and its later releases make more of them.
    assert set(answers) in ([{status}] if LIBRARY <= (1, 0, 2) else [{status}, {400}, {501}])
    assert coder.received == run.deliveries() == []


def test_pipelined_requests_are_each_judged(proxy, run, coder):
    inner = last_request(run)
    outer = head(run) + b"Content-Length: %d\r\n\r\n" % len(inner) + inner
    refused = outer.replace(b"Bearer ", b"Bearer x", 1)
    assert statuses(proxy, outer + refused + last_request(run)) == [200, 401, 200]
    assert coder.bodies == [inner, b"last"]
    assert len(run.deliveries()) == 2


def test_a_trailer_is_not_a_header(proxy, run, coder):
    body = b"2\r\nhi\r\n0\r\nContent-Type: text/late\r\n\r\n"
    assert statuses(proxy, head(run) + CHUNKED + b"\r\n" + body + last_request(run)) == [200, 200]
    assert coder.bodies == [b"hi", b"last"]
    assert "Content-Type" not in coder.received[0].headers


def test_a_chunk_extension_is_ignored_or_refused_as_the_manual_says(proxy, run, coder):
    body = b"2;note=x\r\nhi\r\n0\r\n\r\n"
    answers = statuses(proxy, head(run) + CHUNKED + b"\r\n" + body + last_request(run))
    outcomes = [([200, 200], [b"hi", b"last"])] + [([400], [])] * (LIBRARY >= (0, 9, 77))
    assert (answers, coder.bodies) in outcomes


def test_a_client_that_closes_its_sending_side_is_still_answered(proxy, run):
    with proxy.connect() as client:
        client.send(last_request(run).replace(b"/coder", b"/tester"))
        client.socket.shutdown(socket.SHUT_WR)
        assert client.read_to_end().startswith(b"HTTP/1.1 202")


@pytest.mark.parametrize("case", REPLIES)
def test_an_ambiguous_reply_does_not_pass(run, coder, case):
    coder.reply = [b"HTTP/1.1 200 OK\r\n" + REPLIES[case]]
    run.send("planner", "coder").expect(502)
    assert run.deliveries() == [("planner", "coder", "delivered")]


@pytest.mark.parametrize("first", [Reply(b"one"), Reply(status=204)])
def test_a_surplus_reply_never_reaches_the_next_sender(run, coder, first):
    def answer_twice(message):
        yield b"".join([*first, *Reply(b"surplus")])
        message.socket.recv(1)  # Keeps the connection open, for the proxy to use again.

    coder.reply = answer_twice
    assert run.send("planner", "coder").body == first.body
    coder.reply = Reply(b"two")
    answer = run.send("tester", "coder")
    # It fails if the proxy used the spoiled connection again before it had seen the surplus.
    assert answer.body == b"two" or answer.code == "upstream_failed"
