"""One sensor's fault chain, run on its readings less what the other sensors expect.

`chains/episodes.py` splits that residual into episodes. Sensors also part for real, so each episode
is either natural or a fault. A natural one has a Student-t size, in units of how far this sensor
usually wanders for that long, and of how far it usually jumps. A fault may have any size. Single
readings are then spikes or not, by how far they lie from the rest.
"""

from dataclasses import dataclass
from math import hypot, log, pi
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import expit, logit
from scipy.stats import t as student

from inlier_solvers.chains.episodes import (
    AGREES,
    DRIFT,
    ERRATIC,
    GAIN,
    Residual,
    best_endings,
    left_out,
)
from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.core.densities import LOG_2PI, student_t
from inlier_solvers.network.wander import (
    LEAST_VARIANCE,
    OwnCurve,
    Wander,
    deviation,
    share_of_moves,
    volatility,
)
from inlier_solvers.network.witnesses import Testimony

# The priors. Sizes are in units of the sensor's spread.
_LEAST_FREEDOMS = 3.5, 5.0  # of the sizes of brief natural episodes, and of long ones
_FAULTS_PER_READING, _FAULTS_PER_EPISODE = 1e-3, 0.05  # the first grows as √length, to the second
_ANOTHER = 0.3  # the chance that an episode which follows a fault at once is a fault too
_LEAST_WANDER = 0.04
_SHORTEST_GAIN = 16  # readings
_ABRUPT = 1.75  # the most that each jump multiplies the surprise of a lasting size
_GAIN_DOUBT = 0.3  # of loadings, beyond the range in which they were learnt
_RIGHT_BY_CHANCE = 0.3  # of the readings in an erratic episode
_FREEDOMS = (3.0, 5.0, 8.0, 15.0)
_SPIKES = 0.2, 200.0  # prior counts: of spikes, and of readings
_FEWEST = 5  # readings
_ODD = 5.0  # deviations
_LONG = 0.03  # of the record; a longer episode could set the scale that it is judged by


class Sensor(NamedTuple):
    """One sensor's readings, in order of time."""

    times: Array
    residual: Array
    expected: Array
    doubt: Array  # the variance that the expectation gains where other sensors are missing
    lost: Array  # the same, as a share of all that they could tell
    neighbours: Testimony
    was_trusted: Mask
    was_ordinary: Mask
    is_at_rest: Mask  # as on a dry day, which tells nothing of how far sensors differ in rain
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
    is_lasting: Mask
    is_odd: Mask  # far from the ordinary, whether natural or not
    evidence: float


