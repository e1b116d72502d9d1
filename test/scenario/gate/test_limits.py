"""Past a limit, the answer comes at once and names the limit."""

import itertools
import json

import pytest
from harness import Reply, digest, in_background, wait_until

pytestmark = pytest.mark.fronted

KIB, MIB = 1 << 10, 1 << 20


def names(count):
    return [f"agent-{number}" for number in range(count)]


def start_upload(client, run, length, *header_lines):
    request = ("POST", run.path + "/agents/coder", run.tokens["planner"])
    client.start(*request, f"Content-Length: {length}", *header_lines)


def test_a_body_may_have_16_mib_and_more_is_refused_unread(proxy, run, coder):
    run.send("planner", "coder", b"x" * (16 * MIB)).expect(200)
    for header_lines in [], ["Expect: 100-continue"]:
        with proxy.connect() as client:
            start_upload(client, run, 16 * MIB + 1, *header_lines)
            client.answer().expect(413, "body_too_large", naming="--max-body")
    assert list(map(len, coder.bodies)) == [16 * MIB]


@pytest.mark.flags("--max-body", "1K")
def test_the_body_limit_holds_on_every_way_in(proxy, run, coder):
    run.send("planner", "tester", b"x" * KIB).expect(202)
    for answer in [
        run.send("planner", "tester", b"x" * (KIB + 1)),
        run.send("planner", "coder", iter([b"x" * KIB, b"x"])),  # Sent in chunks.
        run.post("response", decision="act", reason="x" * KIB),
        proxy.post_run(agents=names(100)),
    ]:
        answer.expect(413, "body_too_large")
    assert coder.received == run.deliveries() == []


@pytest.mark.flags("--max-body", "1K")
def test_the_body_limit_holds_for_replies(run, coder):
    coder.reply = Reply(b"x" * KIB)
    run.send("planner", "coder").expect(200)
    unannounced = [b"HTTP/1.1 200 OK\r\n\r\n", b"x" * (KIB + 1)]
    for coder.reply in Reply(b"x" * (KIB + 1)), unannounced:
        run.send("planner", "coder").expect(502, "reply_too_large")
    assert run.deliveries().count(("coder", "planner", "delivered")) == 1


def test_a_run_may_have_1024_agents_and_16384_edges(proxy):
    pairs = list(itertools.islice(itertools.permutations(names(1024), 2), 16385))
    proxy.create_run(agents=names(1024), edges=pairs[:-1])
    for members, limit in [
        ({"agents": names(1025), "edges": []}, "1024"),
        ({"agents": names(1024), "edges": pairs}, "16384"),
        ({"agents": names(1024), "edges": "complete"}, "16384"),
    ]:
        proxy.post_run(**members).expect(422, "limit_exceeded", naming=limit)


@pytest.mark.flags("--max-agents", 3, "--max-edges", 2)
def test_the_edge_limit_holds_for_the_life_of_a_run(proxy):
    proxy.post_run(agents=names(4), edges=[]).expect(422, "limit_exceeded")
    run = proxy.create_run(edges=[["coder", "planner"], ["planner", "coder"]])
    run.decide(edges="complete").expect(422, "limit_exceeded")
    answer = run.post("fallback", failurePosture="fail_open", edges="complete")
    answer.expect(422, "limit_exceeded")


@pytest.mark.parametrize(("flags", "depth"), [((), 64), (("--max-json-depth", 5), 5)])
def test_json_depth_is_limited(start_proxy, flags, depth):
    proxy = start_proxy(*flags)

    def post(levels):
        body = '{"nested":' + "[" * (levels - 1) + "]" * (levels - 1) + "}"
        return proxy.call("POST", "/v1/runs", proxy.admin, body)

    post(depth).expect(400, "unknown_member")
    for levels in depth + 1, 100_000:
        post(levels).expect(422, "limit_exceeded", naming=str(depth))


