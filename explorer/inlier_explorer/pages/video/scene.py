"""The empty plots of /video."""

from inlier_explorer.plots.components import COMPONENT_CAPTION, COMPONENT_LEGEND, component_figure
from inlier_explorer.plots.panels import grid_shape, panel_figure
from inlier_explorer.protocol.events import Plot


def build(shape: float, has_truth: bool, methods: tuple[str, ...]) -> list[Plot]:
    columns = ["Frame", "Background", "P(foreground)", "Mask"]
    pictures = panel_figure("pictures", columns, [""], shape)
    masks = ["raw", "filtered"]
    rivals = panel_figure("rivals", methods, masks, shape)
    noise = component_figure(
        ("red", "green", "blue"), "standard deviation (grey levels)", (0.2, 300)
    )
    scores = "F-measure against the true masks" if has_truth else "Pixels marked as foreground"
    title = "What the background cannot explain is foreground: P > 0.5, then a 5×5 median"
    return [
        Plot(
            "detection",
            title,
            pictures,
            12,
            5,
            scrub="Video frame",
            shape=grid_shape(columns, [""], shape),
        ),
        Plot(
            "side_by_side",
            "The final masks, side by side",
            rivals,
            8,
            7,
            shape=grid_shape(methods, masks, shape),
        ),
        Plot("scores", scores, height=3),
        Plot(
            "noise",
            "Noise components",
            noise,
            4,
            4,
            COMPONENT_CAPTION,
            COMPONENT_LEGEND,
        ),
    ]
