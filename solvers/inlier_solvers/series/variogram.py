"""First guesses from how far a series moves over each span of time, which jumps cannot spoil."""

import numpy as np
from scipy.stats import rankdata

from inlier_solvers.chains.matern import ORDERS
from inlier_solvers.core.arrays import Array

# For a short span t, 1 − k(t) is about c (t / ℓ)ᵖ. These are c and p for each order.
_NEAR_ZERO = {1: (1.0, 1), 2: (1.5, 2), 3: (5 / 6, 2)}


def match_variogram(times: Array, y: Array, kernel: str) -> tuple[float, float, float]:
    """A Matérn process's variance and length scale, and the noise's variance."""
    if len(y) < 4 or np.ptp(y) == 0 or np.ptp(times) == 0:
        return 1.0, 1.0, 1e-4
    lags = 2 ** np.arange(max(int(np.log2(len(y) / 3)), 1) + 1)
    halves = np.maximum.accumulate([_variance(y[lag:] - y[:-lag]) / 2 for lag in lags])
    noise = min(_variance(np.diff(y, 2)) / 6, halves[0]) / 2
    at = min(int(np.searchsorted(halves, 6 * noise)), len(lags) - 1)
    span = np.median(times[lags[at] :] - times[: -lags[at]]) or np.ptp(times) / 4
    variance, (factor, power) = halves[-1], _NEAR_ZERO[ORDERS[kernel]]
    length = span * (factor * variance / max(halves[at] - 2 * noise, noise / 10)) ** (1 / power)
    return float(np.clip(variance, 1e-8, 1e4)), float(np.clip(length, 1e-8, 1e3)), noise


def is_rough(y: Array) -> bool:
    """Whether neighbours agree far better than a line through 64 running medians would have it."""
    if len(y) < 640:
        return False
    width = len(y) // 64
    medians = np.median(y[: 64 * width].reshape(64, width), axis=1)
    ranks = rankdata(y - np.interp(np.arange(len(y)), (np.arange(64) + 0.5) * width, medians))
    far = np.abs(ranks[width // 2 :] - ranks[: -(width // 2)])
    return bool(np.abs(np.diff(ranks)).mean() < 0.65 * far.mean())


def is_correlated(values: Array, stds: float) -> bool:
    """Whether neighbours are, by so many standard errors."""
    values = values - values.mean() if len(values) else values
    return bool(abs(values[1:] @ values[:-1]) * len(values) ** 0.5 > stds * (values @ values))


def _variance(changes: Array) -> float:
    """By the median of those that are not zero, since a sensor may be frozen most of the time."""
    moving = np.abs(changes[changes != 0])
    return max(float(np.median(moving) / 0.6745) ** 2, 1e-10) if len(moving) else 1e-10
