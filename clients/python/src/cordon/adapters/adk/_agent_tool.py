"""Guards an agent that another uses as a tool."""

# ruff: noqa: ANN401 (ADK's state and its tools' results are of any type.)

from asyncio import to_thread
from typing import Any

from google.adk.agents import BaseAgent
from google.adk.events import Event
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.tool_context import ToolContext

from .. import WITHHELD, Said
from ._checks import cordon_error_in
from ._events import as_text
from ._judge import Judge


class GuardedAgentTool(AgentTool):
    """An agent as a tool. The request is a hop, and so is the answer."""

    def __init__(self, tool: AgentTool, agent: BaseAgent, judge: Judge) -> None:
        vars(self).update(vars(tool), agent=agent)
        self.judge = judge

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        judge, caller = self.judge, tool_context.agent_name
        if refusal := await to_thread(judge.hand_over, caller, self.agent, as_text(args)):
            return {"error": refusal}
        events: list[Event] = []
        outer = judge.visit.set((caller, events))
        try:
            result = await super().run_async(args=args, tool_context=tool_context)
        except Exception as error:
            # An error can quote the agent, as that of an output schema does.
            if cordon_error_in(error) or await self.may_return(caller, events, str(error)):
                raise
        else:
            if await self.may_return(caller, events, as_text(result)):
                return result
        finally:
            judge.visit.reset(outer)
        tool_context.actions.skip_summarization = None
        return {"error": WITHHELD}

    async def may_return(self, caller: str, events: list[Event], text: str) -> bool:
        """ADK makes the answer from the last content, or else from the last error."""
        last = [e for e in events if e.content][-1:] + [e for e in events if e.error_message][-1:]
        authors = {event.author for event in last} or {self.agent.name}
        texts = [Said(author, text) for author in authors]
        return all(await to_thread(self.judge.passes, caller, texts))
