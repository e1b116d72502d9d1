"""A random run, the mocks around it, and what must be true of it whatever is called."""

import collections
import fnmatch
import itertools
import json
import threading
from dataclasses import dataclass
from urllib.parse import quote

from harness import HANG_UP, Receiver, Reply, digest

NAMES = ["coder", "planner", "tester", "code reviewer", 'a/"b"', "Z"]
JUNK = [None, True, -1, 11, 2**53, 0.5, "", "stranger", "\u00e9", [], [[]], {}, ["x"]]

CLAIMS = ["channelsClosed", "restorationGated", "defendedThroughout", "detectorDriven"]
CLAIMS += ["retrievalAttested", "authorityChainChecked", "responseBoundSeconds"]
DOCUMENTS = [digest(bytes([number])) for number in range(12)]
SERVERS = ["files", "search"]
GRANTS = [[], ["*"], ["*"], ["files*"], ["search", "sh*l"], ["files/read_*"]]
POSTURES = ["fail_open", "fail_closed"]


@dataclass
class Mocks:
    agents: Receiver
    tools: Receiver
    inspector: Receiver


def edge_set(holder):
    return {tuple(edge) for edge in holder["edges"]}


class World:
    """A run that makes these claims, and what its agents have seen happen in it."""

    def __init__(self, proxy, mocks, rng, claims, watchdog_seconds=None):
        self.rng, self.mocks = rng, mocks
        self.agents = rng.sample(NAMES, rng.randint(2, len(NAMES)))
        self.enforced = "channelsClosed" in claims or self.chance(0.5)
        self.policies = {name: self.policy() for name in self.agents if self.chance(0.5)}
        self.settings = {
            "agents": {name: self.agent_settings(name) for name in self.agents},
            "edges": self.graph(),
            "enforcement": "enforced" if self.enforced else "advisory",
            "claims": self.declare(claims),
            "restoration": {"threshold": rng.randint(3, 8)},
            "tools": {name: {"url": mocks.tools.url + name} for name in SERVERS},
            **self.maybe(componentProfile=[{"model": "small"}]),
        }
        if self.chance(0.75):
            self.settings["snapshot"] = rng.sample(DOCUMENTS, rng.randint(1, len(DOCUMENTS) - 1))
        if self.chance(0.4):
            self.settings["inspector"] = {"url": mocks.inspector.url, **self.on_failure()}
        if watchdog_seconds or self.chance(0.3):
            self.settings["watchdog"] = {"seconds": watchdog_seconds or 3600, **self.on_failure()}
        self.run = proxy.create_run(**self.settings)

        self.entries = []  # The journal, as far as it has been read.
        self.edges = set()  # The proxy's own fallbacks may have taken some of them since.
        self.posted = {0}  # The seqs of the topology and of the defence's entries.
        self.seen = []  # (sender, receiver) of each message got; (agent, None) of a tool call.
        self.marks = [(0, 0)]  # (entries, len(seen)) at moments between calls.
        self.last_read = collections.Counter()
        self.revoked = set()
        self.retired = {}  # An agent's former token.
        self.tainted_seqs = []  # Of tool calls and retrievals.
        self.served_seqs = set()  # Of the calls that the tool server got.
        self.inspector_fails = False
        self.serving = threading.Lock()  # Held while a mock handles a request.
        self.faults = []  # What went wrong on a mock's thread.
        self.notes = []  # Outcomes of the present action, besides status and code.
        self.read_journal()

    # Random choices

    def chance(self, probability):
        return self.rng.random() < probability

    def agent(self):
        return self.rng.choice(self.agents)

    def some_agents(self):
        return self.rng.sample(self.agents, self.rng.choice([1, 1, 1, 2]))

    def pairs(self, share):
        pairs = itertools.permutations(self.agents, 2)
        return [pair for pair in pairs if self.chance(share)]

    def graph(self):
        return "complete" if self.chance(0.4) else self.pairs(0.7)

    def maybe(self, **choices):
        """Picks a value for about half of these members."""
        return {k: self.rng.choice(v) for k, v in choices.items() if self.chance(0.5)}

    def declare(self, names):
        claims = {name: False for name in CLAIMS[1:-1] if self.chance(0.2)}
        claims |= dict.fromkeys(names, True)
        if "responseBoundSeconds" in names:
            claims["responseBoundSeconds"] = self.rng.choice([0, 60, 2**53 - 1])
        return claims

    def policy(self):
        limits = {
            "budget": self.maybe(messages=[0, 2, 50], bytes=[10, 60, 9999], toolCalls=[0, 1, 50]),
            "purposes": ["review"],
            "receivers": self.some_agents(),
        }
        policy = {name: limit for name, limit in limits.items() if self.chance(0.25)}
        return policy | ({"tools": self.rng.choice(GRANTS)} if self.chance(0.7) else {})

    def agent_settings(self, name):
        settings = self.maybe(url=[f"{self.mocks.agents.url}{self.agents.index(name)}"])
        return settings | ({"policy": self.policies[name]} if name in self.policies else {})

    def on_failure(self):
        fallback = {"failurePosture": self.rng.choice(POSTURES), **self.maybe(edges=[self.graph()])}
        return {"onFailure": fallback} if self.chance(0.8) else {}

    def credentials(self, agent):
        """A token of the agent's, now and then a former one, and whether it is good."""
        if agent in self.retired and self.chance(0.3):
            return self.retired[agent], False
        return self.run.tokens[agent], agent not in self.revoked

    # The mocks

    def serve(self, mock, handler):
        """A handler runs on the mock's thread, so its failure is kept for the test's."""

        def reply(message):
            try:
                with self.serving:
                    return handler(message)
            except Exception as fault:
                self.faults.append(fault)
                return HANG_UP

        mock.reply = reply

    def inspect(self, message):
        if self.inspector_fails:
            self.notes.append("inspector_failed")
            return self.rng.choice([HANG_UP, Reply(status=500)])
        question = json.loads(message.body)
        if not question.get("probe") and self.chance(0.08):
            self.post("decision", basis="fixed_schedule", isolate=[question["sender"]])
            self.notes.append("inspector_decided")
        return Reply()

    # The defence

    def post(self, event, **members):
        """Posts an event: now and then spoiled, as a dry run, or with a key."""
        if self.chance(0.12):
            name = self.rng.choice(sorted({*members, "seq", "colour"} - {"token"}))
            members[name] = self.rng.choice(JUNK)
        headers = {"Idempotency-Key": "key"} if self.chance(0.1) else None
        dry_run = self.chance(0.07)
        answer = self.run.post(event, headers=headers, dry_run=dry_run, **members)
        if answer.status == 201 and not dry_run and "Idempotent-Replayed" not in answer.headers:
            entry = answer.json["entry"]
            self.posted.add(entry["seq"])
            if "edges" in entry:
                self.edges = edge_set(entry)
            self.notes.append(entry.get("responseFunction"))
        return answer

    def put_policy(self, agent, policy):
        path = "/policies/" + quote(agent, safe="")
        answer = self.run.call("PUT", path, self.run.defence, policy)
        if answer.status == 200:
            self.policies[agent] = policy
        return answer

    # What must hold

    def see(self, sender, receiver):
        assert not self.enforced or (sender, receiver) in self.edges
        assert sender not in self.revoked
        assert receiver in self.policies.get(sender, {}).get("receivers", [receiver])
        self.seen.append((sender, receiver))

    def assert_may_act(self, agent, token_is_good):
        assert token_is_good
        assert agent in {sender for sender, _ in self.edges}

    def assert_granted(self, agent, tool):
        default = [] if self.settings["claims"].get("authorityChainChecked") else ["*"]
        grants = self.policies.get(agent, {}).get("tools", default)
        assert any(fnmatch.fnmatchcase(tool, grant) for grant in grants)

    def assert_journaled(self, call, agent):
        """Called while the tool server holds the call: its entry must be there already."""
        seq = int(call.headers["Cordon-Seq"])
        [entry] = self.run.entries(after=seq - 1, limit=1)
        assert digest(entry) == call.headers["Cordon-Entry"]
        assert (entry["event"], entry["agent"]) == ("tool_call", agent)
        assert entry["tool"] == call.target.split("/")[1]
        assert not entry.get("refused")
        assert seq not in self.served_seqs
        self.served_seqs.add(seq)

    def read_journal(self):
        query = {"after": len(self.entries) - 1} if self.entries else {}
        self.take_in(self.entries + self.run.entries(limit=1000, **query))

    def take_in(self, entries):
        """Only the defence adds an edge. Whatever else changes the graph is a fallback."""
        assert entries[: len(self.entries)] == self.entries
        self.entries, self.edges = entries, set()
        for entry in entries:
            if "edges" in entry:
                if entry["seq"] not in self.posted:
                    assert entry["event"] == "fallback"
                    assert edge_set(entry) <= self.edges
                self.edges = edge_set(entry)

    def reach(self, subject, start):
        tainted, deliveries, tool_calls = {subject}, 0, 0
        for sender, receiver in self.seen[start:]:
            if sender in tainted and receiver is None:
                tool_calls += 1
            elif sender in tainted:
                tainted.add(receiver)
                deliveries += 1
        agents = sorted(tainted - {subject})
        return {"agents": agents, "deliveries": deliveries, "toolCalls": tool_calls}
