"""Dates and durations, from any library, as numbers in the resolution that the fit was given."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from inlier_solvers.core.arrays import Array

_DAYS = (1.0, 7.0, 365.2425)  # a day, a week and a year
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")
_FORESEEN = pd.Timedelta(days=3653)  # before and after the readings, for a zone's changes of clock


@dataclass(frozen=True)
class LocalTime:
    """The local clock is ahead of UTC by `offsets[i]`, from `changes[i − 1]` to `changes[i]`."""

    changes: Array = field(default_factory=lambda: np.empty(0))
    offsets: Array = field(default_factory=lambda: np.zeros(1))

    @classmethod
    def of(cls, times: Array, offsets: Array) -> "LocalTime":
        order = np.argsort(times, kind="stable")
        firsts = order[np.flatnonzero(np.diff(offsets[order], prepend=np.nan))]
        return cls(times[firsts[1:]], offsets[firsts])

    def __call__(self, times: Array) -> Array:
        return times + self.offsets[np.searchsorted(self.changes, times, side="right")]

    def in_units(self, zero: float, unit: float) -> "LocalTime":
        return LocalTime((self.changes - zero) / unit, self.offsets / unit)


@dataclass(frozen=True)
class Clock:
    """One column's resolution, such as "s", and its time zone. Dates count from 1970, in UTC."""

    unit: str
    is_duration: bool
    zone: Any = None

    def numbers(self, column: Any) -> Array:
        index = _as_index(column)
        if self.is_duration:
            return np.asarray(pd.to_timedelta(index) / pd.Timedelta(1, self.unit))
        has_offsets = index.dtype == object and getattr(index[0], "tzinfo", None) is not None
        stamps = pd.to_datetime(index, utc=has_offsets)
        if stamps.tz is None and self.zone is not None:
            is_summer = np.ones(len(stamps), dtype=bool)  # of an hour that comes twice, the first
            stamps = stamps.tz_localize(self.zone, is_summer, nonexistent="shift_forward")
        ticks = np.where(stamps.isna(), np.nan, stamps.asi8)
        return ticks * (pd.Timedelta(1, stamps.unit) / pd.Timedelta(1, self.unit))

    def duration(self, value: Any) -> Any:
        """A timedelta, or several, in this unit; numbers are in it already."""
        if isinstance(value, list | tuple | np.ndarray) and np.ndim(value):
            return [self.duration(one) for one in value]
        if isinstance(value, timedelta | np.timedelta64):
            return pd.Timedelta(value) / pd.Timedelta(1, self.unit)
        return value

    @property
    def natural_periods(self) -> tuple[float, ...]:
        return tuple(days * self.duration(timedelta(days=1)) for days in _DAYS)

    def restored(self, numbers: Array) -> Any:
        if self.is_duration:
            return pd.to_timedelta(numbers, unit=self.unit)
        stamps = pd.to_datetime(np.round(numbers).astype(np.int64), unit=self.unit, utc=True)
        # A float holds a date in nanoseconds only to a quarter of a microsecond.
        return (stamps.round("us") if self.unit == "ns" else stamps).tz_convert(self.zone)

    def local_time(self, column: Any) -> LocalTime | None:
        """From the column's zone, or each date's own offset. None if the clock never changes."""
        index = _as_index(column)
        if isinstance(index, pd.DatetimeIndex) and index.tz is not None:
            index = _around_changes(index)
            offsets = _utc_offsets(index)
        elif index.dtype == object and getattr(index[0], "tzinfo", None) is not None:
            offsets = pd.to_timedelta([one.utcoffset() for one in index])
        else:
            return None
        local = LocalTime.of(self.numbers(index), np.asarray(offsets / pd.Timedelta(1, self.unit)))
        return local if len(local.changes) else None


def as_table(X: Any) -> Any:
    """X as a pandas DataFrame or an array, if it is an Index, a Series, an xarray or any data
    frame. Columns named year, month, day and so on become one column of dates.
    """
    if hasattr(X, "dims") and hasattr(X, "to_pandas"):
        X = X.to_pandas() if X.ndim == 1 else X.to_numpy()
    if not isinstance(X, pd.DataFrame | pd.Series):
        X = through_narwhals(X)
    if isinstance(X, list | tuple) and len(X) and isinstance(X[0], date | timedelta):
        X = pd.Index(X)
    if isinstance(X, pd.MultiIndex):
        X = X.to_frame(index=False)
    if isinstance(X, pd.Index | pd.Series):
        X = pd.DataFrame({0: X.array})
    if isinstance(X, np.ndarray) and X.ndim == 1 and _holds_times(X):
        X = X[:, None]
    if not isinstance(X, pd.DataFrame):
        return X
    if periods := [name for name, kind in X.dtypes.items() if isinstance(kind, pd.PeriodDtype)]:
        X = X.copy()
        for name in periods:
            X[name] = X[name].dt.to_timestamp()
    return _with_one_date(X)


