"""Delivers what an agent is given for a task, and hands on its answer."""

# ruff: noqa: ANN401 (CrewAI passes messages, inputs and results of any type.)

import asyncio
import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from crewai import Task
from crewai.hooks.dispatch import HookAborted
from crewai.llms.base_llm import BaseLLM, llm_call_context
from crewai.tools.base_tool import BaseTool
from crewai.tools.tool_failure import tool_failure_collector
from crewai.utilities.file_store import get_all_files
from crewai.utilities.formatter import DIVIDERS
from pydantic import BaseModel

from .. import WITHHELD, Harness, Said, Unsupported
from ._members import ASSIGNMENT, PERSONA, members, override
from ._tools import guarded_tool

T = TypeVar("T")
FOREIGN_INPUTS = {"crew_chat_messages", "crewai_trigger_payload"}


class Context(str):
    """The outputs of earlier tasks. An output whose author is not known is NOBODY's."""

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


class Turn:
    """One agent's work on one task."""

    def __init__(
        self, harness: Harness, answers: deque[Said], agent: Any, name: str, job: Job
    ) -> None:
        self.harness, self.answers = harness, answers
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
            for said in dict.fromkeys(self.answers.copy())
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
            tools=[guarded_tool(self, tool) for tool in tools or worker.tools or []],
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

    def delegate(self, tool: BaseTool, arguments: dict[str, Any]) -> Any:
        with working_on(Job(delegator=self, failures=self.job.failures)):
            return tool._run(**arguments)


def whole(text: str) -> str:
    """A pattern that finds a text where it is not part of a longer word."""
    return rf"(?<!\w){re.escape(text)}(?!\w)"


def without(text: str, others: list[str]) -> str:
    for other in sorted(others, key=len, reverse=True):
        text = re.sub(whole(other), WITHHELD, text)
    return text
