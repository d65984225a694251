"""Which cells of a heavy-tailed view are gross errors, judged by their leave-one-out residuals."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from .inputs import RIGHT, Array, Tile, View
from .subspace import Subspace
from .tails import Tails, column_medians

FIRST_VERDICT, TRIAL, LAST_ROUND = 2, 3, 6  # rounds
FEW_CHANGES = 0.05  # of the cells left out: a round that clears no more is the last
SUSPECT = 8.0  # scales
DOUBT = 0.05  # one missed error costs the refit more than many good cells left out
BULK = 0.9  # quantile of a feature's deviations from its median
WIDEST_BULK = 1000.0  # spreads; beyond it, that quantile is itself an error
MANY_SAMPLES = 0.25
PLAUSIBLE = 4.0  # times the bulk
WILD = 1000.0  # stds
LEAST_SCALE = 0.05  # of the bulk
PROPORTIONAL_NOISE = 0.15  # of a prediction's distance from the feature's centre
TIED_SCALE = 0.4  # of a feature's spread, if all its values tied


@dataclass(frozen=True)
class Screen:
    """One round of judgement. Sizes are in the standardised units of `view`.

    An error that stays in the fit makes its neighbours look wrong, so the first rounds leave out
    every cell that is far off, gross or not. But a subgroup that is left out whole can never be
    learned, so one trial fit takes back all cells of a plausible size, and clears those that it
    then predicts. After the first verdict, cells are only ever cleared, so the rounds must end.
    """

    view: View
    """With all of its observed cells."""
    least_scale: Array
    plausible: Array
    """Cells whose value would not stand out in their feature."""
    tails: Tails
    usual_inflation: Array
    probability: Array
    left_out: Array
    round: int = 0
    settled: bool = False
    closed: Array | bool = False
    """Cells whose judgement stands."""

    @classmethod
    def of(
        cls, view: View, least_scale: Array, plausible: Array, residuals: Array, inflation: Array
    ) -> "Screen":
        usual_inflation = np.maximum(column_medians(inflation), 1.0)
        residuals = residuals / np.sqrt(inflation / usual_inflation)
        tails = Tails.fitted(np.where(view.bound_cells(), np.nan, residuals), least_scale)
        probability = tails.gross_probability(residuals)
        suspect = (probability > 0.5) | (np.abs(residuals - tails.centre) > SUSPECT * tails.scale)
        if view.verdicts is not None:
            probability[view.verdicts == RIGHT], suspect[view.verdicts == RIGHT] = 0.0, False
        return cls(view, least_scale, plausible, tails, usual_inflation, probability, suspect)

    def next_round(self, residuals: Array, inflation: Array) -> "Screen":
        new = Screen.of(self.view, self.least_scale, self.plausible, residuals, inflation)
        new = replace(new, round=self.round + 1, closed=self.closed)
        if new.round < FIRST_VERDICT:
            return new
        if new.round == FIRST_VERDICT:
            return replace(new, left_out=new._left_out_of_trial())
        was_cleared = (self.probability <= DOUBT) & (new.probability > DOUBT)
        probability = np.where(was_cleared | self.closed, self.probability, new.probability)
        left_out = probability > DOUBT
        changes = np.count_nonzero(left_out != self.left_out)
        unchanged = new.round > TRIAL and changes <= FEW_CHANGES * np.count_nonzero(left_out)
        settled = bool(unchanged) or new.round == LAST_ROUND or not left_out.any()
        return replace(new, probability=probability, left_out=left_out, settled=settled)

    def with_values_of(self, view: View) -> "Screen":
        """`view` is this one, with other latent cells and some cells left out."""
        pairs = zip(view.tiles, self.view.tiles, strict=True)
        tiles = [replace(new, missing=old.missing) for new, old in pairs]
        return replace(self, view=replace(self.view, tiles=tiles))

    def reopened(self, view: View) -> "Screen":
        """For the same cells with new verdicts. A cell that is right may clear others in its
        sample or its feature; no flag elsewhere changes under the user's hands.
        """
        assert view.verdicts is not None
        right = view.verdicts == RIGHT
        cleared = right & self.left_out
        near = cleared.any(axis=0) | cleared.any(axis=1, keepdims=True)
        left_out = self.left_out & np.isnan(view.verdicts)
        return replace(
            self,
            view=view,
            probability=self.probability * np.isnan(view.verdicts),
            left_out=left_out,
            round=TRIAL,
            settled=not (near & left_out).any(),
            closed=~near,
        )

    def _left_out_of_trial(self) -> Array:
        """A sample that is doubted throughout may only be very large, so it is tried as well."""
        doubted, values = self.probability > DOUBT, self.view.dense()
        throughout = 2 * doubted.sum(axis=1) > np.count_nonzero(~np.isnan(values), axis=1)
        return doubted & ~self.plausible & ~(throughout[:, None] & (np.abs(values) < WILD))

    def doubts(self, residuals: Array, inflation: Array) -> Array:
        """Which cells of other samples to leave out, by these tails."""
        residuals = residuals / np.sqrt(inflation / self.usual_inflation)
        return self.tails.gross_probability(residuals) > DOUBT


def held_out_residuals(
    subspace: Subspace,
    index: int,
    view: View,
    weights: Iterable[tuple[Tile, Array]],
    precision: Array,
    least_scale: Array,
) -> tuple[Array, Array]:
    """`Subspace.leave_one_out` for a whole view, with NaN for its missing cells.

    Real noise grows with the signal, so a residual counts for less where the prediction is extreme.
    """
    residuals, inflation = (np.empty(view.shape, view.dtype) for _ in range(2))
    precision, least = precision.astype(view.dtype), np.square(least_scale).astype(view.dtype)
    for tile, (_, weight) in zip(view.tiles, weights, strict=True):
        parts = subspace.leave_one_out(index, tile, weight, precision)
        variance = np.maximum(parts[1] / precision[tile.columns], least[tile.columns])
        growth = np.square(PROPORTIONAL_NOISE * (tile.values - parts[0])) / variance
        np.divide(parts[0], np.sqrt(1 + growth), out=parts[0], casting="same_kind")
        for whole, part in zip((residuals, inflation), parts, strict=True):
            if tile.missing is not None:
                part[tile.missing] = np.nan
            whole[tile.rows, tile.columns] = part
    return residuals, inflation


def describe_features(values: Array) -> tuple[Array, Array]:
    """The narrowest noise against which a feature's cells are judged, and the plausible cells.

    Tied values, such as the zeros of a sparse count, would otherwise shrink the scale to nothing
    and make every other value an error. So would a feature that others predict almost exactly.
    """
    ordered, count = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    position = np.arange(len(values))[:, None]
    starts_run = np.diff(ordered, axis=0, prepend=np.nan) != 0
    tied_pairs = (position - np.maximum.accumulate(position * starts_run)).sum(axis=0)
    tie_chance = 2 * tied_pairs / np.maximum(count * (count - 1), 1)

    deviations = np.abs(values - column_medians(values))
    bulk = np.sort(deviations, axis=0)[(BULK * (count - 1)).astype(int), np.arange(len(count))]
    spread = 1.4826 * column_medians(np.where(deviations > 0, deviations, np.nan))
    # Many samples that are far off throughout are large ones, as countries are among rates.
    sizes = column_medians((deviations / np.where(spread > 0, spread, np.nan)).T)
    if np.mean(sizes > WIDEST_BULK) < MANY_SAMPLES:
        bulk = np.minimum(bulk, WIDEST_BULK * spread)
    least = np.fmax(TIED_SCALE * spread * tie_chance, LEAST_SCALE * bulk)
    return least, deviations <= PLAUSIBLE * bulk