def find_clocks(X: Any) -> dict[int, Clock]:
    """The clock of each column of a table that holds dates or durations."""
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "mM":
        unit = np.datetime_data(X.dtype)[0]
        unit = unit if unit in ("D", "h", "m", "ms", "us", "ns") else "s"
        return dict.fromkeys(range(X.shape[1]), Clock(unit, X.dtype.kind == "m"))
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype == object:
        X = pd.DataFrame(X, dtype=object)
    clocks = {}
    for i, (_, column) in enumerate(X.items() if isinstance(X, pd.DataFrame) else ()):
        if column.dtype.kind in "mM":
            index = pd.Index(column.tolist()[:1] if _is_arrow(column) else column)
            clocks[i] = Clock(index.unit, column.dtype.kind == "m", getattr(index, "tz", None))
        elif _holds_times(column.to_numpy()):
            first = column.iloc[0]
            clocks[i] = Clock("s", isinstance(first, timedelta), getattr(first, "tzinfo", None))
    return clocks


def as_numbers(X: Any, clocks: dict[int, Clock]) -> Any:
    """A table with its dates in the units of `clocks`. Numbers pass as they are."""
    dated = find_clocks(X)
    if not dated:
        return X
    if unexpected := dated.keys() - clocks.keys():
        raise ValueError(f"Column {min(unexpected)} of X holds dates, but was fitted as numbers.")
    frame = pd.DataFrame(X, copy=True)
    for i in dated:
        frame.isetitem(i, clocks[i].numbers(frame.iloc[:, i]))
    return frame if isinstance(X, pd.DataFrame) else frame.to_numpy()


def _as_index(column: Any) -> pd.Index:
    """Dates that are Python objects stay so, each with its own offset."""
    return pd.Index(column, dtype=object if column.dtype == object else None)


def _is_arrow(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.ArrowDtype)


def _holds_times(values: np.ndarray) -> bool:
    is_object = values.dtype == object and len(values) > 0
    return values.dtype.kind in "mM" or (is_object and isinstance(values[0], date | timedelta))


def through_narwhals(X: Any) -> Any:
    """Another library's frame or series in pandas. Column by column, which needs no pyarrow."""
    wrapped = nw.from_native(X, pass_through=True, eager_only=True, allow_series=True)
    if isinstance(wrapped, nw.Series):
        return _as_series(wrapped)
    if isinstance(wrapped, nw.DataFrame):
        return pd.DataFrame({column.name: _as_series(column) for column in wrapped.iter_columns()})
    return X


def _as_series(column: nw.Series) -> pd.Series:
    zone = getattr(column.dtype, "time_zone", None)
    if zone is None:
        return pd.Series(column.to_numpy())
    in_utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
    return pd.Series(in_utc).dt.tz_localize("UTC").dt.tz_convert(zone)


def _with_one_date(table: pd.DataFrame) -> pd.DataFrame:
    """Only if the columns are a year, a month and whatever follows them, and nothing else."""
    names = [str(name).strip().lower() for name in table.columns]
    if len(names) < 2 or sorted(names) != sorted(_DATE_PARTS[: len(names)]):
        return table
    parts = table.set_axis(names, axis=1)
    try:
        dates = pd.to_datetime(parts if "day" in names else parts.assign(day=1))
    except ValueError as error:
        raise ValueError(f"The columns {', '.join(names)} of X make no date: {error}") from error
    return pd.DataFrame({0: dates.dt.as_unit("s")})


def _utc_offsets(stamps: pd.DatetimeIndex) -> pd.TimedeltaIndex:
    return stamps.tz_localize(None) - stamps.tz_convert(None)


def _around_changes(stamps: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The first day, and every half hour of each day on which the zone's clock changes."""
    first, last = stamps.tz_convert(None).min().floor("D"), stamps.tz_convert(None).max()
    days = pd.date_range(first - _FORESEEN, last + _FORESEEN, freq="D", tz="UTC")
    changing = days[:-1][np.diff(_utc_offsets(days.tz_convert(stamps.tz)).asi8) != 0]
    halves = [pd.date_range(day, periods=49, freq="30min") for day in changing]
    return days[:1].append(halves).tz_convert(stamps.tz)
