"""A fitted curve over its points and its inlier-probability field."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from bokeh.models import BoxZoomTool, HoverTool, LinearColorMapper
from bokeh.plotting import figure
from bokeh.transform import transform

from inlier_explorer.plots import style
from inlier_explorer.protocol.events import Key

CURVE_LEGEND = (
    Key("outlier to inlier", style.PROBABILITY_COLORS, "dot"),
    Key("fit and 95% band", "ink"),
    Key("inlier field", style.SKY, "area", layer="field_layer"),
    Key("inducing inputs", style.PURPLE, "triangle", layer="inducing_layer"),
)
TRUTH_KEY = Key("truth", style.GREEN, "dash", layer="truth")


def curve_figure(x_label: str = "x", y_label: str = "y", *, dates: bool = False) -> figure:
    """Sources: "points" (x, y, p), "truth" and "picked" (x, y), and those that `Window` fills."""
    plot = style.blank_figure(
        x_label,
        y_label,
        zoomable=True,
        x_range=style.named_range("x_range"),
        y_range=style.named_range("y_range"),
        x_axis_type="datetime" if dates else "linear",
    )
    plot.toolbar.active_drag = plot.select_one(BoxZoomTool)
    plot.image(
        "image",
        "x",
        "y",
        "width",
        "height",
        source=style.source("field", "image", "x", "y", "width", "height"),
        color_mapper=LinearColorMapper(style.FIELD, low=0, high=255),
        name="field_layer",
        level="image",
    )
    curve = style.source("curve", "x", "mean", "lower", "upper")
    plot.varea("x", "lower", "upper", source=curve, color=style.INK, alpha=0.16)
    points = plot.scatter(
        "x",
        "y",
        source=style.source("points", "x", "y", "p"),
        size=6,
        line_color=None,
        fill_alpha=0.85,
        fill_color=transform("p", LinearColorMapper(style.PROBABILITY, low=0, high=1)),
        name="point_layer",
    )
    points.glyph.name = "point_marks"
    plot.line("x", "mean", source=curve, color=style.INK, line_width=2).glyph.name = "curve_marks"
    overlay(plot, "truth", style.GREEN)
    inducing = style.source("inducing", "x", "y")
    plot.scatter(
        "x",
        "y",
        source=inducing,
        marker="triangle",
        size=8,
        color=style.PURPLE,
        name="inducing_layer",
    )
    ring: dict[str, Any] = {"size": 15, "fill_color": None, "line_width": 2.5}
    plot.scatter("x", "y", source=style.source("picked", "x", "y"), line_color=style.INK, **ring)
    plot.add_tools(
        HoverTool(
            renderers=[points],
            tooltips=[
                ("x", "@x{%F %T}" if dates else "@x"),
                ("y", "@y"),
                ("P(inlier)", "@p{0.00}"),
            ],
            formatters={"@x": "datetime"} if dates else {},
            limit=1,
            visible=False,
        )
    )
    return plot


def overlay(plot: figure, name: str, color: str, dash: str = "dashed") -> None:
    """A curve to compare with; `name` is both its source (x, y) and its layer."""
    columns = style.source(name, "x", "y")
    plot.line("x", "y", source=columns, color=color, line_width=2, line_dash=dash, name=name)


def point_size(count: int) -> dict[str, float]:
    return {"size": float(np.interp(np.log10(max(count, 1)), (2.5, 3.7), (6, 3)))}


@dataclass(frozen=True)
class Window:
    """The part of the plane in which a model is drawn, in the data's units."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    curve_points: int = 240
    x_unit: float = 1.0  # Bokeh counts dates in milliseconds
    x_read: tuple[float, float] = (-np.inf, np.inf)  # where the readings lie; the field ends there

    @cached_property
    def grid(self) -> np.ndarray:
        return np.linspace(*self.x_range, self.curve_points)

    def ranges(self) -> dict[str, Any]:
        (left, right), (bottom, top) = self.x_range, self.y_range
        return {
            "x_range": {"start": left * self.x_unit, "end": right * self.x_unit},
            "y_range": {"start": bottom, "end": top},
        }

    def curve(self, model: Any, x: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """The source "curve", and the band for new readings as two more columns."""
        x = self.grid if x is None else x
        lower, upper = model.interval(x[:, None], with_noise=False)
        reading_lower, reading_upper = model.interval(x[:, None], with_noise=True)
        return {
            "x": x * self.x_unit,
            "mean": model.predict(x[:, None])[0],
            "lower": lower,
            "upper": upper,
            "reading_lower": reading_lower,
            "reading_upper": reading_upper,
        }

    def field(self, model: Any, rows: int = 200) -> dict[str, list[Any]]:
        (left, right), (bottom, top) = np.clip(self.x_range, *self.x_read), self.y_range
        columns = min(self.curve_points, 600)
        x = left + (np.arange(columns) + 0.5) / columns * (right - left)
        y = bottom + (np.arange(rows) + 0.5) / rows * (top - bottom)
        return {
            "image": [(model.inlier_field(x[:, None], y) * 255).astype(np.uint8)],
            "x": [left * self.x_unit],
            "y": [bottom],
            "width": [(right - left) * self.x_unit],
            "height": [top - bottom],
        }

    def updates(self, snapshot: Any, x: np.ndarray | None = None) -> dict[str, Any]:
        """Everything of a snapshot but its points. The curve is drawn at `x`, or on the grid."""
        bottom, top = self.y_range
        inducing = snapshot.inducing_inputs[:, 0] * self.x_unit
        return {
            "curve": self.curve(snapshot.model, x),
            "field": self.field(snapshot.model),
            "inducing": {
                "x": inducing,
                "y": np.full(len(inducing), bottom + 0.012 * (top - bottom)),
            },
        }
