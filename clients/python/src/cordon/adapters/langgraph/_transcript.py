"""Knows who wrote each message, and asks Cordon before anyone else sees it."""

# ruff: noqa: ANN401 (A graph's states, updates and events are of any type.)

from typing import Any

from langchain_core.messages import (
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
)

from .._harness import NOBODY, WITHHELD, Harness, Said
from .._text import Recent, as_text, digest
from ._messages import author_of, identity, map_transcripts, marked, text_of, withhold


class Transcript:
    """Marks messages with their authors, and shows each receiver what it may see."""

    def __init__(self, harness: Harness, agents: list[str], alone: str | None) -> None:
        self.harness, self.agents, self.alone = harness, agents, alone
        # A text stays with whoever said it first, even if it comes back as an unmarked prompt.
        self._first_authors: Recent[str] = Recent()

    def mark(self, message: BaseMessage, agent: str) -> BaseMessage:
        for text in text_of(message), message.text:
            self._first_authors.setdefault(digest(text), agent)
        return marked(message, agent)

    def enter(self, value: Any) -> Any:
        """Marks the application's input. Only its new user and system messages are its own."""

        def mark(message: BaseMessage) -> BaseMessage:
            if author_of(message) is None and isinstance(message, HumanMessage | SystemMessage):
                key = digest(text_of(message))
                return marked(message, self._first_authors.setdefault(key, self.harness.principal))
            return message

        return map_transcripts(value, lambda messages: [mark(m) for m in messages])

    def show(self, receiver: str, messages: list[BaseMessage]) -> list[BaseMessage]:
        members = [self.harness.principal, *self.agents]
        known = [Said(author_of(m), text_of(m)) for m in messages if author_of(m) in members]
        verdicts = iter(self.harness.show(receiver, known))
        allowed = [next(verdicts) if author_of(m) in members else False for m in messages]
        shown = zip(messages, withhold(messages, allowed), strict=True)
        return [old if isinstance(old, RemoveMessage) else new for old, new in shown]

    def isolated(self) -> list[str]:
        return list(self.harness.run.state()["isolated"])

    def give(self, owner: str | None, value: Any) -> Any:
        """Hands the application a value that is no message."""
        if owner and self.harness.show(self.harness.principal, [Said(owner, as_text(value))])[0]:
            return value
        return WITHHELD


class View:
    """What one step of an agent was given. It tells new words from those that it passes on."""

    def __init__(self, transcript: Transcript, agent: str) -> None:
        self.transcript, self.agent = transcript, agent
        self.originals: dict[tuple[Any, ...], BaseMessage] = {}
        self.withheld = False

    def show(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        shown = self.transcript.show(self.agent, messages)
        # A message of unknown origin becomes nobody's, so that passing it on gives it no author.
        originals = (marked(m, NOBODY) if author_of(m) is None else m for m in messages)
        self.originals.update(zip(map(identity, shown), originals, strict=True))
        self.withheld |= any(author_of(message) == NOBODY for message in shown)
        return shown

    def mark(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        """A handoff writes back the transcript that it saw, so placeholders become originals."""
        found = ((self.originals.get(identity(m)), m) for m in messages)
        return [original or self.transcript.mark(m, self.agent) for original, m in found]
