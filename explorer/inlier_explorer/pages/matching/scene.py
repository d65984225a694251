"""The empty plots of /matching."""

from bokeh.models import LinearColorMapper
from bokeh.palettes import interp_palette
from bokeh.plotting import figure
from bokeh.transform import transform

from inlier_explorer.plots import style
from inlier_explorer.protocol.events import Key, Plot

# Brighter than the other pages' colours, as these lie on photographs.
WRONG, UNSURE, RIGHT = "#ff4a1f", "#d9d2c7", "#1fa2ff"


def build(has_truth: bool, overlay: str) -> list[Plot]:
    traces = style.Traces("iteration", "evidence", "kept", "noise")
    if has_truth:
        keys = [Key("right", RIGHT), Key("wrong", WRONG), Key("truth unsure", UNSURE)]
    else:
        keys = [Key("believed wrong to right", (WRONG, UNSURE, RIGHT), "area")]
    keys += [Key("kept", "ink", "line", "kept"), Key("rejected", "ink", "dot", "rejected")]
    colors = [
        Key("image 1 brighter", "#ff8000", "area"),
        Key("image 2 brighter", "#0080ff", "area"),
    ]
    return [
        Plot("matches", "Matches fade as the model doubts them", _matches(), 8, 7, legend=keys),
        Plot("field", "Learned displacement, scaled to fit", _field(), 4, 6),
        Plot(
            "warp",
            "Image 1, warped onto image 2",
            style.picture_figure("warped"),
            4,
            6,
            legend=colors if overlay == "fringes" else (),
        ),
        Plot(
            "methods",
            "Other methods on the same matches (H: homography, F: fundamental matrix)",
            width=8,
            height=5,
            caption="H is applied to all matches. Any geometric error is of a least-squares fit.",
        ),
        Plot("evidence", "Evidence over “all are false”", traces.figure("evidence", "nats")),
        Plot("kept_count", "Matches kept", traces.figure("kept", "matches")),
        Plot("noise", "Noise of the kept matches", traces.figure("noise", "σ (pixels)")),
    ]


def _matches() -> figure:
    plot = style.picture_figure("images")
    (pictures,) = plot.renderers
    pictures.data_source.data.update({"x": []})
    pictures.glyph.x = "x"
    lines = style.source("lines", "x0", "y0", "x1", "y1", "shade", "belief", "doubt")
    palette = interp_palette((WRONG, UNSURE, RIGHT), 63)
    color = transform("shade", LinearColorMapper(palette, low=0, high=1))
    for x, y in (("x0", "y0"), ("x1", "y1")):
        dots = {"source": lines, "fill_color": color, "line_color": None}
        plot.scatter(x, y, size=3.5, fill_alpha="doubt", name="rejected", **dots)
        plot.scatter(x, y, size=4, fill_alpha="belief", name="kept", **dots)
    strokes = {"line_color": color, "line_alpha": "belief", "line_width": 0.8}
    plot.segment("x0", "y0", "x1", "y1", source=lines, name="kept", **strokes)
    return plot


def _field() -> figure:
    plot = style.picture_figure("backdrop")
    plot.renderers[0].glyph.global_alpha = 0.3
    arrows = style.source("arrows", "x0", "y0", "x1", "y1", "angle", "head")
    plot.segment("x0", "y0", "x1", "y1", source=arrows, color=style.INK, line_width=1.3)
    head = {"marker": "triangle", "size": "head", "angle": "angle", "line_color": None}
    plot.scatter("x1", "y1", source=arrows, fill_color=style.INK, **head)
    return plot
