"""A wide or long table as networks of sensors: a row for each time and a column for each sensor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_data.parsing.names import listed, unique_names
from inlier_data.parsing.notes import Routine
from inlier_data.tables import Column, Table
from inlier_explorer.tables.groups import Index, group_rows, spelling_notes
from inlier_explorer.tables.network_columns import (
    MOST_REPEATED,
    NetworkColumns,
    matches,
    matching_columns,
    time_column,
)
from inlier_explorer.tables.regression import Array, TableProblem, plain_number_notes
from inlier_explorer.tables.times import as_dates, written_times
from inlier_explorer.tables.verdicts import Verdicts

MOST_SENSORS = 2_000  # of one network
MOST_CELLS = 50_000_000  # its times × its sensors
MOST_NETWORKS = 10_000


@dataclass(frozen=True, eq=False)
class Sensor:
    name: str  # distinct in its network
    label: str  # the column's name, or what a long table's rows call it
    quantity: str
    column: Column  # of the table, with other sensors' readings too if that is long
    group: Mapping[str, str]  # the labels that pick its rows, by column
    rows: Index  # of the table
    steps: Index  # each row's place among the network's times


@dataclass(frozen=True, eq=False)
class Network:
    """One network's readings. The sensors of one quantity stand side by side."""

    table: Table
    columns: NetworkColumns
    time: Column
    group: Mapping[str, str]  # the labels that tell it from the table's other networks
    sensors: Sequence[Sensor]
    step_rows: Index  # for each time, in order, a row of the table that has it

    @property
    def name(self) -> str:
        return ", ".join(f"{column} {label}" for column, label in self.group.items())

    @property
    def times(self) -> Array:
        """Dates are seconds since 1970."""
        return self.time.values[self.step_rows]

    @property
    def quantities(self) -> list[str]:
        return list(dict.fromkeys(sensor.quantity for sensor in self.sensors))

    @cached_property
    def values(self) -> Array:
        """(times, sensors), with NaN where there is no reading."""
        return self._spread([one.column.values[one.rows] for one in self.sensors], np.nan)

    def frames(self) -> dict[str, pd.DataFrame]:
        """The table that `SensorNetwork.fit` takes."""
        index, offsets = pd.Index(self.times), self.time.utc_offsets
        if self.time.is_date:
            index = as_dates(self.times, None if offsets is None else offsets[self.step_rows])
        names = self._by_quantity(np.array([[sensor.name for sensor in self.sensors]], object))
        parts = self._by_quantity(self.values).items()
        return {name: pd.DataFrame(part, index, names[name][0], copy=False) for name, part in parts}

    def censored(self) -> dict[str, Array] | None:
        """`SensorNetwork.fit`'s `censored`."""
        if all(one.column.censored is None for one in self.sensors):
            return None
        sides = [0 if (c := s.column.censored) is None else c[s.rows] for s in self.sensors]
        return self._by_quantity(self._spread(sides, np.int8(0)))

    def verdicts(self, verdicts: Verdicts) -> dict[str, Array] | None:
        """`SensorNetwork.fit`'s `verdicts`, or None if they leave every reading to the model."""
        if not verdicts:
            return None
        known = np.full(self.values.shape, np.nan)
        for index, sensor in enumerate(self.sensors):
            if (own := verdicts.for_rows(self.problem(index))) is not None:
                known[sensor.steps[np.isfinite(sensor.column.values[sensor.rows])], index] = own
        return None if np.isnan(known).all() else self._by_quantity(known)

    def problem(self, index: int) -> TableProblem:
        """One sensor's readings as a series, which is how verdicts name them."""
        sensor, names = self.sensors[index], tuple(self.columns.time)
        rows = sensor.rows[np.isfinite(sensor.column.values[sensor.rows])]
        X, y, fitted = self.time.values[rows, None], sensor.column.values[rows], sensor.column.name
        return TableProblem(
            self.table, names, [self.time], sensor.column, rows, X, y, None, [], (*names, fitted)
        )

    def written_times(self, steps: Any) -> list[str]:
        return written_times(self.table, self.columns.time, self.time, self.step_rows[steps])

    def _spread(self, of_rows: Sequence[Any], fill: Any) -> NDArray[Any]:
        grid = np.full((len(self.step_rows), len(self.sensors)), fill)
        for index, (sensor, own) in enumerate(zip(self.sensors, of_rows, strict=True)):
            grid[sensor.steps, index] = own
        return grid

    def _by_quantity(self, grid: NDArray[Any]) -> dict[str, NDArray[Any]]:
        of_sensors = [sensor.quantity for sensor in self.sensors]
        starts = [of_sensors.index(name) for name in self.quantities]
        return dict(zip(self.quantities, np.hsplit(grid, starts[1:]), strict=True))


