"""Guards a CrewAI crew.

CrewAI's own hooks are global, and let a call go ahead when they raise, so none is used here. Each
turn of an agent is instead taken by a copy of it, whose model and tools ask Cordon first.
"""

# ruff: noqa: ANN401 (CrewAI passes messages, inputs and results of any type.)

from typing import Any

from crewai import Crew, Process

from ..._client import Client
from ..._run import Run
from .. import Harness, Unsupported, need_hooks
from ._checks import HOOKS, check
from ._crew import Guard
from ._members import edges, harness_of, members, name_for

__all__ = ["guard"]


def guard(team: Crew, on: Client | Run, **settings: Any) -> tuple[Crew, Run]:
    """Guards the crew and its tasks in place. Its agents are replaced by guarded copies."""
    for owner, hooks in HOOKS.items():
        need_hooks("crewai", owner, *hooks)
    if any(harness_of(part) for part in [team, *team.tasks, *members(team)]):
        raise Unsupported("this crew, or one of its tasks or agents, is guarded already")
    check(team)
    if team.process == Process.hierarchical:
        team._create_manager_agent()
    names = [name_for(agent) for agent in members(team)]
    harness = Harness(on, names, list(edges(team)), settings=settings)
    Guard(harness).install(team, names)
    return team, harness.run
