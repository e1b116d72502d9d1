"""Copies a graph with each node wrapped, so that it sees and writes as its agent."""

# ruff: noqa: ANN401 (A graph's states, updates and events are of any type.)

import asyncio
import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import CellType, FunctionType
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
)
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.constants import START, TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from ..._errors import CordonError
from .._harness import WITHHELD, Harness
from .._hooks import Unsupported
from ._messages import author_of, map_transcripts
from ._store import Actor, Store, now_acting
from ._team import TEAM_KEYS, model_node, unhosted
from ._tools import guard_tools
from ._transcript import Transcript, View

HANDOFF_BACK = "__is_handoff_back"
RUNTIME = "__pregel_runtime"


class Node(Runnable[Any, Any]):
    """Runs a node between two steps that may block."""

    def __init__(self, transcript: Transcript, agent: str, inner: Any) -> None:
        self.transcript, self.agent, self.inner = transcript, agent, inner

    def before(self, view: View, state: Any, config: Any) -> tuple[Any, Any]:
        """Gives the node's input, and the output that takes its place if it must not run."""
        raise NotImplementedError

    def after(self, view: View, output: Any) -> Any:
        """Marks the messages that the node made and that no step inside it has marked."""

        def mark(message: BaseMessage) -> BaseMessage:
            is_new = author_of(message) is None and self.makes(message)
            return self.transcript.mark(message, self.agent) if is_new else message

        return map_transcripts(output, lambda messages: [mark(m) for m in messages])

    def makes(self, message: BaseMessage) -> bool:
        return True

    def failed(self, error: Exception) -> None:
        """Sees an error or an interrupt on its way to the application."""

    def configured(self, config: Any) -> Any:
        return config

    @property
    def actor(self) -> Actor:
        return Actor(self.agent, isinstance(self.inner, ToolNode))

    @contextmanager
    def acting(self) -> Iterator[None]:
        token = now_acting.set(self.actor)
        try:
            yield
        finally:
            now_acting.reset(token)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        view = View(self.transcript, self.agent)
        state, output = self.before(view, input, config)
        try:
            with self.acting():
                output = output or self.inner.invoke(state, self.configured(config), **kwargs)
        except Exception as error:
            self.failed(error)
            raise
        return self.after(view, output)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        view = View(self.transcript, self.agent)
        state, output = await asyncio.to_thread(self.before, view, input, config)
        try:
            with self.acting():
                output = output or await self.inner.ainvoke(
                    state, self.configured(config), **kwargs
                )
        except Exception as error:
            await asyncio.to_thread(self.failed, error)
            raise
        return await asyncio.to_thread(self.after, view, output)


class Step(Node):
    """A node inside an agent: its model, a hook, a middleware's step, or its tools."""

    is_model = False

    def configured(self, config: Any) -> Any:
        """Gives the step a store that knows its agent, even on a thread that a tool starts."""
        runtime = config["configurable"][RUNTIME]
        if runtime.store is None:
            return config
        if not isinstance(runtime.store, Store):
            raise Unsupported("the store came from outside: compile the guarded graph with it")
        store = Store(runtime.store.harness, runtime.store.inner, self.actor)
        return config | {
            "configurable": config["configurable"] | {RUNTIME: runtime.override(store=store)}
        }

    def before(self, view: View, state: Any, config: Any) -> tuple[Any, Any]:
        if isinstance(self.inner, ToolNode):
            return state, None  # Each call has a view of its own.
        state = map_transcripts(state, view.show)
        if self.is_model and view.withheld and self.agent in self.transcript.isolated():
            # Its model could only try one refused call after another, so its turn ends here.
            return state, {"messages": [AIMessage(WITHHELD, name=self.agent)], "jump_to": "end"}
        return state, None

    def after(self, view: View, output: Any) -> Any:
        if isinstance(self.inner, ToolNode):
            return super().after(view, output)  # A middleware may answer in place of a tool.
        return map_transcripts(output, lambda messages: view.mark(unhosted(self.agent, messages)))

    def failed(self, error: Exception) -> None:
        """Either may quote the agent's model, as an error in parsing its answer does."""
        give = partial(self.transcript.give, self.agent)
        if isinstance(error, GraphInterrupt):
            error.args = (tuple(replace(i, value=give(i.value)) for i in error.args[0]),)
        elif not isinstance(error, GraphBubbleUp | CordonError) and give(str(error)) == WITHHELD:
            raise RuntimeError(f"{self.agent!r} failed, and Cordon withheld the error") from None


class Turn(Node):
    """An agent's whole turn, as a node of the team."""

    private: frozenset[str] = frozenset()
    successors: tuple[str, ...] = ()

    def before(self, view: View, state: Any, config: Any) -> tuple[Any, Any]:
        if sent := self.private.intersection(state):
            raise Unsupported(f"a Send gave {self.agent!r} the key {min(sent)!r}: send messages")
        return state, None

    def makes(self, message: BaseMessage) -> bool:
        return HANDOFF_BACK in message.response_metadata

    def after(self, view: View, output: Any) -> Any:
        output = super().after(view, output)
        # A swarm would stay with an isolated agent for good. The graph, and not that agent,
        # chooses who goes on.
        if self.successors and self.agent in (isolated := self.transcript.isolated()):
            for successor in self.successors:
                if successor not in isolated:
                    return Command(update={**output, "active_agent": successor}, goto=successor)
        return output


def copy_graph(harness: Harness, graph: Any, nodes: dict[str, Any]) -> Any:
    graph = copy.copy(graph)
    graph.nodes = graph.nodes | nodes
    if graph.store is not None:
        graph.store = Store(harness, graph.store)
    return graph


def guard_agent(transcript: Transcript, name: str, agent: Any) -> Any:
    nodes = {}
    for key, node in agent.nodes.items():
        if key != START:
            is_tools = isinstance(node.bound, ToolNode)
            inner = guard_tools(transcript, name, node.bound) if is_tools else node.bound
            step = Step(transcript, name, inner)
            step.is_model = key == model_node(agent)
            # With this tag a model streams no tokens, and its message comes whole and marked.
            nodes[key] = node.copy({"bound": step, "tags": [*(node.tags or ()), TAG_NOSTREAM]})
    return copy_graph(transcript.harness, agent, nodes)


def guard_turn(transcript: Transcript, team: Any, name: str, agent: Any) -> Any:
    node = team.nodes[name]
    inner = guarded = guard_agent(transcript, name, agent)
    if node.bound is not agent:
        inner = copy.copy(node.bound)
        inner.func, inner.afunc = calling(inner.func, guarded), calling(inner.afunc, guarded)
    turn = Turn(transcript, name, inner)
    turn.private = frozenset(agent.builder.channels) - TEAM_KEYS
    if "active_agent" in team.channels:
        ends = team.builder.nodes[name].ends or ()
        turn.successors = tuple(end for end in ends if end in transcript.agents)
    return node.copy({"bound": turn, "subgraphs": [guarded] if node.subgraphs else []})


def calling(function: Any, agent: Any) -> Any:
    """Copies a supervisor's function so that it calls the guarded worker."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__, strict=True))
    if "agent" not in cells:
        raise Unsupported("this version of langgraph-supervisor hides its workers from Cordon")
    cells["agent"] = CellType(agent)
    return FunctionType(function.__code__, function.__globals__, closure=tuple(cells.values()))
