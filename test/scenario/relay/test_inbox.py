"""Messages to a receiver that has no url wait until it asks for them."""

import base64

import pytest
from harness import digest

pytestmark = pytest.mark.both_stores

HANDED_OVER = ("planner", "tester", "delivered")
DROPPED = ("planner", "tester", "dropped")


def test_a_message_is_journaled_when_it_is_handed_over(run):
    text = 'caf\u00e9 "\\\n\t\U0001f600'
    sent = run.send("planner", "tester", text, headers={"Content-Type": "text/plain"})
    assert "Cordon-Seq" not in sent.expect(202).headers
    assert run.deliveries() == []

    assert run.messages("tester") == [
        {
            "id": sent.json["id"],
            "seq": 1,
            "sender": "planner",
            "receiver": "tester",
            "contentType": "text/plain",
            "body": text,
        }
    ]
    assert run.deliveries() == [HANDED_OVER]
    assert run.entries()[1]["bodyDigest"] == digest(text.encode())


def test_every_body_comes_back_byte_for_byte(run):
    not_text = [b"\xff\xfe", b"\xc0\x80", b"\xed\xa0\x80", b"cut \xc3"]
    bodies = [*not_text, b"", b"a\0b", b"\x01\x7f", b"\xef\xbb\xbfmark"]
    for body in bodies:
        run.send("planner", "tester", body).expect(202)

    messages = run.messages("tester")
    assert all("bodyBase64" in message for message in messages[: len(not_text)])
    assert {message["contentType"] for message in messages} == {None}
    assert bodies == [
        m["body"].encode() if "body" in m else base64.b64decode(m["bodyBase64"]) for m in messages
    ]


def test_an_odd_content_type_cannot_spoil_the_inbox(run):
    sent = run.send("planner", "tester", headers={"Content-Type": 'a/"\xff\\'})
    assert run.bodies("tester") == (["hi"] if sent.status == 202 else [])


def test_a_message_is_handed_over_again_until_it_is_acknowledged(run):
    sent = run.send("planner", "tester").json["id"]
    [first], [second] = run.messages("tester"), run.messages("tester")
    assert (first["id"], first["seq"]) == (sent, 1)
    assert (second["id"], second["seq"]) == (sent, 2)

    assert run.messages("tester", after=sent) == run.messages("tester") == []
    assert run.deliveries() == [HANDED_OVER] * 2


def test_messages_come_in_order_and_only_those_shown_are_journaled(run):
    ids = [run.send("planner", "tester", str(n)).json["id"] for n in range(5)]
    assert ids == sorted(set(ids))

    assert run.bodies("tester", limit=2) == ["0", "1"]
    assert run.bodies("tester", after=ids[1], limit=2) == ["2", "3"]
    assert run.deliveries() == [HANDED_OVER] * 4


def test_a_read_gives_a_hundred_messages_by_default(run):
    for _ in range(101):
        run.send("planner", "tester").expect(202)
    assert len(run.messages("tester")) == 100


def test_an_agent_reads_and_acknowledges_only_its_own_inbox(proxy):
    run = proxy.create_run()
    run.send("planner", "coder", "for coder")
    last = run.send("planner", "tester", "for tester").json["id"]

    assert run.bodies("tester") == ["for tester"]
    assert run.bodies("tester", after=last) == []
    assert run.bodies("coder") == ["for coder"]


def test_ids_keep_rising_after_the_inbox_empties(proxy, run):
    first = run.send("planner", "tester").json["id"]
    run.messages("tester")
    run.messages("tester", after=first)
    proxy.restart()

    run.send("planner", "tester", "later").expect(202)
    assert run.bodies("tester", after=first) == ["later"]


def test_a_send_over_an_absent_edge_is_dropped_at_once(team):
    run = team(edges=[["tester", "planner"]])
    answer = run.send("planner", "tester").expect(403, "edge_absent")
    assert answer.headers["Cordon-Seq"] == "1"

    run.change(edges="complete")
    assert run.messages("tester") == []
    assert run.deliveries() == [DROPPED]


def test_a_cut_discards_what_waits_on_that_edge(run):
    run.send("planner", "tester", "poison 1")
    run.send("coder", "tester", "sound")
    run.send("planner", "tester", "poison 2")
    run.change(cut=[["planner", "tester"]])

    assert run.deliveries() == [DROPPED] * 2
    digests = [entry["bodyDigest"] for entry in run.entries(after=1)]
    assert digests == [digest(b"poison 1"), digest(b"poison 2")]
    run.change(edges="complete")
    assert run.bodies("tester") == ["sound"]


def test_a_fallback_discards_a_message_that_was_not_acknowledged(run):
    run.send("planner", "tester")
    run.messages("tester")
    run.write("fallback", failurePosture="fail_closed", edges=[])

    assert run.messages("tester") == []
    assert run.deliveries() == [HANDED_OVER, DROPPED]


def test_in_an_advisory_run_a_cut_discards_nothing(team):
    run = team(enforcement="advisory")
    run.send("planner", "tester", "before")
    run.isolate("planner")
    run.send("planner", "tester", "after").expect(202)

    assert run.bodies("tester") == ["before", "after"]
    assert [entry["edgeInForce"] for entry in run.entries(after=1)] == [False, False]


def test_a_waiting_reader_gets_the_next_message(run):
    with run.poll("tester") as reader:
        run.send("planner", "tester", "wake up")
        [message] = reader.answer().expect(200).json["messages"]
    assert message["body"] == "wake up"


def test_a_wait_ends_empty(run):
    assert run.messages("tester", wait=1) == []


def test_a_reader_does_not_wait_when_there_is_a_message(run):
    run.send("planner", "tester")
    assert run.bodies("tester", wait=300) == ["hi"]


def test_a_reader_that_left_loses_nothing(run):
    with run.poll("tester"):
        pass
    run.send("planner", "tester")
    assert run.bodies("tester") == ["hi"]


def test_the_seal_ends_a_wait(run):
    with run.poll("tester") as reader:
        run.seal().expect(200)
        reader.answer().expect(409, "run_sealed")


def test_a_body_full_of_control_bytes_comes_as_base64(run):
    run.send("coder", "tester", bytes(3000)).expect(202)
    assert run.messages("tester")[0]["bodyBase64"] == "A" * 4000
