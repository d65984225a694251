"""Work on all the columns of a table at once. NaN is an empty cell."""

from collections.abc import Iterator, Sequence

import numpy as np

from inlier_solvers.core.arrays import Array

_STRIP_CELLS = 2**16


def strips(table: np.ndarray) -> Iterator[slice]:
    """Runs of columns that fit the cache."""
    width = max(1, _STRIP_CELLS // len(table))
    return (slice(start, start + width) for start in range(0, table.shape[1], width))


def column_quantiles(table: np.ndarray, shares: Sequence[float | Array]) -> Array:
    """A row for each share, which may differ by column. Each is the reading at or just below it."""
    ordered, last = np.sort(table, axis=0), np.count_nonzero(~np.isnan(table), axis=0) - 1
    places = np.array([share * last for share in shares]).astype(np.intp)
    return np.take_along_axis(ordered, places, axis=0)
