"""Cordon's promises where features meet: in waits that overlap, and in the parts of a protocol
that are not messages. Each test goes by what the mocks and the client got, and by the journal."""

import contextlib
import json

import pytest
from harness import PATIENCE, Reply, digest, in_background, wait_until
from harness.intents import bind, opinion
from harness.mcp_wire import event
from harness.streams import Source, Stream

MARK = "words-of-the-agent"
JSON = {"Content-Type": "application/json"}
DIALECTS = ["rpc", "old rpc", "rest", "old rest"]
A2A_HEADERS = ["A2A-Extensions", "X-A2A-Extensions", "A2A-Version"]
STATELESS = {"MCP-Protocol-Version": "2026-07-28"}
WITHIN = opinion("within", 0.1)


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


def response(**result):
    return {"jsonrpc": "2.0", "id": 1, "result": result}


def as_json(message, headers=None):
    return Reply(json.dumps(message).encode(), headers=JSON | (headers or {}))


def as_stream(content, headers=None):
    return Reply(content, headers={"Content-Type": "text/event-stream"} | (headers or {}))


def whole(message):
    """The text of all that a client or a mock got in one message."""
    return f"{getattr(message, 'target', '')}\n{message.headers}\n{message.body.decode('latin-1')}"


def marked(receiver):
    return [message for message in receiver.received if MARK in whole(message)]


def delivered(run, sender):
    """The digests of what the journal says arrived from the sender."""
    entries = run.events("delivery")
    return [e["bodyDigest"] for e in entries if e["sender"] == sender and not e["dropped"]]


def calls(run, agent):
    return [(e["tool"], e["refused"]) for e in run.events("tool_call") if e["agent"] == agent]


def send_a2a(run, dialect, sender="planner", streams=False, **message):
    verb, name = ("stream", "SendStreamingMessage") if streams else ("send", "SendMessage")
    current = {"A2A-Version": "1.0"}
    body, path, headers = {
        "rpc": (rpc(name, message=message), "/", current),
        "old rpc": (rpc(f"message/{verb}", message=message), "/", {}),
        "rest": ({"message": message}, f"/message:{verb}", current),
        "old rest": ({"message": message}, f"/v1/message:{verb}", {}),
    }[dialect]
    return run.send(sender, "coder", body, path, headers=headers)


def send_mcp(run, agent, body, headers=None):
    return run.use_tool(agent, "files", body, headers=headers)


class Hold:
    """Makes a mock keep back its reply to the messages that `when` picks, until release()."""

    def __init__(self, receiver, reply, when=lambda _message: True):
        self.waiting = []
        self.release = receiver.release

        def answer(message):
            if when(message):
                self.waiting.append(message)
                receiver.released.wait(PATIENCE)
            return reply

        receiver.released.clear()
        receiver.reply = answer

    def during(self, request, *args, **options):
        """Returns the request's Future, once it is held or has been answered without that."""
        before = len(self.waiting)
        future = in_background(request, *args, **options)
        wait_until(lambda: len(self.waiting) > before or future.done())
        return future


def is_about_a_reply(question):
    return json.loads(question.body).get("reply")


@pytest.fixture
def inspector(start_receiver):
    return start_receiver()


@pytest.fixture
def evaluator(start_receiver):
    receiver = start_receiver()
    receiver.reply = WITHIN
    return receiver


@pytest.fixture
def evaluated(team, evaluator):
    """Makes runs in which each action of the named agents is put to the evaluator."""

    def create(agents, coder_settings=None, **members):
        settings = {"evaluator": {"url": evaluator.url, "timeoutMs": PATIENCE * 1000}}
        run = team(coder_settings, intent=settings, **members)
        for agent in agents:
            bind(run, agent, {"description": "Talk to the team"})
        return run

    return create


@pytest.fixture
def mcp(tooled, files):
    def create(**members):
        files.reply = as_json(response())
        return tooled({"protocol": "mcp"}, **members)

    return create


# What an agent chose passes only with an entry.

