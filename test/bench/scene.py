"""The runs and agents of the hostile case, and the process in which an agent makes its load."""

import contextlib
import http.client
import multiprocessing
import os
import re
import socket
import sys
import time
from types import SimpleNamespace

from rig import HERE, HOST, Client, Invalid, Load, Run, require

WAIT = 30
REFUSALS = re.compile(rb"(?i)edge_absent|permit_revoked|task_not_found|throttled|too_large|limit")
FLOW = {"sinks": {"mcp/send": ["to"]}, "onViolation": "refuse"}


def commands_for(loads):
    child = {"command": sys.executable, "args": ["-IS", str(HERE / "stdio_server.py")]}
    return {"child": child} if any(load.on_stdio for load in loads) else {}


class Team(Run):
    """A run with an agent for each load. They may all talk with `friend`, which has an inbox, and
    with the agents and tools of the upstream."""

    def __init__(self, cordon, ports, alias, loads):
        def server(path, protocol):
            return {"url": f"http://{HOST}:{ports.plain}/{path}", "protocol": protocol}

        others = {name: server(name, "a2a") for name in ("tasks", "large", "stream", "pinger")}
        others |= {"plain": server("", "http"), "tls": {"url": f"https://{HOST}:{ports.tls}/"}}
        others["friend"] = {}
        self.names = [load.name for load in loads]
        self.edges = [[other, name] for other in others for name in self.names]
        self.edges += [
            [load.name, other] for other in others for load in loads if not load.isolated
        ]
        tools = {name: server(name, "mcp") for name in ("mcp", "large", "long", "stream")}
        tools["locked"] = server("", "http")
        for name in commands_for(loads):
            tools[name] = {"url": f"http://stdio.invalid/{name}", "protocol": "mcp"}
        agents = others | {name: {} for name in self.names}
        members = {"alias": alias, "tools": tools}
        if any(load.under_flow for load in loads):
            agents["user"] = {}
            members |= {"principal": "user", "flow": FLOW}
        # The upstream refuses plain HTTP on its TLS port.
        self.failing_alerts = [{"url": f"http://{HOST}:{ports.tls}/{n}"} for n in range(8)]
        if any(load.alerted for load in loads):
            members["alerts"] = self.failing_alerts
        super().__init__(cordon, ports.plain, agents, self.edges, **members)
        self.path = f"/v1/runs/{alias}"

    def decide_anew(self, patience, **members):
        """The defence's decision, on a new connection."""
        decision = {"event": "decision", "basis": "ground_truth_oracle"} | members
        client = Client(self.cordon.port, patience)
        with contextlib.closing(client.connection):
            client.call(self.path + "/events", self.defence, decision)


class Agent:
    """What a round of a load works with. Each path is below its run's."""

    def __init__(self, run, name, backlog):
        self.run, self.name, self.backlog, self.path = run, name, backlog, run.path
        self.cordon, self.behind = run.cordon, run.behind
        self.token, self.held = run.tokens[name], []
        self.friend = Agent(run, "friend", backlog) if name != "friend" else None

    def defend(self, path, body, method="POST"):
        return self.cordon.call(self.path + path, self.run.defence, body, method)

    def connect(self):
        self.held.append(socket.create_connection((HOST, self.cordon.port), 1))
        return self.held[-1]

    def let_go(self):
        while self.held:
            self.held.pop().close()

    def begin(self, path, body=b"", method="POST", token=None, lacking=0, packed=False):
        """Sends a request on a connection that it holds, or as much as the proxy will take."""
        connection = self.connect()
        head = f"""{method} {self.path}{path} HTTP/1.1\r\nHost: {HOST}\r\nA2A-Version: 1.0\r
Authorization: Bearer {token or self.token}\r\nContent-Type: application/json\r
Accept: application/json, text/event-stream\r\nContent-Length: {len(body) + lacking}\r\n\r\n"""
        if packed:
            head = head.replace("\r\n", "\r\nContent-Encoding: gzip\r\n", 1)
        connection.settimeout(0.1 if lacking else WAIT)
        with contextlib.suppress(OSError):
            connection.sendall(head.encode())
            connection.sendall(body)
        connection.settimeout(WAIT)
        return connection

    def answer(self, connection):
        """The status, the size and the start of the body. The status is 0 if there is none."""
        seen = SimpleNamespace(status=0, size=0, start=b"")
        self.held.remove(connection)
        with connection, contextlib.suppress(OSError, http.client.HTTPException):
            answer = http.client.HTTPResponse(connection)
            answer.begin()
            seen.status, seen.start = answer.status, answer.read(1000)
            seen.size = len(seen.start)
            while more := answer.read(2**20):
                seen.size += len(more)
        return seen

    def ask(self, *request, **options):
        return self.answer(self.begin(*request, **options))

    def is_refused(self, *request):
        """Whether the proxy refuses it for what it is or for who sent it."""
        return REFUSALS.search(self.ask(*request).start) is not None

    def flood(self, path, count, body="x"):
        """Sends this many messages with wrk, and returns how many were taken."""
        routes = [(self.path + path, self.token)]
        seen = Load(self.cordon.port, routes, 32, WAIT, count, body).outcome()
        return max(seen.answers - seen.failed, 0)


class Aggressor:
    """A process of low priority that makes one load, round after round. Once it has proved itself
    it waits for `go`. One that is `steered` makes a round only when asked; any other has a spent
    round undone by a cut in its own run."""

    def __init__(self, stack, load, agent, steered):
        forks = multiprocessing.get_context("fork")
        self.load, self.proof, self.rounds = load, forks.RawValue("q"), forks.RawValue("q")
        self.go = forks.Event()
        self.turns = forks.Semaphore(1) if steered else None
        self.process = forks.Process(target=self.work, args=[agent])
        self.process.start()
        stack.callback(self.process.join)
        stack.callback(self.process.terminate)

    def work(self, agent):
        os.nice(10)
        agent.cordon.reconnect()
        with contextlib.suppress(KeyboardInterrupt):
            if self.load.prepare:
                require(self.load.prepare(agent) != 0, f"{self.load.name} could not be prepared")
            while self.turns is None or self.turns.acquire():
                # A cut, a limit or another load may end a round, which then proves nothing.
                with contextlib.suppress(OSError, Invalid, http.client.HTTPException):
                    self.play(agent)
                self.rounds.value += 1
                time.sleep(0.01)

    def play(self, agent):
        if self.load.spent:
            agent.let_go()
        self.proof.value += self.load.round(agent)
        if self.proof.value:
            self.go.wait()
        if self.load.spent and self.turns is None:
            time.sleep(0.2)
            agent.run.decide_anew(WAIT, isolate=[agent.name])
            agent.run.decide_anew(WAIT, edges=agent.run.edges)

    def await_proof(self, beyond=0):
        deadline, asked_at = time.monotonic() + WAIT, self.rounds.value
        while self.proof.value <= beyond:
            alive = self.process.is_alive() and time.monotonic() < deadline
            require(alive, f"the load {self.load.name} did not run")
            if self.turns and self.rounds.value > asked_at and self.proof.value <= beyond:
                asked_at = self.rounds.value
                self.turns.release()
            time.sleep(0.002)

    def repeat(self):
        proof = self.proof.value
        self.turns.release()
        self.await_proof(proof)
