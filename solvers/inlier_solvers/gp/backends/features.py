"""The sparse GP under per-point weights, in O(nm²): the paper's q1 (supplement, section 5.2).

With L = chol(Kmm) and A = L⁻¹Kmn, the curve is f = Aᵀu plus a leftover that the inducing points
cannot express, and u ~ N(0, I). A likelihood enters only through weights w, the precision of each
reading (p/σ² for the mixture). The D outputs share the kernel and the weights.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends import Marginals
from inlier_solvers.gp.kernels import Kernel

JITTER = 1e-9
_CHUNK_ENTRIES = 250_000  # features of many points are made in pieces that stay in the cache


def inverse_root(matrix: Array, floor: float) -> tuple[Array, float]:
    """R with RᵀR = (matrix + floor·I)⁻¹, and that sum's log determinant.

    `matrix` is positive semi-definite but for rounding, which the slow branch removes.
    """
    shifted = matrix.copy()
    shifted.flat[:: len(matrix) + 1] += floor
    factor, failed = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True)
    if failed:
        values, vectors = np.linalg.eigh(matrix)
        values = np.maximum(values, 0) + floor
        return (vectors / np.sqrt(values)).T, float(np.log(values).sum())
    log_determinant = 2 * float(np.log(factor.diagonal()).sum())
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0], log_determinant


@dataclass(frozen=True)
class Features:
    """n points as the basis sees them: `values` A (m, n), `leftover` k(x, x) − |a|² (n,)."""

    values: Array
    leftover: Array
    slopes: Array | None = None  # of the kernel, kept for its gradient


class Basis:
    """A kernel seen through inducing inputs (m, d).

    `affine` adds the kernel affine · (1 + x·x′) exactly, as d + 1 further features.
    """

    def __init__(self, kernel: Kernel, inducing: Array, affine: float = 0.0) -> None:
        self.kernel, self.inducing, self.affine = kernel, inducing, affine
        self.whitener = inverse_root(kernel(inducing, inducing), JITTER * kernel.variance)[0]

    def features(self, X: Array) -> Features:
        covariances, slopes = self.kernel.with_slopes(self.inducing, X)
        values = self.whitener @ covariances
        leftover = np.maximum(self.kernel.diagonal(X) - np.einsum("ij,ij->j", values, values), 0)
        if self.affine:
            values = np.vstack([values, self.affine**0.5 * np.vstack([np.ones(len(X)), X.T])])
        return Features(values, leftover, slopes)


@dataclass(frozen=True)
class Coefficients:
    """q(u) = N(mean, rootᵀ root), with `mean` (m, D). Its precision is B = I + gram."""

    mean: Array
    root: Array
    gram: Array
    log_determinant: float

    @classmethod
    def from_statistics(cls, gram: Array, projection: Array) -> "Coefficients":
        """B = I + gram and mean = B⁻¹ projection, for gram = AWAᵀ and projection = AWY (Eq. 14)."""
        root, log_determinant = inverse_root(gram, 1.0)
        return cls(root.T @ (root @ projection), root, gram, log_determinant)

    def marginals(self, features: Features) -> Marginals:
        spread = self.root @ features.values
        variance = np.einsum("ij,ij->j", spread, spread) + features.leftover
        return Marginals(features.values.T @ self.mean, variance)

    def divergence(self) -> float:
        """KL(q(u) ‖ N(0, I)), summed over the outputs."""
        size, outputs = self.mean.shape
        trace = np.einsum("ij,ij->", self.root, self.root)
        spread = outputs * (trace - size + self.log_determinant)
        return 0.5 * float(spread + np.vdot(self.mean, self.mean))


def statistics(features: Features, weights: Array, Y: Array) -> tuple[Array, Array]:
    """AWAᵀ (m, m) and AWY (m, D): all that q(u) needs to know of the readings Y (n, D)."""
    # A weight of 1e-300 changes nothing, but its subnormal products are a hundred times slower.
    root_weights = np.sqrt(weights + 1e-60)
    weighted = features.values * root_weights
    return weighted @ weighted.T, weighted @ (Y * root_weights[:, None])


def solve(features: Features, weights: Array, Y: Array) -> Coefficients:
    """The best q(u) for these weights."""
    return Coefficients.from_statistics(*statistics(features, weights, Y))


def expected_error(Y: Array, mean: Array, variance: Array | float) -> Array:
    """e = E(y − f)² under q(f), averaged over the outputs, (n,) (Eq. 15)."""
    residual = Y - mean
    if Y.shape[1] == 1:
        return np.square(residual[:, 0]) + variance
    return np.einsum("ij,ij->i", residual, residual) / Y.shape[1] + variance


@dataclass(frozen=True)
class SparseCurve:
    """A fitted q(f), in scaled units."""

    basis: Basis
    coefficients: Coefficients

    @property
    def kernel(self) -> Kernel:
        return self.basis.kernel

    def predict(self, X: Array) -> Marginals:
        mean, variance = np.empty((len(X), self.coefficients.mean.shape[1])), np.empty(len(X))
        size = max(_CHUNK_ENTRIES // len(self.basis.inducing), 1000)
        for first in range(0, len(X), size):
            rows = slice(first, first + size)
            features = self.basis.features(X[rows])
            mean[rows], variance[rows] = self.coefficients.marginals(features)
        return Marginals(mean, variance)

    def covariance(self, X: Array) -> Array:
        values = self.basis.features(X).values
        explained, spread = values[: len(self.basis.inducing)], self.coefficients.root @ values
        return self.basis.kernel(X, X) - explained.T @ explained + spread.T @ spread

    def sample(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        """Joint draws of f, (count, len(X), D). It forms a len(X)² matrix: meant for a grid."""
        variances, directions = np.linalg.eigh(self.covariance(X))
        draws = rng.standard_normal((count, len(X), self.coefficients.mean.shape[1]))
        root = directions * np.sqrt(np.maximum(variances, 0))
        return self.predict(X).mean + root @ draws
