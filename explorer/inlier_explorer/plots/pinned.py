"""A pinned fit over the present one: its curve and band, and where the two disagree."""

from typing import Any

import numpy as np
from bokeh.plotting import figure

from inlier_explorer.plots import style
from inlier_explorer.plots.curve import Window
from inlier_explorer.protocol.events import Comparison, Key

MOST_RINGS = 5000
_KEYS = (
    Key("pinned fit", style.PURPLE),
    Key("flagged by the present alone", "ink", "ring"),
    Key("by the pinned alone", style.PURPLE, "ring"),
)


def add_pinned_layers(plot: figure) -> None:
    """They stay empty until `compare_curves` fills them."""
    curve = style.source("pinned_curve", "x", "mean", "lower", "upper")
    plot.varea("x", "lower", "upper", source=curve, color=style.PURPLE, alpha=0.22)
    plot.line("x", "mean", source=curve, color=style.PURPLE, line_width=2.5)
    for name, color in (("only_present", style.INK), ("only_pinned", style.PURPLE)):
        rings = style.source(name, "x", "y")
        plot.scatter(
            "x", "y", source=rings, size=12, fill_color=None, line_color=color, line_width=1.5
        )


def compare_curves(
    present: Any, pinned: Any, x: np.ndarray, y: np.ndarray, window: Window
) -> Comparison:
    """For two `RobustGP`s that were fitted to x and y."""
    lower, upper = pinned.predict_interval(window.grid[:, None], noise=False)
    band = {"mean": pinned.predict(window.grid[:, None]), "lower": lower, "upper": upper}
    updates = {"pinned_curve": {"x": window.grid * window.x_unit, **band}}
    ours, theirs = (gp.inlier_probability_ < 0.5 for gp in (present, pinned))
    is_visible = (window.x_range[0] <= x) & (x <= window.x_range[1])
    for name, alone in (("only_present", ours & ~theirs), ("only_pinned", theirs & ~ours)):
        rows = np.flatnonzero(alone & is_visible)
        rows = rows[:: len(rows) // MOST_RINGS + 1]
        updates[name] = {"x": x[rows] * window.x_unit, "y": y[rows]}
    return Comparison(disagreement(ours, theirs, "readings"), updates, _KEYS)


def disagreement(present: np.ndarray, pinned: np.ndarray, things: str) -> str:
    """In words, how two fits' flags differ."""
    ours, theirs = np.sum(present & ~pinned), np.sum(pinned & ~present)
    if not ours + theirs:
        return f"The two flag the same {things}."
    return (
        f"They disagree on {ours + theirs:,} of {present.size:,} {things}: "
        f"the present alone flags {ours:,}, and the pinned alone {theirs:,}."
    )
