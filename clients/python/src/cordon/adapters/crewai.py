"""Guards a CrewAI crew.

CrewAI's own hooks are global, and let a call go ahead when they raise, so none is used here. Each
turn of an agent is instead taken by a copy of it, whose model and tools ask Cordon first.
"""

# ruff: noqa: ANN401 (CrewAI passes messages, inputs and results of any type.)

import asyncio
import hashlib
import json
import re
import string
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn, TypeVar
from urllib.parse import quote

from crewai import Agent, Crew, Process, Task, TaskOutput
from crewai.agents.agent_executor import AgentExecutor
from crewai.hooks.dispatch import HookAborted
from crewai.llms.base_llm import BaseLLM, call_stream_override, llm_call_context
from crewai.tools.agent_tools.ask_question_tool import AskQuestionTool
from crewai.tools.agent_tools.base_agent_tools import BaseAgentTool
from crewai.tools.agent_tools.delegate_work_tool import DelegateWorkTool
from crewai.tools.base_tool import BaseTool, Tool
from crewai.tools.tool_failure import ToolFailure, tool_failure_collector
from crewai.utilities.file_store import get_all_files
from crewai.utilities.formatter import DIVIDERS
from crewai.utilities.string_utils import sanitize_tool_name
from pydantic import BaseModel, Field

from .._client import Client
from .._run import Run
from . import WITHHELD, Harness, Said, Unsupported, need_hooks

__all__ = ["guard"]

T = TypeVar("T")
KICKOFFS = ("kickoff", "kickoff_async", "akickoff")
HOOKS: dict[type, tuple[str, ...]] = {
    Crew: (*KICKOFFS, "copy", "replay", "_get_context", "_create_manager_agent"),
    Task: ("_execute_core", "_aexecute_core"),
    Agent: ("execute_task", "aexecute_task", "_with_spreadsheets"),
    BaseLLM: ("call", "acall", "_emit_stream_chunk_event", "_emit_thinking_chunk_event"),
}
# These settings of a crew, an agent, a task or a model open a channel that Cordon cannot see.
CURES = {
    "memory": "give the agents a store that Cordon relays, as a tool",
    "knowledge": "search it with a tool",
    "knowledge_sources": "search them with a tool",
    "skills": "put their text in the backstory",
    "planning": "make the plan a task of its own",
    "planning_config": "make the plan a task of its own",
    "artifacts": "save files with a tool",
    "checkpoint": "turn it off, since a restored crew has no guard",
    "human_input": "have Cordon hold the calls that need a person",
    "a2a": "call the remote agent through Cordon, from a tool",
    "builtin_tools": "use tools that run in this process",
    "auto_chain": "turn it off, since the provider would keep a transcript",
    "previous_response_id": "leave it out, since the provider would keep a transcript",
}
FOREIGN_INPUTS = {"crew_chat_messages", "crewai_trigger_payload"}
PERSONA = ("role", "goal", "backstory")
ASSIGNMENT = ("description", "expected_output")
LONGEST_NAME = 128
ANSWERS_REMEMBERED = 1000


def guard(team: Crew, on: Client | Run, **settings: Any) -> tuple[Crew, Run]:
    """Guards the crew and its tasks in place. Its agents are replaced by guarded copies."""
    for owner, hooks in HOOKS.items():
        need_hooks("crewai", owner, *hooks)
    if any(guard_of(part) for part in [team, *team.tasks, *members(team)]):
        raise Unsupported("this crew, or one of its tasks or agents, is guarded already")
    check(team)
    if team.process == Process.hierarchical:
        team._create_manager_agent()
    names = [name_for(agent) for agent in members(team)]
    harness = Harness(on, names, list(edges(team)), settings=settings)
    Guard(harness).install(team, names)
    return team, harness.run


def members(crew: Crew) -> list[Any]:
    found = [*crew.agents, crew.manager_agent, *(task.agent for task in crew.tasks)]
    return list({id(agent): agent for agent in found if agent is not None}.values())


