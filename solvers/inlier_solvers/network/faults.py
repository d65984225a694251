"""One sensor's fault chain, run on its readings less what the other sensors expect.

`chains/episodes.py` splits that residual into episodes. Sensors also part for real, so each episode
is either natural or a fault. A natural one has a Student-t size, in units of how far this sensor
usually wanders for that long, and of how far it usually jumps. A fault may have any size. Single
readings are then spikes or not, by how far they lie from the rest.
"""

from dataclasses import dataclass
from functools import cache, partial
from math import log, pi
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter
from scipy.special import expit, logit

from inlier_solvers.chains.episodes import AGREES, DRIFT, ERRATIC, Residual, best_endings, left_out
from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.core.densities import LOG_2PI, student_t
from inlier_solvers.network.wander import (
    LEAST_VARIANCE,
    OwnCurve,
    deviation,
    usual_wander,
    volatility,
)

# The priors. Sizes are in units of the sensor's spread.
_NATURAL_FREEDOM = 5.0
_FAULTS_PER_READING, _FAULTS_PER_EPISODE = 1e-3, 0.05  # the first grows as √length, to the second
_ANOTHER = 0.3  # the chance that an episode which follows a fault at once is a fault too
_LEAST_WANDER = 0.03
_GAIN_DOUBT = 0.3  # of loadings, beyond the range in which they were learnt
_FREEDOMS = (3.0, 5.0, 8.0, 15.0)
_SPIKES = 0.2, 200.0  # prior counts: of spikes, and of readings
_LONG = 0.03  # of the record; a longer episode could set the scale that it is judged by


class Sensor(NamedTuple):
    """One sensor's readings, in order of time."""

    times: Array
    residual: Array
    expected: Array
    doubt: Array  # the variance that the expectation gains where other sensors are missing
    lost: Array  # the same, as a share of all that they could tell
    is_outvoted: Mask  # two or more sensors that it shares with are read
    was_trusted: Mask
    resolution: float


class Episode(NamedTuple):
    start: int
    stop: int
    kind: int


@dataclass(frozen=True)
class Faults:
    """At each reading. `strength` is in standard deviations, and compares rival sensors."""

    probability: Array
    disputed: Array  # the chance that this sensor or its only witness is wrong
    strength: Array
    bias: Array
    volatility: Array
    is_lasting: Mask
    evidence: float


def find_faults(sensor: Sensor, leniency: float = 1.0) -> Faults:
    """With a `leniency` under 1, smaller episodes pass for faults, as a start needs."""
    size = len(sensor.times)
    is_trusted = sensor.was_trusted if sensor.was_trusted.sum() >= 5 else np.ones(size, dtype=bool)
    sensor = sensor._replace(
        residual=sensor.residual - _level(sensor.residual[is_trusted]), was_trusted=is_trusted
    )
    model, liveliness = _residual_model(sensor)
    found, bias, evidence = _best_path(model)

    lasting, disputed, strength = np.zeros((3, size))
    sizes, jumps = _surprises(sensor, model, found, bias)
    witnessed = np.array([sensor.is_outvoted[one.start : one.stop].mean() > 0.5 for one in found])
    surprises = np.maximum(sizes * witnessed, jumps)
    chances = (
        _fault_chances(found, surprises / leniency),
        _fault_chances(found, np.maximum(sizes, jumps)),
    )
    for one, chance, either, surprise in zip(found, *chances, surprises, strict=True):
        span = slice(one.start, one.stop)
        lasting[span], disputed[span], strength[span] = chance, max(either - chance, 0), surprise

    spike, distance = _spikes(model._replace(values=model.values - bias), lasting < 0.5)
    is_lasting = lasting > 0.5
    probability = lasting + (1 - lasting) * spike
    strength = np.where(is_lasting, strength, distance)
    return Faults(probability, disputed, strength, bias * lasting, liveliness, is_lasting, evidence)


