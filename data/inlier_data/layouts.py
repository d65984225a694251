"""Tables with features in rows, or with a row for each value: turned to samples by features.

Each layout also turns results back, so that they come in the shape that the user brought.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_data.parsing.cells import Cells
from inlier_data.parsing.layout import SUMMARY
from inlier_data.parsing.names import ID_NAME, listed, plain_label, unique_names
from inlier_data.parsing.notes import Routine
from inlier_data.tables import Table

Columns = Mapping[str, NDArray[Any]]

FEATURE_NAME = re.compile(
    r"(feature|gene|protein|peptide|transcript|probe|metabolite|lipid|analyte|otu|asv|taxon"
    r"|variable|symbol)s?([ _.]?(id|name|symbol))?",
    re.IGNORECASE,
)
_VIEW_NAME = re.compile(r"view|assay|modality|omics?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class SamplesInRows:
    """The layout that the solver takes. `table` has a row for each sample in every layout."""

    table: Table

    def restore(self, columns: Columns) -> Columns:
        """From `table`'s columns, which may have gained samples at the end, to the user's."""
        return columns


@dataclass(frozen=True, eq=False)
class FeaturesInRows(SamplesInRows):
    source: Table

    @classmethod
    def of(cls, source: Table, key: str | None, ignore: Sequence[str]) -> Self:
        """`key` names the features. Other columns of text, and those to ignore, are kept."""
        skipped = {source.find(name) for name in (key, *ignore) if name and source.has(name)}
        samples = [
            name
            for name in source.columns
            if name not in skipped
            and not any(p.fullmatch(name) for p in (ID_NAME, FEATURE_NAME, SUMMARY))
            and (source.holds_numbers(name) or source.is_empty(name))
        ]
        if not samples:
            raise ValueError(f"{source.name} has no column of numbers to denoise.")
        is_sample = set(samples)
        others = [name for name in source.columns if name not in is_sample]
        key = source.find(key) if key else next(iter(others), None)
        features = source.written(key) if key else map(source.where, range(len(source)))
        stored = [source.cells.stored[name] for name in samples]
        if len({column.dtype.kind for column in stored}) > 1:
            stored = [source.written(name) for name in samples]
        notes = (
            [Routine(f"kept as labels, and not fitted: {listed(others)}.")]
            if len(others) > 1
            else []
        )
        grid = np.stack(stored, axis=1)
        table = _wide(source, source.name, "sample", samples, list(features), grid)
        table.notes = source.notes + notes
        return cls(table, source)

    def restore(self, columns: Columns) -> Columns:
        samples, *features = columns.values()
        grid = np.column_stack([_blank_for_nan(feature) for feature in features])
        fitted = dict(zip(samples, grid, strict=True))
        own = self.source.columns
        return {n: fitted.pop(n) if n in fitted else self.source.written(n) for n in own} | fitted


@dataclass(frozen=True, eq=False)
class Long(SamplesInRows):
    source: Table
    roles: tuple[str, ...]  # the columns of the sample, feature, value and, if any, view
    rows: NDArray[np.intp]  # (samples, features): each value's row in the source, or −1

    @classmethod
    def views_of(cls, source: Table, names: Sequence[str] = ()) -> list[Self]:
        """One for each view that the table holds. `names` are the `roles`, if the user knows."""
        roles = tuple(map(source.find, names)) or long_roles(source)
        if len(roles) not in (3, 4) or len(set(roles)) < len(roles):
            raise ValueError(
                f"{source.name}: set “Long columns” to the columns of the sample, the feature, the "
                f"value and, if there is one, the view. It has {listed(source.columns)}."
            )
        sample, feature, *view = (_labels(source, name) for name in roles[:2] + roles[3:])
        view_of_row = view[0] if view else np.full(len(source), source.name, dtype=object)
        values, views = source.written(roles[2]), []
        for name in pd.unique(view_of_row):
            own = np.flatnonzero(view_of_row == name)
            (i, samples), (j, features) = pd.factorize(sample[own]), pd.factorize(feature[own])
            if len(samples) * len(features) > 100 * len(own) + 10_000:
                raise ValueError(
                    f"{source.name}: {roles[0]!r} and {roles[1]!r} do not look like samples and "
                    "features, as under 1% of their pairs have a value. Set “Long columns”."
                )
            rows = np.full((len(samples), len(features)), -1)
            rows[i, j] = own
            if len(repeated := np.flatnonzero(rows[i, j] != own)):
                first, again = own[repeated[0]], rows[i, j][repeated[0]]
                raise ValueError(
                    f"{source.name}: {source.where(first)} and {source.where(again)} both give "
                    f"{feature[first]!r} of {sample[first]!r}. Keep one, or set “Long columns”."
                )
            grid = np.where(rows < 0, "", values[rows])
            table = _wide(source, name, roles[0], list(samples), list(features), grid.T)
            views.append(cls(table, source, roles, rows))
        told = zip(("samples", "features", "values", "views"), roles, strict=False)
        note = "took " + ", ".join(f"{role} from {name!r}" for role, name in told) + "."
        views[0].table.notes = [*source.notes, Routine(note)]
        return views

    def restore(self, columns: Columns) -> Columns:
        """The view's own rows in their order, then the pairs that it lacked."""
        samples, *features = columns.values()
        rows = np.full((len(samples), len(features)), -1)
        rows[: len(self.rows)] = self.rows
        order = np.argsort(np.where(rows < 0, len(self.source), rows), axis=None, kind="stable")
        i, j = np.unravel_index(order, rows.shape)
        values = np.column_stack([_blank_for_nan(feature) for feature in features])
        names = self.source.written(self.roles[1])[self.rows.max(axis=0)]
        fillings = samples[i], names[j], "", self.table.name
        added: dict[str, Any] = dict(zip(self.roles, fillings, strict=False))
        restored = {
            name: np.where(
                rows[i, j] < 0, added.get(name, ""), self.source.written(name)[rows[i, j]]
            )
            for name in self.source.columns
        }
        return restored | {self.roles[2]: values[i, j]}


