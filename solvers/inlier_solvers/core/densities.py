"""The densities of good readings, of bounds and of outliers."""

from math import log, pi

import numpy as np
from scipy.special import erfcx, gammaln, log_ndtr

from inlier_solvers.core.arrays import Array, Codes

LOG_2PI = log(2 * pi)
WIDE = 3.0  # outliers fall over this many times the range of the readings


def normal_density(z: Array) -> Array:
    return np.exp(-(np.square(np.clip(z, -40, 40)) + LOG_2PI) / 2)


def student_t(distance: Array, freedom: float | Array, dimensions: int = 1) -> tuple[Array, Array]:
    """The log density over that of a Gaussian's peak, at this squared standard distance.

    Also the expected precision of the reading, over that of a Gaussian (Bishop 2006, 2.3.7).
    """
    half = dimensions / 2
    constant = gammaln(freedom / 2 + half) - gammaln(freedom / 2) - half * np.log(freedom / 2)
    log_density = constant - (freedom / 2 + half) * np.log1p(distance / freedom)
    return log_density, (freedom + dimensions) / (freedom + distance)


def beyond_bound(
    mean: Array, std: Array, bound: Array, side: Array | Codes
) -> tuple[Array, Array, Array]:
    """For z ~ N(mean, std²) that lies above `bound` (side 1) or below it (side −1): the log
    probability of that, and the mean and variance of z given that (Tobin 1958).
    """
    margin = side * (mean - bound) / std
    mills = (2 / pi) ** 0.5 / erfcx(-np.minimum(margin, 35) / 2**0.5)  # φ/Φ
    shrink = np.clip(1 - mills * (mills + margin), 0, 1)
    return log_ndtr(margin), mean + side * std * mills, std**2 * shrink
