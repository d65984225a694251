"""The exact maximum-likelihood GP, in O(n³): the yardstick when given only the true inliers."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack, solve_triangular
from scipy.optimize import minimize

from inlier_solvers.core.arrays import Array
from inlier_solvers.core.threads import one_thread
from inlier_solvers.gp.kernels import Kernel

_SEARCH_ROWS = 400


@dataclass(frozen=True)
class Oracle:
    """An exact GP posterior with a constant mean. Everything is in the user's units."""

    kernel: Kernel
    noise_std: float
    X: Array
    centre: float
    factor: Array
    coefficients: Array

    def predict(self, X: Array) -> tuple[Array, Array]:
        """Mean and standard deviation of f, without noise."""
        cross = self.kernel(self.X, np.asarray(X, dtype=float).reshape(-1, self.X.shape[1]))
        explained = np.square(solve_triangular(self.factor, cross, lower=True)).sum(axis=0)
        variance = np.maximum(self.kernel.variance - explained, 1e-14 * self.kernel.variance)
        return self.centre + self.coefficients @ cross, np.sqrt(variance)


@one_thread()
def fit_oracle(X: Array, y: Array, kernel: str = "rbf") -> Oracle:
    """Fit amplitude, noise and length scales by maximum likelihood. X is (n,) or (n, d); y (n,)."""
    y = np.asarray(y, dtype=float)
    X = np.asarray(X, dtype=float).reshape(len(y), -1)
    x_scale, y_scale = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0), float(y.std()) or 1.0
    inputs, outputs = (X - X.mean(axis=0)) / x_scale, (y - y.mean()) / y_scale

    # The evidence has several peaks in the length scale, so climb from the best of a grid.
    some = np.random.default_rng(0).permutation(len(y))[:_SEARCH_ROWS]
    grid = [
        np.log([ratio] + [length] * X.shape[1])
        for length in np.geomspace(0.01, 5, 10)
        for ratio in (0.003, 0.1)
    ]
    best = min(grid, key=lambda point: _cost(point, kernel, inputs[some], outputs[some])[0])
    bounds = [(np.log(1e-9), np.log(1e4))] + [(np.log(1e-4), np.log(1e3))] * X.shape[1]
    best = minimize(
        _cost, best, (kernel, inputs, outputs), "L-BFGS-B", True, bounds=bounds, tol=1e-7
    ).x

    ratio, lengths = np.exp(best[0]), np.exp(best[1:])
    correlation = Kernel(kernel, 1.0, lengths)(inputs, inputs) + ratio * np.eye(len(y))
    factor = np.linalg.cholesky(correlation)
    solved = cho_solve((factor, True), y - y.mean())
    variance = max(float((y - y.mean()) @ solved) / len(y), 1e-12 * y_scale**2)
    return Oracle(
        Kernel(kernel, variance, lengths * x_scale),
        float(np.sqrt(ratio * variance)),
        X,
        float(y.mean()),
        factor * np.sqrt(variance),
        solved / variance,
    )


def _cost(point: Array, name: str, X: Array, y: Array) -> tuple[float, Array]:
    """Minus the log evidence at the best amplitude, and its gradient in log(σ²/s², ℓ)."""
    ratio, kernel = np.exp(point[0]), Kernel(name, 1.0, np.exp(point[1:]))
    correlation, slope = kernel.profile(X, X)
    factor = cho_factor(correlation + ratio * np.eye(len(y)), lower=True, check_finite=False)
    solved = cho_solve(factor, y, check_finite=False)
    variance = max(y @ solved / len(y), 1e-12)
    inverse = np.tril(lapack.dpotri(factor[0], lower=True)[0])
    pull = 0.5 * (inverse + np.tril(inverse, -1).T - np.outer(solved, solved / variance))
    cost = 0.5 * len(y) * np.log(variance) + np.log(factor[0].diagonal()).sum()
    return cost, np.r_[ratio * pull.trace(), kernel.gradients(X, X, pull * slope)[0]]
