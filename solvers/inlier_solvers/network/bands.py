"""Overlapping bands of frequency. Within one, the sensors are taken to share in one way.

Bands are an octave apart. A season adds narrow ones: its harmonics, and what lies beside them,
which is the season's shape changing slowly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len

from inlier_solvers.core.arrays import Array, Index
from inlier_solvers.network.grid import interpolated
from inlier_solvers.series.periods import FEWEST_CYCLES, Spectrum

_PADDING = 1.05  # the record's end must not wrap round to its start
_MANY_CYCLES = 8


class Band(NamedTuple):
    bins: Index
    weights: Array
    is_harmonic: bool

    @property
    def samples(self) -> float:
        """The number of independent frequencies that it is worth."""
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))


@dataclass(frozen=True)
class Bands:
    """For a Fourier transform of `size` nodes. At each bin but the first, the weights sum to 1."""

    size: int
    bands: list[Band]
    season: Array  # the share of each bin that is a harmonic of a period seen many times

    def between_harmonics(self, spectrum: Array) -> Array:
        """Without the seasons' lines, which the rest of the record tells in any gap."""
        share = np.zeros(len(spectrum))
        for bins, weights, is_harmonic in self.bands:
            share[bins] += weights * is_harmonic
        return interpolated(np.where(share[:, None] > 0.2, np.nan, spectrum))

    @classmethod
    def of(cls, nodes: int, sensors: int, periods: tuple[float, ...]) -> "Bands":
        size = _padded(nodes, periods)
        bins = np.arange(size // 2 + 1)
        left, bands, season = np.minimum(bins, 1.0), [], np.zeros(len(bins))

        def claim(share: Array, groups: list[Array], is_harmonic: bool) -> Array:
            taken = left * share
            for weights in (taken * group for group in groups):
                if weights.sum() > 1e-6:
                    at = np.flatnonzero(weights)
                    bands.append(Band(at, weights[at], is_harmonic))
            left[:] -= taken
            return taken

        combs = [_comb(bins, size / period) for period in sorted(periods)]
        for period, (distance, groups) in zip(sorted(periods), combs, strict=True):
            taken = claim(np.maximum(1 - distance, 0), groups, True)
            season += taken * (nodes >= _MANY_CYCLES * period)
        for distance, groups in combs[:1]:
            reach = _ladder(2, size / min(periods) / 4, 3, 1)
            for near, far in zip(reach, [*reach[1:], 2 * reach[-1]], strict=True):
                claim(np.interp(distance, [near, far], [1, 0]), groups, False)
        narrowest = max(8.0, 4 * sensors**0.5)
        claim(np.ones(len(bins)), _hats(bins, _ladder(0, len(bins), 2, narrowest)), False)
        return cls(size, bands, season)


def find_periods(course: Array, natural: tuple[float, ...]) -> tuple[float, ...]:
    """The strongest period of a series on the grid, and a longer one, in steps."""
    nodes = np.arange(len(course), dtype=float)
    if len(course) < 8 * FEWEST_CYCLES or np.ptp(course) == 0:
        return ()
    spectrum = Spectrum(nodes, course, nodes)
    first = spectrum.strongest_period(natural)
    if first is None:
        return ()
    for period in natural[:1]:  # the strongest line may be a day's harmonic
        if period / first < 6.5 and abs(period / first / max(round(period / first), 1) - 1) < 0.01:
            first = period
    spectrum.claim_harmonics(first, [], 4)
    second = spectrum.repeating_multiple(first)
    if second is None or first in natural:  # a changing season has lines beside it, of no period
        others = (second, spectrum.strongest_period(natural))
        second = next((one for one in others if one and np.isclose(one, natural).any()), None)
    return tuple(sorted(one for one in (first, second) if one and one >= 2))


def _padded(nodes: int, periods: tuple[float, ...]) -> int:
    """A whole number of the longest period, so that its harmonics fall on bins."""
    least = int(_PADDING * nodes) + 8
    longest = max((period for period in periods if period < nodes / 2), default=1.0)
    cycles = int(np.ceil(least / longest))
    if abs(longest - round(longest)) < 1e-6:
        return round(longest) * int(next_fast_len(cycles))
    sizes = np.rint(longest * np.arange(cycles, 1.15 * cycles + 1)).astype(int)
    return int(min(sizes, key=lambda size: (next_fast_len(int(size)) - size, size)))


def _comb(bins: Index, cycles: float) -> tuple[Array, list[Array]]:
    """Each bin's distance from a harmonic, and the harmonics in groups an octave apart."""
    harmonic = np.rint(bins / cycles)
    distance = np.where(harmonic > 0, np.abs(bins - harmonic * cycles), np.inf)
    return np.asarray(distance.round(6), dtype=float), _hats(
        harmonic, _ladder(1, harmonic[-1] + 1, 2, 1)
    )


def _ladder(first: float, limit: float, ratio: float, least_step: float) -> list[float]:
    rungs = [first]
    while (rung := max(ratio * rungs[-1], rungs[-1] + least_step)) < limit:
        rungs.append(rung)
    return rungs


def _hats(x: np.ndarray, peaks: list[float]) -> list[Array]:
    return [np.interp(x, peaks, unit) for unit in np.eye(len(peaks))]
