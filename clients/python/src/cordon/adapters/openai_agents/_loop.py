"""Hooks the SDK's loop where it gets an agent's tools, its model, and that model's input."""

# The wrappers pass on whatever the SDK gives them, so they take Any.
# ruff: noqa: ANN401

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

import agents
from agents import Agent, Model, ModelResponse

from .._hooks import Unsupported
from ._calls import guard_handoff, guard_tool
from ._errors import surfacing
from ._items import Item
from ._members import helpers_of, target_of
from ._transcript import Team


class Guarded(Agent[Any]):
    """The first base of a guarded agent's class."""

    _cordon: Team

    async def get_all_tools(self, run_context: Any) -> list[Any]:
        with surfacing():
            for other in [*map(target_of, self.handoffs), *helpers_of(self)]:
                if getattr(other, "_cordon", None) is not self._cordon:
                    raise Unsupported(f"{other.name!r} was not in the team when it was guarded")
            # A clone, or the application, may have brought new handoffs since the last turn.
            self.handoffs = [guard_handoff(self._cordon, self.name, h) for h in self.handoffs]
            tools = await super().get_all_tools(run_context)
            return [guard_tool(self._cordon, self.name, tool) for tool in tools]


class GuardedModel(Model):
    """Keeps a model's output, streamed or not, until it has been handed to the principal."""

    def __init__(self, model: Model, agent: Any) -> None:
        self._inner, self._agent = model, agent
        for name in vars(Model).keys() - Model.__abstractmethods__:
            if not name.startswith(("__", "_abc")):
                setattr(self, name, getattr(model, name))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def _check(self, options: Item) -> None:
        if options.get("previous_response_id") or options.get("conversation_id"):
            raise Unsupported(
                "Cordon cannot see a history that the provider keeps: use a session or "
                "to_input_list() in place of previous_response_id and conversation_id"
            )

    async def _publish(self, output: list[Any], tools: Any, handoffs: Any) -> list[Any]:
        names = {tool.name for tool in tools} | {way.tool_name for way in handoffs}
        team: Team = self._agent._cordon
        return await team.publish(self._agent.name, output, names)

    async def get_response(self, *args: Any, **options: Any) -> ModelResponse:
        with surfacing():
            self._check(options)
            response = await self._inner.get_response(*args, **options)
            output = await self._publish(response.output, options["tools"], options["handoffs"])
        return response if output is response.output else replace(response, output=output)

    async def stream_response(self, *args: Any, **options: Any) -> AsyncIterator[Any]:
        with surfacing():
            self._check(options)
            events: list[Any] = [e async for e in self._inner.stream_response(*args, **options)]
            ends = [event for event in events if event.type == "response.completed"]
            if not ends:
                kind = events[-1].type if events else "no event"
                raise agents.ModelBehaviorError(f"The model's stream ended with {kind}")
            done = [event.item for event in events if event.type == "response.output_item.done"]
            said = ends[-1].response.output or done
            output = await self._publish(said, args[3], args[5])
        if output is not said:
            response = ends[-1].response.model_copy(update={"output": output})
            events = [ends[-1].model_copy(update={"response": response})]
        for event in events:
            yield event


def wrap_the_loop(loop: Any) -> None:
    get_model, filter_input = loop.get_model, loop.maybe_filter_model_input

    def guarded_model(agent: Any, run_config: Any) -> Any:
        model = get_model(agent, run_config)
        return GuardedModel(model, agent) if isinstance(agent, Guarded) else model

    async def guarded_input(**given: Any) -> Any:
        agent: Any = given["agent"]
        if not isinstance(agent, Guarded):
            return await filter_input(**given)
        with surfacing():
            return await agent._cordon.screen(given, filter_input)

    if get_model.__module__ != __name__:
        loop.get_model, loop.maybe_filter_model_input = guarded_model, guarded_input
