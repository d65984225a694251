"""The switching model of a sensor: good stretches, steps, faults of any length, stuck readings.

The paper draws each reading's indicator afresh, but a sensor fails for hours. Here the indicator
can change only at a jump, and the Viterbi algorithm labels the pieces between jumps. A fault has
a level and a volatility of its own, while the curve coasts behind it. Coming back to where the
curve would be, or undoing the first jump, is what tells a fault from two steps.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from inlier_solvers.core.arrays import Array, Index, Mask
from inlier_solvers.gp.noise import Volatility
from inlier_solvers.gp.problem import FAULT, STUCK, Rows
from inlier_solvers.gp.search.likeness import like_good_stretches
from inlier_solvers.gp.search.spikes import FEWEST_READINGS, LONGEST_SPIKE, without_spikes
from inlier_solvers.gp.search.volatility import SMALLEST_CHANGE, Changes, Variogram, jump_density

_STANDS_OUT = 3.0  # standard deviations, by which a jump exceeds the changes of the good side
_MOST_PIECES = 200  # in one fault
_HABIT = 4  # long rests at one value, after which they count as normal


class Regimes(NamedTuple):
    rows: Rows  # with their regimes and costs
    trusted: Mask  # less the spikes too
    breaks: Array
    volatility: Volatility | None

    def within(self, some: Rows) -> "Regimes":
        chosen = np.isin(self.rows.index, some.index)
        return self._replace(rows=self.rows[chosen], trusted=self.trusted[chosen])


def find_regimes(rows: Rows) -> Regimes:
    """`rows` are sorted, with one input and one output."""
    resolution = rows.scaling.ties.resolution / rows.unit[0] if rows.scaling.ties else 0.0
    regime, cost = rows.regime.copy(), rows.cost.copy()
    kept = np.flatnonzero(~rows.excluded)
    if len(kept) >= FEWEST_READINGS:
        stuck = kept[stuck_readings(rows.y[kept, 0]) & ~rows.confirmed[kept]]
        regime[stuck], cost[stuck] = STUCK, np.log(max(resolution, SMALLEST_CHANGE) * rows.unit[0])
        kept = np.flatnonzero(regime == 0)
    kept, changes = without_spikes(rows, kept, resolution)
    trusted = np.zeros(len(rows), dtype=bool)
    trusted[kept] = True
    if changes is None:
        return Regimes(replace(rows, regime=regime, cost=cost), trusted, np.empty(0), None)

    times, y = rows.X[kept, 0], rows.Y[kept, 0]
    is_right = rows.confirmed[kept]
    for _ in range(3):  # a stretch that is cleared may vouch for another
        is_faulty, steps = Pieces(times, y, changes, is_right).label()
        is_usual = like_good_stretches(y, is_faulty)
        if not is_usual.any():
            break
        is_right |= is_usual
    trusted[kept[is_faulty]] = False

    # A fault lasts from one good reading to the next, and includes any spikes between.
    good_before = np.cumsum(trusted)
    is_lasting = np.isin(good_before, good_before[kept[is_faulty]]) & ~trusted & (regime == 0)
    is_lasting &= run_lengths(trusted) > LONGEST_SPIKE
    own_cost = np.full(len(rows), rows.scaling.log_volume)
    own_cost[kept[1:]] = np.log(changes.typical * rows.unit[0]) - changes.log_density
    regime[is_lasting], cost[is_lasting] = FAULT, own_cost[is_lasting]
    jump_price = -np.log(changes.jump_rate)
    cost[kept[steps]] += jump_price
    volatility = None
    if changes.evidence > 5:
        is_good = ~is_faulty[1:] & ~is_faulty[:-1] & (changes.jump < 0.5)
        logs = np.interp(times[1:], times[1:][is_good], 2 * changes.log_std[is_good])
        price = max(changes.divergence - jump_price * changes.jump.sum(), 0) / len(rows)
        volatility = Volatility(times, np.pad(logs - np.median(logs), 1), price)
    breaks = _step_times(rows, kept[steps - 1], kept[steps])
    return Regimes(replace(rows, regime=regime, cost=cost), trusted, breaks, volatility)


def run_lengths(values: np.ndarray) -> Index:
    """For each value, the length of the run of equal values that it is in."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    lengths = np.diff(starts, append=len(values))
    return np.repeat(lengths, lengths)


