"""Labelled pictures in rows and columns, all in one figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bokeh.core.properties import value
from bokeh.models import DataRange1d
from bokeh.plotting import figure

from inlier_explorer.plots import style
from inlier_explorer.protocol.events import Picture

GAP = 0.03  # between pictures, in picture widths
_LABEL = {
    "text_color": style.INK,
    "text_font": value("system-ui"),
    "text_font_size": "12px",
    "text_align": "center",
    "text_baseline": "bottom",
    "level": "annotation",  # which may reach into the border
}


def panel_shape(*sizes: Sequence[int]) -> float:
    """A panel's height over its width, for pictures of these (height, width) sizes."""
    return max(size[0] / size[1] for size in sizes)


def grid_shape(columns: Sequence[str], rows: Sequence[str], height: float) -> float:
    """The `shape` of a `panel_figure`'s plot, with room for its labels."""
    return len(rows) * (height + GAP) / len(columns) + 0.07


def panel_figure(
    name: str, columns: Sequence[str], rows: Sequence[str], height: float = 1.0
) -> figure:
    """Panels are 1 wide and `height` high. Fill the source `name` with `panels`."""
    plot = style.blank_figure(
        "",
        "",
        match_aspect=True,
        x_range=DataRange1d(range_padding=0),
        y_range=DataRange1d(range_padding=0),
    )
    plot.axis.visible = plot.grid.visible = False
    plot.update(min_border_top=22, min_border_left=22 if any(rows) else 1, min_border_right=1)
    x, y = np.arange(len(columns)) * (1 + GAP) + 0.5, -np.arange(len(rows)) * (height + GAP)
    middles = [grid.ravel() for grid in np.meshgrid(x, y)]
    plot.rect(*middles, 1, height, fill_color=style.GREY, fill_alpha=0.15, line_color=None)
    plot.image_rgba(
        "image",
        "x",
        "y",
        "width",
        "height",
        source=style.source(name, "image", "x", "y", "width", "height"),
        origin="top_left",
        anchor="center",
    )
    plot.text(x, height / 2, list(columns), y_offset=-3, **_LABEL)
    plot.text(0, y, list(rows), angle=np.pi / 2, x_offset=-3, **_LABEL)
    return plot


def panels(
    pictures: Sequence[Sequence[np.ndarray | None]], height: float = 1.0, *, lossless: bool = True
) -> dict[str, list[Any]]:
    """Rows of pictures, as `to_bytes` takes them; None leaves a panel blank."""
    columns: dict[str, list[Any]] = {key: [] for key in ("image", "x", "y", "width", "height")}
    for row, in_row in enumerate(pictures):
        for column, pixels in enumerate(in_row):
            if pixels is None:
                continue
            scale = min(1 / pixels.shape[1], height / pixels.shape[0])
            is_photograph = pixels.ndim == 3
            columns["image"].append(Picture(to_bytes(pixels), lossless or not is_photograph))
            columns["x"].append(column * (1 + GAP) + 0.5)
            columns["y"].append(-row * (height + GAP))
            columns["width"].append(pixels.shape[1] * scale)
            columns["height"].append(pixels.shape[0] * scale)
    return columns


def to_bytes(pixels: np.ndarray) -> np.ndarray:
    """A mask, or floats from 0 to 1, as uint8. What is missing becomes black."""
    if pixels.dtype == np.uint8:
        return pixels
    return np.rint(255 * np.nan_to_num(pixels.astype(np.float32)).clip(0, 1)).astype(np.uint8)
