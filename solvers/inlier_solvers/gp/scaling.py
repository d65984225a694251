"""Moves the user's data to units of about 1, without letting wild values set those units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.core.codes import bulk, find_codes
from inlier_solvers.core.densities import LOG_2PI
from inlier_solvers.core.recording import Recording
from inlier_solvers.core.scales import LINEAR, Scale

_LEAST_FLATNESS = 0.2  # just over ½ log(2πe / 12), which is that of uniform noise
LARGEST_VALUE = 1e6  # scaled readings are clipped here, so that their squares stay harmless


@dataclass(frozen=True)
class Scaling:
    """Centres and scales of the inputs (d,), and of the outputs (D,) on their `scale`.

    The rest is in the user's units. Outliers fall over `y_range` (D,) around `y_middle`. A value
    among `codes`, or outside `valid_range`, is no reading. A `recording` is for a single output.
    `flatness` is what that uniform density gains over a Gaussian, in nats for each reading.
    """

    x_centre: Array
    x_scale: Array
    y_centre: Array
    y_scale: Array
    y_middle: Array
    y_range: Array
    codes: Array
    valid_range: tuple[float, float] = (-np.inf, np.inf)
    flatness: float = _LEAST_FLATNESS
    recording: Recording | None = None
    scale: Scale = LINEAR
    outliers: Any = None  # the user's frozen scipy.stats distribution, in the place of the uniform

    @classmethod
    def of(cls, X: Array, Y: Array, codes: Array, valid_range: tuple[float, float]) -> "Scaling":
        """On the linear scale."""
        x_centre = np.median(X, axis=0)
        x_scale = np.array([_spread(x[bulk(x)]) for x in X.T])
        if (is_reading := _is_reading(Y, codes, valid_range)).any():
            X, Y = X[is_reading], Y[is_reading]
        cores = [_core((X - x_centre) / x_scale, y) for y in Y.T]
        y_centre = np.array([np.median(core) for core in cores])
        y_scale = np.array([_spread(core) for core in cores])
        y_range = np.maximum([np.ptp(core) for core in cores], 2 * y_scale)
        y_middle = np.array([core.min() + np.ptp(core) / 2 for core in cores])
        gains = (LOG_2PI + 1) / 2 + np.log(y_scale / y_range)
        flatness = max(float(gains.sum()) + 0.03, _LEAST_FLATNESS)
        return cls(
            x_centre, x_scale, y_centre, y_scale, y_middle, y_range, codes, valid_range, flatness
        )

    def is_reading(self, Y: Array) -> Mask:
        return _is_reading(Y, self.codes, self.valid_range)

    def with_recording(self, recording: Recording) -> "Scaling":
        y_range = np.maximum(self.y_range + recording.resolution, 3 * recording.resolution)
        return replace(self, recording=recording, y_range=y_range)

    def wider_than(self, noise_std: Array | np.floating) -> "Scaling":
        """Outliers that fell closer together than a stated noise would explain every reading."""
        return replace(self, y_range=np.maximum(self.y_range, 5 * noise_std))

    def with_noise_ratios(self, noise_std: Array) -> "Scaling":
        """Rescale the outputs so that these noise levels (D,) become the one shared σ."""
        relative = noise_std / self.typical_unit
        return replace(self, y_scale=self.y_scale * relative / relative.min())

    def on(self, scale: Scale, Y: Array) -> "Scaling":
        """On this scale, centred and scaled by some good readings (n, D)."""
        if scale.turn:
            phase = np.angle(np.exp(2j * np.pi * Y / scale.turn).mean(axis=0)) / (2 * np.pi)
            centre, spread = phase * scale.turn, np.full(Y.shape[1], scale.turn / 6)
            return replace(self, scale=scale, y_centre=centre, y_scale=spread)
        Z = scale.forward(self.recording.as_bounds(Y, scale)[0] if self.recording else Y)
        columns = [z[np.isfinite(z)] if np.isfinite(z).any() else np.zeros(1) for z in Z.T]
        centre, spread = np.array([(np.median(z), _spread(z)) for z in columns]).T
        return replace(self, scale=scale, y_centre=centre, y_scale=spread)

    @property
    def turn(self) -> Array | None:
        """Of an angle, in scaled units, (D,)."""
        return None if self.scale.turn is None else self.scale.turn / self.y_scale

    @property
    def typical_unit(self) -> Array:
        """One scaled unit at the centre, in the user's units, (D,)."""
        return self.y_scale / self.scale.slope(self.scale.inverse(self.y_centre))

    def inputs(self, X: Array) -> Array:
        """Scaled inputs (n, d). With one input, (n,) is taken too."""
        X = np.asarray(X, dtype=float).reshape(-1, len(self.x_centre))
        return (X - self.x_centre) / self.x_scale

    def outputs(self, Y: Array) -> Array:
        """Scaled readings, (n, D). An angle is within half a turn of the centre."""
        with np.errstate(over="ignore"):
            Z = self.scale.forward(Y) - self.y_centre
            if turn := self.scale.turn:
                Z = np.where(np.abs(Y) < 2 * turn, Z - turn * np.rint(Z / turn), np.inf)
            return np.clip(Z / self.y_scale, -LARGEST_VALUE, LARGEST_VALUE)

    def restored(self, scaled: Array) -> Array:
        """The inverse of `outputs`."""
        return self.scale.inverse(self.y_centre + scaled * self.y_scale)

    def mean(self, centre: Array, std: Array) -> Array:
        """Of readings whose scaled values are Gaussian, in the user's units."""
        centre, std = self.y_centre + centre * self.y_scale, std * self.y_scale
        if self.recording:
            return self.recording.mean(self.scale, centre, std)
        return self.scale.mean(centre, std)


def codes_of(Y: Array) -> Array:
    return np.concatenate([find_codes(y) for y in Y.T])


def _is_reading(Y: Array, codes: Array, valid_range: tuple[float, float]) -> Mask:
    is_valid = (valid_range[0] <= Y) & (valid_range[1] >= Y)
    return np.logical_and.reduce(is_valid & ~np.isin(Y, codes) if len(codes) else is_valid, axis=1)


def _spread(values: Array) -> float:
    """The standard deviation, or for constant values a scale that suits their size."""
    size = float(np.abs(values).max())
    if np.ptp(values) <= 1e-14 * size:
        return 1e-3 * size or 1.0
    return size * float(np.std(values / size))


def _core(X: Array, y: Array) -> Array:
    """Readings that may belong to the curve: the bulk, and far ones if neighbours bear them out, or
    if they keep to a level of their own, as Sundays do.
    """
    core, distance = bulk(y), np.abs(y - np.median(y))
    far = np.flatnonzero(~core)
    if len(far) < 3:
        return y[core]
    neighbours = KDTree(X).query(X[far], k=min(5, len(y)))[1]
    agrees = np.abs(np.median(y[neighbours], axis=1) - y[far]) < 0.25 * distance[far]
    low, high = np.quantile(y[far], [0.2, 0.8])
    if len(far) > 0.05 * len(y) and high - low < 0.5 * np.median(distance[far]):
        agrees = (y[far] >= low) & (y[far] <= high)
    if agrees.mean() < 0.3:
        return y[core]
    return y[core | (distance <= 2 * distance[far[agrees]].max())]
