"""The Kalman filter and smoother (Durbin and Koopman 2012, chapter 4).

A reading is the first entry of the state, plus noise of precision `weights[i]`, which may be 0.
The move to reading i adds `gains[i]` times its kind's covariance. The `columns` (n, C) of readings
share all covariances, so that outputs and regressors pass through together.
"""

from typing import NamedTuple

import numpy as np

from inlier_solvers.chains.compiler import compiled, helper
from inlier_solvers.chains.matern import SIZE, Steps
from inlier_solvers.core.arrays import Array


class Smoothed(NamedTuple):
    residuals: Array  # the readings less their posterior means, (n, C)
    variance: Array
    others: Array  # 1 − weight · variance, computed without cancelling
    by_transition: Array  # the gradients of the log evidence in each kind's A and Q,
    by_added: Array
    by_log_gain: Array  # and in the log of each move's gain


@helper
def _sandwich(left: Array, matrix: Array, work: Array) -> None:
    """matrix ← left · matrix · leftᵀ."""
    for i in range(SIZE):
        for j in range(SIZE):
            work[i, j] = left[i, 0] * matrix[0, j] + left[i, 1] * matrix[1, j]
            work[i, j] += left[i, 2] * matrix[2, j]
    for i in range(SIZE):
        for j in range(i + 1):
            total = work[i, 0] * left[j, 0] + work[i, 1] * left[j, 1] + work[i, 2] * left[j, 2]
            matrix[i, j] = matrix[j, i] = total


@helper
def _multiply(matrix: Array, vectors: Array) -> None:
    """vectors ← matrix · vectors, for (SIZE, C) vectors."""
    (a, b, c), (d, e, f), (g, h, k) = matrix[0], matrix[1], matrix[2]
    for column in range(vectors.shape[1]):
        x, y, z = vectors[0, column], vectors[1, column], vectors[2, column]
        vectors[0, column] = a * x + b * y + c * z
        vectors[1, column] = d * x + e * y + f * z
        vectors[2, column] = g * x + h * y + k * z


@helper
def _predict(steps: Steps, i: int, gain: float, means: Array, cov: Array, work: Array) -> None:
    """a ← A a, and P ← A P Aᵀ + Q."""
    kind = steps.kinds[i]
    _multiply(steps.transitions[kind], means)
    _sandwich(steps.transitions[kind], cov, work)
    for j in range(SIZE):
        for k in range(SIZE):
            cov[j, k] += gain * steps.added[kind, j, k]


@helper
def _condition(readings: Array, weight: float, means: Array, cov: Array, errors: Array) -> float:
    """v = y − a₀, a ← a + K v and P ← P − K F Kᵀ. Returns 1 / (1 + w P₀₀), which is 1 / (w F)."""
    shrink = 1 / (1 + weight * cov[0, 0])
    for j in range(1, SIZE):
        for k in range(1, SIZE):
            cov[j, k] -= weight * shrink * cov[0, j] * cov[0, k]
    for j in range(SIZE):
        cov[0, j] = cov[j, 0] = shrink * cov[0, j]
    first, second, third = weight * cov[0, 0], weight * cov[0, 1], weight * cov[0, 2]
    for column in range(len(readings)):
        errors[column] = error = readings[column] - means[0, column]
        means[0, column] += first * error
        means[1, column] += second * error
        means[2, column] += third * error
    return shrink


@compiled
def _filter(
    steps: Steps, gains: Array, weights: Array, columns: Array, keep_means: bool
) -> tuple[Array, Array, Array, Array]:
    """The innovations, the shrinkage, and the filtered covariances and means."""
    size, count = columns.shape
    errors, shrinks = np.empty((size, count)), np.empty(size)
    covs, kept = np.empty((size, SIZE, SIZE)), np.empty((size * keep_means, SIZE, count))
    means, cov, work = np.zeros((SIZE, count)), np.zeros((SIZE, SIZE)), np.zeros((SIZE, SIZE))
    for i in range(size):
        _predict(steps, i, gains[i], means, cov, work)
        shrinks[i] = _condition(columns[i], weights[i], means, cov, errors[i])
        for j in range(SIZE):
            for k in range(SIZE):
                covs[i, j, k] = cov[j, k]
            for column in range(count * keep_means):
                kept[i, j, column] = means[j, column]
    return errors, shrinks, covs, kept


def whiten(steps: Steps, gains: Array, weights: Array, columns: Array) -> tuple[Array, float]:
    """The innovations in standard deviations, and log |I + W K| for the prior covariance K."""
    errors, shrinks, _, _ = _filter(steps, gains, weights, columns, False)
    errors *= np.sqrt(weights * shrinks)[:, None]
    return errors, -float(np.log(shrinks).sum())


