"""Real events that reach one sensor alone, such as runoff at one site on a river.

A pulse rises fast and recedes by degrees. One pulse cannot be told from a fault, but a site that
has them has many, all to one side. So each side of a sensor is either given to pulses or not, and
the shapes of all its excursions say which.
"""

import numpy as np
from scipy.special import expit, logit

from inlier_solvers.core.arrays import Array
from inlier_solvers.network.grid import runs
from inlier_solvers.network.surprise import LONG

_FOOT, _PEAK = 2.5, 6.0  # deviations
_GIVEN = 0.01  # the prior chance of a site with pulses
_RECEDES = np.array([0.55, 0.25])  # the share of excursions that do, at such a site and elsewhere
_REAL = 0.9  # the share of excursions at such a site that die away, and are no fault


def pulse_chances(residual: Array, stretch: Array, usual: float) -> Array:
    """At each reading. `usual` is the residual's deviation."""
    chances = np.zeros(len(residual))
    for side in (1, -1):
        odds, fading, heights = logit(_GIVEN), [], side * residual / stretch
        for start, stop in runs(side * residual > _FOOT * usual):
            is_whole = start > 0 and stop < len(heights) and stop - start <= LONG * len(heights)
            if not is_whole or np.abs(residual[start:stop]).max() < _PEAK * usual:
                continue
            run = heights[start:stop]
            fades = run[-1] < 0.7 * np.median(run)
            recedes = fades and run[0] > run[-1] and 2 * run.argmax() < len(run) - 1
            if len(run) > 2:
                odds -= np.diff(np.log(_RECEDES if recedes else 1 - _RECEDES))[0]
            if fades:
                fading.append(slice(start, stop))
        for span in fading:
            chances[span] = _REAL * expit(odds)
    return chances
