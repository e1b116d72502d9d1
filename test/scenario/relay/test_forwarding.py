"""Messages to a receiver that has a url."""

import socket

import pytest
from harness import HANG_UP, Reply, digest, in_background

pytestmark = pytest.mark.fronted


def test_a_message_arrives_with_its_entry_named(run, coder):
    body = bytes(range(256))
    answer = run.send("planner", "coder", body).expect(200)

    [message] = coder.received
    entry = run.entries()[1]
    assert (message.method, message.target, message.body) == ("POST", "/", body)
    assert (entry["bodyDigest"], entry["edgeInForce"]) == (digest(body), True)
    assert run.deliveries() == [("planner", "coder", "delivered")]
    assert message.headers["Cordon-Run"] == run.id
    assert message.headers["Cordon-Sender"] == "planner"
    for headers in message.headers, answer.headers:
        assert (headers["Cordon-Seq"], headers["Cordon-Entry"]) == ("1", digest(entry))


def test_the_entry_is_on_disk_before_the_message_arrives(proxy, run, coder):
    stored = []

    def look_at_the_database(_message):
        stored.append(proxy.sql("SELECT max(seq) FROM entries")[0][0])
        return Reply()

    coder.reply = look_at_the_database
    for _ in range(20):
        run.send("planner", "coder").expect(200)
    assert stored == list(range(1, 21))


def test_every_method_passes(run, coder):
    sent = [(method, b"") for method in ("GET", "HEAD", "OPTIONS", "POST", "DELETE")]
    sent += [(method, b"x") for method in ("PUT", "PATCH", "DELETE", "GET", "POST")]
    for method, body in sent:
        run.send("planner", "coder", body or None, method=method).expect(200)

    assert [(message.method, message.body) for message in coder.received] == sent
    digests = [entry["bodyDigest"] for entry in run.entries(after=0)]
    assert digests == [digest(body) for _, body in sent]


@pytest.mark.parametrize("base", ["base", "base/"])
def test_the_path_and_query_are_added_as_written(team, coder, base):
    run = team({"url": coder.url + base})
    paths = ["/a/b", "/a/", "/a%20b%3Fc%0D%0A", "/..a/b..", "/x?q=a%26b+c&q=../&flag"]
    for path in ["", "?q=1", *paths]:
        run.send("planner", "coder", path=path).expect(200)

    targets = [message.target for message in coder.received]
    assert targets == [f"/{base}", f"/{base}?q=1", *(f"/base{path}" for path in paths)]


def test_the_path_cannot_climb_out(team, coder):
    run = team({"url": coder.url + "base/"})
    for path in [
        "/..",
        "/../secret",
        "/a/../../secret",
        "/./a",
        "/%2e%2e/secret",
        "/.%2E/secret",
        "/..%2fsecret",
        "/a%2F..%2F..%2Fsecret",
        "/..%5csecret",
        "/..?q=1",
    ]:
        answer = run.send("planner", "coder", path=path)
        assert (answer.status, answer.code) == (400, "invalid_path"), path
    assert coder.received == run.deliveries() == []


def test_only_listed_headers_pass_and_never_the_token(run, coder):
    passing = {
        "Content-Type": "text/x-plan; charset=utf-8",
        "Accept": "text/x-code",
        "traceparent": f"00-{'1' * 32}-{'2' * 16}-01",
        "tracestate": "team=1",
    }
    stopped = {"Cookie": "a=b", "X-Note": "psst", "User-Agent": "psst"}
    run.send("planner", "coder", headers=passing | stopped).expect(200)

    headers = coder.received[0].headers
    assert {name: headers[name] for name in passing} == passing
    assert not set(stopped.values()) & set(headers.values())
    assert "Authorization" not in headers
    assert run.tokens["planner"] not in str(headers)


def test_the_proxy_adds_its_credentials_and_never_shows_them(proxy, team, coder):
    credentials = {"X-Key": "key-of-coder", "Authorization": "Bearer pass-of-coder"}
    proxy.secrets |= {"key-of-coder", "pass-of-coder"}
    run = team({"headers": credentials})
    proxy.restart()
    run.send("planner", "coder", headers={"X-Key": "forged"}).expect(200)

    for name, value in credentials.items():
        assert coder.received[0].headers.get_all(name) == [value]
    for path in "", "/entries", "/record.json":
        assert b"of-coder" not in run.get(path).body


def test_a_large_body_gains_no_expect_and_no_content_type(run, coder):
    body = b"x" * (2 << 20)
    run.send("planner", "coder", body).expect(200)

    [message] = coder.received
    assert digest(message.body) == digest(body)
    assert "Expect" not in message.headers
    assert "Content-Type" not in message.headers


