"""Fitting one series of a table, in whichever process it is sent to."""

import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from inlier_explorer.tables.regression import Array, curve_at
from inlier_solvers.gp.estimator import RobustGP

# Python collects warnings for a whole process, and a Dask worker may run several threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True, eq=False)
class Task:
    """All that a worker needs, without the table."""

    X: Array
    y: Array
    y_err: Array | None
    verdicts: Array | None
    settings: Mapping[str, Any]
    X_out: Array  # where results are wanted; it may hold NaN
    y_new: Array | None  # if `X_out` is not of the fitted table, the readings to judge there
    draw: Callable[[RobustGP, Array, Array], str] | None = None
    is_alone: bool = False  # if so, the estimator may show its own progress


@dataclass(frozen=True, eq=False)
class Fit:
    """What comes back. If there is an `error`, nothing else does."""

    error: str = ""
    warnings: tuple[str, ...] = ()
    curve: Mapping[str, Array] = field(default_factory=dict)  # result columns, along `X_out`
    readings: Mapping[str, Array] = field(default_factory=dict)  # those along X
    events: pd.DataFrame | None = None
    noise_std: float = np.nan
    periods: tuple[float, ...] = ()
    method: str = ""
    figure: str = ""

    @property
    def size(self) -> int:
        return 0 if self.error else len(self.readings["inlier_probability"])

    @property
    def flagged(self) -> int:
        return 0 if self.error else int((self.readings["inlier_probability"] < 0.5).sum())

    @property
    def badness(self) -> tuple[bool, float, bool]:
        """A failure is worst; then the larger share of flags; then a warning."""
        return bool(self.error), self.flagged / max(self.size, 1), bool(self.warnings)


def check_settings(settings: Mapping[str, Any], inputs: int) -> None:
    """Raises what the estimator would for any data, so that no series takes the blame."""
    X = np.arange(4.0 * inputs).reshape(4, inputs)
    RobustGP(**settings).iterate(X, X[:, 0])


def fit_series(task: Task) -> Fit:
    try:
        with _collected_warnings() as caught:
            return _fit(task, caught)
    except ValueError as error:
        return Fit(str(error))
    except Exception as error:  # whatever one series does, the others are kept
        return Fit(f"{type(error).__name__}: {error}")


@contextmanager
def _collected_warnings() -> Iterator[list[Any]]:
    with _ONE_AT_A_TIME, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield caught


def _fit(task: Task, caught: list[Any]) -> Fit:
    if not len(task.y):
        raise ValueError("No row has both its inputs and a reading.")
    gp = RobustGP(**task.settings)

    def fit(verdicts: Array | None) -> None:
        if task.is_alone:
            gp.fit(task.X, task.y, task.y_err, verdicts)
        else:
            for _ in gp.iterate(task.X, task.y, task.y_err, verdicts):
                pass

    fit(None)
    if task.verdicts is not None:  # as on a page, so that both give the same flags
        caught.clear()
        gp.set_params(warm_start=True)
        fit(task.verdicts)
    if not np.isfinite(gp.noise_std_):
        raise ValueError(
            "The fit overflowed. If the largest readings are codes, set “Missing codes”."
        )
    curve, events = _curve(gp, task), gp.events_
    messages = tuple(dict.fromkeys(str(warning.message) for warning in caught))
    return Fit(
        warnings=messages,
        curve=curve,
        readings={"inlier_probability": gp.inlier_probability_, "outlier_score": gp.outlier_score_},
        events=events,
        noise_std=float(gp.noise_std_),
        periods=() if gp.period_ is None else tuple(np.atleast_1d(gp.period_)),
        method=gp.method_,
        figure=task.draw(gp, task.X, task.y) if task.draw else "",
    )


def _curve(gp: RobustGP, task: Task) -> dict[str, Array]:
    known = np.asarray(np.isfinite(task.X_out).all(axis=1))
    if not known.any():
        return {}
    curve, noise = curve_at(gp, task.X_out), np.full(len(known), np.nan)
    noise[known] = gp.predict_noise_std(task.X_out[known])
    band = {name: np.full(len(known), np.nan) for name in ("band_low", "band_high")}
    band["band_low"][known], band["band_high"][known] = gp.predict_interval(task.X_out[known])
    if task.y_new is not None and (read := known & np.isfinite(task.y_new)).any():
        curve["inlier_probability"] = np.full(len(known), np.nan)
        probability = gp.predict_inlier_probability(task.X_out[read], task.y_new[read])
        curve["inlier_probability"][read] = probability
    return {**curve, "noise_std": noise, **band}
