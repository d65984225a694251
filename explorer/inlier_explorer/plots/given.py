"""The rows that a user gives to a plot: read as a page reads them, and found among the fitted."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_data.parsing.options import DATE_ORDERS, DECIMAL_MARKS
from inlier_data.tables import Table
from inlier_data.time_parts import find_times


def is_parsed(column: pd.Series) -> bool:
    """Whether the estimator takes it as it is."""
    return column.dtype.kind in "biufmM" or (len(column) > 0 and isinstance(column.iloc[0], date))


def spellings(X: pd.DataFrame, y: pd.DataFrame) -> Iterator[dict[str, str]]:
    """The settings of a page under which their text may have been read, the likeliest first."""
    yield {}
    if not all(is_parsed(column) for frame in (X, y) for _, column in frame.items()):
        orders = [{}, *({"date_order": order} for order in DATE_ORDERS)]
        yield from orders[1:]
        yield from ({**order, "decimal": mark} for mark in DECIMAL_MARKS for order in orders)


def parsed(frame: pd.DataFrame, name: str, options: dict[str, str], *, is_x: bool) -> pd.DataFrame:
    """With text as numbers, dates or times. In x, numbers like 19580329 are dates too."""
    frame = frame.reset_index(drop=True)
    table = Table.from_frame(frame, name, **options)
    for at, label in enumerate(table.columns):
        given = frame.iloc[:, at]
        if is_parsed(given) and not (is_x and given.dtype.kind in "iuf"):
            continue
        column = table.numbers(label, packed_dates=is_x)
        values: Any = column.values
        if column.is_date:
            values = _dates(values, utc=column.utc_offsets is not None)
        elif column.is_time:
            values = pd.to_timedelta(values, unit="s")
        frame.isetitem(at, values)
    return frame


def with_times_joined(X: pd.DataFrame, options: dict[str, str]) -> pd.DataFrame:
    """Columns such as a day and a time of day become one."""
    table = Table.from_frame(X.reset_index(drop=True), "X", **options)
    for time in find_times(table, table.columns):
        if len(time.names) == X.shape[1]:
            return pd.DataFrame({time.name: _dates(time.column(table).values)})
    return X


def _dates(seconds: NDArray[Any], *, utc: bool = False) -> pd.DatetimeIndex:
    return pd.to_datetime(np.rint(seconds * 1e6), unit="us", utc=utc)


def places_among(rows: NDArray[Any], fitted: NDArray[Any], slack: NDArray[Any]) -> NDArray[np.intp]:
    """Each row's place in `fitted`, or −1. Equal rows pair up in their order.

    Each column may differ by its `slack`, and by the rounding of a file.
    """
    if np.array_equal(rows, fitted):
        return np.arange(len(rows))
    codes = {}
    for at, (given, known) in enumerate(zip(rows.T, fitted.T, strict=True)):
        values, code = np.unique(known, return_inverse=True)
        nearest = np.searchsorted(values[:-1] / 2 + values[1:] / 2, given)
        is_same = np.isclose(given, values[nearest], rtol=1e-14, atol=slack[at])
        codes[at] = np.concatenate([code, np.where(is_same, nearest, -1)])
    kinds = pd.DataFrame(codes).groupby(list(codes), sort=False).ngroup().to_numpy()
    theirs, ours = kinds[: len(fitted)], kinds[len(fitted) :]
    counts = np.bincount(theirs, minlength=kinds.max() + 1)
    turn = pd.Series(ours).groupby(ours).cumcount().to_numpy() % counts[ours].clip(min=1)
    starts, is_found = counts.cumsum() - counts, counts[ours] > 0
    return np.where(is_found, np.argsort(theirs, stable=True)[(starts[ours] + turn) * is_found], -1)
