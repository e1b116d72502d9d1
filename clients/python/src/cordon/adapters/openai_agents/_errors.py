"""Carries Cordon's errors through the SDK, which would wrap or swallow them."""

from collections.abc import Iterator
from contextlib import contextmanager

from agents import AgentsException

from ..._errors import CordonError, Unreachable
from .._hooks import Unsupported
from ._transcript import current_use


class Down(Unreachable, AgentsException):
    """The SDK turns an error around a tool into a UserError, unless it is one of the SDK's own."""


class NotSupported(Unsupported, AgentsException):
    """This passes through the SDK for the same reason."""


@contextmanager
def surfacing() -> Iterator[None]:
    """Gets Cordon's errors to the application, also out of a tool that swallows its errors."""
    try:
        yield
    except CordonError as error:
        if use := current_use.get():
            use.failure = error
        if isinstance(error, Unreachable | Unsupported) and not isinstance(error, AgentsException):
            raise (Down if isinstance(error, Unreachable) else NotSupported)(*error.args) from error
        raise
