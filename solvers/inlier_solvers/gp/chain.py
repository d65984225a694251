"""Joins the fault chain to the curve, for one input and one output.

The chain's pass sums over the regimes and integrates the curve out, so its evidence is the ELBO.
The curve, and the kernel update, are those of the readings and levels that the pass found likely.
"""

from dataclasses import replace

import numpy as np

from inlier_solvers.chains.regimes import Readings
from inlier_solvers.core.arrays import Array, Codes
from inlier_solvers.core.densities import WIDE
from inlier_solvers.core.recording import Recording
from inlier_solvers.gp.backends import Marginals
from inlier_solvers.gp.backends.state_space import StateSpace, StateSpacePosterior, Timeline
from inlier_solvers.gp.inference import State, Update, by_elbo
from inlier_solvers.gp.rows import FAULT, ORDINARY, SPIKE, STUCK, Rows
from inlier_solvers.series.faults import Faults, Transitions, find_faults, repeats
from inlier_solvers.series.volatility import Volatility

_BOUND_SWEEPS = 3  # the values hidden behind bounds and the curve settle only in turns


def update_chain(
    state: State, transitions: Transitions | None = None, rows: Rows | None = None
) -> State:
    """Judges every reading afresh, under the state's kernel, noise, seasons and rates.

    The `rows` may be others than the state's.
    """
    backend, likelihood, posterior = state.backend, state.likelihood, state.posterior
    assert isinstance(backend, StateSpace) and isinstance(posterior, StateSpacePosterior)
    curve = posterior.marginals
    # Seasons take up some noise. The chain gets it back, or it would find every stretch calm.
    taken = (posterior.Y - curve.mean)[:, 0] * ((1 - posterior.leverage) ** -0.5 - 1)
    regression = posterior.regression - taken
    if rows is not None:
        backend = replace(backend, timeline=Timeline(rows.X[:, 0]))
        regression = (
            backend.regressors @ posterior.coefficients if backend.seasons else 0 * rows.level
        )
        curve = Marginals(rows.unwrapped, 0 * rows.level)
    rows = (rows or state.rows).with_support(-np.inf, np.inf)
    is_read = ~rows.excluded
    read = rows if is_read.all() else rows[is_read]
    times, noise, turn = read.X[:, 0], likelihood.noise, rows.scaling.turn
    faults = find_faults(
        StateSpace(backend.kernel, backend.timeline if read is rows else Timeline(times)).steps,
        _readings(read, regression[is_read], float(np.exp(noise.logs[0]))),
        transitions or Transitions(),
        (likelihood.family.prior_counts(*likelihood.prior), likelihood.counts),
        likelihood.family.widenings,
        (backend.exponent, noise.exponent),
        float(WIDE * rows.scaling.y_range[0] / rows.scaling.typical_unit[0]),
        float(np.ptp(np.quantile(read.Y, [0.15, 0.85]))) / 2,
        0.0 if turn is None else float(turn[0]),
    )

    regime, right = rows.regime.copy(), np.zeros(len(rows))
    regime[is_read], right[is_read] = _regimes(faults), faults.right
    rows, volatility = replace(rows, regime=regime), Volatility(times, faults.log_gain)
    breaks = _breaks(times, read.Y[:, 0], faults)
    centres = np.zeros(1)
    if len(breaks):
        left = read.unwrapped[:, 0] - regression[is_read]
        pieces, kept = np.searchsorted(breaks, times), faults.right >= 0.5
        totals, counts = (np.bincount(pieces, one, len(breaks) + 1) for one in (left * kept, kept))
        centres = totals / np.maximum(counts, 1)
        centres *= np.abs(centres) > 3 * backend.kernel.variance**0.5  # else the prior reaches them
    backend = replace(backend, breaks=breaks, volatility=volatility, centres=centres)
    noise = replace(noise, volatility=volatility if noise.volatility else None)
    tally = np.minimum(faults.parts, likelihood.family.most * len(times))
    likelihood = replace(likelihood, noise=noise, tally=tally)
    for _ in range(_BOUND_SWEEPS if len(rows.bounds) else 1):
        q3 = likelihood.assign(rows, curve, np.ones(len(rows)))
        state = State.solved(rows, backend, likelihood, q3)
        curve = state.posterior.marginals

    # What the likely path leaves out of the evidence stays in the bound as a constant.
    assert isinstance(state.posterior, StateSpacePosterior)
    of_seasons = float(posterior.coefficients @ posterior.coefficients) / 2 + state.posterior.occam
    of_seasons -= posterior.leverage.sum() / 2  # the misfit that was given back
    elbo = faults.evidence + rows.fixed_terms - of_seasons - backend.cost()[0]
    q3 = replace(q3, probability=right, penalty=q3.penalty + elbo - state.elbo)
    return replace(state, q3=q3, faults=faults)


def rejudged(trial: State, earlier: State) -> State:
    """A variant of an `earlier` fit, after a pass of that fit's chain if it has one."""
    return update_chain(trial, earlier.faults.transitions) if earlier.faults else trial


def update_kernel_and_chain(state: State, update_kernel: Update) -> State:
    """The likely path is only a guide to the best kernel, so the chain has the last word."""
    assert state.faults is not None
    if (guided := update_kernel(state)) is state:
        return state
    return max(state, update_chain(guided, state.faults.transitions), key=by_elbo)


def _readings(rows: Rows, regression: Array, noise: float) -> Readings:
    y, recording = rows.y[:, 0], rows.scaling.recording
    recording = recording or Recording.of(y, in_order=True)
    runs = repeats(y, rows.sides != 0, recording.resolution)
    width = np.maximum(recording.width_at(y), recording.resolution)
    with np.errstate(over="ignore"):
        repeat = np.where(rows.sides, 1.0, np.exp(-rows.log_jacobian) / width)
    return Readings(
        rows.Y[:, 0] - regression,
        rows.sides,
        np.full(len(rows), noise),
        rows.known_variance,
        np.exp(rows.log_wide).clip(1e-100, 1e100),
        np.exp(rows.log_rubbish).clip(1e-100, 1e100),
        np.minimum(repeat, 1e100) * runs.is_repeat,
        runs.may_stick,
        runs.rest_rate,
        runs.rest_end,
        np.diff(rows.Y[:, 0], prepend=0),
        rows.is_on_scale,
        ~rows.confirmed,
    )


def _regimes(faults: Faults) -> Codes:
    spike = 1 - faults.right - faults.lasting - faults.stuck
    likeliest = np.array([SPIKE, FAULT, STUCK])[np.argmax([spike, faults.lasting, faults.stuck], 0)]
    return np.where(faults.right < 0.5, likeliest, ORDINARY).astype(np.int8)


def _breaks(times: Array, y: Array, faults: Faults) -> Array:
    """A wrong reading just before a step goes with the side that it is nearer to."""
    after, good = faults.steps, np.flatnonzero(faults.right >= 0.5)
    if len(good):
        before = good[(np.searchsorted(good, after) - 1).clip(0)]
        is_nearer = np.abs(y[after - 1] - y[after]) < np.abs(y[after - 1] - y[before])
        after = after - (is_nearer & (after > 1))
    return np.unique((times[after - 1] + times[after]) / 2)
