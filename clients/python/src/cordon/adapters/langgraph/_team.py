"""Finds a graph's agents, and refuses the set-ups that cannot be guarded."""

# ruff: noqa: ANN401 (A graph's states, updates and events are of any type.)

from contextlib import suppress
from types import FunctionType
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.constants import START
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore

from .._hooks import Unsupported
from ._boundary import Boundary
from ._messages import COUNTERS

TEAM_KEYS = {"messages", "active_agent", *COUNTERS}
MODEL_NODES = {"model": "create_agent.", "agent": "create_react_agent."}
HOSTED = "{!r} has a tool that runs at the provider: use a function tool"


def made_by(runnable: Any, factory: str) -> bool:
    return str(getattr(getattr(runnable, "func", None), "__qualname__", "")).startswith(factory)


def closure(function: Any) -> dict[str, Any]:
    """The variables of outer scopes that a function names."""
    code, scope = function.__code__, function.__globals__
    named = {name: scope[name] for name in code.co_names if name in scope}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            named[name] = cell.cell_contents
    return named


def model_node(graph: Any) -> str | None:
    nodes = graph.nodes if isinstance(graph, CompiledStateGraph) else {}
    made = (n for n, by in MODEL_NODES.items() if n in nodes and made_by(nodes[n].bound, by))
    return next(made, None)


def agents_of(team: Any) -> dict[str, Any]:
    if custom := set(team.builder.channels) - TEAM_KEYS:
        raise Unsupported(
            f"Cordon cannot tell who wrote the state key {min(custom)!r}: "
            "keep it in messages, in the store or in the context"
        )
    agents = {name: node.bound for name, node in team.nodes.items() if name != START}
    for name, agent in agents.items():
        if made_by(agent, "_make_call_agent."):  # A supervisor calls each worker through this.
            agents[name] = closure(agent.func).get("agent")
        if model_node(agents[name]) is None or isinstance(agents[name], Boundary):
            raise Unsupported(
                f"the node {name!r} is no plain agent, so Cordon cannot see its models and tools: "
                "make it with create_agent or create_react_agent, or move it out of the graph"
            )
    return agents


def unhosted(name: str, messages: list[BaseMessage]) -> list[BaseMessage]:
    """A middleware or a dynamic model can add a hosted tool, which shows only in the answer."""
    for message in messages:
        if any(block["type"].startswith("server_tool") for block in message.content_blocks):
            raise Unsupported(HOSTED.format(name))
    return messages


def check_agent(name: str, agent: Any) -> None:
    if not issubclass(agent.builder.state_schema, dict):
        raise Unsupported(f"the state of {name!r} must be a TypedDict")
    tools = agent.nodes["tools"].bound.tools_by_name if "tools" in agent.nodes else {}
    made = closure(agent.nodes[model_node(agent)].bound.func)
    if {"default_tools", "model"} <= made.keys():  # It is from create_agent.
        hosted = [tool for tool in made["default_tools"] if isinstance(tool, dict)]
        steps = [made["model"]]
    elif "static_model" in made:  # It is from create_react_agent. A dynamic model has no steps.
        hosted, steps = [], getattr(made["static_model"], "steps", [])
    else:
        raise Unsupported(
            f"this version hides the tools of {name!r}: install the one that the extra names"
        )
    for step in steps:
        hosted += getattr(step, "kwargs", {}).get("tools", [])[len(tools) :]
    if hosted:
        raise Unsupported(HOSTED.format(name))
    for tool in tools.values():
        for function in (getattr(tool, "func", None), getattr(tool, "coroutine", None)):
            named = closure(function).values() if isinstance(function, FunctionType) else ()
            if any(isinstance(value, Pregel | BaseStore) for value in named):
                raise Unsupported(
                    f"the tool {tool.name!r} uses a graph or a store of its own: "
                    "make the agent a node, and take the store from ToolRuntime"
                )
