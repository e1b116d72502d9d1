"""A client for Cordon, the containment proxy for AI agents."""

from ._agent import Agent, AsyncAgent, Message, Sent
from ._client import AsyncClient, Client
from ._errors import ApiError, CordonError, Held, Refused, Unreachable, Withheld
from ._run import AsyncRun, Run, Tokens
from ._server import Server, serve

__all__ = [
    "Agent",
    "ApiError",
    "AsyncAgent",
    "AsyncClient",
    "AsyncRun",
    "Client",
    "CordonError",
    "Held",
    "Message",
    "Refused",
    "Run",
    "Sent",
    "Server",
    "Tokens",
    "Unreachable",
    "Withheld",
    "serve",
]
