"""MCP messages as they cross the wire, to and from the tool server `files`."""

import json

from .receiver import Reply

JSON = {"Content-Type": "application/json"}
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def response(**result):
    return {"jsonrpc": "2.0", "id": 1, "result": result}


def event(message):
    return b"data: %s\n\n" % json.dumps(message).encode()


def as_json(message, **headers):
    return Reply(json.dumps(message).encode(), headers=JSON | headers)


def as_stream(message):
    return [STREAM, event(message)]


def messages(answer):
    if answer.media_type != "text/event-stream":
        return [answer.json]
    lines = answer.body.splitlines()
    return [json.loads(line[5:]) for line in lines if line.startswith(b"data:")]


def post(run, body, headers=None, agent="coder"):
    return run.use_tool(agent, "files", body, headers=headers)


def calls(run):
    return [(entry["tool"], entry["refused"]) for entry in run.events("tool_call")]
