"""A hidden Markov model of the changes between a series' readings: calm, lively, or a jump.

Each state but the last is a level of volatility, 2.5 times the one below. The level moves by a
few at a time, so a real peak can build up. A jump may be of any size, and after it the level
is drawn afresh. The rates are learnt by Baum–Welch, under a prior.
"""

from typing import NamedTuple

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends.state_space import usual_gap

LEVELS = 2.5 ** np.arange(-2, 7)  # standard deviations, in units of the typical change
SMALLEST_CHANGE = 1e-4
_MOVES = np.abs(np.subtract.outer(*[np.arange(len(LEVELS))] * 2))
_PRIOR_COUNTS = np.array([200.0, 4.0, 0.4, 0.1, 0.4])  # stay, move by one, two or three, jump
_BLOCK, _OVERLAP = 192, 32
_MOST_LEARNT = 30_000


class Changes(NamedTuple):
    """For each change between two readings."""

    size: Array  # in units of `typical`
    typical: Array
    jump: Array  # the probability that it is one
    log_std: Array  # the expected log level, if it is not
    log_density: Array  # given the changes before it
    jump_rate: float
    divergence: float  # of the posterior over all the states from their prior
    evidence: float  # that the level varies at all
    surprise: Array  # of each inner reading: minus its log density, given all the others


def jump_density(change: Array, largest: float) -> Array:
    """Nearly flat in the log of the size, from ten typical changes to ten times the largest."""
    return 1 / (2 * (np.abs(change) + 10) * np.log(10 + largest))


