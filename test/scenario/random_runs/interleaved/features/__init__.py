"""A feature is a file in this folder with a subclass of Feature. The generator finds it.

Its __init__ adds flags, settings and mocks to the stage, and its methods with @action are the
steps. An action takes every text that an agent chooses from `stage.say`, and asserts nothing about
where it goes: the promises are checked for all features alike.
"""

# An action's timing says whether it may be taken while commits are blocked.
QUICK = "quick"  # It starts an agent's call and returns.
LAST = "last"  # It changes the run, and no other action may follow until that is acknowledged.
ALONE = "alone"  # It waits for the proxy, or relies on the run's state.


def action(weight, timing=QUICK):
    def mark(method):
        method.weight, method.timing = weight, timing
        return method

    return mark


class Feature:
    def __init__(self, stage):
        self.stage = stage
        self.rng = stage.rng

    def begin(self):
        """Is called once the run has been made."""

    def end(self):
        """Is called after the last step, while the proxy still runs."""

    def audit(self):
        """Is called once every run has been exported."""

    def actions(self):
        members = vars(type(self)).items()
        return [getattr(self, name) for name, member in members if hasattr(member, "weight")]
