"""Reads, marks and blanks LangChain's messages, wherever a state or a command holds them."""

# ruff: noqa: ANN401 (A graph's states, updates and events are of any type.)

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolMessage,
    convert_to_messages,
)
from langgraph.types import Command, Overwrite, Send

from .._harness import NOBODY, WITHHELD
from .._text import as_text, digest

AUTHOR = "cordon_author"  # This key of a message's response_metadata is never sent to a model.
TRANSCRIPTS = {"messages", "llm_input_messages"}
COUNTERS = {"remaining_steps", "is_last_step"}


def text_of(message: BaseMessage) -> str:
    """All that a message says."""
    blocks = [message.content] if isinstance(message.content, str) else message.content
    parts = [b["text"] if isinstance(b, dict) and set(b) == {"type", "text"} else b for b in blocks]
    more = ("tool_calls", "invalid_tool_calls", "additional_kwargs", "artifact")
    parts += [value for field in more if (value := getattr(message, field, None))]
    return "\n".join(map(as_text, parts))


def blank_id(call: str) -> str:
    """A model may choose the id of its call, so a withheld call gets another."""
    return digest(call).hex()[:32]


def author_of(message: BaseMessage) -> Any:
    return message.response_metadata.get(AUTHOR)


def marked(message: BaseMessage, author: str) -> BaseMessage:
    metadata = {**message.response_metadata, AUTHOR: author}
    return message.model_copy(update={"response_metadata": metadata})


def identity(message: BaseMessage) -> tuple[Any, ...]:
    return message.id, author_of(message), getattr(message, "tool_call_id", None), text_of(message)


def map_transcripts(value: Any, change: Callable[[list[BaseMessage]], list[BaseMessage]]) -> Any:
    """Copies a state, an update or a command, with each list of messages changed."""

    def transcript(messages: Any) -> Any:
        if isinstance(messages, Overwrite):
            return Overwrite(transcript(messages.value))
        return change(convert_to_messages(messages if isinstance(messages, list) else [messages]))

    again = partial(map_transcripts, change=change)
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


def withhold(messages: list[BaseMessage], allowed: list[bool]) -> list[BaseMessage]:
    """Copies the messages. One that is withheld keeps only its role and its place in a call."""
    shown = []
    open_calls: set[str] = set()
    hidden_calls: set[str] = set()
    for message, ok in zip(messages, allowed, strict=True):
        calls = [str(call["id"]) for call in getattr(message, "tool_calls", [])]
        (open_calls if ok else hidden_calls).update(calls)
        # A placeholder is nobody's, so it stays withheld if it comes back as input.
        blank: dict[str, Any] = {"id": message.id, "response_metadata": {AUTHOR: NOBODY}}
        if ok:
            message = message.model_copy(update={"content": copy.deepcopy(message.content)})
        elif isinstance(message, ToolMessage):
            message = ToolMessage(WITHHELD, tool_call_id=message.tool_call_id, **blank)
        elif isinstance(message, AIMessage):
            stubs = [{"name": "withheld", "args": {}, "id": blank_id(call)} for call in calls]
            message = AIMessage(WITHHELD, tool_calls=stubs, **blank)
        else:
            message = HumanMessage(WITHHELD, **blank)
        if isinstance(message, ToolMessage):
            call = message.tool_call_id
            if call in hidden_calls or not (ok or call in open_calls):
                message.tool_call_id = blank_id(call)
        shown.append(message)
    return shown
