"""Cells that are plainly no readings, before any fit: codes, and wild values among equal ones."""

import numpy as np

from inlier_solvers.core.codes import find_column_codes
from inlier_solvers.core.recording import Recording
from inlier_solvers.core.tables import column_quantiles, strips

from .inputs import Array

ODD_SHARE, FEWEST_EQUAL = 0.1, 9  # of a constant feature's cells
WILD = 10.0  # times what could be a real change
SPARSE_SHARE, FEWEST_SPARSE = 0.2, 4  # of a view's features


def coded_cells(values: Array, codes: dict[int, Array]) -> Array:
    """`codes` are by feature."""
    cells = np.zeros(values.shape, dtype=bool)
    for column, own in codes.items():
        cells[:, column] = np.isin(values[:, column], own)
    return cells


def find_codes(values: Array) -> dict[int, Array]:
    """By feature. One feature's code is another's too, if it lies beyond all that one's values."""
    found = find_column_codes(values)
    if not found:
        return {}
    codes = np.unique(np.concatenate(list(found.values())))
    for column in np.flatnonzero(np.isin(values, codes).any(axis=0)).tolist():
        own = values[~np.isnan(values[:, column]), column].astype(float)
        present, others = codes[np.isin(codes, own)], own[~np.isin(own, codes)]
        if others.size:
            gaps = np.abs(present - present.clip(others.min(), others.max()))
            present = present[gaps > np.ptp(others)]
        if (present := np.union1d(present, found.get(column, []))).size:
            found[column] = present
    return found


def wild_cells(values: Array) -> Array:
    """The cells of a constant feature that leave its value by far more than it could change.

    Such a feature has no noise to judge them by. Its last digit and its own size stand in. But to
    rest at one value is the way of sparse data, and there the other features show how far it goes.
    """
    described = [_describe(values[:, strip].astype(float)) for strip in strips(values)]
    centre, equal, count, reach = np.concatenate(described, axis=1)
    varies, wild = reach > 0, np.zeros(values.shape, dtype=bool)
    resting = np.count_nonzero(varies & (equal > count / 2))
    is_sparse = resting >= max(FEWEST_SPARSE, SPARSE_SHARE * np.count_nonzero(varies))
    usual_reach = np.median(reach[varies]) if varies.any() else 0.0
    least = np.where(is_sparse | (centre == 0), WILD * usual_reach, np.abs(centre) / 2)
    is_constant = equal >= np.maximum(FEWEST_EQUAL, (1 - ODD_SHARE) * count)
    for column in np.flatnonzero(is_constant & (reach > least)):
        own = values[:, column].astype(float)
        step = min(Recording.of(own[~np.isnan(own)]).resolution, 1.0)
        wild[:, column] = np.abs(own - centre[column]) > max(least[column], WILD * step)
    return wild


def _describe(values: Array) -> Array:
    """Rows: the median, the cells that equal it, all cells, and the furthest one's distance."""
    low, centre, high = column_quantiles(values, [0, 0.5, 1])
    counts = (np.count_nonzero(cells, axis=0) for cells in (values == centre, ~np.isnan(values)))
    return np.array([centre, *counts, np.maximum(centre - low, high - centre)])
