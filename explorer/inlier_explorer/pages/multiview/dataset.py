"""The views that /multiview fits: generated, sampled or uploaded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from inlier_data import samples
from inlier_data.layouts import SamplesInRows
from inlier_data.parsing.names import matching
from inlier_data.tables import Table
from inlier_data.views import ViewsData, corrupt, make_views
from inlier_explorer.pages.multiview.settings import DIGITS, GENERATED, TABLES, MultiViewSettings
from inlier_explorer.plots import style
from inlier_explorer.plots.groups import Groups
from inlier_explorer.tables.views import TableViews

MOST_CELLS = 10_000_000
_TRUE_GROUPS = {"subgroup": "subgroup", "failed-sample": "failed", "swap": "swapped"}


@dataclass(frozen=True)
class Dataset:
    problem: TableViews
    names: Sequence[str]
    is_like_real_tables: bool = True
    color_by: str = ""
    groups: Groups | None = None
    truth: ViewsData | None = None  # for scoring and drawing only
    notes: Sequence[str] = ()
    clean: Sequence[np.ndarray] | None = None  # the truth's signal, or what the user says it is

    @property
    def views(self) -> list[np.ndarray]:
        return self.problem.views


def make_dataset(settings: MultiViewSettings, tables: Sequence[Table] | None) -> Dataset:
    if settings.source == GENERATED:
        truth = _generated(settings)
        names = [f"view {view}" for view in range(1, settings.n_views + 1)]
        groups = _true_groups(truth)
        color_by, is_real = "the truth" * bool(groups), settings.is_like_real_tables()
        return Dataset(
            _as_problem(truth.observed), names, is_real, color_by, groups, truth, clean=truth.clean
        )
    if settings.source == DIGITS:
        problem = _digits()
        groups = Groups.of([label.removeprefix("digit")[0] for label in problem.labels])
        return Dataset(problem, problem.names, color_by="digit", groups=groups)
    problem = table_problem(settings, tables)
    data = Dataset(problem, problem.names, notes=problem.notes, clean=_clean(settings, problem))
    if not settings.color_by:
        return data
    if (labels := _sample_column(problem, settings.color_by)) is None:
        note = f"“Colour by” is {settings.color_by!r}, which is not a column of the samples."
        return replace(data, notes=[*data.notes, note])
    return replace(data, color_by=settings.color_by, groups=Groups.of(labels))


def table_problem(settings: MultiViewSettings, tables: Sequence[Table] | None) -> TableViews:
    """The user's tables, lined up."""
    if not tables:
        raise ValueError("There are no tables yet: press “Add a table for each view”.")
    layouts = settings.for_each_table("layout")[: len(tables)]
    problem = TableViews.from_tables(
        [settings.reading(table) for table in tables],
        settings.for_each_table("id")[: len(tables)],
        by_position=settings.by_position,
        ignore=settings.ignore.splitlines(),
        include=settings.include.splitlines(),
        layout=layouts,
        long_columns=settings.long_columns.splitlines(),
    )
    if len(problem.views) > len(TABLES):
        raise ValueError(
            f"These tables hold {len(problem.views)} views, and the page takes {len(TABLES)}. "
            "For more, use `inlier-lab denoise`."
        )
    return _with_empty_columns(problem)


def _clean(settings: MultiViewSettings, problem: TableViews) -> list[np.ndarray] | None:
    """The user's `truth`, lined up with their views."""
    if (tables := settings.own("truth")) is None:
        return None
    truth = table_problem(settings, tables)
    shapes = [[view.shape for view in one.views] for one in (truth, problem)]
    if shapes[0] != shapes[1] or set(truth.labels) != set(problem.labels):
        raise ValueError(
            f"truth has views of the shapes {shapes[0]}, and the data {shapes[1]}. Give it the "
            "same samples and features."
        )
    rows = pd.Index(truth.labels).get_indexer_for(problem.labels)
    clean = []
    for view, names, wanted in zip(truth.views, truth.features, problem.features, strict=True):
        is_named_alike = set(names) == set(wanted)
        clean.append(
            view[rows][:, [*map(list(names).index, wanted)] if is_named_alike else slice(None)]
        )
    return clean


