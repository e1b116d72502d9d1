"""Asks before each call of a tool, and before each handoff."""

from collections.abc import Mapping
from typing import Any

from autogen_agentchat.base import Handoff
from autogen_core import CancellationToken
from autogen_core.tools import FunctionTool, TextResultContent, ToolResult, ToolSchema, Workbench

from ._chat import ChatState


class Tools(Workbench):
    """Asks before each call of a workbench, and shows its result."""

    def __init__(self, chat: ChatState, agent: str, bench: Workbench) -> None:
        self._chat, self._agent, self._bench = chat, agent, bench

    async def call_tool(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        cancellation_token: CancellationToken | None = None,
        call_id: str | None = None,
    ) -> ToolResult:
        def error(text: str) -> ToolResult:
            return ToolResult(name=name, result=[TextResultContent(content=text)], is_error=True)

        chat, arguments = self._chat, arguments or {}
        if not isinstance(arguments, Mapping):
            return error("Error: the arguments must be a JSON object.")
        try:
            call = await chat.consult(chat.harness.ask, self._agent, name, arguments)
            if call.refusal:
                return error(call.refusal)
            try:
                result = await self._bench.call_tool(name, arguments, cancellation_token, call_id)
            except Exception as raised:
                result = error(f"Error: {raised}")
            withheld = await chat.consult(chat.harness.answer, call, result.to_text())
            return error(withheld) if withheld else result
        except Exception:
            return error("Cordon gave no verdict on this call or its result.")

    async def list_tools(self) -> list[ToolSchema]:
        return await self._bench.list_tools()

    async def start(self) -> None:
        await self._bench.start()

    async def stop(self) -> None:
        await self._bench.stop()

    async def reset(self) -> None:
        await self._bench.reset()

    async def save_state(self) -> Mapping[str, Any]:
        return await self._bench.save_state()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await self._bench.load_state(state)


class HandoffTool(FunctionTool):
    """A handoff is a hop. One to a name outside the team goes to the application."""

    def __init__(self, chat: ChatState, agent: str, handoff: Handoff) -> None:
        target = handoff.target if handoff.target in chat.names else chat.harness.principal

        async def hop() -> str:
            return await chat.hand(agent, target, handoff.message) or handoff.message

        super().__init__(hop, handoff.description, name=handoff.name, strict=True)

    async def run_json(
        self,
        args: Mapping[str, Any],
        cancellation_token: CancellationToken,
        call_id: str | None = None,
    ) -> object:
        # A handoff has no arguments, and malformed ones would hang the chat.
        return await super().run_json({}, cancellation_token, call_id)
