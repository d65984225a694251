"""Take views out of data frames, xarray, AnnData and MuData, match their rows, and keep labels."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from inlier_solvers.core.findings import Finding
from inlier_solvers.core.statements import checked_censoring, checked_verdicts
from inlier_solvers.core.times import through_narwhals

from .inputs import Array, as_table

SHOWN = 3  # labels in a message


@dataclass(frozen=True)
class Labelled:
    """Real (n, d_v) arrays with the same rows. What came without labels is numbered from 0."""

    arrays: list[Array]
    names: list[Hashable]
    samples: pd.Index
    features: list[pd.Index]
    notes: list[Finding]
    """What the user should know about how the rows were matched."""
    own_rows: dict[Hashable, Array] = field(default_factory=dict)
    own_columns: dict[Hashable, Array] = field(default_factory=dict)
    """For the views that were put in another order, where each row or column came from."""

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
        return cls(arrays, list(tables), samples, features, notes, rows)

    def like(self, views: Any) -> "Labelled":
        """Other samples, with their views and columns put in this order. Absent views are NaN."""
        named = by_name(views)
        if _is_keyed(views):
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
        columns = {
            name: own.get_indexer(fitted)
            for name, own in zip(given.names, given.features, strict=True)
            if _is_reordering(own, fitted := self.features[self.names.index(name)])
        }
        return Labelled(
            arrays, self.names, given.samples, self.features, given.notes, given.own_rows, columns
        )

    def verdicts(self, tables: Any) -> list[Array | None]:
        """Per view, the user's verdicts in the order of its cells; None where it has none."""
        # They answer results, so without labels they are in the results' order.
        found = replace(self, own_rows={})._statements("verdicts", tables, checked_verdicts)
        return [known if known is None else known.astype(np.float32) for known in found]

    def sides(self, tables: Any) -> list[Array | None]:
        """Likewise, from `censored`."""
        return self._statements("censored", tables, checked_censoring)

    def for_each_view(self, argument: str, given: Any, what: str) -> list[Any]:
        """From a list with an item for each view, or a dict by their names. None for the others."""
        named = by_name(given)
        if not _is_keyed(given) and len(named) == len(self.names):
            return list(named.values())
        if not (_is_keyed(given) and set(named) <= set(self.names)):
            raise ValueError(f"{argument} needs {what} for each of the views {self.names}.")
        return [named.get(name) for name in self.names]

    def _statements(self, argument: str, tables: Any, checked: Callable[..., Any]) -> list[Any]:
        """What is stated of an empty cell is ignored."""
        stated: list[Any] = [None] * len(self.arrays)
        given = () if tables is None else self.for_each_view(argument, tables, "a table or None")
        for index, table in enumerate(given):
            if table is not None:
                array, name = self.arrays[index], f"{argument}[{self.names[index]!r}]"
                cells = checked(self._lined_up(index, _as_frame(table), name), array.shape, name)
                if cells is not None:
                    cells = np.where(np.isnan(array), np.nan, cells)
                    stated[index] = checked(cells, array.shape, name)
        return stated

    def _lined_up(self, index: int, table: Any, name: str) -> Array:
        """Labels are matched. Without them, the table is in the order of the view as given."""
        view, by_position = self.names[index], [True, True]
        if isinstance(table, pd.DataFrame):
            is_boolean = all(kind.kind == "b" for kind in table.dtypes)
            for axis, labels in enumerate((self.samples, self.features[index])):
                own = table.axes[axis]
                if is_numbered(own) and not own.isin(labels).all():
                    continue
                by_position[axis] = False
                if own.equals(labels):
                    continue
                if not (own.is_unique and labels.is_unique and own.isin(labels).all()):
                    raise ValueError(
                        f"{name} repeats a label, or has labels that the view lacks: "
                        f"{listed(own[own.duplicated() | ~own.isin(labels)])}."
                    )
                table = table.reindex(labels, axis=axis)
            table = table.to_numpy() if is_boolean else table
        cells, rows = as_table(table, name), self.own_rows.get(view)
        if by_position[0] and rows is not None and len(cells) == rows.max() + 1:
            cells = _taken(cells, rows)
        columns = self.own_columns.get(view)
        if by_position[1] and columns is not None and cells.shape[1] == len(columns):
            cells = cells[:, columns]
        return cells

    def _view_as(self, name: Hashable, features: pd.Index) -> Array:
        if name not in self.names:
            return np.full((len(self.samples), len(features)), np.nan)
        array, own = self.arrays[self.names.index(name)], self.features[self.names.index(name)]
        if _is_reordering(own, features):
            return array[:, own.get_indexer(features)]
        if own.equals(features) or is_numbered(own) or is_numbered(features):
            return array
        lacking, new = features.difference(own, sort=False), own.difference(features, sort=False)
        if lacking.empty and new.empty:
            raise ValueError(f"View {name!r} repeats column names; give them in the fitted order.")
        raise ValueError(
            f"The columns of view {name!r} are not the fitted ones. Lacking: {listed(lacking)}. "
            f"New: {listed(new)}. Use reindex(columns=...), which marks those lacking as missing."
        )


