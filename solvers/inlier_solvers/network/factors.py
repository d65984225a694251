"""Factor analysis that finds its rank: covariance = W Wᴴ + diag(own), real or complex.

In units of the sensors' own deviations, noise alone gives eigenvalues up to (1 + √(sensors / n))².
A direction below that edge is dropped, as a relevance prior drops it (Nakajima et al. 2013). One
above it is shrunk by how far its eigenvector can be trusted (Donoho, Gavish and Johnstone 2018).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from inlier_solvers.core.arrays import Array, Floats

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

    def coherence(self) -> Array:
        """The squared correlation of each sensor with each of the others."""
        loadings = self.loadings / np.sqrt(self.variances[:, None])
        return np.square(np.abs(loadings @ loadings.conj().T)) * (1 - np.eye(len(loadings)))

    def coupling(self) -> Array:
        """The size of their partial correlation: how far an error in one shows in the other."""
        removed = self.removed / np.sqrt(self.precisions[:, None])
        return np.abs(removed @ removed.conj().T) * (1 - np.eye(len(removed)))

    def unexplained(self, weights: Floats) -> Array:
        """For real loadings: the variance of each sensor's shared part at each time, given the
        other sensors' readings then, whose precisions are scaled by `weights`.
        """
        variance = np.zeros(weights.shape)
        for rows, covariance in self._covariances(weights):
            given_all = covariance.reshape(len(covariance), -1) @ self._outer.T
            variance[rows] = given_all / np.maximum(1 - given_all * weights[rows] / self.own, 1e-9)
        return variance

    def scores(self, centred: Array, weights: Floats) -> tuple[Array, Array]:
        """The factors' mean at each time, and each sensor's shared part given the other sensors."""
        means, shared = np.zeros((len(centred), self.rank)), np.zeros(centred.shape)
        for rows, covariance in self._covariances(weights):
            precisions = weights[rows] / self.own
            means[rows] = np.einsum(
                "tij,tj->ti", covariance, centred[rows] * precisions @ self.loadings
            )
            leverage = covariance.reshape(len(covariance), -1) @ self._outer.T * precisions
            fitted = means[rows] @ self.loadings.T
            shared[rows] = (fitted - leverage * centred[rows]) / np.maximum(1 - leverage, 1e-9)
        return means, shared

    @property
    def _outer(self) -> Array:
        return np.einsum("ni,nj->nij", self.loadings, self.loadings).reshape(len(self.own), -1)

    def _covariances(self, weights: Floats) -> Iterator[tuple[slice, Floats]]:
        """Of the factors at each time, some thousand times at once."""
        for start in range(0, len(weights) if self.rank else 0, 4096):
            rows = slice(start, start + 4096)
            precision = (weights[rows] / self.own @ self._outer).reshape(-1, self.rank, self.rank)
            yield rows, np.linalg.inv(np.eye(self.rank) + precision)


def noise_edge(sensors: int, count: float) -> float:
    """The edge, and twice the scale of its Tracy-Widom fluctuations (Johnstone 2001)."""
    root = 1 + (sensors / count) ** 0.5
    return float(root**2 + 2 * root ** (4 / 3) / count**0.5 / sensors ** (1 / 6))


def fit_factors(
    covariance: np.ndarray, count: float, start: Factors | None = None, most: int = MOST_FACTORS
) -> Factors:
    """From `count` samples. Each sweep is a step of subspace iteration, then the own variances."""
    sensors, variances = len(covariance), covariance.diagonal().real
    most, ratio = min(most, sensors - 1), sensors / count
    edge = noise_edge(sensors, count)
    if start is None:  # what a regression on all the others leaves (Jöreskog 1967)
        ridged = covariance + np.diag(variances) * min(ratio, 1) / 10
        own = np.minimum(1 / np.linalg.inv(ridged).diagonal().real / max(1 - ratio, 0.2), variances)
    else:
        own = start.own / start.variances * variances
    width = min(sensors, (10 if start is None else start.rank) + _SPARE)
    is_followed = start is not None and start.basis.shape[1] >= width - _SPARE // 2
    basis = start.basis[:, :width] if start and is_followed else np.eye(sensors)
    for sweep in range(8 if start is None else 5):
        deviations = np.sqrt(own)
        whitened = covariance / deviations / deviations[:, None]
        if basis.shape[1] < sensors:
            basis = np.linalg.qr(whitened @ basis)[0]
            values, turn = np.linalg.eigh(basis.conj().T @ whitened @ basis)
            basis = basis @ turn[:, ::-1]
        else:
            values, turn = np.linalg.eigh(whitened)
            basis = turn[:, ::-1][:, :width]
        values = values[::-1][: min(most, width)]
        # A factor that is left out inflates the own variances, and so hides itself. The first
        # sweeps therefore admit too many.
        # What one sensor holds alone is no factor, so the others' part must pass the edge too.
        by_others = (values - 1) * (1 - np.square(np.abs(basis[:, : len(values)])).max(axis=0))
        least = edge if sweep > 1 else edge**0.5
        is_real = (values > least) & (by_others > (least - 1) / 4)
        values, directions = values[is_real], basis[:, np.flatnonzero(is_real)]
        explained = own * (np.square(np.abs(directions)) @ (values - 1))
        left = np.maximum(variances - explained, 0) * count / max(count - len(values), 1)
        fitted, own = own, left + _LEAST_OWN * variances + 2 * own / max(count, 4)
    middle = values + 1 - ratio
    spikes = (middle + np.sqrt(middle**2 - 4 * values)) / 2 - 1
    strengths = spikes * (1 - ratio / spikes**2) / (1 + ratio / spikes)
    loadings = directions * np.sqrt(strengths * fitted[:, None])
    strengths, turn = np.linalg.eigh(loadings.conj().T @ (loadings / own[:, None]))
    return Factors((loadings @ turn)[:, ::-1], own, strengths[::-1], basis)
