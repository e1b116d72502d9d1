"""Guards a LangGraph graph whose nodes are agents: a supervisor, a swarm, or a plain graph.

A compiled agent takes no more middleware, so `guard` copies the graph and wraps its nodes. Each
message carries its author. A node sees the transcript as Cordon lets its agent see it, and whatever
it adds is marked as that agent's.
"""

# ruff: noqa: ANN401 (A graph's states, updates and events are of any type.)

import asyncio
import copy
import hashlib
import json
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from itertools import product
from types import CellType, FunctionType
from typing import Any, NoReturn, TypeVar, cast

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.constants import START, TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore, Op, PutOp, Result
from langgraph.types import Command, Overwrite, Send, StateSnapshot

from .._client import Client
from .._errors import CordonError
from .._run import Run
from . import WITHHELD, Call, Harness, Said, Unsupported, need_hooks

Graph = TypeVar("Graph", bound=CompiledStateGraph[Any, Any, Any, Any])

AUTHOR = "cordon_author"  # This key of a message's response_metadata is never sent to a model.
STORE = "store"
HANDOFF, HANDOFF_BACK = "__handoff_destination", "__is_handoff_back"
TRANSCRIPTS = {"messages", "llm_input_messages"}
COUNTERS = {"remaining_steps", "is_last_step"}
TEAM_KEYS = {"messages", "active_agent", *COUNTERS}
STREAM_MODES = {"values", "updates", "messages", "custom"}
MODEL_NODES = {"model": "create_agent.", "agent": "create_react_agent."}

# The agent whose node is running, and whether that node runs its tools.
_acting: ContextVar[tuple[str, bool] | None] = ContextVar("cordon_acting", default=None)


def guard(team: Graph, on: Client | Run, **settings: Any) -> tuple[Graph, Run]:
    """Gives a guarded copy of a compiled graph, and its run. `team` itself stays unguarded."""
    need_hooks("langgraph-prebuilt", ToolNode, "_execute_tool_sync", "_execute_tool_async")
    need_hooks("langgraph-prebuilt", ToolNode, "_func", "_afunc")
    need_hooks("langgraph", Pregel, "bulk_update_state", "abulk_update_state")
    if not isinstance(team, CompiledStateGraph):
        raise Unsupported("guard takes a compiled graph: call .compile() first")
    if isinstance(team, _Boundary):
        raise Unsupported("this graph is guarded already")
    alone = team.get_name() if _model_node(team) else None
    agents: dict[str, Any] = {alone: team} if alone else _agents_of(team)
    for name, agent in agents.items():
        _check_agent(name, agent)
    stores = [STORE] if any(g.store is not None for g in (team, *agents.values())) else []
    harness = Harness(on, agents, product(agents, agents), stores, settings)
    transcript = _Transcript(harness, list(agents), alone)
    if alone:
        guarded = _guard_agent(transcript, alone, team)
    else:
        turns = {name: _guard_turn(transcript, team, name, agents[name]) for name in agents}
        guarded = _copy_graph(harness, team, turns)
    # The class holds the transcript, since `with_config` keeps only the class and its arguments.
    bounded: Any = object.__new__(
        type(type(team).__name__, (_Boundary, type(team)), {"_cordon": transcript})
    )
    vars(bounded).update(vars(guarded))
    return cast(Graph, bounded), harness.run


# Finding the team.


def _made_by(runnable: Any, factory: str) -> bool:
    return str(getattr(getattr(runnable, "func", None), "__qualname__", "")).startswith(factory)


def _closure(function: Any) -> dict[str, Any]:
    """The variables of outer scopes that a function names."""
    code, scope = function.__code__, function.__globals__
    named = {name: scope[name] for name in code.co_names if name in scope}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            named[name] = cell.cell_contents
    return named


def _model_node(graph: Any) -> str | None:
    nodes = graph.nodes if isinstance(graph, CompiledStateGraph) else {}
    made = (n for n, by in MODEL_NODES.items() if n in nodes and _made_by(nodes[n].bound, by))
    return next(made, None)


