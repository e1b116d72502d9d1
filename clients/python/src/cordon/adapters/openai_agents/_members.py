"""Finds a team's agents and edges, and refuses the set-ups that cannot be guarded."""

from typing import Any

from agents import Agent, FunctionTool, Handoff

from .._hooks import Unsupported


def target_of(way: object) -> Agent[Any]:
    target = way._agent_ref and way._agent_ref() if isinstance(way, Handoff) else way
    if not isinstance(target, Agent):
        raise Unsupported("a handoff does not say where it leads: make it with agents.handoff()")
    return target


def helpers_of(agent: Agent[Any]) -> list[Agent[Any]]:
    return [helper for tool in agent.tools if (helper := getattr(tool, "_agent_instance", None))]


def reachable(first: Agent[Any], tools: bool = False) -> list[Agent[Any]]:
    found = [first]
    for agent in found:
        for other in [*map(target_of, agent.handoffs), *(helpers_of(agent) if tools else [])]:
            if not any(other is known for known in found):
                found.append(other)
    return found


def edges_of(members: list[Agent[Any]]) -> list[tuple[str, str]]:
    """Agents that are joined by handoffs share a transcript, which a later turn shows to each."""
    edges = []
    for agent in members:
        group = [other.name for other in reachable(agent)]
        edges += [(a, b) for a in group for b in group]
        for other in (other for helper in helpers_of(agent) for other in reachable(helper)):
            edges += [(agent.name, other.name), (other.name, agent.name)]
        if callable(agent.instructions):
            edges += [(other.name, agent.name) for other in members]
    return edges


def check(agent: Agent[Any]) -> None:
    if hasattr(agent, "_cordon"):
        raise Unsupported(f"{agent.name!r} is guarded already: build a new team for a new run")
    if hasattr(agent, "default_manifest"):
        raise Unsupported(f"{agent.name!r} has a sandbox: use an Agent with function tools")
    if callable(agent.prompt):
        raise Unsupported(f"{agent.name!r} has a dynamic prompt: use dynamic instructions")
    for tool in agent.tools:
        check_tool(tool)


def check_tool(tool: object) -> None:
    if not isinstance(tool, FunctionTool):
        raise Unsupported(
            f"Cordon cannot be asked before a {type(tool).__name__} runs: "
            "use a function tool, or a server in mcp_servers"
        )
