"""A sensor that shares nothing with the others is one series, and `RobustGP` fits it."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.core.findings import Finding
from inlier_solvers.gp.estimator import RobustGP
from inlier_solvers.network.readings import Readings

FEWEST_READINGS = 10


class Alone(NamedTuple):
    """At each row, in order of time."""

    probability: Array
    mean: Array
    std: Array  # of a reading
    steps: list[tuple[int, float]]  # the row after each, and its height
    findings: list[Finding]


def fit_alone(readings: Readings, sensor: int, period: Any, scale: Any, valid_range: Any) -> Alone:
    """`period` is in the unit of the times; the other settings are as the user gave them."""
    table, y = readings.table, readings.y[:, sensor]
    quantity = next(name for name, columns in table.quantities.items() if sensor in columns)
    gp = RobustGP(
        period=[table.as_duration(one) for one in period] if isinstance(period, tuple) else period,
        scale=table.per_quantity(scale, "scale", "auto")[quantity],
        valid_range=table.per_quantity(valid_range, "valid_range", None)[quantity],
    )
    times, rows = table.index[readings.order], np.flatnonzero(np.isfinite(y))
    verdicts = np.select(
        [readings.is_confirmed[rows, sensor], readings.is_invalid[rows, sensor]], [1, 0], np.nan
    )
    with warnings.catch_warnings(action="ignore"):
        gp.fit(times[rows], y[rows], verdicts=verdicts, censored=readings.sides[rows, sensor])
    probability = np.zeros(len(y))
    probability[rows] = 1 - gp.inlier_probability_
    mean, std = gp.predict(times, return_std=True)
    assert gp.events_ is not None
    steps = gp.events_[gp.events_["kind"] == "step"]
    starts = (
        table.clock.numbers(steps["start"])
        if table.clock and len(steps)
        else steps["start"].to_numpy(dtype=float)
    )
    at = np.searchsorted(table.times[readings.order], starts).clip(max=len(y) - 1)
    heights = list(zip(at.tolist(), steps["size"], strict=True))
    return Alone(
        probability, mean, np.hypot(std, gp.predict_noise_std(times)), heights, gp.warnings_
    )
