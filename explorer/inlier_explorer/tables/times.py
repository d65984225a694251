"""A table's times, which are seconds, as dates for an estimator and as text for people."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_data.tables import Column, Table
from inlier_explorer.tables.durations import parse_length

Array = NDArray[np.float64]

_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|GMT|(UTC|GMT)?[-+]\d\d?:?(\d\d)?)$", re.IGNORECASE)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def as_dates(seconds: Array, utc_offsets: Array | None = None) -> pd.Index:
    """Dates whose clock counts in seconds, so that lengths and predictions may stay in seconds."""
    if utc_offsets is None and not (seconds % 1).any():
        return pd.DatetimeIndex(seconds.astype(np.int64).astype("M8[s]"))
    offsets = np.zeros(len(seconds)) if utc_offsets is None else np.nan_to_num(utc_offsets)
    zones = {offset: timezone(timedelta(seconds=offset)) for offset in np.unique(offsets).tolist()}
    moments = (
        (_EPOCH + timedelta(seconds=second)).astimezone(zones[offset])
        for second, offset in zip(seconds.tolist(), offsets.tolist(), strict=True)
    )
    return pd.Index(list(moments), dtype=object)


def as_seconds(labels: pd.Index | pd.Series) -> Array:
    """The reverse of `as_dates`. Numbers pass as they are."""
    if labels.dtype.kind in "iuf":
        return labels.to_numpy(float)
    in_utc = pd.DatetimeIndex(pd.to_datetime(labels, utc=True)).as_unit("us")
    return in_utc.asi8 / 1e6


def gp_inputs(X: Array, is_date: bool, utc_offsets: Array | None = None) -> Any:
    """X as `RobustGP` should get it. From real dates it knows a day, a week and a change of clock.

    Its clock then counts whole seconds, which is too coarse for faster readings.
    """
    if not is_date or X.shape[1] > 1 or not len(X):
        return X
    if (X % 1).any() and np.diff(np.unique(X)).min(initial=np.inf) < 2:
        return X
    dates = as_dates(X[:, 0], utc_offsets)
    return pd.DataFrame({0: pd.Series(dates, dtype=dates.dtype)})


def gp_events(gp: Any, X: Array) -> pd.DataFrame | None:
    """The events of a fit to `gp_inputs(X)`, with their ends as values of X."""
    if (events := gp.events_) is None:
        return None
    x = np.unique(X)
    return events.assign(
        **{end: x[nearest(x, as_seconds(events[end]))] for end in ("start", "end")}
    )


def nearest(ordered: Array, wanted: Array) -> NDArray[np.intp]:
    """Where each time stands among sorted ones, whatever a date's rounding has done to it."""
    return ((ordered[1:] + ordered[:-1]) / 2).searchsorted(wanted)


def written_times(table: Table, names: Sequence[str], time: Column, rows: Any) -> list[str]:
    """As typed in the columns `names`, or in ISO if made from numbers such as year and month."""
    if len(names) > 1 and not any(map(table.holds_times, names)):
        return pd.Series(np.rint(time.values[rows] * 1e3).astype("M8[ms]")).astype(str).tolist()
    parts = zip(*(table.plain_cells(name)[rows] for name in names), strict=True)
    return [" ".join(map(str.strip, part)) for part in parts]


def parse_moment(setting: str, text: str, table: Table, time: Column) -> float:
    """A time, written in ISO or as the table writes its own; or a duration back from its end."""
    if time.is_date or time.is_time:
        with suppress(ValueError):  # the reading that is a whole day old is not in the last day
            return np.nextafter(np.nanmax(time.values) - parse_length(setting, text, time), np.inf)
    options = {"decimal": table.options.decimal, "date_order": table.options.date_order}
    rows = np.linspace(0, len(table) - 1, 200).astype(
        int
    )  # which settle the order of day and month
    beside = table.written(time.name)[rows].tolist() if table.has(time.name) else []
    for cells in ([text, *beside], [text]):
        with suppress(ValueError):
            typed = Table.from_frame(pd.DataFrame({time.name: cells}), setting, **options).numbers(
                time.name
            )
            if np.isfinite(moment := typed.values[0]) and typed.is_date == time.is_date:
                return moment if _ZONE.search(text.strip()) else _from_local(moment, time)
    wanted = "a date such as 2024-03-09T14:30, or a duration such as 1D"
    wanted = wanted if time.is_date else f"a value of {time.name!r}"
    raise ValueError(f"{setting} is {text!r}; give {wanted}.")


def _from_local(moment: float, time: Column) -> float:
    """A time without a zone is on the table's own clock."""
    if time.utc_offsets is None:
        return moment
    return moment - time.utc_offsets[np.nanargmin(abs(time.values + time.utc_offsets - moment))]
