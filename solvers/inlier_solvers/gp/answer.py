"""From the last state of a search to the answer: each reading's verdict, and an honest band."""

from dataclasses import replace

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.core.scales import nearest_turn
from inlier_solvers.gp.backends import Marginals
from inlier_solvers.gp.backends.features import Coefficients, SparseCurve
from inlier_solvers.gp.backends.inducing import InducingPosterior
from inlier_solvers.gp.echoes import with_echoes
from inlier_solvers.gp.inference import State
from inlier_solvers.gp.likelihoods import Likelihood
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.rows import Rows
from inlier_solvers.gp.scaling import LARGEST_VALUE, Scaling
from inlier_solvers.gp.snapshot import Ending, Snapshot, last_phase, unsorted


def answer(problem: Problem, state: State, start: int, converged: bool) -> Snapshot:
    """Under the paper's method, the band and the verdicts are those of its last update."""
    rows, likelihood, posterior = state.rows, state.likelihood, state.posterior
    snapshot = Snapshot.of(problem, state, last_phase(converged), start=start, converged=converged)
    model, others, probability = snapshot.model, posterior.leave_one_out(), None
    if problem.method != "paper" and state.faults is None:
        marginals = posterior.marginals
        if isinstance(posterior, InducingPosterior) and likelihood.family.outliers:
            features, precision = (
                posterior.backend.features,
                site_precision(likelihood, rows, others),
            )
            curve = widened(posterior.curve, (features.values * precision) @ features.values.T)
            model, marginals = replace(model, curve=curve), curve.coefficients.marginals(features)
        probability = unsorted(rows, model.judge(rows, marginals))
    probability = snapshot.inlier_probability if probability is None else probability
    is_good = probability[rows.index] >= 0.5
    model = model.calibrated(rows, posterior.marginals, is_good & ~rows.excluded)
    model = replace(model, curve=with_echoes(model.curve))
    lowest = np.where(rows.censored[:, None] < 0, np.minimum(rows.y, 0), rows.y)  # as of <0.05
    return replace(
        snapshot,
        model=model.within_limits_of(lowest[is_good]),
        inlier_probability=probability,
        outlier_score=unsorted(rows, outlier_score(likelihood, rows, others)),
        ending=Ending.of(state),
    )


def outlier_score(likelihood: Likelihood, rows: Rows, others: Marginals) -> Array:
    """Residuals in standard deviations; of several outputs, the largest.

    A bound that the curve keeps to is no distance from it.
    """
    turn = rows.scaling.turn
    residual = (rows.Y if turn is None else nearest_turn(rows.Y, others.mean, turn)) - others.mean
    if (is_off := ~rows.is_on_scale).any():
        residual[is_off] = _linearised_miss(rows.scaling, rows.y[is_off], others.mean[is_off])
    largest = np.take_along_axis(residual, np.abs(residual).argmax(axis=1)[:, None], axis=1)[:, 0]
    largest[rows.sides * largest < 0] = 0
    return largest / np.sqrt(likelihood.inflation * likelihood.variance(rows) + others.variance)


def _linearised_miss(scaling: Scaling, y: Array, f: Array) -> Array:
    """For readings that the scale cannot hold, such as negative ones under a log."""
    fitted = scaling.restored(f)
    if recording := scaling.recording:
        fitted = fitted.clip(recording.floor, recording.ceiling)
    with np.errstate(over="ignore"):
        miss = (y - fitted) * scaling.scale.slope(fitted) / scaling.y_scale
    return miss.clip(-LARGEST_VALUE, LARGEST_VALUE)


def site_precision(likelihood: Likelihood, rows: Rows, others: Marginals) -> Array:
    """The precision that each reading really adds, by expectation propagation (Minka 2001).

    q1 takes the indicators as known, so its band is too narrow when many are in doubt. A reading
    at the edge of the band adds nothing, or less, and so does a bound that the curve keeps to.
    """
    mean, doubt = others
    step = 1e-3 * np.sqrt(likelihood.variance(rows) + doubt)
    below, at, above = (
        np.logaddexp(*likelihood.log_densities(rows, Marginals(mean + shift, doubt)))
        for shift in (-step[:, None], 0, step[:, None])
    )
    curvature = (2 * at - below - above) / step**2 / mean.shape[1] * ~rows.excluded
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
