"""The plots of the report on a network, as Bokeh's JSON."""

import json
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from bokeh.embed import json_item
from bokeh.layouts import column
from bokeh.models import BoxZoomTool, ColumnDataSource, HoverTool, PlainText, Range1d

from inlier_explorer.plots import style
from inlier_explorer.plots.thinning import extremes
from inlier_explorer.tables.network import Network
from inlier_explorer.tables.network_results import FAIL, MISSING, PASS, SUSPECT, NetworkFit
from inlier_explorer.tables.network_summary import title
from inlier_explorer.tables.times import Array

_BAND = 1.96  # standard deviations either side, for 95%
_OVERVIEW_COLUMNS = 1_000
_LONGEST_LINE = 5  # usual steps; a line is not drawn across a longer gap
_LONGEST_NAME = 30
_SHADES = {  # each hides those before it, where one pixel holds several
    PASS: ("Pass", "#cfe3f0"),
    MISSING: ("Missing", style.GREY),
    SUSPECT: ("Suspect", style.PURPLE),
    FAIL: ("Fail", style.RED),
}
OVERVIEW_KEYS = dict(_SHADES.values())
SENSOR_KEYS = {
    **{"Kept": style.BLUE, "Expected": style.ORANGE, "Fill": style.GREEN},
    **dict([_SHADES[SUSPECT], _SHADES[FAIL]]),
}


def overview(sensors: Sequence[tuple[Network, NetworkFit, int]]) -> str:
    """Sensors × time, coloured by their flags."""
    names = [PlainText(title(network, at)[-_LONGEST_NAME:]) for network, _, at in sensors]
    axes = [_axis(network) for network, _, _ in sensors]
    low, high = min(x[0] for x in axes), max(x[-1] for x in axes)
    count = min(_OVERVIEW_COLUMNS, max(map(len, axes)))
    width = (high - low) / max(count - 1, 1) or 1.0
    bars: dict[int, list[tuple[Any, ...]]] = {flag: [] for flag in _SHADES}
    for row, (x, (network, fit, at)) in enumerate(zip(axes, sensors, strict=True)):
        steps = network.sensors[at].steps
        for flag, own in bars.items():
            cells = np.zeros(count, bool)
            cells[np.rint((x[steps[fit.flags[steps, at] == flag]] - low) / width).astype(int)] = (
                True
            )
            edges = np.flatnonzero(np.diff(cells, prepend=False, append=False)) - 0.5
            own += [(row, *ends) for ends in (low + width * edges).reshape(-1, 2).tolist()]
    x_range = Range1d(low - width / 2, high + width / 2)
    plot = _figure(sensors[0][0], "", x_range=x_range, y_range=(len(names) - 0.5, -0.5))
    plot.yaxis[0].update(ticker=[*range(len(names))], major_label_overrides=dict(enumerate(names)))
    for flag, (label, color) in _SHADES.items():
        y, left, right = map(list, zip(*bars[flag], strict=True)) if bars[flag] else ([], [], [])
        plot.hbar(y, 0.85, left=left, right=right, color=color, line_width=0, name=label)
    plot.grid.visible = False
    return _as_json(plot)


