"""Guards a team of Google's Agent Development Kit: `runner, run = guard(runner, client)`.

ADK builds each prompt from the session, in which it has set the author of every event. So an agent
builds its prompt from a copy of the session that holds only what Cordon let through. A plugin asks
about tools and transfers, and the guarded Runner screens what the application gets.
"""

# ruff: noqa: ANN401 (ADK's state and its tools' results are of any type.)

import copy
import json
import uuid
from asyncio import to_thread
from collections.abc import AsyncGenerator, Iterator, Mapping, MutableMapping, Sequence
from contextlib import aclosing
from contextvars import ContextVar
from functools import cache
from itertools import permutations
from typing import Any, NoReturn, cast
from weakref import WeakKeyDictionary

from google.adk.agents import BaseAgent, LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.artifacts import BaseArtifactService
from google.adk.events import Event
from google.adk.memory import BaseMemoryService
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.runners import Runner
from google.adk.sessions import BaseSessionService, Session, State
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.set_model_response_tool import SetModelResponseTool
from google.adk.tools.tool_context import ToolContext
from google.adk.tools.transfer_to_agent_tool import transfer_to_agent
from google.genai import types

from .._client import Client
from .._errors import CordonError
from .._run import Run
from ._harness import WITHHELD, Call, Harness, Said
from ._hooks import Unsupported, need_hooks

__all__ = ["guard"]

# What no agent wrote, apart from the application's messages, comes from this store, so that it
# vouches for nothing.
STORE = "session_state"
# A key of the state has its author under the same key with this ending, and so in the same scope.
AUTHOR = "#cordon:author"
NOBODY = "?"
CUT_OFF = "[Cordon has cut this agent off, so it did nothing.]"
SCREENED_STEPS = ("instructions", "contents")
# These tools add only fixed text to a prompt.
HARMLESS_TOOLS = ("McpTool.process_llm_request", "ExampleTool.process_llm_request")


def guard(team: Runner, on: Client | Run, **settings: Any) -> tuple[Runner, Run]:
    """Gives a guarded copy of a Runner, and its run. `settings` are members of a new run."""
    check_runner(team)
    plugin = Guard()
    root = plugin.adopt(cast(BaseAgent, team.agent))
    names = [agent.name for agent in plugin.originals.values() if isinstance(agent, LlmAgent)]
    # Every agent of a team can read the session's state, so each can reach each other.
    plugin.harness = Harness(on, names, permutations(names, 2), [STORE], settings)

    inner = copy.copy(team)
    inner.agent = root
    inner.plugin_manager = copy.copy(team.plugin_manager)
    inner.plugin_manager.plugins = [plugin, *team.plugin_manager.plugins]
    outer = copy.copy(inner)
    inner.artifact_service = refusing(BaseArtifactService, "artifacts")
    inner.memory_service = refusing(BaseMemoryService, "the memory service")
    outer.session_service = Sessions(team.session_service, plugin)
    vars(outer).update(
        run_async=lambda **arguments: plugin.run(inner, **arguments),
        run_live=lambda **_: refuse("live mode", "use run_async"),
        rewind_async=team.rewind_async,
    )
    return outer, plugin.harness.run


class Stamp(str):
    """An author's name as the guard wrote it. No model can make a value of this type."""


