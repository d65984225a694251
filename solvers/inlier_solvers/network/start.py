"""A first guess that knows no time: each sensor from the others at the same moment."""

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.network.factors import Factors, fit_factors
from inlier_solvers.network.grid import interpolated

_SWEEPS = 6
_FREEDOM = 4.0
_MOST_FACTORS, _MOST_ROWS = 12, 5_000
_ROWS_PER_SAMPLE = 20  # neighbours in time are far from independent


def static_factors(complete: Array, weights: Array | None = None) -> Factors:
    every = -(-len(complete) // _MOST_ROWS)
    kept = None if weights is None else weights[::every]
    covariance = np.atleast_2d(np.cov(complete[::every].T, aweights=kept))
    covariance += 1e-8 * np.eye(len(covariance))
    count = max(len(complete) / _ROWS_PER_SAMPLE, 30)
    factors = fit_factors(covariance, count, most=_MOST_FACTORS)
    return fit_factors(covariance, count, factors, _MOST_FACTORS)


def first_guess(nodes: Array) -> tuple[Array, Array]:
    """The table with its gaps filled, and what the other sensors expect of each cell.

    Times at which the sensors disagree count for less, as under a multivariate Student-t.
    """
    is_read = ~np.isnan(nodes)
    counts = is_read.sum(axis=1)
    complete, weights = interpolated(nodes), (counts > 0) + 1e-9
    for sweep in range(_SWEEPS):
        factors = static_factors(complete, weights)
        centred = complete - np.average(complete, axis=0, weights=weights)
        precisions, removed = factors.precisions, factors.removed
        residual = (centred / factors.own - centred @ removed @ removed.T) / precisions
        expected = complete - residual
        distance = (np.square(residual) * precisions * is_read).sum(axis=1)
        distance *= counts.mean() / (np.median(distance[counts > 0]) + 1e-12)
        weights = (counts > 0) * np.minimum(
            (_FREEDOM + counts) / (_FREEDOM + distance), 1
        ) ** 2 + 1e-9
        target = expected + _bridged(nodes - expected, 20.0)
        complete += (1.0 if sweep == 0 else 0.7) * (target - complete)
    return complete, expected


def first_draw(nodes: Array, expected: Array) -> Array:
    """Gaps as lively as the rest: each sensor's residuals are replayed in them."""
    residual, replayed = nodes - expected, np.zeros(nodes.shape)
    for column, replay in zip(residual.T, replayed.T, strict=True):
        known = column[~np.isnan(column)]
        if len(known):
            replay[:] = np.resize(np.append(known[::-1], known), len(replay)) - known.mean()
    return expected + replayed + _bridged(residual - replayed, 20.0)


def _bridged(residual: Array, memory: float) -> Array:
    """Interpolated, and fading to the sensor's mean residual far from any reading."""
    is_read, at = ~np.isnan(residual), np.arange(len(residual))[:, None]
    since = at - np.maximum.accumulate(np.where(is_read, at, -len(at)))
    until = np.minimum.accumulate(np.where(is_read, at, 2 * len(at))[::-1])[::-1] - at
    mean = np.nansum(residual, axis=0) / np.maximum(is_read.sum(axis=0), 1)
    return mean + interpolated(residual - mean) * np.exp(-np.minimum(since, until) / memory)
