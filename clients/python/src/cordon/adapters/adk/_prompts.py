"""Builds an agent's prompt from only what Cordon lets it see."""

# ruff: noqa: ANN401 (ADK's state and its tools' results are of any type.)

import uuid
from asyncio import to_thread
from collections.abc import AsyncGenerator
from functools import cache
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.sessions import Session
from google.genai import types

from .. import WITHHELD, Said
from .._harness import NOBODY
from ._checks import SCREENED_STEPS, refuse
from ._events import texts_in, withheld
from ._judge import Judge
from ._plugin import Guard
from ._state import WatchedState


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
        session = await view(plugin.judge, self.step, context)
        async for event in self.step.run_async(
            context.model_copy(update={"session": session}), request
        ):
            yield event


async def view(judge: Judge, step: Any, context: InvocationContext) -> Session:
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
    trial = LlmRequest()
    sample = session.model_copy(update={"events": marked, "state": state})
    async for _ in step.run_async(context.model_copy(update={"session": sample}), trial):
        pass
    pieces = "".join(texts_in(trial)).split(tag)[1:]
    used: dict[int | str, Said] = {
        i: judge.said(events[i]) for i in (int(piece.partition(";")[0]) for piece in pieces)
    }
    used.update(state.read.items())
    verdicts = await to_thread(judge.passes, agent, list(used.values()))
    shown = {place for place, ok in zip(used, verdicts, strict=True) if ok}
    for i in foreign - shown:
        events[i] = withheld(events[i])
    values = {key: values[key] if key in shown else WITHHELD for key in state}
    return session.model_copy(update={"events": events, "state": values})


def tagged(event: Event, tag: str) -> Event:
    """Gives an event of the same shape, which a prompt shows as the tag."""
    blank = withheld(event)
    if blank.content and blank.content.parts:
        blank.content.parts.append(types.Part(text=tag))
    return blank
