"""Seeded random runs that mix every feature, with many calls waiting at once.

Each text that an agent chooses is a unique marker. Wherever one arrives, it must have a committed
entry at that moment, have passed the inspector unless an outage is recorded, and not have been
judged after a cut or a revocation. A context, task or session must stay with one agent, and every
export must verify. The markers also carry poison, whose holders must be in the trace from its
source, and under the flow rule must be exposed. random_runs/interleaved/ has the generator.

CORDON_SEED=N plays that seed alone.
"""

import os

import pytest
from harness.witness import LONG
from random_runs.interleaved.features.members import STORES
from random_runs.interleaved.generator import Generator

pytestmark = pytest.mark.sqlite

STEPS = 3000 if LONG else 600
SEEDS = range(1, 41 if LONG else 11)
ONLY = os.environ.get("CORDON_SEED")

PLACES = "body, path, query, header, reply, reply header, event, event id, inbox body, inbox header"
PLACES += ", A2A body, A2A header, A2A reply, A2A reply header, card, MCP body, MCP header"
PLACES += ", tool body, result, prompt, task status"
WAYS = "body, reply, event, inbox body, A2A body, hop, store write, store result, result"
EXPECTED = {
    *(f"{kind} in {way}" for kind in ("poison", "exposure") for way in WAYS.split(", ")),
    *(f"{kind} from {store}" for kind in ("poison", "exposure") for store in STORES),
    *("poison from user", "poison from files", "poison from shell", "exposure in posted result"),
    *("poison after a rollover", "verified across a rollover", "blind spot", "quarantine"),
    *("vouched for", "approved by a person", "kept delivery", "kept tool_call"),
    *(f"{place} arrived" for place in PLACES.split(", ")),
    *("context used", "task used", "session used", "task_not_found", "session_not_found"),
    *("edge_absent", "permit_revoked", "budget_exhausted", "tool_refused", "inbox_full"),
    *("purpose_out_of_scope", "held", "held and then passed", "withheld"),
    *("defence_unavailable", "passed in an outage", "isolated chatter"),
    *("restriction", "isolation", "restoration", "rolled over", "deleted", "terminated", "killed"),
    *("settings changed", "inspector added", "applied", "cut kept"),
    *(f"summary of {name}" for name in ("outages", "holds", "isolated", "refusals", "exposed")),
}


@pytest.fixture(scope="module")
def outcomes():
    """What came up in each seed that has been played."""
    return {}


@pytest.fixture
def play(start_proxy, outcomes):
    def play_seed(seed):
        stage = Generator(seed).play(start_proxy, STEPS)
        outcomes[seed] = stage.outcomes
        if stage.breaches:
            print("\n".join(stage.log))
            breaches = [f"{promise}: {description}" for promise, description in stage.breaches]
            again = f"CORDON_SEED={seed}" + " CORDON_LONG=1" * LONG
            pytest.fail("\n".join([f"with {again}:", *breaches]), pytrace=False)

    return play_seed


@pytest.mark.parametrize("seed", [int(ONLY)] if ONLY else SEEDS)
def test_the_promises_hold_in_any_order(play, seed):
    play(seed)


@pytest.mark.skipif(ONLY is not None, reason="one seed does not reach everything")
def test_the_runs_reach_every_outcome(play, outcomes):
    """Or the promises could hold because nothing passes. More seeds are played if need be."""

    def missed():
        return EXPECTED.difference(*outcomes.values())

    for seed in range(1, SEEDS.stop + 20):
        if missed() and seed not in outcomes:
            play(seed)
    assert missed() == set()
