"""Date and duration columns of X, as numbers in the resolution that the fit was given."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from inlier_solvers.gp.kernels import Array


@dataclass(frozen=True)
class Clock:
    """One column's resolution, such as "s", and its time zone. Dates count from 1970, in UTC."""

    unit: str
    is_duration: bool
    zone: Any = None

    def numbers(self, column: Any) -> Array:
        index = pd.Index(column)
        if self.is_duration:
            return np.asarray(pd.to_timedelta(index) / pd.Timedelta(1, self.unit))
        stamps = pd.to_datetime(index, utc=index.dtype == object)
        if stamps.tz is None and self.zone is not None:
            stamps = stamps.tz_localize(self.zone)
        ticks = np.where(stamps.isna(), np.nan, stamps.asi8)
        return ticks * (pd.Timedelta(1, stamps.unit) / pd.Timedelta(1, self.unit))

    def duration(self, value: Any) -> Any:
        """A timedelta, or several, in this unit; numbers are in it already."""
        if isinstance(value, list | tuple | np.ndarray) and np.ndim(value):
            return [self.duration(one) for one in value]
        if isinstance(value, timedelta | np.timedelta64):
            return pd.Timedelta(value) / pd.Timedelta(1, self.unit)
        return value

    def restored(self, numbers: Array) -> Any:
        if self.is_duration:
            return pd.to_timedelta(numbers, unit=self.unit)
        stamps = pd.to_datetime(np.round(numbers).astype(np.int64), unit=self.unit, utc=True)
        # A float holds a date in nanoseconds only to a quarter of a microsecond.
        return (stamps.round("us") if self.unit == "ns" else stamps).tz_convert(self.zone)


def find_clocks(X: Any) -> dict[int, Clock]:
    """The clock of each column that holds dates or durations."""
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "mM":
        unit = np.datetime_data(X.dtype)[0]
        clock = Clock(
            unit if unit in ("D", "h", "m", "ms", "us", "ns") else "s", X.dtype.kind == "m"
        )
        return dict.fromkeys(range(X.shape[1]), clock)
    clocks = {}
    for i, (_, column) in enumerate(X.items() if isinstance(X, pd.DataFrame) else ()):
        if column.dtype.kind in "mM":
            clocks[i] = Clock(
                column.dt.unit, column.dtype.kind == "m", getattr(column.dt, "tz", None)
            )
        elif column.dtype == object and len(column) and isinstance(column.iloc[0], date):
            clocks[i] = Clock("s", False)
    return clocks


def as_numbers(X: Any, clocks: dict[int, Clock]) -> Any:
    """X with its dates in the units of `clocks`. Numbers pass as they are."""
    dated = find_clocks(X)
    if not dated:
        return X
    if unexpected := dated.keys() - clocks.keys():
        raise ValueError(f"Column {min(unexpected)} of X holds dates, but was fitted as numbers.")
    frame = pd.DataFrame(X, copy=True)
    for i in dated:
        frame.isetitem(i, clocks[i].numbers(frame.iloc[:, i]))
    return frame if isinstance(X, pd.DataFrame) else frame.to_numpy()
