"""Asks about tools and transfers, and answers for an agent that is cut off."""

# ruff: noqa: ANN401 (ADK's state and its tools' results are of any type.)

from asyncio import to_thread
from typing import Any
from weakref import WeakKeyDictionary

from google.adk.agents import LlmAgent, LoopAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.set_model_response_tool import SetModelResponseTool
from google.adk.tools.tool_context import ToolContext
from google.adk.tools.transfer_to_agent_tool import transfer_to_agent
from google.genai import types

from .. import WITHHELD, Call
from .._harness import NOBODY
from ._agent_tool import GuardedAgentTool
from ._checks import check_request, check_tool, cordon_error_in
from ._events import as_text, texts_in
from ._judge import Judge
from ._state import AUTHOR, STORE, Stamp, WatchedState

CUT_OFF = "[Cordon has cut this agent off, so it did nothing.]"


class Guard(BasePlugin):
    """The first plugin of a guarded Runner. It keeps nothing of a session, so runs can overlap."""

    def __init__(self, judge: Judge) -> None:
        super().__init__("cordon")
        self.judge, self.harness = judge, judge.harness
        self.calls: WeakKeyDictionary[ToolContext, tuple[Call, WatchedState]] = WeakKeyDictionary()

    async def before_model_callback(
        self, *, callback_context: ToolContext, llm_request: LlmRequest
    ) -> LlmResponse | None:
        """Answers for an agent that is cut off, in a way that lets the others go on."""
        for tool in llm_request.tools_dict.values():
            if not isinstance(tool, GuardedAgentTool):
                check_tool(tool)
        check_request(llm_request)
        context, name = callback_context.get_invocation_context(), callback_context.agent_name
        if not any(WITHHELD in text for text in texts_in(llm_request)):
            return None
        # The principal can still speak to an isolated agent, so the way back is what tells.
        if await to_thread(self.harness.hand, name, self.harness.principal, "") is None:
            return None
        agent: Any = context.agent
        # ADK would fail to parse these words with an output schema, but it passes over a thought.
        is_parsed = bool(agent.output_schema and agent.output_key)
        parts = [types.Part(text=CUT_OFF, thought=is_parsed or None)]
        if is_parsed:
            callback_context.state[agent.output_key] = CUT_OFF
        if any(is_stand_in(event, callback_context) for event in context.session.events):
            # The others have had a round. This agent may be the one that ends an endless loop.
            while (agent := agent.parent_agent) is not None:
                if isinstance(agent, LoopAgent) and not agent.max_iterations:
                    callback_context.actions.escalate = True
        elif isinstance(agent.parent_agent, LlmAgent) and not agent.disallow_transfer_to_parent:
            back = {"agent_name": agent.parent_agent.name}
            parts.append(types.Part.from_function_call(name="transfer_to_agent", args=back))
        content = types.Content(role="model", parts=parts)
        return LlmResponse(content=content, custom_metadata={"cordon": "cut_off"})

    async def ask(
        self, tool: BaseTool, args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        # A transfer and an AgentTool are hops, and set_model_response is the agent's own answer.
        # A bare BaseTool stands for a name that the model made up, and nothing runs for it.
        if (
            isinstance(tool, GuardedAgentTool | SetModelResponseTool)
            or getattr(tool, "func", None) is transfer_to_agent
            or type(tool) is BaseTool
        ):
            return None
        call = await to_thread(self.harness.ask, tool_context.agent_name, tool.name, args)
        if call.refusal:
            return {"error": call.refusal}
        state = WatchedState(tool_context.session.state, call.agent)
        vars(tool_context.state)["_value"] = state
        self.calls[tool_context] = call, state
        return None

    async def answer(self, context: ToolContext, result: object) -> str | None:
        """Shows a tool's result, after the state that it read. Gives what takes its place."""
        if context not in self.calls:
            return None
        call, state = self.calls.pop(context)
        # ADK records a change inside a value only if that is plain JSON, but each has an author.
        delta, changed = context.actions.state_delta, state.changed_in_place()
        delta.update(changed)
        state.update(changed)
        read = list(state.read.values())
        may_read = not read or all(await to_thread(self.judge.passes, call.agent, read))
        refusal = await to_thread(self.harness.answer, call, as_text(result))
        if refusal is None and may_read:
            return None
        # What the tool wrote may hold what was withheld, so nobody is shown it.
        stamps = {key + AUTHOR: Stamp(NOBODY) for key in delta}
        delta.update(stamps)
        state.state.update(stamps)
        return refusal or "The tool ran, but it read state that Cordon withholds from you."

    async def after_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext, result: Any
    ) -> dict[str, Any] | None:
        refusal, actions = await self.answer(tool_context, result), tool_context.actions
        if actions.transfer_to_agent and not refusal:
            agent: Any = tool_context.get_invocation_context().agent
            target = agent.root_agent.find_agent(actions.transfer_to_agent)
            if target is None:
                refusal = "Not done: the team has no agent of that name."
            elif not is_called_by_stand_in(tool_context):
                refusal = await to_thread(
                    self.judge.hand_over, agent.name, target, as_text(tool_args)
                )
        if refusal is None:
            return None
        actions.transfer_to_agent = actions.skip_summarization = actions.escalate = None
        return {"error": refusal}

    async def on_tool_error_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        error: Exception,
    ) -> dict[str, Any] | None:
        if ours := cordon_error_in(error):
            raise ours  # No later callback may turn this into a tool's answer.
        refusal = await self.answer(tool_context, f"{type(error).__name__}: {error}")
        return {"error": refusal} if refusal else None

    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> None:
        """Puts the author beside each key that the event writes."""
        delta = event.actions.state_delta
        stamps = {key: delta.pop(key) for key in list(delta) if key.endswith(AUTHOR)}
        is_agent = event.author in self.harness.run.agents.keys() - {self.harness.principal}
        author = Stamp(event.author if is_agent else STORE)
        for key in list(delta):
            stamp = stamps.get(key + AUTHOR)
            delta[key + AUTHOR] = stamp if isinstance(stamp, Stamp) else author
        if visit := self.judge.visit.get():
            visit[1].append(event)


def is_stand_in(event: Event, context: ToolContext) -> bool:
    """Says whether the guard gave this answer for the context's agent, in this invocation."""
    is_here = (event.author, event.invocation_id) == (context.agent_name, context.invocation_id)
    return is_here and (event.custom_metadata or {}).get("cordon") == "cut_off"


def is_called_by_stand_in(context: ToolContext) -> bool:
    own = (e for e in reversed(context.session.events) if e.author == context.agent_name)
    return (last := next(own, None)) is not None and is_stand_in(last, context)
