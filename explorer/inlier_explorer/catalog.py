"""The list of pages. It imports none of them, so that listing them is cheap."""

from importlib import import_module
from typing import Any, NamedTuple


class Entry(NamedTuple):
    label: str
    class_name: str
    title: str
    summary: str


PAGES = {
    "regression": Entry(
        "Regression",
        "RegressionExplorer",
        "Robust regression",
        "Bury a curve in outliers, or bring a table, and watch a Gaussian process dig it out.",
    ),
    "multiview": Entry(
        "Multi-view",
        "MultiViewExplorer",
        "Multi-view subspace learning",
        "Give each view its own noise, and see the model find what the views share.",
    ),
    "network": Entry(
        "Network",
        "NetworkExplorer",
        "Networks of sensors",
        "Join both papers: let sensors check each other, and tell a drift from a storm.",
    ),
    "svi": Entry(
        "SVI",
        "SVIExplorer",
        "Stochastic inference",
        "Fit up to a million points while looking at one minibatch at a time.",
    ),
    "sweeps": Entry(
        "Sweeps",
        "SweepsExplorer",
        "The paper's experiments",
        "Rerun the figures and tables of the robust GP paper, and open the fit behind any point.",
    ),
    "field": Entry(
        "Field",
        "FieldExplorer",
        "Maps from scattered readings",
        "Turn faulty readings into a dense map, with its uncertainty and the suspects marked.",
    ),
    "matching": Entry(
        "Matching",
        "MatchingExplorer",
        "Image matching",
        "Keep the feature matches that move together, even when the scene bends.",
    ),
    "images": Entry(
        "Images",
        "ImagesExplorer",
        "Image recovery",
        "Recover faces and satellite bands from speckle and occlusion.",
    ),
    "video": Entry(
        "Video",
        "VideoExplorer",
        "Foreground detection",
        "Learn a video's background, and let the noise model mark whatever moves.",
    ),
}
PRELOADED = ("regression", "network")  # between them, they load most of what any page needs


def explorer_type(route: str) -> Any:
    """The `Explorer` subclass of a page."""
    return getattr(import_module(f"inlier_explorer.pages.{route}"), PAGES[route].class_name)
