"""Guards for teams that live in one process: a module for each framework, on one Harness."""

from ._harness import WITHHELD, Call, Harness, Said
from ._hooks import Unsupported, need_hooks

__all__ = ["WITHHELD", "Call", "Harness", "Said", "Unsupported", "need_hooks"]
