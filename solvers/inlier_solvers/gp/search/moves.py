"""Changes that coordinate ascent cannot reach. Each proposes a state, and the ELBO decides."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import gammaln

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends.inducing import SPARSITY_TOLERANCE, Inducing, InducingPosterior
from inlier_solvers.gp.inference import (
    State,
    update_curve,
    update_indicators,
    update_noise,
    update_share,
)
from inlier_solvers.gp.likelihoods import CROWDED, REAL_FAMILIES, WIDE, Outliers
from inlier_solvers.gp.noise import LEVEL, Noise
from inlier_solvers.gp.problem import EMPTY_END, ORDINARY, Rows

_KNOTS = 5
_BINS = 12
_VARYING_COST = 3.0  # minus the log prior odds that the noise follows a given covariate
_HUGGING = 8  # standard deviations


def by_elbo(state: State) -> float:
    return state.elbo


def score(state: State) -> float:
    """The ELBO, by which all fits compete, less a charge on the paper's narrow outliers.

    Those can pass off any misfit as their own. So the more of them hug the curve, the more each
    is charged, up to the price of a wide outlier. If the curve is no better than none, all are.
    """
    if state.likelihood.noise.varies and state.likelihood.noise.covariate == LEVEL:
        # A curve that has sunk since may not keep the wide noise of the level that it once had.
        state = min(state, update_indicators(_at_own_level(state)), key=by_elbo)
    rows, wrong = state.rows, 1 - state.q3.probability
    if state.likelihood.family != CROWDED or wrong.sum() < 1:
        return state.elbo
    squares = np.square(state.posterior.residual).mean(axis=1)
    is_near = squares < _HUGGING**2 * (state.likelihood.variance(rows) + rows.tie_variance)
    is_near |= state.elbo + state.likelihood.cost + rows.cost.sum() < _without_curve(rows)
    hugging = float(wrong @ is_near / wrong.sum())
    return state.elbo - hugging**2 * wrong.sum() * rows.y.shape[1] * np.log(WIDE)


def _at_own_level(state: State) -> State:
    level = state.rows.Y[:, 0] - state.posterior.leave_one_out().residual[:, 0]
    return replace(state, rows=replace(state.rows, level=level))


def _without_curve(rows: Rows) -> float:
    """The log likelihood of the readings under a histogram of each output, which ignores X."""
    rows = rows[np.isin(rows.regime, (ORDINARY, EMPTY_END))]
    total = float(Outliers().log_uniform(rows).sum())
    for y, middle, width in zip(rows.y.T, rows.scaling.y_middle, rows.scaling.y_range, strict=True):
        counts = np.histogram(y, _BINS, (middle - width / 2, middle + width / 2))[0]
        evidence = gammaln(counts + 1).sum() + gammaln(_BINS) - gammaln(counts.sum() + _BINS)
        total += max(evidence + counts.sum() * np.log(_BINS), 0)
    return total


def flip_indicators(state: State) -> State:
    """Flip the indicators that the other readings speak against.

    q3 cannot: a lone outlier bends the curve and so vouches for itself, and a reading where the
    curve is unsure is never admitted.
    """
    rows, likelihood, old = state.rows, state.likelihood, state.q3.probability
    others = state.posterior.leave_one_out()
    odds = np.subtract(*likelihood.log_densities(rows, others.error, others.doubt))
    gain = np.where(old > 0.5, -odds, odds) * ~(rows.excluded | rows.confirmed)
    if rows.X.shape[1] == 1:  # an outlier makes its neighbours look wrong too
        gain[(old > 0.5) & (gain < maximum_filter1d(gain * (old > 0.5), 5))] = 0
    flipped = np.flatnonzero(gain > 0.5)
    flipped = flipped[np.argsort(-gain[flipped])]
    for share in (1, 0.3, 0.05) if len(flipped) else ():
        chosen = flipped[: int(np.ceil(share * len(flipped)))]
        probability, error = old.copy(), state.error.copy()
        probability[chosen] = odds[chosen] > 0
        error[chosen] = (
            others.error[chosen] / (1 + others.doubt / likelihood.variance(rows))[chosen]
        )
        q3 = likelihood.assign(rows, error, probability=probability)
        trial = update_share(State.solved(rows, state.backend, likelihood, q3))
        if trial.elbo > state.elbo or len(chosen) == 1:
            return trial
    return state


def change_family(state: State) -> State:
    """The best of the other shapes for the inliers and the wide outliers."""
    trials = []
    for family in REAL_FAMILIES:
        if family != state.likelihood.family:
            trial = replace(state, likelihood=replace(state.likelihood, family=family))
            for _ in range(3):
                trial = update_noise(update_share(update_indicators(trial)))
                if trial.elbo < state.elbo - 10 - 0.1 * len(state.rows):
                    break
            trials.append(trial)
    return update_curve(max(trials, key=by_elbo))


def vary_noise(state: State, must_vary: bool = False) -> State:
    """Let the noise follow the input, or the curve's level, that suits it best; or be constant."""
    rows, noise = state.rows, state.likelihood.noise
    is_inlier = state.q3.probability > 0.5
    if is_inlier.sum() < 3 * _KNOTS:
        return state
    state, doubt = _at_own_level(state), state.posterior.leave_one_out().doubt
    constant = replace(noise, logs=np.array([np.median(noise.logs)]), knots=np.zeros(1), occam=0.0)
    shapes = [constant] if noise.varies and not must_vary else []
    for covariate in range(LEVEL, rows.X.shape[1]):
        values = (state.rows.level if covariate == LEVEL else rows.X[:, covariate])[is_inlier]
        knots = _knots(values)
        if covariate == LEVEL:  # levels that the curve cannot tell apart share a knot
            knots = knots[np.diff(knots, prepend=-np.inf) > np.median(doubt) ** 0.5]
        if len(knots) > 1:
            logs = np.full(len(knots), constant.logs[0])
            shapes.append(replace(constant, logs=logs, knots=knots, covariate=covariate))
    trials = [_fit_noise(state, shape, 2) for shape in shapes]
    if not trials:
        return state
    best = max(trials, key=by_elbo)
    if best.elbo < state.elbo - _VARYING_COST and not must_vary:
        return state
    for _ in range(2):
        best = _fit_noise(update_indicators(best), best.likelihood.noise, 2)
    return update_curve(best)


