"""The experiments of the robust GP paper's supplement, each as a list of trials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from inlier_explorer.papers import paper
from inlier_explorer.papers.trials import (
    BASELINES,
    BATCH,
    ON_INLIERS,
    OURS,
    PAPERS,
    SVI,
    Method,
    Sample,
    Trial,
    rivals,
)

REPEATS = 10
# The supplement gives no ratio for Table S1. From a half on, a decoy is as good as the curve.
TYPES_RATIO = 0.4


@dataclass(frozen=True)
class Case:
    """One place on a sweep's horizontal axis."""

    label: str
    x: float
    changes: Mapping[str, float | str] = field(default_factory=dict)  # of the `Sample`
    n_inducing: int | str = "auto"
    in_paper: str = "published"  # heads the published column beside ours


@dataclass(frozen=True)
class Sweep:
    name: str
    title: str
    x_label: str
    cases: Sequence[Case]
    methods: Sequence[Method]
    featured: int = 0  # the case whose fit is shown first
    published: paper.Published | None = None
    sample: Sample = field(default_factory=Sample)
    repeats: int = REPEATS

    @property
    def is_table(self) -> bool:
        """The paper's tables give means and standard deviations; its figures, medians."""
        return self.published is not None

    def trials(self) -> Iterator[Trial]:
        """Repeat by repeat, so that a whole curve comes first and its error bars later."""
        for repeat in range(self.repeats):
            for case in self.cases:
                changes: dict = {**case.changes, "seed": self.sample.seed + repeat}
                sample = replace(self.sample, **changes)
                yield from (Trial(sample, method, case.n_inducing) for method in self.methods)

    def __len__(self) -> int:
        return self.repeats * len(self.cases) * len(self.methods)

    def case_of(self, trial_index: int) -> Case:
        return self.cases[trial_index // len(self.methods) % len(self.cases)]

    def with_baselines(self, names: Sequence[str]) -> "Sweep":
        return replace(self, methods=rivals([each for each in BASELINES if each.name in names]))


def _svi_case(index: int, points: int, ratio: float) -> Case:
    sample = Sample.of_size(points, ratio)
    changes = {"n_inliers": sample.n_inliers, "outlier_ratio": sample.outlier_ratio}
    return Case(f"{points:,} points, {ratio:.0%} outliers", index, changes)


INDUCING = Sweep(
    "inducing",
    "Figure S1: the number of inducing points",
    "inducing points",
    [Case(str(m), m, n_inducing=m) for m in (2, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30)],
    (OURS, PAPERS, ON_INLIERS),
    featured=8,
)
RATIO = Sweep(
    "ratio",
    "Figure S2: the outlier ratio",
    "outliers (% of all points)",
    [Case(f"{x}%", x, {"outlier_ratio": x / 100}) for x in range(10, 100, 10)],
    rivals(BASELINES),
    featured=7,
)
TYPE_TABLE = Sweep(
    "type-table",
    "Table S1: five likelihoods by outlier type",
    "outlier type",
    [
        Case("Mixture", 0, {"outlier_type": "gaussian-mixture"}),
        Case("Gaussian", 1, {"outlier_type": "gaussian"}),
        Case("Decoy", 2, {"outlier_type": "decoy"}, in_paper="published #1"),
        Case("Burst", 3, {"outlier_type": "burst"}, in_paper="published #2"),
    ],
    rivals(BASELINES),
    published=paper.TABLE_S1,
    sample=Sample(outlier_ratio=TYPES_RATIO),
)
RATIO_TABLE = Sweep(
    "ratio-table",
    "Table S2: five likelihoods by outlier ratio",
    "outliers",
    [Case(f"{ratio:.0%}", x, {"outlier_ratio": ratio}) for x, ratio in enumerate((0.1, 0.5, 0.8))],
    rivals(BASELINES),
    featured=1,
    published=paper.TABLE_S2,
)
SVI_CASES = Sweep(
    "svi",
    "Figure S3: stochastic inference",
    "data",
    [_svi_case(index, *case) for index, case in enumerate(paper.SVI_CASES)],
    (SVI, BATCH, PAPERS),
)
SWEEPS = {each.name: each for each in (INDUCING, RATIO, TYPE_TABLE, RATIO_TABLE, SVI_CASES)}
