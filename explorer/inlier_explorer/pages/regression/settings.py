"""What can be set on /regression."""

from collections.abc import Mapping
from typing import Any, ClassVar

import param

from inlier_data.samples import SERIES
from inlier_explorer.pages import choices
from inlier_explorer.pages import own_model as own
from inlier_explorer.pages.tables import READING, FileSettings
from inlier_explorer.player.settings import (
    FILES,
    OWN,
    Clicks,
    Column,
    Group,
    OptionalInteger,
    OptionalNumber,
    OwnCode,
    Pinned,
)

GENERATED = "generated"
_GENERATOR = (
    "function", "n_inliers", "noise", "noise_type", "outlier_ratio", "outlier_type", "recorded",
)  # fmt: skip
_COLUMNS = ("x", "y", "err", "truth", "by", "group")
_OWN_DATA = ("own_function", "own_noise_type", "own_outlier_type")
_OWN_MODEL = ("own_model", "own_updates")
_MODEL = ("method", "likelihood", "noise_model", "scale", "period", "second_period")
_MORE_MODEL = (
    "kernel", "n_inducing", "prior_inliers", "prior_outliers", "length_scale", "noise_std",
    "max_iter", "n_init",
)  # fmt: skip
DAY = 86_400
_PAPERS = {"method": "paper"}
# A clean series, fitted with all that we add to the paper.
_OURS = {"n_inliers": 200, "outlier_ratio": 0, "method": "auto"}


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
            "Seasons on a trend": "seasons",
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
    recorded = param.Selector(
        objects={
            "Exact": "exact",
            "Rounded": "rounded",
            "Counts": "counts",
            "Mostly zero": "zeros",
        },
        label="Readings",
        doc="Real readings are often whole numbers, counts or zeros. None of these is an error.",
    )
    fault = param.Selector(
        objects={
            "None": "none",
            "A stuck sensor": "stuck",
            "A wrong stretch": "stretch",
            "A fill code": "fill-code",
            "A true step": "step",
        },
        label="Event",
        doc="The first three spoil a run of readings. A step is real, and should be followed.",
    )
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
    truth = Column(
        label="Truth", doc="What y should have been, if you know. It only scores the fit."
    )
    by = Column(label="Group by", doc="The column that tells several series apart, if any.")
    group = Column(label="Series", doc="Which of the table's series to fit.")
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
            "The paper's": "paper",
            "Ours": "auto",
            "Ours, inducing points": "batch",
            "Ours, state space": "markov",
        },
        label="Algorithm",
        doc="By default, data like the paper's get its model with our search, and all else ours.",
    )
    noise_model = param.Selector(
        objects={"Automatic": "auto", "Constant (the paper's)": "constant", "Varying": "varying"},
        label="Inliers' noise",
        doc="Ours allows for rounding, zeros and noise that follows x or the level, if it pays.",
    )
    scale = param.Selector(
        objects={
            "Automatic": "auto",
            "Linear": "linear",
            "Square root": "sqrt",
            "Log": "log",
            "Degrees": "degrees",
            "Radians": "radians",
        },
        label="Scale",
        doc="On which the noise is Gaussian. Results stay in your units, and angles wrap round.",
    )
    period = OptionalNumber(
        None,
        bounds=(0, 1e15),
        label="Period",
        doc="The length of a season, in x's units (days for dates). 0 is none; empty finds them.",
    )
    second_period = OptionalNumber(
        None,
        bounds=(0, 1e15),
        label="Second period",
        doc="Another season beside the first, such as a week beside a day. Empty is none.",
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
    max_iter = param.Integer(
        200,
        bounds=(1, 2000),
        label="Most iterations",
        doc="Where one climb of the ELBO stops, if it has not converged by then.",
    )
    n_init = OptionalInteger(
        None,
        bounds=(1, 20),
        label="Starts",
        doc="How many starts to try. Leave it empty for those that suit the data.",
    )
    own_function = OwnCode("Your function", "Use the curve that you gave in Python.")
    own_noise_type = OwnCode("Your noise", "Use the noise that you gave in Python.")
    own_outlier_type = OwnCode("Your outliers", "Use the outliers that you gave in Python.")
    own_model, own_updates = own.own_model(), own.own_updates()
    pinned = Pinned(*_MODEL, *_MORE_MODEL, *_OWN_MODEL)

    groups = (
        Group(
            "Data",
            (
                "source",
                FILES,
                *_COLUMNS,
                *_OWN_DATA,
                *_GENERATOR,
                "spoiled",
                "fault",
                "seed",
                "clicks",
            ),
        ),
        Group("Model", (*_OWN_MODEL, *_MODEL[:2], "pinned", "single_updates", *_MODEL[2:])),
        Group("Reading the file", READING),
        Group("More model settings", _MORE_MODEL, folded=True),
    )
    unspoiled: ClassVar[dict[str, Any]] = {"spoiled": 0, "fault": "none", "clicks": []}
    columns_in_use = _COLUMNS
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Four in five are outliers": {**_PAPERS, "outlier_ratio": 0.8},
        "A plain GP is lost": {**_PAPERS, "likelihood": "gaussian"},
        "A decoy in the majority": {**_PAPERS, "outlier_type": "decoy", "outlier_ratio": 0.6},
        "A burst of faults": {**_PAPERS, "outlier_type": "burst", "outlier_ratio": 0.4},
        "The paper's beside ours": {**_OURS, "recorded": "rounded", "pinned": _PAPERS},
        "Noise that grows": {**_OURS, "noise_type": "growing", "noise": 0.3, "outlier_ratio": 0.1},
        "Zeros fool the paper's": {**_OURS, **_PAPERS, "recorded": "zeros"},
        "A stuck sensor": {**_OURS, "fault": "stuck", "outlier_ratio": 0.05},
        "A season bridges a gap": {**_OURS, "function": "seasons", "fault": "fill-code"},
        "Seasons under gross errors": {"source": "co2"},
        "A star's real outliers": {"source": "macho", "spoiled": 0},
    }

    @property
    def is_like_the_papers(self) -> bool:
        """Whether the data keep to what the paper assumes of inliers."""
        data = self.source, self.recorded, self.fault, self.own("noise_type") or self.noise_type
        return data == (GENERATED, "exact", "none", "gaussian") and not self.has_seasons

    @property
    def has_seasons(self) -> bool:
        """Whether the test function is known to have them."""
        return (self.own("function") or self.function) == "seasons"

    @property
    def teaches_the_paper(self) -> bool:
        """Whether the default algorithm means the paper's model, with our search."""
        return self.method == "default" and not self.own("model") and self.is_like_the_papers

    @property
    def allows_seasons(self) -> bool:
        """Only the state-space back end has them."""
        if model := self.own("model"):
            return model.method in ("auto", "markov") and model.n_inducing == "auto"
        is_free = self.kernel != "rbf" and self.n_inducing is None
        return self._method == "markov" or (self._method == "auto" and is_free)

    @property
    def _method(self) -> str:
        if self.method != "default":
            return self.method
        return "batch" if self.teaches_the_paper else "auto"

    def hidden(self) -> set[str]:
        if self.source == OWN:
            names = {*_GENERATOR, "spoiled", "fault", "seed"} | (set() if self.by else {"group"})
        else:
            names = {*_COLUMNS, *(["spoiled"] if self.source == GENERATED else _GENERATOR)}
        if self.source == GENERATED and self.recorded == "counts":
            names |= {"noise", "noise_type"}
        if self.method == "paper":
            names.add("noise_model")
        if not self.allows_seasons:
            names.add("period")
        if not (self.allows_seasons and self.period):
            names.add("second_period")
        names |= {*self.code_in_use()} & {*_GENERATOR}
        names |= set() if self.source == GENERATED else {*_OWN_DATA}
        names |= {*_MODEL, *_MORE_MODEL} if self.own("model") else {"own_updates"}
        return names | self.lacking_code() | self.unused_reading()

    def implied(self, changes: Mapping[str, Any]) -> Mapping[str, Any]:
        """The paper's updates are those that a class is taught. Other data keep their method."""
        return _PAPERS if self.teaches_the_paper and changes.get("single_updates") else {}

    def solver_arguments(self, *, dates: bool) -> dict[str, Any]:
        """The arguments of `RobustGP`."""
        unit = DAY if dates else 1
        noise = "auto" if self.method == "paper" else self.noise_model
        if noise == "varying" and self.noise_std is not None:
            raise ValueError("Noise cannot be both varying and fixed: empty “Fixed noise σ”.")
        period: Any = "auto"
        if self.allows_seasons and self.period is not None:
            stated = [unit * each for each in (self.period, self.second_period) if each]
            period = stated if self.period else None
        return {
            "likelihood": self.likelihood,
            "method": self._method,
            "noise": "constant" if self.teaches_the_paper and noise == "auto" else noise,
            "scale": self.scale,
            "period": period,
            "kernel": self.kernel,
            "n_inducing": self.n_inducing or "auto",
            "inlier_prior": (self.prior_inliers, self.prior_outliers),
            "length_scale": self.length_scale and self.length_scale * unit,
            "noise_std": self.noise_std,
            "max_iter": self.max_iter,
            "n_init": self.n_init or "auto",
        }
