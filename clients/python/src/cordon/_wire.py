"""One implementation for both kinds of caller.

Each operation is written once, as a coroutine over a Wire. On a blocking httpx client such a
coroutine never suspends, so `finish` runs it to its end without an event loop.
"""

import asyncio
import contextlib
import functools
import re
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast, overload
from urllib.parse import quote

import httpx

from ._errors import Unreachable, check

P = ParamSpec("P")
T = TypeVar("T")
Json = dict[str, Any]


def segment(name: str) -> str:
    """One path segment. Dots are encoded too, or httpx would resolve a name like `..`."""
    if not name:
        raise ValueError("a name cannot be empty")
    return "/" + quote(name, safe="").replace(".", "%2E")


def run_path(run_id: str) -> str:
    return "/v1/runs" + segment(run_id)


def given(members: Mapping[str, Any]) -> Json:
    return {name: value for name, value in members.items() if value is not None}


def clean_token(token: str) -> str:
    """Checked here because httpx quotes a bad header, token and all, in its error."""
    token = token.lstrip("\ufeff").strip()
    if not re.fullmatch(r"[ -~]+", token):
        raise ValueError("a token must be one line of printable ASCII")
    return token


@dataclass(frozen=True)
class Wire:
    """Requests below one path, with one token."""

    http: httpx.Client | httpx.AsyncClient
    token: str = field(repr=False)
    path: str = ""

    @contextlib.asynccontextmanager
    async def open(
        self, method: str, path: str, headers: Mapping[str, str] | None = None, **options: object
    ) -> AsyncIterator[httpx.Response]:
        """Gives the answer with its body unread. `options` are those of an httpx request."""
        signed = httpx.Headers(headers)
        signed["Authorization"] = f"Bearer {self.token}"
        arguments: Json = {"headers": signed, **options}
        try:
            if isinstance(self.http, httpx.Client):
                with self.http.stream(method, self.path + path, **arguments) as answer:
                    yield answer
            else:
                async with self.http.stream(method, self.path + path, **arguments) as answer:
                    yield answer
        except httpx.TransportError as error:
            server = self.http.base_url.netloc.decode()
            raise Unreachable(f"no answer from Cordon at {server}: {error!r}") from error

    def chunks(self, answer: httpx.Response) -> AsyncIterator[bytes]:
        return Chunks(answer) if isinstance(self.http, httpx.Client) else answer.aiter_bytes()

    async def read(self, answer: httpx.Response) -> httpx.Response:
        if isinstance(self.http, httpx.Client):
            answer.read()
        else:
            await answer.aread()
        return answer

    async def expect_stream(self, answer: httpx.Response) -> None:
        if not answer.is_success:
            check(await self.read(answer))

    async def call(
        self, method: str, path: str, headers: Mapping[str, str] | None = None, **options: object
    ) -> Json:
        async with self.open(method, path, headers, **options) as answer:
            check(await self.read(answer))
        return cast(Json, answer.json()) if answer.content else {}

    async def sleep(self, seconds: float) -> None:
        if isinstance(self.http, httpx.Client):
            time.sleep(seconds)
        else:
            await asyncio.sleep(seconds)


class Chunks(AsyncIterator[bytes]):
    """A blocking body for `async for`. An async generator would need a loop to be dropped."""

    def __init__(self, answer: httpx.Response) -> None:
        self.rest = answer.iter_bytes()

    async def __anext__(self) -> bytes:
        for chunk in self.rest:
            return chunk
        raise StopAsyncIteration


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    raise RuntimeError("a blocking operation tried to suspend")


class Blocking:
    """Marks a class whose operations return their result."""


class Awaiting:
    """Marks a class whose operations are awaited."""


class operation(Generic[P, T]):
    """Makes an async method a plain one on Blocking classes, for type checkers too."""

    def __init__(self, method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> None:
        @functools.wraps(method)
        def blocking(owner: object, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return finish(method(owner, *args, **kwargs))

        self.blocking, self.awaiting = blocking, method

    @overload
    def __get__(self, owner: Blocking, kind: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, owner: Awaiting, kind: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, owner: object, kind: type) -> object:
        method = self.blocking if issubclass(kind, Blocking) else self.awaiting
        return method.__get__(owner, kind)
