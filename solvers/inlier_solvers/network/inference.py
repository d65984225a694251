"""The loop: fill the gaps, learn the process, and judge each sensor by what the others expect.

Its objective is a lower bound on Σ_i log p(readings of sensor i | the other sensors), Besag's
pseudo-likelihood: each sum over a sensor's fault paths is bounded by its likeliest path.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.network.bands import Bands, find_periods
from inlier_solvers.network.blame import Blame, Expectation, assign_blame, missing_support
from inlier_solvers.network.process import Process
from inlier_solvers.network.readings import Readings
from inlier_solvers.network.smoother import Smoother
from inlier_solvers.network.start import first_draw, first_guess, static_factors

MOST_ITERATIONS = 15
# A fault that is in the first fit teaches it that its sensor is noisy, so suspects start outside.
_LENIENCIES = (0.5, 0.5, 0.7, 0.85)
_STEPS, _LAST_STEPS = 12, 60  # of conjugate gradients
_SETTLED_FLAGS, _SETTLED_ELBO = 5e-4, 3e-3  # per reading
_LEAST_SHARING = 0.04


@dataclass(frozen=True)
class State:
    iteration: int
    readings: Readings
    periods: tuple[float, ...]  # in steps
    process: Process
    mean: Array  # at the nodes
    is_gap: Mask
    expectation: Expectation
    blame: Blame
    elbo: float
    is_settled: bool
    is_lenient: bool

    @property
    def shares_nothing(self) -> Mask:
        return self.process.sharing < _LEAST_SHARING


def iterate(readings: Readings, stated_periods: tuple[float, ...] | None) -> Iterator[State]:
    grid, is_seen, jacobian = readings.grid, ~np.isnan(readings.z), readings.log_jacobian()
    is_trusted = _first_suspects_removed(readings)
    periods = _periods(readings, is_trusted) if stated_periods is None else stated_periods
    bands = Bands.of(grid.size, is_seen.shape[1], periods)
    nodes = _trusted_nodes(readings, is_trusted, bands.size)
    mean, expected = first_guess(nodes)
    draw, process, elbo = first_draw(nodes, expected), None, -np.inf
    scatter = draw - mean
    del expected

    for iteration in range(MOST_ITERATIONS):
        # Stochastic EM. The noise is the same in every iteration, so that the loop can settle.
        process = Process.fit(draw, bands, process)
        smoother = Smoother(process, np.isnan(nodes))
        mean = smoother.solve(np.where(smoother.is_gap, mean, nodes), 2 * _STEPS)
        doubt, lost = missing_support(static_factors(draw), ~smoother.is_gap[: grid.size])
        expectation = Expectation(
            grid.to_rows(process.expected(mean)),
            doubt[grid.nearest],
            lost[grid.nearest],
            process.coupling(),
            process.coherence(),
        )
        leniency = _LENIENCIES[iteration + 1] if iteration + 1 < len(_LENIENCIES) else 1.0
        blame = assign_blame(readings, expectation, is_trusted, leniency)

        is_trusted, was_trusted = is_seen & (blame.probability <= 0.5), is_trusted
        changed = (np.count_nonzero(is_trusted != was_trusted) + blame.waiting) / is_seen.sum()
        elbo, before = blame.evidence + jacobian, elbo
        is_settled = changed < _SETTLED_FLAGS and elbo - before < _SETTLED_ELBO * is_seen.sum()
        is_settled &= iteration >= len(_LENIENCIES)
        is_last = is_settled or iteration == MOST_ITERATIONS - 1

        nodes = _trusted_nodes(readings, is_trusted, bands.size, mean)
        smoother = Smoother(process, np.isnan(nodes))
        mean = smoother.solve(
            np.where(smoother.is_gap, mean, nodes), _LAST_STEPS if is_last else _STEPS
        )
        fit = process, mean, smoother.is_gap, expectation, blame, elbo
        yield State(iteration, readings, periods, *fit, bool(is_settled), leniency < 1)
        if is_last:
            return
        noise = process.shaped_noise(np.random.default_rng(0))
        scatter = smoother.solve(scatter * smoother.is_gap, _STEPS, noise, 1e-3)
        draw = _within_bounds(readings, mean + scatter, is_trusted)


def _first_suspects_removed(readings: Readings) -> Mask:
    """The readings to trust at first, by the same fault chains but a guess that knows no time."""
    grid, is_seen = readings.grid, ~np.isnan(readings.z)
    is_trusted = is_seen & ~readings.is_wild
    for _ in range(2):
        nodes = _trusted_nodes(readings, is_trusted, grid.size)
        complete, expected = first_guess(nodes)
        static = static_factors(complete)
        removed = static.removed / np.sqrt(static.precisions[:, None])
        loadings = static.loadings / np.sqrt(static.variances[:, None])
        apart = 1 - np.eye(len(loadings))
        doubt, lost = missing_support(static, ~np.isnan(nodes))
        expectation = Expectation(
            grid.to_rows(expected),
            doubt[grid.nearest],
            lost[grid.nearest],
            np.abs(removed @ removed.T) * apart,
            np.square(loadings @ loadings.T) * apart,
        )
        blame = assign_blame(readings, expectation, is_trusted, _LENIENCIES[0])
        is_trusted = is_seen & (blame.probability <= 0.5)
    return is_trusted


def _periods(readings: Readings, is_trusted: Mask) -> tuple[float, ...]:
    """Those of the sensors' first principal component."""
    grid, clock = readings.grid, readings.table.clock
    complete = first_guess(_trusted_nodes(readings, is_trusted, grid.size))[0]
    direction = np.linalg.eigh(np.atleast_2d(np.cov(complete.T)))[1][:, -1]
    natural = tuple(period / grid.step for period in clock.natural_periods) if clock else ()
    return find_periods(complete @ direction, natural)


def _trusted_nodes(
    readings: Readings, is_trusted: Mask, size: int, course: Array | None = None
) -> Array:
    """A censored reading is a gap here. A sensor with nothing to trust is held at its median."""
    is_exact = is_trusted & (readings.sides == 0)
    nodes = readings.grid.to_nodes(np.where(is_exact, readings.z, np.nan), size, course)
    nodes[: readings.grid.size, ~is_exact.any(axis=0)] = 0
    return nodes


def _within_bounds(readings: Readings, draw: Array, is_trusted: Mask) -> Array:
    """A draw on the wrong side of a censored reading is reflected to the right one."""
    rows, sensors = np.nonzero(readings.sides * is_trusted)
    cells, bounds = (readings.grid.nearest[rows], sensors), readings.z[rows, sensors]
    draw[cells] = bounds + readings.sides[rows, sensors] * np.abs(draw[cells] - bounds)
    return draw
