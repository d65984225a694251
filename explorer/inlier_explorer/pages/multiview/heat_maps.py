"""Each view as three heat maps side by side: observed, recovered and residual.

The map in column c of view v of V covers c to c + WIDTH, and rises HEIGHT from V − 1 − v.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from bokeh.models import CustomJSTicker, CustomJSTickFormatter, LinearColorMapper, NoOverlap
from bokeh.palettes import interp_palette
from bokeh.plotting import figure

from inlier_explorer.plots import noise, style
from inlier_explorer.tables.views import TableViews

DIVERGING = ("#08488a", "#5ba3d0", "#f4f2ee", "#ee8a5a", "#9c1c14")
COLUMNS = ("observed", "recovered", "residual", "pinned")  # the last is in view when comparing
WIDTH, HEIGHT = 0.96, 0.92
MAP_COLUMNS, MAP_ROWS = 120, 180  # the rows are for all views together
COLOR_REACH = 3.0  # spreads, from the middle of the colour scale to either end
MISSING = 255
MOST_MARKS = 100  # rings on one map; more would hide it
READABLE = 14  # samples and features of a close-up that get names and numbers

Scale = tuple[np.ndarray, np.ndarray]  # each feature's centre and spread
_IMAGE = ("image", "x", "y", "width", "height")
_TICKS = "return Array.from(source.get('at'))"  # rising, or Bokeh hides labels as overlapping
_TICK_TEXT = """
const distances = Array.from(source.get("at"), (at) => Math.abs(at - tick))
return source.get("text")[distances.indexOf(Math.min(...distances))] ?? ""
"""


def build(n_views: int) -> figure:
    x_range = style.named_range("map_range")
    plot = noise.banded_figure(n_views, "samples across, features down", "", x_range, zoomable=True)
    for axis, name in ((plot.xaxis, "sample_ticks"), (plot.yaxis, "feature_ticks")):
        ticks = {"source": style.source(name, "at", "text")}
        axis.ticker = CustomJSTicker(args=ticks, major_code=_TICKS)
        axis.formatter = CustomJSTickFormatter(args=ticks, code=_TICK_TEXT)
        axis.major_label_policy = NoOverlap(min_distance=0)
    colors = LinearColorMapper([*interp_palette(DIVERGING, 255), "#000000"], low=0, high=255)
    for column, name in enumerate(COLUMNS):
        source = style.source(name, "image", "y")
        plot.image("image", column, "y", WIDTH, HEIGHT, source=source, color_mapper=colors)
    for name in ("close_up", "pinned_close_up"):
        plot.image(*_IMAGE, source=style.source(name, *_IMAGE), color_mapper=colors)
        numbers = style.source(f"{name}_numbers", "x", "y", "text", "color")
        centred = {"text_align": "center", "text_baseline": "middle", "text_font_size": "11px"}
        plot.text("x", "y", "text", source=numbers, text_color="color", **centred)
    rings = {"flag_marks": "#111111", "only_present": "#111111", "only_pinned": style.PURPLE}
    for name, color in rings.items():
        source = style.source(name, "x", "y")
        plot.scatter("x", "y", source=source, size=6, fill_color=None, line_color=color)
    picked = style.source("picked", "x", "y")
    for color, width in (("#ffffff", 5), ("#111111", 2)):
        look: dict[str, Any] = {"fill_color": None, "line_color": color, "line_width": width}
        plot.scatter("x", "y", source=picked, marker="square", size=12, **look)
    return plot


def panels(n_views: int, column: int = 0) -> list[tuple[float, float, float, float]]:
    """Each view's left, right, bottom and top."""
    return [(column, column + WIDTH, foot, foot + HEIGHT) for foot in range(n_views)[::-1]]


def evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def centre_and_spread(view: np.ndarray) -> Scale:
    """Per column, the median and a std that a few gross errors do not inflate."""
    view = np.where(np.isnan(view).all(axis=0), 0, view)
    centre = np.nanmedian(view, axis=0)
    distance = np.abs(view - centre)
    spread = np.nanquantile(distance, 0.8, axis=0) / 1.28
    spread = np.where(spread > 0, spread, np.nanmax(distance, axis=0))
    return centre, np.where(spread > 0, spread, 1.0)


def marks(cells: Sequence[np.ndarray], column: int) -> dict[str, np.ndarray]:
    """The middles of these cells of each view, evenly thinned if there are many."""
    places = []
    for own, (left, _, _, top) in zip(cells, panels(len(cells), column), strict=True):
        found = np.argwhere(own)
        middles = (found[evenly(len(found), MOST_MARKS)] + 0.5) / own.shape
        places.append([left, top] + middles * [WIDTH, -HEIGHT])
    x, y = np.vstack(places).T
    return {"x": x, "y": y}


def point_at(shapes: Sequence[Sequence[int]], x: float, y: float) -> int | None:
    """The cell under a click, counted feature by feature through all the views."""
    view = len(shapes) - 1 - int(np.floor(y))
    across, down = x % 1 / WIDTH, 1 - y % 1 / HEIGHT
    if not (0 <= view < len(shapes) and 0 <= across < 1 and 0 <= down < 1):
        return None
    (n, width), before = shapes[view], sum(shape[1] for shape in shapes[:view])
    return (before + int(down * width)) * n + int(across * n)


def picked(shapes: Sequence[Sequence[int]], point: int) -> dict[str, Any]:
    """That cell's place in each of its view's maps."""
    feature, sample = divmod(point, shapes[0][0])
    for (n, width), (_, _, _, top) in zip(shapes, panels(len(shapes)), strict=True):
        if feature < width:
            x = np.arange(len(COLUMNS)) + WIDTH * (sample + 0.5) / n
            return {
                "picked": {"x": x, "y": np.full(len(x), top - HEIGHT * (feature + 0.5) / width)}
            }
        feature -= width
    return {}


@dataclass(frozen=True)
class _Window:
    """The part of one map that a zoom shows."""

    view: int
    column: int
    samples: np.ndarray
    features: np.ndarray
    box: tuple[float, float, float, float]  # x, y, width and height

    @classmethod
    def within(
        cls, zoom: Sequence[float], shapes: Sequence[Sequence[int]], column: int
    ) -> Iterator[Self]:
        for view, (left, _, _, top) in enumerate(panels(len(shapes), column)):
            across, down = WIDTH / shapes[view][0], HEIGHT / shapes[view][1]
            samples = _covered(zoom[0] - left, zoom[1] - left, across, shapes[view][0])
            features = _covered(top - zoom[3], top - zoom[2], down, shapes[view][1])
            if samples.size and features.size:
                corner = left + across * samples[0], top - down * (features[-1] + 1)
                box = *corner, across * len(samples), down * len(features)
                shown = (each[evenly(len(each), 2 * MAP_COLUMNS)] for each in (samples, features))
                yield cls(view, column, next(shown), next(shown), box)

    def middles(self) -> tuple[np.ndarray, np.ndarray]:
        (x, y, width, height), n, d = self.box, len(self.samples), len(self.features)
        return x + width * (np.arange(n) + 0.5) / n, y + height * (1 - (np.arange(d) + 0.5) / d)


def _covered(start: float, end: float, size: float, count: int) -> np.ndarray:
    first, last = np.clip([np.floor(start / size + 0.01), np.ceil(end / size - 0.01)], 0, count)
    return np.arange(int(first), int(last))