def _agents_of(team: Any) -> dict[str, Any]:
    if custom := set(team.builder.channels) - TEAM_KEYS:
        raise Unsupported(
            f"Cordon cannot tell who wrote the state key {min(custom)!r}: "
            "keep it in messages, in the store or in the context"
        )
    agents = {name: node.bound for name, node in team.nodes.items() if name != START}
    for name, agent in agents.items():
        if _made_by(agent, "_make_call_agent."):  # A supervisor calls each worker through this.
            agents[name] = _closure(agent.func).get("agent")
        if _model_node(agents[name]) is None or isinstance(agents[name], _Boundary):
            raise Unsupported(
                f"the node {name!r} is no plain agent, so Cordon cannot see its models and tools: "
                "make it with create_agent or create_react_agent, or move it out of the graph"
            )
    return agents


def _check_agent(name: str, agent: Any) -> None:
    if not issubclass(agent.builder.state_schema, dict):
        raise Unsupported(f"the state of {name!r} must be a TypedDict")
    tools = agent.nodes["tools"].bound.tools_by_name if "tools" in agent.nodes else {}
    made = _closure(agent.nodes[_model_node(agent)].bound.func)
    hosted = [tool for tool in made.get("default_tools", []) if isinstance(tool, dict)]
    for step in getattr(made.get("static_model"), "steps", [made.get("model")]):
        hosted += getattr(step, "kwargs", {}).get("tools", [])[len(tools) :]
    if hosted:
        raise Unsupported(f"{name!r} has a tool that runs at the provider: use a function tool")
    for tool in tools.values():
        for function in (getattr(tool, "func", None), getattr(tool, "coroutine", None)):
            named = _closure(function).values() if isinstance(function, FunctionType) else ()
            if any(isinstance(value, Pregel | BaseStore) for value in named):
                raise Unsupported(
                    f"the tool {tool.name!r} uses a graph or a store of its own: "
                    "make the agent a node, and take the store from ToolRuntime"
                )


# Messages and their authors.


def _json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def _text(message: BaseMessage) -> str:
    """All that a message says. Plain text stays plain, so that the principal's words can vouch."""
    blocks = [message.content] if isinstance(message.content, str) else message.content
    parts = [b["text"] if isinstance(b, dict) and set(b) == {"type", "text"} else b for b in blocks]
    more = ("tool_calls", "invalid_tool_calls", "additional_kwargs", "artifact")
    parts += [value for field in more if (value := getattr(message, field, None))]
    return "\n".join(map(_json, parts))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _author(message: BaseMessage) -> Any:
    return message.response_metadata.get(AUTHOR)


def _marked(message: BaseMessage, author: str) -> BaseMessage:
    metadata = {**message.response_metadata, AUTHOR: author}
    return message.model_copy(update={"response_metadata": metadata})


def _identity(message: BaseMessage) -> tuple[Any, ...]:
    return message.id, _author(message), getattr(message, "tool_call_id", None), _text(message)


def _map_transcripts(value: Any, change: Callable[[list[BaseMessage]], list[BaseMessage]]) -> Any:
    """Copies a state, an update or a command, with each list of messages changed."""

    def transcript(messages: Any) -> Any:
        if isinstance(messages, Overwrite):
            return Overwrite(transcript(messages.value))
        return change(convert_to_messages(messages if isinstance(messages, list) else [messages]))

    again = partial(_map_transcripts, change=change)
    if isinstance(value, dict):
        return {k: transcript(v) if k in TRANSCRIPTS and v else v for k, v in value.items()}
    if isinstance(value, Command):
        pairs = isinstance(value.update, list | tuple)
        update = dict(cast(Any, value.update)) if pairs else value.update
        return replace(value, update=again(update), goto=again(value.goto))
    if isinstance(value, Send):
        value = copy.copy(value)
        value.arg = again(value.arg)
    elif isinstance(value, list | tuple):
        return [again(item) for item in value]
    return value


