"""Stationary kernels with one length scale per input (ARD), and their gradients."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from inlier_solvers.core.arrays import Array

PRIOR_VARIANCE = 9.0  # of the logs of a kernel's variance and length scales, in scaled units

# exp(-LARGEST_EXPONENT) is as good as 0, yet its products are not subnormal, which is slow.
LARGEST_EXPONENT = 80.0


def _decay(values: Array, rate: float = 1.0) -> Array:
    exponent = values * -rate
    return np.exp(np.maximum(exponent, -LARGEST_EXPONENT, out=exponent), out=exponent)


def _rbf(squared: Array) -> tuple[Array, Array]:
    """k = exp(−r²/2)."""
    value = _decay(squared, 0.5)
    return value, value


def _matern32(squared: Array) -> tuple[Array, Array]:
    """k = (1 + t) exp(−t), with t = √3 r."""
    t = np.sqrt(3 * squared)
    decay = _decay(t)
    return (1 + t) * decay, 3 * decay


def _matern52(squared: Array) -> tuple[Array, Array]:
    """k = (1 + t + t²/3) exp(−t), with t = √5 r."""
    t = np.sqrt(5 * squared)
    decay = _decay(t)
    return (1 + t + (5 / 3) * squared) * decay, (5 / 3) * (1 + t) * decay


# Each maps r² to the correlation k and the slope −2 dk/d(r²).
PROFILES: dict[str, Callable[[Array], tuple[Array, Array]]] = {
    "rbf": _rbf,
    "matern32": _matern32,
    "matern52": _matern52,
}


@dataclass(frozen=True)
class Kernel:
    """k(x, x′) = variance · profile(|(x − x′) / length_scales|); `length_scales` is (d,)."""

    name: str
    variance: float
    length_scales: Array

    @property
    def logs(self) -> Array:
        return np.log(np.concatenate([[self.variance], self.length_scales]))

    def with_logs(self, logs: Array) -> "Kernel":
        values = np.exp(logs[: 1 + len(self.length_scales)])
        return Kernel(self.name, float(values[0]), values[1:])

    def bounds(self) -> Array:
        """The least and the most of `logs`, (1 + d, 2)."""
        return np.log([[1e-8, 1e4]] + [[1e-8, 1e3]] * len(self.length_scales))

    def cost(self) -> tuple[float, Array]:
        """Minus the log prior of `logs`, and its gradient. The expected ℓ grows as √d."""
        offsets = self.logs
        offsets[1:] -= np.log(len(self.length_scales)) / 2
        return float(offsets @ offsets) / (2 * PRIOR_VARIANCE), offsets / PRIOR_VARIANCE

    def curvature(self, freedom: float) -> Array:
        """A rough Fisher information, when the data determine `freedom` directions of f."""
        inputs = len(self.length_scales)
        curvature = np.diag([freedom / 2] + [6 * freedom / inputs] * inputs)
        curvature[0, 1:] = curvature[1:, 0] = -freedom / inputs
        return curvature

    def shortened(self) -> "Kernel":
        return replace(self, length_scales=0.8 * self.length_scales)

    def diagonal(self, X: Array) -> Array:
        return np.full(len(X), self.variance)

    def with_slopes(self, left: Array, right: Array) -> tuple[Array, Array | None]:
        """The covariances, and what `gradients` needs of them."""
        correlations, slopes = self.profile(left, right)
        return self.variance * correlations, slopes

    def __call__(self, left: Array, right: Array) -> Array:
        """Covariances between the rows of `left` (m, d) and `right` (n, d), as (m, n)."""
        return self.variance * self.profile(left, right)[0]

    def profile(self, left: Array, right: Array) -> tuple[Array, Array]:
        """The correlations, and their slopes −2 dk/d(r²), each (m, n)."""
        left, right = left / self.length_scales, right / self.length_scales
        if left.shape[1] == 1:
            differences = left - right.T
            return PROFILES[self.name](np.square(differences, out=differences))
        return PROFILES[self.name](cdist(left, right, "sqeuclidean"))

    def gradients(self, left: Array, right: Array, pull: Array) -> tuple[Array, Array]:
        """Gradients of a function F of K(left, right) in log length scales (d,) and `left` (m, d).

        `pull` is ∂F/∂K times the slopes of `profile`, entry by entry.
        """
        left, right = left / self.length_scales, right / self.length_scales
        towards_right = pull @ right
        offsets = pull.sum(axis=1)[:, None] * left - towards_right
        by_length = (left * (offsets - towards_right)).sum(axis=0) + pull.sum(axis=0) @ right**2
        return self.variance * by_length, (-self.variance / self.length_scales) * offsets
