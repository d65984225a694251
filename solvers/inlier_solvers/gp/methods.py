"""Runs the search on as many rows as it can afford, and carries its winner to all of them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from inlier_solvers.core.arrays import Index
from inlier_solvers.gp.answer import answer, least_squares
from inlier_solvers.gp.backends.inducing import Inducing
from inlier_solvers.gp.backends.state_space import PIECE, StateSpace
from inlier_solvers.gp.inference import update_curve
from inlier_solvers.gp.paper import fit_paper
from inlier_solvers.gp.problem import Problem, Rows
from inlier_solvers.gp.search import Search
from inlier_solvers.gp.search.models import MOST_FEATURES
from inlier_solvers.gp.snapshot import Snapshot
from inlier_solvers.gp.svi_schedule import SEARCH_ROWS as SVI_SEARCH_ROWS
from inlier_solvers.gp.svi_schedule import StochasticFit

LARGEST_BATCH = 10_000  # rows; past this "auto" takes the inducing points on by SVI
SEARCH_ROWS = 4000
BLOCKS = 16  # in which a rough series is searched


def fit(problem: Problem) -> Iterator[Snapshot]:
    size = len(problem)
    if problem.method in ("batch", "paper") and size * (problem.n_inducing or 32) > MOST_FEATURES:
        raise ValueError(
            f'{size:,} rows are too many for method="{problem.method}", which holds a matrix of '
            f'rows × inducing points, up to {MOST_FEATURES:,} entries. Use method="svi".'
        )
    if problem.method == "paper":
        yield from fit_paper(problem)
        return
    if problem.cold_start:
        yield from StochasticFit(problem).from_cold()
        return

    search = _search(problem)
    for snapshot in search.run():
        is_warm_up = problem.method == "svi"
        yield (
            replace(snapshot, searching=True, points_seen=len(search.rows))
            if is_warm_up
            else snapshot
        )
    is_large = problem.method == "auto" and size > LARGEST_BATCH
    if isinstance(search.best.backend, Inducing) and (is_large or problem.method == "svi"):
        yield from StochasticFit(problem).from_search(search)
        return
    tune = True
    if len(search.rows) < size:
        state = search.carried_to(search.series or problem.rows().sorted())
        backend = state.backend
        tune = not isinstance(backend, StateSpace) or (size <= PIECE and not backend.seasons)
        yield from search.finish(state, "Climbing the ELBO on all the points", tune)
    refit = least_squares(search.best, search.retuned if tune else update_curve)
    yield answer(problem, search.best, refit, search.start, search.converged)


def _search(problem: Problem) -> Search:
    size = len(problem)
    series = problem.rows().sorted() if problem.is_series else None
    if problem.method == "svi":
        return Search(problem, problem.random_rows(int(np.clip(size // 4, 1000, SVI_SEARCH_ROWS))))
    if series is not None and size > 1000 and _is_rough(series):
        return Search(problem, series[_blocks(size)], series, is_rough=True)
    if size <= SEARCH_ROWS:
        return Search(problem, series or problem.rows().sorted(), series)
    if series is None:
        return Search(problem, problem.random_rows(SEARCH_ROWS))
    some = np.sort(problem.rng.choice(size, SEARCH_ROWS, replace=False))
    return Search(problem, series[some], series)


def _is_rough(series: Rows) -> bool:
    """Whether neighbours agree far better than a line through 64 running medians would have it."""
    y = series.Y[~series.excluded, 0]
    if len(y) < 640:
        return False
    width = len(y) // 64
    medians = np.median(y[: 64 * width].reshape(64, width), axis=1)
    residual = y - np.interp(np.arange(len(y)), (np.arange(64) + 0.5) * width, medians)
    ranks = rankdata(residual)
    far = np.abs(ranks[width // 2 :] - ranks[: -(width // 2)])
    return bool(np.abs(np.diff(ranks)).mean() < 0.65 * far.mean())


def _blocks(size: int) -> Index:
    if size <= SEARCH_ROWS:
        return np.arange(size)
    length = SEARCH_ROWS // BLOCKS
    firsts = np.linspace(0, size - length, BLOCKS).astype(np.intp)
    return (firsts[:, None] + np.arange(length)).ravel()
