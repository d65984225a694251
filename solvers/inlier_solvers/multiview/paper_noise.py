"""The paper's noise posterior: T components per view, soft pointers φ to K atoms (eq. 7 to 30)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax, xlogy

from .errors import Histogram
from .inputs import Array
from .mixture import Mixture, atom_bound, atom_moments, responsibilities, starting_variances
from .sticks import Sticks

COMPONENTS = 5  # T. Every component starts on an atom of its own, so K is T times the views.


@dataclass(frozen=True)
class PaperNoise:
    """Has the interface of `Noise`. The baselines (eq. 58, 59) keep their pointers fixed."""

    model: str
    histograms: tuple[Histogram, ...]
    mixtures: tuple[Mixture, ...]
    pointers: tuple[Array, ...]
    """φ of each group, (T, K)."""
    sticks: Sticks

    @classmethod
    def start(cls, model: str, histograms: tuple[Histogram, ...]) -> "PaperNoise":
        mixtures = tuple(
            Mixture.around(
                np.ones(1) if model == "gaussian" else starting_variances(histogram, COMPONENTS),
                histogram,
            )
            for histogram in histograms
        )
        ends = np.cumsum([len(mixture.count) for mixture in mixtures])
        pointers = tuple(np.split(np.eye(ends[-1]), ends[:-1]))
        return cls(model, histograms, mixtures, pointers, Sticks(np.ones(ends[-1])))

    @cached_property
    def _atom_statistics(self) -> tuple[Array, Array]:
        """The sums in equations 15 and 16."""
        pointers = np.vstack(self.pointers)
        count = np.concatenate([mixture.count for mixture in self.mixtures])
        total = np.concatenate([mixture.total for mixture in self.mixtures])
        return count @ pointers, total @ pointers

    def moments(self, group: int) -> tuple[Array, Array]:
        """Σ_k φ E ξ and Σ_k φ E ln ξ of a group's components."""
        precision, log_precision = atom_moments(*self._atom_statistics)
        return self.pointers[group] @ precision, self.pointers[group] @ log_precision

    @property
    def least_variances(self) -> Array:
        return np.zeros(len(self.mixtures))

    @property
    def atoms(self) -> tuple[Array, ...]:
        return tuple(pointers.argmax(axis=1) for pointers in self.pointers)

    @property
    def top_level(self) -> tuple[Array, Sticks]:
        return np.arange(len(self.sticks.counts)), self.sticks

    @cached_property
    def bound(self) -> float:
        bound = atom_bound(*self._atom_statistics)
        if self.model != "gaussian":
            bound += sum(mixture.entropy + mixture.sticks.bound for mixture in self.mixtures)
        if self.model == "hdp":
            bound += self.sticks.bound - sum(xlogy(phi, phi).sum() for phi in self.pointers)
        return float(bound)

    def updated(self, histograms: tuple[Histogram, ...]) -> "PaperNoise":
        """One pass through ρ (eq. 11), π and α (19, 20, 26, 27), φ (12), β and γ (22 to 30)."""
        precision, log_precision = atom_moments(*self._atom_statistics)
        mixtures, pointers = [], list(self.pointers)
        for group, (old, histogram) in enumerate(zip(self.mixtures, histograms, strict=True)):
            mean, log_mean = self.moments(group)
            shares = responsibilities(old.sticks.log_weights() + log_mean / 2, mean, histogram.mean)
            new = Mixture.of(shares, histogram, old.sticks.concentration)
            mixtures.append(new)
            if self.model == "hdp":
                fit = np.outer(new.count, log_precision) - np.outer(new.total, precision)
                pointers[group] = softmax(fit / 2 + self.sticks.log_weights(), axis=1)
        users = np.vstack(pointers).sum(axis=0)
        sticks = Sticks(users, self.sticks.concentration).with_new_concentration()
        return PaperNoise(self.model, histograms, tuple(mixtures), tuple(pointers), sticks)
