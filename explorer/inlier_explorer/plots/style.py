"""The colours and the blank figures that every page uses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bokeh.models import (
    BasicTickFormatter,
    ColumnDataSource,
    CustomJSTicker,
    CustomJSTickFormatter,
    DataRange1d,
    LogAxis,
    NoOverlap,
    PlainText,
    Range1d,
)
from bokeh.palettes import interp_palette
from bokeh.plotting import figure

from inlier_explorer.protocol.events import Picture

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#c9b800",
)  # fmt: skip
GREY = "#8b949e"
# The browser swaps these two for the theme's text and background colours.
INK, PAPER = "#1b1f24", "#fffffe"
LIGHT_INK = "#e6edf3"
# From outlier to inlier.
PROBABILITY_COLORS = (RED, "#b3a79e", "#1a90dd")
PROBABILITY = interp_palette(PROBABILITY_COLORS, 64)
# Blue by opacity alone, so that it suits both themes.
FIELD = [f"{SKY}{round(alpha):02x}" for alpha in np.linspace(0, 95, 64)]


# Bokeh's own ticks crowd the top of a short log axis.
_LOG_TICKS = """
const {start, end} = cb_data
if (!(start > 0 && end > start)) return []
const decades = Math.log10(end / start)
const rounded = (value) => Number(value.toPrecision(decades < 0.1 ? 4 : 2))
if (decades < 0.7) return [0.1, 0.5, 0.9].map((at) => rounded(start * 10 ** (at * decades)))
const steps = decades < 1.3 ? [1, 2, 5] : decades < 2.3 ? [1, 3] : [1]
const stride = Math.ceil(decades / 4)
const ticks = []
const lowest = stride * Math.floor(Math.log10(start) / stride)
for (let power = lowest; 10 ** power <= end; power += stride)
  ticks.push(...steps.map((step) => step * 10 ** power))
return ticks.filter((tick) => tick >= start && tick <= end)
"""
_LOG_LABEL = """
const value = Number(tick.toPrecision(4))
return value < 1e-3 || value >= 1e5 ? value.toExponential().replace("+", "") : String(value)
"""


def source(name: str, *columns: str) -> ColumnDataSource:
    """An empty data source. It is drawn once a run has sent all of these columns."""
    return ColumnDataSource({column: [] for column in columns}, name=name)


def named_range(name: str) -> Range1d:
    """A range that a run sets, with `span`."""
    return Range1d(0, 1, name=name)


def span(values: Any, margin: float = 0.04) -> dict[str, float]:
    """The update for a `named_range` that shows all the finite `values`."""
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    padding = margin * (high - low) if high > low else 0.05 * abs(high) or 1.0
    return {"start": float(low - padding), "end": float(high + padding)}


def share_text(flags: np.ndarray) -> str:
    """The share that is true, as a percentage. Where that would round to 0%, as a count."""
    count = np.count_nonzero(flags)
    if 0 < count < 0.005 * flags.size:
        return f"{count:,} of {flags.size:,}"
    return f"{count / flags.size:.0%}"


def blank_figure(x_label: str, y_label: str, *, zoomable: bool = False, **options: Any) -> figure:
    plot = figure(
        sizing_mode="stretch_both",
        tools="box_zoom,pan,wheel_zoom,reset" if zoomable else "",
        toolbar_location="right" if zoomable else None,
        min_border=4,
        min_border_right=10,
        **options,
    )
    for axis, label in ((plot.xaxis, x_label), (plot.yaxis, y_label)):
        # Plain text, because Bokeh would read a column named "$$x$$" as TeX.
        axis.axis_label = PlainText(label) if label else None
        axis.axis_label_standoff = 2
        axis.major_tick_in = 0
        axis.major_tick_out = 3
        for each in axis:
            each.ticker.desired_num_ticks = 6 if zoomable else 4
            if isinstance(each, LogAxis):
                each.ticker = CustomJSTicker(major_code=_LOG_TICKS)
                each.formatter = CustomJSTickFormatter(code=_LOG_LABEL)
            if isinstance(each.formatter, BasicTickFormatter):
                each.formatter = plain_numbers()
    # Not on y, whose labels Bokeh takes to overlap if they run downwards.
    plot.xaxis.major_label_policy = NoOverlap(min_distance=4)
    return plot


def plain_numbers() -> BasicTickFormatter:
    """Tick labels with no exponent, up to the size of UTM coordinates."""
    return BasicTickFormatter(power_limit_high=7, power_limit_low=-4)


class Traces:
    """Line plots of `Frame.trace`: faint for the whole run, strong up to the frame shown."""

    def __init__(self, *columns: str) -> None:
        self._all, self._so_far, self._now = (
            source(name, *columns) for name in ("trace_all", "trace", "trace_now")
        )

    def draw(self, plot: figure, x: str, y: str, color: str = BLUE) -> None:
        plot.line(x, y, source=self._all, color=color, alpha=0.25)
        plot.line(x, y, source=self._so_far, color=color, line_width=2)
        plot.scatter(x, y, source=self._now, color=color, size=6)

    def figure(
        self,
        y: str | Sequence[str],
        y_label: str,
        x: str = "iteration",
        x_label: str = "iteration",
        **options: Any,
    ) -> figure:
        """One line for each column of `y`, in the order of `PALETTE`."""
        plot = blank_figure(x_label, y_label, **options)
        for column, color in zip([y] if isinstance(y, str) else y, PALETTE, strict=False):
            self.draw(plot, x, column, color)
        return plot


def picture_figure(name: str) -> figure:
    """An image with square pixels and no axes, in pixel coordinates; fill it with `picture`."""
    plot = blank_figure(
        "",
        "",
        match_aspect=True,
        x_range=DataRange1d(range_padding=0),
        y_range=DataRange1d(range_padding=0, flipped=True),
    )
    plot.axis.visible = plot.grid.visible = False
    plot.min_border_right = plot.min_border = 1
    pixels = source(name, "image", "width", "height")
    plot.image_rgba(
        "image",
        x=0,
        y=0,
        dw="width",
        dh="height",
        source=pixels,
    )
    return plot


def picture(pixels: np.ndarray, *, lossless: bool = False) -> dict[str, Any]:
    height, width = pixels.shape[:2]
    return {"image": [Picture(pixels, lossless)], "width": [width], "height": [height]}
