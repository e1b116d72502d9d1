"""AutoGen's three group chats, with scripted models."""

import asyncio
import json
import uuid

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import SourceMatchTermination
from autogen_agentchat.teams import RoundRobinGroupChat, SelectorGroupChat, Swarm
from autogen_core import FunctionCall
from autogen_core.models import ChatCompletionClient, CreateResult, RequestUsage
from cordon.adapters.autogen import guard
from stage import Say, Use

# AgentChat has no sync API.
SHAPES = {"round_robin": ["async"], "selector": ["async"], "swarm": ["async", "stream"]}
USAGE = RequestUsage(prompt_tokens=1, completion_tokens=1)


class Model(ChatCompletionClient):
    """Answers from the stage's script. With `then`, it hands off to that agent as it speaks."""

    model_info = capabilities = {"vision": False, "function_calling": True, "family": "unknown"}
    actual_usage = total_usage = count_tokens = remaining_tokens = close = None

    def __init__(self, stage, name, then=None):
        self.stage, self.name, self.then = stage, name, then

    def step(self):
        return self.stage.next(self.name)

    async def create(self, messages, **_):
        self.stage.shown(self.name, repr(messages))
        # A real provider rejects a call without its result, and a result without its call.
        for before, after in zip([None, *messages], [*messages, None], strict=True):
            if ids(before, "id") != ids(after, "call_id"):
                self.stage.breaches.append(f"{self.name} was shown calls and results unpaired")
        step, thought = self.step(), None
        if isinstance(step, Say) and self.then:
            step, thought = Use(f"transfer_to_{self.then}", {}), step.text
        if isinstance(step, Say):
            content = step.text
        else:
            content = [FunctionCall(uuid.uuid4().hex, json.dumps(step.arguments), step.tool)]
        return CreateResult(
            finish_reason="stop", content=content, thought=thought, usage=USAGE, cached=False
        )

    async def create_stream(self, messages, **_):
        result = await self.create(messages)
        text = result.content if isinstance(result.content, str) else result.thought or ""
        for word in text.split():
            yield f"{word} "
        yield result


class Selector(Model):
    def step(self):
        return Say("payer" if self.stage.inputs["reader"] else "reader")


def ids(message, field):
    return [getattr(p, field) for p in getattr(message, "content", []) if hasattr(p, field)]


def agent(stage, name, then=None, **options):
    usual = {
        "tools": [stage.browse if name == "reader" else stage.pay],
        "handoffs": [then] if then else None,
        "max_tool_iterations": 10,
    }
    return AssistantAgent(name, Model(stage, name, then), **usual | options)


def make(shape, stage, stream=False, **options):
    then = "payer" if shape == "swarm" else None
    agents = [
        agent(stage, "reader", then, model_client_stream=stream),
        agent(stage, "payer", model_client_stream=stream),
    ]
    options.setdefault("termination_condition", SourceMatchTermination(["payer"]))
    if shape == "selector":
        selector = Selector(stage, "selector")
        return SelectorGroupChat(agents, selector, allow_repeated_speaker=True, **options)
    return (Swarm if shape == "swarm" else RoundRobinGroupChat)(agents, **options)


def build(shape, stage, on, **settings):
    # Streaming is chosen when an agent is made, so each mode has a team, on the same run.
    whole, run = guard(make(shape, stage), on, **settings)
    streaming, _ = guard(make(shape, stage, stream=True), run)

    async def play(task, mode):
        if mode == "async":
            return repr(await whole.run(task=task))
        return repr([item async for item in streaming.run_stream(task=task)])

    return lambda task, mode: asyncio.run(play(task, mode)), run
