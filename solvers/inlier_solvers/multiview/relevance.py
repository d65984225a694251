"""Let a relevance λ jump to its best value, with q(L) following exactly.

Where a view has little use for a factor (or for offsets), λ should grow without limit. Taking
turns between equations 33 and 41 then adds only a constant to it per iteration.
"""

from dataclasses import replace

import numpy as np

from .gaussians import Gaussians, batches, positions, triangle
from .inputs import Array
from .priors import VAGUE_SHAPE
from .subspace import RELEVANCE_RATE, Subspace

MULTIPLES = np.array([1 / 32, 1 / 4, 1 / 2, 3 / 4, 1.25, 1.5, 2, 4, 8, 32])
UNCERTAIN = 0.25  # posterior over prior variance, from which the plain updates are slow
LEAST_GAIN = 1e-3  # nats


def with_relevance_jumps(subspace: Subspace) -> Subspace:
    """Never lowers the bound, provided that q(L) has just been updated."""
    loadings, totals = list(subspace.loadings), subspace.relevance_totals.copy()
    for view, rows in enumerate(subspace.loadings):
        relevance = subspace.relevance[view]
        uncertainty = relevance * rows.total_covariance.diagonal() / len(rows.mean)
        for column in np.flatnonzero(uncertainty > UNCERTAIN).tolist():
            origin = 0.0 if column else subspace.origins[view]
            loadings[view], multiple = _jump(loadings[view], column, relevance[column], origin)
            rate = (RELEVANCE_RATE + totals[view, column] / 2) / multiple
            totals[view, column] = 2 * (rate - RELEVANCE_RATE)
    return replace(subspace, loadings=tuple(loadings), relevance_totals=totals)


def _jump(
    rows: Gaussians, column: int, relevance: float, origin: Array | float
) -> tuple[Gaussians, float]:
    """The rows under the best multiple of one column's prior precision (Sherman-Morrison)."""
    covariance = rows.covariance[:, positions(rows.size)[column]].astype(float)
    mean, changes = rows.mean[:, column] - origin, (MULTIPLES - 1) * relevance
    shrink = 1 + np.outer(changes, covariance[:, column])
    if shrink.min() <= 0:  # only by rounding
        return rows, 1.0
    log_shrink = np.log(shrink).sum(axis=1)
    gains = (len(mean) / 2 + VAGUE_SHAPE) * np.log(MULTIPLES) - RELEVANCE_RATE * changes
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
