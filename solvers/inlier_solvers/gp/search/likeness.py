"""Gives like events like verdicts.

Whether a steep edge, as of a transit, is one jump or two lively changes depends on the sampling.
"""

import numpy as np

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.gp.search.spikes import LONGEST_SPIKE

_NEARBY = 5000  # readings, among which a fault is compared with good stretches
_ALIKE = 0.15  # the share of its variance by which they may differ


def like_good_stretches(y: Array, is_faulty: Mask) -> Mask:
    """The faults whose shape recurs at least twice among the good readings."""
    is_usual = np.zeros(len(y), dtype=bool)
    for first, end in np.flatnonzero(np.diff(is_faulty, prepend=0, append=0)).reshape(-1, 2):
        if LONGEST_SPIKE < end - first < _NEARBY:
            shape = y[max(2 * first - end, 0) : 2 * end - first]
            around = slice(max(first - _NEARBY, 0), end + _NEARBY)
            is_usual[first:end] = _count_alike(shape, y[around], is_faulty[around]) >= 2
    return is_usual


def _count_alike(shape: Array, y: Array, is_faulty: Mask) -> int:
    """How often y follows `shape`, at any level and with no fault."""

    def sums(values: np.ndarray) -> Array:
        totals = np.append(0, np.cumsum(values))
        return totals[len(shape) :] - totals[: -len(shape)]

    shape, y = shape - shape.mean(), np.where(is_faulty, 0, y - np.median(y))
    squares = sums(y**2) - sums(y) ** 2 / len(shape) - 2 * np.correlate(y, shape) + shape @ shape
    is_alike = (squares < _ALIKE * (shape @ shape)) & (sums(is_faulty) == 0)
    return int(np.count_nonzero(np.diff(is_alike * 1, prepend=0) > 0))
