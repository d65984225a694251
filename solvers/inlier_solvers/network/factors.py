"""Factor analysis that finds its rank: covariance = W Wᴴ + diag(own), real or complex.

In units of the sensors' own deviations, noise alone gives eigenvalues up to (1 + √(sensors / n))².
A direction below that edge is dropped, as a relevance prior drops it (Nakajima et al. 2013). One
above it is shrunk by how far its eigenvector can be trusted (Donoho, Gavish and Johnstone 2018).
"""

from typing import NamedTuple

import numpy as np

from inlier_solvers.core.arrays import Array, Mask

MOST_FACTORS = 40
_SPARE = 6  # directions that are followed beyond the rank
_LEAST_OWN = 1e-4  # of a sensor's variance


class Factors(NamedTuple):
    loadings: np.ndarray  # (sensors, rank), orthogonal in units of the own deviations
    own: Array
    strengths: Array  # of each factor, in those units
    basis: np.ndarray  # to start the next fit from

    @property
    def rank(self) -> int:
        return len(self.strengths)

    @property
    def variances(self) -> Array:
        return self.own + np.square(np.abs(self.loadings)).sum(axis=1)

    @property
    def removed(self) -> np.ndarray:
        """U, such that the precision is diag(1 / own) − U Uᴴ (Woodbury)."""
        return self.loadings / self.own[:, None] / np.sqrt(1 + self.strengths)

    @property
    def precisions(self) -> Array:
        """The precision's diagonal."""
        return 1 / self.own - np.square(np.abs(self.removed)).sum(axis=1)

    def unexplained(self, is_read: Mask) -> Array:
        """For real loadings: the variance of each sensor's shared part at each time, given the
        other sensors that are read then.
        """
        sensors, rank = self.loadings.shape
        outer = (self.loadings[:, :, None] * self.loadings[:, None]).reshape(sensors, rank**2)
        variance = np.zeros(is_read.shape)
        for start in range(0, len(is_read) if rank else 0, 4096):
            weights = is_read[start : start + 4096] / self.own
            posterior = np.linalg.inv(np.eye(rank) + (weights @ outer).reshape(-1, rank, rank))
            given_all = posterior.reshape(-1, rank**2) @ outer.T
            variance[start : start + 4096] = given_all / np.maximum(1 - given_all * weights, 1e-9)
        return variance


def fit_factors(
    covariance: np.ndarray, count: float, start: Factors | None = None, most: int = MOST_FACTORS
) -> Factors:
    """From `count` samples. Each sweep is a step of subspace iteration, then the own variances."""
    sensors, variances = len(covariance), covariance.diagonal().real
    most, ratio = min(most, sensors - 1), sensors / count
    # The edge, and twice the scale of its Tracy-Widom fluctuations (Johnstone 2001).
    edge = (1 + ratio**0.5) ** 2 + 2 * (1 + ratio**0.5) ** (4 / 3) / count**0.5 / sensors ** (1 / 6)
    own = variances / 2 if start is None else start.own / start.variances * variances
    width = min(sensors, (10 if start is None else start.rank) + _SPARE)
    basis = np.random.default_rng(0).standard_normal((sensors, width)).astype(covariance.dtype)
    if start is not None:
        kept = min(width, start.basis.shape[1])
        basis[:, :kept] = start.basis[:, :kept]
    for _ in range(8 if start is None else 4):
        deviations = np.sqrt(own)
        whitened = covariance / deviations / deviations[:, None]
        if width < sensors:
            basis = np.linalg.qr(whitened @ basis)[0]
            values, turn = np.linalg.eigh(basis.conj().T @ whitened @ basis)
            basis = basis @ turn[:, ::-1]
        else:
            values, turn = np.linalg.eigh(whitened)
            basis = turn[:, ::-1]
        values = values[::-1][:most]
        values = values[values > edge]
        directions = basis[:, : len(values)]
        explained = own * (np.square(np.abs(directions)) @ (values - 1))
        left = np.maximum(variances - explained, 0) * count / max(count - len(values), 1)
        fitted, own = own, left + _LEAST_OWN * variances + 2 * own / max(count, 4)
    middle = values + 1 - ratio
    spikes = (middle + np.sqrt(middle**2 - 4 * values)) / 2 - 1
    strengths = spikes * (1 - ratio / spikes**2) / (1 + ratio / spikes)
    loadings = directions * np.sqrt(strengths * fitted[:, None])
    strengths, turn = np.linalg.eigh(loadings.conj().T @ (loadings / own[:, None]))
    return Factors((loadings @ turn)[:, ::-1], own, strengths[::-1], basis)