def stuck_readings(y: Array) -> Mask:
    """Runs of equal readings that are too long for a live sensor.

    A live sensor's repeats are geometric at an uncertain rate, so their number has a Lomax tail.
    Its scale is the largest of the series' usual repeats, those nearby, and those at this value.
    A sensor may rest for any time at zero, its floor or its cap, if it gets there without a jump.
    """
    starts = np.flatnonzero(np.append(True, y[1:] != y[:-1]))
    values, repeats = y[starts], np.diff(starts, append=len(y)) - 1
    typical = np.minimum(repeats, np.quantile(repeats, 0.98, method="lower"))
    scale = np.maximum(uniform_filter1d(typical * 1.0, 21), typical.mean() + 2 / len(repeats))

    def surprise(count: Array, scale: Array | float) -> Array:
        return 4 * np.log1p(count / (4 * scale)) - np.log(len(repeats)) - 5

    is_stuck = (surprise(repeats, scale) > 0) & (repeats > LONGEST_SPIKE)
    arrivals = np.abs(np.diff(values, prepend=values[min(1, len(values) - 1)]))
    is_gentle = arrivals <= _STANDS_OUT * np.quantile(arrivals, 0.9, method="lower")
    is_stuck &= ~(np.isin(values, [0, y.min(), y.max()]) & is_gentle)
    for run in np.flatnonzero(is_stuck):
        alike = np.sort(repeats[values == values[run]])
        habit = alike[-_HABIT] if len(alike) >= _HABIT else 0
        is_stuck[run] = surprise(repeats[run], max(scale[run], habit / 3)) > 0
    return np.repeat(is_stuck, repeats + 1)


def _step_times(rows: Rows, before: Index, after: Index) -> Array:
    """Readings that were set aside between a step's two sides go with the nearer one."""
    y, first = rows.Y[:, 0], after.copy()
    for _ in range(LONGEST_SPIKE):
        first -= np.abs(y[first - 1] - y[after]) < np.abs(y[first - 1] - y[before])
    return (rows.X[first - 1, 0] + rows.X[first, 0]) / 2


def _log_t4(value: Array, scale: Array | float) -> Array:
    return np.log(3 / 8 / scale) - 2.5 * np.log1p(np.square(value / scale) / 4)