FILLER = b"\n:\n\n\n: keep-alive\n\r\n:\n:\n" * 800
OWN_KEEP_ALIVES = 16  # More lines than Cordon has cause to send in a stream that ends at once.


def filler_lines(answer):
    lines = answer.body.splitlines()
    return sum(not line or line.startswith(b":") for line in lines)


@pytest.mark.parametrize(
    ("dialect", "header"),
    [(dialect, A2A_HEADERS[0]) for dialect in DIALECTS] + [("rpc", h) for h in A2A_HEADERS[1:]],
)
def test_a_stream_with_no_event_passes_no_header(team, coder, dialect, header):
    run = team({"protocol": "a2a", "policy": {"budget": {"messages": 0, "bytes": 0}}})
    coder.reply = as_stream(b"", {header: MARK * 250})
    answer = send_a2a(run, dialect, streams=True)
    assert (len(coder.received), delivered(run, "coder")) == (1, [])
    assert MARK not in whole(answer)


@pytest.mark.parametrize("header", A2A_HEADERS)
def test_a_stream_whose_first_event_is_over_budget_passes_no_header(team, coder, header):
    run = team({"protocol": "a2a", "policy": {"budget": {"messages": 0}}})
    coder.reply = as_stream(event(response()), {header: MARK})
    answer = send_a2a(run, "rpc", streams=True)
    assert [entry["reasonCode"] for entry in run.events("refusal")] == ["budget_exhausted"]
    assert MARK not in whole(answer)


def test_a_stream_that_the_inspector_stops_passes_no_header(team, coder, inspector):
    run = team({"protocol": "a2a"}, inspector={"url": inspector.url})
    coder.reply = as_stream(event(response()), {"A2A-Extensions": MARK})
    hold = Hold(inspector, Reply(), is_about_a_reply)
    sent = hold.during(send_a2a, run, "rpc", streams=True)
    run.isolate("coder")
    hold.release()
    answer = sent.result(PATIENCE)
    assert (len(hold.waiting), delivered(run, "coder")) == (1, [])
    assert MARK not in whole(answer)


def test_a_streams_headers_pass_inspected_with_its_first_event(team, coder, inspector):
    run = team({"protocol": "a2a"}, inspector={"url": inspector.url})
    extension = f"https://example.com/{MARK}/v1"
    coder.reply = as_stream(event(response()), {"A2A-Extensions": extension})
    answer = send_a2a(run, "rpc", streams=True).expect(200)
    assert answer.headers["A2A-Extensions"] == extension
    assert delivered(run, "coder") == [digest(event(response()))]
    assert marked(inspector)


@pytest.mark.parametrize("dialect", [*DIALECTS, "http"])
def test_blank_lines_and_comments_do_not_pass_for_want_of_an_event(team, coder, dialect):
    protocol = "http" if dialect == "http" else "a2a"
    run = team({"protocol": protocol, "policy": {"budget": {"messages": 0, "bytes": 0}}})
    coder.reply = as_stream(FILLER)
    answer = send_a2a(run, "rpc" if dialect == "http" else dialect, streams=True)
    assert (len(coder.received), delivered(run, "coder")) == (1, [])
    assert filler_lines(answer) < OWN_KEEP_ALIVES


@pytest.mark.parametrize("protocol", ["a2a", "http"])
def test_blank_lines_and_comments_do_not_pass_between_events(team, coder, protocol):
    run = team({"protocol": protocol})
    events = [event(response(step=1)), event(response(step=2))]
    coder.reply = as_stream(FILLER.join([b"", *events, b""]))
    answer = send_a2a(run, "rpc", streams=True).expect(200)
    assert delivered(run, "coder") == [digest(each) for each in events]
    assert all(each in answer.body for each in events)
    assert filler_lines(answer) < OWN_KEEP_ALIVES


# Whatever can stop a message is asked again after each wait.


