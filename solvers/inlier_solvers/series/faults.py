"""The fault chain of one sensor: its priors, its learnt rates, and what it says of each reading.

The paper draws each reading's indicator afresh, but a sensor fails for hours. Here the indicator
remembers. `chains/regimes.py` has the model.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_cdt

from inlier_solvers import chains
from inlier_solvers.chains.matern import Steps
from inlier_solvers.chains.regimes import (
    GOOD,
    LEVELS,
    OFFSET,
    REST,
    RUBBISH,
    STUCK,
    TYPICAL_LEVEL,
    Rates,
    Readings,
)
from inlier_solvers.core.arrays import Array, Index, Mask

LOG_GAINS = (np.arange(LEVELS) - TYPICAL_LEVEL) * np.log(9)  # each level's variance
LONGEST_SPIKE = 2  # readings; a longer run of flags is called a fault

# Prior counts. The level moves by a few at a time, so a real peak can build up and a jump cannot.
_SHIFTS = np.array([0.1, 0.3, 1.5, 60.0, 1.5, 0.3, 0.2])
_JUMPS = np.array([0.3, 0.2, 0.1, 0.05])  # a step, an offset, rubbish, and a stuck sensor
_NO_JUMP, _COMMONEST_FAULT = 200.0, 1e-3
_REST_AT_ZERO, _RESTS_AT_AN_EXTREME = 0.1, 2.0  # a chance, and a number in the whole record
_CALM_REST = 0.02  # the least chance of one elsewhere
_ODD_RUNS = 3  # so many of the longest runs may be stuck, and say nothing of how long a rest is


@dataclass(frozen=True)
class Transitions:
    """The expected counts of the chain's moves, from which it takes their rates."""

    shifts: Array = field(default_factory=lambda: np.zeros(len(_SHIFTS)))
    jumps: Array = field(default_factory=lambda: np.zeros(len(_JUMPS) + 1))  # the last is none

    @property
    def shift_rates(self) -> Array:
        return _normalised(_SHIFTS + self.shifts)

    @property
    def jump_rates(self) -> Array:
        """What recurs is the signal's own, so offsets and rubbish never become common. Each jump
        is judged by the others, and does not vouch for itself.
        """
        rates = _normalised(np.append(_JUMPS, _NO_JUMP) + np.maximum(self.jumps - 1, 0))
        rates[[OFFSET, RUBBISH]] = np.minimum(rates, _COMMONEST_FAULT)[[OFFSET, RUBBISH]]
        return _normalised(rates)


@dataclass(frozen=True)
class Faults:
    """The chain's posterior at each reading. `evidence` has paid for learning the rates."""

    right: Array
    stuck: Array
    lasting: Array  # in an offset or in rubbish
    step: Array  # since the reading before
    log_gain: Array
    parts: Array  # the expected counts of the likelihood's parts
    transitions: Transitions
    evidence: float

    @property
    def open_end(self) -> float:
        """The chance that the record ends in a fault, if it may as well have ended after a step."""
        chance = float(self.lasting[-1])
        if chance < 0.15:
            return 0.0
        since = int(np.argmax(self.lasting[::-1] < chance / 2)) or len(self.lasting)
        return chance if self.step[-since:].sum() > 0.05 else 0.0

    @property
    def steps(self) -> Index:
        """The readings that follow a step. Its probability may be spread over a few of them.

        It is taken given that the kept readings on both sides are right, since the curve must then
        join them, however near they came to being a fault.
        """
        kept = np.where(self.right >= 0.5, self.right, 1.0)
        chance = self.step / np.minimum(kept, np.roll(kept, 1))
        edges = np.flatnonzero(np.diff(chance > 0.02, prepend=False, append=False))
        runs = (slice(*pair) for pair in edges.reshape(-1, 2))
        found: list[int] = []
        for run in runs:
            likeliest = np.argsort(-chance[run])[: round(chance[run].sum())]
            found.extend(run.start + likeliest)
        return np.sort(np.array(found, dtype=np.intp))


class Repeats(NamedTuple):
    """See `Readings`."""

    is_repeat: Mask
    may_stick: Mask
    rest_rate: Array
    rest_end: Array


