"""Keeps the author of each key in a session's state."""

# ruff: noqa: ANN401 (ADK's state and its tools' results are of any type.)

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from .. import Said
from ._events import as_text

# What no agent wrote, apart from the application's messages, comes from this store, so that it
# vouches for nothing.
STORE = "session_state"
# A key of the state has its author under the same key with this ending, and so in the same scope.
AUTHOR = "#cordon:author"


class Stamp(str):
    """An author's name as the guard wrote it. No model can make a value of this type."""


class WatchedState(MutableMapping[str, Any]):
    """The session's state as one agent uses it: reads are noted, and writes get their author."""

    def __init__(self, state: dict[str, Any], agent: str) -> None:
        self.state, self.agent = state, agent
        self.read: dict[str, Said] = {}
        self.given: dict[str, tuple[Any, str]] = {}  # Each value that was read, and its text then.

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        if key not in self.read:
            self.read[key] = entry_of(self.state, key)
            self.given[key] = self.state[key], as_text(self.state[key])
        return self.state[key]

    def __setitem__(self, key: str, value: Any) -> None:
        if not key.endswith(AUTHOR):
            self.state.update({key + AUTHOR: self.agent, key: value})

    def __delitem__(self, key: str) -> None:
        raise TypeError("ADK's state has no deletion")

    def __contains__(self, key: object) -> bool:
        return key in self.state and not str(key).endswith(AUTHOR)

    def __iter__(self) -> Iterator[str]:
        return (key for key in list(self.state) if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def changed_in_place(self) -> dict[str, Any]:
        """Gives the values that have changed with no assignment, such as by `append`."""
        return {
            key: value
            for key, (value, text) in self.given.items()
            if self.state[key] is value and as_text(value) != text
        }


def entry_of(state: Mapping[str, Any], key: str) -> Said:
    return Said(str(state.get(key + AUTHOR, STORE)), f"{key}: {as_text(state[key])}")


def from_application(state: Mapping[str, Any]) -> dict[str, Any]:
    values = {key: value for key, value in state.items() if not key.endswith(AUTHOR)}
    return values | {key + AUTHOR: STORE for key in values}
