"""What a defence or an auditor does with a run."""

import os
import tempfile
from collections.abc import AsyncGenerator, Generator, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from ._agent import Agent, AsyncAgent, BaseAgent
from ._tail import follow
from ._wire import Awaiting, Blocking, Json, Wire, finish, given, operation, segment

A = TypeVar("A", bound=BaseAgent)
Edges = Iterable[tuple[str, str]]

FILES = (
    "record.json",
    "receipt.json",
    "record.dsse.json",
    "receipt.dsse.json",
    "manifest.dsse.json",
    "checkpoint.txt",
    "flight-recorder.jsonl",
    "trajectories.jsonl",
    "report.html",
)


@dataclass(frozen=True, repr=False)
class Tokens:
    """A new run's tokens. Cordon keeps only their hashes."""

    defence: str
    auditor: str
    agents: dict[str, str]


def run_path(run_id: str) -> str:
    return "/v1/runs" + segment(run_id)


def names(agents: str | Iterable[str] | None) -> list[str] | None:
    return None if agents is None else [agents] if isinstance(agents, str) else list(agents)


def pairs(edges: Edges | None) -> list[tuple[str, str]] | None:
    return None if edges is None else list(edges)


class BaseRun(Generic[A]):
    _agent: type[A]

    def __init__(self, wire: Wire, run_id: str, made: Json | None = None) -> None:
        self.id = run_id
        self.tokens = Tokens(**made["tokens"]) if made else None
        self.warnings: list[Any] = made["warnings"] if made else []
        token = self.tokens.defence if self.tokens else wire.token
        self._wire = Wire(wire.http, token, run_path(run_id))
        self.agents: dict[str, A] = {
            name: self._agent(replace(self._wire, token=own))
            for name, own in (self.tokens.agents if self.tokens else {}).items()
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"

    @operation
    async def call(self, method: str, *path: str, body: Json | None = None) -> Json:
        """Any JSON route below the run, as in `call("GET", "trust", "coder")`."""
        return await self._wire.call(method, "".join(map(segment, path)), json=body)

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
    async def export(self, folder: str | os.PathLike[str], *, entries: int | None = None) -> Path:
        """Writes the evidence of the first `entries` entries, by default of all so far."""
        if entries is None:
            entries = (await self._wire.call("GET", ""))["entries"]
        target = Path(folder)
        target.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target, prefix=".export-") as staging:
            fetched = [name for name in FILES if await self._fetch(Path(staging, name), entries)]
            # The old files go first, so that none is left beside a record that it belies.
            for name in FILES:
                (target / name).unlink(missing_ok=True)
            for name in fetched:
                Path(staging, name).replace(target / name)
        return target

    async def _fetch(self, file: Path, entries: int) -> bool:
        """Whether the server has anything for this file."""
        async with self._wire.open("GET", f"/{file.name}", params={"entries": entries}) as answer:
            await self._wire.expect_stream(answer)
            with file.open("wb") as out:
                async for chunk in self._wire.chunks(answer):
                    out.write(chunk)
        return file.stat().st_size > 0


class Run(BaseRun[Agent], Blocking):
    """A run. `agents` and `tokens` are known only to the client that made it."""

    _agent = Agent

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

    def tail(
        self, *, after: int | None = None, bodies: bool = False, patience: float = 30
    ) -> AsyncGenerator[Json, None]:
        """Yields each entry once until the seal, reconnecting for up to `patience` seconds."""
        return follow(self._wire, after, bodies, patience)
