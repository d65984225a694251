"""What is known of each reading before the sensors are compared."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from inlier_solvers.core.arrays import Array, Codes, Floats, Index, Mask
from inlier_solvers.core.codes import bulk, find_codes
from inlier_solvers.core.recording import Recording, natural_limits
from inlier_solvers.core.scales import LINEAR, named_scale, nearest_turn
from inlier_solvers.core.statements import checked_range
from inlier_solvers.core.tables import column_quantiles
from inlier_solvers.network.grid import Grid
from inlier_solvers.network.repeats import stuck_probability
from inlier_solvers.network.table import Table, refuse
from inlier_solvers.network.warps import Warp, likeliest_warp

FEWEST_READINGS = 5
_NEAR_ZERO = 0.003  # of the largest readings
_FARTHEST, _STEEPEST = 20.0, 20.0  # spreads, and the slope of a warp
_LARGEST = 1e6  # spreads from the centre; squares of more would swamp every sum


@dataclass(frozen=True)
class Readings:
    """The table in order of time. `z` is warped and standardised, and NaN where the model is not
    to look: at no reading, one that is invalid or stuck, or a sensor with next to none.
    """

    table: Table
    order: Index
    grid: Grid
    y: Array
    z: Array
    is_invalid: Mask  # a code, out of range, or wrong by verdict
    is_confirmed: Mask
    is_at_rest: Mask  # at a limit of its quantity or sensor
    is_wild: Mask  # far from all else that its sensor reads: too risky to learn from
    stuck: Floats
    sides: Codes
    warps: dict[Any, Warp]
    centres: Array
    spreads: Array
    resolutions: Array  # in z
    limits: Array  # (2, sensors), which no result leaves

    @classmethod
    def of(
        cls, table: Table, scale: Any, valid_range: Any, verdicts: Array | None, sides: Codes | None
    ) -> "Readings":
        order = np.argsort(table.times, kind="stable")
        y = table.values[order]
        day = table.clock.natural_periods[0] if table.clock else None
        grid = Grid.of(table.times[order], ~np.isnan(y), day)
        sides = np.zeros(y.shape, dtype=np.int8) if sides is None else sides[order]
        stated = np.broadcast_to(np.nan, y.shape) if verdicts is None else verdicts[order]
        is_confirmed = (stated == 1) & np.isfinite(y)

        limits = np.empty((2, y.shape[1]))
        for name, one in table.per_quantity(valid_range, "valid_range", None).items():
            limits[:, table.quantities[name]] = np.array(checked_range(one))[:, None]
        is_invalid = np.isinf(y) | (y < limits[0]) | (y > limits[1]) | (stated == 0)
        is_invalid = (is_invalid | _codes(y, table)) & ~is_confirmed & ~np.isnan(y)
        good = np.where(is_invalid, np.nan, y)
        if valid_range is not None and not ((y >= limits[0]) & (y <= limits[1])).any():
            refuse("valid_range", valid_range, "hold some of the readings")

        may_rest, resolutions = _rests(good, limits)
        stuck = stuck_probability(good, may_rest | (sides != 0) | is_confirmed)
        good[stuck > 0.5] = np.nan
        good[:, np.count_nonzero(~np.isnan(good), axis=0) < FEWEST_READINGS] = np.nan
        is_wild = _wild(good, may_rest) & ~is_confirmed
        tame = np.where(is_wild, np.nan, good)

        warps, z = {}, np.empty(y.shape)
        for name, one in table.per_quantity(scale, "scale", "auto").items():
            columns = table.quantities[name]
            warp = warps[name] = _warp(one, tame[:, columns], grid)
            z[:, columns] = warp.forward(good[:, columns])
            resolutions[columns] *= warp.slope(np.nan_to_num(_quantile(tame[:, columns], 0.5)))
            _narrow(limits, columns, tame[:, columns], warp)
        centres, spreads = _location(np.where(is_wild, np.nan, z), may_rest, resolutions)
        z = np.clip((z - centres) / spreads, -_LARGEST, _LARGEST)
        known = is_invalid, is_confirmed, may_rest | (sides != 0), is_wild, stuck, sides
        units = warps, centres, spreads, resolutions / spreads, limits
        return cls(table, order, grid, y, z, *known, *units)

    @property
    def is_usable(self) -> Mask:
        return np.asarray(~np.isnan(self.z).all(axis=0))

    @property
    def is_logger_frozen(self) -> Mask:
        """At each row: whether three or more sensors are stuck, and hardly any other moves."""
        stuck, read = (
            (self.stuck > 0.5).sum(axis=1),
            (~np.isnan(self.y) & ~self.is_at_rest).sum(axis=1),
        )
        return np.asarray((stuck >= 3) & (stuck >= 0.8 * read))

    def rewound(self, expected: Array) -> "Readings":
        """With each angle in the turn that is nearest to what is expected of it."""
        z = self.z
        for name, columns in self.table.quantities.items():
            if turn := self.warps[name].scale.turn:
                z = z.copy()
                z[:, columns] = nearest_turn(
                    z[:, columns], expected[:, columns], turn / self.spreads[columns]
                )
        return replace(self, z=z)

    def unwarped(self, z: Array) -> Array:
        """In the readings' units, with no regard to limits or to an angle's turn."""
        y = z * self.spreads + self.centres
        for name, columns in self.table.quantities.items():
            y[:, columns] = self.warps[name].inverse(y[:, columns])
        return y

    def linearised(self, sensor: int, z: Array, expected: Array) -> tuple[Array, Array]:
        """`expected` without its warp, and the warp's slope from there to `z`.

        A sensor's bias is in the readings' units, whatever the scale of its noise. Here those units
        are chosen so that the slope is 1 at the sensor's centre.
        """
        name = next(name for name, columns in self.table.quantities.items() if sensor in columns)
        warp, spread, centre = self.warps[name], self.spreads[sensor], self.centres[sensor]
        if np.isinf(warp.knee):
            return expected, np.ones(len(z))
        z = np.where(np.abs(z - expected) < 1e-3, expected + 1e-3, z)
        middle = warp.inverse(np.array([centre]))
        read, right = (
            (warp.inverse(centre + spread * one.clip(max=_FARTHEST)) - middle)
            * warp.slope(middle)
            / spread
            for one in (z, expected)
        )
        return right, 1 / np.clip((read - right) / (z - expected), 1 / _STEEPEST, _STEEPEST)

    def restored(self, z: Array) -> Array:
        """As a sensor would write it."""
        y = self.unwarped(z)
        for name, columns in self.table.quantities.items():
            if self.warps[name].scale.turn:
                y[:, columns] = self.warps[name].scale.inverse(y[:, columns])
        return np.where(self.is_usable, np.clip(y, *self.limits), np.nan)

    def restored_std(self, z: Array, variance: Array) -> Array:
        """The root mean square distance from `restored(z)`, by Gauss-Hermite quadrature."""
        centre, reach = self.unwarped(z), np.sqrt(3 * variance)
        squares = sum(np.square(self.unwarped(z + side * reach) - centre) for side in (-1, 1))
        return np.where(self.is_usable, np.sqrt(squares / 6), np.nan)

    def log_jacobian(self) -> float:
        total, is_seen = 0.0, ~np.isnan(self.z)
        for name, columns in self.table.quantities.items():
            total += np.log(self.warps[name].slope(self.y[:, columns][is_seen[:, columns]])).sum()
        return float(total - is_seen.sum(axis=0) @ np.log(self.spreads))

    def unsorted(self, rows: np.ndarray) -> np.ndarray:
        """Back in the order of the user's rows."""
        return rows if (np.diff(self.order) == 1).all() else rows[np.argsort(self.order)]


