"""What a fit believes at one moment, on the features' scales and for the rows that it was given."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from .blocks import absent_blocks, regression_fill
from .inputs import Array, Readings, Tile, View
from .new_samples import new_factors
from .samples import outlier_scores
from .screen import Screen
from .state import State
from .subspace import Subspace
from .view_noise import NoiseComponent, ViewNoise

LEAST_UNSURE = 0.03  # of a block fill's squared error, that is the signal's and not the noise's
CONTRADICTED = 8.0  # stds of the usual noise, between the signal and a bound


@dataclass(frozen=True, eq=False)
class Posterior:
    """Everything is computed on demand. `rows` are always indices."""

    views: list[View]
    subspace: Subspace
    noise: list[ViewNoise]
    screens: dict[int, Screen]
    noise_model: str
    atom_weights: dict[int, float]
    """Atom → its global stick weight. Empty for the baselines, which have no upper level."""
    gamma: float | None

    @classmethod
    def of(cls, state: State) -> "Posterior":
        noise = [ViewNoise.of(state, view) for view in range(len(state.views))]
        weights, gamma = {}, None
        if state.noise.model == "hdp":
            atoms, sticks = state.noise.top_level
            weights = dict(zip(atoms.tolist(), sticks.weights().tolist(), strict=True))
            gamma = sticks.concentration
        parts = state.views, state.subspace, noise, state.screens
        return cls(*parts, state.noise.model, weights, gamma)

    def loadings(self, view: int) -> Array:
        """(d, 1 + rank). The first column, for the factor of ones, holds the offsets."""
        scaling = self.views[view].scaling
        loadings = self.subspace.loadings[view].mean * scaling.output_unit[:, None]
        loadings[:, 0] += scaling.centre
        return loadings

    def signal(self, view: int, rows: Array) -> Array:
        signal = self.subspace.factors.mean[rows] @ self.loadings(view).T
        for block, columns, values, _ in self._block_fills.get(view, ()):
            inside = np.flatnonzero(np.isin(rows, block))
            signal[np.ix_(inside, columns)] = values[np.searchsorted(block, rows[inside])]
        return signal

    def signal_variance(self, view: int, rows: Array) -> Array:
        variance = self._by_tile(view, rows, lambda tile: self.subspace.variance(view, tile))
        variance *= self.views[view].scaling.output_unit ** 2
        for block, columns, _, errors in self._block_fills.get(view, ()):
            unsure = np.maximum(errors - self.noise_variance(view)[columns], LEAST_UNSURE * errors)
            variance[np.ix_(np.isin(rows, block), columns)] = unsure
        return variance

    def reading_variance(self, view: int, rows: Array, noise: Array) -> Array:
        """Of a good reading about the signal, where each feature has this noise variance."""
        variance = self.signal_variance(view, rows) + noise
        for block, columns, _, errors in self._block_fills.get(view, ()):
            variance[np.ix_(np.isin(rows, block), columns)] = errors
        return variance

    def gross_probability(self, view: int, rows: Array) -> Array:
        """The chance that each entry's noise is gross; 0 for a missing entry or a bound."""
        probability = self._by_tile(view, rows, lambda tile: self._gross(view, tile))
        return np.minimum(probability, 1.0, out=probability)

    def flagged(self, view: int) -> Array:
        """The cells that are more likely gross than not, among those without a verdict."""
        data = self.views[view]
        flagged = np.zeros(data.shape, dtype=bool)
        for tile in data.tiles:
            flagged[tile.rows, tile.columns] = self._gross(view, tile) > 0.5
        return flagged if data.verdicts is None else flagged & np.isnan(data.verdicts)

    def contradicted_bounds(self, view: int) -> Array:
        data, precision = self.views[view], self.noise[view].usual_precision
        cells = np.zeros(data.shape, dtype=bool)
        for tile in (tile for tile in data.tiles if tile.bounds):
            squares = np.square(self.subspace.residual(view, tile)) * precision[tile.columns]
            cells[tile.rows, tile.columns] = squares > CONTRADICTED**2
        cells &= data.bound_cells()
        return cells if data.verdicts is None else cells & np.isnan(data.verdicts)

    def noise_units(self, view: int) -> Array:
        """(d,): what a std of 1 in the view's mixture is for each feature."""
        return self.views[view].scaling.unit / np.sqrt(self.noise[view].feature_precision)

    def noise_variance(self, view: int) -> Array:
        """(d,), of the usual noise."""
        return self.views[view].scaling.output_unit ** 2 / self.noise[view].usual_precision

    def components(self, units: list[float]) -> list[list[NoiseComponent]]:
        """Per view, narrowest first, in these multiples. One in which nothing varies has none."""
        components = [
            noise.components(unit) if view.counts.any() else []
            for view, noise, unit in zip(self.views, self.noise, units, strict=True)
        ]
        for view, screen in self.screens.items():
            if components[view] and (flagged := self.flagged(view)).any():
                (usual,), share = components[view], float(flagged.sum() / screen.view.counts.sum())
                atom = 1 + max(part.atom for parts in components for part in parts)
                gross = NoiseComponent(usual.std * self._size_of(view, flagged), share, atom, True)
                components[view] = [replace(usual, weight=1 - share), gross]
        return components

    @cached_property
    def strengths(self) -> Array:
        """(views, rank): each factor's share of a view's variance, gross errors left out."""
        variance = self.subspace.factors.mean[:, 1:].var(axis=0)
        strengths = np.zeros((len(self.views), self.subspace.rank))
        for index, (view, noise) in enumerate(zip(self.views, self.noise, strict=True)):
            # Features with noise levels of their own may differ in unit, so they count equally.
            scaling = view.scaling
            yardstick = scaling.spread if noise.separate else scaling.typical_unit
            size = scaling.informative * (scaling.unit / yardstick) ** 2
            signal = variance * (size @ self.subspace.loadings[index].mean[:, 1:] ** 2)
            whole = signal.sum() + noise.usual_variance * (size / noise.feature_precision).sum()
            strengths[index] = signal / whole if whole else 0.0
        return strengths

    def sample_scores(self) -> Array:
        screens = self.screens
        whole = [screens[at].view if at in screens else view for at, view in enumerate(self.views)]
        return outlier_scores(self.subspace, self.weights, whole, self.noise)

    def filling_error(self, view: int) -> float:
        """The squared error of cells left out one at a time, over that of their features' means."""
        subspace, precision = self.subspace, self.noise[view].usual_precision
        errors, totals, squares, counts = np.zeros((4, len(precision)))
        for tile, weight in self.weights(view):
            used = (weight > 0.5 * precision[tile.columns]) & tile.exact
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

    def factors_of(self, readings: list[Readings]) -> Array:
        """(n, 1 + rank) for new samples, with the loadings and the noise model held fixed."""
        views = [
            View.standardise(new, old.scaling, old.dtype)
            for new, old in zip(readings, self.views, strict=True)
        ]
        return new_factors(self.subspace, self.noise, self.screens, views)

    def weights(self, view: int) -> Iterator[tuple[Tile, Array]]:
        return self.noise[view].weights(self.subspace, view, self.views[view])

    def _by_tile(self, view: int, rows: Array, result: Callable[[Tile], Array]) -> Array:
        whole = np.zeros((len(rows), self.views[view].shape[1]))
        for tile in self.views[view].tiles:
            inside = (rows >= tile.rows.start) & (rows < tile.rows.stop)
            whole[inside, tile.columns] = result(tile.of_rows(rows[inside]))
        return whole

    def _size_of(self, view: int, cells: Array) -> float:
        """The root mean square of some cells' residuals, in stds of the usual noise."""
        total, precision = 0.0, self.noise[view].usual_precision
        for tile in self.views[view].tiles:
            squares = np.square(self.subspace.residual(view, tile)) * precision[tile.columns]
            total += squares[cells[tile.rows, tile.columns]].sum()
        return float(np.sqrt(total / cells.sum()))

    def _gross(self, view: int, tile: Tile) -> Array:
        noise, floor = self.noise[view], self.views[view].scaling.floor
        if view in self.screens:
            gross = self.screens[view].probability[tile.rows, tile.columns].copy()
        elif noise.is_gross.any():
            gross = noise.expect(
                noise.is_gross, self.subspace.squared_error(view, tile, floor), tile
            )
        else:
            gross = np.zeros(tile.values.shape)
        if tile.bounds:
            gross[tile.bounds.cells] = 0.0
        return gross

    @cached_property
    def _block_fills(self) -> dict[int, list[tuple[Array, Array, Array, Array]]]:
        """By skewed view: the rows, columns, values and squared errors of each absent block."""
        fills, tables = defaultdict(list), cache(self._usable_values)
        for view, data in enumerate(self.views):
            if view in self.screens:
                data = self.screens[view].view
            elif not data.scales.bent or data.scales.turns.any():
                continue
            centre, unit = data.scaling.centre, data.scaling.unit
            for rows, columns in absent_blocks(np.isnan(data.dense())):
                values, errors = regression_fill(tables(), view, rows, columns)
                values = centre[columns] + unit[columns] * values
                errors = errors * data.scaling.output_unit[columns] ** 2
                fills[view].append((rows, columns, values, errors))
        return fills

    def _usable_values(self) -> list[Array]:
        return [
            np.where(self.flagged(view), np.nan, data.dense())
            for view, data in enumerate(self.views)
        ]
