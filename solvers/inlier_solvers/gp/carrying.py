"""Carries a fit over to other rows, or to another scale."""

from dataclasses import replace

import numpy as np

from inlier_solvers.core.findings import Finding
from inlier_solvers.core.scales import Scale
from inlier_solvers.gp.backends.inducing import Inducing
from inlier_solvers.gp.backends.state_space import StateSpace, Timeline
from inlier_solvers.gp.chain import rejudged, update_chain
from inlier_solvers.gp.inference import State, update_curve, update_noise
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.rows import Rows

MOST_FEATURES = 40_000_000  # rows × inducing inputs; a fit holds about six such matrices


def carried_to(state: State, rows: Rows, guide: State | None = None) -> State:
    """The fit's prior and likelihood on other rows. A `guide` is an earlier fit to those."""
    backend, likelihood = state.backend, state.likelihood
    rows = rows.with_scaling(state.rows.scaling).with_support(*state.rows.support)
    has_seasons = isinstance(backend, StateSpace) and backend.seasons is not None
    if state.faults and has_seasons and guide and guide.faults:
        return update_chain(_as_judged_by(guide, state, rows), state.faults.transitions)
    if state.faults:
        return update_chain(state, state.faults.transitions, rows)
    curve = state.posterior.curve.predict(rows.X)
    rows = rows.at_level(curve.mean)
    right, wrong = likelihood.log_densities(rows, curve)
    q3 = likelihood.assign(rows, curve, np.exp(right - np.logaddexp(right, wrong)))
    if isinstance(backend, Inducing):
        limit = min(max(backend.limit, 256), MOST_FEATURES // len(rows))
        if len(backend.basis.inducing) > limit:
            statement = (
                f"This curve needs {len(backend.basis.inducing)} inducing points, and with "
                f"{len(rows):,} rows that is too much for the batch method."
            )
            raise ValueError(Finding("too_many_rows", statement, 'Use method="svi".'))
        backend = replace(backend, X=rows.X, limit=limit)
    elif isinstance(backend, StateSpace):
        backend = replace(backend, timeline=Timeline(rows.X[:, 0]))
    return State.solved(rows, backend, likelihood.update_share(q3), q3)


def _as_judged_by(guide: State, state: State, rows: Rows) -> State:
    """The level and the seasons drift, so between the state's blocks they must be solved anew."""
    ours, likelihood = state.backend, state.likelihood
    assert isinstance(ours, StateSpace) and isinstance(guide.backend, StateSpace)
    backend = replace(
        guide.backend, kernel=ours.kernel, exponent=ours.exponent, seasons=ours.seasons
    )
    if likelihood.noise.volatility:
        likelihood = likelihood.with_noise(replace(likelihood.noise, volatility=backend.volatility))
    q3 = likelihood.guess(rows, np.round(guide.q3.probability) * rows.is_on_scale)
    return State.solved(rows, backend, likelihood, q3)


def on_scale(problem: Problem, state: State, scale: Scale) -> State:
    """With the same verdicts and kernel, which suit any scale since each is standardised."""
    probability, likelihood = state.q3.probability, state.likelihood
    rows = state.rows.with_scaling(state.rows.scaling.on(scale, state.rows.y[probability >= 0.5]))
    if problem.noise != "varying":
        likelihood = likelihood.with_noise(likelihood.noise.constant())
    q3 = likelihood.guess(rows, np.round(probability) * rows.is_on_scale)
    trial = update_curve(update_noise(State.solved(rows, state.backend, likelihood, q3)))
    return rejudged(trial, state)
