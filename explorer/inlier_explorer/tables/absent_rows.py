"""The times at which a sensor was due but its table has no row, and a table that has them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from inlier_data.parsing.cells import Cells
from inlier_data.tables import Table
from inlier_explorer.tables.network import Network, TableNetworks
from inlier_explorer.tables.times import Array, as_dates

MOST_ADDED = 10_000_000
_SHORTEST_MONTH = 28 * 86_400


def count_absent(data: TableNetworks) -> int:
    return sum(int(counts.sum()) for _, _, counts, _ in _gaps(data))


def with_absent_rows(data: TableNetworks) -> TableNetworks:
    """With those rows added, empty but for their time and labels, and all in order of time.

    The time becomes one column, in ISO form, since new cells cannot be spelt as the user would.
    """
    if not (count := count_absent(data)):
        return data
    if count > MOST_ADDED:
        raise ValueError(
            f"“Add rows” would add {count:,}, over the limit of {MOST_ADDED:,}. Check the first "
            "and last times in the file."
        )
    table, time = data.table, data.time
    times, patterns = [time.values], [np.arange(len(table))]  # a row whose labels each one takes
    for starts, rows, counts, step in _gaps(data):
        turns = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts) + 1
        times.append(np.round(np.repeat(starts, counts) + step * turns, 6 if time.is_date else 12))
        patterns.append(np.repeat(rows, counts))
    order = np.argsort(np.concatenate(times), kind="stable")
    seconds, rows = np.concatenate(times)[order], np.concatenate(patterns)[order]
    labels = {name for one in data.networks for name in one.sensors[0].group}
    cells = {}
    for name in table.columns:
        if name == data.columns.time[0]:
            cells[time.name] = _written(data, seconds, rows)
        elif name not in data.columns.time:
            own = table.plain_cells(name) if name in data.columns.values else table.written(name)
            cells[name] = np.where((order < len(table)) | (name in labels), own[rows], "")
    options = replace(table.options, decimal="point", date_order=None)
    longer = Table(table.name, Cells(cells), None, [], options, units=table.units)
    found = TableNetworks.from_table(longer, replace(data.columns, time=[time.name]))
    return replace(found, notes=[*data.notes, f"Added {count:,} rows for times that had none."])


def _gaps(data: TableNetworks) -> Iterator[tuple[Array, np.ndarray, np.ndarray, float]]:
    """For the sensors that share rows: each gap's start, a row beside it, and the rows it lacks."""
    for network in data.networks:
        for sensor in {tuple(one.group.values()): one for one in network.sensors}.values():
            times, first = np.unique(data.time.values[sensor.rows], return_index=True)
            if step := _usual_step(network, times):
                lead = np.floor((times[0] - network.times[0]) / step + 1e-6)
                starts = np.append(times[0] - (lead + 1) * step, times)
                inner = np.maximum(np.rint(np.diff(times) / step) - 1, 0)
                tail = np.floor((network.times[-1] - times[-1]) / step + 1e-6)
                counts = np.concatenate([[lead], inner, [tail]]).astype(np.int64)
                yield starts, sensor.rows[np.append(first[0], first)], counts, step


def _usual_step(network: Network, times: Array) -> float:
    """0 if readings come at no fixed interval. Months have none."""
    if len(steps := np.diff(times)) < 2:
        return 0.0
    step = float(np.quantile(steps, 0.5, method="lower"))
    is_fixed = np.mean(abs(steps / step - 1) < 0.1) > 0.5
    return step * (is_fixed and not (network.time.is_date and step >= _SHORTEST_MONTH))


def _written(data: TableNetworks, seconds: Array, rows: np.ndarray) -> np.ndarray:
    cells, known = np.full(len(seconds), "", object), np.isfinite(seconds)
    if not data.time.is_date:
        cells[known] = [repr(value).removesuffix(".0") for value in seconds[known].tolist()]
    elif (offsets := data.time.utc_offsets) is None:
        unit: Any = "us" if (seconds[known] % 1).any() else "s"
        cells[known] = np.datetime_as_string(np.rint(seconds[known] * 1e6).astype("M8[us]"), unit)
    else:
        cells[known] = [one.isoformat() for one in as_dates(seconds[known], offsets[rows[known]])]
    return cells
