"""Splits a sensor's residual into episodes, by a beam of Kalman filters.

    residual(t) = own curve(t) + noise(t) + stretch(t) bias(t)

The own curve is a Matérn-1/2 process. The bias is 0 while the sensor AGREES with the others, and is
a + b φ(t) in an episode: a constant in an OFFSET, a ramp from 0 in a DRIFT, and a line in the
expected reading in a GAIN. In an ERRATIC episode the readings say nothing.

Each hypothesis is the last piece of a path, with a Gaussian over (own curve, a, b). Of each kind,
the best start is kept in each of a few ranges of age, as in online change-point detection
(Fearnhead and Liu 2007). So a drift whose evidence comes late still finds its start in the beam.
"""

from math import log
from typing import Any, NamedTuple

import numpy as np

from inlier_solvers.chains.compiler import compiled, helper
from inlier_solvers.core.arrays import Array

AGREES, ERRATIC, OFFSET, DRIFT, GAIN = np.arange(5)
_KINDS, _AGES, _AGE_RATIO = 5, 9, 3
_BRIEF_AGES = 3  # are enough for kinds with no coefficients
_BEGINS, _FOLLOWS = log(5e-4), log(0.05)  # each kind of episode: after agreement, after another
_HOPELESS = 80.0
_DRIFT_STEPS = 100.0  # in which a drift may be expected to cross the sensor's spread

PIECE = np.dtype(
    [(name, np.float64) for name in ("score", "u", "a", "b", "uu", "ua", "ub", "aa", "ab", "bb")]
    + [(name, np.int64) for name in ("kind", "start", "after_episode")]
)


class Residual(NamedTuple):
    """One sensor's readings less what the others expect, in units of the sensor's spread."""

    times: Array
    values: Array
    expected: Array  # in the readings' own units, as a bias is
    stretch: Array  # from those units to the scale of the values
    decay: Array  # of the own curve, since the reading before
    added: Array  # the variance that the own curve gains meanwhile
    noise: Array
    rubbish: Array  # the log density of a reading that says nothing
    erratic: Array  # the same, if it may also be right by chance
    log_spike_rate: float
    freedom: float  # of the Student-t surprises of good readings
    log_peak: float  # that density's log at 0


@compiled
def best_endings(residual: Residual) -> np.ndarray:
    """For each reading, the best path that ends there in agreement, and the best in an episode."""
    size = len(residual.values)
    beam, endings = np.zeros((_KINDS, _AGES), PIECE), np.zeros((size + 1, 2), PIECE)
    for kind in range(_KINDS):
        for age in range(_AGES):
            beam[kind, age].score = -np.inf
    ends_after = np.zeros(size + 1)
    for length in range(1, size + 1):
        ends_after[length] = -log(2.0 * length)
    endings[0, 1].score = _BEGINS - _FOLLOWS + 3  # a record may open in an episode
    for i in range(size):
        agreed, ended = endings[i + 1, 0], endings[i + 1, 1]
        agreed.score = ended.score = -np.inf
        for kind in range(_KINDS):
            ages = _BRIEF_AGES if kind <= ERRATIC else _AGES
            _promote(beam, kind, ages, i)
            _begin(beam, kind, endings, residual, i)
            for age in range(ages):
                piece = beam[kind, age]
                if piece.score == -np.inf:
                    continue
                _observe(piece, residual, i)
                # The chance to outlast n readings falls as 1 / √n.
                length = i - piece.start + 1
                slot = min(kind, 1)
                ends = 0.0 if kind == AGREES or i == size - 1 else ends_after[length]
                if piece.score + ends > endings[i + 1, slot].score:
                    endings[i + 1, slot] = beam[kind, age]
                    endings[i + 1, slot].score += ends
                piece.score -= 0.0 if kind == AGREES else 0.5 / length
        least = max(agreed.score, ended.score) - _HOPELESS
        for kind in range(_KINDS):
            for age in range(_AGES):
                if beam[kind, age].score < least:
                    beam[kind, age].score = -np.inf
    return endings[1:]


