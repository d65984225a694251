"""Tell a feature's own heavy tails from gross errors.

Each feature's residuals follow a Student-t with a scale of its own, and with degrees of freedom of
its own on either side of its median. A share of the view's cells is gross instead: uniform as far
as the feature's residuals reach. Scales and degrees of freedom are chosen from a grid by their
likelihood, which on a histogram of the residuals is one matrix product for all features.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from inlier_solvers.core.densities import LOG_2PI, student_t

from .inputs import LARGEST, Array

DEGREES = np.array([1.5, 3.0, 6.0, 30.0])
LOG_PRIOR = -8.0 / DEGREES  # a heavy tail needs the support of more than a few cells
NARROWEST, WIDEST = 10.0, 1e4  # limits on how far gross errors reach, in scales
BINS_PER_OCTAVE, OCTAVES = 3, 17
STARTING_RATE, RATE_STEPS = 0.02, 6
LEAST_RATE = 2e-3  # so that rare errors on one side, such as spikes, are still expected
TYPICAL = 0.1  # quantile over the features: errors that nearly all features have are not skew
BATCH = 1024  # features
CACHED_CELLS = 2**15


@dataclass(frozen=True)
class Tails:
    """The distribution of one view's residuals. Arrays are (d,), and `degrees` is (2, d)."""

    centre: Array
    scale: Array
    degrees: Array
    """Below the centre, and above it."""
    width: Array
    rate: float
    """The prior probability that a cell is gross."""

    @classmethod
    def fitted(cls, residuals: Array, least_scale: Array) -> "Tails":
        """Fit to (n, d) residuals, with NaN for missing cells."""
        centre = column_medians(residuals)
        offsets = residuals - centre
        usual = np.maximum(column_medians(np.abs(offsets)), least_scale)
        offsets[np.abs(offsets) > WIDEST * usual] = np.nan  # would hide the feature's other errors
        reach = np.maximum(np.fmax.reduce(np.abs(offsets), axis=0, initial=0.0), usual)
        counts, sizes = _histograms(offsets / reach.astype(offsets.dtype))
        totals, rate = counts.sum(axis=(0, 2)), STARTING_RATE
        for step in range(RATE_STEPS + 1):
            # The rate is one number, so a sample of the features settles it.
            some = slice(None, None, 1 if step == RATE_STEPS else 1 + len(reach) // BATCH)
            scale, degrees, gross = _best_on_grid(
                counts[:, some], sizes, (least_scale / reach)[some], rate
            )
            if step < RATE_STEPS:
                rate = _gross_rate(gross, totals[some])
        width = np.maximum(1.0, NARROWEST * scale)
        return cls(centre, scale * reach, degrees, width * reach, rate)

    def scaled(self, by: Array) -> "Tails":
        return replace(self, centre=by * self.centre, scale=by * self.scale, width=by * self.width)

    def gross_probability(self, residuals: Array) -> Array:
        """The chance that each residual is a gross error; 0 for NaN."""
        log_gross = logit(self.rate) - np.log(2 * self.width)
        at_centre = log_gross - _log_student(0.0, self.scale, self.degrees)
        sides = np.array([at_centre, (self.degrees + 1) / 2, self.scale * np.sqrt(self.degrees)])
        probability, sides = np.empty(residuals.shape, np.float32), sides.astype(residuals.dtype)
        for rows in _row_batches(residuals):
            offsets = residuals[rows] - self.centre.astype(residuals.dtype)
            log_odds, power, unit = np.where(offsets > 0, sides[:, 1, None], sides[:, 0, None])
            log_odds += power * np.log1p(np.square(np.minimum(np.abs(offsets) / unit, LARGEST)))
            probability[rows] = np.fmax(1 / (1 + np.exp(-log_odds)), 0.0)
        return probability


def column_medians(values: Array) -> Array:
    """Medians that skip NaN; 0 for a column of nothing else."""
    ordered, count = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    middle = np.take_along_axis(ordered, np.array([(count - 1) // 2, count // 2]), axis=0)
    return np.nan_to_num(middle.mean(axis=0))


def _log_student(x: Array | float, scale: Array, degrees: Array) -> Array:
    return student_t(np.square(x / scale), degrees)[0] - np.log(scale) - LOG_2PI / 2


def _histograms(offsets: Array) -> tuple[Array, Array]:
    """Counts (sides, d, bins) of offsets within ±1 by their logarithm, and each bin's size."""
    d, unseen = offsets.shape[1], BINS_PER_OCTAVE * OCTAVES + 1  # the bin of NaN
    slots = np.empty(offsets.shape, np.intp)
    for rows in _row_batches(offsets):
        depth = -np.log2(np.maximum(np.abs(offsets[rows]), 2.0**-OCTAVES))
        slots[rows] = np.fmin(np.rint(BINS_PER_OCTAVE * depth), unseen)
        slots[rows] += ((offsets[rows] > 0) * d + np.arange(d)) * (unseen + 1)
    counts = np.bincount(slots.ravel(), minlength=2 * d * (unseen + 1)).reshape(2, d, -1)
    size = np.flatnonzero(counts[..., :unseen].any(axis=(0, 1))).max(initial=0) + 1
    return counts[..., :size].astype(float), 2.0 ** (-np.arange(size) / BINS_PER_OCTAVE)


def _row_batches(table: Array) -> Iterator[slice]:
    step = max(1, CACHED_CELLS // table.shape[1])
    return (slice(start, start + step) for start in range(0, len(table), step))


def _best_on_grid(
    counts: Array, sizes: Array, least_scale: Array, rate: float
) -> tuple[Array, Array, Array]:
    """Each feature's likeliest scale and degrees of freedom, and its gross cells on each side."""
    scales = sizes[sizes >= least_scale.min() / 2, None]
    usual = np.log1p(-rate) + _log_student(sizes, scales, DEGREES[:, None, None])
    gross = np.log(rate / (2 * np.maximum(1.0, NARROWEST * scales)))
    log_density = np.logaddexp(usual, gross)  # (degrees, scales, bins)
    best_scale, best_degrees = np.empty(len(least_scale), int), np.empty(counts.shape[:2], int)
    for start in range(0, len(least_scale), BATCH):
        batch = slice(start, start + BATCH)
        fits = np.tensordot(counts[:, batch], log_density, axes=(2, 2))
        fits += LOG_PRIOR[:, None]
        allowed = least_scale[batch, None] <= scales.T
        chosen = np.where(allowed, fits.max(axis=2).sum(axis=0), -np.inf).argmax(axis=1)
        best_scale[batch] = chosen
        best_degrees[:, batch] = fits[:, np.arange(len(chosen)), :, chosen].argmax(axis=2).T
    shares = np.exp(gross - log_density)[best_degrees, best_scale]
    return scales[best_scale, 0], DEGREES[best_degrees], (shares * counts).sum(axis=2)


def _gross_rate(gross: Array, totals: Array) -> float:
    """Twice the share on the rarer side, or the share that nearly every feature has.

    A skewed feature adds to one side alone, so it cannot raise the rate by itself.
    """
    both_sides = 2 * gross.sum(axis=1).min() / max(totals.sum(), 1)
    shares = gross.sum(axis=0)[totals > 0] / totals[totals > 0]
    everywhere = np.quantile(shares, TYPICAL) if shares.size else 0.0
    return float(np.clip(max(both_sides, everywhere), LEAST_RATE, 0.5))
