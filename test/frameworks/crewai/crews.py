"""Agents and tasks whose model follows a script."""

import json
from typing import Any

from crewai import Agent, BaseLLM, Task
from crewai.llms.base_llm import llm_call_context
from stage import Say


class Scripted(BaseLLM):
    """Answers with the Use or Say that `decide` gives for the messages."""

    model: str = "scripted"
    context_window_size: int | None = 100_000
    decide: Any = None
    native: bool = True

    def supports_function_calling(self):
        return self.native

    def call(self, messages, tools=None, from_task=None, from_agent=None, **_):
        step = self.decide(messages)
        if self._effective_stream():
            with llm_call_context():
                self._emit_stream_chunk_event(str(step), from_task, from_agent)
        if isinstance(step, Say):
            return step.text if tools else f"Thought: I know.\nFinal Answer: {step.text}"
        arguments = json.dumps(step.arguments)
        if tools:
            function = {"name": step.tool, "arguments": arguments}
            return [{"id": f"call-{len(messages)}", "function": function}]
        return f"Thought: I act.\nAction: {step.tool}\nAction Input: {arguments}"


def agent(role, decide, native=True, **settings):
    model = Scripted(model="scripted", decide=decide, native=native)
    return Agent(role=role, goal="Help.", backstory="A clerk.", llm=model, **settings)


def task(agent, description="{task}", **settings):
    return Task(description=description, expected_output="A line.", agent=agent, **settings)
