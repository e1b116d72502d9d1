"""A tool server that wants an access token, and now and then turns one down."""

import json

from harness import Receiver, Reply

from ..marks import TOOL
from . import Feature, action

SERVER = "locked"


class OAuth(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        self.provider, self.bearers = Receiver(), []
        self.provider.reply = self.give_token
        oauth = {"tokenUrl": self.provider.url, "clientId": "cordon", "clientSecret": "secret"}
        stage.settings["tools"][SERVER] = stage.mock(SERVER, self.reply, TOOL, oauth=oauth)

    def give_token(self, _message):
        token = {"access_token": f"access-{len(self.provider.received)}", "expires_in": 1}
        return Reply(json.dumps(token).encode())

    @action(2)
    def call_locked_tool(self):
        stage, agent = self.stage, self.stage.agent()
        stage.call(agent, "POST", f"/tools/{SERVER}", stage.say(agent, "tool body"))

    def reply(self, request):
        self.bearers.append(request.headers.get("authorization"))
        request.reply(self.stage.say(TOOL, "result"), 401 if self.stage.chance(0.3) else 200)

    def audit(self):
        self.provider.close()
        given = {f"Bearer access-{number + 1}" for number in range(len(self.provider.received))}
        assert set(self.bearers) <= given, "a call left without a token of the provider's"
