"""Guards a group chat of AutoGen AgentChat.

Each agent is replaced by a `_Member`, which runs a copy of it. What a member publishes has been
handed to the principal, so results, streams and termination conditions need no filter of their own.
What a model reads is judged by its `_Context`, which AutoGen consults before each call.
"""

import asyncio
import copy
import json
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from itertools import permutations
from typing import Any, Literal, TypeVar

from autogen_agentchat.agents import AssistantAgent, BaseChatAgent
from autogen_agentchat.base import ChatAgent, Handoff, Response, Team, TerminationCondition
from autogen_agentchat.messages import (
    BaseAgentEvent,
    BaseChatMessage,
    BaseTextChatMessage,
    HandoffMessage,
    ModelClientStreamingChunkEvent,
    StopMessage,
    TextMessage,
)
from autogen_agentchat.teams import RoundRobinGroupChat, SelectorGroupChat, Swarm
from autogen_agentchat.teams._group_chat._selector_group_chat import SelectorGroupChatManager
from autogen_agentchat.tools import AgentTool, TeamTool
from autogen_core import CancellationToken
from autogen_core.model_context import (
    BufferedChatCompletionContext,
    ChatCompletionContext,
    HeadAndTailChatCompletionContext,
    TokenLimitedChatCompletionContext,
    UnboundedChatCompletionContext,
)
from autogen_core.models import (
    AssistantMessage,
    FunctionExecutionResultMessage,
    LLMMessage,
    RequestUsage,
    UserMessage,
)
from autogen_core.tools import FunctionTool, TextResultContent, ToolResult, ToolSchema, Workbench
from pydantic import BaseModel

from .._client import Client
from .._run import Run
from . import WITHHELD, Harness, Said, Unsupported, need_hooks

__all__ = ["WithheldMessage", "guard"]

T = TypeVar("T")
GroupChat = RoundRobinGroupChat | SelectorGroupChat | Swarm
Chat = TypeVar("Chat", bound=GroupChat)
Event = BaseAgentEvent | BaseChatMessage

PACKAGE = "autogen-agentchat"
SELECTOR = "selector"
# In a swarm, an agent keeps the turn until this many of its handoffs in a row are refused.
MOST_REFUSED_HANDOFFS = 3
# A chat without max_turns ends once this many of one agent's turns in a row are withheld.
MOST_LOST_TURNS = 10
# These only leave messages out. Another context could rewrite them, and so hide their authors.
CONTEXTS = (
    UnboundedChatCompletionContext,
    BufferedChatCompletionContext,
    HeadAndTailChatCompletionContext,
    TokenLimitedChatCompletionContext,
)
NOT_WORDS = {"id", "type", "source", "target", "created_at", "models_usage", "format_string"}


class WithheldMessage(BaseTextChatMessage):
    """Stands for a turn that Cordon withheld. It is no TextMessage, since one may end a chat."""

    content: str = WITHHELD
    type: Literal["WithheldMessage"] = "WithheldMessage"


def guard(team: Chat, on: Client | Run, **settings: object) -> tuple[Chat, Run]:
    """Guards a new team in place, and gives it with its run. `settings` are members of the run.

    The team gets copies of its agents, so the originals stay as they were, and unguarded.
    """
    agents = _check_team(team)
    names = [agent.name for agent in agents]
    everyone = [*names, SELECTOR] if isinstance(team, SelectorGroupChat) else names
    # Every message goes to the whole chat, even in a swarm.
    harness = Harness(on, everyone, list(permutations(everyone, 2)), settings=settings)
    chat = _Chat(harness, names, isinstance(team, Swarm))
    chat.members = [_Member(chat, agent) for agent in agents]
    team._participants = list(chat.members)
    team._message_factory.register(WithheldMessage)
    stop, own = _Stop(chat, bounded=team._max_turns is not None), team._termination_condition
    team._termination_condition = stop if own is None else own | stop
    if isinstance(team, SelectorGroupChat):
        _guard_selector(team, chat)
    _guard_runs(team, chat)
    return team, harness.run


