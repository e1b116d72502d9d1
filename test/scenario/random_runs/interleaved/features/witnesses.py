"""A witness and a timestamp authority fail and recover as agents' calls end. The promises must hold
all the same, and in the end both must vouch for the run."""

import itertools

from harness import HANG_UP, Reply, wait_until
from harness.notaries import Authority, MockWitness

from . import Feature

CALLS_PER_PHASE = 25


class Witnesses(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        self.witness = stage.closing(MockWitness())
        self.authority = stage.closing(Authority())
        self.calls = itertools.count()
        stage.flags += [*self.witness.flags, *self.authority.flags]
        stage.observers.append(self.change_health)

    def set_health(self, phase):
        for notary in self.witness, self.authority:
            notary.reply = [notary.honest, HANG_UP, notary.honest, Reply(b"lie")][phase % 4]

    def change_health(self, _call):
        self.set_health(next(self.calls) // CALLS_PER_PHASE)

    def end(self):
        self.stage.observers.remove(self.change_health)
        self.set_health(0)
        run = self.stage.run.named("team")
        # The first try may meet a request that was sent before the recovery.
        wait_until(lambda: b" witness.example " in run.get("/checkpoint.tlog-proof").body)
        wait_until(lambda: run.get("/checkpoint.tsr", entries=1).status == 200)
        checkpoint, token = (run.get(f"/checkpoint.{kind}", entries=1) for kind in ("txt", "tsr"))
        self.authority.verify(checkpoint.body, token.body)
