"""The admin rolls the run over, changes its settings and deletes sealed runs, under the calls that
began in them."""

from harness import digest

from . import ALONE, LAST, Feature, action


class Rollover(Feature):
    def begin(self):
        self.line = [self.stage.run.id]  # The runs that have not been deleted.
        self.settings = self.stage.settings  # As they are now.

    def send(self, method, path, body, settings, outcome):
        def acknowledged(call):
            if call.json["runId"] not in self.line:
                self.line.append(call.json["runId"])
            if "inspector" in settings and "inspector" not in self.settings:
                self.stage.outcomes.add("inspector added")
            self.settings = settings
            self.stage.outcomes.add(outcome)
            if any("cut" in each["why"] for each in call.json.get("kept", [])):
                self.stage.outcomes.add("cut kept")

        self.stage.command(method, path, body, acknowledged, self.stage.proxy.admin)

    def choose_settings(self):
        """Those that the run began with, with some of these changed and some left out."""
        stage, rng = self.stage, self.rng
        choices = {
            "watchdog": {"seconds": rng.randint(3600, 7200)},
            "restoration": {"threshold": rng.randint(1, 10)},
            "componentProfile": {"step": stage.step},
            "snapshot": [digest(b"%d" % rng.randrange(2))],
        }
        settings = stage.settings | {
            name: one for name, one in choices.items() if stage.chance(0.5)
        }
        settings["claims"] = settings["claims"] | {"detectorDriven": stage.chance(0.5)}
        if "inspector" in settings:
            failure = {"failurePosture": rng.choice(["fail_open", "fail_closed"])}
            settings["inspector"] = settings["inspector"] | {"onFailure": failure}
            if "inspector" in self.settings and stage.chance(0.3):
                del settings["inspector"]
        return settings

    @action(0.6, LAST)
    def roll_over(self):
        self.send("POST", "/rollover", b"", self.settings, "rolled over")

    @action(0.5, LAST)
    def roll_over_with_settings(self):
        settings = self.choose_settings()
        body = {name: one for name, one in settings.items() if one != self.settings.get(name)}
        body["remove"] = [f"/{name}" for name in self.settings if name not in settings]
        self.send("POST", "/rollover", body, settings, "settings changed")

    @action(0.7, LAST)
    def apply(self):
        """The settings ask for a complete graph, so a cut that this undid would be found."""
        settings = self.choose_settings()
        self.send("PUT", "/settings", settings, settings, "applied")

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
