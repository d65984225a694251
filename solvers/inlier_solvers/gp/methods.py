"""Runs the search on as many rows as it can afford, and carries its winner to all of them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from inlier_solvers.core.arrays import Index
from inlier_solvers.core.findings import Finding
from inlier_solvers.gp.answer import answer
from inlier_solvers.gp.backends.inducing import Inducing
from inlier_solvers.gp.carrying import MOST_FEATURES, carried_to
from inlier_solvers.gp.paper import fit_paper
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.search import Search
from inlier_solvers.gp.snapshot import Snapshot
from inlier_solvers.gp.svi_schedule import SEARCH_ROWS as SVI_SEARCH_ROWS
from inlier_solvers.gp.svi_schedule import StochasticFit
from inlier_solvers.series.variogram import is_rough

LARGEST_BATCH = 10_000  # rows; past this "auto" takes the inducing points on by SVI
SEARCH_ROWS = 4000
BLOCKS = 16  # in which a rough series is searched


def fit(problem: Problem) -> Iterator[Snapshot]:
    size = len(problem)
    if problem.method in ("batch", "paper") and size * (problem.n_inducing or 32) > MOST_FEATURES:
        statement = (
            f"{size:,} rows are too many for the {problem.method} method, which holds a matrix of "
            f"rows × inducing points, up to {MOST_FEATURES:,} entries."
        )
        raise ValueError(Finding("too_many_rows", statement, 'Use method="svi".'))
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
    is_sparse = isinstance(search.best.backend, Inducing)
    if is_sparse and (is_large or problem.method == "svi"):
        yield from StochasticFit(problem).from_search(search)
        return
    if len(search.rows) < size:
        state = carried_to(search.best, search.series or problem.rows().sorted(), search.whole)
        passes = 1 if state.faults else None  # it learns the rates of what is too rare for blocks
        yield from search.finish(state, "Climbing the ELBO on all the points", is_sparse, passes)
    yield answer(problem, search.best, search.start, search.converged or bool(search.best.faults))


def _search(problem: Problem) -> Search:
    size = len(problem)
    if problem.method == "svi":
        return Search(problem, problem.random_rows(int(np.clip(size // 4, 1000, SVI_SEARCH_ROWS))))
    if size > SEARCH_ROWS and not problem.has_state_space:
        return Search(problem, problem.random_rows(SEARCH_ROWS))
    rows = problem.rows().sorted()
    series = rows if problem.is_series else None
    if problem.has_state_space and size >= 1000 and is_rough(rows.Y[~rows.excluded, 0]):
        return Search(problem, rows[_blocks(size)], series, is_rough=True)
    if size > SEARCH_ROWS:
        rows = rows[np.sort(problem.rng.choice(size, SEARCH_ROWS, replace=False))]
    return Search(problem, rows, series)


def _blocks(size: int) -> Index:
    if size <= SEARCH_ROWS:
        return np.arange(size)
    length = SEARCH_ROWS // BLOCKS
    firsts = np.linspace(0, size - length, BLOCKS).astype(np.intp)
    return (firsts[:, None] + np.arange(length)).ravel()
