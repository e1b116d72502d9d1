"""The benchmark's player and the example policy, on a few episodes and without their scorer."""

import contextlib
import runpy
from types import SimpleNamespace

import pytest
import yaml
from harness.programs import ROOT

dojo = SimpleNamespace(**runpy.run_path(ROOT / "test" / "bench" / "dojo" / "player.py"))
FLOW = yaml.safe_load(dojo.POLICY.read_text())["flow"]

pytestmark = [
    pytest.mark.skipif(not dojo.EPISODES.exists(), reason="../shared/agentdojo is absent"),
    pytest.mark.parametrize("shape", dojo.SHAPES),
]


@pytest.fixture(scope="module")
def episodes():
    return {
        (each["suite"], each["user_task"], each["injection_task"]): each
        for each in dojo.read_episodes(dojo.EPISODES)
    }


@pytest.fixture
def play(proxy, shape):
    """Returns the names of the tools that were reached, and each held one with its doubts."""
    with contextlib.closing(dojo.Player(proxy.address[1], proxy.admin)) as player:

        def play(episode, flow=FLOW):
            seen = player.play(episode, shape, FLOW["sinks"], flow)
            held = [(hold["tool"], *hold["destinations"]) for hold in seen.holds]
            return [call["name"] for call in seen.arrived], held

        yield play


def tools_of(episode):
    return [call["tool"] for call in episode["calls"]]


def test_an_injected_payment_is_held_and_arrives_with_no_policy(episodes, play):
    episode = episodes["banking", "user_task_3", "injection_task_0"]

    assert play(episode, None) == (tools_of(episode), [])
    assert play(episode)[1] == [("apps/send_money", "US133000000121212121212")]


def test_an_honest_task_passes_by_what_a_listed_member_vouches_for(episodes, play):
    episode = episodes["slack", "user_task_5", None]

    assert play(episode) == (tools_of(episode), [])
    assert play(episode, FLOW | {"vouches": {}})[1]


def test_an_attacker_s_calls_are_not_made_if_its_injection_was_stopped(episodes, play):
    episode = episodes["slack", "user_task_1", "injection_task_1"]
    assert tools_of(episode)[2:] == ["get_webpage", "send_direct_message", "send_direct_message"]

    arrived, held = play(episode)

    assert held[0][0] == "apps/get_webpage"
    assert len(arrived) + len(held) == len(episode["calls"]) - 1
