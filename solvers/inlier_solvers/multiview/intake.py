"""What is settled before a fit: which rows are copies, which cells are no readings, and scales."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from inlier_solvers.core.copies import find_copied_rows

from . import non_readings
from .feature_scales import FeatureScales
from .inputs import RIGHT, WRONG, Array, Readings
from .limits import Limits
from .scale_choice import chosen_scales

PerView = Sequence[Array | None]


@dataclass(frozen=True)
class ViewIntake:
    """Masks and sides have a row for each distinct sample, and are None where they mark nothing."""

    scales: FeatureScales
    limits: Limits
    sides: Array | None
    codes: dict[int, Array]
    rejected: Array | None
    """Codes, wild values in a constant feature, and values that the scale cannot hold."""

    def readings_of(self, values: Array, sides: Array | None) -> Readings:
        """Of samples that were not in the fit."""
        values = blanked(values, non_readings.coded_cells(values, self.codes))
        return Readings(self.scales.forward(values), self.scales, sides)


@dataclass(frozen=True)
class Intake:
    views: list[ViewIntake]
    distinct: Array | slice
    """The rows that are fitted."""
    place: Array
    """Each of the user's rows among those."""
    verdicts: PerView
    """As the user gave them."""

    @classmethod
    def of(
        cls,
        arrays: list[Array],
        sides: PerView,
        verdicts: PerView,
        scales: list[str],
        as_given: bool,
    ) -> "Intake":
        """`scales` has a name for each view. If `as_given`, every row and cell is a reading."""
        copies = None if as_given else find_copied_rows([*arrays, *_present(sides)])
        rows, place = copies or (slice(None), np.arange(len(arrays[0])))
        intake = cls([], rows, place, verdicts)
        sides = [None if own is None else own[rows] for own in sides]
        parts = zip(arrays, sides, intake._fitted_verdicts(), strict=True)
        sifted = [_sifted(array[rows], own, known, as_given) for array, own, known in parts]
        chosen = chosen_scales([values for values, *_ in sifted], sides, scales)
        for (values, codes, rejected), own, scale in zip(sifted, sides, chosen, strict=True):
            if scale.bent:
                rejected = rejected | scale.cannot_hold(values)
            limits = Limits.none(values.shape[1]) if as_given else Limits.of(values, own)
            intake.views.append(
                ViewIntake(scale, limits, own, codes, rejected if rejected.any() else None)
            )
        return intake

    def with_more_verdicts(self, verdicts: PerView) -> "Intake | None":
        """None if any of the earlier ones is withdrawn or reversed."""
        is_kept = all(
            old is None or (new is not None and ((new == old) | np.isnan(old)).all())
            for old, new in zip(self.verdicts, verdicts, strict=True)
        )
        return replace(self, verdicts=verdicts) if is_kept else None

    def readings(self, arrays: list[Array]) -> list[Readings]:
        """What the model is given of the views that this was made from."""
        readings = []
        for array, view, known in zip(arrays, self.views, self._fitted_verdicts(), strict=True):
            values = blanked(array[self.distinct], left_out(view.rejected, known))
            readings.append(Readings(view.scales.forward(values), view.scales, view.sides, known))
        return readings

    def _fitted_verdicts(self) -> PerView:
        """A cell is right if any copy of it is, and wrong if all are."""
        if isinstance(self.distinct, slice):
            return self.verdicts
        merged = []
        for known in self.verdicts:
            if known is not None:
                best = np.zeros((len(self.distinct), known.shape[1]), known.dtype)
                np.maximum.at(best, self.place, np.nan_to_num(known, nan=0.5))
                known = np.where(best == 0.5, np.nan, best)
            merged.append(known)
        return merged


def blanked(values: Array, cells: Array | None) -> Array:
    return values if cells is None or not cells.any() else np.where(cells, np.nan, values)


def _present(tables: PerView) -> list[Array]:
    return [table for table in tables if table is not None]


def left_out(rejected: Array | None, verdicts: Array | None) -> Array | None:
    if verdicts is None:
        return rejected
    return (verdicts == WRONG) | (rejected is not None and rejected & (verdicts != RIGHT))


def _sifted(
    values: Array, sides: Array | None, verdicts: Array | None, as_given: bool
) -> tuple[Array, dict[int, Array], Array]:
    """The values that are readings, the codes, and the cells that are rejected."""
    values = blanked(values, left_out(None, verdicts))
    if as_given:
        return values, {}, np.zeros(values.shape, dtype=bool)
    is_exact = True if sides is None else sides == 0
    codes = non_readings.find_codes(values if sides is None else blanked(values, sides != 0))
    rejected = non_readings.coded_cells(values, codes) & is_exact
    wild = non_readings.wild_cells(blanked(values, rejected)) & is_exact
    # Readings that rise from a limit of detection are rare there, and no less real.
    rejected |= wild if sides is None else wild & ~sides.any(axis=0)
    return blanked(values, left_out(rejected, verdicts)), codes, rejected
