"""Refits with the user's verdicts, from where a fit to all the rows ended."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.gp.answer import answer, least_squares
from inlier_solvers.gp.backends import Backend
from inlier_solvers.gp.backends.state_space import StateSpace
from inlier_solvers.gp.inference import State
from inlier_solvers.gp.methods import SEARCH_ROWS
from inlier_solvers.gp.paper import climb_paper, paper_answer
from inlier_solvers.gp.problem import Problem, Rows
from inlier_solvers.gp.search import Search
from inlier_solvers.gp.snapshot import Ending, Snapshot

_PHASE = "Refitting with your verdicts"
_JUMP = 5  # times the change that nine in ten good readings stay within


def can_resume(ending: Ending, X: Array, y: Array, y_err: Array | None) -> bool:
    """Whether these are the readings that were fitted."""
    rows = ending.rows
    if X.shape != rows.X.shape or y.size != rows.y.size:
        return False
    given = Rows.of(rows.scaling, X, y, y_err)[rows.index]
    return all(
        np.array_equal(getattr(given, one), getattr(rows, one)) for one in ("X", "y", "y_err")
    )


def refit(problem: Problem, ending: Ending) -> Iterator[Snapshot]:
    """A long series keeps its kernel and its noise: a few verdicts would hardly move them."""
    tune = len(problem) <= SEARCH_ROWS or not isinstance(ending.backend, StateSpace)
    state = _with_verdicts(problem, ending, tune)
    if problem.method == "paper":
        state, converged = yield from climb_paper(problem, state, _PHASE, 0)
        yield paper_answer(problem, state, 0, converged)
        return
    search = Search(problem, state.rows)
    yield from search.finish(state, _PHASE, tune, with_moves=tune)
    mean = least_squares(search.best, search.retuned if tune else partial(_as_tuned, ending))
    yield answer(problem, search.best, mean, 0, search.converged)


def _with_verdicts(problem: Problem, ending: Ending, tune: bool) -> State:
    rows, likelihood = ending.rows, ending.likelihood
    if not tune:
        likelihood = replace(likelihood, noise=replace(likelihood.noise, is_fixed=True))
    is_wrong = np.zeros(len(rows), dtype=bool)
    if problem.verdicts is not None:
        verdicts = problem.verdicts[rows.index]
        rows, is_wrong = rows.with_verdicts(verdicts), verdicts == 0
    q3 = likelihood.assign(rows, ending.error, probability=ending.probability)
    backends = [ending.backend]
    if problem.is_series and not isinstance(ending.backend, StateSpace):  # it cannot jump
        kernel = replace(ending.backend.kernel, name=problem.kernel or "matern52")
        backends.append(StateSpace(kernel, rows.X[:, 0]))
    backends = [_with_breaks(one, rows, ending.probability > 0.5, is_wrong) for one in backends]
    states = (State.solved(rows, one, likelihood.update_share(q3), q3) for one in backends)
    return max(states, key=lambda state: state.elbo)


def _with_breaks(backend: Backend, rows: Rows, trusted: Mask, is_wrong: Mask) -> Backend:
    """The curve jumps to reach cleared readings, and no longer to reach those marked wrong."""
    if not isinstance(backend, StateSpace) or trusted.sum() < 2:
        return backend
    times, y = rows.X[:, 0], rows.Y[:, 0]
    after = np.searchsorted(times, backend.breaks).clip(1, len(times) - 1)
    kept = backend.breaks[~(is_wrong[after] | is_wrong[after - 1])]
    good = np.flatnonzero((trusted | rows.confirmed) & ~rows.excluded)
    is_jump = np.abs(np.diff(y[good])) > _JUMP * np.quantile(np.abs(np.diff(y[trusted])), 0.9)
    is_jump &= ~(trusted[good[1:]] & trusted[good[:-1]]) & (np.diff(times[good]) > 0)
    middles = (times[good[1:]] + times[good[:-1]]) / 2
    return replace(backend, breaks=np.union1d(kept, middles[is_jump]))


def _as_tuned(ending: Ending, state: State) -> State:
    backend = state.backend.with_parameters(ending.mean_parameters)
    likelihood = replace(state.likelihood, noise=ending.mean_noise)
    return State.solved(state.rows, backend, likelihood, state.q3)
