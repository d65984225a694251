"""From fitted networks to the files that one can publish, in the layout of the user's table."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.metadata import version
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_data import netcdf, parquet
from inlier_data.downloads import csv_text
from inlier_data.parsing.names import unique_names
from inlier_data.parsing.numbers import is_number
from inlier_explorer.tables.network import Network, TableNetworks
from inlier_explorer.tables.times import Array, as_seconds, nearest

PASS, NOT_EVALUATED, SUSPECT, FAIL, MISSING = 1, 2, 3, 4, 9  # QARTOD's flags
_TABLES = ("repaired", "repaired_std", "flags")
_DATA_FILES = {
    "csv": [f"{name}.csv" for name in _TABLES],
    "parquet": [f"{name}.parquet" for name in _TABLES],
    "netcdf": ["repaired.nc"],
}
_FLAG_ATTRIBUTES = {
    "standard_name": "aggregate_quality_flag",
    "flag_values": np.array([PASS, NOT_EVALUATED, SUSPECT, FAIL, MISSING], np.int8),
    "flag_meanings": "pass not_evaluated suspect fail missing",
}


def result_names(file_format: str) -> list[str]:
    return [*_DATA_FILES[file_format], "events.csv", "sensors.csv", "report.html", "run.json"]


def _no_cells() -> NDArray[Any]:
    return np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class NetworkFit:
    """Arrays are (times, sensors). In both lists, a sensor or a time is its position there.

    If there is an `error`, there is nothing else.
    """

    error: str = ""
    expected: Array = field(default_factory=_no_cells)  # by the other sensors
    repaired: Array = field(default_factory=_no_cells)
    repaired_std: Array = field(default_factory=_no_cells)
    flags: NDArray[np.int8] = field(default_factory=_no_cells)
    events: pd.DataFrame = field(default_factory=pd.DataFrame)  # the estimator's, and `is_new`
    sensors: pd.DataFrame = field(default_factory=pd.DataFrame)
    rank: int = 0
    warnings: tuple[Any, ...] = ()

    @classmethod
    def of(cls, model: Any, frames: Mapping[str, pd.DataFrame]) -> Self:
        """Of a SensorNetwork that was fitted to `frames`."""
        names = pd.Index([name for frame in frames.values() for name in frame.columns])
        times = as_seconds(next(iter(frames.values())).index)
        events, sensors = (own.drop(columns="quantity") for own in (model.events_, model.sensors_))
        ends = {end: nearest(times, as_seconds(events[end])) for end in ("start", "end")}
        return cls(
            expected=model.expected_,
            repaired=model.repaired_,
            repaired_std=model.repaired_std_,
            flags=model.flags_,
            events=events.assign(sensor=names.get_indexer(events["sensor"]), **ends, is_new=True),
            sensors=sensors.assign(sensor=names.get_indexer(sensors["sensor"])),
            rank=int(model.rank_),
            warnings=tuple(model.warnings_),
        )


@dataclass(frozen=True, eq=False)
class Checked:
    """One column of readings, with a result for each row of the table."""

    repaired: NDArray[np.float64]
    std: NDArray[np.float64]
    flags: NDArray[np.int8]
    is_kept: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class NetworkResults:
    """`fits` has one for each network. The rows of one that failed come back unchecked."""

    data: TableNetworks
    fits: Sequence[NetworkFit]

    @property
    def fitted(self) -> list[tuple[Network, NetworkFit]]:
        pairs = zip(self.data.networks, self.fits, strict=True)
        return [(network, fit) for network, fit in pairs if not fit.error]

    def files(self, file_format: str = "csv") -> dict[str, str | bytes]:
        """All but the report and the record, by name."""
        contents: Sequence[str | bytes]
        if file_format == "netcdf":
            contents = [self._netcdf()]
        elif file_format == "parquet":
            contents = [parquet.parquet_bytes(self.data.table, self._typed(n)) for n in _TABLES]
        else:
            contents = [csv_text(self._written(name)) for name in _TABLES]
        files: dict[str, str | bytes] = dict(zip(_DATA_FILES[file_format], contents, strict=True))
        lists = {"events.csv": self.events, "sensors.csv": self.sensors}
        return files | {name: csv_text(_blank_for_none(rows)) for name, rows in lists.items()}

    @cached_property
    def events(self) -> pd.DataFrame:
        """Of all networks, with times as the table writes them. Only the new, if that was asked."""
        lists = []
        for network, fit in self.fitted:
            events = fit.events[fit.events["is_new"]]
            ends = {end: network.written_times(events[end].to_numpy()) for end in ("start", "end")}
            lists.append(self._named(network, events.drop(columns="is_new").assign(**ends)))
        return pd.concat([each for each in lists if len(each)] or lists[:1], ignore_index=True)

    @cached_property
    def sensors(self) -> pd.DataFrame:
        """Each network's sensors, the one most in need of a visit first."""
        return pd.concat([self._named(one, fit.sensors) for one, fit in self.fitted])

    def record(self, settings: Mapping[str, Any], **provenance: Any) -> str:
        """run.json: what it takes to repeat the fit, and what it found."""
        networks = [
            {"group": dict(network.group), **_summary(network, fit)}
            for network, fit in zip(self.data.networks, self.fits, strict=True)
        ]
        record = {
            "program": "inlier-lab",
            "version": version("inlier-lab"),
            **provenance,
            "columns": asdict(self.data.columns),
            "reading": asdict(self.data.table.options),
            "settings": dict(settings),
            "notes": list(self.data.notes),
            "networks": networks,
        }
        return json.dumps(record, indent=2, ensure_ascii=False, default=str) + "\n"

    @cached_property
    def checked(self) -> dict[str, Checked]:
        """By the column's name."""
        table, columns = self.data.table, {}
        for name in self.data.columns.values:
            values = table.readings(name).values
            flags = np.where(np.isnan(values), MISSING, NOT_EVALUATED).astype(np.int8)
            std = np.full(len(table), np.nan)
            columns[name] = Checked(values.copy(), std, flags, np.ones(len(table), bool))
        for network, fit in self.fitted:
            for index, sensor in enumerate(network.sensors):
                own, rows, cells = columns[sensor.column.name], sensor.rows, (sensor.steps, index)
                own.is_kept[rows] = fit.repaired[cells] == sensor.column.values[rows]
                own.repaired[rows], own.std[rows] = fit.repaired[cells], fit.repaired_std[cells]
                own.flags[rows] = fit.flags[cells]
        for name, own in columns.items():
            words = list(table.readings(name).unreadable)  # which are never overwritten
            own.repaired[words], own.is_kept[words] = np.nan, True
            own.std[np.isnan(own.repaired)] = np.nan
        return columns

    def _named(self, network: Network, rows: pd.DataFrame) -> pd.DataFrame:
        """With the sensor's labels in the place of its position."""
        sensors = [network.sensors[index] for index in rows["sensor"]]
        own: dict[str, Any] = {"sensor": [sensor.label for sensor in sensors]}
        if len({name for one in self.data.networks for name in one.quantities}) > 1:
            own["quantity"] = [sensor.quantity for sensor in sensors]
        own |= {name: rows[name].to_numpy() for name in rows.columns.drop("sensor")}
        names = unique_names([*own, *network.group])[len(own) :]
        groups = zip(names, network.group.values(), strict=True)
        return pd.DataFrame({name: [label] * len(rows) for name, label in groups} | own)

    def _written(self, result: str) -> dict[str, NDArray[Any]]:
        table = self.data.table
        columns: dict[str, NDArray[Any]] = {}
        for name in table.columns:
            if (own := self.checked.get(name)) is None:
                is_time = name in self.data.columns.time
                columns[name] = table.plain_cells(name) if is_time else table.written(name)
            elif result == "repaired":
                columns[name] = self._repaired_cells(name)
            else:
                columns[name] = own.flags if result == "flags" else own.std
        return columns

    def _repaired_cells(self, name: str) -> NDArray[Any]:
        """A gap that stays open is empty, or keeps its word, such as NA. It keeps no number."""
        own, cells = self.checked[name], self.data.table.plain_cells(name)
        is_filled = ~own.is_kept & ~np.isnan(own.repaired)
        cells = np.where(is_filled, own.repaired, cells)
        gaps = np.flatnonzero(~own.is_kept & ~is_filled)
        cells[[row for row in gaps.tolist() if cells[row] and is_number(cells[row].strip())]] = ""
        return cells

    def _typed(self, result: str) -> dict[str, NDArray[Any]]:
        """A column with bounds or words stays text, which alone can hold them."""
        columns = {}
        for name, own in self.checked.items():
            readings = self.data.table.readings(name)
            if result == "repaired" and (readings.unreadable or readings.censored is not None):
                columns[name] = self._repaired_cells(name).astype(str)
            else:
                columns[name] = getattr(own, result.removeprefix("repaired_"))
        return columns

    def _netcdf(self) -> bytes:
        table, variables = self.data.table, {}
        for name, own in self.checked.items():
            about = "standard deviation of a replaced value; 0 where the reading was kept"
            beside = {
                "qc": netcdf.Ancillary(own.flags, {"long_name": "QARTOD flag", **_FLAG_ATTRIBUTES}),
                "std": netcdf.Ancillary(own.std, {"long_name": about}, has_units=True),
            }
            if (sides := table.readings(name).censored) is not None:
                meanings = {
                    "flag_values": np.array([-1, 0, 1], np.int8),
                    "flag_meanings": "below exact above",
                }
                beside["censored"] = netcdf.Ancillary(sides * own.is_kept, meanings)
            variables[name] = own.repaired, beside
        history = f"checked and repaired by inlier-lab {version('inlier-lab')}"
        return netcdf.netcdf_bytes(table, variables, history)


def _summary(network: Network, fit: NetworkFit) -> dict[str, Any]:
    first, last = network.written_times([0, -1])
    size = {"sensors": len(network.sensors), "times": len(network.times)}
    if fit.error:
        return {**size, "first": first, "last": last, "error": fit.error}
    warnings = [{"code": one.code, "statement": one.statement} for one in fit.warnings]
    return {**size, "first": first, "last": last, "rank": fit.rank, "warnings": warnings}


def _blank_for_none(rows: pd.DataFrame) -> dict[str, NDArray[Any]]:
    return {name: np.where(own.isna(), "", own.astype(object)) for name, own in rows.items()}
