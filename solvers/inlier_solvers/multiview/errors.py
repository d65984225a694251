"""Expected squared errors, summarised as a histogram on which the noise is fitted.

Entries in one bin share their responsibilities. That restricts q(Z), so the bound stays a true
bound, and a noise update costs the same for a thousand entries as for a billion.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .inputs import Array, Tile, View

# The top bits of a positive float32 are its exponent and leading digits: 16 bins per octave.
DROPPED_BITS = 19
N_BINS = 2 ** (31 - DROPPED_BITS)


@dataclass(frozen=True)
class Histogram:
    """The number of entries in each occupied bin, and the sum of their squared errors."""

    count: Array
    total: Array

    @classmethod
    def joined(cls, parts: list["Histogram"]) -> "Histogram":
        count = np.concatenate([part.count for part in parts])
        total = np.concatenate([part.total for part in parts])
        # A view with nothing in it gets one made-up entry, so that its mixture is defined.
        return cls(count, total) if count.size else cls(np.ones(1), np.ones(1))

    @cached_property
    def mean(self) -> Array:
        return self.total / self.count

    def quantiles(self, shares: list[float]) -> Array:
        order = np.argsort(self.mean)
        reached = self.count[order].cumsum()
        return self.mean[order][np.searchsorted(reached, np.multiply(shares, reached[-1]))]


@dataclass(frozen=True)
class Errors:
    """One view's binned errors. Slot 0 stands for missing entries."""

    histogram: Histogram
    """In the unit that all views share."""
    slots: list[Array]
    """Per tile, each entry's slot."""
    occupied: Array
    """The slot of each bin of the histogram."""
    unit: float
    """What a squared error of 1 in this view is in the shared unit."""

    @classmethod
    def binned(cls, view: View, squared: Iterable[Array], unit: float) -> "Errors":
        count, total, slots = np.zeros(N_BINS), np.zeros(N_BINS), []
        for tile, errors in zip(view.tiles, squared, strict=True):
            slot = errors.astype(np.float32, copy=False).view(np.int32) >> DROPPED_BITS
            if tile.missing is not None:
                slot *= ~tile.missing
            flat = slot.ravel().astype(np.intp)
            count += np.bincount(flat, minlength=N_BINS)
            total += np.bincount(flat, errors.ravel(), minlength=N_BINS)
            slots.append(slot.astype(np.uint16))
        occupied = 1 + np.flatnonzero(count[1:])
        return cls(Histogram(count[occupied], unit * total[occupied]), slots, occupied, unit)

    def spread_out(self, view: View, per_bin: Array) -> Iterator[tuple[Tile, Array]]:
        """Each tile with its entries' values of `per_bin`, and 0 for missing entries."""
        table = np.zeros(self.occupied.max(initial=0) + 1, view.dtype)
        table[self.occupied] = per_bin
        for tile, slot in zip(view.tiles, self.slots, strict=True):
            yield tile, table.take(slot, mode="clip")
