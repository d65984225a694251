"""Takes a drift back to where it began.

The beam lets a sensor's own curve take the first part of a drift, and may cut the rest in pieces.
So each episode that sets in gently is compared, by least squares, with one ramp from 0.
"""

import numpy as np
from scipy.ndimage import median_filter

from inlier_solvers.chains.episodes import DRIFT, ERRATIC, GAIN, Residual
from inlier_solvers.core.arrays import Array
from inlier_solvers.network.residual import Episode

EARLY = 0.2  # the chance that a drift has begun, from which readings are suspect
BEGUN = 0.45  # the doubt in a reading that drifts, but too little to be replaced
_SHORTEST = 8  # readings
_REACH = 3  # times the episode's length, before its start
_JUMP = 4.0  # deviations of a step
_THRIFT = 0.97  # a ramp has fewer coefficients, so it need explain only this share


def with_ramps(found: list[Episode], model: Residual) -> list[Episode]:
    """The episodes that a ramp covers come last. Each may be a fault even if the ramp is none."""
    misses, lasting = median_filter(model.values / model.stretch, 5, mode="mirror"), list[Episode]()
    steps = np.abs(np.diff(median_filter(model.values, 5, mode="mirror"), prepend=model.values[0]))
    is_jump = steps > _JUMP * np.sqrt(model.added + 2 * model.noise)
    long_run = np.median(model.added / np.square(1 - model.decay + 1e-9) + model.noise)  # variance
    covered: list[Episode] = []
    for episode in (one for one in found if one.length >= _SHORTEST):
        if episode.kind != ERRATIC and not is_jump[episode.start]:
            first = max(episode.start - _REACH * episode.length, 0)
            gains = _by_ramps(model.times[first : episode.stop], misses[first : episode.stop])
            for earlier in (one for one in lasting if one.stop > first):
                gains[: earlier.stop - first] -= _THRIFT * _by_line(earlier, model, misses)
            gains = gains[: -_SHORTEST // 2]
            if gains.max() >= _THRIFT * _by_line(episode, model, misses):
                begun = np.cumsum(np.exp((gains - gains.max()) / (2 * long_run)))
                early, start = (first + np.searchsorted(begun / begun[-1], [EARLY, 0.5])).tolist()
                covered += [one for one in lasting if one.stop > start]
                lasting = [one for one in lasting if one.stop <= start]
                episode = Episode(start, episode.stop, int(DRIFT), start - early)
        lasting.append(episode)
    is_covered = np.zeros(len(misses), dtype=bool)
    for one in lasting:
        is_covered[one.span] = True
    brief = [one for one in found if one.length < _SHORTEST]
    for one in brief:
        (covered if is_covered[one.span].all() else lasting).append(one)
    return sorted(lasting) + covered


def _by_ramps(times: Array, misses: Array) -> Array:
    """The sum of squares that a ramp explains, for each start."""
    t = times - times[-1]
    terms = np.ones(len(t)), t, t * t, misses, misses * t
    n, sum_t, sum_tt, sum_r, sum_rt = (np.cumsum(one[::-1])[::-1] for one in terms)
    return np.square(sum_rt - t * sum_r) / (sum_tt - 2 * t * sum_t + n * t * t + 1e-9)


def _by_line(episode: Episode, model: Residual, misses: Array) -> float:
    inside = misses[episode.span]
    if episode.kind == ERRATIC:
        return float(inside @ inside)
    x = (model.expected if episode.kind == GAIN else model.times)[episode.span]
    x = x - x.mean()
    return float(inside.sum() ** 2 / len(inside) + (x @ inside) ** 2 / (x @ x + 1e-9))
