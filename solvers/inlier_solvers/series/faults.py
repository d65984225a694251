"""The fault chain of one sensor: its priors, its learnt rates, and what it says of each reading.

The paper draws each reading's indicator afresh, but a sensor fails for hours. Here the indicator
remembers. `chains/regimes.py` has the model.
"""

from dataclasses import dataclass, field

import numpy as np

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
_SHIFTS = np.array([0.05, 0.2, 2.0, 200.0, 2.0, 0.2, 0.05])
_JUMPS = np.array([0.3, 0.2, 0.1, 0.05])  # a step, an offset, rubbish, and a stuck sensor
_NO_JUMP = 200.0
_REST_AT_ZERO, _RESTS_AT_AN_EXTREME = 0.1, 2.0  # a chance, and a number in the whole record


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
        return _normalised(np.append(_JUMPS, _NO_JUMP) + self.jumps)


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
        """The readings that follow a step. Its probability may be spread over a few of them."""
        edges = np.flatnonzero(np.diff(self.step > 0.02, prepend=False, append=False))
        runs = (slice(*pair) for pair in edges.reshape(-1, 2))
        found: list[int] = []
        for run in runs:
            likeliest = np.argsort(-self.step[run])[: round(self.step[run].sum())]
            found.extend(run.start + likeliest)
        return np.sort(np.array(found, dtype=np.intp))


def repeats(y: Array, is_limit: Mask) -> tuple[Mask, Mask, Array]:
    """Which readings repeat the last; which may begin a stuck run; and the chance of a rest.

    A quantity may well rest at zero or at a known limit, and just possibly at its own extreme.
    """
    is_repeat = np.append(False, y[1:] == y[:-1])
    may_stick = is_repeat & ~np.roll(is_repeat, 1) & np.roll(is_repeat, -1)
    is_extreme = (y == y.min()) | (y == y.max())
    at_extreme = min(_RESTS_AT_AN_EXTREME / len(y), _REST_AT_ZERO) * is_extreme
    return is_repeat, may_stick, np.where(is_limit | (y == 0), _REST_AT_ZERO, at_extreme)


def find_faults(
    steps: Steps,
    readings: Readings,
    transitions: Transitions,
    counts: tuple[Array, Array],
    widenings: Array,
    exponents: tuple[float, float],
    span: float,
    turn: float = 0.0,
) -> Faults:
    """One pass forward and back. `counts` are the prior's and the posterior's of the parts.

    The process and the noise follow the level to the `exponents`.
    """
    jumps = transitions.jump_rates
    parts = _normalised(counts[1]) * jumps[-1]
    process, noise = (np.exp(exponent * LOG_GAINS) for exponent in exponents)
    rates = Rates(parts, widenings, transitions.shift_rates, jumps, process, noise, span, turn)
    lattice = chains.filter_regimes(steps, readings, rates)
    found = chains.smooth_regimes(lattice)

    regimes = found.regimes
    right, stuck = regimes[:, GOOD] + regimes[:, REST], regimes[:, STUCK]
    at, is_known = np.arange(len(right)), right > 0.5
    levels = np.full(len(right), float(TYPICAL_LEVEL))
    if is_known.any():
        levels = np.interp(at, at[is_known], found.level[is_known] / right[is_known])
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
