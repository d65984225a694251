"""The scale on which a quantity's sensors are nearest to Gaussian, and the way there and back."""

from dataclasses import dataclass

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.core.scales import Scale, nearest_turn, plausible_scales
from inlier_solvers.network.grid import Grid, by_roughness

_SAMPLED_SENSORS, _SAMPLED_ROWS = 40, 10_000
_MARGIN = 0.03  # of log evidence per reading, for each step away from the linear scale


@dataclass(frozen=True)
class Warp:
    """A scale that goes on straight below `knee`, so that a wrong reading still has a size."""

    scale: Scale
    knee: float

    @classmethod
    def of(cls, scale: Scale, good: Array) -> "Warp":
        if np.isinf(scale.lowest):
            return cls(scale, -np.inf)
        positive = good[good > 0]
        return cls(scale, float(np.quantile(positive, 0.02)) if len(positive) else 1.0)

    def forward(self, y: Array) -> Array:
        """Of a table in order of time. Angles are unwound about their mean direction."""
        if turn := self.scale.turn:
            arrows = np.nansum(np.exp(2j * np.pi * y / turn), axis=1)
            rows = np.flatnonzero(arrows)
            course = np.zeros((len(y), 1))
            course[rows, 0] = np.unwrap(np.angle(arrows[rows])) * turn / (2 * np.pi)
            return nearest_turn(y, course, turn)
        if np.isinf(self.knee):
            return y
        above = np.maximum(y, self.knee)
        z = self.scale.forward(above) + self.slope(above) * (y - above)
        return np.where(np.isnan(y), np.nan, z)

    def inverse(self, z: Array) -> Array:
        """Angles stay unwound."""
        if np.isinf(self.knee):
            return z
        knee = np.array(self.knee)
        above = np.maximum(z, self.scale.forward(knee))
        return self.scale.inverse(above) + (z - above) / self.scale.slope(knee)

    def slope(self, y: Array) -> Array:
        return self.scale.slope(np.maximum(y, self.knee))


def likeliest_warp(good: Array, grid: Grid) -> Warp:
    """By the evidence, with its Jacobian, for each sensor's changes given the others' changes."""
    good = good[:, by_roughness(good)[:: -(-good.shape[1] // _SAMPLED_SENSORS)]]
    finite = good[~np.isnan(good)]
    warps = [Warp.of(scale, finite) for scale in plausible_scales(finite)]
    if len(warps) == 1:
        return warps[0]
    scores = [_evidence(warp, good, grid) - _MARGIN * at for at, warp in enumerate(warps)]
    return warps[int(np.argmax(scores))]


def _evidence(warp: Warp, good: Array, grid: Grid) -> float:
    """Per reading, with Laplace errors."""
    every = -(-grid.size // _SAMPLED_ROWS)
    changes = np.diff(grid.to_nodes(warp.forward(good), grid.size), axis=0)[::every]
    slopes = grid.to_nodes(np.log(warp.slope(good)) + 0 * good, grid.size)[1::every]
    is_known = ~np.isnan(changes)
    counts, changes = is_known.sum(axis=0), np.nan_to_num(changes)
    if not counts.any():
        return 0.0
    sizes = np.abs(changes).sum(axis=0) / np.maximum(counts, 1) + 1e-300
    changes /= sizes
    tamed = np.clip(changes, -5, 5)
    precision = np.linalg.inv(tamed.T @ tamed + np.diag(0.01 * counts + 10))
    errors = np.abs(changes @ precision / precision.diagonal()) * is_known
    spreads = (errors.sum(axis=0) / np.maximum(counts, 1) + 1e-12) * sizes
    return float((slopes[is_known].sum() - counts @ np.log(spreads + 1e-300)) / counts.sum())
