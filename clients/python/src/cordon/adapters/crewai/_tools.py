"""Asks before each call of a tool, and shows its result."""

# ruff: noqa: ANN401 (CrewAI passes messages, inputs and results of any type.)

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from crewai.tools.agent_tools.ask_question_tool import AskQuestionTool
from crewai.tools.agent_tools.base_agent_tools import BaseAgentTool
from crewai.tools.agent_tools.delegate_work_tool import DelegateWorkTool
from crewai.tools.base_tool import BaseTool, Tool
from crewai.tools.tool_failure import ToolFailure
from crewai.utilities.string_utils import sanitize_tool_name
from pydantic import Field

from .. import Unsupported
from ._members import harness_of

if TYPE_CHECKING:
    from ._turn import Turn


class GuardedTool(BaseTool):
    """Looks like another tool. Native function calls and the ReAct loop both end in `_run`."""

    use: Callable[[dict[str, Any]], Any] = Field(exclude=True)

    def _run(self, /, **arguments: Any) -> Any:
        return self.use(arguments)


def guarded_tool(turn: "Turn", tool: BaseTool) -> BaseTool:
    if isinstance(tool, BaseAgentTool) and (
        type(tool) not in (DelegateWorkTool, AskQuestionTool)
        or any(harness_of(agent) is not turn.harness for agent in tool.agents)
    ):
        raise Unsupported(f"Cordon cannot guard the tool {tool.name!r}: use allow_delegation")
    use = turn.delegate if isinstance(tool, BaseAgentTool) else partial(ask_and_run, turn)
    kept = {name: getattr(tool, name) for name in BaseTool.model_fields}
    kept["result_schema"] = None  # The result is text by then.
    return GuardedTool(**kept, use=partial(use, tool))


def ask_and_run(turn: "Turn", tool: BaseTool, arguments: dict[str, Any]) -> Any:
    def instead(words: str) -> str | ToolFailure:
        """Only a failure keeps CrewAI from making these words the task's answer."""
        return ToolFailure(message=words) if tool.result_as_answer else words

    call = turn.verdict(turn.harness.ask, turn.name, sanitize_tool_name(tool.name), arguments)
    if call.refusal:
        return instead(call.refusal)
    # The usual `run` would validate the arguments again, and so might change them.
    run: Any = tool._run if type(tool).run in (BaseTool.run, Tool.run) else tool.run
    try:
        result = run(**arguments)
        if asyncio.iscoroutine(result):
            result = asyncio.run(result)
        text = tool.format_output_for_agent(result)
    except Exception as error:
        if withheld := turn.verdict(turn.harness.answer, call, str(error)):
            return instead(withheld)
        raise
    if withheld := turn.verdict(turn.harness.answer, call, text):
        return instead(withheld)
    return result if isinstance(result, ToolFailure) else text
