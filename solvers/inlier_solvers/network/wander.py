"""How far a sensor usually strays from what the others expect: from step to step, and for long."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from inlier_solvers.core.arrays import Array

_WINDOW = 25  # readings, over which volatility is taken to hold
_MOST_VOLATILE = 30.0
_SAMPLES = 2_000
LEAST_VARIANCE = 1e-8


class OwnCurve(NamedTuple):
    """White noise, and a Matérn-1/2 process with this variance and length scale."""

    noise: float
    variance: float
    length: float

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
        return cls(float(noise), float(variance) + 1e-3 * noise, float(lengths[best] * interval))


def deviation(values: Array) -> float:
    """About 0: the standard deviation of a Gaussian, which a fifth of wild values hardly move."""
    sizes = np.abs(values)
    if len(sizes) == 0:
        return 0.0
    typical = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2] / 0.6745
    if typical < 1e-3 * sizes.mean():  # mostly ties
        typical = max(typical, np.quantile(sizes, 0.9) / 1.645)
    return float(np.sqrt(np.square(np.minimum(sizes, 2 * typical)).mean() / 0.9205))


def volatility(changes: Array) -> Array:
    """The variance about each of these changes, over their usual one."""
    squares = np.square(changes) / (deviation(changes) ** 2 + LEAST_VARIANCE)
    local = median_filter(squares, min(_WINDOW, len(squares)), mode="mirror") / 0.455
    tamed = uniform_filter1d(np.minimum(squares, 6 * np.maximum(local, 1)), _WINDOW, mode="mirror")
    return np.minimum(0.25 + 0.75 * tamed, _MOST_VOLATILE)


def usual_wander(residual: Array, length: int) -> float:
    """The deviation of the residual's mean over `length` readings.

    A short record holds few such stretches, so it is at least what shorter ones would add up to.
    """
    sums, least = np.append(0, np.cumsum(residual)), 0.0
    longest = max(min(length, len(residual) // 6), 1)
    for width in {longest, max(longest // 4, 1), max(longest // 16, 1)}:
        every = max(width // 4, 1 + len(residual) // _SAMPLES)
        means = (sums[width::every] - sums[:-width:every]) / width
        least = max(least, deviation(means) * (width / longest) ** 0.5)
    return least
