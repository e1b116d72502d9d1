"""The event streams with which the mocks answer."""

import json


def stream(stage, request, speaker, wrap, headers=None):
    """A mock's script for a stream of none or more events. `wrap` puts a marker in an event's
    data, or returns a list of such data, of which the last must not be dropped silently."""
    request.begin_stream(headers)
    if stage.chance(0.2):
        yield None
    while stage.chance(0.7):
        if stage.chance(0.3):
            request.send(f": {stage.say(speaker, 'comment')}\n\n")
        if stage.chance(0.15):  # Under A2A and MCP it is left out.
            request.send(f"event: ping\ndata: {stage.say(speaker, 'ping')}\n\n")
        marker = stage.say(speaker, "event")
        data = wrap(marker)
        for one in data if isinstance(data, list) else [data]:
            lines = [f"data: {json.dumps(one)}"]
            if stage.chance(0.2):
                lines.append(f": {stage.say(speaker, 'comment')}")
            if stage.chance(0.2):
                lines.append(f"id: {stage.say(speaker, 'event id')}")
            request.send("\n".join([*lines, "", ""]))
        yield marker
    if stage.chance(0.3):
        unfinished = stage.rng.choice([": {}\n\n", "data: {}"])
        request.send(unfinished.format(stage.say(speaker, "last line")))
