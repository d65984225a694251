"""The public face of the network model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from inlier_solvers.core.findings import warn_of
from inlier_solvers.core.statements import checked_censoring, checked_verdicts
from inlier_solvers.core.threads import on_one_thread
from inlier_solvers.network import inference
from inlier_solvers.network.alone import FEWEST_READINGS, fit_alone
from inlier_solvers.network.checks import check_fit
from inlier_solvers.network.readings import Readings
from inlier_solvers.network.snapshot import Snapshot
from inlier_solvers.network.table import Table, refuse
from inlier_solvers.network.visits import rank_sensors

_QUIET_SECONDS = 2.0
_TABLES = (
    "repaired",
    "repaired_std",
    "flags",
    "outlier_probability",
    "reconstruction",
    "expected",
    "expected_std",
    "bias",
)


class SensorNetwork(BaseEstimator):
    """Fills the gaps and finds the faults in a network of sensors, from what they share over time.

    It needs no tuning, and takes data in any units.

    Parameters
    ----------
    period : of the seasons, one or several; None for none; "auto" to find them.
    scale : on which the noise is Gaussian: "linear", "sqrt", "log", "degrees" or "radians"; or
        "auto" to choose by evidence. With several quantities, it may be a dict by quantity.
    valid_range : (low, high), or a dict by quantity. A reading outside it is wrong, and no result
        leaves it.
    max_gap : longer gaps are left empty. Like `period`, it is a duration such as "6h" if the times
        are dates, and otherwise a number in their unit.

    Attributes
    ----------
    These have the table's shape, with the quantities side by side:

    outlier_probability_ : the chance that a reading is wrong; 0 where there is none.
    reconstruction_ : what each sensor should have read.
    repaired_ : the table, with only wrong and missing cells replaced.
    repaired_std_ : of a replaced cell about a true reading, noise included; 0 where kept.
    flags_ : QARTOD's 1 (pass), 3 (suspect), 4 (fail) and 9 (missing).
    expected_, expected_std_ : what the other sensors expect of each, and a good reading's
        deviation from that.
    bias_ : of each offset, drift and gain; 0 elsewhere.
    readings_ : the table itself.

    And:

    times_, sensor_names_ : the labels of the rows and columns.
    events_ : sensor, kind, start, end, rows and size, and the quantity if there are several.
    sensors_ : a row per sensor, the one most in need of a visit first, with the reason.
    rank_, factors_, loadings_ : the number of shared factors, their course (times, rank), and each
        sensor's weight on them (sensors, rank), in units of its own spread.
    scale_, period_ : what was chosen.
    elbo_ : at each iteration, a lower bound on the log density of each sensor given the others.
    converged_, n_iter_ : whether the loop settled, and the length of `elbo_`.
    warnings_ : the reasons to doubt this fit, each with a `code`. `fit` issues them.
    """

    def __init__(
        self,
        period: Any = "auto",
        scale: Any = "auto",
        valid_range: Any = None,
        max_gap: Any = None,
    ) -> None:
        self.period = period
        self.scale = scale
        self.valid_range = valid_range
        self.max_gap = max_gap

    def fit(self, table: Any, verdicts: Any = None, censored: Any = None) -> Self:
        """Fit to a table with a row per time, a column per sensor, and NaN for no reading.

        It may be a DataFrame whose index is the time, an array or an xarray; or a dict of them, one
        per quantity. `verdicts` and `censored` have its shape. In `verdicts`, 1 says that a reading
        is right, 0 that it is wrong, and NaN leaves it open. In `censored`, −1 says that the truth
        is below the reading, and 1 above. A long fit shows its progress, on a terminal only.
        """
        snapshots = self.iterate(table, verdicts, censored)
        with tqdm(
            desc="Fitting", unit=" steps", delay=_QUIET_SECONDS, leave=False, disable=None
        ) as bar:
            for snapshot in snapshots:
                bar.set_postfix_str(snapshot.phase, refresh=False)
                bar.update()
        return self

    def iterate(self, table: Any, verdicts: Any = None, censored: Any = None) -> Iterator[Snapshot]:
        """Fit step by step. Exhausting it leaves the estimator fitted.

        A snapshot has `iteration`, `phase`, `elbo`, `rank`, `factors`, `loadings` and the results
        that have the table's shape, named without the underscore.
        """
        data = Table.of(table)
        max_gap = np.inf if self.max_gap is None else data.duration(self.max_gap, "max_gap")
        stated = (
            checked_verdicts(data.aligned(verdicts), data.values.shape),
            checked_censoring(data.aligned(censored), data.values.shape),
        )
        readings = Readings.of(data, self.scale, self.valid_range, *stated)
        return on_one_thread(self._run(readings, self._periods(readings), max_gap))

    def to_frames(self) -> dict[str, pd.DataFrame]:
        """Each result that has the table's shape, with its labels; and "events" and "sensors"."""
        check_is_fitted(self)
        frames = {
            name: pd.DataFrame(getattr(self, f"{name}_"), self.times_, self._columns)
            for name in _TABLES
        }
        return frames | {"events": self.events_, "sensors": self.sensors_}

    def to_xarray(self) -> Any:
        """The same tables as a Dataset over time and sensor, with CF's attributes on the flags."""
        import xarray

        check_is_fitted(self)
        coordinates = {"time": self.times_.rename("time"), "sensor": self.sensor_names_}
        if self._columns.nlevels == 2:
            coordinates["quantity"] = "sensor", self._columns.get_level_values(0).to_numpy()
        tables = {name: (("time", "sensor"), getattr(self, f"{name}_")) for name in _TABLES}
        dataset = xarray.Dataset(tables, coordinates)
        dataset["flags"].attrs.update(
            flag_values=np.array([1, 3, 4, 9], dtype=np.int8),
            flag_meanings="pass suspect fail missing",
        )
        dataset["repaired"].attrs["ancillary_variables"] = "repaired_std flags"
        return dataset

    def _periods(self, readings: Readings) -> tuple[float, ...] | None:
        """In the unit of the times. None leaves them to the fit."""
        if isinstance(self.period, str) and self.period == "auto":
            return None
        stated = (
            [] if self.period is None else self.period if np.ndim(self.period) else [self.period]
        )
        periods = tuple(readings.table.duration(one, "period") for one in stated)
        if any(not 2 <= one / readings.grid.step <= readings.grid.size / 2 for one in periods):
            refuse("period", self.period, "span two readings, and fit twice in the record")
        return periods

    def _run(
        self, readings: Readings, periods: tuple[float, ...] | None, max_gap: float
    ) -> Iterator[Snapshot]:
        in_steps = periods and tuple(one / readings.grid.step for one in periods)
        trace = []
        for state in inference.iterate(readings, in_steps):
            trace.append(state.elbo)
            yield Snapshot(state, max_gap)
        snapshot = Snapshot(state, max_gap)
        has_enough = np.count_nonzero(~np.isnan(readings.z), axis=0) >= FEWEST_READINGS
        period = "auto" if periods is None else periods or None
        for at in np.flatnonzero(state.shares_nothing & has_enough):
            alone = snapshot.alone | {
                int(at): fit_alone(readings, int(at), period, self.scale, self.valid_range)
            }
            snapshot = replace(snapshot, alone=alone)
            yield snapshot
        self._keep(snapshot, trace)
        warn_of(self.warnings_, stacklevel=4)

    def _keep(self, snapshot: Snapshot, trace: list[float]) -> None:
        readings = snapshot.state.readings
        table, times = readings.table, readings.table.index[readings.order]
        for name in (*_TABLES, "rank", "factors", "loadings", "converged"):
            setattr(self, f"{name}_", getattr(snapshot, name))
        self.readings_, self.times_, self._columns = table.values, table.index, table.columns
        self.sensor_names_ = table.sensor_names
        events = table.with_names(snapshot.events)
        self.events_ = events.assign(
            **{end: pd.Series(times[events[end]], dtype=times.dtype) for end in ("start", "end")}
        )
        self.sensors_ = table.with_names(rank_sensors(snapshot))
        scales = {name: warp.scale.name for name, warp in readings.warps.items()}
        self.scale_ = scales.get(None, scales)
        self.period_ = tuple(
            table.as_duration(one * readings.grid.step) for one in snapshot.state.periods
        )
        self.elbo_, self.n_iter_ = np.array(trace), len(trace)
        is_distinct = len(set(table.sensor_names)) == len(table.columns)
        self.warnings_ = list(
            check_fit(snapshot, table.sensor_names if is_distinct else list(table.columns))
        )
