"""Choose each feature's scale by the probability of its readings, given the sample's other cells.

A full fit on every scale would cost too much, so a small probabilistic PCA stands in for the model.
Each reading is an interval in the user's units: its rounding step, or all that lies beyond a bound.
That brings in the Jacobian, and keeps a heap of zeros from having an unbounded density.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from inlier_solvers.core.scales import LINEAR, LOGARITHM, SQUARE_ROOT, TURNS, plausible_scales
from inlier_solvers.core.tables import column_quantiles

from .feature_scales import Array, FeatureScales

LEAST_ROWS, MOST_ROWS, MOST_FEATURES = 20, 600, 120
MOST_FACTORS, STEPS = 10, 8
FAR = 3.5  # stds
STARTS = (FAR, 20.0)  # the first suits many errors, and the second skewed factors
TYPICAL = 0.6  # the quantile of the distances that gives their std
LEAST_GAIN, SLACK = 10.0, 2.0  # nats: for a view, and what a feature may lose by chance
LEAST_GAIN_PER_CELL = 0.05  # below it, the scale on which results add up is worth more
RUNS_ON = 0.005  # share of the readings just outside the turn, where no angle is
WRAPPED = 0.3  # nats for each cell; a quantity that only happens to span a turn gains less
HELD = 0.95  # of a view's features, that a scale must be able to hold
FEW, LOSERS = 10, 0.2  # so few features must all gain; of any more, this share may lose
FINEST = 1e-4  # interval, in ranges of its feature
BY_THE_SEAM = 0.05  # share of angles in the first eighth of a turn, and in the last


def chosen_scales(
    tables: list[Array], sides: Sequence[Array | None], names: list[str]
) -> list[FeatureScales]:
    return [
        FeatureScales.named(
            _best_names(table, own) if name == "auto" else [name] * table.shape[1], table
        )
        for table, own, name in zip(tables, sides, names, strict=True)
    ]


def _best_names(table: Array, sides: Array | None) -> list[str]:
    """Angles are found one by one. A square root or a log must suit nearly all of a view.

    Either makes a high error look milder, which is worth it where skew is the way of the view.
    Among unlike features, heavy tails keep the skewed ones' extremes on the linear scale.
    """
    count, width = table.shape
    rows, columns = _spread(count, MOST_ROWS), np.flatnonzero(_varies(table))
    names = np.full(width, LINEAR.name, dtype=object)
    if count < LEAST_ROWS or not columns.size:
        return list(names)
    tried = columns[_spread(len(columns), MOST_FEATURES)]
    values = table[np.ix_(rows, tried)].astype(float)
    options = [_options(column) for column in values.T]
    able = {
        name: np.array([name in own for own in options])
        for name in (SQUARE_ROOT.name, LOGARITHM.name, *TURNS)
    }
    candidates = [
        name for name, own in able.items() if (own.any() if name in TURNS else own.mean() >= HELD)
    ]
    if not candidates:
        return list(names)

    cells = _Intervals.of(values, None if sides is None else sides[np.ix_(rows, tried)])
    linear, best, choice = cells.log_probability(names[tried]), 0.0, names
    for name in candidates:
        gains = cells.log_probability(np.where(able[name], name, LINEAR.name)) - linear
        surplus = gains - LEAST_GAIN_PER_CELL * cells.counts
        if np.sum(~able[name] | (gains < -SLACK)) <= LOSERS * max(len(tried) - FEW, 0):
            gain = surplus.sum() - LEAST_GAIN
            chosen = np.array([at for at in columns if name in _options(table[rows, at])])
        else:
            won = able[name] & (gains > LEAST_GAIN + WRAPPED * cells.counts) & (name in TURNS)
            gain, chosen = surplus[won].sum(), tried[won]
        if gain > best:
            best, choice = gain, names.copy()
            choice[chosen] = name
    return list(choice)


def _spread(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)


def _varies(table: Array) -> Array:
    return np.fmax.reduce(table, axis=0) > np.fmin.reduce(table, axis=0)


def _options(column: Array) -> set[str]:
    readings = column[~np.isnan(column)]
    if len(np.unique(readings)) < 3:  # two values are equally far apart on every scale
        return {LINEAR.name}
    names = {scale.name for scale in plausible_scales(readings)}
    negative, middle = readings[readings < 0], np.median(readings)
    if negative.size and -negative.max() < middle:  # so small a value may well be real
        names -= {SQUARE_ROOT.name, LOGARITHM.name}
    if middle == 0:  # a root would only set a heap of zeros further apart
        names.discard(SQUARE_ROOT.name)
    for name in names & TURNS.keys():
        origin = -TURNS[name] / 2 if np.quantile(readings, BY_THE_SEAM) < 0 else 0.0
        eighth = np.floor(8 * (readings - origin) / TURNS[name])
        is_whole = name == "radians" and (readings == np.rint(readings)).all()
        beyond = np.abs((readings - origin) / TURNS[name] - 0.5) - 0.5
        runs_on = np.mean((beyond > 0.001) & (beyond < 0.5))
        if (
            is_whole
            or runs_on > RUNS_ON
            or min(np.mean(eighth == end) for end in (0, 7)) < BY_THE_SEAM
        ):
            names.remove(name)
    return names


@dataclass(frozen=True)
class _Intervals:
    """Tables of the readings and their intervals. An end that is open is infinite."""

    values: Array
    low: Array
    high: Array
    gross: Array
    """Each interval's probability under an error that is uniform over its feature's range."""

    @classmethod
    def of(cls, values: Array, sides: Array | None) -> "_Intervals":
        ordered = np.sort(values, axis=0)
        gaps, span = np.diff(ordered, axis=0), np.fmax.reduce(ordered) - ordered[0] + 1e-300
        step = np.min(gaps, axis=0, where=gaps > 0, initial=np.inf).clip(max=span)
        first, last = column_quantiles(values, [0.1, 0.9])
        half = np.maximum(step, FINEST * np.minimum(last - first, np.abs(values))) / 2
        low, high = values - half, values + half
        gross = np.minimum(2 * half / span, 1.0)
        # A quantity that rests at zero is there whenever its signal is at or below it.
        low[(values == 0) & (first == 0)] = -np.inf
        if sides is not None:
            low[sides < 0], high[sides > 0], gross[sides != 0] = -np.inf, np.inf, 0.5
        return cls(values, low, high, gross)

    @property
    def counts(self) -> Array:
        return np.count_nonzero(~np.isnan(self.values), axis=0)

    def log_probability(self, names: Array) -> Array:
        """Of each feature's readings, with the features on these scales."""
        scales = FeatureScales.named(list(names), self.values)
        z = scales.forward(self.values)
        slope = 1 / scales.stretch(self.values)
        low, high = (
            np.where(scales.turns > 0, z + (end - self.values) * slope, scales.forward(end))
            for end in (self.low, self.high)
        )
        low[np.isnan(low)], high[np.isposinf(self.high)] = -np.inf, np.inf
        fits = (self._under(low, high, *_given_the_others(z, reach)) for reach in STARTS)
        return max(fits, key=np.sum)

    def _under(self, low: Array, high: Array, expected: Array, std: Array) -> Array:
        """With the tails that suit each feature, as the heavy-tailed model would have."""
        below, above = (((end - expected) / std).clip(-1e6, 1e6) for end in (low, high))
        seen, totals = ~np.isnan(self.values), []
        for cdf in (_light_tails, _heavy_tails):
            usual, rate = np.nan_to_num(cdf(above) - cdf(below)).clip(min=0), 0.05
            for _ in range(STEPS):
                whole = (1 - rate) * usual + rate * self.gross + 1e-300
                rate = ((rate * self.gross / whole).sum(where=seen) + 1) / (seen.sum() + 2)
            totals.append(np.log(whole).sum(axis=0, where=seen))
        return np.max(totals, axis=0)


