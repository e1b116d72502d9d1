"""Guards a team of the OpenAI Agents SDK: its handoffs, its agents as tools, and their tools.

The SDK's public hooks cannot change a model's input or output, and a RunConfig can replace an
agent's model. So two functions of the SDK's loop are wrapped. Both leave other agents alone.
"""

# The wrappers pass on whatever the SDK gives them, so they take Any.
# ruff: noqa: ANN401

import copy
import hashlib
import json
from asyncio import to_thread
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from inspect import isawaitable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import agents
from agents import Agent, AgentsException, FunctionTool, Handoff, ItemHelpers, Model, ModelResponse
from agents import ToolGuardrailFunctionOutput as Verdict
from agents.models.fake_id import FAKE_RESPONSES_ID
from agents.run_internal import run_loop
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage

from .._client import Client
from .._errors import CordonError, Unreachable
from .._run import Run
from ._harness import MOST_REMEMBERED, WITHHELD, Call, Harness, Said, encoded
from ._hooks import Unsupported, need_hooks

__all__ = ["guard"]

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])
Item = dict[str, Any]
NOBODY = ""  # The author of a text whose origin is unknown, which is always withheld.
NO_ARGUMENTS = json.dumps({"withheld": WITHHELD})
SILENCED = "Not done: Cordon withheld this call. Go on without it."


def guard(team: AnyAgent, on: Client | Run, **settings: Any) -> tuple[AnyAgent, Run]:
    """Guards, in place, the agent and all that it can hand off to or use as a tool."""
    package = "openai-agents"
    need_hooks(package, run_loop, "get_model", "maybe_filter_model_input")
    need_hooks(package, Agent, "get_all_tools")
    need_hooks(package, FunctionTool, "_agent_instance", "tool_input_guardrails")
    need_hooks(package, Handoff, "_agent_ref", "failure_error_function")
    members = reachable(team, tools=True)
    for agent in members:
        check(agent)
    harness = Harness(on, [agent.name for agent in members], edges_of(members), settings=settings)
    guarded = Team(harness)
    wrap_the_loop(run_loop)
    for agent in members:
        agent.handoffs = [guarded.handoff(agent.name, way) for way in agent.handoffs]
        # The guard is in the class, so that a clone of the agent has it too.
        kind = type(agent)
        agent.__class__ = type(kind.__name__, (Guarded, kind), {"_cordon": guarded})
    return team, harness.run


def target_of(way: object) -> Agent[Any]:
    target = way._agent_ref and way._agent_ref() if isinstance(way, Handoff) else way
    if not isinstance(target, Agent):
        raise Unsupported("a handoff does not say where it leads: make it with agents.handoff()")
    return target


def helpers_of(agent: Agent[Any]) -> list[Agent[Any]]:
    return [helper for tool in agent.tools if (helper := getattr(tool, "_agent_instance", None))]


def reachable(first: Agent[Any], tools: bool = False) -> list[Agent[Any]]:
    found = [first]
    for agent in found:
        for other in [*map(target_of, agent.handoffs), *(helpers_of(agent) if tools else [])]:
            if not any(other is known for known in found):
                found.append(other)
    return found


def edges_of(members: list[Agent[Any]]) -> list[tuple[str, str]]:
    """Agents that are joined by handoffs share a transcript, which a later turn shows to each."""
    edges = []
    for agent in members:
        group = [other.name for other in reachable(agent)]
        edges += [(a, b) for a in group for b in group]
        for other in (other for helper in helpers_of(agent) for other in reachable(helper)):
            edges += [(agent.name, other.name), (other.name, agent.name)]
        if callable(agent.instructions):
            edges += [(other.name, agent.name) for other in members]
    return edges


def check(agent: Agent[Any]) -> None:
    if isinstance(agent, Guarded):
        raise Unsupported(f"{agent.name!r} is guarded already: build a new team for a new run")
    if hasattr(agent, "default_manifest"):
        raise Unsupported(f"{agent.name!r} has a sandbox: use an Agent with function tools")
    if callable(agent.prompt):
        raise Unsupported(f"{agent.name!r} has a dynamic prompt: use dynamic instructions")
    for tool in agent.tools:
        check_tool(tool)


