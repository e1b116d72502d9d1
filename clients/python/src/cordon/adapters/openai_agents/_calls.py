"""Asks before a model's call takes effect: a handoff, a tool, or an agent as a tool."""

# The wrappers pass on whatever the SDK gives them, so they take Any.
# ruff: noqa: ANN401

import copy
import json
from asyncio import to_thread
from inspect import isawaitable
from typing import Any

import agents
from agents import FunctionTool, Handoff, ItemHelpers
from agents import ToolGuardrailFunctionOutput as Verdict

from ..._errors import CordonError
from .._harness import WITHHELD
from .._text import as_text, digest
from ._errors import surfacing
from ._items import NO_ARGUMENTS, Item
from ._members import check_tool, target_of
from ._transcript import Team, ToolUse, current_use

SILENCED = "Not done: Cordon withheld this call. Go on without it."


class NotHanded(Exception):
    """A refused handoff, whose words become the answer to the model's call."""


def guard_handoff(team: Team, sender: str, way: Any) -> Handoff[Any, Any]:
    """The turn passes even without the transcript, but a callback needs its arguments."""
    target = target_of(way)
    plain = way if isinstance(way, Handoff) else agents.handoff(way)
    if getattr(plain.on_invoke_handoff, "_cordon", None) == (team, sender):
        return plain

    async def invoke(context: Any, arguments: str) -> Any:
        # A run that is resumed at this handoff has an input that a filter may yet rewrite.
        team.speakers.setdefault(context, set(team.harness.run.agents) - {team.harness.principal})
        refusal = await to_thread(team.harness.hand, sender, target.name, arguments or "{}")
        if plain.input_json_schema.get("properties", True):
            if refusal or arguments == NO_ARGUMENTS:
                raise NotHanded(refusal or SILENCED)
            team.note_writer(sender, context)
        return await plain.on_invoke_handoff(context, arguments)

    async def failed(context: Any, error: Exception) -> str:
        if isinstance(error, NotHanded):
            return str(error)
        if isinstance(error, CordonError) or not plain.failure_error_function:
            with surfacing():
                raise error
        words = plain.failure_error_function(context, error)
        return await words if isawaitable(words) else words

    vars(invoke)["_cordon"] = team, sender
    guarded = copy.copy(plain)
    guarded.on_invoke_handoff, guarded.failure_error_function = invoke, failed
    return guarded


def guard_tool(team: Team, agent: str, plain: Any) -> FunctionTool:
    """A copy of the tool that asks first and shows its result. An agent's is two hops."""
    check_tool(plain)
    harness, helper = team.harness, plain._agent_instance

    def use_of(context: Any) -> ToolUse:
        return team.uses.setdefault(context, ToolUse(team, agent))

    def verdict(context: Any, answer: str, replaced: bool) -> Verdict:
        team.credit(digest(answer, context.tool_call_id), [agent])
        team.credit(digest(answer), [agent])
        return Verdict.reject_content(answer) if replaced else Verdict.allow()

    async def ask(data: Any) -> Verdict:
        context, text = data.context, data.context.tool_arguments
        with surfacing():
            if helper:
                refusal = await to_thread(harness.hand, agent, helper.name, text)
            else:
                call = await to_thread(harness.ask, agent, plain.qualified_name, parsed(text))
                use_of(context).call, refusal = call, call.refusal
        if refusal or text == NO_ARGUMENTS:
            return verdict(context, refusal or SILENCED, replaced=True)
        return Verdict.allow()

    async def invoke(context: Any, arguments: str) -> Any:
        use = use_of(context)
        team.note_writer(agent, context)
        token = current_use.set(use)
        try:
            return await plain.on_invoke_tool(context, arguments)
        except Exception as error:
            # The tool has no failure_error_function, so its error ends the run.
            if instead := await show_result(use, str(error)):
                raise agents.UserError(instead) from None
            raise
        finally:
            current_use.reset(token)

    async def show_result(use: ToolUse, text: str) -> str | None:
        with surfacing():
            if use.failure:
                raise use.failure
            # A result that is not one agent's very words may draw on each that ran inside.
            inside = use.speakers & team.authors.get(digest(text), set()) or use.speakers
            if inside and not all(await team.show(agent, [text], [frozenset(inside)])):
                return WITHHELD
            if use.call and (instead := await to_thread(harness.answer, use.call, text)):
                return instead
            return await to_thread(harness.hand, agent, harness.principal, text) and WITHHELD

    async def answer(data: Any) -> Verdict:
        item = ItemHelpers.tool_call_output_item(data.context.tool_call, data.output)
        text = as_text(item["output"])
        instead = await show_result(use_of(data.context), text)
        return verdict(data.context, instead or text, replaced=bool(instead))

    tool: FunctionTool = copy.copy(plain)
    tool.on_invoke_tool = invoke
    first, last = agents.ToolOutputGuardrail[Any](answer), agents.ToolInputGuardrail[Any](ask)
    tool.tool_input_guardrails = [*(plain.tool_input_guardrails or []), last]
    tool.tool_output_guardrails = [first, *(plain.tool_output_guardrails or [])]
    return tool


def parsed(arguments: str) -> Item:
    """Arguments that are no JSON object are asked about as one string."""
    try:
        value = json.loads(arguments or "{}")
    except ValueError:
        value = None
    return value if isinstance(value, dict) else {"input": arguments}
