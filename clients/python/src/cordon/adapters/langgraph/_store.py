"""Puts Cordon between the agents and the graph's store."""

# ruff: noqa: ANN401 (A graph's states, updates and events are of any type.)

import asyncio
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any, NamedTuple

from langgraph.store.base import BaseStore, Op, PutOp, Result

from .._harness import Harness
from .._hooks import Unsupported
from .._text import as_text

STORE = "store"


class Actor(NamedTuple):
    """The agent whose node is running, and whether that node runs its tools."""

    agent: str
    in_tool: bool


now_acting: ContextVar[Actor | None] = ContextVar("cordon_acting", default=None)


class StoreRefused(Exception):
    """Ends a tool whose use of the store was refused. Its text is the tool's answer."""


class Store(BaseStore):
    """The graph's store. A write is a hop to it, and a read is a hop from it."""

    def __init__(self, harness: Harness, inner: BaseStore, owner: Actor | None = None) -> None:
        self.harness, self.inner, self.owner = harness, inner, owner
        self.supports_ttl, self.ttl_config = inner.supports_ttl, inner.ttl_config

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._read(op, self.inner.batch([op])[0]) if self._may(op) else None for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        results: list[Result] = []
        for op in ops:
            if await asyncio.to_thread(self._may, op):
                [result] = await self.inner.abatch([op])
                results.append(await asyncio.to_thread(self._read, op, result))
            else:
                results.append(None)
        return results

    def _actor(self) -> Actor | None:
        return now_acting.get() or self.owner

    def _may(self, op: Op) -> bool:
        if not isinstance(op, PutOp):
            return True
        if (acting := self._actor()) is None:
            raise Unsupported("no agent is making this write: use the store that you compiled with")
        text = as_text([op.namespace, op.key, op.value])
        return self._passes(self.harness.hand(acting.agent, STORE, text))

    def _read(self, op: Op, result: Any) -> Any:
        if isinstance(op, PutOp):
            return result
        reader, _ = self._actor() or (self.harness.principal, False)
        items = result if isinstance(result, list) else [result]
        text = as_text([item.dict() if hasattr(item, "dict") else item for item in items])
        if self._passes(self.harness.read(reader, STORE, text)):
            return result
        return [] if isinstance(result, list) else None

    def _passes(self, refusal: str | None) -> bool:
        """Only a tool has an answer in which to tell the model of a refusal."""
        if refusal and (acting := self._actor()) and acting.in_tool:
            raise StoreRefused(refusal)
        return refusal is None
