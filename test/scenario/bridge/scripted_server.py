"""An MCP server on stdio that knows only the handshake, and misbehaves on request.

Its argument says what it does with a first message that is no handshake: "answers" or "exits".
"""

import json
import os
import signal
import sys
import time

seen = []
waiting = {}  # By the id of a question: the call that asked it.


def write(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def answer(call, value):
    write(id=call["id"], result={"content": [{"type": "text", "text": json.dumps(value)}]})


def read(path):
    with open(path) as file:
        return file.read()


def about(call):
    blocked = read("/proc/self/status").partition("SigBlk:")[2].split()[0]
    descriptors = [fd for fd in range(256) if os.path.exists(f"/proc/self/fd/{fd}")]
    environment = read("/proc/self/environ").split("\0")[:-1]
    facts = {"blocked": int(blocked, 16), "descriptors": descriptors, "cwd": os.getcwd()}
    answer(call, facts | {"pid": os.getpid(), "env": environment, "seen": seen})


def echo(call, **arguments):
    answer(call, arguments)


def note(call, then, **facts):
    """Writes down that this process heard the call, and then does as another tool does."""
    with open("heard.jsonl", "a") as file:
        print(json.dumps(facts | {"pid": os.getpid(), "name": call["params"]["name"]}), file=file)
    globals()[then](call)


def crash(_call):
    os._exit(3)


def linger(call):
    token = call["params"]["_meta"]["progressToken"]
    write(method="notifications/progress", params={"progressToken": token, "progress": 1})


def ask(call, method="sampling/createMessage"):
    waiting[len(waiting)] = call
    write(id=len(waiting) - 1, method=method, params={"messages": []})


def babble(call):
    print("Starting up...\n\n[1, 2]\n{not json")
    print(json.dumps({"id": call["id"], "result": "a log line, and no response"}))
    print(f"key {os.environ.get('KEY')} \x1b[2J\x9b", "x" * 20000, file=sys.stderr)
    print("chatter\n" * 1000, file=sys.stderr, flush=True)
    answer(call, "done")


def swell(call, size):
    answer(call, "x" * size)


def flood(call, count):
    token = call["params"]["_meta"]["progressToken"]
    for number in range(count):
        params = {"progressToken": token, "progress": number, "message": "x" * 50000}
        write(method="notifications/progress", params=params)
    answer(call, "done")


def go_deaf(call):
    answer(call, os.getpid())
    time.sleep(60)


def dig_in(call):
    """Ignores every hint to end, as does a grandchild in a session of its own."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if grandchild := os.fork():
        answer(call, [os.getpid(), grandchild])
    else:
        os.setsid()
    time.sleep(60)
    os._exit(0)


for line in sys.stdin:
    message = json.loads(line)
    method = message.get("method")
    seen.append(message if method == "initialize" else method)
    if method == "initialize":
        result = {"capabilities": {"tools": {}}, "serverInfo": {"name": "scripted", "version": "1"}}
        write(id=message["id"], result=result | {"protocolVersion": "2025-11-25"})
    elif len(seen) == 1 and sys.argv[1] == "exits":
        sys.exit(1)
    elif method == "tools/call":
        tool = message["params"]["name"].partition("-")[0]  # The rest may mark the call.
        globals()[tool](message, **message["params"]["arguments"])
    elif method is None:
        answer(waiting[message["id"]], message.get("result"))
    elif "id" in message:
        write(id=message["id"], error={"code": -32601, "message": "Method not found"})