def check_tool(tool: object) -> None:
    if not isinstance(tool, FunctionTool):
        raise Unsupported(
            f"Cordon cannot be asked before a {type(tool).__name__} runs: "
            "use a function tool, or a server in mcp_servers"
        )


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)


def text_of(item: Item) -> str:
    """What an item of a transcript says."""
    if "role" in item:
        content = item.get("content") or ""
        if isinstance(content, str):
            return content
        return "\n".join(as_text(part.get("text", part)) for part in content)
    if item.get("type") == "function_call":
        return f"{item['name']} {item['arguments']}"
    if item.get("type") == "function_call_output":
        return as_text(item["output"])
    return as_text({k: v for k, v in item.items() if v and k not in ("id", "status")})


def is_prompt(item: Item) -> bool:
    return item.get("role") in ("user", "system", "developer")


def key_of(item: Item) -> bytes:
    return digest(text_of(item), item.get("call_id") or item.get("id"))


def digest(text: str, label: object = None) -> bytes:
    return hashlib.sha256(encoded(json.dumps([label, text]))).digest()


def blanked(item: Item) -> list[Item]:
    """What a model gets for a withheld item. A call stays paired with its result."""
    if "role" in item:
        return [{"role": item["role"], "content": WITHHELD}]
    pair = {"type": item.get("type"), "call_id": item.get("call_id")}
    if pair["type"] == "function_call":
        return [pair | {"name": "withheld", "arguments": NO_ARGUMENTS}]
    return [pair | {"output": WITHHELD}] if pair["type"] == "function_call_output" else []


class Down(Unreachable, AgentsException):
    """The SDK turns an error around a tool into a UserError, unless it is one of the SDK's own."""


class NotSupported(Unsupported, AgentsException):
    """This passes through the SDK for the same reason."""


class NotHanded(Exception):
    """A refused handoff, whose words become the answer to the model's call."""


@dataclass
class ToolUse:
    """A running tool. A run that starts inside it gets its input from the tool's agent."""

    team: "Team"
    agent: str
    call: Call | None = None
    speakers: set[str] = field(default_factory=set)
    prompts: set[bytes] = field(default_factory=set)
    failure: CordonError | None = None


current_use: ContextVar[ToolUse | None] = ContextVar("cordon_tool_use", default=None)


@contextmanager
def surfacing() -> Iterator[None]:
    """Gets Cordon's errors to the application, also out of a tool that swallows its errors."""
    try:
        yield
    except CordonError as error:
        if use := current_use.get():
            use.failure = error
        if isinstance(error, Unreachable | Unsupported) and not isinstance(error, AgentsException):
            raise (Down if isinstance(error, Unreachable) else NotSupported)(*error.args) from error
        raise


