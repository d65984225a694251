"""The first choice of columns for a new upload, and the times that several columns make."""

import re
from collections.abc import Mapping

import numpy as np

from inlier_data.parsing.names import words
from inlier_data.tables import Table
from inlier_data.time_parts import TimeParts, find_times
from inlier_explorer.tables.rows import whole_numbers

_MOST_COLUMNS = 200  # that are searched for the parts of a time
_COUNTER = re.compile(r"unnamed.*|#|id|index|row|record|no\.?|.*[ _]id", re.IGNORECASE)
_WHOLE = re.compile(r"\s*-?\d+([.,]0*)?\s*")
_COORDINATES = {
    "x": re.compile(r"(?<![a-z])(x|lon|long|lng|longitude|east|easting)(?![a-z])"),
    "y": re.compile(r"(?<![a-z])(y|lat|latitude|north|northing)(?![a-z])"),
}
_GRID = {  # of a field trial, a plate or a slide
    "x": re.compile(r"\b(col|column|pass)\b(?! \d)"),
    "y": re.compile(r"\b(row|range)\b(?! \d)"),
}


def suggest_columns(table: Table) -> tuple[str, str]:
    """x and y for a curve. x may be a key of `joined_inputs`."""
    usable = _usable(table, 2)
    counters = [name for name in usable if _is_counter(table, name)]
    others = [name for name in usable if name not in counters]
    usable = others + counters if len(others) > 1 else counters + others
    dated = [name for name in usable if table.holds_dates(name)]
    plain = [name for name in usable if name not in dated]

    def named(*wanted: str) -> list[str]:
        return [name for word in wanted for name in plain if name.casefold() == word]

    years = [time.names[0] for time in find_times(table, table.columns[:_MOST_COLUMNS])]
    x = (named("x") + dated + years + named("t", "time", "date", "year") + plain)[0]
    time = suggest_time(table, x)
    taken = time.names if time and set(usable) - set(time.names) else (x,)
    readings = sorted(plain, key=lambda name: (name in counters, table.holds_times(name)))
    y = next(name for name in named("y", "value") + readings + dated if name not in taken)
    return " + ".join(taken), y


def suggest_time(table: Table, x: str) -> TimeParts | None:
    """The time that `x` and further columns make, if `x` alone is too coarse."""
    times = find_times(table, table.columns[:_MOST_COLUMNS])
    likely = (time.likely(table) for time in times if time.names[0] == x)
    return next((time for time in likely if len(time.names) > 1), None)


def joined_inputs(table: Table) -> dict[str, tuple[str, ...]]:
    """Each set of columns that makes one time, by the name that a list of inputs gives it."""
    times = find_times(table, table.columns[:_MOST_COLUMNS])
    starts = (time.first(count + 1) for time in times for count in range(1, len(time.names)))
    return {each.name: each.names for each in starts if find_times(table, each.names)}


def suggest_roles(table: Table, named: Mapping[str, str]) -> dict[str, str]:
    """A map's "x", "y" and "value". Those that are not `named` go by name, or else by order."""
    roles, usable = dict(named), _usable(table, 3)
    places = set()
    for role, pattern in (*_COORDINATES.items(), *_GRID.items()):
        found = [name for name in usable if pattern.search(words(re.sub(r"[][()]", " ", name)))]
        if pattern is _GRID[role]:
            found = [name for name in found if _numbers_a_grid(table, name)]
        places |= set(found)
        if free := [name for name in found if name not in roles.values()]:
            roles.setdefault(role, min(free, key=len))

    def unlikelihood(name: str) -> tuple[bool, ...]:
        is_counter = len(usable) > 3 and (_is_counter(table, name) or _counts_rows(table, name))
        is_out_of_turn = (name.casefold() == "value") != ({"x", "y"} <= roles.keys())
        return not table.holds_numbers(name), name in places, is_counter, is_out_of_turn

    for role in ("x", "y", "value"):
        if role not in roles:
            roles[role] = min((n for n in usable if n not in roles.values()), key=unlikelihood)
    return roles


def _usable(table: Table, needed: int) -> list[str]:
    usable = table.usable_columns()
    if len(usable) < needed:
        problem = (
            f"{table.name} needs {needed} columns of numbers or dates, and has {len(usable)}. "
            f"Its columns are: {', '.join(table.columns[:40])}."
        )
        raise ValueError(" ".join([problem, *table.notes]))
    return usable


def _is_counter(table: Table, name: str) -> bool:
    is_index = name == "column 1" and "column 2" not in table.cells  # as pandas and R write it
    return is_index or bool(_COUNTER.fullmatch(name))


def _counts_rows(table: Table, name: str) -> bool:
    whole = whole_numbers(table, name)
    return whole is not None and bool((np.diff(whole) == 1).all())


def _numbers_a_grid(table: Table, name: str) -> bool:
    levels = set(table.written(name)) - {""}
    return len(levels) < len(table) and all(_WHOLE.fullmatch(cell) for cell in levels)
