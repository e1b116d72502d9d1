"""The store's log only ever grows, tells of every run, and proves any size of the present one."""

from harness.store_log import Log, is_act

from ..stage import TEAM
from . import ALONE, Feature, action


class StoreLog(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        stage.flags += ["--checkpoint-seconds", self.rng.choice([1, 60])]
        self.log = None

    def ask(self, target):
        stage = self.stage
        call = stage.finish(stage.start("GET", target, stage.proxy.admin))
        return call if call.status == 200 else None  # The stage asks why it failed.

    @action(1, ALONE)
    def read_log(self):
        stage = self.stage
        state, listed = self.ask(TEAM), self.ask("/v1/runs")
        if state is None or listed is None:
            return
        entries = self.rng.randint(1, state.json["entries"])
        if self.ask(f"{TEAM}/checkpoint.tlog-proof?entries={entries}") is None:
            return
        older, self.log = self.log, Log(stage.proxy)
        if older is not None and not self.log.extends(older):
            stage.breach("wrong log", "it does not extend the one before")
        last = {leaf.run: leaf for leaf in self.log.leaves if is_act(leaf)}
        told = {run: leaf.event for run, leaf in last.items() if leaf.event != "deleted"}
        runs = listed.json["runs"]
        true = {run["runId"]: "sealed" if run["sealed"] else "made" for run in runs}
        if told != true:
            stage.breach("wrong log", f"it says {told}, not {true}")
        if any(last[run["runId"]].entries != run["entries"] for run in runs if run["sealed"]):
            stage.breach("wrong log", "the leaf of a seal is not for the whole run")

    def end(self):
        self.read_log()
