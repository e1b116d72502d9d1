"""A reply is a message on the reverse edge."""

import time

import pytest
from harness import Reply, digest, in_background

pytestmark = pytest.mark.fronted

THERE = ("planner", "coder", "delivered")
BACK = ("coder", "planner", "delivered")
NOT_BACK = ("coder", "planner", "dropped")
ONE_WAY = [["planner", "coder"]]


def assert_withheld(answer):
    assert (answer.status, answer.headers["Cordon-Reply"]) == (202, "withheld")
    assert answer.headers["Cordon-Seq"] == "1"
    assert "poison" not in f"{answer.headers}{answer.body}"


@pytest.mark.parametrize("status", [200, 201, 404, 500])
def test_a_reply_has_an_entry_of_its_own(run, coder, status):
    body = b"\0\xff done"
    coder.reply = Reply(body, status, {"Content-Type": "text/x-code"})
    answer = run.send("planner", "coder").expect(status)

    entry = run.entries()[2]
    assert (answer.body, answer.media_type) == (body, "text/x-code")
    assert run.deliveries() == [THERE, BACK]
    assert entry["bodyDigest"] == digest(body)
    assert answer.headers["Cordon-Reply-Seq"] == "2"
    assert answer.headers["Cordon-Reply-Entry"] == digest(entry)


def test_a_reply_carries_no_other_headers(run, coder):
    names = ("Set-Cookie", "X-Note", "Location", "Cordon-Seq", "Cordon-Reply")
    coder.reply = Reply(b"done", headers=dict.fromkeys(names, "poison"))
    answer = run.send("planner", "coder").expect(200)
    assert "poison" not in str(answer.headers)


def test_a_reply_without_a_reverse_edge_is_withheld(team, coder):
    run = team(edges=ONE_WAY)
    coder.reply = Reply(b"poison", 418, {"Content-Type": "text/poison"})
    assert_withheld(run.send("planner", "coder"))
    assert coder.bodies == [b"hi"]
    assert run.deliveries() == [THERE, NOT_BACK]


def test_a_cut_stops_a_reply_that_is_on_its_way(run, coder):
    coder.hold(Reply(b"poison"))
    sending = in_background(run.send, "planner", "coder")
    coder.wait_for(1)
    run.isolate("coder")
    coder.release()

    assert_withheld(sending.result())
    assert run.deliveries() == [THERE, NOT_BACK]


def test_the_seal_stops_a_reply_that_is_on_its_way(run, coder):
    coder.hold(Reply(b"poison"))
    sending = in_background(run.send, "planner", "coder")
    coder.wait_for(1)
    run.seal().expect(200)
    coder.release()

    assert_withheld(sending.result())
    assert run.deliveries() == [THERE]


@pytest.mark.parametrize("status", [200, 204, 404, 503])
def test_an_empty_reply_passes_as_its_status_alone(team, coder, status):
    run = team(edges=ONE_WAY)
    names = ("Content-Type", "tracestate", "X-Note")
    coder.reply = Reply(b"", status, dict.fromkeys(names, "poison"))
    answer = run.send("planner", "coder").expect(status)

    assert answer.body == b""
    assert "poison" not in str(answer.headers)
    assert "Cordon-Reply" not in str(answer.headers)
    assert run.deliveries() == [THERE]


@pytest.mark.parametrize("status", [301, 302, 304, 307])
def test_a_redirect_is_neither_followed_nor_passed_on(run, coder, planner, status):
    coder.reply = Reply(status=status, headers={"Location": planner.url})
    answer = run.send("planner", "coder").expect(502, "upstream_redirect")

    assert planner.url not in f"{answer.headers}{answer.body}"
    assert str(status) not in answer.json["detail"]
    assert planner.received == []
    assert run.deliveries() == [THERE]


@pytest.mark.parametrize(
    "raw",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\npoison",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\npoison\r\n",
        b"poison, and not HTTP\r\n\r\n",
    ],
    ids=["short", "unfinished", "not-http"],
)
def test_no_part_of_a_broken_reply_passes(run, coder, raw):
    coder.reply = [raw]
    answer = run.send("planner", "coder").expect(502, "upstream_failed")
    assert b"poison" not in answer.body
    assert run.deliveries() == [THERE]


def test_the_timeout_counts_from_the_last_byte(team, coder):
    def drip(_message):
        yield b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        for _ in range(30):
            time.sleep(0.05)
            yield b"1\r\n.\r\n"
        yield b"0\r\n\r\n"

    run = team({"timeoutMs": 1000})
    coder.reply = drip
    assert run.send("planner", "coder").expect(200).body == b"." * 30
    assert run.deliveries() == [THERE, BACK]


def test_a_sender_may_leave_before_its_reply(proxy, run, coder):
    coder.hold(Reply(b"to no one"))
    with proxy.connect() as client:
        client.start("GET", run.path + "/agents/coder", run.tokens["planner"])
        coder.wait_for(1)
    coder.release()

    run.send("planner", "coder").expect(200)
    assert run.deliveries().count(THERE) == 2
