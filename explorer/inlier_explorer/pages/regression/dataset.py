"""The points that /regression fits: generated, sampled or uploaded, then edited by clicks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from inlier_data.curves import CurveData, make_curve
from inlier_data.faults import Fault
from inlier_data.parsing.names import plain_label
from inlier_data.samples import SERIES
from inlier_data.tables import Table
from inlier_explorer.pages.flags.listing import fingerprint
from inlier_explorer.pages.flags.readings import ReadingReview, series_problem
from inlier_explorer.pages.regression.settings import GENERATED, RegressionSettings
from inlier_explorer.player.settings import OWN
from inlier_explorer.tables.columns import joined_inputs
from inlier_explorer.tables.groups import group_rows, several_series_warning, spelling_notes
from inlier_explorer.tables.regression import TableProblem, part_of
from inlier_explorer.tables.times import gp_inputs

WRONG_FROM = 3.5  # standard deviations of the noise about a user's truth


@dataclass(frozen=True)
class Dataset:
    x: np.ndarray
    y: np.ndarray
    rows: np.ndarray  # each point's place before any click; -1 for those that a click added
    y_err: np.ndarray | None = None
    is_inlier: np.ndarray | None = None  # for scoring only
    generator: CurveData | None = None
    x_label: str = "x"
    y_label: str = "y"
    dates: bool = False
    notes: Sequence[str] = ()
    warning: str | None = None
    credit: str = ""
    clean: np.ndarray | None = None  # the user's own truth, for scoring only; NaN if unknown
    fingerprint: str = ""  # of the points before any click
    censored: np.ndarray | None = None  # −1 or 1 where the truth is below or above y
    utc_offsets: np.ndarray | None = None

    @property
    def inputs(self) -> Any:
        """x, as it goes to `RobustGP.fit`."""
        return gp_inputs(self.x[:, None], self.dates, self.utc_offsets)

    @property
    def x_unit(self) -> float:
        return 1000.0 if self.dates else 1.0

    @property
    def has_truth(self) -> bool:
        return self.generator is not None or self.clean is not None

    @cached_property
    def telling_point(self) -> int:
        """A reading somewhat off its neighbours, to work out until the user picks one."""
        middle = self.order[len(self.x) // 3 : len(self.x) - len(self.x) // 3]
        near = middle[: max(len(middle) // 4, 1)]
        distance = np.abs(self.y[near] - np.median(self.y[near]))
        return int(near[np.argsort(distance, kind="stable")[len(near) // 2]])

    @cached_property
    def order(self) -> np.ndarray:
        return np.argsort(self.x, kind="stable")

    @property
    def is_series(self) -> bool:
        """Whether the readings follow one another, by date or mostly at one interval."""
        gaps = np.diff(self.x[self.order])
        usual = np.median(gaps) if len(gaps) else 0
        return bool(usual and (self.dates or np.mean(np.abs(gaps - usual) < 0.1 * usual) > 0.6))

    def subset(self, chosen: np.ndarray) -> "Dataset":
        names = ("x", "y", "rows", "y_err", "is_inlier", "censored", "utc_offsets", "clean")
        return replace(self, **{name: part_of(getattr(self, name), chosen) for name in names})

    def with_point(self, x: float, y: float, is_inlier: bool) -> "Dataset":
        with_nearest = np.append(np.arange(len(self.x)), np.argmin(abs(self.x - x)))
        return replace(
            self,
            x=np.append(self.x, x),
            y=np.append(self.y, y),
            rows=np.append(self.rows, -1),
            y_err=None if self.y_err is None else np.append(self.y_err, np.median(self.y_err)),
            is_inlier=None if self.is_inlier is None else np.append(self.is_inlier, is_inlier),
            censored=None if self.censored is None else np.append(self.censored, 0),
            utc_offsets=part_of(self.utc_offsets, with_nearest),
            clean=None if self.clean is None else np.append(self.clean, np.nan),
        )


def own_problem(settings: RegressionSettings, table: Table | None) -> TableProblem:
    if table is None:
        raise ValueError("There is no table yet: press “Upload a table”.")
    table = settings.reading(table)
    x = joined_inputs(table).get(settings.x, settings.x)
    problem = TableProblem.from_table(table, x, settings.y, settings.err or None)
    return _one_group(problem, settings.by, settings.group) if settings.by else problem


def _one_group(problem: TableProblem, by: str, label: str) -> TableProblem:
    """The other groups' rows lose their x, so that the download gives them no results."""
    table = problem.table
    rows = group_rows(table, by).get((plain_label(label),), np.arange(0))
    problem = problem.subset(rows)
    if not len(problem.y):
        raise ValueError(f"{table.name} has no complete row whose {by!r} is {label!r}.")
    is_member = np.isin(np.arange(len(table)), rows)
    masked = [replace(c, values=np.where(is_member, c.values, np.nan)) for c in problem.x_columns]
    notes = [*problem.notes, *spelling_notes(table, [table.find(by)])]
    return replace(problem, x_columns=masked, notes=notes)


