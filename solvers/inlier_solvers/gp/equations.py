"""The updates of the robust GP (Lu et al. 2023), as the paper writes them.

There are n readings and m inducing points. With several outputs, y and its means have a column for
each. `RobustGP(method="paper", updates={name: function})` replaces any of these. The estimator's
own code, in `inference.py`, gives the same numbers and also covers known errors, bounds and scales.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from inlier_solvers.core.arrays import Floats as Array
from inlier_solvers.core.formulas import Domain, Formulas

FORMULAS = Formulas()


@FORMULAS.add("section 5.4", inliers=Domain.POSITIVE, outliers=Domain.POSITIVE)
def share(p: Array, B_a: float, B_b: float) -> tuple[float, float]:
    """q2: the two parameters of the inlier share's Beta posterior. p is (n,)."""
    return B_a + p.sum(), B_b + len(p) - p.sum()


@FORMULAS.add("eq. 15 and S5", p=Domain.PROBABILITY)
def indicators(
    y: Array,
    mu_f: Array,
    A_ii: Array,
    sigma2: float,
    E_ln_gamma: float,
    E_ln_not_gamma: float,
    a: Array,
) -> Array:
    """q3: each reading's inlier probability p (n,).

    The curve has the mean mu_f (n,) and the variance A_ii (n,). E_ln_not_gamma is E ln(1 − γ).
    Outliers have the density 1 / a (n,), where a is y's range, or wider for a reading beyond it.
    """
    squares = np.square(y - mu_f).reshape(len(y), -1) + A_ii[:, None]
    log_inlier = -(np.log(2 * np.pi * sigma2) + squares / sigma2).sum(axis=1) / 2
    return expit(E_ln_gamma + log_inlier - (E_ln_not_gamma - np.log(a)))


@FORMULAS.add("eq. 20", sigma2=Domain.POSITIVE)
def noise(y: Array, mu_f: Array, A_ii: Array, p: Array) -> float:
    """The inliers' variance sigma2. All arguments are (n,)."""
    squares = np.square(y - mu_f).reshape(len(y), -1).mean(axis=1)
    return float(p @ (squares + A_ii) / p.sum())


@FORMULAS.add("eq. 14", mu_m=Domain.REAL, A_m=Domain.COVARIANCE)
def curve(K_mm: Array, K_mn: Array, y: Array, p: Array, sigma2: float) -> tuple[Array, Array]:
    """q1: the mean mu_m (m,) and covariance A_m (m, m) of the curve at the inducing points.

    K_mm is (m, m) and safe to invert, K_mn is (m, n), and y (n,) is centred.
    """
    weighted = K_mn * p / sigma2
    Sigma = np.linalg.inv(K_mm + weighted @ K_mn.T)
    return K_mm @ Sigma @ weighted @ y, K_mm @ Sigma @ K_mm


@FORMULAS.add("eq. 21", is_unique=False, theta=Domain.REAL)
def kernel(theta: Array, L2: Callable[[Array], tuple[float, Array]]) -> Array:
    """A better theta: the logs of the kernel's variance and lengths, then the inducing inputs.

    `L2(theta)` gives the bound and its gradient. Any step that raises it will do.
    """

    def cost(values: Array) -> tuple[float, Array]:
        bound, gradient = L2(values)
        return -bound, -gradient

    return minimize(cost, theta, jac=True, method="L-BFGS-B", options={"maxiter": 5}).x
