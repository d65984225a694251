"""The Kalman filter's recursions over a whole series at once, with no loop over the readings.

Small matrices hold their own axes first and the position in the series last, (k, k, n), so that
every operation runs over long rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from inlier_solvers.core.arrays import Array


class Steps(NamedTuple):
    """Each takes a covariance P to A (I + PJ)⁻¹ P Aᵀ + Q: readings of precision J, then a move."""

    transition: Array
    added: Array
    precision: Array

    def part(self, where: slice) -> "Steps":
        return Steps(*(field[..., where] for field in self))


def product(left: Array, right: Array) -> Array:
    return np.einsum("ij...,jk...->ik...", left, right)


def predicted_covariances(first: Array, steps: Steps) -> Array:
    """The Riccati recursion from `first` (k, k, 1) through n steps, (k, k, n + 1).

    Two steps join into one of the same form (Särkkä and García-Fernández 2021), so every other
    covariance comes from a series half as long. Unlike a Cholesky factor of the precision, this
    stays finite for a gap of zero or a weight of zero.
    """
    count = steps.added.shape[-1]
    if count == 0:
        return first
    covariances = np.empty((*first.shape[:2], count + 1))
    pairs = _join(steps.part(slice(0, count - 1, 2)), steps.part(slice(1, None, 2)))
    covariances[..., 0::2] = predicted_covariances(first, pairs)
    before, odd = covariances[..., 0:count:2], steps.part(slice(0, None, 2))
    covariances[..., 1::2] = _moved(product(_damping(before, odd.precision), before), odd)
    return covariances


class LinearRecursion:
    """xᵢ₊₁ = Mᵢ xᵢ + bᵢ₊₁ as a banded triangular system. `inputs` b are (columns, n + 1, k)."""

    def __init__(self, matrices: Array) -> None:
        size, _, count = matrices.shape
        bands = np.zeros((count + 1, size, 2 * size))
        for column in range(size):
            bands[:-1, column, size - column : 2 * size - column] = -matrices[:, column].T
        self._bands = bands.reshape(-1, 2 * size).T

    def forward(self, inputs: Array) -> Array:
        """From x₀ = b₀."""
        return self._solve(inputs, "N")

    def backward(self, inputs: Array) -> Array:
        """The adjoint, xᵢ = Mᵢᵀ xᵢ₊₁ + bᵢ, from xₙ = bₙ."""
        return self._solve(inputs, "T")

    def _solve(self, inputs: Array, transposed: str) -> Array:
        columns = inputs.reshape(len(inputs), -1).T
        solved = lapack.dtbtrs(self._bands, columns, "L", transposed, "U", overwrite_b=True)[0]
        return solved.T.reshape(inputs.shape)


def _join(first: Steps, second: Steps) -> Steps:
    damping = _damping(first.added, second.precision)
    carried = product(damping, first.transition)
    precision = product(first.transition.swapaxes(0, 1), product(second.precision, carried))
    return Steps(
        product(second.transition, carried),
        _moved(product(damping, first.added), second),
        precision + first.precision,
    )


def _moved(covariance: Array, steps: Steps) -> Array:
    moved = product(steps.transition, covariance)
    return product(moved, steps.transition.swapaxes(0, 1)) + steps.added


def _damping(covariance: Array, precision: Array) -> Array:
    """(I + PJ)⁻¹ by Gauss–Jordan elimination.

    Cofactors would lose most digits when one reading is far more precise than the prior.
    """
    matrix = product(covariance, precision)
    for i in range(len(matrix)):
        matrix[i, i] += 1
    for k, pivot_row in enumerate(matrix):
        pivot = pivot_row[k].copy()
        pivot_row[k] = 1
        pivot_row /= pivot
        for i, row in enumerate(matrix):
            if i != k:
                factor = row[k].copy()
                row[k] = 0
                row -= factor * pivot_row
    return matrix
