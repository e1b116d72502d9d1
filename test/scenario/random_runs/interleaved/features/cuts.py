"""The defence cuts edges, isolates agents and lets them back."""

from . import ALONE, LAST, Feature, action

RESTART = {"event": "restart", "memoryCleared": True, "configBefore": "old", "configAfter": "new"}


def decide(stage, **change):
    def acknowledged(call):
        entry = call.json["entry"]
        stage.journal.end()
        assert entry in stage.journal.entries, "a decision was acknowledged before its commit"
        stage.promises.graphs.append((stage.journal.entries.index(entry), entry["edges"]))
        stage.outcomes.add(entry["responseFunction"])

    event = {"event": "decision", "basis": "fixed_schedule", **change}
    return stage.command("POST", "/events", event, acknowledged)


class Cuts(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        stage.settings["claims"]["restorationGated"] = stage.chance(0.3)

    def begin(self):
        self.edges = self.stage.run.state()["edges"]

    @action(2, LAST)
    def cut(self):
        decide(self.stage, cut=[self.rng.choice(self.edges)])

    @action(2, LAST)
    def isolate(self):
        how = {"inbound": self.stage.chance(0.7), "pin": self.stage.chance(0.2)}
        decide(self.stage, isolate=[self.stage.agent()], **how)

    @action(5, ALONE)
    def restore(self):
        stage, isolated = self.stage, self.stage.state["isolated"]
        for agent in isolated:
            for event in (
                RESTART,
                {"event": "assessment", "score": 0},
                {"event": "restoration"},
            ):
                stage.finish(stage.command("POST", "/events", event | {"agent": agent}))
        if isolated:
            stage.finish(decide(stage, restore=isolated))
        if len(stage.state["edges"]) < len(self.edges):
            decide(stage, edges=self.edges if stage.poison.stores else "complete")
