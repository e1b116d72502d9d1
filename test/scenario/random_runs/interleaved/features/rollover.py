"""The admin rolls the run over, and deletes sealed runs, under the calls that began in them."""

from . import ALONE, LAST, Feature, action


class Rollover(Feature):
    def begin(self):
        self.line = [self.stage.run.id]  # The runs that have not been deleted.

    @action(1.2, LAST)
    def roll_over(self):
        def acknowledged(call):
            self.line.append(call.json["runId"])
            self.stage.outcomes.add("rolled over")

        self.stage.command("POST", "/rollover", then=acknowledged, token=self.stage.proxy.admin)

    @action(2, ALONE)
    def delete_sealed_run(self):
        stage = self.stage
        if len(self.line) > 1:
            for function in stage.before_deletion:
                function()
            run_id = self.line.pop(self.rng.randrange(len(self.line) - 1))
            stage.exports.take(run_id)
            call = stage.command("DELETE", "", token=stage.proxy.admin, run=f"/v1/runs/{run_id}")
            assert stage.finish(call).status == 204, call.body
            stage.outcomes.add("deleted")
