"""Rows that were entered twice, as when a file is joined to itself."""

import numpy as np
import pandas as pd

from inlier_solvers.core.arrays import Array, Index
from inlier_solvers.core.recording import Recording

_FEWEST_ROWS = 15
_BY_CHANCE = 0.2


def find_copies(X: Array, y: Array) -> tuple[Index, Index] | None:
    """The first of each set of identical rows, and each row's place among those; or None.

    Copies would say that there is no noise. Coarse readings at one input also agree, by chance,
    but then their neighbours agree as well, or they differ by a single step.
    """
    if not pd.Index(X[:, 0]).has_duplicates:
        return None
    table = np.column_stack([X, y]).astype(float)
    distinct, first, place = np.unique(table, axis=0, return_index=True, return_inverse=True)
    repeated = np.count_nonzero(np.bincount(place) > 1)
    if repeated == 0 or len(distinct) < _FEWEST_ROWS:
        return None
    changes = np.abs(np.diff(distinct[:, X.shape[1] :], axis=0)).max(axis=1)
    is_same_input = (np.diff(distinct[:, : X.shape[1]], axis=0) == 0).all(axis=1)
    is_close = changes <= 1.5 * Recording.of(distinct[:, X.shape[1]]).resolution
    near_misses = np.count_nonzero(is_close & is_same_input)
    if np.mean(changes == 0) > _BY_CHANCE or near_misses > _BY_CHANCE * repeated:
        return None
    order = np.argsort(first)
    return first[order], np.argsort(order)[place]
