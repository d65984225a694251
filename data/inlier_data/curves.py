"""Test functions for regression, sampled with noise and buried in outliers."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inlier_data.faults import Fault

Array = NDArray[np.float64]
Function = Callable[[Array], ArrayLike]
UnitNoise = Callable[[Array, np.random.Generator], ArrayLike]
Outliers = Callable[[int, np.random.Generator], tuple[ArrayLike, ArrayLike]]

SUPPORT = (-2.5, 2.5)
OUTLIER_X_RANGE = (-4.0, 4.0)
OUTLIER_Y_RANGE = (-5.0, 5.0)
SEASON = 0.5  # the period of the function "seasons"
_ZERO_SHARE = 0.7
_MOST_WRONG_COUNT = 30
_FAULT_SHIFT = 2.5


def _bump(x: Array, centre: float, width: float) -> Array:
    return np.exp(-0.5 * ((x - centre) / width) ** 2)


FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "neal": lambda x: 0.3 + 0.4 * x + 0.5 * np.sin(2.7 * x) + 1.1 / (1 + x**2),
    "peaks": lambda x: 3 * _bump(x, -1, 0.18) + 2 * _bump(x, 1.1, 0.25) - 0.5,
    "waves": lambda x: 1.2 * np.sin(6 * x),
    "line": lambda x: 0.3 + 0.8 * x,
    "step": lambda x: np.where(x < 0.3, -1.0, 1.5),
    "kink": lambda x: 1.2 * np.abs(x - 0.4) - 1.2,
    "chirp": lambda x: 1.3 * np.sin(0.6 * (x + 2.5) ** 2),
    "plateau": lambda x: 2.5 * _bump(x, 1.5, 0.35),
    "seasons": lambda x: (
        0.45 * x
        + 0.4 * np.sin(1.1 * x)
        + 0.8 * np.sin(2 * np.pi * x / SEASON)
        + 0.3 * np.cos(4 * np.pi * x / SEASON)
    ),
}
RECORDINGS = ("exact", "rounded", "counts", "zeros")
NOISE_TYPES = ("gaussian", "heavy-tailed", "growing")
OUTLIER_TYPES = ("uniform", "gaussian-mixture", "gaussian", "decoy", "burst")


@dataclass(frozen=True, eq=False)
class CurveData:
    """Points in random order, with the answer that a solver is scored against."""

    x: Array
    y: Array
    is_inlier: NDArray[np.bool_]
    function: str | Function
    support: tuple[float, float] = SUPPORT
    recorded: str = "exact"
    fault: Fault = field(default_factory=Fault)

    @property
    def is_like_the_papers(self) -> bool:
        """Whether it has exact readings, no lasting fault and no season."""
        return self.recorded == "exact" and self.fault.kind == "none" and self.function != "seasons"

    def truth(self, x: ArrayLike) -> Array:
        """The noise-free curve at `x`."""
        x = np.asarray(x, dtype=float)
        level = _on_scale(self.recorded, self.function, _level(self.function, x))
        return level + self.fault.true_change(x)


def make_curve(
    function: str | Function = "neal",
    n_inliers: int = 100,
    noise: float = 0.1,
    noise_type: str | UnitNoise = "gaussian",
    outlier_ratio: float = 0.5,
    outlier_type: str | Outliers = "uniform",
    seed: int = 0,
    *,
    recorded: str = "exact",
    fault: str = "none",
) -> CurveData:
    """Sample a curve at x ~ U(−2.5, 2.5), then add outliers until they are `outlier_ratio` of all.

    A higher ratio with the same seed keeps every point and only adds outliers.

    Noise is "gaussian" (sd `noise`), "heavy-tailed" (Student-t with 3 degrees of freedom and scale
    `noise`) or "growing" (sd from 0.2 to 1.8 times `noise`, left to right). Outliers are:

    - "uniform": x ~ U(−4, 4) and y ~ U(−5, 5);
    - "gaussian-mixture": five round clusters with sd 0.35, placed at random;
    - "gaussian": x ~ U(−4, 4) and y ~ N(0, 2²);
    - "decoy": a second smooth curve with the same noise level, which crosses the first;
    - "burst": y ~ U(−5, 5) within one stretch of x, a fifth of the curve's length.

    Readings are `recorded` as they are ("exact"), "rounded" to whole numbers, as Poisson
    "counts" of mean exp(f − 1) with wrong ones up to 30, or with "zeros" wherever the curve is in
    its lowest 70%, as rain is. `fault` is one of `faults.FAULTS`.

    One's own may be given as `function(x)`, as `noise_type(x, rng)`, which is multiplied by
    `noise`, and as `outlier_type(count, rng)`, which gives x and y.
    """
    _require_choice("function", function, FUNCTIONS)
    _require_choice("recorded", recorded, RECORDINGS)
    _require_choice("noise_type", noise_type, NOISE_TYPES)
    _require_choice("outlier_type", outlier_type, OUTLIER_TYPES)
    if n_inliers < 1:
        raise ValueError(f"n_inliers is {n_inliers}; it must be at least 1.")
    if not 0 <= noise < np.inf:
        raise ValueError(f"noise is {noise}; it must be finite and at least 0.")
    if not 0 <= outlier_ratio < 1:
        raise ValueError(f"outlier_ratio is {outlier_ratio}; it must be at least 0 and below 1.")

    # A stream for each quantity, so that changing one setting leaves the other draws alone.
    x_rng, noise_rng, outlier_rng, order_rng, fault_rng = np.random.default_rng(seed).spawn(5)
    x = x_rng.uniform(*SUPPORT, n_inliers)
    level = _level(function, x)
    if recorded == "counts":
        y = noise_rng.poisson(_on_scale(recorded, function, level)).astype(float)
    else:
        y = _on_scale(recorded, function, level + noise * _unit_noise(noise_type, x, noise_rng))
    n_outliers = round(n_inliers * outlier_ratio / (1 - outlier_ratio))
    outlier_x, outlier_y = _outliers(outlier_type, n_outliers, noise, outlier_rng)
    if recorded in ("counts", "zeros"):  # neither can be negative
        top = _MOST_WRONG_COUNT if recorded == "counts" else OUTLIER_Y_RANGE[1]
        outlier_y = np.interp(outlier_y, OUTLIER_Y_RANGE, (0, top))
    order = order_rng.permutation(n_inliers + n_outliers)
    x, y = np.concatenate([x, outlier_x])[order], np.concatenate([y, outlier_y])[order]
    shift = _MOST_WRONG_COUNT / 3 if recorded == "counts" else _FAULT_SHIFT
    injected = Fault.placed(fault, SUPPORT, shift, fault_rng)
    y, is_wrong = injected.applied(x, y)
    if recorded in ("rounded", "counts"):
        y = np.round(y)
    return CurveData(x, y, (order < n_inliers) & ~is_wrong, function, SUPPORT, recorded, injected)


def _level(function: str | Function, x: Array) -> Array:
    return (
        _returned("function", function(x.copy()), x.shape)
        if callable(function)
        else FUNCTIONS[function](x)
    )


def _returned(name: str, values: object, shape: tuple[int, ...]) -> Array:
    """What one of the user's functions gave."""
    array = np.asarray(values, dtype=float)
    if bad := np.count_nonzero(~np.isfinite(array)):
        raise ValueError(
            f"Your {name} returned {bad} value(s) that are not finite numbers. The inliers' x "
            f"runs from {SUPPORT[0]} to {SUPPORT[1]}."
        )
    if array.shape not in (shape, ()):
        raise ValueError(f"Your {name} returned the shape {array.shape}; it must be {shape}.")
    return np.broadcast_to(array, shape)