@pytest.mark.parametrize(
    "limit", [("--max-inbox-messages", 1), ("--max-inbox-bytes", 1024)], ids=str
)
@pytest.mark.parametrize("inspector_status", [200, 500])
def test_a_full_inbox_that_empties_does_not_skip_the_inspector(
    start_proxy, inspector, evaluator, limit, inspector_status
):
    run = start_proxy(*limit).create_run(
        inspector={"url": inspector.url},
        intent={"evaluator": {"url": evaluator.url, "timeoutMs": PATIENCE * 1000}},
    )
    bind(run, "planner", {"description": "Talk to the team"})
    run.send("planner", "tester", b"x" * 1024).expect(202)
    [first] = run.messages("tester")

    hold = Hold(evaluator, WITHIN)
    sent = hold.during(run.send, "planner", "tester", MARK)
    assert run.messages("tester", after=first["id"]) == []
    inspector.reply = Reply(status=inspector_status)
    hold.release()
    accepted = sent.result(PATIENCE).status == 202
    inspected = bool(marked(inspector)) and inspector_status == 200

    inspector.reply = Reply()
    assert run.bodies("tester") == ([MARK] if accepted else [])
    assert inspected or not accepted


@pytest.mark.flags("--max-inbox-messages", 1)
def test_an_inbox_that_fills_during_an_inspection_takes_no_more(team, inspector):
    run = team(inspector={"url": inspector.url})
    hold = Hold(inspector, Reply(), lambda question: MARK in whole(question))
    slow = hold.during(run.send, "planner", "tester", MARK)
    quick = run.send("planner", "tester", "quick")
    hold.release()
    assert sorted([quick.status, slow.result(PATIENCE).status]) == [202, 429]
    assert run.bodies("tester") == ["quick" if quick.status == 202 else MARK]


def assert_one_has_the_context(run, coder, dialect):
    [owner] = [message.headers["Cordon-Sender"] for message in coder.received]
    [other] = {"planner", "tester"} - {owner}
    assert (len(delivered(run, owner)), delivered(run, other)) == (1, [])
    send_a2a(run, dialect, other, contextId="c1").expect(403)
    send_a2a(run, dialect, owner, contextId="c1").expect(200)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("waiting", [["planner"], ["planner", "tester"]], ids=["one", "both"])
def test_a_new_context_goes_to_one_agent_while_the_evaluator_thinks(
    evaluated, evaluator, coder, dialect, waiting
):
    run = evaluated(waiting, {"protocol": "a2a"})
    coder.reply = as_json({})
    hold = Hold(evaluator, WITHIN)
    sent = [hold.during(send_a2a, run, dialect, a, contextId="c1") for a in ("planner", "tester")]
    hold.release()
    assert sorted(each.result(PATIENCE).status for each in sent) == [200, 403]
    assert_one_has_the_context(run, coder, dialect)


def test_a_new_context_goes_to_one_agent_while_the_inspector_thinks(team, inspector, coder):
    run = team({"protocol": "a2a"}, inspector={"url": inspector.url})
    coder.reply = as_json({})
    hold = Hold(inspector, Reply())
    sent = [hold.during(send_a2a, run, "rpc", a, contextId="c1") for a in ("planner", "tester")]
    hold.release()
    assert sorted(each.result(PATIENCE).status for each in sent) == [200, 403]
    assert_one_has_the_context(run, coder, "rpc")


def test_a_context_that_a_reply_gives_away_during_a_wait_is_refused(evaluated, evaluator, coder):
    run = evaluated(["planner"], {"protocol": "a2a"})
    coder.reply = as_json(response(task={"id": "t1", "contextId": "c1"}))
    hold = Hold(evaluator, WITHIN)
    sent = hold.during(send_a2a, run, "rpc", "planner", contextId="c1")
    send_a2a(run, "rpc", "tester").expect(200)
    hold.release()
    sent.result(PATIENCE).expect(403)
    assert_one_has_the_context(run, coder, "rpc")


# An MCP subscription is a tool call.

LISTEN = rpc("subscriptions/listen", notifications={"resourceSubscriptions": ["file:///plan"]})
UPDATE = notification("notifications/resources/updated", uri="file:///plan")


