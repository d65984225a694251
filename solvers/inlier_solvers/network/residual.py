"""One sensor's readings less what the other sensors expect: its model, episodes and spikes."""

from math import log, pi
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.special import expit

from inlier_solvers.chains.episodes import AGREES, DRIFT, Residual, best_endings, left_out
from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.core.densities import LOG_2PI, student_t
from inlier_solvers.network.wander import (
    LEAST_VARIANCE,
    OwnCurve,
    deviation,
    share_of_moves,
    volatility,
)
from inlier_solvers.network.weather import Weather
from inlier_solvers.network.witnesses import Testimony

GAIN_DOUBT = 0.3  # of loadings, beyond the range in which they were learnt
_FREEDOMS = (3.0, 5.0, 8.0, 15.0)
_SPIKES = 0.2, 200.0  # prior counts: of spikes, and of other readings
_NEARBY, _MOST_SPIKES = 25, 0.25  # readings, and the highest rate that they imply
_RUBBISH_REACH = 10.0  # deviations: the scale of a Cauchy density
_RIGHT_BY_CHANCE = 0.3  # of the readings in an erratic episode
_SAMPLES = 4_000


class Sensor(NamedTuple):
    """One sensor's readings, in order of time and in units of its spread."""

    times: Array
    residual: Array
    expected: Array
    unwarped: Array  # the same, in the readings' own units
    stretch: Array  # from those units to the residual's
    doubt: Array  # the variance that the expectation gains where other sensors are missing
    lost: Array  # the same, as a share of all that they could tell
    neighbours: Testimony
    weather: Weather
    is_confirmed: Mask
    was_kept: Mask
    was_ordinary: Mask
    is_at_rest: Mask  # as on a dry day, which tells nothing of how far sensors differ in rain
    resolution: float

    @property
    def is_usual(self) -> Mask:
        """The readings that show how far it wanders."""
        return self.was_kept & (self.was_ordinary | ~self.is_at_rest)


class Episode(NamedTuple):
    start: int
    stop: int
    kind: int
    lead: int = 0  # the readings before `start` at which a drift may have begun

    @property
    def span(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def length(self) -> int:
        return self.stop - self.start


def residual_models(sensor: Sensor) -> tuple[Residual, Residual]:
    """The own curve, volatility, tails and rate of spikes that the ordinary readings show: as they
    are from step to step, and with the short memory that episodes are sought against.
    """
    times, residual, is_ordinary = sensor.times, sensor.residual, sensor.was_ordinary
    gaps, ordinary = np.diff(times, prepend=-np.inf), residual[is_ordinary]
    interval = max(float(np.median(gaps[1:])), 0.5)
    curve = OwnCurve.fit(ordinary, interval, sensor.resolution**2 / 12 + LEAST_VARIANCE)
    changes = np.diff(ordinary)
    liveliness = np.interp(times, times[is_ordinary][1:], volatility(changes))

    # A large move of the others tells only roughly how far this sensor moves.
    moves = np.diff(sensor.expected, prepend=sensor.expected[0])
    unsure = deviation(moves) ** 2 * (GAIN_DOUBT**2 * sensor.neighbours.move + sensor.lost)
    unsure += np.square(moves) * share_of_moves(changes, moves[is_ordinary][1:])
    noise = liveliness * curve.noise + unsure / 2

    usual = curve.reach + LEAST_VARIANCE
    rubbish = _log_cauchy(np.square(residual), max(0.3, _RUBBISH_REACH * usual**0.5))
    near = _log_t(np.square(residual) / usual, 5.0) - log(usual) / 2
    erratic = np.logaddexp(rubbish + log(1 - _RIGHT_BY_CHANCE), near + log(_RIGHT_BY_CHANCE))

    is_kept = sensor.was_kept
    spikes = np.count_nonzero(~is_kept[1:-1] & (is_kept[:-2] | is_kept[2:]))
    rate = (spikes + _SPIKES[0]) / (is_kept.sum() + spikes + _SPIKES[1])
    steps = np.diff(residual[is_kept]) / np.sqrt(liveliness[is_kept][1:])
    freedom = likeliest_freedom(steps, rate + 2 / len(steps))  # a fault may jump in and out
    peak = float(_log_t(np.zeros(1), freedom)[0]) + log(1 - rate)

    def with_curve(one: OwnCurve, scale: Array | float) -> Residual:
        decay = np.exp(-gaps / one.length)
        added = scale * one.variance * (1 - decay**2) + unsure / 2
        arrays = (
            times,
            residual,
            sensor.unwarped,
            sensor.stretch,
            decay,
            added,
            noise,
            rubbish,
            erratic,
        )
        return Residual(*arrays, log(rate), freedom, peak)

    by_step, by_level = (
        with_curve(curve, liveliness),
        with_curve(curve.forgetful(), np.sqrt(liveliness)),
    )
    return by_step, by_level._replace(added=np.maximum(by_level.added, by_step.added))


def likeliest_freedom(values: Array, rate: float = 1e-3) -> float:
    """The tails of values about 0, of which some may be spikes that are not yet found."""
    values = values[:: 1 + len(values) // _SAMPLES]
    squares = np.square(values) / (deviation(values) ** 2 + LEAST_VARIANCE)
    spikes = log(2 * rate) + _log_cauchy(squares, _RUBBISH_REACH)

    def evidence(freedom: float) -> float:
        good = _log_t(squares * (1 + 1 / freedom), freedom) + log(1 + 1 / freedom) / 2
        return float(np.logaddexp(good, spikes).sum())

    return max(_FREEDOMS, key=evidence)


def best_path(model: Residual) -> tuple[list[Episode], Array, float]:
    """The episodes of the likeliest path, its bias, and its log joint density with the residual."""
    endings = best_endings(model)
    found, bias, stop = [], np.zeros(len(endings)), len(endings)
    slot = int(endings[-1]["score"].argmax())
    evidence = float(endings[-1, slot]["score"])
    while stop:
        piece = endings[stop - 1, slot]
        start, kind = int(piece["start"]), int(piece["kind"])
        if kind != AGREES:
            span = slice(start, stop)
            since = model.times[span] - model.times[start]
            shape = since if kind == DRIFT else model.expected[span]
            bias[span] = model.stretch[span] * (piece["a"] + piece["b"] * shape)
            found.append(Episode(start, stop, kind))
        stop, slot = start, int(piece["after_episode"])
    return found[::-1], bias, evidence


def spike_chances(model: Residual, is_open: Mask, was_kept: Mask) -> tuple[Array, Array]:
    """The chance of a spike, and the reading's distance from what all the rest predict.

    Spikes are likelier among other wrong readings.
    """
    nearby = uniform_filter1d(1.0 - was_kept, _NEARBY, mode="constant") - (2.0 - was_kept) / _NEARBY
    log_rate = np.maximum(np.log(np.clip(nearby, 1e-300, _MOST_SPIKES)), model.log_spike_rate)
    mean, variance = median_filter(model.values, 5, mode="mirror"), model.added
    for _ in range(3):
        total = variance + model.noise
        squares = np.square(model.values - mean) / total
        good = _log_t(squares, model.freedom) - np.log(total) / 2
        spike = expit(log_rate + model.rubbish - good)
        mean, variance = left_out(model, (spike < 0.5) * is_open * 1.0)
    return spike, np.sqrt(squares)


def _log_t(squares: Array, freedom: float) -> Array:
    return student_t(squares, freedom)[0] - LOG_2PI / 2


def _log_cauchy(squares: Array, scale: float) -> Array:
    return -np.log(pi * scale * (1 + squares / scale**2))