def repeats(y: Array, is_limit: Mask, resolution: float) -> Repeats:
    """A quantity may rest for long at zero or at a known limit, and just possibly at its own
    extreme. Anywhere else it may rest for a while, if it came there by its smallest step.
    """
    is_repeat = np.append(False, y[1:] == y[:-1])
    may_stick = is_repeat & ~np.roll(is_repeat, 1) & np.roll(is_repeat, -1)
    arrival = np.maximum(np.abs(np.roll(y, 1) - np.roll(y, 2)), resolution + 1e-300)
    arrival[1:2] = np.abs(y[is_repeat[1:].argmin() + 1] - y[0]) + resolution  # as it is left
    is_calm = (resolution / arrival) ** 4
    is_gradual = arrival <= 4 * np.quantile(np.abs(y - np.roll(y, 1)), 0.99)
    is_limit, is_extreme = is_limit | (y == 0), (y == y.min()) | (y == y.max())
    at_extreme = min(_RESTS_AT_AN_EXTREME / len(y), _REST_AT_ZERO) * is_extreme
    # A coarse sensor shows how often and how long it rests, by the runs that it came to calmly.
    firsts = np.flatnonzero(~is_repeat[:-1])
    lengths = np.append(np.diff(firsts)[is_calm[firsts[:-1] + 1] > 0.5], np.ones(5))
    calm_rate = max(_CALM_REST, np.mean(lengths > 2) / 2)
    calm_length = max(np.sort(lengths)[-_ODD_RUNS - 1] / 3, 2)
    rate = np.where(is_limit, _REST_AT_ZERO, np.maximum(at_extreme, calm_rate * is_calm))
    return Repeats(
        is_repeat, may_stick, rate * is_gradual, ~np.roll(is_limit | is_extreme, 1) / calm_length
    )


def reach(steps: Steps) -> float:
    """How far the curve may lie from its centre, for readings whose spread is about 1."""
    return 3 * max(float(steps.added[0, 0, 0]), 1.0) ** 0.5


def find_faults(
    steps: Steps,
    readings: Readings,
    transitions: Transitions,
    counts: tuple[Array, Array],
    widenings: Array,
    exponents: tuple[float, float],
    span: float,
    spread: float,
    turn: float = 0.0,
) -> Faults:
    """One pass forward and back. `counts` are the prior's and the posterior's of the parts.

    The process and the noise follow the level to the `exponents`.
    """
    jumps = transitions.jump_rates
    parts = _normalised(counts[1]) * jumps[-1]
    process, noise = (np.exp(exponent * LOG_GAINS) for exponent in exponents)
    rates = Rates(
        parts,
        widenings,
        transitions.shift_rates,
        jumps,
        process,
        noise,
        span,
        spread,
        reach(steps),
        turn,
    )
    lattice = chains.filter_regimes(steps, readings, rates)
    found = chains.smooth_regimes(lattice)

    regimes = found.regimes
    if regimes[:, GOOD].max() < 0.5:  # an offset from no good reading is the curve itself
        regimes[:, [GOOD, OFFSET]] = regimes[:, [OFFSET, GOOD]]
        found.level[:] = TYPICAL_LEVEL * regimes[:, GOOD]
    right, stuck = regimes[:, GOOD] + regimes[:, REST], regimes[:, STUCK]
    at, is_known = np.arange(len(right)), right > 0.5
    levels = np.full(len(right), float(TYPICAL_LEVEL))
    if is_known.any():
        levels = np.interp(at, at[is_known], found.level[is_known] / right[is_known])
        # As in the chain, a lively spell soon passes behind a fault. Else its fill would run wild.
        faded = levels - distance_transform_cdt(~is_known) / 3
        levels = np.minimum(levels, np.maximum(faded, np.median(levels[is_known])))
    # A run is found stuck at its second reading, but its first cannot be trusted either.
    first = np.flatnonzero(np.roll(readings.may_stick, -1) & readings.may_be_wrong)
    stuck[first] = stuck[first + 1]
    right[first] *= 1 - stuck[first]

    cost = _cost(counts[0], counts[1] - counts[0]) + _cost(_SHIFTS, transitions.shifts)
    cost += _cost(np.append(_JUMPS, _NO_JUMP), transitions.jumps)
    return Faults(
        right.clip(0, 1),
        stuck,
        regimes[:, OFFSET] + regimes[:, RUBBISH],
        found.step,
        np.interp(levels, np.arange(LEVELS), LOG_GAINS),
        found.parts,
        Transitions(found.shifts, np.append(found.jumps[:REST], found.parts.sum())),
        lattice.evidence - cost,
    )


def _normalised(counts: Array) -> Array:
    return counts / counts.sum()


def _cost(prior: Array, counts: Array) -> float:
    """Minus the log prior of the rates, from its peak, and Laplace's Occam factor for them."""
    from_peak = prior @ np.log(_normalised(prior) / _normalised(prior + counts))
    return float(
        from_peak + (np.log1p(counts / prior).sum() - np.log1p(counts.sum() / prior.sum())) / 2
    )
