"""A client on version 1 or 2 of MCP's SDK for Python, whichever is installed. It is driven as
js/clients.js is, and has one session at a time."""

import asyncio
import contextlib
import importlib
import importlib.metadata
import json
import logging
import sys

from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

IS_OLD = importlib.metadata.version("mcp").startswith("1.")
httpx = importlib.import_module("httpx" if IS_OLD else "httpx2")


async def connect(stack, url, token):
    http = httpx.AsyncClient(
        headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False, verify=False
    )
    await stack.enter_async_context(http)
    streams = await stack.enter_async_context(streamable_http_client(url, http_client=http))
    session = await stack.enter_async_context(ClientSession(*streams[:2]))
    await session.initialize()
    return session


async def main():
    async with contextlib.AsyncExitStack() as stack:
        while line := await asyncio.to_thread(sys.stdin.readline):
            _, method, *args = json.loads(line)
            try:
                if method == "mcp":
                    session = await connect(stack, *args[:2])
                    answer = {"value": 1}
                elif method == "call":
                    result = await session.call_tool(*args)
                    answer = {"value": result.model_dump(mode="json", by_alias=True)}
                else:
                    await stack.aclose()
                    answer = {"value": None}
            except Exception as error:
                answer = {"error": f"{type(error).__name__}: {error}"}
            print(json.dumps(answer), flush=True)


logging.disable()
asyncio.run(main())