def long_roles(table: Table) -> tuple[str, ...]:
    """The likely columns of sample, feature, value and view; empty if there are none."""
    numeric = [name for name in table.columns if table.holds_numbers(name)]
    values = [n for n in numeric if n.casefold() == "value"] or [
        n for n in numeric if not (ID_NAME.fullmatch(n) or FEATURE_NAME.fullmatch(n))
    ]
    if len(values) != 1:
        return ()
    others = [name for name in table.columns if name not in (values[0], "column 1")]
    views = [name for name in others if _VIEW_NAME.fullmatch(name)][:1]
    others = [name for name in others if name not in views]
    if len(others) < 2:
        return ()
    features = [name for name in others if FEATURE_NAME.fullmatch(name)]
    sample = min(others, key=lambda name: (name in features, not ID_NAME.fullmatch(name)))
    feature = next(name for name in features + others[::-1] if name != sample)
    return sample, feature, values[0], *views


def looks_long(table: Table) -> bool:
    """Whether two columns of repeated labels, taken together, tell the rows apart."""
    if not (roles := long_roles(table)):
        return False
    pairs = pd.DataFrame({name: table.written(name) for name in roles[:2] + roles[3:]})
    repeats = (pairs.nunique().iloc[:2].between(2, len(table) / 2)).all()
    return bool(repeats and pairs.duplicated().mean() < 0.1)


def _labels(table: Table, name: str) -> NDArray[np.object_]:
    labels = np.array([*map(plain_label, table.written(name))], dtype=object)
    if len(empty := np.flatnonzero(labels == "")):
        raise ValueError(f"{table.name}, {table.where(empty[0])}: {name!r} is empty. Fill it in.")
    return labels


def _wide(
    source: Table, name: str, key: str, samples: list[str], features: list[str], grid: NDArray[Any]
) -> Table:
    """A table of samples in rows, from a `grid` of (features, samples)."""
    names = unique_names([key, *features])
    cells = Cells(dict(zip(names, [np.array(samples, dtype=object), *grid], strict=True)))
    return Table(name, cells, options=source.options, separator=source.separator, labels=(key,))


def _blank_for_nan(cells: NDArray[Any]) -> NDArray[np.object_]:
    return np.where(pd.isna(cells), "", cells.astype(object))
