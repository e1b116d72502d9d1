"""Puts the guard on a crew's kickoffs, tasks and agents."""

# ruff: noqa: ANN401 (CrewAI passes messages, inputs and results of any type.)

import asyncio
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, NoReturn

from crewai import Agent, Crew, Task, TaskOutput
from crewai.llms.base_llm import call_stream_override
from crewai.utilities.formatter import DIVIDERS

from .. import WITHHELD, Harness, Said, Unsupported
from .._harness import NOBODY
from ._checks import KICKOFFS, check
from ._members import harness_of, members, override, prompts_of
from ._turn import JOB, Context, Job, Turn, Withheld, working_on

ANSWERS_REMEMBERED = 1000


class Guard:
    """What a crew and its copies share."""

    def __init__(self, harness: Harness) -> None:
        self.harness = harness
        self.authors: dict[int, str] = {}  # By the id of each TaskOutput that is still alive.
        self.answers: deque[Said] = deque(maxlen=ANSWERS_REMEMBERED)

    def install(self, crew: Crew, names: list[str]) -> None:
        pairs = zip(members(crew), names, strict=False)
        guarded = {id(agent): self.guarded_agent(agent, name) for agent, name in pairs}
        crew.agents = [guarded[id(agent)] for agent in crew.agents]
        crew.manager_agent = guarded.get(id(crew.manager_agent))
        for task in crew.tasks:
            task.agent = guarded.get(id(task.agent))
            self.guard_task(crew, task)
        copy = crew.copy

        def guarded_copy() -> Crew:
            self.check_kickoff(crew)
            twin = copy()
            self.install(twin, [agent._cordon_name for agent in members(crew)])
            return twin

        def replay(*_: object, **__: object) -> NoReturn:
            raise Unsupported("Cordon cannot know who wrote a stored output: kick off again")

        override(
            crew, _cordon=self.harness, copy=guarded_copy, replay=replay, _get_context=self.context
        )
        for name in KICKOFFS:
            override(crew, **{name: self.guarded_kickoff(crew, getattr(crew, name))})

    def check_kickoff(self, crew: Crew, from_checkpoint: object = None) -> None:
        check(crew)
        if from_checkpoint is not None:
            raise Unsupported("a crew that is restored has no guard: leave out from_checkpoint")
        if any(harness_of(part) is not self.harness for part in [*crew.tasks, *members(crew)]):
            raise Unsupported("a task or an agent joined after guard(): guard the whole crew")

    def guarded_kickoff(self, crew: Crew, start: Callable[..., Any]) -> Callable[..., Any]:
        def kickoff(
            inputs: Any = None, input_files: Any = None, from_checkpoint: Any = None
        ) -> Any:
            self.check_kickoff(crew, from_checkpoint)
            return start(inputs, input_files)

        async def akickoff(*args: Any, **kwargs: Any) -> Any:
            return await kickoff(*args, **kwargs)

        return akickoff if asyncio.iscoroutinefunction(start) else kickoff

    def context(self, task: Task, outputs: list[TaskOutput]) -> Context:
        if isinstance(task.context, list):
            outputs = [source.output for source in task.context if source.output is not None]
        outputs = [output for output in outputs if output.raw and task.context]
        context = Context(DIVIDERS.join(output.raw for output in outputs))
        context.parts = [
            Said(self.authors.get(id(output), NOBODY), output.raw) for output in outputs
        ]
        return context

    def guard_task(self, crew: Crew, task: Task) -> None:
        """A withheld task ends before its guardrails and converter, which could only fail on it."""
        execute, aexecute = task._execute_core, task._aexecute_core

        def run(agent: Any, context: str | None, tools: Any) -> TaskOutput:
            agent, prompts = agent or task.agent, prompts_of(crew)
            try:
                with working_on(Job(context)), call_stream_override(agent.llm, False):
                    return signed(execute(agent, context, tools), agent, prompts)
            except Withheld:
                return withheld(agent)

        async def arun(agent: Any, context: str | None, tools: Any) -> TaskOutput:
            agent, prompts = agent or task.agent, prompts_of(crew)
            try:
                with working_on(Job(context)), call_stream_override(agent.llm, False):
                    return signed(await aexecute(agent, context, tools), agent, prompts)
            except Withheld:
                return withheld(agent)

        def signed(output: TaskOutput, agent: Any, prompts: str) -> TaskOutput:
            self.authors[id(output)] = agent._cordon_name
            weakref.finalize(output, self.authors.pop, id(output), None)
            # An agent does not become the author of the application's words by repeating them.
            if output.raw.strip() not in prompts:
                self.answers.append(Said(agent._cordon_name, output.raw.strip()))
            if not output.messages:
                output.tool_failures = []
            return output

        def withheld(agent: Agent) -> TaskOutput:
            task.output = TaskOutput(
                name=task.name, description=task.description, agent=agent.role, raw=WITHHELD
            )
            return task.output

        override(task, _cordon=self.harness, _execute_core=run, _aexecute_core=arun)

    def guarded_agent(self, original: Agent, name: str) -> Agent:
        agent = original.model_copy(update={"agent_executor": None})

        def execute_task(task: Task, context: str | None = None, tools: Any = None) -> Any:
            job = JOB.get()
            if job is None:
                raise Unsupported(f"{name!r} is guarded, and works only in its crew's kickoff")
            turn = Turn(self.harness, self.answers, agent, name, job)
            if job.delegator:
                return turn.do_for(job.delegator, task, context)
            return turn.do_for_principal(task, context, tools)

        async def aexecute_task(task: Task, context: str | None = None, tools: Any = None) -> Any:
            try:
                return await asyncio.to_thread(execute_task, task, context, tools)
            except asyncio.CancelledError:
                if job := JOB.get():  # The thread then stops at its next step.
                    job.failures.append(RuntimeError("the kickoff was cancelled"))
                raise

        override(agent, _cordon=self.harness, _cordon_name=name)
        override(agent, execute_task=execute_task, aexecute_task=aexecute_task)
        return agent