@pytest.mark.parametrize(
    ("policy", "claims"),
    [
        ({"tools": []}, {}),
        ({"tools": ["files/echo", "files/resources/read"]}, {}),
        ({"budget": {"toolCalls": 0}}, {}),
        ({}, {"authorityChainChecked": True}),
    ],
    ids=["no tools", "other tools", "no budget", "no grant where one is claimed"],
)
def test_listening_needs_what_a_tool_call_needs(mcp, files, policy, claims):
    run = mcp(claims=claims)
    run.set_policy("coder", **policy)
    files.reply = as_stream(event(UPDATE))
    answer = send_mcp(run, "coder", LISTEN, STATELESS)
    assert files.received == []
    assert answer.expect(200).json["error"]["code"] == -31403
    assert calls(run, "coder") == [("files/subscriptions/listen", True)]


@pytest.mark.parametrize("grant", ["files/subscriptions/listen", "files/*"])
def test_listening_is_journaled_before_it_reaches_the_server(mcp, files, grant):
    run = mcp()
    run.set_policy("coder", tools=[grant])
    hold = Hold(files, as_stream(event(UPDATE)))
    listening = hold.during(send_mcp, run, "coder", LISTEN, STATELESS)
    journaled = calls(run, "coder")
    hold.release()
    assert event(UPDATE) in listening.result(PATIENCE).expect(200).body
    assert journaled == calls(run, "coder") == [("files/subscriptions/listen", False)]


# An MCP task belongs to the agent whose call made it.

TASK_ID = "task-of-the-coder"
TASK = {"taskId": TASK_ID, "status": "working", "ttl": 3_600_000}
TASK_METHODS = ["tasks/get", "tasks/result", "tasks/cancel", "tasks/update"]
# The revision, and the result with which a server of that revision starts a task.
TASK_STARTS = {
    "2025-11-25": response(task=TASK),
    "2026-07-28": response(resultType="task", **TASK),
}


def start_task(run, files, revision="2025-11-25", streams=False):
    """Has the coder start a task on a server with no sessions. Returns the headers to use."""
    headers = {"MCP-Protocol-Version": revision}
    started = TASK_STARTS[revision]
    files.reply = as_stream(event(started)) if streams else as_json(started)
    answer = send_mcp(run, "coder", rpc("tools/call", name="build", task={}), headers)
    assert TASK_ID in whole(answer.expect(200))
    files.reply = as_json(response(**TASK))
    files.received.clear()
    return headers


def assert_only_the_coder_may(run, files, method, headers):
    request = rpc(method, taskId=TASK_ID)
    answer = send_mcp(run, "planner", request, headers)
    assert files.received == []
    assert "error" in answer.json
    assert calls(run, "planner")[-1:] == [(f"files/{method}", True)]
    assert send_mcp(run, "coder", request, headers).expect(200).json == response(**TASK)
    files.received.clear()


@pytest.mark.parametrize("method", TASK_METHODS)
@pytest.mark.parametrize("revision", TASK_STARTS)
def test_another_agents_task_is_out_of_reach(mcp, files, revision, method):
    run = mcp()
    assert_only_the_coder_may(run, files, method, start_task(run, files, revision))


@pytest.mark.parametrize("revision", TASK_STARTS)
def test_a_task_that_a_stream_announced_has_its_owner_too(mcp, files, revision):
    run = mcp()
    headers = start_task(run, files, revision, streams=True)
    assert_only_the_coder_may(run, files, "tasks/get", headers)


@pytest.mark.both_stores
def test_a_task_keeps_its_owner_through_a_crash_and_a_rollover(mcp, files, proxy):
    run = mcp()
    headers = start_task(run, files)
    proxy.crash()
    assert_only_the_coder_may(run, files, "tasks/get", headers)
    assert_only_the_coder_may(run.roll_over(), files, "tasks/get", headers)


