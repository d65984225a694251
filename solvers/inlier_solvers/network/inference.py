"""The loop: fill the gaps, learn the process, and judge each sensor by what the others expect.

Its objective is a lower bound on Σ_i log p(readings of sensor i | the other sensors), Besag's
pseudo-likelihood: each sum over a sensor's fault paths is bounded by its likeliest path.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.network.bands import Bands, find_periods
from inlier_solvers.network.blame import Blame, Expectation, assign_blame
from inlier_solvers.network.grid import by_roughness
from inlier_solvers.network.process import Process
from inlier_solvers.network.readings import Readings
from inlier_solvers.network.smoother import Smoother
from inlier_solvers.network.start import first_draw, first_guess, static_factors
from inlier_solvers.network.witnesses import Witnesses

MOST_ITERATIONS = 12
# A fault that is in the first fit teaches it that its sensor is noisy, so suspects start outside.
_LENIENCIES = (0.6, 0.8)
_FIRST_LENIENCY, _FIRST_SWEEPS = 0.5, 3
_STEPS, _LAST_STEPS = 16, 60  # of conjugate gradients
_SETTLED_FLAGS, _SETTLED_ELBO = 1e-3, 5e-3  # per reading


@dataclass(frozen=True)
class State:
    iteration: int
    readings: Readings
    periods: tuple[float, ...]  # in steps
    process: Process
    course: Array  # the process's mean at the nodes, before this iteration's blame
    expectation: Expectation
    blame: Blame
    elbo: float
    is_settled: bool
    is_lenient: bool

    @property
    def shares_nothing(self) -> Mask:
        return self.process.shares_nothing

    @cached_property
    def posterior(self) -> tuple[Array, Mask]:
        """The mean at the nodes given all the readings that are kept, and which nodes have none."""
        nodes = _nodes(self.readings, self.blame.is_kept, len(self.course), self.course)
        return Smoother(self.process, nodes).mean(self.course, _LAST_STEPS), np.isnan(nodes)


def iterate(readings: Readings, stated_periods: tuple[float, ...] | None) -> Iterator[State]:
    grid, witnesses, jacobian = readings.grid, Witnesses.of(readings), readings.log_jacobian()
    count = max(int(np.count_nonzero(~np.isnan(readings.z))), 1)
    blame = _first_blame(readings, witnesses)
    periods = _periods(readings, blame.is_ordinary) if stated_periods is None else stated_periods
    bands = Bands.of(grid.size, readings.z.shape[1], periods)
    course, scatter = first_draw(_nodes(readings, blame.is_ordinary, bands.size))
    process, elbo, streams = None, -np.inf, np.argsort(by_roughness(readings.z))

    for iteration in range(MOST_ITERATIONS):
        static = static_factors(course + scatter)
        process = Process.fit(course, scatter, bands, static, process)
        nodes = _nodes(readings, blame.is_witness, bands.size, course)
        course = Smoother(process, nodes).mean(course, _STEPS)
        ties = process.coupling(), process.coherence()
        expectation = Expectation.of(grid, nodes, process.expected(course), static, *ties)
        readings = readings.rewound(expectation.mean)
        leniency = _LENIENCIES[iteration] if iteration < len(_LENIENCIES) else 1.0
        inertia = max(1 - 2 / max(iteration - len(_LENIENCIES), 1), 0.0)  # ends any see-saw
        before, last_elbo = blame, elbo
        blame = assign_blame(readings, witnesses, expectation, before, leniency, inertia)
        elbo = blame.evidence + jacobian

        is_calm = blame.changes_since(before) < _SETTLED_FLAGS * count
        has_risen = elbo - last_elbo > _SETTLED_ELBO * count and iteration < MOST_ITERATIONS / 2
        is_settled = iteration > len(_LENIENCIES) and is_calm and not has_risen
        fit = process, course, expectation, blame, elbo
        yield State(iteration, readings, periods, *fit, is_settled, leniency < 1)
        if is_settled:
            return

        # The E step. The noise is the same in every iteration, so that the loop can settle.
        smoother = Smoother(process, _nodes(readings, blame.is_ordinary, bands.size, course))
        course, scatter = (
            smoother.mean(course, _STEPS),
            smoother.scatter(scatter, _STEPS, streams=streams),
        )
        _reflect_into_bounds(course, scatter, readings, blame.is_kept)


def _first_blame(readings: Readings, witnesses: Witnesses) -> Blame:
    """By the same fault chains, but from a guess that knows no time."""
    blame, grid = Blame.first(readings), readings.grid
    for _ in range(_FIRST_SWEEPS):
        nodes = _nodes(readings, blame.is_witness, grid.size)
        _, expected, static = first_guess(nodes)
        before, ties = blame, (static.coupling(), static.coherence())
        expectation = Expectation.of(grid, nodes, expected, static, *ties)
        blame = assign_blame(readings, witnesses, expectation, before, _FIRST_LENIENCY)
        if np.mean(blame.is_ordinary != before.is_ordinary) < _SETTLED_FLAGS:
            break
    return blame


def _periods(readings: Readings, is_used: Mask) -> tuple[float, ...]:
    """Those of the sensors' first principal component."""
    grid, clock = readings.grid, readings.table.clock
    complete = first_guess(_nodes(readings, is_used, grid.size))[0]
    direction = np.linalg.eigh(np.atleast_2d(np.cov(complete.T)))[1][:, -1]
    natural = tuple(period / grid.step for period in clock.natural_periods) if clock else ()
    return find_periods(complete @ direction, natural)


def _nodes(readings: Readings, is_used: Mask, size: int, course: Array | None = None) -> Array:
    """A censored reading is a gap here. A sensor with nothing to use is held at its median."""
    is_exact = is_used & (readings.sides == 0)
    nodes = readings.grid.to_nodes(np.where(is_exact, readings.z, np.nan), size, course)
    nodes[: readings.grid.size, ~is_exact.any(axis=0)] = 0
    return nodes


def _reflect_into_bounds(mean: Array, scatter: Array, readings: Readings, is_kept: Mask) -> None:
    """A draw on the wrong side of a censored reading goes to the right one."""
    rows, sensors = np.nonzero(readings.sides * is_kept)
    cells, bounds = (readings.grid.nearest[rows], sensors), readings.z[rows, sensors]
    one, other = (np.abs(mean[cells] + sign * scatter[cells] - bounds) for sign in (1, -1))
    mean[cells] = bounds + readings.sides[rows, sensors] * (one + other) / 2
    scatter[cells] = readings.sides[rows, sensors] * (one - other) / 2
