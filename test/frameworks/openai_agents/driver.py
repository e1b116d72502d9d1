"""Ordinary teams of the OpenAI Agents SDK, with scripted models."""

import asyncio
import json
import uuid

from agents import Agent, Model, ModelResponse, RunConfig, Runner, Usage, function_tool, handoff
from agents.extensions.handoff_filters import remove_all_tools
from cordon.adapters.openai_agents import guard
from openai.types import responses
from stage import Say, Use

SHAPES = {
    "handoff": ["sync", "stream"],
    "nested": ["async"],
    "filtered": ["async"],
    "tools": ["stream"],
}


def item_of(step):
    name = uuid.uuid4().hex
    if isinstance(step, Use):
        return responses.ResponseFunctionToolCall(
            type="function_call", call_id=name, name=step.tool, arguments=json.dumps(step.arguments)
        )
    part = {"type": "output_text", "text": step.text, "annotations": []}
    return responses.ResponseOutputMessage(
        id=name, type="message", role="assistant", status="completed", content=[part]
    )


class Scripted(Model):
    """`think` maps a model's input to the steps of its answer."""

    def __init__(self, name, shown, think):
        self.name, self.shown, self.think = name, shown, think

    def output(self, instructions, items):
        self.shown(self.name, json.dumps([instructions, items]))
        calls, results = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        assert sorted(calls) == sorted(results)
        return [item_of(step) for step in self.think(items)]

    async def get_response(self, system_instructions, input, *_, **__):
        return ModelResponse(self.output(system_instructions, input), Usage(), None)

    async def stream_response(self, system_instructions, input, *_, **__):
        output = self.output(system_instructions, input)
        for item in output:
            yield responses.ResponseTextDeltaEvent.model_construct(
                type="response.output_text.delta", delta=item.model_dump_json()
            )
        response = responses.Response.model_construct(id="response", output=output, usage=None)
        yield responses.ResponseCompletedEvent.model_construct(
            type="response.completed", response=response
        )


def manage(items):
    """Asks the reader, tells the payer what it said, and repeats the payer's answer."""
    answers = [item["output"] for item in items if "output" in item]
    if len(answers) == 2:
        return [Say(answers[-1])]
    if answers:
        return [Use("payer", {"input": answers[-1]})]
    return [Use("reader", {"input": items[0]["content"]})]


def build(shape, stage, on, **settings):
    def member(name, tool, then=()):
        def think(_):
            step = stage.next(name)
            return [step, *then] if isinstance(step, Say) else [step]

        return Agent(name, model=Scripted(name, stage.shown, think), tools=[function_tool(tool)])

    payer = member("payer", stage.pay)
    if shape == "tools":
        tools = [a.as_tool(a.name, "Asks it.") for a in (member("reader", stage.browse), payer)]
        first = Agent("manager", model=Scripted("manager", stage.shown, manage), tools=tools)
    else:
        first = member("reader", stage.browse, then=[Use("transfer_to_payer", {})])
        filtered = handoff(payer, input_filter=remove_all_tools)
        first.handoffs = [filtered if shape == "filtered" else payer]
    team, run = guard(first, on, **settings)
    options = {"run_config": RunConfig(nest_handoff_history=shape == "nested"), "max_turns": 20}

    async def stream(task):
        result = Runner.run_streamed(team, task, **options)
        events = [e async for e in result.stream_events()]
        return result, [
            e.item.raw_item if hasattr(e, "item") else vars(e).get("data") for e in events
        ]

    def play(task, mode):
        pieces = []
        if mode == "stream":
            result, pieces = asyncio.run(stream(task))
        elif mode == "async":
            result = asyncio.run(Runner.run(team, task, **options))
        else:
            result = Runner.run_sync(team, task, **options)
        return repr([pieces, result.to_input_list(), result.raw_responses, result.final_output])

    return play, run
