"""The noise of several views: histograms, atoms and sticks, with one colour for each atom.

View v of V has the band from V − 1 − v to V − v, so figures side by side line up.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from bokeh.models import FixedTicker, PlainText, Range1d
from bokeh.plotting import figure

from inlier_explorer.plots import style

Components = Sequence[Sequence[Any]]  # per view, objects with .std, .weight and .atom
Colors = Mapping[int, str]

ATOM_PALETTE = (*style.PALETTE, "#8c6bd8", "#a6761d", "#e7298a", "#66a61e", "#17a2b8")
AXIS_PIXELS = 44
_DECADES = (-3.7, 1.3)  # of density, from the foot of a band to its top
_BAND = 0.92
_BINS = 61
_MOST_IN_A_COLUMN = 11  # of atoms' labels


class AtomColors:
    """An atom keeps its colour for life, unless it has to share one while another is free."""

    def __init__(self) -> None:
        self._colors: dict[int, str] = {}

    def __call__(self, components: Components) -> Colors:
        atoms = sorted({part.atom for view in components for part in view})
        kept = {self._colors[atom]: atom for atom in atoms if atom in self._colors}
        colors = {atom: color for color, atom in kept.items()}
        free = [color for color in ATOM_PALETTE if color not in kept]
        for atom in sorted(set(atoms) - set(colors)):
            spare = self._colors.get(atom, ATOM_PALETTE[atom % len(ATOM_PALETTE)])
            colors[atom] = free.pop(0) if free else spare
        self._colors = colors
        return colors


def label_ticks(axis: Any, labels: Mapping[float, str]) -> None:
    axis.ticker = FixedTicker(ticks=list(labels))
    axis.major_label_overrides = {at: PlainText(label) for at, label in labels.items()}


def shortened(name: str, most: int = 12) -> str:
    """Without its middle, since names often differ only at one end."""
    kept = (most - 1) // 2
    return name if len(name) <= most else f"{name[:kept]}…{name[kept + 1 - most :]}"


def banded_figure(
    n_views: int, x_label: str, y_label: str, x_range: Range1d, *, zoomable: bool = False
) -> figure:
    ranges = {"x_range": x_range, "y_range": Range1d(0, n_views)}
    plot = style.blank_figure(x_label, y_label, zoomable=zoomable, **ranges)
    plot.min_border_bottom = AXIS_PIXELS
    plot.grid.visible = False
    return plot


def write(plot: figure, name: str, **options: Any) -> None:
    """Text from the source `name` (x, y, text)."""
    look = {"text_color": style.INK, "text_font_size": "13px", "text_baseline": "middle"}
    plot.text("x", "y", "text", source=style.source(name, "x", "y", "text"), **look | options)


def columns(names: str, rows: Sequence[Sequence[Any]]) -> dict[str, list[Any]]:
    return {name: [row[index] for row in rows] for index, name in enumerate(names.split())}


def _height(density: np.ndarray) -> np.ndarray:
    return np.interp(np.log10(np.maximum(density, 1e-300)), _DECADES, (0, _BAND))


def histogram_figure(n_views: int, x_label: str) -> figure:
    plot = banded_figure(n_views, x_label, "density (log)", style.named_range("residual_range"))
    heights = dict(zip(_height(np.array([1, 0.01])).tolist(), ("1", "0.01"), strict=True))
    label_ticks(plot.yaxis, {v + at: text for v in range(n_views) for at, text in heights.items()})
    plot.hspan(y=list(range(n_views)), line_color=style.GREY, line_alpha=0.6)
    bars = style.source("histograms", "x", "y")
    plot.patches("x", "y", source=bars, fill_color=style.GREY, fill_alpha=0.35, line_color=None)
    sums, truth = (style.source(name, "x", "y") for name in ("mixtures", "true_density"))
    plot.multi_line("x", "y", source=sums, color=style.INK, name="mixtures")
    parts = style.source("components", "x", "y", "color")
    plot.multi_line("x", "y", source=parts, line_color="color", line_width=3)
    plot.multi_line(
        "x", "y", source=truth, color=style.INK, line_dash="dashed", name="true_density"
    )
    return plot


class Histograms:
    """Fills `histogram_figure` between −reach and reach."""

    def __init__(self, n_views: int, reach: float) -> None:
        self._feet = range(n_views - 1, -1, -1)
        self._edges = np.linspace(-reach, reach, _BINS + 1)
        self._grid = reach * np.sinh(np.linspace(-4, 4, 121)) / np.sinh(4)  # dense at the peak

    def _line(self, view: int, density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """It ends where it meets the foot of its band."""
        height = _height(density)
        is_drawn = np.convolve(height, np.ones(3), "same") > 0
        return self._grid, np.where(is_drawn, self._feet[view] + height, np.nan)

    def truth(self, densities: Sequence[Callable[[np.ndarray], np.ndarray]]) -> dict[str, Any]:
        lines = [self._line(view, density(self._grid)) for view, density in enumerate(densities)]
        return {
            "true_density": columns("x y", lines),
            "residual_range": style.span(self._edges, 0),
        }

    def updates(
        self,
        residuals: Sequence[np.ndarray],
        components: Components,
        colors: Colors,
        units: Sequence[float],
    ) -> dict[str, Any]:
        """A view's residuals and stds are divided by its entry of `units`."""
        bars, parts, mixtures = [], [], []
        for view, (residual, unit) in enumerate(zip(residuals, units, strict=True)):
            errors = residual[np.isfinite(residual)] / unit
            counts = np.histogram(errors, _BINS, (self._edges[0], self._edges[-1]))[0]
            heights = _height(counts / max(errors.size, 1) / np.diff(self._edges))
            bars.append((self._edges.repeat(2), self._feet[view] + np.pad(heights.repeat(2), 1)))
            total = np.zeros_like(self._grid)
            for part in components[view]:
                std = part.std / unit
                density = part.weight * np.exp(-0.5 * (self._grid / std) ** 2)
                density /= std * np.sqrt(2 * np.pi)
                parts.append((*self._line(view, density), colors[part.atom]))
                total += density
            mixtures.append(self._line(view, total))
        return {
            "histograms": columns("x y", bars),
            "components": columns("x y color", parts),
            "mixtures": columns("x y", mixtures),
        }


