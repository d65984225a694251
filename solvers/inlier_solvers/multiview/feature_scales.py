"""The scale of each of a view's features, on which its signal is linear and its noise Gaussian."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inlier_solvers.core.scales import LINEAR, LOGARITHM, Angle, Scale, named_scale, nearest_turn
from inlier_solvers.core.tables import column_quantiles

Array = NDArray[Any]

WITHIN_A_TURN = 0.9  # share of a feature's angles, from which the others are no angles
SLACK = 0.1  # turns
MIXED = "mixed"


@dataclass(frozen=True)
class FeatureScales:
    """The model sees z = forward(y + shift). Arrays are (d,), and tables (n, d)."""

    each: tuple[Scale, ...]
    shift: Array
    """Makes room for zeros on the log scale: it is 1 for counts, and 0 where there is no zero."""
    middle: Array
    """The mean direction. Angles start within half a turn of it."""
    lowest: Array
    highest: Array
    """No reading lies outside these two."""

    @classmethod
    def linear(cls, width: int) -> "FeatureScales":
        zeros, far = np.zeros(width), np.full(width, np.inf)
        return cls((LINEAR,) * width, zeros, zeros, -far, far)

    @classmethod
    def named(cls, names: Sequence[str], values: Array) -> "FeatureScales":
        """With a name for each feature."""
        each = [LINEAR] * len(names)
        shift, middle = np.zeros((2, len(names)))
        lowest, highest = np.full(len(names), -np.inf), np.full(len(names), np.inf)
        for at in np.flatnonzero(np.not_equal(names, LINEAR.name)).tolist():
            each[at] = scale = named_scale(str(names[at]), values[:, at]) or LINEAR
            lowest[at] = scale.lowest
            if isinstance(scale, Angle):
                middle[at], lowest[at], highest[at] = _place_on_circle(scale, values[:, at])
        logs = np.equal(names, LOGARITHM.name)
        shift[logs] = width_of_zero(values[:, logs])
        return cls(tuple(each), shift, middle, lowest, highest)

    @cached_property
    def bent(self) -> list[tuple[Scale, Array]]:
        """Each scale but the linear one, with its features."""
        columns: dict[Scale, list[int]] = {}
        for at, scale in enumerate(self.each):
            if scale is not LINEAR:
                columns.setdefault(scale, []).append(at)
        return [(scale, np.array(at)) for scale, at in columns.items()]

    @cached_property
    def names(self) -> Array:
        return np.array([scale.name for scale in self.each], dtype=object)

    @cached_property
    def turns(self) -> Array:
        """0 for a feature that is no angle."""
        turns = np.zeros(len(self.each))
        for scale, at in self.bent:
            turns[at] = scale.turn or 0.0
        return turns

    @property
    def name(self) -> str:
        return self.names[0] if (self.names == self.names[0]).all() else MIXED

    def cannot_hold(self, values: Array) -> Array:
        return (values < self.lowest) | (values > self.highest)

    def forward(self, values: Array) -> Array:
        """z, which is NaN where the scale cannot hold the value."""
        if not self.bent:
            return values
        z = np.where(self.cannot_hold(values), np.nan, values.astype(float, copy=False))
        for scale, at in self.bent:
            if scale.turn:
                z[:, at] = nearest_turn(z[:, at], self.middle[at], scale.turn)
            else:
                z[:, at] = scale.forward(z[:, at] + self.shift[at])
        z[np.isinf(z)] = np.nan
        return z

    def mean(self, centre: Array, std: Array) -> Array:
        """E y, for z ~ N(centre, std²)."""
        mean, std = centre.copy(), np.broadcast_to(std + 1e-100, centre.shape)
        for scale, at in self.bent:
            mean[..., at] = scale.mean(centre[..., at], std[..., at]) - self.shift[at]
        return np.maximum(mean, self.lowest, out=mean)

    def stretch(self, values: Array) -> Array:
        """dy/dz at these values in the user's units."""
        stretch = np.ones(values.shape)
        for scale, at in self.bent:
            stretch[..., at] = 1 / scale.slope(np.maximum(values[..., at] + self.shift[at], 1e-300))
        return stretch


def width_of_zero(values: Array) -> Array:
    """Per feature, the size below which a reading may be written as 0; 0 if none is.

    It reaches as far as the positive readings that are as many as the zeros, or the lower half.
    """
    zeros, positive = np.count_nonzero(values == 0, axis=0), np.where(values > 0, values, np.nan)
    share = (zeros - 1) / np.maximum(np.count_nonzero(values > 0, axis=0), 1)
    width = column_quantiles(positive, [np.clip(share, 0, 0.5)])[0]
    return np.where(zeros > 0, np.nan_to_num(width, nan=1.0), 0.0)


def _place_on_circle(angle: Angle, values: Array) -> tuple[float, float, float]:
    """The mean direction, and the limits of a reading."""
    assert angle.turn
    values = values[~np.isnan(values)]
    middle = np.angle(np.exp(2j * np.pi * values / angle.turn).sum()) * angle.turn / (2 * np.pi)
    low, high = angle.origin + angle.turn * np.array([-SLACK, 1 + SLACK])
    is_wrapped = np.count_nonzero((values >= low) & (values <= high)) > WITHIN_A_TURN * len(values)
    return (middle, low, high) if is_wrapped else (middle, -np.inf, np.inf)