class Pieces:
    """The stretches between jumps. Piece k starts at reading `starts[k]`."""

    def __init__(self, times: Array, y: Array, changes: Changes, right: Mask) -> None:
        change, typical = changes.size, changes.typical
        jumps = np.flatnonzero(changes.jump > 0.3)
        self.starts, self.ends = np.append(0, jumps + 1), np.append(jumps, len(y) - 1)
        self.times, self.y, self.unit = times, y, float(np.median(typical))
        self.baseline = pd.Series(y).rolling(len(y) // 5 + 1, min_periods=1).median().to_numpy()
        self.largest = float(np.abs(change).max())
        lengths = self.ends - self.starts + 1
        self.coasting = Variogram(
            times, np.cumsum(np.append(0, np.diff(y) * (changes.jump <= 0.3))), self.unit
        )

        # The volatility of each piece at its two ends; a lone reading has the series' own.
        std = np.pad(np.exp(changes.log_std), 1, mode="edge")
        self.first_std = np.where(lengths > 1, std[self.starts + 1], 1.0)
        self.last_std = np.where(lengths > 1, std[self.ends], 1.0)
        size = np.abs(np.append(0, change[jumps]))
        self.offsets = np.cumsum(np.append(0, (change * typical)[jumps]))
        before = np.append(1.0, self.last_std[:-1])
        self.can_leave = size > _STANDS_OUT * before
        self.can_return = size > _STANDS_OUT * self.first_std

        # A faulty piece has a power-law length, and is the fault's last by an even chance.
        chance = (lengths**-0.5 - (lengths + 1) ** -0.5) / (1 + lengths / 100) / 2
        # Its level may be anywhere, while a good piece's is near those of the other readings.
        self.lengths = lengths
        self.levels = np.array([np.median(piece) for piece in np.split(y, self.starts[1:])])
        offset = self.levels - np.median(y)
        spread = max(float(np.quantile(np.abs(y - np.median(y)), 0.7)), 3 * self.unit)
        anywhere = np.maximum(self._log_jump(np.abs(offset) + spread) - _log_t4(offset, spread), -2)
        # Most readings are right (the paper's Beta(10, 1)), so a level that holds many is no fault.
        near = np.searchsorted(np.sort(y), self.levels + np.array([[-3], [3]]) * self.unit)
        anywhere += 9 * np.log1p(-np.maximum(near[1] - near[0] - lengths, 0) / len(y))
        is_right = np.add.reduceat(right, self.starts) > 0
        self.faulty = np.append(0, np.cumsum(np.log(chance) + anywhere - 1e6 * is_right))

    def label(self) -> tuple[Mask, Index]:
        """Which readings are faulty, and the readings that a step comes before.

        The rates of steps and of faults are learnt by Viterbi training.
        """
        steps = faults = (len(self.starts) - 1) / 3
        for _ in range(2):
            good = self._viterbi(*np.log((np.array([steps, faults]) + 1) / (len(self.y) + 100)))
            faults = int(np.count_nonzero(np.diff(good) > 1))
            steps = len(good) - 1 - faults
        is_faulty = np.ones(len(self.starts), dtype=bool)
        is_faulty[good] = False
        before, after = good[:-1], good[1:]
        returns, moves = self._returns(before, after)
        is_step = np.where(
            after - before > 1, moves > returns, self.can_leave[after] & self.can_return[after]
        )
        return np.repeat(is_faulty, self.ends - self.starts + 1), self.starts[after[is_step]]

    def _viterbi(self, log_step_rate: float, log_fault_rate: float) -> Index:
        """The good pieces on the best path. Scores are relative to a jump at every cut."""
        count = len(self.starts)
        score, source = np.zeros(count), np.arange(count) - 1
        coincidence = np.zeros(count)  # of the fault that began after each piece
        for piece in range(1, count):
            score[piece] = score[piece - 1] + log_step_rate
            earlier = np.arange(max(piece - _MOST_PIECES, 0), piece - 1)
            earlier = earlier[self.can_leave[earlier + 1]]
            coincidence[earlier] += self._coincidence(earlier, piece - 1)
            if len(earlier) == 0 or not self.can_return[piece]:
                continue
            options = score[earlier] + self.faulty[piece] - self.faulty[earlier + 1]
            options -= coincidence[earlier]
            options += np.logaddexp(*self._returns(earlier, piece)) + log_fault_rate
            options -= self._log_jump(self.y[self.starts[piece]] - self.y[self.ends[piece - 1]])
            if options.max() > score[piece]:
                score[piece], source[piece] = options.max(), earlier[options.argmax()]
        good = [count - 1]
        while good[-1] > 0:
            good.append(source[good[-1]])
        return np.array(good[::-1])

    def _coincidence(self, before: Index, piece: int) -> Array:
        """What a faulty piece pays for reading as the curve would, while it coasts from where it
        was towards its usual level.
        """
        left, middle = self.ends[before], (self.starts[piece] + self.ends[piece]) // 2
        level, usual = self.levels[piece], self.baseline[left]
        nearest = np.clip(level, np.minimum(self.y[left], usual), np.maximum(self.y[left], usual))
        distance = (level - nearest) / self.coasting(self.times[middle] - self.times[left])
        return 0.3 * self.lengths[piece] / np.square(1 + np.square(distance) / 3)

    def _returns(self, before: Index, after: Index | int) -> tuple[Array, Array]:
        """The log densities of the level after a fault: if the curve coasted, or also stepped."""
        left, right = self.ends[before], self.starts[after]
        change = self.y[right] - self.y[left]
        local = self.unit * np.maximum(self.last_std[before], self.first_std[after])
        scale = np.maximum(self.coasting(self.times[right] - self.times[left]), local)
        # A fault that only adds an offset ends with the jump that undoes it.
        left_over = self.offsets[after] - self.offsets[before]
        undone = _log_t4(left_over, local * np.sqrt(after - before))
        back = np.logaddexp(np.log(0.6) + _log_t4(change, scale), np.log(0.2) + undone)
        return back, np.log(0.2) + self._log_jump(change)

    def _log_jump(self, change: Array) -> Array:
        return np.log(jump_density(change / self.unit, self.largest) / self.unit)
