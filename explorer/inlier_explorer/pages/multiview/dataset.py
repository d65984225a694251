"""The views that /multiview fits: generated, sampled or uploaded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from inlier_data import samples
from inlier_data.tables import Table
from inlier_data.views import ViewsData, corrupt, make_views
from inlier_explorer.experiments.table_views import TableViews
from inlier_explorer.pages.multiview.settings import DIGITS, GENERATED, MultiViewSettings

MOST_VIEWS = 12
MOST_CELLS = 10_000_000


@dataclass(frozen=True)
class Dataset:
    views: Sequence[np.ndarray]
    names: Sequence[str]
    truth: ViewsData | None = None  # for scoring and drawing only
    notes: Sequence[str] = ()


def make_dataset(settings: MultiViewSettings, tables: Sequence[Table] | None) -> Dataset:
    if settings.source != GENERATED:
        problem = table_problem(settings, tables)
        notes = () if settings.source == DIGITS else problem.notes
        return Dataset(problem.views, problem.names, notes=notes)
    truth = _generated(settings)
    return Dataset(truth.observed, [f"view {v + 1}" for v in range(settings.n_views)], truth)


def table_problem(settings: MultiViewSettings, tables: Sequence[Table] | None) -> TableViews:
    """Any source as labelled tables."""
    if settings.source == GENERATED:
        return TableViews.from_tables(as_tables(_generated(settings).observed))
    if settings.source == DIGITS:
        return _digits()
    if not tables:
        raise ValueError("There are no tables yet: press “Add a table for each view”.")
    problem = TableViews.from_tables(
        [settings.reading(table) for table in tables],
        settings.id_column or None,
        by_position=settings.by_position,
        ignore=[settings.ignore] if settings.ignore else [],
    )
    return _with_empty_columns(problem)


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
    if not 1 <= len(tables) <= MOST_VIEWS or cells > MOST_CELLS:
        raise ValueError(
            f"Got {len(tables)} tables with {cells:,} cells. The page takes 1 to {MOST_VIEWS} "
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
