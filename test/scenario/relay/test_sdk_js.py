"""The official JavaScript SDKs, unmodified, on both sides of the proxy."""

import json

import pytest
from harness import Reply
from harness.node import Node
from relay.sdk_clients import Client, SdkError

LONG_CALL = "trigger-long-running-operation"
SAMPLING_CALL = "trigger-sampling-request"


@pytest.fixture(scope="module")
def programs():
    with Node("servers.js") as servers, Node("clients.js") as clients:
        yield servers.read_line(), Client(clients)


@pytest.fixture
def origin(programs):
    return programs[0]


@pytest.fixture
def clients(programs, proxy):
    """Closes the clients while their proxy is still up."""
    yield programs[1]
    programs[1]("reset")


@pytest.fixture(params=["1.0-jsonrpc", "1.0-rest", "0.3-jsonrpc", "0.3-rest"])
def a2a(request, proxy, origin, clients):
    """A run in which coder is an A2A server, and a way to connect to it."""
    version, binding = request.param.split("-")
    coder = {"url": f"{origin}/a2a-{version}", "protocol": "a2a"}
    run = proxy.create_run(agents={"coder": coder, "planner": {}, "tester": {}})

    def connect(agent):
        return clients.open("a2a", run, agent, "/agents/coder/", version, binding)

    return run, connect


def said(task):
    return task["status"]["message"]["parts"][0]["text"]


def state(event):
    return event["status"]["state"].lower().removeprefix("task_state_")


ASKED = ("planner", "coder", "delivered")
ANSWERED = ("coder", "planner", "delivered")


def test_a2a_card_leads_every_call_through_the_proxy(a2a, origin):
    run, connect = a2a
    planner = connect("planner")
    card = planner("card")
    assert card["name"] == "parrot"
    assert origin not in json.dumps(card)
    assert not card["capabilities"]["pushNotifications"]

    before = len(run.deliveries())
    task = planner("send", 'caf\u00e9 "x"')
    assert said(task) == 'heard caf\u00e9 "x"'
    assert said(planner("task", task["id"])) == said(task)
    assert run.deliveries()[before:] == [ASKED, ANSWERED] * 2


def test_a2a_stream_has_an_entry_for_each_event(a2a):
    run, connect = a2a
    planner = connect("planner")
    before = len(run.deliveries())
    events = list(planner.events("stream", "hi"))
    assert list(map(state, events)) == ["submitted", "working", "completed"]
    assert said(events[-1]) == "heard hi"
    assert run.deliveries()[before:] == [ASKED, ANSWERED, ANSWERED, ANSWERED]


def test_a2a_refusals_give_their_reason(a2a):
    run, connect = a2a
    planner, tester = connect("planner"), connect("tester")
    task = planner("send", "private")
    with pytest.raises(SdkError, match="TaskNotFound"):
        tester("task", task["id"])

    run.change(cut=[["planner", "coder"], ["coder", "tester"]])
    for method in "send", "stream":
        with pytest.raises(SdkError, match="edge_absent"):
            planner(method, "hi")
        assert run.deliveries()[-1] == ("planner", "coder", "dropped")
    with pytest.raises(SdkError, match="edge_absent"):
        tester("send", "hi")
    assert run.deliveries()[-1] == ("coder", "tester", "dropped")
    with pytest.raises(SdkError, match="403"):
        connect("planner")


def test_a2a_stream_that_is_cut_throws(a2a):
    run, connect = a2a
    events = connect("planner").events("stream", "stall")
    assert [state(next(events)), state(next(events))] == ["submitted", "working"]
    run.isolate("coder")
    with pytest.raises(SdkError, match="edge_absent"):
        next(events)


@pytest.mark.parametrize("version", ["1.0", "0.3"])
def test_a2a_agent_that_is_untidy_is_reached_where_its_card_says(team, coder, clients, version):
    def serve(got):
        if got.method == "GET":
            interface = {"url": coder.url + "w/", "protocolBinding": "JSONRPC"}
            card = {"url": interface["url"], "capabilities": {"streaming": True}}
            card["supportedInterfaces"] = [interface | {"protocolVersion": version}]
            return Reply(json.dumps(card).encode())
        task = {"kind": "task", "id": got.target}
        result = task if version == "0.3" else {"task": task}
        answer = {"jsonrpc": "2.0", "id": json.loads(got.body)["id"], "result": result}
        events = f"event: ping\ndata: still here\n\ndata: {json.dumps(answer)}\n\n"
        return Reply(events.encode(), headers={"Content-Type": "text/event-stream"})

    coder.reply = serve
    run = team({"protocol": "a2a", "url": coder.url + "w"})
    planner = clients.open("a2a", run, "planner", "/agents/coder/", version, "jsonrpc")
    assert [event["id"] for event in planner.events("stream", "hi")] == ["/w/"]


@pytest.fixture(
    params=[
        (1, "everything", "2025-11-25"),
        (2, "everything", "2025-11-25"),
        (2, "stateless", "2026-07-28"),
    ],
    ids=lambda param: f"sdk{param[0]}-{param[1]}",
)
def mcp(request, proxy, origin, clients):
    """A run with the tool server `kit`, and coder's client of it."""
    major, server, version = request.param
    tools = {"kit": {"url": f"{origin}/{server}", "protocol": "mcp"}}
    run = proxy.create_run(tools=tools)
    coder = clients.open("mcp", run, "coder", "/tools/kit", major)
    assert coder("version") == version
    return run, coder


def text_of(result, *, error=False):
    assert result.get("isError", False) == error, result
    return result["content"][0]["text"]


def tool_calls(run):
    return [(call["tool"], not call.get("refused")) for call in run.events("tool_call")]


def test_mcp_list_and_calls_keep_to_the_grant(mcp):
    run, coder = mcp
    assert {"echo", "get-sum"} <= set(coder("tools"))
    run.set_policy("coder", tools=["kit/echo"])
    refusal = coder("call", "get-sum", {"a": 1, "b": 2})
    assert text_of(refusal, error=True).startswith("Refused: tool_refused")
    assert coder("tools") == ["echo"]
    assert text_of(coder("call", "echo", {"message": "\u00e9"})) == "Echo: \u00e9"
    assert tool_calls(run) == [("kit/get-sum", False), ("kit/echo", True)]


def test_mcp_call_that_is_cut_is_an_error_and_the_client_lives_on(mcp):
    run, coder = mcp
    progress = coder.events("call", LONG_CALL, {"duration": 60, "steps": 1200})
    assert next(progress)["progress"] == 1
    run.isolate("coder")
    list(progress)
    assert "tool_refused" in text_of(coder.result, error=True)
    assert "tool_refused" in text_of(coder("call", "echo", {"message": ""}), error=True)

    run.restore("coder")
    assert text_of(coder("call", "echo", {"message": "back"})) == "Echo: back"


def test_mcp_sampling_reaches_only_an_agent_that_may_answer(mcp):
    run, coder = mcp
    assert "forty-two" in text_of(coder("call", SAMPLING_CALL, {"prompt": "first"}))
    assert tool_calls(run)[0] == (f"kit/{SAMPLING_CALL}", True)

    run.set_policy("coder", tools=[f"kit/{SAMPLING_CALL}"])
    refusal = coder("call", SAMPLING_CALL, {"prompt": "second"})
    assert "tool_refused" in text_of(refusal, error=True)
    assert tool_calls(run)[-1] == ("kit/sampling/createMessage", False)
    (prompt,) = coder("prompts")
    assert prompt.endswith("first")
