"""Variants of the best fit so far: other scales, length scales, kernels and seasons.

Each function yields (what is tried, the state to climb from). The caller climbs it and keeps the
higher ELBO, so `search.best` may change between two proposals.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from inlier_solvers.chains.matern import ORDERS
from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.core.scales import Scale
from inlier_solvers.gp.backends.features import Basis, Coefficients, statistics
from inlier_solvers.gp.backends.inducing import Inducing, InducingPosterior
from inlier_solvers.gp.backends.state_space import StateSpace, StateSpacePosterior
from inlier_solvers.gp.carrying import carried_to, on_scale
from inlier_solvers.gp.chain import rejudged
from inlier_solvers.gp.inference import State
from inlier_solvers.gp.initial import first_limit
from inlier_solvers.gp.kernels import Kernel
from inlier_solvers.gp.noise import SMALLEST_VARIANCE
from inlier_solvers.gp.rows import FAULT, NO_READING
from inlier_solvers.gp.search import starts
from inlier_solvers.series.periods import propose_seasons
from inlier_solvers.series.seasons import Seasons

if TYPE_CHECKING:
    from inlier_solvers.gp.search import Search

Proposals = Iterator[tuple[str, State]]

_SCALES = {"linear": "y itself", "sqrt": "the square root of y", "log": "the log of y"}
_KERNELS = {
    "rbf": "the squared-exponential kernel",
    "matern52": "the Matérn 5/2 kernel",
    "matern32": "the Matérn 3/2 kernel",
    "matern12": "the Matérn 1/2 kernel",
}


def other_scales(search: "Search") -> Proposals:
    """Those on which the best fit's residuals look likelier, first with its verdicts.

    A fit on the wrong scale flags what is large, so the new one may also start afresh.
    """
    first, problem = search.best, search.problem
    if np.median(first.likelihood.variance(first.rows)) < 2 * SMALLEST_VARIANCE:
        return  # with no noise, there is nothing to choose by
    gains = {scale: _residual_evidence(first, scale) for scale in problem.scales}
    may_restart = not (search.is_rough or seasons_of(first))
    present = gains.pop(first.rows.scaling.scale)
    for scale in sorted(gains, key=gains.__getitem__, reverse=True):
        if gains[scale] > present or scale.turn:
            doing, state = _SCALES.get(scale.name, "y as an angle"), on_scale(problem, first, scale)
            yield doing, state
            rows = state.rows.with_support(-np.inf, np.inf)
            if (search.best.q3.probability < 0.5)[rows.is_in_range].any() and may_restart:
                start = starts.switching if problem.has_chain else starts.trusting
                for state in list(start(problem, rows, first))[-1:]:
                    yield f"{doing}, afresh", state


def _residual_evidence(state: State, scale: Scale) -> float:
    """The log likelihood of the kept readings under Laplace noise on this scale."""
    rows, kept = state.rows, (state.q3.probability > 0.5) & (state.rows.y > 0).all(axis=1)
    if kept.sum() < 3:
        return 0.0
    y, fitted = rows.y[kept], rows.scaling.restored(state.posterior.leave_one_out().mean[kept])
    misses = np.abs(scale.forward(y) - scale.forward(np.maximum(fitted, y.min(axis=0))))
    return float(np.log(scale.slope(y) / (misses.mean(axis=0) + 1e-300)).sum())


def shorter_lengths(search: "Search") -> Proposals:
    """Look at one input at a time on a fine scale: gradients cannot find a wave that the curve
    is too smooth to see.
    """
    problem, inputs = search.problem, search.rows.X.shape[1]
    while inputs > 1 and problem.length_scales is None and not problem.given_kernel:
        best = search.best
        rows, kernel, weights = best.rows, best.backend.kernel, best.weights
        residual = best.q3.targets - best.posterior.leave_one_out().mean
        gains = [_wave_gain(x, residual, weights) for x in rows.X.T]
        if max(gains) < 3 + np.log(inputs):
            return
        chosen = int(np.argmax(gains))
        # The other length scales may have shrunk only to make up for this one.
        for least in (2 * inputs**0.5, 0):
            lengths = np.maximum(kernel.length_scales, least)
            lengths[chosen] = min(kernel.length_scales[chosen] / 2, 0.5 if least else 1.5)
            finer = Kernel(kernel.name, 1.0, lengths)
            backend = Inducing.chosen(finer, rows.X, weights, first_limit(rows), problem.n_inducing)
            yield "a shorter length scale", State.solved(rows, backend, best.likelihood, best.q3)
            if search.best.elbo > best.elbo + 2:
                break
        else:
            return


def _wave_gain(x: Array, residual: Array, weights: Array) -> float:
    """The log Bayes factor for a fine curve in this input alone, through the residuals."""
    kernel = Kernel("rbf", 0.2 / float(weights.mean()), np.array([0.3]))
    basis = Basis(kernel, np.quantile(x, np.linspace(0, 1, 16))[:, None])
    gram, projection = statistics(basis.features(x[:, None]), weights, residual)
    fit = Coefficients.from_statistics(gram, projection)
    return float(np.vdot(fit.mean, projection) - residual.shape[1] * fit.log_determinant) / 2


def more_inducing(search: "Search") -> Proposals:
    """Double the limit on inducing inputs, while it binds and that pays."""
    most = 256 if search.rows.X.shape[1] == 1 else 800
    while isinstance(posterior := search.best.posterior, InducingPosterior):
        best, limit = search.best, posterior.backend.limit
        is_full = len(posterior.backend.basis.inducing) >= limit and posterior.sparsity_loss > 1
        is_idle = limit >= 256 and best.freedom < 0.5 * limit
        if search.problem.n_inducing or not is_full or limit >= most or is_idle:
            return
        kernel, rows = best.backend.kernel, best.rows
        backend = Inducing.chosen(kernel, rows.X, best.weights, min(2 * limit, most))
        yield "more inducing points", State.solved(rows, backend, best.likelihood, best.q3)
        if search.best.elbo < best.elbo + 2:
            return


def other_kernels(search: "Search") -> Proposals:
    """Walk from the present kernel to rougher ones, or else to smoother ones, while that pays."""
    first, problem = search.best, search.problem
    is_state_space = isinstance(first.backend, StateSpace)
    is_simple = not is_state_space and first.rows.X.shape[1] == 1 and first.freedom < 20
    if problem.kernel or (is_simple and not starts.has_structure(first)):
        return
    names = [
        name for name in _KERNELS if (name in ORDERS if is_state_space else name != "matern12")
    ]
    names = [name for name in names if name != "matern12" or problem.length_scales is None]
    place = names.index(first.backend.kernel.name)
    for walk in (names[place + 1 :], names[:place][::-1]):
        for name in walk:
            best = search.best
            trial = _with_kernel(search, name)
            if best.faults and trial.elbo < best.elbo - 10 - 0.1 * len(best.rows):
                break  # too far behind to be worth a pass of the chain
            yield _KERNELS[name], rejudged(trial, best)
            if search.best is best:
                break
        if search.best is not first:
            return


def _with_kernel(search: "Search", name: str) -> State:
    state, is_learnt = search.best, search.problem.length_scales is None
    rows, backend, likelihood = state.rows, state.backend, state.likelihood
    kernel = replace(backend.kernel, name=name)
    if isinstance(state.posterior, StateSpacePosterior):
        posterior = state.posterior
        prior = replace(posterior.backend, kernel=kernel)
        prior = posterior.best_prior(kernel) if is_learnt else prior
        return State.solved(rows, prior, likelihood, state.q3)
    if is_learnt:
        kernel = replace(
            kernel, length_scales=kernel.length_scales * (0.5 if name == "rbf" else 1.4)
        )
    assert isinstance(backend, Inducing)
    weights, limit = state.weights + 0.01 / likelihood.variance(rows), max(backend.limit, 128)
    backend = Inducing.chosen(kernel, rows.X, weights, limit, search.problem.n_inducing)
    return State.solved(rows, backend, likelihood, state.q3)


def seasons(search: "Search") -> Proposals:
    """One more period at a time, or else a plain trend. A season may change scale and kernel."""
    problem, first = search.problem, search.best
    if search.series is None or (problem.periods is None and problem.length_scales is not None):
        return
    whole = first if len(first.rows) == len(problem) else carried_to(first, search.series)
    search.whole = whole
    rows, is_kept = whole.rows, whole.q3.probability > 0.5
    # A sharp season can pass for faults, or for spikes, so those in the usual range get a look too.
    is_usual = rows.is_in_range & (rows.regime != NO_READING) & (rows.regime <= FAULT)
    yield from _periods(search, whole, is_kept | (is_usual & (rows.regime == FAULT)), is_usual)
    has_many_flags = np.mean(is_usual & ~is_kept) > 0.03
    if search.best is first and has_many_flags and not starts.is_scattered(first):
        yield from _periods(search, whole, is_usual, is_usual)
    if search.best is not first:
        yield from other_scales(search)
        yield from other_kernels(search)
    elif isinstance(first.backend, StateSpace) and whole is first:
        line = Seasons.initial((rows.X[0, 0], rows.X[-1, 0]), {}, 0, 1.0)
        state = State.solved(
            first.rows, replace(first.backend, seasons=line), first.likelihood, first.q3
        )
        yield "a linear trend", rejudged(state, first)


def _periods(search: "Search", whole: State, is_seen: Mask, is_usual: Mask) -> Proposals:
    """From the spectrum of the readings that are seen, for as long as one more pays."""
    problem, first, times = search.problem, search.best, whole.rows.X[:, 0]
    trust = (whole.q3.probability > 0.5 if starts.is_scattered(first) else is_usual).astype(float)
    if len(first.rows) < len(problem):
        trust = trust[np.searchsorted(times, first.rows.X[:, 0])]
    name = "matern12" if first.backend.kernel.name == "matern12" else ""
    seen = times[is_seen], whole.q3.targets[is_seen, 0]
    for choices in propose_seasons(*seen, times, problem.periods, problem.calendar):
        best = search.best
        edges = np.union1d(_jumps(whole), _jumps(best))
        for one in choices:
            season = one.with_edges(edges, times)
            if _may_pay(best, season):
                yield "a season", starts.in_state_space(problem, first.rows, trust, season, name)
        if search.best is best:
            return
        yield from _retuned(search.best)


def _retuned(best: State) -> Proposals:
    """The periodogram is off by up to a tenth of a cycle, which a forecast would carry on. The
    evidence is nearly a parabola in the frequency.
    """
    backend, season = best.backend, seasons_of(best)
    if not (season and season.tuning_cost < np.inf and isinstance(backend, StateSpace)):
        return

    def shifted(cycles: float) -> State:
        prior = replace(backend, seasons=season.retuned(cycles))
        return State.solved(best.rows, prior, best.likelihood, best.q3)

    below, above = (shifted(one).elbo + season.tuning_cost - best.elbo for one in (-0.05, 0.05))
    if below + above >= 0:
        return
    trial = shifted(float(np.clip(0.025 * (below - above) / (below + above), -0.35, 0.35)))
    if trial.elbo > best.elbo:
        yield "a finer period", rejudged(trial, best)


def _may_pay(best: State, season: Seasons) -> bool:
    """A further period that is no multiple of the last is mostly its side band. It is worth
    passes of the chain only if it comes near the fit so far, under that fit's own verdicts.
    """
    old = seasons_of(best)
    if old is None or len(season.periods) != len(old.periods) + 1:
        return True
    turns = season.periods[-1] / old.periods[-1]
    if np.isclose(turns, round(turns)):
        return True
    assert isinstance(best.backend, StateSpace)
    season = replace(season, logs=np.insert(old.logs, -2, old.logs[-3] - 1.5))
    trial = State.solved(best.rows, replace(best.backend, seasons=season), best.likelihood, best.q3)
    return trial.elbo > best.elbo - 20


def _jumps(state: State) -> Array:
    """Where the fit has a step, or a fault begins or ends."""
    times, at = state.rows.X[:, 0], np.flatnonzero(np.diff(state.rows.regime == FAULT))
    return np.append(getattr(state.backend, "breaks", []), (times[at] + times[at + 1]) / 2)


def seasons_of(state: State) -> Seasons | None:
    return state.backend.seasons if isinstance(state.backend, StateSpace) else None
