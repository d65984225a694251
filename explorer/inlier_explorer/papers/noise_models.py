"""The noise models of `MultiViewSubspace` and truncated SVD, scored on the same views."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from inlier_data.views import ViewsData
from inlier_solvers.metrics import rrae, rrse
from inlier_solvers.multiview.estimator import MultiViewSubspace

Array = NDArray[np.float64]

SVD = "svd"
MODELS = {
    "hdp": "NIID-MSL",
    "shared": "Baseline 1 (one mixture)",
    "per-view": "Baseline 2 (a mixture per view)",
    "gaussian": "Gaussian",
    SVD: "Truncated SVD",
}
PAPER_ITERATIONS = 100  # the paper's updates creep on for hundreds more, to little effect


@dataclass(frozen=True)
class Score:
    """How well one of `MODELS` recovered the clean views."""

    rrse: float
    rrae: float
    rank: int
    atoms: int | None  # distinct noise variances; SVD has no noise model

    @classmethod
    def of(cls, fitted: Sequence[Array], data: ViewsData, rank: int, atoms: int | None) -> "Score":
        estimate, clean = np.hstack(fitted), np.hstack(data.clean)
        if not clean.any():  # errors relative to no signal have no meaning
            return cls(np.nan, np.nan, rank, atoms)
        return cls(rrse(estimate, clean), rrae(estimate, clean), rank, atoms)

    @classmethod
    def of_model(cls, model: MultiViewSubspace, data: ViewsData) -> "Score":
        atoms = count_atoms(model.noise_components_)
        return cls.of(model.reconstruction_, data, model.rank_, atoms)

    @classmethod
    def of_svd(cls, data: ViewsData) -> "Score":
        """SVD cannot find the rank, so it alone is told the true one."""
        rank = data.factors.shape[1]
        return cls.of(truncated_svd(data.observed, rank), data, rank, None)


def count_atoms(noise_components: Sequence[Sequence[Any]]) -> int:
    return len({part.atom for view in noise_components for part in view})


def estimator(
    noise: str, method: str = "fast", max_rank: int = 10, feature_noise: str = "equal"
) -> MultiViewSubspace:
    """By default the paper's model, in which the features of a view have equal noise."""
    model = MultiViewSubspace(noise, method, max_rank, feature_noise=feature_noise)
    return model.set_params(max_iter=PAPER_ITERATIONS) if method == "paper" else model


def truncated_svd(views: Sequence[Array], rank: int, *, standardise: bool = False) -> list[Array]:
    """The best fit of that rank to the centred views side by side, in least squares.

    Missing entries start at their column's mean, and are refilled from the fit a few times.
    """
    table = np.ma.masked_invalid(np.hstack(views))
    missing, centre = np.ma.getmaskarray(table), table.mean(axis=0).filled(0)
    spread = table.std(axis=0).filled(0) if standardise else np.ones(table.shape[1])
    filled = ((table - centre) / np.where(spread > 0, spread, 1)).filled(0)
    for _ in range(15 if missing.any() else 1):
        fitted = np.tile(filled.mean(axis=0), (len(filled), 1))
        if rank:
            left, values, right = randomized_svd(filled - fitted, rank, random_state=0)
            fitted += left * values @ right
        filled[missing] = fitted[missing]
    return np.hsplit(centre + spread * fitted, np.cumsum([view.shape[1] for view in views])[:-1])


def compare(
    data: ViewsData, method: str = "fast", max_rank: int = 10
) -> Iterator[tuple[str, Score]]:
    """Each key of `MODELS` with its score, as its fit ends."""
    for name in MODELS:
        if name == SVD:
            yield name, Score.of_svd(data)
        else:
            model = estimator(name, method, max_rank).fit(data.observed)
            yield name, Score.of_model(model, data)
