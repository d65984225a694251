"""The default noise posterior: each component points at exactly one atom (eq. 2, 7 to 30)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .errors import Histogram
from .inputs import Array
from .mixture import Mixture, atom_bound, atom_moments, responsibilities, starting_variances
from .sticks import Sticks

STARTING_COMPONENTS = 4
EMPTY = 1e-3  # entries


@dataclass(frozen=True)
class Noise:
    """A mixture per group of views, and the atom (a precision ξ) of each of its components."""

    model: str
    histograms: tuple[Histogram, ...]
    mixtures: tuple[Mixture, ...]
    atoms: tuple[Array, ...]
    least_variances: Array
    """Per group: none of its components may be narrower."""
    gamma: float = 1.0
    gaussian: frozenset[int] = frozenset()
    """Groups that keep to one component, whatever the model."""

    @classmethod
    def start(cls, model: str, histograms: tuple[Histogram, ...]) -> "Noise":
        noise = cls(model, (), (), (), np.zeros(len(histograms)))
        for group, histogram in enumerate(histograms):
            noise = noise.restarted(group, histogram)
        return noise.refitted(steps=3)

    def restarted(self, group: int, histogram: Histogram) -> "Noise":
        """A group begins anew on this histogram, with atoms of its own."""
        gaussian = self.model == "gaussian" or group in self.gaussian
        variances = np.ones(1) if gaussian else starting_variances(histogram, STARTING_COMPONENTS)
        histograms = (*self.histograms[:group], histogram, *self.histograms[group + 1 :])
        return replace(self, histograms=histograms).with_group(
            group, Mixture.around(variances, histogram), self.unused_atoms(len(variances))
        )

    def with_group(self, group: int, mixture: Mixture, atoms: Array) -> "Noise":
        return replace(
            self,
            mixtures=(*self.mixtures[:group], mixture, *self.mixtures[group + 1 :]),
            atoms=(*self.atoms[:group], atoms, *self.atoms[group + 1 :]),
        )

    def unused_atoms(self, count: int) -> Array:
        used = {atom for atoms in self.atoms for atom in atoms.tolist()}
        return np.array([atom for atom in range(len(used) + count) if atom not in used][:count])

    @cached_property
    def atom_statistics(self) -> tuple[Array, Array, Array]:
        """By atom id: its components, its entries, and their sum of squared errors."""
        atoms = np.concatenate(self.atoms)
        count = np.concatenate([mixture.count for mixture in self.mixtures])
        total = np.concatenate([mixture.total for mixture in self.mixtures])
        return np.bincount(atoms), np.bincount(atoms, count), np.bincount(atoms, total)

    @cached_property
    def _least(self) -> Array:
        """By atom id: the least variance that all its users allow."""
        least = np.zeros(len(self.atom_statistics[0]))
        for group in np.argsort(self.least_variances):
            least[self.atoms[group]] = self.least_variances[group]
        return least

    def moments(self, group: int) -> tuple[Array, Array]:
        """E ξ and E ln ξ of a group's components."""
        (_, count, total), atoms = self.atom_statistics, self.atoms[group]
        return atom_moments(count[atoms], total[atoms], self._least[atoms])

    @cached_property
    def top_level(self) -> tuple[Array, Sticks]:
        """The atoms in use, most used first, and q(β) over them (eq. 21 to 23)."""
        users = self.atom_statistics[0]
        order = np.argsort(-users, kind="stable")[: np.count_nonzero(users)]
        return order, Sticks(users[order].astype(float), self.gamma).with_new_concentration()

    @cached_property
    def bound(self) -> float:
        users, count, total = self.atom_statistics
        bound = atom_bound(count[users > 0], total[users > 0], self._least[users > 0])
        if self.model != "gaussian":
            bound += sum(mixture.entropy + mixture.sticks.bound for mixture in self.mixtures)
        return bound + self.top_level[1].bound if self.model == "hdp" else bound

    def updated(self, histograms: tuple[Histogram, ...]) -> "Noise":
        return replace(self, histograms=histograms).refitted(steps=4)

    def refitted(self, steps: int, groups: Iterable[int] | None = None) -> "Noise":
        """Coordinate ascent on ρ, ξ and π of some groups (eq. 11, 15, 16, 19, 20)."""
        groups = list(range(len(self.mixtures)) if groups is None else groups)
        count, total = (statistic.copy() for statistic in self.atom_statistics[1:])
        sticks = {group: self.mixtures[group].sticks for group in groups}
        totals = {group: self.mixtures[group].total for group in groups}
        shares = {}
        for _ in range(steps if any(len(self.atoms[group]) > 1 for group in groups) else 1):
            for group in groups:
                atoms, histogram, old = self.atoms[group], self.histograms[group], sticks[group]
                held, summed = count[atoms], total[atoms]
                precision, log_precision = atom_moments(held, summed, self._least[atoms])
                level = old.log_weights() + log_precision / 2
                shares[group] = responsibilities(level, precision, histogram.mean)
                others = np.maximum(summed - totals[group], 0)
                sticks[group] = Sticks(shares[group] @ histogram.count, old.concentration)
                totals[group] = shares[group] @ histogram.total
                count[atoms] = np.maximum(held - old.counts, 0) + sticks[group].counts
                total[atoms] = others + totals[group]

        mixtures, all_atoms = list(self.mixtures), list(self.atoms)
        for group in groups:
            # The stick-breaking prior is highest with the largest component first.
            held = sticks[group].counts
            order = np.argsort(-held)[: np.count_nonzero(held > EMPTY)]
            kept = shares[group][order]
            kept /= kept.sum(axis=0)
            mixtures[group] = Mixture.of(kept, self.histograms[group], sticks[group].concentration)
            all_atoms[group] = self.atoms[group][order]
        gamma = self.top_level[1].concentration if self.model == "hdp" else self.gamma
        return replace(self, mixtures=tuple(mixtures), atoms=tuple(all_atoms), gamma=gamma)