@dataclass(frozen=True, eq=False)
class TableNetworks:
    """A table's networks: one, unless `columns.by` tells several apart."""

    table: Table
    columns: NetworkColumns  # completed
    time: Column
    networks: Sequence[Network]
    notes: Sequence[str]

    @classmethod
    def from_table(cls, table: Table, columns: NetworkColumns | None = None) -> Self:
        notes = list(table.notes)
        columns = (columns or NetworkColumns()).completed(table, notes)
        time, readings = time_column(table, columns.time), _readings(table, columns, notes)
        notes += [*time.notes, *plain_number_notes(time)]
        if time.is_time and (np.diff(time.values) < -12 * 3600).any():
            raise ValueError(f"{time.name!r} starts again at midnight. Add the days to “Time”.")
        groups = _groups(table, columns, time, notes)
        if len(groups) > MOST_NETWORKS:
            raise ValueError(
                f"That makes {len(groups):,} networks, over the limit of {MOST_NETWORKS:,}. Check "
                "“Group by”, or split the file."
            )
        networks = [
            _network(table, columns, time, readings, labels, members, notes)
            for labels, members in groups.items()
        ]
        return cls(table, columns, time, networks, list(dict.fromkeys(notes)))

    def verdict_notes(self, verdicts: Verdicts) -> list[str]:
        """What to tell the user, if some verdicts match no reading."""
        each = (one.problem(i) for one in self.networks for i in range(len(one.sensors)))
        return verdicts.notes(each) if verdicts else []


Members = dict[tuple[str, ...], Index]  # rows, by their labels in the sensor and quantity columns


def _readings(table: Table, columns: NetworkColumns, notes: list[str]) -> list[Column]:
    readings = [table.readings(name) for name in columns.values]
    for column in readings:
        if column.is_date or column.is_time:
            raise ValueError(f"{table.name}: {column.name!r} holds times. Check “Readings”.")
    if all(np.isnan(column.values).all() for column in readings):
        raise ValueError(f"{table.name} has no reading in {listed(columns.values)}.")
    remarks = [note for column in readings for note in column.notes]
    notes += remarks[:3]
    if len(remarks) > 3:
        notes.append(f"{table.name}: {len(remarks) - 3:,} more columns have unreadable cells.")
    return readings


def _label_columns(columns: NetworkColumns) -> list[str]:
    return [*columns.sensor, *filter(None, [columns.quantity_column])]


def _groups(
    table: Table, columns: NetworkColumns, time: Column, notes: list[str]
) -> dict[tuple[str, ...], Members]:
    """Each network's rows that have a time and all their labels."""
    names, count = [*columns.by, *_label_columns(columns)], len(columns.by)
    every = group_rows(table, names) if names else {(): np.arange(len(table))}
    notes += spelling_notes(table, names)
    unused = [each for each in columns.ignore if not matching_columns(table, each)]
    groups: dict[tuple[str, ...], Members] = {}
    is_placed = np.zeros(len(table), bool)
    for labels, rows in every.items():
        rows = rows[np.isfinite(time.values[rows])]
        is_placed[rows] = True
        own = (" ".join(labels[count:]), *labels[count:])
        hits = [each for each in columns.ignore if any(matches(each, name) for name in own if name)]
        unused = [each for each in unused if each not in hits]
        if len(rows) and not hits:
            groups.setdefault(labels[:count], {})[labels[count:]] = rows
    if unused:
        raise ValueError(f"{table.name} has no column or sensor like {unused[0]!r} to leave out.")
    needed = " or ".join(map(repr, [time.name, *names]))
    if not groups:
        raise ValueError(f"{table.name}: every row is left out, or has an empty cell in {needed}.")
    if not is_placed.all():
        notes.append(
            f"{(~is_placed).sum():,} of {len(table):,} rows had an empty cell in {needed} (first: "
            f"{table.where(int(is_placed.argmin()))}): not checked, and kept in the output."
        )
    return groups


