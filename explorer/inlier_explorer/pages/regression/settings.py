"""What can be set on /regression."""

from typing import Any, ClassVar

import param

from inlier_data.samples import SERIES
from inlier_explorer.pages import choices
from inlier_explorer.pages.tables import READING, FileSettings
from inlier_explorer.player.settings import (
    FILES,
    OWN,
    Clicks,
    Column,
    Group,
    OptionalInteger,
    OptionalNumber,
)

GENERATED = "generated"
_GENERATOR = ("function", "n_inliers", "noise", "noise_type", "outlier_ratio", "outlier_type")
_COLUMNS = ("x", "y", "err")


class RegressionSettings(FileSettings):
    source = param.Selector(
        objects={
            "Test function": GENERATED,
            **{sample.title: name for name, sample in SERIES.items()},
            "Your table": OWN,
        },
        label="Data",
        doc="A curve whose truth is known, a real sample, or the table that you uploaded.",
    )
    function = param.Selector(
        objects={
            "Neal (paper)": "neal",
            "Narrow peaks": "peaks",
            "Fast waves": "waves",
            "Straight line": "line",
            "Step": "step",
            "Kink": "kink",
            "Chirp": "chirp",
            "Flat, then a bump": "plateau",
        },
        label="Function",
        doc="The true curve. The solver is never told which it is.",
    )
    n_inliers = param.Integer(
        100,
        bounds=(1, 1000),
        softbounds=(5, 500),
        step=5,
        label="Inliers",
        doc="How many points lie on the curve. Outliers come on top of these.",
    )
    noise = choices.noise_level()
    noise_type = choices.noise_type()
    outlier_ratio = choices.outlier_ratio(0.5)
    outlier_type = choices.outlier_type()
    spoiled = param.Number(
        0.1,
        bounds=(0, 0.6),
        step=0.05,
        label="Values spoiled",
        doc="The share of the sample's real values that are replaced by gross errors.",
    )
    seed = choices.seed()
    x = Column(label="x column", doc="The input: numbers or dates.")
    y = Column(label="y column", doc="The readings to fit.")
    err = Column(label="Errors", doc="Known standard deviations of y, if you have them.")
    clicks = Clicks(
        3,  # x, y, and 1 to add or 0 to remove
        label="Clicked points",
        doc="Click the plot to add a point, or click a point to remove it.",
    )

    likelihood = param.Selector(
        objects=choices.LIKELIHOODS,
        label="Likelihood",
        doc="The noise it expects: the paper's mixture, or our version of a baseline.",
    )
    single_updates = choices.single_updates()
    method = param.Selector(
        objects={
            "Suit the data": "default",
            "Batch (the paper's)": "batch",
            "Markov (long series)": "markov",
            "Best by evidence": "auto",
        },
        label="Method",
        doc="By default, test functions get the paper's, and real data the best by evidence.",
    )
    kernel = param.Selector(
        objects={
            "Automatic": "auto",
            "RBF": "rbf",
            "Matérn 5/2": "matern52",
            "Matérn 3/2": "matern32",
        },
        label="Kernel",
        doc="How smooth the curve is expected to be: RBF most, Matérn 3/2 least.",
    )
    n_inducing = OptionalInteger(
        None,
        bounds=(1, 256),
        label="Inducing points",
        doc="How many points summarise the curve. Leave it empty to let the solver choose.",
    )
    prior_inliers = param.Number(
        10,
        bounds=(0.1, 1000),
        softbounds=(1, 100),
        step=1,
        label="Beta prior a",
        doc="The prior on the inlier share acts as if this many inliers had been seen already.",
    )
    prior_outliers = param.Number(
        1,
        bounds=(0.1, 1000),
        softbounds=(1, 100),
        step=1,
        label="Beta prior b",
        doc="The prior on the inlier share acts as if this many outliers had been seen already.",
    )
    length_scale = OptionalNumber(
        None,
        bounds=(1e-12, 1e15),
        label="Fixed length scale",
        doc="How far the curve stays alike, in x's units (days for dates). Empty learns it.",
    )
    noise_std = OptionalNumber(
        None,
        bounds=(1e-12, 1e15),
        label="Fixed noise σ",
        doc="The inliers' standard deviation, in y's units. Empty learns it.",
    )

    groups = (
        Group("Data", ("source", FILES, *_COLUMNS, *_GENERATOR, "spoiled", "seed", "clicks")),
        Group("Reading the file", READING),
        Group("Model", ("likelihood", "single_updates")),
        Group(
            "More model settings",
            (
                *("method", "kernel", "n_inducing", "prior_inliers", "prior_outliers"),
                *("length_scale", "noise_std"),
            ),
            folded=True,
        ),
    )
    unspoiled: ClassVar[dict[str, Any]] = {"spoiled": 0, "clicks": []}
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Four in five are outliers": {"outlier_ratio": 0.8},
        "A plain GP is lost": {"likelihood": "gaussian"},
        "A decoy in the majority": {"outlier_type": "decoy", "outlier_ratio": 0.6},
        "A burst of faults": {"outlier_type": "burst", "outlier_ratio": 0.4},
        "Seasons under gross errors": {"source": "co2"},
        "A star's real outliers": {"source": "macho", "spoiled": 0},
    }

    def hidden(self) -> set[str]:
        of_files = {*_COLUMNS, *READING}
        if self.source == OWN:
            return {*_GENERATOR, "spoiled", "seed", *self.unused_reading()}
        return of_files | ({"spoiled"} if self.source == GENERATED else set(_GENERATOR))

    def solver_arguments(self, *, dates: bool) -> dict[str, Any]:
        """The arguments of `RobustGP`."""
        default = "batch" if self.source == GENERATED else "auto"
        return {
            "likelihood": self.likelihood,
            "method": default if self.method == "default" else self.method,
            "kernel": self.kernel,
            "n_inducing": self.n_inducing or "auto",
            "inlier_prior": (self.prior_inliers, self.prior_outliers),
            "length_scale": self.length_scale and self.length_scale * (86_400 if dates else 1),
            "noise_std": self.noise_std,
        }
