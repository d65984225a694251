"""The factors of q in the paper's method (eq. 6): their expectations and parts of the ELBO."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, digamma, gammaln

from inlier_solvers.core.arrays import Array


class Gamma(NamedTuple):
    shape: Any
    rate: Any

    @property
    def mean(self) -> Any:
        return self.shape / self.rate  # eq. 45

    @property
    def log_mean(self) -> Any:
        return digamma(self.shape) - np.log(self.rate)  # eq. 46

    def bound(self, prior: "Gamma") -> float:
        """E ln p − E ln q."""
        return float(np.sum(self._log_density(prior) - self._log_density(self)))

    def _log_density(self, of: "Gamma") -> Any:
        constant = of.shape * np.log(of.rate) - gammaln(of.shape)
        return constant + (of.shape - 1) * self.log_mean - of.rate * self.mean


class Breaks(NamedTuple):
    """Each break of a stick is Beta(taken, left): (r, w) for π′, and (s¹, s²) for β′."""

    taken: Array
    left: Array

    @property
    def log_taken(self) -> Array:
        return digamma(self.taken) - digamma(self.taken + self.left)  # eq. 47, 50

    @property
    def log_left(self) -> Array:
        return digamma(self.left) - digamma(self.taken + self.left)  # eq. 48, 51

    @property
    def log_weights(self) -> Array:
        return self.log_taken + self.log_left.cumsum() - self.log_left  # eq. 49, 52

    @property
    def weights(self) -> Array:
        share = self.taken / (self.taken + self.left)
        return share * np.append(1.0, np.cumprod(1 - share)[:-1])

    def bound(self, concentration: Gamma) -> float:
        """E ln p − E ln q, under the prior Beta(1, concentration)."""
        terms = betaln(*self) + concentration.log_mean - (self.taken - 1) * self.log_taken
        return float(np.sum(terms + (concentration.mean - self.left) * self.log_left))


@dataclass(frozen=True)
class Normals:
    """Independent Gaussian rows: `mu` (rows, l) and `Sigma` (rows, l, l)."""

    mu: Array
    Sigma: Array

    @classmethod
    def stacked(cls, parts: list["Normals"]) -> "Normals":
        return cls(np.vstack([one.mu for one in parts]), np.vstack([one.Sigma for one in parts]))

    @property
    def outer(self) -> Array:
        return self.mu[:, :, None] * self.mu[:, None, :]

    @property
    def second_moment(self) -> Array:
        return self.outer + self.Sigma  # eq. 53, 54

    @cached_property
    def log_det(self) -> float:
        return float(np.linalg.slogdet(self.Sigma)[1].sum())

    def bound(self, precision: Gamma) -> float:
        """E ln p − E ln q, under a zero-mean prior with this precision for each column."""
        squares = (self.mu**2 + np.einsum("irr->ir", self.Sigma)).sum(axis=0)
        prior = np.sum(len(self.mu) * precision.log_mean - precision.mean * squares)
        return float(prior + self.log_det + self.mu.size) / 2
