"""How far a sensor usually strays from what the others expect: from step to step, and for long."""

from collections.abc import Callable
from math import log2
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from inlier_solvers.core.arrays import Array

_WINDOW = 25  # readings, over which volatility is taken to hold
_MOST_VOLATILE = 12.0
_SAMPLES = 2_000
_LEAST_GAIN, _SLOW_DOUBT = 0.04, 0.12
_LEAST_SLOW = 0.25  # of the wander of single readings: real noise never averages out wholly
LEAST_VARIANCE = 1e-8


class OwnCurve(NamedTuple):
    """White noise, and a Matérn-1/2 process with this variance and length scale."""

    noise: float
    variance: float
    length: float
    reach: float  # the variance of the residual
    memory: float  # and the time in which it loses half of its correlation

    @classmethod
    def fit(cls, residual: Array, interval: float, least_noise: float) -> "OwnCurve":
        """To a robust variogram, by least relative squares."""
        lags = 2 ** np.arange(int(np.log2(max(len(residual) / 20, 2))) + 1)
        every = 1 + len(residual) // _SAMPLES
        halves = [deviation(residual[lag::every] - residual[:-lag:every]) ** 2 / 2 for lag in lags]
        variogram = np.maximum(halves, least_noise)
        lengths = np.geomspace(0.5, lags[-1], 16)
        weights = 1 / variogram / np.sqrt(np.arange(len(lags)) + 1)
        # With the first lag matched exactly, one number is left: the share of it that is noise.
        rises = np.expm1(-lags / lengths[:, None]) / np.expm1(-1 / lengths[:, None])
        excess, wanted = (rises - 1) * weights, (variogram - variogram[0]) * weights
        moving = np.clip(
            excess @ wanted / (np.square(excess).sum(axis=1) + 1e-300), 0, 0.95 * variogram[0]
        )
        best = np.square(moving[:, None] * excess - wanted).sum(axis=1).argmin()
        variance = -moving[best] / np.expm1(-1 / lengths[best])
        noise = max(variogram[0] - moving[best], least_noise)
        reach = deviation(residual) ** 2
        memory = np.interp((reach + noise) / 2, np.maximum.accumulate(variogram), lags)
        sizes = noise, variance + 1e-3 * noise, lengths[best] * interval, reach, memory * interval
        return cls(*map(float, sizes))

    def forgetful(self) -> "OwnCurve":
        """With a memory no longer than that of the residual's level.

        The small steps of a smooth residual would imply a long one, and any ramp would then pass
        for the own curve.
        """
        return self._replace(
            variance=min(self.variance, self.reach), length=min(self.length, self.memory)
        )


def deviation(values: Array) -> float:
    """About 0: the standard deviation of a Gaussian, which a fifth of wild values hardly move."""
    sizes = np.abs(values)
    if len(sizes) == 0:
        return 0.0
    typical = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2] / 0.6745
    if typical < 1e-3 * sizes.mean():  # mostly ties
        typical = max(typical, np.quantile(sizes, 0.9) / 1.645)
    return float(np.sqrt(np.square(np.minimum(sizes, 2 * typical)).mean() / 0.9205))


def robust_line(x: Array, y: Array) -> tuple[Array, float]:
    """The line and its slope, by least absolute errors, through reweighted least squares."""
    line, slope = np.full(len(x), np.median(y)), 0.0
    for _ in range(5):
        errors = np.abs(y - line)
        weights = 1 / np.maximum(errors, np.median(errors) + 1e-100)
        centred = x - np.average(x, weights=weights)
        slope = float((weights * centred) @ y / ((weights * centred) @ centred + 1e-300))
        line = np.average(y, weights=weights) + slope * centred
    return line, slope


def volatility(changes: Array) -> Array:
    """The variance about each of these changes, over their usual one."""
    squares = np.square(changes) / (deviation(changes) ** 2 + LEAST_VARIANCE)
    local = median_filter(squares, min(_WINDOW, len(squares)), mode="mirror") / 0.455
    tamed = uniform_filter1d(np.minimum(squares, 6 * np.maximum(local, 1)), _WINDOW, mode="mirror")
    return np.minimum(0.25 + 0.75 * tamed, _MOST_VOLATILE)


def share_of_moves(changes: Array, moves: Array) -> float:
    """The variance that the residual's changes gain from each squared move of the expectation."""
    largest = np.argsort(np.abs(moves))[-max(len(moves) // 30, 20) :]
    excess = deviation(changes[largest]) ** 2 - 1.5 * deviation(changes) ** 2
    return max(excess, 0) / (np.square(moves[largest]).mean() + LEAST_VARIANCE)


class Wander:
    """What a sensor's residual usually does over a stretch of `length` readings.

    A short record holds few such stretches, so it is at least what shorter ones would add up to.
    """

    def __init__(self, residual: Array, expected: Array) -> None:
        self._residual, self._expected = residual, expected
        self._known: dict[tuple[Callable, int], float] = {}

    def of_mean(self, length: int) -> float:
        return max(
            self._deviation(self._means, length), _LEAST_SLOW * self._deviation(self._means, 1)
        )

    def of_gain(self, length: int) -> float:
        """Of its slope against the expectation."""
        return max(self._deviation(self._slopes, length), _LEAST_GAIN)

    def by_seasons(self, length: int) -> float:
        """What changing loadings may add. A record holds too few slow moves to show it all, but
        sensors that hardly wander are not given to it.
        """
        slow = _running_means(self._expected, max(min(length, len(self._expected) // 6), 1))
        return min(_SLOW_DOUBT * float(slow.std()), 2 * self.of_mean(length))

    def _deviation(self, statistic: Callable[[int], Array], length: int) -> float:
        longest = max(min(round(2 ** (round(2 * log2(length)) / 2)), len(self._residual) // 6), 1)
        widths = {longest, *(longest // part for part in (4, 16) if longest >= 4 * part)}
        for width in widths:
            if (statistic, width) not in self._known:
                self._known[statistic, width] = deviation(statistic(width))
        return max(self._known[statistic, width] * (width / longest) ** 0.5 for width in widths)

    def _means(self, width: int) -> Array:
        return _running_means(self._residual, width)

    def _slopes(self, width: int) -> Array:
        x, y = self._expected, self._residual
        mean_x, mean_y, xx, xy = (_running_means(one, width) for one in (x, y, x * x, x * y))
        return (xy - mean_x * mean_y) / (np.maximum(xx - mean_x**2, 0) + 1e-6)


def _running_means(values: Array, width: int) -> Array:
    sums, every = np.append(0, np.cumsum(values)), max(width // 4, 1 + len(values) // _SAMPLES)
    return (sums[width::every] - sums[:-width:every]) / width
