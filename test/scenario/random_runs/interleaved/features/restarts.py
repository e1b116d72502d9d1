"""The proxy is stopped or killed with calls under way, and started again."""

from . import ALONE, LAST, Feature, action


class Restarts(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        stage.flags += ["--stop-grace-seconds", self.rng.choice([0, 5])]

    @action(0.5, ALONE)
    def terminate(self):
        self.stage.stop()
        self.stage.proxy.start()
        self.stage.outcomes.add("terminated")

    @action(0.7, LAST)
    def kill(self):
        self.stage.stop(kill=True)
        self.stage.proxy.start()
        self.stage.outcomes.add("killed")
