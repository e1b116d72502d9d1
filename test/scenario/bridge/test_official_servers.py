"""The official servers behind the bridge, used through the official SDKs in both revisions."""

import asyncio
import contextlib
import os
import subprocess
import sys
from pathlib import Path

import httpx2
import mcp
import pytest
from harness import PATIENCE
from harness.node import Node
from harness.programs import ROOT
from harness.up import official, up
from mcp.client.streamable_http import streamable_http_client
from relay.sdk_clients import Client, awaited, url_of

pytestmark = pytest.mark.plain
STATELESS = "2026-07-28"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    subprocess.run(["git", "init", "-q", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, work):
    git = ROOT / "build/venv-mcp1/bin/mcp-server-git"
    modern = Path(__file__).with_name("stateless_server.py")
    tools = {
        "files": official("filesystem", work),
        "memory": official("memory", MEMORY_FILE_PATH=work / ".git/memory.jsonl"),
        "everything": official("everything"),
        "git": {"command": git, "args": ["-r", work], "env": {"PATH": os.environ["PATH"]}},
        "modern": {"command": sys.executable, "args": [modern]},
    }
    with up(tmp_path_factory.mktemp("up"), tools=tools) as proxy:
        yield proxy


async def model(_context, _params):
    content = mcp.types.TextContent(type="text", text="Olive")
    return mcp.types.CreateMessageResult(role="assistant", model="mock", content=content)


@contextlib.asynccontextmanager
async def connect(proxy, tool, mode, **options):
    headers = {"Authorization": f"Bearer {proxy.run.tokens['coder']}"}
    async with httpx2.AsyncClient(headers=headers, timeout=PATIENCE, trust_env=False) as http:
        transport = streamable_http_client(url_of(proxy.run, f"/tools/{tool}"), http_client=http)
        async with mcp.Client(transport, mode=mode, sampling_callback=model, **options) as client:
            yield client


async def text_of(client, name, arguments=None, **options):
    result = await client.call_tool(name, arguments, **options)
    assert not result.is_error, result
    return result.content[0].text


@awaited
async def test_files_work_in_either_revision_and_keep_to_their_folder(proxy, work):
    path = {"path": str(work / "plan.txt")}

    async def the_data_folder(_context):
        return mcp.types.ListRootsResult(roots=[mcp.types.Root(uri=proxy.data.as_uri())])

    async with connect(proxy, "files", "auto", list_roots_callback=the_data_folder) as files:
        await asyncio.to_thread(proxy.logged, "Client does not support MCP Roots")
        assert (
            await files.call_tool("read_text_file", {"path": f"{proxy.data}/tokens.json"})
        ).is_error
        await text_of(files, "write_file", path | {"content": "Ship it.\n"})
    async with connect(proxy, "files", STATELESS) as files:
        assert await text_of(files, "read_text_file", path) == "Ship it.\n"


@pytest.mark.slow
@awaited
async def test_memory_and_git_work(proxy, work):
    (work / "plan.txt").touch()
    entity = {"name": "plan", "entityType": "note", "observations": []}
    async with connect(proxy, "memory", STATELESS) as memory:
        await text_of(memory, "create_entities", {"entities": [entity]})
        assert "plan" in await text_of(memory, "read_graph")

    async with connect(proxy, "git", "auto") as git:
        assert git.protocol_version == "2025-11-25"
        assert "plan.txt" in await text_of(git, "git_status", {"repo_path": str(work)})
    assert "git/git_status" in [entry["tool"] for entry in proxy.run.events("tool_call")]


@pytest.mark.parametrize("mode", ["legacy", STATELESS])
@awaited
async def test_everything_samples_reports_progress_and_notifies(proxy, mode):
    progress, news = [], asyncio.Queue()

    async def note(done, *_):
        progress.append(done)

    async with connect(proxy, "everything", mode, message_handler=news.put) as client:
        assert "echo" in [tool.name for tool in (await client.list_tools()).tools]
        assert "Olive" in await text_of(client, "trigger-sampling-request", {"prompt": "Colour?"})
        steps = {"duration": 0.02, "steps": 2}
        await text_of(client, "trigger-long-running-operation", steps, progress_callback=note)
        assert progress == [1, 2]

        uri = (await client.list_resources()).resources[0].uri
        if mode == STATELESS:
            async with client.listen(resource_subscriptions=[uri]) as events:
                await text_of(client, "toggle-subscriber-updates")
                assert (await anext(aiter(events))).uri == uri
        else:
            with pytest.warns(Warning):  # The SDK would have its users move on.
                await client.subscribe_resource(uri)
            await text_of(client, "toggle-subscriber-updates")
            while (await news.get()).method != "notifications/resources/updated":
                pass


@awaited
async def test_a_server_of_the_stateless_revision_is_spoken_to_in_it(proxy):
    progress = []

    async def note(done, *_):
        progress.append(done)

    async with connect(proxy, "modern", "auto") as client:
        assert client.protocol_version == STATELESS
        assert await text_of(client, "sample") == "Olive"
        async with client.listen(tools_list_changed=True) as events:
            await text_of(client, "change", progress_callback=note)
            assert type(await anext(aiter(events))).__name__ == "ToolsListChanged"
    assert progress == [1]


@pytest.mark.slow
def test_the_javascript_clients_sample_through_a_child_each(proxy):
    with Node("clients.js") as node:
        for major in 1, 2:
            before = proxy.servers()
            client = Client(node).open("mcp", proxy.run, "tester", "/tools/everything", major)
            result = client("call", "trigger-sampling-request", {"prompt": "The answer?"})
            assert "forty-two" in result["content"][0]["text"]
            assert len(proxy.servers() - before) == 1
