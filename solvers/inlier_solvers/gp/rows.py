"""The data as a fit sees it: scaled, with what is known of each reading."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from inlier_solvers.core.arrays import Array, Codes, Index, Mask
from inlier_solvers.core.densities import WIDE
from inlier_solvers.core.scales import nearest_turn
from inlier_solvers.gp.scaling import LARGEST_VALUE, Scaling

# A row's regime. Only ordinary rows enter the mixture. A code, or a row that the user calls wrong,
# is no reading. An empty end of the range of x holds outliers alone. The fault chain sets the rest.
ORDINARY, NO_READING, EMPTY_END, SPIKE, FAULT, STUCK = range(6)
_IMPOSSIBLE = -200.0  # a log density
_FARTHEST_RIGHT = 20  # half ranges of the other readings, from their middle


@dataclass(frozen=True)
class Rows:
    """Every array has one entry for each row. Densities are per scaled unit.

    Where `sides` is not 0, Y is a bound, and its "density" is a probability.
    """

    scaling: Scaling
    index: Index  # in the user's data
    X: Array  # (n, d), scaled
    y: Array  # (n, D), in the user's units
    y_err: Array
    censored: Codes  # as the user gave it
    confirmed: Mask  # the user says that it is right
    regime: Codes
    level: Array  # a rough value of the curve, which the noise may follow
    Y: Array  # (n, D), scaled
    sides: Codes
    known_variance: Array  # from stated errors and rounding
    log_jacobian: Array  # takes a log density to the user's units
    log_reach: Array  # (n, D), of how many times the outliers' range it takes to reach y

    @classmethod
    def of(
        cls, scaling: Scaling, X: Array, y: Array, y_err: Any = None, censored: Any = None
    ) -> "Rows":
        """From arrays in the user's units."""
        y, zeros = np.asarray(y, dtype=float).reshape(len(y), -1), np.zeros(len(y))
        y_err = zeros if y_err is None else y_err
        censored = zeros.astype(np.int8) if censored is None else censored
        regime = (NO_READING * ~(scaling.is_reading(y) | (censored != 0))).astype(np.int8)
        given = np.arange(len(y)), scaling.inputs(X), y, y_err, censored, zeros > 0, regime, zeros
        return cls(scaling, *given, **_scaled(scaling, y, y_err, censored))

    def with_scaling(self, scaling: Scaling) -> "Rows":
        return replace(self, scaling=scaling, **_scaled(scaling, self.y, self.y_err, self.censored))

    def with_verdicts(self, verdicts: Array) -> "Rows":
        """A right reading beyond any curve's reach stays out, or it would spoil the whole fit."""
        is_right = verdicts == 1
        is_far = (self.log_reach.max(axis=1) > np.log(_FARTHEST_RIGHT)) | ~self.is_on_scale
        regime = np.where(is_right, ORDINARY, self.regime)
        regime[(verdicts == 0) | (is_right & is_far)] = NO_READING
        return replace(self, regime=regime.astype(np.int8), confirmed=is_right)

    def at_level(self, mean: Array) -> "Rows":
        return replace(self, level=mean[:, 0])

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, chosen: Index | Mask) -> "Rows":
        return Rows(self.scaling, *(getattr(self, one.name)[chosen] for one in fields(self)[1:]))

    @cached_property
    def excluded(self) -> Mask:
        return self.regime != ORDINARY

    @cached_property
    def empty(self) -> Index:
        return np.flatnonzero(self.regime == EMPTY_END)

    @cached_property
    def bounds(self) -> Index:
        return np.flatnonzero(self.sides)

    @property
    def is_on_scale(self) -> Mask:
        return np.abs(self.Y).max(axis=1) < LARGEST_VALUE

    @property
    def is_in_range(self) -> Mask:
        """Within one range of the middle of the readings."""
        return (self.log_reach.max(axis=1) <= np.log(2)) & self.is_on_scale

    @property
    def unwrapped(self) -> Array:
        """Y, with an angle moved by whole turns to follow its mean direction along one input."""
        turn = self.scaling.turn
        if turn is None or self.X.shape[1] > 1:
            return self.Y
        direction = np.angle(uniform_filter1d(np.exp(2j * np.pi * self.Y / turn), 7, axis=0))
        path = np.unwrap(direction, axis=0) / (2 * np.pi)
        return nearest_turn(self.Y, (path - np.rint(np.median(path, axis=0))) * turn, turn)

    @cached_property
    def support(self) -> tuple[float, float]:
        """The range of the first input between any empty ends."""
        if not len(self.empty):
            return -np.inf, np.inf
        x, inside = self.X[self.empty, 0], self.X[self.regime != EMPTY_END, 0]
        low, high = inside.min(), inside.max()
        below, above = x[x < low].max(initial=-np.inf), x[x > high].min(initial=np.inf)
        return (low + below) / 2, (high + above) / 2

    def with_support(self, low: float, high: float) -> "Rows":
        """With empty ends beyond these values of the first input, and no labels of the chain."""
        x, is_open = self.X[:, 0], self.regime != NO_READING
        is_empty = ((x < low) | (x > high)) & ~self.confirmed
        regime = np.where(is_open, EMPTY_END * is_empty, NO_READING)
        return replace(self, regime=regime.astype(np.int8))

    @cached_property
    def log_narrow(self) -> Array:
        """The paper's −log a. For a reading beyond the range, a stretches to reach it."""
        return self._log_uniform(0.0)

    @cached_property
    def log_rubbish(self) -> Array:
        """Of a whole stretch of outliers. It must not win for being flat alone, so it gives up
        what it would gain over a Gaussian if it took all the readings.
        """
        if self.scaling.outliers is not None:
            return self.log_narrow
        return self.log_narrow - self.scaling.flatness

    @cached_property
    def log_wide(self) -> Array:
        return self._log_uniform(np.log(WIDE))

    @cached_property
    def fixed_terms(self) -> float:
        """The part of the sum over the readings that no update changes."""
        return float(self.log_jacobian @ (self.regime != NO_READING)) - self.scaling.scale.cost

    def sorted(self) -> "Rows":
        """In an order that ignores the file's, and shows no trend among equal inputs."""
        order = np.argsort(self.X[:, 0], kind="stable")
        if (np.diff(self.X[order, 0]) == 0).any():
            order = np.lexsort((*self.y.T, *self.X.T[::-1]))
            shuffle = np.random.default_rng(0).random(len(order))
            order = order[np.lexsort((shuffle, self.X[order, 0]))]
        return self[order]

    @cached_property
    def _log_stated(self) -> Array:
        """Never quite impossible, so that a wild value outside its support cannot ruin the fit."""
        given = self.scaling.outliers
        with np.errstate(all="ignore"):
            logs = (getattr(given, "logpdf", None) or given.logpmf)(self.y)
            logs = np.reshape(logs, (len(self), -1)).sum(axis=1) - self.log_jacobian
            if len(at := self.bounds):
                y = self.y[at, 0]
                logs[at] = np.where(self.sides[at] < 0, given.logcdf(y), given.logsf(y))
        return np.fmax(logs, _IMPOSSIBLE)

    def _log_uniform(self, log_width: float) -> Array:
        if self.scaling.outliers is not None:
            return self._log_stated
        stretch = np.maximum(self.log_reach, log_width).sum(axis=1)
        return -np.log(self.scaling.y_range).sum() - stretch - self.log_jacobian


