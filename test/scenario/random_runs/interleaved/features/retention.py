"""Whatever crashes, each sealed run gets an archive that verifies and holds its whole journal."""

import tempfile
from pathlib import Path

from harness import verify, wait_until

from . import Feature


class Retention(Feature):
    def __init__(self, stage):
        super().__init__(stage)
        self.archive = Path(stage.resources.enter_context(tempfile.TemporaryDirectory()))
        stage.flags += ["--archive", self.archive]
        stage.settings["retention"] = {"rolloverHours": 24, "keepDays": 1}

    def end(self):
        stage, journal = self.stage, self.stage.journal
        sealed = [run for run in stage.proxy.list_runs()["runs"] if run["sealed"]]
        wait_until(lambda: all((self.archive / run["runId"]).exists() for run in sealed))
        journal.end()
        for run in sealed:
            archived = verify(self.archive / run["runId"], stage.exports.key).record["entries"]
            if archived != journal.entries[journal.starts[run["runId"]] :][: run["entries"]]:
                stage.breach("wrong archive", f"that of {run['runId']} is not its journal")
