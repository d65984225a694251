"""The noise components of a few views in one small plot: a row of discs for each view."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bokeh.models import HoverTool, Range1d
from bokeh.plotting import figure

from inlier_explorer.plots import style
from inlier_explorer.plots.noise import AtomColors, label_ticks
from inlier_explorer.protocol.events import Key
from inlier_solvers.multiview.view_noise import NoiseComponent

COMPONENT_LEGEND = (Key("usual", "ink", "dot"), Key("outliers", "ink", "ring"))
COMPONENT_CAPTION = "Size shows weight; a colour in two rows is shared."


def component_figure(names: Sequence[str], x_label: str, widths: tuple[float, float]) -> figure:
    """Fill its source "components" with `component_discs`. The axis spans `widths`."""
    rows = Range1d(len(names) - 0.45, -0.55)
    plot = style.blank_figure(x_label, "", x_axis_type="log", x_range=widths, y_range=rows)
    label_ticks(plot.yaxis, dict(enumerate(names)))
    discs = style.source("components", "row", "std", "weight", "size", "color", "fill")
    plot.scatter(
        "std", "row", source=discs, size="size", color="color", fill_alpha="fill", line_width=2
    )
    plot.add_tools(HoverTool(tooltips=[("σ", "@std"), ("weight", "@weight{0.0%}")], visible=False))
    return plot


def component_discs(
    views: Sequence[Sequence[NoiseComponent]], palette: AtomColors
) -> dict[str, Any]:
    components = [component for view in views for component in view]
    colors = palette(views)
    weights = np.array([component.weight for component in components])
    return {
        "row": np.repeat(np.arange(len(views)), [len(view) for view in views]),
        "std": np.array([component.std for component in components]),
        "weight": weights,
        "size": 4 + 15 * np.sqrt(weights),
        "color": [colors[component.atom] for component in components],
        "fill": np.array([0.0 if component.gross else 0.85 for component in components]),
    }
