"""The updates of NIID-MSL (Yue et al. 2019), as the supplement writes them.

A view has d features (i) and n samples (j). There are l factors (r), T components in a view (t),
and K atoms (k). `E_` is an expectation under q. A missing entry has ρ = 0, and so W = 0.
`MultiViewSubspace(method="paper", updates={name: function})` replaces any of these.
"""

import numpy as np
from scipy.special import digamma, softmax

from inlier_solvers.core.arrays import Floats as Array
from inlier_solvers.core.formulas import Domain, Formulas

FORMULAS = Formulas()
POSITIVE = Domain.POSITIVE


@FORMULAS.add("eq. 33 and 34", mu=Domain.REAL, Sigma=Domain.COVARIANCE)
def loadings(x: Array, W: Array, E_R: Array, E_RR: Array, E_lambda: Array) -> tuple[Array, Array]:
    """q(L) of one view: mu (d, l) and Sigma (d, l, l).

    x (d, n) is the view less its features' means, and W (d, n) is Σ_tk ρ φ E ξ. E_R is (n, l),
    E_RR (n, l, l) and E_lambda (l,).
    """
    Sigma = np.linalg.inv(np.tensordot(W, E_RR, 1) + np.diag(E_lambda))
    return np.einsum("irs,is->ir", Sigma, (W * x) @ E_R), Sigma


@FORMULAS.add("eq. 36 and 37", mu=Domain.REAL, Sigma=Domain.COVARIANCE)
def factors(x: Array, W: Array, E_L: Array, E_LL: Array, E_tau: Array) -> tuple[Array, Array]:
    """q(R): mu (n, l) and Sigma (n, l, l).

    The views are stacked, so i runs over the D features of them all. x and W are (D, n), E_L is
    (D, l), E_LL (D, l, l) and E_tau (l,).
    """
    Sigma = np.linalg.inv(np.tensordot(W.T, E_LL, 1) + np.diag(E_tau))
    return np.einsum("jrs,js->jr", Sigma, (W * x).T @ E_L), Sigma


@FORMULAS.add("eq. 40 and 41", a=POSITIVE, b=POSITIVE)
def loading_precisions(mu: Array, Sigma: Array, a0: float, b0: float) -> tuple[Array, Array]:
    """q(λ) of one view: a (l,) and b (l,). mu (d, l) and Sigma (d, l, l) are its loadings'."""
    squares = (mu**2 + np.einsum("irr->ir", Sigma)).sum(axis=0)  # eq. 55
    return np.full(len(squares), len(mu) / 2 + a0), squares / 2 + b0


@FORMULAS.add("eq. 43 and 44", c=POSITIVE, d=POSITIVE)
def factor_precisions(mu: Array, Sigma: Array, c0: float, d0: float) -> tuple[Array, Array]:
    """q(τ): c (l,) and d (l,). mu (n, l) and Sigma (n, l, l) are the factors'."""
    squares = (mu**2 + np.einsum("jrr->jr", Sigma)).sum(axis=0)  # eq. 56
    return np.full(len(squares), len(mu) / 2 + c0), squares / 2 + d0


@FORMULAS.add("eq. 10 and 11", rho=Domain.SIMPLEX)
def responsibilities(E_e2: Array, phi: Array, E_xi: Array, E_ln_xi: Array, E_ln_pi: Array) -> Array:
    """q(Z) of one view: rho (d, n, T).

    E_e2 (d, n) is E (x − L·R)², phi is (T, K), E_xi and E_ln_xi are (K,), and E_ln_pi is (T,).
    """
    level, precision = phi @ E_ln_xi / 2 + E_ln_pi, phi @ E_xi
    scores = level[:, None, None] - precision[:, None, None] * E_e2 / 2
    return np.moveaxis(softmax(scores, axis=0), 0, -1)  # summing over a short last axis is slow


@FORMULAS.add("eq. 19 and 20", r=POSITIVE, w=POSITIVE)
def view_sticks(rho: Array, E_alpha: float) -> tuple[Array, Array]:
    """q(π′) of one view: r (T,) and w (T,). rho is (d, n, T)."""
    counts = rho.sum(axis=(0, 1))
    return counts + 1, _later(counts) + E_alpha


@FORMULAS.add("eq. 26 and 27", m=POSITIVE, n=POSITIVE)
def alpha(r: Array, w: Array, m0: float, n0: float) -> tuple[float, float]:
    """q(α) of one view: the numbers m and n. r (T,) and w (T,) are its sticks'."""
    return len(r) + m0, n0 - (digamma(w) - digamma(r + w)).sum()  # eq. 48


@FORMULAS.add("eq. 10 and 12", phi=Domain.SIMPLEX)
def pointers(rho: Array, E_e2: Array, E_xi: Array, E_ln_xi: Array, E_ln_beta: Array) -> Array:
    """q(C) of one view: phi (T, K). rho is (d, n, T), E_e2 (d, n), and the others (K,)."""
    counts, squares = rho.sum(axis=(0, 1)), np.einsum("ijt,ij->t", rho, E_e2)
    return softmax((np.outer(counts, E_ln_xi) - np.outer(squares, E_xi)) / 2 + E_ln_beta, axis=1)


@FORMULAS.add("eq. 22 and 23", s1=POSITIVE, s2=POSITIVE)
def shared_sticks(phi: Array, E_gamma: float) -> tuple[Array, Array]:
    """q(β′): s1 (K,) and s2 (K,). phi is (views, T, K)."""
    users = phi.sum(axis=(0, 1))
    return users + 1, _later(users) + E_gamma


@FORMULAS.add("eq. 29 and 30", g=POSITIVE, h=POSITIVE)
def gamma(s1: Array, s2: Array, g0: float, h0: float) -> tuple[float, float]:
    """q(γ): the numbers g and h. s1 (K,) and s2 (K,) are the shared sticks'."""
    return len(s1) + g0, h0 - (digamma(s2) - digamma(s1 + s2)).sum()  # eq. 51


@FORMULAS.add("eq. 15 and 16", e=POSITIVE, f=POSITIVE)
def atoms(
    rho: list[Array], phi: Array, E_e2: list[Array], e0: float, f0: float
) -> tuple[Array, Array]:
    """q(ξ): e (K,) and f (K,). For view v, rho[v] is (d, n, T), phi[v] (T, K), E_e2[v] (d, n)."""
    views = range(len(phi))
    counts = sum(rho[v].sum(axis=(0, 1)) @ phi[v] for v in views)
    squares = sum(np.einsum("ijt,ij->t", rho[v], E_e2[v]) @ phi[v] for v in views)
    return np.asarray(counts) / 2 + e0, np.asarray(squares) / 2 + f0


def _later(counts: Array) -> Array:
    """For each, the sum of those after it."""
    return np.append(counts[:0:-1].cumsum()[::-1], 0.0)
