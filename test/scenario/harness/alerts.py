"""An endpoint for alerts, which checks each with the official Standard Webhooks package."""

import base64
import json
import secrets

from standardwebhooks import Webhook

from .receiver import Receiver, Reply
from .waiting import wait_until


class Hook(Receiver):
    """It takes alerts while `status` is 200. `taken` has their bodies, each once, in order."""

    def __init__(self):
        super().__init__()
        self.secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        self.url += secrets.token_hex(12)
        self.status, self.headers, self.accepted = 200, {}, []
        self.reply = self.answer

    def answer(self, message):
        status = self.status
        if status == 200:
            self.accepted.append(message)
        return Reply(status=status, headers=self.headers)

    def settings(self, **members):
        return {"url": self.url, "secret": self.secret} | members

    @property
    def taken(self):
        bodies = {}
        for message in list(self.accepted):
            Webhook(self.secret).verify(message.body, dict(message.headers))
            assert bodies.setdefault(message.headers["webhook-id"], message.body) == message.body
        return [json.loads(body) for body in bodies.values()]

    def events(self, count):
        """Waits for so many alerts, and gives the type and the agent of each."""
        wait_until(lambda: len(self.taken) >= count)
        return [(alert["type"], alert["data"]["agent"]) for alert in self.taken]

    def total(self, kind):
        return sum(alert["data"]["count"] for alert in self.taken if alert["type"] == kind)
