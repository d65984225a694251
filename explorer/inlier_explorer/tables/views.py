"""Multi-view learning on users' tables: rows lined up going in, labels restored coming out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_data.downloads import csv_text
from inlier_data.layouts import SamplesInRows
from inlier_data.parsing.names import unique_names
from inlier_data.parsing.notes import Routine
from inlier_data.tables import Table
from inlier_explorer.tables.labels import choose_features
from inlier_explorer.tables.rows import (
    Rows,
    find_ids,
    refuse_contradicted_order,
    rows_by_id,
    rows_by_position,
    rows_of_samples,
)
from inlier_explorer.tables.view_layouts import laid_out, layout_advice

Array = NDArray[np.float64]
PerTable = str | Sequence[str | None] | None  # one choice for all tables, or one for each
Known = Sequence[Array | None] | None  # the estimator's `verdicts`

VIEW_FILES = (
    "cleaned", "repaired", "repaired_std", "outlier_probability", "loadings", "decided_by",
)  # fmt: skip
_MODEL_FILES = (
    "factors", "variance_explained", "noise_components", "changed_cells", "sample_scores",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class TableViews:
    """One array for each view, with the same sample in the same row of each."""

    layouts: list[SamplesInRows]
    names: list[str]  # of the views: distinct, and safe in a file name
    views: list[Array]  # (samples, features), NaN where missing
    features: list[list[str]]
    ids: list[str | None]  # each table's id column
    rows: list[Rows]  # each sample's row in each table, or −1
    label_name: str
    id_cells: NDArray[Any]  # each sample's id as written, or its number
    notes: list[str]
    annotations: dict[str, NDArray[np.object_]] = field(default_factory=dict)
    """By sample, the columns of tables that hold only labels, and so are not views."""
    bounded: Sequence[Mapping[str, NDArray[np.int8]]] = ()
    """For each view, the features that have cells such as <0.05, with each sample's side."""

    @classmethod
    def from_tables(
        cls,
        tables: Sequence[Table],
        id_column: PerTable = None,
        *,
        by_position: bool = False,
        ignore: Sequence[str] = (),
        include: Sequence[str] = (),
        layout: PerTable = None,
        long_columns: Sequence[str] = (),
    ) -> Self:
        """Line up rows by `id_column`, by an id column that we find, or else by position.

        Text, dates, codes, a sample sheet and the columns in `ignore` are carried along as labels;
        those in `include` are fitted if they can be. `layout` is one of LAYOUTS; a long table's
        `long_columns` hold its sample, feature, value and any view.
        """
        if not tables:
            raise ValueError("Give at least one table.")
        given = _for_each(tables, id_column, "Id column")
        chosen = _for_each(tables, layout or ("long" if long_columns else None), "Layout")
        layouts: list[SamplesInRows] = []
        keys: list[str | None] = []
        notes: list[str] = []
        for table, key, name in zip(tables, given, chosen, strict=True):
            turned = laid_out(table, name, key, ignore, long_columns)
            layouts += turned
            keys += [key if each.table is table else None for each in turned]
            notes += [type(n)(f"{table.name}: {n}") for each in turned for n in each.table.notes]
        wide = [each.table for each in layouts]
        for name in (*ignore, *include):
            if not any(table.has(name) for table in (*tables, *wide)):
                tables[0].find(name)  # raises, and lists the real names

        advice = layout_advice(tables, chosen)
        notes = advice + notes
        ids = find_ids(wide, keys, may_ask=not (by_position or advice))
        features = choose_features(wide, ids, ignore, include, notes)
        if not any(features):
            problem = f"{wide[0].name} has no column of numbers to denoise."
            raise ValueError(" ".join([problem, *(n for n in notes if "only labels" not in n)]))
        only_labels = [(t, key) for t, key, own in zip(wide, ids, features, strict=True) if not own]
        layouts, wide = list(compress(layouts, features)), list(compress(wide, features))
        ids, features = list(compress(ids, features)), list(filter(None, features))
        try:
            by_id = all(ids) and not by_position
            rows = rows_by_id(wide, ids, notes) if by_id else rows_by_position(wide, notes)
            if not (by_id or by_position):
                refuse_contradicted_order(wide, features)
            annotations: dict[str, np.ndarray] = {}
            for table, key in only_labels:
                order = rows_of_samples(table, key if by_id else None, wide, ids, rows)
                own = (name for name in table.columns if name != key)
                annotations |= {name: _take(table.written(name), order) for name in own}
        except ValueError as error:
            raise ValueError(" ".join(advice) or error) from None

        parts = list(zip(wide, features, rows, strict=True))
        views = [_take(_feature_values(table, own, notes), order) for table, own, order in parts]
        bounded = [_bounded_columns(table, own, order) for table, own, order in parts]
        if advice and sum(map(len, features)) == 1:  # one column alone has no factors to find
            raise ValueError(" ".join(advice))
        (label_name, cells), names = _labels(wide, ids, rows), _view_names(wide)
        return cls(
            layouts,
            names,
            views,
            features,
            ids,
            rows,
            label_name,
            cells,
            notes,
            annotations,
            bounded,
        )

    @property
    def tables(self) -> list[Table]:
        """Each view's table, with a row for each sample."""
        return [layout.table for layout in self.layouts]

    @cached_property
    def labels(self) -> NDArray[Any]:
        """A distinct name for each sample. An id that repeats, such as a date, is joined with
        another label, such as the time; failing that, its repeats are numbered.
        """
        if len({*self.id_cells}) == len(self.id_cells):
            return self.id_cells
        ids = list(map(str, self.id_cells))
        others = self.label_columns().values()
        joined = ([*map(" ".join, zip(ids, other, strict=True))] for other in others)
        distinct = next((names for names in joined if len({*names}) == len(names)), ids)
        return np.array(unique_names(distinct), dtype=object)

    def frames(self) -> dict[str, pd.DataFrame]:
        """The views as the estimator takes them, so that its findings name samples and columns."""
        samples = pd.Index(self.labels, dtype=object)
        parts = zip(self.names, self.views, self.features, strict=True)
        return {name: pd.DataFrame(view, samples, own, copy=False) for name, view, own in parts}

    def censored(self) -> list[NDArray[np.int8] | None] | None:
        """The estimator's `censored`, or None if every cell is exact."""
        if not any(self.bounded):
            return None
        exact = np.zeros(len(self.id_cells), np.int8)
        return [
            np.column_stack([sides.get(name, exact) for name in names]) if sides else None
            for sides, names in zip(self.bounded, self.features, strict=True)
        ]

    def exact_views(self) -> list[Array]:
        """The views, with their bounds as missing."""
        pairs = zip(self.views, self.censored() or [None] * len(self.views), strict=True)
        return [view if sides is None else np.where(sides, np.nan, view) for view, sides in pairs]

    def label_columns(self) -> dict[str, NDArray[np.object_]]:
        """What the tables say of each sample besides its id and measurements, such as a group."""
        found = dict(self.annotations)
        for table, key, features, rows in zip(
            self.tables, self.ids, self.features, self.rows, strict=True
        ):
            fitted = {key, *features}
            for name in (name for name in table.columns if name not in fitted):
                cells = _take(table.written(name), rows)
                earlier = found.get(name, cells)
                found[name] = np.where(earlier == "", cells, earlier)
        return found

    def result_names(self, verdicts: Known = None) -> list[str]:
        """The keys of `result_files`, known before the fit."""
        kinds = [kind for kind in VIEW_FILES if verdicts or kind != "decided_by"]
        own = [f"{name}_{kind}" for name in self.names for kind in kinds]
        return [f"{stem}.csv" for stem in (*own, *_MODEL_FILES)]

    def result_files(self, model: Any, verdicts: Known = None) -> dict[str, str]:
        """File name → CSV text, for a MultiViewSubspace that was fitted to `frames`."""
        factor_names = [f"factor_{k + 1}" for k in range(model.rank_)]

        def by_factor(matrix: Array) -> dict[str, Array]:
            return dict(zip(factor_names, matrix.T, strict=True))

        files = {}
        for view, name in enumerate(self.names):
            observed, cleaned = self.views[view], model.reconstruction_[view]
            if verdicts and (known := verdicts[view]) is not None:
                # Nothing is left to learn a column from, if the user calls all of it wrong.
                cleaned = np.where((known == 0).all(axis=0), np.nan, cleaned)
            probability = np.where(np.isnan(observed), np.nan, model.outlier_probability_[view])
            is_text = self._unreadable(view)
            kept = is_text | (probability <= 0.5)
            std = np.hypot(model.reconstruction_std_[view], model.noise_std_[view])
            std[kept] = 0
            std[is_text] = np.nan
            files[f"{name}_cleaned.csv"] = self._table_csv(view, cleaned, is_text)
            files[f"{name}_repaired.csv"] = self._table_csv(view, cleaned, kept, own_rows=True)
            files[f"{name}_repaired_std.csv"] = self._table_csv(view, std, own_rows=True)
            files[f"{name}_outlier_probability.csv"] = self._table_csv(view, probability)
            loadings = by_factor(model.components_[view].T)
            files[f"{name}_loadings.csv"] = csv_text({"column": self.features[view], **loadings})
            if verdicts:
                deciders = _deciders(observed, verdicts[view])
                files[f"{name}_decided_by.csv"] = self._table_csv(view, deciders)
        files["factors.csv"] = self._samples_csv(by_factor(model.factors_))
        shares = by_factor(model.explained_variance_ratio_)
        files["variance_explained.csv"] = csv_text({"view": self.names, **shares})
        noise = [
            (name, part.atom, part.std, part.weight)
            for name, parts in zip(self.names, model.noise_components_, strict=True)
            for part in parts
        ]
        header = ("view", "atom", "std", "weight")
        columns = {name: [row[i] for row in noise] for i, name in enumerate(header)}
        files["noise_components.csv"] = csv_text(columns)
        files["changed_cells.csv"] = csv_text(dict(model.changed_cells_.items()))
        scores = dict(zip(self.names, model.sample_outlier_score_.T, strict=True))
        files["sample_scores.csv"] = self._samples_csv(scores)
        return files

    def _samples_csv(self, columns: dict[str, Array]) -> str:
        names = unique_names([self.label_name, *columns])
        return csv_text(dict(zip(names, [self.id_cells, *columns.values()], strict=True)))

    def _unreadable(self, view: int) -> NDArray[np.bool_]:
        """The cells that are missing to the fit, but hold a word that the user wrote."""
        table, rows = self.tables[view], self.rows[view]
        found = np.zeros((len(table) + 1, len(self.features[view])), bool)  # and row −1
        for index in np.flatnonzero(np.isnan(self.views[view][rows >= 0]).any(axis=0)):
            column = table.readings(self.features[view][index])
            found[list(column.unreadable), index] = True
        return found[rows]

    def _table_csv(
        self,
        view: int,
        values: NDArray[Any],
        kept: NDArray[np.bool_] | None = None,
        *,
        own_rows: bool = False,
    ) -> str:
        """The view's table with new `values`, except in the `kept` cells.

        It has its own row order. The samples that it lacked follow, unless only `own_rows` do.
        """
        table = self.layouts[view].table
        order = np.argsort(np.where(self.rows[view] < 0, len(values), self.rows[view]), stable=True)
        order = order[: len(table)] if own_rows else order
        rows = self.rows[view][order]
        columns: dict[str, NDArray[Any]] = {}
        for index, name in enumerate(self.features[view]):
            columns[name] = values[order, index]
            if kept is not None and kept[:, index].any():
                written = table.plain_cells(name)[rows]
                columns[name] = np.where(kept[order, index], written, columns[name])
        for name in table.cells.keys() - columns.keys():
            columns[name] = _take(table.written(name), rows)
        if key := self.ids[view]:
            columns[key] = np.where(rows < 0, self.id_cells[order], columns[key])
        return csv_text(self.layouts[view].restore({name: columns[name] for name in table.cells}))


