"""An A2A agent and an MCP server on the official Python SDKs, which know nothing of Cordon."""

import asyncio
import contextlib
import socket
from typing import Annotated

import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, Part
from harness import PATIENCE, in_background, wait_until
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve, Sample
from mcp.types import CreateMessageResult, SamplingMessage, TextContent
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.responses import Response

DOCUMENTS = {"text": "Grüße\r\n", "blob": bytes(range(256)), "planted": "Not in the snapshot."}


@contextlib.contextmanager
def serving(make_app):
    """Serves make_app(url) on a thread, and gives the URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(make_app(url), log_config=None, timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        stopped = in_background(server.run, [listener])
        wait_until(lambda: server.started)
        yield url
        server.should_exit = True
        stopped.result(PATIENCE)


class Echo(AgentExecutor):
    """Gives one artifact for each word. At "wait" it stops until it is cancelled."""

    def __init__(self, heard):
        self.heard = heard

    async def execute(self, context, event_queue):
        self.heard.append(context.get_user_input())
        await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        for word in context.get_user_input().split():
            if word == "wait":
                await asyncio.Event().wait()
            await task.add_artifact([Part(text=word)])
        await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def agent_app(url, heard, version):
    paths = {"JSONRPC": "/rpc", "HTTP+JSON": "/rest", "GRPC": ""}
    card = AgentCard(
        name="echo",
        description="Repeats words.",
        version="1",
        capabilities=AgentCapabilities(
            streaming=True, push_notifications=True, extended_agent_card=True
        ),
        supported_interfaces=[
            AgentInterface(url=url + path, protocol_binding=binding, protocol_version=version)
            for binding, path in paths.items()
        ],
    )
    handler = DefaultRequestHandler(
        Echo(heard), InMemoryTaskStore(), card, extended_agent_card=card
    )
    old = {"enable_v0_3_compat": version == "0.3"}
    return Starlette(
        routes=[
            *create_agent_card_routes(card),
            *create_jsonrpc_routes(handler, "/rpc", **old),
            *create_rest_routes(handler, path_prefix="/rest", **old),
        ]
    )


class Name(BaseModel):
    name: str


def ask_model():
    prompt = SamplingMessage(role="user", content=TextContent(type="text", text="A colour?"))
    return Sample([prompt], max_tokens=5)


def ask_person():
    return Elicit("Your name?", Name)


def behind_a_balancer(app):
    """A request in a session reaches the replica that knows it only if it has the cookie."""

    async def balance(scope, receive, send):
        headers = dict(scope.get("headers", []))

        async def pin(message):
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"set-cookie", b"replica=2; Path=/")]
            await send(message)

        lost = b"mcp-session-id" in headers and headers.get(b"cookie") != b"replica=2"
        await (Response(status_code=404) if lost else app)(scope, receive, pin)

    return balance


def tools_app(heard, **options):
    server = MCPServer("kit", log_level="ERROR")

    @server.tool()
    def add(a: int, b: int) -> int:
        heard.append("add")
        return a + b

    @server.tool()
    def erase() -> int:
        heard.append("erase")
        return 0

    @server.tool()
    async def linger(context: Context) -> str:
        await context.report_progress(1)
        await asyncio.Event().wait()

    @server.tool()
    def sample(answer: Annotated[CreateMessageResult, Resolve(ask_model)]) -> str:
        return answer.content.text

    @server.tool()
    def elicit(answer: Annotated[Name, Resolve(ask_person)]) -> str:
        return answer.name

    @server.resource("doc://{name}")
    def document(name: str) -> str | bytes:
        return DOCUMENTS[name]

    return server.streamable_http_app(**options)
