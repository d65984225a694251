"""Precisions with a Gamma prior, such as those that switch unused factors off (ARD)."""

import numpy as np
from scipy.special import gammaln

from inlier_solvers.core.arrays import Floats as Array

from .gaussians import Gaussians, batches, positions, triangle

MULTIPLES = np.array([1 / 32, 1 / 4, 1 / 2, 3 / 4, 1.25, 1.5, 2, 4, 8, 32])
LEAST_GAIN = 1e-3  # nats
VAGUE_SHAPE = 1e-4


def gamma_evidence(shape: float, rate: float, count: Array, total: Array) -> float:
    """Σ ln ∫ Gam(p | shape, rate) p^(count/2) exp(−p total/2) dp.

    This is all that a precision p adds to the bound once q(p) is at its optimum,
    Gam(shape + count/2, rate + total/2).
    """
    posterior_shape = shape + count / 2
    terms = gammaln(posterior_shape) - posterior_shape * np.log(rate + total / 2)
    return float(np.sum(terms + (shape * np.log(rate) - gammaln(shape))))


def best_relevance(
    rows: Gaussians, column: int, relevance: float, origin: Array | float, prior_rate: float
) -> tuple[Gaussians, float]:
    """The rows under the best multiple of one column's prior precision (Sherman-Morrison), and
    that multiple. `origin` is the column's prior mean.
    """
    covariance = rows.covariance[:, positions(rows.size)[column]].astype(float)
    mean, changes = rows.mean[:, column] - origin, (MULTIPLES - 1) * relevance
    shrink = 1 + np.outer(changes, covariance[:, column])
    if shrink.min() <= 0:  # only by rounding
        return rows, 1.0
    log_shrink = np.log(shrink).sum(axis=1)
    gains = (len(mean) / 2 + VAGUE_SHAPE) * np.log(MULTIPLES) - prior_rate * changes
    gains -= (log_shrink + changes * (mean**2 / shrink).sum(axis=1)) / 2
    best = gains.argmax()
    if gains[best] < LEAST_GAIN:
        return rows, 1.0
    step = covariance * (changes[best] / shrink[best])[:, None]
    (first, second), packed = triangle(rows.size), np.empty_like(rows.covariance)
    for batch in batches(len(packed), rows.size):
        left, right = (part[batch].astype(packed.dtype) for part in (step, covariance))
        packed[batch] = rows.covariance[batch] - left.take(first, 1) * right.take(second, 1)
    moved = Gaussians(rows.mean - step * mean[:, None], packed, rows.log_det - log_shrink[best])
    return moved, MULTIPLES[best]
