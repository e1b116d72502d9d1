"""Commits are held like the mocks' answers, so that other things happen while an entry waits."""

import time

from . import ALONE, LAST, QUICK, Feature, action
from .cuts import decide

# The proxy gives a commit up after it has waited two seconds for the database.
SAFE_SECONDS = 1


class Commits(Feature):
    @action(6, ALONE)
    def block_commits(self):
        stage, began = self.stage, time.monotonic()
        stage.journal.block_commits()
        timings = [QUICK] * self.rng.randint(1, 3) + [LAST] * stage.chance(0.6)
        for timing in timings:
            stage.take_step(timing)
            self.let_the_proxy_work()
        stage.journal.allow_commits()
        stage.note("allow_commits")
        if time.monotonic() - began > SAFE_SECONDS:
            stage.excused.add("journal_unavailable")

    @action(0.1, ALONE)
    def fail_a_commit(self):
        stage = self.stage
        stage.excused.add("journal_unavailable")
        stage.journal.block_commits()
        for _ in range(6):
            stage.take_step(QUICK)
            self.let_the_proxy_work()
        doomed = stage.finish(decide(stage, cut=[self.rng.sample(stage.agents, 2)]))
        stage.journal.allow_commits()
        stage.note("allow_commits")
        assert doomed.status != 201

    def let_the_proxy_work(self):
        """Whatever the proxy would release too early, it does within a few turns of its loop."""
        for _ in range(2):
            self.stage.finish(self.stage.start("GET", "/healthz", ""))