def _level(residual: Array) -> float:
    """The middle of the narrowest range that holds the slow residual for half of the time."""
    width = 1 + len(residual) // 100
    slow = np.sort(np.median(residual[: len(residual) // width * width].reshape(-1, width), axis=1))
    half = max(int(0.45 * len(slow)), 1)
    first = np.argmin(slow[half:] - slow[:-half])
    reach = 1.5 * (slow[first + half] - slow[first])
    return float(np.median(slow[np.abs(slow - slow[first + half // 2]) <= reach]))


def _residual_model(sensor: Sensor) -> tuple[Residual, Array]:
    """The own curve, volatility, tails and rate of spikes that the trusted readings show."""
    times, residual, is_trusted = sensor.times, sensor.residual, sensor.was_trusted
    gaps, trusted = np.diff(times, prepend=-np.inf), residual[is_trusted]
    interval = max(float(np.median(gaps[1:])), 0.5)
    curve = OwnCurve.fit(trusted, interval, sensor.resolution**2 / 12 + LEAST_VARIANCE)
    changes = np.diff(trusted)
    liveliness = np.interp(times, times[is_trusted][1:], volatility(changes))

    # A move of the others beyond their usual ones tells only roughly how far this sensor moves.
    moves = np.square(np.diff(sensor.expected, prepend=sensor.expected[0]))
    usual_move = deviation(np.sqrt(moves)) ** 2
    unsure = _GAIN_DOUBT**2 * maximum_filter1d(np.maximum(moves - 9 * usual_move, 0), 3)
    unsure += sensor.lost * usual_move
    decay = np.exp(-gaps / curve.length)
    added = liveliness * curve.variance * (1 - decay**2) + unsure / 2
    noise = liveliness * curve.noise + unsure / 2

    reach = max(2.0, 6 * deviation(trusted))
    rubbish = -np.log(pi * reach * (1 + np.square(residual / reach)))  # Cauchy
    is_spike = ~is_trusted[1:-1] & (is_trusted[:-2] | is_trusted[2:])
    rate = (is_spike.sum() + _SPIKES[0]) / (is_trusted.sum() + is_spike.sum() + _SPIKES[1])
    squares = np.square(changes) / liveliness[is_trusted][1:]
    squares = squares[:: 1 + len(squares) // 5000]
    squares /= deviation(np.sqrt(squares)) ** 2 + LEAST_VARIANCE
    freedom = max(
        _FREEDOMS,
        key=lambda one: _log_t(squares * (1 + 1 / one), one).mean() + log(1 + 1 / one) / 2,
    )
    peak = float(_log_t(np.zeros(1), freedom)[0]) + log(1 - rate)
    arrays = times, residual, sensor.expected, decay, added, noise, rubbish
    return Residual(*arrays, log(rate), freedom, peak), liveliness


def _best_path(model: Residual) -> tuple[list[Episode], Array, float]:
    """The episodes of the likeliest path, its bias, and its log joint density with the residual."""
    endings = best_endings(model)
    found, bias, stop = [], np.zeros(len(endings)), len(endings)
    slot = int(endings[-1]["score"].argmax())
    evidence = float(endings[-1, slot]["score"])
    while stop:
        piece = endings[stop - 1, slot]
        start, kind = int(piece["start"]), int(piece["kind"])
        if kind != AGREES:
            found.append(Episode(start, stop, kind))
            since = model.times[start:stop] - model.times[start]
            bias[start:stop] = piece["a"] + piece["b"] * (
                since if kind == DRIFT else model.expected[start:stop]
            )
        stop, slot = start, int(piece["after_episode"])
    return found[::-1], bias, evidence


def _surprises(
    sensor: Sensor, model: Residual, found: list[Episode], bias: Array
) -> tuple[Array, Array]:
    """Each episode's size, and the lesser of its jumps in and out, in usual deviations."""
    residual, size = sensor.residual, len(bias)
    usual = cache(partial(usual_wander, residual[sensor.was_trusted]))
    extreme = np.maximum(np.abs(sensor.expected) - 2.5, 0)
    unsure = sensor.doubt + np.square(_GAIN_DOUBT * extreme) + _LEAST_WANDER**2
    errors = residual[1:] - model.decay[1:] * residual[:-1]
    steps = np.abs(errors) / np.sqrt(model.added[1:] + model.noise[1:] + model.noise[:-1])
    steps = np.minimum(
        steps, np.abs(np.diff(residual)) / np.sqrt(model.noise[1:] + model.noise[:-1])
    )
    sizes, jumps = np.zeros((2, len(found)))
    for at, (start, stop, kind) in enumerate(found):
        length, span = stop - start, slice(start, stop)
        if kind == ERRATIC:
            height, length = np.median(np.abs(residual[span])), 1
        else:
            height = np.sqrt(np.square(bias[span]).mean())
        if length > _LONG * size:
            others = sensor.was_trusted.copy()
            others[span] = False
            wander = usual_wander(residual[others], length) if others.sum() > length / 3 else np.inf
        else:
            wander = usual(2 ** round(np.log2(length)))
        sizes[at] = height / np.sqrt(wander**2 + unsure[span].mean())
        edges = [steps[edge - 1] for edge in (start, stop) if 0 < edge < size]
        if edges and np.isfinite(wander):
            jumps[at] = min(*edges, height / _LEAST_WANDER)
    return sizes, jumps


def _fault_chances(found: list[Episode], surprises: Array) -> Array:
    """Forward-backward over the episodes, since faults that touch tend to be one fault."""
    if not found:
        return np.zeros(0)
    starts, stops, _ = np.array(found).T
    priors = np.minimum(_FAULTS_PER_READING * np.sqrt(stops - starts), _FAULTS_PER_EPISODE)
    # A fault's size is flat in its log, over two decades that begin at a few deviations.
    as_fault = np.log(0.11 * surprises**3 / (3**4 + surprises**4) + 1e-12)
    own = as_fault - _log_t(np.square(surprises), _NATURAL_FREEDOM) + logit(priors)
    ties = (starts[1:] == stops[:-1]) * (
        logit(_ANOTHER) - logit(np.maximum(priors[1:], priors[:-1]))
    )
    before, after = np.zeros((2, len(found)))
    for at, tie in enumerate(ties):
        before[at + 1] = _message(own[at] + before[at], tie)
    for at in range(len(ties) - 1, -1, -1):
        after[at] = _message(own[at + 1] + after[at + 1], ties[at])
    return expit(own + before + after)


def _message(log_odds: float, tie: float) -> float:
    return float(np.logaddexp(0, log_odds + tie) - np.logaddexp(0, log_odds))


def _spikes(model: Residual, is_open: Mask) -> tuple[Array, Array]:
    """The chance of a spike, and the reading's distance from what all the rest predict."""
    mean, variance = median_filter(model.values, 5, mode="mirror"), model.added
    for _ in range(3):
        total = variance + model.noise
        squares = np.square(model.values - mean) / total
        good = _log_t(squares, model.freedom) - np.log(total) / 2
        spike = expit(model.log_spike_rate + model.rubbish - good)
        mean, variance = left_out(model, (spike < 0.5) * is_open * 1.0)
    return spike, np.sqrt(squares)


def _log_t(squares: Array, freedom: float) -> Array:
    return student_t(squares, freedom)[0] - LOG_2PI / 2