def test_a_message_is_opaque_whatever_it_looks_like(run):
    body = "[" * 1000 + json.dumps({"a": 1})
    run.send("planner", "tester", body, headers={"Content-Type": "application/json"})
    assert run.bodies("tester") == [body]


@pytest.mark.flags("--max-open-requests", 2)
def test_open_requests_are_limited_for_each_agent(run, coder):
    coder.hold(Reply())
    held = [in_background(run.send, "planner", "coder") for _ in range(2)]
    coder.wait_for(2)

    for answer in run.send("planner", "tester"), run.inbox("planner"):
        answer.expect(429, "too_many_open_requests", naming="--max-open-requests")
    run.send("coder", "tester").expect(202)
    run.assess("planner", 5)
    coder.release()
    assert [call.result().status for call in held] == [200, 200]
    wait_until(lambda: run.send("planner", "tester").status == 202)


@pytest.mark.flags("--max-open-requests", 1)
def test_a_client_that_leaves_gives_up_its_place(proxy, run, coder):
    with run.poll("tester"):
        run.inbox("tester").expect(429)
    wait_until(lambda: run.inbox("tester").status == 200)

    coder.hold(Reply())
    with proxy.connect() as client:
        start_upload(client, run, 0)
        coder.wait_for(1)
    wait_until(lambda: run.send("planner", "tester").status == 202)


@pytest.mark.parametrize("flags", [("--max-inbox-bytes", "2K"), ("--max-inbox-messages", 2)])
def test_one_sender_cannot_fill_an_inbox(start_proxy, flags):
    proxy = start_proxy(*flags)
    run = proxy.create_run()

    def send(sender="planner", receiver="tester"):
        return run.send(sender, receiver, b"x" * KIB)

    first, _ = send().expect(202), send().expect(202)
    send().expect(429, "inbox_full", naming=flags[0])
    proxy.restart()
    send().expect(429, "inbox_full")
    send(sender="coder").expect(202)
    send(receiver="coder").expect(202)

    run.messages("tester")
    run.messages("tester", after=first.json["id"])
    send().expect(202)
    run.isolate("planner")
    run.restore("planner")
    assert [send().status for _ in range(3)] == [202, 202, 429]


@pytest.mark.flags("--max-buffered-bytes", "1M")
def test_full_buffers_turn_agents_away_but_not_the_defence(run, coder):
    body = b"x" * (600 * KIB)
    coder.hold(Reply())
    held = in_background(run.send, "planner", "coder", body)
    coder.wait_for(1)

    answer = run.send("tester", "coder", body)
    answer.expect(503, "buffers_full", naming="--max-buffered-bytes")
    run.change(cut=[["coder", "tester"]])
    coder.release()
    held.result().expect(200)
    for _ in range(3):
        wait_until(lambda: run.send("tester", "coder", body).status == 200)


@pytest.mark.flags("--max-buffered-bytes", "1M", "--max-body", "200K")
def test_one_agent_cannot_take_all_the_buffers(run, coder):
    body = b"x" * (200 * KIB)
    coder.hold(Reply())
    held = in_background(run.send, "planner", "coder", body)
    coder.wait_for(1)

    run.send("planner", "tester", body).expect(503, "buffers_full")
    run.send("coder", "tester", body).expect(202)
    coder.release()
    held.result().expect(200)


@pytest.mark.flags("--denied-burst", 5, "--denied-rate", 1)
@pytest.mark.parametrize("kind", ["denied message", "self-assessment"])
def test_a_retry_loop_is_counted_instead_of_journaled(run, kind):
    def attempt():
        if kind == "denied message":
            return run.send("coder", "tester")
        return run.post("assessment", agent="coder", token=run.tokens["coder"])

    run.change(cut=[["coder", "tester"]])
    answers = [attempt() for _ in range(40)]
    throttled = [answer for answer in answers if answer.code == "throttled"]
    assert throttled and 429 not in [answer.status for answer in answers[:5]]
    assert "Cordon-Seq" not in throttled[0].expect(429).headers
    state = run.state()
    assert state["throttled"] == {"coder": len(throttled)}
    assert state["entries"] == 2 + 40 - len(throttled)

    run.send("coder", "planner").expect(200)
    run.send("planner", "planner").expect(403, "edge_absent")
    run.assess("coder", 9)
    wait_until(lambda: attempt().status != 429)


