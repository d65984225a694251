"""The empty plots of /images."""

from inlier_explorer.pages.choices import NOISE_MODELS
from inlier_explorer.plots import style
from inlier_explorer.plots.components import COMPONENT_CAPTION, COMPONENT_LEGEND, component_figure
from inlier_explorer.plots.panels import grid_shape, panel_figure
from inlier_explorer.protocol.events import Plot

MEASURES = "RRSE and RRAE are the squared and absolute errors, relative to the images."
NO_TRUTH = "These images have faults of their own, so the nearest model need not be the best."


def build(
    names: tuple[str, ...], original: str, has_truth: bool, compare: bool, shape: float
) -> list[Plot]:
    columns = [
        original,
        "Corrupted",
        "Recovered",
        "P(outlier)",
    ]
    pictures = panel_figure("pictures", columns, names, shape)
    whole = grid_shape(columns, names, shape)
    noise = component_figure(names, "standard deviation (white is 1)", (2e-5, 2))
    traces = style.Traces("iteration", "rrse")
    error = traces.figure("rrse", "RRSE", y_axis_type="log")
    title = "The model sees only the corrupted images"
    measure = "Error against" if has_truth else "Distance from"
    plots = [
        Plot("recovery", title, pictures, 8, 12, scrub="Image", shape=whole),
        Plot("scores", f"{measure} “{original}”", caption=MEASURES if has_truth else NO_TRUTH),
        Plot(
            "noise",
            "The noise components of each view",
            noise,
            4,
            5,
            COMPONENT_CAPTION,
            COMPONENT_LEGEND,
        ),
        Plot("error", "The error as the fit goes on", error, height=3),
    ]
    if not compare:
        return plots
    rivals = panel_figure("rivals", list(NOISE_MODELS), names, shape)
    return [
        *plots,
        Plot(
            "side_by_side",
            "The same image, as each noise model recovers it",
            rivals,
            7,
            10,
            shape=whole,
        ),
        Plot("view_scores", "RRSE in each view", width=5, height=6),
    ]
