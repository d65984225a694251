"""One Gaussian scale mixture on a histogram: what both noise posteriors are made of."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, xlogy

from inlier_solvers.lowrank.relevance import VAGUE_SHAPE, gamma_evidence

from .errors import Histogram
from .inputs import Array
from .sticks import Sticks

# f0. So small that the prior is flat in ln ξ whatever the unit: views need no common scale.
PRECISION_RATE = 1e-100


def atom_moments(count: Array, total: Array, least: Array | float = 0.0) -> tuple[Array, Array]:
    """E ξ and E ln ξ of atoms that hold these entries and squared errors (eq. 15, 16, 45, 46).

    q(ξ) is the best Gamma among those whose variance 1 / E ξ is `least` or more.
    """
    shape = VAGUE_SHAPE + count / 2
    rate = np.maximum(PRECISION_RATE + total / 2, shape * least)
    return shape / rate, digamma(shape) - np.log(rate)


def atom_bound(count: Array, total: Array, least: Array | float = 0.0) -> float:
    """E ln p(errors, ξ | Z, C) − E ln q(ξ)."""
    shape = VAGUE_SHAPE + count / 2
    padded = np.maximum(total, 2 * (shape * least - PRECISION_RATE))
    evidence = gamma_evidence(VAGUE_SHAPE, PRECISION_RATE, count, padded)
    evidence += float((shape * (padded - total) / (2 * PRECISION_RATE + padded)).sum())
    return evidence - 0.5 * np.log(2 * np.pi) * float(count.sum())


def responsibilities(level: Array, precision: Array, squared: Array) -> Array:
    """ρ (components, errors), with level = E ln π + E ln ξ / 2 (eq. 10, 11)."""
    log_odds = np.multiply.outer(-0.5 * precision, squared)
    log_odds += level[:, None]
    log_odds -= log_odds.max(axis=0)
    odds = np.exp(np.maximum(log_odds, -600, out=log_odds), out=log_odds)  # no slow subnormals
    odds /= odds.sum(axis=0)
    return odds


@dataclass(frozen=True)
class Mixture:
    """q(Z), q(π) and q(α) of one group of views."""

    responsibility: Array
    """(components, bins)."""
    sticks: Sticks
    total: Array
    """Each component's sum of squared errors."""
    entropy: float

    @classmethod
    def of(cls, responsibility: Array, histogram: Histogram, concentration: float) -> "Mixture":
        sticks = Sticks(responsibility @ histogram.count, concentration).with_new_concentration()
        entropy = -float(xlogy(responsibility, responsibility).sum(axis=0) @ histogram.count)
        return cls(responsibility, sticks, responsibility @ histogram.total, entropy)

    @classmethod
    def around(cls, variances: Array, histogram: Histogram) -> "Mixture":
        """A start: equally likely components of the given variances."""
        shares = responsibilities(-0.5 * np.log(variances), 1 / variances, histogram.mean)
        return cls.of(shares, histogram, 1.0)

    @property
    def count(self) -> Array:
        return self.sticks.counts


def starting_variances(histogram: Histogram, count: int) -> Array:
    """Evenly spaced in the logarithm over the bulk of the errors, and one for anything beyond."""
    low, high, largest = histogram.quantiles([0.3, 0.995, 1.0])
    variances = np.geomspace(low, high, count)
    return np.append(variances, largest) if largest > 100 * high else variances