def _check_team(team: GroupChat) -> list[AssistantAgent]:
    """Gives the team's agents, or raises if it has a channel that Cordon would not see."""
    if type(team) not in (RoundRobinGroupChat, SelectorGroupChat, Swarm):
        raise Unsupported(
            f"Cordon cannot guard a {type(team).__name__}: "
            "use a RoundRobinGroupChat, a SelectorGroupChat or a Swarm"
        )
    need_hooks(PACKAGE, team, "_participants", "_message_factory", "_termination_condition")
    need_hooks(PACKAGE, team, "_max_turns", "_initialized", "_is_running", "_embedded_runtime")
    if any(isinstance(agent, _Member) for agent in team._participants):
        raise Unsupported("this team is guarded already: make a new one for another run")
    if team._initialized:
        raise Unsupported("this team has been used: guard it before you run it or load its state")
    if not team._embedded_runtime:
        raise Unsupported("others can publish to the chat through its runtime: leave out runtime=")
    agents = [_check_agent(agent) for agent in team._participants]
    contexts = [_check_context(agent.name, agent._model_context) for agent in agents]
    if isinstance(team, SelectorGroupChat):
        need_hooks(PACKAGE, team, "_model_context", "_create_group_chat_manager_factory")
        need_hooks(PACKAGE, team, "_model_client_streaming", "_emit_team_events")
        need_hooks(PACKAGE, SelectorGroupChatManager, "_select_speaker")
        if team._model_client_streaming and team._emit_team_events:
            raise Unsupported(
                "the selector's words would be streamed unjudged: "
                "turn off model_client_streaming or emit_team_events"
            )
        if team._model_context is not None:
            contexts.append(_check_context(SELECTOR, team._model_context))
    if len(set(map(id, contexts))) < len(contexts):
        raise Unsupported("two members share a model_context: give each its own")
    return agents


def _check_agent(agent: ChatAgent | Team) -> AssistantAgent:
    if type(agent) is not AssistantAgent:
        raise Unsupported(
            f"Cordon cannot see inside {agent.name!r}, a {type(agent).__name__}: "
            "use AssistantAgents, and give them any other work as tools"
        )
    need_hooks(PACKAGE, agent, "on_messages_stream", "_model_context", "_memory")
    need_hooks(PACKAGE, agent, "_workbench", "_handoffs", "_handoff_tools")
    if agent._memory:
        raise Unsupported(
            f"Cordon cannot see who writes the memory of {agent.name!r}: "
            "leave out memory=, and offer it as a shared tool server"
        )
    for tool in (
        tool for bench in agent._workbench for tool in getattr(bench, "_tools", None) or ()
    ):
        if isinstance(tool, AgentTool | TeamTool):
            raise Unsupported(
                f"Cordon cannot see inside the tool {tool.name!r}: make its agents participants"
            )
    if any(type(handoff) is not Handoff for handoff in agent._handoffs.values()):
        raise Unsupported(f"a handoff of {agent.name!r} may run code unasked: use a plain Handoff")
    return agent


def _check_context(owner: str, context: ChatCompletionContext) -> ChatCompletionContext:
    if type(context) not in CONTEXTS:
        raise Unsupported(f"the model_context of {owner!r} may hide authors: use one of AutoGen's")
    need_hooks(PACKAGE, context, "_messages")
    if context._messages:
        raise Unsupported(
            f"the model_context of {owner!r} has messages of unknown origin: "
            "start it empty, and put examples in the system_message"
        )
    return context


def _words(message: BaseModel) -> str:
    """All of a message that its author chose. Plain text stays plain, so that it can vouch."""
    fields = message.model_dump(exclude=NOT_WORDS)
    content = fields.pop("content", "")
    parts = [*(content if isinstance(content, list) else [content]), *filter(None, fields.values())]
    return "\n".join(
        part if isinstance(part, str) else json.dumps(part, ensure_ascii=False, default=str)
        for part in parts
    )