class WatchedState(MutableMapping[str, Any]):
    """The session's state as one agent uses it: reads are noted, and writes get their author."""

    def __init__(self, state: dict[str, Any], agent: str) -> None:
        self.state, self.agent = state, agent
        self.read: dict[str, Said] = {}

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        if key not in self.read:
            self.read[key] = entry_of(self.state, key)
        return self.state[key]

    def __setitem__(self, key: str, value: Any) -> None:
        if not key.endswith(AUTHOR):
            self.state.update({key + AUTHOR: self.agent, key: value})

    def __delitem__(self, key: str) -> None:
        raise TypeError("ADK's state has no deletion")

    def __contains__(self, key: object) -> bool:
        return key in self.state and not str(key).endswith(AUTHOR)

    def __iter__(self) -> Iterator[str]:
        return (key for key in list(self.state) if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Guard(BasePlugin):
    """The first plugin of a guarded Runner. It keeps nothing of a session, so runs can overlap."""

    harness: Harness

    def __init__(self) -> None:
        super().__init__("cordon")
        self.originals: dict[int, BaseAgent] = {}
        self.copies: dict[int, BaseAgent] = {}
        self.calls: WeakKeyDictionary[ToolContext, tuple[Call, WatchedState]] = WeakKeyDictionary()
        # Inside an AgentTool, this holds the calling agent and the events so far.
        self.visit: ContextVar[tuple[str, list[Event]] | None] = ContextVar("visit", default=None)

    def adopt(self, root: BaseAgent) -> BaseAgent:
        """Gives a guarded copy of a tree of agents, and of those that they use as tools."""
        if id(root) not in self.copies:
            check_agent(root)
            self.copies[id(root)] = root.clone()
            for original, agent in zip(tree(root), tree(self.copies[id(root)]), strict=True):
                check_agent(original)
                self.originals[id(original)] = original
                if isinstance(agent, LlmAgent):
                    agent.__class__ = screened(type(agent))
                    # Asking comes last, since an earlier callback may change the arguments.
                    agent.before_tool_callback = [*agent.canonical_before_tool_callbacks, self.ask]
                    agent.tools = [
                        GuardedAgentTool(tool, self) if isinstance(tool, AgentTool) else tool
                        for tool in agent.tools
                    ]
        return self.copies[id(root)]

    def passes(self, receiver: str, texts: Sequence[Said]) -> list[bool]:
        """Is like Harness.show, but also takes texts from the store and from unknown authors."""
        harness = self.harness
        known = [said for said in texts if said.author in harness.run.agents]
        allowed = dict(zip(known, harness.show(receiver, known), strict=True))
        for said in texts:
            if said.author == STORE:
                is_own = receiver == harness.principal
                allowed[said] = is_own or harness.read(receiver, STORE, said.text) is None
        return [allowed.get(said, False) for said in texts]

    def said(self, event: Event) -> Said:
        """ADK calls "user" the application, an AgentTool's caller, and a long-running tool."""
        author = event.author
        if author == "user":
            visit = self.visit.get()
            author = visit[0] if visit else self.harness.principal
            if event.get_function_responses():
                author = STORE
        elif author in (STORE, self.harness.principal):
            author = NOBODY
        return Said(author, words_of(event))

    def hand_over(self, author: str, target: BaseAgent, text: str) -> str | None:
        """Gives the refusal, unless the target or an agent of its workflow may get the text."""
        if isinstance(target, LlmAgent):
            return self.harness.hand(author, target.name, text)
        refusal = None
        for agent in target.sub_agents:
            if (refusal := self.hand_over(author, agent, text)) is None:
                break
        return refusal

    async def view(self, step: Any, context: InvocationContext, request: LlmRequest) -> Session:
        """Gives the session from which a step may build its part of a prompt.

        A trial of the step tells which events and keys it uses. Only those are delivered, and
        all others are withheld, in case the step then uses more.
        """
        session, agent = context.session, getattr(context.agent, "name", NOBODY)
        events, values, tag = list(session.events), dict(session.state), uuid.uuid4().hex
        state = WatchedState(values, agent)
        foreign = {i for i, event in enumerate(events) if event.author != agent}
        marked = [
            tagged(event, f"{tag}{i};") if i in foreign else event for i, event in enumerate(events)
        ]
        trial = LlmRequest(previous_interaction_id=request.previous_interaction_id)
        sample = session.model_copy(update={"events": marked, "state": state})
        async for _ in step.run_async(context.model_copy(update={"session": sample}), trial):
            pass
        pieces = "".join(texts_in(trial)).split(tag)[1:]
        used: dict[int | str, Said] = {
            i: self.said(events[i]) for i in (int(piece.partition(";")[0]) for piece in pieces)
        }
        used.update(state.read.items())
        verdicts = await to_thread(self.passes, agent, list(used.values()))
        shown = {place for place, ok in zip(used, verdicts, strict=True) if ok}
        for i in foreign - shown:
            events[i] = withheld(events[i])
        values = {key: values[key] if key in shown else WITHHELD for key in state}
        return session.model_copy(update={"events": events, "state": values})

    async def before_model_callback(
        self, *, callback_context: ToolContext, llm_request: LlmRequest
    ) -> LlmResponse | None:
        """Answers for an agent that is cut off, in a way that lets the others go on."""
        for tool in llm_request.tools_dict.values():
            if not isinstance(tool, GuardedAgentTool):
                check_tool(tool)
        if any(not getattr(t, "function_declarations", 0) for t in llm_request.config.tools or []):
            refuse("a tool that runs at the model's provider", "use a function tool")
        context, name = callback_context.get_invocation_context(), callback_context.agent_name
        if not any(WITHHELD in text for text in texts_in(llm_request)):
            return None
        # The principal can still speak to an isolated agent, so the way back is what tells.
        if await to_thread(self.harness.hand, name, self.harness.principal, "") is None:
            return None
        agent: Any = context.agent
        parts = [types.Part(text=CUT_OFF)]
        if any(is_stand_in(event, callback_context) for event in context.session.events):
            # The others have had a round. This agent may be the one that ends an endless loop.
            while (agent := agent.parent_agent) is not None:
                if isinstance(agent, LoopAgent) and not agent.max_iterations:
                    callback_context.actions.escalate = True
        elif isinstance(agent.parent_agent, LlmAgent) and not agent.disallow_transfer_to_parent:
            back = {"agent_name": agent.parent_agent.name}
            parts.append(types.Part.from_function_call(name="transfer_to_agent", args=back))
        content = types.Content(role="model", parts=parts)
        return LlmResponse(content=content, custom_metadata={"cordon": "cut_off"})

    async def ask(
        self, tool: BaseTool, args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        # A transfer and an AgentTool are hops, and set_model_response is the agent's own answer.
        # A bare BaseTool stands for a name that the model made up, and nothing runs for it.
        if (
            isinstance(tool, GuardedAgentTool | SetModelResponseTool)
            or getattr(tool, "func", None) is transfer_to_agent
            or type(tool) is BaseTool
        ):
            return None
        call = await to_thread(self.harness.ask, tool_context.agent_name, tool.name, args)
        if call.refusal:
            return {"error": call.refusal}
        state = WatchedState(tool_context.session.state, call.agent)
        vars(tool_context.state)["_value"] = state
        self.calls[tool_context] = call, state
        return None

    async def answer(self, context: ToolContext, result: object) -> str | None:
        """Shows a tool's result, after the state that it read. Gives what takes its place."""
        if context not in self.calls:
            return None
        call, state = self.calls.pop(context)
        read = list(state.read.values())
        may_read = not read or all(await to_thread(self.passes, call.agent, read))
        refusal = await to_thread(self.harness.answer, call, as_text(result))
        if refusal is None and may_read:
            return None
        # What the tool wrote may hold what was withheld, so nobody is shown it.
        delta = context.actions.state_delta
        stamps = {key + AUTHOR: Stamp(NOBODY) for key in delta}
        delta.update(stamps)
        state.state.update(stamps)
        return refusal or "The tool ran, but it read state that Cordon withholds from you."

    async def after_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext, result: Any
    ) -> dict[str, Any] | None:
        refusal, actions = await self.answer(tool_context, result), tool_context.actions
        if actions.transfer_to_agent and not refusal:
            agent: Any = tool_context.get_invocation_context().agent
            target = agent.root_agent.find_agent(actions.transfer_to_agent)
            if target is None:
                refusal = "Not done: the team has no agent of that name."
            elif not is_called_by_stand_in(tool_context):
                refusal = await to_thread(self.hand_over, agent.name, target, as_text(tool_args))
        if refusal is None:
            return None
        actions.transfer_to_agent = actions.skip_summarization = actions.escalate = None
        return {"error": refusal}

    async def on_tool_error_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        error: Exception,
    ) -> dict[str, Any] | None:
        if ours := cordon_error_in(error):
            raise ours  # No later callback may turn this into a tool's answer.
        refusal = await self.answer(tool_context, f"{type(error).__name__}: {error}")
        return {"error": refusal} if refusal else None

    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> None:
        """Puts the author beside each key that the event writes."""
        delta = event.actions.state_delta
        stamps = {key: delta.pop(key) for key in list(delta) if key.endswith(AUTHOR)}
        is_agent = event.author in self.harness.run.agents.keys() - {self.harness.principal}
        author = Stamp(event.author if is_agent else STORE)
        for key in list(delta):
            stamp = stamps.get(key + AUTHOR)
            delta[key + AUTHOR] = stamp if isinstance(stamp, Stamp) else author
        if visit := self.visit.get():
            visit[1].append(event)

    async def run(self, runner: Runner, **arguments: Any) -> AsyncGenerator[Event, None]:
        """Is Runner.run_async, with only those words that were handed to the principal."""
        check_input(arguments.get("new_message"), arguments.get("run_config"))
        if delta := arguments.get("state_delta"):
            arguments["state_delta"] = from_application(delta)
        waiting: dict[tuple[str, str | None], list[Event]] = {}
        try:
            async with aclosing(runner.run_async(**arguments)) as events:
                async for event in events:
                    speaker = event.author, event.branch
                    waiting.setdefault(speaker, []).append(event)
                    if not event.partial:
                        for shown in await to_thread(self.release, waiting.pop(speaker)):
                            yield shown
        except Exception as error:
            if (ours := cordon_error_in(error)) and ours is not error:
                raise ours from ours.__cause__
            raise
        for chunks in waiting.values():
            for shown in await to_thread(self.release, chunks):
                yield shown

    def release(self, events: list[Event]) -> list[Event]:
        """Screens one message for the application. The events before the last are its chunks."""
        last = events[-1]
        author, text = self.said(last)
        streamed = "".join(words_of(event) for event in events[:-1])
        if streamed not in text:
            text = f"{streamed}\n{text}"
        if text and not self.passes(self.harness.principal, [Said(author, text)])[0]:
            return [withheld(last)]
        return [self.with_screened_delta(event) for event in events]

    def screen_session(self, session: Session) -> Session:
        texts = [self.said(event) for event in session.events]
        spoken = [said for said in texts if said.text]
        allowed = dict(zip(spoken, self.passes(self.harness.principal, spoken), strict=True))
        events = [
            self.with_screened_delta(event) if allowed.get(said, True) else withheld(event)
            for event, said in zip(session.events, texts, strict=True)
        ]
        return session.model_copy(update={"events": events, "state": self.screen(session.state)})

    def with_screened_delta(self, event: Event) -> Event:
        delta = self.screen(event.actions.state_delta)
        actions = event.actions.model_copy(update={"state_delta": delta})
        return event.model_copy(update={"actions": actions})

    def screen(self, state: dict[str, Any]) -> dict[str, Any]:
        """Gives the entries of a state that the application may have."""
        keys = [key for key in state if not key.endswith(AUTHOR)]
        texts = [entry_of(state, key) for key in keys]
        allowed = self.passes(self.harness.principal, texts) if keys else []
        return {key: state[key] for key, ok in zip(keys, allowed, strict=True) if ok}


