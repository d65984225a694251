"""/images: recovering stacks of images, one for each view, from noise and occlusion."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from inlier_data.media import MAX_IMAGES_PER_VIEW, read_image_views
from inlier_explorer.pages.images import exports
from inlier_explorer.pages.images.dataset import OwnView, make_dataset
from inlier_explorer.pages.images.run import run, solver
from inlier_explorer.pages.images.settings import MOST_VIEWS, ImagesSettings
from inlier_explorer.player.explorer import Explorer
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.uploads import File, Loaded, Received, Upload
from inlier_explorer.protocol.events import Updates, View
from inlier_solvers.multiview.estimator import MultiViewSubspace

MAX_VIEW_BYTES = 200_000_000
LONGEST_SIDE = 96
PIXELS_PER_VIEW = 1_500_000
_HELP = (
    f"2 to {MAX_IMAGES_PER_VIEW} aligned images, up to {MAX_VIEW_BYTES // 10**6} MB. They turn "
    f"grey, shrink to {LONGEST_SIDE} pixels, and pair up with the other views' in order of name."
)


def _loaded(name: str, view: OwnView) -> Loaded:
    return Loaded(name, "{0} of {2} × {1}".format(*view.images.shape), view)


def _read(files: Sequence[File]) -> list[Loaded]:
    """The files of one choice are one view."""
    named = dict(files)
    if len(named) < len(files):
        raise ValueError("Two of these files have one name; rename one of them.")
    side = min(LONGEST_SIDE, math.isqrt(PIXELS_PER_VIEW // max(len(files), 1)))
    read = read_image_views({"this view": named}, max_side=side)
    return [_loaded(f"{read.labels[0][0]}, …", OwnView(read.images[0], read.labels[0]))]


class ImagesExplorer(Explorer):
    """Watch `MultiViewSubspace` recover images.

    `views` holds your own: for each view an array (images, height, width), either uint8 or from
    0 to 1. Other keyword arguments are the page's settings, such as `source="pines"`.
    """

    route = "images"
    settings_type = ImagesSettings
    plot_names = ("recovery", "scores", "noise", "error", "side_by_side", "view_scores")
    upload = Upload(
        "Add the images of a view",
        _HELP,
        "image/*,.pgm",
        _read,
        MAX_VIEW_BYTES,
        max_files=MAX_IMAGES_PER_VIEW,
        most=MOST_VIEWS,
    )
    downloads: ClassVar = {
        "Recovered images and outlier maps (ZIP)": exports.images_file,
        "The noise models' errors (CSV)": exports.scores_file,
    }
    run = staticmethod(run)
    refits_model = True

    def __init__(self, views: Sequence[ArrayLike] | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        if views is not None:
            own = [_own_view(np.asarray(stack)) for stack in views]
            if not 1 <= len(own) <= MOST_VIEWS:
                raise ValueError(f"Got {len(own)} views; give 1 to {MOST_VIEWS} views.")
            self.load([_loaded(f"view {n}", view) for n, view in enumerate(own, 1)])

    @staticmethod
    def model_of(outcome: Outcome) -> MultiViewSubspace:
        """Fitted anew, to the flattened images: it is too large to keep with every run."""
        settings, data = outcome.settings, make_dataset(outcome.settings, outcome.own)
        model = solver(settings.noise_model, settings.max_rank)
        views = data.clean.matrices(data.observed)
        deque(model.iterate(views), 0)  # `fit` would give advice that is meant for tables
        return model

    @staticmethod
    def is_heavy(settings: ImagesSettings, _own: Any) -> bool:
        return settings.source != "faces" or settings.size > 64

    @staticmethod
    def receive(views: Sequence[OwnView]) -> Received:
        counts = [len(view.labels) for view in views]
        if len(set(counts)) > 1:
            raise ValueError(
                f"The views hold {counts} images, but they must pair up: give views of equal "
                "count, or remove the others to start on a new set."
            )
        return Received(views)

    @staticmethod
    def detail(outcome: Outcome, view: View) -> Updates:
        data, sketch = outcome.kept("data"), outcome.kept(f"frame {view.frame}")
        if data is None or view.scrub is None:
            return {}
        index = int(np.clip(view.scrub, 0, data.count - 1))
        rivals = data.side_by_side(outcome.kept("rivals") or {}, index)
        return {"pictures": data.pictures(sketch, index), "rivals": rivals}


def _own_view(stack: np.ndarray) -> OwnView:
    images = stack / 255 if stack.dtype == np.uint8 else stack.astype(float)
    if images.ndim != 3 or len(images) < 2 or not 0 < images.size <= PIXELS_PER_VIEW:
        raise ValueError(
            f"A view has shape {images.shape}; give grey (images, height, width), with at least "
            f"2 images and at most {PIXELS_PER_VIEW:,} pixels in all."
        )
    if not 0 <= images.min() <= images.max() <= 1:
        raise ValueError(
            f"A view runs from {images.min():g} to {images.max():g}; give uint8, or 0 to 1."
        )
    return OwnView(images, ["image"] * len(images))
