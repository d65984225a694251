"""A noise level per feature, for tables whose columns differ in unit or in quality.

Feature i's noise precision is ω_i times its view's mixture. The paper has ω = 1 throughout.
"""

from dataclasses import dataclass

import numpy as np

from inlier_solvers.lowrank.relevance import gamma_evidence

from .inputs import Array, View

PRIOR_SHAPE = 1.0


@dataclass(frozen=True)
class FeatureNoise:
    """E ω of one view, in standardised units, and what ω adds to the bound."""

    precision: Array
    bound: float
    separate: bool

    @classmethod
    def equal(cls, view: View) -> "FeatureNoise":
        """The same noise for all features in the user's units."""
        precision = (view.scaling.unit / view.scaling.typical_unit) ** 2
        return cls(precision, 0.5 * float(view.counts @ np.log(precision)), separate=False)

    @classmethod
    def fitted(
        cls, view: View, totals: Array, earlier: Array, keep_scale: bool = False
    ) -> "FeatureNoise":
        """q(ω_i) = Gam(1 + n_i / 2, rate + totals_i / 2), with totals_i = Σ_j E ξ_ij E e_ij².

        A priori a feature's noise is proportional to its spread, and the prior's rate is the best
        one for the `earlier` precisions. `keep_scale` gives the best q of their geometric mean.
        """
        relative = (view.scaling.spread / view.scaling.unit) ** 2
        varies = view.scaling.informative | ~view.scaling.informative.any()
        shape = PRIOR_SHAPE + view.counts / 2
        rate = PRIOR_SHAPE / np.mean(earlier * relative, where=varies)
        precision = shape / (rate * relative + totals / 2)
        bound = gamma_evidence(PRIOR_SHAPE, rate, view.counts, totals / relative)
        bound += 0.5 * (precision @ totals - view.counts @ np.log(relative))
        log_scale = np.average(np.log(earlier / precision), weights=shape) if keep_scale else 0.0
        bound += shape.sum() * log_scale - np.expm1(log_scale) * rate * (relative @ precision)
        return cls(precision * np.exp(log_scale), float(bound), separate=True)

    @classmethod
    def like_spreads(cls, view: View) -> "FeatureNoise":
        precision = (view.scaling.unit / view.scaling.spread) ** 2
        return cls.fitted(view, view.counts / precision, precision)
