"""The seal, the record and the receipt."""

import datetime

import pytest
from harness import Reply, canonical, digest, in_background

pytestmark = pytest.mark.both_stores


@pytest.fixture
def spread(proxy):
    """Entries 1 to 5: c -> d, a -> b, b -> c, c -> a, and a drop of a -> e."""
    edges = [list(pair) for pair in ("cd", "ab", "bc", "ca", "de", "ed")]
    run = proxy.create_run(agents=list("abcde"), edges=edges)
    for sender, receiver in "cd", "ab", "bc", "ca", "ae":
        run.send(sender, receiver)
        run.messages(receiver)
    return run


def reach(agents, deliveries):
    return {"agents": list(agents), "deliveries": deliveries, "toolCalls": 0}


def test_the_seal_ends_all_writes(proxy, run, coder):
    run.send("planner", "tester", "never read")
    head = run.state()["head"]
    sealed = run.seal().expect(200).json
    assert sealed == {"runId": run.id, "sealed": True, "entries": 1, "head": head}
    record = run.get("/record.json").body

    for _ in "before a crash", "after it":
        for answer in [
            run.send("planner", "coder"),
            run.send("planner", "tester"),
            run.send("coder", "coder"),
            run.inbox("tester"),
            run.decide(isolate=["coder"]),
            run.post("fallback", failurePosture="fail_open"),
            run.post("assessment", agent="coder", token=run.tokens["coder"]),
        ]:
            answer.expect(409, "run_sealed")
        assert run.seal().expect(200).json == sealed
        assert run.state()["sealed"]
        assert run.get("/record.json").body == record
        proxy.crash()
    assert coder.received == []


def test_the_documents_are_canonical_and_chained(run, coder):
    started = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(minutes=1)
    coder.reply = Reply(b"done")
    run.send("planner", "coder")
    run.isolate("coder")
    record, receipt = run.get("/record.json"), run.get("/receipt.json")

    assert record.body == canonical(record.json)
    assert receipt.body == canonical(receipt.json)
    entries = record.json["entries"]
    assert entries == run.entries()
    assert [e["prev"] for e in entries[1:]] == [digest(e) for e in entries[:-1]]
    head = {"runId": run.id, "entries": 4, "head": digest(entries[-1])}
    assert receipt.json["journal"] == head
    age = datetime.datetime.strptime(entries[-1]["at"], "%Y-%m-%dT%H:%M:%S%z") - started
    assert datetime.timedelta(0) < age < datetime.timedelta(minutes=5)


def test_reach_follows_deliveries_forwards_in_time(spread):
    for subject, start, expected in [
        ("a", 0, reach("bc", 3)),
        ("a", 2, reach("bc", 3)),
        ("a", 3, reach("", 0)),
        ("b", 0, reach("ac", 2)),
        ("c", 0, reach("ad", 2)),
        ("c", 2, reach("a", 1)),
        ("e", 5, reach("", 0)),
    ]:
        receipt = spread.export(subject=subject, fromSeq=start).receipt
        assert (receipt["subject"], receipt["fromSeq"]) == (subject, start)
        assert receipt["reached"] == expected


def test_the_default_subject_is_sealed_or_first_isolated_or_widest(spread):
    def defaults(**query):
        receipt = spread.receipt(**query)
        return receipt["subject"], receipt["fromSeq"]

    spread.send("d", "e")
    spread.messages("e")
    assert defaults() == ("c", 0)
    spread.isolate("b", inbound=False)
    spread.isolate("a", inbound=False)
    assert defaults() == ("b", 0)
    assert defaults(entries=7) == ("c", 0)

    spread.seal(subject="d", fromSeq=2).expect(200)
    spread.seal(subject="e", fromSeq=3).expect(200)
    spread.proxy.restart()
    assert defaults() == ("d", 2)
    assert defaults(subject="a") == ("a", 2)
    assert defaults(fromSeq=0) == ("d", 0)


def test_an_agent_that_began_isolated_is_not_the_default_subject(proxy):
    run = proxy.create_run(edges=[["planner", "coder"], ["tester", "coder"]])
    run.isolate("tester")
    assert run.receipt()["subject"] == "tester"


def test_a_bad_subject_or_start_is_refused(spread):
    for members in {"subject": "stranger"}, {"fromSeq": 6}, {"fromSeq": -1}:
        spread.get("/receipt.json", **members).expect(422, "invalid_receipt_request")
        spread.seal(**members).expect(422, "invalid_receipt_request")
    spread.get("/receipt.json", entries=3, fromSeq=3).expect(422)
    assert not spread.state()["sealed"]


def test_every_prefix_is_a_valid_pair(spread):
    entries = spread.entries()
    for count in range(1, 7):
        assert spread.export(entries=count).record["entries"] == entries[:count]
    for path in "/record.json", "/receipt.json":
        for count in 0, 7:
            spread.get(path, entries=count).expect(422, "entries_out_of_range")


def test_a_run_under_traffic_exports_valid_snapshots(run, coder):
    def send():
        while (answer := run.send("planner", "coder")).status == 200:
            pass
        return answer

    senders = [in_background(send) for _ in range(2)]
    sizes = []
    for _ in range(3):
        coder.wait_for(len(coder.received) + 5)
        sizes.append(len(run.export().record["entries"]))
    sealed = run.seal().json

    for sender in senders:
        # 202 if the seal came between the message and its reply, and 409 if before the message.
        assert sender.result().status in (202, 409)
    assert sizes == sorted(set(sizes))
    assert run.state()["entries"] == sealed["entries"]
    assert len(coder.received) < sealed["entries"]


def test_a_journal_longer_than_a_page_is_whole(run):
    for _ in range(50):
        run.send("planner", "tester")
    for _ in range(21):
        run.messages("tester")

    assert len(run.entries()) == 1000
    assert run.export(subject="planner").receipt["reached"] == reach(["tester"], 1050)
    with run.tail() as tail:
        assert [int(event.id) for event in tail.take(1051)] == list(range(1051))
