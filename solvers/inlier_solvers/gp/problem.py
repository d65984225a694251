"""The checked data and settings that the estimator hands to a method."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inlier_solvers.core.arrays import Array, Index, Mask
from inlier_solvers.gp.scaling import LARGEST_VALUE, Scaling

# A row's regime. Only ordinary rows enter the mixture. An empty end of the range of x holds
# outliers alone; the others are stretches of a series, fill codes, or wrong by the user's verdict.
ORDINARY, FAULT, STUCK, EMPTY_END = range(4)
_FARTHEST_RIGHT = 20  # half ranges of the other readings, from their middle
LONGEST_SERIES = 5_000_000  # rows that "auto" will sort in memory


@dataclass(frozen=True)
class Rows:
    """Some of the data, as a fit sees it. Every array has one entry for each row.

    `cost` is the price of a change point at the row, plus minus its log density if it is faulty.
    """

    scaling: Scaling
    index: Index  # in the user's data
    X: Array  # (n, d), scaled
    y: Array  # (n, D), in the user's units
    y_err: Array
    confirmed: Mask  # the user says that it is right
    regime: NDArray[np.int8]
    cost: Array
    level: Array  # a rough value of the curve, which the noise may follow

    @classmethod
    def of(
        cls, scaling: Scaling, X: Array, y: Array, y_err: Any = None, verdicts: Any = None
    ) -> "Rows":
        """From arrays in the user's units."""
        X, size = scaling.inputs(X), len(y)
        y, zeros = np.asarray(y, dtype=float).reshape(size, -1), np.zeros(size)
        y_err = zeros if y_err is None else y_err
        regime = np.where(np.isin(y, scaling.codes).any(axis=1), FAULT, ORDINARY).astype(np.int8)
        rows = cls(scaling, np.arange(size), X, y, y_err, zeros > 0, regime, zeros, zeros)
        return rows if verdicts is None else rows.with_verdicts(verdicts)

    def with_verdicts(self, verdicts: Array) -> "Rows":
        """A right reading beyond any curve's reach stays out, or it would spoil the whole fit."""
        is_right = verdicts == 1
        is_far = self.log_reach.max(axis=1) > np.log(_FARTHEST_RIGHT)
        regime = np.where(is_right, ORDINARY, self.regime)
        regime[((verdicts == 0) & (regime != STUCK)) | (is_right & is_far)] = FAULT
        cost = np.where(regime == self.regime, self.cost, 0.0)
        return replace(self, regime=regime.astype(np.int8), cost=cost, confirmed=is_right)

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, chosen: Index | Mask) -> "Rows":
        return Rows(self.scaling, *(getattr(self, one.name)[chosen] for one in fields(self)[1:]))

    @cached_property
    def excluded(self) -> Mask:
        return self.regime != ORDINARY

    @cached_property
    def empty_count(self) -> int:
        return int(np.count_nonzero(self.regime == EMPTY_END))

    @cached_property
    def support(self) -> tuple[float, float]:
        """The range of the first input between any empty ends."""
        if not self.empty_count:
            return -np.inf, np.inf
        x, is_empty = self.X[:, 0], self.regime == EMPTY_END
        low, high = x[~is_empty].min(), x[~is_empty].max()
        below, above = x[is_empty & (x < low)], x[is_empty & (x > high)]
        return (low + below.max(initial=-np.inf)) / 2, (high + above.min(initial=np.inf)) / 2

    def with_support(self, low: float, high: float) -> "Rows":
        """With empty ends beyond these values of the first input."""
        x, is_open = self.X[:, 0], np.isin(self.regime, (ORDINARY, EMPTY_END)) & ~self.confirmed
        regime = np.where(is_open, EMPTY_END * ((x < low) | (x > high)), self.regime)
        return replace(self, regime=regime.astype(np.int8))

    @cached_property
    def Y(self) -> Array:
        """The scaled readings, (n, D)."""
        return self.scaling.outputs(self.y)

    @cached_property
    def unit(self) -> Array:
        """One scaled unit of the first output, in the user's units."""
        return self.scaling.unit_at(self.Y)[:, 0]

    @cached_property
    def log_jacobian(self) -> Array:
        """Takes a log density from scaled units to the user's."""
        return -np.log(self.scaling.unit_at(self.Y)).sum(axis=1)

    @cached_property
    def log_reach(self) -> Array:
        """The log of how many times the outliers' range it takes to reach each reading, (n, D)."""
        distance = np.abs(self.y - self.scaling.y_middle) + self.scaling.y_range * 1e-9
        return np.minimum(
            np.log(distance) - np.log(self.scaling.y_range / 2), np.log(LARGEST_VALUE)
        )

    @cached_property
    def known_variance(self) -> Array:
        return np.square(self.y_err / self.unit)

    @cached_property
    def tie_variance(self) -> Array | float:
        """The squared half width of the interval that each reading stands for (see `Ties`)."""
        ties = self.scaling.ties
        if ties is None or not ties.widths.any():
            return 0.0
        return np.square(np.minimum(ties.width_at(self.y[:, 0]) / (2 * self.unit), 1e6))

    @cached_property
    def fixed_terms(self) -> float:
        """The part of the sum over the readings that no update changes."""
        return float(self.log_jacobian @ ~self.excluded - self.cost.sum())

    def without_ties(self) -> "Rows":
        return replace(self, scaling=replace(self.scaling, ties=None))

    def sorted(self) -> "Rows":
        """In an order that ignores the file's, and shows no trend among equal inputs."""
        order = np.lexsort((*self.y.T, *self.X.T[::-1]))
        if (np.diff(self.X[order, 0]) == 0).any():
            shuffle = np.random.default_rng(0).random(len(order))
            order = order[np.lexsort((shuffle, self.X[order, 0]))]
        return self[order]


