"""Initialisations. The ELBO has many peaks, and each start suits another kind of data.

A start yields the states of a warm-up, in which the ELBO may fall.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.gp.backends import Backend
from inlier_solvers.gp.backends.inducing import Inducing
from inlier_solvers.gp.backends.state_space import StateSpace, usual_gap
from inlier_solvers.gp.inference import State, update_curve, update_indicators, update_noise
from inlier_solvers.gp.kernels import Kernel
from inlier_solvers.gp.likelihoods import CROWDED, HEAVY_TAILED, Family, Likelihood
from inlier_solvers.gp.problem import Problem, Rows
from inlier_solvers.gp.search.moves import by_elbo
from inlier_solvers.gp.search.regimes import Regimes
from inlier_solvers.gp.search.track import find_track

LENGTHS = (0.3, 1.0)  # in units of the inputs' spread


def first_limit(rows: Rows) -> int:
    """Of inducing inputs, while starts are compared."""
    return 64 if rows.X.shape[1] == 1 else 128


def trusting(problem: Problem, rows: Rows) -> Iterator[State]:
    """Trust every reading within the range of y, under heavy tails."""
    state = begin(problem, rows, _in_range(rows).astype(float), 0.1, HEAVY_TAILED)
    for _ in range(3):
        yield state
        q3 = state.likelihood.assign(rows, state.error, probability=state.q3.probability)
        state = update_curve(update_noise(replace(state, q3=q3)))
    yield state


def tracking(problem: Problem, rows: Rows) -> Iterator[State]:
    """Trust the readings along the likeliest track through one input."""
    usable = _in_range(rows) & ~rows.excluded
    x, y = rows.X[usable, 0], rows.Y[usable, 0]
    if len(x) < 15 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return
    for share in (0.25, 0.1):  # too high a guess finds only the densest stretch
        track = find_track(x, y, share)
        if track.probability.mean() > share / 4:
            break
    probability = np.zeros(len(rows))
    probability[usable] = track.probability
    if probability.sum() < 3:
        return
    rows = rows.with_support(*track.support)
    state = begin(
        problem,
        rows,
        probability,
        track.noise_std**2,
        CROWDED,
        (0.4 / track.bend**0.6, 0.6 / track.bend**0.6),
    )
    for _ in range(4):
        yield state
        state = cautious_sweep(state)
    yield state


def retracked(problem: Problem, state: State, low: float, high: float) -> State | None:
    """The same fit with a shorter length scale, and the likeliest track between two inputs."""
    rows, probability = state.rows, state.q3.probability.copy()
    inside = _in_range(rows) & ~rows.excluded & (rows.X[:, 0] >= low) & (rows.X[:, 0] <= high)
    x, y = rows.X[inside, 0], rows.Y[inside, 0]
    if len(x) < 8 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    track = find_track(x, y, float(np.clip(probability.mean(), 0.1, 0.7)))
    if (track.probability > probability[inside] + 0.5).sum() < 2:
        return None
    probability[inside], likelihood = track.probability, state.likelihood
    length = min(float(state.backend.kernel.length_scales[0]), high - low)
    lengths = (0.3 * length, 0.6 * length)
    state = begin(problem, rows, probability, likelihood.noise.typical, likelihood.family, lengths)
    return cautious_sweep(state)


def annealing(problem: Problem, rows: Rows, length: float = 0.4) -> Iterator[State]:
    """Trust every reading by half, and narrow the noise band step by step."""
    state = begin(problem, rows, _in_range(rows) / 2, 1.0, CROWDED, (length,))
    for cap in np.geomspace(0.6, 0.01, 11):
        yield state
        state = cautious_sweep(state, cap)
    yield state


def agreeing(problem: Problem, rows: Rows) -> Iterator[State]:
    """Trust the readings that lie near the median of their neighbours."""
    neighbours = KDTree(rows.X).query(rows.X, k=list(range(1, min(7, len(rows)) + 1)))[1]
    distance = np.square(rows.Y - np.median(rows.Y[neighbours], axis=1)).mean(axis=1)
    noise = max(float(np.quantile(distance, 0.6)), 1e-4)
    lengths = (0.02, 0.05, 0.12) if rows.X.shape[1] == 1 else (0.12, *LENGTHS)
    state = begin(problem, rows, (distance < 9 * noise) * 1.0, noise, CROWDED, lengths, 256)
    for _ in range(3):
        yield state
        state = cautious_sweep(state)
    yield state


def switching(problem: Problem, regimes: Regimes) -> Iterator[State]:
    """Trust what the switching model of a sensor calls good, in the state-space back end."""
    rows, trusted, breaks, volatility = regimes
    changes = np.diff(rows.Y[trusted], axis=0)
    noise = max(float(np.median(np.square(changes))) / 2, 1e-6) if len(changes) else 0.1
    likelihood = Likelihood.initial(problem, rows, noise, HEAVY_TAILED)
    if problem.length_scales is not None:
        # The curve is a trend: nothing narrower may become part of it.
        gaps = np.diff(breaks, prepend=rows.X[0, 0], append=rows.X[-1, 0])
        breaks = breaks[np.minimum(gaps[:-1], gaps[1:]) > problem.length_scales[0]]
        volatility = None
    if problem.noise != "constant" and not likelihood.noise.is_fixed:
        noisy = replace(likelihood.noise, volatility=volatility, exponent=0.5)
        likelihood = replace(likelihood, noise=noisy)
    q3 = likelihood.assign(rows, np.full(len(rows), noise), probability=trusted.astype(float))
    name = problem.kernel or ("matern32" if problem.length_scales is None else "matern52")
    backend = StateSpace(Kernel(name, 1.0, np.ones(1)), rows.X[:, 0], breaks, volatility)
    state = scan_lengths(problem, State.solved(rows, backend, likelihood.update_share(q3), q3))
    yield state
    yield update_curve(update_indicators(state))


def scan_lengths(problem: Problem, state: State) -> State:
    """The best of several length scales for the state-space back end, from two gaps up."""
    shortest = max(2 * usual_gap(state.rows.X[:, 0]), 1e-7)
    stated = problem.length_scales
    lengths = np.geomspace(shortest, 4, 7) if stated is None else stated
    start = state.backend.parameters
    backends = (
        state.backend.with_parameters(np.r_[start[0], np.log(one), start[2:]]) for one in lengths
    )
    trials = (State.solved(state.rows, one, state.likelihood, state.q3) for one in backends)
    return max(trials, key=by_elbo)


def begin(
    problem: Problem,
    rows: Rows,
    probability: Array,
    noise: float,
    family: Family,
    lengths: tuple[float, ...] = LENGTHS,
    limit: int | None = None,
) -> State:
    """The state with these inlier probabilities and σ², at the best of some length scales."""
    likelihood = Likelihood.initial(problem, rows, noise, family)
    q3 = likelihood.assign(rows, np.full(len(rows), noise), probability=probability)
    likelihood, inputs = likelihood.update_share(q3), rows.X.shape[1]
    options = [np.full(inputs, length * inputs**0.5) for length in lengths]
    states = []
    for scales in options if problem.length_scales is None else [problem.length_scales]:
        backend: Backend
        if problem.method == "markov" or problem.kernel == "matern12":
            backend = StateSpace(Kernel(problem.kernel or "matern52", 1.0, scales), rows.X[:, 0])
        else:
            kernel = Kernel(problem.kernel or "rbf", 1.0, scales)
            weights = (q3.multipliers + 0.01) / likelihood.variance(rows)
            most = limit or first_limit(rows)
            backend = Inducing.chosen(kernel, rows.X, weights, most, problem.n_inducing)
        states.append(State.solved(rows, backend, likelihood, q3))
    return max(states, key=lambda state: update_noise(state).elbo)


def cautious_sweep(state: State, cap: float = np.inf) -> State:
    """A damped sweep that judges each reading by the others' curve, and keeps σ² below `cap`.

    It grows outwards from where the curve is sure.
    """
    rows, likelihood = state.rows, state.likelihood.update_share(state.q3)
    others = state.posterior.leave_one_out()
    odds = np.subtract(*likelihood.log_densities(rows, others.error, others.doubt))
    odds -= others.doubt / likelihood.variance(rows) / 4
    q3 = likelihood.assign(rows, state.error, probability=(state.q3.probability + expit(odds)) / 2)
    likelihood = likelihood.update_noise(rows, q3, state.error)
    noise = likelihood.noise.scaled(min(cap / likelihood.noise.typical, 1))
    return State.solved(rows, state.backend, replace(likelihood, noise=noise), q3)


def _in_range(rows: Rows) -> Mask:
    return (np.abs(rows.Y) / rows.scaling.y_range * rows.scaling.y_scale).max(axis=1) <= 1
