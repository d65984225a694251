"""Regression on a user's table: from chosen columns to arrays, and from a fit back to rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from inlier_data.parsing.options import AmbiguousCell
from inlier_data.tables import Column, Table

Array = NDArray[np.float64]

_COUNTER = re.compile(r"column 1|unnamed.*|#|id|index|row|no\.?|.*[ _]id", re.IGNORECASE)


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

    @classmethod
    def from_table(
        cls, table: Table, x: str | Sequence[str], y: str, err: str | None = None
    ) -> Self:
        x_names = tuple(map(table.find, [x] if isinstance(x, str) else x))
        chosen = [*x_names, table.find(y), *([table.find(err)] if err else [])]
        if not x_names or len(set(chosen)) < len(chosen):
            raise ValueError(
                f"Choose different columns for x, y and the errors; got {', '.join(chosen)}."
            )
        inputs = _inputs(table, x_names)
        readings = [table.numbers(name, packed_dates=False) for name in chosen[len(x_names) :]]
        for column in readings:
            if column.is_date:
                raise ValueError(f"{table.name}: {column.name!r} holds dates, which can only be x.")
        rows, notes = _complete_rows(table, inputs + readings, "left out of the fit")
        notes += [
            f"{column.name!r} holds plain numbers rather than dates; they are used as they are."
            for column in inputs
            if column.name.casefold() in ("date", "datetime", "timestamp", "day")
            and not (column.is_date or column.is_time)
            and np.nanmedian(column.values) > 10_000  # as Excel's serial days and Unix time are
        ]
        notes += [
            f"{column.name!r} starts again at midnight. Add a column of days to x."
            for column in inputs
            if column.is_time and (np.diff(column.values) < -12 * 3600).any()
        ]
        if len(x_names) == 1 and (time := suggest_time(table, x_names[0])):
            notes.append(f"Rows share their {x_names[0]!r}. Add {time!r} to x to tell them apart.")
        y_err = readings[1].values[rows] if err else None
        if y_err is not None and (y_err < 0).any():
            row = rows[np.argmax(y_err < 0)]
            raise ValueError(
                f"{table.name}, {table.where(row)}: the error {readings[1].values[row]:g} is "
                "negative. Errors are standard deviations; leave unknown ones empty."
            )
        X, values = input_matrix(inputs)[rows], readings[0].values[rows]
        return cls(table, x_names, inputs, readings[0], rows, X, values, y_err, notes, (*chosen,))

    def subset(self, rows: NDArray[np.intp]) -> Self:
        """The problem of only these rows of the table, such as one group's. It may be empty."""
        places = np.searchsorted(self.rows, rows).clip(max=len(self.rows) - 1)
        kept = places[self.rows[places] == rows]
        y_err = None if self.y_err is None else self.y_err[kept]
        return replace(self, rows=self.rows[kept], X=self.X[kept], y=self.y[kept], y_err=y_err)

    def to_csv(self, model: Any) -> str:
        """Every row with its results. `model` is the fitted RobustGP, or a snapshot's model."""
        probability = np.full(len(self.table), np.nan)
        if hasattr(model, "inlier_probability_"):
            probability[self.rows] = model.inlier_probability_
        else:
            probability[self.rows] = model.inlier_probability(self.X, self.y, self.y_err)
        curve = curve_at(model, input_matrix(self.x_columns))
        return self.table.to_csv({**curve, "inlier_probability": probability}, self.fitted_names)

    def at(self, table: Table) -> "Prediction":
        """Prepare to predict at another table's rows, which needs the same x columns."""
        inputs = _inputs(table, self.x_names)
        if [c.is_date for c in inputs] != [c.is_date for c in self.x_columns]:
            raise ValueError(
                f"{', '.join(self.x_names)} holds dates in only one of {self.table.name} and "
                f"{table.name}. Write it alike in both."
            )
        _, notes = _complete_rows(table, inputs, "given no prediction")
        y, names = np.full(len(table), np.nan), [table.find(name) for name in self.x_names]
        if table.has(self.y_column.name):
            readings = table.numbers(self.y_column.name, packed_dates=False)
            y, notes = readings.values, [*notes, *readings.notes]
            names.append(readings.name)
        return Prediction(table, input_matrix(inputs), y, notes, tuple(names))


