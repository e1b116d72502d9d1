"""The live tail, taken up again where it broke."""

import json
import time
from collections.abc import AsyncGenerator
from dataclasses import replace

from ._errors import ApiError, Unreachable
from ._wire import Json, Wire, run_path

RETRY_SECONDS = 0.2


async def follow(
    wire: Wire, after: int | None, bodies: bool, patience: float
) -> AsyncGenerator[Json, None]:
    give_up = None
    by_alias = False
    while True:
        query = {"bodies": "true"} if bodies else {}
        successor = None
        if after is not None:
            query["after"] = str(after)
        headers = {"Accept": "text/event-stream"}
        try:
            async with wire.open("GET", "/entries", headers, params=query) as answer:
                await wire.expect_stream(answer)
                if "Cordon-Run" in answer.headers:  # `after` means nothing in another run.
                    wire = replace(wire, path=run_path(answer.headers["Cordon-Run"]))
                    by_alias = True
                give_up = None
                rest = b""
                # Split as bytes: httpx's lines also end at U+2028, which a body may hold.
                async for chunk in wire.chunks(answer):
                    *events, rest = (rest + chunk).split(b"\n\n")
                    for event in events:
                        fields = dict(line.partition(b":")[::2] for line in event.splitlines())
                        kind = fields.get(b"event", b"").strip()
                        if kind == b"sealed":
                            successor = json.loads(fields[b"data"]).get("successor")
                            if not (by_alias and successor):
                                return
                        if not kind and b"data" in fields:
                            entry = json.loads(fields[b"data"])
                            after = entry["seq"]
                            yield entry
        except (Unreachable, ApiError) as error:
            if isinstance(error, ApiError) and error.status not in (502, 503, 504):
                raise
            give_up = give_up or time.monotonic() + patience
            if time.monotonic() >= give_up:
                raise
        if successor:
            wire, after = replace(wire, path=run_path(successor)), None
        else:
            await wire.sleep(RETRY_SECONDS)