REFUSED_ATTEMPTS = {
    "message": lambda run: run.send("coder", "planner"),
    "inbox message": lambda run: run.send("coder", "tester"),
    "tool": lambda run: run.use_tool("coder", "files"),
    "own tool": lambda run: run.ask("coder", "search"),
    "retrieval": lambda run: run.retrieve("coder", digest(b"outside")),
}


@pytest.mark.flags("--denied-burst", 5, "--denied-rate", 1)
@pytest.mark.parametrize("cause", ["policy", "revocation"])
@pytest.mark.parametrize("kind", REFUSED_ATTEMPTS)
def test_refusals_in_a_retry_loop_are_counted_instead_of_journaled(tooled, files, kind, cause):
    run = tooled(snapshot=[digest(b"inside")])
    if cause == "policy":
        run.set_policy("coder", receivers=[], tools=[])
    else:
        run.revoke("coder")

    answers = [REFUSED_ATTEMPTS[kind](run) for _ in range(20)]
    throttled = [answer for answer in answers if answer.status != 403]
    assert {answer.code for answer in throttled} == {"throttled"}
    assert [answer.status for answer in answers[:5]] == [403] * 5
    state = run.state()
    assert state["throttled"] == {"coder": len(throttled)}
    assert state["entries"] == 1 + 20 - len(throttled)
    assert files.received == []
    run.use_tool("planner", "files").expect(200)


@pytest.mark.flags("--denied-burst", 2, "--denied-rate", 1)
def test_what_is_allowed_is_not_throttled(tooled):
    run = tooled(snapshot=[digest(b"inside")])
    wait_until(lambda: run.retrieve("coder", digest(b"outside")).status == 429)
    for _ in range(4):
        run.use_tool("coder", "files").expect(200)
        run.ask("coder", "search").expect(201)
        run.retrieve("coder", digest(b"inside")).expect(201)


@pytest.mark.flags("--max-open-requests", 1, "--max-body", "1K")
def test_tool_calls_have_the_limits_of_messages(tooled, files):
    run = tooled()
    run.use_tool("coder", "files", b"x" * (KIB + 1)).expect(413, "body_too_large")
    files.hold(Reply(b"x" * (KIB + 1)))
    held = in_background(run.use_tool, "planner", "files")
    files.wait_for(1)
    run.use_tool("planner", "files").expect(429, "too_many_open_requests")
    files.release()
    held.result().expect(502, "reply_too_large")


@pytest.mark.sqlite
def test_a_nearly_full_disk_stops_agents_but_not_the_defence(proxy, tooled, coder):
    run = tooled()
    proxy.flags = ("--min-free-disk", "1000000G")
    proxy.restart()
    for answer in [
        run.send("planner", "coder"),
        run.send("planner", "tester"),
        run.post("assessment", agent="coder", token=run.tokens["coder"]),
        run.use_tool("coder", "files"),
        run.ask("coder", "search"),
        run.retrieve("coder", digest(b"any")),
    ]:
        answer.expect(507, "disk_full")

    run.set_policy("coder", tools=[])
    run.revoke("coder")
    run.isolate("coder")
    assert run.seal().expect(200).json["entries"] == 2
    assert coder.received == []


@pytest.mark.flags("--client-timeout-seconds", 1)
def test_a_stalled_upload_is_closed_but_a_waiting_reader_is_not(proxy, run):
    with run.poll("tester") as reader, proxy.connect() as stalled:
        start_upload(stalled, run, 100)
        assert b" 200 " not in stalled.read_to_end()
        run.send("planner", "tester").expect(202)
        assert reader.answer().expect(200).json["messages"]
