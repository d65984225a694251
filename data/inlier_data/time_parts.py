"""Times that a table spreads over several columns, such as year, month, day and hour."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_data.parsing import dates
from inlier_data.parsing.cells import decoded
from inlier_data.parsing.names import words
from inlier_data.parsing.options import AmbiguousCell
from inlier_data.tables import Column, Table

Array = NDArray[np.float64]

_DAY = 86_400
_NAMES = {
    "year": "y|yy|yyyy|yr|year|jahr|a[nñ]o|ann[ée]e|anno",
    "month": "m|mm|mo|mn|mon|mn?th|month|monat|mes|mois",
    "day": "d|dd|dy|da|day|day ?of ?month|tag|d[ií]a|jour",
    "day of year": "doy|[yj] ?day|julian( ?day)?|day( ?of ?year)?",
    "hhmm": "hh ?mm|hr ?mn|hour( ?min(ute)?)?|time",
    "hour": "h|hh|hr|hour|stunde|hora|heure",
    "minute": "m|mm|mi|mn|min|minut[eo]",
    "second": "s|ss|sec|second",
}
_RANGES = {
    **{"year": (0, 2999), "month": (1, 12), "day": (1, 31), "day of year": (1, 366.99)},
    **{"hhmm": (0, 2400), "hour": (0, 24), "minute": (0, 59), "second": (0, 60)},
}
_SECONDS = {"hour": 3600, "minute": 60, "second": 1}
# A "date" column holds whole days, and a "clock" column times such as 14:30.
_FOLLOWERS = {
    **{"year": ("month", "day of year"), "month": ("day",)},
    **dict.fromkeys(("day", "day of year", "date"), ("clock", "hour", "hhmm")),
    **{"hour": ("minute",), "minute": ("second",)},
}
_PACKED = re.compile(r"\s*\d{5,8}(\.0)?\s*")  # may be a day, as 20240131 is
_ALSO_READINGS = ("h", "m", "mm", "min", "s", "sec", "time")  # a height, rain, a minimum


@dataclass(frozen=True)
class TimeParts:
    """The columns of one time, the coarsest first, and what each holds."""

    names: tuple[str, ...]
    parts: tuple[str, ...]

    @property
    def name(self) -> str:
        return " + ".join(self.names)

    def first(self, count: int) -> "TimeParts":
        return TimeParts(self.names[:count], self.parts[:count])

    def column(self, table: Table) -> Column:
        own = {
            part: _column(table, name, part)
            for part, name in zip(self.parts, self.names, strict=True)
        }
        values = {part: column.values for part, column in own.items()}
        seconds = values["date"] if "date" in own else _days(values)
        for part in ("hour", "minute", "second", "hhmm"):
            if part in own:
                number = np.where(_is_valid(values[part], part), values[part], np.nan)
                is_packed = part == "hhmm"
                seconds = seconds + (
                    number // 100 * 3600 + number % 100 * 60
                    if is_packed
                    else number * _SECONDS[part]
                )
        seconds = seconds + values.get("clock", 0)
        notes = [note for column in own.values() for note in column.notes]
        if "year" in own and np.nanmax(values["year"]) < 100:
            notes.append(f"Two-digit years in {self.names[0]!r} were read as 1969 to 2068.")
        is_filled = np.isfinite([*values.values()]).all(axis=0)
        if len(wrong := np.flatnonzero(is_filled & np.isnan(seconds))):
            notes.append(
                f"{table.name}: {self.name} is no time in {len(wrong):,} row(s) (first: "
                f"{table.where(wrong[0])}), and counts as empty there."
            )
        offsets = own["clock"].utc_offsets if "clock" in own else None
        return Column(self.name, seconds, True, notes=tuple(notes), utc_offsets=offsets)

    def likely(self, table: Table) -> "TimeParts":
        """Without last columns that may as well be readings, and tell no more rows apart."""
        name, is_dated = self.names[-1], self.parts[0] == "date"
        is_doubtful = is_dated or self.parts[-1] == "clock" or words(name) in _ALSO_READINGS
        if len(self.names) == 1 or not is_doubtful:
            return self
        cells = pd.DataFrame({name: table.cells.stored[name].tolist() for name in self.names})
        adds_nothing = cells.duplicated().sum() == cells.iloc[:, :-1].duplicated().sum()
        is_constant = cells[name].nunique() == 1 and not is_dated
        return self.first(-1).likely(table) if adds_nothing and not is_constant else self


def find_times(table: Table, names: Sequence[str]) -> list[TimeParts]:
    """The times that these columns make, each from as many of them as it can use."""
    found = []
    for name in names:
        if _qualifier(name, "year") is not None and _holds(table, name, "year"):
            time = _extended(table, TimeParts((name,), ("year",)), names)
            is_full_year = np.nanmedian(_column(table, name, "year").values) >= 100
            if len(time.names) > (1 if is_full_year else 2):
                found.append(time)
        elif _holds_days(table, name):
            clocks = [
                TimeParts((name, n), ("date", "clock")) for n in names if table.holds_times(n)
            ]
            time = _extended(table, TimeParts((name,), ("date",)), names)
            found += clocks + [time] * (len(time.names) > 1 and time not in clocks)
    return found


def _extended(table: Table, time: TimeParts, names: Sequence[str]) -> TimeParts:
    """Of several sets, such as "start year" and "end year", each keeps to its own."""
    qualifiers = [q for q in (_qualifier(time.names[0], time.parts[0]), "") if q is not None]
    in_order = sorted(set(names) - set(time.names), key=table.columns.index)  # MM, then mm
    for part in _FOLLOWERS.get(time.parts[-1], ()):
        for qualifier, name in product(qualifiers, in_order):
            is_named = part == "clock" or _qualifier(name, part) == qualifier
            if is_named and _holds(table, name, part):
                longer = TimeParts((*time.names, name), (*time.parts, part))
                return _extended(table, longer, names)
    return time


def _qualifier(name: str, part: str) -> str | None:
    """What the name says besides the part, such as "start"; None if it does not name the part."""
    match = re.fullmatch(
        rf"(?P<before>\w+ )??(?:{_NAMES.get(part, part)})(?P<after> \w+)?", words(name)
    )
    if match is None:
        return None
    other = f"{match['before'] or ''}{match['after'] or ''}".strip()
    return "" if other in ("utc", "gmt", "local", "lst") else other


def _holds_days(table: Table, name: str) -> bool:
    first = str(decoded(table.cells.stored[name][:1])[0])
    if not (table.holds_dates(name) or (table.holds_numbers(name) and _PACKED.fullmatch(first))):
        return False
    try:
        column = table.numbers(name)
    except AmbiguousCell:  # the user is yet to give the order of day and month
        return table.holds_dates(name)
    except ValueError:
        return False
    return column.is_date and not np.nansum(column.values % _DAY)


def _holds(table: Table, name: str, part: str) -> bool:
    """Whether nearly all of a column's cells can be that part of a time."""
    if part == "clock":
        return table.holds_times(name)
    try:
        column = _column(table, name, part)
    except ValueError:
        return False
    values = column.values[np.isfinite(column.values)]
    if column.is_date or column.is_time or not len(values):
        return False
    # A "day" of up to 31 is of a month, and a "time" of up to 24 is no 0024.
    is_vague = (part, words(name)) == ("day of year", "day") or part == "hhmm"
    if is_vague and values.max() <= 31:
        return False
    return bool(_is_valid(values, part).mean() >= 0.9)


