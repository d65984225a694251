"""One fit to generated data, scored against the true curve and the oracle."""

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from inlier_data.curves import SUPPORT, CurveData, make_curve
from inlier_solvers.gp.estimator import RobustGP
from inlier_solvers.gp.oracle import fit_oracle
from inlier_solvers.gp.snapshot import Snapshot
from inlier_solvers.metrics import gaussian_kl, mae

GRID = np.linspace(*SUPPORT, 500)[:, None]
KL_DEFINITION = (
    "KL is KL(oracle ‖ fit) between the Gaussian marginals of f, without noise, averaged over "
    f"{len(GRID)} points where the inliers lie. The oracle is an exact GP given only the true "
    "inliers. The paper does not define its KL exactly, so this definition is our own."
)
MAE_DEFINITION = "MAE is the mean distance from the true curve, at the same points."


@dataclass(frozen=True)
class Sample:
    """The recipe for one data set on Neal's curve."""

    n_inliers: int = 100
    noise: float = 0.1
    noise_type: str = "gaussian"
    outlier_ratio: float = 0.5
    outlier_type: str = "uniform"
    seed: int = 0

    @classmethod
    def of_size(cls, points: int, outlier_ratio: float, **others: Any) -> "Sample":
        """Exactly `points` in all, at the nearest ratio that whole numbers allow."""
        n_inliers = max(round(points * (1 - outlier_ratio)), 1)
        return cls(n_inliers, outlier_ratio=1 - n_inliers / points, **others)

    def make(self) -> CurveData:
        return make_curve("neal", **asdict(self))


@dataclass(frozen=True)
class Method:
    name: str
    label: str
    likelihood: str = "mixture"
    solver: str = "batch"
    inliers_only: bool = False  # a yardstick, not a rival: it is told which points are inliers

    @property
    def is_searched(self) -> bool:
        """Whether it gets our restarts and moves, or else the paper's updates alone."""
        return self.solver != "paper"


OURS = Method("mixture", "Ours")
PAPERS = Method("paper", "The paper's algorithm", solver="paper")
BASELINES = tuple(
    Method(likelihood, label, likelihood)
    for likelihood, label in {
        "gaussian": "Gaussian (VFE)",
        "student-t": "Student-t",
        "laplace": "Laplace",
        "two-gaussians": "Two Gaussians (MEM)",
    }.items()
)
ON_INLIERS = Method("inliers-only", "VFE on the true inliers", "gaussian", inliers_only=True)
SVI = Method("svi", "Ours, SVI", solver="svi")
BATCH = Method("batch", "Ours, batch")


def rivals(baselines: Sequence[Method]) -> tuple[Method, ...]:
    """Ours and the paper's algorithm, each followed by the baselines with the same search."""
    searched = (replace(each, label=f"{each.label}, our search") for each in baselines)
    plain = (
        Method(f"paper-{each.name}", f"{each.label}, no search", each.likelihood, "paper")
        for each in baselines
    )
    return OURS, *searched, PAPERS, *plain


@dataclass(frozen=True)
class Trial:
    sample: Sample
    method: Method
    n_inducing: int | str = "auto"

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """What the solver is given."""
        data = self.sample.make()
        rows = data.is_inlier if self.method.inliers_only else slice(None)
        return data.x[rows, None], data.y[rows]


@dataclass(frozen=True)
class Score:
    trial: Trial
    mae: float
    kl: float
    oracle_mae: float
    converged: bool
    cpu_seconds: float


class Timed(Iterator[Snapshot]):
    """A fit's snapshots. `seconds` is the solver's own CPU time, whatever happens between them."""

    last: Snapshot

    def __init__(self, gp: RobustGP, X: np.ndarray, y: np.ndarray, updates: bool = False) -> None:
        began = time.thread_time()
        self._snapshots = gp.iterate(X, y, updates=updates)
        self.seconds = time.thread_time() - began

    def __next__(self) -> Snapshot:
        began = time.thread_time()
        # A warning would not say which of many fits it is about; the snapshot has `converged`.
        with warnings.catch_warnings(action="ignore"):
            self.last = next(self._snapshots)
        self.seconds += time.thread_time() - began
        return self.last


def start(trial: Trial) -> Timed:
    gp = RobustGP(trial.method.likelihood, trial.method.solver, n_inducing=trial.n_inducing)
    return Timed(gp, *trial.points())


def score(trial: Trial, fit: Timed) -> Score:
    """Finish the fit, and score it."""
    for _ in fit:
        pass
    truth, (oracle_mean, oracle_std) = true_curve(), oracle_curve(trial.sample)
    mean, std = fit.last.model.predict(GRID)
    kl = gaussian_kl(oracle_mean, oracle_std, mean, std)
    converged = bool(fit.last.converged)
    return Score(trial, mae(mean, truth), kl, mae(oracle_mean, truth), converged, fit.seconds)


def run_trial(trial: Trial) -> Score:
    return score(trial, start(trial))


@lru_cache(maxsize=1)
def true_curve() -> np.ndarray:
    return Sample().make().truth(GRID[:, 0])


@lru_cache(maxsize=64)
def oracle_curve(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Mean and standard deviation on `GRID`."""
    return fit_oracle(*Trial(sample, ON_INLIERS).points()).predict(GRID)