class _Chat:
    """What the parts of one guarded team share."""

    def __init__(self, harness: Harness, names: list[str], is_swarm: bool) -> None:
        self.harness, self.names, self.is_swarm = harness, names, is_swarm
        self.members: list[_Member] = []
        self.turns: Counter[str] = Counter()
        self.lost_turns: Counter[str] = Counter()  # By agent: how many in a row.
        # AutoGen hangs if a tool raises, and turns other errors into text. So the first error of
        # Cordon's is kept here: it stops every later step, and the application gets it.
        self.failure: Exception | None = None

    async def consult(self, question: Callable[..., T], *arguments: object) -> T:
        if self.failure:
            raise self.failure
        try:
            return await asyncio.to_thread(question, *arguments)
        except Exception as error:
            self.failure = self.failure or error
            raise

    async def hand(self, author: str, receiver: str, text: str) -> str | None:
        """Gives the refusal, if any. No verdict counts as one, and the run ends soon after."""
        try:
            return await self.consult(self.harness.hand, author, receiver, text)
        except Exception:
            return WITHHELD

    def author(self, source: str) -> str | None:
        """AutoGen or the application sets a message's source, and no model can."""
        if source in self.names:
            return source
        return self.harness.principal if source in (self.harness.principal, "user") else None

    async def show(self, receiver: str, messages: Sequence[LLMMessage]) -> list[LLMMessage]:
        """The messages as the receiver may see them. Calls stay or go with their results."""
        groups: list[tuple[str | None, list[LLMMessage]]] = []
        caller = None
        for message in messages:
            if caller and isinstance(message, FunctionExecutionResultMessage):
                groups[-1][1].append(message)
            elif isinstance(message, UserMessage | AssistantMessage):
                groups.append((self.author(message.source), [message]))
            else:
                groups.append((None, [message]))
            is_agents = isinstance(message, AssistantMessage) and message.source in self.names
            caller = is_agents and isinstance(message.content, list)
        texts = [Said(who, "\n".join(map(_words, group))) for who, group in groups if who]
        allowed = iter(await self.consult(self.harness.show, receiver, texts))
        shown: list[LLMMessage] = []
        for who, group in groups:
            notice = UserMessage(content=WITHHELD, source=who or "unknown")
            shown += group if who and next(allowed) else [notice]
        return shown


class _Context(ChatCompletionContext):
    """Keeps a model's whole history, and gives out what Cordon allows at that moment."""

    def __init__(self, chat: _Chat, owner: str, trimmer: ChatCompletionContext) -> None:
        super().__init__()
        self._chat, self._owner, self._trimmer = chat, owner, trimmer

    async def get_messages(self) -> list[LLMMessage]:
        # Trimming comes second, since a result's author is known only from the call before it.
        trimmer = copy.copy(self._trimmer)
        trimmer._messages = await self._chat.show(self._owner, self._messages)
        return await trimmer.get_messages()

    async def save_state(self) -> Mapping[str, Any]:
        shown = await self._chat.show(self._chat.harness.principal, self._messages)
        return await UnboundedChatCompletionContext(shown).save_state()


class _Tools(Workbench):
    """Asks before each call of a workbench, and shows its result."""

    def __init__(self, chat: _Chat, agent: str, bench: Workbench) -> None:
        self._chat, self._agent, self._bench = chat, agent, bench

    async def call_tool(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        cancellation_token: CancellationToken | None = None,
        call_id: str | None = None,
    ) -> ToolResult:
        def error(text: str) -> ToolResult:
            return ToolResult(name=name, result=[TextResultContent(content=text)], is_error=True)

        chat, arguments = self._chat, arguments or {}
        if not isinstance(arguments, Mapping):
            return error("Error: the arguments must be a JSON object.")
        try:
            call = await chat.consult(chat.harness.ask, self._agent, name, arguments)
            if call.refusal:
                return error(call.refusal)
            try:
                result = await self._bench.call_tool(name, arguments, cancellation_token, call_id)
            except Exception as raised:
                result = error(f"Error: {raised}")
            withheld = await chat.consult(chat.harness.answer, call, result.to_text())
            return error(withheld) if withheld else result
        except Exception:
            return error("Cordon gave no verdict on this call or its result.")

    async def list_tools(self) -> list[ToolSchema]:
        return await self._bench.list_tools()

    async def start(self) -> None:
        await self._bench.start()

    async def stop(self) -> None:
        await self._bench.stop()

    async def reset(self) -> None:
        await self._bench.reset()

    async def save_state(self) -> Mapping[str, Any]:
        return await self._bench.save_state()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await self._bench.load_state(state)


class _HandoffTool(FunctionTool):
    """A handoff is a hop. One to a name outside the team goes to the application."""

    def __init__(self, chat: _Chat, agent: str, handoff: Handoff) -> None:
        target = handoff.target if handoff.target in chat.names else chat.harness.principal

        async def hop() -> str:
            return await chat.hand(agent, target, handoff.message) or handoff.message

        super().__init__(hop, handoff.description, name=handoff.name, strict=True)

    async def run_json(
        self,
        args: Mapping[str, Any],
        cancellation_token: CancellationToken,
        call_id: str | None = None,
    ) -> object:
        # A handoff has no arguments, and malformed ones would hang the chat.
        return await super().run_json({}, cancellation_token, call_id)


