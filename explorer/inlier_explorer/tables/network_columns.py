"""Which columns of a table hold a network's times, sensors and readings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import combinations, islice
from typing import Self

import numpy as np
import pandas as pd

from inlier_data.parsing.names import ID_NAME, listed, words
from inlier_data.parsing.notes import Routine
from inlier_data.parsing.numbers import is_number
from inlier_data.tables import Column, Table
from inlier_explorer.tables.columns import suggest_columns, suggest_time
from inlier_explorer.tables.labels import holds_codes
from inlier_explorer.tables.regression import input_columns

ONE_QUANTITY = "value"
FEWEST_SENSORS = 3  # for which a network is worth suggesting
MOST_REPEATED = 0.25  # of the rows; past that, they are not one network on one clock

_FEWEST_TIMES = 30
_FEWEST_VALUES = 10  # that differ, in a column that is mostly words
_MOST_LABEL_COLUMNS = 12  # that are tried as the sensor's
_SENSOR = re.compile(
    r"(sensor|station|site|device|logger|probe|node|mote|channel|location|monitor|buoy|well|gauge)"
    r"( (id|name|no|nr|number|code))?"
)
_QUANTITY = re.compile(r"(quantity|variable|parameter|param|measure(ment)?|metric)( (name|code))?")
_TIME = re.compile(r"t|(elapsed )?time|timestamp|date|datetime|step|epoch|day|hour|year|seconds?")
_NOT_A_READING = re.compile(
    r"(.* )?(flags?|qual|qc|qa|qartod|status|notes?|comments?|remarks?)"
    r"|record|rec ?no|lat|latitude|lon|long|lng|longitude|elev|elevation|easting|northing"
    r"|year|month|day|doy|week|hour|minute|second|time"
)


@dataclass(frozen=True)
class NetworkColumns:
    """What the user says of a table. `completed` finds the rest.

    A wide table has a column for each sensor. A long one names the sensor in each row.
    `values` and `ignore` take patterns, such as soil_*.
    """

    time: Sequence[str] = ()  # several may make one, as a date and a time of day do
    sensor: Sequence[str] = ()  # of a long table
    values: Sequence[str] = ()  # the columns of readings
    quantities: Sequence[str] = ()  # each NAME=PATTERN, or a long table's column that names it
    ignore: Sequence[str] = ()  # columns, or a long table's sensors
    by: Sequence[str] = ()  # tell several networks apart

    def completed(self, table: Table, notes: list[str]) -> Self:
        """With every column under its real name. What was guessed is added to `notes`."""
        time = [*map(table.find, self.time)] or _suggested_time(table, notes)
        by, sensor = [*map(table.find, self.by)], [*map(table.find, self.sensor)]
        named = [table.find(each) for each in self.quantities if "=" not in each]
        patterns = [each for each in self.quantities if "=" in each]
        if len(named) > 1 or (named and patterns):
            raise ValueError("Give “Quantity” as one column, or else as NAME=PATTERN for each.")
        if not sensor:
            found = _sensor_columns(table, time_column(table, time), [*by, *named], time)
            if not self.quantities and len(found) > 1:
                named = [name for name in found if _QUANTITY.fullmatch(words(name))][:1]
            sensor = [name for name in found if name not in named]
            if sensor:
                notes.append(Routine(f"Took each row's sensor from {listed(sensor)}."))
        roles = [*time, *by, *sensor, *named]
        if len(set(roles)) < len(roles):
            raise ValueError(
                f"Choose different columns for the time, sensors and groups; got {listed(roles)}."
            )
        wanted = [*self.values, *(each.partition("=")[2] for each in patterns)]
        ignored = {name for each in self.ignore for name in matching_columns(table, each)}
        offered = [name for name in table.columns if name not in ignored and name not in roles]
        values = _chosen(table, wanted, offered) if wanted else _readings(table, offered)
        if not self.values and (others := [name for name in offered if name not in values]):
            if not (sensor or wanted) and len(values) == 1:
                _refuse_mingled_sensors(table, time_column(table, time), others)
            notes.append(
                f"Kept as they are, and not checked: {listed(others)}. “Readings” chooses."
            )
        return replace(
            self, time=time, sensor=sensor, values=values, quantities=named + patterns, by=by
        )

    @property
    def quantity_column(self) -> str | None:
        return next((each for each in self.quantities if "=" not in each), None)

    def quantity_of(self, table: Table, column: str) -> str:
        """Of a column of readings. The first pattern that fits it holds."""
        for name, _, pattern in (each.partition("=") for each in self.quantities):
            if pattern and column in matching_columns(table, pattern):
                return name.strip()
        return column if self.sensor else ONE_QUANTITY


def matches(pattern: str, name: str) -> bool:
    return name == pattern or fnmatchcase(name.casefold(), pattern.strip().casefold())


def matching_columns(table: Table, pattern: str) -> list[str]:
    if table.has(pattern):
        return [table.find(pattern)]
    return [name for name in table.columns if matches(pattern, name)]


def time_column(table: Table, names: Sequence[str]) -> Column:
    for name in names:
        if table.is_empty(name):
            raise ValueError(f"{table.name}: {name!r} is empty. Set “Time” to another column.")
    time, *others = input_columns(table, names)
    if others:
        raise ValueError(f"{table.name}: {listed(names)} do not make one time. Check “Time”.")
    return time


def suggest_network(table: Table) -> NetworkColumns | None:
    """Its columns, if a table is plainly many series on one clock."""
    if len(table) < _FEWEST_TIMES:
        return None
    try:
        columns = NetworkColumns().completed(table, [])
        times = time_column(table, columns.time).values
    except ValueError:
        return None
    rows = pd.DataFrame({name: table.cells.stored[name].tolist() for name in columns.sensor})
    varying = sum(len(np.unique(table.cells.stored[name])) > 2 for name in columns.values[:50])
    sensors = varying * (len(rows.drop_duplicates()) if columns.sensor else 1)
    distinct = len(np.unique(times))
    is_one_clock = bool(columns.sensor) or distinct > (1 - MOST_REPEATED) * len(table)
    texts = set(table.columns).difference(table.usable_columns())
    if not columns.sensor and any(_names_rows(table, name) for name in texts):
        return None
    is_network = is_one_clock and distinct >= _FEWEST_TIMES and sensors >= FEWEST_SENSORS
    return columns if is_network else None


def _names_rows(table: Table, name: str) -> bool:
    """Rows that have names of their own are samples, such as patients, even if they have a date."""
    return len(set(table.written(name))) > 0.9 * len(table)


def _suggested_time(table: Table, notes: list[str]) -> list[str]:
    timed = [name for name in table.columns if table.holds_dates(name)]
    if not timed and len(table.usable_columns()) > 1:
        first = suggest_columns(table)[0].split(" + ")[0]
        timed = [first] if table.has(first) and suggest_time(table, first) else []
    timed += [name for name in table.usable_columns() if _TIME.fullmatch(words(name))]
    if not timed:
        raise ValueError(
            f"{table.name} has no column of dates. Set “Time” to one of {listed(table.columns)}."
        )
    parts = suggest_time(table, timed[0])
    names = list(parts.names) if parts else timed[:1]
    notes.append(Routine(f"Took the time from {listed(names)}."))
    return names


def _sensor_columns(
    table: Table, time: Column, known: Sequence[str], skipped: Sequence[str]
) -> list[str]:
    """The fewest columns of labels that, beside the `known`, tell apart the rows of one time."""

    def codes(name: str) -> np.ndarray:
        return pd.factorize(table.cells.stored[name], use_na_sentinel=False)[0][is_timed]

    def repeated(names: Sequence[str]) -> float:
        return float(rows[[time.name, *known, *names]].duplicated().mean())

    is_timed = np.isfinite(time.values)
    names = [name for name in table.columns if name not in (*known, *skipped)]
    names = sorted(filter(lambda name: _may_label(table, name), names), key=_unlikelihood)
    labels = {name: codes(name) for name in names[:_MOST_LABEL_COLUMNS]}
    labels = {name: own for name, own in labels.items() if 0 < own.max(initial=0) < len(own) / 2}
    rows = pd.DataFrame({time.name: time.values[is_timed], **{n: codes(n) for n in known}} | labels)
    if (before := repeated([])) > MOST_REPEATED:
        choices = (each for count in (1, 2, 3) for each in combinations(labels, count))
        return list(next((each for each in choices if repeated(each) < before / 5), []))
    times = time.values[is_timed]  # of clocks that are not aligned
    together = _regularity(times, np.zeros(len(times)))
    return [
        name
        for name, own in labels.items()
        if _take_turns(times, own)
        and (not _unlikelihood(name) or _regularity(times, own) > together + 0.25)
    ][:1]


def _take_turns(times: np.ndarray, labels: np.ndarray) -> bool:
    return bool(np.mean(np.diff(labels[np.argsort(times, kind="stable")]) != 0) > 0.25)


def _regularity(times: np.ndarray, labels: np.ndarray) -> float:
    """The share of the steps between one label's times that are about the usual one."""
    order = np.lexsort((times, labels))
    steps = np.diff(times[order])[np.diff(labels[order]) == 0]
    return (
        float(np.mean(abs(steps - np.median(steps)) < 0.1 * np.median(steps))) if len(steps) else 0
    )


