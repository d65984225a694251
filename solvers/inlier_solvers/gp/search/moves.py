"""Changes that coordinate ascent cannot reach. Each proposes a state, and the ELBO decides."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends import Marginals
from inlier_solvers.gp.families import REAL
from inlier_solvers.gp.inference import (
    State,
    by_elbo,
    update_curve,
    update_indicators,
    update_noise,
    update_share,
)
from inlier_solvers.gp.initial import first_likelihood
from inlier_solvers.gp.noise import KNOTS, LEVEL, VARYING_COST, Noise
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.rows import NO_READING, Rows


def settled_elbo(state: State) -> float:
    """A curve that has sunk since may not keep the wide noise of the level that it once had."""
    if state.likelihood.noise.varies and state.likelihood.noise.covariate == LEVEL:
        return min(state.elbo, update_indicators(_at_own_level(state)).elbo)
    return state.elbo


def flip_indicators(problem: Problem, state: State) -> State:
    """Flip the indicators that the other readings speak against.

    q3 cannot: a lone outlier bends the curve and so vouches for itself, and a reading where the
    curve is unsure is never admitted.
    """
    if problem.likelihood != "mixture":
        return state
    rows, likelihood, old = state.rows, state.likelihood, state.q3.probability
    others = state.posterior.leave_one_out()
    odds = np.subtract(*likelihood.log_densities(rows, others))
    gain = np.where(old > 0.5, -odds, odds) * ~(rows.excluded | rows.confirmed)
    if rows.X.shape[1] == 1:  # an outlier makes its neighbours look wrong too
        gain[(old > 0.5) & (gain < maximum_filter1d(gain * (old > 0.5), 5))] = 0
    flipped = np.flatnonzero(gain > 0.5)
    flipped = flipped[np.argsort(-gain[flipped])]
    for share in (1, 0.3, 0.05) if len(flipped) else ():
        chosen = flipped[: int(np.ceil(share * len(flipped)))]
        probability, (mean, variance) = old.copy(), map(np.copy, state.posterior.marginals)
        probability[chosen], variance[chosen] = odds[chosen] > 0, 0
        pull = probability * others.variance / (others.variance + likelihood.variance(rows))
        mean[chosen] = (others.mean + pull[:, None] * (state.q3.targets - others.mean))[chosen]
        q3 = likelihood.assign(rows, Marginals(mean, variance), probability)
        trial = update_share(State.solved(rows, state.backend, likelihood, q3))
        if trial.elbo > state.elbo or len(chosen) == 1:
            return trial
    return state


def widen_outliers(problem: Problem, state: State) -> State:
    """From the paper's family, which a start among many outliers needs, to that of real data."""
    if not state.likelihood.family.cost:
        return state
    family = first_likelihood(problem, state.rows, 1.0, REAL).family
    likelihood = replace(state.likelihood, family=family, tally=0.0)
    q3 = likelihood.assign(state.rows, state.posterior.marginals, state.q3.probability)
    trial = replace(state, likelihood=likelihood, q3=q3)
    for _ in range(3):
        trial = update_noise(update_indicators(update_share(trial)))
        if trial.elbo < state.elbo - 10 - 0.1 * len(state.rows):
            return state
    return update_curve(trial)


def vary_noise(problem: Problem, state: State) -> State:
    """Let the noise follow the input, or the curve's level, that suits it best; or be constant."""
    rows, noise, is_inlier = state.rows, state.likelihood.noise, state.q3.probability > 0.5
    if problem.noise == "constant" or noise.is_fixed or is_inlier.sum() < 3 * KNOTS:
        return state
    must_vary, doubt = problem.noise == "varying", state.posterior.leave_one_out().variance
    state = _at_own_level(state)
    shapes = [noise.constant()] if noise.varies and not must_vary else []
    squares = (state.misfit / state.likelihood.variance(rows))[is_inlier]
    for covariate in range(LEVEL, rows.X.shape[1]):
        values = (state.rows.level if covariate == LEVEL else rows.X[:, covariate])[is_inlier]
        if not (must_vary or noise.varies or _is_uneven(squares[np.argsort(values)])):
            continue
        # Levels that the curve cannot tell apart share a knot.
        least = float(np.median(doubt)) ** 0.5 if covariate == LEVEL else 0.0
        if (shape := noise.following(covariate, values, least)).varies:
            shapes.append(shape)
    best = max((_fit_noise(state, shape) for shape in shapes), key=by_elbo, default=state)
    if best is state or (best.elbo < state.elbo - VARYING_COST and not must_vary):
        return state
    for _ in range(2):
        best = _fit_noise(update_indicators(best), best.likelihood.noise)
    return update_curve(best)


