"""Dates and times as people write them, turned into seconds since 1970 (UTC).

A cell is split into its day and its time of day. Both repeat down a column, so each distinct
one is parsed once.
"""

import re
from collections.abc import Iterable
from datetime import date, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inlier_data.parsing.options import DATE_ORDERS, AmbiguousCell

_DAY = 86_400.0
_EPOCH = date(1970, 1, 1)
_ZONE_HOURS = {
    **{"": 0, "Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"WET": 0, "WEST": 1, "BST": 1, "MSK": 3, "HKT": 8, "SGT": 8, "KST": 9, "AWST": 8},
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "AKST": -9, "AKDT": -8, "HST": -10},
}

_ISO_SHAPE = re.compile(rb"0000-00-00([T ]00:00(:00(\.0{1,9})?)?Z?)?")
_DIGIT_SECONDS = [36_000, 3600, 600, 60, 10, 1, *10.0 ** -np.arange(1, 10)]
_LONGEST = 80  # characters in a date
_PIECE = 10_000  # cells; so many stay in the cache
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_DURATION = re.compile(r"(?P<sign>-?)(?:(?P<days>\d+) days?,? )?(?P<clock>\d+:.*)")
_CLOCK_START = re.compile(r"(?:^|(?<=[\sT_]))\d+:\d\d")
_HOUR_OF_TWELVE = re.compile(r"(1[0-2]|0?[1-9])(\.[0-5]\d)? ?(AM|PM|am|pm|[ap]\.m\.|[AP]\.M\.)")
# As in "10:30 31/01/2024" and "Wed Jan 31 10:30:00 UTC 2024".
_DAY_AFTER_CLOCK = re.compile(r"(.+?),? (\d.*|(?:mon|tue|wed|thu|fri|sat|sun).*)", re.IGNORECASE)
_CLOCK = re.compile(
    r"(?P<hour>\d+(?=:)|[01]?\d|2[0-4])"
    r"(?:(?P<mark>[:.h]?)(?P<minute>[0-5]\d)(?:(?P=mark)(?P<second>[0-6]\d(?:[.,]\d+)?))?)?"
    r"\s*(?:h|hrs?|uhr)?\s*(?:(?P<half>[AP])\.?M\.?)?\s*(?P<zone>[A-Z]*)"
    r"\s*(?:(?P<sign>[-+])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?|(\d\d)(\d\d))")
_YEAR_MONTH = re.compile(r"(?P<year>\d{4})[-/M](?P<month>\d\d?)")
_MONTH_YEAR = re.compile(r"(?P<month>\d\d?)[-/](?P<year>\d{4})")
_SHORT_MONTH = re.compile(r"[A-Za-z]{3}-\d\d")  # Jan-24, as Excel writes a month
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])|Q([1-4])[- /](\d{4})", re.IGNORECASE)
_WEEK = re.compile(r"\d{4}-?W\d\d(-?\d)?")
_ANY_ORDER = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_MONTH_NAME = re.compile(_MONTH, re.IGNORECASE)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_NUMBER, _YEAR = r"(?:[12]\d{3}|\d\d?(?:st|nd|rd|th)?)(?!\d)", r"[12]\d{3}"
_GAP = r"(?:[-/.,'’\s]|of)*"
_NAMED = (
    rf"(?:{_WEEKDAY}{_GAP})?(?:{_NUMBER}{_GAP}{_MONTH}{_GAP}{_NUMBER}"
    rf"|{_MONTH}{_GAP}{_NUMBER}{_GAP}{_NUMBER}|{_NUMBER}{_GAP}{_NUMBER}{_GAP}{_MONTH})"
)
_NAMED_DAY = re.compile(rf"{_NAMED}(?:{_GAP}\(?{_WEEKDAY}\)?)?\.?", re.IGNORECASE)
_NAMED_MONTH = re.compile(rf"{_MONTH}{_GAP}{_YEAR}|{_YEAR}{_GAP}{_MONTH}", re.IGNORECASE)
_DAY_OR_YEAR_FIRST = re.compile(rf"\d\d{_GAP}{_MONTH}{_GAP}\d\d", re.IGNORECASE)
_DIGITS_THEN_CLOCK = re.compile(r"([\d./-]{8,10})[ T](\d\d?:[\d:.+-]+)")
# After a whole day, a time needs no colon: "6 PM", "0100", "06" and "6h30".
_DAY_THEN_CLOCK = re.compile(
    rf"(?P<day>{_NAMED}|\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{8}})"
    r"(?:,? at | - |[T,@\s]+|(?:[-_]|(?<!\s\d\d)(?<!\s\d):)(?=\d\d?[:.]?\d\d))"
    r"(?P<clock>\d.*|noon|midnight)",
    re.IGNORECASE,
)
_CLOCK_THEN_DAY = re.compile(rf"(?P<clock>{_HOUR_OF_TWELVE.pattern}),?(?: on)? (?P<day>.+)")
_CLOCK_WORDS = {"": "0", "midnight": "0", "noon": "12"}
_MONTH_COLUMN = re.compile(r"date|month|period|yyyymm", re.IGNORECASE)
# As a column's name spells them, in English, German, French and Spanish.
_ORDER_WORDS = {
    order: re.compile(rf"(?<![a-z])(?:{spellings})(?![dmy])".replace(" ", r"[-/._ ]?"))
    for order, spellings in {
        "dmy": "d{1,2} m{1,3} y{1,4}|tt mm j{2,4}|(jj|dd) mm a{2,4}",
        "mdy": "m{1,3} d{1,2} y{1,4}",
        "ymd": "y{1,4} m{1,3} d{1,2}|j{2,4} mm tt|a{2,4} mm (jj|dd)",
    }.items()
}


