"""Any scikit-learn kernel, behind the interface of ours.

It sees X in the user's units and y standardised, as under scikit-learn's `normalize_y=True`.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process import kernels

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.kernels import Kernel

_STEP = 1e-5  # in a log parameter


@dataclass(frozen=True)
class GivenKernel(Kernel):
    """`variance` and `length_scales` only sum up `given`. The latter is NaN if it has none."""

    given: Any
    x_centre: Array
    x_scale: Array

    @classmethod
    def of(cls, given: kernels.Kernel, x_centre: Array, x_scale: Array) -> "GivenKernel":
        """The likelihood learns the noise, so white terms go. A size is learnt if none is set."""
        kept = _without_noise(clone(given))
        if kept is None:
            raise ValueError("kernel holds only noise, which the likelihood learns; add a curve.")
        if not any("constant_value" in one.name for one in kept.hyperparameters):
            kept = kernels.ConstantKernel() * kept
        return cls("given", 1.0, x_scale, kept, x_centre, x_scale)._holding(kept)

    def with_lengths(self, lengths: Array) -> "GivenKernel":
        """Its free length scales at these, in scaled units, as far as their bounds allow."""
        given = clone(self.given)
        for one in _lengths(given):
            wanted = lengths * self.x_scale
            wanted = wanted if one.n_elements > 1 else np.exp(np.log(wanted).mean())
            if not one.fixed:
                given.set_params(**{one.name: np.clip(wanted, *one.bounds[0])})
        return self._holding(given)

    @property
    def logs(self) -> Array:
        return np.asarray(self.given.theta, dtype=float)

    def with_logs(self, logs: Array) -> "GivenKernel":
        return self._holding(self.given.clone_with_theta(logs[: self.given.n_dims]))

    def bounds(self) -> Array:
        return np.reshape(self.given.bounds, (-1, 2))

    def cost(self) -> tuple[float, Array]:
        return 0.0, np.zeros(self.given.n_dims)

    def curvature(self, freedom: float) -> Array:
        """A period is fixed far more sharply than a size or a length."""
        free = [one for one in self.given.hyperparameters if not one.fixed]
        sharpness = [100.0 if "periodicity" in one.name else 1.0 for one in free]
        return np.diag(freedom * np.repeat(sharpness, [one.n_elements for one in free]))

    def __call__(self, left: Array, right: Array) -> Array:
        return self.given(self._restored(left), self._restored(right))

    def with_slopes(self, left: Array, right: Array) -> tuple[Array, None]:
        return self(left, right), None

    def diagonal(self, X: Array) -> Array:
        return self.given.diag(self._restored(X))

    def shortened(self) -> "GivenKernel":
        return self

    def by_differences(
        self, inducing: Array, X: Array, by_cross: Array, by_own: Array, by_diagonal: Array
    ) -> Array:
        """The gradient in `logs` of a function with these gradients in Kmn, Kmm and diag Knn.

        scikit-learn differentiates only a kernel between a set and itself.
        """

        def linear_part(logs: Array) -> float:
            kernel = self.with_logs(logs)
            total = np.vdot(by_cross, kernel(inducing, X)) + by_diagonal @ kernel.diagonal(X)
            return float(total + np.vdot(by_own, kernel(inducing, inducing)))

        logs, steps = self.logs, _STEP * np.eye(self.given.n_dims)
        changes = [linear_part(logs + step) - linear_part(logs - step) for step in steps]
        return np.array(changes) / (2 * _STEP)

    def _holding(self, given: Any) -> "GivenKernel":
        names = [one.name for one in _lengths(given)]
        length = given.get_params()[names[0]] if names else np.nan
        corners = self.x_centre + np.outer([-1, 1], self.x_scale)
        variance = float(np.mean(given.diag(corners)))
        return replace(self, given=given, variance=variance, length_scales=length / self.x_scale)

    def _restored(self, X: Array) -> Array:
        return self.x_centre + X * self.x_scale


def _without_noise(kernel: Any) -> Any:
    if isinstance(kernel, kernels.Sum):
        left, right = _without_noise(kernel.k1), _without_noise(kernel.k2)
        return right if left is None else left if right is None else left + right
    return None if isinstance(kernel, kernels.WhiteKernel) else kernel


def _lengths(kernel: Any) -> list[Any]:
    """Those in X's units. A periodic kernel's is in periods."""
    names = {one.name for one in kernel.hyperparameters}
    return [
        one
        for one in kernel.hyperparameters
        if one.name.endswith("length_scale")
        and one.name.replace("length_scale", "periodicity") not in names
    ]