def _is_uneven(squares: Array) -> bool:
    """Whether a variance for each eighth would gain enough to be worth a fit (Bartlett's test)."""
    firsts = np.arange(8) * len(squares) // 8
    counts = np.diff(firsts, append=len(squares))
    ratios = np.add.reduceat(squares, firsts) / counts / (squares.mean() + 1e-300)
    return bool(-counts @ np.log(ratios + 1e-300) / 2 > 2 * VARYING_COST)


def _at_own_level(state: State) -> State:
    return replace(state, rows=state.rows.at_level(state.posterior.leave_one_out().mean))


def _fit_noise(state: State, noise: Noise) -> State:
    likelihood = state.likelihood.with_noise(noise)
    return replace(state, likelihood=likelihood.update_knots(state.rows, state.q3, state.misfit))


def move_ends(problem: Problem, state: State) -> State:
    """Put the curve's ends where the readings stop speaking for it; beyond are only outliers.

    With one inlier share for all x, the curve would have to thread through those outliers.
    """
    rows, likelihood = state.rows, state.likelihood
    if problem.likelihood != "mixture" or rows.X.shape[1] > 1:
        return state
    others = state.posterior.leave_one_out()
    right, wrong = likelihood.log_densities(rows, others)
    gain = np.logaddexp(right - likelihood.log_empty(rows), wrong - likelihood.log_uniform(rows))
    gain *= rows.regime != NO_READING
    moved = rows.with_support(*_best_stretch(rows, gain, likelihood.end_cost(rows)))
    if np.array_equal(moved.regime, rows.regime):
        return state
    is_new, (mean, variance) = rows.excluded & ~moved.excluded, state.posterior.marginals
    curve = Marginals(
        np.where((is_new & (right > wrong))[:, None], rows.Y, mean), variance * ~is_new
    )
    q3 = likelihood.assign(moved, curve, np.where(is_new, right > wrong, state.q3.probability))
    trial = State.solved(moved, state.backend, likelihood.update_share(q3), q3)
    return update_curve(update_indicators(trial))


def _best_stretch(rows: Rows, gain: Array, cost: float) -> tuple[float, float]:
    """The stretch around the middle of the total gain that has the most, less the ends' price."""
    x, totals = rows.X[:, 0], np.append(0, np.cumsum(gain))
    price = np.full(len(totals), cost)
    price[1:-1][np.diff(x) == 0], price[[0, -1]] = np.inf, 0
    middle = int(np.searchsorted(np.cumsum(gain.clip(0)), gain.clip(0).sum() / 2))
    first = (totals + price)[: middle + 1].argmin()
    last = middle + (totals - price)[middle + 1 :].argmax()
    return x[first], x[last]


def rescale_outputs(problem: Problem, state: State) -> State:
    """Give each of several outputs its own noise, by rescaling them so that one σ serves all."""
    rows, weights, (mean, variance) = state.rows, state.weights, state.posterior.marginals
    if rows.y.shape[1] == 1 or state.likelihood.noise.is_fixed or not weights.any():
        return state
    squares = weights @ (np.square(state.q3.targets - mean) + variance[:, None])
    ratios = np.sqrt(squares / squares.mean()).clip(0.1, 10)
    rows = rows.with_scaling(replace(rows.scaling, y_scale=rows.scaling.y_scale * ratios))
    q3 = state.likelihood.assign(rows, Marginals(mean / ratios, variance), state.q3.probability)
    return State.solved(rows, state.backend, state.likelihood, q3)
