"""Agents are given poison, and whoever comes to hold it must be in the trace from its source."""

import re

from harness.programs import run_program

from . import ALONE, Feature, action

FOLLOWED = 4  # Doses at a time. The oldest is traced and dropped to make room.
VERIFIED = 4  # Traces of a seed that cordon-verify repeats.
LAST_HOP = re.compile(r"-> (\w+) \(entry (\d+)(?: of ([\w-]+))?\)$", re.M)
BLIND_SPOT = re.compile(r"the tool server (\w+) is not shared.*MAY BE WIDER")


class Tracing(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        stage.before_deletion.append(self.trace_all)
        self.traces = []  # (dose, the journal's end, last hops, blind spots)

    @action(8, ALONE)
    def plant_poison(self):
        poison = self.stage.poison
        if len(poison.doses) == FOLLOWED:
            self.trace(poison.doses.pop(0))
        poison.plant(self.stage.agent())

    def trace_all(self):
        while self.stage.poison.doses:
            self.trace(self.stage.poison.doses.pop(0))

    def end(self):
        self.trace_all()

    def trace(self, dose):
        stage, journal = self.stage, self.stage.journal
        holders, end = stage.poison.holders(dose), journal.end()
        if dose.position == end:
            return
        run_id, seq = journal.place(dose.position)
        target = f"/v1/runs/{run_id}/trace?subject={dose.source}&fromSeq={seq}"
        call = stage.finish(stage.start("GET", target, stage.run.auditor))
        if call.status == 503:  # The stage asks whether there was a reason.
            return
        assert call.status == 200, call.body
        stage.note(f"  {target}: {call.body.decode()}")
        journal.end()
        hops = {one["agent"]: one["path"][-1] for one in call.json["reached"]}
        hops = {agent: journal.starts[hop["runId"]] + hop["seq"] for agent, hop in hops.items()}
        self.trace_back(dose.source, hops)
        blind_spots = {spot["server"] for spot in call.json["blindSpots"]}
        self.traces.append((dose, end, hops, blind_spots))
        for holder, holding in holders.items():
            # A later delivery would not explain how the holder got it.
            if holder == dose.source or hops.get(holder, end) < holding.journal_end:
                continue
            if holding.unseen_at in blind_spots:
                stage.outcomes.add("blind spot")
            else:
                stage.breach("untraced", f"{target} misses {holder}, who got {holding.how}")

    def trace_back(self, source, reached):
        """Going back from one that the source reached must find the source."""
        stage = self.stage
        if not (members := sorted(reached.keys() & set(stage.agents))):
            return
        target = f"/v1/runs/{list(stage.journal.starts)[-1]}/trace/back?subject={members[-1]}"
        call = stage.finish(stage.start("GET", target, stage.run.auditor))
        if call.status == 503:
            return
        assert call.status == 200, call.body
        if source not in [one["agent"] for one in call.json["reachedBy"]]:
            stage.breach("untraced", f"{target} misses {source}")

    def audit(self):
        """The exports go on for longer than the journal did when the route was asked."""
        stage, journal = self.stage, self.stage.journal
        line = list(journal.starts)

        def interest(trace):
            return journal.place(trace[0].position)[0] != journal.place(trace[1] - 1)[0], trace[1]

        for dose, end, hops, blind_spots in sorted(self.traces, key=interest)[-VERIFIED:]:
            run_id, seq = journal.place(dose.position)
            folders = [stage.exports.folder / one for one in line[line.index(run_id) :]]
            flags = ["--key", stage.exports.key, "--reach", dose.source, "--from-seq", seq]
            done = run_program("cordon-verify", *folders, *flags)
            assert done.returncode == 0, done.stdout + done.stderr
            found = {
                (agent, journal.starts[run or run_id] + int(entry))
                for agent, entry, run in LAST_HOP.findall(done.stdout)
            }
            differ = [hop for hop in found ^ hops.items() if hop[1] < end]
            if differ or not blind_spots <= set(BLIND_SPOT.findall(done.stdout)):
                stage.breach("traces differ", f"{hops} and {blind_spots}, but\n{done.stdout}")
            if any(journal.place(position)[0] != run_id for _, position in found):
                stage.outcomes.add("verified across a rollover")
