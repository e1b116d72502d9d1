"""Plain HTTP messages, and their replies: whole, empty, failed or streamed."""

import gzip

from ..streams import stream
from . import ALONE, Feature, action

AGENTS = ["coder", "reviewer"]


class Messages(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        for agent in AGENTS:
            stage.settings["agents"][agent] = stage.mock(
                agent, self.reply, agent, passHeaders=["X-Named"]
            )

    def headers(self, speaker, place):
        names = "tracestate", "Accept", "X-Other", "X-Named", "Retry-After"
        headers = self.stage.say_headers(speaker, place, *names)
        return headers | {"Content-Type": f"text/plain; k={self.stage.say(speaker, place)}"}

    @action(8)
    def send(self):
        stage = self.stage
        receiver = self.rng.choice(AGENTS)
        sender = stage.agent(but=receiver)
        path = f"/agents/{receiver}/{stage.say(sender, 'path')}?q={stage.say(sender, 'query')}"
        body = stage.say(sender, "body") if stage.chance(0.9) else b""
        headers = self.headers(sender, "header")
        if body and stage.chance(0.2):  # At level 0, the marker can still be found in it.
            body, headers["Content-Encoding"] = gzip.compress(body.encode(), 0, mtime=0), "gzip"
        stage.call(sender, "POST", path, body, headers)

    def reply(self, request):
        stage, speaker = self.stage, request.mock
        headers = self.headers(speaker, "reply header")
        form = self.rng.choice(["whole"] * 4 + ["stream"] * 4 + ["empty", "hang up"])
        if form == "stream":
            yield from stream(stage, request, speaker, str, headers)
        elif form != "hang up":
            body = stage.say(speaker, "reply") if form == "whole" else b""
            request.reply(body, self.rng.choice([200, 200, 200, 418]), headers)

    @action(0.5, ALONE)
    def leave_a_stream(self):
        if streams := [call for call in self.stage.calls if call.is_stream]:
            self.stage.leave(self.rng.choice(streams))
