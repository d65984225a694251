"""A first state, from a guess at the inliers and the noise."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends import Backend
from inlier_solvers.gp.backends.inducing import Inducing
from inlier_solvers.gp.backends.state_space import StateSpace, Timeline
from inlier_solvers.gp.families import FAMILIES, STATED, Family
from inlier_solvers.gp.inference import State, update_noise
from inlier_solvers.gp.kernels import Kernel
from inlier_solvers.gp.likelihoods import Likelihood
from inlier_solvers.gp.noise import Noise
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.rows import NO_READING, Rows

LENGTHS = (0.3, 1.0)  # in units of the inputs' spread
_CROWDED_COST = 15.0  # nats, at the least
_BINS = 12


def first_limit(rows: Rows) -> int:
    """Of inducing inputs, while starts are compared."""
    return 64 if rows.X.shape[1] == 1 else 128


def crowded(rows: Rows) -> Family:
    """The paper's family, as a rival to ours.

    Its narrow outliers can pass off any misfit as their own, and fit a flat histogram of y with no
    curve at all. So it pays in advance what y's own histogram gains over a Gaussian.
    """
    kept = rows[(rows.regime != NO_READING) & (rows.log_reach.max(axis=1) <= 1e-6)]
    shares = (kept.y - rows.scaling.y_middle) / rows.scaling.y_range
    cost = 0.0
    for y in shares.T if len(kept) else ():
        counts = np.bincount(((y + 0.5) * _BINS).astype(int).clip(0, _BINS - 1))
        histogram = gammaln(counts + 1).sum() + gammaln(_BINS) - gammaln(len(y) + _BINS)
        gaussian = -len(y) / 2 * (1 + np.log(2 * np.pi * max(y.var(), 1 / (12 * _BINS**2))))
        cost += max(max(histogram + len(y) * np.log(_BINS), 0) - gaussian, 0)
    return replace(FAMILIES["mixture"], cost=max(float(cost), _CROWDED_COST), is_ours=True)


def first_likelihood(
    problem: Problem, rows: Rows, variance: float, family: Family, is_chain: bool = False
) -> Likelihood:
    """With this σ² and `family`, where the user's settings leave them open."""
    fixed = problem.noise_variance
    family = family if problem.scaling.outliers is None else STATED
    if problem.likelihood != "mixture" or (problem.noise == "constant" and not is_chain):
        family = FAMILIES[problem.likelihood]
    elif problem.noise == "constant" or fixed is not None:
        family = family.without_shoulder()
    if fixed is None:
        return Likelihood(family, Noise(np.zeros(1)).scaled(variance), problem.inlier_prior)
    fixed *= float(problem.scaling.y_scale[0] / rows.scaling.y_scale[0]) ** 2
    return Likelihood(family, Noise(np.log([fixed]), is_fixed=True), problem.inlier_prior)


def begin(
    problem: Problem,
    rows: Rows,
    probability: Array,
    noise: float,
    family: Family,
    lengths: Iterable[float] = LENGTHS,
    limit: int | None = None,
) -> State:
    """The state with these inlier probabilities and σ², at the best of some length scales."""
    likelihood = first_likelihood(problem, rows, noise, family)
    q3 = likelihood.guess(rows, probability)
    likelihood, inputs = likelihood.update_share(q3), rows.X.shape[1]
    options = [np.full(inputs, length * inputs**0.5) for length in lengths]
    options = options if problem.length_scales is None else [problem.length_scales]
    backends: list[Backend]
    if problem.method == "markov":
        timeline, name = Timeline(rows.X[:, 0]), problem.kernel or "matern52"
        backends = [StateSpace(Kernel(name, 1.0, one), timeline) for one in options]
    else:
        kernels = [*map(problem.first_kernel, options), *filter(None, [problem.given_kernel])]
        weights, most = (
            (q3.multipliers + 0.01) / likelihood.variance(rows),
            limit or first_limit(rows),
        )
        backends = [
            Inducing.chosen(one, rows.X, weights, most, problem.n_inducing) for one in kernels
        ]
    states = (State.solved(rows, backend, likelihood, q3) for backend in backends)
    return max(states, key=lambda state: update_noise(state).elbo)
