"""A multi-view snapshot without its data: small enough to keep one for every iteration."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from inlier_solvers.multiview.snapshot import Snapshot
from inlier_solvers.multiview.view_noise import NoiseComponent


@dataclass(frozen=True, eq=False)
class Sketch:
    """For pictures only. It holds half-precision factors, and leaves out the signal's own doubt."""

    factors: np.ndarray
    loadings: list[np.ndarray]
    means: list[np.ndarray]
    components: list[list[NoiseComponent]]

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return cls(
            snapshot.factors.astype(np.float16),
            [loadings.astype(np.float16) for loadings in snapshot.loadings],
            [means.astype(np.float32) for means in snapshot.means],
            snapshot.noise_components,
        )

    def signal(
        self, view: int, samples: int | slice = slice(None), features: int | slice = slice(None)
    ) -> np.ndarray:
        factors = self.factors[samples].astype(np.float32)
        return factors @ self.loadings[view][:, features] + self.means[view][features]

    def outlier_probability(self, view: int, residuals: np.ndarray) -> np.ndarray:
        """Bayes' rule over the view's noise components; 0 where a residual is missing."""
        components = self.components[view]
        if not any(component.gross for component in components):
            return np.zeros(residuals.shape)
        scores = [np.log(c.weight / c.std) - 0.5 * (residuals / c.std) ** 2 for c in components]
        return np.nan_to_num(softmax(scores, axis=0)[[c.gross for c in components]].sum(axis=0))
