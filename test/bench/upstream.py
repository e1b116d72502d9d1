"""A small upstream on the port given: a stateless MCP server with the tool `echo` at /mcp, and at
/idle an event stream that says one thing and stays open."""

import asyncio
import json
import re
import sys

ECHO = {
    "name": "echo",
    "description": "Returns its text",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}},
}
IDLE = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: open\n\n"


def result(method, params):
    if method == "tools/call":
        return {"content": [{"type": "text", "text": params["arguments"]["text"]}]}
    if method == "tools/list":
        return {"tools": [ECHO]}
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "bench", "version": "1"},
        }
    return {}


def answer(head, body):
    if head.startswith(b"GET /idle"):
        return IDLE
    status, text = b"405 Method Not Allowed", b""
    if head.startswith(b"POST /mcp"):
        call, status = json.loads(body), b"202 Accepted"
        if "id" in call:
            found = result(call["method"], call.get("params"))
            status = b"200 OK"
            text = json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": found}).encode()
    form = b"HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
    return form % (status, len(text), text)


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.unread = transport, b""

    def data_received(self, data):
        self.unread += data
        head, ended, body = self.unread.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)\ncontent-length: *(\d+)", head)
        if ended and len(body) >= (int(length[1]) if length else 0):
            self.unread = b""
            self.transport.write(answer(head, body))


async def serve(port):
    loop = asyncio.get_running_loop()
    server = await loop.create_server(Connection, "127.0.0.1", port, backlog=1024)
    await server.serve_forever()


asyncio.run(serve(int(sys.argv[1])))