def _sample_column(problem: TableViews, name: str) -> np.ndarray | None:
    columns: dict[str, np.ndarray] = {problem.label_name: problem.id_cells}
    for features, view in zip(problem.features, problem.views, strict=True):
        columns |= zip(features, view.T, strict=True)
    columns |= problem.label_columns()
    return next((columns[found] for found in matching(name, columns)), None)


def _true_groups(truth: ViewsData) -> Groups | None:
    members = np.full(len(truth.factors), "ordinary", object)
    for view in truth.views:
        if name := _TRUE_GROUPS.get(view.noise.kind):
            cells = view.is_outlier if view.subgroup is None else view.subgroup
            members[cells.any(axis=1)] = name
    colors = (style.ORANGE, style.RED, style.PURPLE, style.BLUE)
    pairs = zip((*_TRUE_GROUPS.values(), "ordinary"), colors, strict=True)
    present = {name: color for name, color in pairs if name in members}
    return Groups(present, members) if len(present) > 1 else None


def _as_problem(views: list[np.ndarray]) -> TableViews:
    """Generated views need no lining up, and keep even a column with no value."""
    tables, rows = as_tables(views), np.arange(len(views[0]))
    return TableViews(
        layouts=[SamplesInRows(table) for table in tables],
        names=[table.name for table in tables],
        views=views,
        features=[table.columns for table in tables],
        ids=[None] * len(views),
        rows=[rows] * len(views),
        label_name="row",
        id_cells=(rows + 1).astype(object),
        notes=[],
    )


def _with_empty_columns(problem: TableViews) -> TableViews:
    """An array's column of NaN stays a feature, so that results have the shape of the input."""
    views, features = [], []
    for table, view, fitted in zip(problem.tables, problem.views, problem.features, strict=True):
        empty = {n for n, c in table.cells.items() if c.dtype.kind == "f" and np.isnan(c).all()}
        kept = empty | set(fitted)
        features.append([name for name in table.columns if name in kept])
        views.append(pd.DataFrame(view, columns=fitted).reindex(columns=features[-1]).to_numpy())
    return replace(problem, views=views, features=features)


def as_tables(views: Any) -> list[Table]:
    """From a list of arrays or DataFrames, or a dict of them by name."""
    if isinstance(views, pd.DataFrame) or (isinstance(views, np.ndarray) and views.ndim == 2):
        views = [views]
    named = views if isinstance(views, dict) else {f"view{v}": t for v, t in enumerate(views, 1)}
    tables = []
    for name, view in named.items():
        if np.ndim(view) != 2:
            raise ValueError(f"{name} has shape {np.shape(view)}; give (samples, features).")
        if not isinstance(view, pd.DataFrame):
            # Names that differ between views, so that no column is taken for a shared id.
            view = pd.DataFrame(view, columns=[f"{name}_{k + 1}" for k in range(len(view[0]))])
        tables.append(Table.from_frame(view, str(name)))
    return tables


def check_size(tables: Sequence[Table]) -> None:
    cells = sum(len(table) * len(table.columns) for table in tables)
    if not 1 <= len(tables) <= len(TABLES) or cells > MOST_CELLS:
        raise ValueError(
            f"Got {len(tables)} tables with {cells:,} cells. The page takes 1 to {len(TABLES)} "
            f"tables and {MOST_CELLS:,} cells; for more, use `inlier-lab denoise`."
        )


def _generated(settings: MultiViewSettings) -> ViewsData:
    """Similar samples and features lie side by side, which makes the low rank visible."""
    noises, seed = settings.noises(), settings.seed
    signal = make_views(noises, settings.n_samples, settings.n_features, settings.rank, seed)
    factors = _by_angle(signal.factors)
    loadings = [_by_angle(loading.T).T for loading in signal.loadings]
    views = [
        corrupt(factors @ loadings[view], noise, np.random.default_rng([seed, view + 1]))
        for view, noise in enumerate(noises)
    ]
    return ViewsData(views, factors, loadings)


def _by_angle(rows: np.ndarray) -> np.ndarray:
    first, second = np.pad(rows, ((0, 0), (0, 2))).T[:2]
    return rows[np.argsort(np.arctan2(second, first))]


@cache
def _digits() -> TableViews:
    return TableViews.from_tables(samples.digits())
