"""A first guess that knows no time: each sensor from the others at the same moment."""

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.network.factors import Factors, fit_factors
from inlier_solvers.network.grid import interpolated
from inlier_solvers.network.wander import deviation, robust_line

_SWEEPS = 8
_FAR = 3.5  # deviations, at which a reading has half its weight
_MOST_FACTORS, _MOST_ROWS = 12, 2_000
_ROWS_PER_SAMPLE = 10  # neighbours in time are far from independent
_STRETCHES = 30  # of a record, whose residuals are taken as independent
_MEMORY = 20.0  # steps


def static_factors(
    complete: Array, unseen: Array | float = 0.0, start: Factors | None = None
) -> Factors:
    """`unseen` is the variance that the table lacks, since its gaps hold means."""
    covariance = np.atleast_2d(np.cov(complete[_sample(len(complete))].T))
    covariance += (unseen + 1e-8) * np.eye(len(covariance))
    count = np.clip(len(complete) / _ROWS_PER_SAMPLE, 50, _MOST_ROWS)
    return fit_factors(covariance, count, start, _MOST_FACTORS)


def first_guess(nodes: Array) -> tuple[Array, Array, Factors]:
    """The table with its gaps filled, what the other sensors expect of each cell, and the factors.

    This is factor analysis in which a reading counts for less the further it is from the rest.
    """
    rows = np.flatnonzero(~np.isnan(nodes).all(axis=1))
    sample = nodes[rows[_sample(len(rows))]]
    is_read, z = ~np.isnan(sample), np.nan_to_num(sample)
    weights, centres = is_read * _weight(z), np.zeros(z.shape[1])
    factors = static_factors(z * weights)
    for _ in range(_SWEEPS):
        scores, shared = factors.scores(z - centres, weights)
        misses = z - centres - shared
        usual = (
            np.array(
                [deviation(miss[read]) for miss, read in zip(misses.T, is_read.T, strict=True)]
            )
            + 0.01
        )
        weights = is_read * _weight(misses / usual)
        fitted = _regressed(scores, z, weights, usual**2 * len(z) / _STRETCHES, factors.loadings)
        complete = fitted + weights * (z - fitted)
        centres = complete.mean(axis=0)
        factors = static_factors(
            complete, usual**2 * (1 - np.square(weights).mean(axis=0)), factors
        )

    is_read, centred = ~np.isnan(nodes), np.nan_to_num(nodes - centres)
    shared = factors.scores(centred, is_read * _weight(centred))[1]
    for _ in range(2):
        shared = factors.scores(centred, is_read * _weight((centred - shared) / usual / 2))[1]
    for part, column, read in zip(shared.T, centred.T, is_read.T, strict=True):
        if read.any():  # the weights shrink it, which would pass for a wrong gain throughout
            part *= np.clip(robust_line(part[read], column[read])[1], 0.5, 2)
    expected = interpolated(np.where(is_read.any(axis=1, keepdims=True), centres + shared, np.nan))
    return expected + _bridged(nodes - expected), expected, factors


def _sample(size: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(size)[:_MOST_ROWS]


def _weight(distance: Array) -> Array:
    return 1 / (1 + np.square(np.square(distance / _FAR)))


def _regressed(scores: Array, z: Array, weights: Array, noise: Array, loadings: Array) -> Array:
    """Each sensor's fit by weighted least squares. Its loadings have the other sensors' as a prior,
    so one that was read only briefly follows what is common to all.
    """
    design, rank = np.column_stack([np.ones(len(z)), scores]), scores.shape[1]
    prior = np.zeros((rank + 1, rank + 1))
    prior[1:, 1:] = np.linalg.inv(loadings.T @ loadings / len(loadings) + 1e-6 * np.eye(rank))
    normal = weights.T @ np.einsum("ti,tj->tij", design, design).reshape(len(z), -1)
    normal = (
        normal.reshape(-1, rank + 1, rank + 1)
        + noise[:, None, None] * prior
        + 1e-6 * np.eye(rank + 1)
    )
    return design @ np.linalg.solve(normal, ((weights * z).T @ design)[..., None])[..., 0].T


def first_draw(nodes: Array) -> tuple[Array, Array]:
    """The filled table; and a scatter in its gaps, which replays the residuals."""
    complete, expected, _ = first_guess(nodes)
    residual, replayed = nodes - expected, np.zeros(nodes.shape)
    for column, replay in zip(residual.T, replayed.T, strict=True):
        known = column[~np.isnan(column)]
        if len(known):
            replay[:] = np.resize(np.append(known[::-1], known), len(replay)) - known.mean()
    return complete, replayed - _bridged(np.where(np.isnan(nodes), np.nan, replayed))


def _bridged(residual: Array) -> Array:
    """Interpolated, and fading to the sensor's mean residual far from any reading."""
    is_read, at = ~np.isnan(residual), np.arange(len(residual))[:, None]
    since = at - np.maximum.accumulate(np.where(is_read, at, -len(at)))
    until = np.minimum.accumulate(np.where(is_read, at, 2 * len(at))[::-1])[::-1] - at
    mean = np.nansum(residual, axis=0) / np.maximum(is_read.sum(axis=0), 1)
    return mean + interpolated(residual - mean) * np.exp(-np.minimum(since, until) / _MEMORY)
