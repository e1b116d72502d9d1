"""Reads the words out of ADK's events, and makes events without them."""

# ruff: noqa: ANN401 (ADK's state and its tools' results are of any type.)

import json
from typing import Any

from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.genai import types

from .. import WITHHELD


def as_text(value: object) -> str:
    """Differs from the core's in dumping a model, since `str` of a Part cuts long values short."""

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


def texts_in(request: LlmRequest) -> list[str]:
    return [part.text for content in request.contents for part in content.parts or [] if part.text]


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
