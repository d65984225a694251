"""Variants of the best fit so far: other length scales, tracks, kernels and seasons.

Each function yields (what is tried, the state to climb from). The caller climbs it and keeps the
higher ELBO, so `search.best` may change between two proposals.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.gp.backends import Backend
from inlier_solvers.gp.backends.features import Basis, Coefficients, statistics
from inlier_solvers.gp.backends.inducing import Inducing, InducingPosterior
from inlier_solvers.gp.backends.seasons import Seasons
from inlier_solvers.gp.backends.state_space import StateSpace, usual_gap
from inlier_solvers.gp.inference import State
from inlier_solvers.gp.kernels import Kernel
from inlier_solvers.gp.likelihoods import HEAVY_TAILED, Likelihood
from inlier_solvers.gp.noise import Volatility
from inlier_solvers.gp.search.moves import by_elbo
from inlier_solvers.gp.search.periods import propose_seasons
from inlier_solvers.gp.search.regimes import run_lengths
from inlier_solvers.gp.search.spikes import LONGEST_SPIKE
from inlier_solvers.gp.search.starts import first_limit, retracked, scan_lengths, switching

if TYPE_CHECKING:
    from inlier_solvers.gp.search import Search

Proposals = Iterator[tuple[str, State]]

MOST_FEATURES = 40_000_000  # rows × inducing inputs; a fit holds about six such matrices
_NAMES = {
    "rbf": "the squared-exponential kernel",
    "matern52": "the Matérn 5/2 kernel",
    "matern32": "the Matérn 3/2 kernel",
    "matern12": "the Matérn 1/2 kernel",
}


def smoother_steps(search: "Search") -> Proposals:
    """On precise readings, a smooth curve that flags one side of a step beats a rough one."""
    problem, is_flagged = search.problem, search.best.q3.probability < 0.5
    is_open = search.is_series and not (search.switched or problem.kernel or search.is_scattered)
    has_run = (run_lengths(is_flagged) * is_flagged).max() > LONGEST_SPIKE
    if is_open and has_run and len(search.regimes.breaks):
        smoother = replace(problem, kernel="matern52")
        *_, state = switching(smoother, search.regimes.within(search.rows))
        yield "steps between smoother stretches", state


def shorter_lengths(search: "Search") -> Proposals:
    """Look at one input at a time on a fine scale: gradients cannot find a wave that the curve
    is too smooth to see.
    """
    problem, inputs = search.problem, search.rows.X.shape[1]
    while inputs > 1 and problem.length_scales is None:
        best = search.best
        rows, kernel, weights = best.rows, best.backend.kernel, best.weights
        residual = best.posterior.leave_one_out().residual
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


def thin_stretches(search: "Search") -> Proposals:
    """Where flags run on for longer than chance allows, look for the track again, closer up.

    It may need a shorter length scale everywhere, or be a lone peak in a lively stretch.
    """
    state, problem = search.best, search.problem
    rows = state.rows
    is_curve = rows.X.shape[1] == rows.y.shape[1] == 1 and isinstance(state.backend, Inducing)
    if not is_curve or problem.likelihood != "mixture" or problem.length_scales is not None:
        return
    x = rows.X[~rows.excluded, 0]
    is_inlier = np.square(state.posterior.residual[:, 0]) < 9 * state.likelihood.noise.typical
    for first, last in _thin_stretches((is_inlier & (state.q3.probability > 0.5))[~rows.excluded]):
        best, width = search.best, x[last] - x[first]
        margin = max(width, 0.05 * np.ptp(x))
        if trial := retracked(problem, best, x[first] - margin, x[last] + margin):
            yield "another track through a run of flags", trial
            if search.is_series:
                low, high = x[first] - width / 4, x[last] + width / 4
                yield "a lively stretch", _enlivened(search, best.backend, trial, low, high)


def _enlivened(search: "Search", calm: Backend, state: State, low: float, high: float) -> State:
    """The verdicts of `state` under the prior `calm`, made livelier between two times."""
    rows = state.rows
    if not isinstance(calm, StateSpace):
        kernel = replace(calm.kernel, name=search.problem.kernel or "matern52")
        calm = StateSpace(kernel, rows.X[:, 0])
    before = calm.volatility or Volatility(np.empty(0), np.zeros(1))
    price = 2 * np.log(len(rows)) / len(rows)  # of its two ends
    raised = (before.raised(low, high, log, price) for log in range(4, 33, 4))
    backends = (replace(calm, volatility=one) for one in raised)
    return max(
        (State.solved(rows, one, state.likelihood, state.q3) for one in backends), key=by_elbo
    )


def _thin_stretches(is_inlier: Mask) -> Iterator[tuple[int, int]]:
    """Up to three stretches in which inliers are likelier to be 20 times rarer than elsewhere."""
    share = (is_inlier.sum() + 1) / (len(is_inlier) + 2)
    odds = np.where(is_inlier, -np.log(20), np.log1p(-share / 20) - np.log1p(-share))
    for _ in range(3):
        totals = np.append(0, np.cumsum(odds))
        gains = totals - np.minimum.accumulate(totals)
        end = int(gains.argmax())
        if gains[end] < np.log(len(odds)) + 1:
            return
        first = int(totals[:end].argmin())
        yield first, end - 1
        odds[first:end] = -np.log(20)


def more_inducing(search: "Search") -> Proposals:
    """Double the limit on inducing inputs, while it binds and that pays."""
    most = 256 if search.rows.X.shape[1] == 1 else 800
    while True:
        best, posterior = search.best, search.best.posterior
        if not isinstance(posterior, InducingPosterior) or search.problem.n_inducing:
            return
        limit = posterior.backend.limit
        is_full = len(posterior.backend.basis.inducing) >= limit and posterior.sparsity_loss > 1
        if not is_full or limit >= most or (limit >= 256 and best.freedom < 0.5 * limit):
            return
        backend = Inducing.chosen(
            best.backend.kernel, best.rows.X, best.weights, min(2 * limit, most)
        )
        yield "more inducing points", State.solved(best.rows, backend, best.likelihood, best.q3)
        if search.best.elbo < best.elbo + 2:
            return


def other_kernels(search: "Search") -> Proposals:
    """Walk from the present kernel to rougher ones, or else to smoother ones, while that pays."""
    first, problem = search.best, search.problem
    is_state_space = isinstance(first.backend, StateSpace)
    is_simple = not is_state_space and first.rows.X.shape[1] == 1 and first.freedom < 20
    if problem.kernel or (is_simple and not search.has_structure):
        return
    names = list(_NAMES) if is_state_space and problem.length_scales is None else list(_NAMES)[:3]
    if getattr(first.backend, "seasons", None) and first.backend.kernel.name == "matern32":
        names = names[2:]
    place = names.index(first.backend.kernel.name)
    for walk in (names[place + 1 :], names[:place][::-1]):
        for name in walk:
            best = search.best
            if trial := _with_kernel(search, best, name):
                yield _NAMES[name], trial
            if search.best is best:
                break
        if search.best is not first:
            return


def _with_kernel(search: "Search", state: State, name: str) -> State | None:
    problem, rows, backend, likelihood = search.problem, state.rows, state.backend, state.likelihood
    kernel = replace(backend.kernel, name=name)
    if isinstance(backend, StateSpace) and name != "rbf":
        backend = replace(backend, kernel=kernel)
        return scan_lengths(problem, State.solved(rows, backend, likelihood, state.q3))
    if isinstance(backend, StateSpace):
        is_plain = not (len(backend.breaks) or backend.seasons) and state.freedom < 80
        if problem.method == "markov" or not is_plain or len(rows) < len(problem):
            return None
        likelihood = replace(likelihood, noise=replace(likelihood.noise, volatility=None))
    if problem.length_scales is None:
        kernel = replace(
            kernel, length_scales=kernel.length_scales * (0.5 if name == "rbf" else 1.4)
        )
    limit = max(getattr(backend, "limit", 0), 128)
    weights = state.weights + 0.01 / likelihood.variance(rows)
    backend = Inducing.chosen(kernel, rows.X, weights, limit, problem.n_inducing)
    return State.solved(rows, backend, likelihood, state.q3)


def seasons(search: "Search") -> Proposals:
    """One more period at a time, then seasons that grow with the level; or else a plain trend."""
    problem, first = search.problem, search.best
    if not search.is_series or (problem.periods is None and problem.length_scales is not None):
        return
    times, y, all_times = search.trusted_series()
    wanted = problem.periods != () and len(np.unique(times)) >= 8
    for proposal in propose_seasons(times, y, all_times, problem.periods) if wanted else ():
        best = search.best
        yield "a season", _with_seasons(search, best, proposal)
        if best is first and (doubted := _trusting_more(search, best)):
            yield "a season that explains the flags", _with_seasons(search, doubted, proposal)
        if search.best is best:
            break
    best = search.best
    readings = best.rows.y[best.q3.probability > 0.5]
    if best is not first and readings.min() > 0 and readings.max() > 1.5 * readings.min():
        yield "seasons that grow with the level", _in_logs(search, best, readings)
    elif best is first and isinstance(best.backend, StateSpace) and len(best.rows) == len(problem):
        line = Seasons.initial((all_times[0], all_times[-1]), {}, 0, 1.0)
        yield "a linear trend", _with_seasons(search, best, line)


def _trusting_more(search: "Search", state: State) -> State | None:
    """Without regimes, and trusting all that is near the inliers' range, if that changes much.

    A sharp season can pass for spikes, steps and faults.
    """
    rows, kept = search.rows, state.q3.probability > 0.5
    y = rows.Y[:, 0]
    is_near = np.abs(y - y[kept].mean()) < 1.25 * np.ptp(y[kept])
    changes = np.count_nonzero(is_near & ~kept) + len(getattr(state.backend, "breaks", ()))
    if not 3 <= changes < 0.3 * len(rows) or len(rows) < len(search.problem):
        return None
    likelihood = Likelihood.initial(
        search.problem, rows, state.likelihood.noise.typical, HEAVY_TAILED
    )
    q3 = likelihood.assign(rows, likelihood.variance(rows), probability=is_near * 1.0)
    backend = StateSpace(replace(state.backend.kernel, name="matern32"), rows.X[:, 0])
    return State.solved(rows, backend, likelihood.update_share(q3), q3)


def _with_seasons(search: "Search", state: State, seasons: Seasons) -> State:
    """Volatility and steps are dropped if they may only have followed the season."""
    rows, backend, likelihood = state.rows, state.backend, state.likelihood
    if not isinstance(backend, StateSpace):
        backend = StateSpace(backend.kernel, rows.X[:, 0])
    kernel = Kernel(search.problem.kernel or "matern32", 0.3, backend.kernel.length_scales)
    backend = replace(backend, kernel=kernel, seasons=seasons)
    best = scan_lengths(search.problem, State.solved(rows, backend, likelihood, state.q3))
    for drop in (_without_volatility, _without_steps):
        if simpler := drop(best):
            best = max(best, scan_lengths(search.problem, simpler), key=by_elbo)
    return best


def _without_volatility(state: State) -> State | None:
    backend, likelihood = state.backend, state.likelihood
    if not (isinstance(backend, StateSpace) and backend.volatility):
        return None
    calm = replace(likelihood, noise=replace(likelihood.noise, volatility=None))
    return State.solved(state.rows, replace(backend, volatility=None), calm, state.q3)


def _without_steps(state: State) -> State | None:
    backend, rows = state.backend, state.rows
    if not (isinstance(backend, StateSpace) and len(backend.breaks)):
        return None
    rows = replace(rows, cost=rows.cost * rows.excluded)
    seasons = backend.seasons and backend.seasons.with_edges(
        backend.breaks, usual_gap(rows.X[:, 0])
    )
    backend = replace(backend, breaks=np.empty(0), seasons=seasons)
    return State.solved(rows, backend, state.likelihood, state.q3)


def no_season(search: "Search") -> Proposals:
    """A season may only have made up for the wrong kernel."""
    best = search.best
    backend = best.backend
    if not isinstance(backend, StateSpace) or not backend.seasons or search.problem.periods:
        return
    for seasons in [backend.seasons.without_periods()] * bool(backend.seasons.periods) + [None]:
        plain = State.solved(best.rows, replace(backend, seasons=seasons), best.likelihood, best.q3)
        if plain.elbo > best.elbo - 30:
            yield "no season", plain


def _in_logs(search: "Search", state: State, readings: np.ndarray) -> State:
    """The same fit to log y, with constant noise. The ELBO includes the Jacobian."""
    rows = replace(state.rows, scaling=state.rows.scaling.in_logs(readings))
    assert isinstance(state.backend, StateSpace)
    old, family = state.likelihood, state.likelihood.family
    likelihood = Likelihood.initial(search.problem, rows, old.noise.typical, family)
    probability = state.q3.probability * (rows.y[:, 0] > 0)
    q3 = likelihood.assign(rows, likelihood.variance(rows), probability=probability)
    backend = replace(state.backend, volatility=None)
    return scan_lengths(
        search.problem, State.solved(rows, backend, likelihood.update_share(q3), q3)
    )
