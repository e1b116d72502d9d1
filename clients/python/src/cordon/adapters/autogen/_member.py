"""Takes an agent's turns, and stands in for those that Cordon withholds."""

import copy
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any, Literal

from autogen_agentchat.agents import AssistantAgent, BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import (
    BaseChatMessage,
    BaseTextChatMessage,
    HandoffMessage,
    ModelClientStreamingChunkEvent,
)
from autogen_core import CancellationToken
from autogen_core.models import (
    RequestUsage,
)

from .. import WITHHELD
from ._chat import ChatState, Context, Event, words_of
from ._tools import HandoffTool, Tools

# In a swarm, an agent keeps the turn until this many of its handoffs in a row are refused.
MOST_REFUSED_HANDOFFS = 3


class WithheldMessage(BaseTextChatMessage):
    """Stands for a turn that Cordon withheld. It is no TextMessage, since one may end a chat."""

    content: str = WITHHELD
    type: Literal["WithheldMessage"] = "WithheldMessage"


class Member(BaseChatAgent):
    """Takes an agent's place in the chat, and publishes only what the principal may have."""

    def __init__(self, chat: ChatState, agent: AssistantAgent) -> None:
        super().__init__(agent.name, agent.description)
        self._chat, self._agent = chat, copy.copy(agent)
        self._handoffs = list(agent._handoffs.values())
        self._agent._model_context = Context(chat, self.name, agent._model_context)
        self._agent._workbench = [Tools(chat, self.name, bench) for bench in agent._workbench]
        self._agent._handoff_tools = [HandoffTool(chat, self.name, h) for h in self._handoffs]
        self.unpublished = chat.unpublished[self.name]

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
                text, streamed = words_of(event), "".join(chunk.content for chunk in chunks)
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
        for name in chat.names:
            if message and name != self.name:
                chat.unpublished[name][stand_in.id] = message
        return stand_in

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        self.unpublished.clear()
        await self._agent.on_reset(cancellation_token)

    async def save_state(self) -> Mapping[str, Any]:
        return await self._agent.save_state()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        self.unpublished.clear()
        await self._agent.load_state(state)
