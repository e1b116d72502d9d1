"""The application's side of the graph, which gets only what was handed to the principal."""

# ruff: noqa: ANN401 (A graph's states, updates and events are of any type.)

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import partial
from typing import Any, NoReturn

from langgraph.types import StateSnapshot

from .._hooks import Unsupported
from ._messages import COUNTERS, TRANSCRIPTS, author_of, map_transcripts
from ._transcript import Transcript

STREAM_MODES = {"values", "updates", "messages", "custom"}


class Boundary:
    """Overrides each way in and out of the graph. `invoke` and `batch` go through `stream`."""

    _cordon: Transcript

    def _plain(self) -> Any:
        return super()

    def _modes(self, options: dict[str, Any]) -> Any:
        graph: Any = self
        modes = options["stream_mode"] = options.get("stream_mode") or graph.stream_mode
        if unknown := ({modes} if isinstance(modes, str) else set(modes)) - STREAM_MODES:
            raise Unsupported(f"stream_mode {min(unknown)!r} is not guarded: use 'updates'")
        if options.get("print_mode") or options.get("debug") or graph.debug:
            raise Unsupported("print_mode and debug print the raw state: print the stream instead")
        if isinstance(options.get("output_keys"), str):
            raise Unsupported("give output_keys as a list")
        if not isinstance(modes, str):
            modes = options["stream_mode"] = list(modes)
        return modes

    def stream(self, input: Any, config: Any = None, **options: Any) -> Iterator[Any]:
        modes = self._modes(options)
        for event in self._plain().stream(self._cordon.enter(input), config, **options):
            yield from give_event(self._cordon, event, modes, options)

    async def astream(self, input: Any, config: Any = None, **options: Any) -> AsyncIterator[Any]:
        modes = self._modes(options)
        async for event in self._plain().astream(self._cordon.enter(input), config, **options):
            for given in await asyncio.to_thread(give_event, self._cordon, event, modes, options):
                yield given

    def stream_events(self, *_: Any, **__: Any) -> NoReturn:
        raise Unsupported("events and logs hold each model's raw words: use stream or astream")

    astream_events = astream_log = stream_events

    def get_state(self, *args: Any, **options: Any) -> Any:
        return give_snapshot(self._cordon, self._plain().get_state(*args, **options))

    async def aget_state(self, *args: Any, **options: Any) -> Any:
        snapshot = await self._plain().aget_state(*args, **options)
        return await asyncio.to_thread(give_snapshot, self._cordon, snapshot)

    def get_state_history(self, *args: Any, **options: Any) -> Iterator[Any]:
        history = self._plain().get_state_history(*args, **options)
        return (give_snapshot(self._cordon, snapshot) for snapshot in history)

    async def aget_state_history(self, *args: Any, **options: Any) -> AsyncIterator[Any]:
        async for snapshot in self._plain().aget_state_history(*args, **options):
            yield await asyncio.to_thread(give_snapshot, self._cordon, snapshot)

    def _entered(self, supersteps: Any) -> Any:
        enter = self._cordon.enter
        return [[type(u)(enter(u[0]), *u[1:]) for u in updates] for updates in supersteps]

    def bulk_update_state(self, config: Any, supersteps: Any) -> Any:
        return self._plain().bulk_update_state(config, self._entered(supersteps))

    async def abulk_update_state(self, config: Any, supersteps: Any) -> Any:
        return await self._plain().abulk_update_state(config, self._entered(supersteps))


def owner_of(transcript: Transcript, namespace: Iterable[str]) -> str | None:
    """The agent in whose graph an event or a snapshot arose."""
    nodes = [part.partition(":")[0] for part in namespace]
    return transcript.alone or next(
        (node for node in reversed(nodes) if node in transcript.agents), None
    )


def give_state(transcript: Transcript, owner: str | None, state: Any) -> Any:
    if isinstance(state, list | tuple):
        return [give_state(transcript, owner, update) for update in state]
    if not isinstance(state, dict):
        return state and transcript.give(owner, state)
    given = map_transcripts(state, partial(transcript.show, transcript.harness.principal))
    for key in state.keys() - {"__interrupt__", *TRANSCRIPTS, *COUNTERS}:
        if state[key] is not None and not (
            key == "active_agent" and state[key] in transcript.agents
        ):
            given[key] = transcript.give(owner, state[key])
    return given


def give_snapshot(transcript: Transcript, snapshot: Any) -> Any:
    if not isinstance(snapshot, StateSnapshot):
        return snapshot
    owner = owner_of(
        transcript, snapshot.config["configurable"].get("checkpoint_ns", "").split("|")
    )
    tasks = tuple(
        t._replace(
            result=give_state(transcript, owner, t.result), state=give_snapshot(transcript, t.state)
        )
        for t in snapshot.tasks
    )
    return snapshot._replace(values=give_state(transcript, owner, snapshot.values), tasks=tasks)


def give_event(
    transcript: Transcript, event: Any, modes: Any, options: dict[str, Any]
) -> list[Any]:
    """Gives a stream's event in the form in which it came, or nothing in place of a token."""
    v2, nested = options.get("version") == "v2", options.get("subgraphs", False)
    several = not isinstance(modes, str)
    if v2:
        head, namespace, mode, data = [], event["ns"], event["type"], event["data"]
    else:
        *head, data = event if nested or several else [event]
        namespace, mode = head[0] if nested else (), head[-1] if several else modes
    owner = owner_of(transcript, namespace)
    if mode == "messages":
        if author_of(data[0]) is None:
            return []
        data = (transcript.show(transcript.harness.principal, [data[0]])[0], data[1])
    elif mode == "updates":
        own = ("__interrupt__", "__metadata__")
        data = {k: v if k in own else give_state(transcript, owner, v) for k, v in data.items()}
    else:
        data = (
            give_state(transcript, owner, data)
            if mode == "values"
            else transcript.give(owner, data)
        )
    return [{**event, "data": data} if v2 else (*head, data) if head else data]
