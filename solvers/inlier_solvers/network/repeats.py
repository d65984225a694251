"""The chance that a run of equal readings is a frozen sensor, or a frozen logger.

A good sensor repeats itself too, if it is coarse or the quantity is calm. Its runs then have a
geometric length, with a chance of repeating that the runs nearby tell roughly (a beta prior), and
they end in a change of the usual size. A frozen sensor's run has a heavy-tailed length, and ends in
a jump to wherever the quantity has gone. None of this depends on the rest of the model.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import betaln, expit

from inlier_solvers.core.arrays import Array, Floats, Mask
from inlier_solvers.core.densities import student_t
from inlier_solvers.network.grid import runs

_NEARBY = 8  # runs on each side
_FREEZES = 1e-4  # the chance, at each change of the reading
_FEWEST_IN_A_LOGGER = 3


def stuck_probability(values: Array, may_rest: Mask) -> Floats:
    """For a table in order of time. A run is not in doubt at a value where the quantity
    `may_rest`, such as no rain.
    """
    probability, surprise = np.zeros(values.shape, np.float32), np.zeros(len(values))
    repeating, moving = np.zeros(len(values)), np.zeros(len(values))
    for sensor, column in enumerate(values.T):
        rows = np.flatnonzero(~np.isnan(column))
        if len(rows) < 2:
            continue
        is_repeat = np.append(False, np.diff(column[rows]) == 0)
        firsts = np.flatnonzero(~is_repeat)
        repeats = np.diff(firsts, append=len(rows)) - 1
        log_odds, usual = _log_odds(column[rows[firsts]], repeats)
        is_open = is_repeat & ~may_rest[rows, sensor]
        probability[rows, sensor] = is_open * np.repeat(expit(log_odds), repeats + 1)
        # A sensor that jumps to a value and freezes there is wrong from the first.
        jumps = np.abs(np.diff(column[rows[firsts]]))
        if len(jumps) > _NEARBY:
            entered = firsts[1:][(jumps > 4 * np.quantile(jumps, 0.75)) & (repeats[1:] > 1)]
            is_open_first = ~may_rest[rows[entered], sensor]
            probability[rows[entered], sensor] = (
                is_open_first * probability[rows[entered + 1], sensor]
            )
        surprise[rows] += is_open * np.repeat(np.log1p(1 / usual), repeats + 1)
        repeating[rows] += is_open
        moving[rows] += ~is_repeat

    # Sensors that all repeat at once pool their evidence. Calm may come to all, so it counts half.
    for start, stop in runs((moving == 0) & (repeating >= _FEWEST_IN_A_LOGGER)):
        evidence = surprise[start:stop].mean() / 2 * np.log2(1 + stop - start)
        is_open = ~np.isnan(values[start:stop]) & ~may_rest[start:stop]
        frozen = is_open * expit(evidence + np.log(_FREEZES / 10))
        probability[start:stop] = np.maximum(probability[start:stop], frozen)
    return probability


def _log_odds(levels: Array, repeats: np.ndarray) -> tuple[Array, Array]:
    """Of each run, with the number of repeats that is usual about it."""
    at = np.flatnonzero(repeats > 0)
    overall = (np.minimum(repeats, 1).sum() + 0.5) / (len(repeats) + _NEARBY)
    log_odds, usual = np.full(len(repeats), -np.inf), np.full(len(repeats), overall)
    if len(at) == 0:
        return log_odds, usual
    count = repeats[at]
    sides = np.sort(np.stack(_beside(repeats.astype(float), at, 0.0)))
    sides[..., -1] = sides[..., -2]  # the longest may be frozen too
    usual[at] = (sides.mean(axis=-1).max(axis=0) * _NEARBY + overall) / (_NEARBY + 1)
    if len(levels) < 3:
        log_odds[at] = np.log(count / 10)
        return log_odds, usual
    jumps = np.abs(np.diff(levels))
    jumps = np.append(jumps, np.median(jumps))
    # The last digit, as it shows beside repeats: a drift on top of it would make it seem finer.
    step = np.quantile(jumps[at] if len(at) > 2 * _NEARBY else jumps, 0.05)
    nearby = np.stack(_beside(jumps, at, float(jumps[-1])))
    typical, fineness = nearby.mean(axis=(0, 2)), np.median(nearby, axis=2).min(axis=0) / step

    # Large changes leave no room for repeats, unless the sensor holds each reading for a set time.
    lengths, runs_of = np.unique(repeats, return_counts=True)
    held = lengths[runs_of.argmax()] * (runs_of.max() > len(repeats) / 2)
    usual[at] = np.minimum(usual[at], held + 2 / np.maximum(fineness - 2, 1e-9))

    # Where the changes are single steps of the last digit, a rest of any length is no surprise.
    weight = np.clip(3 * fineness, 3, 12)
    good = betaln(weight * usual[at] + count, weight + 1) - betaln(weight * usual[at], weight)
    gentle = np.sort(count[jumps[at] <= 1.5 * np.minimum(typical, 2 * step)])
    alike = np.searchsorted(gentle, 2 * count, side="right") - np.searchsorted(gentle, count / 2)
    good = np.logaddexp(good, np.log(np.maximum(alike - 2, 1e-300) / (3 * count * len(repeats))))
    log_odds[at] = np.log(_FREEZES / 2) - 1.5 * np.log(count) - good

    distance, widening = (jumps[at] / typical) ** 2, 1 + count / (1 + usual[at])
    frozen = student_t(distance / widening, 4)[0] - np.log(widening) / 2
    log_odds[at] += (frozen - student_t(distance, 4)[0]) * (at < len(levels) - 1)
    return np.where(repeats > 1, log_odds, -np.inf), usual


def _beside(values: Array, at: np.ndarray, beyond: float) -> tuple[Array, Array]:
    """The few values before each of `at`, and the few after it."""
    windows = sliding_window_view(np.pad(values, _NEARBY, constant_values=beyond), _NEARBY)
    return windows[at], windows[at + _NEARBY + 1]
