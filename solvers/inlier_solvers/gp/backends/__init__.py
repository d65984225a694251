"""Two ways to hold the curve behind one interface: inducing points, and state space.

The likelihood reaches a back end only as weights: reading i contributes exp(−wᵢ (yᵢ − fᵢ)² / 2).
Everything is in scaled units, and the D outputs share the kernel and the weights.
"""

from typing import NamedTuple, Protocol, Self

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.kernels import Kernel


class Marginals(NamedTuple):
    """Of f at some rows."""

    mean: Array  # (n, D)
    variance: Array  # (n,)


class Curve(Protocol):
    """A posterior over f, without the arrays of the fit. It must pickle, and never change."""

    @property
    def kernel(self) -> Kernel: ...

    def predict(self, X: Array) -> Marginals:
        """At the rows of X (n, d)."""

    def covariance(self, X: Array) -> Array:
        """Of f between the rows of X, (n, n)."""

    def sample(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        """Joint draws, (count, n, D)."""


class Posterior(Protocol):
    """q(f) at the rows of a fit."""

    marginals: Marginals
    evidence: float  # log ∫ p(f) Π exp(−w (y − f)² / 2) df, or a lower bound on it

    @property
    def curve(self) -> Curve: ...

    def leave_one_out(self) -> Marginals:
        """What all the other readings say of f at each."""

    def gradient(self) -> Array:
        """Of `evidence`, in the back end's parameters."""


class Backend(Protocol):
    """A prior on the curve, at the inputs of a fit. Its parameters start with the kernel's."""

    @property
    def kernel(self) -> Kernel: ...

    @property
    def parameters(self) -> Array: ...

    def with_parameters(self, parameters: Array) -> Self: ...

    def bounds(self) -> Array:
        """The least and the most of each parameter, (parameters, 2)."""

    def cost(self) -> tuple[float, Array]:
        """Minus the parameters' log prior, counted from its peak, and the gradient of that."""

    def curvature(self, freedom: float) -> Array:
        """A rough Fisher information, when the data determine `freedom` directions of f."""

    def condition(self, Y: Array, weights: Array) -> Posterior: ...
