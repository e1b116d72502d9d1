"""Uses a run while things go wrong, notes all that it was told, and holds the record to that."""

import contextlib
import http.client
import itertools
import os
from collections import Counter

from .client import open_request
from .evidence import digest
from .receiver import Reply
from .streams import HEAD, chunk, event
from .waiting import wait_until

LONG = os.environ.get("CORDON_LONG") == "1"
CLOSE = {"Connection": "close"}  # So that every exchange takes the same steps.
NUMBERS = itertools.count()


def respond(message):
    if message.target == "/stream":
        events = [event(f"{n} of {message.body.decode()}") for n in range(2)]
        return [HEAD, *map(chunk, events), chunk(b"")]
    return Reply(b"re: " + message.body, headers=CLOSE)


class Witness:
    """Each action returns whether it succeeded in full. It may be refused with a 5xx, or lose its
    connection. A wrong answer, or none, fails the test."""

    ACTIONS = ("exchange", "inbox", "stream", "tool", "cut")

    def __init__(self, proxy, receiver):
        receiver.reply = respond
        self.receiver = receiver
        agents = {"coder": {"url": receiver.url}, "planner": {}, "tester": {}, "suspect": {}}
        self.run = proxy.create_run(agents=agents, tools={"files": {"url": receiver.url}})
        self.named = []  # The seq and digest of each entry that an answer named.
        self.arrived = []  # Each body that reached an agent as a reply or from an inbox.
        self.queued = set()
        self.offered = set()
        self.isolated = False

    def body(self):
        return f"{self.run.id} {next(NUMBERS)}".encode()

    def note(self, headers):
        if "Cordon-Entry" in headers:
            self.named.append((int(headers["Cordon-Seq"]), headers["Cordon-Entry"]))

    def attempt(self, status, call, *args, **kwargs):
        try:
            answer = call(*args, **kwargs)
        except (ConnectionError, http.client.HTTPException):
            return None
        self.note(answer.headers)
        assert answer.status in (status, 500, 502, 503, 507), answer
        assert answer.code != "journal_damaged", answer
        return answer if answer.status == status else None

    def exchange(self):
        body = self.body()
        if answer := self.attempt(200, self.run.send, "planner", "coder", body):
            assert answer.body == b"re: " + body and "Cordon-Entry" in answer.headers
            self.arrived.append(answer.body)
        return bool(answer)

    def tool(self):
        body = self.body()
        if answer := self.attempt(200, self.run.use_tool, "planner", "files", body):
            assert answer.body == b"re: " + body and "Cordon-Entry" in answer.headers
        return bool(answer)

    def enqueue(self):
        body = self.body()
        self.offered.add(body)
        if answer := self.attempt(202, self.run.send, "planner", "tester", body):
            self.queued.add(body)
        return bool(answer)

    def inbox(self):
        answer = self.enqueue() and self.attempt(200, self.run.inbox, "tester")
        if answer:
            self.arrived += [message["body"].encode() for message in answer.json["messages"]]
        return bool(answer)

    def stream(self):
        body, data, run = self.body(), b"", self.run
        target = run.path + "/agents/coder/stream"
        with contextlib.suppress(ConnectionError, http.client.HTTPException):
            client = open_request(run.proxy.address, "POST", target, run.tokens["planner"], body)
            with contextlib.closing(client), client.getresponse() as response:
                self.note(response.headers)
                assert response.status in (200, 500, 502, 503, 507), response.read()
                while response.status == 200 and (piece := response.read1()):
                    data += piece
        whole = data.split(b"\n\n")[:-1]
        events = [text + b"\n\n" for text in whole if not text.startswith(b"event: error")]
        assert events == [event(f"{n} of {body.decode()}") for n in range(len(events))]
        self.arrived += events
        return len(events) == 2

    def cut(self):
        if answer := self.attempt(201, self.run.decide, isolate=["suspect"]):
            self.named.append((answer.json["seq"], answer.json["digest"]))
            self.isolated = True
        return bool(answer)

    def state(self):
        return wait_until(lambda: self.attempt(200, self.run.get)).json

    def carry_on(self):
        """Once the fault is over, the run works, and has kept its cut and its inbox."""
        run = self.run
        assert "suspect" in self.state()["isolated"] or not self.isolated
        waiting, last = [], 0
        while self.offered and (messages := run.messages("tester", after=last)):
            waiting += [message["body"].encode() for message in messages]
            last = messages[-1]["id"]
        assert len(set(waiting)) == len(waiting)
        assert self.queued <= set(waiting) <= self.offered, "an inbox message was lost"
        self.arrived += waiting
        self.queued, self.offered = set(), set()
        assert self.exchange()

    def audit(self, exports):
        entries = exports[self.run.id].record["entries"]
        received = [m for m in self.receiver.received if m.body.startswith(self.run.id.encode())]
        assert len({message.body for message in received}) == len(received), "sent twice"
        for seq, named in self.named:
            assert seq < len(entries) and digest(entries[seq]) == named, "an entry was lost"
        for message in received:
            entry = entries[int(message.headers["Cordon-Seq"])]
            assert digest(entry) == message.headers["Cordon-Entry"]
            if entry["event"] != "tool_call":
                assert (entry["bodyDigest"], entry["dropped"]) == (digest(message.body), False)
        passed = [e["bodyDigest"] for e in entries if e["event"] == "delivery" and not e["dropped"]]
        assert not Counter(map(digest, self.arrived)) - Counter(passed), "passed unrecorded"


def audit_all(proxy, witnesses):
    exports = proxy.verify_all()
    for witness in witnesses:
        witness.audit(exports)
