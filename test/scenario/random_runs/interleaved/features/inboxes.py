"""An inbox so small that it is often full, and a reader that may wait or not acknowledge."""

import json

from ..marks import Parcel, parcels_of_answer
from . import Feature, action

READER = "tester"
TWO_PIECES = 257 * 1024  # Such a body takes several commits to store and to erase.


def parcels_of_inbox(call):
    if call.open or call.status != 200 or not call.is_whole:
        yield from parcels_of_answer(call)
        return
    for message in call.json["messages"]:
        yield Parcel(json.dumps(message).encode(), message["body"].encode(), message["seq"])


class Inboxes(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        stage.settings["agents"][READER] = {}
        stage.flags += ["--max-inbox-messages", self.rng.choice([1, 1, 2])]
        stage.observers.append(self.note_sent)
        self.last_read = 0
        self.sender = None

    @action(12)
    def send_to_inbox(self):
        stage = self.stage
        if self.sender is None or stage.chance(0.3):  # Room is counted for each sender.
            self.sender = stage.agent(but=READER)
        headers = {"Content-Type": f"text/plain; k={stage.say(self.sender, 'inbox header')}"}
        body = stage.say(self.sender, "inbox body")
        if stage.chance(0.2):
            headers["Idempotency-Key"] = body
        if len(stage.marks.texts) % 4 == 0:
            body = body.ljust(TWO_PIECES)
        stage.call(self.sender, "POST", f"/agents/{READER}", body, headers)

    def note_sent(self, call):
        stage = self.stage
        if f"/agents/{READER} ".encode() in call.sent and "cordon-held" not in call.headers:
            replaced = [one.token for one in stage.promises.revocations if one.step < stage.step]
            for text in stage.marks.find(call.sent):
                text.in_inbox |= text.token not in replaced
            if any(other.waits_for_agents for other in stage.calls):
                stage.turns = 8  # The waiting read takes a lookup and a commit.

    @action(10)
    def read_inbox(self):
        stage = self.stage
        after = self.last_read if stage.chance(0.85) else 0
        waits = stage.chance(0.15) and not any(call.waits_for_agents for call in stage.calls)
        path = f"/inbox?after={after}&wait={300 if waits else 0}"
        call = stage.call(READER, "GET", path, then=self.note_ids)
        call.parcels, call.waits_for_agents = parcels_of_inbox, waits

    def note_ids(self, call):
        if call.status == 200 and call.is_whole:
            self.last_read = max([self.last_read, *(one["id"] for one in call.json["messages"])])
