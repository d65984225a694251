"""The empty plots of /network."""

from typing import Any, NamedTuple

from bokeh.models import (
    BoxAnnotation,
    BoxSelectTool,
    BoxZoomTool,
    ColumnDataSource,
    CustomJSTickFormatter,
    DataRange1d,
    FixedTicker,
    HoverTool,
    Label,
    LinearColorMapper,
    NoOverlap,
    PanTool,
    Range1d,
    ResetTool,
)
from bokeh.plotting import figure
from bokeh.transform import dodge, transform

from inlier_explorer.pages.network.drawing import FACTOR_COLORS, NO_READING
from inlier_explorer.plots import style
from inlier_explorer.plots.fault_map import FAULT_COLORS, FAULT_PALETTE, MISSING_COLOR
from inlier_explorer.plots.noise import label_ticks, shortened
from inlier_explorer.protocol.events import Key, Plot

_LETTER_PIXELS = 8  # at most, in a sensor's name
_MANY_SENSORS = 16


class Layout(NamedTuple):
    """What is known of a run before it starts, and decides which plots it has."""

    names: tuple[str, ...]
    time_label: str
    dates: bool
    is_own: bool
    has_truth: bool
    place_labels: tuple[str, ...]  # of the map's axes, if the sensors have places
    aspect: float  # on the ground, a unit of its x over one of its y
    in_utc: bool  # the table's times name another zone


def build(layout: Layout) -> list[Plot]:
    traces = style.Traces("iteration", "elbo", "found", "right")
    sensor, is_many = _sensor_figure(layout), len(layout.names) > _MANY_SENSORS
    planted = [Key("planted", style.GREEN, "dash", "planted")] * (not layout.is_own)
    chances = Plot(
        "map",
        "The chance of a fault",
        _map_figure(sensor, layout),
        8,
        5 if is_many else 4,
        legend=[Key("0 to 1", FAULT_COLORS), Key("no reading", style.GREY, "area"), *planted],
        tap=True,
        hint="Click a row to choose its sensor; drag to zoom.",
    )
    legend = [
        Key("wrong to right", style.PROBABILITY_COLORS, "dot"),
        Key("expected, with 95% band", "ink"),
        Key("fills", style.GREEN, "dot", "fills"),
        Key("with its bias", style.ORANGE, "line", "biased"),
        *[Key("truth", style.GREEN, "dash", "truth", False)] * layout.has_truth,
    ]
    chosen = Plot(
        "sensor",
        "The chosen sensor",
        sensor,
        8,
        5 if is_many else 6,
        legend=legend,
        zoom=True,
        drag=not layout.is_own,
        scrub="Sensor",
        hint="Drag to zoom." if layout.is_own else "Drag to spoil a stretch.",
        given=True,
    )
    factors = Plot("factors", "The shared factors", _factor_figure(sensor, layout), 8, 2)
    keys = [Key(str(number), color, "dot") for number, color in enumerate(FACTOR_COLORS, 1)]
    loadings = Plot(
        "loadings",
        "Who leans on which factor",
        _places_figure(layout) if layout.place_labels else _bars_figure(layout),
        height=5 if layout.has_truth or layout.is_own else 4,
        legend=[*keys, Key("own", style.GREY, "area")],
        tap=True,
    )
    elbo = Plot("elbo", "ELBO", traces.figure("elbo", "nats"), height=3)
    if not layout.has_truth:
        visits = Plot("visits", "Sensors that need a visit", height=7 if layout.is_own else 5)
        plots = [chances, chosen, loadings, factors, elbo]
        return [visits, *plots] if layout.is_own else [plots[0], visits, *plots[1:]]
    scores = traces.figure(["found", "right"], "%", y_range=Range1d(-4, 104))
    keys = [Key("wrong readings found", style.BLUE), Key("flags that are right", style.ORANGE)]
    scored = Plot("scores", "Against the truth", scores, legend=keys)
    visits = Plot("visits", "Sensors that need a visit", width=12, height=5)
    return [chances, chosen, factors, loadings, scored, elbo, visits]


