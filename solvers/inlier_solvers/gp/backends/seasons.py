"""A linear trend and seasons, as regressors with Gaussian priors beside the Matérn process."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from inlier_solvers.gp.kernels import Array, Index


@dataclass(frozen=True)
class Seasons:
    """A line, and for each period some `harmonics`, whose sizes may drift over the `span`.

    The drift is a random walk, cut to its first `drift_terms` cosines. `logs` holds the log prior
    standard deviations of the line and of each period, then the power by which harmonics fade,
    and the log size of the drift. `occam` is the cost of having searched for the periods.
    """

    span: tuple[float, float]
    periods: tuple[float, ...]
    harmonics: tuple[Index, ...]
    drift_terms: int
    occam: float
    logs: Array

    @classmethod
    def initial(
        cls,
        span: tuple[float, float],
        harmonics: dict[float, Index],
        drift_terms: int,
        occam: float,
    ) -> "Seasons":
        seasons = cls(span, (*harmonics,), (*harmonics.values(),), drift_terms, occam, np.empty(0))
        return replace(seasons, logs=seasons.prior_mean)

    @property
    def prior_mean(self) -> Array:
        return np.array([-0.5] + [-1.5] * len(self.periods) + [1.0, -2.0] * bool(self.periods))

    @cached_property
    def design(self) -> Array:
        """The derivatives of each regressor's log prior standard deviation in `logs`."""
        design = [np.eye(len(self.logs))[0]] * 2
        for term in range(self.drift_terms + 1):
            for i, numbers in enumerate(self.harmonics):
                block = np.zeros((2 * len(numbers), len(self.logs)))
                block[:, 1 + i], block[:, -1] = 1, term > 0
                block[:, -2] = -np.log(np.tile(numbers, 2))
                design.extend(block)
        return np.array(design)

    def regressors(self, times: Array) -> Array:
        """(regressors, n), scaled so that their coefficients are N(0, 1). The line comes first."""
        columns = [np.ones((1, len(times))), times[None]]
        if self.periods:
            waves = []
            for period, numbers in zip(self.periods, self.harmonics, strict=True):
                phases = np.outer(numbers, 2 * np.pi * (times / period % 1))
                waves += [np.cos(phases), np.sin(phases)]
            steady, along = np.vstack(waves), np.interp(times, self.span, [0, np.pi])
            terms = range(1, self.drift_terms + 1)
            columns += [steady, *(steady * (np.cos(term * along) / term) for term in terms)]
        return np.vstack(columns) * np.exp(self.design @ self.logs)[:, None]
