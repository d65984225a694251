"""The switching model of a sensor: its regimes, the moves between them, and what they are given.

    GOOD     the curve plus noise, at one of several levels of volatility
    OFFSET   the same plus a bias, while the curve coasts unseen
    RUBBISH  uniform, while the curve coasts
    STUCK    equal to the last reading, while the curve coasts
    REST     the same, but right: the quantity itself rests, as at zero

A piece of any regime but GOOD has a heavy-tailed length. It ends in another piece, in a return to
where the curve would be, or in a step. Within GOOD and OFFSET, a single reading may be a spike.
"""

from typing import NamedTuple

import numpy as np

from inlier_solvers.core.arrays import Array, Codes, Index, Mask


def constants(count: int) -> list[int]:
    """NumPy's integers, since Numba would compile a function again for each Python constant."""
    return list(np.arange(count))


GOOD, OFFSET, RUBBISH, STUCK, REST = constants(5)
REGIMES = 5

# How a reading came about. The first four keep the regime, and are the parts of the likelihood.
CORE, SHOULDER, NEAR_SPIKE, FAR_SPIKE, STEP, BEGIN, GO_ON, RETURN = constants(8)

LEVELS, TYPICAL_LEVEL = 9, 2
LONGEST_SHIFT = 3  # levels, in one move


class Readings(NamedTuple):
    """Densities are per unit of y, or are probabilities where y is a bound."""

    y: Array
    sides: Codes  # −1 if the truth is below y, 1 if above
    noise: Array  # the variance that a level multiplies
    known: Array  # and the variance that it does not
    outlier: Array  # the density of a far spike
    rubbish: Array  # and of a long stretch of them
    repeat: Array  # the density of a stuck reading, or 0 if y differs from the one before
    may_stick: Mask  # it is the second of a run of equal readings
    rest_rate: Array  # the chance that a good sensor comes to rest here
    rest_end: Array  # the least chance that a rest ends here
    change: Array  # since the reading before, with any season left in
    may_be_good: Mask
    may_be_wrong: Mask


class Rates(NamedTuple):
    parts: Array  # the shares of the first four moves
    widenings: Array  # of the variance, in the first three
    shifts: Array  # the chance that the level moves by −LONGEST_SHIFT, ..., LONGEST_SHIFT
    jumps: Array  # that a GOOD reading is followed by a step, or by a piece of each other regime
    process_gains: Array  # of each level
    noise_gains: Array
    span: float  # the largest likely jump
    spread: float  # the usual one of the readings
    reach: float  # how far the curve may lie from its centre
    turn: float  # of an angle, or 0


# A hypothesis that survived, and one way to reach it from those of the reading before.
EDGE = np.dtype(
    [(name, np.uint8) for name in ("parent", "child", "move", "regime", "level", "shift", "left")]
    + [("share", np.float32)],
    align=True,
)
NO_SHIFT = 255


class Lattice(NamedTuple):
    edges: np.ndarray
    ends: Index  # of each reading's edges
    last: Array  # the weights of the last reading's hypotheses
    evidence: float


class Marginals(NamedTuple):
    """For each reading, given all of them."""

    regimes: Array  # (n, REGIMES), of readings that are no spikes
    spike: Array
    step: Array  # between this reading and the one before
    level: Array  # its mean, times the chance that the reading is right
    parts: Array  # the expected counts that go with the `Rates`
    shifts: Array
    jumps: Array
