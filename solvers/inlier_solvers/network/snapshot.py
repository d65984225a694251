"""What the fit believes after one iteration, in the readings' units and the table's order."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from inlier_solvers.core.arrays import Array, Codes, Mask
from inlier_solvers.core.densities import beyond_bound
from inlier_solvers.network.alone import Alone
from inlier_solvers.network.events import Events, find_events
from inlier_solvers.network.grid import runs, usual_interval
from inlier_solvers.network.inference import State
from inlier_solvers.network.uncertainty import expectation_variance, fill_variance

PASS, SUSPECT, FAIL, MISSING = 1, 3, 4, 9  # QARTOD
_SUSPECT = 0.2


@dataclass(frozen=True)
class Snapshot:
    """Each result is computed when it is first asked for. `SensorNetwork` says what they mean."""

    state: State
    max_gap: float
    alone: dict[int, Alone] = field(default_factory=dict)

    @property
    def iteration(self) -> int:
        return self.state.iteration

    @property
    def phase(self) -> str:
        if self.alone:
            return "Fitting alone the sensors that share nothing"
        return "Setting suspects aside" if self.state.is_lenient else "Judging each sensor"

    @property
    def elbo(self) -> float:
        return self.state.elbo

    @cached_property
    def rank(self) -> int:
        return self.state.process.rank(self.state.course)

    @property
    def converged(self) -> bool:
        return self.state.is_settled

    @cached_property
    def outlier_probability(self) -> Array:
        return self._unsorted(self._probability)

    @cached_property
    def expected(self) -> Array:
        return self._unsorted(self.state.readings.restored(self.state.expectation.mean))

    @cached_property
    def expected_std(self) -> Array:
        mean, variance = self.state.expectation.mean, expectation_variance(self.state)
        return self._unsorted(self.state.readings.restored_std(mean, variance))

    @cached_property
    def reconstruction(self) -> Array:
        return self._unsorted(self._fill[0])

    @cached_property
    def repaired(self) -> Array:
        repaired = np.where(self._is_kept, self.state.readings.y, self._fill[0])
        return self._unsorted(np.where(self._is_left_empty, np.nan, repaired))

    @cached_property
    def repaired_std(self) -> Array:
        std = np.where(self._is_kept, 0.0, self._fill[1])
        return self._unsorted(np.where(self._is_left_empty, np.nan, std))

    @cached_property
    def flags(self) -> Codes:
        flags = np.full(self._probability.shape, PASS, dtype=np.int8)
        flags[self._probability + self.state.blame.disputed > _SUSPECT] = SUSPECT
        flags[self._probability > 0.5] = FAIL
        flags[np.isnan(self.state.readings.y)] = MISSING
        return self._unsorted(flags)

    @cached_property
    def bias(self) -> Array:
        return self._unsorted(self._events.bias)

    @property
    def events(self) -> pd.DataFrame:
        """With sensors as column numbers, and `start` and `end` as rows in order of time."""
        return self._events.table

    @cached_property
    def loadings(self) -> Array:
        """The principal axes of what the sensors expect of each other. Factors have variance 1."""
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(self._shared.T)))
        loadings = (axes * np.sqrt(np.maximum(variances, 0)))[:, ::-1][:, : self.rank]
        return loadings * np.where(loadings.sum(axis=0) < 0, -1, 1)

    @cached_property
    def factors(self) -> Array:
        return self._unsorted(self._shared @ np.linalg.pinv(self.loadings).T)

    @property
    def _shared(self) -> Array:
        mean = self.state.expectation.mean
        return (mean - mean.mean(axis=0)) * ~self.state.shares_nothing

    @cached_property
    def _probability(self) -> Array:
        readings = self.state.readings
        probability = 1 - (1 - self.state.blame.probability.astype(float)) * (1 - readings.stuck)
        # Two doubts, of which neither took the reading out of the fit, do not add up to a flag.
        is_in_fit = (self.state.blame.probability <= 0.5) & (readings.stuck <= 0.5)
        probability[is_in_fit] = np.minimum(probability[is_in_fit], 0.5)
        for at, alone in self.alone.items():
            probability[:, at] = np.where(readings.stuck[:, at] > 0.5, 1.0, alone.probability)
        probability[readings.is_invalid] = 1
        return np.ascontiguousarray(probability)

    @cached_property
    def _is_kept(self) -> Mask:
        return ~np.isnan(self.state.readings.y) & (self._probability <= 0.5)

    @cached_property
    def _fill(self) -> tuple[Array, Array]:
        """The reconstruction, and its deviation from a true reading."""
        state, readings = self.state, self.state.readings
        z, variance = (
            readings.grid.to_rows(state.process.denoised(*state.posterior)),
            fill_variance(state),
        )
        cells = np.nonzero(readings.sides * self._is_kept * ~np.isnan(readings.z))
        z[cells] = beyond_bound(
            z[cells],
            np.sqrt(variance[cells]),
            readings.z[cells],
            readings.sides[cells].astype(float),
        )[1]
        fill, std = readings.restored(z), readings.restored_std(z, variance)
        for at, alone in self.alone.items():
            fill[:, at], std[:, at] = alone.mean, alone.std
        return fill, std

    @cached_property
    def _is_left_empty(self) -> Mask:
        """A gap lasts from when its first reading was due to when the next kept one came."""
        readings, is_empty = self.state.readings, np.isnan(self._fill[0]) & ~self._is_kept
        times = readings.table.times[readings.order]
        for at in range(is_empty.shape[1] if np.isfinite(self.max_gap) else 0):
            interval = usual_interval(times[~np.isnan(readings.y[:, at])])
            ends = np.concatenate([times[:1] - interval, times, times[-1:] + interval])
            gaps = runs(~self._is_kept[:, at])
            lengths = ends[gaps[:, 1] + 1] - ends[gaps[:, 0]] - interval
            for start, stop in gaps[lengths > self.max_gap + 1e-6 * interval]:
                is_empty[start:stop, at] = True
        return is_empty

    @cached_property
    def _events(self) -> Events:
        steps = {at: alone.steps for at, alone in self.alone.items()}
        return find_events(self.state.readings, self._probability, self._fill[0], steps)

    def _unsorted(self, rows: np.ndarray) -> np.ndarray:
        return self.state.readings.unsorted(rows)
