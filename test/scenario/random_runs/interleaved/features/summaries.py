"""The summaries in GET R and in the list of runs must agree with the run's state and journal."""

from ..stage import TEAM
from . import ALONE, Feature, action

STATES = ["outages", "holds", "isolated", "suspended", "exposed"]


def was_stopped(entry):
    if entry["event"] == "retrieval":
        return not entry["admitted"]
    return entry["event"] == "refusal" or entry.get("dropped") or entry.get("refused")


class Summaries(Feature):
    def ask(self, target):
        stage = self.stage
        call = stage.finish(stage.start("GET", target, stage.proxy.admin))
        return call.json if call.status == 200 else None  # The stage asks why it failed.

    @action(3, ALONE)
    def compare_summaries(self):
        stage, journal = self.stage, self.stage.journal
        holds, state, listed = map(self.ask, (TEAM + "/holds", TEAM, "/v1/runs?order=attention"))
        if None in (holds, state, listed):
            return
        journal.end()
        start = journal.starts[state["runId"]]
        stopped = [one for one in journal.entries[start:][: state["entries"]] if was_stopped(one)]
        true = {name: len((state | holds).get(name, [])) for name in STATES}
        true |= {"refusals": len(stopped), "lastRefusalAt": stopped[-1]["at"] if stopped else None}
        [item] = [one for one in listed["runs"] if one["runId"] == state["runId"]]

        self.compare("GET R", state["summary"], true)
        if item["entries"] == state["entries"]:
            # The stored count of refusals may be a second behind, but their time may not.
            del true["refusals"]
            self.compare("the list", item["summary"], true)
        for one in listed["runs"]:
            if one is not item:
                self.compare(
                    f"the list, of {one['runId']},", one["summary"], dict.fromkeys(STATES, 0)
                )
        stage.outcomes |= {f"summary of {name}" for name in state["summary"]["attention"]}

    def compare(self, place, summary, true):
        if summary is None or {name: summary.get(name) for name in true} != true:
            self.stage.breach("wrong summary", f"{place} says {summary}, not {true}")

    def end(self):
        self.compare_summaries()
