"""Finds a curve among very many outliers, as radar finds a track before any single detection.

The curve's level and slope form a hidden Markov chain over a coarse grid, which may begin and end
anywhere. The forward–backward algorithm sums over all its paths, so it has no local optimum.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d

from inlier_solvers import chains
from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.core.densities import normal_density
from inlier_solvers.gp.rows import Rows

COLUMNS, LEVELS = 56, 96
SLOPES = np.arange(-10, 11)  # levels per column
BENDS = np.array([0.6, 1.5, 4.0])  # the usual change of slope per column, by evidence
_HALVES = SLOPES // 2, SLOPES - SLOPES // 2  # it turns at a column's edge
_END = 1 / COLUMNS  # the chance that the curve begins, or ends, at a column


class Track(NamedTuple):
    probability: Array  # that each row is an inlier
    support: tuple[float, float]
    noise_std: float
    bend: float


def find_track(rows: Rows, share: float, among: Mask | bool = True) -> Track | None:
    """`share` is a guess at the share of inliers where the curve runs."""
    usable = rows.is_in_range & ~rows.excluded & among
    x, y = rows.X[usable, 0], rows.Y[usable, 0]
    if len(x) < 8 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    width, height = np.ptp(x) / COLUMNS * (1 + 1e-9), np.ptp(y) / (LEVELS - 1)
    column, within = np.divmod((x - x.min()) / width, 1)
    column = column.astype(int)
    # For each slope, the level at the column's middle of a curve through the reading.
    level = np.rint((y - y.min()) / height - SLOPES[:, None] * (within - 0.5)).astype(int)
    shape = COLUMNS, len(SLOPES), LEVELS
    cell = np.ravel_multi_index((column, np.arange(len(SLOPES))[:, None], level), shape, "clip")
    counts = np.bincount(cell.ravel(), minlength=np.prod(shape)).reshape(shape).astype(float)

    odds = share / (1 - share) * LEVELS * normal_density(np.arange(-3.0, 4))
    log_ratio = convolve1d(counts, np.log1p(odds), mode="constant")
    log_ratio += np.bincount(column, minlength=COLUMNS)[:, None, None] * np.log(1 - share)
    occupancy, bend = _occupancy(log_ratio)
    nearby = convolve1d(occupancy, odds / (1 + odds), mode="constant")
    probability = np.zeros(len(rows))
    probability[usable] = nearby.ravel()[cell].sum(axis=0).clip(0, 1)
    running = np.flatnonzero(occupancy.sum(axis=(1, 2)) > 0.5)
    first, last = (running[0], running[-1]) if len(running) else (0, COLUMNS)
    support = x.min() + first * width, x.min() + (last + 1) * width
    return Track(probability, support, float(height), bend) if probability.sum() >= 3 else None


def _occupancy(log_ratio: Array) -> tuple[Array, float]:
    """The posterior of (column, slope, level), from each one's log likelihood over no curve."""
    peak = np.maximum(log_ratio.max(axis=(1, 2)), 0)
    ratio = np.exp(np.maximum(log_ratio - peak[:, None, None], -60))
    no_curve = np.exp(-np.minimum(peak, 60))
    turns = (SLOPES[:, None] - SLOPES) / BENDS[:, None, None]
    turns = 0.97 * normal_density(turns) + 0.01 * normal_density(turns / 3)
    turns /= turns[:, len(SLOPES) // 2].sum(axis=1)[:, None, None]

    sweeps = [chains.sweep_tracks(ratio, no_curve, one, *_HALVES, _END) for one in turns]
    best = int(np.argmax([evidence for *_, evidence in sweeps]))
    reversed_columns = ratio[::-1].copy(), no_curve[::-1].copy()
    back = chains.sweep_tracks(*reversed_columns, turns[best], -_HALVES[1], -_HALVES[0], _END)
    on_curve = sweeps[best][0] * ratio * back[0][::-1] * ratio[0].size
    off_curve = no_curve * (sweeps[best][1] * back[1][::-1, ::-1]).sum(axis=1) * _END
    return on_curve / (on_curve.sum(axis=(1, 2)) + off_curve)[:, None, None], float(BENDS[best])
