"""Move along the directions that leave R L unchanged, where plain updates only crawl.

R → (R − b) A⁻ᵀ with L → A' L and offsets + b L changes the priors' share of the bound alone
(parameter expansion). Its optimum also separates shared factors from those private to a view.
"""

from dataclasses import replace

import numpy as np

from inlier_solvers.lowrank.rotation import best_turn

from .inputs import Array
from .subspace import Subspace


def rotated(subspace: Subspace) -> Subspace:
    """The best shift and rotation, with q(λ) and q(τ) updated; never a lower bound."""
    plain = subspace.with_new_relevance()
    if plain.rank == 0:
        return plain
    shift = np.eye(plain.rank + 1)
    shift[1:, 0] = _best_shift(plain)
    unshift = np.linalg.inv(shift).T
    grams = plain.grams[:, 1:, 1:].copy()
    grams[-1] = (unshift.T @ plain.grams[-1] @ unshift)[1:, 1:]
    turn = np.eye(plain.rank + 1)
    turn[1:, 1:] = best_turn(grams, plain.lengths)

    matrix, log_det = shift @ turn, 2 * np.linalg.slogdet(turn)[1]
    inverse = np.linalg.inv(matrix).T
    inverse[:, 0] = np.eye(plain.rank + 1)[0]  # keeps the column of ones exact
    factors = plain.factors
    moved = replace(
        plain,
        factors=factors.mapped(inverse, factors.log_det - len(factors.mean) * log_det),
        loadings=tuple(
            rows.mapped(matrix, rows.log_det + len(rows.mean) * log_det) for rows in plain.loadings
        ),
    ).with_new_relevance()
    return moved if moved.bound >= plain.bound else plain


def _best_shift(subspace: Subspace) -> Array:
    """Minimises Σ_j τ·(r_j − b)² + Σ_v λ_v0 Σ_i E(offset_i + l_i·b)² over b."""
    grams, factor_precision = subspace.grams, subspace.relevance[-1, 1:]
    pooled = np.einsum("v,vij->ij", subspace.relevance[:-1, 0], grams[:-1])
    curvature = pooled[1:, 1:] + np.diag(subspace.lengths[-1] * factor_precision)
    return np.linalg.solve(curvature, factor_precision * grams[-1, 0, 1:] - pooled[0, 1:])
