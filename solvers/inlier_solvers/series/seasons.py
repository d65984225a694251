"""A linear trend and seasons, as regressors with Gaussian priors beside the Matérn process."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from inlier_solvers.chains.matern import usual_gap
from inlier_solvers.core.arrays import Array, Index
from inlier_solvers.core.times import LocalTime

_MOST_LEVEL_TERMS = 24
_BENDS = 4
# A random walk's standard deviation after the whole span, if that of its first wave is 1.
_WALK = np.pi / 2**0.5
_MOST_EDGES = 16


@dataclass(frozen=True)
class Seasons:
    """A line, and for each period some `harmonics`. Their sizes drift in the `span`, and so do the
    line's level and slope, as in Harvey's (1989) basic structural model.

    A drift is a random walk, cut to its first few terms. The longest period may jump at `edges`,
    which are shares of it. `logs` holds the log prior standard deviations of the line, the level's
    drift, the slope's and each period, then the power by which harmonics fade, and the log size of
    their drift. `occam` is the cost of having searched for the periods. They follow any
    `local_time`.
    """

    span: tuple[float, float]
    periods: tuple[float, ...]
    harmonics: tuple[Index, ...]
    level_terms: int
    drift_terms: int
    occam: float
    logs: Array
    edges: tuple[float, ...] = ()
    local_time: LocalTime | None = None
    tuning_cost: float = np.inf  # of any other length for the last period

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
        terms = int(min(cycles / 2, _MOST_LEVEL_TERMS)), drift_terms
        seasons = cls(span, (*harmonics,), (*harmonics.values(),), *terms, occam, np.empty(0))
        return replace(seasons, logs=seasons.prior_mean)

    def with_edges(self, jumps: Array, times: Array) -> "Seasons":
        """Jumps that recur at the same place in the period are part of the season."""
        period = max(self.periods)
        phases = np.sort(self.on_its_clock(jumps) % period)
        firsts = np.flatnonzero(np.diff(phases, prepend=-np.inf) > usual_gap(times) / 4)
        recurs = np.diff(firsts, append=len(phases)) > max(np.ptp(times) / period / 4, 1)
        return replace(self, edges=tuple(phases[firsts[recurs][:_MOST_EDGES]] / period))

    def retuned(self, cycles: float) -> "Seasons":
        """With so many more cycles of the last period in the span."""
        period = 1 / (1 / self.periods[-1] + cycles / (self.span[1] - self.span[0]))
        occam = self.occam + self.tuning_cost
        return replace(self, periods=(*self.periods[:-1], period), occam=occam)

    def robust_residuals(self, regressors: Array, y: Array, trust: Array) -> tuple[Array, Array]:
        """Of a first fit that takes all else for noise, and how far it trusts each reading."""
        regressors, weights, variance = regressors * self.sizes, trust, 0.01
        for _ in range(3):
            weighted = regressors * np.sqrt(weights)[:, None]
            gram = weighted.T @ weighted + variance * np.eye(len(self.sizes))
            residual = y - regressors @ np.linalg.solve(gram, (weights * y) @ regressors)
            variance = float(np.median(residual[trust > 0] ** 2)) / 0.455 + 1e-8
            weights = trust / (1 + np.square(residual**2 / (16 * variance)))
        return residual, trust * (weights > 0.2)

    @property
    def prior_mean(self) -> Array:
        if not self.periods:
            return np.array([-0.5])
        return np.array([-0.5, -1.5, -1.5] + [-1.5] * len(self.periods) + [1.0, -2.0])

    @property
    def trend_terms(self) -> int:
        return len(self._trend_logs)

    @property
    def quick_drift(self) -> slice:
        """The regressors of the level's drift, but for the slowest third."""
        return slice(3 + self.level_terms // 3, 2 + self.level_terms)

    @property
    def _trend_logs(self) -> list[int]:
        """Which of `logs` sets the size of each of the trend's regressors."""
        drifts = [1] * (self.level_terms + 2) + [2] * (_BENDS + 2)
        return [0, 0] + drifts * bool(self.periods)

    @cached_property
    def design(self) -> Array:
        """The derivatives of each regressor's log prior standard deviation in `logs`."""
        unit = np.eye(len(self.logs))
        design = [unit[at] for at in self._trend_logs + [0] * len(self.edges)]
        for term in range(self.drift_terms + 1):
            for i, numbers in enumerate(self.harmonics):
                block = np.zeros((2 * len(numbers), len(self.logs)))
                block[:, 3 + i], block[:, -1] = 1, term > 0
                block[:, -2] = -np.log(np.tile(numbers, 2))
                design.extend(block)
        return np.array(design)

    @property
    def sizes(self) -> Array:
        """The prior standard deviation of each regressor's coefficient."""
        return np.exp(self.design @ self.logs)

    def regressors(self, times: Array) -> Array:
        """(n, regressors). The trend comes first."""
        columns = [np.ones((1, len(times))), times[None]]
        if self.periods:
            place = (times - self.span[0]) / (self.span[1] - self.span[0])
            drifts = _random_walk(place, max(self.level_terms, self.drift_terms))
            # Past either end the level and the slope walk on unseen, which only widens the band.
            past = np.maximum([-place, place - 1], 0)
            columns += [drifts[: self.level_terms], _WALK * past**0.5]
            columns += [_bends(place), _WALK * np.pi * (past**3 / 3) ** 0.5]
            times = self.on_its_clock(times)
            columns += [(times[None] / max(self.periods) - edge) % 1 - 0.5 for edge in self.edges]
            waves = []
            for period, numbers in zip(self.periods, self.harmonics, strict=True):
                turns = np.outer(numbers, times / period % 1)
                waves += [_cosines(turns), _cosines(turns - 0.25)]
            steady = np.vstack(waves)
            columns += [steady, *(steady * drift for drift in drifts[: self.drift_terms])]
        return np.ascontiguousarray(np.vstack(columns).T)

    def on_its_clock(self, times: Array) -> Array:
        return self.local_time(times) if self.local_time else times


def _random_walk(place: Array, terms: int) -> Array:
    """From place 0 to 1, a line and a bridge of sines. Cosines would be flat at both ends, so that
    the trend's slope would have to be that of the first and the last few readings.
    """
    place, k = place.clip(0, 1), np.arange(1, terms)[:, None]
    return np.vstack([_WALK * (place - 0.5), _cosines(k * place / 2 - 0.25) / k], dtype=np.float32)


def _bends(place: Array) -> Array:
    """The integral of a random walk from place 0 to 1. It goes on straight past them."""
    inside, k = place.clip(0, 1), np.arange(1, _BENDS + 1)[:, None]
    slopes = np.pi * _cosines(k * inside / 2) / k
    return _cosines(k * inside / 2 - 0.25) / k**2 + slopes * (place - inside)


def _cosines(turns: Array) -> Array:
    """Single precision is ten times as fast, and far finer than the smallest noise."""
    return np.cos((turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi))
