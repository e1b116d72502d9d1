"""POST R/rollover: no message is lost or doubled, whatever is under way and whatever fails."""

import collections
import contextlib
import http.client
import itertools
import json
import threading

import pytest
from harness import PATIENCE, Reply, digest, in_background, wait_until
from harness.contract import validator
from harness.streams import Source, Stream, event
from harness.witness import LONG

pytestmark = pytest.mark.fronted

STAYING = {"coder": {}, "planner": {}, "tester": {}}


@pytest.fixture
def run(tooled):
    return tooled(alias="team")


@pytest.fixture
def alias(run):
    return run.named("team")


def line_of(run):
    """The run and all its successors, each of which must be linked to the one before."""
    line = [run]
    while successor := (state := line[-1].state())["successor"]:
        line.append(run.named(successor))
        end = {name: state[name] for name in ("runId", "entries", "head")}
        assert state["sealed"] and line[-1].manifest()["predecessor"] == end
    return line


def journaled(line):
    entries = [entry for run in line for entry in run.entries(limit=10000)]
    return collections.Counter(e["bodyDigest"] for e in entries if e["event"] == "delivery")


def test_the_successor_takes_the_alias_and_names_its_predecessor(proxy, run, alias, coder):
    alias.send("planner", "tester", b"waits").expect(202)
    assert alias.send("planner", "coder").expect(200).headers["Cordon-Run"] == run.id
    with alias.tail(after=1) as tail:
        successor = alias.roll_over()
        assert [(e.event, e.json) for e in tail] == [("sealed", {"successor": successor.id})]
    for _ in range(2):
        old, new = run.state(), alias.state()
        assert (old["alias"], old["predecessor"], old["successor"]) == (None, None, successor.id)
        assert (new["runId"], new["alias"], new["sealed"]) == (successor.id, "team", False)
        assert new["predecessor"] == {"runId": run.id, "entries": 2, "head": old["head"]}
        run.send("planner", "coder").expect(409, "run_sealed", successor.id)
        run.post_rollover().expect(409, "run_sealed")
        proxy.crash()
    validator("manifest.schema.json").validate(successor.manifest())
    assert successor.manifest()["predecessor"] == new["predecessor"]
    assert new["predecessor"]["head"] == digest(run.export().record["entries"][-1])

    proxy.call("DELETE", run.path, proxy.admin).expect(204)
    proxy.restart()
    assert alias.send("planner", "tester").expect(202).json["id"] == 2
    assert alias.bodies("tester") == ["waits", "hi"]
    alias.send("planner", "coder").expect(200)
    assert coder.received[-1].headers["Cordon-Run"] == successor.id
    alias.seal().expect(200)
    alias.post_rollover().expect(409, "run_sealed")


def test_rollovers_under_load_lose_and_double_nothing(run, alias, coder):
    coder.reply = lambda message: Reply(b"re " + message.body)
    done, all_sent = threading.Event(), threading.Event()

    def bodies(name):
        numbers = itertools.takewhile(lambda _: not done.is_set(), range(1000))
        return (f"{name} {number}".encode() for number in numbers)

    def forward(name):
        sent = []
        for body in bodies(name):
            assert alias.send("planner", "coder", body).expect(200).body == b"re " + body
            sent.append(body)
        return sent

    def post(name):
        sent = []
        for body in bodies(name):
            key = {"Idempotency-Key": body.decode()}
            first, again = (alias.send("coder", "tester", body, headers=key) for _ in range(2))
            assert first.expect(202).json == again.expect(202).json
            sent.append(body)
        return sent

    def collect():
        got, after = [], 0
        while True:
            last = all_sent.is_set()
            page = alias.messages("tester", after=after, wait=0 if last else 1)
            if last and not page:
                return got
            got += [message["body"].encode() for message in page]
            after = page[-1]["id"] if page else after

    reader = in_background(collect)
    forwarders = [in_background(forward, f"f{n}") for n in range(5)]
    posters = [in_background(post, f"p{n}") for n in range(3)]
    try:
        for turn in range(24):
            coder.wait_for(len(coder.received) + 6)
            # A newcomer that sorts first gives every other agent another index.
            alias.roll_over(agents=STAYING | ({"a": {}} if turn % 2 else {}))
    finally:
        done.set()
        forwarded = [body for each in forwarders for body in each.result(PATIENCE)]
        posted = [body for each in posters for body in each.result(PATIENCE)]
        all_sent.set()
    assert sorted(coder.bodies) == sorted(forwarded)
    assert sorted(reader.result(PATIENCE)) == sorted(posted) != []
    line = line_of(run)
    messages = [*forwarded, *(b"re " + body for body in forwarded), *posted]
    assert len(line) == 25 and journaled(line) == collections.Counter(map(digest, messages))