class Variogram:
    """The usual size of the change over any span of time, as a standard deviation."""

    def __init__(self, times: Array, y: Array, least: float) -> None:
        lags = 2 ** np.arange(max(int(np.log2(len(y) / 2)), 1) + 1)
        thin = slice(None, None, len(y) // 20_000 + 1)
        self._spans = [np.median((times[lag:] - times[:-lag])[thin]) for lag in lags]
        sizes = [np.median(np.abs(y[lag:] - y[:-lag])[thin]) / 0.6745 for lag in lags]
        self._sizes = np.maximum.accumulate(np.maximum(sizes, least))

    def __call__(self, spans: Array) -> Array:
        return np.interp(spans, self._spans, self._sizes)


def _standard_changes(times: Array, y: Array, resolution: float) -> tuple[Array, Array]:
    """Each change in units of what is typical over its gap, and that unit.

    If it helps, a change is measured from what the slopes on both sides predict.
    """
    change, gaps = np.diff(y), np.maximum(np.diff(times), 0.01 * usual_gap(times))
    usual = float(np.median(np.abs(change[change != 0]))) if change.any() else 0.0
    typical = Variogram(times, y, max(resolution / 2, usual / 3, SMALLEST_CHANGE))(gaps)
    slopes = np.pad(change / gaps, 2, mode="reflect")
    around = np.sort([slopes[:-4], slopes[1:-3], slopes[3:-1], slopes[4:]], axis=0)
    bend = change - around[1:3].mean(axis=0) * np.minimum(gaps, 5 * usual_gap(times))
    gain = np.quantile(np.abs(bend), 0.7) / max(np.quantile(np.abs(change), 0.7), 1e-300)
    if 0 < gain < 0.7:
        change, typical = bend, typical * max(gain, 0.1)
    return change / typical, typical


def classify_changes(times: Array, y: Array, ties: Array, resolution: float) -> Changes:
    """A change between tied readings is known only to within their `ties`, so a run of zeros is
    no calmer than the readings around it.
    """
    change, typical = _standard_changes(times, y, resolution)
    tied, largest = np.minimum(ties[1:], ties[:-1]) / typical, float(np.abs(change).max())
    stds = np.hypot(LEVELS, resolution / np.median(typical) / 2)
    emission = _emission(change, stds, tied, largest)
    counts = np.zeros((len(stds) + 1,) * 2)
    for _ in range(3):
        counts = _forward_backward(emission[:_MOST_LEARNT], _transitions(counts))[3]
    transitions = _transitions(counts)
    forward, backward, normalisers, _ = _forward_backward(emission, transitions)

    # Without a reading, its two changes become one. The messages from either side have seen
    # neither, so a spike cannot vouch for itself by raising the level.
    sizes, unit = change * typical, np.hypot(typical[1:], typical[:-1])
    across = _emission(
        (sizes[1:] + sizes[:-1]) / unit, stds, np.maximum(tied[1:], tied[:-1]), largest
    )
    across[0] *= _first_belief(transitions)
    across[1:] *= forward[:-2] @ transitions
    without = np.einsum("ns,ns->n", across, backward[1:]) / unit
    surprise = np.log(without / (normalisers / typical)[1:] / (normalisers / typical)[:-1])

    posterior = np.multiply(forward, backward, out=forward)
    del across, backward  # 80 MB each for a million readings
    log_density, rate = np.log(normalisers), float(transitions[0, -1])
    levels = posterior[:, :-1] + 1e-12
    steady = np.log((1 - rate) * emission[:, :-1] + rate * emission[:, -1:]).sum(axis=0).max()
    return Changes(
        change,
        typical,
        posterior[:, -1],
        levels @ np.log(stds) / levels.sum(axis=1),
        log_density,
        rate,
        float(np.vdot(posterior, np.log(emission)) - log_density.sum()),
        float(log_density.sum() - steady),
        surprise,
    )


def _emission(change: Array, stds: Array, tied: Array, largest: float) -> Array:
    emission = np.empty((len(change), len(stds) + 1))
    for i, std in enumerate(stds):
        variance = std**2 + tied**2
        emission[:, i] = np.exp(-np.minimum(change**2 / variance / 2, 200))
        emission[:, i] /= np.sqrt(2 * np.pi * variance)
    emission[:, -1] = jump_density(np.abs(change) + 3 * tied, largest)
    return emission


def _first_belief(transitions: Array) -> Array:
    return np.append(transitions[-1, :-1], transitions[0, -1])


def _transitions(counts: Array) -> Array:
    """The posterior mean, from the expected counts of each transition."""
    between = counts[:-1, :-1]
    seen = [*(between[k == _MOVES].sum() for k in range(4)), counts[:-1, -1].sum()]
    kinds = _PRIOR_COUNTS + seen
    stay, *moving, jump = kinds / kinds.sum()
    moves = np.array([2 * stay, *moving, 0])[np.minimum(_MOVES, 4)]
    moves *= (1 - jump) / moves.sum(axis=1, keepdims=True)
    after_jump = counts[-1] + np.where(np.append(LEVELS, 1) == 1, 2.0, 0.3)
    return np.vstack(
        [np.column_stack([moves, np.full(len(moves), jump)]), after_jump / after_jump.sum()]
    )


def _forward_backward(emission: Array, transitions: Array) -> tuple[Array, Array, Array, Array]:
    """Each step's two messages and predictive density, and the expected counts of transitions.

    The level is soon forgotten, so overlapping blocks run side by side.
    """
    size, states = emission.shape
    length, overlap = (size, 0) if size <= _BLOCK + 2 * _OVERLAP else (_BLOCK, _OVERLAP)
    padded = np.pad(emission, ((overlap, overlap + -size % length), (0, 0)), constant_values=1.0)
    rows = np.arange(length + 2 * overlap)[:, None] + np.arange(0, size, length)
    forward, backward = np.empty((*rows.shape, states)), np.empty((*rows.shape, states))
    scales = np.empty((*rows.shape, 1))
    belief = _first_belief(transitions)
    for i, at in enumerate(rows):
        belief = belief * padded[at]
        scales[i] = belief.sum(axis=1, keepdims=True)
        forward[i] = belief = belief / scales[i]
        belief = belief @ transitions
    backward[-1], counts = 1.0, np.zeros_like(transitions)
    for i in range(len(rows) - 1, 0, -1):
        ahead = backward[i] * padded[rows[i]] / scales[i]
        backward[i - 1] = ahead @ transitions.T
        if overlap <= i < overlap + length:
            counts += forward[i - 1].T @ ahead

    def joined(blocks: Array) -> Array:
        return blocks[overlap : overlap + length].swapaxes(0, 1).reshape(-1, blocks.shape[2])[:size]

    forward = joined(forward)  # frees its blocks before the next copy is made
    return forward, joined(backward), joined(scales)[:, 0], counts * transitions