def _network(
    table: Table,
    columns: NetworkColumns,
    time: Column,
    readings: Sequence[Column],
    labels: tuple[str, ...],
    members: Members,
    notes: list[str],
) -> Network:
    if (count := len(members) * len(readings)) > MOST_SENSORS:
        raise ValueError(
            f"{table.name} has {count:,} sensors in one network, over the limit of "
            f"{MOST_SENSORS:,}. Check “Sensor”, or fit them in parts with “Readings” or “Group by”."
        )
    members = dict(sorted(members.items()))  # so that the order of the rows changes nothing
    rows = np.concatenate(list(members.values()))
    turns = np.concatenate([_turns(time, readings, own) for own in members.values()])
    _account_for_repeats(table, time, rows, turns, notes)
    # Complex numbers sort by their real part first.
    _, first, steps = np.unique(time.values[rows] + 1j * turns, True, True)
    if len(first) * count > MOST_CELLS:
        raise ValueError(
            f"{table.name} has {len(first):,} times for {count:,} sensors, over the limit of "
            f"{MOST_CELLS:,} cells. Fit a shorter period or fewer sensors, or round the times."
        )
    group = dict(zip(columns.by, labels, strict=True))
    ends = np.cumsum([len(own) for own in members.values()])
    placed = zip(members.items(), np.split(steps, ends[:-1]), strict=True)
    sensors = [
        sensor
        for (own_labels, own_rows), own_steps in placed
        for sensor in _sensors(table, columns, readings, group, own_labels, own_rows, own_steps)
    ]
    quantities = list(dict.fromkeys(sensor.quantity for sensor in sensors))
    sensors.sort(key=lambda sensor: quantities.index(sensor.quantity))
    is_shared = len({sensor.label for sensor in sensors}) < len(sensors)
    names = unique_names([f"{s.label} {s.quantity}" if is_shared else s.label for s in sensors])
    sensors = [replace(sensor, name=name) for sensor, name in zip(sensors, names, strict=True)]
    return Network(table, columns, time, group, sensors, rows[first])


def _sensors(
    table: Table,
    columns: NetworkColumns,
    readings: Sequence[Column],
    network: Mapping[str, str],
    labels: tuple[str, ...],
    rows: Index,
    steps: Index,
) -> Iterator[Sensor]:
    """Those that share these rows. A station lacks a quantity of which it has no reading at all."""
    group = {**network, **dict(zip(_label_columns(columns), labels, strict=True))}
    station = " ".join(labels[: len(columns.sensor)])
    present = [column for column in readings if not np.isnan(column.values[rows]).all()]
    for column in (present or readings[:1]) if labels else readings:
        quantity = columns.quantity_of(table, column.name)
        if columns.quantity_column:
            quantity = f"{labels[-1]} {column.name}" if len(readings) > 1 else labels[-1]
        yield Sensor("", station or column.name, quantity, column, group, rows, steps)


def _turns(time: Column, readings: Sequence[Column], rows: Index) -> Index:
    """0 for the first row at a time and for its copies, 1 for the next that differs, and so on."""
    turns = np.zeros(len(rows), np.intp)
    is_shared = pd.Series(time.values[rows]).duplicated(keep=False).to_numpy()
    if is_shared.any():
        shared = rows[is_shared]
        cells = pd.DataFrame(np.column_stack([c.values[shared] for c in (time, *readings)]))
        contents = pd.Series(pd.factorize(pd.util.hash_pandas_object(cells, index=False))[0])
        turns[is_shared] = contents.groupby(cells[0]).rank(method="dense") - 1
    return turns


def _account_for_repeats(
    table: Table, time: Column, rows: Index, turns: Index, notes: list[str]
) -> None:
    if not len(again := rows[turns > 0]):
        return
    problem = (
        f"{len(again):,} of {len(rows):,} rows repeat a time in {time.name!r} with other readings "
        f"(first: {table.where(again.min())})"
    )
    if len(again) > MOST_REPEATED * len(rows):
        raise ValueError(
            f"{table.name}: {problem}. Add the time of day to “Time”, or set “Sensor” or “Group "
            "by” to the column that tells them apart."
        )
    notes.append(Routine(f"{problem}. Each is checked by itself."))
