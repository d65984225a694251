"""What a fit looks like at one moment, in the user's units. Everything is computed on demand."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from .blocks import absent_blocks, regression_fill
from .inputs import RIGHT, WRONG, Array, Tile, View
from .new_samples import new_factors
from .samples import outlier_scores
from .screen import Screen
from .state import State
from .subspace import Subspace
from .view_noise import NoiseComponent, ViewNoise


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`iteration`, `phase` and `elbo` are public; the rest serves the estimator and the pages."""

    iteration: int
    phase: str
    elbo: float
    update: str
    converged: bool
    atom_weights: dict[int, float] = field(repr=False)
    """Atom → its global stick weight. Empty for the baselines, which have no upper level."""
    gamma: float | None = field(repr=False)
    noise_models: list[str] = field(repr=False)
    _views: list[View] = field(repr=False)
    _subspace: Subspace = field(repr=False)
    _noise: list[ViewNoise] = field(repr=False)
    _screens: dict[int, Screen] = field(repr=False)

    @classmethod
    def of(
        cls,
        state: State,
        iteration: int,
        phase: str,
        elbo: float,
        update: str = "",
        converged: bool = False,
    ) -> "Snapshot":
        noise = [ViewNoise.of(state, view) for view in range(len(state.views))]
        weights, gamma = {}, None
        if state.noise.model == "hdp":
            atoms, sticks = state.noise.top_level
            weights = dict(zip(atoms.tolist(), sticks.weights().tolist(), strict=True))
            gamma = sticks.concentration
        models = [
            "heavy-tailed" if view in state.screens else state.noise.model
            for view in range(len(noise))
        ]
        parts = models, state.views, state.subspace, noise, state.screens
        return cls(iteration, phase, elbo, update, converged, weights, gamma, *parts)

    @property
    def rank(self) -> int:
        return self._subspace.rank

    @property
    def alpha(self) -> list[float]:
        return [noise.alpha for noise in self._noise]

    @cached_property
    def factors(self) -> Array:
        """(n, rank), centred, strongest first."""
        return self._present(self._subspace.factors.mean)

    @cached_property
    def loadings(self) -> list[Array]:
        """Per view (rank, d): the view is `factors @ loadings + means` plus noise."""
        return [
            (rows.mean[:, 1:] @ self._arrangement / self._lengths).T * view.scaling.output_unit
            for rows, view in zip(self._subspace.loadings, self._views, strict=True)
        ]

    @cached_property
    def means(self) -> list[Array]:
        return [
            view.scaling.centre + view.scaling.output_unit * (rows.mean @ self._mean_factor)
            for rows, view in zip(self._subspace.loadings, self._views, strict=True)
        ]

    @cached_property
    def factor_strengths(self) -> Array:
        """(views, rank): each factor's share of a view's variance, gross errors left out."""
        return self._strengths @ np.abs(self._arrangement)

    @cached_property
    def noise_scales(self) -> list[Array]:
        """Per view (d,): a feature's noise over the view's typical noise; 1 if they are equal."""
        return [
            units / np.median(units) if noise.separate else np.ones(len(units))
            for units, noise in zip(self._noise_units, self._noise, strict=True)
        ]

    @cached_property
    def noise_components(self) -> list[list[NoiseComponent]]:
        """Per view, narrowest first. A view in which nothing varies has none."""
        components = [
            noise.components(float(np.median(units))) if view.counts.any() else []
            for view, noise, units in zip(self._views, self._noise, self._noise_units, strict=True)
        ]
        for view, screen in self._screens.items():
            if components[view] and (flagged := screen.probability > 0.5).any():
                (usual,), share = components[view], float(flagged.sum() / screen.view.counts.sum())
                atom = 1 + max(part.atom for parts in components for part in parts)
                gross = NoiseComponent(usual.std * self._size_of(view, flagged), share, atom, True)
                components[view] = [replace(usual, weight=1 - share), gross]
        return components

    def reconstruction(self, view: int, samples: slice | Array = slice(None)) -> Array:
        fitted = self.factors[samples] @ self.loadings[view]
        fitted += self.means[view]
        wanted = np.arange(len(self.factors))[samples]
        for rows, columns, values in self._block_fills.get(view, ()):
            inside = np.flatnonzero(np.isin(wanted, rows))
            fitted[np.ix_(inside, columns)] = values[np.searchsorted(rows, wanted[inside])]
        return fitted

    def reconstruction_std(self, view: int) -> Array:
        """The posterior std of the signal, without noise."""
        data = self._views[view]
        std = np.empty(data.shape)
        for tile in data.tiles:
            std[tile.rows, tile.columns] = np.sqrt(self._subspace.variance(view, tile))
        std *= data.scaling.output_unit
        return std

    def outlier_probability(self, view: int, samples: slice | Array = slice(None)) -> Array:
        """The chance that each entry's noise is gross; 0 for a missing entry."""
        data = self._views[view]
        wanted = np.arange(data.shape[0])[samples]
        probability = np.zeros((len(wanted), data.shape[1]))
        for tile in data.tiles:
            inside = (wanted >= tile.rows.start) & (wanted < tile.rows.stop)
            probability[inside, tile.columns] = self._gross(view, tile.of_rows(wanted[inside]))
        if data.verdicts is not None:
            verdicts = data.verdicts[samples]
            probability[verdicts == RIGHT], probability[verdicts == WRONG] = 0.0, 1.0
        return np.minimum(probability, 1.0, out=probability)

    def flagged_by_model(self, view: int) -> Array:
        """The cells that are more likely gross than not, among those without a verdict."""
        data = self._views[view]
        flagged = np.zeros(data.shape, dtype=bool)
        for tile in data.tiles:
            flagged[tile.rows, tile.columns] = self._gross(view, tile) > 0.5
        return flagged if data.verdicts is None else flagged & np.isnan(data.verdicts)

    @cached_property
    def sample_outlier_score(self) -> Array:
        """(n, views), in robust stds above the view's typical sample."""
        return outlier_scores(self._subspace, self._weights, self._whole_views, self._noise)

    def filling_error(self, view: int) -> float:
        """The squared error of cells left out one at a time, over that of their features' means."""
        subspace, precision = self._subspace, self._noise[view].usual_precision
        errors, totals, squares, counts = np.zeros((4, len(precision)))
        for tile, weight in self._weights(view):
            used = weight > 0.5 * precision[tile.columns]
            residual = subspace.leave_one_out(view, tile, weight, precision)[0]
            residual, values = np.where(used, residual, 0.0), np.where(used, tile.values, 0.0)
            errors[tile.columns] += np.square(residual).sum(axis=0)
            totals[tile.columns] += values.sum(axis=0)
            squares[tile.columns] += np.square(values).sum(axis=0)
            counts[tile.columns] += used.sum(axis=0)
        variation = squares - totals**2 / np.maximum(counts, 1)
        varied = variation > 1e-9 * squares
        by_means = variation[varied] * (counts[varied] / (counts[varied] - 1)) ** 2
        return float(np.median(errors[varied] / by_means)) if varied.any() else 0.0

    def transform(self, arrays: list[Array]) -> Array:
        """The factors of new samples, with the loadings and the noise model held fixed."""
        views = [
            View.standardise(array, old.scaling, old.dtype)
            for array, old in zip(arrays, self._views, strict=True)
        ]
        return self._present(new_factors(self._subspace, self._noise, self._screens, views))

    def _weights(self, view: int) -> Iterator[tuple[Tile, Array]]:
        return self._noise[view].weights(self._subspace, view, self._views[view])

    def _size_of(self, view: int, cells: Array) -> float:
        """The root mean square of some cells' residuals, in stds of the usual noise."""
        total, precision = 0.0, self._noise[view].usual_precision
        for tile in self._views[view].tiles:
            squares = np.square(self._subspace.residual(view, tile)) * precision[tile.columns]
            total += squares[cells[tile.rows, tile.columns]].sum()
        return float(np.sqrt(total / cells.sum()))

    def _gross(self, view: int, tile: Tile) -> Array:
        if view in self._screens:
            return self._screens[view].probability[tile.rows, tile.columns]
        noise, floor = self._noise[view], self._views[view].scaling.floor
        if not noise.is_gross.any():
            return np.zeros(tile.values.shape)
        return noise.expect(noise.is_gross, self._subspace.squared_error(view, tile, floor), tile)

    @property
    def _whole_views(self) -> list[View]:
        screens = self._screens
        return [screens[at].view if at in screens else view for at, view in enumerate(self._views)]

    def _present(self, factors: Array) -> Array:
        return (factors - self._mean_factor)[:, 1:] @ self._arrangement * self._lengths

    @cached_property
    def _block_fills(self) -> dict[int, list[tuple[Array, Array, Array]]]:
        """By heavy-tailed view: the rows, columns and values of each block that it lacks."""
        fills, tables = defaultdict(list), cache(self._usable_values)
        for view, screen in self._screens.items():
            centre, unit = screen.view.scaling.centre, screen.view.scaling.unit
            for rows, columns in absent_blocks(np.isnan(screen.view.dense())):
                values = regression_fill(tables(), view, rows, columns)
                fills[view].append((rows, columns, centre[columns] + unit[columns] * values))
        return fills

    def _usable_values(self) -> list[Array]:
        return [
            np.where(self.flagged_by_model(view), np.nan, data.dense())
            for view, data in enumerate(self._views)
        ]

    @cached_property
    def _mean_factor(self) -> Array:
        return self._subspace.factors.mean.mean(axis=0)

    @cached_property
    def _noise_units(self) -> list[Array]:
        return [
            view.scaling.unit / np.sqrt(noise.feature_precision)
            for view, noise in zip(self._views, self._noise, strict=True)
        ]

    @cached_property
    def _strengths(self) -> Array:
        variance = self._subspace.factors.mean[:, 1:].var(axis=0)
        strengths = np.zeros((len(self._views), self.rank))
        for index, (view, noise) in enumerate(zip(self._views, self._noise, strict=True)):
            # Features with noise levels of their own may differ in unit, so they count equally.
            scaling = view.scaling
            yardstick = scaling.spread if noise.separate else scaling.typical_unit
            size = scaling.informative * (scaling.unit / yardstick) ** 2
            signal = variance * (size @ self._subspace.loadings[index].mean[:, 1:] ** 2)
            whole = signal.sum() + noise.usual_variance * (size / noise.feature_precision).sum()
            strengths[index] = signal / whole if whole else 0.0
        return strengths

    @cached_property
    def _lengths(self) -> Array:
        """The factors' scales. A heavy-tailed fit keeps many weak factors, which at unit variance
        would drown the strong ones in any distance between samples; so they are scaled as in PCA.
        """
        strengths = self.factor_strengths.sum(axis=0)
        if not (self._screens and strengths.any()):
            return np.ones(self.rank)
        return np.sqrt(np.maximum(strengths / strengths.max(), 1e-12))

    @cached_property
    def _arrangement(self) -> Array:
        """The signed permutation that puts strong factors first, each mostly loaded upwards."""
        lean = np.sum([(rows.mean[:, 1:] ** 3).sum(axis=0) for rows in self._subspace.loadings], 0)
        return np.diag(np.where(lean < 0, -1.0, 1.0))[:, np.argsort(-self._strengths.sum(axis=0))]
