"""The hostile case's MCP server on stdio. It answers each tool call with a flood."""

import json
import sys

LINES = 20_000
GREETING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "bench", "version": "1"},
}


def line(**message):
    return json.dumps({"jsonrpc": "2.0", **message}) + "\n"


for request in map(json.loads, sys.stdin):
    if request["method"] == "initialize":
        sys.stdout.write(line(id=request["id"], result=GREETING))
    elif request["method"] == "tools/call":
        params = {"progressToken": request["params"]["_meta"]["progressToken"], "progress": 1}
        sys.stderr.write("complaint\n" * LINES)
        sys.stdout.write((line(method="notifications/progress", params=params) + "stray\n") * LINES)
        sys.stdout.write(line(id=request["id"], result={"content": []}))
    elif "id" in request:
        sys.stdout.write(line(id=request["id"], error={"code": -32601, "message": "Not found"}))
    sys.stdout.flush()
