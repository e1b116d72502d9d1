"""An endpoint for alerts fails and recovers as agents' calls end. In the end, what it was told must
leave each agent isolated or free as the run has it."""

import itertools

from harness import wait_until
from harness.alerts import Hook

from . import Feature

CALLS_PER_PHASE = 25


class Alerts(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        self.hook = stage.closing(Hook())
        self.calls = itertools.count()
        stage.settings["alerts"] = [self.hook.settings(on=["isolation", "restoration"])]
        stage.observers.append(self.change_health)

    def begin(self):
        self.at_first = self.stage.run.state()

    def change_health(self, _call):
        self.hook.status = 503 if next(self.calls) // CALLS_PER_PHASE % 4 == 1 else 200

    def end(self):
        self.stage.observers.remove(self.change_health)
        self.hook.status = 200
        run = self.stage.run.named("team")
        wait_until(lambda: run.state()["alerts"][0]["pending"] == 0)
        told = {agent: agent in self.at_first["isolated"] for agent in self.at_first["agents"]}
        for alert in self.hook.taken:
            told |= dict.fromkeys(alert["data"]["agents"], alert["type"] == "isolation")
        state = run.state()
        for agent in set(self.at_first["agents"]) & set(state["agents"]):
            if told[agent] != (agent in state["isolated"]):
                self.stage.breach("wrong alerts", f"the last word on {agent} is {told[agent]}")
