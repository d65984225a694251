"""The user's functions in the place of the paper's updates."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.inference import State, Update, update_curve
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.symbols import InSymbols


def with_own(ours: Mapping[str, Update], problem: Problem, first: State) -> dict[str, Update]:
    if not InSymbols.covers(first):
        raise ValueError(
            "updates replace the paper's equations, which have Gaussian inliers, uniform outliers "
            "and exact readings. Leave out likelihood, outliers, scale, y_err and censored."
        )
    updates = dict(ours)
    for name in problem.calculator.own:
        updates[name] = partial(_kernel if name == "kernel" else _closed_form, problem, name)
    if "curve" in problem.calculator.own:
        # Eq. 21 has q1 optimised out, so a new kernel brings a new curve: the user's, not ours.
        kernel, curve = updates["kernel"], updates["curve"]
        updates["kernel"] = lambda state: curve(kernel(update_curve(state)))
    return updates


def _closed_form(problem: Problem, name: str, state: State) -> State:
    symbols = InSymbols(state)
    return symbols.with_result(name, problem.calculator(name, **symbols.given(name)))


def _kernel(problem: Problem, name: str, state: State) -> State:
    start, (lower, upper) = state.backend.parameters, state.backend.bounds().T.copy()
    if problem.length_scales is not None:
        lengths = slice(1, 1 + len(problem.length_scales))
        lower[lengths] = upper[lengths] = start[lengths]

    def at(theta: Array) -> State:
        backend = state.backend.with_parameters(np.clip(theta, lower, upper))
        return State.solved(state.rows, backend, state.likelihood, state.q3)

    def L2(theta: Array) -> tuple[float, Array]:
        trial = at(theta)
        gradient = trial.posterior.gradient() - trial.backend.cost()[1]
        return trial.elbo, gradient * (lower < upper)

    return at(problem.calculator(name, theta=start, L2=L2))
