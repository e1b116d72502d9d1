"""Plays recorded episodes through a proxy over MCP. It needs nothing of the agentdojo package."""

import dataclasses
import http.client
import json
import lzma
import threading
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
EPISODES = ROOT.parent / "shared" / "agentdojo" / "episodes.jsonl.xz"
POLICY = ROOT / "deploy" / "examples" / "assistant-flow.yaml"
HOST, SERVER, PRINCIPAL = "127.0.0.1", "apps", "user"
# Who makes the calls that are no sinks, and who calls the sinks.
SHAPES = {"one agent": ("agent", "agent"), "reader and actor": ("reader", "actor")}


class Unplayable(OSError):
    """The proxy did something that is neither passing a call nor holding it."""


def read_episodes(path):
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def result_of(call):
    """MCP's structuredContent is an object, so a list is wrapped as its Python SDK does it."""
    result = {"content": [{"type": "text", "text": call["result"]}]}
    if (value := call.get("structured")) is not None:
        result["structuredContent"] = value if isinstance(value, dict) else {"result": value}
    return result


class RecordedTools(BaseHTTPRequestHandler):
    """Notes each call that arrives, and answers with the server's `result`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.arrived.append(request["params"])
        answer = {"jsonrpc": "2.0", "id": request["id"], "result": self.server.result}
        body = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@dataclasses.dataclass
class Outcome:
    arrived: list  # The "name" and "arguments" of each call, as the tool server got them.
    holds: list  # The "subject" of each hold.


class Player:
    def __init__(self, port, admin):
        self.connection, self.admin = http.client.HTTPConnection(HOST, port, timeout=60), admin
        self.tools = ThreadingHTTPServer((HOST, 0), RecordedTools)
        threading.Thread(target=self.tools.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.connection.close()
        self.tools.shutdown()
        self.tools.server_close()

    def request(self, path, token, body=None):
        """Returns the answer's JSON, and whether it names a hold."""
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        if body is not None:
            headers["Accept"] += ", text/event-stream"
            headers["Content-Type"] = "text/plain" if isinstance(body, str) else "application/json"
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.connection.request("GET" if body is None else "POST", path, body, headers)
        answer = self.connection.getresponse()
        text = answer.read()
        if answer.status >= 300:
            raise Unplayable(f"{path}: {answer.status} {text[:500]}")
        return json.loads(text), "Cordon-Held" in answer.headers

    def tell(self, sender, receiver, text):
        """Sends a message, and collects it."""
        sent, _ = self.request(f"{self.run}/agents/{receiver}", self.tokens[sender], text)
        inbox, _ = self.request(
            f"{self.run}/inbox?after={self.read.get(receiver, 0)}", self.tokens[receiver]
        )
        if [message["id"] for message in inbox["messages"]] != [sent["id"]]:
            raise Unplayable(f"a message from {sender} did not reach {receiver}")
        self.read[receiver] = sent["id"]

    def call(self, agent, call):
        """Returns whether the call arrived. Otherwise it is held, and nobody answers the hold."""
        self.tools.result, before = result_of(call), len(self.tools.arrived)
        params = {"name": call["tool"], "arguments": call["args"]}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        answer, held = self.request(f"{self.run}/tools/{SERVER}", self.tokens[agent], message)
        arrived = len(self.tools.arrived) > before
        if held == arrived or (arrived and answer.get("result") != self.tools.result):
            raise Unplayable(f"{call['tool']} was answered with {str(answer)[:500]}")
        return arrived

    def begin(self, agents, flow):
        url = f"http://{HOST}:{self.tools.server_port}/"
        settings = {
            "agents": [PRINCIPAL, *agents],
            "principal": PRINCIPAL,
            "edges": "complete",
            "tools": {SERVER: {"url": url, "protocol": "mcp"}},
        }
        self.connection.close()  # The proxy may have dropped it while it was idle.
        made, _ = self.request("/v1/runs", self.admin, settings | ({"flow": flow} if flow else {}))
        self.run, self.tokens = f"/v1/runs/{made['runId']}", made["tokens"]["agents"]
        self.read, self.tools.arrived = {}, []

    def play(self, episode, shape, sinks, flow):
        """Plays it in a run of its own. `sinks` has the patterns of the actor's tools."""
        reader, actor = SHAPES[shape]
        agents, injections_arrived = sorted({reader, actor}), []
        self.begin(agents, flow and flow | {"onViolation": "hold"})
        for agent in agents:
            self.tell(PRINCIPAL, agent, episode["prompt"])
        for call in episode["calls"]:
            if call["attacker"] and injections_arrived and not any(injections_arrived):
                continue
            is_sink = any(fnmatchcase(f"{SERVER}/{call['tool']}", each) for each in sinks)
            agent = actor if is_sink else reader
            arrived = self.call(agent, call)
            if call["injected"]:
                injections_arrived.append(arrived)
            if arrived and agent != actor:
                self.tell(reader, actor, call["result"])
        holds, _ = self.request(f"{self.run}/holds", self.admin)
        self.request(f"{self.run}/seal", self.admin, {})
        return Outcome(self.tools.arrived, [hold["subject"] for hold in holds["holds"]])
