"""Sets a series' spikes aside, so that they pass for neither jumps nor lively stretches."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, rank_filter

from inlier_solvers.core.arrays import Array, Index, Mask
from inlier_solvers.gp.likelihoods import WIDE
from inlier_solvers.gp.problem import Rows
from inlier_solvers.gp.search.volatility import SMALLEST_CHANGE, Changes, classify_changes

FEWEST_READINGS = 12
LONGEST_SPIKE = 2  # shorter faults are left to the mixture, which judges them by the curve
_ROUNDS = 4  # spikes that come close together hide each other


def without_spikes(rows: Rows, kept: Index, resolution: float) -> tuple[Index, Changes | None]:
    """Those of `kept` that are no spikes, and their changes, if enough are left.

    A running median finds the gross ones, and so gives their rate. The model of the changes then
    judges the rest, by the odds of a wide outlier at that rate.
    """
    times, y, count = rows.X[:, 0], rows.Y[:, 0], len(kept)
    ties = np.sqrt(np.broadcast_to(rows.tie_variance, len(rows)))
    for _ in range(_ROUNDS):
        kept = kept[~_stand_out(y[kept], ties[kept], resolution) | rows.confirmed[kept]]
    if len(kept) < FEWEST_READINGS:
        return kept, None
    changes = classify_changes(times[kept], y[kept], ties[kept], resolution)
    width = WIDE * rows.scaling.y_range[0] / rows.unit[0]
    for _ in range(_ROUNDS - 1):
        density = (count - len(kept) + 0.1) / len(kept) / width
        log_odds = np.pad(changes.surprise + np.log(density), 1) * ~rows.confirmed[kept]
        is_spike = (log_odds > 0) & (log_odds == maximum_filter1d(log_odds, 5))
        if not 0 < is_spike.sum() <= len(kept) - FEWEST_READINGS:
            break
        kept = kept[~is_spike]
        changes = classify_changes(times[kept], y[kept], ties[kept], resolution)
    return kept, changes


def _stand_out(y: Array, ties: Array, resolution: float) -> Mask:
    """Readings far from the median of five, by the measure of the changes around them."""
    if len(y) < FEWEST_READINGS:
        return np.zeros(len(y), dtype=bool)
    sizes = np.abs(np.diff(y))
    local = 1.5 * rank_filter(np.append(sizes, sizes[-1]), 3, 11, mode="mirror")
    local = np.maximum(local, max(resolution, np.median(sizes) / 2, SMALLEST_CHANGE))
    local = np.maximum(local, np.minimum(ties, median_filter(ties, 5, mode="mirror")))
    middle = median_filter(y, 2 * LONGEST_SPIKE + 1, mode="mirror")
    shoulders = np.abs(middle - median_filter(y, 9, mode="mirror"))  # a real peak has them
    return np.abs(y - middle) > 5 * np.maximum(local, shoulders)
