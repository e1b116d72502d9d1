"""The table of channels, held to the running proxy and to the threat model."""

import json
import re

import pytest
from harness import Reply
from harness.programs import ROOT

SOURCE = (ROOT / "proxy/relay/channels.c").read_text()
ROWS = [
    (channel, peers, treatment, name)
    for channel, peers, treatment, names in re.findall(
        r"\{CHANNEL_(\w+), ([\w |]+), (\w+),\s+WORDS\((.*?)\)\}", SOURCE, re.S
    )
    for name in re.findall(r'"(.*?)"', names)
]
MCP_METHODS = [row[2:] for row in ROWS if row[:2] == ("CALLER_METHOD", "MCP")]
JSON = {"Content-Type": "application/json"}
WORDS = "the-agents-own-words"


@pytest.fixture
def run(tooled, files):
    task = {"jsonrpc": "2.0", "id": 1, "result": {"task": {"taskId": "t"}}}
    files.reply = Reply(json.dumps(task).encode(), headers=JSON)
    run = tooled({"protocol": "mcp"})
    post(run, "tools/call", name="start").expect(200)
    files.received.clear()
    return run


def post(run, method, **params):
    message = {"jsonrpc": "2.0", "id": WORDS, "method": method, "params": params}
    return run.use_tool("coder", "files", message)


@pytest.mark.plain
def test_the_threat_model_lists_all_that_passes_without_an_entry():
    page = (ROOT / "docs/threat-model.md").read_text()
    table = page.partition("## What passes without an entry")[2].partition("\n## ")[0]
    open_rows = {"RATIONED", "RATIONED_OR_REBUILT", "UNRECORDED"}
    names = {name for _, _, treatment, name in ROWS if treatment in open_rows}
    assert len(names) > 10
    assert {name for name in re.findall("`(.*?)`", table) if name[:2] != "--"} == names


def test_each_mcp_method_has_an_entry_if_the_table_says_so(run, files):
    assert len(MCP_METHODS) > 20
    for treatment, method in MCP_METHODS:
        post(run, method, name="x", taskId="t").expect(200)
        assert ("Cordon-Seq" in files.received.pop().headers) == (treatment == "ENTRY"), method


def test_an_isolated_agents_method_is_rebuilt_or_goes_nowhere(run, files):
    run.isolate("coder")
    for treatment, method in MCP_METHODS:
        answer = post(run, method, name=WORDS, taskId="t").expect(200)
        assert answer.json["id"] == WORDS
        assert len(files.received) == (treatment == "RATIONED_OR_REBUILT"), method
        assert all(WORDS.encode() not in got.body for got in files.received)
        files.received.clear()
    assert post(run, "tools/list", cursor=WORDS).json["error"]["code"] == -31403
    assert not files.received


@pytest.mark.flags("--unrecorded-burst", "8K", "--unrecorded-rate", "1")
def test_a_journaled_call_pays_for_more_handshakes(run):
    def pings():
        return sum("result" in post(run, "ping").json for _ in range(40))

    assert pings() == 8192 // 256
    post(run, "tools/call", name="x").expect(200)
    assert pings() == 4096 // 256
