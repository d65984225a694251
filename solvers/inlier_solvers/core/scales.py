"""The scale on which noise is Gaussian: y itself, its square root, its log, or an angle.

A model works on z = forward(y). Scales are compared by the evidence for y, which includes the
Jacobian `slope` (Snelson, Rasmussen and Ghahramani 2004).
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr

from inlier_solvers.core.arrays import Array
from inlier_solvers.core.densities import normal_density
from inlier_solvers.core.findings import refuse_setting

NAMES = ("auto", "linear", "sqrt", "log", "degrees", "radians")
TURNS = {"degrees": 360.0, "radians": 2 * np.pi}
_LARGEST_LOG = 700.0


@dataclass(frozen=True)
class Scale:
    """The linear scale, and the interface of the others."""

    name: str = "linear"
    lowest: ClassVar[float] = -np.inf  # no good reading is below it

    @property
    def cost(self) -> float:
        """Minus the log of its prior odds against the linear scale."""
        return 8.0 if self.turn else 2.0 * (self.name != "linear")

    @property
    def turn(self) -> float | None:
        """The change in z that comes back to the same y."""
        return TURNS.get(self.name)

    def forward(self, y: Array) -> Array:
        """z, which is −inf for a reading that the scale cannot hold."""
        return y

    def inverse(self, z: Array) -> Array:
        return z

    def slope(self, y: Array) -> Array:
        """dz/dy."""
        return np.ones_like(y)

    def mean(self, centre: Array, std: Array) -> Array:
        """E y, for z ~ N(centre, std²). Going back from the centre would give the median."""
        return self.inverse(centre)

    def excess(self, centre: Array, std: Array, limit: float) -> Array:
        """E max(y − limit, 0), for z ~ N(centre, std²)."""
        above = (centre - limit) / std
        return (centre - limit) * ndtr(above) + std * normal_density(above)


@dataclass(frozen=True)
class SquareRoot(Scale):
    """For counts and amounts, whose variance grows as their mean. A negative z reads as 0."""

    name: str = "sqrt"
    lowest = 0.0

    def forward(self, y: Array) -> Array:
        return np.sqrt(y, out=np.full(np.shape(y), -np.inf), where=y >= 0)

    def inverse(self, z: Array) -> Array:
        return np.square(np.maximum(z, 0))

    def slope(self, y: Array) -> Array:
        return 0.5 / np.sqrt(np.where(y > 0, y, 1))

    def mean(self, centre: Array, std: Array) -> Array:
        return self.excess(centre, std, 0.0)

    def excess(self, centre: Array, std: Array, limit: float) -> Array:
        root = limit**0.5
        above = (centre - root) / std
        edge = std * (centre + root) * normal_density(above)
        return np.maximum((centre**2 + std**2 - limit) * ndtr(above) + edge, 0)


@dataclass(frozen=True)
class Logarithm(Scale):
    """For quantities whose errors are a share of their size."""

    name: str = "log"
    lowest = 0.0

    def forward(self, y: Array) -> Array:
        return np.log(y, out=np.full(np.shape(y), -np.inf), where=y > 0)

    def inverse(self, z: Array) -> Array:
        return np.exp(np.minimum(z, _LARGEST_LOG))

    def slope(self, y: Array) -> Array:
        return 1 / np.where(y > 0, y, 1)

    def mean(self, centre: Array, std: Array) -> Array:
        """A wider lognormal has its mean in a tail that no data has shown."""
        return self.inverse(centre + np.minimum(std, 1.5) ** 2 / 2)

    def excess(self, centre: Array, std: Array, limit: float) -> Array:
        above = (centre - self.forward(np.array(limit))) / std
        return np.maximum(self.mean(centre, std) * ndtr(above + std) - limit * ndtr(above), 0)


@dataclass(frozen=True)
class Angle(Scale):
    """A direction. z may be any number of turns from y; results lie in the turn from `origin`."""

    name: str = "degrees"
    origin: float = 0.0

    def inverse(self, z: Array) -> Array:
        return self.origin + (z - self.origin) % TURNS[self.name]


LINEAR, SQUARE_ROOT, LOGARITHM = Scale(), SquareRoot(), Logarithm()


def named_scale(name: Any, y: Array) -> Scale | None:
    """None leaves it to the evidence. An angle is given back from 0, or about 0, as y is."""
    if not isinstance(name, str) or name not in NAMES:
        refuse_setting("scale", name, f"choose one of {', '.join(NAMES)}")
    if name in TURNS:
        half = TURNS[name] / 2
        is_signed = np.count_nonzero(y < 0) > np.count_nonzero(y > 1.001 * half)
        return Angle(name, -half if is_signed else 0.0)
    return {one.name: one for one in (LINEAR, SQUARE_ROOT, LOGARITHM)}.get(name)


def plausible_scales(y: Array) -> list[Scale]:
    """The scales that are worth a fit to these readings, of which a few may be wrong."""
    scales, (low, high) = [LINEAR], np.quantile(y, [0.1, 0.99])
    # Over a narrow range of sizes, every scale is nearly linear.
    if low >= 0 and high > 1.3 * low:
        scales += [SQUARE_ROOT, LOGARITHM]
    for name, turn in TURNS.items():
        angle = named_scale(name, y)
        assert isinstance(angle, Angle)
        shares = (y - angle.origin) / turn
        inside = shares[np.abs(shares - 0.5) < 0.501]
        at_ends = min(np.sum((inside > 0) & (inside < 0.13)), np.sum(inside > 0.87))
        # Readings that wrap crowd both ends of the turn, and stop there.
        if at_ends > 2 + 2 * (len(y) - len(inside)):
            scales.append(angle)
    return scales


def nearest_turn(z: Array, near: float | Array, turn: float | Array) -> Array:
    """z, moved by whole turns to within half a turn of `near`."""
    return z + turn * np.rint((near - z) / turn)
