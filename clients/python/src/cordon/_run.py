"""What a defence or an auditor does with a run."""

import os
import tempfile
import warnings
from collections.abc import AsyncGenerator, Generator, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from ._agent import Agent, AsyncAgent, BaseAgent
from ._errors import ApiError
from ._tail import follow
from ._wire import Awaiting, Blocking, Json, Wire, finish, given, operation, run_path, segment

A = TypeVar("A", bound=BaseAgent)
R = TypeVar("R", bound="BaseRun[Any]")
Edges = Iterable[tuple[str, str]]
Agents = Iterable[str] | Mapping[str, Json]
Graph = Edges | Literal["complete"]

# An export is good without these, so one that the server cannot give is left out with a warning.
OPTIONAL_FILES = ("checkpoint.tlog-proof", "checkpoint.tsr")
FILES = (
    "record.json",
    "receipt.json",
    "record.dsse.json",
    "receipt.dsse.json",
    "manifest.dsse.json",
    "checkpoint.txt",
    "calls.jsonl",
    "flight-recorder.jsonl",
    "trajectories.jsonl",
    "report.html",
    *OPTIONAL_FILES,
)


@dataclass(frozen=True, repr=False)
class Tokens:
    """A new run's tokens. Cordon keeps only their hashes. One that is not known here is empty."""

    defence: str
    auditor: str
    agents: dict[str, str]


def names(agents: str | Iterable[str] | None) -> list[str] | None:
    return None if agents is None else [agents] if isinstance(agents, str) else list(agents)


def pairs(edges: Edges | None) -> list[tuple[str, str]] | None:
    return None if edges is None else list(edges)


def team(agents: Agents | None, edges: Graph | None) -> Json:
    if isinstance(agents, str):
        raise TypeError("agents must be a list of names, or names with their settings")
    members = {
        "agents": dict(agents) if isinstance(agents, Mapping) else names(agents),
        "edges": edges if isinstance(edges, str) else pairs(edges),
    }
    return given(members)


class BaseRun(Generic[A]):
    _agent: type[A]

    def __init__(self, wire: Wire, run_id: str, made: Json | None = None) -> None:
        self.id = run_id
        self.tokens = Tokens(**made["tokens"]) if made else None
        self.warnings: list[Any] = made["warnings"] if made else []
        token = (self.tokens and self.tokens.defence) or wire.token
        self._alias: str | None = made.get("alias") if made else None
        # Under retention the id may be sealed at any moment, and a cut must reach the open run.
        follows = made is not None and made.get("retention") is not None
        self._wire = Wire(wire.http, token, run_path((follows and self._alias) or run_id))
        self._admin = replace(self._wire, token=wire.token)
        self.agents: dict[str, A] = {
            name: self._agent(Wire(wire.http, own, run_path(self._alias or run_id)))
            for name, own in (self.tokens.agents if self.tokens else {}).items()
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"

    @operation
    async def call(self, method: str, *path: str, body: Json | None = None) -> Json:
        """Any JSON route below the run, as in `call("GET", "trust", "coder")`."""
        route = "".join(map(segment, path))
        try:
            return await self._wire.call(method, route, json=body)
        except ApiError as error:
            # The run's maker acts as its defence, and as the admin only where that is not enough.
            if error.code != "forbidden" or self._admin.token == self._wire.token:
                raise
        return await self._admin.call(method, route, json=body)

    @operation
    async def state(self) -> Json:
        """The run's `edges`, `isolated`, `claims` and so on."""
        return await self._wire.call("GET", "")

    @operation
    async def decide(
        self,
        /,
        basis: str = "ground_truth_oracle",
        *,
        isolate: str | Iterable[str] | None = None,
        restore: str | Iterable[str] | None = None,
        cut: Edges | None = None,
        edges: Edges | None = None,
        risk_estimates: Mapping[str, float] | None = None,
        detector_inputs: Iterable[str] | None = None,
        dry_run: bool = False,
        **members: object,
    ) -> Json:
        """Changes the graph and returns the entry. Other members go by their names in the API."""
        event = {
            "event": "decision",
            "basis": basis,
            "isolate": names(isolate),
            "restore": names(restore),
            "cut": pairs(cut),
            "edges": pairs(edges),
            "riskEstimates": None if risk_estimates is None else dict(risk_estimates),
            "detectorInputs": names(detector_inputs),
        }
        query = {"dryRun": "true"} if dry_run else None
        answer = await self._wire.call("POST", "/events", json=given(event) | members, params=query)
        entry: Json = answer["entry"]
        return entry

    @operation
    async def record(self, /, event: str, **members: object) -> Json | None:
        """Posts any defence event, such as a `restart`, and returns its entry if it made one."""
        answer = await self._wire.call("POST", "/events", json={"event": event, **members})
        return answer.get("entry")

    @operation
    async def resolve(self, hold: int, *, approve: bool) -> Json:
        """Answers an action that waits for a person."""
        return await self._wire.call("POST", f"/holds/{hold:d}", json={"approve": approve})

    @operation
    async def seal(self, *, subject: str | None = None, from_seq: int | None = None) -> Json:
        """Ends the run for good. The arguments choose whose reach the receipt gives."""
        body = given({"subject": subject, "fromSeq": from_seq})
        return await self._wire.call("POST", "/seal", json=body)

    @operation
    async def replace_token(
        self,
        agent: str,
        *,
        token: str | None = None,
        expires_seconds: int | None = None,
        grace_seconds: int | None = None,
    ) -> str:
        """Gives an agent a new token and returns it. The agent's handle in `agents` uses it."""
        body = {"token": token, "expiresSeconds": expires_seconds, "graceSeconds": grace_seconds}
        answer = await self._wire.call("POST", "/tokens", json=given(body) | {"agent": agent})
        new: str = answer["token"]
        if self.tokens and agent in self.agents:
            self.tokens.agents[agent] = new
            self.agents[agent]._wire = replace(self.agents[agent]._wire, token=new)
        return new

    @operation
    async def set_upstream(
        self, kind: Literal["agents", "tools"], name: str, /, **members: object
    ) -> Json:
        """Changes a `url`, its `headers` and so on, with the admin token."""
        path = "/upstreams" + segment(kind) + segment(name)
        return await self._admin.call("PUT", path, json=members)

    @operation
    async def delete(self) -> None:
        """Removes a sealed run for good, with the admin token."""
        await self._admin.call("DELETE", "")

    async def _rollover(self: R, agents: Agents | None, edges: Graph | None, members: Json) -> R:
        body = team(agents, edges) | members
        state = await self._admin.call("GET", "")
        made = await self._admin.call("POST", "/rollover", json=body)
        known = self.tokens or Tokens("", "", {})
        staying = {*body.get("agents", known.agents), state.get("principal"), body.get("principal")}
        kept = {name: own for name, own in known.agents.items() if name in staying}
        made["tokens"] = asdict(replace(known, agents=kept | made["tokens"]["agents"]))
        made |= {
            "alias": state["alias"],
            "retention": body.get("retention", state.get("retention")),
        }
        successor = type(self)(self._admin, made["runId"], made)
        for name in kept:  # The same objects, which know what they have yet to acknowledge.
            self.agents[name]._wire = successor.agents[name]._wire
            successor.agents[name] = self.agents[name]
        return successor

    @operation
    async def export(self, folder: str | os.PathLike[str], *, entries: int | None = None) -> Path:
        """Writes the evidence of the first `entries` entries, by default of all so far."""
        state = await self._wire.call("GET", "")
        entries = state["entries"] if entries is None else entries
        wire = replace(self._wire, path=run_path(state["runId"]))  # An alias may move meanwhile.
        target = Path(folder)
        target.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target, prefix=".export-") as staging:
            fetched = [name for name in FILES if await fetch(wire, Path(staging, name), entries)]
            # The old files go first, so that none is left beside a record that it belies.
            for name in FILES:
                (target / name).unlink(missing_ok=True)
            for name in fetched:
                Path(staging, name).replace(target / name)
        return target


