"""The release that later builds stay compatible with, and what the tests here share."""

import json
from pathlib import Path

from harness import Reply

COMMIT = "7dc38c9ac6e683b083703db5e05583a2355ce37f"
STORES = ["sqlite", "postgresql"]
WRITTEN_AT = 1_790_000_000  # The wall clock stood still at this time while the stores were written.
GRACE_SECONDS = 600
DOCUMENTS = [b"the plan", b"the budget", b"the minutes"]
SESSION = {"Mcp-Session-Id": "s1", "MCP-Protocol-Version": "2025-11-25"}
KEY = {"Idempotency-Key": "once"}


def archive(store):
    return Path(__file__).with_name(f"{store}.tar.xz")


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def result(headers=None, **members):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "result": members}).encode()
    return Reply(body, headers={"Content-Type": "application/json"} | (headers or {}))