def _scaled(scaling: Scaling, y: Array, y_err: Array, censored: Codes) -> dict[str, Any]:
    """A rounded reading gets the variance that holds its density to one over its width."""
    values, sides, widths = y, censored, np.zeros(len(y))
    if recording := scaling.recording:
        at_limit, limit_sides = recording.as_bounds(y[:, 0], scaling.scale)
        values = np.where(censored, y[:, 0], at_limit)[:, None]
        sides = np.where(censored, censored, limit_sides)
        widths = np.maximum(recording.width_at(y[:, 0]), recording.resolution * (sides != 0))
    per_unit = scaling.scale.slope(values) / scaling.y_scale
    log_jacobian = np.log(per_unit).sum(axis=1)
    if recording and sides.any():  # a limit is as blurred as the readings beside it
        blur = np.where(sides, recording.rounding * (censored == 0), widths)
    else:
        blur = widths * (sides == 0)
    if sides.any():
        widths = np.where(censored, scaling.y_range[0] / WIDE, widths)
        log_jacobian[sides != 0] = -np.log(widths[sides != 0])
    with np.errstate(over="ignore"):
        known_std = np.hypot(y_err, blur / np.sqrt(2 * np.pi)) * per_unit[:, 0]
    distance = np.abs(y - scaling.y_middle) + scaling.y_range * 1e-9
    log_reach = np.log(distance) - np.log(scaling.y_range / 2)
    Y = scaling.outputs(values)
    if recording and not scaling.scale.turn:  # no good reading is written past a limit
        past = ((y > recording.ceiling) * 1 - (y < recording.floor)) * (censored == 0)[:, None]
        Y = np.where(past, past * LARGEST_VALUE, Y)
    return {
        "Y": Y,
        "sides": sides,
        "known_variance": np.square(np.minimum(known_std, LARGEST_VALUE)),
        "log_jacobian": log_jacobian,
        "log_reach": np.minimum(log_reach, np.log(LARGEST_VALUE)),
    }
