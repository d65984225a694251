"""Rows that were entered twice, as when a file is joined to itself."""

import numpy as np
import pandas as pd

from inlier_solvers.core.arrays import Array, Index
from inlier_solvers.core.recording import Recording

_FEWEST_ROWS = 15
_BY_CHANCE = 0.2
_UNLIKELY = 1e-3  # that any other row of a table equals a given one


def find_copies(X: Array, y: Array) -> tuple[Index, Index] | None:
    """The first of each set of identical rows, and each row's place among those; or None.

    Copies would say that there is no noise. Coarse readings at one input also agree, by chance,
    but then their neighbours agree as well, or they differ by a single step, or some rows come far
    more often than others and their values turn up at other inputs too.
    """
    if not pd.Index(X[:, 0]).has_duplicates:
        return None
    table = np.column_stack([X, y]).astype(float)
    distinct, first, place = np.unique(table, axis=0, return_index=True, return_inverse=True)
    counts = np.bincount(place)
    repeated = counts[counts > 1]
    if len(repeated) == 0 or len(distinct) < _FEWEST_ROWS:
        return None
    changes = np.abs(np.diff(distinct[:, X.shape[1] :], axis=0)).max(axis=1)
    is_same_input = (np.diff(distinct[:, : X.shape[1]], axis=0) == 0).all(axis=1)
    is_close = changes <= 1.5 * Recording.of(distinct[:, X.shape[1]]).resolution
    near_misses = np.count_nonzero(is_close & is_same_input)
    if np.mean(changes == 0) > _BY_CHANCE or near_misses > _BY_CHANCE * len(repeated):
        return None
    is_uneven = np.quantile(repeated, 0.9) > 3 * np.quantile(repeated, 0.1)
    if is_uneven and pd.DataFrame(distinct[:, X.shape[1] :]).duplicated().mean() > _BY_CHANCE:
        return None
    order = np.argsort(first)
    return first[order], np.argsort(order)[place]


def find_copied_rows(tables: list[np.ndarray]) -> tuple[Index, Index] | None:
    """The same, for tables that stand side by side and have no inputs.

    A few coarse columns agree by chance. So a row that comes again is a copy only if its values,
    each as common as it is in its column, would hardly meet twice.
    """
    n = len(tables[0])
    keys = pd.DataFrame([[hash(row.tobytes()) for row in table] for table in tables]).T
    group = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
    _, first, counts = np.unique(group, return_index=True, return_counts=True)
    if len(first) == n:
        return None
    repeated = first[counts > 1]
    log_chance = np.full(len(repeated), np.log(len(first)))
    for column in (column for table in tables for column in table.T):
        ordered, own = np.sort(column[first]), column[repeated]
        equal = np.searchsorted(ordered, own, "right") - np.searchsorted(ordered, own)
        log_chance += np.where(np.isnan(own), 0.0, np.log(equal / len(first)))
    is_copy = np.isin(first[group], repeated[log_chance < np.log(_UNLIKELY)])
    kept, place = np.unique(np.where(is_copy, first[group], np.arange(n)), return_inverse=True)
    return (kept, place) if len(kept) < n else None