def test_proxy_variables_in_the_environment_are_ignored(start_proxy, start_receiver):
    receiver, bystander = start_receiver(), start_receiver()
    env = dict.fromkeys(("http_proxy", "all_proxy", "ALL_PROXY"), bystander.url)
    proxy = start_proxy(env=env | {"no_proxy": None, "NO_PROXY": None})
    run = proxy.create_run(agents={"a": {}, "b": {"url": receiver.url}})

    run.send("a", "b").expect(200)
    assert (receiver.bodies, bystander.bodies) == ([b"hi"], [])


def test_an_absent_edge_drops_the_message(team, coder):
    run = team(edges=[["coder", "planner"]])
    answer = run.send("planner", "coder", b"psst").expect(403, "edge_absent")

    entry = run.entries()[1]
    assert coder.received == []
    assert run.deliveries() == [("planner", "coder", "dropped")]
    assert (entry["edgeInForce"], entry["bodyDigest"]) == (False, digest(b"psst"))
    assert answer.headers["Cordon-Seq"] == "1"
    assert answer.headers["Cordon-Entry"] == digest(entry)


def test_an_agent_has_no_edge_to_itself(run, coder):
    run.send("coder", "coder").expect(403, "edge_absent")
    assert coder.received == []
    assert run.deliveries() == [("coder", "coder", "dropped")]


def test_an_advisory_run_delivers_and_notes_the_absent_edge(team, coder):
    run = team(enforcement="advisory", edges=[])
    coder.reply = Reply(b"done")
    assert run.send("planner", "coder").expect(200).body == b"done"

    flags = [(entry["edgeInForce"], entry["dropped"]) for entry in run.entries(after=0)]
    assert flags == [(False, False), (False, False)]


def test_an_unknown_receiver_makes_no_entry(run):
    for name in "stranger", "Coder":
        answer = run.send("planner", name).expect(404, "agent_not_found")
        assert "Cordon-Seq" not in answer.headers
    run.send("planner", "coder\0x").expect(404, "agent_not_found")
    assert run.deliveries() == []


def test_a_receiver_that_is_down_is_502_and_still_a_delivery(team):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        run = team({"url": f"http://127.0.0.1:{port}/"})
        answer = run.send("planner", "coder").expect(502, "upstream_failed")

    assert answer.headers["Cordon-Seq"] == "1"
    assert str(port) not in answer.json["detail"]
    assert run.deliveries() == [("planner", "coder", "delivered")]


def test_a_silent_receiver_is_504(team, coder):
    run = team({"timeoutMs": 200})
    coder.hold(Reply(b"too late"))
    answer = run.send("planner", "coder").expect(504, "upstream_timeout")
    assert answer.headers["Cordon-Seq"] == "1"
    assert run.deliveries() == [("planner", "coder", "delivered")]


@pytest.mark.parametrize(("method", "body"), [("POST", b"once"), ("POST", b""), ("GET", None)])
def test_nothing_is_resent_when_a_reused_connection_closes(run, coder, method, body):
    run.send("planner", "coder").expect(200)
    coder.reply = HANG_UP
    run.send("planner", "coder", body, method=method).expect(502, "upstream_failed")

    first, second = coder.received
    assert first.connection == second.connection


def test_a_receiver_may_close_its_connection_after_each_reply(run, coder):
    coder.reply = list(Reply(b"done", headers={"Connection": "close"}))
    for _ in range(3):
        assert run.send("planner", "coder").expect(200).body == b"done"
    assert len(coder.received) == 3


def test_a_slow_receiver_holds_up_no_one_else(run, coder):
    coder.hold(Reply(b"at last"))
    slow = in_background(run.send, "planner", "coder")
    coder.wait_for(1)

    run.send("tester", "planner").expect(200)
    run.isolate("tester")
    assert not slow.done()
    coder.release()
    assert slow.result().expect(200).body == b"at last"


def test_no_message_body_is_logged(proxy, run, coder):
    proxy.secrets |= {"private words", "private reply"}
    coder.reply = Reply(b"private reply", 500)
    run.send("planner", "coder", b"private words").expect(500)
    coder.reply = HANG_UP
    run.send("planner", "coder", b"private words").expect(502)
    proxy.stop()
    assert "private" not in proxy.log


@pytest.mark.parametrize("status", [101, 999])
def test_a_reply_with_no_final_status_is_a_failure(run, coder, status):
    coder.reply = [b"HTTP/1.1 %d Odd\r\n\r\nhello" % status]
    run.send("planner", "coder").expect(502, "upstream_failed")


@pytest.mark.parametrize("method", ["TRACE", "TRACK"])
def test_no_method_can_echo_the_upstreams_credentials(run, method):
    run.send("planner", "coder", method=method).expect(405, "method_not_allowed")
    assert run.deliveries() == []
