"""Reads and blanks the items of a transcript."""

import json
from typing import Any

from .._harness import WITHHELD
from .._text import as_text, digest

Item = dict[str, Any]
NO_ARGUMENTS = json.dumps({"withheld": WITHHELD})


def text_of(item: Item) -> str:
    """What an item of a transcript says."""
    if "role" in item:
        content = item.get("content") or ""
        if isinstance(content, str):
            return content
        return "\n".join(as_text(part.get("text", part)) for part in content)
    if item.get("type") == "function_call":
        return f"{item['name']} {item['arguments']}"
    if item.get("type") == "function_call_output":
        return as_text(item["output"])
    return as_text({k: v for k, v in item.items() if v and k not in ("id", "status")})


def is_prompt(item: Item) -> bool:
    return item.get("role") in ("user", "system", "developer")


def key_of(item: Item) -> bytes:
    return digest(text_of(item), item.get("call_id") or item.get("id"))


def blanked(item: Item) -> list[Item]:
    """What a model gets for a withheld item. A call stays paired with its result."""
    if "role" in item:
        return [{"role": item["role"], "content": WITHHELD}]
    pair = {"type": item.get("type"), "call_id": item.get("call_id")}
    if pair["type"] == "function_call":
        return [pair | {"name": "withheld", "arguments": NO_ARGUMENTS}]
    return [pair | {"output": WITHHELD}] if pair["type"] == "function_call_output" else []
