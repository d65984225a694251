"""The forward recursion of a hidden Markov chain over a curve's slope and level."""

import numpy as np

from inlier_solvers.chains.compiler import compiled
from inlier_solvers.core.arrays import Array, Index


@compiled
def sweep_tracks(
    ratio: Array, no_curve: Array, turns: Array, before_turn: Index, after_turn: Index, end: float
) -> tuple[Array, Array, float]:
    """`ratio` (columns, slopes, levels) and `no_curve` (columns,) are the likelihoods.

    From one column to the next, a curve of slope s moves by `before_turn[s]` levels, turns to
    slope t with the chance `turns[t, s]`, and moves by `after_turn[t]`. What leaves the grid is
    lost. It begins, and ends, at any column with the chance `end`.

    Returns each column's predicted cells, its chances of "not begun" and "ended", and the log
    evidence.
    """
    columns, slopes, levels = ratio.shape
    predicted, outside = np.empty(ratio.shape), np.empty((columns, 2))
    moved, turned = np.zeros((slopes, levels)), np.zeros(levels)
    curve, waiting, ended = np.full((slopes, levels), 0.5 / (slopes * levels)), 0.5, 0.0
    evidence = 0.0
    for i in range(columns):
        outside[i, 0], outside[i, 1], running = waiting, ended, 0.0
        for s in range(slopes):
            for level in range(levels):
                predicted[i, s, level] = curve[s, level]
                curve[s, level] *= ratio[i, s, level]
                running += curve[s, level]
            shift = before_turn[s]
            for level in range(max(shift, 0), levels + min(shift, 0)):
                moved[s, level] = curve[s, level - shift]
        total = running + (waiting + ended) * no_curve[i]
        evidence += np.log(total)
        waiting, ended = (
            waiting * no_curve[i] / total,
            (ended * no_curve[i] + end * running) / total,
        )

        beginning = waiting * end / (slopes * levels) + 1e-100
        for t in range(slopes):
            for level in range(levels):
                turned[level], curve[t, level] = 0.0, beginning
            for s in range(slopes):
                chance = turns[t, s] / total
                for level in range(levels):
                    turned[level] += chance * moved[s, level]
            shift = after_turn[t]
            for level in range(max(shift, 0), levels + min(shift, 0)):
                curve[t, level] += turned[level - shift]
    return predicted, outside, evidence
