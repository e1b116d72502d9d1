"""Decides what each model and the application get of a run's transcript."""

# The wrappers pass on whatever the SDK gives them, so they take Any.
# ruff: noqa: ANN401

from asyncio import to_thread
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from agents.models.fake_id import FAKE_RESPONSES_ID
from agents.tool_context import ToolContext
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage

from ..._errors import CordonError
from .._harness import NOBODY, WITHHELD, Call, Harness, Said
from .._hooks import Unsupported
from .._text import Recent, digest
from ._items import NO_ARGUMENTS, Item, blanked, is_prompt, key_of, text_of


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


class Team:
    """Knows who wrote each item of a transcript, and asks Cordon before an item moves."""

    def __init__(self, harness: Harness) -> None:
        self.harness = harness
        # Authors are kept by digest, outside the transcript, so a model cannot forge them.
        self.authors: Recent[frozenset[str]] = Recent()
        self.said_by_principal: Recent[None] = Recent()
        # These agents have been in a run's transcript. The key is the run's context.
        self.speakers: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()
        # These agents have run code that could write to the application's context.
        self.writers: set[str] = set()
        self.uses: WeakKeyDictionary[Any, ToolUse] = WeakKeyDictionary()

    def credit(self, key: bytes, authors: Iterable[str]) -> frozenset[str]:
        known = self.authors[key] = self.authors.get(key, frozenset()).union(authors)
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
        if not use and isinstance(context, ToolContext):
            # Its input is another model's words, which would pass for the principal's.
            raise Unsupported(f"a tool outside the team ran {agent.name!r}: guard its agent too")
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

    def note_writer(self, agent: str, context: Any) -> None:
        if context.context is not None:
            self.writers.add(agent)
