"""Initialisations. The ELBO has many peaks, and each start suits another kind of data.

A start yields the states of a warm-up, in which the ELBO may fall; or nothing, if it does not suit
the data or the `best` fit so far.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree
from scipy.special import expit
from scipy.stats import rankdata

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.gp.backends.state_space import StateSpace, Timeline
from inlier_solvers.gp.chain import update_chain
from inlier_solvers.gp.families import REAL
from inlier_solvers.gp.inference import State, by_elbo, update_curve, update_noise
from inlier_solvers.gp.initial import LENGTHS, begin, crowded, first_likelihood
from inlier_solvers.gp.kernels import Kernel
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.rows import Rows
from inlier_solvers.gp.search.track import find_track
from inlier_solvers.series.faults import LONGEST_SPIKE
from inlier_solvers.series.seasons import Seasons
from inlier_solvers.series.variogram import is_correlated, match_variogram
from inlier_solvers.series.volatility import Volatility

Start = Callable[[Problem, Rows, State | None], Iterator[State]]


def trusting(problem: Problem, rows: Rows, best: State | None = None) -> Iterator[State]:
    """Trust every reading within the range of y."""
    state = begin(problem, rows, rows.is_in_range.astype(float), 0.1, REAL)
    for _ in range(3):
        yield state
        q3 = state.likelihood.assign(rows, state.posterior.marginals, state.q3.probability)
        state = update_curve(update_noise(replace(state, q3=q3)))
    yield state


def tracking(problem: Problem, rows: Rows, best: State | None) -> Iterator[State]:
    """Trust the readings along the likeliest track through one input."""
    if not _is_curve(rows) or problem.likelihood == "gaussian":
        return
    for share in (0.25, 0.1):  # too high a guess finds only the densest stretch
        if (track := find_track(rows, share)) and track.probability.mean() > share / 4:
            break
    if track:
        rows, lengths = rows.with_support(*track.support), np.array([0.4, 0.6]) / track.bend**0.6
        family = crowded(rows)
        state = begin(problem, rows, track.probability, track.noise_std**2, family, lengths)
        yield from _sweeps(state, np.full(4, np.inf))


def annealing(problem: Problem, rows: Rows, best: State | None) -> Iterator[State]:
    """Trust every reading by half, and narrow the noise band step by step."""
    if not _is_curve(rows) and problem.likelihood != "gaussian":
        yield from _annealed(problem, rows, 0.4)


def at_random(problem: Problem, rows: Rows, best: State | None) -> Iterator[State]:
    """What `n_init` adds, past the starts that suit the data."""
    return _annealed(problem, rows, 10 ** problem.rng.uniform(-1.3, 0.3))


def agreeing(problem: Problem, rows: Rows, best: State | None) -> Iterator[State]:
    """Trust the readings that lie near the median of their neighbours."""
    if rows.X.shape[1] == 1 and best and not has_structure(best):
        return
    neighbours = KDTree(rows.X).query(rows.X, k=list(range(1, min(7, len(rows)) + 1)))[1]
    distance = np.square(rows.Y - np.median(rows.Y[neighbours], axis=1)).mean(axis=1)
    noise = max(float(np.quantile(distance, 0.6)), 1e-4)
    lengths = (0.02, 0.05, 0.12) if rows.X.shape[1] == 1 else (0.12, *LENGTHS)
    trusted = (distance < 9 * noise) & rows.is_on_scale
    state = begin(problem, rows, trusted * 1.0, noise, crowded(rows), lengths, 256)
    yield from _sweeps(state, np.full(3, np.inf))


def retracking(problem: Problem, rows: Rows, best: State | None) -> Iterator[State]:
    """Where flags run on for longer than chance allows, follow a closer track on a finer curve."""
    if best and (found := _closer_tracks(problem, best)):
        guess, stretches = found
        length = np.fmin(best.backend.kernel.length_scales[0], 3 * np.ptp(stretches, axis=1).min())
        noise, family = best.likelihood.noise.typical, best.likelihood.family
        yield cautious_sweep(
            begin(problem, best.rows, guess, noise, family, (0.3 * length, 0.6 * length))
        )


def peaking(problem: Problem, rows: Rows, best: State | None) -> Iterator[State]:
    """The same, with a curve that is lively only there. Each stretch pays for its two ends."""
    if best and problem.has_state_space and (found := _closer_tracks(problem, best)):
        (guess, stretches), rows, timeline = found, best.rows, Timeline(best.rows.X[:, 0])
        x, likelihood = timeline.times[:, None], best.likelihood
        is_lively = (np.abs(x - stretches.mean(axis=1)) < 0.75 * np.ptp(stretches, axis=1)).any(
            axis=1
        )
        likelihood = likelihood.with_noise(likelihood.noise.constant())
        kernel = Kernel(
            problem.kernel or "matern52", best.backend.kernel.variance + 1e-3, np.ones(1)
        )
        cost, q3 = 2 * len(stretches) * np.log(len(rows)), likelihood.guess(rows, guess)
        lively = (
            Volatility(timeline.times, size * is_lively, cost) for size in (6.0, 11.0, 16.0, 21.0)
        )
        backends = (StateSpace(kernel, timeline, volatility=one) for one in lively)
        state = max((State.solved(rows, one, likelihood, q3) for one in backends), key=by_elbo)
        yield from _sweeps(state, np.full(2, np.inf))


def _closer_tracks(problem: Problem, best: State) -> tuple[Array, Array] | None:
    """New inlier probabilities, and the ends (k, 2) of the stretches in which they rose."""
    rows, old, noise = best.rows, best.q3.probability, best.likelihood.noise.typical
    if problem.likelihood != "mixture" or problem.length_scales is not None or not _is_curve(rows):
        return None
    x, guess, stretches = rows.X[:, 0], old.copy(), []
    is_near = (best.q3.error(best.posterior.marginals) < 9 * noise) & (old > 0.5)
    for low, high in _thin(x[~rows.excluded], is_near[~rows.excluded]):
        margin = max(high - low, 0.05 * np.ptp(x))
        inside = (x >= low - margin) & (x <= high + margin)
        track = find_track(rows, float(np.clip(old.mean(), 0.1, 0.7)), inside)
        if track and (track.probability > old + 0.5).sum() >= 2 and high > low:
            guess[inside] = track.probability[inside]
            stretches.append((low, high))
    return (guess, np.array(stretches)) if stretches else None


def _thin(x: Array, is_inlier: Mask) -> Iterator[tuple[float, float]]:
    """Up to three stretches in which inliers are likelier to be 20 times rarer than elsewhere."""
    share = (is_inlier.sum() + 1) / (len(is_inlier) + 2)
    odds = np.where(is_inlier, -np.log(20), np.log1p(-share / 20) - np.log1p(-share))
    for _ in range(3):
        totals = np.append(0, np.cumsum(odds))
        gains = totals - np.minimum.accumulate(totals)
        end = int(gains.argmax())
        if gains[end] < np.log(len(odds) + 1) + 1:
            return
        first = int(totals[:end].argmin())
        yield x[first], x[end - 1]
        odds[first:end] = -np.log(20)


def switching(problem: Problem, rows: Rows, best: State | None) -> Iterator[State]:
    """In state space, with the fault chain if the rows may have one."""
    if not problem.has_state_space or (best and (is_scattered(best) or not np.ptp(rows.y))):
        return
    if problem.has_chain or not best or has_structure(best):
        yield in_state_space(problem, rows, rows.is_in_range.astype(float))


def smoothly_switching(problem: Problem, rows: Rows, best: State | None) -> Iterator[State]:
    """A run of flags may be a narrow peak or a step, on a smooth curve with even noise."""
    if best and problem.has_chain and not is_scattered(best):
        is_flagged = best.q3.probability < 0.5
        if binary_erosion(is_flagged, np.ones(LONGEST_SPIKE + 2)).any():
            trust = rows.is_in_range.astype(float)
            yield in_state_space(problem, rows, trust, name="matern52", noise_exponent=0.0)


def in_state_space(
    problem: Problem,
    rows: Rows,
    trust: Array,
    seasons: Seasons | None = None,
    name: str = "",
    noise_exponent: float = 0.5,
    known_noise: float | None = None,
) -> State:
    """The kernel and the noise match the changes between readings, less any seasons."""
    rows, timeline = rows.with_support(-np.inf, np.inf), Timeline(rows.X[:, 0])
    y, trust = rows.unwrapped[:, 0], trust * ~rows.excluded
    if seasons:
        y, trust = seasons.robust_residuals(timeline.regressors(seasons), y, trust)
    is_trend = problem.length_scales is not None  # it may follow nothing narrower
    name = problem.kernel or name or ("matern52" if is_trend else "matern32")
    variance, length, noise = match_variogram(timeline.times[trust > 0], y[trust > 0], name)
    kernel = Kernel(name, variance, np.array([length]))
    if problem.length_scales is not None:
        kernel = Kernel(name, min(variance, 1.0), problem.length_scales)
    likelihood = first_likelihood(problem, rows, known_noise or noise, REAL, problem.has_chain)
    if problem.has_chain and problem.noise != "constant" and not likelihood.noise.is_fixed:
        calm = Volatility(timeline.times, np.zeros(len(rows)))
        lively = replace(likelihood.noise, volatility=calm, exponent=noise_exponent)
        likelihood = likelihood.with_noise(lively)
    backend = StateSpace(kernel, timeline, exponent=float(not is_trend), seasons=seasons)
    state = State.solved(rows, backend, likelihood, likelihood.guess(rows, trust))
    return update_chain(state) if problem.has_chain else state


def has_structure(state: State) -> bool:
    """Whether neighbours along one input miss the curve alike: its inliers, or all."""
    residual = (state.q3.targets - state.posterior.leave_one_out().mean)[:, 0]
    scaled = (residual * np.sqrt(state.weights))[state.q3.probability > 0.5]
    return is_correlated(scaled, 2.5) or is_correlated(rankdata(residual), 4)


def is_swamped(problem: Problem, state: State) -> bool:
    """Whether noise is nearly all that was found, where a track may be found in its place."""
    may_track = _is_curve(state.rows) and problem.likelihood == "mixture" and problem.n_init != 1
    return may_track and not state.faults and state.likelihood.noise.typical > 0.7


def is_scattered(state: State) -> bool:
    """Among scattered outliers, the changes between readings say nothing. Readings that come by
    the clock may only look scattered, for want of a season.
    """
    (inliers, outliers), gaps = state.likelihood.beta, np.diff(state.rows.X[:, 0])
    has_a_clock = np.sum(np.abs(np.diff(gaps)) < 0.15 * gaps[1:]) > 0.5 * len(gaps)
    return outliers > 0.3 * (inliers + outliers) and not (has_a_clock or has_structure(state))


def cautious_sweep(state: State, cap: float = np.inf) -> State:
    """A damped sweep that judges each reading by the others' curve, and keeps σ² below `cap`.

    It grows outwards from where the curve is sure.
    """
    rows, likelihood = state.rows, state.likelihood.update_share(state.q3)
    curve, others = state.posterior.marginals, state.posterior.leave_one_out()
    odds = np.subtract(*likelihood.log_densities(rows, others))
    odds -= others.variance / likelihood.variance(rows) / 4
    q3 = likelihood.assign(rows, curve, (state.q3.probability + expit(odds)) / 2)
    noise = likelihood.update_noise(rows, q3, curve).noise
    likelihood = likelihood.with_noise(noise.scaled(min(cap / noise.typical, 1)))
    return State.solved(rows, state.backend, likelihood, q3)


def _is_curve(rows: Rows) -> bool:
    return rows.X.shape[1] == rows.y.shape[1] == 1


def _annealed(problem: Problem, rows: Rows, length: float) -> Iterator[State]:
    state = begin(problem, rows, rows.is_in_range / 2, 1.0, crowded(rows), (length,))
    return _sweeps(state, np.geomspace(0.6, 0.01, 11))


def _sweeps(state: State, caps: Array) -> Iterator[State]:
    for cap in caps:
        yield state
        state = cautious_sweep(state, cap)
    yield state