def smooth(
    steps: Steps, gains: Array, weights: Array, columns: Array, outputs: int = 0
) -> tuple[Smoothed, float]:
    """The posterior at each reading, and its log evidence, less the terms in the weights alone.

    The gradients are left at 0 unless `outputs` says how many of the columns are outputs. Any
    others are a root of the covariance of regressors that have been integrated out.
    """
    errors, shrinks, covs, means = _filter(steps, gains, weights, columns, outputs > 0)
    misfit = np.einsum("i,ij,ij->", weights * shrinks, errors, errors)
    evidence = float(columns.shape[1] * np.log(shrinks).sum() - misfit) / 2
    return _smooth(steps, gains, weights, errors, shrinks, covs, means, outputs), evidence


@compiled
def _smooth(
    steps: Steps,
    gains: Array,
    weights: Array,
    errors: Array,
    shrinks: Array,
    covs: Array,
    means: Array,
    outputs: int,
) -> Smoothed:
    """The backward recursion for r and N (section 4.4). It overwrites `errors`."""
    size, count = errors.shape
    by_kind = np.zeros((2, len(steps.added), SIZE, SIZE))
    result = Smoothed(
        errors, np.empty(size), np.empty(size), by_kind[0], by_kind[1], np.zeros(size)
    )
    pulls, squares = np.zeros((SIZE, count)), np.zeros((3, SIZE, SIZE))
    stiffness, back, work = squares[0], squares[1], squares[2]
    for i in range(size - 1, -1, -1):
        weight, shrink, cross = weights[i], shrinks[i], covs[i, 0]
        learnt = 0.0
        for j in range(SIZE):
            for k in range(SIZE):
                learnt += cross[j] * stiffness[j, k] * cross[k]
        result.variance[i] = max(cross[0] - learnt, 0.0)
        result.others[i] = shrink + weight * learnt

        # r ← r + e₀ u, and N ← Lᵀ N L + e₀ e₀ᵀ / F, with L = I − K e₀ᵀ.
        first, second, third = cross
        for column in range(count):
            pulled = first * pulls[0, column] + second * pulls[1, column] + third * pulls[2, column]
            errors[i, column] = residual = shrink * errors[i, column] - pulled
            pulls[0, column] += weight * residual
        for j in range(SIZE):
            for k in range(SIZE):
                back[j, k] = (j == k) - (j == 0) * weight * cross[k]
        back[0, 0] = shrink
        _sandwich(back, stiffness, work)
        stiffness[0, 0] += weight * shrink

        if outputs:
            _add_score(steps, i, gains[i], pulls, stiffness, outputs, covs, means, result, work)
        _multiply(steps.transitions[steps.kinds[i]].T, pulls)
        _sandwich(steps.transitions[steps.kinds[i]].T, stiffness, work)
    return result


@helper
def _add_score(
    steps: Steps,
    i: int,
    gain: float,
    pulls: Array,
    stiffness: Array,
    outputs: int,
    covs: Array,
    means: Array,
    result: Smoothed,
    excess: Array,
) -> None:
    """With G = r rᵀ − N: ∂/∂Q = G / 2 and ∂/∂A = r aᵀ + G A P (Koopman and Shephard 1992)."""
    kind, before = steps.kinds[i], max(i - 1, 0)
    for j in range(SIZE):
        for k in range(SIZE):
            squared = crossed = 0.0
            for column in range(pulls.shape[1]):
                squared += pulls[j, column] * pulls[k, column]
                crossed += pulls[j, column] * means[before, k, column]
            excess[j, k] = squared - outputs * stiffness[j, k]
            result.by_transition[kind, j, k] += crossed
            result.by_added[kind, j, k] += gain * excess[j, k] / 2
            result.by_log_gain[i] += gain * excess[j, k] * steps.added[kind, j, k] / 2
    for m in range(SIZE):
        for k in range(SIZE):
            carried = 0.0
            for n in range(SIZE):
                carried += steps.transitions[kind, m, n] * covs[before, n, k]
            for j in range(SIZE):
                result.by_transition[kind, j, k] += excess[j, m] * carried


def simulate(steps: Steps, gains: Array, count: int, rng: np.random.Generator) -> Array:
    """Draws from the prior at the readings, (n, count)."""
    # The entries span many powers of ten, or are all zero, so factor the correlation instead.
    spread = np.sqrt(np.einsum("nii->ni", steps.added))[..., None] + 1e-100
    correlation = steps.added / spread / spread.swapaxes(1, 2) + 1e-10 * np.eye(SIZE)
    roots = (spread * np.linalg.cholesky(correlation))[steps.kinds] * np.sqrt(gains)[:, None, None]
    return _propagate(steps, roots @ rng.standard_normal((len(gains), SIZE, count)))


@compiled
def _propagate(steps: Steps, shocks: Array) -> Array:
    size, _, count = shocks.shape
    states, draws = np.zeros((SIZE, count)), np.empty((size, count))
    for i in range(size):
        _multiply(steps.transitions[steps.kinds[i]], states)
        for column in range(count):
            for j in range(SIZE):
                states[j, column] += shocks[i, j, column]
            draws[i, column] = states[0, column]
    return draws
