"""An inspector that holds its answers, fails now and then, and sometimes cuts before it answers."""

from . import Feature
from .cuts import decide


class Inspector(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        if stage.chance(0.9):
            failure = {"failurePosture": self.rng.choice(["fail_open", "fail_closed"])}
            stage.settings["inspector"] = stage.mock("inspector", self.answer, onFailure=failure)

    def answer(self, request):
        stage, question = self.stage, request.json
        edge = (question["sender"], question["receiver"])
        if stage.chance(0.06):
            stage.note("  the inspector fails")
            if stage.chance(0.5):
                request.reply(status=500)
            return
        can_cut = not (question.get("probe") or stage.stopping or stage.journal.blocker)
        if stage.chance(0.03) and can_cut:
            stage.finish(decide(stage, cut=[edge]))
        for text in stage.marks.find(request.body):
            text.approvals.append((*edge, stage.journal.end()))
        request.reply()
