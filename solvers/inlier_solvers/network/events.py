"""Names each run of flagged readings by its shape, and lists the sensors that fell silent."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from inlier_solvers.core.arrays import Array
from inlier_solvers.core.scales import nearest_turn
from inlier_solvers.network.grid import runs, usual_interval
from inlier_solvers.network.ramps import BEGUN
from inlier_solvers.network.readings import Readings
from inlier_solvers.network.wander import robust_line
from inlier_solvers.series.faults import LONGEST_SPIKE

COLUMNS = ["sensor", "kind", "start", "end", "rows", "size"]
_SHORTEST_BIAS, _SHORTEST_SLOPE = 6, 12  # readings; fewer show no shape
_SILENT_AT_THE_END, _SILENT_WITHIN = 3, 12  # of the sensor's usual intervals


class Events(NamedTuple):
    table: pd.DataFrame
    bias: Array


def find_events(
    readings: Readings,
    probability: Array,
    reconstruction: Array,
    steps: dict[int, list[tuple[int, float]]],
) -> Events:
    is_flagged = probability > 0.5
    times, bias = readings.table.times[readings.order], np.zeros(is_flagged.shape)
    turns = {
        at: readings.warps[name].scale.turn
        for name, own in readings.table.quantities.items()
        for at in own
    }
    found: list[tuple] = []
    for sensor, turn in turns.items():
        rows = np.flatnonzero(~np.isnan(readings.y[:, sensor]))
        y, right = readings.y[rows, sensor], reconstruction[rows, sensor]
        misses = nearest_turn(y - right, np.zeros(1), turn) if turn else y - right
        is_stuck, is_invalid = readings.stuck[rows, sensor] > 0.5, readings.is_invalid[rows, sensor]
        is_stuck[:-1] |= is_stuck[1:] & is_flagged[rows[:-1], sensor]  # it froze at a wrong value
        is_other = is_flagged[rows, sensor] & ~is_stuck & ~is_invalid
        for cause in (is_stuck, is_invalid, is_other):
            for start, stop in runs(cause):
                span, count = slice(start, stop), stop - start
                kind, size = "fault" if count > LONGEST_SPIKE else "spike", misses[span].mean()
                if cause is is_stuck or (
                    cause is is_other and count > LONGEST_SPIKE and np.ptp(y[span]) == 0
                ):
                    kind = "stuck"
                elif cause is is_other and count >= _SHORTEST_BIAS:
                    kind, size, bias[rows[span], sensor] = _shape(
                        times[rows[span]], right[span], misses[span]
                    )
                if kind == "drift":  # it began before it was large enough to be flagged
                    earlier = probability[rows[:start], sensor][::-1]
                    start -= np.append((earlier > BEGUN - 0.01) & (earlier <= 0.5), False).argmin()
                    count = stop - start
                found.append((sensor, kind, rows[start], rows[stop - 1], count, size))
        found += [(sensor, "silent", *one, np.nan) for one in _silences(times, rows)]
        found += [(sensor, "step", row, row, 0, height) for row, height in steps.get(sensor, [])]
    table = pd.DataFrame(found, columns=COLUMNS)
    table = table.astype({"sensor": int, "start": int, "end": int, "rows": int, "size": float})
    return Events(table.sort_values(["start", "sensor"], ignore_index=True), bias)


def _shape(times: Array, right: Array, misses: Array) -> tuple[str, float, Array]:
    """The kind, its size and the bias. A drift's size is its largest bias, and a gain's is the
    factor. A slope must explain a good part of what a constant leaves.
    """
    level = np.full(len(misses), np.median(misses))
    left = np.abs(misses - level).mean()
    ramp, _ = robust_line(times, misses)
    scaled, slope = robust_line(right, misses)
    by_ramp, by_gain = np.abs(misses - ramp).mean(), np.abs(misses - scaled).mean()
    if len(misses) < _SHORTEST_SLOPE:
        by_ramp = by_gain = np.inf
    kind, size, bias = "offset", float(level[0]), level
    if np.ptp(ramp) > 0.6 * abs(level[0]) and by_ramp < min(0.95 * left, by_gain):
        kind, size, bias = "drift", float(ramp[np.abs(ramp).argmax()]), ramp
    elif abs(slope) > 0.1 and by_gain < 0.8 * left and np.ptp(scaled) > 0.3 * abs(level[0]):
        kind, size, bias = "gain", 1 + slope, scaled
    is_shapeless = np.abs(misses - bias).mean() > 0.7 * np.abs(bias).mean()
    if is_shapeless or (kind == "gain" and size < 0.1):  # it no longer follows the quantity
        return "fault", float(misses.mean()), np.zeros(len(misses))
    return kind, size, bias


def _silences(times: Array, rows: np.ndarray) -> list[tuple[int, int, int]]:
    """The first and last empty row of each, and the readings missed. A late start is none."""
    if len(rows) == 0:
        return [(0, len(times) - 1, len(times))]
    interval = usual_interval(times[rows]) or usual_interval(times)
    after = np.append(rows[1:], len(times))
    missed = (np.append(times, times[-1] + interval)[after] - times[rows]) / interval - 1
    usual = 3 * np.quantile(missed, 0.9, method="lower")
    least = np.append(np.full(len(rows) - 1, _SILENT_WITHIN), _SILENT_AT_THE_END)
    # Only what the table's own rows span can be listed.
    spanned = (times[after - 1] - times[np.minimum(rows + 1, len(times) - 1)]) / interval + 1
    counts = np.rint(np.minimum(missed, spanned)).astype(int)
    is_silent = (counts >= np.maximum(least, usual)) & (after > rows + 1)
    return list(zip(rows[is_silent] + 1, after[is_silent] - 1, counts[is_silent], strict=True))
