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

from inlier_solvers.core.arrays import Array, Index, Mask
from inlier_solvers.network.bands import Band, Bands
from inlier_solvers.network.factors import Factors, fit_factors, noise_edge

_BORROWED = 5.0  # the frequencies' worth that a band takes from the bands near it
_BACKING = 20.0  # and their worth as evidence that a factor is real
_TYPICAL = np.exp(np.euler_gamma / 2)  # the rms of Gaussian waves whose mean log power is 0
_OVERLAP = 1.3  # the variance of a sum over bands, over that of independent ones
_CHANCE = 4.5  # minus its log
_QUIET = 1e-12
_OCTAVES = 5


@dataclass(frozen=True)
class Process:
    """Q(ω) = G(ω) [Σ_b weight_b(ω) precision_b] G(ω), where `gains` G whiten each sensor."""

    bands: Bands
    gains: Array  # (bins, sensors)
    factors: list[Factors]
    shares_nothing: Mask

    @classmethod
    def fit(
        cls,
        mean: Array,
        scatter: Array,
        bands: Bands,
        static: Factors,
        start: "Process | None" = None,
    ) -> "Process":
        """The M step: Whittle's likelihood, averaged over the two draws `mean` ± `scatter`."""
        parts = [rfft(table, axis=0, norm="ortho") for table in (mean, scatter)]
        log_power = np.log(np.square(np.abs(parts[0])) + np.square(np.abs(parts[1])) + _QUIET)
        smooth = np.zeros(log_power.shape)
        for bins, weights, _ in bands.bands:
            smooth[bins] += np.outer(weights, weights @ log_power[bins] / weights.sum())
        gains = np.exp(-smooth / 2)
        gains[0] = 0

        covariances = []
        for bins, weights, _ in bands.bands:
            scale = gains[bins] * np.sqrt(weights / weights.sum())[:, None]
            waves = np.vstack([part[bins] * scale for part in parts])
            covariances.append(waves.T @ waves.conj() + 1e-6 * np.eye(mean.shape[1]))
        counts = np.array([band.samples for band in bands.bands])
        before = start.factors if start else list(map(fit_factors, covariances, counts + _BORROWED))

        places = np.log([np.average(band.bins, weights=band.weights) for band in bands.bands])
        nearness = np.sqrt(counts) * np.exp(-2 * np.abs(places - places[:, None]))
        np.fill_diagonal(nearness, 1e-9)
        factors = []
        for covariance, count, near, one in zip(covariances, counts, nearness, before, strict=True):
            # The prior is at the band's typical power, so that it does not blur one great line.
            typical = np.minimum(np.sqrt(covariance.diagonal().real), _TYPICAL)
            timeless = _BACKING / (_BACKING + count)
            weights = np.append((1 - timeless) * near / near.sum(), timeless)
            prior = _borrowed([*before, static], weights, one) * np.outer(typical, typical)
            blend = (count * covariance + _BORROWED * prior) / (count + _BORROWED)
            factors.append(fit_factors(blend, count + _BACKING, one))
        return cls(bands, gains, factors, _is_unrelated(covariances, bands))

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

    def shaped_noise(self, rng: np.random.Generator, streams: Index | slice) -> Array:
        """A draw from N(0, Q), band by band: Q z for a z that is drawn from the band's factors.

        `streams` says which of the columns of random numbers each sensor takes.
        """
        waves = np.zeros(self.gains.shape, dtype=complex)
        for (bins, weights, _), one in zip(self.bands.bands, self.factors, strict=True):
            white = rng.standard_normal((len(bins), 2 * len(one.own))).view(complex) / 2**0.5
            white = white[:, streams]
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

    def rank(self, complete: Array) -> int:
        """The most factors that the waves below any one frequency hold.

        A single band has too few waves to show a weak factor. All sensors pass the same filter,
        which makes their own parts about white and leaves the loadings as they are.
        """
        own = np.exp(np.log(self.own_spectrum).mean(axis=1, keepdims=True))
        waves = rfft(complete, axis=0)[1:] / np.sqrt(own[1:])
        waves = waves[:, ~self.shares_nothing]
        sensors, rank = waves.shape[1], 0
        for count in (len(waves) // 2**at for at in range(_OCTAVES if sensors > 1 else 0)):
            if count >= min(2 * sensors, len(waves)):
                covariance = (waves[:count].T @ waves[:count].conj()).real / count
                factors = fit_factors(covariance + 1e-6 * np.eye(sensors), count)
                is_real = 1 + factors.strengths > noise_edge(sensors, count)
                rank = max(rank, int(is_real.sum()))
        return rank

    def sharing(self) -> Array:
        """The share of each sensor's variance, seasons apart, that the others tell."""
        spectra = self.own_spectrum, self.total_spectrum()
        own, total = (self.bands.between_harmonics(one).sum(axis=0) for one in spectra)
        return np.clip(1 - own / total, 0, 1) * ~self.shares_nothing

    def coupling(self) -> Array:
        """At the time scale where it is largest."""
        return reduce(np.maximum, (one.coupling() for one in self._broad))

    def coherence(self) -> Array:
        """Averaged over time scales."""
        return reduce(np.add, (one.coherence() for one in self._broad)) / len(self._broad)

    @property
    def _pairs(self) -> list[tuple[Band, Factors]]:
        return list(zip(self.bands.bands, self.factors, strict=True))

    @property
    def _broad(self) -> list[Factors]:
        """Any two seasons look alike, so the narrowest bands say nothing of sharing."""
        broad = [one for band, one in self._pairs if band.samples >= 6 and not band.is_harmonic]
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
    """A correlation with the loadings of the bands nearby, sharing no less than `band` does."""
    pairs = [(one, weight) for one, weight in zip(bands, weights, strict=True) if weight > 0.01]
    loadings = np.hstack(
        [one.loadings * np.sqrt(weight / one.variances[:, None]) for one, weight in pairs]
    )
    shared = np.square(np.abs(loadings)).sum(axis=1)
    wanted = np.clip(1 - band.own / band.variances, shared, 4 * shared)
    loadings = loadings * np.sqrt(wanted / (shared + 1e-300))[:, None]
    return loadings @ loadings.conj().T + np.diag(1 - wanted)


def _is_unrelated(covariances: list[np.ndarray], bands: Bands) -> Mask:
    """Whether chance explains a sensor's coherence with every other, in each band and over all.

    By chance, a band's squared coherence has a beta distribution, and the bands' phases differ.
    """
    sensors, pooled, used = len(covariances[0]), np.zeros_like(covariances[0]), 0
    strongest = np.zeros(sensors)
    for covariance, band in zip(covariances, bands.bands, strict=True):
        if not band.is_harmonic:
            deviations = np.sqrt(covariance.diagonal().real)
            coherence = covariance / np.outer(deviations, deviations) - np.eye(sensors)
            pooled, used = pooled + band.samples**0.5 * coherence, used + 1
            # A weak tie that only a long record shows is of no use.
            surprise = -min(band.samples - 1, 100) * np.log1p(
                -np.square(np.abs(coherence)).max(axis=1)
            )
            strongest = np.maximum(strongest, surprise / 2)
    surprise = np.maximum(strongest, np.square(np.abs(pooled)).max(axis=1) / used / _OVERLAP)
    return np.asarray(surprise < np.log(sensors) + _CHANCE)
