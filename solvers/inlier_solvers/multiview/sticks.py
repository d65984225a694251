"""Stick-breaking weights and their concentration."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln, digamma, gammaln

from .inputs import Array


@dataclass(frozen=True)
class Sticks:
    """q of stick-breaking weights given `counts` (eq. 18 to 23), and of their concentration.

    The concentration has the prior Gam(1, 1) and the posterior shape len(counts) + 1
    (eq. 26, 29), so its mean describes it.
    """

    counts: Array
    concentration: float = 1.0

    @cached_property
    def _beta(self) -> tuple[Array, Array]:
        later = self.counts[::-1].cumsum()[::-1] - self.counts
        return 1 + self.counts, self.concentration + later

    def log_weights(self) -> Array:
        """E ln π (eq. 47 to 52)."""
        taken, left = self._beta
        whole = digamma(taken + left)
        log_left = digamma(left) - whole
        return digamma(taken) - whole + log_left.cumsum() - log_left

    def weights(self) -> Array:
        """E π. What is short of 1 belongs to components not yet seen."""
        taken, left = self._beta
        share = taken / (taken + left)
        return share * np.concatenate([[1.0], np.cumprod(1 - share)[:-1]])

    def with_new_concentration(self) -> "Sticks":
        """Equations 25 to 30."""
        taken, left = self._beta
        rate = 1 - (digamma(left) - digamma(taken + left)).sum()
        return Sticks(self.counts, float((len(self.counts) + 1) / rate))

    @cached_property
    def bound(self) -> float:
        """E ln p(assignments, sticks, concentration) − E ln q(sticks, concentration)."""
        shape = len(self.counts) + 1
        rate = shape / self.concentration
        concentration_terms = gammaln(shape) - shape * np.log(rate) + shape - self.concentration
        return float(betaln(*self._beta).sum() + concentration_terms)
