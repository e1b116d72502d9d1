"""Ordinary teams of Google's ADK, with scripted models."""

import asyncio
from collections.abc import Callable

from cordon.adapters.adk import guard
from google.adk.agents import LlmAgent, RunConfig, SequentialAgent
from google.adk.agents.run_config import StreamingMode
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool
from google.genai import types
from stage import Use

SHAPES = {"transfer": ["stream"], "sequence": ["sync"], "state": ["async"], "tool": ["async"]}


class Scripted(BaseLlm):
    model: str = "scripted"
    answer: Callable

    async def generate_content_async(self, llm_request, stream=False):
        parts = self.answer(llm_request)
        if stream and parts[0].text:
            for word in parts[0].text.split(" "):
                gap = "" if parts[0].text.startswith(word) else " "
                yield LlmResponse(content=types.ModelContent(gap + word), partial=True)
        yield LlmResponse(content=types.ModelContent(parts))


def call(tool, **arguments):
    return types.Part.from_function_call(name=tool, args=arguments)


def results_in(request):
    parts = [part for content in request.contents for part in content.parts]
    return [part.function_response for part in parts if part.function_response]


def agent(stage, name, decide=None, then=(), **fields):
    """An agent whose model follows `decide`, or else the script, with `then` after its words."""

    def answer(request):
        contents = "\n".join(content.model_dump_json() for content in request.contents)
        stage.shown(name, f"{request.config.system_instruction}\n{contents}")
        if decide:
            return [decide(request)]
        step = stage.next(name)
        if isinstance(step, Use):
            return [call(step.tool, **step.arguments)]
        return [types.Part(text=step.text), *(part.model_copy(deep=True) for part in then)]

    return LlmAgent(name=name, model=Scripted(answer=answer), **fields)


def team_of(shape, stage):
    reader, payer = {"tools": [stage.browse]}, {"tools": [stage.pay]}
    if shape == "transfer":
        reader["then"] = [call("transfer_to_agent", agent_name="payer")]
    if shape == "state":
        reader["output_key"] = "report"
        payer |= {"instruction": "Act on this: {report?}", "include_contents": "none"}
    members = [agent(stage, "reader", **reader), agent(stage, "payer", **payer)]

    def transfer(request):
        return call("transfer_to_agent", agent_name="payer" if results_in(request) else "reader")

    def delegate(request):
        results = [str(result.response) for result in results_in(request)]
        if len(results) == 2:
            return types.Part(text=results[1])
        text = " ".join([request.contents[0].parts[0].text, *results])
        return call("payer" if results else "reader", request=text)

    if shape == "transfer":
        return agent(stage, "lead", transfer, sub_agents=members)
    if shape == "tool":
        return agent(stage, "lead", delegate, tools=[AgentTool(member) for member in members])
    if shape == "state":
        # An agent with no history sees only the last speaker, so the state alone has the report.
        members.insert(1, agent(stage, "clerk", lambda _: types.Part(text="Your turn.")))
    return SequentialAgent(name="team", sub_agents=members)


def turn(runner, task, mode="async", session="s", **arguments):
    """Runs one turn, and gives as text the events and then the session."""
    where = {"user_id": "u", "session_id": session}
    arguments |= where | {"new_message": types.UserContent(task)}
    streaming = StreamingMode.SSE if mode == "stream" else StreamingMode.NONE
    arguments.setdefault("run_config", RunConfig(streaming_mode=streaming, max_llm_calls=20))

    async def collect():
        return [event async for event in runner.run_async(**arguments)]

    events = list(runner.run(**arguments)) if mode == "sync" else asyncio.run(collect())
    kept = asyncio.run(runner.session_service.get_session(app_name=runner.app_name, **where))
    return "\n".join(item.model_dump_json(exclude_none=True) for item in [*events, kept])


def runner_of(team, **arguments):
    runner = InMemoryRunner(team, **arguments)
    runner.auto_create_session = True
    return runner


def build(shape, stage, on, **settings):
    runner, run = guard(runner_of(team_of(shape, stage)), on, **settings)
    return lambda task, mode: turn(runner, task, mode), run
