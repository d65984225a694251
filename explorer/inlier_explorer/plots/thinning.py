"""Choosing which of many points to draw."""

import numpy as np


def spread(indices: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the indices, at random but always the same."""
    if len(indices) <= most:
        return indices
    return np.sort(np.random.default_rng(0).choice(indices, most, replace=False))


def extremes(values: np.ndarray, runs: int) -> np.ndarray:
    """The places of the lowest and the highest value in each of about `runs` equal runs.

    NaN is chosen only in a run that has nothing else.
    """
    if len(values) <= 2 * runs:
        return np.arange(len(values))
    width = -(-len(values) // runs)
    table = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    firsts = width * np.arange(len(table))
    lowest = np.where(np.isnan(table), np.inf, table).argmin(axis=1)
    highest = np.where(np.isnan(table), -np.inf, table).argmax(axis=1)
    return np.unique([firsts + lowest, firsts + highest])