class Team:
    """Knows who wrote each item of a transcript, and asks Cordon before an item moves."""

    def __init__(self, harness: Harness) -> None:
        self.harness = harness
        # Authors are kept by digest, outside the transcript, so a model cannot forge them.
        self.authors: dict[bytes, frozenset[str]] = {}
        self.said_by_principal: dict[bytes, None] = {}
        # These agents have been in a run's transcript. The key is the run's context.
        self.speakers: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()
        # These agents have run code that could write to the application's context.
        self.writers: set[str] = set()
        self.uses: WeakKeyDictionary[Any, ToolUse] = WeakKeyDictionary()

    def credit(self, key: bytes, authors: Iterable[str]) -> frozenset[str]:
        known = self.authors[key] = self.authors.get(key, frozenset()).union(authors)
        for table in self.authors, self.said_by_principal:
            if len(table) > MOST_REMEMBERED:
                del table[next(iter(table))]
        return known

    def open_run(self, items: list[Item], use: ToolUse | None) -> set[str]:
        """Finds the authors of a run's input, and gives those who are not the principal."""
        found: set[str] = set()
        for item in items:
            key = key_of(item)
            if is_prompt(item) and use:
                use.prompts.add(key)
                self.credit(key, [use.agent])
            elif is_prompt(item) and not self.known(item):
                self.said_by_principal[key] = None
            found |= self.known(item, use) or self.credit(key, [NOBODY])
        return found - {self.harness.principal}

    def known(self, item: Item, use: ToolUse | None = None) -> frozenset[str]:
        """An agent's answer stays that agent's if the application passes it in as a prompt."""
        key = key_of(item)
        if is_prompt(item) and key in (use.prompts if use else self.said_by_principal):
            return frozenset([use.agent if use else self.harness.principal])
        return self.authors.get(key) or self.authors.get(digest(text_of(item)), frozenset())

    async def screen(self, given: Item, filter_input: Any) -> Any:
        """Withholds from a model's input whatever may not reach that model now."""
        agent, context, use = given["agent"], given["context_wrapper"], current_use.get()
        if use and use.team is not self:
            raise Unsupported("a tool of one guarded team ran another: guard them as one team")
        if context not in self.speakers:
            self.speakers[context] = self.open_run(given["input_items"], use)
        data = await filter_input(**given)
        speakers = self.speakers[context]
        # A filter or a summary made any other item, and may have drawn on the whole transcript.
        makers = speakers or {agent.name}
        authors = [self.known(i, use) or self.credit(key_of(i), makers) for i in data.input]
        texts = [text_of(item) for item in data.input]
        is_dynamic = data.instructions and data.instructions != agent.instructions
        if is_dynamic:
            is_filtered = data.instructions != given["system_instructions"]
            # The instructions may quote the context, or after a filter the transcript too.
            sources = self.writers | (speakers if is_filtered else set()) | {agent.name}
            key = digest(data.instructions, ["instructions", agent.name])
            authors.append(self.authors.get(key) or self.credit(key, sources))
            texts.append(data.instructions)
        speakers.add(agent.name)
        if use:
            use.speakers.add(agent.name)
        passed = await self.show(agent.name, texts, authors)
        pairs = zip(data.input, passed, strict=False)
        data.input = [shown for item, ok in pairs for shown in ([item] if ok else blanked(item))]
        if is_dynamic and not passed[-1]:
            data.instructions = WITHHELD
        return data

    async def show(self, to: str, texts: list[str], authors: list[frozenset[str]]) -> list[bool]:
        """A text with several authors passes only if it may pass from each of them."""
        passed = [NOBODY not in names for names in authors]
        asked = [
            (i, name) for i, names in enumerate(authors) if passed[i] for name in sorted(names)
        ]
        verdicts = await to_thread(self.harness.show, to, [Said(n, texts[i]) for i, n in asked])
        for (i, _), ok in zip(asked, verdicts, strict=True):
            passed[i] &= ok
        return passed

    async def publish(self, agent: str, output: list[Any], names: set[str]) -> list[Any]:
        """Hands a model's output to the application, which sees every item of a run.

        If that is refused, only the turn's shape is left: it ends, calls a tool or hands off.
        """
        for item in output:
            if item.type not in ("message", "function_call", "reasoning"):
                raise Unsupported(f"the provider ran a {item.type}: use function tools")
        texts = [text_of(item.model_dump(exclude_unset=True)) for item in output]
        if not all(
            await self.show(self.harness.principal, texts, [frozenset([agent])] * len(texts))
        ):
            part = {"type": "output_text", "text": WITHHELD, "annotations": []}
            head = {"id": FAKE_RESPONSES_ID, "type": "message", "role": "assistant"}
            output = [
                ResponseFunctionToolCall(
                    type="function_call", call_id=i.call_id, name=i.name, arguments=NO_ARGUMENTS
                ).model_copy(update=i.model_dump(include={"namespace"}, exclude_none=True))
                for i in output
                if i.type == "function_call" and i.name in names
            ] or [
                ResponseOutputMessage.model_validate(
                    head | {"status": "completed", "content": [part]}
                )
            ]
        for item in (item.model_dump(exclude_unset=True) for item in output):
            self.credit(key_of(item), [agent])
            self.credit(digest(text_of(item)), [agent])
        return output

    def handoff(self, sender: str, way: Any) -> Handoff[Any, Any]:
        """The turn passes even without the transcript, but a callback needs its arguments."""
        target = target_of(way)
        plain = way if isinstance(way, Handoff) else agents.handoff(way)

        async def invoke(context: Any, arguments: str) -> Any:
            # A run that is resumed at this handoff has an input that a filter may yet rewrite.
            self.speakers.setdefault(
                context, set(self.harness.run.agents) - {self.harness.principal}
            )
            refusal = await to_thread(self.harness.hand, sender, target.name, arguments or "{}")
            if plain.input_json_schema.get("properties", True):
                if refusal or arguments == NO_ARGUMENTS:
                    raise NotHanded(refusal or SILENCED)
                self.note_writer(sender, context)
            return await plain.on_invoke_handoff(context, arguments)

        async def failed(context: Any, error: Exception) -> str:
            if isinstance(error, NotHanded):
                return str(error)
            if isinstance(error, CordonError) or not plain.failure_error_function:
                with surfacing():
                    raise error
            words = plain.failure_error_function(context, error)
            return await words if isawaitable(words) else words

        guarded = copy.copy(plain)
        guarded.on_invoke_handoff, guarded.failure_error_function = invoke, failed
        return guarded

    def note_writer(self, agent: str, context: Any) -> None:
        if context.context is not None:
            self.writers.add(agent)

    def tool(self, agent: str, plain: Any) -> FunctionTool:
        """A copy of the tool that asks first and shows its result. An agent's is two hops."""
        check_tool(plain)
        harness, helper = self.harness, plain._agent_instance

        def use_of(context: Any) -> ToolUse:
            return self.uses.setdefault(context, ToolUse(self, agent))

        def verdict(context: Any, answer: str, replaced: bool) -> Verdict:
            self.credit(digest(answer, context.tool_call_id), [agent])
            self.credit(digest(answer), [agent])
            return Verdict.reject_content(answer) if replaced else Verdict.allow()

        async def ask(data: Any) -> Verdict:
            context, text = data.context, data.context.tool_arguments
            with surfacing():
                if helper:
                    refusal = await to_thread(harness.hand, agent, helper.name, text)
                else:
                    call = await to_thread(harness.ask, agent, plain.qualified_name, parsed(text))
                    use_of(context).call, refusal = call, call.refusal
            if refusal or text == NO_ARGUMENTS:
                return verdict(context, refusal or SILENCED, replaced=True)
            return Verdict.allow()

        async def invoke(context: Any, arguments: str) -> Any:
            use = use_of(context)
            self.note_writer(agent, context)
            token = current_use.set(use)
            try:
                return await plain.on_invoke_tool(context, arguments)
            except Exception as error:
                # The tool has no failure_error_function, so its error ends the run.
                if instead := await show_result(use, str(error)):
                    raise agents.UserError(instead) from None
                raise
            finally:
                current_use.reset(token)

        async def show_result(use: ToolUse, text: str) -> str | None:
            with surfacing():
                if use.failure:
                    raise use.failure
                # A result that is not one agent's very words may draw on each that ran inside.
                inside = use.speakers & self.authors.get(digest(text), set()) or use.speakers
                if inside and not all(await self.show(agent, [text], [frozenset(inside)])):
                    return WITHHELD
                if use.call and (instead := await to_thread(harness.answer, use.call, text)):
                    return instead
                return await to_thread(harness.hand, agent, harness.principal, text) and WITHHELD

        async def answer(data: Any) -> Verdict:
            item = ItemHelpers.tool_call_output_item(data.context.tool_call, data.output)
            text = as_text(item["output"])
            instead = await show_result(use_of(data.context), text)
            return verdict(data.context, instead or text, replaced=bool(instead))

        tool: FunctionTool = copy.copy(plain)
        tool.on_invoke_tool = invoke
        first, last = agents.ToolOutputGuardrail[Any](answer), agents.ToolInputGuardrail[Any](ask)
        tool.tool_input_guardrails = [*(plain.tool_input_guardrails or []), last]
        tool.tool_output_guardrails = [first, *(plain.tool_output_guardrails or [])]
        return tool


def parsed(arguments: str) -> Item:
    """Arguments that are no JSON object are asked about as one string."""
    try:
        value = json.loads(arguments or "{}")
    except ValueError:
        value = None
    return value if isinstance(value, dict) else {"input": arguments}


class Guarded(Agent[Any]):
    """The first base of a guarded agent's class."""

    _cordon: Team

    async def get_all_tools(self, run_context: Any) -> list[Any]:
        with surfacing():
            for other in [*map(target_of, self.handoffs), *helpers_of(self)]:
                if getattr(other, "_cordon", None) is not self._cordon:
                    raise Unsupported(f"{other.name!r} was not in the team when it was guarded")
            tools = await super().get_all_tools(run_context)
            return [self._cordon.tool(self.name, tool) for tool in tools]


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
