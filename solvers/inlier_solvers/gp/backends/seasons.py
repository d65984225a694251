"""A linear trend and seasons, as regressors with Gaussian priors beside the Matérn process."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from inlier_solvers.core.arrays import Array, Index

_MOST_LEVEL_TERMS = 24
_MOST_EDGES = 16


@dataclass(frozen=True)
class Seasons:
    """A line, and for each period some `harmonics`. The level and their sizes drift in the `span`.

    A drift is a random walk, cut to its first few cosines. The longest period may jump at `edges`,
    which are shares of it. `logs` holds the log prior standard deviations of the line, the level's
    drift and each period, then the power by which harmonics fade, and the log size of their drift.
    `occam` is the cost of having searched for the periods.
    """

    span: tuple[float, float]
    periods: tuple[float, ...]
    harmonics: tuple[Index, ...]
    trend_terms: int  # the line's two, and the level's drift
    drift_terms: int
    occam: float
    logs: Array
    edges: tuple[float, ...] = ()

    @classmethod
    def initial(
        cls,
        span: tuple[float, float],
        harmonics: dict[float, Index],
        drift_terms: int,
        occam: float,
    ) -> "Seasons":
        """The level's drift leaves the Matérn process free for what is quicker than a period."""
        cycles = (span[1] - span[0]) / min(harmonics, default=np.inf)
        terms = 2 + int(min(cycles / 2, _MOST_LEVEL_TERMS)), drift_terms
        seasons = cls(span, (*harmonics,), (*harmonics.values(),), *terms, occam, np.empty(0))
        return replace(seasons, logs=seasons.prior_mean)

    def with_edges(self, steps: Array, gap: float) -> "Seasons":
        """Steps that recur at the same place in the period are part of the season."""
        if not self.periods:
            return self
        period = max(self.periods)
        phases = np.sort(steps % period)
        firsts = np.flatnonzero(np.diff(phases, prepend=-np.inf) > gap / 4)
        recurring = firsts[np.diff(firsts, append=len(phases)) > 1][:_MOST_EDGES]
        return replace(self, edges=tuple(phases[recurring] / period))

    def without_periods(self) -> "Seasons":
        return Seasons(self.span, (), (), self.trend_terms, 0, 1.0, self.logs[:2])

    @property
    def prior_mean(self) -> Array:
        return np.array(
            [-0.5, -1.5] + [-1.5] * len(self.periods) + [1.0, -2.0] * bool(self.periods)
        )

    @cached_property
    def design(self) -> Array:
        """The derivatives of each regressor's log prior standard deviation in `logs`."""
        unit = np.eye(len(self.logs))
        design = [unit[int(term > 1)] for term in range(self.trend_terms)]
        design += [unit[0]] * len(self.edges)
        for term in range(self.drift_terms + 1):
            for i, numbers in enumerate(self.harmonics):
                block = np.zeros((2 * len(numbers), len(self.logs)))
                block[:, 2 + i], block[:, -1] = 1, term > 0
                block[:, -2] = -np.log(np.tile(numbers, 2))
                design.extend(block)
        return np.array(design)

    def regressors(self, times: Array) -> Array:
        """(regressors, n), scaled so that their coefficients are N(0, 1). The trend comes first."""
        terms = np.arange(1, max(self.trend_terms - 2, self.drift_terms) + 1)[:, None]
        drifts = _cosines(terms * np.interp(times, self.span, [0, 0.5])) / terms
        columns = [np.ones((1, len(times))), times[None], drifts[: self.trend_terms - 2]]
        if self.periods:
            columns += [(times[None] / max(self.periods) - edge) % 1 - 0.5 for edge in self.edges]
            waves = []
            for period, numbers in zip(self.periods, self.harmonics, strict=True):
                turns = np.outer(numbers, times / period % 1)
                waves += [_cosines(turns), _cosines(turns - 0.25)]
            steady = np.vstack(waves)
            columns += [steady, *(steady * drift for drift in drifts[: self.drift_terms])]
        return np.vstack(columns) * np.exp(self.design @ self.logs)[:, None]


def _cosines(turns: Array) -> Array:
    """Single precision is ten times as fast, and far finer than the smallest noise."""
    return np.cos((turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi))