def name_for(agent: Any) -> str:
    """An agent's role as it was written, within the rules for Cordon's names."""
    role = " ".join((agent._original_role or agent.role).split())
    name = quote(role, safe=string.punctuation + " ")
    if len(name) <= LONGEST_NAME:
        return name
    return f"{name[: LONGEST_NAME - 9]}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def edges(crew: Crew) -> Iterator[tuple[str, str]]:
    """Context goes one way, and delegation goes both ways."""
    manager = crew.manager_agent if crew.process == Process.hierarchical else None
    for i, task in enumerate(crew.tasks):
        agent: Any = manager or task.agent
        sources = task.context if isinstance(task.context, list) else crew.tasks[:i]
        for source in sources if task.context and not manager else []:
            yield name_for(source.agent), name_for(agent)
        if agent.allow_delegation:
            for coworker in members(crew) if manager else crew.agents:
                yield name_for(agent), name_for(coworker)
                yield name_for(coworker), name_for(agent)


def check(crew: Crew) -> None:
    """Refuses a crew with a channel that cannot be guarded."""
    agents = members(crew)
    for agent in agents:
        if not isinstance(agent, Agent) or agent.executor_class is not AgentExecutor:
            raise Unsupported(f"{agent.role!r} must be a crewai.Agent with the usual executor")
    for part in [crew, *crew.tasks, *agents, crew.manager_llm, *(agent.llm for agent in agents)]:
        for setting, cure in CURES.items():
            if getattr(part, setting, None):
                raise Unsupported(f"Cordon cannot guard {type(part).__name__}.{setting}: {cure}")
    tasks = {id(task) for task in crew.tasks}
    for task in crew.tasks:
        if isinstance(task.context, list) and not tasks.issuperset(map(id, task.context)):
            raise Unsupported("a task's context names a task of another crew: add it to this one")


def override(target: object, **attributes: object) -> None:
    """Sets attributes on one object, where pydantic would accept only its fields."""
    vars(target).update(attributes)


def guard_of(part: object) -> "Guard | None":
    return vars(part).get("_cordon")


def prompts_of(crew: Crew) -> str:
    """All that the application has written for a crew's agents."""
    texts = [vars(task)[f] for task in crew.tasks for f in ASSIGNMENT]
    return "\n".join(texts + [vars(agent)[f] for agent in members(crew) for f in PERSONA])


def whole(text: str) -> str:
    """A pattern that finds a text where it is not part of a longer word."""
    return rf"(?<!\w){re.escape(text)}(?!\w)"


def without(text: str, others: list[str]) -> str:
    for other in sorted(others, key=len, reverse=True):
        text = re.sub(whole(other), WITHHELD, text)
    return text


class Context(str):
    """The outputs of earlier tasks. An output whose author is not known has an empty author."""

    parts: list[Said]


class Withheld(Exception):
    """Ends a task whose agent may not be given it, or may not answer."""


@dataclass
class Job:
    """A task of the crew, or a piece of it that is delegated, while it runs."""

    context: str | None = None
    delegator: "Turn | None" = None
    attempts: int = 0
    # CrewAI swallows errors, so they are kept here. A task and its delegations share the list.
    failures: list[BaseException] = field(default_factory=list)


JOB: ContextVar[Job | None] = ContextVar("cordon_job", default=None)


@contextmanager
def working_on(job: Job | None) -> Iterator[None]:
    token = JOB.set(job)
    try:
        yield
    finally:
        JOB.reset(token)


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

        override(crew, _cordon=self, copy=guarded_copy, replay=replay, _get_context=self.context)
        for name in KICKOFFS:
            override(crew, **{name: self.guarded_kickoff(crew, getattr(crew, name))})

    def check_kickoff(self, crew: Crew, from_checkpoint: object = None) -> None:
        check(crew)
        if from_checkpoint is not None:
            raise Unsupported("a crew that is restored has no guard: leave out from_checkpoint")
        if any(guard_of(part) is not self for part in [*crew.tasks, *members(crew)]):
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
        context.parts = [Said(self.authors.get(id(output), ""), output.raw) for output in outputs]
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

        override(task, _cordon=self, _execute_core=run, _aexecute_core=arun)

    def guarded_agent(self, original: Agent, name: str) -> Agent:
        agent = original.model_copy(update={"agent_executor": None})

        def execute_task(task: Task, context: str | None = None, tools: Any = None) -> Any:
            job = JOB.get()
            if job is None:
                raise Unsupported(f"{name!r} is guarded, and works only in its crew's kickoff")
            turn = Turn(self, agent, name, job)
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

        override(agent, _cordon=self, _cordon_name=name)
        override(agent, execute_task=execute_task, aexecute_task=aexecute_task)
        return agent


