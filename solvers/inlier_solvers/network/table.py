"""A user's table, or one table per quantity, as one array with a row per time."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from inlier_solvers.core.arrays import Array, Index
from inlier_solvers.core.findings import Finding
from inlier_solvers.core.times import Clock, as_table, find_clocks

FEWEST_ROWS = 10
MOST_SENSORS, MOST_CELLS = 2_000, 50_000_000


@dataclass(frozen=True)
class Table:
    """`columns` name the sensors; with several quantities, as (quantity, sensor)."""

    values: Array
    index: pd.Index
    columns: pd.Index
    times: Array
    clock: Clock | None
    quantities: dict[Any, Index]  # the columns of each

    @classmethod
    def of(cls, table: Any) -> "Table":
        frame = _side_by_side(table)
        rows, sensors = frame.shape
        if rows < FEWEST_ROWS or sensors == 0:
            raise ValueError(
                f"The table's shape is {rows} × {sensors}; give a column per sensor, "
                f"and at least {FEWEST_ROWS} rows."
            )
        if sensors > MOST_SENSORS or frame.size > MOST_CELLS:
            raise ValueError(
                f"The table has {sensors:,} sensors and {frame.size:,} cells; the limits are "
                f"{MOST_SENSORS:,} and {MOST_CELLS:,}. Fit it in parts, with a row per time."
            )
        if frame.columns.has_duplicates:
            name = frame.columns[frame.columns.duplicated()][0]
            raise ValueError(f"Two columns are named {name!r}; give each sensor its own name.")
        values = _numbers(frame)
        if not np.isfinite(values).any():
            raise ValueError("The table holds no readings.")
        quantities = {None: np.arange(sensors)}
        if frame.columns.nlevels == 2:
            names = frame.columns.get_level_values(0)
            quantities = {name: np.flatnonzero(names == name) for name in names.unique()}
        return cls(values, frame.index, frame.columns, *_times(frame.index), quantities)

    @property
    def sensor_names(self) -> list[Any]:
        return list(self.columns.get_level_values(1) if self.columns.nlevels == 2 else self.columns)

    def with_names(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame`, whose sensors are column numbers, with their names and any quantities."""
        labels = self.columns[frame["sensor"]]
        if self.columns.nlevels != 2:
            return frame.assign(sensor=labels.to_flat_index())
        return frame.assign(sensor=labels.get_level_values(1), quantity=labels.get_level_values(0))

    def as_duration(self, length: float) -> Any:
        return length * pd.Timedelta(1, self.clock.unit) if self.clock else length

    def aligned(self, statements: Any) -> Any:
        """Verdicts or censoring as an array. What comes with labels is matched by them."""
        if not isinstance(statements, Mapping | pd.DataFrame) and not hasattr(statements, "dims"):
            return statements
        parts = statements.values() if isinstance(statements, Mapping) else [statements]
        frame = _side_by_side(statements)
        if all(isinstance(part, np.ndarray) for part in parts) and frame.shape == self.values.shape:
            return frame.to_numpy()
        if frame.index.equals(self.index) and frame.columns.equals(self.columns):
            return frame.to_numpy()
        for given, known in ((frame.columns, self.columns), (frame.index, self.index)):
            if len(unknown := given[~given.isin(known)]):
                raise ValueError(f"{unknown[0]!r} is neither a sensor nor a time of the table.")
        return frame.reindex(index=self.index, columns=self.columns).to_numpy()

    def duration(self, value: Any, name: str) -> float:
        """In the unit of `times`. With dates, it must have a unit of its own, as "6h" has."""
        is_timed = isinstance(value, str | timedelta | np.timedelta64)
        if is_timed != (self.clock is not None):
            wanted = "a duration such as 6h" if self.clock else "a number"
            refuse(
                name,
                value,
                f"be {wanted}, since the times are {'dates' if self.clock else 'numbers'}",
            )
        try:
            length = float(self.clock.duration(pd.Timedelta(value)) if self.clock else value)
        except (TypeError, ValueError):
            length = np.nan
        if not length >= 0:
            refuse(name, value, "be a length of time that is not negative")
        return length

    def per_quantity(self, setting: Any, name: str, default: Any) -> dict[Any, Any]:
        """One setting for all, or a dict with one for each quantity."""
        if not isinstance(setting, Mapping):
            return dict.fromkeys(self.quantities, setting)
        if unknown := [key for key in setting if key not in self.quantities]:
            raise ValueError(f"{name} names {unknown[0]!r}, which is no quantity of the table.")
        return {key: setting.get(key, default) for key in self.quantities}


def refuse(name: str, value: Any, wanted: str) -> NoReturn:
    statement = f"{name}={value!r} must {wanted}."
    raise ValueError(
        Finding("bad_setting", statement, name=name, value=value, wanted=f"it must {wanted}")
    )


def _side_by_side(table: Any) -> pd.DataFrame:
    if not isinstance(table, Mapping):
        return _as_frame(table)
    if not table:
        raise ValueError("The dict of tables is empty.")
    frames = {name: _as_frame(part) for name, part in table.items()}
    first = next(iter(frames.values())).index
    is_aligned = all(frame.index.equals(first) for frame in frames.values())
    if not is_aligned and any(frame.index.has_duplicates for frame in frames.values()):
        raise ValueError("The tables have different times, and one repeats a time; drop repeats.")
    return pd.concat(frames, axis=1, sort=not is_aligned)


def _as_frame(table: Any) -> pd.DataFrame:
    if hasattr(table, "dims"):
        if table.ndim > 2:
            raise ValueError(f"The array has dimensions {table.dims}; give time and sensor only.")
        dated = [name for name in table.dims if table[name].dtype.kind == "M" or name == "time"]
        table = table.transpose(*dated[:1], ...).to_pandas()
    if isinstance(table, np.ma.MaskedArray):
        table = np.ma.filled(table.astype(float), np.nan)
    if not isinstance(table, pd.DataFrame | pd.Series):
        table = as_table(table)
        if np.ndim(table) not in (1, 2):
            raise ValueError("The table must have a row per time and a column per sensor.")
    frame = pd.DataFrame(table)
    dated = [name for name, kind in frame.dtypes.items() if kind.kind == "M"]
    is_numbered = isinstance(frame.index, pd.RangeIndex)
    return frame.set_index(dated[0]) if len(dated) == 1 and is_numbered else frame


def _numbers(frame: pd.DataFrame) -> Array:
    values = np.empty(frame.shape)
    for at, (name, column) in enumerate(frame.items()):
        try:
            if column.dtype.kind in "mMc":
                raise TypeError(f"it holds {column.dtype}")
            values[:, at] = column.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {name!r} must hold numbers, but {error}. Times belong in the index."
            ) from error
    return values


def _times(index: pd.Index) -> tuple[Array, Clock | None]:
    column = as_table(index)
    clock = find_clocks(column).get(0)
    if column.shape[1] > 1 or not (clock or pd.api.types.is_numeric_dtype(index)):
        raise ValueError(
            f"The index must hold times, as dates or numbers, but starts with {index[0]!r}. "
            "Convert text with pandas.to_datetime."
        )
    times = clock.numbers(column[0]) if clock else index.to_numpy(dtype=float, na_value=np.nan)
    if not np.isfinite(times).all():
        raise ValueError(f"Row {np.argmin(np.isfinite(times))} has no time; drop it.")
    if len(np.unique(times)) < FEWEST_ROWS:
        raise ValueError(f"The table needs at least {FEWEST_ROWS} different times.")
    return times, clock