def sensor_figure(network: Network, fit: NetworkFit, at: int, points: int) -> str:
    """The readings over what was expected, and below that their difference."""
    sensor = network.sensors[at]
    steps = np.unique(sensor.steps)
    x, read = _axis(network)[steps], network.values[steps, at]
    expected, flags = (
        np.where(np.isnan(read), np.nan, fit.expected[steps, at]),
        fit.flags[steps, at],
    )
    repaired, std = fit.repaired[steps, at], fit.repaired_std[steps, at]
    kept = np.where(flags == FAIL, np.nan, read)
    is_filled = np.isfinite(repaired) & (repaired != read)
    limits = _limits(np.append(kept, repaired), np.append(read, expected))
    gaps, height = read - expected, limits[1] - limits[0]
    gap_limits = _limits(np.append(gaps[abs(gaps) < height], 0), gaps)

    top = _figure(network, sensor.name[-_LONGEST_NAME:], y_range=Range1d(*limits))
    top.update(x_range=Range1d(**style.span(_axis(network), 0.01)), min_border_left=70)
    below = _figure(network, "difference", x_range=top.x_range, y_range=Range1d(*gap_limits))
    below.update(sizing_mode="stretch_width", height=125, min_border_left=70, toolbar_location=None)
    top.xaxis.visible, top.min_border_right, below.min_border_right = False, 30, 30

    shown = extremes(repaired, points // 2)
    low, high = (np.where(is_filled, repaired + sign * _BAND * std, np.nan) for sign in (-1, 1))
    top.patch(*_outlines(x[shown], low[shown], high[shown]), color=style.GREEN, alpha=0.2)
    fills = np.where(is_filled, repaired, np.nan)
    line = _broken(x[shown], expected=expected[shown], kept=kept[shown], fills=fills[shown])
    top.line("x", "expected", source=line, color=style.ORANGE)
    top.line("x", "fills", source=line, color=style.GREEN, name="fills")
    top.line("x", "kept", source=line, color=style.BLUE, alpha=0.8, name="kept")
    shown = extremes(kept - expected, points // 4)
    below.line("x", "y", source=_broken(x[shown], y=(kept - expected)[shown]), color=style.BLUE)
    below.hspan(y=[0], color=style.ORANGE)
    hovered = []
    for flag in (SUSPECT, FAIL):
        label, color = _SHADES[flag]
        own = np.flatnonzero(flags == flag)
        own = own[extremes(read[own], points // 8)]
        source = ColumnDataSource({"x": x[own], "reading": read[own], "expected": expected[own]})
        source.data["y"] = _within(read[own], limits)
        source.data["gap"] = _within(read[own] - expected[own], gap_limits)
        look = {"source": source, "color": color, "size": 4}
        hovered.append(top.scatter("x", "y", name=label, **look))
        below.scatter("x", "gap", **look)
    tips = [("reading", "@reading{0.[0000]}"), ("expected", "@expected{0.[0000]}")]
    top.add_tools(HoverTool(renderers=hovered, tooltips=tips, visible=False))
    return _as_json(column(top, below, sizing_mode="stretch_both"))


def _axis(network: Network) -> Array:
    """Dates are milliseconds on the table's own clock, as it stood at the start."""
    offsets = network.time.utc_offsets
    ahead = 0 if offsets is None else offsets[network.step_rows[0]]
    return (network.times + ahead) * 1000 if network.time.is_date else network.times


def _figure(network: Network, y_label: str, **options: Any) -> Any:
    is_date = network.time.is_date
    label, kind = ("", "datetime") if is_date else (network.time.name, "linear")
    plot = style.blank_figure(label, y_label, zoomable=True, x_axis_type=kind, **options)
    plot.toolbar.update(active_scroll=None, active_drag=plot.select_one(BoxZoomTool), logo=None)
    for axis in plot.axis:
        axis.update(axis_label_text_font_style="normal", minor_tick_line_color=None)
    return plot


def _limits(trusted: Array, every: Array) -> tuple[float, float]:
    """All that is trusted, and as much of the rest as leaves that a third of the height."""
    low, high = style.span(trusted, 0).values()
    shown = style.span(np.append(trusted, every).clip(2 * low - high, 2 * high - low))
    return shown["start"], shown["end"]


def _within(values: Array, limits: tuple[float, float]) -> Array:
    margin = 0.015 * (limits[1] - limits[0])
    return values.clip(limits[0] + margin, limits[1] - margin)


def _long_gaps(x: Array) -> np.ndarray:
    steps = np.diff(x, prepend=x[0])
    return np.flatnonzero(steps > _LONGEST_LINE * np.quantile(steps, 0.9))


def _broken(x: Array, **lines: Array) -> ColumnDataSource:
    """Lines that stop where the table has no rows."""
    at = _long_gaps(x)
    data: dict[str, Any] = {
        name: np.insert(y, at, np.nan).astype(_precision(y)) for name, y in lines.items()
    }
    return ColumnDataSource({"x": np.insert(x, at, x[at]), **data})


def _precision(values: Array) -> type:
    span = style.span(values)
    return np.float32 if abs(span["end"]) < 1e3 * (span["end"] - span["start"]) else np.float64


def _outlines(x: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """A polygon for each stretch in which there is a band, with NaN between them."""
    edges = np.flatnonzero(np.diff(np.isnan(low))) + 1
    parts = (slice(*ends) for ends in pairwise(np.unique([0, *edges, *_long_gaps(x), len(x)])))
    filled = [part for part in parts if np.isfinite(low[part.start])]
    xs = [np.concatenate([x[part], x[part][::-1], [np.nan]]) for part in filled]
    ys = [np.concatenate([low[part], high[part][::-1], [np.nan]]) for part in filled]
    return np.concatenate([[], *xs]), np.concatenate([[], *ys])


def _as_json(model: Any) -> str:
    return json.dumps(json_item(model), separators=(",", ":"))