class GuardedAgentTool(AgentTool):
    """An agent as a tool. The request is a hop, and so is the answer."""

    def __init__(self, tool: AgentTool, plugin: Guard) -> None:
        vars(self).update(vars(tool), agent=plugin.adopt(tool.agent))
        self.plugin = plugin

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        plugin, caller = self.plugin, tool_context.agent_name
        if refusal := await to_thread(plugin.hand_over, caller, self.agent, as_text(args)):
            return {"error": refusal}
        events: list[Event] = []
        outer = plugin.visit.set((caller, events))
        try:
            result = await super().run_async(args=args, tool_context=tool_context)
        except Exception as error:
            # An error can quote the agent, as that of an output schema does.
            if cordon_error_in(error) or await self.may_return(caller, events, str(error)):
                raise
        else:
            if await self.may_return(caller, events, as_text(result)):
                return result
        finally:
            plugin.visit.reset(outer)
        tool_context.actions.skip_summarization = None
        return {"error": WITHHELD}

    async def may_return(self, caller: str, events: list[Event], text: str) -> bool:
        """ADK makes the answer from the last content, or else from the last error."""
        last = [e for e in events if e.content][-1:] + [e for e in events if e.error_message][-1:]
        authors = {event.author for event in last} or {self.agent.name}
        texts = [Said(author, text) for author in authors]
        return all(await to_thread(self.plugin.passes, caller, texts))


