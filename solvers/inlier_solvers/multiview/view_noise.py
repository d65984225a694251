"""One view's fitted noise, apart from the data that it was fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .inputs import Array, Tile, View
from .mixture import responsibilities
from .state import State
from .subspace import Subspace

# A component's std over that of all narrower noise together.
PLAINLY_GROSS, GROSS = 8.0, 3.0
USUAL_SHARE = 0.25  # narrower components that hold less than this are not yet the usual noise
STRAY_SHARE = 0.01  # so few entries do not decide what is gross among the rest


@dataclass(frozen=True)
class NoiseComponent:
    """One Gaussian of a view's noise. Components of different views with equal `atom` are one."""

    std: float
    weight: float
    atom: int
    gross: bool
    """Whether its entries count as outliers."""


@dataclass(frozen=True)
class ViewNoise:
    """Arrays over the view's components, in its standardised unit."""

    level: Array
    precision: Array
    count: Array
    atoms: Array
    feature_precision: Array
    separate: bool
    alpha: float

    @classmethod
    def of(cls, state: State, view: int) -> "ViewNoise":
        group, unit = state.group(view), state.errors[view].unit
        sticks, (precision, log_precision) = (
            state.noise.mixtures[group].sticks,
            state.noise.moments(group),
        )
        used = sticks.counts > min(0.01, sticks.counts.max() / 2)
        return cls(
            (sticks.log_weights() + log_precision / 2)[used],
            unit * precision[used],
            sticks.counts[used],
            state.noise.atoms[group][used],
            state.features[view].precision,
            state.features[view].separate,
            sticks.concentration,
        )

    def shares(self, squared: Array) -> Array:
        """ρ (components, entries) of scaled squared errors."""
        return responsibilities(self.level, self.precision, squared.ravel())

    def expect(self, values: Array, squared: Array, tile: Tile) -> Array:
        """Per entry, the mean of a value per component under ρ; 0 for a missing entry."""
        shares = self.shares(squared * self.feature_precision[tile.columns])
        expected = (values.astype(float) @ shares).reshape(squared.shape)
        return expected if tile.missing is None else expected * ~tile.missing

    def weights(self, subspace: Subspace, index: int, view: View) -> Iterator[tuple[Tile, Array]]:
        """Each entry's expected precision."""
        for tile in view.tiles:
            squared = subspace.squared_error(index, tile, view.scaling.floor)
            weight = self.expect(self.precision, squared, tile)
            yield tile, (weight * self.feature_precision[tile.columns]).astype(view.dtype)

    @cached_property
    def is_gross(self) -> Array:
        """Which components are far wider than the usual noise.

        All from the first plain jump in width. A heavy tail has only small jumps, rung after
        rung; there it is the top rung, not counting a few stray entries above it.
        """
        order = np.argsort(-self.precision)
        variance, weight = 1 / self.precision[order], self.count[order] / self.count.sum()
        below = weight.cumsum()[:-1]
        jump = np.sqrt(variance[1:] * below / (weight * variance).cumsum()[:-1])
        cuts = np.flatnonzero((jump > GROSS) & (below >= USUAL_SHARE))
        if not cuts.size:
            return np.zeros(len(order), dtype=bool)
        top = cuts[below[cuts] <= 1 - STRAY_SHARE].max(initial=cuts[0])
        cut = cuts[jump[cuts] > PLAINLY_GROSS].min(initial=top)
        return 1 / self.precision >= variance[cut + 1]

    @property
    def usual_variance(self) -> float:
        usual = ~self.is_gross
        return float(np.average(1 / self.precision[usual], weights=self.count[usual]))

    @property
    def usual_precision(self) -> Array:
        """Of each feature's noise, gross errors left out."""
        return self.feature_precision / self.usual_variance

    def components(self, unit: float) -> list[NoiseComponent]:
        """One per atom, narrowest first, with stds in multiples of `unit`."""
        components = []
        for atom in np.unique(self.atoms):
            members = np.flatnonzero(self.atoms == atom)
            main = members[self.count[members].argmax()]
            std, weight = (
                unit / self.precision[main] ** 0.5,
                self.count[members].sum() / self.count.sum(),
            )
            components.append(
                NoiseComponent(float(std), float(weight), int(atom), bool(self.is_gross[main]))
            )
        return sorted(components, key=lambda component: component.std)
