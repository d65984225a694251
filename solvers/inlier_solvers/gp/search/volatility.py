"""A hidden Markov model of the changes between a series' readings: calm, lively, or a jump.

Each state but the last is a level of volatility, 2.5 times the one below. The level moves by a
few at a time, so a real peak can build up. A jump may be of any size, and after it the level
is drawn afresh. The rates are learnt by Baum–Welch, under a prior.
"""

from typing import NamedTuple

import numpy as np

from inlier_solvers.gp.kernels import Array

LEVELS = 2.5 ** np.arange(-2, 7)  # standard deviations, in units of the typical change
_MOVES = np.abs(np.subtract.outer(*[np.arange(len(LEVELS))] * 2))
_PRIOR_COUNTS = np.array([200.0, 4.0, 0.4, 0.1, 0.4])  # stay, move by one, two or three, jump
_BLOCK, _OVERLAP = 192, 32
_MOST_LEARNT = 30_000


class Changes(NamedTuple):
    """For each change between two readings."""

    jump: Array  # the probability that it is one
    log_std: Array  # the expected log level, if it is not
    log_density: Array  # given the changes before it
    jump_rate: float
    divergence: float  # of the posterior over all the states from their prior
    evidence: float  # that the level varies at all


def jump_density(change: Array, largest: float) -> Array:
    """Nearly flat in the log of the size, from ten typical changes to ten times the largest."""
    return 1 / (2 * (np.abs(change) + 10) * np.log(10 + largest))


def classify_changes(change: Array, resolution: float, tied: Array) -> Changes:
    """All in units of the typical change. A change between tied readings is known only to within
    `tied`, so a run of zeros is no calmer than the readings around it.
    """
    stds = np.hypot(LEVELS, resolution / 2)
    emission = np.empty((len(change), len(stds) + 1))
    for i, std in enumerate(stds):
        variance = std**2 + tied**2
        emission[:, i] = np.exp(-np.minimum(change**2 / variance / 2, 200)) / np.sqrt(
            2 * np.pi * variance
        )
    emission[:, -1] = jump_density(np.abs(change) + 3 * tied, np.abs(change).max())

    counts = np.zeros((len(stds) + 1,) * 2)
    for _ in range(3):
        counts = _forward_backward(emission[:_MOST_LEARNT], _transitions(counts))[2]
    transitions = _transitions(counts)
    posterior, normalisers, _ = _forward_backward(emission, transitions)

    log_density, rate = np.log(normalisers), float(transitions[0, -1])
    levels = posterior[:, :-1] + 1e-12
    steady = np.log((1 - rate) * emission[:, :-1] + rate * emission[:, -1:]).sum(axis=0).max()
    return Changes(
        posterior[:, -1],
        levels @ np.log(stds) / levels.sum(axis=1),
        log_density,
        rate,
        float(np.vdot(posterior, np.log(emission)) - log_density.sum()),
        float(log_density.sum() - steady),
    )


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


def _forward_backward(emission: Array, transitions: Array) -> tuple[Array, Array, Array]:
    """Each step's posterior and predictive density, and the expected counts of the transitions.

    The level is soon forgotten, so overlapping blocks run side by side.
    """
    size, states = emission.shape
    length, overlap = (size, 0) if size <= _BLOCK + 2 * _OVERLAP else (_BLOCK, _OVERLAP)
    padded = np.pad(emission, ((overlap, overlap + -size % length), (0, 0)), constant_values=1.0)
    rows = np.arange(length + 2 * overlap)[:, None] + np.arange(0, size, length)
    forward, backward = np.empty((2, *rows.shape, states))
    scales = np.empty((*rows.shape, 1))
    belief = np.append(transitions[-1, :-1], transitions[0, -1])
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
    forward *= backward
    kept = slice(overlap, overlap + length)
    posterior = forward[kept].swapaxes(0, 1).reshape(-1, states)[:size]
    return posterior, scales[kept, :, 0].T.ravel()[:size], counts * transitions
