"""Lengths along a table's input as people type them, such as 6h or 30D. Times are in seconds."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inlier_data.tables import Column

_DAY = 86_400.0
# There is no "m", which some read as minutes and some as months.
_SECONDS = {
    **dict.fromkeys(("ms", "millisecond"), 0.001),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3600.0),
    **dict.fromkeys(("d", "day"), _DAY),
    **dict.fromkeys(("w", "week"), 7 * _DAY),
    **dict.fromkeys(("mo", "month"), 365.2425 / 12 * _DAY),
    **dict.fromkeys(("y", "yr", "year"), 365.2425 * _DAY),
}
_LENGTH = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *([a-z]*)")


def written_length(length: float, column: "Column") -> str:
    """A length along x, as `parse_length` takes it."""
    if not (column.is_date or column.is_time):
        return f"{length:.4g}"
    fitting = (unit for unit in ("D", "h", "min") if length >= 0.99 * _SECONDS[unit.lower()])
    unit = next(fitting, "s")
    return f"{length / _SECONDS[unit.lower()]:.4g}{unit}"


def parse_length(setting: str, text: str, column: "Column") -> float:
    match = _LENGTH.fullmatch(text.strip().lower())
    number, unit = (float(match[1]), match[2]) if match else (0.0, "")
    if column.is_date or column.is_time:
        number *= _SECONDS.get(unit) or (len(unit) > 2 and _SECONDS.get(unit.removesuffix("s"), 0))
        advice = "holds times: give a duration with its unit, as in 90s, 30min, 6h, 1D, 1W, 1mo, 1Y"
    else:
        number *= not unit
        advice = "holds plain numbers: give a positive number in its units"
    if not 0 < number < float("inf"):
        raise ValueError(f"{setting} is {text!r}, but {column.name!r} {advice}.")
    return number