@pytest.mark.parametrize("streams", [False, True], ids=["json", "stream"])
def test_a_listing_never_shows_another_agents_task(mcp, files, streams):
    run = mcp()
    headers = start_task(run, files)
    listing = response(tasks=[TASK])
    files.reply = as_stream(event(listing)) if streams else as_json(listing)
    assert TASK_ID not in whole(send_mcp(run, "planner", rpc("tasks/list"), headers))


def test_listening_does_not_reveal_another_agents_task(mcp, files):
    run = mcp()
    headers = start_task(run, files, "2026-07-28")
    news = notification("notifications/tasks", **TASK, result={"text": MARK})
    files.reply = lambda got: as_stream(event(news) if TASK_ID in whole(got) else b"")
    listen = rpc("subscriptions/listen", notifications={"taskIds": [TASK_ID]})
    assert MARK not in whole(send_mcp(run, "planner", listen, headers))
    assert MARK in whole(send_mcp(run, "coder", listen, headers))


# What keeps an MCP session going carries nothing from an isolated agent, and little from others.


def handshake(name):
    client = {"name": name, "version": "1"}
    return rpc("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)


CARRIERS = {
    "ping": lambda text: rpc("ping", _meta={"note": text}),
    "ping's id": lambda text: rpc("ping") | {"id": text},
    "ping's extra member": lambda text: rpc("ping") | {"note": text},
    "answer to a ping": lambda text: response() | {"id": text},
    "tools/list": lambda text: rpc("tools/list", cursor=text),
    "prompts/list": lambda text: rpc("prompts/list", cursor=text),
    "resources/list": lambda text: rpc("resources/list", cursor=text),
    "resources/templates/list": lambda text: rpc("resources/templates/list", cursor=text),
    "initialize": handshake,
    "server/discover": lambda text: rpc("server/discover", _meta={"note": text}),
    "initialized": lambda text: notification("notifications/initialized", _meta={"note": text}),
    "cancellation": lambda text: notification("notifications/cancelled", requestId=1, reason=text),
    "cancellation's id": lambda text: notification("notifications/cancelled", requestId=text),
    "roots": lambda text: notification("notifications/roots/list_changed", _meta={"note": text}),
    "logging/setLevel": lambda text: rpc("logging/setLevel", level=text),
    "resources/unsubscribe": lambda text: rpc("resources/unsubscribe", uri=text),
}
CARRYING_HEADERS = ["Accept", "traceparent", "tracestate", "Last-Event-ID", "Mcp-Name"]
CARRYING_HEADERS += ["Mcp-Param-Note", "MCP-Protocol-Version"]


def open_session(run, files):
    files.reply = as_json(response(), {"Mcp-Session-Id": "s1"})
    send_mcp(run, "coder", handshake("coder")).expect(200)
    files.reply = as_json(response())
    return {"Mcp-Session-Id": "s1", "MCP-Protocol-Version": "2025-11-25"}


def assert_nothing_leaves_in_isolation(run, files, body, headers):
    session = open_session(run, files)
    run.isolate("coder")
    answer = send_mcp(run, "coder", body, session | headers)
    assert marked(files) == []
    assert answer.status != 404  # That tells a client that its session is over.

    run.restore("coder")
    answer = send_mcp(run, "coder", rpc("tools/call", name="echo"), session)
    assert answer.expect(200).json == response()
    assert files.received[-1].headers["Mcp-Session-Id"] == "s1"


@pytest.mark.parametrize("carrier", CARRIERS)
def test_no_word_of_an_isolated_agent_leaves_in_a_body(mcp, files, carrier):
    assert_nothing_leaves_in_isolation(mcp(), files, CARRIERS[carrier](MARK), {})


@pytest.mark.parametrize("header", CARRYING_HEADERS)
def test_no_word_of_an_isolated_agent_leaves_in_a_header(mcp, files, header):
    assert_nothing_leaves_in_isolation(mcp(), files, rpc("ping"), {header: MARK})


def test_no_word_of_an_isolated_agent_leaves_as_it_ends_its_session(mcp, files):
    run = mcp()
    headers = open_session(run, files) | dict.fromkeys(CARRYING_HEADERS[:-1], MARK)
    run.isolate("coder")
    run.use_tool("coder", "files", None, "", "DELETE", headers)
    assert marked(files) == []


@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_megabyte_does_not_pass_without_an_entry(mcp, files, carrier):
    run = mcp()
    session = open_session(run, files)
    send_mcp(run, "coder", CARRIERS[carrier](MARK + "x" * 1_000_000), session)
    allowed = [tool for tool, refused in calls(run, "coder") if not refused]
    assert len(marked(files)) == len(allowed)


@pytest.mark.flags("--denied-burst", 20, "--denied-rate", 1)
@pytest.mark.parametrize("carrier", ["ping", "tools/list", "cancellation"])
def test_what_passes_without_an_entry_is_rationed(mcp, files, carrier):
    run = mcp()
    body = CARRIERS[carrier](MARK)
    for sent in range(1, 1501):
        answer = send_mcp(run, "coder", body)
        if len(files.received) < sent or "Cordon-Seq" in answer.headers:
            break
    unrecorded = len(files.received) - [refused for _, refused in calls(run, "coder")].count(False)
    assert 0 < unrecorded < sent

    files.received.clear()
    send_mcp(run, "planner", body)
    assert len(files.received) == 1, "the ration is each agent's own"


# An exchange outlives the run that it began in.


def replace_run(run):
    """Rolls the run over and deletes it. Returns its successor."""
    successor = run.roll_over()
    run.call("DELETE", "", run.proxy.admin).expect(204)
    return successor


REPLIES = {
    "whole": as_json(response(text=MARK)),
    "stream": as_stream(event(response(text=MARK))),
}


def assert_the_reply_arrives(sent, successor, coder, reply):
    assert reply.body in sent.result(PATIENCE).expect(200).body
    assert delivered(successor, "coder") == [digest(reply.body)]
    assert len(coder.received) == 1


@pytest.mark.parametrize("form", REPLIES)
@pytest.mark.parametrize("protocol", ["http", "a2a"])
def test_a_reply_under_inspection_outlives_its_run(team, coder, inspector, protocol, form):
    run = team({"protocol": protocol}, inspector={"url": inspector.url})
    coder.reply = REPLIES[form]
    hold = Hold(inspector, Reply(), is_about_a_reply)
    sent = hold.during(send_a2a, run, "rpc", streams=form == "stream")
    successor = replace_run(run)
    hold.release()
    assert_the_reply_arrives(sent, successor, coder, REPLIES[form])


@pytest.mark.parametrize("form", REPLIES)
def test_a_reply_under_evaluation_outlives_its_run(evaluated, coder, evaluator, form):
    run = evaluated(["coder"])
    coder.reply = REPLIES[form]
    hold = Hold(evaluator, WITHIN)
    sent = hold.during(run.send, "planner", "coder")
    successor = replace_run(run)
    hold.release()
    assert_the_reply_arrives(sent, successor, coder, REPLIES[form])


@pytest.mark.parametrize("form", REPLIES)
def test_a_reply_that_is_still_to_come_outlives_its_run(run, coder, form):
    hold = Hold(coder, REPLIES[form])
    sent = hold.during(run.send, "planner", "coder")
    successor = replace_run(run)
    hold.release()
    assert_the_reply_arrives(sent, successor, coder, REPLIES[form])


@pytest.mark.parametrize("receiver", ["coder", "tester"])
def test_a_message_under_inspection_follows_the_alias(team, coder, inspector, receiver):
    run = team(alias="team", inspector={"url": inspector.url})
    hold = Hold(inspector, Reply())
    sent = hold.during(run.named("team").send, "planner", receiver, MARK)
    successor = replace_run(run)
    hold.release()
    sent.result(PATIENCE).expect(200 if receiver == "coder" else 202)
    assert [body.decode() for body in coder.bodies] + successor.bodies("tester") == [MARK]
    assert delivered(successor, "planner") == [digest(MARK.encode())]


# When a commit fails, nothing passes.


def on_a_failing_disk(test):
    """With one failed write, after which the run may load again, and with all writes failing."""
    each_length = pytest.mark.parametrize("lasting", [False, True], ids=["once", "lasting"])
    return pytest.mark.sqlite(pytest.mark.faulty(each_length(test)))


@contextlib.contextmanager
def failing_commit(proxy, lasting):
    with proxy.fault("io_error", lasting=lasting):
        yield
    assert proxy.struck


def limited(run):
    """Use that no budget limits is stored later, by a commit that could take the fault."""
    for agent in run.tokens:
        run.set_policy(agent, budget={"messages": 100, "bytes": 10_000, "toolCalls": 100})
    return run


@on_a_failing_disk
@pytest.mark.parametrize("receiver", ["coder", "tester"])
def test_a_message_whose_commit_fails_does_not_arrive(proxy, run, coder, receiver, lasting):
    with failing_commit(proxy, lasting):
        run.send("planner", receiver, MARK).expect(503, "journal_unavailable")
    assert (run.bodies("tester"), delivered(run, "planner")) == ([], [])
    run.send("planner", "coder", b"later").expect(200)
    assert coder.bodies == [b"later"]


@on_a_failing_disk
@pytest.mark.parametrize("protocol", ["http", "mcp"])
def test_a_tool_call_whose_commit_fails_does_not_leave(proxy, tooled, files, protocol, lasting):
    run = tooled({"protocol": protocol})
    with failing_commit(proxy, lasting):
        answer = send_mcp(run, "coder", rpc("tools/call", name="echo", arguments={"text": MARK}))
    assert b"journal_unavailable" in answer.body
    assert calls(run, "coder") == []
    send_mcp(run, "coder", rpc("tools/call", name="echo")).expect(200)
    assert (len(files.received), marked(files)) == (1, [])


@on_a_failing_disk
def test_a_hand_over_whose_commit_fails_shows_nothing(proxy, run, lasting):
    limited(run).send("planner", "tester", MARK).expect(202)
    with failing_commit(proxy, lasting):
        answer = run.inbox("tester")
    assert MARK not in whole(answer.expect(503, "journal_unavailable"))
    assert delivered(run, "planner") == []
    assert run.bodies("tester") == [MARK]


def answer_when_the_replys_commit_fails(proxy, run, coder, reply, lasting):
    hold = Hold(coder, reply)
    sent = hold.during(send_a2a, limited(run), "rpc", streams=True)
    with failing_commit(proxy, lasting):
        hold.release()
        answer = sent.result(PATIENCE)
    assert b"journal_unavailable" in answer.body
    assert delivered(run, "coder") == []
    return answer


@on_a_failing_disk
@pytest.mark.parametrize("protocol", ["http", "a2a"])
def test_a_reply_whose_commit_fails_does_not_arrive(proxy, team, coder, protocol, lasting):
    run = team({"protocol": protocol})
    reply = as_json(response(text=MARK), {"A2A-Extensions": MARK})
    assert MARK not in whole(answer_when_the_replys_commit_fails(proxy, run, coder, reply, lasting))


@on_a_failing_disk
def test_a_stream_whose_first_commit_fails_passes_no_header(proxy, team, coder, lasting):
    run = team({"protocol": "a2a"})
    reply = as_stream(event(response(text=MARK)), {"A2A-Extensions": MARK})
    assert MARK not in whole(answer_when_the_replys_commit_fails(proxy, run, coder, reply, lasting))


@on_a_failing_disk
def test_an_event_whose_commit_fails_ends_the_stream(proxy, run, coder, lasting):
    source, first = Source(coder), event("first")
    source.send(first)
    with Stream(limited(run), "planner", "/agents/coder") as stream:
        stream.expect(first)
        with failing_commit(proxy, lasting):
            source.send(event(MARK) + event(MARK))
            rest = stream.rest()
    assert b"journal_unavailable" in rest and MARK.encode() not in rest
    assert delivered(run, "coder") == [digest(first)]