def _codes(y: Array, table: Table) -> Mask:
    """A code shows in one sensor's readings, or in those of all the quantity's sensors."""
    is_code = np.zeros(y.shape, dtype=bool)
    for columns in table.quantities.values():
        sample = y[:: 1 + y.size // 500_000, columns]
        sample = sample[np.isfinite(sample)]
        shared = find_codes(sample) if len(sample) else sample
        for at in columns:
            finite = y[np.isfinite(y[:, at]), at]
            if len(finite):
                is_code[:, at] = np.isin(y[:, at], np.append(shared, find_codes(finite)))
    return is_code


def _rests(good: Array, limits: Array) -> tuple[Mask, Array]:
    """Which readings are at a limit of their quantity or sensor, and each sensor's resolution."""
    may_rest, resolutions = (good == limits[0]) | (good == limits[1]), np.zeros(good.shape[1])
    for at, column in enumerate(good.T):
        finite = column[~np.isnan(column)]
        if len(finite):
            recording = Recording.of(finite, in_order=True)
            low, high = np.quantile(finite[finite != 0] if finite.any() else finite, [0.15, 0.98])
            may_rest[:, at] |= (column == recording.floor) | (column == recording.ceiling)
            if np.mean(finite == 0) > 0.5 or 0.0 in natural_limits(finite[finite != 0]):
                may_rest[:, at] |= column == 0
            if -_NEAR_ZERO * high < low < 0.3 * high:  # as of water at its freezing point
                may_rest[:, at] |= np.abs(column) < _NEAR_ZERO * high
            resolutions[at] = recording.rounding
    return may_rest, resolutions


def _wild(good: Array, may_rest: Mask) -> Mask:
    """Outside its sensor's bulk, or far from its running median, and several times further out than
    most of the sensors in service are at that time.
    """
    is_far, is_sudden = np.zeros((2, *good.shape), dtype=bool)
    distances, misses = np.full((2, *good.shape), np.nan, dtype=np.float32)
    for at, column in enumerate(good.T):
        rows = np.flatnonzero(~np.isnan(column))
        if len(rows):
            y = column[rows]
            is_lively = ~may_rest[rows, at] | may_rest[rows, at].all()
            distance, smooth = np.abs(y - np.median(y)), median_filter(y, 7, mode="mirror")
            miss, spread = (
                np.abs(y - smooth),
                np.median(distance[is_lively]) or distance.mean() or 1.0,
            )
            usual = max(
                np.median(np.abs(np.diff(smooth))), np.median(miss[miss > 0]) if miss.any() else 0
            )
            is_far[rows, at], is_sudden[rows, at] = ~bulk(y), miss > max(4 * usual, spread)
            for table, size in ((distances, distance), (misses, miss)):
                table[rows[0] : rows[-1] + 1, at] = 0
                table[rows, at] = np.minimum(size / spread, _LARGEST)
    for is_odd, sizes, ratio in ((is_far, distances, 8), (is_sudden, misses, 3)):
        rows = np.flatnonzero(is_odd.any(axis=1))
        is_odd[rows] &= sizes[rows] > ratio * column_quantiles(sizes[rows].T, [0.5]).T
    return is_far | is_sudden


def _warp(name: Any, tame: Array, grid: Grid) -> Warp:
    finite = tame[~np.isnan(tame)]
    scale = named_scale(name, finite)
    if scale and np.count_nonzero(finite < scale.lowest) > len(finite) / 4:
        refuse("scale", name, "suit the readings, of which many are negative")
    if scale is None and len(finite):
        return likeliest_warp(tame, grid)
    return Warp.of(scale or LINEAR, finite)


def _narrow(limits: Array, columns: Index, tame: Array, warp: Warp) -> None:
    """To one side of zero, for each sensor that keeps to it."""
    for at, column in zip(columns, tame.T, strict=True):
        finite = column[~np.isnan(column)]
        low, high = (-np.inf, np.inf) if warp.scale.turn else natural_limits(finite)
        low = max(low, warp.scale.lowest)
        limits[:, at] = np.clip([low, high], *limits[:, at])


def _location(z: Array, may_rest: Mask, resolutions: Array) -> tuple[Array, Array]:
    """The median of each sensor's readings, and a standard deviation that the farthest do not set.

    Readings at rest are left out, if there are others.
    """
    is_left_out = may_rest & ((~np.isnan(z) & ~may_rest).sum(axis=0) >= FEWEST_READINGS)
    quantiles = _quantile(np.where(is_left_out, np.nan, z), [0.05, 0.25, 0.5, 0.75, 0.95])
    low, lower, centres, upper, high = np.nan_to_num(quantiles)
    spreads = np.minimum((high - low) / 3.3, np.where(upper > lower, 1.5 * (upper - lower), np.inf))
    spreads = np.maximum(spreads, resolutions)
    return centres, np.where(spreads > 0, spreads, 1.0)


def _quantile(table: Array, shares: Any) -> Array:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty columns
        return np.nanquantile(table, shares, axis=0)
