"""How a quantity was written down: its rounding, the values that it heaps on, and its limits.

A Gaussian can shrink onto a value that repeats, and all other readings are then outliers. So each
repeated value stands for an interval, and no density there may exceed one over its width.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from inlier_solvers.core.arrays import Array, Codes, Index
from inlier_solvers.core.scales import Scale
from inlier_solvers.core.tables import column_quantiles

_RUBBISH = 0.05  # this share of the readings may be anything, and says nothing of the rest
_HABIT = 3  # visits to one value


@dataclass(frozen=True)
class Recording:
    """`resolution` is the step between neighbouring values, and every reading stands for at least
    `rounding`. The repeated `values` stand for `widths`. Readings pile up at any `floor` and
    `ceiling`, where they only say that the truth is there or beyond.
    """

    resolution: float = 0.0
    rounding: float = 0.0
    values: Array = field(default_factory=lambda: np.empty(0))
    widths: Array = field(default_factory=lambda: np.empty(0))
    floor: float = -np.inf
    ceiling: float = np.inf

    @classmethod
    def of(cls, y: Array, in_order: bool = False) -> "Recording":
        """From finite readings with no codes. If they are `in_order` of time, a run of one value
        is one visit to it, unless zero is a limit: a frozen sensor is not a coarse one.
        """
        values, counts = np.unique(y, return_counts=True)
        arrivals = y
        if in_order:
            is_an_end = min(np.mean(y < 0), np.mean(y > 0)) < _RUBBISH
            may_rest = (y == 0) & (is_an_end and _is_gradual(y, 0.0))
            arrivals = y[np.append(True, y[1:] != y[:-1]) | may_rest]
        visits = np.unique(arrivals, return_counts=True)[1]
        resolution = _resolution(values, counts, visits)
        is_tied = counts > 1
        is_rounded = counts[is_tied].sum() > len(y) / 2
        resolution = _usual_move(y, resolution) if in_order and is_rounded else resolution
        rounding = resolution * is_rounded
        widths = _heap_widths(values, visits) + resolution
        floor = _floor(values, counts, widths > 2 * resolution)
        ceiling = -_floor(-values[::-1], counts[::-1], widths[::-1] > 2 * resolution)
        floor = floor if not in_order or _is_gradual(y, floor) else -np.inf
        ceiling = ceiling if not in_order or _is_gradual(y, ceiling) else np.inf
        return cls(resolution, rounding, values[is_tied], widths[is_tied], floor, ceiling)

    def width_at(self, y: Array) -> Array:
        """Of the interval that each reading stands for; 0 if it is exact."""
        if len(self.values) == 0:
            return np.zeros(np.shape(y))
        at = np.searchsorted(self.values, y).clip(max=len(self.values) - 1)
        return np.where(self.values[at] == y, self.widths[at], self.rounding)

    def as_bounds(self, y: Array, scale: Scale) -> tuple[Array, Codes]:
        """The readings, and their sides as in `censored`. One at a limit is a bound, half a step
        inside that limit. On the square-root and log scales, zero is always a limit.
        """
        if scale.turn:
            return y, np.zeros(np.shape(y), dtype=np.int8)
        is_low = (y == self.floor) | (y == scale.lowest)
        sides = (y == self.ceiling).astype(np.int8) - is_low
        return y - sides * self.resolution / 2, sides

    def mean(self, scale: Scale, centre: Array, std: Array) -> Array:
        """Of the readings, for z ~ N(centre, std²). Any beyond a limit is written as the limit."""
        if scale.turn:
            return scale.inverse(centre)
        floor, step, std = max(self.floor, scale.lowest), self.resolution, std + 1e-300
        if (np.isfinite(self.floor) and floor == self.floor) or floor in self.values:
            mean = floor + _steps_above(scale, centre, std, floor, step, self.rounding)
        else:
            mean = scale.mean(centre, std)
        if np.isfinite(self.ceiling):
            mean = mean - scale.excess(centre, std, self.ceiling)
        return mean


def natural_limits(good: Array) -> tuple[float, float]:
    """A quantity that rests at or near zero, and never passes it, stays on its side."""
    if len(good) == 0:
        return -np.inf, np.inf
    floor, ceiling = natural_limits_of_columns(good[:, None])
    return float(floor[0]), float(ceiling[0])


def natural_limits_of_columns(good: Array) -> tuple[Array, Array]:
    low, near_low, near_high, high = column_quantiles(good, [0, 0.02, 0.98, 1])
    floor = np.where((low >= 0) & (near_low <= 0.15 * high), 0.0, -np.inf)
    return floor, np.where((low < high) & (high <= 0) & (near_high >= 0.15 * low), 0.0, np.inf)


def _steps_above(
    scale: Scale, centre: Array, std: Array, floor: float, step: float, rounding: float
) -> Array:
    """E(y − floor), where all within half a step of the floor is written as the floor."""
    edge = np.array(floor + step / 2)
    blur = rounding * scale.slope(edge) / (2 * np.pi) ** 0.5  # as in the likelihood
    with np.errstate(over="ignore"):
        leaves = ndtr((centre - scale.forward(edge)) / np.hypot(std, blur))
        return step * leaves + scale.excess(centre, std, floor + step)


def _resolution(values: Array, counts: Index, visits: Index) -> float:
    """The usual gap between the values that recur, or else between all.

    If nearly all the readings are one value, the others may be wild, and only digits can tell.
    """
    is_other = np.arange(len(values)) != counts.argmax()
    if counts[is_other].sum() < _RUBBISH * counts.sum() or visits[is_other].sum() <= _HABIT:
        return _last_digit(values)
    is_habit = visits >= _HABIT
    if is_habit.sum() > 1 and visits[is_habit & is_other].sum() > visits[is_other].sum() / 4:
        values, visits = values[is_habit], visits[is_habit]
    gaps, weights = np.diff(values), np.square(np.minimum(visits[1:], visits[:-1]))
    return float(np.quantile(gaps, 0.3, weights=weights, method="inverted_cdf"))


def _usual_move(y: Array, resolution: float) -> float:
    """A count of ticks, turned into other units, jitters in its last digit about a coarse step."""
    moves = np.abs(np.diff(y))
    moves = moves[moves > 0]
    large = moves[moves > 8 * resolution]
    if len(large) < 20:
        return resolution
    step = float(np.median(large))
    return step if np.mean(np.abs(moves - step) < 0.1 * step) > 0.4 else resolution


def _last_digit(values: Array) -> float:
    """The largest of 1, 0.5, 0.1, 0.05 and so on that divides every value."""
    size = float(np.abs(values).max()) or 1.0
    for step in np.outer(10.0 ** -np.arange(300), [1, 0.5]).ravel():
        if step < 1e-6 * size or (step < 2 * size and _divides(step, values)):
            break
    return max(float(step), 1e-6 * size)


def _divides(step: float, values: Array) -> bool:
    return bool(np.allclose(values / step, np.rint(values / step), rtol=0, atol=1e-6))


def _heap_widths(values: Array, visits: Index) -> Array:
    """How far each value's interval must reach past its nearest neighbour, to hold as many other
    readings as share the value, or most of all the others.
    """
    readings, ends = np.repeat(values, visits), np.cumsum(visits)
    most = 0.75 * (len(readings) - visits) - _RUBBISH * len(readings)
    reaches, widths = np.minimum(visits - 1, most).astype(int), np.zeros(len(values))
    beside = np.pad(visits, 1)
    for i in np.flatnonzero(reaches > np.maximum(4 * (beside[:-2] + beside[2:]), _HABIT)):
        below, above = readings[: ends[i] - visits[i]], readings[ends[i] :]
        near = np.concatenate([below[-reaches[i] :], above[: reaches[i]]])
        distances = np.sort(np.abs(near - values[i]))
        widths[i] = distances[reaches[i] - 1] - distances[0]
    return widths


def _floor(values: Array, counts: Index, is_heaped: np.ndarray) -> float:
    """A heap that the readings come close to from above, with only stray ones below it."""
    below = np.cumsum(counts) - counts
    is_low = below < 2 * _RUBBISH * (counts.sum() - counts)
    candidates = np.flatnonzero((is_heaped & is_low)[:-2])
    if len(candidates) == 0:
        return -np.inf
    at = candidates[counts[candidates].argmax()]
    gap, inside = values[at + 1] - values[at], np.repeat(values[at + 1 :], counts[at + 1 :])
    is_approached = gap < (np.quantile(inside, 0.9) - values[at]) / 3
    is_end = below[at] == 0 or counts[at] > 3 * below[at]
    is_end &= at == 0 or values[at] - values[at - 1] > 3 * gap
    return float(values[at]) if is_approached and is_end else -np.inf


def _is_gradual(y: Array, limit: float) -> bool:
    """A series reaches a true limit by its usual moves. A dead sensor drops there."""
    moves, is_at = np.abs(np.diff(y)), y == limit
    crossing, free = moves[is_at[1:] != is_at[:-1]], moves[~is_at[1:] & ~is_at[:-1]]
    if len(crossing) == 0 or len(free) == 0:
        return True
    return bool(np.median(crossing) <= 4 * np.quantile(free, 0.95))