class Moments(NamedTuple):
    seconds: NDArray[np.float64]  # in UTC; NaN where a cell is unreadable
    utc_offsets: NDArray[np.float64]  # seconds that each cell's clock is ahead of UTC


def is_date_or_time(cell: str) -> bool:
    """Whether the cell is a date or a time under some order of day, month and year."""
    if is_time_of_day(cell):
        return True
    day, clock = _split(cell)
    if not day or np.isnan(_clock(clock)[0]):
        return False
    return any(not np.isnan(_day_seconds(day, order)) for order in DATE_ORDERS)


def is_time_of_day(cell: str) -> bool:
    return not np.isnan(_duration(cell)[0])


def has_short_year(cell: str) -> bool:
    day = _split(cell)[0]
    may_be = any(p.fullmatch(day) for p in (_ANY_ORDER, _SHORT_MONTH, _NAMED_DAY))
    return may_be and not re.search(r"\d{4}", day)


def order_in(name: str) -> str | None:
    """The order of day, month and year that a name such as "Date (MM/DD/YYYY)" states."""
    words = re.sub(r"^(date|datum)", " ", name.lower())
    return next((order for order, spelt in _ORDER_WORDS.items() if spelt.search(words)), None)


def month_number(name: str) -> float:
    """From 1 for January or Jan; NaN for any other word."""
    return _MONTHS.index(name[:3].lower()) + 1 if _MONTH_NAME.fullmatch(name) else np.nan


def full_year(year: Any) -> Any:
    """Two-digit years are 1969 to 2068, as in POSIX."""
    return year + (year < 100) * 1900 + (year < 69) * 100


def parse_times(cells: list[str]) -> Moments:
    """Seconds since midnight, or a duration's seconds."""
    return Moments(*np.array([_duration(cell) for cell in cells]).T)


def parse_dates(cells: list[str], order: str | None, likely_order: str | None = None) -> Moments:
    """Seconds since 1970. A time without a zone is UTC.

    Without an `order`, the cells decide it, and `likely_order` does if they cannot.
    """
    days: dict[str, int] = {}
    clocks: dict[str, int] = {}
    day_index, clock_index = [], []
    for day, clock in map(_split, cells):
        day_index.append(days.setdefault(day, len(days)))
        clock_index.append(clocks.setdefault(clock, len(clocks)))
    try:
        order = order or _infer_order(list(days), likely_order)
    except AmbiguousCell as error:
        error.row = day_index.index(error.row)
        raise
    times, offsets = np.array([_clock(clock) for clock in clocks])[clock_index].T
    return Moments(_days_seconds(days, order)[day_index] + times, offsets)


def packed_dates(values: NDArray[np.float64], name: str) -> NDArray[np.float64] | None:
    """Read numbers like 19580329 or 195803291200 as dates; None unless nearly all are dates.

    Ordinary numbers resemble 195803 and 290358 too easily, so the column's name must agree.
    """
    known = values[np.isfinite(values)]
    if not len(known) or (known != np.floor(known)).any():
        return None
    size, order = len(str(int(np.median(known)))), order_in(name)
    if order and 3 <= size <= (6 if order == "ymd" else 8):
        seconds = _days_without_separators(values, order, 4 if size > 6 else 2)
    elif size in (8, 12, 14) or (size == 10 and _may_be_hours(known, order)):
        seconds = _stamp_seconds(values * 10.0 ** (14 - size))
    elif size == 6 and _MONTH_COLUMN.search(name):
        seconds = _stamp_seconds((values * 100 + 1) * 1e6)
    else:
        return None
    return seconds if np.isfinite(seconds).sum() >= 0.9 * len(known) else None


