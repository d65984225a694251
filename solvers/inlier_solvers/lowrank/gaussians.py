"""Many small Gaussians at once, with symmetric matrices packed as their upper triangles.

Packing turns sums over a table's entries into matrix products.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from inlier_solvers.core.arrays import Floats as Array

BATCH_ENTRIES = 2**17
LARGE = 24  # from this size on, unpacked matrices are faster to invert and to map


def batches(count: int, size: int) -> Iterator[slice]:
    """Runs of rows whose (size, size) matrices fit the cache."""
    step = max(16, BATCH_ENTRIES // max(size, 1) ** 2)
    return (slice(start, start + step) for start in range(0, count, step))


@cache
def triangle(size: int) -> tuple[Array, Array]:
    """Row and column of each packed position. The first `size` positions are row 0."""
    rows, columns = np.triu_indices(size)
    return rows, columns


@cache
def positions(size: int) -> Array:
    """The packed position of each matrix element: `packed[..., positions(size)]` unpacks."""
    rows, columns = triangle(size)
    index = np.empty((size, size), dtype=np.intp)
    index[rows, columns] = index[columns, rows] = np.arange(len(rows))
    return index


@cache
def multiplicity(size: int) -> Array:
    """How often each packed element occurs: tr(AB) = Σ multiplicity · a · b."""
    rows, columns = triangle(size)
    return np.where(rows == columns, 1, 2).astype(np.float32)


@dataclass(frozen=True)
class Gaussians:
    """Independent Gaussian rows: `mean` (m, k), packed `covariance`, and Σ ln det covariance."""

    mean: Array
    covariance: Array
    log_det: float

    @property
    def size(self) -> int:
        return self.mean.shape[1]

    def outer(self, which: slice) -> Array:
        """Packed μμ' of some rows."""
        rows, columns = triangle(self.size)
        mean = np.ascontiguousarray(self.mean[which].T, dtype=self.covariance.dtype)
        return (mean[rows] * mean[columns]).T

    def second_moment(self, which: slice) -> Array:
        """Packed E[xx'] of some rows."""
        return self.outer(which) + self.covariance[which]

    @cached_property
    def total_covariance(self) -> Array:
        return self.covariance.sum(axis=0, dtype=float)[positions(self.size)]

    def mapped(self, matrix: Array, log_det: float) -> "Gaussians":
        """The rows x @ matrix, whose summed log determinant the caller knows."""
        if self.size >= LARGE:
            return Gaussians(self.mean @ matrix, self._mapped_covariance(matrix), log_det)
        (old_row, old_column), (row, column) = triangle(self.size), triangle(matrix.shape[1])
        first, second = matrix[old_row], matrix[old_column]
        packed_map = first[:, row] * second[:, column] + second[:, row] * first[:, column]
        packed_map *= multiplicity(self.size)[:, None] / 2
        covariance = self.covariance @ packed_map.astype(self.covariance.dtype)
        return Gaussians(self.mean @ matrix, covariance, log_det)

    def _mapped_covariance(self, matrix: Array) -> Array:
        matrix, (rows, columns) = matrix.astype(self.covariance.dtype), triangle(matrix.shape[1])
        packed, turned = np.empty((len(self.mean), len(rows)), matrix.dtype), matrix.T.copy()
        for batch in batches(len(packed), self.size):
            full = turned @ self.covariance[batch].take(positions(self.size), axis=1) @ matrix
            packed[batch] = full.reshape(len(full), -1).take(rows * len(turned) + columns, axis=1)
        return packed


def from_natural(
    precision: Array, prior_precision: Array, shift: Array, log_dets: Array | None = None
) -> Gaussians:
    """Rows with covariance (precision + diag(prior_precision))⁻¹ and mean covariance @ shift.

    `log_dets`, if given, receives each row's ln det covariance.
    """
    count, size = shift.shape
    mean, covariance = np.empty((count, size)), np.empty_like(precision)
    log_dets = np.empty(count) if log_dets is None else log_dets
    for batch in batches(count, size):
        solve = _by_cholesky if size >= LARGE else _by_elimination
        parts = precision[batch], prior_precision, shift[batch]
        try:
            mean[batch], covariance[batch], log_dets[batch] = solve(*parts)
        except np.linalg.LinAlgError:  # rounding has left a matrix indefinite
            mean[batch], covariance[batch], log_dets[batch] = _by_elimination(*parts)
    return Gaussians(mean, covariance, float(log_dets.sum()))


def _by_cholesky(precision: Array, prior: Array, shift: Array) -> tuple[Array, Array, Array]:
    size, (rows, columns) = len(prior), triangle(len(prior))
    root = np.linalg.cholesky(precision.take(positions(size), axis=1) + np.diag(prior))
    log_dets = -2 * np.log(root.diagonal(axis1=1, axis2=2)).sum(axis=1)
    _invert_lower(root)
    inverse = np.ascontiguousarray(root.mT) @ root
    packed = inverse.reshape(len(inverse), -1).take(rows * size + columns, axis=1)
    return (inverse @ shift[..., None])[..., 0], packed, log_dets


def _invert_lower(matrices: Array) -> None:
    """Invert (m, k, k) lower triangular matrices in place, half by half."""
    half = matrices.shape[1] // 2
    if half == 0:
        np.reciprocal(matrices, out=matrices)
        return
    upper, lower = matrices[:, :half, :half], matrices[:, half:, half:]
    _invert_lower(upper)
    _invert_lower(lower)
    matrices[:, half:, :half] = -(lower @ (matrices[:, half:, :half] @ upper))


def _by_elimination(precision: Array, prior: Array, shift: Array) -> tuple[Array, Array, Array]:
    size = len(prior)
    matrices = precision.T[positions(size)].astype(float, order="C")
    matrices[np.arange(size), np.arange(size)] += prior[:, None]
    log_dets = -_invert(matrices, prior)
    mean = np.einsum("ijm,jm->mi", matrices, np.ascontiguousarray(shift.T))
    return mean, matrices[triangle(size)].T, log_dets


def _invert(matrices: Array, least_pivot: Array) -> Array:
    """Invert (k, k, m) positive definite matrices in place; returns ln det of the originals.

    For small k, Gauss-Jordan along the last axis is faster than m calls to LAPACK. In exact
    arithmetic no pivot is below the prior precision, so that limit only undoes rounding.
    """
    log_det, product = np.zeros(matrices.shape[2]), np.empty_like(matrices)
    for index, least in enumerate(least_pivot):
        pivot = np.maximum(matrices[index, index], least)
        log_det += np.log(pivot)
        column = matrices[:, index].copy()
        matrices[:, index] = 0.0
        matrices[index, index] = 1.0
        row = matrices[index] / pivot
        matrices -= np.multiply(column[:, None], row, out=product)
        matrices[index] = row
    return log_det
