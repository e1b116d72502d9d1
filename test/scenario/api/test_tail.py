"""The live tail: every committed entry once, in order, as server-sent events."""

import base64

import pytest
from harness import Reply, canonical, digest, in_background

pytestmark = pytest.mark.fronted


def seqs(events):
    return [int(event.id) for event in events]


def test_the_tail_gives_history_and_then_each_entry_as_it_happens(run):
    run.send("planner", "coder")
    with run.tail() as tail:
        events = tail.take(2)
        run.isolate("coder")
        events.append(next(tail))
        run.send("coder", "planner")
        events.append(next(tail))

    assert seqs(events) == [0, 1, 2, 3]
    assert [e.data.encode() for e in events] == list(map(canonical, run.entries()))
    assert {event.event for event in events} == {None}


def test_a_tail_resumes_after_the_last_event_id(proxy, run):
    for score in range(4):
        run.assess("coder", score)
    proxy.restart()

    with run.tail(after=1) as tail:
        assert seqs(tail.take(3)) == [2, 3, 4]
    # A client that reconnects repeats its first URL, so the header must win.
    with run.tail({"Last-Event-ID": "3"}, after=1) as tail:
        assert seqs(tail.take(1)) == [4]
    with run.tail({"Last-Event-ID": "4"}) as tail:
        run.assess("coder", 9)
        assert seqs(tail.take(1)) == [5]


def test_the_seal_ends_every_tail(run):
    with run.tail() as first, run.tail() as second:
        run.isolate("coder")
        run.seal().expect(200)
        with run.tail() as late:
            for tail in first, second, late:
                *entries, last = tail
                assert seqs(entries) == [0, 1]
                assert (last.event, last.data) == ("sealed", "{}")


def test_readers_that_join_during_traffic_miss_nothing(run):
    def send():
        for _ in range(40):
            run.send("planner", "coder").expect(200)

    def read():
        with run.tail() as tail:
            return list(tail)[:-1]

    senders = [in_background(send) for _ in range(4)]
    readers = []
    with run.tail() as pacer:
        for _ in range(6):
            pacer.take(20)
            readers.append(in_background(read))
    for sender in senders:
        sender.result()
    run.seal()

    for reader in readers:
        assert seqs(reader.result()) == list(range(161))


def test_a_reader_that_stalls_holds_up_no_one_and_misses_nothing(proxy):
    # Each decision restates this graph, so 40 of them overfill the socket's buffers.
    run = proxy.create_run(agents=[f"{n:0128}" for n in range(32)])
    with run.tail() as stalled:
        request = ("POST", run.path + "/events", run.defence)
        body = b'{"event":"decision","basis":"fixed_schedule","cut":[]}'
        for _ in range(40):
            with proxy.connect() as client:
                client.start(*request, f"Content-Length: {len(body)}", "Connection: close")
                client.send(body)
                assert client.read_to_end().startswith(b"HTTP/1.1 201")
        assert seqs(stalled.take(41)) == list(range(41))


def test_the_defence_sees_live_bodies_and_the_auditor_does_not(run, coder):
    coder.reply = Reply(b"a reply")
    text, binary = 'line\r\n\r\ndata: "é"\0', b"\xff\x00\xfe"
    run.set_policy("tester", receivers=[])
    with run.watch(after=0) as watch, run.tail(after=0) as plain:
        run.send("planner", "coder", text).expect(200)
        run.send("planner", "tester", binary).expect(202)
        run.messages("tester")
        run.send("tester", "coder", "refused").expect(403)
        run.isolate("planner")
        run.send("planner", "coder", "dropped").expect(403)
        entries = run.entries(after=0)
        seen = [event.json for event in watch.take(len(entries))]
        assert [event.json for event in plain.take(len(entries))] == entries

    bodies = [
        {"body": text},
        {"body": "a reply"},
        {"bodyBase64": base64.b64encode(binary).decode()},
        {"body": "refused"},
        {},
    ]
    assert seen[:5] == [entry | body for entry, body in zip(entries, bodies, strict=False)]
    assert seen[-1] == entries[-1] | {"body": "dropped"}


def test_bodies_are_for_the_live_tail_of_the_defence_only(proxy, run):
    stream = {"Accept": "text/event-stream"}
    run.call("GET", "/entries?bodies=true", run.auditor, headers=stream).expect(403, "forbidden")
    run.call("GET", "/entries?bodies=true", run.defence).expect(400, naming="event-stream")
    run.call("GET", "/entries?bodies=yes", run.defence, headers=stream).expect(400, naming="bodies")

    with run.watch(after=0) as watch:
        run.send("planner", "coder", "not to be kept").expect(200)
        assert next(watch).json["body"] == "not to be kept"
    assert b"not to be kept" not in proxy.stored_bytes()
    run.seal()
    with run.watch() as late:
        assert [event.json for event in late if event.event is None] == run.entries()


def test_a_slow_reader_is_told_which_bodies_it_missed(run):
    bodies = [f"{number:02}" * (1 << 19) for number in range(48)]
    with run.watch(after=0) as slow:
        for body in bodies:
            run.send("planner", "coder", body).expect(200)
        entries, missed = [], set()
        while len(entries) < len(bodies):
            event = next(slow)
            if event.event == "missed":
                assert event.json["fromSeq"] > len(entries)
                missed |= set(range(event.json["fromSeq"], event.json["toSeq"] + 1))
            else:
                entries.append(event.json)
        run.send("planner", "coder", "caught up").expect(200)
        assert next(slow).json["body"] == "caught up"

    assert [entry["bodyDigest"] for entry in entries] == [digest(b.encode()) for b in bodies]
    assert missed == {entry["seq"] for entry in entries if "body" not in entry} != set()
    for entry in entries:
        assert entry["seq"] in missed or digest(entry["body"].encode()) == entry["bodyDigest"]