def _knots(values: Array) -> Array:
    """Spaced half by rank and half by value, so that a long tail gets knots of its own."""
    values = np.sort(values)
    places = np.linspace(0, 1, len(values)) + (values - values[0]) / (np.ptp(values) or 1)
    return np.unique(np.interp(np.linspace(0, places[-1], _KNOTS), places, values))


def _fit_noise(state: State, noise: Noise, steps: int) -> State:
    """Fisher scoring on the knots' values, with Laplace's approximation for their Occam factor."""
    rows, q3, count = state.rows, state.q3, len(noise.logs)
    design, precision = noise.design(rows.X, rows.level)[:count], noise.precision()[:count, :count]
    information = rows.y.shape[1] / 2 * (design * q3.counts) @ design.T
    curvature = information + precision + 1e-9 * np.eye(count)
    # The overall size is fitted in a constant noise too, and costs nothing here.
    occam = (np.linalg.slogdet(curvature)[1] - np.log(information.sum() + 1e-9)) / 2
    likelihood = replace(state.likelihood, noise=replace(noise, occam=float(occam) + _VARYING_COST))
    for _ in range(steps):
        slope = likelihood.noise_gradient(rows, q3, state.error)[:count]
        logs = likelihood.noise.logs + np.linalg.solve(curvature, slope).clip(-1.5, 1.5)
        logs = logs.clip(*noise.bounds()[:count].T)
        likelihood = replace(likelihood, noise=replace(likelihood.noise, logs=logs))
    return replace(state, likelihood=likelihood)


def move_ends(state: State) -> State:
    """Put the curve's ends where the readings stop speaking for it; beyond are only outliers.

    With one inlier share for all x, the curve would have to thread through those outliers.
    """
    rows, likelihood = state.rows, state.likelihood
    outliers = likelihood.family.outliers
    assert outliers is not None
    others = state.posterior.leave_one_out()
    right, wrong = likelihood.log_densities(rows, others.error, others.doubt)
    gain = np.logaddexp(right, wrong) - outliers.log_uniform(rows) + rows.log_jacobian
    gain[rows.excluded & (rows.regime != EMPTY_END)] = 0
    low, high = _best_stretch(rows, gain)
    moved = rows.with_support(low, high)
    if np.array_equal(moved.regime, rows.regime):
        return state
    is_new = rows.excluded & ~moved.excluded
    probability = np.where(is_new, right > wrong, state.q3.probability)
    q3 = likelihood.assign(moved, state.error * ~is_new, probability=probability)
    trial = State.solved(moved, state.backend, likelihood.update_share(q3), q3)
    return update_curve(update_indicators(trial))


def _best_stretch(rows: Rows, gain: Array) -> tuple[float, float]:
    """The stretch around the middle of the total gain that has the most, less the ends' price."""
    x, totals = rows.X[:, 0], np.append(0, np.cumsum(gain))
    price = np.full(len(totals), np.log(len(x)))
    price[1:-1][np.diff(x) == 0], price[[0, -1]] = np.inf, 0
    middle = int(np.searchsorted(np.cumsum(gain.clip(0)), gain.clip(0).sum() / 2))
    first = (totals + price)[: middle + 1].argmin()
    last = middle + (totals - price)[middle + 1 :].argmax()
    return x[first], x[last]


def reselect_inducing(state: State) -> State:
    """Choose the inducing inputs anew, if the old ones cost the ELBO something."""
    backend, posterior = state.backend, state.posterior
    if not (isinstance(backend, Inducing) and isinstance(posterior, InducingPosterior)):
        return state
    if backend.moves or posterior.sparsity_loss < 3 * SPARSITY_TOLERANCE:
        return state
    weights = state.weights + 0.01 / state.likelihood.variance(state.rows)
    chosen = Inducing.chosen(backend.kernel, backend.X, weights, backend.limit)
    return max(state, State.solved(state.rows, chosen, state.likelihood, state.q3), key=by_elbo)


def rescale_outputs(state: State) -> State:
    """Give each of several outputs its own noise, by rescaling them so that one σ serves all."""
    rows, weights = state.rows, state.weights
    squares = np.square(state.posterior.residual) + state.posterior.variance[:, None]
    ratios = np.sqrt(weights @ squares / (weights @ state.error))
    scaling = replace(rows.scaling, y_scale=rows.scaling.y_scale * ratios.clip(0.1, 10))
    return State.solved(replace(rows, scaling=scaling), state.backend, state.likelihood, state.q3)
