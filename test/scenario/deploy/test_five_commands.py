"""The manual's way from an mcp.json to verified evidence, run as it is shown."""

import asyncio
import json
import os
import re
import shlex
import subprocess

import httpx2
import mcp
import pytest
from harness import PATIENCE, in_background
from harness.programs import BUILD, ROOT
from harness.up import official
from mcp.client.streamable_http import streamable_http_client

pytestmark = pytest.mark.plain


def read_file(access, path):
    """What an agent gets from the filesystem server, with the variables of `cordon env`."""

    async def session():
        headers = {"Authorization": f"Bearer {access['CORDON_AGENT_TOKEN']}"}
        async with httpx2.AsyncClient(headers=headers, timeout=PATIENCE, trust_env=False) as http:
            transport = streamable_http_client(access["CORDON_TOOL_FILES_URL"], http_client=http)
            async with mcp.Client(transport) as client:
                return await client.call_tool("read_text_file", {"path": str(path)})

    return asyncio.run(asyncio.wait_for(session(), PATIENCE)).content[0].text


def test_five_commands_lead_from_a_clients_file_to_verified_evidence(tmp_path):
    section = (ROOT / "docs/start/team.md").read_text().partition("## Guard your MCP servers")[2]
    block = re.search(r"(^    cordon.*\n)+", section, re.M)[0]
    init, up, isolate, seal, verify = (shlex.split(x, comments=True) for x in block.splitlines())
    [show_access] = re.findall(r"`(cordon env \w+)`", section)

    (tmp_path / "work").mkdir()
    note = tmp_path / "work/note.txt"
    note.write_text("Buy milk.")
    servers = {"mcpServers": {"files": official("filesystem", note.parent)}}
    (tmp_path / "mcp.json").write_text(json.dumps(servers, default=str))
    env = {"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    env["CORDON_LISTEN"] = "127.0.0.1:0"  # The usual port may be taken on this machine.
    options = {"cwd": tmp_path, "env": env, "text": True, "stdin": subprocess.DEVNULL}

    def run(words):
        return subprocess.check_output(words, timeout=PATIENCE, **options)

    run(init)
    with subprocess.Popen(up, stdout=subprocess.PIPE, **options) as server:
        try:
            line = in_background(server.stdout.readline).result(PATIENCE)
            assert line.startswith("listening on http://")
            words = shlex.split(run(show_access.split()))
            access = dict(word.split("=", 1) for word in words if word != "export")

            assert read_file(access, note) == "Buy milk."
            run(isolate)
            assert read_file(access, note).startswith("Refused: ")
            run(seal)
            assert run(verify).startswith("allow")
        finally:
            server.terminate()
    assert server.returncode == 0

    entries = json.loads((tmp_path / verify[1] / "record.json").read_text())["entries"]
    calls = [entry for entry in entries if entry["event"] == "tool_call"]
    assert [(call["tool"], call.get("refusalReason")) for call in calls] == [
        ("files/read_text_file", None),
        ("files/read_text_file", "isolated"),
    ]
