"""A connection to a server, with one token."""

import ipaddress
import socket
import ssl
from typing import Generic, TypeVar

import httpx

from ._agent import Agent, AsyncAgent
from ._errors import check
from ._run import Agents, AsyncRun, Graph, Run, team
from ._wire import Awaiting, Blocking, Json, Wire, clean_token, finish, operation, run_path

H = TypeVar("H", httpx.Client, httpx.AsyncClient)
C = TypeVar("C", bound="Client")


def is_this_machine(host: str) -> bool:
    if host.rstrip(".").rpartition(".")[2] == "localhost":
        return True
    try:  # The system reads every spelling of an address, such as 127.1, and looks up no name.
        found = socket.getaddrinfo(host, None, flags=socket.AI_NUMERICHOST)
    except (OSError, UnicodeError):
        return False
    address = ipaddress.ip_address(found[0][4][0])
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


class BaseClient(Generic[H]):
    _connect: type[H]

    def __init__(
        self,
        url: str,
        token: str,
        *,
        timeout: float = 60,
        verify: ssl.SSLContext | bool = True,
        trust_env: bool = True,
    ) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError("the url must start with http:// or https://")
        self.url, self.token = url.rstrip("/"), clean_token(token)
        # Tails and inbox waits each hold a connection, and must not make a decision wait for one.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
        # A proxy cannot reach a server on this machine, and would only be shown the token.
        direct = ["http://", "https://", "all://"] if is_this_machine(httpx.URL(url).host) else []
        self._http: H = self._connect(
            base_url=self.url,
            timeout=timeout,
            verify=verify,
            trust_env=trust_env,
            limits=limits,
            mounts=dict.fromkeys(direct),
        )
        self._wire = Wire(self._http, self.token)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._http.base_url.netloc.decode()}>"

    @operation
    async def key(self) -> str:
        """The server's public signing key, in PEM."""
        async with self._wire.open("GET", "/v1/key") as answer:
            check(await self._wire.read(answer))
        return answer.text

    async def _create(self, agents: Agents, edges: Graph, members: Json) -> tuple[Wire, str, Json]:
        made = await self._wire.call("POST", "/v1/runs", json=team(agents, edges) | members)
        return (
            self._wire,
            made["runId"],
            made | {key: members.get(key) for key in ("alias", "retention")},
        )


class Client(BaseClient[httpx.Client], Blocking):
    """Calls the server at `url`, through no proxy if that is loopback or `trust_env` is false."""

    _connect = httpx.Client

    def create_run(self, agents: Agents, edges: Graph = "complete", **members: object) -> Run:
        """Makes a run, with the admin token. Other members go by their names in the API."""
        return Run(*finish(self._create(agents, edges, members)))

    def run(self, run_id: str) -> Run:
        """An existing run, with this client's admin, defence or auditor token."""
        return Run(self._wire, run_id)

    def agent(self, run_id: str) -> Agent:
        """The agent whose token this client has."""
        return Agent(Wire(self._http, self.token, run_path(run_id)))

    def close(self) -> None:
        self._http.close()

    def __enter__(self: C) -> C:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(BaseClient[httpx.AsyncClient], Awaiting):
    """A Client for asyncio."""

    _connect = httpx.AsyncClient

    async def create_run(
        self, agents: Agents, edges: Graph = "complete", **members: object
    ) -> AsyncRun:
        return AsyncRun(*await self._create(agents, edges, members))

    def run(self, run_id: str) -> AsyncRun:
        return AsyncRun(self._wire, run_id)

    def agent(self, run_id: str) -> AsyncAgent:
        return AsyncAgent(Wire(self._http, self.token, run_path(run_id)))

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