def by_name(views: Any) -> dict[Hashable, Any]:
    if _is_mudata(views):
        views = views.mod
    elif _is_keyed(views) and hasattr(views, "data_vars"):
        views = _by_shared_dimension(views)
    elif len(getattr(views, "shape", ())) == 2 or _is_anndata(views) or hasattr(views, "data_vars"):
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


def _is_reordering(own: pd.Index, fitted: pd.Index) -> bool:
    is_same_set = len(own) == len(fitted) and own.isin(fitted).all()
    return is_same_set and own.is_unique and fitted.is_unique and not own.equals(fitted)


def _is_keyed(views: Any) -> bool:
    """An xarray Dataset of series is one table, and any other holds a view in each variable."""
    if hasattr(views, "data_vars"):
        return len(views.sizes) > 1
    return isinstance(views, Mapping) or _is_mudata(views)


def _by_shared_dimension(dataset: Any) -> dict[Hashable, Any]:
    variables = list(dataset.data_vars.values())
    shared = [name for name in variables[0].dims if all(name in one.dims for one in variables)]
    if not shared:
        raise ValueError("The Dataset's variables share no dimension that could be the samples.")
    return {
        one.name: one.to_pandas().to_frame() if one.ndim == 1 else one.transpose(shared[0], ...)
        for one in variables
    }


def _is_mudata(views: Any) -> bool:
    return isinstance(getattr(views, "mod", None), Mapping) and hasattr(views, "obs_names")


def _is_anndata(view: Any) -> bool:
    return hasattr(view, "obs_names") and hasattr(view, "to_df")


def _as_frame(view: Any) -> Any:
    if hasattr(view, "data_vars") and len(view.sizes) == 1:
        return view.reset_coords(drop=True).to_pandas()
    if hasattr(view, "dims") and getattr(view, "ndim", None) == 2:
        return view.to_pandas()
    if not _is_anndata(view):
        return view if isinstance(view, pd.DataFrame) else through_narwhals(view)
    view = view.to_memory() if view.isbacked else view
    if view.X is None:
        raise ValueError(
            "An AnnData has no X. Give the table itself, as in adata.to_df(layer=...)."
        )
    return pd.DataFrame(as_table(view.X, "X"), view.obs_names, view.var_names, copy=False)


def _matched(
    indexes: dict[Hashable, pd.Index], order: pd.Index | None
) -> tuple[pd.Index | None, dict[Hashable, Array], list[Finding]]:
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
        note = Finding(
            "paired_by_position",
            f"The views have no row label in common (they begin with {examples}), so their rows "
            "were paired by position.",
            "Give them the same labels to match them by name.",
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
        Finding(
            "absent_samples",
            f"View {name!r} lacks {np.count_nonzero(at < 0):,} of the {len(at):,} samples "
            f"({listed(samples[at < 0])}), which are treated as missing there.",
            "If they are the same samples under other labels, rename them.",
            view=name,
            samples=samples[at < 0].tolist(),
        )
        for name, at in rows.items()
        if (at < 0).any()
    ]
    return samples, rows, notes


def _taken(array: Array, rows: Array) -> Array:
    return np.where(rows[:, None] < 0, np.nan, array[rows]) if (rows < 0).any() else array[rows]