def _along_time(layout: Layout, x_label: str, y_label: str, **options: Any) -> figure:
    kind = "datetime" if layout.dates else "linear"
    plot = style.blank_figure(x_label, y_label, x_axis_type=kind, **options)
    plot.xaxis.ticker.desired_num_ticks = 6
    # So that the plots along time line up.
    names = max(len(shortened(name)) for name in layout.names)
    plot.update(min_border_left=max(72, 12 + _LETTER_PIXELS * names), min_border_right=32)
    return plot


def _add_time_tools(plot: figure) -> None:
    """The y axes follow what is drawn, so the tools move only along time."""
    zoom = BoxZoomTool(dimensions="width")
    plot.add_tools(zoom, PanTool(dimensions="width"), ResetTool())
    plot.toolbar_location, plot.toolbar.active_drag = "right", zoom


def _sensor_figure(layout: Layout) -> figure:
    y_range = Range1d(0, 1, name="y_range", tags=["follows"])
    x_label = "UTC" if layout.in_utc else "" if layout.dates else layout.time_label
    x_range = style.named_range("x_range")
    plot = _along_time(layout, x_label, "sensor", x_range=x_range, y_range=y_range)
    plot.yaxis[0].axis_label.name, plot.yaxis.axis_label_standoff = "sensor_name", 10
    _add_time_tools(plot)
    if not layout.is_own:
        spoil = BoxSelectTool(dimensions="width", renderers=[], description="Spoil a stretch")
        plot.add_tools(spoil)
        plot.toolbar.active_drag = spoil
    curve = style.source("curve", "x", "mean", "lower", "upper")
    plot.varea("x", "lower", "upper", source=curve, color=style.INK, alpha=0.16)
    plot.line("x", "mean", source=curve, color=style.INK, line_width=1)
    colors = transform("p", LinearColorMapper(style.PROBABILITY, low=0, high=1))
    readings = style.source("points", "x", "y", "p")
    points = plot.scatter("x", "y", source=readings, fill_color=colors, line_color=None)
    points.glyph.name = "point_marks"
    fills = style.source("fills", "x", "y")
    plot.scatter("x", "y", source=fills, size=3, color=style.GREEN, name="fills")
    for name, color, dash in (("biased", style.ORANGE, "solid"), ("truth", style.GREEN, "dashed")):
        plot.line(
            "x", "y", source=style.source(name, "x", "y"), color=color, line_dash=dash, name=name
        )
    pinned = style.source("pinned_curve", "x", "mean")
    plot.line("x", "mean", source=pinned, color=style.PURPLE, line_width=2)
    far = style.source("beyond", "x", "y", "reading", "angle")
    beyond = plot.scatter(
        "x", "y", source=far, marker="triangle", angle="angle", size=8, color=style.RED
    )
    when = (layout.time_label, "@x{%F %T}" if layout.dates else "@x")
    hover = {"formatters": {"@x": "datetime"} if layout.dates else {}, "limit": 1, "visible": False}
    for marks, tips in (
        (points, [("reading", "@y{0.[0000]}"), ("P(right)", "@p{0.00}")]),
        (beyond, [("off the scale", "@reading{0.[0000]}")]),
    ):
        plot.add_tools(HoverTool(renderers=[marks], tooltips=[when, *tips], **hover))
    return plot


def _sensor_rows(plot: figure, layout: Layout) -> None:
    """The first sensor is on top, at 0."""
    plot.y_range = Range1d(0.5 - len(layout.names), 0.5)
    rows = reversed(list(enumerate(layout.names)))  # `NoOverlap` needs them from the bottom up
    label_ticks(plot.yaxis, {-row: shortened(name) for row, name in rows})
    plot.yaxis.major_label_policy = NoOverlap(min_distance=0)
    plot.grid.visible = False
    outline = {"line_color": style.INK, "line_alpha": 1, "fill_alpha": 0}
    plot.add_layout(BoxAnnotation(bottom=-0.5, top=0.5, name="chosen_row", **outline))


