"""Refits with the user's verdicts, from where a fit to all the rows ended."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from inlier_solvers.gp.answer import answer
from inlier_solvers.gp.backends.state_space import StateSpace
from inlier_solvers.gp.chain import update_chain
from inlier_solvers.gp.inference import State, by_elbo
from inlier_solvers.gp.methods import SEARCH_ROWS
from inlier_solvers.gp.paper import climb_paper
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.search import Search, starts
from inlier_solvers.gp.snapshot import Ending, Snapshot

_PHASE = "Refitting with your verdicts"


def refit(problem: Problem, ending: Ending) -> Iterator[Snapshot]:
    """A chain keeps its kernel, its noise and its rates, so that only what was judged changes."""
    state = _with_verdicts(problem, ending)
    if problem.method == "paper":
        state, converged = yield from climb_paper(problem, state, _PHASE, 0)
    elif ending.transitions:
        state, converged = update_chain(state, ending.transitions), True
    else:
        search = Search(problem, state.rows)
        tune = len(problem) <= SEARCH_ROWS or not isinstance(state.backend, StateSpace)
        yield from search.finish(state, _PHASE, tune)
        if problem.has_chain and state.rows.confirmed.any():  # the curve may have to jump to them
            first = search.best
            trust, noise = state.q3.probability, ending.likelihood.noise.typical
            jumping = starts.in_state_space(problem, state.rows, trust, known_noise=noise)
            yield from search.finish(jumping, _PHASE, tune)
            search.best = max(first, search.best, key=by_elbo)
        state, converged = search.best, search.converged
    yield answer(problem, state, 0, converged)


def _with_verdicts(problem: Problem, ending: Ending) -> State:
    rows, likelihood = ending.rows, ending.likelihood
    if problem.verdicts is not None:
        rows = rows.with_verdicts(problem.verdicts[rows.index])
    probability = np.ones(len(rows)) if ending.transitions else ending.probability
    q3 = likelihood.assign(rows, ending.marginals, probability)
    likelihood = likelihood if ending.transitions else likelihood.update_share(q3)
    return State.solved(rows, copy(ending.backend), likelihood, q3)
