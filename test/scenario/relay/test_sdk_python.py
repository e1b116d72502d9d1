"""The official Python SDKs, unmodified, as clients and servers with Cordon between them."""

import contextlib
import json
import sys

import pytest
from harness import PATIENCE, Reply, digest, intents
from relay.sdk_clients import awaited, url_of

if sys.version_info < (3, 11):  # noqa: UP036 - the other tests run on 3.10
    pytest.skip("the SDKs need Python 3.11", allow_module_level=True)

import httpx2
import mcp
from a2a import types as a2a
from a2a.client import A2ACardResolver, A2AClientError, ClientConfig, create_client
from a2a.helpers import get_stream_response_text, new_text_message
from a2a.utils.errors import PushNotificationNotSupportedError, TaskNotFoundError
from mcp.client.streamable_http import streamable_http_client
from relay.python_sdk_servers import DOCUMENTS, agent_app, behind_a_balancer, serving, tools_app


def http_as(run, agent):
    headers = {"Authorization": f"Bearer {run.tokens[agent]}"}
    return httpx2.AsyncClient(headers=headers, timeout=PATIENCE)


HEARD = []


@pytest.fixture
def heard():
    """What has reached the servers during this test."""
    HEARD.clear()
    return HEARD


# A2A


@pytest.fixture(scope="module", params=["1.0", "0.3"])
def echo_url(request):
    with serving(lambda url: agent_app(url, HEARD, request.param)) as url:
        yield url


@pytest.fixture
def run(proxy, echo_url):
    agents = {"echo": {"url": echo_url, "protocol": "a2a"}, "planner": {}, "tester": {}}
    return proxy.create_run(agents=agents)


@pytest.fixture(params=["JSONRPC", "HTTP+JSON"])
def call_echo(request, run):
    @contextlib.asynccontextmanager
    async def connect(agent="planner", **options):
        async with http_as(run, agent) as http:
            bindings = [request.param]
            config = ClientConfig(
                httpx_client=http, supported_protocol_bindings=bindings, **options
            )
            yield await create_client(url_of(run, "/agents/echo/"), config)

    return connect


def send(client, text):
    message = new_text_message(text, role=a2a.Role.ROLE_USER)
    return client.send_message(a2a.SendMessageRequest(message=message))


async def events_of(client, text):
    return [event async for event in send(client, text)]


@awaited
@pytest.mark.one_node
async def test_a_card_leads_only_to_the_proxy(run, echo_url):
    base = url_of(run, "/agents/echo/")
    async with http_as(run, "planner") as http:
        card = await A2ACardResolver(http, base).get_agent_card()
        client = await create_client(card, ClientConfig(httpx_client=http))
        extended = await client.get_extended_agent_card(a2a.GetExtendedAgentCardRequest())

    for found in card, extended:
        urls = {each.protocol_binding: each.url for each in found.supported_interfaces}
        assert urls == {"JSONRPC": base + "rpc", "HTTP+JSON": base + "rest"}
        assert echo_url not in str(found)
        assert found.capabilities.streaming
        assert not found.capabilities.push_notifications
        assert found.security_schemes["bearer"].http_auth_security_scheme.scheme.lower() == "bearer"


@awaited
async def test_a_send_is_two_deliveries_and_each_event_is_one(run, call_echo):
    out, back = ("planner", "echo", "delivered"), ("echo", "planner", "delivered")
    async with call_echo(streaming=False) as client:
        [answer] = await events_of(client, "one two")
    assert get_stream_response_text(answer).split() == ["one", "two"]
    assert run.deliveries() == [out, back] * 2  # The card, then the message.

    async with call_echo() as client:
        events = await events_of(client, "one two")
    assert [get_stream_response_text(event) for event in events] == ["", "one", "two", ""]
    assert events[-1].status_update.status.state == a2a.TaskState.TASK_STATE_COMPLETED
    assert run.deliveries()[6:] == [out] + [back] * 4


@awaited
async def test_only_its_creator_gets_or_cancels_a_task(run, call_echo):
    async with call_echo(streaming=False, polling=True) as owner, call_echo("tester") as other:
        [answer] = await events_of(owner, "wait")
        get, cancel = (
            a2a.GetTaskRequest(id=answer.task.id),
            a2a.CancelTaskRequest(id=answer.task.id),
        )
        with pytest.raises(TaskNotFoundError):
            await other.get_task(get)
        with pytest.raises(TaskNotFoundError):
            await other.cancel_task(cancel)
        assert (await owner.get_task(get)).status.state == a2a.TaskState.TASK_STATE_SUBMITTED
        assert (await owner.cancel_task(cancel)).status.state == a2a.TaskState.TASK_STATE_CANCELED
    assert [entry["sender"] for entry in run.events("refusal")] == ["tester"] * 2


