"""Runs every sensor's fault chain, and settles whose fault a disagreement is.

One bad sensor makes its neighbours look bad. So where several are newly accused at once, a sensor
waits if a stronger suspect could account for its residual. The next iteration leaves that suspect
out, and judges the rest again.
"""

from dataclasses import dataclass

import numpy as np

from inlier_solvers.core.arrays import Floats, Mask
from inlier_solvers.network.factors import Factors
from inlier_solvers.network.faults import Sensor, find_faults
from inlier_solvers.network.grid import runs
from inlier_solvers.network.readings import Readings

_REACH = 3.0  # times the partial coherence, which is known only roughly
_WITNESS = 0.05  # the least squared coherence of one


@dataclass(frozen=True)
class Blame:
    """A row per time and a column per sensor, as in `Faults`."""

    probability: Floats
    disputed: Floats
    bias: Floats
    volatility: Floats
    is_lasting: Mask
    waiting: int  # readings
    evidence: float


@dataclass(frozen=True)
class Expectation:
    """What the other sensors expect of each reading, and how the sensors are tied."""

    mean: Floats
    doubt: Floats  # the variance that it gains where other sensors are missing
    lost: Floats  # the same, as a share of all that they could tell
    coupling: Floats
    coherence: Floats


def missing_support(static: Factors, is_trusted: Mask) -> tuple[Floats, Floats]:
    """`doubt` and `lost`."""
    least = static.unexplained(np.ones((1, is_trusted.shape[1]), dtype=bool))
    doubt = np.maximum(static.unexplained(is_trusted) - least, 0).astype(np.float32)
    most = (static.variances - static.own - least).astype(np.float32)
    return doubt, np.minimum(doubt / (most + 1e-9), 1)


def assign_blame(
    readings: Readings, expectation: Expectation, was_trusted: Mask, leniency: float
) -> Blame:
    z, grid = readings.z, readings.grid
    probability, disputed, strength, bias = (np.zeros(z.shape, np.float32, "F") for _ in range(4))
    volatility, is_lasting = np.ones(z.shape, np.float32, "F"), np.zeros(z.shape, bool, "F")
    is_read = ~np.isnan(grid.to_nodes(z, grid.size))
    witnesses = is_read.astype(np.float32) @ (expectation.coherence > _WITNESS).astype(np.float32)
    evidence = 0.0
    for at in np.flatnonzero(readings.is_usable):
        rows = np.flatnonzero(~np.isnan(z[:, at]))
        expected, sides = expectation.mean[rows, at], readings.sides[rows, at]
        residual = z[rows, at] - expected
        residual[sides * residual < 0] = 0  # a bound that the expectation meets
        sensor = Sensor(
            grid.positions[rows],
            residual,
            expected,
            expectation.doubt[rows, at],
            expectation.lost[rows, at],
            witnesses[grid.nearest[rows], at] >= 2,
            was_trusted[rows, at],
            float(readings.resolutions[at]),
        )
        faults = find_faults(sensor, leniency)
        probability[rows, at], disputed[rows, at] = faults.probability, faults.disputed
        strength[rows, at], bias[rows, at] = faults.strength, faults.bias
        volatility[:, at] = np.interp(grid.positions, sensor.times, faults.volatility)
        is_lasting[rows, at] = faults.is_lasting
        evidence += faults.evidence

    for stated in (probability, disputed, bias):
        stated[readings.is_confirmed] = 0
    is_new = (probability > 0.5) & was_trusted
    is_waiting = _outranked(readings, strength * is_new, expectation.coupling, is_lasting)
    probability[is_waiting], bias[is_waiting] = 0.5, 0
    return Blame(
        probability, disputed, bias, volatility, is_lasting, int(is_waiting.sum()), evidence
    )


def _outranked(readings: Readings, strength: Floats, coupling: Floats, is_lasting: Mask) -> Mask:
    """Which of the newly accused readings wait. A lasting fault waits whole, or not at all."""
    grid, reach = readings.grid, np.minimum(_REACH * coupling, 1 - 1e-6)
    at_nodes = np.zeros((grid.size, strength.shape[1]), dtype=np.float32)
    rows, sensors = np.nonzero(strength)
    np.maximum.at(at_nodes, (grid.nearest[rows], sensors), strength[rows, sensors])
    is_waiting = np.zeros(strength.shape, dtype=bool)
    for at in np.unique(sensors):
        accused = rows[sensors == at]
        rival = (at_nodes[grid.nearest[accused]] * reach[at]).max(axis=1)
        is_waiting[accused, at] = rival > strength[accused, at]
        read = np.flatnonzero(~np.isnan(readings.z[:, at]))
        for start, stop in runs(is_lasting[read, at] & (strength[read, at] > 0)):
            is_waiting[read[start:stop], at] = is_waiting[read[start:stop], at].mean() > 0.3
    return is_waiting