def _withhold(messages: list[BaseMessage], allowed: list[bool]) -> list[BaseMessage]:
    """Copies the messages. One that is withheld keeps only its role and its place in a call."""
    shown = []
    open_calls: set[str] = set()
    hidden_calls: set[str] = set()
    for message, ok in zip(messages, allowed, strict=True):
        calls = [str(call["id"]) for call in getattr(message, "tool_calls", [])]
        (open_calls if ok else hidden_calls).update(calls)
        # The empty author is nobody, so a placeholder that comes back as input stays withheld.
        blank: dict[str, Any] = {"id": message.id, "response_metadata": {AUTHOR: ""}}
        if ok:
            message = message.model_copy(update={"content": copy.deepcopy(message.content)})
        elif isinstance(message, ToolMessage):
            message = ToolMessage(WITHHELD, tool_call_id=message.tool_call_id, **blank)
        elif isinstance(message, AIMessage):
            stubs = [{"name": "withheld", "args": {}, "id": _digest(call)} for call in calls]
            message = AIMessage(WITHHELD, tool_calls=stubs, **blank)
        else:
            message = HumanMessage(WITHHELD, **blank)
        if isinstance(message, ToolMessage):
            call = message.tool_call_id
            if call in hidden_calls or not (ok or call in open_calls):
                message.tool_call_id = _digest(call)
        shown.append(message)
    return shown


class _Transcript:
    """Marks messages with their authors, and shows each receiver what it may see."""

    def __init__(self, harness: Harness, agents: list[str], alone: str | None) -> None:
        self.harness, self.agents, self.alone = harness, agents, alone
        # An agent's text in the user's role stays the agent's, even if it comes back unmarked.
        self._in_users_role: dict[str, str] = {}

    def mark(self, message: BaseMessage, agent: str) -> BaseMessage:
        if isinstance(message, HumanMessage | SystemMessage):
            self._in_users_role[_digest(_text(message))] = agent
        return _marked(message, agent)

    def enter(self, value: Any) -> Any:
        """Marks the application's input. Only its new user and system messages are its own."""

        def mark(message: BaseMessage) -> BaseMessage:
            if _author(message) is None and isinstance(message, HumanMessage | SystemMessage):
                agent = self._in_users_role.get(_digest(_text(message)))
                return _marked(message, agent or self.harness.principal)
            return message

        return _map_transcripts(value, lambda messages: [mark(m) for m in messages])

    def show(self, receiver: str, messages: list[BaseMessage]) -> list[BaseMessage]:
        members = [self.harness.principal, *self.agents]
        known = [Said(_author(m), _text(m)) for m in messages if _author(m) in members]
        verdicts = iter(self.harness.show(receiver, known))
        allowed = [next(verdicts) if _author(m) in members else False for m in messages]
        shown = zip(messages, _withhold(messages, allowed), strict=True)
        return [old if isinstance(old, RemoveMessage) else new for old, new in shown]

    def isolated(self) -> list[str]:
        return list(self.harness.run.state()["isolated"])

    def owner(self, namespace: Iterable[str]) -> str | None:
        """The agent in whose graph an event or a snapshot arose."""
        nodes = [part.partition(":")[0] for part in namespace]
        return self.alone or next((node for node in reversed(nodes) if node in self.agents), None)

    def give(self, owner: str | None, value: Any) -> Any:
        """Hands the application a value that is no message."""
        if owner and self.harness.show(self.harness.principal, [Said(owner, _json(value))])[0]:
            return value
        return WITHHELD

    def give_state(self, owner: str | None, state: Any) -> Any:
        if isinstance(state, list | tuple):
            return [self.give_state(owner, update) for update in state]
        if not isinstance(state, dict):
            return state and self.give(owner, state)
        given = _map_transcripts(state, partial(self.show, self.harness.principal))
        for key in state.keys() - {"__interrupt__", *TRANSCRIPTS, *COUNTERS}:
            if state[key] is not None and not (key == "active_agent" and state[key] in self.agents):
                given[key] = self.give(owner, state[key])
        return given

    def give_snapshot(self, snapshot: Any) -> Any:
        if not isinstance(snapshot, StateSnapshot):
            return snapshot
        owner = self.owner(snapshot.config["configurable"].get("checkpoint_ns", "").split("|"))
        tasks = tuple(
            t._replace(result=self.give_state(owner, t.result), state=self.give_snapshot(t.state))
            for t in snapshot.tasks
        )
        return snapshot._replace(values=self.give_state(owner, snapshot.values), tasks=tasks)

    def give_event(self, event: Any, modes: Any, options: dict[str, Any]) -> list[Any]:
        """Gives a stream's event in the form in which it came, or nothing in place of a token."""
        v2, nested = options.get("version") == "v2", options.get("subgraphs", False)
        several = not isinstance(modes, str)
        if v2:
            head, namespace, mode, data = [], event["ns"], event["type"], event["data"]
        else:
            *head, data = event if nested or several else [event]
            namespace, mode = head[0] if nested else (), head[-1] if several else modes
        owner = self.owner(namespace)
        if mode == "messages":
            if _author(data[0]) is None:
                return []
            data = (self.show(self.harness.principal, [data[0]])[0], data[1])
        elif mode == "updates":
            own = ("__interrupt__", "__metadata__")
            data = {k: v if k in own else self.give_state(owner, v) for k, v in data.items()}
        else:
            data = self.give_state(owner, data) if mode == "values" else self.give(owner, data)
        return [{**event, "data": data} if v2 else (*head, data) if head else data]