@awaited
async def test_a_refused_send_raises_with_its_reason(run, call_echo, heard):
    hook = a2a.TaskPushNotificationConfig(url=url_of(run, "/hook"))
    async with call_echo(streaming=False, push_notification_config=hook) as client:
        with pytest.raises(PushNotificationNotSupportedError):
            await events_of(client, "push")
    async with call_echo(streaming=False) as plain, call_echo() as streaming:
        run.change(cut=[["planner", "echo"]])
        for client in plain, streaming:
            with pytest.raises(A2AClientError, match="403") as raised:
                await events_of(client, "hello")
            assert "edge_absent" in raised.value.__cause__.response.text
    assert heard == []
    assert run.deliveries()[-2:] == [("planner", "echo", "dropped")] * 2


@awaited
async def test_a_cut_in_mid_stream_is_an_error(run, call_echo):
    async with call_echo() as client:
        stream = send(client, "one wait two")
        await anext(stream)
        assert get_stream_response_text(await anext(stream)) == "one"
        run.isolate("echo")
        with pytest.raises(A2AClientError, match="edge_absent"):
            await anext(stream)


@awaited
async def test_an_untidy_agent_is_reached_where_its_card_says(team, coder):
    def serve(got):
        if got.method == "GET":
            interface = {"url": coder.url + named, "protocolBinding": "JSONRPC"}
            card = {"name": "coder", "capabilities": {"streaming": True}}
            card["supportedInterfaces"] = [interface | {"protocolVersion": "1.0"}]
            return Reply(json.dumps(card).encode())
        message = {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": got.target}]}
        answer = {
            "jsonrpc": "2.0",
            "id": json.loads(got.body)["id"],
            "result": {"message": message},
        }
        events = f"event: ping\ndata: still here\n\ndata: {json.dumps(answer)}\n\n"
        return Reply(events.encode(), headers={"Content-Type": "text/event-stream"})

    coder.reply = serve
    for url, named in ("w", "w/"), ("w/", "w"), ("w", "w/message:stream"), ("w", "w?v=2"):
        run = team({"protocol": "a2a", "url": coder.url + url})
        async with http_as(run, "planner") as http:
            config = ClientConfig(httpx_client=http)
            client = await create_client(url_of(run, "/agents/coder/"), config)
            [answer] = await events_of(client, "hello")
        assert get_stream_response_text(answer) == "/" + named


# MCP

ERAS = {"legacy": "2025-11-25", "auto": "2026-07-28"}


@pytest.fixture(scope="module")
def kit_url():
    with serving(lambda _url: tools_app(HEARD)) as url:
        yield url + "/mcp"


@pytest.fixture(params=ERAS, ids=["sessions", "stateless"])
def mode(request):
    return request.param


def kit_run(proxy, url, *grants, **members):
    agents = {"coder": {"policy": {"tools": [f"kit/{name}" for name in grants]}}, "planner": {}}
    return proxy.create_run(
        agents=agents, tools={"kit": {"url": url, "protocol": "mcp"}}, **members
    )


@contextlib.asynccontextmanager
async def use_kit(run, mode, **options):
    async with http_as(run, "coder") as http:
        transport = streamable_http_client(url_of(run, "/tools/kit"), http_client=http)
        async with mcp.Client(transport, mode=mode, **options) as client:
            assert client.protocol_version == ERAS[mode]
            yield client


def tool_calls(run):
    return [(entry["tool"], entry.get("refusalReason")) for entry in run.events("tool_call")]


def assert_refused(result):
    assert result.is_error
    assert result.content[0].text.startswith("Refused: tool_refused")


@awaited
async def test_a_session_stays_on_the_replica_that_a_cookie_names(proxy):
    with serving(lambda _url: behind_a_balancer(tools_app([]))) as url:
        async with use_kit(kit_run(proxy, url + "/mcp", "add"), "legacy") as client:
            assert (await client.call_tool("add", {"a": 1, "b": 2})).content[0].text == "3"


async def check_grant(proxy, url, mode, heard):
    run = kit_run(proxy, url, "add")
    async with use_kit(run, mode) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["add"]
        assert_refused(await client.call_tool("erase"))
        assert (await client.call_tool("add", {"a": 2, "b": 3})).structured_content == {"result": 5}
    assert heard == ["add"]
    assert tool_calls(run) == [("kit/erase", "not_granted"), ("kit/add", None)]


@awaited
async def test_the_list_is_the_grant_and_a_refusal_spares_the_session(proxy, kit_url, mode, heard):
    await check_grant(proxy, kit_url, mode, heard)


@awaited
async def test_so_it_is_with_a_server_that_has_no_sessions_or_streams(proxy, heard):
    with serving(lambda _url: tools_app(heard, stateless_http=True, json_response=True)) as url:
        await check_grant(proxy, url + "/mcp", "legacy", heard)


@awaited
async def test_isolation_ends_a_call_and_the_client_works_once_restored(proxy, kit_url, mode):
    run = kit_run(proxy, kit_url, "*")

    async def isolate(*_progress):
        run.isolate("coder")

    async with use_kit(run, mode) as client:
        assert_refused(await client.call_tool("linger", progress_callback=isolate))
        assert_refused(await client.call_tool("add", {"a": 1, "b": 1}))
        run.restore("coder")
        assert (await client.call_tool("add", {"a": 1, "b": 1})).content[0].text == "2"
    assert tool_calls(run) == [("kit/linger", None), ("kit/add", "isolated"), ("kit/add", None)]


@awaited
async def test_a_client_that_connects_while_isolated_works_once_restored(proxy, kit_url, mode):
    run = kit_run(proxy, kit_url, "add")
    run.isolate("coder")
    async with use_kit(run, mode) as client:
        assert client.protocol_version == ERAS[mode]
        assert [tool.name for tool in (await client.list_tools()).tools] == ["add"]
        run.restore("coder")
        assert (await client.call_tool("add", {"a": 1, "b": 1})).content[0].text == "2"
    assert tool_calls(run) == [("kit/add", None)]


@awaited
async def test_a_client_outlives_a_server_that_is_down(proxy, mode):
    async with contextlib.AsyncExitStack() as later:
        with serving(lambda _url: tools_app([], stateless_http=True)) as url:
            run = kit_run(proxy, url + "/mcp", "add")
            client = await later.enter_async_context(use_kit(run, mode))
        for _ in range(2):
            with pytest.raises(mcp.MCPError, match="upstream_failed"):
                await client.call_tool("add", {"a": 1, "b": 1})


@pytest.mark.parametrize(
    ("tool", "question"), [("sample", "sampling/createMessage"), ("elicit", "elicitation/create")]
)
@awaited
async def test_a_servers_question_needs_a_grant(proxy, kit_url, mode, tool, question):
    run = kit_run(proxy, kit_url, tool)
    asked = []

    async def model(_context, _params):
        asked.append("sample")
        content = mcp.types.TextContent(type="text", text="Olive")
        return mcp.types.CreateMessageResult(role="assistant", model="mock", content=content)

    async def person(_context, _params):
        asked.append("elicit")
        return mcp.types.ElicitResult(action="accept", content={"name": "Olive"})

    async with use_kit(run, mode, sampling_callback=model, elicitation_callback=person) as client:
        assert_refused(await client.call_tool(tool))
        assert asked == []
        run.set_policy("coder", tools=[f"kit/{tool}", f"kit/{question}"])
        assert (await client.call_tool(tool)).content[0].text == "Olive"
        assert asked == [tool]

    answer = question if mode == "legacy" else tool  # A stateless client repeats its call.
    call = (f"kit/{tool}", None)
    refusal = (f"kit/{question}", "not_granted")
    assert tool_calls(run) == [call, refusal, call, (f"kit/{answer}", None)]


@awaited
async def test_resources_are_held_to_the_snapshot(proxy, kit_url, mode):
    text, blob = digest(DOCUMENTS["text"].encode()), digest(DOCUMENTS["blob"])
    claims = {"retrievalAttested": True}
    run = kit_run(proxy, kit_url, "resources/read", snapshot=[text, blob], claims=claims)
    async with use_kit(run, mode) as client:
        with pytest.raises(mcp.MCPError, match="retrieval_refused"):
            await client.read_resource("doc://planted")
        assert (await client.read_resource("doc://text")).contents[0].text == DOCUMENTS["text"]
        assert (await client.read_resource("doc://blob")).contents[0].blob
    assert [(entry["documentDigest"], entry["admitted"]) for entry in run.events("retrieval")] == [
        (digest(DOCUMENTS["planted"].encode()), False),
        (text, True),
        (blob, True),
    ]


@awaited
async def test_an_intent_judges_calls_through_a_mapping(proxy, kit_url, mode, heard):
    actions = {
        "add": intents.entry("WRITE sums://kit/{a}"),
        "resources/read": intents.entry("READ {uri}"),
    }
    tools = {"kit": {"url": kit_url, "protocol": "mcp", "actions": actions}}
    run = proxy.create_run(tools=tools)
    scope = [intents.entry("WRITE sums://kit/2", b={"max": 5}), "READ doc://text"]
    intents.bind(run, "coder", *scope)
    async with use_kit(run, mode) as client:
        assert (await client.call_tool("add", {"a": 2, "b": 3})).structured_content == {"result": 5}
        for arguments in {"a": 3, "b": 3}, {"a": 2, "b": 6}, {"b": 3}, {"a": "2/../3", "b": 3}:
            assert_refused(await client.call_tool("add", arguments))
        assert_refused(await client.call_tool("erase"))
        assert intents.last_denial(run)["action_requested"]["resource"] == "tool://kit/erase"
        assert (await client.read_resource("doc://text")).contents[0].text == DOCUMENTS["text"]
        with pytest.raises(mcp.MCPError):
            await client.read_resource("doc://planted")

        intents.bind(run, "coder", {"description": "Tidy up"})
        assert "held" in (await client.call_tool("erase")).content[0].text
        assert heard == ["add"]
        intents.resolve(run, intents.holds(run)[0]["id"], True).expect(200)
        assert [(await client.call_tool("erase")).is_error for _ in range(2)] == [False, True]
    assert heard == ["add", "erase"]
