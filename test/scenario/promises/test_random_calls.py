"""Thousands of seeded random calls, valid and not, under every mix of the claims.

Every export must verify, and its receipt must equal the reach worked out from what the agents
themselves saw. The tool server must get only calls that the journal already allows, and only the
defence may add an edge. random_runs/sequential/ has the model and the calls; EXPECTED names the
outcomes that each call must have had, so that the test cannot pass by missing them.
"""

import collections
import functools
import itertools
import os
import random

import pytest
from harness import wait_until
from random_runs.sequential import actions
from random_runs.sequential.world import CLAIMS, Mocks, World

SEED = int(os.environ.get("CORDON_SEED", 1))
MIXES = [mix for size in range(len(CLAIMS) + 1) for mix in itertools.combinations(CLAIMS, size)]
CODES = ["budget_exhausted", "purpose_out_of_scope", "permit_revoked", "authority_chain_violation"]

# Each event and refusal code, and a call that may write it. The topology is always there.
WRITERS = {
    "tool_call": actions.call_tool,
    "retrieval": actions.retrieve,
    "delivery": actions.send,
    **{code: functools.partial(actions.overstep, code=code) for code in CODES},
    "refusal": actions.overstep,
    "restoration": actions.rehabilitate,
    "decision": actions.decide,
    "restart": actions.restart,
    "assessment": actions.assess,
    "response": actions.respond,
    "fallback": actions.fall_back,
}

EXPECTED = {
    "send": f"200 202 400 403 404 409 502 503 withheld inspector_decided {' '.join(CODES)}",
    "call_tool": "200 404 409 502 503 served withheld tool_refused",
    "ask_first": "201 400 tool_refused",
    "retrieve": "201 400 retrieval_refused",
    "usurp": "403",
    "set_policy": "200 400",
    "read_policy": "200",
    "revoke_token": "200",
    "renew_token": "201",
    "renew_reader": "201",
    "heartbeat": "200 400",
    "fail_or_mend_inspector": "fail_open fail_closed recovered",
    "read_inbox": "200 409 handed_over",
    "decide": "restriction isolation restoration reenable_without_restoration 200 409",
    "fall_back": "200 201",
    "restart": "201 422",
    "assess": "201 403",
    "ask_back": "not_admitted",
    "rehabilitate": "admitted restoration",
    "respond": "201 decision_without_authority response_time_inverted",
    "post_noise": "400 401 403",
    "export": f"reached_none reached_several withdrawn {' '.join(CLAIMS)}",
}


class Player:
    """Makes the calls, and counts what came of them."""

    def __init__(self):
        self.outcomes = collections.defaultdict(set)

    def act(self, world, act):
        world.notes = []
        world.serve(world.mocks.inspector, world.inspect)
        answer = act(world)
        if world.faults:
            raise world.faults[0]
        if answer:
            expected = answer.status < 500 or answer.status == 502
            assert expected or answer.code in (None, "defence_unavailable"), answer
            world.notes += [str(answer.status), answer.code]
        self.outcomes[getattr(act, "func", act).__name__].update(world.notes)

    def play(self, world, calls):
        for act in world.rng.choices(*zip(*actions.ACTIONS.items(), strict=True), k=calls):
            self.act(world, act)

    def write_the_rest(self, world):
        """Goes on until the run has every event and every refusal code."""
        world.inspector_fails = False
        for _ in range(100):
            world.read_journal()
            written = {e.get(member) for e in world.entries for member in ("event", "reasonCode")}
            missing = [name for name in WRITERS if name not in written]
            if not missing:
                return
            for name in missing:
                self.act(world, WRITERS[name])
            if "delivery" in missing:  # A message to an inbox makes no entry until it is read.
                self.act(world, actions.read_inbox)
        pytest.fail(f"the run never wrote {missing}")

    def missed(self):
        return [
            (name, outcome)
            for name, expected in EXPECTED.items()
            for outcome in expected.split()
            if outcome not in self.outcomes[name]
        ]

    def finish(self, world):
        sealed = world.run.seal().expect(200).json
        self.play(world, 2)
        assert sealed.items() <= world.run.state().items()
        self.act(world, actions.export)
        subject = world.agent()
        assert world.run.receipt(subject=subject)["reached"] == world.reach(subject, 0)


@pytest.fixture
def mocks(start_receiver):
    return Mocks(start_receiver(), start_receiver(), start_receiver())


def test_every_export_verifies_and_tells_the_truth(start_proxy, mocks):
    proxy, rng, player = start_proxy(), random.Random(SEED), Player()
    assert len(MIXES) == 128
    served = 0
    # Past the first round, runs are played only while some outcome has not come up.
    for number, claims in enumerate(MIXES * 2):
        if number >= len(MIXES) and not player.missed():
            break
        world = World(proxy, mocks, rng, claims)
        player.play(world, 100 if number % 16 == 15 or number >= len(MIXES) else 8)
        player.write_the_rest(world)
        player.finish(world)
        assert len({entry["event"] for entry in world.entries}) == 11
        served += len(world.served_seqs)

    assert served == len(mocks.tools.received)
    assert player.missed() == []


def test_the_same_holds_when_the_heartbeat_stops(proxy, mocks):
    rng, player = random.Random(SEED), Player()
    worlds = [World(proxy, mocks, rng, mix, watchdog_seconds=1) for mix in rng.sample(MIXES, 8)]
    postures = set()
    for world in worlds:
        [outage] = wait_until(lambda run=world.run: run.state()["outages"])
        postures.add(outage["failurePosture"])
        player.play(world, 10)
        actions.heartbeat(world).expect(200)
        player.play(world, 20)
        player.finish(world)
    assert postures == {"fail_open", "fail_closed"}
