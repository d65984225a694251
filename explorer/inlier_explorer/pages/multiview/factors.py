"""What a biologist looks at first: the samples, the variance, the loadings and the suspects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from bokeh.models import DataRange1d, HoverTool, Range1d

from inlier_explorer.pages.multiview.heat_maps import evenly
from inlier_explorer.plots import noise, style
from inlier_explorer.plots.groups import Groups
from inlier_explorer.protocol.events import Key, Plot, Table
from inlier_explorer.tables.view_findings import (
    SUSPECT,
    highest_scores,
    top_loadings,
    usual_noise,
)
from inlier_explorer.tables.views import TableViews

MOST_POINTS = 4000
LOADINGS, LISTED_FACTORS, LISTED_SAMPLES = 5, 8, 9


def samples_plot(groups: Sequence[tuple[str, str]], color_by: str) -> Plot:
    ranges = {f"{axis}_range": DataRange1d(range_padding=0.12) for axis in "xy"}
    plot = style.blank_figure("factor", "factor", **ranges)
    plot.xaxis.name, plot.yaxis.name = "first_factor", "second_factor"
    plot.scatter(0, 0, alpha=0)  # keeps the axes at rank 0
    source = style.source("sample_points", "x", "y", "size", "color", "sample", "group")
    dots = plot.scatter("x", "y", source=source, size="size", color="color", alpha=0.8)
    rings = style.source("suspect_rings", "x", "y")
    plot.scatter("x", "y", source=rings, size=13, fill_color=None, line_color=style.INK)
    tips = "@sample @group"
    plot.add_tools(HoverTool(renderers=[dots], tooltips=tips, limit=3, visible=False))
    keys = [Key(noise.shortened(name, 16), color, "dot") for name, color in groups]
    title = f"Samples, by {noise.shortened(color_by, 24)}" if color_by else "Samples"
    legend = [*keys, Key("suspect", "ink", "ring")]
    return Plot("samples", title, plot, 5, 7, legend=legend, scrub="Factor")


def variance_plot(names: Sequence[str]) -> Plot:
    ranges = Range1d(0.5, LISTED_FACTORS + 1.5), Range1d(len(names) - 0.5, -0.5)
    plot = style.blank_figure("factor", "", x_range=ranges[0], y_range=ranges[1])
    plot.grid.visible = False
    numbers = {float(factor): str(factor) for factor in range(1, LISTED_FACTORS + 1)}
    noise.label_ticks(plot.xaxis, {**numbers, LISTED_FACTORS + 1: "rest"})
    noise.label_ticks(plot.yaxis, dict(enumerate(map(noise.shortened, names))))
    cells = style.source("variance_cells", "x", "y", "alpha", "text")
    plot.rect("x", "y", 0.94, 0.94, source=cells, color=style.SKY, alpha="alpha", line_width=0)
    centred = {"text_align": "center", "text_baseline": "middle", "text_font_size": "12px"}
    plot.text("x", "y", "text", source=cells, text_color=style.INK, **centred)
    return Plot("strengths", "Variance explained, % of each view", plot, 4, 5)


def loadings_plot(names: Sequence[str]) -> Plot:
    rows = Range1d(2 * LOADINGS + 1.6, -0.6)
    label = "loading, in the feature's spread"
    plot = style.blank_figure(label, "", x_range=Range1d(-1.05, 1.05), y_range=rows)
    plot.yaxis.visible = plot.ygrid.visible = False
    bars = style.source("loading_bars", "y", "size", "color", "text", "align", "offset")
    plot.hbar("y", 0.75, 0, "size", source=bars, fill_color="color", line_color=None)
    look = {"text_color": style.INK, "text_baseline": "middle", "text_font_size": "12px"}
    plot.text(0, "y", "text", source=bars, text_align="align", x_offset="offset", **look)
    noise.write(plot, "loading_titles", text_font_style="bold", text_font_size="12px")
    colors = zip(names, noise.ATOM_PALETTE, strict=False)
    keys = [Key(noise.shortened(name), color, "dot") for name, color in colors]
    return Plot("loadings", "Top loadings", plot, 3, 7, legend=keys if len(names) > 1 else ())


def suspects_plot() -> Plot:
    caption = f"Above {SUSPECT:g}, a sample may have failed or been swapped."
    return Plot("suspects", "The most suspect samples", None, 4, 7, caption=caption)


@dataclass(frozen=True)
class Factors:
    """One moment of a fit. `scores` are `sample_outlier_score_`, which only the answer has."""

    data: TableViews
    values: np.ndarray
    loadings: Sequence[np.ndarray]
    noise_stds: Sequence[np.ndarray]
    scores: np.ndarray | None = None

    @classmethod
    def of_snapshot(cls, data: TableViews, snapshot: Any, is_answer: bool) -> Self:
        stds = [*map(usual_noise, snapshot.noise_components, snapshot.noise_scales)]
        scores = snapshot.sample_outlier_score if is_answer else None
        return cls(data, snapshot.factors, snapshot.loadings, stds, scores)

    @classmethod
    def of_model(cls, data: TableViews, model: Any) -> Self:
        stds = [*map(usual_noise, model.noise_components_, model.noise_scales_)]
        return cls(data, model.factors_, model.components_, stds, model.sample_outlier_score_)

    def updates(self, first: int = 0) -> dict[str, Any]:
        """The samples on factor `first`, counted from 0, and the next; and their loadings."""
        n, rank = self.values.shape
        first = max(min(first, rank - 2), 0)
        pair = range(first, min(first + 2, rank))
        axes = [(f"factor {factor + 1}", self.values[:, factor]) for factor in pair]
        axes += [("no factor", np.zeros(n))] * (rank == 0)
        (x_label, x), (y_label, y) = [*axes, ("position in the table", np.arange(n) + 1.0)][:2]
        shown = evenly(n, MOST_POINTS)
        scores = np.zeros(n) if self.scores is None else self.scores.max(axis=1)
        suspects = np.flatnonzero(scores > SUSPECT)[:MOST_POINTS]
        return {
            "sample_points": {"x": x[shown], "y": y[shown]},
            "suspect_rings": {"x": x[suspects], "y": y[suspects]},
            "first_factor": {"axis_label": x_label},
            "second_factor": {"axis_label": y_label},
            **self._loadings(pair),
        }

    def suspects(self, names: Sequence[str]) -> Table:
        header = ["sample", "view", "score"]
        worst = [] if self.scores is None else highest_scores(self.scores, LISTED_SAMPLES)
        labels = [noise.shortened(str(self.data.labels[one.row]), 20) for one in worst]
        rows = [
            [label, noise.shortened(names[one.view], 16), f"{one.score:.1f}"]
            for label, one in zip(labels, worst, strict=True)
        ]
        over = [row for row, one in enumerate(worst) if one.score > SUSPECT]
        return Table(header, rows or [["…"] * 3], [(row, at) for row in over for at in (0, 2)])

    def _loadings(self, pair: range) -> dict[str, Any]:
        bars, titles = [], []
        for place, factor in enumerate(pair):
            top = place * (LOADINGS + 1)
            titles.append((-1.03, top, f"Factor {factor + 1}"))
            found = top_loadings(self.values, self.loadings, self.noise_stds, factor, LOADINGS)
            for row, (size, view, feature) in enumerate(found, top + 1):
                name = noise.shortened(self.data.features[view][feature], 15)
                beside = ("right", -4) if size > 0 else ("left", 4)
                bars.append((row, float(size), noise.ATOM_PALETTE[view], name, *beside))
        return {
            "loading_bars": noise.columns("y size color text align offset", bars),
            "loading_titles": noise.columns("x y text", titles),
        }


def sample_points(labels: np.ndarray, groups: Groups | None) -> dict[str, Any]:
    """The columns of the samples' plot that no frame changes."""
    shown = evenly(len(labels), MOST_POINTS)
    members = list(groups.members[shown]) if groups else [""] * len(shown)
    return {
        "sample": [*map(str, labels[shown])],
        "group": members,
        "color": [groups.colors[name] if groups else style.BLUE for name in members],
        "size": np.full(len(shown), np.clip(80 / len(shown) ** 0.5, 2.5, 8)),
    }


def variance_cells(shares: np.ndarray) -> dict[str, Any]:
    if shares.shape[1] > LISTED_FACTORS:
        rest = shares[:, LISTED_FACTORS:].sum(axis=1)
        shares = np.column_stack([shares[:, :LISTED_FACTORS], rest])
    views, factors = np.indices(shares.shape).reshape(2, -1)
    return {
        "x": factors + 1,
        "y": views,
        "alpha": 0.05 + 0.75 * shares.ravel() / max(shares.max(initial=0), 1e-9),
        "text": [f"{100 * share:.0f}" for share in shares.flat],
    }
