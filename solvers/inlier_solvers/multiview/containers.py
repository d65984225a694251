"""Take views out of DataFrames, AnnData and MuData, match their rows, and keep their labels."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .inputs import RIGHT, WRONG, Array, as_table

SHOWN = 3  # labels in a message


@dataclass(frozen=True)
class Labelled:
    """Real (n, d_v) arrays with the same rows. What came without labels is numbered from 0."""

    arrays: list[Array]
    names: list[Hashable]
    samples: pd.Index
    features: list[pd.Index]
    notes: list[str]
    """What the user should know about how the rows were matched."""

    @classmethod
    def of(cls, views: Any) -> "Labelled":
        """From a list or dict of tables, a MuData, or a lone table."""
        named, order = by_name(views), views.obs_names if _is_mudata(views) else None
        tables = {name: _as_frame(view) for name, view in named.items()}
        arrays = [as_table(table, name) for name, table in tables.items()]
        frames = {name: t for name, t in tables.items() if isinstance(t, pd.DataFrame)}
        features = [
            frames[name].columns if name in frames else pd.RangeIndex(array.shape[1])
            for name, array in zip(tables, arrays, strict=True)
        ]
        indexes = {name: frame.index for name, frame in frames.items()}
        samples, rows, notes = _matched(indexes, order)
        if len(frames) < len(tables) and any((at < 0).any() for at in rows.values()):
            raise ValueError(
                "The DataFrames hold different samples, so it is unclear which of them the rows of "
                "a plain array are. Give every view as a DataFrame."
            )
        arrays = [
            _taken(array, rows[name]) if name in rows else array
            for name, array in zip(tables, arrays, strict=True)
        ]
        if len({len(array) for array in arrays}) > 1:
            pairs = zip(tables, arrays, strict=True)
            counts = ", ".join(f"view {name!r} has {len(array)}" for name, array in pairs)
            raise ValueError(
                f"Every view needs the same samples as its rows, but {counts} rows. "
                "Transpose a view whose samples are columns, or add rows of NaN for absent samples."
            )
        samples = pd.RangeIndex(len(arrays[0])) if samples is None else samples
        return cls(arrays, list(tables), samples, features, notes)

    def like(self, views: Any) -> "Labelled":
        """Other samples, with their views and columns put in this order. Absent views are NaN."""
        named = by_name(views)
        if isinstance(views, Mapping) or _is_mudata(views):
            if unknown := [name for name in named if name not in self.names]:
                raise ValueError(f"The fitted views are {self.names}, not {unknown}.")
            names = list(named)
        else:
            names = self.names
        widths = [len(features) for features in self.features]
        if len(names) == len(named):
            pairs = zip(names, named.values(), strict=True)
            present = {name: view for name, view in pairs if view is not None}
            given = Labelled.of(views if _is_mudata(views) else present)
            arrays = [given._view_as(*pair) for pair in zip(self.names, self.features, strict=True)]
        else:
            arrays = [
                as_table(_as_frame(view), at) for at, view in named.items() if view is not None
            ]
        if len(names) != len(named) or [array.shape[1] for array in arrays] != widths:
            raise ValueError(
                f"The views have {[array.shape[1] for array in arrays]} features, but the fitted "
                f"ones had {widths}. "
                "Give the same views in the same order, with None for one that is absent."
            )
        return replace(self, arrays=arrays, samples=given.samples, notes=given.notes)

    def verdicts(self, tables: Any) -> list[Array | None]:
        """Per view, the user's verdicts in the order of its cells; None where it has none."""
        if tables is None:
            return [None] * len(self.arrays)
        named = by_name(tables)
        if not isinstance(tables, Mapping) and len(named) == len(self.names):
            named = dict(zip(self.names, named.values(), strict=True))
        elif not (isinstance(tables, Mapping) and set(named) <= set(self.names)):
            raise ValueError(f"verdicts needs a table or None for each of the views {self.names}.")
        return [self._verdicts_on(index, named.get(name)) for index, name in enumerate(self.names)]

    def _verdicts_on(self, index: int, table: Any) -> Array | None:
        if table is None:
            return None
        array, name = self.arrays[index], self.names[index]
        if isinstance(table, pd.DataFrame):
            for axis, labels in enumerate((self.samples, self.features[index])):
                own = table.axes[axis]
                if own.equals(labels) or (is_numbered(own) and not own.isin(labels).all()):
                    continue
                if not (own.is_unique and labels.is_unique and own.isin(labels).all()):
                    raise ValueError(
                        f"The verdicts on view {name!r} repeat a label, or have labels that the "
                        f"view lacks: {listed(own[own.duplicated() | ~own.isin(labels)])}."
                    )
                table = table.reindex(labels, axis=axis)
        known = as_table(table, f"verdicts on {name}")
        if known.shape != array.shape:
            raise ValueError(
                f"The verdicts on view {name!r} have shape {known.shape}; give {array.shape}."
            )
        if not (np.isin(known, (RIGHT, WRONG)) | np.isnan(known)).all():
            raise ValueError(
                f"The verdicts on view {name!r} must be 1 (right), 0 (wrong) or NaN (unknown)."
            )
        known = np.where(np.isnan(array), np.nan, known).astype(np.float32)
        return None if np.isnan(known).all() else known

    def _view_as(self, name: Hashable, features: pd.Index) -> Array:
        if name not in self.names:
            return np.full((len(self.samples), len(features)), np.nan)
        array, own = self.arrays[self.names.index(name)], self.features[self.names.index(name)]
        if own.equals(features):
            return array
        lacking, new = features.difference(own, sort=False), own.difference(features, sort=False)
        if own.is_unique and features.is_unique and lacking.empty and new.empty:
            return array[:, own.get_indexer(features)]
        if is_numbered(own) or is_numbered(features):
            return array
        if lacking.empty and new.empty:
            raise ValueError(f"View {name!r} repeats column names; give them in the fitted order.")
        raise ValueError(
            f"The columns of view {name!r} are not the fitted ones. Lacking: {listed(lacking)}. "
            f"New: {listed(new)}. Use reindex(columns=...), which marks those lacking as missing."
        )