@dataclass(frozen=True)
class HeatMaps:
    data: TableViews
    scales: Sequence[Scale]

    @property
    def samples(self) -> np.ndarray:
        """Those that the whole maps show."""
        return evenly(len(self.data.labels), MAP_COLUMNS)

    def fixed(self, names: Sequence[str]) -> dict[str, Any]:
        feet = np.arange(len(names))[::-1] + 0.0
        numbered = [n if n == f"view {v}" else f"{v} {n}" for v, n in enumerate(names, 1)]
        short = [*map(noise.shortened, numbered)]
        return {
            **{name: {"y": feet} for name in COLUMNS},
            "observed": {"y": feet, **self.images([v[self.samples] for v in self.data.views])},
            "map_range": {"start": 0, "end": 3},
            "sample_ticks": {"at": np.arange(4) + WIDTH / 2, "text": [*COLUMNS[:3], "pinned fit"]},
            "feature_ticks": {"at": feet[::-1] + HEIGHT / 2, "text": short[::-1]},
        }

    def updates(self, fitted: Sequence[np.ndarray]) -> dict[str, Any]:
        """`fitted` is each view's reconstruction of `samples`."""
        pairs = zip(self.data.views, fitted, strict=True)
        residuals = [view[self.samples] - own for view, own in pairs]
        return {"recovered": self.images(fitted), "residual": self.images(residuals, centred=True)}

    def images(self, views: Sequence[np.ndarray], *, centred: bool = False) -> dict[str, Any]:
        shown = [evenly(values.shape[1], MAP_ROWS // len(views)) for values in views]
        parts = enumerate(zip(views, shown, strict=True))
        return {"image": [self._levels(v, each[:, own], own, centred) for v, (each, own) in parts]}

    def close_up(
        self, model: Any, zoom: Sequence[float], *, pinned: bool = False
    ) -> dict[str, Any]:
        """The zoomed part at full resolution. A few cells also get their names and numbers."""
        name, columns = ("pinned_close_up", [3]) if pinned else ("close_up", [0, 1, 2])
        shapes = [view.shape for view in self.data.views]
        windows = [window for column in columns for window in _Window.within(zoom, shapes, column)]
        images, updates = [], dict[str, Any]()
        for window in windows:
            view, cells = window.view, np.ix_(window.samples, window.features)
            observed, fitted = self.data.views[view][cells], model.reconstruction_[view][cells]
            values = (observed, fitted, observed - fitted, fitted)[window.column]
            levels = self._levels(view, values, window.features, window.column == 2)
            images.append((levels, *window.box))
            if len(windows) == 1:
                updates = self._names(window)
                if max(values.shape) <= READABLE:
                    updates[f"{name}_numbers"] = _numbers(window, values, levels[::-1].T)
        return {name: {key: [row[i] for row in images] for i, key in enumerate(_IMAGE)}, **updates}

    def _names(self, window: _Window) -> dict[str, Any]:
        x, y = window.middles()
        axes: dict[str, tuple[np.ndarray, np.ndarray, Any]] = {
            "sample_ticks": (x, window.samples, self.data.labels),
            "feature_ticks": (y[::-1], window.features[::-1], self.data.features[window.view]),
        }
        return {
            name: {"at": at, "text": [noise.shortened(str(labels[i])) for i in shown]}
            for name, (at, shown, labels) in axes.items()
            if len(shown) <= 2 * READABLE
        }

    def _levels(
        self, view: int, values: np.ndarray, features: np.ndarray, centred: bool
    ) -> np.ndarray:
        centre, spread = (part[features] for part in self.scales[view])
        scaled = (values - (0 if centred else centre)) / spread
        levels = 127 + 127 * np.clip(scaled / COLOR_REACH, -1, 1)
        return np.nan_to_num(levels.T[::-1], nan=MISSING).round().astype(np.uint8)


def _numbers(window: _Window, values: np.ndarray, levels: np.ndarray) -> dict[str, Any]:
    seen = np.isfinite(values)
    x, y = np.meshgrid(*window.middles(), indexing="ij")
    return {
        "x": x[seen],
        "y": y[seen],
        "text": [f"{v:.3g}" if abs(v) >= 1 else f"{v:.2g}" for v in values[seen]],
        "color": ["#ffffff" if abs(int(level) - 127) > 85 else "#111111" for level in levels[seen]],
    }
