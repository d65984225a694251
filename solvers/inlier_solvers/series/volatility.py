"""A series' calm and lively stretches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inlier_solvers.core.arrays import Array

_DOUBT = np.log(9) / 2  # half of the step from one level to the next


@dataclass(frozen=True)
class Volatility:
    """A log variance: `logs[i]` holds from `times[i − 1]` to `times[i]`.

    Beyond the readings, it may be any of those that were seen, so it is their mean.
    """

    times: Array
    logs: Array
    cost: float = 0.0  # minus its log prior, unless the fault chain has paid that

    @cached_property
    def median(self) -> float:
        return float(np.median(self.logs))

    @cached_property
    def expected(self) -> float:
        """The wildest twentieth would swamp the mean. Doubt about the next level raises it."""
        usual = np.minimum(self.logs, np.quantile(self.logs, 0.95))
        return float(np.log(np.exp(usual).mean())) + _DOUBT**2 / 2

    def at(self, times: Array) -> Array:
        if len(times) == len(self.times) and np.array_equal(times, self.times):
            return self._at_own_times
        return self._look_up(times)

    @cached_property
    def _at_own_times(self) -> Array:
        return self._look_up(self.times)

    def _look_up(self, times: Array) -> Array:
        logs = np.append(self.logs, self.expected)[np.searchsorted(self.times, times)]
        return np.where(times < self.times[0], self.expected, logs)