class ScreenedStep:
    """One of ADK's request processors, run on the agent's view of the session."""

    def __init__(self, step: Any) -> None:
        self.step, self.name = step, step.name

    async def run_async(
        self, context: InvocationContext, request: LlmRequest
    ) -> AsyncGenerator[Event, None]:
        plugin = context.plugin_manager.get_plugin("cordon")
        if not isinstance(plugin, Guard):
            refuse("a guarded agent in another Runner", "use the Runner that guard gave you")
        view = await plugin.view(self.step, context, request)
        async for event in self.step.run_async(
            context.model_copy(update={"session": view}), request
        ):
            yield event


@cache
def screened(kind: Any) -> Any:
    """Gives the subclass of an agent's class whose prompts are built from screened sessions."""

    def flow_of(agent: LlmAgent) -> Any:
        flow = kind._llm_flow.fget(agent)
        flow.request_processors = [
            ScreenedStep(step) if step.name in SCREENED_STEPS else step
            for step in flow.request_processors
        ]
        return flow

    return type(kind.__name__, (kind,), {"__module__": __name__, "_llm_flow": property(flow_of)})


class Sessions(BaseSessionService):
    """The application's view of the session service."""

    def __init__(self, service: BaseSessionService, plugin: Guard) -> None:
        self.service, self.plugin = service, plugin

    async def create_session(self, **arguments: Any) -> Session:
        if state := arguments.get("state"):
            arguments["state"] = from_application(state)
        session = await self.service.create_session(**arguments)
        return await self.screened(session)

    async def get_session(self, **arguments: Any) -> Session | None:
        session = await self.service.get_session(**arguments)
        return await self.screened(session) if session else None

    async def list_sessions(self, **arguments: Any) -> Any:
        found = await self.service.list_sessions(**arguments)
        return found.model_copy(
            update={"sessions": [await self.screened(s) for s in found.sessions]}
        )

    async def get_user_state(self, **arguments: Any) -> dict[str, Any]:
        return await to_thread(self.plugin.screen, await self.service.get_user_state(**arguments))

    async def delete_session(self, **arguments: Any) -> None:
        await self.service.delete_session(**arguments)

    async def append_event(self, session: Session, event: Event) -> Event:
        event.actions.state_delta = from_application(event.actions.state_delta)
        return await self.service.append_event(session, event)

    async def flush(self) -> None:
        await self.service.flush()

    async def screened(self, session: Session) -> Session:
        if not session.events and all(
            author == STORE for key, author in session.state.items() if key.endswith(AUTHOR)
        ):
            state = dict(WatchedState(session.state, STORE))
            return session.model_copy(update={"state": state})
        return await to_thread(self.plugin.screen_session, session)


