"""People sign their decisions, and the list of acts must agree with the journal on each."""

from urllib.parse import unquote

from . import LAST, Feature, action
from .cuts import decide

FILLERS = ["", "агент", "エージェント", "🙂"]


class Acts(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        stage.before_deletion.append(self.compare)
        self.reasons = {}  # By the authority, which is another each time.
        self.compared = set()  # The runs that can change no more.

    @action(1.5, LAST)
    def sign_a_decision(self):
        authority = f"person {len(self.reasons)}"
        reason = self.reasons[authority] = "why " + self.rng.choice(FILLERS) * self.rng.randrange(
            99
        )
        edge = self.rng.choice(self.stage.state["edges"] or [None])
        decide(self.stage, cut=[edge] if edge else [], authority=authority, reason=reason)

    def end(self):
        self.compare()

    def listed(self, run_id):
        """Every page, or None if the store gave no answer."""
        stage, acts, query = self.stage, [], "limit=7"
        while True:
            target = f"/v1/runs/{run_id}/acts?{query}"
            call = stage.finish(stage.start("GET", target, stage.run.auditor))
            if call.status != 200:
                assert call.status in (404, 503), call.body
                return None
            acts += call.json["acts"]
            if call.json["next"] is None:
                return acts
            query = f"limit=7&before={call.json['next']}"

    def compare(self):
        stage, journal = self.stage, self.stage.journal
        journal.end()
        for run_id in set(journal.starts) - self.compared:
            if (acts := self.listed(run_id)) is None:
                continue
            if [act["id"] for act in acts] != list(range(len(acts), 0, -1)):
                stage.breach("acts", f"{run_id} has a gap or a repeat: {acts}")
            if acts and acts[0]["act"] in ("seal", "rollover"):
                self.compared.add(run_id)
            signed = {act["seq"] + 1: act for act in acts if act["authority"] in self.reasons}
            responses = {
                entry["seq"]: entry
                for position, entry in enumerate(journal.entries)
                if entry["event"] == "response" and journal.place(position)[0] == run_id
            }
            if signed.keys() != responses.keys():
                stage.breach("acts", f"{run_id} lists {signed}, but journaled {responses}")
                continue
            for seq, act in signed.items():
                short = unquote(responses[seq]["reason"], errors="strict")
                whole = self.reasons[responses[seq]["authority"]]
                if act["reason"] != whole or not whole.startswith(short):
                    stage.breach("acts", f"{act} is not {whole}, or the journal has {short}")
                stage.outcomes.add("act listed")
