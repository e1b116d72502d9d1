"""Guards what belongs to the whole team: its end, its selector, its runs and its state."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from autogen_agentchat.base import TerminationCondition
from autogen_agentchat.messages import (
    BaseChatMessage,
    StopMessage,
    TextMessage,
)
from autogen_agentchat.teams import SelectorGroupChat
from autogen_agentchat.teams._group_chat._selector_group_chat import SelectorGroupChatManager
from autogen_core.model_context import (
    UnboundedChatCompletionContext,
)

from .. import Unsupported
from ._chat import SELECTOR, ChatState, Context, Event, GroupChat

# A chat without max_turns ends once this many of one agent's turns in a row are withheld.
MOST_LOST_TURNS = 10


class Stop(TerminationCondition):
    """Ends a chat when Cordon fails, or when it may be waiting for words that cannot come."""

    def __init__(self, chat: ChatState, bounded: bool) -> None:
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


def guard_selector(team: SelectorGroupChat, chat: ChatState) -> None:
    """The selector is a member: it is shown the transcript, and its choice is a hop."""
    trimmer = team._model_context or UnboundedChatCompletionContext()
    team._model_context = Context(chat, SELECTOR, trimmer)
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


def guard_runs(team: GroupChat, chat: ChatState) -> None:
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
