"""The defence gives one agent at a time a policy that stops much of what it does."""

from . import LAST, Feature, action

POLICIES = [{"budget": {"messages": 0}}, {"budget": {"bytes": 0}}, {"tools": []}, {"receivers": []}]


class Policies(Feature):
    restricted = None

    @action(2, LAST)
    def restrict_or_free(self):
        if self.restricted is None:
            agent = self.restricted = self.stage.agent()
            policy = self.rng.choice(POLICIES)
        else:
            agent, policy, self.restricted = self.restricted, {}, None
        self.stage.command("PUT", f"/policies/{agent}", policy)
