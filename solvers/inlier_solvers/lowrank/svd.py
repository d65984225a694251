"""The strongest patterns of a table, for starting new factors."""

import numpy as np

from inlier_solvers.core.arrays import Floats as Array

POWER_STEPS = 6  # even: every second one ends orthonormal


def top_singular(scores: Array, scale: Array, count: int, seed: int) -> tuple[Array, Array]:
    """Left singular vectors and values of `scale * scores`, by subspace iteration.

    scikit-learn's `randomized_svd` needs that product as a second copy of the data, and takes two
    to five times as long on the tables that the pages fit (tests/benchmarks/multiview_scaling.py).
    """
    shape = (len(scores), min(count + 3, *scores.shape))
    basis = np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)
    for step in range(POWER_STEPS):
        basis = scale * (scores @ (scores.T @ (scale * basis)))
        basis = np.linalg.qr(basis)[0] if step % 2 else basis
    image = scores.T @ (scale * basis)
    squares, turn = np.linalg.eigh((image.T @ image).astype(float))
    return basis @ turn[:, ::-1][:, :count], np.sqrt(np.abs(squares[::-1][:count]))