@dataclass(frozen=True, eq=False)
class Prediction:
    """New rows to predict at. Those that carry a reading get its inlier probability too."""

    table: Table
    X: Array
    y: Array
    notes: list[str]
    fitted_names: tuple[str, ...]

    def to_csv(self, model: Any) -> str:
        probability = np.full(len(self.table), np.nan)
        read = np.isfinite(self.X).all(axis=1) & np.isfinite(self.y)
        if read.any():
            probability[read] = model.predict_inlier_probability(self.X[read], self.y[read])
        results = {**curve_at(model, self.X), "inlier_probability": probability}
        return self.table.to_csv(results, self.fitted_names)


def suggest_columns(table: Table, inputs: int = 1) -> tuple[Any, str]:
    """A first choice of (x, y) for a new upload; x is a list if `inputs` is above 1."""
    usable = table.usable_columns()
    if len(usable) <= inputs:
        raise ValueError(
            f"{table.name} needs {inputs + 1} columns of numbers or dates, and has "
            f"{len(usable)}. Its columns are: {', '.join(table.columns[:40])}."
        )
    usable.sort(key=lambda name: bool(_COUNTER.fullmatch(name)))
    dated = [name for name in usable if table.holds_dates(name)]
    plain = [name for name in usable if name not in dated]

    def named(*words: str) -> list[str]:
        return [name for word in words for name in plain if name.casefold() == word]

    place = named("x", "longitude", "lon", "long", "lng", "y", "latitude", "lat")
    likely = place if inputs > 1 else named("x") + dated + named("t", "time", "date", "year")
    x = list(dict.fromkeys(likely + plain + dated))[:inputs]
    readings = sorted(plain, key=table.holds_times)
    y = next(name for name in named("y", "value") + readings + dated if name not in x)
    return (x if inputs > 1 else x[0]), y


def suggest_time(table: Table, x: str) -> str | None:
    """The column of times of day to join to `x`, if `x` holds days that rows share."""
    x = table.find(x)
    time = next(filter(table.holds_times, table.columns), None)
    if time is None or not table.holds_dates(x) or len(set(table.written(x))) == len(table):
        return None
    try:
        days = table.numbers(x)
    except AmbiguousCell:  # the user is yet to give the order of day and month
        return time
    return None if np.nansum(days.values % 86_400) else time


def _inputs(table: Table, names: Sequence[str]) -> list[Column]:
    """The x columns, where a column of days and a column of times make one."""
    columns = [table.numbers(name) for name in names]
    days, times = [c for c in columns if c.is_date], [c for c in columns if c.is_time]
    if len(days) != 1 or len(times) != 1:
        return columns
    day, time = days[0], times[0]
    name, values = f"{day.name} + {time.name}", day.values + time.values
    moment = replace(day, name=name, values=values, notes=day.notes + time.notes)
    return [moment if column is day else column for column in columns if column is not time]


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
            f"{incomplete.sum():,} of {len(table):,} rows had an empty cell in {gappy} (first: "
            f"{table.where(int(incomplete.argmax()))}): {fate}, and kept in the output."
        )
    return np.flatnonzero(~incomplete), notes


def curve_at(model: Any, X: Array) -> dict[str, Array]:
    """The fit wherever x is known, which fills in the rows without a reading."""
    known = np.isfinite(X).all(axis=1)
    mean, std = np.full((2, len(X)), np.nan)
    options = {"return_std": True} if hasattr(model, "inlier_probability_") else {}
    mean[known], std[known] = model.predict(X[known], **options)
    return {"fitted": mean, "fitted_std": std}
