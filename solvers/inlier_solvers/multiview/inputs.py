"""Check the user's views, standardise them, and cut them into tiles that fit the cache."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from inlier_solvers.core.densities import LOG_2PI, beyond_bound
from inlier_solvers.core.tables import strips

from .feature_scales import MIXED, Array, FeatureScales

TILE_ENTRIES = 2**16
SINGLE_PRECISION_FROM = 1_000_000  # entries
MOST_SPARSE_ENTRIES = 1_000_000_000
RIGHT, WRONG = 1, 0  # verdicts
LARGEST = 1e12  # in spreads from the median; its square must stay within single precision
UNLIKE = 20.0  # features so far from the typical one start with noise levels of their own
REACH = 0.97  # quantile of the deviations from the median


def as_table(view: Any, name: Hashable) -> Array:
    """A view as a real (n, d) array. What a sparse matrix does not store is 0."""
    if issparse(view):
        if math.prod(view.shape) > MOST_SPARSE_ENTRIES:
            raise ValueError(
                f"View {name!r} has shape {view.shape}, and a fit holds every entry, zeros too. "
                f"Keep the most variable features, up to {MOST_SPARSE_ENTRIES:,} entries."
            )
        view = view.toarray()
    try:
        if hasattr(view, "dtypes") and hasattr(
            view, "astype"
        ):  # a data frame, whose own marks for missing become NaN
            view = view.astype(float)
        elif np.ma.isMaskedArray(view):
            view = np.ma.filled(view.astype(float), np.nan)
        array = np.asarray(view)
        if array.dtype.kind not in "fiub":
            array = array.astype(float, casting="unsafe" if array.dtype == object else "same_kind")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"View {name!r} is not a table of real numbers ({error}). "
            "Leave out text columns and dates, and mark missing entries with NaN."
        ) from error
    if array.ndim != 2 or array.size == 0:
        raise ValueError(
            f"View {name!r} has shape {array.shape}; it must be (samples, features), with at least "
            "one of each. Use reshape(-1, 1) for one feature, reshape(len(view), -1) for images."
        )
    if np.isinf(array).any():
        row, column = np.argwhere(np.isinf(array))[0]
        raise ValueError(
            f"View {name!r} is infinite at row {row}, column {column}. Use NaN for a missing entry."
        )
    return array


@dataclass(frozen=True)
class Readings:
    """One view on its scales, with NaN in every cell that the fit is not to use. All are (n, d)."""

    values: Array
    scales: FeatureScales
    sides: Array | None = None
    """As in `censored`."""
    verdicts: Array | None = None

    @classmethod
    def plain(cls, values: Array) -> "Readings":
        return cls(values, FeatureScales.linear(values.shape[1]))


@dataclass(frozen=True)
class Scaling:
    """How a view's readings x are standardised: z = (x − centre) / unit. Arrays are (d,)."""

    centre: Array
    unit: Array
    spread: Array
    """Each feature's own robust spread; `unit` is this or, for like features, their median."""
    floor: Array
    """Variance that rounding alone gives z. No noise component can be narrower."""
    informative: Array
    """False for constant and empty features, which the fit treats as missing."""
    constant: Array
    mixed_units: bool

    @property
    def typical_unit(self) -> float:
        return self.typical(self.unit)

    def typical(self, sizes: Array) -> float:
        """The median over the features that vary, if any do."""
        return float(np.median(sizes[self.informative] if self.informative.any() else sizes))

    @property
    def output_unit(self) -> Array:
        return np.where(self.constant, 0.0, self.unit)

    @property
    def origin(self) -> Array:
        """Where the user's zero lies in z."""
        return np.where(self.informative, -self.centre / self.unit, 0.0)


def measure_scaling(readings: Readings, feature_noise: str, dtype: type) -> Scaling:
    """Medians and robust spreads, which no single entry can move."""
    described = [_describe(readings.values[:, strip]) for strip in strips(readings.values)]
    centre, spread, reach, off_centre, step = np.concatenate(described, axis=1)
    empty, informative = np.isnan(centre), off_centre > 0
    centre[empty] = 0.0 if empty.all() else np.median(centre[~empty])

    # A feature that mostly repeats one value has no spread, and its few others may be gross.
    known = spread[spread > 0] if (spread > 0).any() else off_centre[informative]
    typical = float(np.median(known)) if known.size else 1.0
    spread = np.where(
        spread > 0, spread, np.fmin(np.where(informative, off_centre, np.inf), typical)
    )
    # Units show in how far a feature reaches: a dark pixel has a small spread, but a full reach.
    reaches = np.log(reach[reach > 0])
    unlike = reaches.size > 0 and bool(abs(reaches - np.median(reaches)).max() > np.log(UNLIKE))
    unlike |= readings.scales.name == MIXED
    mixed_units = feature_noise == "separate" or (feature_noise == "auto" and unlike)
    unit = spread if mixed_units else np.full_like(spread, typical)

    if feature_noise == "equal" and informative.any():
        step = np.full_like(step, step[informative].min())
    floor = (np.minimum(step, spread) / unit) ** 2 / 12 + least_variance(dtype)
    return Scaling(centre, unit, spread, floor, informative, ~informative & ~empty, mixed_units)


