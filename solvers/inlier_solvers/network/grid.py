"""An even clock for the shared factors, whatever the clocks of the sensors."""

from dataclasses import dataclass

import numpy as np

from inlier_solvers.core.arrays import Array, Index, Mask

_MOST_NODES_PER_ROW = 4


@dataclass(frozen=True)
class Grid:
    """Row i lies `positions[i]` steps after the first node. Rows are in order of time."""

    step: float
    positions: Array

    @classmethod
    def of(cls, times: Array, is_read: Mask, day: float | None) -> "Grid":
        """The step is the usual interval of the faster sensors.

        If the rows would leave most nodes empty, the longest pauses are shortened, by whole days.
        """
        intervals = [usual_interval(times[column]) for column in is_read.T]
        known = [one for one in intervals if one > 0] or [usual_interval(times)]
        step = float(np.quantile(known, 0.25, method="lower"))
        gaps = np.diff(times) / step
        longest = gaps.max()
        while np.minimum(gaps, longest).sum() > _MOST_NODES_PER_ROW * len(times):
            longest /= 1.5
        excess = np.maximum(gaps - longest, 0)
        if day and day / step < longest:
            excess -= excess % (day / step)
        positions = np.append(0, np.cumsum(gaps - excess))
        is_on_node = np.abs(positions - np.rint(positions)) < 1e-3
        return cls(step, np.where(is_on_node, np.rint(positions), positions))

    @property
    def size(self) -> int:
        return int(np.ceil(self.positions[-1])) + 1

    @property
    def nearest(self) -> Index:
        return np.rint(self.positions).astype(np.intp)

    @property
    def offsets(self) -> Array:
        return self.positions - self.nearest

    def to_nodes(self, rows: Array, size: int, course: Array | None = None) -> Array:
        """The mean of the readings nearest each of `size` nodes, or NaN.

        A reading that lies between nodes is first carried to its node along `course`.
        """
        nodes, nearest = np.full((size, rows.shape[1]), np.nan), self.nearest
        if course is not None and self.offsets.any():
            rows = rows - self.to_rows(course) + course[nearest]
        firsts = np.flatnonzero(np.diff(nearest, prepend=-1))
        if len(firsts) < len(rows):
            counts = np.add.reduceat(~np.isnan(rows), firsts, dtype=float)
            rows = np.add.reduceat(np.nan_to_num(rows), firsts) / np.where(counts, counts, np.nan)
        nodes[nearest[firsts]] = rows
        return nodes

    def to_rows(self, nodes: Array) -> Array:
        """By cubic interpolation (Catmull and Rom)."""
        before = self.positions.astype(np.intp)
        if not self.offsets.any():
            return nodes[before]
        share, rows = (self.positions - before)[:, None], np.zeros((len(before), nodes.shape[1]))
        for shift in range(-1, 3):
            x = np.abs(share - shift)
            weights = np.where(
                x < 1, 1 - 2.5 * x**2 + 1.5 * x**3, 2 - 4 * x + 2.5 * x**2 - x**3 / 2
            )
            rows += weights * nodes[np.clip(before + shift, 0, self.size - 1)]
        return rows


def usual_interval(times: Array) -> float:
    """The median time between sorted readings, or the mean of those near it if they jitter."""
    gaps = np.diff(times)
    gaps = gaps[gaps > 0]
    if len(gaps) == 0:
        return 0.0
    median = float(np.quantile(gaps, 0.5, method="lower"))
    if np.mean(np.abs(gaps / median - 1) < 1e-9) > 0.7:
        return median
    return float(gaps[np.abs(gaps / median - 1) < 0.5].mean())


def interpolated(nodes: Array) -> Array:
    """Each column with straight lines across its gaps, and from its end round to its start."""
    filled, at = nodes.copy(), np.arange(len(nodes))
    for column in filled.T:
        is_gap = np.isnan(column)
        known, size = at[~is_gap], len(at)
        if len(known) == 0:
            column[:] = 0
            continue
        around = np.concatenate([known[-1:] - size, known, known[:1] + size])
        column[is_gap] = np.interp(at[is_gap], around, column[around % size])
    return filled


def by_roughness(table: Array) -> Index:
    """An order of the sensors that depends neither on that of the columns nor on their units."""
    known = (column[~np.isnan(column)] for column in table.T)
    return np.argsort([np.diff(y).var() / y.var() if len(y) and np.ptp(y) else 0 for y in known])


def runs(is_in: Mask) -> Index:
    """The start and stop of each run of True, shape (runs, 2)."""
    return np.flatnonzero(np.diff(is_in, prepend=False, append=False)).reshape(-1, 2)
