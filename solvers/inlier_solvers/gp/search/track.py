"""Finds a curve among very many outliers, as radar finds a track before any single detection.

The curve's level and slope form a hidden Markov chain over a coarse grid, which may begin and end
anywhere. The forward–backward algorithm sums over all its paths, so it has no local optimum.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d
from scipy.stats import norm

from inlier_solvers.core.arrays import Array, Index

COLUMNS, LEVELS = 56, 96
SLOPES = np.arange(-10, 11)  # levels per column
BENDS = np.array([0.6, 1.5, 4.0])  # the usual change of slope per column, by evidence
_OFFSETS = np.arange(-3, 4)  # a reading's level less the curve's
_END = 1 / COLUMNS  # the chance that the curve begins, or ends, at a column


class Track(NamedTuple):
    probability: Array  # that each reading is an inlier
    support: tuple[float, float]
    noise_std: float
    bend: float


def find_track(x: Array, y: Array, share: float) -> Track:
    """`share` is a guess at the share of inliers where the curve runs."""
    width, height = np.ptp(x) / COLUMNS * (1 + 1e-9), np.ptp(y) / (LEVELS - 1)
    column, within = np.divmod((x - x.min()) / width, 1)
    column = column.astype(int)
    # For each slope, the level at the column's middle of a curve through the reading.
    level = np.rint((y - y.min()) / height - SLOPES[:, None] * (within - 0.5)).astype(int)
    shape = COLUMNS, len(SLOPES), LEVELS
    cell = np.ravel_multi_index((column, np.arange(len(SLOPES))[:, None], level), shape, "clip")
    counts = np.bincount(cell.ravel(), minlength=np.prod(shape)).reshape(shape).astype(float)

    odds = share / (1 - share) * LEVELS * norm.pdf(_OFFSETS)
    log_ratio = convolve1d(counts, np.log1p(odds), mode="constant")
    log_ratio += np.bincount(column, minlength=COLUMNS)[:, None, None] * np.log(1 - share)
    occupancy, bend = _occupancy(log_ratio)
    probability = (
        convolve1d(occupancy, odds / (1 + odds), mode="constant").ravel()[cell].sum(axis=0)
    )
    running = np.flatnonzero(occupancy.sum(axis=(1, 2)) > 0.5)
    first, last = (running[0], running[-1]) if len(running) else (0, COLUMNS)
    support = x.min() + first * width, x.min() + (last + 1) * width
    return Track(probability.clip(0, 1), support, float(height), bend)


def _occupancy(log_ratio: Array) -> tuple[Array, float]:
    """The posterior of (column, slope, level), from each one's log likelihood over no curve."""
    peak = np.maximum(log_ratio.max(axis=(1, 2)), 0)
    ratio = np.exp(np.maximum(log_ratio - peak[:, None, None], -60))
    no_curve = np.exp(-np.minimum(peak, 60))
    turns = (SLOPES[:, None] - SLOPES) / BENDS[:, None, None]
    turns = 0.97 * norm.pdf(turns) + 0.01 * norm.pdf(turns / 3)
    turns /= turns[:, len(SLOPES) // 2].sum(axis=1)[:, None, None]

    past, scales = _sweep(ratio, no_curve, turns, 1)
    best = np.log(scales).sum(axis=0).argmax()
    future = _sweep(ratio[::-1], no_curve[::-1], turns[[best]], -1)[0][::-1, 0]
    past = past[:, best]
    cells = ratio[0].size
    on_curve = past[:, :cells] * ratio.reshape(-1, cells) * future[:, :cells] * cells
    off_curve = no_curve * (past[:, cells:] * future[:, : cells - 1 : -1]).sum(axis=1) * _END
    on_curve /= (on_curve.sum(axis=1) + off_curve)[:, None]
    return on_curve.reshape(ratio.shape), float(BENDS[best])


def _sweep(ratio: Array, no_curve: Array, turns: Array, direction: int) -> tuple[Array, Array]:
    """For each column and bend: the predicted cells, then "not begun" and "ended"; and the
    normalisers. A curve moves half its slope on each side of a column's edge, where it turns.
    """
    cells, bends = ratio[0].size, len(turns)
    halves = (SLOPES // 2, SLOPES - SLOPES // 2)[::direction]
    first, second = (_shift(direction * half) for half in halves)
    predicted, scales = np.empty((COLUMNS, bends, cells + 2)), np.empty((COLUMNS, bends))
    curve = np.full((bends, *ratio.shape[1:]), 0.5 / cells)
    before, after = np.full(bends, 0.5), np.zeros(bends)
    for i in range(COLUMNS):
        predicted[i, :, :cells] = curve.reshape(bends, -1)
        predicted[i, :, cells], predicted[i, :, -1] = before, after
        curve *= ratio[i]
        running = curve.sum(axis=(1, 2))
        scales[i] = scale = running + (before + after) * no_curve[i]
        before, after = before * no_curve[i] / scale, (after * no_curve[i] + _END * running) / scale
        curve = second((turns / scale[:, None, None]) @ first(curve))
        curve += (before * (_END / cells) + 1e-100)[:, None, None]
    return predicted, scales


def _shift(moves: Index) -> Callable[[Array], Array]:
    """Moves the levels of each slope by its own amount; what leaves the grid is lost."""
    sources = np.arange(LEVELS) - moves[:, None]
    is_inside = ((sources >= 0) & (sources < LEVELS)).astype(float)
    sources += LEVELS * np.arange(len(moves))[:, None]
    return lambda curve: curve.reshape(len(curve), -1).take(sources, 1, mode="clip") * is_inside