def test_rollovers_at_the_same_time_make_one_line(run, alias):
    rollovers = [in_background(alias.roll_over) for _ in range(6)]
    made = {each.result(PATIENCE).id for each in rollovers}
    assert {each.id for each in line_of(run)[1:]} == made and len(made) == 6


def test_an_idempotency_key_outlasts_rollovers(proxy, alias):
    def ask():
        key = {"Idempotency-Key": "once"}
        decision = alias.decide(cut=[["tester", "coder"]], headers=key).expect(201)
        return alias.send("coder", "tester", headers=key).expect(202).json, decision.json

    first = ask()
    for _ in range(3):
        alias.roll_over()
    proxy.crash()
    assert ask() == first
    assert alias.state()["entries"] == 1 and alias.bodies("tester") == ["hi"]


def test_a_waiting_reader_follows_and_does_not_acknowledge_again(proxy, alias):
    with proxy.connect() as client:
        client.start("GET", alias.path + "/inbox?wait=300&after=99", alias.tokens["tester"])
        alias.state()
        alias.roll_over(agents={"a": {}} | STAYING)
        last = alias.roll_over()
        alias.send("coder", "tester", b"new").expect(202)
        answer = client.answer().expect(200)
    assert [message["body"] for message in answer.json["messages"]] == ["new"]
    assert answer.headers["Cordon-Run"] == last.id


@pytest.mark.parametrize("meanwhile", ["nothing", "cut", "revoked", "left", "sealed"])
def test_a_late_reply_is_judged_in_the_successor(run, alias, coder, meanwhile):
    coder.hold(Reply(b"late"))
    sent = in_background(alias.send, "planner", "coder")
    coder.wait_for(1)
    alias.roll_over(agents=["a", "planner", "tester", *(["coder"] * (meanwhile != "left"))])
    last = alias.roll_over()
    {
        "cut": lambda: last.change(cut=[["coder", "planner"]]),
        "revoked": lambda: last.revoke("planner"),
        "sealed": last.seal,
    }.get(meanwhile, last.state)()
    coder.release()
    answer = sent.result(PATIENCE)
    assert len(coder.received) == 1 and run.deliveries() == [("planner", "coder", "delivered")]
    if meanwhile == "nothing":
        assert (answer.body, answer.headers["Cordon-Reply-Run"]) == (b"late", last.id)
    else:
        assert answer.expect(202).headers["Cordon-Reply"] == "withheld"
    outcome = {"nothing": "delivered", "cut": "dropped"}.get(meanwhile)
    assert last.deliveries() == ([("coder", "planner", outcome)] if outcome else [])


@pytest.mark.parametrize("path", ["/agents/coder", "/tools/files"])
def test_a_stream_goes_on_and_the_successor_can_cut_it(run, alias, coder, files, path):
    source = Source(coder if "coder" in path else files)
    with Stream(run, "planner", path) as stream:
        for number in range(3):
            source.send(event(number))
            stream.expect(event(number))
            alias.roll_over(agents=STAYING | ({} if number % 2 else {"a": {}}))
        alias.isolate("planner")
        stream.expect_error("edge_absent" if "coder" in path else "tool_refused")
    for number, each in enumerate(line_of(run)[:3]):
        assert journaled([each])[digest(event(number))] == ("coder" in path)


