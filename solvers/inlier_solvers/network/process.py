"""What good sensors read: one stationary Gaussian process over all of them.

    z_i(t) = mean_i + Σ_k (w_ik ∗ f_k)(t) + own_i(t)

The factors f are shared, and the loadings w are filters, so a sensor may follow a factor late, or
only in its slow moves. At each frequency that is factor analysis with complex loadings (Geweke
1977). On a padded even grid the Fourier transform makes the precision Q block diagonal, so a
product with Q costs two transforms and a few low-rank products. The means have a flat prior.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.fft import irfft, rfft

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.network.bands import Bands
from inlier_solvers.network.factors import Factors, fit_factors

_BORROWED = 3.0  # the frequencies' worth that a band takes from the bands near it
_TYPICAL = np.exp(np.euler_gamma / 2)  # the rms of Gaussian waves whose mean log power is 0
_QUIET = 1e-12


@dataclass(frozen=True)
class Process:
    """Q(ω) = G(ω) [Σ_b weight_b(ω) precision_b] G(ω), where `gains` G whiten each sensor."""

    bands: Bands
    gains: Array  # (bins, sensors)
    factors: list[Factors]

    @classmethod
    def fit(cls, complete: Array, bands: Bands, start: "Process | None" = None) -> "Process":
        """The M step: Whittle's likelihood of a table with no gaps."""
        waves = rfft(complete, axis=0, norm="ortho")
        log_power, smooth = np.log(np.square(np.abs(waves)) + _QUIET), np.zeros(waves.shape)
        for bins, weights, _ in bands.bands:
            smooth[bins] += np.outer(weights, weights @ log_power[bins] / weights.sum())
        gains = np.exp(-smooth / 2)
        gains[0] = 0
        waves *= gains

        covariances = []
        for bins, weights, _ in bands.bands:
            covariance = (waves[bins].T * weights) @ waves[bins].conj() / weights.sum()
            covariances.append(covariance + 1e-6 * np.eye(len(covariance)))
        counts = np.array([band.samples for band in bands.bands])
        before = start.factors if start else list(map(fit_factors, covariances, counts + _BORROWED))

        places = np.log([np.average(band.bins, weights=band.weights) for band in bands.bands])
        nearness = np.sqrt(counts) * np.exp(-2 * np.abs(places - places[:, None]))
        np.fill_diagonal(nearness, 1e-9)
        factors = []
        for covariance, count, near, one in zip(covariances, counts, nearness, before, strict=True):
            # The prior is at the band's typical power, so that it does not blur one great line.
            typical = np.minimum(np.sqrt(covariance.diagonal().real), _TYPICAL)
            prior = _borrowed(before, near / near.sum(), one) * np.outer(typical, typical)
            blend = (count * covariance + _BORROWED * prior) / (count + _BORROWED)
            factors.append(fit_factors(blend, count + 2 * _BORROWED, one))
        return cls(bands, gains, factors)

    def times_precision(self, nodes: Array) -> Array:
        return irfft(self._weighed(rfft(nodes, axis=0)), self.bands.size, axis=0)

    def expected(self, complete: Array) -> Array:
        """E[z_i | all the other sensors], with the sensor's own mean and steady season."""
        residual = self._weighed(rfft(complete, axis=0)) * self.own_spectrum
        residual *= 1 - self.bands.season[:, None]
        return complete - irfft(residual, self.bands.size, axis=0)

    def denoised(self, complete: Array, is_gap: Mask) -> Array:
        """Without white noise, of the largest variance that each sensor's own spectrum allows."""
        noise = np.quantile(self.own_spectrum, 0.1, axis=0)
        return complete - noise * self.times_precision(complete) * ~is_gap

    def shaped_noise(self, rng: np.random.Generator) -> Array:
        """A draw from N(0, Q), band by band: Q z for a z that is drawn from the band's factors."""
        waves = np.zeros(self.gains.shape, dtype=complex)
        for (bins, weights, _), one in zip(self.bands.bands, self.factors, strict=True):
            white = rng.standard_normal((len(bins), 2 * len(one.own))).view(complex) / 2**0.5
            directions = one.loadings / np.sqrt(one.own[:, None] * one.strengths)
            shrink = 1 - 1 / np.sqrt(1 + one.strengths)
            white -= (white @ directions.conj() * shrink) @ directions.T
            waves[bins] += white * np.sqrt(weights[:, None] / one.own)
        return irfft(waves * self.gains, self.bands.size, axis=0, norm="ortho")

    @cached_property
    def own_spectrum(self) -> Array:
        """Of what the other sensors cannot tell: 1 / Q_ii(ω)."""
        return self._spectrum([one.precisions for one in self.factors])

    def total_spectrum(self) -> Array:
        return self._spectrum([1 / one.variances for one in self.factors])

    @property
    def rank(self) -> int:
        """The most factors that two bands hold, since chance may add one to a single band."""
        return sorted(one.rank for one in self._broad)[-2:][0]

    @cached_property
    def sharing(self) -> Array:
        """The share of each sensor's variance that the others tell, averaged over time scales."""
        total, weight = np.zeros(self.gains.shape[1]), 0.0
        for band, one in zip(self.bands.bands, self.factors, strict=True):
            if not band.is_harmonic:
                by_chance = min(one.rank / band.samples, 0.5)
                left = 1 / (one.precisions * one.variances * (1 - by_chance))
                total, weight = total + band.samples**0.25 * (1 - left), weight + band.samples**0.25
        return np.maximum(total / weight, 0)

    def coupling(self) -> Array:
        """At the time scale where it is largest."""
        return reduce(np.maximum, (one.coupling() for one in self._broad))

    def coherence(self) -> Array:
        """Averaged over time scales."""
        return reduce(np.add, (one.coherence() for one in self._broad)) / len(self._broad)

    @property
    def _broad(self) -> list[Factors]:
        """Any two seasons look alike, so the narrowest bands say nothing of sharing."""
        pairs = list(zip(self.bands.bands, self.factors, strict=True))
        broad = [one for band, one in pairs if band.samples >= 6 and not band.is_harmonic]
        return broad or self.factors

    @cached_property
    def _operator(self) -> tuple[Array, list[np.ndarray]]:
        diagonal = self._blended([1 / one.own for one in self.factors])
        return diagonal, [one.removed for one in self.factors]

    def _weighed(self, waves: np.ndarray) -> np.ndarray:
        diagonal, removed = self._operator
        waves *= self.gains
        result = waves * diagonal
        for (bins, weights, _), part in zip(self.bands.bands, removed, strict=True):
            if part.shape[1]:
                result[bins] -= (waves[bins] @ part.conj() * weights[:, None]) @ part.T
        result *= self.gains
        return result

    def _blended(self, by_band: list[Array]) -> Array:
        total = np.zeros(self.gains.shape)
        for (bins, weights, _), values in zip(self.bands.bands, by_band, strict=True):
            total[bins] += np.outer(weights, values)
        return total

    def _spectrum(self, precisions: list[Array]) -> Array:
        precision = self._blended(precisions) * np.square(self.gains)
        precision[0] = precision[1]
        return 1 / precision


def _borrowed(bands: list[Factors], weights: Array, band: Factors) -> np.ndarray:
    """A correlation with the loadings of the bands nearby, which shares no less than `band` does."""
    pairs = [(one, weight) for one, weight in zip(bands, weights, strict=True) if weight > 0.01]
    loadings = np.hstack([one.loadings * np.sqrt(weight / one.variances[:, None]) for one, weight in pairs])
    shared = np.square(np.abs(loadings)).sum(axis=1)
    wanted = np.clip(1 - band.own / band.variances, shared, 4 * shared)
    loadings = loadings * np.sqrt(wanted / (shared + 1e-300))[:, None]
    return loadings @ loadings.conj().T + np.diag(1 - wanted)