def atom_figure(n_views: int) -> figure:
    plot = banded_figure(n_views, "", "", Range1d(-0.08, 1.9))
    plot.yaxis.visible = False
    label_ticks(plot.xaxis, {0.1: "views", 1.0: "atoms, with their σ"})
    links = style.source("links", "x", "y", "width", "color")
    plot.multi_line("x", "y", source=links, line_width="width", line_color="color", line_alpha=0.6)
    middles = np.arange(n_views)[::-1] + _BAND / 2
    look = {"fill_color": style.PAPER, "line_color": style.INK}
    plot.scatter(0.03, middles, marker="square", size=22, **look)
    numbers = [str(view + 1) for view in range(n_views)]
    centred = {"text_align": "center", "text_baseline": "middle", "text_font_size": "13px"}
    plot.text(0.03, middles, numbers, text_color=style.INK, **centred)
    discs = style.source("atom_discs", "y", "size", "color", "std", "users")
    plot.scatter(1, "y", size="size", source=discs, fill_color="color", line_color=style.PAPER)
    write(plot, "atom_labels", x_offset=16)
    return plot


def atom_updates(components: Components, colors: Colors) -> dict[str, Any]:
    """Atoms near the views that use them, and links as wide as their share of a view."""
    n_views = len(components)
    stds = {part.atom: part.std for view in components for part in view}
    users = {
        atom: [view for view, parts in enumerate(components) if atom in {p.atom for p in parts}]
        for atom in stds
    }
    order = sorted(stds, key=lambda atom: (np.mean(users[atom]), stds[atom]))
    place = {atom: n_views * (1 - (k + 0.55) / len(order)) for k, atom in enumerate(order)}
    x = np.linspace(0.03, 1, 16)
    ease = (1 - np.cos(np.linspace(0, np.pi, 16))) / 2
    links = []
    for view, parts in enumerate(components):
        start = n_views - 1 - view + _BAND / 2
        for part in parts:
            y = start + (place[part.atom] - start) * ease
            links.append((x, y, 1 + 13 * part.weight, colors[part.atom]))
    size = min(24, 190 / max(len(order), 1))
    discs = [(place[a], size, colors[a], stds[a], len(users[a])) for a in order]
    shared = "\nshared" if len(order) <= 8 else ""
    labels = [(1.0, place[a], f"σ {stds[a]:.3g}{shared * (len(users[a]) > 1)}") for a in order]
    if len(order) > _MOST_IN_A_COLUMN:
        labels = [(1 + 0.38 * (k % 2), place[a], f"{stds[a]:.3g}") for k, a in enumerate(order)]
    return {
        "links": columns("x y width color", links),
        "atom_discs": columns("y size color std users", discs),
        "atom_labels": columns("x y text", labels),
    }


def stick_figure(n_views: int) -> figure:
    plot = style.blank_figure(
        "weight", "", x_range=Range1d(0, 1.55), y_range=Range1d(n_views + 0.5, -0.5)
    )
    plot.grid.visible = False
    label_ticks(plot.xaxis, {0: "0", 0.5: "0.5", 1: "1"})
    label_ticks(plot.yaxis, {0: "all", **{v: f"view {v}" for v in range(1, n_views + 1)}})
    pieces = style.source("stick_pieces", "y", "left", "right", "color")
    plot.hbar("y", 0.75, "left", "right", source=pieces, fill_color="color", line_color=style.PAPER)
    write(plot, "stick_labels", x_offset=5, text_font_size="12px")
    return plot


def stick_updates(
    components: Components,
    colors: Colors,
    atom_weights: Mapping[int, float],
    alpha: Sequence[float],
    gamma: float | None,
) -> dict[str, Any]:
    """The global stick β, grey where no view uses it, above each view's stick π."""
    sticks = [atom_weights, *({part.atom: part.weight for part in view} for view in components)]
    pieces = []
    for row, stick in enumerate(sticks):
        left = 0.0
        for atom, weight in sorted(stick.items(), key=lambda item: -item[1]):
            if atom in colors:
                pieces.append((row, left, left + weight, colors[atom]))
                left += weight
        if stick and left < 0.999:
            pieces.append((row, left, 1.0, f"{style.GREY}55"))
    labels = [(1, row, f"α {value:.2f}") for row, value in enumerate(alpha, 1)]
    labels.append((0, 0, "no shared stick") if gamma is None else (1, 0, f"γ {gamma:.2f}"))
    return {
        "stick_pieces": columns("y left right color", pieces),
        "stick_labels": columns("x y text", labels),
    }