@pytest.mark.parametrize("what", ["request", "letter", "reply", "event"])
def test_what_the_inspector_has_in_hand_is_judged_again(team, coder, start_receiver, what):
    inspector, holding = start_receiver(), threading.Event()
    run = team(alias="team", inspector={"url": inspector.url})
    alias = run.named("team")
    text = event("held") if what == "event" else b"held"

    def inspect(message):
        if json.loads(message.body)["body"] == text.decode() and not holding.is_set():
            holding.set()
            inspector.released.wait(PATIENCE)
        return Reply()

    inspector.reply = inspect
    if what in ("reply", "event"):
        coder.reply = Reply(
            text, headers={"Content-Type": "text/event-stream"} if what == "event" else {}
        )
        sent = in_background(alias.send, "planner", "coder")
    else:
        sent = in_background(
            alias.send, "planner", "coder" if what == "request" else "tester", text
        )
    assert holding.wait(PATIENCE)
    successor = alias.roll_over()
    inspector.release()
    answer = sent.result(PATIENCE).expect(202 if what == "letter" else 200)
    got = {
        "request": lambda: coder.bodies,
        "letter": lambda: [b.encode() for b in alias.bodies("tester")],
    }
    assert got.get(what, lambda: [answer.body])() == [text]
    assert (journaled([run])[digest(text)], journaled([successor])[digest(text)]) == (0, 1)
    assert [m.headers["Cordon-Run"] for m in inspector.received[-2:]] == [run.id, successor.id]


def test_a_body_that_arrives_after_the_rollover_goes_to_the_successor(proxy, run, alias):
    with proxy.connect() as client:
        client.start("POST", alias.path + "/seal", run.defence, "Content-Length: 2")
        alias.state()
        successor = alias.roll_over()
        client.send(b"{}")
        assert client.answer().expect(200).json["runId"] == successor.id


def test_kill_9_among_rollovers(proxy, run, alias):
    acknowledged, made = [], []

    def until_killed(action, results):
        with contextlib.suppress(OSError, http.client.HTTPException):
            for _ in range(2000):
                results.append(action())

    numbers = map(str, itertools.count())

    def send():
        body = next(numbers)
        alias.send("coder", "tester", body).expect(202)
        return body

    for _ in range(3):
        enough = len(made) + 3, len(acknowledged) + 3
        busy = [in_background(until_killed, send, acknowledged) for _ in range(3)]
        busy.append(in_background(until_killed, lambda: alias.roll_over().id, made))
        wait_until(lambda at=enough: len(made) >= at[0] and len(acknowledged) >= at[1])
        proxy.kill()
        for each in busy:
            each.result(PATIENCE)
        proxy.start()
    line = [each.id for each in line_of(run)]
    assert line == [each["runId"] for each in proxy.list_runs("?limit=1000")["runs"]]
    assert set(made) <= set(line) and alias.state()["runId"] == line[-1]
    got = alias.bodies("tester", limit=10000)
    assert set(acknowledged) <= set(got) and len(got) == len(set(got))


@pytest.mark.faulty
@pytest.mark.sqlite
@pytest.mark.parametrize(("kind", "stride"), [("io_error", 7), ("power_cut", 9), ("no_memory", 23)])
def test_a_rollover_that_fails_leaves_the_run_whole(proxy, team, kind, stride):
    failures = 0
    for step in itertools.count(1, 1 if LONG else stride):
        run = team(alias=f"team{step}")
        alias = run.named(f"team{step}")
        run.send("coder", "tester", b"waits").expect(202)
        run.isolate("planner")
        made = None
        with proxy.fault(kind, step), contextlib.suppress(OSError, http.client.HTTPException):
            answer = alias.post_rollover()
            made = answer.json["runId"] if answer.status == 201 else None
            assert made or answer.status == 503, answer
        if not proxy.struck:
            break
        if kind == "power_cut":
            proxy.wait()
            proxy.start()
        state = alias.state()
        failures += state["runId"] == run.id
        assert state["runId"] == line_of(run)[-1].id == (made or state["runId"])
        assert (state["sealed"], state["isolated"]) == (False, ["planner"])
        assert alias.roll_over().bodies("tester") == ["waits"]
    assert made and failures > 0
