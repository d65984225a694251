"""Colours for samples, from a column of labels or of numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from bokeh.palettes import interp_palette
from numpy.typing import ArrayLike

from inlier_explorer.plots import style
from inlier_explorer.plots.noise import ATOM_PALETTE

MOST_GROUPS = len(ATOM_PALETTE)
_RAMP, _STEPS = (style.BLUE, "#b3a79e", style.RED), 5


@dataclass(frozen=True)
class Groups:
    colors: dict[str, str]  # by the group's name, in the legend's order
    members: np.ndarray  # each sample's group

    @classmethod
    def of(cls, labels: ArrayLike) -> Self:
        """Many numbers are cut at their quintiles; of many labels, the rarest are pooled."""
        given = pd.Series(np.asarray(labels, dtype=object))
        text = given.where(given.notna(), "").astype(str).str.strip()
        known = text[text != ""]
        numbers = pd.to_numeric(known, errors="coerce")
        is_numeric, names = np.isfinite(numbers).all(), list(known.value_counts().index)
        if is_numeric and len(names) > MOST_GROUPS:
            step = (numbers.rank(method="min") - 1) * _STEPS // len(numbers)
            ends = numbers.groupby(step).agg(["min", "max"])
            ranges = pd.Series([f"{a:.4g} to {b:.4g}" for a, b in ends.to_numpy()], ends.index)
            text.update(step.map(ranges))
            colors = dict(zip(ranges, interp_palette(_RAMP, len(ranges)), strict=True))
        else:
            shown = sorted(names[:MOST_GROUPS], key=float if is_numeric else str.casefold)
            colors = dict(zip(shown, ATOM_PALETTE, strict=False))
        if not (is_shown := text.isin(colors)).all():
            rest = "(no label)" if (text[~is_shown] == "").all() else "(others)"
            colors[rest], text = style.GREY, text.where(is_shown, rest)
        return cls(colors, text.to_numpy(dtype=object))
