"""How far an expectation may be off where the network does what it did nowhere else.

Loadings are learnt without the readings in doubt. If those are the record's only autumn, the
expectation there is an extrapolation, and its error would confirm the doubt.
"""

from typing import NamedTuple

import numpy as np

from inlier_solvers.core.arrays import Array, Floats, Index, Mask

_STRETCHES = 48
_FLAT = 100.0  # the prior variance of a sensor's mean


def stretch_means(nodes: Floats) -> Floats:
    return np.array(
        [one.mean(axis=0) for one in np.array_split(nodes, min(_STRETCHES, len(nodes)))]
    )


class Weather(NamedTuple):
    """One sensor's slow course as a Bayesian regression on those of the others."""

    covariance: Array  # between stretches
    stretches: Index  # of each reading

    @classmethod
    def without(cls, sensor: int, slow: Floats, places: Array) -> "Weather":
        """`places` are its readings' times, as shares of the record."""
        others = np.delete(slow, sensor, axis=1)
        covariance = others @ others.T / max(others.shape[1], 1) + _FLAT
        return cls(covariance, (places * len(slow)).astype(np.intp))

    def doubt(self, span: slice, is_learnt: Mask, noise: float) -> float:
        """The deviation of the regression's mean over `span` (Rasmussen and Williams, eq. 2.26).

        `noise` is the variance that the mean of a whole record's residual would have.
        """
        size = len(self.covariance)
        asked = np.bincount(self.stretches[span], minlength=size) / (span.stop - span.start)
        root = np.sqrt(np.bincount(self.stretches[is_learnt], minlength=size) / len(is_learnt))
        between = root * (self.covariance @ asked)
        seen = root[:, None] * self.covariance * root + (noise + 1e-9) * np.eye(size)
        variance = asked @ self.covariance @ asked - between @ np.linalg.solve(seen, between)
        return float(max(variance, 0)) ** 0.5