class _View:
    """What one step of an agent was given. It tells new words from those that it passes on."""

    def __init__(self, transcript: _Transcript, agent: str) -> None:
        self.transcript, self.agent = transcript, agent
        self.originals: dict[tuple[Any, ...], BaseMessage] = {}
        self.withheld = False

    def show(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        shown = self.transcript.show(self.agent, messages)
        # A message of unknown origin becomes nobody's, so that passing it on gives it no author.
        originals = (_marked(m, "") if _author(m) is None else m for m in messages)
        self.originals.update(zip(map(_identity, shown), originals, strict=True))
        self.withheld |= any(_author(message) == "" for message in shown)
        return shown

    def mark(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        """A handoff writes back the transcript that it saw, so placeholders become originals."""
        found = ((self.originals.get(_identity(m)), m) for m in messages)
        return [original or self.transcript.mark(m, self.agent) for original, m in found]


# Nodes.


class _Node(Runnable[Any, Any]):
    """Runs a node between two steps that may block."""

    def __init__(self, transcript: _Transcript, agent: str, inner: Any) -> None:
        self.transcript, self.agent, self.inner = transcript, agent, inner

    def before(self, view: _View, state: Any, config: Any) -> tuple[Any, Any]:
        """Gives the node's input, and the output that takes its place if it must not run."""
        raise NotImplementedError

    def after(self, view: _View, output: Any) -> Any:
        """Marks the messages that the node made and that no step inside it has marked."""

        def mark(message: BaseMessage) -> BaseMessage:
            is_new = _author(message) is None and self.makes(message)
            return self.transcript.mark(message, self.agent) if is_new else message

        return _map_transcripts(output, lambda messages: [mark(m) for m in messages])

    def makes(self, message: BaseMessage) -> bool:
        return True

    def interrupted(self, interrupt: GraphInterrupt) -> None:
        """Sees an interrupt on its way to the application."""

    @contextmanager
    def acting(self) -> Iterator[None]:
        token = _acting.set((self.agent, isinstance(self.inner, ToolNode)))
        try:
            yield
        finally:
            _acting.reset(token)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        view = _View(self.transcript, self.agent)
        state, output = self.before(view, input, config)
        try:
            with self.acting():
                output = output or self.inner.invoke(state, config, **kwargs)
        except GraphInterrupt as interrupt:
            self.interrupted(interrupt)
            raise
        return self.after(view, output)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        view = _View(self.transcript, self.agent)
        state, output = await asyncio.to_thread(self.before, view, input, config)
        try:
            with self.acting():
                output = output or await self.inner.ainvoke(state, config, **kwargs)
        except GraphInterrupt as interrupt:
            await asyncio.to_thread(self.interrupted, interrupt)
            raise
        return await asyncio.to_thread(self.after, view, output)


class _Step(_Node):
    """A node inside an agent: its model, a hook, a middleware's step, or its tools."""

    is_model = False

    def before(self, view: _View, state: Any, config: Any) -> tuple[Any, Any]:
        if not isinstance(config["configurable"]["__pregel_runtime"].store, _Store | None):
            raise Unsupported("the store came from outside: compile the guarded graph with it")
        if isinstance(self.inner, ToolNode):
            return state, None  # Each call has a view of its own.
        state = _map_transcripts(state, view.show)
        if self.is_model and view.withheld and self.agent in self.transcript.isolated():
            # Its model could only try one refused call after another, so its turn ends here.
            return state, {"messages": [AIMessage(WITHHELD, name=self.agent)], "jump_to": "end"}
        return state, None

    def after(self, view: _View, output: Any) -> Any:
        if isinstance(self.inner, ToolNode):
            return super().after(view, output)  # A middleware may answer in place of a tool.
        return _map_transcripts(output, view.mark)

    def interrupted(self, interrupt: GraphInterrupt) -> None:
        give = partial(self.transcript.give, self.agent)
        interrupt.args = (tuple(replace(i, value=give(i.value)) for i in interrupt.args[0]),)


class _Turn(_Node):
    """An agent's whole turn, as a node of the team."""

    private: frozenset[str] = frozenset()
    successors: tuple[str, ...] = ()

    def before(self, view: _View, state: Any, config: Any) -> tuple[Any, Any]:
        if sent := self.private.intersection(state):
            raise Unsupported(f"a Send gave {self.agent!r} the key {min(sent)!r}: send messages")
        return state, None

    def makes(self, message: BaseMessage) -> bool:
        return HANDOFF_BACK in message.response_metadata

    def after(self, view: _View, output: Any) -> Any:
        output = super().after(view, output)
        # A swarm would stay with an isolated agent for good. The graph, and not that agent,
        # chooses who goes on.
        if self.successors and self.agent in (isolated := self.transcript.isolated()):
            for successor in self.successors:
                if successor not in isolated:
                    return Command(update={**output, "active_agent": successor}, goto=successor)
        return output


def _copy_graph(harness: Harness, graph: Any, nodes: dict[str, Any]) -> Any:
    graph = copy.copy(graph)
    graph.nodes = graph.nodes | nodes
    if graph.store is not None:
        graph.store = _Store(harness, graph.store)
    return graph


def _guard_agent(transcript: _Transcript, name: str, agent: Any) -> Any:
    nodes = {}
    for key, node in agent.nodes.items():
        if key != START:
            is_tools = isinstance(node.bound, ToolNode)
            inner = _guard_tools(transcript, name, node.bound) if is_tools else node.bound
            step = _Step(transcript, name, inner)
            step.is_model = key == _model_node(agent)
            # With this tag a model streams no tokens, and its message comes whole and marked.
            nodes[key] = node.copy({"bound": step, "tags": [*(node.tags or ()), TAG_NOSTREAM]})
    return _copy_graph(transcript.harness, agent, nodes)


def _guard_turn(transcript: _Transcript, team: Any, name: str, agent: Any) -> Any:
    node = team.nodes[name]
    inner = guarded = _guard_agent(transcript, name, agent)
    if node.bound is not agent:
        inner = copy.copy(node.bound)
        inner.func, inner.afunc = _calling(inner.func, guarded), _calling(inner.afunc, guarded)
    turn = _Turn(transcript, name, inner)
    turn.private = frozenset(agent.builder.channels) - TEAM_KEYS
    if "active_agent" in team.channels:
        ends = team.builder.nodes[name].ends or ()
        turn.successors = tuple(end for end in ends if end in transcript.agents)
    return node.copy({"bound": turn, "subgraphs": [guarded] if node.subgraphs else []})


def _calling(function: Any, agent: Any) -> Any:
    """Copies a supervisor's function so that it calls the guarded worker."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__, strict=True))
    if "agent" not in cells:
        raise Unsupported("this version of langgraph-supervisor hides its workers from Cordon")
    cells["agent"] = CellType(agent)
    return FunctionType(function.__code__, function.__globals__, closure=tuple(cells.values()))


# Tools and the store.


class _StoreRefused(Exception):
    """Ends a tool whose use of the store was refused. Its text is the tool's answer."""


class _ToolCall:
    """One call of a tool, after every middleware has had its say on the arguments."""

    def __init__(self, transcript: _Transcript, agent: str, request: Any) -> None:
        self.harness, self.agent, self.request = transcript.harness, agent, request
        self.view = _View(transcript, agent)
        self.call: Call | None = None

    def ask(self) -> ToolMessage | None:
        """Gives the answer to a refused call. An allowed one gets its agent's view of the state."""
        request, asked = self.request, self.request.tool_call
        if receiver := (getattr(request.tool, "metadata", None) or {}).get(HANDOFF):
            text = _json({asked["name"]: asked["args"]})
            refusal = self.harness.hand(self.agent, receiver, text)
        elif request.tool is None:
            return None  # Nothing runs, and LangGraph tells the model which tools it has.
        else:
            self.call = self.harness.ask(self.agent, request.tool.name, asked["args"])
            refusal = self.call.refusal
        if refusal:
            return self.error(refusal)
        state = _map_transcripts(request.runtime.state, self.view.show)
        self.request = replace(request, state=state, runtime=replace(request.runtime, state=state))
        return None

    def error(self, text: str) -> ToolMessage:
        asked = self.request.tool_call
        answer = ToolMessage(text, name=asked["name"], tool_call_id=asked["id"], status="error")
        answer.response_metadata[AUTHOR] = self.agent
        return answer

    def answer(self, result: Any) -> Any:
        said: list[str] = []

        def mark(messages: list[BaseMessage]) -> list[BaseMessage]:
            said.extend(_text(m) for m in messages if _identity(m) not in self.view.originals)
            return self.view.mark(messages)

        parts = [
            mark([part])[0] if isinstance(part, BaseMessage) else _map_transcripts(part, mark)
            for part in (result if isinstance(result, list) else [result])
        ]
        if self.call and (instead := self.harness.answer(self.call, "\n".join(said))):
            return self.error(instead)
        return parts if isinstance(result, list) else parts[0]

    def failed(self, error: Exception) -> ToolMessage:
        """An unhandled error ends the run, so its text goes to the application."""
        if isinstance(error, GraphBubbleUp | CordonError):
            raise error
        instead = self.call and self.harness.answer(self.call, str(error))
        if isinstance(error, _StoreRefused):
            return self.error(str(error))
        if instead := instead or self.harness.hand(self.agent, self.harness.principal, str(error)):
            return self.error(instead)
        raise error


def _guard_tools(transcript: _Transcript, agent: str, tools: Any) -> Any:
    def execute(request: Any, *rest: Any) -> Any:
        call = _ToolCall(transcript, agent, request)
        if refusal := call.ask():
            return refusal
        try:
            result = tools._execute_tool_sync(call.request, *rest)
        except Exception as error:
            return call.failed(error)
        return call.answer(result)

    async def aexecute(request: Any, *rest: Any) -> Any:
        call = _ToolCall(transcript, agent, request)
        if refusal := await asyncio.to_thread(call.ask):
            return refusal
        try:
            result = await tools._execute_tool_async(call.request, *rest)
        except Exception as error:
            return await asyncio.to_thread(call.failed, error)
        return await asyncio.to_thread(call.answer, result)

    guarded = copy.copy(tools)
    guarded.func, guarded.afunc = guarded._func, guarded._afunc
    guarded._execute_tool_sync, guarded._execute_tool_async = execute, aexecute
    return guarded


class _Store(BaseStore):
    """The graph's store. A write is a hop to it, and a read is a hop from it."""

    def __init__(self, harness: Harness, inner: BaseStore) -> None:
        self.harness, self.inner = harness, inner
        self.supports_ttl, self.ttl_config = inner.supports_ttl, inner.ttl_config

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._read(op, self.inner.batch([op])[0]) if self._may(op) else None for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        results: list[Result] = []
        for op in ops:
            if await asyncio.to_thread(self._may, op):
                [result] = await self.inner.abatch([op])
                results.append(await asyncio.to_thread(self._read, op, result))
            else:
                results.append(None)
        return results

    def _may(self, op: Op) -> bool:
        if not isinstance(op, PutOp):
            return True
        if (acting := _acting.get()) is None:
            raise Unsupported("no agent is making this write: use the store that you compiled with")
        text = _json([op.namespace, op.key, op.value])
        return self._passes(self.harness.hand(acting[0], STORE, text))

    def _read(self, op: Op, result: Any) -> Any:
        if isinstance(op, PutOp):
            return result
        reader, _ = _acting.get() or (self.harness.principal, False)
        items = result if isinstance(result, list) else [result]
        text = _json([item.dict() if hasattr(item, "dict") else item for item in items])
        if self._passes(self.harness.read(reader, STORE, text)):
            return result
        return [] if isinstance(result, list) else None

    def _passes(self, refusal: str | None) -> bool:
        """Only a tool has an answer in which to tell the model of a refusal."""
        if refusal and (acting := _acting.get()) and acting[1]:
            raise _StoreRefused(refusal)
        return refusal is None


# The application's side.


class _Boundary:
    """Overrides each way in and out of the graph. `invoke` and `batch` go through `stream`."""

    _cordon: _Transcript

    def _plain(self) -> Any:
        return super()

    def _modes(self, options: dict[str, Any]) -> Any:
        graph: Any = self
        modes = options["stream_mode"] = options.get("stream_mode") or graph.stream_mode
        if unknown := ({modes} if isinstance(modes, str) else set(modes)) - STREAM_MODES:
            raise Unsupported(f"stream_mode {min(unknown)!r} is not guarded: use 'updates'")
        if options.get("print_mode") or options.get("debug") or graph.debug:
            raise Unsupported("print_mode and debug print the raw state: print the stream instead")
        if isinstance(options.get("output_keys"), str):
            raise Unsupported("give output_keys as a list")
        if not isinstance(modes, str):
            modes = options["stream_mode"] = list(modes)
        return modes

    def stream(self, input: Any, config: Any = None, **options: Any) -> Iterator[Any]:
        modes = self._modes(options)
        for event in self._plain().stream(self._cordon.enter(input), config, **options):
            yield from self._cordon.give_event(event, modes, options)

    async def astream(self, input: Any, config: Any = None, **options: Any) -> AsyncIterator[Any]:
        modes = self._modes(options)
        async for event in self._plain().astream(self._cordon.enter(input), config, **options):
            for given in await asyncio.to_thread(self._cordon.give_event, event, modes, options):
                yield given

    def stream_events(self, *_: Any, **__: Any) -> NoReturn:
        raise Unsupported("events and logs hold each model's raw words: use stream or astream")

    astream_events = astream_log = stream_events

    def get_state(self, *args: Any, **options: Any) -> Any:
        return self._cordon.give_snapshot(self._plain().get_state(*args, **options))

    async def aget_state(self, *args: Any, **options: Any) -> Any:
        snapshot = await self._plain().aget_state(*args, **options)
        return await asyncio.to_thread(self._cordon.give_snapshot, snapshot)

    def get_state_history(self, *args: Any, **options: Any) -> Iterator[Any]:
        return map(self._cordon.give_snapshot, self._plain().get_state_history(*args, **options))

    async def aget_state_history(self, *args: Any, **options: Any) -> AsyncIterator[Any]:
        async for snapshot in self._plain().aget_state_history(*args, **options):
            yield await asyncio.to_thread(self._cordon.give_snapshot, snapshot)

    def _entered(self, supersteps: Any) -> Any:
        enter = self._cordon.enter
        return [[type(u)(enter(u[0]), *u[1:]) for u in updates] for updates in supersteps]

    def bulk_update_state(self, config: Any, supersteps: Any) -> Any:
        return self._plain().bulk_update_state(config, self._entered(supersteps))

    async def abulk_update_state(self, config: Any, supersteps: Any) -> Any:
        return await self._plain().abulk_update_state(config, self._entered(supersteps))
