"""Dates and times as people write them, turned into seconds since 1970 (UTC).

A cell is split into its day and its time of day. Both repeat down a column, so each distinct
one is parsed once.
"""

import re
from collections.abc import Iterable
from datetime import date, datetime
from functools import lru_cache

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from inlier_data.parsing.options import DATE_ORDERS, AmbiguousCell

_DAY = 86_400.0
_EPOCH = date(1970, 1, 1)
_ZONE_HOURS = {
    **{"": 0, "Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}

_ISO_SHAPE = re.compile(rb"0000-00-00([T ]00:00(:00(\.0{1,9})?)?Z?)?")
_DIGIT_SECONDS = [36_000, 3600, 600, 60, 10, 1, *10.0 ** -np.arange(1, 10)]
_PIECE = 10_000  # cells; so many stay in the cache
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_DURATION = re.compile(r"(?P<sign>-?)(?:(?P<days>\d+) days?,? )?(?P<clock>\d+:.*)")
_CLOCK_START = re.compile(r"(?:^|(?<=[\sT_]))\d+:\d\d|(?<=\d{8}T)\d{4}")
# As in "10:30 31/01/2024" and "Wed Jan 31 10:30:00 UTC 2024".
_DAY_AFTER_CLOCK = re.compile(r"(.+?),? (\d.*)")
_CLOCK = re.compile(
    r"(?P<hour>\d+(?=:)|\d\d):?(?P<minute>[0-5]\d)(?::?(?P<second>[0-6]\d(?:[.,]\d+)?))?"
    r"\s*(?:(?P<half>[AP])\.?M\.?)?\s*(?P<zone>[A-Z]*)"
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
_MONTH_NAME = re.compile(
    r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE
)
_TWO_NUMBERS_OR_YEAR = re.compile(r"\d{4}|\d\D+\d")


def is_date_or_time(cell: str) -> bool:
    """Whether the cell is a date or a time under some order of day, month and year."""
    day, clock = _split(cell)
    if is_time_of_day(cell):
        return True
    if not day or np.isnan(_clock_seconds(clock)):
        return False
    return any(not np.isnan(_day_seconds(day, order)) for order in DATE_ORDERS)


def is_time_of_day(cell: str) -> bool:
    return not np.isnan(_duration_seconds(cell))


def has_short_year(cell: str) -> bool:
    match = _ANY_ORDER.fullmatch(_split(cell)[0])
    return len(match[3]) == 2 if match else bool(_SHORT_MONTH.fullmatch(cell))


def parse_times(cells: list[str]) -> NDArray[np.float64]:
    """Seconds since midnight, or a duration's seconds; NaN where a cell is neither."""
    return np.array([_duration_seconds(cell) for cell in cells])


def parse_dates(cells: list[str], order: str | None) -> NDArray[np.float64]:
    """Seconds since 1970; NaN where a cell is not a date. A time without a zone is UTC."""
    days: dict[str, int] = {}
    clocks: dict[str, int] = {}
    day_index, clock_index = [], []
    for day, clock in map(_split, cells):
        day_index.append(days.setdefault(day, len(days)))
        clock_index.append(clocks.setdefault(clock, len(clocks)))
    try:
        order = order or _infer_order(list(days))
    except AmbiguousCell as error:
        error.row = day_index.index(error.row)
        raise
    times = np.array([_clock_seconds(clock) for clock in clocks])
    return _days_seconds(days, order)[day_index] + times[clock_index]


def packed_dates(values: NDArray[np.float64], *, months: bool) -> NDArray[np.float64] | None:
    """Read numbers like 19580329 or 195803291200 as dates; None unless nearly all are dates.

    `months` also admits 195803, which ordinary numbers resemble too easily.
    """
    known = values[np.isfinite(values)]
    if not len(known) or known.max() < 1700e2 or (known != np.floor(known)).any():
        return None
    size = len(str(int(np.median(known))))
    if size not in (8, 12, 14) and not (months and size == 6):
        return None
    stamps = (values * 100 + 1) * 1e6 if size == 6 else values * 10.0 ** (14 - size)
    stamps = np.where((stamps >= 1700e10) & (stamps < 2200e10), stamps, 0).astype(np.int64)
    days, day_index = np.unique(stamps // 10**6, return_inverse=True)
    hour, minute, second = stamps // 10**4 % 100, stamps // 100 % 100, stamps % 100
    seconds = _days_seconds(map(str, days), "ymd")[day_index] + hour * 3600 + minute * 60 + second
    seconds[(hour > 24) | (minute > 59) | (second > 60)] = np.nan
    return seconds if np.isfinite(seconds).sum() >= 0.9 * len(known) else None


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


def _duration_seconds(cell: str) -> float:
    match = _DURATION.fullmatch(cell)
    if match is None:
        return np.nan
    seconds = int(match["days"] or 0) * _DAY + _clock_seconds(match["clock"])
    return -seconds if match["sign"] else seconds


def _split(cell: str) -> tuple[str, str]:
    match = _CLOCK_START.search(cell)
    if match is None:
        return cell, ""
    day, clock = cell[: match.start()].rstrip("T_, \u00a0"), cell[match.start() :]
    if " " in clock and (late := _DAY_AFTER_CLOCK.fullmatch(clock)):
        return f"{day} {late[2]}".strip(), late[1]
    return day, clock


def _infer_order(days: list[str]) -> str:
    """The one order of day, month and year under which the column makes sense."""
    rows = [row for row, day in enumerate(days) if _ANY_ORDER.fullmatch(day)]
    open_days = [days[row] for row in rows]
    readings = {order: _days_seconds(open_days, order) for order in DATE_ORDERS}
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
    # 30/01/24, 31/01/24 are two days in a row, not the same day of 2030 and 2031.
    if "ymd" in complete and any(np.ptp(complete["ymd"]) > np.ptp(r) for r in complete.values()):
        del complete["ymd"]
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
    # "Mar 24" has no year, or no day: dateutil would guess which.
    if len(text) < 40 and _MONTH_NAME.search(text) and _TWO_NUMBERS_OR_YEAR.search(text):
        return parser.parse(text, default=datetime(1970, 1, 1), ignoretz=True).date()
    raise ValueError(text)


def _clock_seconds(text: str) -> float:
    if not text:
        return 0.0
    match = _CLOCK.fullmatch(text)
    if match is None or match["zone"].upper() not in _ZONE_HOURS:
        return np.nan
    hours = float(match["hour"])
    if match["half"]:
        hours = hours % 12 + 12 * (match["half"].upper() == "P")
    ahead = _ZONE_HOURS[match["zone"].upper()] * 60
    if match["sign"]:
        minutes = int(match["zone_hours"]) * 60 + int(match["zone_minutes"] or 0)
        ahead += minutes if match["sign"] == "+" else -minutes
    seconds = float((match["second"] or "0").replace(",", "."))
    return (hours * 60 + int(match["minute"]) - ahead) * 60 + seconds