@compiled
def left_out(residual: Residual, weights: Array) -> tuple[Array, Array]:
    """The own curve's mean and variance at each reading, given all the other readings.

    A filter runs each way, and their product counts the prior twice (Fraser and Potter 1969); here
    the backward one carries only the likelihood. A reading's precision is scaled by its weight.
    """
    size = len(weights)
    means, variances = np.empty(size), np.empty(size)
    mean = variance = 0.0
    for i in range(size):
        mean *= residual.decay[i]
        variance = residual.decay[i] ** 2 * variance + residual.added[i]
        means[i], variances[i] = mean, variance
        gain = weights[i] * variance / (weights[i] * variance + residual.noise[i])
        mean, variance = mean + gain * (residual.values[i] - mean), variance * (1 - gain)
    shift = precision = 0.0
    for i in range(size - 1, -1, -1):
        shrink = 1 / (1 + variances[i] * precision)
        means[i], variances[i] = (means[i] + variances[i] * shift) * shrink, variances[i] * shrink
        precision += weights[i] / residual.noise[i]
        shift += weights[i] / residual.noise[i] * residual.values[i]
        shrink = residual.decay[i] / (1 + residual.added[i] * precision)
        shift, precision = shift * shrink, precision * shrink * residual.decay[i]
    return means, variances


@helper
def _promote(beam: np.ndarray, kind: int, ages: int, i: int) -> None:
    """Every 3ᵏ readings, the hypothesis of range k competes for the range above."""
    top, every = 0, _AGE_RATIO
    while top < ages - 2 and i % every == 0:
        top, every = top + 1, every * _AGE_RATIO
    for age in range(top, -1, -1):
        if beam[kind, age].score > beam[kind, age + 1].score:
            beam[kind, age + 1] = beam[kind, age]
        beam[kind, age].score = -np.inf


@helper
def _begin(beam: np.ndarray, kind: int, endings: np.ndarray, residual: Residual, i: int) -> None:
    if kind == AGREES:
        origin, chance = int(i > 0), 0.0
    else:
        origin = int(endings[i, 1].score + _FOLLOWS > endings[i, 0].score + _BEGINS)
        chance = _FOLLOWS if origin else _BEGINS
    beam[kind, 0] = endings[i, origin]
    piece = beam[kind, 0]
    piece.score += chance
    piece.kind, piece.start, piece.after_episode = kind, i, origin
    piece.a = piece.b = piece.ua = piece.ub = piece.aa = piece.ab = piece.bb = 0.0
    if kind in (OFFSET, GAIN) or (kind == DRIFT and origin):
        piece.aa = 1 + (residual.values[i] / residual.stretch[i]) ** 2  # for a Cauchy's tails
    if kind > OFFSET:
        piece.bb = 0.25 if kind == GAIN else (1 + piece.aa) / _DRIFT_STEPS**2


@helper
def _observe(piece: Any, residual: Residual, i: int) -> None:
    """One step of the Kalman filter. A reading that is likelier a spike leaves the state alone."""
    decay = residual.decay[i]
    piece.u, piece.ua, piece.ub = decay * piece.u, decay * piece.ua, decay * piece.ub
    piece.uu = decay * decay * piece.uu + residual.added[i]
    if piece.kind == ERRATIC:
        piece.score += residual.erratic[i]
        return
    is_drift = piece.kind == DRIFT
    shape = residual.times[i] - residual.times[piece.start] if is_drift else residual.expected[i]
    stretch = residual.stretch[i]
    with_u = piece.uu + stretch * (piece.ua + shape * piece.ub)
    with_a = piece.ua + stretch * (piece.aa + shape * piece.ab)
    with_b = piece.ub + stretch * (piece.ab + shape * piece.bb)
    precision = 1 / (max(with_u + stretch * (with_a + shape * with_b), 0.0) + residual.noise[i])
    error = residual.values[i] - piece.u - stretch * (piece.a + shape * piece.b)
    surprise = 1 + error * error * precision / residual.freedom
    good = residual.log_peak + (log(precision) - (residual.freedom + 1) * log(surprise)) / 2
    spike = residual.rubbish[i] + residual.log_spike_rate
    piece.score += max(good, spike)
    if spike > good:
        return
    pull = error * precision
    piece.u += with_u * pull
    piece.a += with_a * pull
    piece.b += with_b * pull
    piece.uu -= with_u * with_u * precision
    piece.ua -= with_u * with_a * precision
    piece.ub -= with_u * with_b * precision
    piece.aa -= with_a * with_a * precision
    piece.ab -= with_a * with_b * precision
    piece.bb -= with_b * with_b * precision
