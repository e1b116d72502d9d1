"""A tool server that speaks plain HTTP."""

from ..marks import TOOL
from ..streams import stream
from . import Feature, action

SERVER = "shell"


class Tools(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        stage.settings["tools"][SERVER] = stage.mock(SERVER, self.reply, TOOL)

    @action(3)
    def call_tool(self):
        stage, agent = self.stage, self.stage.agent()
        path = f"/tools/{SERVER}/{stage.say(agent, 'tool path')}"
        headers = stage.say_headers(agent, "tool header", "tracestate", "Content-Type", "If-Match")
        stage.call(agent, "POST", path, stage.say(agent, "tool body"), headers)

    def reply(self, request):
        if self.stage.chance(0.3):
            yield from stream(self.stage, request, TOOL, str)
        else:
            headers = self.stage.say_headers(TOOL, "result header", "Location")
            request.reply(self.stage.say(TOOL, "result"), headers=headers)
