"""Seeded random runs under `cordon up`. Each call has a name of its own, which the child that hears
it writes down. That call must have an entry that allows it, even after kill -9. No child may hear
two agents, or one agent on both sides of its isolation or restart.

CORDON_SEED=N plays that seed alone.
"""

import collections
import contextlib
import itertools
import json
import os
import random

import pytest
from bridge.wire import Session, Stateless, scripted
from harness.up import up
from harness.witness import LONG

AGENTS = ["coder", "tester", "writer"]
TOOLS = {"kit": scripted(), "notes": scripted(shared=True)}
ONLY = os.environ.get("CORDON_SEED")
SEEDS = [int(ONLY)] if ONLY else range(1, 21 if LONG else 2)


class Play:
    def __init__(self, proxy, stack, seed):
        self.proxy, self.stack, self.random = proxy, stack, random.Random(seed)
        self.marks = itertools.count()
        self.lives = collections.Counter()
        self.isolated = set()
        self.answered = set()
        self.earlier_runs = []
        self.clients = [
            kind(proxy, agent, tool)
            for kind, agent, tool in itertools.product((Session, Stateless), AGENTS, TOOLS)
        ]

    def mark(self, agent):
        client = self.random.choice([each for each in self.clients if each.agent == agent])
        return client, f"note-{next(self.marks)}"

    def call(self, agent, then="echo"):
        client, name = self.mark(agent)
        response = client.response(name, then=then, agent=agent, life=self.lives[agent])
        if "result" in response and not response["result"].get("isError"):
            assert agent not in self.isolated
            self.answered.add(name)

    def crash_child(self, agent):
        self.call(agent, "crash")

    def leave_under_way(self, agent):
        """The call races with the next steps, so it belongs to no known life."""
        client, name = self.mark(agent)
        call = client.start(name, then="linger", agent=agent, life=None)
        self.stack.callback(call.close)

    def cut_or_restore(self, agent):
        if self.isolated:
            self.proxy.run.restore(self.isolated.pop())
        else:
            self.proxy.run.isolate(agent)
            self.isolated.add(agent)
            self.lives[agent] += 1

    def restart(self, agent):
        self.proxy.run.restart(agent)
        self.lives[agent] += 1

    def roll_over(self, _agent):
        self.earlier_runs.append(self.proxy.run.state()["runId"])
        self.proxy.run.roll_over()

    def crash_cordon(self, agent):
        self.leave_under_way(agent)
        self.proxy.crash()

    def play(self):
        steps = [self.call] * 70 + [self.leave_under_way] * 12 + [self.cut_or_restore] * 8
        steps += [self.crash_child, self.restart, self.roll_over] * 5 + [self.crash_cordon]
        self.random.shuffle(steps)
        for step in steps:
            step(self.random.choice(AGENTS))

    def allowed(self):
        """The agent of each call that a journal allows, by the call's name."""
        run = self.proxy.run
        return {
            entry["tool"].partition("/")[2]: entry["agent"]
            for each in (*map(run.named, self.earlier_runs), run)
            for entry in each.events("tool_call")
            if "refusalReason" not in entry
        }


@pytest.mark.parametrize("seed", SEEDS)
def test_a_child_hears_only_journaled_calls_of_one_life_of_one_agent(tmp_path, seed):
    flags = "--max-children", 10  # Fewer than there are clients, so children give way.
    with up(tmp_path, *flags, agents=AGENTS, tools=TOOLS) as proxy, contextlib.ExitStack() as stack:
        play = Play(proxy, stack, seed)
        play.play()
        heard = list(map(json.loads, (tmp_path / "heard.jsonl").read_text().splitlines()))
        allowed = play.allowed()

    names = [call["name"] for call in heard]
    assert len(names) == len(set(names))
    assert len(play.answered) > 25 and play.answered <= set(names)
    assert [call for call in heard if allowed.get(call["name"]) != call["agent"]] == []
    for pid in {call["pid"] for call in heard}:
        calls = [call for call in heard if call["pid"] == pid]
        assert len({call["agent"] for call in calls}) == 1, calls
        assert len({call["life"] for call in calls} - {None}) <= 1, calls
