"""The rotation of factors that their relevance priors favour (parameter expansion)."""

import numpy as np

from inlier_solvers.core.arrays import Floats as Array

NEWTON_STEPS = 6
DAMPING = 1.01


def best_turn(grams: Array, lengths: Array) -> Array:
    """Joint diagonalisation of the Gram matrices, by Newton steps on each pair of factors.

    `grams` holds E[L'L] of each group of loadings, then E[R'R], and `lengths` their rows' counts.
    With the matrix A that is returned, L A and R A⁻ᵀ have the same product and the best priors.
    """
    widths, n, identity = lengths[:-1], lengths[-1], np.eye(grams.shape[1])

    def turned(matrix: Array) -> tuple[Array, float]:
        inverse = np.linalg.inv(matrix)
        new = matrix.T @ grams @ matrix
        new[-1] = inverse @ grams[-1] @ inverse.T
        cost = lengths @ np.log(np.einsum("vii->vi", new)).sum(axis=1) / 2
        return new, cost - (widths.sum() - n) * np.linalg.slogdet(matrix)[1]

    turn, (current, cost) = identity, turned(identity)
    for _ in range(NEWTON_STEPS):
        diagonals = np.einsum("vii->vi", current)
        scaled = widths[:, None] / diagonals[:-1]
        slope = np.einsum("vij,vj->ij", current[:-1], scaled)
        slope -= n * current[-1] / diagonals[-1][:, None]
        curvature = diagonals[:-1].T @ scaled + n * diagonals[-1] / diagonals[-1][:, None]
        curvature *= DAMPING
        coupling = lengths.sum()
        step = (coupling * slope.T - curvature.T * slope) / (curvature * curvature.T - coupling**2)
        np.fill_diagonal(step, 0.0)
        step /= max(1.0, 2 * np.abs(step).max())
        for length in (1.0, 0.3, 0.1):
            trial = turn @ (identity + length * step)
            new, new_cost = turned(trial)
            if new_cost < cost:
                break
        gain = cost - new_cost
        if gain > 0:
            turn, current, cost = trial, new, new_cost
        if not gain > 1e-3:
            break
    return turn * np.sqrt(current[-1].diagonal() / n)
