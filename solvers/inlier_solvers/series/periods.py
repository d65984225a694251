"""Candidate periods and their harmonics, from the periodogram of the trusted readings."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.ndimage import map_coordinates

from inlier_solvers.chains.matern import usual_gap
from inlier_solvers.core.arrays import Array, Index
from inlier_solvers.core.times import LocalTime
from inlier_solvers.series.seasons import Seasons

FEWEST_CYCLES = 3.5
MOST_PERIODS = 3
_LARGEST_MULTIPLE = 31
_OVERSAMPLING = 8
_MOST_SAMPLES = 250_000
_MOST_HARMONICS = 84
# A fit costs regressors × readings, so a longer series gets fewer harmonics and less drift.
_MOST_REGRESSORS, _MOST_ENTRIES, _MOST_DRIFTING = 130, 700_000, 70_000


class Calendar(NamedTuple):
    """What dates say of seasons: the periods to expect, and any change of clock."""

    periods: tuple[float, ...] = ()
    local_time: LocalTime | None = None


class Spectrum:
    """The periodogram over its own running median, so that a line stands out from any colour of
    noise. Frequencies are in cycles over the whole record, and noise has a mean of 1.
    """

    def __init__(self, times: Array, y: Array, all_times: Array) -> None:
        gaps, usual = np.diff(all_times), usual_gap(all_times)
        self.is_regular = is_regular = np.mean(np.abs(gaps / usual - 1) < 0.15) > 0.7
        regular = gaps[np.abs(gaps / usual - 1) < 0.5]
        self.step = float(regular.mean()) if is_regular else 1.5 * usual_gap(times)
        self.size = int(np.clip(round(np.ptp(times) / self.step), 8, _MOST_SAMPLES))
        # Interpolating uneven times makes the periodogram's own noise heavier.
        self.threshold = (np.log(self.size) + 1) * (1 if is_regular else 2.5)
        grid = times[0] + self.step * np.arange(self.size + 1)
        values = np.interp(grid, times, y)
        after = np.searchsorted(times, grid).clip(1, len(times) - 1)
        self._values = np.where(times[after] - times[after - 1] < 4 * self.step, values, np.nan)
        changes = np.diff(values)
        taper = np.sin(np.pi * (np.arange(self.size) + 0.5) / self.size)
        length = next_fast_len(_OVERSAMPLING * self.size)
        power = np.square(np.abs(rfft((changes - changes.mean()) * taper, length)))
        self.frequencies = np.arange(len(power)) * self.size / length

        centres = np.geomspace(2, self.size / 2, 40)
        reach = np.maximum(0.4 * centres, 10)
        edges = np.searchsorted(self.frequencies, [centres - reach, centres + reach]).T
        background = [_middle(power[low:high]) / np.log(2) + 1e-20 for low, high in edges]
        self.ratio = power / np.exp(np.interp(self.frequencies, centres, np.log(background)))
        self._unclaimed = np.where(self.frequencies >= FEWEST_CYCLES, self.ratio, 0.0)

    def at(self, frequencies: Array) -> Array:
        """By a spline, since a polygon would put every peak at one of its corners."""
        places = np.ravel(frequencies)[None] / self.frequencies[1]
        return map_coordinates(self.ratio, places, prefilter=False).reshape(np.shape(frequencies))

    def strongest_period(self, expected: tuple[float, ...]) -> float | None:
        """The period of the strongest line that no earlier period has claimed, if it stands out."""
        # A very smooth series shows its high harmonics most clearly, so low lines are favoured.
        is_line = self._unclaimed >= self.threshold
        peak = (is_line * self._unclaimed / np.sqrt(self.frequencies + 1)).argmax()
        if not is_line[peak]:
            return None
        line = self.frequencies[peak]

        def evidence(frequency: float) -> float:
            """Each harmonic is absent, or has ten times the noise's power, by even chances."""
            numbers = np.arange(1, min(4 * line, self.size / 2 + 0.5) // frequency + 1)
            ratios = np.interp(numbers * frequency, self.frequencies, self._unclaimed)
            return float((np.logaddexp(0, ratios * 10 / 11 - np.log(11)) - np.log(2)).sum())

        divisors = [one for one in range(1, 7) if line / one >= FEWEST_CYCLES]
        # Any multiple of a period fits too, so a longer one must show lines of its own.
        rough = line / max(
            divisors, key=lambda one: evidence(line / one) - self.threshold * np.log2(one)
        )
        fine = rough + np.linspace(-0.5, 0.5, 513) * rough / line
        cycles = fine[self.at(np.outer(fine, np.arange(1, 17))).sum(axis=1).argmax()]
        for period in expected:  # unless the record can tell them apart
            if abs(self.size * self.step / period - cycles) < max(0.5, 0.002 * cycles):
                return period
        samples = self.size / cycles
        # A period is usually a whole number of readings, if the record cannot tell otherwise.
        is_whole = self.is_regular and abs(self.size / round(samples) - cycles) < 0.3
        is_whole &= abs(samples - round(samples)) < 0.25
        return self.step * (round(samples) if is_whole else samples)

    def repeating_multiple(self, period: float) -> float | None:
        """A whole multiple after which the series repeats better than after the next ones.

        A week's many weak lines crowd each other in a periodogram, but a week's lag shows them all.
        """
        most = int(min(self.size * self.step / period / FEWEST_CYCLES, _LARGEST_MULTIPLE))
        lags = np.rint(np.arange(1, most + 2) * period / self.step).astype(int)
        if most < 2 or lags[0] < 2:
            return None
        changes = [np.abs(self._values[lag:] - self._values[:-lag]) for lag in lags]
        sizes = np.array(
            [one[~np.isnan(one)].sum() / max(np.isfinite(one).sum(), 1) for one in changes]
        )
        ratios = sizes[1:-1] / (np.minimum(sizes[:-2], sizes[2:]) + 1e-12)
        is_clear = ratios < min(0.93, 1 - 4 / self.size**0.5, 1.15 * ratios.min())
        return float(is_clear.argmax() + 2) * period if is_clear.any() else None

    def has_many_lines(self, period: float) -> bool:
        """As a week has. Two tides also repeat after a while, but show only their own lines."""
        cycles = self.size * self.step / period
        own = np.interp(np.arange(cycles, self.size / 2, cycles), self.frequencies, self._unclaimed)
        return bool(self._unclaimed.max() < 10 * max(np.sort(own)[-3:].min(), self.threshold))

    def claim_harmonics(self, period: float, claimed: list[float], least: float) -> Index:
        """The first few and any of the `least` strength, best first, less other periods' own."""
        cycles = self.size * self.step / period
        resolved = int(period / self.step / 2 + 0.01) if period >= self.step else 7
        numbers = np.arange(1, np.clip(resolved, 1, _MOST_HARMONICS) + 1)
        for other in claimed:
            turns = numbers * other / period
            numbers = numbers[np.abs(turns - turns.round()) * period / other * cycles > 0.5]
        strength = self.at(numbers * cycles)
        distance = np.abs((self.frequencies / cycles + 0.5) % 1 - 0.5) * cycles
        self._unclaimed[distance < np.maximum(4.5, 0.02 * cycles)] = 0  # with its side lobes
        order = np.argsort(-(strength + 4) / numbers)
        return numbers[order][(numbers[order] <= 6) | (strength[order] >= least)].astype(np.intp)


def _middle(values: Array) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def propose_seasons(
    times: Array, y: Array, all_times: Array, stated: tuple[float, ...] | None, calendar: Calendar
) -> Iterator[list[Seasons]]:
    """Seasons with the first period, the first two, and so on; or with all that were `stated`.

    Each comes on every clock: people's habits follow the local one, and tides and the sun do not.
    """
    if stated == () or len(np.unique(times)) < 8:
        return
    span, local = (float(all_times[0]), float(all_times[-1])), calendar.local_time
    by_clock = [_proposals(times, y, all_times, stated, calendar.periods)]
    if local:
        order = np.argsort(local(times), kind="stable")
        shifted = local(times)[order], y[order], np.sort(local(all_times))
        found = _proposals(*shifted, stated, calendar.periods)
        on_local = [replace(one, span=span, local_time=local) for one in found]
        is_changed = np.ptp(np.searchsorted(local.changes, span)) > 0
        by_clock = [on_local, *by_clock] if is_changed else [on_local]
    for choices in zip_longest(*by_clock):
        yield [one for one in choices if one]


def _proposals(
    times: Array,
    y: Array,
    all_times: Array,
    stated: tuple[float, ...] | None,
    expected: tuple[float, ...],
) -> list[Seasons]:
    spectrum, harmonics = Spectrum(times, y, all_times), dict[float, Index]()
    budget = int(np.clip(_MOST_ENTRIES // len(all_times), 12, _MOST_REGRESSORS)) // 2
    span, proposals = (float(all_times[0]), float(all_times[-1])), []
    for i in range(MOST_PERIODS if stated is None else len(stated)):
        multiple = spectrum.repeating_multiple(max(harmonics)) if harmonics and not stated else None
        multiple = multiple if multiple and spectrum.has_many_lines(multiple) else None
        period = sorted(stated)[i] if stated else multiple or spectrum.strongest_period(expected)
        if period is None:
            break
        for shorter in harmonics if stated is None else ():
            whole = max(round(period / shorter), 1) * shorter
            period = whole if abs(1 / whole - 1 / period) * (span[1] - span[0]) < 0.3 else period
        is_sure = bool(multiple or (stated and i))
        numbers = spectrum.claim_harmonics(period, list(harmonics), 0 if is_sure else 4)
        if len(numbers) == 0:
            continue
        harmonics[period] = numbers
        budget = _MOST_REGRESSORS // 2 if is_sure and len(all_times) < 30_000 else budget
        kept = _share(harmonics, budget)
        cycles = (span[1] - span[0]) / max(harmonics)
        affordable = min(_MOST_DRIFTING // len(all_times), _MOST_REGRESSORS) // 2
        drift = int(min(affordable // sum(map(len, kept.values())) - 1, cycles / 2))
        # A period of the calendar, or a first one of whole readings, was one among few.
        few = [*expected, spectrum.step * round(next(iter(kept)) / spectrum.step)]
        searched = sum(not np.isclose(period, few, atol=0).any() for period in kept)
        occam = 0.0 if stated else 3 * len(kept) + searched * np.log(spectrum.size)
        tied = [*expected, *(round(period / one) * one for one in kept if one != period)]
        seasons = Seasons.initial(span, kept, max(drift, 0), occam)
        if stated is None and not np.isclose(period, tied, atol=0).any():
            is_whole = np.isclose(period, few[-1], atol=0)
            seasons = replace(seasons, tuning_cost=is_whole * np.log(spectrum.size))
        proposals.append(seasons)
        if multiple:
            break  # its many lines, smeared by any gap, would pass for other periods
    return proposals[-1:] if stated else proposals


def _share(harmonics: dict[float, Index], budget: int) -> dict[float, Index]:
    """The best harmonics of each period, in equal shares; what one leaves goes to the next."""
    kept = {}
    for place, (period, best) in enumerate(harmonics.items()):
        kept[period] = np.sort(best[: budget // (len(harmonics) - place)])
        budget -= len(kept[period])
    return kept
