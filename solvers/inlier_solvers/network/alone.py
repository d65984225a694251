"""A sensor that shares nothing with the others is one series, and `RobustGP` fits it."""

from typing import Any, NamedTuple

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.estimator import RobustGP
from inlier_solvers.network.readings import Readings

FEWEST_READINGS = 10


class Alone(NamedTuple):
    """At each row, in order of time."""

    probability: Array
    mean: Array
    std: Array  # of a reading
    steps: list[tuple[int, float]]  # the row after each, and its height


def fit_alone(readings: Readings, sensor: int, period: Any) -> Alone:
    times, y = readings.table.times[readings.order], readings.y[:, sensor]
    rows = np.flatnonzero(~np.isnan(readings.z[:, sensor]))
    verdicts = np.where(readings.is_confirmed[rows, sensor], 1.0, np.nan)
    gp = RobustGP(period=period)
    for _ in gp.iterate(times[rows, None], y[rows], verdicts=verdicts):
        pass
    probability = np.zeros(len(y))
    probability[rows] = 1 - gp.inlier_probability_
    mean, std = gp.predict(times[:, None], return_std=True)
    std = np.hypot(std, gp.predict_noise_std(times[:, None]))
    events = gp.events_
    assert events is not None
    steps = events[events["kind"] == "step"]
    at = np.searchsorted(times, steps["start"]).clip(max=len(y) - 1)
    heights = list(zip(at.tolist(), steps["size"], strict=True))
    return Alone(probability, np.clip(mean, *readings.limits[:, sensor]), std, heights)
