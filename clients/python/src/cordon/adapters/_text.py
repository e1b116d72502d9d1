"""Turns what a team passes around into text, and remembers texts without keeping them."""

import hashlib
import json
from collections import OrderedDict
from typing import TypeVar

Value = TypeVar("Value")
MOST_REMEMBERED = 100_000


def as_text(value: object) -> str:
    """Plain text stays plain, so that the principal's words can vouch. The rest becomes JSON."""
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, default=str, ensure_ascii=False, sort_keys=True)
    except (TypeError, ValueError):  # JSON cannot hold its keys, or it contains itself.
        return str(value)


def encoded(text: str) -> bytes:
    """A model's text may hold half of a surrogate pair, which must not end the run."""
    return text.encode(errors="surrogatepass")


def digest(text: str, label: object = None) -> bytes:
    return hashlib.sha256(json.dumps([label, text]).encode()).digest()


class Recent(OrderedDict[bytes, Value]):
    """A table by digest, which forgets its oldest entry when it is full."""

    def __setitem__(self, key: bytes, value: Value) -> None:
        super().__setitem__(key, value)
        if len(self) > MOST_REMEMBERED:
            self.popitem(last=False)
