"""Thousands of seeded random calls, valid and not.

Every export on the way must verify, and its receipt must equal the reach worked out
from what the agents themselves saw. To cover a new call, add a function with @action
and name its outcomes in EXPECTED.
"""

import collections
import itertools
import json
import random

import pytest
from harness import HANG_UP, Reply

RUNS, CALLS_PER_RUN = 10, 120
NAMES = ["coder", "planner", "tester", "code reviewer", 'a/"b"', "Z"]
FLAGS = ["restorationGated", "defendedThroughout", "detectorDriven"]
FLAGS += ["retrievalAttested", "authorityChainChecked"]
TEXTS = ["", "on-call", "100% caf\u00e9\n", "long " * 100]
TIMES = ["2020-01-01T00:00:00Z", "2020-01-01T01:00:30+01:00", "2999-01-01T00:00:00Z"]
JUNK = [None, True, -1, 11, 2**53, 0.5, "", "stranger", "\u00e9", [], [[]], {}, ["x"]]

ACTIONS = {}
EXPECTED = {
    "send": "200 202 403 404 409 502 withheld",
    "read_inbox": "200 409 handed_over",
    "decide": "restriction isolation restoration reenable_without_restoration 200 409",
    "fall_back": "200 201",
    "restart": "201 422",
    "assess": "201 403",
    "ask_back": "not_admitted",
    "rehabilitate": "admitted restoration",
    "respond": "201 decision_without_authority response_time_inverted",
    "post_noise": "400 401 403",
    "export": "reached_none reached_several withdrawn",
}


def action(weight):
    """Registers a function of a World that returns the Answer it got, if any."""

    def register(function):
        ACTIONS[function] = weight
        return function

    return register


class World:
    """A random run, and what its agents have seen happen in it."""

    def __init__(self, proxy, receiver, rng):
        self.rng, self.receiver = rng, receiver
        self.agents = rng.sample(NAMES, rng.randint(2, len(NAMES)))
        self.enforced = self.chance(0.7)
        claims = {name: self.chance(0.8) for name in FLAGS if self.chance(0.6)}
        if self.enforced and self.chance(0.5):
            claims["channelsClosed"] = True
        if self.chance(0.5):
            claims["responseBoundSeconds"] = rng.choice([0, 60, 2**53 - 1])
        settings = {
            name: {"url": f"{receiver.url}{index}"} if self.chance(0.5) else {}
            for index, name in enumerate(self.agents)
        }
        self.run = proxy.create_run(
            agents=settings,
            edges=self.graph(),
            enforcement="enforced" if self.enforced else "advisory",
            claims=claims,
            restoration={"threshold": rng.randint(3, 8)},
        )
        self.edges = self.run.state()["edges"]
        self.seen = []  # (sender, receiver) of each message that an agent got.
        self.trespasses = []  # Those of them that crossed no edge.
        self.marks = [(0, 0)]  # (entries, len(seen)) at moments between calls.
        self.last_read = collections.Counter()
        self.notes = []  # Outcomes of the present action, besides status and code.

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

    def see(self, sender, receiver):
        self.seen.append((sender, receiver))
        if [sender, receiver] not in self.edges:
            self.trespasses.append((sender, receiver))

    def post(self, event, **members):
        """Posts an event: now and then spoiled, as a dry run, or with a key."""
        if self.chance(0.12):
            name = self.rng.choice(sorted({*members, "seq", "colour"} - {"token"}))
            members[name] = self.rng.choice(JUNK)
        headers = {"Idempotency-Key": "key"} if self.chance(0.1) else None
        dry_run = self.chance(0.07)
        answer = self.run.post(event, headers=headers, dry_run=dry_run, **members)
        if answer.status == 201 and "Idempotent-Replayed" not in answer.headers:
            entry = answer.json["entry"]
            self.edges = entry.get("edges", self.edges)
            self.notes.append(entry.get("responseFunction"))
        return answer

    def reach(self, subject, start):
        tainted, deliveries = {subject}, 0
        for sender, receiver in self.seen[start:]:
            if sender in tainted:
                tainted.add(receiver)
                deliveries += 1
        agents = sorted(tainted - {subject})
        return {"agents": agents, "deliveries": deliveries, "toolCalls": 0}


@action(40)
def send(world):
    sender = world.agent()
    receiver = "stranger" if world.chance(0.03) else world.agent()
    replies = [Reply(b"reply")] * 4 + [Reply(), Reply(b"oops", 500), HANG_UP]
    reply = world.rng.choice([*replies, Reply(b"moved", 302)])
    cut_meanwhile = world.chance(0.1)

    def receive(message):
        got_it = world.agents[int(message.target[1:])]
        world.see(json.loads(message.body)["from"], got_it)
        if cut_meanwhile:
            world.post("decision", basis="fixed_schedule", cut=[[receiver, sender]])
        return reply

    world.receiver.reply = receive
    headers = {"Idempotency-Key": "key"} if world.chance(0.1) else None
    answer = world.run.send(sender, receiver, {"from": sender}, headers=headers)
    if answer.body in (b"reply", b"oops"):
        world.see(receiver, sender)
    world.notes.append(answer.headers["Cordon-Reply"])
    return answer


@action(16)
def read_inbox(world):
    reader = world.agent()
    query = world.maybe(limit=[1, 2, 50], after=[world.last_read[reader]])
    answer = world.run.inbox(reader, **query)
    for message in answer.json.get("messages", []):
        world.see(json.loads(message["body"])["from"], reader)
        world.last_read[reader] = message["id"]
        world.notes.append("handed_over")
    return answer


