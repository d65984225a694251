"""Tables that hold several series: splitting them, and noticing when they were not split."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_data.parsing.names import ID_NAME, listed, lookalikes, plain_label
from inlier_data.tables import Table
from inlier_explorer.tables.regression import Array, TableProblem

Index = NDArray[np.intp]

_FEWEST_ROWS = 5  # of a typical series
_MOST_COLUMNS = 50  # that are tried as the grouping column
_CALENDAR = re.compile(r"year|quarter|month|week|(week)?day|hour|minute|second", re.IGNORECASE)


def group_rows(table: Table, by: str | Sequence[str]) -> dict[tuple[str, ...], Index]:
    """Each group's rows, by its labels, in order of first appearance.

    Labels are compared as `plain_label` has them. A row that lacks one is in no group.
    """
    names = [table.find(name) for name in ([by] if isinstance(by, str) else by)]
    labels = pd.DataFrame({name: labels_in(table, name) for name in names})
    groups = labels.groupby(list(labels), sort=False).indices
    ordered = sorted(groups.items(), key=lambda group: group[1][0])
    keyed = {(key if isinstance(key, tuple) else (key,)): rows for key, rows in ordered}
    return {key: rows for key, rows in keyed.items() if all(key)}


def grouping_column(problem: TableProblem, ignore: Collection[str] = ()) -> str | None:
    """The column that plainly tells several series apart, if the rows hold several."""
    table, found = problem.table, []
    order = np.lexsort(problem.X.T)
    y = problem.y[order]
    place = np.cumsum(np.append(False, np.diff(problem.X[order], axis=0).any(axis=1)))
    others = [name for name in table.columns if name not in (*problem.fitted_names, *ignore)]
    for name in others[:_MOST_COLUMNS]:
        if table.holds_dates(name) or table.holds_times(name) or _CALENDAR.fullmatch(name):
            continue
        is_label = not table.holds_numbers(name) or bool(ID_NAME.fullmatch(name))
        if not is_label and place[-1] >= 0.75 * len(place):
            continue
        group = pd.factorize(table.cells.stored[name][problem.rows[order]])[0] + 1
        sizes = np.bincount(group)
        sizes = sizes[sizes > 0]
        if len(sizes) < 2 or np.median(sizes) < _FEWEST_ROWS:
            continue
        if _share_inputs(place, group) or (is_label and _lie_apart(y, group)):
            found.append((not is_label, len(sizes), name))
    return min(found, key=lambda each: each[:2])[2] if found else None


def several_series_warning(
    problem: TableProblem, ignore: Collection[str] = (), *, is_group: bool = False
) -> str | None:
    """What to tell a user who is about to fit several series as one, or one group of them."""
    if (name := grouping_column(problem, ignore)) is None:
        return None
    remedy = f"Add {name!r} to “Group by”" if is_group else f"Set “Group by” to {name!r}"
    return (
        f"The rows seem to hold several series, one for each {name!r}, which are fitted as one "
        f"curve. {remedy} to fit each alone."
    )


def labels_in(table: Table, name: str, rows: Any = slice(None)) -> NDArray[np.object_]:
    codes, distinct = pd.factorize(table.written(name, rows))
    return np.array([*map(plain_label, distinct)], dtype=object)[codes]


def spelling_notes(table: Table, names: Sequence[str]) -> Iterator[str]:
    """Labels such as North and north are kept apart, since Aa and aa are two genotypes."""
    for name in names:
        if alike := lookalikes(labels_in(table, name)):
            more = f", and {len(alike) - 1:,} more such sets" * (len(alike) > 1)
            yield (
                f"{table.name}: {name!r} has the labels {listed(alike[0])}{more}, which are taken "
                "to differ. If they mean the same, spell them alike in the file."
            )


def _share_inputs(place: Index, group: Index) -> bool:
    """Whether many inputs repeat in the table, and hardly any within a group."""
    repeats = len(place) - 1 - place[-1]
    within = len(place) - len(pd.unique(place * (group.max() + 1) + group))
    return bool(repeats > 0.25 * len(place) and within <= 0.02 * repeats)


def _lie_apart(y: Array, group: Index) -> bool:
    """Whether groups alternate along x, and readings agree far better within one than across."""
    crosses = np.diff(group) != 0
    if crosses.mean() < 0.25:
        return False
    steps = pd.Series(y).groupby(group).diff().abs()
    typical = steps.groupby(group).transform("median").to_numpy()
    is_far = np.abs(np.diff(y)) > 3 * np.maximum(typical[1:], typical[:-1])
    return bool(is_far[crosses].mean() > 0.5)
