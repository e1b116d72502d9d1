"""Drives the built programs from outside: real processes, sockets and files."""

from .client import Tail
from .evidence import canonical, digest, verify
from .programs import cordon
from .proxy import Proxy
from .receiver import HANG_UP, Receiver, Reply
from .waiting import PATIENCE, in_background, wait_until

__all__ = [
    "HANG_UP",
    "PATIENCE",
    "Proxy",
    "Receiver",
    "Reply",
    "Tail",
    "canonical",
    "cordon",
    "digest",
    "in_background",
    "verify",
    "wait_until",
]