def _for_each(tables: Sequence[Table], choice: PerTable, label: str) -> list[str | None]:
    choices: list[str | None] = [choice] if isinstance(choice, str) else list(choice or [None])
    if len(choices) not in (1, len(tables)):
        raise ValueError(
            f"“{label}” is given {len(choices)} times, for {len(tables)} tables. "
            "Give it once, or once for each."
        )
    return choices * (len(tables) // len(choices))


def _feature_values(table: Table, names: list[str], notes: list[str]) -> Array:
    columns = [table.readings(name) for name in names]
    remarks = [note for column in columns for note in column.notes]
    notes += remarks[:3]
    if len(remarks) > 3:
        notes.append(f"{table.name}: {len(remarks) - 3:,} more columns have unreadable cells.")
    values = np.column_stack([column.values for column in columns])
    if bounds := sum(np.count_nonzero(c.censored) for c in columns if c.censored is not None):
        notes.append(Routine(f"{table.name}: {bounds:,} cells with < or > are taken as bounds."))
    if empty := np.isnan(values).sum():
        notes.append(
            Routine(f"{table.name}: {empty:,} of {values.size:,} cells are empty, to be filled in.")
        )
    return values


def _bounded_columns(table: Table, names: list[str], rows: Rows) -> dict[str, NDArray[np.int8]]:
    sides = ((name, table.readings(name).censored) for name in names)
    return {name: own[rows] * (rows >= 0) for name, own in sides if own is not None}


def _deciders(observed: Array, known: Array | None) -> NDArray[np.object_]:
    by_user = np.zeros(observed.shape, bool) if known is None else ~np.isnan(known)
    return np.array(["model", "user", ""], object)[np.where(np.isnan(observed), 2, by_user)]


def _take(values: NDArray[Any], rows: Rows) -> NDArray[Any]:
    taken = values[rows]
    taken[rows < 0] = "" if values.dtype == object else np.nan
    return taken


def _labels(
    tables: Sequence[Table], ids: Sequence[str | None], rows: Sequence[Rows]
) -> tuple[str, NDArray[Any]]:
    label_name, labels = "row", np.arange(1, len(rows[0]) + 1).astype(object)
    for table, name, order in reversed(list(zip(tables, ids, rows, strict=True))):
        if name:
            label_name, labels[order >= 0] = name, table.written(name)[order[order >= 0]]
    return label_name, labels


def _view_names(tables: Sequence[Table]) -> list[str]:
    stems = [re.sub(r"\.\w{1,4}(\.gz)?$", "", table.name) for table in tables]
    names = [re.sub(r"[^\w-]+", "_", stem).strip("_")[:80] or "view" for stem in stems]
    if len({name.lower() for name in names}) == len(names):  # some file systems ignore case
        return names
    return [f"{name}_{position}" for position, name in enumerate(names, 1)]