def by_name(views: Any) -> dict[Hashable, Any]:
    if _is_mudata(views):
        views = views.mod
    elif getattr(views, "ndim", None) == 2 or _is_anndata(views):
        views = [views]
    if isinstance(views, str) or not hasattr(views, "__len__") or len(views) == 0:
        raise ValueError("views must be a non-empty list of (samples, features) arrays.")
    return dict(views if isinstance(views, Mapping) else enumerate(views))


def listed(labels: Any) -> str:
    """The first few labels, for a message."""
    labels = pd.Index(labels)
    more = f" and {len(labels) - SHOWN:,} more" if len(labels) > SHOWN else ""
    return (", ".join(map(repr, labels[:SHOWN].tolist())) or "none") + more


def is_numbered(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _is_mudata(views: Any) -> bool:
    return isinstance(getattr(views, "mod", None), Mapping) and hasattr(views, "obs_names")


def _is_anndata(view: Any) -> bool:
    return hasattr(view, "obs_names") and hasattr(view, "to_df")


def _as_frame(view: Any) -> Any:
    if not _is_anndata(view):
        return view
    view = view.to_memory() if view.isbacked else view
    if view.X is None:
        raise ValueError(
            "An AnnData has no X. Give the table itself, as in adata.to_df(layer=...)."
        )
    return pd.DataFrame(as_table(view.X, "X"), view.obs_names, view.var_names, copy=False)


def _matched(
    indexes: dict[Hashable, pd.Index], order: pd.Index | None
) -> tuple[pd.Index | None, dict[Hashable, Array], list[str]]:
    """All samples; for the views to reorder, each sample's row (−1 if it has none); and notes."""
    if not indexes:
        return None, {}, []
    first = next(iter(indexes.values())) if order is None else order
    if all(index.equals(first) for index in indexes.values()):
        return first, {}, []
    labelled = [index for index in indexes.values() if not is_numbered(index)]
    if not labelled:  # row numbers, of different lengths
        return first, {}, []
    known = labelled[0].append(labelled[1:])
    indexes = {k: i for k, i in indexes.items() if not is_numbered(i) or i.isin(known).any()}
    first, *others = indexes.values()
    if order is None and all(index.equals(first) for index in others):
        return first, {}, []
    samples = first.append(others).unique()
    if order is None and len(samples) == sum(index.nunique() for index in indexes.values()):
        examples = " and ".join(listed(index[:1]) for index in indexes.values())
        note = (
            f"The views have no row label in common (they begin with {examples}), so their rows "
            "were paired by position. Give them the same labels to match them by name."
        )
        return first, {}, [note]
    for name, index in indexes.items():
        if not index.is_unique:
            raise ValueError(
                f"View {name!r} repeats the row labels {listed(index[index.duplicated()].unique())}"
                ", so its rows cannot be matched with those of other views. Make them unique."
            )
    samples = samples if order is None else order
    rows = {name: index.get_indexer(samples) for name, index in indexes.items()}
    notes = [
        f"View {name!r} lacks {np.count_nonzero(at < 0):,} of the {len(at):,} samples "
        f"({listed(samples[at < 0])}), which are treated as missing there. If they are the same "
        "samples under other labels, rename them."
        for name, at in rows.items()
        if (at < 0).any()
    ]
    return samples, rows, notes


def _taken(array: Array, rows: Array) -> Array:
    return np.where(rows[:, None] < 0, np.nan, array[rows]) if (rows < 0).any() else array[rows]
