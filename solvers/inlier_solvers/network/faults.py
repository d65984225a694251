"""One sensor's fault chain, run on its readings less what the other sensors expect.

That residual is split into episodes. Sensors also part for real, so each episode is either natural
or a fault. A natural one has a Student-t size, in units of how far this sensor usually wanders for
that long. A fault may have any size, and mostly jumps in and out. Single readings are then
spikes or not, by how far they lie from the rest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit
from scipy.stats import t as student

from inlier_solvers.chains.episodes import DRIFT, ERRATIC
from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.network.pulses import pulse_chances
from inlier_solvers.network.ramps import BEGUN, EARLY, with_ramps
from inlier_solvers.network.residual import (
    Episode,
    Sensor,
    best_path,
    likeliest_freedom,
    residual_models,
    spike_chances,
)
from inlier_solvers.network.surprise import FEWEST, LONG, Yardstick
from inlier_solvers.network.wander import LEAST_VARIANCE, OwnCurve, deviation

# The prior chance that an episode is a fault grows with its length, up to a limit.
_BY_ROOT_LENGTH, _BY_SHARE, _LIKELIEST = 1e-3, 0.4, 0.05
_ANOTHER = 0.3  # the same, close to a fault of a like size and side
_LEAST_FREEDOMS = 3.5, 5.0  # of the sizes of brief natural episodes, and of long ones
_STILL_OPEN = 5.0  # an episode at the end of the record may last this many times as long
_NEARBY = 40  # readings
_REFUTED = -30.0  # log odds
_ODD = 5.0  # deviations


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
    """`freedom` is that of the tails of the network's residuals."""
    sensor = _centred(sensor)
    model, by_level = residual_models(sensor)
    found, bias, evidence = best_path(by_level)
    found = with_ramps(found, by_level)

    yardstick = Yardstick(sensor, model, found, bias, freedom, leniency)
    sizes, edges, is_own = np.reshape([yardstick(one) for one in found], (-1, 3)).T
    chances = _fault_chances(sensor, found, freedom, sizes, edges)

    usual = deviation(sensor.residual[sensor.was_ordinary])
    strength = np.abs(sensor.residual) / np.sqrt(usual**2 + yardstick.unsure)
    is_odd = (strength > _ODD) & sensor.neighbours.is_majority
    lasting, disputed = np.zeros((2, len(strength)))
    for one, chance, either in zip(found, chances * is_own, chances, strict=True):
        wrong = np.full(one.length, chance)
        if one.kind == DRIFT and chance > 0.5:
            wrong[: _faint(yardstick.bias(one), usual)] = BEGUN
            wrong[np.abs(sensor.residual[one.span]) > _ODD * usual] = chance
        lasting[one.span] = np.maximum(lasting[one.span], wrong)
        disputed[one.span] = np.maximum(disputed[one.span], either - chance)
        if chance > 0.5:
            onset = slice(one.start - one.lead, one.start)
            lasting[onset] = np.maximum(lasting[onset], np.linspace(EARLY, BEGUN, one.lead, False))
            is_odd[one.start - one.lead : one.stop] = True
            strength[one.span] = max(strength[one.span].mean(), 1.0)

    is_lasting = lasting > 0.5
    spike, distance = spike_chances(
        model._replace(values=model.values - bias), ~is_lasting, sensor.was_kept
    )
    is_brief = ~is_lasting & ((spike > 0.5) | (distance > _ODD))
    strength = np.where(is_brief, np.maximum(distance, strength), strength)
    probability = lasting + (1 - lasting) * spike
    probability *= 1 - pulse_chances(sensor.residual, model.stretch, usual)
    return Faults(probability, disputed, strength, is_lasting, is_odd | is_brief, evidence)


def _faint(bias: Array, usual: float) -> int:
    """The number of a drift's first readings that are no further off than a fill would be."""
    is_plain = bias * np.sign(bias[-1]) > usual
    return int(is_plain.argmax()) if abs(bias[-1]) > abs(bias[0]) else 0


def _centred(sensor: Sensor) -> Sensor:
    """About its usual level, and with enough ordinary readings to take scales from."""
    if np.count_nonzero(sensor.was_ordinary) < FEWEST:
        everything = np.ones(len(sensor.times), dtype=bool)
        sensor = sensor._replace(was_kept=everything, was_ordinary=everything)
    if np.count_nonzero(is_lively := sensor.was_ordinary & ~sensor.is_at_rest) >= FEWEST:
        sensor = sensor._replace(was_ordinary=is_lively)
    return sensor._replace(residual=sensor.residual - _level(sensor.residual[sensor.was_kept]))


