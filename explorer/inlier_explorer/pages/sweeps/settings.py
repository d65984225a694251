"""What can be set on /sweeps."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import param

from inlier_explorer.pages import choices
from inlier_explorer.papers import sweeps
from inlier_explorer.papers.trials import BASELINES, Sample
from inlier_explorer.player.settings import Group, Settings


class SweepsSettings(Settings):
    sweep = param.Selector(
        objects={
            "Inducing count": sweeps.INDUCING.name,
            "Outlier ratio": sweeps.RATIO.name,
            "Table S1: by type": sweeps.TYPE_TABLE.name,
            "Table S2: by ratio": sweeps.RATIO_TABLE.name,
        },
        label="Sweep",
        doc="Which figure or table of the paper's supplement to run.",
    )
    baselines = param.ListSelector(
        ["gaussian"],
        objects={method.label: method.name for method in BASELINES},
        label="Baselines",
        doc="Other likelihoods to draw, each with our search and without. They are our versions.",
    )
    repeats = param.Integer(
        sweeps.REPEATS,
        bounds=(1, 30),
        label="Repeats",
        doc="How many data sets to draw for each point. The paper takes 10.",
    )
    noise = choices.noise_level()
    noise_type = choices.noise_type()
    outlier_ratio = choices.outlier_ratio(0.5)
    outlier_type = choices.outlier_type()
    seed = choices.seed()

    groups = (
        Group("Experiment", ("sweep", "baselines", "repeats")),
        Group(
            "Data: 100 inliers", ("noise", "noise_type", "outlier_ratio", "outlier_type", "seed")
        ),
    )
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Figure S1": {"sweep": sweeps.INDUCING.name},
        "Figure S2": {"sweep": sweeps.RATIO.name},
        "Figure S2, all baselines": {
            "sweep": sweeps.RATIO.name,
            "baselines": [method.name for method in BASELINES],
        },
        "Table S1": {"sweep": sweeps.TYPE_TABLE.name, "outlier_ratio": sweeps.TYPES_RATIO},
        "Table S2": {"sweep": sweeps.RATIO_TABLE.name},
        "Where a decoy takes over": {"sweep": sweeps.RATIO.name, "outlier_type": "decoy"},
    }

    def hidden(self) -> set[str]:
        swept = set(sweeps.SWEEPS[self.sweep].cases[0].changes)
        return swept if self.sweep == sweeps.RATIO.name else swept | {"baselines"}

    def implied(self, changes: Mapping[str, Any]) -> Mapping[str, Any]:
        """A sweep that is picked from the menu runs at the paper's outlier ratio for it."""
        sweep = sweeps.SWEEPS.get(str(changes.get("sweep")))
        return {"outlier_ratio": sweep.sample.outlier_ratio} if sweep else {}

    def plan(self) -> sweeps.Sweep:
        data = ("noise", "noise_type", "outlier_ratio", "outlier_type", "seed")
        sample = Sample(**{name: getattr(self, name) for name in data})
        sweep = replace(sweeps.SWEEPS[self.sweep], sample=sample, repeats=self.repeats)
        return sweep if "baselines" in self.hidden() else sweep.with_baselines(self.baselines)
