"""What a fit looks like at one moment, in the user's units. Everything is computed on demand."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from inlier_solvers.core.formulas import Calculation

from .inputs import RIGHT, WRONG, Array
from .intake import Intake
from .posterior import Posterior
from .units import Units
from .view_noise import NoiseComponent

Samples = slice | Array
ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`iteration`, `phase`, `elbo` and `elbo_terms` are public, and so are the name of a single
    `update` and its `calculations`. The rest serves the estimator and the pages.
    """

    posterior: Posterior = field(repr=False)
    intake: Intake = field(repr=False)
    iteration: int
    phase: str
    elbo: float
    elbo_terms: dict[str, float]
    update: str = ""
    calculations: tuple[Calculation, ...] = field(default=(), repr=False)
    converged: bool = False

    @property
    def rank(self) -> int:
        return self.posterior.subspace.rank

    @property
    def alpha(self) -> list[float]:
        return [noise.alpha for noise in self.posterior.noise]

    @property
    def gamma(self) -> float | None:
        return self.posterior.gamma

    @property
    def atom_weights(self) -> dict[int, float]:
        return self.posterior.atom_weights

    @property
    def noise_models(self) -> list[str]:
        model, screens = self.posterior.noise_model, self.posterior.screens
        return ["heavy-tailed" if view in screens else model for view in range(len(self._units))]

    @cached_property
    def factors(self) -> Array:
        """(n, rank), centred, strongest first."""
        return self._present(self.posterior.subspace.factors.mean[self.intake.place])

    @cached_property
    def loadings(self) -> list[Array]:
        """Per view (rank, d): on a linear scale, the signal is `factors @ loadings + means`."""
        return [
            (self.posterior.loadings(view)[:, 1:] @ self._arrangement / self._lengths).T
            * own.stretch
            for view, own in enumerate(self._units)
        ]

    @property
    def means(self) -> list[Array]:
        return [units.mean for units in self._units]

    @cached_property
    def factor_strengths(self) -> Array:
        """(views, rank): each factor's share of a view's variance, gross errors left out."""
        return self.posterior.strengths @ np.abs(self._arrangement)

    @cached_property
    def noise_scales(self) -> list[Array]:
        """Per view (d,): a feature's noise over the view's typical noise; 1 if they are equal."""
        return [
            self._noise_units[at] / self._typical_noise[at]
            if noise.separate or view.scales.bent
            else np.ones(view.shape[1])
            for at, (view, noise) in enumerate(
                zip(self.posterior.views, self.posterior.noise, strict=True)
            )
        ]

    @cached_property
    def noise_components(self) -> list[list[NoiseComponent]]:
        return self.posterior.components(self._typical_noise)

    @cached_property
    def sample_outlier_score(self) -> Array:
        """(n, views), in robust stds above the view's typical sample."""
        return self.posterior.sample_scores()[self.intake.place]

    def reconstruction(self, view: int, samples: Samples = ALL) -> Array:
        return self._units[view].reconstruction(self.intake.place[samples])

    def reconstruction_std(self, view: int) -> Array:
        """The posterior std of the signal, without noise."""
        return self._units[view].reconstruction_std(self.intake.place)

    def noise_std(self, view: int) -> Array:
        return self._units[view].noise_std(self.intake.place)

    def residuals(self, view: int, values: Array, samples: Samples = ALL) -> Array:
        """Of these samples' values, as `noise_components` describes them. NaN for a bound."""
        rows, sides = self.intake.place[samples], self.intake.views[view].sides
        residuals = self._units[view].residuals(values, rows)
        residuals /= self.noise_scales[view]
        if sides is not None:
            residuals[sides[rows] != 0] = np.nan
        return residuals

    def outlier_probability(self, view: int, samples: Samples = ALL) -> Array:
        """The chance that each entry's noise is gross; 0 for a missing entry."""
        rows, rejected = self.intake.place[samples], self.intake.views[view].rejected
        probability = self.posterior.gross_probability(view, rows)
        if rejected is not None:
            probability[rejected[rows]] = 1.0
        # One copy of a cell that is right vouches for the others.
        if (merged := self.posterior.views[view].verdicts) is not None:
            probability[merged[rows] == RIGHT] = 0.0
        if (verdicts := self.intake.verdicts[view]) is not None:
            probability[verdicts[samples] == WRONG] = 1.0
        return probability

    def transform(self, arrays: list[Array], sides: list[Array | None]) -> Array:
        """The factors of new samples."""
        parts = zip(self.intake.views, arrays, sides, strict=True)
        readings = [view.readings_of(array, own) for view, array, own in parts]
        return self._present(self.posterior.factors_of(readings))

    def inverse_transform(self, factors: Array) -> list[Array]:
        free = factors / self._lengths @ self._arrangement.T
        whole = np.pad(free, ((0, 0), (1, 0))) + self._mean_factor
        return [units.of_factors(whole) for units in self._units]

    def _present(self, factors: Array) -> Array:
        return (factors - self._mean_factor)[:, 1:] @ self._arrangement * self._lengths

    @cached_property
    def _units(self) -> list[Units]:
        return [Units(self.posterior, *pair) for pair in enumerate(self.intake.views)]

    @cached_property
    def _mean_factor(self) -> Array:
        return self.posterior.subspace.factors.mean.mean(axis=0)

    @cached_property
    def _noise_units(self) -> list[Array]:
        return [self.posterior.noise_units(own.view) * own.stretch for own in self._units]

    @cached_property
    def _typical_noise(self) -> list[float]:
        pairs = zip(self.posterior.views, self._noise_units, strict=True)
        return [view.scaling.typical(sizes) for view, sizes in pairs]

    @cached_property
    def _lengths(self) -> Array:
        """The factors' scales. A heavy-tailed fit keeps many weak factors, which at unit variance
        would drown the strong ones in any distance between samples; so they are scaled as in PCA.
        """
        strengths = self.factor_strengths.sum(axis=0)
        if not (self.posterior.screens and strengths.any()):
            return np.ones(self.rank)
        return np.sqrt(np.maximum(strengths / strengths.max(), 1e-12))

    @cached_property
    def _arrangement(self) -> Array:
        """The signed permutation that puts strong factors first, each mostly loaded upwards."""
        loadings, strengths = self.posterior.subspace.loadings, self.posterior.strengths
        lean = np.sum([(rows.mean[:, 1:] ** 3).sum(axis=0) for rows in loadings], axis=0)
        return np.diag(np.where(lean < 0, -1.0, 1.0))[:, np.argsort(-strengths.sum(axis=0))]