class Turn:
    """One agent's work on one task."""

    def __init__(self, guard: Guard, agent: Any, name: str, job: Job) -> None:
        self.guard, self.harness = guard, guard.harness
        self.agent, self.name, self.job = agent, name, job
        self.heard: list[Said] = []  # What others wrote, and a cut can take back.
        self.has_called_model = False

    def verdict(self, question: Callable[..., T], *arguments: Any) -> T:
        """Asks Cordon. Once it has given no verdict, nothing more of this task runs."""
        if not self.job.failures:
            try:
                return question(*arguments)
            except Exception as error:
                self.job.failures.append(error)
        raise HookAborted("Cordon gave no verdict")

    def hear(self, texts: list[Said]) -> list[bool]:
        """Delivers texts to the agent, apart from those with no known author."""
        known = [said for said in texts if said.author]
        passed = self.verdict(self.harness.show, self.name, known) if known else []
        self.heard += [said for said, allowed in zip(known, passed, strict=True) if allowed]
        return [said in self.heard for said in texts]

    def hand(self, receiver: str, text: str) -> str | None:
        return self.verdict(self.harness.hand, self.name, receiver, text)

    def do_for_principal(self, task: Task, context: str | None, tools: Any) -> Any:
        try:
            worker, assigned = self.take_inputs(task, ASSIGNMENT)
            result = self.work(worker, assigned, self.take_context(context), tools)
            answer = result.model_dump_json() if isinstance(result, BaseModel) else str(result)
            if self.hand(self.harness.principal, answer):
                raise Withheld(WITHHELD)
            history = json.dumps(worker.last_messages, default=str, ensure_ascii=False)
            is_refused = self.hand(self.harness.principal, history)
        except Exception:
            if self.job.failures:
                raise self.job.failures[0] from None
            raise
        self.agent._last_messages = [] if is_refused else worker.last_messages
        if any(agent.llm.stream for agent in members(self.agent.crew)):
            with llm_call_context():
                self.agent.llm._emit_stream_chunk_event(answer, task, self.agent)
        return result

    def do_for(self, delegator: "Turn", task: Task, context: str | None) -> str:
        """Does delegated work. What it returns is the answer of the delegator's tool."""
        texts = [text for text in (task.description, context) if text]
        if refusal := delegator.hand(self.name, "\n\n".join(texts)):
            return refusal
        self.heard += [Said(delegator.name, text) for text in texts]
        try:
            with tool_failure_collector():  # These must not appear in the delegator's output.
                answer = str(self.work(self.take_inputs(task, ())[0], task, context, None))
        except Exception as error:
            answer = f"The coworker failed: {error}"
        if refusal := self.hand(delegator.name, answer):
            return refusal
        delegator.heard.append(Said(self.name, answer))
        return answer

    def take_inputs(self, task: Task, fields: tuple[str, ...]) -> tuple[Any, Task]:
        """Delivers what the application wrote, and gives the agent and the task that may be shown.

        An earlier answer that comes back, by the inputs or by a callback, is still its author's.
        """
        agent, crew = self.agent, self.agent.crew
        if crew is None:
            raise Unsupported(f"{self.name!r} is guarded, and works only in its crew's kickoff")
        if FOREIGN_INPUTS & set(crew._inputs or {}) or get_all_files(crew.id, task.id):
            raise Unsupported("Cordon cannot guard input files, chats or triggers: use a tool")
        filled = [
            f for f in PERSONA if getattr(agent, f"_original_{f}") not in (None, vars(agent)[f])
        ]
        text = "\n".join([*(vars(task)[f] for f in fields), *(vars(agent)[f] for f in filled)])
        pasted = [
            said
            for said in dict.fromkeys(self.guard.answers.copy())
            if said.text in text and re.search(whole(said.text), text)
        ]
        own = without(text, [said.text for said in pasted])
        if own and not self.hear([Said(self.harness.principal, own)])[0]:
            raise Withheld(WITHHELD)
        refused = [s.text for s, ok in zip(pasted, self.hear(pasted), strict=True) if not ok]
        if refused:
            task = task.model_copy(update={f: without(vars(task)[f], refused) for f in fields})
        return agent.model_copy(update={f: without(vars(agent)[f], refused) for f in filled}), task

    def take_context(self, context: str | None) -> str | None:
        self.job.attempts += 1
        if not context or self.job.attempts > 1:
            return context  # A guardrail's retry has only its complaint and the agent's own answer.
        if context != self.job.context or not isinstance(self.job.context, Context):
            raise Unsupported("Cordon cannot know who wrote this context: no hook may change it")
        parts = self.job.context.parts
        shown = zip(parts, self.hear(parts), strict=True)
        return DIVIDERS.join(said.text if allowed else WITHHELD for said, allowed in shown)

    def work(self, worker: Any, task: Task, context: str | None, tools: Any) -> Any:
        """Runs CrewAI's own loop on a copy of the agent, which is used for nothing else."""

        def refuse_spreadsheets(prompt: str, tools: Any, spreadsheets: Any) -> tuple[str, Any]:
            if spreadsheets.overview:
                raise Unsupported("Cordon cannot guard a spreadsheet in a task: use a tool")
            return prompt, tools

        del vars(worker)["execute_task"], vars(worker)["aexecute_task"]
        override(
            worker,
            llm=self.guarded_model(),
            tools=[self.guarded_tool(tool) for tool in tools or worker.tools or []],
            agent_executor=None,
            tools_handler=None,  # Its cache would answer a call without asking Cordon.
            tools_results=[],
            use_better_compaction=False,  # That adds a tool of CrewAI's own in mid-turn.
            _with_spreadsheets=refuse_spreadsheets,
        )
        with working_on(None):
            return worker.execute_task(task, context, worker.tools)

    def guarded_model(self) -> BaseLLM:
        """Gives a copy of the agent's model, which streams nothing and asks before each call."""
        model: BaseLLM = BaseModel.__copy__(self.agent.llm)
        call, acall = model.call, model.acall

        def guarded_call(messages: Any, *args: Any, **kwargs: Any) -> Any:
            return call(self.still_shown(messages), *args, **kwargs)

        async def guarded_acall(messages: Any, *args: Any, **kwargs: Any) -> Any:
            return await acall(await asyncio.to_thread(self.still_shown, messages), *args, **kwargs)

        def drop(*_: object, **__: object) -> None:
            pass

        override(model, call=guarded_call, acall=guarded_acall, stream=False)
        override(model, _emit_stream_chunk_event=drop, _emit_thinking_chunk_event=drop)
        return model

    def still_shown(self, messages: Any) -> Any:
        """Takes out of a model's input what a cut has taken back since it was delivered."""
        # Before the first call, everything has only just been delivered.
        heard = list(self.heard) if self.has_called_model else []
        self.has_called_model = True
        shown = zip(heard, self.verdict(self.harness.show, self.name, heard), strict=True)
        gone = [said.text.strip() for said, allowed in shown if not allowed and said.text.strip()]
        if isinstance(messages, str):
            return without(messages, gone)
        return [
            m | {"content": without(m["content"], gone)} if isinstance(m.get("content"), str) else m
            for m in messages
        ]

    def guarded_tool(self, tool: BaseTool) -> BaseTool:
        if isinstance(tool, BaseAgentTool) and (
            type(tool) not in (DelegateWorkTool, AskQuestionTool)
            or any(guard_of(agent) is not self.guard for agent in tool.agents)
        ):
            raise Unsupported(f"Cordon cannot guard the tool {tool.name!r}: use allow_delegation")
        use = self.delegate if isinstance(tool, BaseAgentTool) else self.use
        kept = {name: getattr(tool, name) for name in BaseTool.model_fields}
        kept["result_schema"] = None  # The result is text by then.
        return GuardedTool(**kept, use=partial(use, tool))

    def delegate(self, tool: BaseTool, arguments: dict[str, Any]) -> Any:
        with working_on(Job(delegator=self, failures=self.job.failures)):
            return tool._run(**arguments)

    def use(self, tool: BaseTool, arguments: dict[str, Any]) -> Any:
        def instead(words: str) -> str | ToolFailure:
            """Only a failure keeps CrewAI from making these words the task's answer."""
            return ToolFailure(message=words) if tool.result_as_answer else words

        call = self.verdict(self.harness.ask, self.name, sanitize_tool_name(tool.name), arguments)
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
            if withheld := self.verdict(self.harness.answer, call, str(error)):
                return instead(withheld)
            raise
        if withheld := self.verdict(self.harness.answer, call, text):
            return instead(withheld)
        return result if isinstance(result, ToolFailure) else text


class GuardedTool(BaseTool):
    """Looks like another tool. Native function calls and the ReAct loop both end in `_run`."""

    use: Callable[[dict[str, Any]], Any] = Field(exclude=True)

    def _run(self, /, **arguments: Any) -> Any:
        return self.use(arguments)
