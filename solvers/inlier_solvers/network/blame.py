"""Runs every sensor's fault chain, and settles whose fault a disagreement is.

One bad sensor makes its neighbours look bad. So where several are newly accused at once, a sensor
waits if a stronger suspect could account for its residual. The next iteration leaves that suspect
out, and judges the rest again.
"""

from dataclasses import dataclass

import numpy as np

from inlier_solvers.core.arrays import Floats, Mask
from inlier_solvers.network.factors import Factors
from inlier_solvers.network.faults import find_faults
from inlier_solvers.network.grid import Grid, runs
from inlier_solvers.network.readings import Readings
from inlier_solvers.network.residual import Sensor, likeliest_freedom
from inlier_solvers.network.wander import deviation
from inlier_solvers.network.weather import Weather, stretch_means
from inlier_solvers.network.witnesses import Testimony, Witnesses

_REACH = 3.0  # times the partial coherence, which is known only roughly


@dataclass(frozen=True)
class Blame:
    """A row per time and a column per sensor, as in `Faults`.

    Of the readings that are kept, some are out of the ordinary: a natural episode, or a suspect
    that waits. The process is learnt from the rest. Witnesses are what others are judged by.
    """

    probability: Floats
    disputed: Floats
    is_kept: Mask
    is_waiting: Mask
    is_witness: Mask
    is_ordinary: Mask
    evidence: float

    @classmethod
    def first(cls, readings: Readings) -> "Blame":
        is_tame = ~np.isnan(readings.z) & ~readings.is_wild
        nothing = np.zeros_like(is_tame)
        return cls(readings.is_wild, nothing, is_tame, nothing, is_tame, is_tame, -np.inf)

    def changes_since(self, before: "Blame") -> int:
        """The number of flags that changed, or that wait to."""
        is_held_back = self.is_waiting & (self.probability == 0.5)
        return int(np.count_nonzero((self.is_kept != before.is_kept) | is_held_back))


@dataclass(frozen=True)
class Expectation:
    """What the other sensors expect of each reading, and how the sensors are tied."""

    mean: Floats
    doubt: Floats  # the variance that it gains where other sensors are missing
    lost: Floats  # the same, as a share of all that they could tell
    coupling: Floats
    coherence: Floats
    slow: Floats  # the mean of each sensor in each stretch of the record

    @classmethod
    def of(
        cls,
        grid: Grid,
        nodes: Floats,
        mean: Floats,
        static: Factors,
        coupling: Floats,
        coherence: Floats,
    ) -> "Expectation":
        least = static.unexplained(np.ones((1, nodes.shape[1]), dtype=bool))
        extra = static.unexplained(~np.isnan(nodes[: grid.size])) - least
        doubt = np.maximum(extra, 0, dtype=np.float32)[grid.nearest]
        lost = np.minimum(
            doubt / (static.variances - static.own - least + 1e-9), 1, dtype=np.float32
        )
        slow = stretch_means(np.where(np.isnan(nodes), mean, nodes)[: grid.size])
        # The timeless model leaves more unexplained than this expectation may, and so loses more.
        left = [deviation(one[~np.isnan(one)]) ** 2 for one in (nodes - mean).T]
        share = np.minimum(left / (static.own + least + extra.mean(axis=0)), 1).astype(np.float32)
        doubt *= share + (1 - share) * np.square(lost)
        return cls(grid.to_rows(mean), doubt, lost, coupling, coherence, slow)


def assign_blame(
    readings: Readings,
    witnesses: Witnesses,
    expectation: Expectation,
    before: Blame,
    leniency: float,
    inertia: float = 0.0,
) -> Blame:
    z, grid, evidence = readings.z, readings.grid, 0.0
    freedom = _tails(readings, expectation.mean, before.is_kept)
    probability, disputed, strength = (np.zeros(z.shape, np.float32, "F") for _ in range(3))
    is_lasting, is_odd = (np.zeros(z.shape, bool, "F") for _ in range(2))
    for at in np.flatnonzero(readings.is_usable).tolist():
        rows = np.flatnonzero(~np.isnan(z[:, at]))
        expected, sides = expectation.mean[rows, at], readings.sides[rows, at]
        residual, nodes = z[rows, at] - expected, grid.nearest[rows]
        # A censored reading goes on as the exact ones about it do, within its bound.
        if sides.any():
            exact = np.flatnonzero(sides == 0)
            guess = np.interp(rows, rows[exact], residual[exact]) if len(exact) else 0.0
            residual = np.where(sides * (guess - residual) > 0, guess, residual)
        sensor = Sensor(
            grid.positions[rows],
            residual,
            expected,
            *readings.linearised(at, expected + residual, expected),
            expectation.doubt[rows, at],
            expectation.lost[rows, at],
            Testimony._make(one[nodes] for one in witnesses.about(expectation.coherence[at])),
            Weather.without(at, expectation.slow, nodes / grid.size),
            readings.is_confirmed[rows, at],
            before.is_kept[rows, at],
            before.is_ordinary[rows, at],
            readings.is_at_rest[rows, at],
            float(readings.resolutions[at]),
        )
        faults = find_faults(sensor, freedom, leniency)
        probability[rows, at], disputed[rows, at] = faults.probability, faults.disputed
        strength[rows, at], is_lasting[rows, at] = faults.strength, faults.is_lasting
        is_odd[rows, at] = faults.is_odd
        evidence += faults.evidence

    probability += inertia * (before.probability - probability)
    for stated in (probability, disputed, is_odd):
        stated[readings.is_confirmed] = 0
    is_new = ((probability > 0.5) | is_odd) & before.is_witness
    is_waiting = _outranked(readings, strength * is_new, expectation.coupling, is_lasting)
    probability[is_waiting] = np.minimum(probability[is_waiting], 0.5)
    is_kept = ~np.isnan(z) & (probability <= 0.5)
    is_witness = is_kept & ~readings.is_wild & (is_waiting | ~is_odd)
    is_ordinary = is_witness & ~is_waiting & (disputed <= 0.5)
    return Blame(probability, disputed, is_kept, is_waiting, is_witness, is_ordinary, evidence)


def _tails(readings: Readings, expected: Floats, is_kept: Mask) -> float:
    """The degrees of freedom of the typical sensor's residual."""
    every = 1 + len(expected) // 3000 if readings.grid.size >= len(expected) / 2 else 1
    residuals = (readings.z[::every] - expected[::every]).T
    is_used = (is_kept & ~readings.is_at_rest)[::every].T
    known = [one[used] for one, used in zip(residuals, is_used, strict=True) if used.sum() > 20]
    freedoms = [likeliest_freedom(one - np.median(one)) for one in known]
    return float(1 / np.mean(1 / np.quantile(freedoms or [1.0], [0.25, 0.5, 0.75])))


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