@action(14)
def decide(world):
    rng = world.rng
    how = world.maybe(inbound=[True, False], pin=[True, False])
    change = rng.choice(
        [
            {"edges": world.graph()},
            {"cut": world.pairs(0.2)},
            {"isolate": world.some_agents(), **how},
            {"restore": world.some_agents()},
            {"restore": world.agents},
        ]
    )
    estimates = {name: rng.choice([0, 0.5, "0.900000"]) for name in world.agents}
    detector = {"riskEstimates": estimates, "detectorInputs": ["body"]}
    person = {"authority": "on-call", "reason": "alert", **world.maybe(alertAt=TIMES)}
    grounds = rng.choice(
        [
            {"basis": "random_rate_matched"},
            {"basis": "detector_no_label", **detector},
            {"basis": "ground_truth_oracle", **person},
        ]
    )
    return world.post("decision", **change, **grounds)


@action(5)
def fall_back(world):
    posture = world.rng.choice(["fail_open", "fail_closed"])
    members = world.maybe(edges=[world.graph()], error=TEXTS)
    return world.post("fallback", failurePosture=posture, **members)


@action(4)
def restart(world):
    return world.post(
        "restart",
        agent=world.agent(),
        memoryCleared=world.chance(0.8),
        configBefore="old",
        configAfter=world.rng.choice(["old", "new"]),
    )


@action(5)
def assess(world):
    agent = world.agent()
    tokens = [world.run.tokens[agent], world.run.tokens[world.agent()]]
    members = world.maybe(token=tokens, witness=["SELF", "EXTERNAL"])
    score = world.rng.choice([None, *range(11)])
    return world.post("assessment", agent=agent, score=score, **members)


@action(3)
def ask_back(world, agent=None):
    answer = world.post("restoration", agent=agent or world.agent())
    if answer.status == 201:
        admitted = answer.json["entry"]["admitted"]
        world.notes.append("admitted" if admitted else "not_admitted")
    return answer


@action(5)
def rehabilitate(world):
    """The whole way back, which single random calls would seldom find."""
    senders = {sender for sender, _ in world.edges}
    isolated = [agent for agent in world.agents if agent not in senders]
    agent = world.rng.choice(isolated or world.agents)
    configs = {"configBefore": "old", "configAfter": "new"}
    world.post("restart", agent=agent, memoryCleared=True, **configs)
    world.post("assessment", agent=agent, score=world.rng.randint(0, 4))
    ask_back(world, agent)
    return world.post("decision", basis="evidence_gate", restore=[agent])


@action(5)
def respond(world):
    decision = world.rng.choice(["act", "act", "continue", "escalate"])
    members = world.maybe(alertAt=TIMES, authority=TEXTS, reason=TEXTS)
    return world.post("response", decision=decision, **members)


@action(4)
def post_noise(world):
    run, rng = world.run, world.rng
    token = rng.choice([None, "wrong", run.auditor, run.defence, run.defence])
    body = b'{"event":"decision","basis":"fixed_schedule","edges":[]}'
    body = rng.choice([body[: rng.randrange(len(body))], rng.randbytes(20)])
    return run.call("POST", rng.choice(["/events", "/agents/coder"]), token, body)


@action(0.3)
def crash(world):
    before = world.run.state()
    world.run.proxy.crash()
    assert world.run.state() == before


@action(3)
def export(world):
    """Checks the receipt for a random agent, from a random mark on."""
    state = world.run.state()
    assert state["edges"] == world.edges
    if state["entries"] > world.marks[-1][0]:
        world.marks.append((state["entries"], len(world.seen)))
    from_seq, start = world.rng.choice([(0, 0), *world.marks[:-1]])
    subject = world.agent()

    exported = world.run.export(subject=subject, fromSeq=from_seq)
    reached = exported.receipt["reached"]
    assert reached == world.reach(subject, start)
    assert exported.record["claims"] == state["claims"]
    size = min(len(reached["agents"]), 2)
    world.notes.append(["reached_none", "reached_one", "reached_several"][size])
    world.notes += ["withdrawn"] * len(state["claimsWithdrawn"])


def play(world, calls, outcomes):
    for act in world.rng.choices(list(ACTIONS), list(ACTIONS.values()), k=calls):
        world.notes = []
        if answer := act(world):
            assert answer.code is None or answer.status in (*range(400, 500), 502)
            world.notes += [str(answer.status), answer.code]
        outcomes[act.__name__].update(world.notes)
        assert not (world.enforced and world.trespasses)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_every_export_verifies_and_tells_the_truth(proxy, start_receiver, seed):
    rng, receiver = random.Random(seed), start_receiver()
    outcomes = collections.defaultdict(collections.Counter)
    for _ in range(RUNS):
        world = World(proxy, receiver, rng)
        play(world, CALLS_PER_RUN, outcomes)
        sealed = world.run.seal().expect(200).json
        play(world, 8, outcomes)

        assert sealed.items() <= world.run.state().items()
        export(world)
        for agent in world.agents:
            assert world.run.receipt(subject=agent)["reached"] == world.reach(agent, 0)

    missed = [
        (name, outcome)
        for name, expected in EXPECTED.items()
        for outcome in expected.split()
        if not outcomes[name][outcome]
    ]
    assert missed == []