def find_faults(sensor: Sensor, freedom: float, leniency: float = 1.0) -> Faults:
    """`freedom` is that of the tails of the network's residuals. With a `leniency` under 1, the
    sensor is taken to wander that much less, as a start needs.
    """
    size = len(sensor.times)
    if np.count_nonzero(sensor.was_ordinary) < _FEWEST:
        sensor = sensor._replace(was_trusted=np.ones(size, bool), was_ordinary=np.ones(size, bool))
    sensor = sensor._replace(residual=sensor.residual - _level(sensor.residual[sensor.was_trusted]))
    if np.count_nonzero(is_lively := sensor.was_ordinary & ~sensor.is_at_rest) >= _FEWEST:
        sensor = sensor._replace(was_ordinary=is_lively)
    model, by_level = _residual_models(sensor)
    found, bias, evidence = _best_path(by_level)

    unsure = sensor.doubt + np.square(_GAIN_DOUBT * sensor.neighbours.level) + _LEAST_WANDER**2
    sizes, jumps = _surprises(sensor, model, found, unsure, leniency)
    witnessed = [sensor.neighbours.is_majority[one.start : one.stop].mean() > 0.5 for one in found]
    surprises = np.maximum(sizes * witnessed, jumps)
    kept = sensor.residual[sensor.was_trusted & ~sensor.is_at_rest | sensor.was_ordinary]
    freedom = min(freedom, likeliest_freedom(np.square(kept[:: 1 + len(kept) // 3000]), 1e-3))
    stretches = size / (4 * OwnCurve.fit(kept, 1.0, LEAST_VARIANCE).memory)
    heights = np.array([np.abs(sensor.residual[one.start : one.stop]).mean() for one in found])
    chances = [
        _fault_chances(found, one, heights, freedom, size, stretches)
        for one in (surprises, np.maximum(sizes, jumps))
    ]
    lasting, disputed = np.zeros((2, size))
    strength = np.abs(sensor.residual) / np.sqrt(
        deviation(sensor.residual[sensor.was_ordinary]) ** 2 + unsure
    )
    is_odd = (strength > _ODD) & sensor.neighbours.is_majority
    for one, chance, either, surprise in zip(found, *chances, surprises, strict=True):
        span = slice(one.start, one.stop)
        lasting[span], disputed[span] = chance, max(either - chance, 0)
        if chance > 0.5:
            strength[span] = max(np.mean(strength[span]), min(surprise, 1.0))

    is_lasting = lasting > 0.5
    spike, distance = _spikes(model._replace(values=model.values - bias), ~is_lasting)
    is_brief = ~is_lasting & ((spike > 0.5) | (distance > _ODD))
    strength = np.where(is_brief, np.maximum(distance, strength), strength)
    probability = lasting + (1 - lasting) * spike
    return Faults(probability, disputed, strength, is_lasting, is_odd | is_brief, evidence)


def _level(residual: Array) -> float:
    """The middle of the narrowest range that holds the slow residual for half of the time."""
    width = 1 + len(residual) // 100
    slow = np.sort(np.median(residual[: len(residual) // width * width].reshape(-1, width), axis=1))
    half = max(int(0.45 * len(slow)), 1)
    first = np.argmin(slow[half:] - slow[:-half])
    reach = 1.5 * (slow[first + half] - slow[first])
    return float(np.median(slow[np.abs(slow - slow[first + half // 2]) <= reach]))


def _residual_models(sensor: Sensor) -> tuple[Residual, Residual]:
    """The own curve, volatility, tails and rate of spikes that the ordinary readings show: as they
    are from step to step, and with the short memory that episodes are sought against.
    """
    times, residual, is_trusted = sensor.times, sensor.residual, sensor.was_ordinary
    gaps, trusted = np.diff(times, prepend=-np.inf), residual[is_trusted]
    interval = max(float(np.median(gaps[1:])), 0.5)
    curve = OwnCurve.fit(trusted, interval, sensor.resolution**2 / 12 + LEAST_VARIANCE)
    changes = np.diff(trusted)
    liveliness = np.interp(times, times[is_trusted][1:], volatility(changes))

    # A move of the others beyond their usual ones tells only roughly how far this sensor moves.
    moves = np.diff(sensor.expected, prepend=sensor.expected[0])
    unsure = deviation(moves) ** 2 * (_GAIN_DOUBT**2 * sensor.neighbours.move + sensor.lost)
    unsure += np.square(moves) * share_of_moves(changes, moves[is_trusted][1:])
    noise = liveliness * curve.noise + unsure / 2

    reach = max(0.3, 10 * deviation(trusted))
    rubbish = -np.log(pi * reach * (1 + np.square(residual / reach)))  # Cauchy
    usual = deviation(trusted) ** 2 + LEAST_VARIANCE
    near = _log_t(np.square(residual) / usual, _LEAST_FREEDOMS[1]) - log(usual) / 2
    erratic = np.logaddexp(rubbish + log(1 - _RIGHT_BY_CHANCE), near + log(_RIGHT_BY_CHANCE))
    is_kept = sensor.was_trusted
    spikes = np.count_nonzero(~is_kept[1:-1] & (is_kept[:-2] | is_kept[2:]))
    rate = (spikes + _SPIKES[0]) / (is_kept.sum() + spikes + _SPIKES[1])
    squares = np.square(np.diff(residual[is_kept])) / liveliness[is_kept][1:]
    freedom = likeliest_freedom(squares[:: 1 + len(squares) // 5000], rate)
    peak = float(_log_t(np.zeros(1), freedom)[0]) + log(1 - rate)

    def with_curve(one: OwnCurve) -> Residual:
        decay = np.exp(-gaps / one.length)
        added = liveliness * one.variance * (1 - decay**2) + unsure / 2
        arrays = times, residual, sensor.expected, decay, added, noise, rubbish, erratic
        return Residual(*arrays, log(rate), freedom, peak)

    return with_curve(curve), with_curve(curve.forgetful())


def likeliest_freedom(squares: Array, rate: float) -> float:
    """The tails of values with these squares, of which some may be spikes not yet found."""
    squares = squares / (deviation(np.sqrt(squares)) ** 2 + LEAST_VARIANCE)
    spikes = log(2 * rate / (10 * pi)) - np.log1p(squares / 100)

    def evidence(freedom: float) -> float:
        good = _log_t(squares * (1 + 1 / freedom), freedom) + log(1 + 1 / freedom) / 2
        return float(np.logaddexp(good, spikes).sum())

    return max(_FREEDOMS, key=evidence)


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
            late = _hinge(model.times[start:stop], model.values[start:stop]) if kind == DRIFT else 0
            found.append(Episode(start + late, stop, kind))
            since = model.times[start:stop] - model.times[start]
            bias[start:stop] = piece["a"] + piece["b"] * (
                since if kind == DRIFT else model.expected[start:stop]
            )
        stop, slot = start, int(piece["after_episode"])
    return found[::-1], bias, evidence


def _hinge(times: Array, residual: Array) -> int:
    """Where a ramp from 0 fits best, by least squares; or 0 if a plain line fits better.

    The beam keeps only a few starts, and often an early one.
    """
    if len(times) < 8:
        return 0
    t = times - times[-1]
    n, by_t, by_tt, by_r, by_rt = (
        np.cumsum(one[::-1])[::-1] for one in (t * 0 + 1, t, t * t, residual, residual * t)
    )
    explained = np.square(by_rt - t * by_r) / (by_tt - 2 * t * by_t + n * t * t + 1e-9)
    by_line = by_r[0] ** 2 / n[0] + (by_rt[0] - by_r[0] * by_t[0] / n[0]) ** 2 / (
        by_tt[0] - by_t[0] ** 2 / n[0] + 1e-9
    )
    best = int(explained[:-4].argmax())
    return best if explained[best] >= by_line else 0


def _surprises(
    sensor: Sensor, model: Residual, found: list[Episode], unsure: Array, leniency: float
) -> tuple[Array, Array]:
    """Each episode's size in usual deviations; and what needs no second witness: the lesser of its
    jumps in and out, or how far it lies outside the sensor's own range.
    """
    residual, size = sensor.residual, len(sensor.residual)
    is_usual = sensor.was_trusted & (sensor.was_ordinary | ~sensor.is_at_rest)
    usual = Wander(residual[is_usual], sensor.expected[is_usual])
    steps = np.abs(np.diff(residual)) / np.sqrt(
        model.added[1:] + model.noise[1:] + model.noise[:-1]
    )
    sizes, jumps = np.zeros((2, len(found)))
    for at, (start, stop, kind) in enumerate(found):
        length, span, wander = stop - start, slice(start, stop), usual
        if length > _LONG * size:
            others = is_usual.copy()
            others[span] = False
            if others.sum() < max(np.count_nonzero(is_usual[span]) / 2, length / 8, _FEWEST):
                continue
            wander = Wander(residual[others], sensor.expected[others])
        floor, typical = (
            np.mean(unsure[span]) ** 0.5,
            np.sort(np.abs(residual[span]))[int(0.6 * length)],
        )
        plain = min(abs(residual[span].mean()), 1.5 * typical) / hypot(
            leniency * wander.of_mean(length), floor
        )
        clear = typical / floor
        if length > _LONG * size / 3:
            # Loadings that were learnt without a stretch fit it worse than they fit the rest.
            unseen = 2 * (length / size) ** 0.5 * wander.of_mean(length) * (kind != DRIFT)
            floor = hypot(floor, leniency * wander.by_seasons(length), leniency * unseen)
        sizes[at] = max(
            min(abs(residual[span].mean()), 1.5 * typical)
            / hypot(leniency * wander.of_mean(length), floor),
            typical / hypot(leniency * wander.of_mean(1), floor),
        )
        if kind == GAIN and length >= _SHORTEST_GAIN:
            reach = sensor.expected[span].std()
            swing = abs(np.cov(residual[span], sensor.expected[span])[0, 1]) / (reach + 1e-9)
            natural = hypot(leniency * wander.of_gain(length) * reach, floor)
            sizes[at] = max(sizes[at], min(swing, 1.5 * typical) / natural)
        # A jump belongs to whichever side of it is further from agreement.
        sides = (start, start, start - 1), (stop, stop - 1, stop)
        edges = [
            steps[edge - 1] / leniency * (abs(residual[inside]) > abs(residual[outside]) / 2)
            for edge, inside, outside in sides
            if 0 < edge < size
        ]
        abrupt = min(*edges, clear, _ABRUPT ** len(edges) * max(sizes[at], plain)) if edges else 0.0
        outlying = min(typical, np.median(np.abs(residual[span] + sensor.expected[span]))) / hypot(
            1, floor
        )
        jumps[at] = max(abrupt, outlying)
        if stop < size and abs(residual[stop]) < typical / 2 < abs(residual[stop - 1]) - abs(
            residual[stop]
        ):
            sizes[at] = np.clip(steps[stop - 1], sizes[at], _ABRUPT * sizes[at])  # it was put right
    return sizes, jumps


def _fault_chances(
    found: list[Episode],
    surprises: Array,
    heights: Array,
    freedom: float,
    size: int,
    stretches: float,
) -> Array:
    """Forward-backward over the episodes, since faults that touch tend to be one fault."""
    if not found:
        return np.zeros(0)
    starts, stops, kinds = np.array(found).T
    lengths = (stops - starts) ** np.where(kinds == ERRATIC, 0.5, 1)
    priors = np.clip(
        0.4 * lengths / size, _FAULTS_PER_READING * np.sqrt(lengths), _FAULTS_PER_EPISODE
    )
    # A fault's size is flat in its log, over two decades that begin at a few deviations.
    as_fault = np.log(0.11 * surprises**3 / (3**4 + surprises**4) + 1e-12)
    # The usual wander is known only from as many stretches as the record holds.
    freedoms = np.maximum(
        1 / (1 / freedom + (stops - starts) / size),
        np.interp(stops - starts, (0, _LONG * size), _LEAST_FREEDOMS),
    )
    freedoms = np.minimum(freedoms, max(stretches, 2.5))
    own = as_fault - student.logpdf(surprises, freedoms) + logit(priors)
    is_close = starts[1:] - stops[:-1] <= np.minimum((stops - starts)[1:], (stops - starts)[:-1])
    ties = is_close * (logit(_ANOTHER) - logit(np.maximum(priors[1:], priors[:-1])))
    ties *= np.minimum(heights[1:], heights[:-1]) > 0.4 * np.maximum(heights[1:], heights[:-1])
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