def _on_scale(recorded: str, function: str | Function, level: Array) -> Array:
    """A value of the function as the rate of a count, or as an amount that is mostly zero."""
    if recorded == "zeros":
        floor = np.quantile(_level(function, np.linspace(*SUPPORT, 500)), _ZERO_SHARE)
        return np.maximum(level - floor, 0)
    return np.exp(level - 1) if recorded == "counts" else level


def _require_choice(setting: str, value: object, choices: Collection[str]) -> None:
    if not callable(value) and value not in choices:
        raise ValueError(f"{setting} is {value!r}; choose one of {', '.join(choices)}.")


def _unit_noise(kind: str | UnitNoise, x: Array, rng: np.random.Generator) -> Array:
    if callable(kind):
        return _returned("noise_type", kind(x.copy(), rng), x.shape)
    if kind == "heavy-tailed":
        return rng.standard_t(3, len(x))
    spread = np.interp(x, SUPPORT, (0.2, 1.8)) if kind == "growing" else 1.0
    return spread * rng.standard_normal(len(x))


def _outliers(
    kind: str | Outliers, count: int, noise: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    if callable(kind):
        own_x, own_y = _returned("outlier_type", kind(count, rng), (2, count))
        return own_x, own_y
    layout_rng, x_rng, y_rng = rng.spawn(3)
    if kind == "gaussian-mixture":
        centres = layout_rng.uniform((-3, -4), (3, 4), (5, 2))
        centre_x, centre_y = centres[np.arange(count) % len(centres)].T
        return x_rng.normal(centre_x, 0.35), y_rng.normal(centre_y, 0.35)
    if kind == "decoy":
        x = x_rng.uniform(*SUPPORT, count)
        return x, y_rng.normal(-0.8 - 0.9 * x + 0.6 * np.cos(1.8 * x), noise)
    if kind == "burst":
        start = layout_rng.uniform(-1.5, 0.5)
        return x_rng.uniform(start, start + 1, count), y_rng.uniform(*OUTLIER_Y_RANGE, count)
    x = x_rng.uniform(*OUTLIER_X_RANGE, count)
    if kind == "gaussian":
        return x, y_rng.normal(0, 2, count)
    return x, y_rng.uniform(*OUTLIER_Y_RANGE, count)