def tree(agent: BaseAgent) -> list[BaseAgent]:
    return [agent, *(below for sub_agent in agent.sub_agents for below in tree(sub_agent))]


def as_text(value: object) -> str:
    def plain(item: Any) -> object:
        return item.model_dump(exclude_none=True) if hasattr(item, "model_dump") else str(item)

    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, default=plain)
    except (TypeError, ValueError):
        return str(value)


def words_of(event: Event) -> str:
    """Gives all in an event that its author chose, apart from the state."""
    parts = (event.content.parts if event.content else None) or []
    actions = event.actions
    chosen = [
        *(part.text if part.text is not None else part for part in parts),
        event.error_message,
        event.output,
        event.grounding_metadata,
        event.citation_metadata,
        actions.requested_tool_confirmations,
        actions.render_ui_widgets,
    ]
    return "\n".join(as_text(item) for item in chosen if item)


def entry_of(state: Mapping[str, Any], key: str) -> Said:
    return Said(str(state.get(key + AUTHOR, STORE)), f"{key}: {as_text(state[key])}")


def from_application(state: Mapping[str, Any]) -> dict[str, Any]:
    values = {key: value for key, value in state.items() if not key.endswith(AUTHOR)}
    return values | {key + AUTHOR: STORE for key in values}


def texts_in(request: LlmRequest) -> list[str]:
    return [part.text for content in request.contents for part in content.parts or [] if part.text]


def tagged(event: Event, tag: str) -> Event:
    """Gives an event of the same shape, which a prompt shows as the tag."""
    blank = withheld(event)
    if blank.content and blank.content.parts:
        blank.content.parts.append(types.Part(text=tag))
    return blank


def withheld(event: Event) -> Event:
    """Gives an event with none of the words. Its calls and results still pair up."""

    def blank(part: types.Part) -> types.Part:
        if call := part.function_call:
            name = call.name if call.name == "transfer_to_agent" else "withheld"
            return types.Part(function_call=types.FunctionCall(id=call.id, name=name, args={}))
        if result := part.function_response:
            tool = result.name if event.author == "user" else "withheld"
            answer = types.FunctionResponse(id=result.id, name=tool, response={"error": WITHHELD})
            return types.Part(function_response=answer)
        return types.Part(text=WITHHELD, thought=part.thought)

    kept = {"id", "invocation_id", "author", "branch", "timestamp", "partial", "isolation_scope"}
    copied = Event(node_info=event.node_info, **{name: getattr(event, name) for name in kept})
    copied.actions.transfer_to_agent = event.actions.transfer_to_agent
    copied.actions.rewind_before_invocation_id = event.actions.rewind_before_invocation_id
    if event.content:
        parts = [blank(part) for part in event.content.parts or []]
        copied.content = types.Content(role=event.content.role, parts=parts)
    return copied


