"""Finds the author of each message, and gives a model only those that Cordon allows."""

import asyncio
import copy
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from autogen_agentchat.messages import (
    BaseAgentEvent,
    BaseChatMessage,
)
from autogen_agentchat.teams import RoundRobinGroupChat, SelectorGroupChat, Swarm
from autogen_core.model_context import (
    ChatCompletionContext,
    UnboundedChatCompletionContext,
)
from autogen_core.models import (
    AssistantMessage,
    FunctionExecutionResultMessage,
    LLMMessage,
    UserMessage,
)
from pydantic import BaseModel

from .. import WITHHELD, Harness, Said
from .._text import as_text

T = TypeVar("T")
GroupChat = RoundRobinGroupChat | SelectorGroupChat | Swarm
Event = BaseAgentEvent | BaseChatMessage
SELECTOR = "selector"
NOT_WORDS = {"id", "type", "source", "target", "created_at", "models_usage", "format_string"}


def words_of(message: BaseModel) -> str:
    """All of a message that its author chose. Plain text stays plain, so that it can vouch."""
    fields = message.model_dump(exclude=NOT_WORDS)
    content = fields.pop("content", "")
    parts = [*(content if isinstance(content, list) else [content]), *filter(None, fields.values())]
    return "\n".join(map(as_text, parts))


class ChatState:
    """What the parts of one guarded team share."""

    def __init__(self, harness: Harness, names: list[str], is_swarm: bool) -> None:
        self.harness, self.names, self.is_swarm = harness, names, is_swarm
        # By agent and id: messages that the principal was refused, but the agent's edges may allow.
        self.unpublished: dict[str, dict[str, BaseChatMessage]] = {name: {} for name in names}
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
        texts = [Said(who, "\n".join(map(words_of, group))) for who, group in groups if who]
        allowed = iter(await self.consult(self.harness.show, receiver, texts))
        shown: list[LLMMessage] = []
        for who, group in groups:
            notice = UserMessage(content=WITHHELD, source=who or "unknown")
            shown += group if who and next(allowed) else [notice]
        return shown


class Context(ChatCompletionContext):
    """Keeps a model's whole history, and gives out what Cordon allows at that moment."""

    def __init__(self, chat: ChatState, owner: str, trimmer: ChatCompletionContext) -> None:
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
