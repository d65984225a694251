"""The stacks of images that /images fits, and the pictures of them that it shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from inlier_data import faces, samples
from inlier_data.media import ImageViews
from inlier_data.views import corrupt
from inlier_explorer.pages.choices import NOISE_MODELS
from inlier_explorer.pages.images.settings import ImagesSettings
from inlier_explorer.pages.sketch import Sketch
from inlier_explorer.plots.panels import panel_shape, panels

CREDITS = {
    "faces": faces.CREDIT,
    "pines": f"Data: {samples.CREDITS['indian_pines']} Some bands have faults of their own.",
}


class OwnView(NamedTuple):
    images: np.ndarray
    labels: list[str]


@dataclass(frozen=True, eq=False)
class Dataset:
    clean: ImageViews
    observed: list[np.ndarray]

    @property
    def count(self) -> int:
        return len(self.observed[0])

    @property
    def first_shown(self) -> int:
        """An odd one, as blocks hit those, and far enough along for the light to cast shadows."""
        return self.count // 4 | 1

    @property
    def shape(self) -> float:
        return panel_shape(*(stack.shape[1:] for stack in self.observed))

    def compact(self) -> "Dataset":
        """At the precision of a picture."""
        clean = replace(self.clean, images=[s.astype(np.float16) for s in self.clean.images])
        return Dataset(clean, [stack.astype(np.float16) for stack in self.observed])

    def pictures(self, sketch: Sketch | None, index: int) -> dict[str, Any]:
        """The source "pictures": image `index` of each view, as a fit sees it once it has begun."""
        rows = []
        for view, stack in enumerate(self.observed):
            row = [self.clean.images[view][index], stack[index]]
            if sketch is not None:
                recovered = self._recovered(sketch, view, index)
                row += [recovered, sketch.outlier_probability(view, stack[index] - recovered)]
            rows.append(row)
        return panels(rows, self.shape)

    def side_by_side(self, sketches: Mapping[str, Sketch], index: int) -> dict[str, Any]:
        """The source "rivals": a column for each noise model that has been fitted."""
        columns = [sketches.get(noise) for noise in NOISE_MODELS.values()]
        views = range(len(self.observed))
        return panels(
            [[self._recovered(s, view, index) if s else None for s in columns] for view in views],
            self.shape,
        )

    def _recovered(self, sketch: Sketch, view: int, index: int) -> np.ndarray:
        chosen = {"features" if self.clean.pixels_are_samples else "samples": index}
        return sketch.signal(view, **chosen).reshape(self.observed[view].shape[1:])


def make_dataset(settings: ImagesSettings, own: Sequence[OwnView] | None) -> Dataset:
    if settings.source == "faces":
        clean = _faces(settings.size)
    elif settings.source == "pines":
        clean = samples.indian_pines()
    else:
        clean = _own_views(own, settings.aligned_by == "pixels")
    streams = np.random.default_rng(settings.seed).spawn(len(clean.images))
    observed = [
        corrupt(stack, settings.noise_of(view), streams[view], value_range=(0, 1)).observed
        for view, stack in enumerate(clean.images)
    ]
    return Dataset(clean, observed)


@lru_cache(maxsize=2)
def _faces(size: int) -> ImageViews:
    return faces.make_faces(size=size)


def _own_views(own: Sequence[OwnView] | None, pixels_are_samples: bool) -> ImageViews:
    if not own:
        raise ValueError("There are no images yet: press “Add the images of a view”.")
    shapes = {view.images.shape[:0:-1] for view in own}
    if pixels_are_samples and len(shapes) > 1:
        sizes = " and ".join("{} × {}".format(*shape) for shape in sorted(shapes))
        raise ValueError(f"Views that share their pixels need one size; these have {sizes}.")
    return ImageViews(
        [f"view {number + 1}" for number in range(len(own))],
        [view.images for view in own],
        [view.labels for view in own],
        pixels_are_samples,
    )
