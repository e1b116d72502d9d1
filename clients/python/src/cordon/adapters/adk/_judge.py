"""Finds the author of a text, and asks whether a receiver may have it."""

from collections.abc import Sequence
from contextvars import ContextVar

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.events import Event

from .. import Harness, Said
from .._harness import NOBODY
from ._events import words_of
from ._state import STORE


class Judge:
    """What the parts of one guarded Runner share."""

    def __init__(self, harness: Harness) -> None:
        self.harness = harness
        # Inside an AgentTool, this holds the calling agent and the events so far.
        self.visit: ContextVar[tuple[str, list[Event]] | None] = ContextVar("visit", default=None)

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
