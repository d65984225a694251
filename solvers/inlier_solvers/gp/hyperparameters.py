"""The kernel update (Eq. 21): L-BFGS on the ELBO with q1 optimised out, for either back end."""

import numpy as np
from scipy.optimize import minimize

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends.inducing import SPARSITY_TOLERANCE, Inducing, InducingPosterior
from inlier_solvers.gp.backends.state_space import StateSpace
from inlier_solvers.gp.inference import State, by_elbo

_LARGEST_STEP = 1.5  # in any log parameter, along one axis of the search


def parameters(state: State) -> Array:
    return np.append(state.likelihood.noise.parameters, state.backend.parameters)


def state_at(state: State, values: Array) -> State:
    noise = state.likelihood.noise
    count = len(noise.parameters)
    likelihood = state.likelihood.with_noise(noise.with_parameters(values[:count]))
    backend = state.backend.with_parameters(values[count:])
    return State.solved(state.rows, backend, likelihood, state.q3)


def gradient(state: State) -> Array:
    """Of the ELBO in `parameters`. q1 must be current."""
    by_noise = state.likelihood.noise_gradient(state.rows, state.q3, state.misfit)
    return np.append(by_noise, state.posterior.gradient() - state.backend.cost()[1])


def update_kernel(
    state: State, fixed_lengths: bool = False, tolerance: float = 0.02, fixed_noise: bool = False
) -> State:
    """A few steps on the kernel and any inducing inputs that move; in our search, on the noise too.

    The search runs along axes on which the expected curvature is 1, so that its first step is
    nearly Newton's, and a slope s promises a gain of about s²/2.
    """
    start, count = parameters(state), len(state.likelihood.noise.parameters)
    lower, upper = np.vstack([state.likelihood.noise.bounds(), state.backend.bounds()]).T
    if fixed_noise:
        lower[:count] = upper[:count] = start[:count]
    if fixed_lengths:
        # A huge variance would let the curve follow what is narrower than the length scale.
        # So would lively stretches, whose exponent comes next.
        held = state.rows.X.shape[1] + isinstance(state.backend, StateSpace)
        lengths = slice(count + 1, count + 1 + held)
        lower[lengths] = upper[lengths] = start[lengths]
        upper[count] = max(start[count], 2.0)
    axes, units = _axes(state, lower < upper)
    size, best = len(axes), state

    def cost(point: Array) -> tuple[float, Array]:
        nonlocal best
        wanted = start + np.append(axes @ point[:size], units * point[size:])
        values = wanted.clip(lower, upper)
        trial = state_at(state, values) if point.any() else state
        best = trial if trial.elbo > best.elbo else best
        slope = gradient(trial)
        slope[(values != wanted) | np.where(slope < 0, values <= lower, values >= upper)] = 0
        return state.elbo - trial.elbo, -np.append(slope[:size] @ axes, slope[size:] * units)

    least, at_start = (tolerance / 2) ** 0.5, cost(np.zeros(len(start)))
    if np.abs(at_start[1]).max() <= least:  # setting SciPy up would take longer than this check
        return state
    reach = _LARGEST_STEP / np.maximum(np.abs(axes).max(axis=0), 1e-3)
    reach = np.append(reach, np.full(len(units), 10.0))
    steps = 2 + size // 2 + 3 * (len(units) > 0)
    options = {"maxiter": steps, "maxfun": 2 * steps, "maxls": 4, "gtol": least}
    bounds = np.column_stack([-reach, reach])

    def known_or_cost(point: Array) -> tuple[float, Array]:
        return cost(point) if point.any() else at_start

    minimize(known_or_cost, 0 * start, (), "L-BFGS-B", True, bounds=bounds, options=options)
    return best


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


def _axes(state: State, is_free: Array) -> tuple[Array, Array]:
    """Columns that whiten the expected curvature, and the unit of each moving inducing input."""
    rows, noise, backend = state.rows, state.likelihood.noise, state.backend
    design, weights = noise.design(rows.X, rows.level), state.weights
    # A reading that the curve follows closely says little about the noise.
    followed = np.minimum(weights * state.posterior.marginals.variance, 1)
    learnt = 1 - rows.known_variance / state.likelihood.variance(rows)
    informative = state.q3.counts * np.square((1 - followed) * learnt)
    of_noise = (design * informative) @ design.T / 2 + noise.precision()
    of_prior, count = backend.curvature(state.freedom), len(of_noise)
    curvature = np.zeros((count + len(of_prior),) * 2)
    curvature[:count, :count], curvature[count:, count:] = of_noise, of_prior
    curvature *= rows.y.shape[1]
    at = np.flatnonzero(is_free[: len(curvature)])
    free = at[:, None], at
    axes, block = np.zeros_like(curvature), curvature[free]
    axes[free] = np.linalg.inv(np.linalg.cholesky(block + 0.25 * np.eye(len(block)))).T
    if isinstance(backend, Inducing) and backend.moves:
        return axes, np.tile(0.3 * backend.kernel.length_scales, len(backend.basis.inducing))
    return axes, np.empty(0)