def _light_tails(x: Array) -> Array:
    """The logistic distribution of std 1."""
    return expit(x * np.pi / 3**0.5)


def _heavy_tails(x: Array) -> Array:
    """The Cauchy distribution, with about the Gaussian's quartiles."""
    return np.arctan(1.5 * x) / np.pi


def _given_the_others(z: Array, reach: float) -> tuple[Array, Array]:
    """Each cell's mean given the rest of its row, and each feature's std about that.

    Cells far from their means are left out of the next step, and out of the first are those more
    than `reach` spreads from their median.
    """
    count, width = z.shape
    low, first, centre, third, high = np.nan_to_num(
        column_quantiles(z, [0.02, 0.25, 0.5, 0.75, 0.98])
    )
    rank, floor = min(MOST_FACTORS, width - 1, count // 5), FINEST * (high - low + (high == low))
    spread = np.where(third > first, third - first, high - low) / 1.35
    cleaned = np.where(np.abs(z - centre) <= reach * spread, z, centre)
    for step in range(STEPS):
        mean, unit = cleaned.mean(axis=0), cleaned.std(axis=0) + floor
        standard = (cleaned - mean) / unit
        variances, axes = np.linalg.eigh(standard.T @ standard / count)
        # With all the factors from the start, some would follow the errors.
        weak = slice(width - min(rank, 2 * step + 2))
        variances[weak] = variances[weak].mean()
        precision = axes / (np.abs(variances) + FINEST) @ axes.T
        expected = cleaned - unit * (standard @ precision) / precision.diagonal()
        distance = np.abs(z - expected)
        std = np.nan_to_num(column_quantiles(distance, [TYPICAL])[0]) / ndtri((1 + TYPICAL) / 2)
        std += floor
        cleaned = np.where(distance <= FAR * std, z, expected)
    return expected, std
