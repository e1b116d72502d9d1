"""The questions that every adapter asks Cordon, and the words that a model gets for a refusal.

Each method blocks for a request or a few, and is safe on any thread, so async code calls it through
`asyncio.to_thread`. When Cordon gives no verdict the method raises, and nothing may go ahead.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from .._agent import Agent
from .._client import Client
from .._errors import ApiError, Held, Refused
from .._run import Edges, Run
from .._wire import finish
from ._hooks import Unsupported
from ._text import Recent, digest, encoded

WITHHELD = "[Cordon withheld this message.]"
NOBODY = ""  # The author of a text whose origin is unknown, which an adapter always withholds.
# Besides a refusal and a hold, these answers are about one agent, so the rest of the team goes on.
STOPS_ONE_AGENT = {"body_too_large", "throttled", "too_many_open_requests"}


class Said(NamedTuple):
    """A text and whoever put it there. An agent is also the author of its tools' results."""

    author: str
    text: str


@dataclass(frozen=True)
class Call:
    """A tool call. With a `refusal`, do not run the tool, and give the model that as its answer."""

    agent: str
    seq: int | None = None
    refusal: str | None = None


class Harness:
    """A team's run, in which the application is the principal."""

    def __init__(
        self,
        on: Client | Run,
        names: Iterable[str],
        edges: Edges,
        stores: Iterable[str] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """Makes a run for the team that an adapter found, or else checks that `on` has that team.

        `settings` are further members of the run. Its `agents` and `tools` add to what was found,
        and its `edges` take the place of those that were found.
        """
        members, names, stores = dict(settings or {}), list(names), list(stores)
        self.principal: str = members.setdefault("principal", "user")
        everyone = [self.principal, *names, *stores]
        if twice := {name for name in everyone if everyone.count(name) > 1}:
            raise Unsupported(f"two members of the team are called {min(twice)!r}: rename one")
        if isinstance(on, Run):
            if settings:
                raise TypeError("a run that exists has its settings: pass none, or pass a Client")
            self.principal = on.state().get("principal", self.principal)
            self.run = on
        else:
            if unknown := set(members.get("agents", {})) - {self.principal, *names}:
                raise ValueError(f"the team has no agent {min(unknown)!r}, only {names}")
            agents: dict[str, Any] = {name: {} for name in names} | members.pop("agents", {})
            if stores:
                shared = {name: {"shared": True} for name in stores}
                members["tools"] = shared | members.get("tools", {})
            found = sorted({(a, b) for a, b in edges if a != b})
            self.run = on.create_run(agents, members.pop("edges", found), **members)
        if missing := {self.principal, *names} - set(self.run.agents):
            raise Unsupported(f"the run has no token for {min(missing)!r}")
        self._delivered: Recent[None] = Recent()  # A text that is forgotten is delivered again.

    def hand(self, author: str, receiver: str, text: str) -> str | None:
        """Asks to hand a text to an agent, a store or the principal. Gives the refusal, if any."""
        if author == receiver:
            return None
        return refusal_of(lambda: self._agent(author).hop(receiver, encoded(text)))

    def read(self, agent: str, store: str, text: str) -> str | None:
        """Asks to take in what the agent has read from a store. Gives the refusal, if any."""
        return refusal_of(lambda: self._agent(agent).hop_from(store, encoded(text)))

    def show(self, receiver: str, texts: Sequence[Said]) -> list[bool]:
        """Says which texts the receiver may be shown now. Call it before every call of a model.

        A text is delivered when it is first shown. A transcript is shown again and again, so its
        older texts stay only while a hop from their author still passes: a cut takes them back.
        """
        keys = [digest(text, (author, receiver)) for author, text in texts]
        allowed = [said.author == receiver for said in texts]
        authors = dict.fromkeys(said.author for said in texts if said.author != receiver)
        if not authors:
            self._ping(receiver)
        for author in authors:
            own = [i for i, said in enumerate(texts) if said.author == author]
            old = [i for i in own if keys[i] in self._delivered]
            is_open = False
            for i in sorted(set(own) - set(old)):
                is_open = allowed[i] = self.hand(author, receiver, texts[i].text) is None
                if is_open:
                    self._delivered[keys[i]] = None
            if old and (is_open or self.hand(author, receiver, texts[old[-1]].text) is None):
                for i in old:
                    allowed[i] = True
        return allowed

    def ask(self, agent: str, tool: str, arguments: Mapping[str, Any]) -> Call:
        """Asks before a tool runs. Run it with these very arguments."""
        try:
            text = json.dumps(dict(arguments), default=str, allow_nan=False, ensure_ascii=False)
            plain = json.loads(text.encode())
        except ValueError:  # A model can write NaN, or half of a surrogate pair.
            return Call(agent, refusal="Not done: the arguments are not valid JSON.")
        try:
            return Call(agent, seq=self._agent(agent).ask(tool, arguments=plain)["seq"])
        except ApiError as error:
            return Call(agent, refusal=in_words(error))

    def answer(self, call: Call, result: str) -> str | None:
        """Shows an allowed call's result, or its error. Gives what takes its place, if anything."""
        seq = call.seq
        if seq is None:
            raise ValueError("a call that was refused has no result")
        if refusal_of(lambda: self._agent(call.agent).show_result(seq, encoded(result))):
            return "The tool ran, but Cordon withheld its result."
        return None

    def _agent(self, name: str) -> Agent:
        if name not in self.run.agents:
            raise Unsupported(f"{name!r} was not in the team when it was guarded")
        return self.run.agents[name]

    def _ping(self, name: str) -> None:
        """Raises if Cordon is down, so that no model runs then, even on its own words."""
        finish(replace(self._agent(name)._wire, path="").call("GET", "/readyz"))


def refusal_of(request: Callable[[], object]) -> str | None:
    try:
        request()
    except ApiError as error:
        return in_words(error)
    return None


def in_words(error: ApiError) -> str:
    """What a model is told. An error that is no verdict on its action is raised again."""
    if isinstance(error, Held):
        return (
            f"Not done: Cordon holds this for a person's approval, as hold {error.hold}. "
            "Go on without it, or repeat it unchanged once it is approved."
        )
    if isinstance(error, Refused) or error.code in STOPS_ONE_AGENT:
        return f"Not done: Cordon refused this ({error.code}). Go on without it."
    raise error
