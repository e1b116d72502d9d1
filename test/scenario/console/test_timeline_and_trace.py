"""The sentences and the reach that the server gives to the console."""

import html
import itertools
import re

import pytest
from console.driving import deliver


def timeline(run, **query):
    return run.get("/timeline", **query).expect(200).json["timeline"]


@pytest.fixture
def incident(proxy):
    run = proxy.create_run(agents=["a", "b", "<c>"], edges="complete")
    deliver(run, "a", "b")
    run.ask("b", "100% é").expect(201)
    run.isolate("a")
    run.send("a", "b").expect(403)
    deliver(run, "b", "<c>")
    run.write("fallback", failurePosture="fail_open", edges="complete", error="<i>late</i>")
    return run


def test_each_entry_has_one_sentence_wherever_its_page_starts(incident):
    items = timeline(incident)
    assert [item["entry"] for item in items] == incident.entries()
    assert [(item["kind"], item["sentence"]) for item in items] == [
        ("defence", "The run began with 3 members and 6 edges."),
        ("message", "a sent b a message."),
        ("tool", "b called the tool 100% é."),
        ("defence", "A schedule isolated a and cut 4 edges."),
        ("stopped", "a’s message to b was dropped: there was no edge."),  # noqa: RUF001
        ("message", "b sent <c> a message."),
        (
            "defence",
            "The defence failed open (<i>late</i>). That let back a and opened 4 edges.",
        ),
    ]
    for seq in range(len(items) + 1):
        assert timeline(incident, after=seq - 1, limit=2) == items[seq : seq + 2]

    report = html.unescape(re.sub("<[^>]*>", "", incident.get("/report.html").body.decode()))
    for item in items:
        assert item["kind"] in ("message", "tool") or item["sentence"] in report


def test_a_trace_is_the_receipt_with_paths(incident):
    for query in {}, {"subject": "b"}, {"fromSeq": 2}, {"subject": "a", "entries": 3}:
        trace, receipt = incident.get("/trace", **query).expect(200).json, incident.receipt(**query)
        assert (trace["subject"], trace["fromSeq"]) == (receipt["subject"], receipt["fromSeq"])
        assert receipt["reached"] == {
            "agents": [reached["agent"] for reached in trace["reached"]],
            "deliveries": trace["deliveries"],
            "toolCalls": trace["toolCalls"],
        }
    assert incident.get("/trace", subject="a").json["reached"][0]["path"] == [
        {"runId": incident.id, "seq": 1, "sender": "a", "receiver": "b"},
        {"runId": incident.id, "seq": 5, "sender": "b", "receiver": "<c>"},
    ]
    incident.get("/trace", subject="nobody").expect(422, "invalid_receipt_request")
    incident.get("/trace", entries=99).expect(422, "entries_out_of_range")


def test_a_long_path_keeps_its_end(proxy):
    agents = [f"a{i:02}" for i in range(67)]
    chain = list(itertools.pairwise(agents))
    run = proxy.create_run(agents=agents, edges=chain)
    for sender, receiver in chain:
        deliver(run, sender, receiver)
    last = run.get("/trace", subject="a00").expect(200).json["reached"][-1]
    assert last["hops"] == 66
    assert [(hop["sender"], hop["receiver"]) for hop in last["path"]] == chain[2:]