async def fetch(wire: Wire, file: Path, entries: int) -> bool:
    """Whether the server has anything for this file."""
    try:
        async with wire.open("GET", f"/{file.name}", params={"entries": entries}) as answer:
            await wire.expect_stream(answer)
            with file.open("wb") as out:
                async for chunk in wire.chunks(answer):
                    out.write(chunk)
    except ApiError as error:
        if file.name not in OPTIONAL_FILES:
            raise
        if (file.name, error.code) != ("checkpoint.tsr", "not_found"):  # It has no authority.
            warnings.warn(f"left out {file.name}: {error}", stacklevel=1)
        return False
    return file.stat().st_size > 0


class Run(BaseRun[Agent], Blocking):
    """A run. `agents` and `tokens` are known only to the client that made it."""

    _agent = Agent

    def rollover(
        self, agents: Agents | None = None, edges: Graph | None = None, **members: object
    ) -> "Run":
        """Seals the run and gives its successor, with the admin token. What is left out stays."""
        return finish(self._rollover(agents, edges, members))

    def tail(
        self, *, after: int | None = None, bodies: bool = False, patience: float = 30
    ) -> Generator[Json, None, None]:
        """Yields each entry once until the seal, reconnecting for up to `patience` seconds."""
        entries = follow(self._wire, after, bodies, patience)
        try:
            while True:
                yield finish(entries.asend(None))
        except StopAsyncIteration:
            return
        finally:
            finish(entries.aclose())


class AsyncRun(BaseRun[AsyncAgent], Awaiting):
    """A run, for asyncio."""

    _agent = AsyncAgent

    async def rollover(
        self, agents: Agents | None = None, edges: Graph | None = None, **members: object
    ) -> "AsyncRun":
        return await self._rollover(agents, edges, members)

    def tail(
        self, *, after: int | None = None, bodies: bool = False, patience: float = 30
    ) -> AsyncGenerator[Json, None]:
        """Yields each entry once until the seal, reconnecting for up to `patience` seconds."""
        return follow(self._wire, after, bodies, patience)
