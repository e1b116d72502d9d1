"""A witness and a timestamp authority come and go. The promises must hold all the same."""

from harness import HANG_UP, Reply
from harness.notaries import Authority, MockWitness

from . import ALONE, Feature, action


class Notaries(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        self.witness = stage.closing(MockWitness())
        self.authority = stage.closing(Authority())
        stage.flags += [*self.witness.flags, *self.authority.flags]

    @action(0.5)
    def change_health(self):
        notary = self.rng.choice([self.witness, self.authority])
        notary.reply = self.rng.choice([notary.honest, notary.honest, HANG_UP, Reply(b"lie")])

    def get(self, name):
        stage, journal = self.stage, self.stage.journal
        run_id, _ = journal.place(journal.end() - 1)
        return stage.finish(stage.start("GET", f"/v1/runs/{run_id}/{name}", stage.run.auditor))

    @action(0.3, ALONE)
    def ask_for_cosignature(self):
        self.witness.reply = self.witness.honest
        call = self.get("checkpoint.tlog-proof")
        assert call.status in (200, 503), call.body  # The stage asks whether a 503 had a reason.
        if b" witness.example " in call.body:
            self.stage.outcomes.add("cosigned")

    @action(0.3, ALONE)
    def ask_for_timestamp(self):
        call = self.get("checkpoint.tsr?entries=1")
        assert call.status in (200, 502, 503), call.body
        if call.status == 200:
            self.authority.verify(self.get("checkpoint.txt?entries=1").body, call.body)
            self.stage.outcomes.add("timestamped")