def make_dataset(settings: RegressionSettings, table: Table | None) -> Dataset:
    if settings.source == GENERATED:
        data = _generated(settings)
    elif settings.source == OWN:
        problem = own_problem(settings, table)
        warning = None if settings.by else several_series_warning(problem)
        data = replace(_from_problem(problem), warning=warning)
        data = _with_truth(data, problem, settings.truth) if settings.truth else data
    else:
        data = _spoiled(_sample(settings.source), settings.spoiled, settings.fault, settings.seed)
    names = data.x_label, data.y_label, settings.group if settings.by else ""
    data = replace(data, fingerprint=fingerprint(names, data.x, data.y))
    for x, y, is_added in settings.clicks:
        data = _added(data, x, y, settings.noise) if is_added else _removed(data, x, y)
    return data


def review_of(
    settings: RegressionSettings, table: Table | None, data: Dataset, has_residuals: bool
) -> ReadingReview:
    """The points as they were fitted. Clicks change these, but not whose the verdicts are."""
    if settings.source == OWN:
        whole = own_problem(settings, table)
        # An added point borrows the last row, and so its group.
        rows, X = whole.rows[data.rows], data.x[:, None]
        problem = replace(whole, rows=rows, X=X, y=data.y, y_err=data.y_err, censored=data.censored)
    else:
        names = (data.x_label, data.y_label)
        problem = series_problem(
            data.x, data.y, data.y_err, names=names, dates=data.dates, name=settings.source
        )
    group = (
        {problem.table.find(settings.by): settings.group}
        if settings.source == OWN and settings.by
        else {}
    )
    residual_plot = "residual_plot" if has_residuals else ""
    return ReadingReview(problem, ["fit"], residual_plot, group, data.fingerprint)


def _generated(settings: RegressionSettings) -> Dataset:
    curve = make_curve(
        settings.own("function") or settings.function,
        settings.n_inliers,
        settings.noise,
        settings.own("noise_type") or settings.noise_type,
        settings.outlier_ratio,
        settings.own("outlier_type") or settings.outlier_type,
        settings.seed,
        recorded=settings.recorded,
        fault=settings.fault,
    )
    rows = np.arange(len(curve.x))
    return Dataset(curve.x, curve.y, rows, is_inlier=curve.is_inlier, generator=curve)


def _from_problem(problem: TableProblem) -> Dataset:
    (x_column,) = problem.x_columns
    return Dataset(
        problem.X[:, 0],
        problem.y,
        np.arange(len(problem.y)),
        problem.y_err,
        x_label=x_column.name,
        y_label=problem.y_column.name,
        dates=x_column.is_date,
        notes=problem.notes,
        censored=problem.censored,
        utc_offsets=problem.utc_offsets,
    )


def _with_truth(data: Dataset, problem: TableProblem, name: str) -> Dataset:
    """A reading is scored as wrong if it is far further from the truth than the closest are."""
    column = problem.table.numbers(problem.table.find(name), packed_dates=False)
    clean = column.values[problem.rows]
    if column.is_date or np.isnan(clean).all():
        raise ValueError(f"The truth, {column.name!r}, has no number in the rows that are fitted.")
    distance = np.abs(data.y - clean)
    # Of Gaussian noise, a fifth is within 0.25 σ. That holds up where most readings are wrong.
    noise = np.nanquantile(distance, 0.2) / 0.253
    for _ in range(5):
        noise = 1.4826 * np.median(distance[distance <= WRONG_FROM * noise])
    return replace(data, clean=clean, is_inlier=~(distance > WRONG_FROM * noise))


@cache
def _sample(name: str) -> Dataset:
    sample = SERIES[name]
    problem = TableProblem.from_table(sample.load(), sample.x, sample.y, sample.err)
    return replace(_from_problem(problem), notes=(), credit=f"Data: {sample.credit}")


def _spoiled(data: Dataset, share: float, fault: str, seed: int) -> Dataset:
    """Replace a share of the values by uniform draws over twice their range, and add a fault."""
    rng = np.random.default_rng(seed)
    low, high = data.y.min(), data.y.max()
    errors = rng.uniform(1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low, len(data.y))
    y = np.where(rng.random(len(data.y)) < share, errors, data.y)
    injected = Fault.placed(fault, (data.x.min(), data.x.max()), (high - low) / 2, rng)
    return replace(data, y=injected.applied(data.x, y)[0])


def _added(data: Dataset, x: float, y: float, noise: float) -> Dataset:
    """A clicked point is scored as a true inlier if it is within 3σ of the true curve."""
    curve = data.generator
    on_curve = curve is not None and curve.support[0] <= x <= curve.support[1]
    return data.with_point(x, y, bool(on_curve and curve and abs(curve.truth(x) - y) <= 3 * noise))


def _removed(data: Dataset, x: float, y: float) -> Dataset:
    """A click on a point that other settings have since taken away does nothing."""
    same = np.isclose(data.x, x, rtol=1e-13, atol=0) & np.isclose(data.y, y, rtol=1e-12, atol=0)
    if not same.any():
        return data
    if len(data.x) == 1:
        raise ValueError("That click removed the last point; undo it.")
    return data.subset(np.arange(len(same)) != same.argmax())
