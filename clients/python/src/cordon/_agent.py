"""What an agent does: send, receive, and ask before it uses a tool."""

import base64
import functools
import inspect
import json
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any

import httpx

from ._errors import Held, Refused, check, seq_of
from ._wire import Awaiting, Blocking, Json, P, T, Wire, finish, given, operation, segment

Body = str | bytes | Json | list[Any]
Describe = Callable[..., Json]


@dataclass(frozen=True)
class Message:
    """A message from an inbox. `seq` is the entry that records its hand-over.

    `context` has the `traceparent` and `tracestate` for OpenTelemetry's `extract`, if any.
    """

    id: int
    seq: int
    sender: str
    content_type: str | None
    body: bytes
    context: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def text(self) -> str:
        return self.body.decode()


@dataclass(frozen=True)
class Sent:
    """`id` for a message left in an inbox; `seq` and `reply` for one that was forwarded."""

    id: int | None = None
    seq: int | None = None
    reply: httpx.Response | None = None


class BaseAgent:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._received: int | None = None
        self._holds: dict[str, int] = {}

    @operation
    async def send(
        self,
        receiver: str,
        body: Body = b"",
        *,
        method: str = "POST",
        path: str = "",
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        held: int | None = None,
    ) -> Sent:
        """Sends text, bytes or JSON. `held` cites an approved hold."""
        target = "/agents" + segment(receiver)
        if path:
            target += "".join(segment(s) if s else "/" for s in path.removeprefix("/").split("/"))
        labels = httpx.Headers(headers)
        labels.update(citing(held))
        if isinstance(body, str):
            labels.setdefault("Content-Type", "text/plain; charset=utf-8")
        content = {"content" if isinstance(body, str | bytes) else "json": body}
        # The receiver's timeoutMs bounds the wait.
        timeout = httpx.Timeout(self._wire.http.timeout.connect, read=None)
        async with self._wire.open(
            method, target, labels, params=params, timeout=timeout, **content
        ) as answer:
            await self._wire.read(answer)
        if not is_reply(answer):
            check(answer)
        seq = seq_of(answer)
        return Sent(id=answer.json()["id"]) if seq is None else Sent(seq=seq, reply=answer)

    @operation
    async def receive(self, *, wait: int = 0, limit: int = 100) -> list[Message]:
        """Collects messages, and acknowledges those that the previous call returned."""
        query = given({"after": self._received, "wait": wait, "limit": limit})
        patience = self._wire.http.timeout.read
        timeout = None if patience is None else patience + wait
        page = await self._wire.call("GET", "/inbox", params=query, timeout=timeout)
        messages = [
            Message(
                each["id"],
                each["seq"],
                each["sender"],
                each.get("contentType"),
                each["body"].encode() if "body" in each else base64.b64decode(each["bodyBase64"]),
                {name: each[name] for name in ("traceparent", "tracestate") if name in each},
            )
            for each in page["messages"]
        ]
        if messages:
            self._received = messages[-1].id
        return messages

    async def _post(self, path: str, body: Json, labels: Mapping[str, str] | None = None) -> Json:
        """A repeat of what was held cites its hold."""
        call = json.dumps(body, sort_keys=True)
        headers = {**(labels or {}), **citing(self._holds.get(call))}
        try:
            answer = await self._wire.call("POST", path, headers, json=body)
        except Held as held:
            self._holds[call] = held.hold
            raise
        except Refused:
            self._holds.pop(call, None)
            raise
        self._holds.pop(call, None)
        return answer

    async def _ask(
        self, tool: str, action: Json | None = None, *, arguments: Json | None = None
    ) -> Json:
        """Asks to use a tool in this process. The answer's "seq" names the call."""
        body = given({"tool": tool, "action": action, "arguments": arguments})
        return await self._post("/tool-calls", body)

    ask = operation(_ask)

    @operation
    async def show_result(self, seq: int, body: Body) -> None:
        """Shows the result of an allowed call. If this raises, the model must not see it."""
        await self._wire.call("POST", f"/tool-calls/{seq:d}/result", json=payload(body))

    @operation
    async def hop(self, to: str, body: Body, *, headers: Mapping[str, str] | None = None) -> Json:
        """Asks before handing a message to an agent or a store in this process."""
        return await self._post("/hops", {"to": to} | payload(body), headers)

    @operation
    async def hop_from(self, store: str, body: Body) -> Json:
        """Asks before taking in what was read from a store in this process."""
        return await self._post("/hops", {"from": store} | payload(body))


def payload(body: Body) -> Json:
    if isinstance(body, bytes):
        return {"bodyBase64": base64.b64encode(body).decode()}
    return {"body": body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)}


def citing(hold: int | None) -> dict[str, str]:
    return {} if hold is None else {"Cordon-Held": str(hold)}


def is_reply(answer: httpx.Response) -> bool:
    """Whether the receiver wrote this answer, whose status is then no verdict of Cordon's."""
    if "Cordon-Reply" in answer.headers:
        return False
    empty = "Cordon-Seq" in answer.headers and not answer.content
    return empty or "Cordon-Reply-Seq" in answer.headers


class Agent(BaseAgent, Blocking):
    """One agent of a run."""

    def guard(
        self, tool: str | None = None, *, action: Describe | None = None
    ) -> Callable[[Callable[P, T]], Callable[P, T]]:
        """Decorates a function so that it runs only if Cordon allows the call."""
        need_name(tool)

        def decorate(function: Callable[P, T]) -> Callable[P, T]:
            if inspect.iscoroutinefunction(function):
                raise TypeError("guard an async function with an AsyncAgent")

            @functools.wraps(function)
            def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
                described = action(*args, **kwargs) if action else None
                finish(self._ask(tool or function.__name__, described))
                return function(*args, **kwargs)

            return guarded

        return decorate


class AsyncAgent(BaseAgent, Awaiting):
    """One agent of a run, for asyncio."""

    def guard(
        self, tool: str | None = None, *, action: Describe | None = None
    ) -> Callable[[Callable[P, Awaitable[T]]], Callable[P, Coroutine[Any, Any, T]]]:
        """Decorates an async function so that it runs only if Cordon allows the call."""
        need_name(tool)

        def decorate(function: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
            if not inspect.iscoroutinefunction(function):
                raise TypeError("guard a plain function with an Agent")

            @functools.wraps(function)
            async def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
                described = action(*args, **kwargs) if action else None
                await self._ask(tool or function.__name__, described)
                result: T = await function(*args, **kwargs)
                return result

            return guarded

        return decorate


def need_name(tool: object) -> None:
    if callable(tool):
        raise TypeError("write @agent.guard(), with the parentheses")
