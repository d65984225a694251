"""From the last state of a search to the answer: a curve that is a mean, and an honest band."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends import Curve
from inlier_solvers.gp.backends.features import Coefficients, SparseCurve
from inlier_solvers.gp.backends.inducing import InducingPosterior
from inlier_solvers.gp.inference import State, update_noise
from inlier_solvers.gp.likelihoods import Inliers, Likelihood
from inlier_solvers.gp.problem import Problem, Rows
from inlier_solvers.gp.snapshot import Ending, Snapshot, last_phase, unsorted


def least_squares(state: State, solve: Callable[[State], State]) -> State:
    """With the verdicts held, refit under plain Gaussian noise. `solve` must update q1.

    Heavy tails and ties make for fair verdicts, but their curve leans to the commonest value and
    their σ is no standard deviation. Least squares gives the mean whatever the noise's shape.
    """
    rows, likelihood = state.rows, state.likelihood
    is_plain = likelihood.family.inliers.is_gaussian and not np.any(rows.tie_variance)
    if is_plain or likelihood.family.outliers is None:
        return state
    rows = rows.without_ties()
    family = likelihood.family._replace(inliers=Inliers())
    plain = replace(likelihood, family=family, noise=replace(likelihood.noise, floor=0.0))
    plain = replace(plain, noise=plain.noise.scaled(likelihood.noise.typical / plain.noise.typical))
    q3 = plain.assign(rows, state.error, probability=(state.q3.probability > 0.5).astype(float))
    return solve(update_noise(replace(state, rows=rows, likelihood=plain, q3=q3)))


def answer(problem: Problem, state: State, refit: State, start: int, converged: bool) -> Snapshot:
    """The verdicts and the ELBO are those of `state`; the curve and the noise those of `refit`."""
    rows, likelihood, curve = state.rows, state.likelihood, refit.posterior.curve
    if isinstance(refit.posterior, InducingPosterior) and likelihood.family.outliers:
        precision = site_precision(refit.likelihood, refit.rows, *refit.posterior.leave_one_out())
        values = refit.posterior.backend.features.values
        curve = widened(refit.posterior.curve, (values * precision) @ values.T)
    snapshot = Snapshot.of(problem, state, last_phase(converged), start=start, converged=converged)
    model = replace(snapshot.model, curve=curve, noise=refit.likelihood.noise)
    probability = model.judge(rows, *_marginals(curve, refit))
    return replace(
        snapshot,
        model=model,
        inlier_probability=unsorted(rows, probability),
        outlier_score=unsorted(rows, leave_one_out_score(refit)),
        ending=Ending.of(state, refit),
    )


def leave_one_out_score(state: State) -> Array:
    residual, doubt = state.posterior.leave_one_out()
    return outlier_score(residual, state.likelihood.variance(state.rows) + doubt)


def outlier_score(residual: Array, variance: Array) -> Array:
    """Residuals in standard deviations; of several outputs, the largest."""
    largest = np.take_along_axis(residual, np.abs(residual).argmax(axis=1)[:, None], axis=1)
    return largest[:, 0] / np.sqrt(variance)


def site_precision(likelihood: Likelihood, rows: Rows, residual: Array, doubt: Array) -> Array:
    """The precision that each reading really adds, by expectation propagation (Minka 2001).

    q1 takes the indicators as known, so its band is too narrow when many are in doubt. A reading
    at the edge of the band adds nothing, or less. The arguments come from the other readings.
    """
    error = np.square(residual).mean(axis=1)
    inlier = likelihood.assign(rows, error, doubt).probability
    total = likelihood.variance(rows) + doubt
    curvature = inlier / total * (1 - (1 - inlier) * error / total)
    curvature = np.maximum(curvature, -0.1 / (doubt + 1e-300))  # no reading may undo its neighbours
    return curvature / np.maximum(1 - curvature * doubt, 1e-12)


def widened(curve: SparseCurve, gram: Array) -> SparseCurve:
    """The same mean, with the precision I + gram, kept between the prior's and the old one."""
    # In the basis that whitens the old posterior, each eigenvalue is a ratio of precisions.
    old: Coefficients = curve.coefficients
    prior = old.root @ old.root.T
    ratios, directions = np.linalg.eigh(old.root @ gram @ old.root.T + prior)
    floor = np.maximum(np.einsum("ij,ij->j", directions, prior @ directions), 0.1)
    kept = np.clip(ratios, floor, 1)
    return replace(curve, coefficients=replace(old, root=(directions / kept**0.5).T @ old.root))


def _marginals(curve: Curve, state: State) -> tuple[Array, Array]:
    if isinstance(curve, SparseCurve):
        return curve.predict(state.rows.X)
    return state.rows.Y - state.posterior.residual, state.posterior.variance