class _Member(BaseChatAgent):
    """Takes an agent's place in the chat, and publishes only what the principal may have."""

    def __init__(self, chat: _Chat, agent: AssistantAgent) -> None:
        super().__init__(agent.name, agent.description)
        self._chat, self._agent = chat, copy.copy(agent)
        self._handoffs = list(agent._handoffs.values())
        self._agent._model_context = _Context(chat, self.name, agent._model_context)
        self._agent._workbench = [_Tools(chat, self.name, bench) for bench in agent._workbench]
        self._agent._handoff_tools = [_HandoffTool(chat, self.name, h) for h in self._handoffs]
        # By id: messages that the principal was refused. This agent's own edges may allow them.
        self.unpublished: dict[str, BaseChatMessage] = {}

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        return [*self._agent.produced_message_types, WithheldMessage]

    async def on_messages(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> Response:
        items = [item async for item in self.on_messages_stream(messages, cancellation_token)]
        return next(item for item in items if isinstance(item, Response))

    async def on_messages_stream(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> AsyncGenerator[Event | Response, None]:
        chat = self._chat
        chat.turns[self.name] += 1
        heard = [self.unpublished.pop(message.id, message) for message in messages]
        chunks: list[ModelClientStreamingChunkEvent] = []
        published: list[Event] = []
        usage = RequestUsage(prompt_tokens=0, completion_tokens=0)
        last: BaseChatMessage | None = None
        passed = False
        try:
            async for item in self._agent.on_messages_stream(heard, cancellation_token):
                if isinstance(item, ModelClientStreamingChunkEvent):
                    chunks.append(item)
                    continue
                event = item.chat_message if isinstance(item, Response) else item
                if event.models_usage:
                    usage.prompt_tokens += event.models_usage.prompt_tokens
                    usage.completion_tokens += event.models_usage.completion_tokens
                text, streamed = _words(event), "".join(chunk.content for chunk in chunks)
                passed = await self._tell(text if streamed in text else f"{streamed}\n{text}")
                for chunk in chunks if passed else ():
                    yield chunk
                chunks = []
                if isinstance(item, Response):
                    last = item.chat_message
                elif passed:
                    published.append(item)
                    yield item
        except Exception as error:
            # An error may quote the model, which must not end the chat that way if it is isolated.
            if await self._tell(str(error)):
                raise
            passed = False
        if last and passed and not self._is_refused_handoff(last):
            chat.lost_turns[self.name] = 0
            yield Response(chat_message=last, inner_messages=published)
        else:
            yield Response(chat_message=self._stand_in(last, passed, usage))

    async def _tell(self, text: str) -> bool:
        return await self._chat.hand(self.name, self._chat.harness.principal, text) is None

    def _is_refused_handoff(self, message: BaseChatMessage | None) -> bool:
        """A handoff's content is its tool's answer, so after a refusal it is not the usual one."""
        usual = [handoff.message for handoff in self._handoffs]
        return isinstance(message, HandoffMessage) and message.content not in usual

    def _stand_in(
        self, message: BaseChatMessage | None, told: bool, usage: RequestUsage
    ) -> BaseChatMessage:
        """What is published for a lost turn. In a swarm it also says who goes next."""
        chat = self._chat
        chat.lost_turns[self.name] += 1
        if self._is_refused_handoff(message):
            message = None
        target = None
        if isinstance(message, HandoffMessage) and message.target in chat.names:
            target = message.target
        elif chat.is_swarm and (not told or chat.lost_turns[self.name] >= MOST_REFUSED_HANDOFFS):
            # The agent has no say in this choice.
            others = [h.target for h in self._handoffs if h.target in chat.names] + chat.names
            others = [name for name in others if name != self.name]
            target = min(others, key=lambda name: chat.lost_turns[name], default=None)
        stand_in: BaseChatMessage = WithheldMessage(source=self.name)
        if target:
            stand_in = HandoffMessage(source=self.name, target=target, content=WITHHELD)
        stand_in.models_usage = usage
        for member in chat.members:
            if message and member is not self:
                member.unpublished[stand_in.id] = message
        return stand_in

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        self.unpublished.clear()
        await self._agent.on_reset(cancellation_token)

    async def save_state(self) -> Mapping[str, Any]:
        return await self._agent.save_state()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        self.unpublished.clear()
        await self._agent.load_state(state)


class _Stop(TerminationCondition):
    """Ends a chat when Cordon fails, or when it may be waiting for words that cannot come."""

    def __init__(self, chat: _Chat, bounded: bool) -> None:
        self._chat, self._bounded = chat, bounded

    @property
    def terminated(self) -> bool:
        return False  # AutoGen resets a condition as soon as it is met.

    async def __call__(self, messages: Sequence[Event]) -> StopMessage | None:
        if self._chat.failure:
            return StopMessage(content="Cordon gave no verdict", source="Cordon")
        for name, lost in self._chat.lost_turns.items():
            if lost >= MOST_LOST_TURNS and not self._bounded:
                reason = f"Cordon withheld {lost} turns of {name} in a row"
                return StopMessage(content=reason, source="Cordon")
        return None

    async def reset(self) -> None:
        self._chat.lost_turns.clear()


def _guard_selector(team: SelectorGroupChat, chat: _Chat) -> None:
    """The selector is a member: it is shown the transcript, and its choice is a hop."""
    trimmer = team._model_context or UnboundedChatCompletionContext()
    team._model_context = _Context(chat, SELECTOR, trimmer)
    make_factory: Callable[..., Any] = team._create_group_chat_manager_factory

    def guarded(manager: SelectorGroupChatManager) -> SelectorGroupChatManager:
        select = manager._select_speaker

        async def choose(roles: str, candidates: list[str], attempts: int) -> str:
            try:
                name: str = await select(roles, candidates, attempts)
                if await chat.hand(SELECTOR, name, name) is None:
                    return name
            except Exception:
                if not chat.failure:
                    raise
            return min(candidates, key=lambda name: chat.turns[name])

        vars(manager).update(_select_speaker=choose)
        return manager

    def factory(**parts: object) -> Callable[[], SelectorGroupChatManager]:
        return lambda: guarded(make_factory(**parts)())

    vars(team).update(_create_group_chat_manager_factory=factory)


def _guard_runs(team: GroupChat, chat: _Chat) -> None:
    """Checks the origin of what the application puts in, and gives it Cordon's own errors."""
    run_stream: Callable[..., AsyncGenerator[object, None]] = team.run_stream
    save_state, load_state = team.save_state, team.load_state
    harness = chat.harness

    def begin() -> None:
        if not team._is_running:
            chat.failure = None

    async def guarded_run_stream(
        *, task: object = None, **options: object
    ) -> AsyncGenerator[object, None]:
        if isinstance(task, str):
            task = TextMessage(content=task, source=harness.principal)
        for message in task if isinstance(task, list) else [task]:
            if isinstance(message, BaseChatMessage) and not chat.author(message.source):
                raise Unsupported(
                    f"the task has a message from {message.source!r}, who is not in the team: "
                    f"if the application wrote it, give it the source {harness.principal!r}"
                )
        begin()
        async with aclosing(run_stream(task=task, **options)) as stream:
            async for item in stream:
                if not chat.failure:
                    yield item
        if chat.failure:
            raise chat.failure

    async def guarded_save_state() -> Mapping[str, Any]:
        begin()
        stamp = {"run": harness.run.id, "principal": harness.principal, "agents": chat.names[:]}
        return {**await save_state(), "cordon": stamp}

    async def guarded_load_state(state: Mapping[str, Any]) -> None:
        stamp = state.get("cordon", {})
        if (stamp.get("principal"), stamp.get("agents")) != (harness.principal, chat.names):
            raise Unsupported(
                "this state's authors are unknown: load one that a guarded team of the same "
                "members has saved"
            )
        # This run does not know what the agents read in another, so that counts as a tool's result.
        for name in chat.names if stamp.get("run") != harness.run.id else ():
            call = await asyncio.to_thread(harness.ask, name, "load_state", {})
            if call.refusal:
                raise Unsupported(f"Cordon refused {name!r} the tool load_state: start afresh")
        await load_state(state)

    # AutoGen's `run` calls `run_stream`.
    vars(team).update(
        run_stream=guarded_run_stream, save_state=guarded_save_state, load_state=guarded_load_state
    )
