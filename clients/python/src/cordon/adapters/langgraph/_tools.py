"""Asks before each tool runs, and shows its result. A handoff is a hop instead."""

# ruff: noqa: ANN401 (A graph's states, updates and events are of any type.)

import asyncio
import copy
from dataclasses import replace
from typing import Any

from langchain_core.messages import (
    BaseMessage,
    ToolMessage,
)
from langgraph.errors import GraphBubbleUp

from ..._errors import CordonError
from .._harness import Call
from .._text import as_text
from ._messages import AUTHOR, identity, map_transcripts, text_of
from ._store import StoreRefused
from ._transcript import Transcript, View

HANDOFF = "__handoff_destination"


class ToolCall:
    """One call of a tool, after every middleware has had its say on the arguments."""

    def __init__(self, transcript: Transcript, agent: str, request: Any) -> None:
        self.harness, self.agent, self.request = transcript.harness, agent, request
        self.view = View(transcript, agent)
        self.call: Call | None = None

    def ask(self) -> ToolMessage | None:
        """Gives the answer to a refused call. An allowed one gets its agent's view of the state."""
        request, asked = self.request, self.request.tool_call
        if receiver := (getattr(request.tool, "metadata", None) or {}).get(HANDOFF):
            text = as_text({asked["name"]: asked["args"]})
            refusal = self.harness.hand(self.agent, receiver, text)
        elif request.tool is None:
            return None  # Nothing runs, and LangGraph tells the model which tools it has.
        else:
            self.call = self.harness.ask(self.agent, request.tool.name, asked["args"])
            refusal = self.call.refusal
        if refusal:
            return self.error(refusal)
        state = map_transcripts(request.runtime.state, self.view.show)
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
            said.extend(text_of(m) for m in messages if identity(m) not in self.view.originals)
            return self.view.mark(messages)

        parts = [
            mark([part])[0] if isinstance(part, BaseMessage) else map_transcripts(part, mark)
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
        if isinstance(error, StoreRefused):
            return self.error(str(error))
        if instead := instead or self.harness.hand(self.agent, self.harness.principal, str(error)):
            return self.error(instead)
        raise error


def guard_tools(transcript: Transcript, agent: str, tools: Any) -> Any:
    def execute(request: Any, *rest: Any) -> Any:
        call = ToolCall(transcript, agent, request)
        if refusal := call.ask():
            return refusal
        try:
            result = tools._execute_tool_sync(call.request, *rest)
        except Exception as error:
            return call.failed(error)
        return call.answer(result)

    async def aexecute(request: Any, *rest: Any) -> Any:
        call = ToolCall(transcript, agent, request)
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
