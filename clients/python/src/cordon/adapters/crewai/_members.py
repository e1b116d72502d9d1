"""Finds a crew's agents, their names and their edges."""

# ruff: noqa: ANN401 (CrewAI passes messages, inputs and results of any type.)

import hashlib
import string
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from crewai import Crew, Process

from .. import Harness

PERSONA = ("role", "goal", "backstory")
ASSIGNMENT = ("description", "expected_output")
LONGEST_NAME = 128


def members(crew: Crew) -> list[Any]:
    found = [*crew.agents, crew.manager_agent, *(task.agent for task in crew.tasks)]
    return list({id(agent): agent for agent in found if agent is not None}.values())


def name_for(agent: Any) -> str:
    """An agent's role as it was written, within the rules for Cordon's names."""
    role = " ".join((agent._original_role or agent.role).split())
    name = quote(role, safe=string.punctuation + " ")
    if len(name) <= LONGEST_NAME:
        return name
    return f"{name[: LONGEST_NAME - 9]}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def edges(crew: Crew) -> Iterator[tuple[str, str]]:
    """Context goes one way, and delegation goes both ways."""
    manager = crew.manager_agent if crew.process == Process.hierarchical else None
    for i, task in enumerate(crew.tasks):
        agent: Any = manager or task.agent
        sources = task.context if isinstance(task.context, list) else crew.tasks[:i]
        for source in sources if task.context and not manager else []:
            yield name_for(source.agent), name_for(agent)
        if agent.allow_delegation:
            for coworker in members(crew) if manager else crew.agents:
                yield name_for(agent), name_for(coworker)
                yield name_for(coworker), name_for(agent)


def prompts_of(crew: Crew) -> str:
    """All that the application has written for a crew's agents."""
    texts = [vars(task)[f] for task in crew.tasks for f in ASSIGNMENT]
    return "\n".join(texts + [vars(agent)[f] for agent in members(crew) for f in PERSONA])


def harness_of(part: object) -> Harness | None:
    """Gives the harness that guards a crew, a task or an agent, if any."""
    return vars(part).get("_cordon")


def override(target: object, **attributes: object) -> None:
    """Sets attributes on one object, where pydantic would accept only its fields."""
    vars(target).update(attributes)
