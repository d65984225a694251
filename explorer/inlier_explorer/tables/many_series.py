"""A table as series, one for each group and column of readings, and their fits as tables again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_data.downloads import csv_text
from inlier_data.parsing.names import listed, unique_names
from inlier_data.parsing.options import AmbiguousCell
from inlier_data.tables import Table
from inlier_explorer.tables.groups import Index, group_rows, several_series_warning, spelling_notes
from inlier_explorer.tables.regression import Array, Prediction, TableProblem, input_matrix, part_of
from inlier_explorer.tables.series import Series
from inlier_explorer.tables.times import written_times
from inlier_explorer.tables.verdicts import Verdicts, decided_by

if TYPE_CHECKING:  # it loads the solver, which is slow
    from inlier_explorer.tables.series_fit import Fit

MOST_SERIES = 100_000
RESULTS = ("fitted", "fitted_std", "inlier_probability")
DETAILS = ("noise_std", "band_low", "band_high", "outlier_score")
EVENT_COLUMNS = ("kind", "start", "end", "rows", "size")


@dataclass(eq=False)
class ManySeries:
    """Every column of `y`, in every group of `by`. Results go to `at`'s rows, or the table's."""

    table: Table
    x: Sequence[str]
    y: Sequence[str]
    err: Sequence[str] = ()
    by: Sequence[str] = ()
    at: Table | None = None
    verdicts: Verdicts | None = None

    series: list[Series] = field(init=False, default_factory=list)
    problems: dict[str, TableProblem] = field(init=False, default_factory=dict)  # by y
    unreadable: dict[str, str] = field(init=False, default_factory=dict)  # why, by y
    notes: list[str] = field(init=False, default_factory=list)
    warnings: list[str] = field(init=False, default_factory=list)
    _fitted_names: set[str] = field(init=False, default_factory=set)
    _decided_by: dict[str, Any] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self._check_names()
        self._read_columns()
        groups = self._groups(self.table)
        self.notes += spelling_notes(self.table, self.by)
        if len(groups) * len(self.y) > MOST_SERIES:
            raise ValueError(
                f"That makes {len(groups) * len(self.y):,} series, over the limit of "
                f"{MOST_SERIES:,}. Check “Group by”, or split the file."
            )
        out_groups = groups if self.at is None else self._groups(self.at)
        if unknown := [", ".join(labels) for labels in out_groups if labels not in groups]:
            self.notes.append(f"{self.table.name} has no {listed(unknown)} to predict from.")
        for problem in self.problems.values():
            self._add_series(problem, groups, out_groups)
        if self.verdicts is not None:
            self.notes += self.verdicts.notes(self.problems.values())
        self.notes = list(dict.fromkeys(self.notes))
        largest = max((one.problem for one in self.series), key=lambda problem: len(problem.y))
        if len(largest.y) and (
            warning := several_series_warning(largest, self.y, is_group=bool(self.by))
        ):
            self.warnings.append(warning)

    @property
    def inputs(self) -> Any:
        return self.series[0].problem.x_columns

    def to_csv(self, fits: Sequence["Fit"], details: bool = False) -> str:
        """Every row in its order. With several `y`, each one's name leads its result columns."""
        table = self.table if self.at is None else self.at
        names = [*RESULTS, *(DETAILS if details else ())]
        if self.at is not None and details:
            names.remove("outlier_score")
        results: dict[str, dict[str, Any]] = {
            y: {name: np.full(len(table), np.nan) for name in names} for y in self.y
        }
        for one, fit in zip(self.series, fits, strict=True):
            own = results[one.problem.y_column.name]
            for name in own.keys() & fit.curve:
                own[name][one.out_rows] = fit.curve[name]
            for name in own.keys() & fit.readings if self.at is None else ():
                own[name][one.problem.rows] = fit.readings[name]
        for y, own in results.items() if details else ():
            own["repaired"] = _repaired(table, y, own["fitted"], own["inlier_probability"])
        for y, own in results.items() if self.verdicts is not None and self.at is None else ():
            is_fitted = np.isfinite(own["inlier_probability"])
            own["decided_by"] = np.where(is_fitted, self._decided_by.get(y, ""), "")
        columns = {
            name if len(self.y) == 1 else f"{y}_{name}": values
            for y, own in results.items()
            for name, values in own.items()
        }
        return table.to_csv(columns, self._fitted_names)

    def events(self, fits: Sequence["Fit"]) -> pd.DataFrame:
        """Every series' events, by its place in `series`. x is written as in the table."""
        found = {}
        for index, (one, fit) in enumerate(zip(self.series, fits, strict=True)):
            if fit.events is not None and len(fit.events):
                x, first = np.unique(one.problem.X[:, 0], return_index=True)
                rows = one.problem.rows[first]
                ends = {end: rows[x.searchsorted(fit.events[end])] for end in ("start", "end")}
                found[index] = fit.events.assign(**ends, series=index)
        if not found:
            return pd.DataFrame({name: np.empty(0, int) for name in ("series", *EVENT_COLUMNS)})
        events = pd.concat(found.values(), ignore_index=True)
        rows = np.concatenate([events["start"], events["end"]])
        cells = written_times(self.table, self.x, self.inputs[0], rows)
        return events.assign(start=cells[: len(events)], end=cells[len(events) :])

    def events_csv(self, fits: Sequence["Fit"]) -> str:
        events = self.events(fits)
        keys = [(*one.labels, one.problem.y_column.name) for one in self.series]
        owners = np.array(keys, dtype=object)[events["series"].to_numpy()].T
        names = unique_names([*EVENT_COLUMNS, "column", *self.by])[len(EVENT_COLUMNS) :]
        leading = dict(zip([*names[1:], names[0]], owners, strict=True))
        return csv_text({**leading, **{name: events[name].to_numpy() for name in EVENT_COLUMNS}})

    def _check_names(self) -> None:
        if self.err and len(self.err) != len(self.y):
            raise ValueError(
                f"There are {len(self.y)} columns of readings and {len(self.err)} of errors. "
                "Name one column of errors for each, in the same order."
            )
        self.x, self.y, self.err, self.by = (
            [self.table.find(name) for name in names]
            for names in (self.x, self.y, self.err, self.by)
        )
        chosen = [*self.x, *self.y, *dict.fromkeys(self.err), *self.by]
        if len(set(chosen)) < len(chosen):
            raise ValueError(
                "Choose different columns for x, y, the errors and the groups; got "
                f"{', '.join(chosen)}."
            )

    def _read_columns(self) -> None:
        """A dead sensor's column loses no other. What an option can settle stops them all."""
        for y, err in zip(self.y, self.err or [""] * len(self.y), strict=True):
            try:
                self.problems[y] = TableProblem.from_table(self.table, self.x, y, err or None)
            except AmbiguousCell:
                raise
            except ValueError as error:
                self.unreadable[y] = str(error)
        if not self.problems:
            raise ValueError(self.unreadable[self.y[0]])

    def _groups(self, table: Table) -> dict[tuple[str, ...], Index]:
        if not self.by:
            return {(): np.arange(len(table))}
        groups, columns = group_rows(table, self.by), " or ".join(map(repr, self.by))
        is_labelled = np.zeros(len(table), bool)
        if not groups:
            raise ValueError(f"{table.name}: every row has an empty cell in {columns}.")
        is_labelled[np.concatenate(list(groups.values()))] = True
        if not is_labelled.all():
            self.notes.append(
                f"{table.name}: {(~is_labelled).sum():,} of {len(table):,} rows had an empty cell "
                f"in {columns} (first: {table.where(int(is_labelled.argmin()))}): in no series, "
                "and kept in the output."
            )
        return groups

    def _add_series(
        self,
        whole: TableProblem,
        groups: Mapping[tuple[str, ...], Index],
        out_groups: Mapping[tuple[str, ...], Index],
    ) -> None:
        y = whole.y_column.name
        target: TableProblem | Prediction = whole if self.at is None else whole.at(self.at)
        X_out = target.X if isinstance(target, Prediction) else input_matrix(whole.x_columns)
        self.notes += [*whole.notes, *target.notes]
        self._fitted_names |= set(target.fitted_names)
        known = None if self.verdicts is None else self.verdicts.for_rows(whole)
        if self.verdicts is not None:
            self._decided_by[y] = decided_by(whole, known)
        for labels, rows in groups.items():
            problem, out = whole.subset(rows), out_groups.get(labels, rows[:0])
            own = None if known is None else known[whole.rows.searchsorted(problem.rows)]
            verdicts = None if own is None or np.isnan(own).all() else own
            parts = [f"{name} {label}" for name, label in zip(self.by, labels, strict=True)]
            name = ", ".join([*parts, y] if len(self.y) > 1 or not parts else parts)
            new = (
                (None, None) if target is whole else (target.y[out], part_of(target.censored, out))
            )
            self.series.append(Series(name, labels, problem, verdicts, out, X_out[out], *new))


def _repaired(table: Table, y: str, fitted: Array, probability: Array) -> NDArray[Any]:
    """The readings as typed, with the curve in the place of flagged and empty ones."""
    if not table.has(y):
        return fitted
    name, is_fitted = table.find(y), np.isfinite(fitted)
    if not is_fitted.any():
        return table.written(name)
    column = table.readings(name)
    is_replaced = is_fitted & (np.isnan(column.values) | (probability < 0.5))
    is_replaced[list(column.unreadable)] = False
    return np.where(is_replaced, fitted, table.plain_cells(name))
