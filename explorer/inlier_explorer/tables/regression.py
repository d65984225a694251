"""Regression on a user's table: from chosen columns to arrays, and from a fit back to rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from inlier_data.parsing.names import listed
from inlier_data.parsing.notes import Routine
from inlier_data.tables import Column, Table
from inlier_data.time_parts import find_times
from inlier_explorer.tables.columns import suggest_time
from inlier_explorer.tables.times import gp_inputs

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class TableProblem:
    """The complete rows of a table as X (n, d), y and y_err, and the way back to all its rows."""

    table: Table
    x_names: tuple[str, ...]
    x_columns: list[Column]
    y_column: Column
    rows: NDArray[np.intp]  # of the table, for each row of X
    X: Array
    y: Array
    y_err: Array | None
    notes: list[str]
    fitted_names: tuple[str, ...]  # x, y and the errors
    censored: NDArray[np.int8] | None = None  # for each y, as `Column` has it

    @classmethod
    def from_table(
        cls,
        table: Table,
        x: str | Sequence[str],
        y: str,
        err: str | None = None,
        *,
        as_map: bool = False,
    ) -> Self:
        """Columns such as year and month make one input, unless they are the axes of a map."""
        x_names = tuple(map(table.find, [x] if isinstance(x, str) else x))
        chosen = [*x_names, table.find(y), *([table.find(err)] if err else [])]
        if not x_names or len(set(chosen)) < len(chosen):
            raise ValueError(
                f"Choose different columns for x, y and the errors; got {', '.join(chosen)}."
            )
        inputs = [*map(table.numbers, x_names)] if as_map else input_columns(table, x_names)
        readings = [table.readings(y), *([table.numbers(err, packed_dates=False)] if err else [])]
        for column in readings:
            if column.is_date:
                raise ValueError(f"{table.name}: {column.name!r} holds dates, which can only be x.")
        rows, notes = _complete_rows(table, inputs + readings, "left out of the fit")
        notes += [note for column in inputs for note in plain_number_notes(column)]
        notes += [
            f"{column.name!r} starts again at midnight. Add a column of days to x."
            for column in inputs
            if column.is_time and (np.diff(column.values) < -12 * 3600).any()
        ]
        if len(x_names) == 1 and (time := suggest_time(table, x_names[0])):
            notes.append(f"Add {listed(time.names[1:])} to x: with {x_names[0]!r}, that is a time.")
        y_err = readings[1].values[rows] if err else None
        if y_err is not None and (y_err < 0).any():
            row = rows[np.argmax(y_err < 0)]
            raise ValueError(
                f"{table.name}, {table.where(row)}: the error {readings[1].values[row]:g} is "
                "negative. Errors are standard deviations; leave unknown ones empty."
            )
        X, values = input_matrix(inputs)[rows], readings[0].values[rows]
        sides, names = part_of(readings[0].censored, rows), tuple(chosen)
        if sides is not None and sides.any():
            count = np.count_nonzero(sides)
            notes.append(Routine(f"{count:,} cells of {y!r} with < or > are taken as bounds."))
        return cls(table, x_names, inputs, readings[0], rows, X, values, y_err, notes, names, sides)

    @property
    def inputs(self) -> Any:
        """X, as it goes to `RobustGP.fit`."""
        return gp_inputs(self.X, self.x_columns[0].is_date, self.utc_offsets)

    @property
    def utc_offsets(self) -> Array | None:
        """For each row of X, the seconds that its clock was ahead of UTC, if the table says."""
        known = (c.utc_offsets for c in self.x_columns if c.utc_offsets is not None)
        return next((offsets[self.rows] for offsets in known), None)

    def subset(self, rows: NDArray[np.intp]) -> Self:
        """The problem of only these rows of the table, such as one group's. It may be empty."""
        places = np.searchsorted(self.rows, rows).clip(max=len(self.rows) - 1)
        kept = places[self.rows[places] == rows]
        along_rows = ("rows", "X", "y", "y_err", "censored")
        return replace(self, **{name: part_of(getattr(self, name), kept) for name in along_rows})

    def at(self, table: Table) -> "Prediction":
        """Prepare to predict at another table's rows, which needs the same x columns."""
        names = [table.find(name) for name in self.x_names]
        inputs = input_columns(table, names)
        if [c.is_date for c in inputs] != [c.is_date for c in self.x_columns]:
            raise ValueError(
                f"{', '.join(self.x_names)} holds dates in only one of {self.table.name} and "
                f"{table.name}. Write it alike in both."
            )
        _, notes = _complete_rows(table, inputs, "given no prediction")
        y, sides = np.full(len(table), np.nan), None
        if table.has(self.y_column.name):
            readings = table.readings(self.y_column.name)
            y, sides, notes = readings.values, readings.censored, [*notes, *readings.notes]
            names.append(readings.name)
        return Prediction(table, input_matrix(inputs), y, notes, tuple(names), sides)


@dataclass(frozen=True, eq=False)
class Prediction:
    """New rows to predict at. Those that carry a reading get its inlier probability too."""

    table: Table
    X: Array
    y: Array
    notes: list[str]
    fitted_names: tuple[str, ...]
    censored: NDArray[np.int8] | None


def input_columns(table: Table, names: Sequence[str]) -> list[Column]:
    """The x columns, where those that hold the parts of a time make one."""
    times = find_times(table, names)
    uses = Counter(name for time in times for name in time.names)
    joined = {t.names[0]: t for t in times if all(uses[name] == 1 for name in t.names)}
    finer = {name for time in joined.values() for name in time.names[1:]}
    own = (name for name in names if name not in finer)
    return [joined[name].column(table) if name in joined else table.numbers(name) for name in own]


def plain_number_notes(column: Column) -> list[str]:
    """For an input that is named like dates, but holds Excel's serial days or Unix time."""
    is_named = column.name.casefold() in ("date", "datetime", "timestamp", "day", "time")
    if not is_named or column.is_date or column.is_time or np.nanmedian(column.values) < 10_000:
        return []
    note = f"{column.name!r} holds plain numbers rather than dates; they are used as they are."
    return [note]


def part_of(values: NDArray[Any] | None, rows: Any) -> Any:
    return None if values is None else values[rows]


def input_matrix(columns: Sequence[Column]) -> Array:
    return np.column_stack([column.values for column in columns])


def _complete_rows(
    table: Table, columns: Sequence[Column], fate: str
) -> tuple[NDArray[np.intp], list[str]]:
    empty = np.isnan(input_matrix(columns))
    gappy = " or ".join(repr(c.name) for c, e in zip(columns, empty.T, strict=True) if e.any())
    incomplete = empty.any(axis=1)
    if incomplete.all():
        raise ValueError(f"{table.name}: every row has an empty cell in {gappy}.")
    notes = [*table.notes, *(note for column in columns for note in column.notes)]
    if incomplete.any():
        notes.append(
            Routine(
                f"{incomplete.sum():,} of {len(table):,} rows had an empty cell in {gappy} (first: "
                f"{table.where(int(incomplete.argmax()))}): {fate}, and kept in the output."
            )
        )
    return np.flatnonzero(~incomplete), notes


def curve_at(model: Any, X: Array) -> dict[str, Array]:
    """The fit wherever x is known, which fills in the rows without a reading."""
    known = np.isfinite(X).all(axis=1)
    mean, std = np.full((2, len(X)), np.nan)
    mean[known], std[known] = model.predict(X[known], return_std=True)
    return {"fitted": mean, "fitted_std": std}