def is_stand_in(event: Event, context: ToolContext) -> bool:
    """Says whether the guard gave this answer for the context's agent, in this invocation."""
    is_here = (event.author, event.invocation_id) == (context.agent_name, context.invocation_id)
    return is_here and (event.custom_metadata or {}).get("cordon") == "cut_off"


def is_called_by_stand_in(context: ToolContext) -> bool:
    own = (e for e in reversed(context.session.events) if e.author == context.agent_name)
    return (last := next(own, None)) is not None and is_stand_in(last, context)


def cordon_error_in(error: BaseException | None) -> CordonError | None:
    """ADK wraps a plugin's error in a RuntimeError, and those of parallel agents in a group."""
    if error is None or isinstance(error, CordonError):
        return error
    inner = [error.__cause__, *getattr(error, "exceptions", ())]
    return next(filter(None, map(cordon_error_in, inner)), None)


def refuse(what: str, cure: str) -> NoReturn:
    raise Unsupported(f"Cordon cannot guard {what}: {cure}")


def refusing(service: Any, what: str) -> Any:
    """Gives a service that raises on any use."""

    async def use(*_: object, **__: object) -> None:
        refuse(what, "keep it in the session's state, or behind a shared tool server")

    return type("Refusing", (service,), dict.fromkeys(service.__abstractmethods__, use))()


def check_runner(runner: Runner) -> None:
    if not isinstance(runner, Runner):
        raise TypeError("guard takes a Runner, such as InMemoryRunner(agent)")
    hooks = [name for name in vars(Guard) if name.endswith("_callback")]
    need_hooks("google-adk", BasePlugin, *hooks)
    need_hooks("google-adk", LlmAgent, "_llm_flow", "_run_async_impl", "clone")
    need_hooks("google-adk", State({}, {}), "_value")
    steps = LlmAgent(name="sample")._llm_flow.request_processors
    flow = type("request_processors", (), {getattr(step, "name", ""): step for step in steps})
    need_hooks("google-adk", flow, *SCREENED_STEPS)
    if runner.app.events_compaction_config:
        refuse("compaction, whose summary has no author", "leave out events_compaction_config")
    for plugin in runner.plugin_manager.plugins:
        if isinstance(plugin, Guard):
            raise Unsupported("this Runner is guarded already")
        instruction = getattr(plugin, "global_instruction", None) or ""
        if not isinstance(instruction, str) or "{" in instruction:
            refuse("state in a plugin's global instruction", "put it in the agents' instructions")


def check_agent(agent: object) -> None:
    kinds: list[Any] = [LlmAgent, SequentialAgent, ParallelAgent, LoopAgent]
    name = getattr(agent, "name", None)
    if getattr(type(agent), "_run_async_impl", None) not in [k._run_async_impl for k in kinds]:
        refuse(
            f"{name!r}, a {type(agent).__name__}",
            "use LlmAgent, SequentialAgent, ParallelAgent and LoopAgent, and call a remote agent "
            "from a function tool",
        )
    if not isinstance(agent, LlmAgent):
        return
    if agent.mode not in (None, "chat"):
        refuse(f"{name!r} in the mode {agent.mode!r}", "use an AgentTool")
    if agent.code_executor:
        refuse(f"the code executor of {name!r}", "run code in a function tool")
    for tool in agent.tools:
        if type(tool) is not AgentTool:
            check_tool(tool)
        elif not tool.include_plugins:
            refuse(f"the AgentTool {tool.name!r} without plugins", "leave out include_plugins")


def check_tool(tool: Any) -> None:
    name = getattr(tool, "name", type(tool).__name__)
    if isinstance(tool, AgentTool) or type(tool).__name__ == "NodeTool":
        refuse(f"the agent in the tool {name!r}", "list a plain AgentTool in the agent's tools")
    if isinstance(tool, BaseTool | BaseToolset):
        hook = type(tool).process_llm_request
        is_plain = hook in (BaseTool.process_llm_request, BaseToolset.process_llm_request)
        if not is_plain and hook.__qualname__ not in HARMLESS_TOOLS:
            refuse(
                f"the tool {name!r}, which runs at the provider or writes into the prompt",
                "use a function tool",
            )


def check_input(message: types.Content | None, config: Any) -> None:
    if message and message.role == "model":
        refuse("a model's words as the application's message", "continue the session instead")
    if config and config.support_cfc:
        refuse("support_cfc, which is live mode", "leave it out")
    if config and config.model_input_context:
        refuse("model_input_context", "pass it as state_delta, and name it in an instruction")