@dataclass(frozen=True)
class Problem:
    """A method is a function Problem -> Iterator[Snapshot], whose last snapshot is its answer.

    The data is the user's, maybe memory-mapped: read it through `rows`. Settings are in scaled
    units, and one that is None is the method's to choose.
    """

    X: Array
    y: Array
    y_err: Array | None
    verdicts: Array | None
    scaling: Scaling
    rng: np.random.Generator
    method: str
    likelihood: str
    noise: str
    kernel: str | None
    periods: tuple[float, ...] | None
    n_inducing: int | None
    batch_size: int | None
    inlier_prior: tuple[float, float]
    length_scales: Array | None
    noise_variance: float | None
    step_decay: float | None
    cold_start: bool
    max_iter: int
    tol: float | None
    n_init: int | None
    updates: bool  # whether to yield after every single update, too

    def __len__(self) -> int:
        return len(self.X)

    @property
    def is_series(self) -> bool:
        """Whether the state-space back end may be used."""
        is_open = self.method == "auto" and self.kernel != "rbf" and not self.n_inducing
        is_open &= self.X.shape[1] == 1 and len(self) <= LONGEST_SERIES
        return is_open or self.method == "markov"

    def rows(self, index: Index | None = None, scaling: Scaling | None = None) -> Rows:
        """A scaled copy of some rows, by default all."""
        index = np.arange(len(self)) if index is None else index
        extras = (None if one is None else one[index] for one in (self.y_err, self.verdicts))
        rows = Rows.of(scaling or self.scaling, self.X[index], self.y[index], *extras)
        return replace(rows, index=index)

    def random_rows(self, count: int) -> Rows:
        """At most `count` rows, sorted."""
        return self.rows(self.rng.choice(len(self), min(count, len(self)), replace=False)).sorted()

    def tolerance(self, size: int) -> float:
        """The gain in the ELBO of `size` rows below which an iteration is the last."""
        return max(0.02, 1e-4 * size) if self.tol is None else self.tol
