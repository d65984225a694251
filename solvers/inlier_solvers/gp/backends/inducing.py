"""The paper's back end: the curve is held at m inducing points, and a fit costs O(nm²)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends import Marginals
from inlier_solvers.gp.backends.features import JITTER, Basis, Features, SparseCurve, solve
from inlier_solvers.gp.given_kernel import GivenKernel
from inlier_solvers.gp.kernels import Kernel

SPARSITY_TOLERANCE = 0.1  # twice the nats that the ELBO may lose for want of inducing points
_CANDIDATES = 4000


@dataclass(frozen=True)
class Inducing:
    """A basis at the inputs X. If it `moves`, the inducing inputs are among the parameters.

    Otherwise they are chosen among the rows of X, and there are at most `limit`.
    """

    basis: Basis
    X: Array
    limit: int
    moves: bool = False

    @classmethod
    def chosen(
        cls, kernel: Kernel, X: Array, weights: Array, limit: int, count: int | None = None
    ) -> "Inducing":
        """With `count` inducing inputs, or as many as a somewhat shorter length scale needs."""
        tolerance = 0.0 if count else SPARSITY_TOLERANCE
        inducing = pick_inducing(kernel.shortened(), X, weights, count or limit, tolerance)
        moves = bool(count) and not isinstance(kernel, GivenKernel)
        return cls(Basis(kernel, inducing), X, count or limit, moves)

    @property
    def kernel(self) -> Kernel:
        return self.basis.kernel

    @cached_property
    def features(self) -> Features:
        return self.basis.features(self.X)

    @property
    def parameters(self) -> Array:
        return np.append(self.kernel.logs, self.basis.inducing if self.moves else [])

    def with_parameters(self, parameters: Array) -> "Inducing":
        inducing = self.basis.inducing
        if self.moves:
            inducing = parameters[-inducing.size :].reshape(inducing.shape)
        return replace(self, basis=Basis(self.kernel.with_logs(parameters), inducing))

    def bounds(self) -> Array:
        return np.vstack([self.kernel.bounds(), np.tile([-np.inf, np.inf], (self._moving, 1))])

    def cost(self) -> tuple[float, Array]:
        cost, gradient = self.kernel.cost()
        return cost, np.append(gradient, np.zeros(self._moving))

    def curvature(self, freedom: float) -> Array:
        return self.kernel.curvature(freedom)

    def condition(self, Y: Array, weights: Array) -> "InducingPosterior":
        return InducingPosterior(self, Y, weights)

    @property
    def _moving(self) -> int:
        return self.basis.inducing.size if self.moves else 0


class InducingPosterior:
    """q1 (Eq. 14). Its `evidence` is the collapsed bound (Eq. 21)."""

    def __init__(self, backend: Inducing, Y: Array, weights: Array) -> None:
        self.backend, self.weights = backend, weights
        self.coefficients = solve(backend.features, weights, Y)
        self.marginals = self.coefficients.marginals(backend.features)
        self.residual = Y - self.marginals.mean
        self.sparsity_loss = float(weights @ backend.features.leftover)
        misfit = (weights @ np.square(self.residual)).sum() + np.square(
            self.coefficients.mean
        ).sum()
        occam = Y.shape[1] * (self.coefficients.log_determinant + self.sparsity_loss)
        self.evidence = -float(misfit + occam) / 2

    @property
    def curve(self) -> SparseCurve:
        return SparseCurve(self.backend.basis, self.coefficients)

    def leave_one_out(self) -> Marginals:
        leftover = self.backend.features.leftover
        explained = self.marginals.variance - leftover
        others = np.maximum(1 - self.weights * explained, 1e-6)
        mean = self.marginals.mean - self.residual * (1 / others[:, None] - 1)
        return Marginals(mean, leftover + explained / others)

    def gradient(self) -> Array:
        """With G = c rᵀW + D(I − B⁻¹)AW, the bound F has ∂F/∂Kmn = L⁻ᵀG.

        And ∂F/∂Kmm = −½ L⁻ᵀ G Aᵀ L⁻¹, where G Aᵀ = ccᵀ + D(I − B⁻¹)AWAᵀ.
        """
        backend, mean, root = self.backend, self.coefficients.mean, self.coefficients.root
        kernel, inducing, whitener = backend.kernel, backend.basis.inducing, backend.basis.whitener
        outputs = mean.shape[1]
        shrink = outputs * (np.eye(len(inducing)) - root.T @ root)
        by_cross = whitener.T @ np.hstack([shrink, mean])
        by_cross = by_cross @ np.vstack([backend.features.values, self.residual.T])
        by_cross *= self.weights + 1e-60
        by_own = -0.5 * whitener.T @ (mean @ mean.T + shrink @ self.coefficients.gram) @ whitener
        if isinstance(kernel, GivenKernel):
            by_diagonal = -outputs / 2 * self.weights
            return kernel.by_differences(inducing, backend.X, by_cross, by_own, by_diagonal)
        by_cross *= backend.features.slopes
        by_own *= kernel.profile(inducing, inducing)[1]

        cross_lengths, cross_inducing = kernel.gradients(inducing, backend.X, by_cross)
        own_lengths, own_inducing = kernel.gradients(inducing, inducing, by_own)
        by_variance = (np.vdot(mean, mean) - shrink.trace() - outputs * self.sparsity_loss) / 2
        by_inducing = (cross_inducing + 2 * own_inducing).ravel() if backend.moves else np.empty(0)
        return np.concatenate([[by_variance], cross_lengths + own_lengths, by_inducing])


def pick_inducing(kernel: Kernel, X: Array, weights: Array, limit: int, tolerance: float) -> Array:
    """Pivoted Cholesky: keep adding the input with the largest weighted leftover variance w·d.

    Σwd / 2 is what the ELBO loses to sparsity. It stops when Σwd < `tolerance`, or at `limit`.
    With a tolerance of 0 it returns `limit` inputs, if X has that many distinct rows.
    """
    if len(X) > _CANDIDATES:
        some = np.random.default_rng(0).choice(len(X), _CANDIDATES, replace=False)
        X, weights = X[some], weights[some] * len(X) / _CANDIDATES
    limit = min(limit, len(X))
    factor, leftover = np.empty((limit, len(X))), np.array(kernel.diagonal(X))
    chosen: list[int] = []
    for count in range(limit):
        loss = weights * leftover
        best = int(loss.argmax())
        if count and (leftover[best] < 10 * JITTER * kernel.variance or loss.sum() < tolerance):
            break
        column = kernel(X[best : best + 1], X)[0] - factor[:count, best] @ factor[:count]
        factor[count] = column = column / leftover[best] ** 0.5
        leftover -= column * column
        chosen.append(best)
    return X[chosen] if tolerance else X[_fill_gaps(X, chosen, limit)]


def _fill_gaps(X: Array, chosen: list[int], limit: int) -> list[int]:
    """Farthest-point additions, for when the user asks for more than the kernel can tell apart."""
    if len(chosen) == limit:
        return chosen
    distance = np.min([np.square(X - X[index]).sum(axis=1) for index in chosen], axis=0)
    while len(chosen) < limit and distance.max() > 0:
        chosen.append(int(distance.argmax()))
        distance = np.minimum(distance, np.square(X - X[chosen[-1]]).sum(axis=1))
    return chosen
