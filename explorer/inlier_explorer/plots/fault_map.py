"""What the network's page and `plot_network` share: sensors × time as an image, and an axis."""

import numpy as np
from bokeh.palettes import interp_palette
from numpy.typing import NDArray

from inlier_explorer.plots import style
from inlier_solvers.core.arrays import Array

# From sound to faulty. The first is nearly clear, so that it suits both themes.
FAULT_COLORS = (f"{style.SKY}30", f"{style.ORANGE}c0", f"{style.RED}ff")
FAULT_PALETTE = interp_palette(FAULT_COLORS, 64)
MISSING_COLOR = f"{style.GREY}b0"
_REACH = 1.5  # a reading further out than this many times the usual range is off the scale


def usual_step(times: Array) -> float:
    steps = np.diff(times)
    return float(np.median(steps[steps > 0])) if steps.any() else 1.0


def pooled(times: Array, probability: Array, most: int) -> tuple[Array, NDArray[np.float64]]:
    """The edges of at most `most` equal stretches of the sorted `times`, and a (sensors,
    stretches) image. It is NaN where a sensor has no reading, as `probability` is.

    A stretch gets the middle of its mean and its highest chance: a single spike still shows, and a
    fault that lasts shows more.
    """
    step = usual_step(times)
    count = int(min(most, round((times[-1] - times[0]) / step) + 1))
    edges = np.linspace(times[0] - step / 2, times[-1] + step / 2, count + 1)
    columns, starts = np.unique(edges.searchsorted(times, "right") - 1, return_index=True)
    readings = np.add.reduceat(~np.isnan(probability), starts, dtype=float)
    mean = np.add.reduceat(np.nan_to_num(probability), starts) / readings.clip(min=1)
    image = np.full((probability.shape[1], count), np.nan)
    image[:, columns] = (mean + np.fmax.reduceat(probability, starts)).T / 2
    return edges, image


def usual_limits(readings: Array, kept: Array, expected: Array) -> tuple[float, float]:
    """All that is drawn, but for what would flatten the rest, such as a code for no reading."""
    expected = expected[np.isfinite(expected)]
    usual = expected if len(expected) else kept
    if not len(usual):
        return 0.0, 1.0
    low, high = np.quantile(usual, (0, 1) if len(expected) else (0.05, 0.95))
    every, reach = np.append(readings, usual), _REACH * (high - low) or np.inf
    near = every[(low - reach <= every) & (every <= high + reach)]
    return near.min(), near.max()
