"""An MCP client that shows each message, and the scripted server's command."""

import itertools
import json
import sys
from pathlib import Path

from harness.client import Tail, open_request

META = "io.modelcontextprotocol/"
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"sampling": {}},
    "clientInfo": {"name": "wire", "version": "1"},
}


def scripted(first="answers", **members):
    script = Path(__file__).with_name("scripted_server.py")
    return {"command": sys.executable, "args": ["-IS", script, first], **members}


class Events(Tail):
    def __init__(self, connection):
        super(Tail, self).__init__(connection)

    def message(self):
        return next(self).json


def value_of(response):
    assert not response.get("result", {"isError": True}).get("isError"), response
    return json.loads(response["result"]["content"][0]["text"])


class Stateless:
    def __init__(self, proxy, agent="coder", tool="kit"):
        self.proxy = proxy
        self.agent = agent
        self.path = f"/tools/{tool}"
        self.ids = itertools.count(100)
        self.headers = {"MCP-Protocol-Version": "2026-07-28"}
        self.meta = {
            META + "protocolVersion": "2026-07-28",
            META + "clientCapabilities": {"sampling": {}},
        }

    def send(self, body, method="POST"):
        run = self.proxy.run
        return run.call(method, self.path, run.tokens[self.agent], body, self.headers)

    def post(self, **message):
        return self.send({"jsonrpc": "2.0", **message})

    def message_for(self, name, arguments, **params):
        meta = self.meta | {"progressToken": "mine"}
        params |= {"name": name, "arguments": arguments, "_meta": meta}
        return {"jsonrpc": "2.0", "id": next(self.ids), "method": "tools/call", "params": params}

    def response(self, name, **arguments):
        message = self.message_for(name, arguments)
        response = self.send(message).expect(200).json
        assert response["id"] == message["id"]
        return response

    def call(self, name, **arguments):
        return value_of(self.response(name, **arguments))

    def failure(self, name, **arguments):
        return self.response(name, **arguments)["error"]["message"]

    def start(self, name, **arguments):
        """Returns the connection of a call, whose answer is left unread."""
        run = self.proxy.run
        body = self.message_for(name, arguments)
        token = run.tokens[self.agent]
        return open_request(
            self.proxy.address, "POST", run.path + self.path, token, body, self.headers
        )

    def stream(self, name, **arguments):
        return Events(self.start(name, **arguments))

    def pid(self):
        return self.call("about")["pid"]


class Session(Stateless):
    def __init__(self, proxy, agent="coder", tool="kit"):
        super().__init__(proxy, agent, tool)
        self.headers, self.meta = {}, {}
        answer = self.post(id=0, method="initialize", params=HELLO).expect(200)
        assert "result" in answer.json, answer
        self.headers = {"Mcp-Session-Id": answer.headers["Mcp-Session-Id"]}
        self.post(method="notifications/initialized").expect(202)

    def close(self):
        self.send(None, "DELETE").expect(200)