def _refuse_mingled_sensors(table: Table, time: Column, others: Sequence[str]) -> None:
    """One column of readings is no network, unless another says whose each reading is."""
    for name in others:
        labels = pd.factorize(table.cells.stored[name], use_na_sentinel=False)[0]
        is_label = _may_label(table, name) and not _NOT_A_READING.fullmatch(words(name))
        if is_label and labels.max() < len(table) / 2 and _take_turns(time.values, labels):
            raise ValueError(
                f"{table.name}: if {name!r} names each row's sensor, set “Sensor” to it. If all "
                "rows are of one sensor, name its column in “Readings”."
            )


def _unlikelihood(name: str) -> bool:
    return not (_SENSOR.fullmatch(words(name)) or ID_NAME.fullmatch(name))


def _may_label(table: Table, name: str) -> bool:
    if table.holds_dates(name) or table.holds_times(name) or table.is_empty(name):
        return False
    is_named = not _unlikelihood(name) or words(name) in ("depth", "height", "level")
    return name in table.labels or is_named or not table.holds_numbers(name)


def _chosen(table: Table, patterns: Sequence[str], offered: Sequence[str]) -> list[str]:
    found: set[str] = set()
    for pattern in patterns:
        if not (own := set(matching_columns(table, pattern)).intersection(offered)):
            raise ValueError(
                f"{table.name} has no column of readings like {pattern!r}. It has "
                f"{listed(offered)}."
            )
        found |= own
    return [name for name in offered if name in found]


def _readings(table: Table, offered: Sequence[str]) -> list[str]:
    """The columns of numbers, and the empty ones, which are sensors that never spoke."""

    def is_reading(name: str) -> bool:
        is_index = name == "column 1" and "column 2" not in table.cells  # as pandas writes it
        if is_index or name in table.labels or ID_NAME.fullmatch(name):
            return False
        if _NOT_A_READING.fullmatch(words(name)):
            return False
        if table.holds_numbers(name):
            return not holds_codes(table, name)
        return table.is_empty(name) or _holds_some_readings(table, name)

    found = list(filter(is_reading, offered))
    if all(map(table.is_empty, found)):
        raise ValueError(
            f"{table.name} has no column of readings. If one of {listed(table.columns)} is, set "
            "“Readings” to it."
        )
    return found


def _holds_some_readings(table: Table, name: str) -> bool:
    """As does the column of a sensor that has written one word, such as ERR, ever since it died."""
    if not table.is_text(name) or table.holds_dates(name) or table.holds_times(name):
        return False
    cells = {cell.strip() for cell in pd.unique(table.written(name))}
    others = islice((c for c in cells if c.lower() not in table.blanks and not is_number(c)), 4)
    return len([*others]) <= 3 and len(cells) > _FEWEST_VALUES