def _may_be_hours(known: NDArray[np.float64], order: str | None) -> bool:
    """2024011006 is also a Unix time. Those do not stay valid dates across several days."""
    return order == "ymd" or (len(np.unique(known // 100)) > 1 and len(np.unique(known)) >= 10)


def _days_without_separators(
    values: NDArray[np.float64], order: str, year_digits: int
) -> NDArray[np.float64]:
    days, index = np.unique(values, return_inverse=True)
    digits = (f"{day:0{4 + year_digits}.0f}" for day in days)
    return _days_seconds((f"{d[:2]}/{d[2:4]}/{d[4:]}" for d in digits), order)[index]


def _stamp_seconds(stamps: NDArray[Any]) -> NDArray[np.float64]:
    """From numbers of the form YYYYMMDDhhmmss."""
    stamps = np.where((stamps >= 1700e10) & (stamps < 2200e10), stamps, 0).astype(np.int64)
    days, day_index = np.unique(stamps // 10**6, return_inverse=True)
    hour, minute, second = stamps // 10**4 % 100, stamps // 100 % 100, stamps % 100
    seconds = _days_seconds(map(str, days), "ymd")[day_index] + hour * 3600 + minute * 60 + second
    seconds[(hour > 24) | (minute > 59) | (second > 60)] = np.nan
    return seconds


def parse_iso(cells: NDArray[np.bytes_]) -> NDArray[np.float64] | None:
    """The fast path, for ISO dates of one shape, in UTC or without a zone; None for others.

    NumPy's own cast from bytes crashes the interpreter on a date such as 30 February.
    """
    shape = cells[0].translate(_DIGITS_TO_ZERO)
    if not _ISO_SHAPE.fullmatch(shape):
        return None
    worth = np.zeros(cells.itemsize)  # of each character, in seconds
    places = [place for place in range(11, len(shape)) if shape[place] == ord("0")]
    worth[places] = _DIGIT_SECONDS[: len(places)]
    pieces = []
    for piece in np.array_split(cells, len(cells) // _PIECE + 1):
        text = piece.tobytes()
        if text.translate(_DIGITS_TO_ZERO) != shape.ljust(cells.itemsize, b"\0") * len(piece):
            return None
        digits = np.frombuffer(text, np.uint8).reshape(len(piece), -1) - ord("0")
        if (digits[:, places[2:5:2]] > 5).any():  # the tens of minutes and of seconds
            return None
        day = piece.astype("S10")
        starts = np.flatnonzero(np.append(True, day[1:] != day[:-1]))
        days = np.array([_day_seconds(d.decode(), "ymd") for d in day[starts].tolist()])
        pieces.append(days.repeat(np.diff(starts, append=len(day))) + digits @ worth)
    return np.concatenate(pieces)


def _duration(cell: str) -> tuple[float, float]:
    if _HOUR_OF_TWELVE.fullmatch(cell):
        return _clock(cell)
    match = _DURATION.fullmatch(cell)
    if match is None:
        return np.nan, 0.0
    seconds, offset = _clock(match["clock"])
    seconds += int(match["days"] or 0) * _DAY
    return -seconds if match["sign"] else seconds, offset


def _split(cell: str) -> tuple[str, str]:
    """A cell's day and its time of day."""
    if parts := _DIGITS_THEN_CLOCK.fullmatch(cell):  # most are, and this test is quick
        return parts[1], parts[2]
    if len(cell) > _LONGEST:
        return "", ""
    if parts := _DAY_THEN_CLOCK.fullmatch(cell):
        if not _DAY_AFTER_CLOCK.fullmatch(parts["clock"]):
            return parts["day"], parts["clock"]
    elif parts := _CLOCK_THEN_DAY.fullmatch(cell):
        return parts["day"], parts["clock"]
    match = _CLOCK_START.search(cell)
    if match is None:
        return cell, ""
    day, clock = cell[: match.start()].rstrip("T_, \u00a0"), cell[match.start() :]
    if " " in clock and (late := _DAY_AFTER_CLOCK.fullmatch(clock)):
        return f"{day} {late[2]}".strip(), late[1]
    return day, clock


def _infer_order(days: list[str], likely: str | None) -> str:
    """The one order of day, month and year under which the column makes sense."""
    rows = [
        row
        for row, day in enumerate(days)
        if _ANY_ORDER.fullmatch(day) or _DAY_OR_YEAR_FIRST.fullmatch(day)
    ]
    open_days = [days[row] for row in rows]
    is_named = not any(map(_ANY_ORDER.fullmatch, open_days))
    orders = ("dmy", "ymd") if is_named else DATE_ORDERS
    readings = {order: _days_seconds(open_days, order) for order in orders}
    readable = ~np.isnan(list(readings.values())).all(axis=0)
    if not readable.any():
        return "dmy"
    complete = {o: r[readable] for o, r in readings.items() if not np.isnan(r[readable]).any()}
    if not complete:
        best = min(readings.values(), key=lambda reading: np.isnan(reading).sum())
        raise AmbiguousCell(
            "has day and month in another order than the column's other dates. Write them all "
            "alike, or set “Date order” to leave such rows out",
            rows[int(np.argmax(np.isnan(best) & readable))],
            "date_order",
        )
    if likely in complete:
        return str(likely)
    # 30/01/24, 31/01/24 are two days in a row, not the same day of 2030 and 2031.
    if "ymd" in complete and any(np.ptp(complete["ymd"]) > np.ptp(r) for r in complete.values()):
        del complete["ymd"]
    if is_named and len(complete) == 2:
        # Day first is Excel's way: its 01-Dec-20, 01-Jan-21 are not two days of 2001.
        day_first, year_first = complete.values()
        if len(day_first) == 1 or (_is_sorted(day_first) and not _is_sorted(year_first)):
            return "dmy"
    if "dmy" in complete and "." in open_days[0]:  # with dots, the day comes before the month
        complete.pop("mdy", None)
        if np.ptp(complete["dmy"]) == 0:
            return "dmy"
    differs = np.ptp(list(complete.values()), axis=0) > 0
    if not differs.any():
        return next(iter(complete))
    first = int(np.argmax(differs))
    choices = " or ".join(
        f"{np.datetime64(int(reading[first]), 's').astype('datetime64[D]')} ({order})"
        for order, reading in complete.items()
    )
    row = rows[np.flatnonzero(readable)[first]]
    raise AmbiguousCell(f"could be {choices}. Set “Date order”", row, "date_order")


def _is_sorted(seconds: NDArray[np.float64]) -> bool:
    return len(np.unique(np.sign(np.diff(seconds)))) == 1


def _days_seconds(days: Iterable[str], order: str) -> NDArray[np.float64]:
    return np.array([_day_seconds(day, order) for day in days], dtype=float)


@lru_cache(50_000)
def _day_seconds(text: str, order: str) -> float:
    try:
        return (_day(text, order) - _EPOCH).days * _DAY
    except (ValueError, OverflowError):
        return np.nan


def _day(text: str, order: str) -> date:
    if match := _YEAR_FIRST.fullmatch(text):
        return date(*(int(part) for part in match.groups() if part))
    if match := _ANY_ORDER.fullmatch(text):
        parts = dict(zip(order, match.groups(), strict=True))
        year = datetime.strptime(parts["y"], "%Y" if len(parts["y"]) == 4 else "%y").year
        return date(year, int(parts["m"]), int(parts["d"]))
    if match := _YEAR_MONTH.fullmatch(text) or _MONTH_YEAR.fullmatch(text):
        return date(int(match["year"]), int(match["month"]), 1)
    if match := _QUARTER.fullmatch(text):
        return date(int(match[1] or match[4]), 3 * int(match[2] or match[3]) - 2, 1)
    if _WEEK.fullmatch(text):
        return date.fromisoformat(text)
    if _SHORT_MONTH.fullmatch(text):
        return datetime.strptime(text, "%b-%y").date()
    if _NAMED_DAY.fullmatch(text) or _NAMED_MONTH.fullmatch(text):
        return _named_day(text, order)
    raise ValueError(text)


def _named_day(text: str, order: str) -> date:
    """The year is the number with four digits, or else the last, unless `order` puts it first."""
    month = int(month_number(_MONTH_NAME.findall(text)[0]))
    first, last = [*re.findall(r"\d+", text), "1"][:2]
    is_year_first = len(first) == 4 or (order == "ymd" and _DAY_OR_YEAR_FIRST.fullmatch(text))
    year, day = (first, last) if is_year_first else (last, first)
    if len(year) < 2:
        raise ValueError(text)
    return date(full_year(int(year)), month, int(day))


def _clock(text: str) -> tuple[float, float]:
    """Seconds since midnight in UTC, and the seconds that the written time is ahead of UTC."""
    match = _CLOCK.fullmatch(_CLOCK_WORDS.get(text.lower(), text))
    if match is None or match["zone"].upper() not in _ZONE_HOURS:
        return np.nan, 0.0
    hours = float(match["hour"])
    if match["half"]:
        hours = hours % 12 + 12 * (match["half"].upper() == "P")
    ahead = _ZONE_HOURS[match["zone"].upper()] * 60
    if match["sign"]:
        minutes = int(match["zone_hours"]) * 60 + int(match["zone_minutes"] or 0)
        ahead += minutes if match["sign"] == "+" else -minutes
    seconds = float((match["second"] or "0").replace(",", "."))
    return (hours * 60 + int(match["minute"] or 0) - ahead) * 60 + seconds, ahead * 60.0
