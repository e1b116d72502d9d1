"""Plays one seed: each step releases a held answer, or takes an action of some feature."""

import contextlib
import importlib
import pkgutil
import traceback

from . import features
from .features import Feature
from .stage import Stage

for module in pkgutil.iter_modules(features.__path__):
    importlib.import_module(f"{features.__name__}.{module.name}")


class Generator:
    def __init__(self, seed):
        self.seed = seed
        self.stage = Stage()
        self.stage.take_step = self.take_step
        self.stage.rng.seed(seed)
        kinds = sorted(Feature.__subclasses__(), key=lambda kind: kind.__name__)
        self.features = [kind(self.stage) for kind in kinds]
        self.latest = None  # The feature of the latest action.
        self.weights = {}
        for feature in self.features:
            # A seed stresses some features, so that their rare orders come up.
            stress = self.stage.rng.choice([0.5, 1, 1, 3])
            self.weights |= {act: act.weight * stress for act in feature.actions()}

    def take_step(self, timing=None):
        """With a `timing`, only the actions that have it are taken."""
        stage, rng = self.stage, self.stage.rng
        held = stage.releasable()
        if timing in (None, features.QUICK) and stage.chance(len(held) / (len(held) + 4)):
            # Favouring the newest lets a call overtake those that began before it.
            stage.release(held[-1] if stage.chance(0.5) else rng.choice(held))
            return
        acts = [act for act in self.weights if timing in (None, act.timing)]
        # Races are mostly between calls of one feature, so those come in bursts.
        again = [
            act for act in acts if act.__self__ is self.latest and act.timing == features.QUICK
        ]
        acts = again if stage.chance(0.35) and again else acts
        [act] = rng.choices(acts, [self.weights[act] for act in acts])
        self.latest = act.__self__
        stage.note(act.__name__)
        act()

    def play(self, start_proxy, steps):
        """Returns the stage, with its outcomes, its log and the promises that were broken."""
        with contextlib.closing(self.stage) as stage:
            try:
                self.play_steps(start_proxy, steps)
            except Exception:
                stage.breach("stopped", traceback.format_exc())
        return stage

    def play_steps(self, start_proxy, steps):
        stage = self.stage
        stage.open(start_proxy)
        for feature in self.features:
            feature.begin()
        stage.settle()
        for stage.step in range(1, steps + 1):  # noqa: B020 - the stage keeps the count
            # A step that a race sends another way does not shift the choices of later ones.
            stage.rng.seed(f"{self.seed}/{stage.step}")
            self.take_step()
            stage.settle()
        stage.drain()
        stage.settle()
        for feature in self.features:
            feature.end()
        stage.stop()
        stage.journal.end()
        for run_id in list(stage.journal.starts):
            stage.exports.take(run_id)
        stage.promises.audit(stage.exports.open_outages)
        for feature in self.features:
            feature.audit()
