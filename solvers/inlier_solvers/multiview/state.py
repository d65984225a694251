"""The whole variational posterior, its bound, and the updates that join signal and noise."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .errors import Errors, Histogram
from .feature_noise import FeatureNoise
from .inputs import Array, Tile, View
from .noise import Noise
from .screen import Screen
from .subspace import Subspace


@dataclass(frozen=True)
class State:
    """Every update returns a new state, so a proposal is undone by dropping it."""

    views: list[View]
    subspace: Subspace
    features: tuple[FeatureNoise, ...]
    errors: tuple[Errors, ...]
    noise: Noise
    screens: dict[int, Screen] = field(default_factory=dict)
    """By view, for the heavy-tailed ones. In `views`, their gross cells are missing."""

    @classmethod
    def start(cls, views: list[View], model: str) -> "State":
        """Rank 0, with all that differs from a feature's median taken as noise."""
        subspace = Subspace.at_medians(views)
        features = tuple(
            (FeatureNoise.like_spreads if view.scaling.mixed_units else FeatureNoise.equal)(view)
            for view in views
        )
        units = np.array([view.scaling.typical_unit for view in views])
        shared_unit = np.exp(np.log(units).mean())
        if not np.abs(np.log10(units / shared_unit)).max() < 30:
            raise ValueError(
                f"The views' spreads run from {units.min():.0e} to {units.max():.0e}, which is "
                "too far apart to compute with. Rescale them to within a factor of 1e30."
            )
        errors = tuple(
            Errors.binned(view, scaled_errors(view, index, subspace, features[index]), unit)
            for index, (view, unit) in enumerate(
                zip(views, (units / shared_unit) ** 2, strict=True)
            )
        )
        noise = Noise.start(model, _histograms(model, errors))
        return cls(views, subspace, features, errors, noise)

    def group(self, view: int) -> int:
        """Which mixture a view's noise follows."""
        return 0 if self.noise.model == "shared" else view

    def bin_precision(self, view: int) -> Array:
        """Σ_t ρ_t E ξ_t for each bin of a view, in its own unit."""
        group, errors = self.group(view), self.errors[view]
        first = sum(len(earlier.occupied) for earlier in self.errors[: view - group])
        shares = self.noise.mixtures[group].responsibility[:, first : first + len(errors.occupied)]
        return errors.unit * self.noise.moments(group)[0] @ shares

    def weights(self, view: int) -> Iterator[tuple[Tile, Array]]:
        """Each entry's expected precision: the weight in equations 33 to 37."""
        precision = self.features[view].precision.astype(self.views[view].dtype)
        for tile, weight in self.errors[view].spread_out(
            self.views[view], self.bin_precision(view)
        ):
            weight *= precision[tile.columns]
            yield tile, weight

    def weighted_errors(self, view: int) -> Array:
        """Σ_j weight · E e² of each feature, for the subspace as it is now."""
        totals, floor = np.zeros(self.views[view].shape[1]), self.views[view].scaling.floor
        for tile, weight in self.weights(view):
            weight *= self.subspace.squared_error(view, tile, floor)
            totals[tile.columns] += weight.sum(axis=0, dtype=float)
        return totals

    def with_new_feature_noise(self) -> "State":
        features = list(self.features)
        for index, (view, old) in enumerate(zip(self.views, self.features, strict=True)):
            if old.separate:
                # Or the levels would together undercut the least variance of the components.
                keep_scale = self.noise.least_variances[self.group(index)] > 0
                totals = self.weighted_errors(index) / old.precision
                features[index] = FeatureNoise.fitted(view, totals, old.precision, keep_scale)
        return replace(self, features=tuple(features))

    def measured_errors(self, view: int, features: FeatureNoise) -> Errors:
        squared = scaled_errors(self.views[view], view, self.subspace, features)
        return Errors.binned(self.views[view], squared, self.errors[view].unit)

    def with_new_noise(self) -> "State":
        errors = tuple(self.measured_errors(*pair) for pair in enumerate(self.features))
        noise = self.noise.updated(_histograms(self.noise.model, errors))
        return replace(self, errors=errors, noise=noise)

    @cached_property
    def elbo(self) -> float:
        """The bound on ln p(data) in the user's units. Valid right after a noise update."""
        has_stand_ins = any(view.verdicts is not None for view in self.views)
        return self.elbo_between_updates() if has_stand_ins else self._binned_elbo

    @cached_property
    def _binned_elbo(self) -> float:
        change_of_units = sum(
            0.5 * view.counts.sum() * np.log(errors.unit) + view.log_jacobian
            for view, errors in zip(self.views, self.errors, strict=True)
        )
        features = sum(feature.bound for feature in self.features)
        return float(self.subspace.bound + self.noise.bound + features + change_of_units)

    def elbo_between_updates(self) -> float:
        """The bound when the errors are not those that were binned, as after the subspace moves."""
        change = sum(
            self.weighted_errors(view).sum()
            - self.bin_precision(view) @ errors.histogram.total / errors.unit
            for view, errors in enumerate(self.errors)
        )
        return self._binned_elbo - 0.5 * float(change)


def scaled_errors(
    view: View, index: int, subspace: Subspace, features: FeatureNoise
) -> Iterator[Array]:
    """Per tile, E ω · E e²: the errors as the view's mixture sees them.

    A cell known to be right shows a typical error, which gives it the weight of the usual noise.
    """
    precision = features.precision.astype(view.dtype)
    for tile in view.tiles:
        squared = subspace.squared_error(index, tile, view.scaling.floor)
        squared *= precision[tile.columns]
        if (right := view.known_right(tile)) is not None and right.any():
            seen = squared if tile.missing is None else squared[~tile.missing]
            squared[right] = np.median(seen) if seen.size else 1.0
        yield squared


def _histograms(model: str, errors: tuple[Errors, ...]) -> tuple[Histogram, ...]:
    parts = [view.histogram for view in errors]
    groups = [parts] if model == "shared" else [[part] for part in parts]
    return tuple(Histogram.joined(group) for group in groups)
