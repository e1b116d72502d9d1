"""The scene as of any entry of the present run is what its journal says."""

from harness.scene import assert_scene_is_true

from . import ALONE, Feature, action


class Scenes(Feature):
    @action(3, ALONE)
    def compare_scene(self):
        stage, journal = self.stage, self.stage.journal
        run_id, last = journal.place(journal.end() - 1)
        query = self.rng.choice(["", f"?entries={self.rng.randint(1, 1 + last // 2)}"])
        call = stage.finish(
            stage.start("GET", f"/v1/runs/{run_id}/scene{query}", stage.run.auditor)
        )
        if call.status == 503:  # The stage asks whether there was a reason.
            return
        assert call.status == 200, call.body
        journal.end()
        start = journal.starts[run_id]
        assert_scene_is_true(call.json, journal.entries[start : start + call.json["entries"]])
