"""The shapes that inliers and outliers may have: the paper's, ours, and four baselines'."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from inlier_solvers.core.arrays import Array


class Part(NamedTuple):
    """Gaussian about the curve with `widening` times the noise's variance; uniform if infinite.

    `portion` is its part of the prior count of the inliers, or of the outliers. It is never
    expected to hold more than `most` of the readings.
    """

    widening: float
    portion: float = 1.0
    most: float = 1.0


@dataclass(frozen=True)
class Family:
    """A mixture. Uniform outliers are wide, or as narrow as the readings' range.

    `tails` may make the inliers "student-t" or "laplace". `cost` is minus the family's log prior.
    One that `is_ours` is chosen by the evidence, and not by the user.
    """

    inliers: tuple[Part, ...] = (Part(1.0),)
    outliers: tuple[Part, ...] = ()
    is_narrow: bool = False
    tails: str = "gaussian"
    cost: float = 0.0
    is_ours: bool = False

    @cached_property
    def widenings(self) -> Array:
        """Of the Gaussian parts, which come first."""
        widenings = [part.widening for part in self.inliers + self.outliers]
        return np.array([one for one in widenings if one < inf])

    @cached_property
    def most(self) -> Array:
        return np.array([part.most for part in self.inliers + self.outliers])

    @cached_property
    def has_uniform(self) -> bool:
        return any(part.widening == inf for part in self.outliers)

    def prior_counts(self, inliers: float, outliers: float) -> Array:
        """A Dirichlet prior on the parts, under which the inlier share has this Beta prior."""
        counts = [inliers * part.portion for part in self.inliers]
        return np.array(counts + [outliers * part.portion for part in self.outliers])

    def without_shoulder(self) -> "Family":
        return replace(self, inliers=tuple(part._replace(widening=1.0) for part in self.inliers))


FAMILIES = {
    "mixture": Family(outliers=(Part(inf),), is_narrow=True),
    "gaussian": Family(),
    "student-t": Family(tails="student-t"),
    "laplace": Family(tails="laplace"),
    "two-gaussians": Family(outliers=(Part(25.0),)),
}

# Real inliers have a shoulder of noisier readings. An error may move a reading by some eight
# standard deviations, or put it anywhere, and is seldom confined to the range of the good ones.
_MOVED = Part(64.0, 0.2, most=0.06)
REAL = Family((Part(1.0, 0.9), Part(4.0, 0.1)), (_MOVED, Part(inf, 0.8)), is_ours=True)
# With the user's own density of outliers, which `Rows` puts in the place of the uniform.
STATED = replace(REAL, outliers=(Part(64.0, 1e-9, most=0.0), Part(inf)))
