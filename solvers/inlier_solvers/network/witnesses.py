"""What a sensor's closest neighbours saw, by a majority that one or two faults cannot sway."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from inlier_solvers.core.arrays import Floats, Mask
from inlier_solvers.network.readings import Readings
from inlier_solvers.network.wander import deviation

_MOST = 5
_LEAST_COHERENCE = 0.05
_USUAL_MOVE, _USUAL_LEVEL = 3.0, 2.5  # standard deviations


class Testimony(NamedTuple):
    """At each node."""

    is_majority: Mask  # two or more neighbours are read
    move: Floats  # how far their squared change exceeds the usual ones, in its own mean
    level: Floats  # how far they lie beyond their usual range, in their spreads


class Witnesses(NamedTuple):
    """Each has a row per sensor and a column per node. A sensor that is not read saw nothing."""

    is_read: Mask
    moves: Floats
    levels: Floats

    @classmethod
    def of(cls, readings: Readings) -> "Witnesses":
        nodes = readings.grid.to_nodes(readings.z, readings.grid.size).T
        is_read, (moves, levels) = ~np.isnan(nodes), np.zeros((2, *nodes.shape), dtype=np.float32)
        for at in np.flatnonzero(readings.is_usable):
            z = nodes[at, is_read[at]]
            changes = np.diff(z, prepend=z[0])
            usual = max(deviation(changes), readings.resolutions[at] / 2, 1e-6)
            moves[at, is_read[at]] = np.maximum(np.square(changes / usual) - _USUAL_MOVE**2, 0)
            levels[at, is_read[at]] = np.maximum(np.abs(z) - _USUAL_LEVEL, 0)
        return cls(np.ascontiguousarray(is_read), maximum_filter1d(moves, 3, axis=1), levels)

    def about(self, coherence: Floats) -> Testimony:
        """Of the sensor that has this coherence with each of the others."""
        related = np.argsort(-coherence)[: np.count_nonzero(coherence > _LEAST_COHERENCE)]
        closest = related[:_MOST] if len(related) else [coherence.argmax()]
        middle, has_any = (len(closest) - 1) // 2, len(related) > 0
        move, level = (
            np.sort(one[closest], axis=0)[middle] * has_any for one in (self.moves, self.levels)
        )
        return Testimony(self.is_read[related[:50]].sum(axis=0) >= 2, move, level)
