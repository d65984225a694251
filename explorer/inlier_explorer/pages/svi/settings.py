"""What can be set on /svi."""

from typing import Any, ClassVar

import param

from inlier_explorer.pages import choices
from inlier_explorer.papers import paper
from inlier_explorer.papers.race import BATCH_SIZE
from inlier_explorer.papers.trials import Sample
from inlier_explorer.player.settings import Group, Settings


class SVISettings(Settings):
    n_points = param.Integer(
        paper.SVI_CASES[0][0],
        bounds=(100, 1_000_000),
        label="Points",
        doc="Inliers and outliers together, up to a million.",
    )
    outlier_ratio = choices.outlier_ratio(paper.SVI_CASES[0][1])
    outlier_type = choices.outlier_type()
    noise = choices.noise_level()
    seed = choices.seed()
    batch_size = param.Integer(
        BATCH_SIZE,
        bounds=(1, 4096),
        softbounds=(8, 4096),
        label="Minibatch size",
        doc="How many points each step looks at. Fewer make a step cheaper, and noisier.",
    )
    schedule = param.Selector(
        objects={"Automatic": "auto", "(t + 1)^−κ": "power"},
        label="Step sizes",
        doc="How far a step moves towards its minibatch. Automatic ends with a pass over all.",
    )
    decay = param.Number(
        0.5,
        bounds=(0, 2),
        step=0.1,
        label="Decay κ",
        doc="At 0 each step forgets all before it; at 2 the steps die out too soon.",
    )
    race = param.Boolean(
        True,
        label="Race the batch solver",
        doc="Afterwards, time our solver that reads every point at every step, on the same data.",
    )
    single_updates = choices.single_updates()

    groups = (
        Group("Data", ("n_points", "outlier_ratio", "outlier_type", "noise", "seed")),
        Group("Solver", ("batch_size", "schedule", "decay", "single_updates", "race")),
    )
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        **{
            f"Paper: {points:,} points, {ratio:.0%}": {"n_points": points, "outlier_ratio": ratio}
            for points, ratio in paper.SVI_CASES
        },
        "A million points": {"n_points": 1_000_000, "outlier_ratio": 0.5, "batch_size": 2048},
        "Tiny minibatches": {"batch_size": 16},
        "Steps that never shrink": {"batch_size": 64, "schedule": "power", "decay": 0},
        "Steps that shrink too fast": {"schedule": "power", "decay": 2},
    }

    def hidden(self) -> set[str]:
        return {"decay"} if self.schedule == "auto" else set()

    def sample(self) -> Sample:
        others = {"noise": self.noise, "outlier_type": self.outlier_type, "seed": self.seed}
        return Sample.of_size(self.n_points, self.outlier_ratio, **others)
