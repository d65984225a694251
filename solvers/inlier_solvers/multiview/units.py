"""From one view's signal on its scales to the mean of a reading, in the user's units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inlier_solvers.core.scales import LOGARITHM, nearest_turn

from .feature_scales import FeatureScales
from .inputs import WRONG, Array
from .intake import ViewIntake
from .posterior import Posterior

MOST_BEYOND = 3.0  # times a feature's highest good reading


@dataclass(frozen=True, eq=False)
class Units:
    posterior: Posterior
    view: int
    intake: ViewIntake

    @property
    def scales(self) -> FeatureScales:
        return self.intake.scales

    def reconstruction(self, rows: Array) -> Array:
        variance: Array | float = 0.0
        if self.scales.bent:
            variance = self.posterior.reading_variance(self.view, rows, self._noise_variance)
        return self._mean(self.posterior.signal(self.view, rows), variance)

    def of_factors(self, factors: Array) -> Array:
        """For (n, 1 + rank) factors that are as sure as those of a typical sample."""
        signal = factors @ self.posterior.loadings(self.view).T
        return self._mean(
            signal, self._typical_variance + self._noise_variance if self.scales.bent else 0.0
        )

    def reconstruction_std(self, rows: Array) -> Array:
        variance = self.posterior.signal_variance(self.view, rows)
        return self._std_of_mean(np.sqrt(variance, out=variance), rows)

    def noise_std(self, rows: Array) -> Array:
        std = np.sqrt(self.posterior.noise_variance(self.view))
        if not self.scales.bent:
            return np.tile(std, (len(rows), 1))
        return std * self.scales.stretch(self.reconstruction(rows))

    def residuals(self, values: Array, rows: Array) -> Array:
        """On each feature's scale, and as large as they would be at its mean. A value that the
        scale cannot hold is measured as if that went on in a straight line.
        """
        signal = self.posterior.signal(self.view, rows)
        residuals = np.subtract(self.scales.forward(values), signal, out=signal)
        if not self.scales.bent:
            return residuals
        if (angles := self.scales.turns > 0).any():
            residuals[:, angles] = nearest_turn(
                residuals[:, angles], 0.0, self.scales.turns[angles]
            )
        if (beyond := np.isnan(residuals) & ~np.isnan(values)).any():
            mean = self.reconstruction(rows)
            residuals[beyond] = ((values - mean) / self.scales.stretch(mean))[beyond]
        return residuals * self.stretch

    @cached_property
    def mean(self) -> Array:
        """(d,): of the samples that were fitted."""
        if not self.scales.bent:
            factors = self.posterior.subspace.factors.mean
            return self.posterior.loadings(self.view) @ factors.mean(axis=0)
        mean = self.reconstruction(self._all_rows).mean(axis=0)
        middle = self.of_factors(self.posterior.subspace.factors.mean.mean(axis=0))
        return np.where(self.scales.turns > 0, middle, mean)

    @cached_property
    def stretch(self) -> Array:
        """(d,): the change in a feature for a unit on its scale, at its mean."""
        return (
            self.scales.stretch(self.mean) if self.scales.bent else np.ones(len(self.scales.each))
        )

    @property
    def _all_rows(self) -> Array:
        return np.arange(self.posterior.views[self.view].shape[0])

    def _mean(self, signal: Array, variance: Array | float) -> Array:
        if self.scales.bent:
            signal = self.scales.mean(signal, np.sqrt(variance))
            signal = np.minimum(signal, self._ceiling)
        return signal if self._limits is None else np.clip(signal, *self._limits, out=signal)

    def _std_of_mean(self, std: Array, rows: Array) -> Array:
        """Half the change in the mean, from one std below the signal to one above."""
        if not self.scales.bent:
            return std
        signal, noise = self.posterior.signal(self.view, rows), np.sqrt(self._noise_variance)
        low, high = (self.scales.mean(signal + side * std, noise) for side in (-1, 1))
        is_plain = (self.scales.turns > 0) | (self.scales.names == "linear")
        return np.where(is_plain, std, (high - low) / 2)

    @cached_property
    def _limits(self) -> tuple[Array, Array] | None:
        verdicts = self.posterior.views[self.view].verdicts
        return self.intake.limits.given(
            lambda: self.posterior.flagged(self.view) | (verdicts is not None and verdicts == WRONG)
        )

    @cached_property
    def _ceiling(self) -> Array:
        """On the log scale, a signal that is a few units too high would give a wild mean."""
        view, logs = self.posterior.views[self.view], self.scales.names == LOGARITHM.name
        if not logs.any():
            return np.full(len(logs), np.inf)
        good = np.where(self.posterior.flagged(self.view), np.nan, view.dense())
        highest = view.scaling.centre + view.scaling.unit * np.fmax.reduce(good, initial=0)
        return np.where(logs, MOST_BEYOND * LOGARITHM.inverse(highest), np.inf)

    @cached_property
    def _typical_variance(self) -> Array:
        return np.median(self.posterior.signal_variance(self.view, self._all_rows), axis=0)

    @cached_property
    def _noise_variance(self) -> Array:
        """On the log scale, the variance at which a feature's fitted values add up to its readings.

        The mean there follows the noise's whole tail, and real noise is seldom log-normal: large
        counts are more precise than small ones. This is smearing (Duan 1983), weighted by size.
        """
        posterior, variance = self.posterior, self.posterior.noise_variance(self.view)
        logs = self.scales.names == LOGARITHM.name
        if not logs.any():
            return variance
        data, subspace = posterior.views[self.view], posterior.subspace
        unit, usual = data.scaling.unit * logs, posterior.noise[self.view].usual_precision
        readings, fitted = np.full((2, len(unit)), 1e-300)
        for tile, weight in posterior.weights(self.view):
            own, used = unit[tile.columns], weight > 0.1 * usual[tile.columns]
            signal = tile.values - subspace.residual(self.view, tile)
            unsure = subspace.variance(self.view, tile)
            for total, exponent in ((readings, tile.values), (fitted, signal + own * unsure / 2)):
                total[tile.columns] += np.exp(np.minimum(own * exponent, 300)).sum(
                    axis=0, where=used
                )
        return np.where(logs, np.maximum(2 * np.log(readings / fitted), 0), variance)