def _is_valid(values: Array, part: str) -> NDArray[np.bool_]:
    low, high = _RANGES[part]
    is_valid = (low <= values) & (values <= high)
    if part not in ("day of year", "hour", "second"):
        is_valid &= values % 1 == 0
    if part == "year":
        is_valid &= (values < 100) | (values >= 1000)
    return is_valid & (values % 100 < 60) if part == "hhmm" else is_valid


def _column(table: Table, name: str, part: str) -> Column:
    if part == "month" and not table.holds_numbers(name):
        codes, cells = pd.factorize(table.written(name))
        return Column(name, np.array([dates.month_number(c.strip(" .")) for c in cells])[codes])
    return table.numbers(name, packed_dates=part == "date")


def _days(values: dict[str, Array]) -> Array:
    """Seconds since 1970; NaN for a day that the calendar lacks."""
    of_year = "day of year" in values
    day_part = "day of year" if of_year else "day"
    parts = {
        part: values.get(part, np.ones_like(values["year"])) for part in ("year", "month", day_part)
    }
    is_valid = np.all([_is_valid(own, part) for part, own in parts.items()], axis=0)
    year, month, day = (np.where(is_valid, own, 1) for own in parts.values())
    start = ((dates.full_year(year) - 1970) * 12 + month - 1).astype(np.int64).astype("M8[M]")
    first, end = (
        m.astype("M8[D]").astype(np.int64) for m in (start, start + (12 if of_year else 1))
    )
    days = first + day - 1
    return np.where(is_valid & (days < end), days * _DAY, np.nan)
