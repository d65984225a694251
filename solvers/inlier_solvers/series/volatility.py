"""A series' calm and lively stretches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inlier_solvers.core.arrays import Array


@dataclass(frozen=True)
class Volatility:
    """A log variance: `logs[i]` holds from `times[i − 1]` to `times[i]`.

    Beyond the readings, nothing says that it is other than usual.
    """

    times: Array
    logs: Array

    @cached_property
    def median(self) -> float:
        return float(np.median(self.logs))

    def at(self, times: Array) -> Array:
        if len(times) == len(self.times) and np.array_equal(times, self.times):
            return self._at_own_times
        return self._look_up(times)

    @cached_property
    def _at_own_times(self) -> Array:
        return self._look_up(self.times)

    def _look_up(self, times: Array) -> Array:
        logs = np.append(self.logs, self.median)[np.searchsorted(self.times, times)]
        return np.where(times < self.times[0], self.median, logs)
