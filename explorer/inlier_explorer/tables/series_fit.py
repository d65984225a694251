"""Fitting one series of a table, in whichever process it is sent to."""

import warnings
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from inlier_explorer.tables.findings import finding_in
from inlier_explorer.tables.regression import Array, curve_at, part_of
from inlier_explorer.tables.series import Series
from inlier_explorer.tables.times import gp_events, gp_inputs
from inlier_solvers.core.findings import Finding
from inlier_solvers.gp.estimator import RobustGP


@dataclass(frozen=True, eq=False)
class Task:
    """All that a worker needs, without the table."""

    X: Array
    y: Array
    y_err: Array | None
    censored: Any
    is_date: bool
    utc_offsets: Array | None
    verdicts: Array | None
    settings: Mapping[str, Any]
    X_out: Array  # where results are wanted; it may hold NaN
    y_new: Array | None  # if `X_out` is not of the fitted table, the readings to judge there
    censored_new: Any
    draw: Callable[[RobustGP, Array, Array], str] | None = None
    is_alone: bool = False  # if so, the estimator may show its own progress

    @classmethod
    def of(cls, one: Series, settings: Mapping[str, Any], draw: Any, is_alone: bool) -> Self:
        own = one.problem
        readings = own.X, own.y, own.y_err, own.censored, own.x_columns[0].is_date, own.utc_offsets
        wanted = one.X_out, one.y_new, one.censored_new
        return cls(*readings, one.verdicts, settings, *wanted, draw, is_alone)


@dataclass(frozen=True, eq=False)
class Fit:
    """What comes back. If there is an `error`, nothing else does."""

    error: str = ""
    warnings: tuple[Finding, ...] = ()
    curve: Mapping[str, Array] = field(default_factory=dict)  # result columns, along `X_out`
    readings: Mapping[str, Array] = field(default_factory=dict)  # those along X
    events: pd.DataFrame | None = None
    noise_std: float = np.nan
    periods: tuple[float, ...] = ()
    scale: str = "linear"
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
    RobustGP(**settings).set_params(scale="auto", valid_range=None).iterate(X, X[:, 0])


def fit_series(task: Task) -> Fit:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # the model keeps them
            return _fit(task)
    except ValueError as error:
        return Fit(finding_in(error) or str(error))
    except Exception as error:  # whatever one series does, the others are kept
        return Fit(f"{type(error).__name__}: {error}")


def _fit(task: Task) -> Fit:
    if not len(task.y):
        raise ValueError("No row has both its inputs and a reading.")
    gp, X = RobustGP(**task.settings), gp_inputs(task.X, task.is_date, task.utc_offsets)

    def fit(verdicts: Array | None) -> None:
        if task.is_alone:
            gp.fit(X, task.y, task.y_err, verdicts, task.censored)
        else:
            deque(gp.iterate(X, task.y, task.y_err, verdicts, task.censored), maxlen=0)

    fit(None)
    if task.verdicts is not None:  # as on a page, so that both give the same flags
        gp.set_params(warm_start=True)
        fit(task.verdicts)
    if not np.isfinite(gp.noise_std_):
        raise ValueError(
            "The fit overflowed. If the largest readings are codes, set “Missing codes”."
        )
    return Fit(
        warnings=tuple(gp.warnings_),
        curve=_curve(gp, task),
        readings={"inlier_probability": gp.inlier_probability_, "outlier_score": gp.outlier_score_},
        events=gp_events(gp, task.X),
        noise_std=float(gp.noise_std_),
        periods=() if gp.period_ is None else tuple(np.atleast_1d(gp.period_)),
        scale=gp.scale_,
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
        curve["inlier_probability"][read] = gp.predict_inlier_probability(
            task.X_out[read], task.y_new[read], censored=part_of(task.censored_new, read)
        )
    return {**curve, "noise_std": noise, **band}
