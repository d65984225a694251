"""Moves the user's data to units of about 1, without letting wild values set those units."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from inlier_solvers.core.arrays import Array, Mask

LARGEST_VALUE = 1e6  # scaled readings are clipped here, so that their squares stay harmless


@dataclass(frozen=True)
class Ties:
    """How coarsely y was recorded, in the user's units.

    Rounded, counted, capped and mostly zero readings repeat exactly. Each repeated value stands
    for an interval, and `resolution` is the step from a typical reading to the next value.
    """

    values: Array
    widths: Array
    resolution: float

    @classmethod
    def of(cls, y: Array) -> "Ties":
        """An interval reaches as many other readings as share its value, or 3/4 of them all."""
        y = np.sort(y)
        values, first, counts = np.unique(y, return_index=True, return_counts=True)
        if len(values) == 1:
            return cls(values, np.zeros(1), 0.0)
        steps = np.diff(values, prepend=-np.inf, append=np.inf)
        nearest = np.where(counts > 1, np.minimum(steps[:-1], steps[1:]), 0)
        resolution = float(np.median(np.repeat(nearest, counts)))
        widths = np.zeros(len(values))
        for i in np.flatnonzero(counts > 1):
            reach = max(min(counts[i] - 1, 3 * (len(y) - counts[i]) // 4), 1)
            below, above = y[: first[i]][-reach:], y[first[i] + counts[i] :][:reach]
            widths[i] = np.sort(np.abs(np.concatenate([below, above]) - values[i]))[reach - 1]
        return cls(values, widths, resolution)

    def width_at(self, y: Array) -> Array:
        at = np.searchsorted(self.values, y).clip(max=len(self.values) - 1)
        return np.where(self.values[at] == y, self.widths[at], 0.0)


@dataclass(frozen=True)
class Scaling:
    """Centres and scales of the inputs (d,) and outputs (D,); of log y if `logarithmic`.

    Outliers fall over `y_range` (D,) around `y_middle`, and `codes` are values that stand for
    "no reading". These are in the user's units.
    """

    x_centre: Array
    x_scale: Array
    y_centre: Array
    y_scale: Array
    y_middle: Array
    y_range: Array
    codes: Array
    ties: Ties | None = None
    logarithmic: bool = False

    @classmethod
    def of(cls, X: Array, Y: Array, with_ties: bool = False) -> "Scaling":
        x_centre = np.median(X, axis=0)
        x_scale = np.array([_spread(x[_bulk(x)]) for x in X.T])
        codes = np.concatenate([_fill_codes(y) for y in Y.T])
        is_reading = ~np.isin(Y, codes).any(axis=1)
        if is_reading.any():
            X, Y = X[is_reading], Y[is_reading]
        cores = [_core((X - x_centre) / x_scale, y) for y in Y.T]
        y_centre = np.array([np.median(core) for core in cores])
        y_scale = np.array([_spread(core) for core in cores])
        ties = Ties.of(Y[:, 0]) if with_ties and len(cores) == 1 else None
        y_range = np.array([np.ptp(core) for core in cores]) + (ties.resolution if ties else 0)
        y_range = np.maximum(y_range, 2 * y_scale)
        y_middle = np.array([core.min() + np.ptp(core) / 2 for core in cores])
        return cls(x_centre, x_scale, y_centre, y_scale, y_middle, y_range, codes, ties)

    @property
    def log_volume(self) -> float:
        """The log of the paper's a, in the user's units."""
        return float(np.log(self.y_range).sum())

    def with_noise_ratios(self, noise_std: Array) -> "Scaling":
        """Rescale the outputs so that these noise levels (D,) become the one shared σ."""
        relative = noise_std / self.y_scale
        return replace(self, y_scale=self.y_scale * relative / relative.min())

    def in_logs(self, Y: Array) -> "Scaling":
        """The scaling of log y, from some positive readings (n, 1)."""
        logs = np.log(Y[:, 0])
        centre, scale = np.array([[np.median(logs)], [_spread(logs)]])
        return replace(self, y_centre=centre, y_scale=scale, logarithmic=True)

    def inputs(self, X: Array) -> Array:
        """Scaled inputs (n, d). With one input, (n,) is taken too."""
        X = np.asarray(X, dtype=float).reshape(-1, len(self.x_centre))
        return (X - self.x_centre) / self.x_scale

    def outputs(self, Y: Array) -> Array:
        """Scaled readings, (n, D)."""
        if self.logarithmic:
            Y = np.log(Y, out=np.full(Y.shape, -np.inf), where=Y > 0)
        with np.errstate(over="ignore"):
            return np.clip((Y - self.y_centre) / self.y_scale, -LARGEST_VALUE, LARGEST_VALUE)

    def restored(self, scaled: Array) -> Array:
        """The inverse of `outputs`."""
        values = self.y_centre + scaled * self.y_scale
        return np.exp(values) if self.logarithmic else values

    def unit_at(self, scaled: Array) -> Array:
        """The size of one scaled unit in the user's units, at these scaled values (n, D)."""
        if self.logarithmic:
            return self.y_scale * self.restored(scaled.clip(-20, 20))
        return np.broadcast_to(self.y_scale, scaled.shape)


def _spread(values: Array) -> float:
    """The standard deviation, or for constant values a scale that suits their size."""
    size = float(np.abs(values).max())
    if np.ptp(values) <= 1e-14 * size:
        return 1e-3 * size or 1.0
    return size * float(np.std(values / size))


def _bulk(values: Array) -> Mask:
    """Values whose distance from the median comes before a fourfold jump, and within 100 MAD."""
    distance = np.abs(values - np.median(values))
    upper = np.sort(distance[distance > 0])
    upper = upper[(len(upper) - 1) // 2 :]
    if len(upper) == 0:
        return np.ones(len(values), dtype=bool)
    jumps = np.flatnonzero(upper[1:] / 4 > upper[:-1])
    return distance <= min(upper[jumps[0]] if len(jumps) else np.inf, 100 * upper[0])


def _fill_codes(y: Array) -> Array:
    """Values such as −9999: not 0, and repeated far from all the values that vary."""
    values, counts = np.unique(y, return_counts=True)
    if len(values) < 6:
        return np.empty(0)
    bulk = values[_bulk(values)]
    is_far = np.abs(values - np.median(bulk)) > 20 * np.ptp(bulk)
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    is_alone = np.minimum(gaps[:-1], gaps[1:]) > np.ptp(bulk)
    is_most_of_the_far = counts >= max(3, np.count_nonzero(is_far) / 2)
    return values[is_far & is_alone & is_most_of_the_far & (values != 0)]


def _core(X: Array, y: Array) -> Array:
    """Readings that may belong to the curve: the bulk, and far ones if neighbours bear them out."""
    core, distance = _bulk(y), np.abs(y - np.median(y))
    far = np.flatnonzero(~core)
    if len(far) < 3:
        return y[core]
    neighbours = KDTree(X).query(X[far], k=min(5, len(y)))[1]
    agrees = np.abs(np.median(y[neighbours], axis=1) - y[far]) < 0.25 * distance[far]
    if agrees.mean() < 0.3:
        return y[core]
    return y[core | (distance <= 2 * distance[far[agrees]].max())]
