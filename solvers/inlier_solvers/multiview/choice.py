"""Whether the paper's mixture describes a view, or only passes off its real extremes as errors.

The likelihood cannot decide this: it is highest when a spike on the zeros of a sparse count makes
every other value an outlier. So the cells that the mixture flags are examined instead.
"""

from dataclasses import dataclass

import numpy as np

from .errors import Histogram
from .inputs import Array
from .state import State
from .view_noise import ViewNoise

FEW_FEATURES = 30
KURTOSIS_SLACK = 1.0  # about the 3 of a Gaussian
FAR = 10.0  # stds of the usual noise
EVEN = 2.0  # χ² per feature of the counts of flags
LEAST_OF_EACH_SIGN = 0.4
FEWER_EDGES = 0.5  # than flags scattered within their samples would have
FAILED = 1 / 3  # of a sample's cells
TIED, SEVERAL = 0.5, 3


def mixture_holds(state: State, index: int) -> bool:
    """True if the flags look like errors: clear of a Gaussian bulk, random, or in patches.

    A real tail is none of these. It runs on from the bulk, on one side or in some features.
    """
    view, separate = state.views[index], state.features[index].separate
    if separate and view.scaling.informative.sum() < FEW_FEATURES:
        return False  # a few unlike features have no reason to share one shape of noise
    flags = _Flags.of(state, index)
    gaussian = abs(flags.usual_kurtosis - 3) < KURTOSIS_SLACK
    if not flags.per_feature.any():
        return gaussian
    if flags.are_far and flags.form_patches():
        return True
    if flags.leave_only_ties():
        return False
    if gaussian and (flags.are_far or flags.fill_samples()):
        return True
    return not separate and flags.fall_at_random()


@dataclass(frozen=True)
class _Flags:
    """Counts of the cells that a view's mixture calls gross."""

    observed: Array
    per_feature: Array
    per_sample: Array
    at_median: Array
    """Per feature, the other cells that equal its median."""
    upward: int
    beside_another: int
    are_far: bool
    usual_kurtosis: float

    @classmethod
    def of(cls, state: State, index: int) -> "_Flags":
        view, errors, noise = state.views[index], state.errors[index], ViewNoise.of(state, index)
        bins, precision = errors.histogram, noise.usual_precision
        is_gross = noise.is_gross @ noise.shares(bins.mean / errors.unit) > 0.5
        per_sample, (per_feature, at_median) = np.zeros(view.shape[0]), np.zeros((2, view.shape[1]))
        upward, beside, counted, second, fourth = 0, 0, 0, 1e-100, 0.0
        for tile, kind in errors.spread_out(view, np.where(is_gross, -1, 1)):
            flagged, usual, residual = kind < 0, kind > 0, state.subspace.residual(index, tile)
            if (right := view.known_right(tile)) is not None:
                usual &= ~right
            if tile.bounds:
                usual[tile.bounds.cells] = False
            counted += int(usual.sum())
            per_sample[tile.rows] += flagged.sum(axis=1)
            per_feature[tile.columns] += flagged.sum(axis=0)
            at_median[tile.columns] += (usual & (tile.values == 0)).sum(axis=0)
            upward += int((flagged & (residual > 0)).sum())
            beside += int((flagged[:, 1:] & flagged[:, :-1]).sum())
            squares = np.square(residual * usual) * precision[tile.columns]
            second, fourth = second + squares.sum(), fourth + np.square(squares).sum()
        gross = Histogram(bins.count[is_gross], bins.total[is_gross] / errors.unit)
        far = is_gross.any() and gross.quantiles([0.5])[0] > FAR**2 * noise.usual_variance
        kurtosis = float(counted * fourth / second**2)
        counts = view.counts, per_feature, per_sample, at_median, upward, beside
        return cls(*counts, bool(far), kurtosis)

    def leave_only_ties(self) -> bool:
        """Whether some feature's "usual noise" is one repeated value."""
        tied = self.at_median > TIED * (self.observed - self.per_feature)
        return bool(np.any(tied & (self.per_feature >= SEVERAL)))

    def fill_samples(self) -> bool:
        """Whether most are in failed samples, which says nothing of the features' tails."""
        failed = self.per_sample > FAILED * np.count_nonzero(self.observed)
        return bool(2 * self.per_sample[failed].sum() > self.per_sample.sum())

    def fall_at_random(self) -> bool:
        """Evenly over the features, and on both sides."""
        total, seen = self.per_feature.sum(), self.observed > 0
        rate = total / self.observed.sum()
        expected = rate * self.observed[seen]
        even = np.mean((self.per_feature[seen] - expected) ** 2 / expected) < EVEN * (1 - rate)
        return bool(even and min(self.upward, total - self.upward) > LEAST_OF_EACH_SIGN * total)

    def form_patches(self) -> bool:
        """Whether they cover runs of neighbouring features, as an occluder does."""
        by_chance = self.per_sample @ (1 - self.per_sample / np.count_nonzero(self.observed))
        return bool(self.per_sample.sum() - self.beside_another < FEWER_EDGES * by_chance)