def least_variance(dtype: type) -> float:
    """The narrowest standardised noise that this precision can resolve."""
    return 1e-6 if dtype == np.float32 else 1e-10


def _describe(columns: Array) -> Array:
    """Rows: median, spread, reach, median of the non-zero deviations, and the rounding step."""
    values = np.sort(np.ascontiguousarray(columns.T, dtype=float))  # NaN sorts last
    count = np.isfinite(values).sum(axis=1)
    centre = _sorted_median(values, 0, count)
    deviations = np.sort(np.abs(values - centre[:, None]))
    spread = 1.4826 * _sorted_median(deviations, 0, count)
    off_centre = _sorted_median(deviations, (deviations == 0).sum(axis=1), count)
    reach = deviations[np.arange(len(values)), (REACH * (count - 1)).astype(int)]
    gaps = np.diff(values)
    step = np.min(gaps, axis=1, where=gaps > 0, initial=np.inf)
    rounded = (gaps == 0).any(axis=1) & np.isfinite(step)
    return np.array([centre, spread, reach, off_centre, np.where(rounded, step, 0.0)])


def _sorted_median(values: Array, start: Array | int, stop: Array) -> Array:
    rows, last = np.arange(len(values)), values.shape[1] - 1
    lower, upper = (np.clip((start + stop - shift) // 2, 0, last) for shift in (1, 0))
    return values[rows, lower] / 2 + values[rows, upper] / 2


@dataclass(frozen=True)
class Bounds:
    """The censored cells of a tile: the truth is on one side of a limit. Arrays are by cell."""

    cells: tuple[Array, ...]
    """Their rows and columns within the tile."""
    limit: Array
    side: Array
    variance: Array
    entropy: Array
    """Both of q(truth), a truncated Gaussian whose mean stands in the tile."""

    def of_rows(self, rows: Array) -> "Bounds":
        at, cells = np.nonzero(rows[:, None] == self.cells[0])
        parts = (part[cells] for part in (self.limit, self.side, self.variance, self.entropy))
        return Bounds((at, self.cells[1][cells]), *parts)


@dataclass(frozen=True)
class Tile:
    """A rectangle of standardised values. Those that are `missing` are finite, and never used."""

    rows: Any
    """A slice, or indices."""
    columns: slice
    values: Array
    missing: Array | None
    bounds: Bounds | None = None

    def of_rows(self, rows: Array) -> "Tile":
        within = rows - self.rows.start
        missing = None if self.missing is None else self.missing[within]
        bounds = self.bounds and self.bounds.of_rows(within)
        return Tile(rows, self.columns, self.values[within], missing, bounds)

    @property
    def exact(self) -> Array:
        """The cells that are neither missing nor bounds."""
        exact = np.ones(self.values.shape, dtype=bool) if self.missing is None else ~self.missing
        if self.bounds:
            exact[self.bounds.cells] = False
        return exact

    def mapped(self, by: Array, shift: Array) -> "Tile":
        """Each feature's values, times `by` plus `shift`."""
        values = (self.values * by + shift).clip(-LARGEST, LARGEST).astype(self.values.dtype)
        if not (old := self.bounds):
            return replace(self, values=values)
        by, shift = by[old.cells[1]], shift[old.cells[1]]
        parts = old.limit * by + shift, old.side, old.variance * by**2, old.entropy + np.log(by)
        return replace(self, values=values, bounds=Bounds(old.cells, *parts))

    def with_bounds_about(self, signal: Array, std: Array) -> "Tile":
        """q(truth) of each bound, for this signal and each feature's noise."""
        if not (old := self.bounds):
            return self
        signal, std, values = signal[old.cells], std[old.cells[1]], self.values.copy()
        # Further off, q is the same to within rounding, and its entropy would cancel.
        signal = old.limit + old.side * np.maximum(old.side * (signal - old.limit), -1e3 * std)
        log_mass, mean, variance = beyond_bound(signal, std, old.limit, old.side)
        entropy = (
            log_mass + np.log(std) + (LOG_2PI + ((mean - signal) ** 2 + variance) / std**2) / 2
        )
        values[old.cells] = mean
        bounds = replace(old, variance=variance, entropy=entropy)
        return replace(self, values=values, bounds=bounds)


@dataclass(frozen=True)
class View:
    """One standardised view."""

    scaling: Scaling
    scales: FeatureScales
    tiles: list[Tile]
    shape: tuple[int, int]
    counts: Array
    """Observed entries per feature."""
    verdicts: Array | None = None
    """(n, d): the user's. Cells that are WRONG are missing from the tiles."""

    @classmethod
    def standardise(cls, readings: Readings, scaling: Scaling, dtype: type) -> "View":
        view, tiles, counts = readings.values, [], np.zeros(readings.values.shape[1])
        for rows, columns in _rectangles(*view.shape):
            with np.errstate(over="ignore"):
                values = (view[rows, columns] - scaling.centre[columns]) / scaling.unit[columns]
            missing = np.isnan(values) | ~scaling.informative[columns]
            values[missing] = 0.0
            counts[columns] += len(values) - missing.sum(axis=0)
            values = np.ascontiguousarray(values.clip(-LARGEST, LARGEST), dtype=dtype)
            tile = Tile(rows, columns, values, missing if missing.any() else None)
            if readings.sides is not None:
                sides = readings.sides[rows, columns] * ~missing
                tile = _with_bounds(tile, sides, (scaling.spread / scaling.unit)[columns])
            tiles.append(tile)
        shape = view.shape[0], view.shape[1]
        return cls(scaling, readings.scales, tiles, shape, counts, readings.verdicts)

    @property
    def has_latent_cells(self) -> bool:
        return any(tile.bounds for tile in self.tiles) or bool(self.scales.turns.any())

    @cached_property
    def log_jacobian(self) -> float:
        """What the bound gains in going from standardised values to the user's.

        An exact cell adds ln dz/dy. A bound has a probability in any unit, and adds its entropy.
        """
        scaling, total = self.scaling, -float(self.counts @ np.log(self.scaling.unit))
        for tile in self.tiles:
            if bounds := tile.bounds:
                each = bounds.entropy + np.log(scaling.unit[tile.columns])[bounds.cells[1]]
                total += each.sum(where=tile.missing is None or ~tile.missing[bounds.cells])
        return total - self._log_stretch()

    def _log_stretch(self) -> float:
        if not self.scales.bent:
            return 0.0
        total, (centre, unit) = 0.0, (self.scaling.centre, self.scaling.unit)
        for tile in self.tiles:
            z, exact = centre[tile.columns] + unit[tile.columns] * tile.values, tile.exact
            for scale, at in self.scales.bent:
                own = np.isin(np.arange(self.shape[1])[tile.columns], at)
                total -= np.log(scale.slope(scale.inverse(z[exact & own]))).sum()
        return total

    def with_scaling(self, scaling: Scaling) -> "View":
        old = self.scaling
        shift, by = (old.centre - scaling.centre) / scaling.unit, old.unit / scaling.unit
        tiles = [tile.mapped(by[tile.columns], shift[tile.columns]) for tile in self.tiles]
        return replace(self, scaling=scaling, tiles=tiles)

    def without(self, cells: Array) -> "View":
        """The same values, with these cells (a mask) missing as well."""
        tiles, counts = [], np.zeros(self.shape[1])
        for tile in self.tiles:
            missing = cells[tile.rows, tile.columns] | (tile.missing is not None and tile.missing)
            counts[tile.columns] += len(missing) - missing.sum(axis=0)
            tiles.append(replace(tile, missing=missing if missing.any() else None))
        return replace(self, tiles=tiles, counts=counts)

    def dense(self) -> Array:
        """The values, with NaN where missing."""
        values = np.empty(self.shape, self.dtype)
        for tile in self.tiles:
            missing = tile.missing is not None and tile.missing
            values[tile.rows, tile.columns] = np.where(missing, np.nan, tile.values)
        return values

    def bound_cells(self) -> Array:
        cells = np.zeros(self.shape, dtype=bool)
        for tile in self.tiles:
            if tile.bounds:
                cells[tile.rows, tile.columns][tile.bounds.cells] = True
        return cells

    def known_right(self, tile: Tile) -> Array | None:
        if self.verdicts is None:
            return None
        return self.verdicts[tile.rows, tile.columns] == RIGHT

    @property
    def dtype(self) -> Any:
        return self.tiles[0].values.dtype


def _with_bounds(tile: Tile, sides: Array, spread: Array) -> Tile:
    """Before there is a signal, a bound's truth is about its feature's centre."""
    cells = np.nonzero(sides)
    if not cells[0].size:
        return tile
    unknown = np.zeros(cells[0].size)
    tile = replace(tile, bounds=Bounds(cells, tile.values[cells], sides[cells], unknown, unknown))
    return tile.with_bounds_about(np.zeros(tile.values.shape), spread)


def _rectangles(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    across = min(width, max(256, TILE_ENTRIES // height))
    down = TILE_ENTRIES // across
    for left in range(0, width, across):
        for top in range(0, height, down):
            yield slice(top, top + down), slice(left, left + across)


def prepare(views: list[Readings], feature_noise: str) -> list[View]:
    """Standardise checked views for a fit."""
    if all(np.isnan(view.values).all() for view in views):
        raise ValueError("Every entry of every view is missing (NaN), so there is nothing to fit.")
    large = sum(view.values.size for view in views) >= SINGLE_PRECISION_FROM
    dtype = np.float32 if large else np.float64
    return [
        View.standardise(view, measure_scaling(view, feature_noise, dtype), dtype) for view in views
    ]
