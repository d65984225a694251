"""The empty plots of /field."""

import re
from typing import NamedTuple

import numpy as np
from bokeh.models import BasicTicker, ColorBar, DataRange1d, HoverTool, LinearColorMapper
from bokeh.palettes import Magma256, Viridis256
from bokeh.plotting import figure
from bokeh.transform import transform

from inlier_explorer.plots import style
from inlier_explorer.protocol.events import Key, Plot
from inlier_explorer.tables.regression import TableProblem

LONGEST_TRUE_SHAPE = 4  # past this the axes are likely in different units
_CLEAR = "#00000000"
_BAR_ENDS = "A reading beyond the colour bar has the colour of its end."
_BOX = ("x", "y", "width", "height")


class Axes(NamedTuple):
    x: str
    y: str
    value: str
    x_unit: float  # the drawn length of a unit of x, over that of a unit of y

    @classmethod
    def of(cls, problem: TableProblem) -> "Axes":
        x, y = (column.name for column in problem.x_columns)
        width, height = np.ptp(problem.X, axis=0)
        x_unit = 1.0
        latitudes = problem.X[:, 1]
        if re.search(r"(?<![a-z])lat|latitude", y.casefold()) and np.abs(latitudes).max() <= 90:
            x_unit = np.cos(np.radians(np.median(latitudes)))
        if not 1 / LONGEST_TRUE_SHAPE < x_unit * width / height < LONGEST_TRUE_SHAPE:
            x_unit = 1.5 * height / width
        return cls(x, y, problem.y_column.name, float(x_unit))


def build(axes: Axes, has_truth: bool, has_scores: bool) -> list[Plot]:
    colors = LinearColorMapper(Viridis256, low=0, high=1, nan_color=_CLEAR, name="value_colors")
    doubt_colors = LinearColorMapper(
        Magma256[30:], low=0, high=1, nan_color=_CLEAR, name="doubt_colors"
    )
    verdict_colors = LinearColorMapper(style.PROBABILITY, low=0, high=1)
    points = style.source("points", "x", "y", "value", "p")

    readings, verdicts = _map_figure(axes, colors), _map_figure(axes)
    for plot, color, name in (
        (readings, transform("value", colors), "reading_marks"),
        (verdicts, transform("p", verdict_colors), "verdict_marks"),
    ):
        dots = plot.scatter("x", "y", source=points, fill_color=color, line_color=None)
        dots.glyph.name = name
        tips = [
            ("place", "@x{0[.][000000]}, @y{0[.][000000]}"),
            ("reading", "@value"),
            ("P(inlier)", "@p{0.00}"),
        ]
        plot.add_tools(HoverTool(renderers=[dots], tooltips=tips, limit=1, visible=False))

    readings.scatter(
        "x",
        "y",
        source=style.source("beyond", "x", "y", "value", "marker"),
        marker="marker",
        fill_color=style.RED,
        line_color=style.PAPER,
        line_width=0.5,
    ).glyph.name = "beyond_marks"
    beyond_key = Key("suspect, and beyond the colour bar", style.RED, "triangle")

    fitted = _image_figure(axes, "mean", colors)
    inducing = style.source("inducing", "x", "y")
    marks = {"marker": "triangle", "size": 6, "fill_color": "white", "line_color": "black"}
    fitted.scatter("x", "y", source=inducing, line_width=0.5, name="inducing_layer", **marks)
    traces = style.Traces("iteration", "flagged")
    flagged = traces.figure("flagged", "% of readings")
    inducing_key = Key("inducing inputs", "ink", "triangle", "inducing_layer", shown=False)
    verdict_key = Key("outlier to inlier", style.PROBABILITY_COLORS, "dot")
    doubt = _image_figure(axes, "std", doubt_colors)
    plain = _image_figure(axes, "plain", colors)
    scoring = (
        "Mean absolute errors against the true field."
        if has_truth
        else "Median distances from the readings that we spoiled or removed, right or wrong."
    ) + " Your verdicts do not count."
    return [
        Plot("readings", f"The readings: {axes.value}", readings, 6, 7, _BAR_ENDS, [beyond_key]),
        Plot("map", "The map that the model makes of them", fitted, 6, 7, legend=[inducing_key]),
        Plot("verdicts", "Suspect readings", verdicts, 4, 5, legend=[verdict_key]),
        Plot("doubt", "Uncertainty: the map's standard deviation", doubt, 5, 5),
        Plot("scores", "How good is the map?", width=3, height=5, caption=scoring * has_scores),
        Plot("plain_map", "A plain GP's map of the same readings", plain, 6, 7),
        Plot("suspects", "The readings furthest from the map", width=6, height=4),
        Plot("flagged", "Readings flagged as the fit goes on", flagged, 6, 3),
    ]


def _map_figure(axes: Axes, colors: LinearColorMapper | None = None) -> figure:
    plot = style.blank_figure(
        axes.x,
        axes.y,
        match_aspect=True,
        aspect_scale=axes.x_unit,
        x_range=DataRange1d(range_padding=0.03),
        y_range=DataRange1d(range_padding=0.03),
    )
    plot.grid.visible = False
    if colors is not None:
        ticks = BasicTicker(desired_num_ticks=5)
        bar = ColorBar(color_mapper=colors, ticker=ticks, width=10, padding=2, margin=0)
        bar.formatter = style.plain_numbers()
        plot.add_layout(bar, "right")
        plot.min_border_right = 60  # Bokeh does not make room when the labels grow
    return plot


def _image_figure(axes: Axes, name: str, colors: LinearColorMapper) -> figure:
    plot = _map_figure(axes, colors)
    plot.image("image", *_BOX, source=style.source(name, "image", *_BOX), color_mapper=colors)
    plot.add_tools(HoverTool(tooltips=[("here", "@image")], visible=False))
    return plot
