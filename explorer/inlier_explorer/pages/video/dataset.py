"""The clip that /video fits, and the pictures of it that it shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from inlier_data import samples
from inlier_data.media import Video
from inlier_data.views import Noise, corrupt
from inlier_explorer.pages.sketch import Sketch
from inlier_explorer.pages.video.foreground import Array, Clip, Detection, median_filtered, shaken
from inlier_explorer.pages.video.settings import VideoSettings
from inlier_explorer.pages.video.walkers import drawn_clip, with_visitor
from inlier_explorer.player.settings import OWN
from inlier_explorer.plots.panels import panel_shape, panels

DRAWN_FRAMES = 100
_SAMPLE = samples.CREDITS["pedestrians"]
CREDITS = {
    "pedestrians": f"Data: {_SAMPLE}",
    "drawn": f"Synthetic: people and light drawn by Inlier Lab, over a still from {_SAMPLE}",
}


@dataclass(frozen=True, eq=False)
class Footage:
    frames: Array
    truth: Array | None  # all the foreground, where it is known
    visitor: Array | None  # the drawn visitor, in the frames in which they stand


def source_video(settings: VideoSettings, own: Video | None) -> Video:
    if settings.source != OWN:
        return samples.pedestrians()
    if own is None:
        raise ValueError("There is no video yet: press “Upload a video”.")
    return own


def make_footage(settings: VideoSettings, own: Video | None) -> Footage:
    frames = shrunk(source_video(settings, own).frames, settings.side)
    truth = visitor = None
    if settings.source == "drawn":
        scenery = np.median(frames[::5], axis=0).astype(np.uint8)
        frames, truth = drawn_clip(scenery, DRAWN_FRAMES, settings.seed)
    if settings.standing:
        frames, masks, is_standing = with_visitor(frames, settings.standing)
        truth = None if truth is None else truth | masks
        visitor = masks & is_standing[:, None, None]
    if settings.shake:
        frames = shaken(frames, settings.shake, settings.seed)
        truth, visitor = (
            None if masks is None else shaken(masks, settings.shake, settings.seed, labels=True)
            for masks in (truth, visitor)
        )
    if settings.noise or settings.speckle:
        noise = Noise("salt-and-pepper", settings.noise, settings.speckle)
        rng = np.random.default_rng([settings.seed, 1])
        noisy = (corrupt(frame, noise, rng, (0, 255)).observed for frame in frames)
        frames = np.array([frame.round().clip(0, 255).astype(np.uint8) for frame in noisy])
    return Footage(frames, truth, visitor)


def shrunk(frames: Array, side: int) -> Array:
    scale = side / max(frames.shape[1:3])
    if scale >= 1:
        return frames
    size = [max(1, round(length * scale)) for length in frames.shape[2:0:-1]]
    return np.array([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames])


@dataclass(frozen=True)
class _OneFrame:
    """Stands in for a snapshot in `Clip.detect`, on a clip that holds frame `index` alone."""

    sketch: Sketch
    index: int
    views: list[Array]

    def reconstruction(self, colour: int, _frames: Array) -> Array:
        return self.sketch.signal(colour, self.index)

    def outlier_probability(self, colour: int, frames: Array) -> Array:
        residuals = self.views[colour] - self.reconstruction(colour, frames)
        return self.sketch.outlier_probability(colour, residuals)


def detect(clip: Clip, sketch: Sketch, index: int) -> Detection:
    alone = Clip(clip.frames[[index]], clip.motions[[index]])
    snapshot: Any = _OneFrame(sketch, index, alone.views())
    return alone.detect(snapshot)


def pictures(
    clip: Clip, sketch: Sketch | None, index: int, exact: Array | None = None
) -> dict[str, Any]:
    """The source "pictures". `exact` is the solver's own probability, as uint8, if it is kept."""
    if sketch is None:  # the fit has not begun
        return panels([[clip.frames[index]]], shape_of(clip))
    found = detect(clip, sketch, index)
    probability = found.probability[0] if exact is None else exact[index]
    mask = found.mask()[0] if exact is None else median_filtered(exact[[index]] > 127)[0]
    return panels([[clip.frames[index], found.background[0], probability, mask]], shape_of(clip))


def side_by_side(clip: Clip, masks: Sequence[Array | None], index: int) -> dict[str, Any]:
    """The source "rivals": each method's mask, then its filtered mask. Rows are bit-packed."""
    width = clip.frames.shape[2]
    raw = [None if m is None else np.unpackbits(m[index], -1, width).astype(bool) for m in masks]
    filtered = [None if mask is None else median_filtered(mask[None])[0] for mask in raw]
    return panels([raw, filtered], shape_of(clip))


def shape_of(clip: Clip) -> float:
    """A panel's height over its width. Narrower than a square, it could not hold its label."""
    return min(panel_shape(clip.frames.shape[1:3]), 1)
