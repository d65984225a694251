"""The signal X = R L: its posterior, updates and share of the bound (eq. 3, 31 to 44).

Column 0 of the factors is fixed at 1, so column 0 of the loadings holds the features' offsets.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from inlier_solvers.lowrank.gaussians import Gaussians, from_natural, multiplicity, positions
from inlier_solvers.lowrank.relevance import VAGUE_SHAPE, gamma_evidence

from .inputs import Array, Tile, View

RELEVANCE_RATE = 1e-8  # b0 and d0, for standardised data
LEAST_KEPT = 1e-5  # of 1 − leverage, against rounding

Weights = Callable[[int], Iterable[tuple[Tile, Array]]]
"""Gives a view's tiles, each with its entries' expected noise precision (0 where missing)."""


@dataclass(frozen=True)
class Subspace:
    """q(R), q(L), and the sums of squares from which q(τ) and q(λ) were last updated."""

    factors: Gaussians
    loadings: tuple[Gaussians, ...]
    origins: tuple[Array, ...]
    """The offsets' prior mean: the user's zero, so that centred data pays nothing for them."""
    relevance_totals: Array
    """(views + 1, 1 + rank): a row per view for λ, and a last row for τ."""

    @classmethod
    def at_medians(cls, views: list[View]) -> "Subspace":
        """Rank 0."""
        n, dtype = views[0].shape[0], views[0].dtype
        loadings = tuple(
            Gaussians(np.zeros((d, 1)), np.full((d, 1), 1 / n, dtype), -d * np.log(n))
            for d in (view.shape[1] for view in views)
        )
        origins = tuple(view.scaling.origin for view in views)
        return cls(no_factors(n, 0, dtype), loadings, origins, np.empty(0)).with_new_relevance()

    @classmethod
    def under(
        cls,
        relevance: Array,
        factors: Gaussians,
        loadings: tuple[Gaussians, ...],
        origins: tuple[Array, ...],
    ) -> "Subspace":
        """With these values of E λ and E τ."""
        shape = VAGUE_SHAPE + np.array([[len(rows.mean)] for rows in (*loadings, factors)]) / 2
        return cls(factors, loadings, origins, 2 * (shape / relevance - RELEVANCE_RATE))

    def restarted(self, index: int, view: View) -> "Subspace":
        """One view, newly standardised, has loadings of zero under a prior of unit variance."""
        old, totals = self.loadings[index], self.relevance_totals.copy()
        rows = Gaussians(np.zeros_like(old.mean), np.zeros_like(old.covariance), np.nan)
        totals[index] = len(old.mean)
        totals[index, 0] += np.square(view.scaling.origin).sum()
        return replace(
            self,
            loadings=(*self.loadings[:index], rows, *self.loadings[index + 1 :]),
            origins=(*self.origins[:index], view.scaling.origin, *self.origins[index + 1 :]),
            relevance_totals=totals,
        )

    @property
    def rank(self) -> int:
        return self.factors.size - 1

    @cached_property
    def lengths(self) -> Array:
        """Each view's width, then the number of samples."""
        return np.array([len(rows.mean) for rows in (*self.loadings, self.factors)], dtype=float)

    @cached_property
    def grams(self) -> Array:
        """E[L'L] of each view about its prior mean, then E[R'R] (eq. 55, 56)."""
        grams = []
        for rows, origin in zip((*self.loadings, self.factors), (*self.origins, 0.0), strict=True):
            mean = rows.mean.copy()
            mean[:, 0] -= origin
            grams.append(mean.T @ mean + rows.total_covariance)
        return np.array(grams)

    @cached_property
    def relevance(self) -> Array:
        """E λ of each view, then E τ."""
        shape = VAGUE_SHAPE + self.lengths[:, None] / 2
        return shape / (RELEVANCE_RATE + self.relevance_totals / 2)

    def with_new_relevance(self) -> "Subspace":
        """Equations 39 to 44."""
        return replace(self, relevance_totals=np.einsum("vii->vi", self.grams))

    def with_new_loadings(self, weights: Weights) -> "Subspace":
        """Equations 32 to 34."""
        factors, loadings = self.factors, []
        for view, old in enumerate(self.loadings):
            precision, shift = np.zeros_like(old.covariance), np.zeros_like(old.mean)
            for tile, weight in weights(view):
                precision[tile.columns] += weight.T @ factors.second_moment(tile.rows)
                mean = factors.mean[tile.rows].astype(weight.dtype)
                shift[tile.columns] += (weight * tile.values).T @ mean
            shift[:, 0] += self.relevance[view, 0] * self.origins[view]
            loadings.append(from_natural(precision, self.relevance[view], shift))
        return replace(self, loadings=tuple(loadings))

    def with_new_factors(self, weights: Weights) -> "Subspace":
        return replace(self, factors=self.infer_factors(weights, len(self.factors.mean)))

    def infer_factors(self, weights: Weights, n: int) -> Gaussians:
        """q(R) for n samples (eq. 35 to 37)."""
        precision, shift = self.factor_evidence(weights, n, range(len(self.loadings)))
        free = from_natural(precision, self.relevance[-1, 1:], shift)
        del precision
        covariance = np.pad(free.covariance, ((0, 0), (self.factors.size, 0)))
        return Gaussians(np.column_stack([np.ones(n), free.mean]), covariance, free.log_det)

    def factor_evidence(
        self, weights: Weights, n: int, views: Iterable[int]
    ) -> tuple[Array, Array]:
        """What some views say of the free factors: packed precisions, and precision @ mean."""
        size, old = self.factors.size, self.factors.covariance
        precision, shift = np.zeros((n, old.shape[1]), old.dtype), np.zeros((n, size))
        for view in views:
            loadings = self.loadings[view]
            for tile, weight in weights(view):
                precision[tile.rows] += weight @ loadings.second_moment(tile.columns)
                mean = loadings.mean[tile.columns].astype(weight.dtype)
                shift[tile.rows] += (weight * tile.values) @ mean
        shift -= precision[:, :size]  # the offsets' part of the data
        return precision[:, size:], shift[:, 1:]

    def residual(self, view: int, tile: Tile) -> Array:
        dtype = tile.values.dtype
        factors, loadings = self.factors.mean[tile.rows], self.loadings[view].mean[tile.columns]
        fitted = factors.astype(dtype) @ loadings.T.astype(dtype)
        return np.subtract(tile.values, fitted, out=fitted)

    def variance(self, view: int, tile: Tile) -> Array:
        """Var(r·l) = tr(Cov r E[ll']) + E r' Cov l E r."""
        factors, loadings, twice = self.factors, self.loadings[view], multiplicity(self.rank + 1)
        variance = (factors.covariance[tile.rows] * twice) @ loadings.second_moment(tile.columns).T
        variance += (factors.outer(tile.rows) * twice) @ loadings.covariance[tile.columns].T
        return np.abs(variance, out=variance)

    def leave_one_out(
        self, view: int, tile: Tile, weight: Array, precision: Array
    ) -> tuple[Array, Array]:
        """Each entry's residual had it been left out, and its variance over that of the noise.

        The sample's factors and the feature's loadings are each a weighted regression, in which
        the entry has the leverage h = weight · x' Cov x. Leaving it out divides by 1 − h.
        """
        factors, loadings, twice = self.factors, self.loadings[view], multiplicity(self.rank + 1)
        residual, inflation = self.residual(view, tile), np.ones_like(tile.values)
        for variance in (
            np.abs((factors.covariance[tile.rows] * twice) @ loadings.outer(tile.columns).T),
            np.abs((factors.outer(tile.rows) * twice) @ loadings.covariance[tile.columns].T),
        ):
            kept = np.maximum(1 - weight * variance, LEAST_KEPT)
            residual /= kept
            inflation *= 1 + precision[tile.columns] * variance / kept
        return residual, inflation

    def squared_error(self, view: int, tile: Tile, floor: Array) -> Array:
        """E (x − r·l)²: equation 57, as a sum of positive terms that cannot cancel."""
        squared = self.residual(view, tile)
        squared *= squared
        squared += self.variance(view, tile)
        squared += floor[tile.columns].astype(squared.dtype)
        if tile.bounds:
            squared[tile.bounds.cells] += tile.bounds.variance
        return squared

    @cached_property
    def bound(self) -> float:
        """E ln p(L, R, λ, τ) − E ln q(L, R, λ, τ)."""
        is_random = np.ones(self.relevance_totals.shape, dtype=bool)
        is_random[-1, 0] = False
        counts = np.broadcast_to(self.lengths[:, None], is_random.shape)[is_random]
        totals = self.relevance_totals[is_random]
        since_update = np.einsum("vii->vi", self.grams)[is_random] - totals
        log_det = sum(rows.log_det for rows in (*self.loadings, self.factors))
        return gamma_evidence(VAGUE_SHAPE, RELEVANCE_RATE, counts, totals) + 0.5 * float(
            counts.sum() + log_det - self.relevance[is_random] @ since_update
        )


def no_factors(n: int, rank: int, dtype: type, variance: Array | float = 1.0) -> Gaussians:
    """The factors of n samples of which nothing is known yet."""
    mean = np.zeros((n, rank + 1))
    mean[:, 0] = 1.0
    covariance: Array = np.zeros((n, (rank + 1) * (rank + 2) // 2), dtype)
    covariance[:, positions(rank + 1).diagonal()[1:]] = variance
    return Gaussians(mean, covariance, n * float(np.log(variance * np.ones(rank)).sum()))
