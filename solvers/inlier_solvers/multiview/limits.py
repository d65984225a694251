"""Keeps results on the side of zero that a feature never leaves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from inlier_solvers.core.recording import natural_limits_of_columns
from inlier_solvers.core.tables import strips

from .inputs import Array

MOST_STRAYS = 1 / 3  # readings beyond zero for each of the others; more cannot all be errors


@dataclass(frozen=True)
class Limits:
    """Each feature's floor and ceiling, provided that the `strays` beyond them are errors."""

    floor: Array
    ceiling: Array
    strays: tuple[Array, ...]
    """Their rows and columns."""

    @classmethod
    def of(cls, values: Array, sides: Array | None) -> "Limits":
        if sides is not None:  # a reading such as <0.05 is as near to zero as can be told
            values = np.where(sides * values < 0, 0.0, values)
        ends = np.concatenate([_ends(values[:, strip]) for strip in strips(values)], axis=1)
        return cls(ends[0], ends[1], np.nonzero((values < ends[0]) | (values > ends[1])))

    @classmethod
    def none(cls, width: int) -> "Limits":
        return cls(np.full(width, -np.inf), np.full(width, np.inf), (np.empty(0, int),) * 2)

    def given(self, flags: Callable[[], Array]) -> tuple[Array, Array] | None:
        """The floors and ceilings that stand once these cells are errors; None if none does."""
        floor, ceiling = self.floor.copy(), self.ceiling.copy()
        if self.strays[0].size:
            crossed = self.strays[1][~flags()[self.strays]]
            floor[crossed], ceiling[crossed] = -np.inf, np.inf
        return (floor, ceiling) if np.isfinite([floor, ceiling]).any() else None


def _ends(values: Array) -> Array:
    below, above = values < 0, values > 0
    negatives, positives = below.sum(axis=0), above.sum(axis=0)
    count = np.count_nonzero(~np.isnan(values), axis=0)
    is_stray = np.where(negatives <= positives, below, above)
    strays = np.minimum(negatives, positives)
    one_sided = strays <= MOST_STRAYS * (count - strays)
    ends = np.array([[-np.inf], [np.inf]]).repeat(len(count), axis=1)
    ends[:, one_sided] = natural_limits_of_columns(np.where(is_stray, np.nan, values)[:, one_sided])
    return ends