def _level(residual: Array) -> float:
    """The middle of the narrowest range that holds the slow residual for about half of the time."""
    width = 1 + len(residual) // 100
    slow = np.sort(np.median(residual[: len(residual) // width * width].reshape(-1, width), axis=1))
    half = max(int(0.45 * len(slow)), 1)
    first = np.argmin(slow[half:] - slow[:-half])
    reach = 1.5 * (slow[first + half] - slow[first])
    return float(np.median(slow[np.abs(slow - slow[first + half // 2]) <= reach]))


def _fault_chances(
    sensor: Sensor, found: list[Episode], freedom: float, sizes: Array, edges: Array
) -> Array:
    """By forward-backward over the episodes."""
    if not found:
        return sizes
    (starts, stops, kinds, _), size = np.array(found).T, len(sensor.times)
    lengths = stops - starts
    worth = lengths ** np.where(kinds == ERRATIC, 0.5, 1)
    worth[stops == size] *= _STILL_OPEN
    priors = np.clip(_BY_SHARE * worth / size, _BY_ROOT_LENGTH * np.sqrt(worth), _LIKELIEST)
    # A sensor that is wrong nearby is likelier to be wrong here.
    wrong = np.append(0, np.cumsum(~sensor.was_kept))
    around = wrong[np.minimum(stops + _NEARBY, size)] - wrong[np.maximum(starts - _NEARBY, 0)]
    nearby = (around - (wrong[stops] - wrong[starts]) - 2) / (2 * _NEARBY)
    priors = np.maximum(priors, np.minimum(nearby, _ANOTHER) * np.minimum(_NEARBY / lengths, 1))
    # A fault's size is flat in its log, over two decades that begin at a few deviations.
    as_fault = np.log(0.11 * sizes**5 / (3.5**6 + sizes**6) + 1e-12)
    own = (
        as_fault
        - student.logpdf(sizes, _freedoms(sensor, freedom, lengths))
        + edges
        + logit(priors)
    )

    heights = np.array([np.abs(sensor.residual[one.span]).mean() for one in found])
    # A bias is in all of its readings, so one that is known to be right at that height refutes it.
    known = [
        (np.abs(sensor.residual[one.span]) * sensor.is_confirmed[one.span]).max() for one in found
    ]
    own[(known > 0.7 * heights) & (kinds != ERRATIC)] = _REFUTED

    is_close = np.abs(starts[1:] - stops[:-1]) <= np.minimum(lengths[1:], lengths[:-1])
    sides = np.rint([sensor.residual[one.span].mean() for one in found] / (heights + 1e-12))
    is_alike = np.minimum(heights[1:], heights[:-1]) > 0.4 * np.maximum(heights[1:], heights[:-1])
    ties = logit(_ANOTHER) - logit(np.maximum(priors[1:], priors[:-1]))
    ties *= is_close & is_alike & (sides[1:] * sides[:-1] >= 0)
    before, after = np.zeros((2, *own.shape))
    for at in np.flatnonzero(ties):
        before[at + 1] = _message(own[at] + before[at], ties[at])
    for at in np.flatnonzero(ties)[::-1]:
        after[at] = _message(own[at + 1] + after[at + 1], ties[at])
    return expit(own + before + after)


def _freedoms(sensor: Sensor, freedom: float, lengths: Array) -> Array:
    """The heavier of the network's tails and the sensor's own. They grow heavier still if the
    record holds few stretches to tell the usual wander from.
    """
    usual, size = sensor.residual[sensor.is_usual], len(sensor.times)
    freedoms = 1 / (1 / min(freedom, likeliest_freedom(usual)) + lengths / size / 2)
    freedoms = np.maximum(freedoms, np.interp(lengths, (0, LONG * size), _LEAST_FREEDOMS))
    stretches = size / (4 * OwnCurve.fit(usual, 1.0, LEAST_VARIANCE).memory)
    return np.minimum(freedoms, max(stretches, 2.5))


def _message(log_odds: Array, tie: float) -> Array:
    return np.logaddexp(0, log_odds + tie) - np.logaddexp(0, log_odds)
