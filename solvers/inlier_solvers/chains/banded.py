"""The variances of a Gaussian whose precision is banded."""

import numpy as np

from inlier_solvers.chains.compiler import compiled
from inlier_solvers.core.arrays import Array


@compiled
def inverse_diagonal(factor: Array) -> Array:
    """The diagonal of (L Lᵀ)⁻¹, for L as `scipy.linalg.cholesky_banded(lower=True)` gives it.

    Takahashi's recursion needs only the part of the inverse that lies within the band.
    """
    width, size = factor.shape
    diagonal, window, row = np.empty(size), np.zeros((width, width)), np.zeros(width)
    for i in range(size - 1, -1, -1):
        reach, own = min(width, size - i), 1 / factor[0, i]
        for j in range(1, reach):
            total = 0.0
            for k in range(1, reach):
                total += factor[k, i] * window[j - 1, k - 1]
            row[j] = -total / factor[0, i]
            own -= factor[j, i] * row[j]
        diagonal[i] = row[0] = own / factor[0, i]
        for j in range(width - 1, 0, -1):
            for k in range(width - 1, 0, -1):
                window[j, k] = window[j - 1, k - 1]
        for j in range(width):
            window[0, j] = window[j, 0] = row[j]
    return diagonal