def _map_figure(sensor: figure, layout: Layout) -> figure:
    plot, count = _along_time(layout, "", "", x_range=sensor.x_range), len(layout.names)
    _sensor_rows(plot, layout)
    _add_time_tools(plot)
    chances = LinearColorMapper(
        FAULT_PALETTE, low=0, high=NO_READING - 0.5, high_color=MISSING_COLOR
    )
    underlines = LinearColorMapper(["#00000000", style.PURPLE], low=0, high=1)
    for name, colors in (("chances", chances), ("pinned_flags", underlines)):
        image = style.source(name, "image", "x", "width")
        plot.image("image", "x", 0.5 - count, "width", count, source=image, color_mapper=colors)
    rows = ColumnDataSource({"y": [*range(0, -count, -1)], "name": [*layout.names]})
    strips = plot.hstrip(dodge("y", -0.5), dodge("y", 0.5), source=rows, alpha=0)
    plot.add_tools(
        HoverTool(
            renderers=[strips],
            tooltips="@name",
            point_policy="follow_mouse",
            limit=1,
            visible=False,
        )
    )
    planted = style.source("planted", "left", "right", "bottom", "top")
    outline = {
        "line_color": style.GREEN,
        "line_dash": "dashed",
        "line_width": 2,
        "fill_color": None,
    }
    plot.quad("left", "right", "top", "bottom", source=planted, name="planted", **outline)
    return plot


def _factor_figure(sensor: figure, layout: Layout) -> figure:
    y_range = Range1d(-1.5, -0.5, name="lane_range", tags=["follows"])
    plot = _along_time(layout, "", "factor", x_range=sensor.x_range, y_range=y_range)
    plot.xaxis.visible = plot.ygrid.visible = False
    plot.yaxis.ticker = FixedTicker(ticks=[-number for number in range(1, len(FACTOR_COLORS) + 1)])
    plot.yaxis.formatter = CustomJSTickFormatter(code="return String(-tick)")
    plot.multi_line("x", "y", color="color", source=style.source("lanes", "x", "y", "color"))
    place = {"x": 8, "y": 8, "x_units": "screen", "y_units": "screen", "visible": False}
    note = {"text": "This fit has no factor.", "text_font_size": "13px", "text_color": style.GREY}
    plot.add_layout(Label(name="no_factors", **place, **note))
    return plot


def _leanings() -> Any:
    return style.source("leanings", "x", "y", "start", "end", "color", "name")


def _bars_figure(layout: Layout) -> figure:
    plot = style.blank_figure("share of its variance", "", x_range=Range1d(0, 1))
    _sensor_rows(plot, layout)
    plot.hbar("y", 0.75, "end", "start", source=_leanings(), fill_color="color", line_color=None)
    return plot


def _places_figure(layout: Layout) -> figure:
    x_label, y_label = layout.place_labels
    ranges = {axis: DataRange1d(range_padding=0.2) for axis in ("x_range", "y_range")}
    plot = style.blank_figure(
        x_label, y_label, match_aspect=True, aspect_scale=layout.aspect, **ranges
    )
    paint = {"radius_units": "screen", "fill_color": "color", "line_color": None}
    pies = plot.wedge("x", "y", 9, "start", "end", source=_leanings(), **paint)
    # Bokeh would take a pie's radius for a distance on the map, and zoom far out.
    centres = plot.scatter("x", "y", source=pies.data_source, size=0, alpha=0)
    plot.x_range.renderers = plot.y_range.renderers = [centres]
    ring = style.source("chosen_place", "x", "y")
    plot.scatter("x", "y", source=ring, size=24, fill_color=None, line_color=style.INK)
    plot.add_tools(HoverTool(renderers=[pies], tooltips="@name", limit=1, visible=False))
    return plot
