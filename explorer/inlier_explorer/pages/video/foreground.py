"""Foreground detection in video: R, G and B are three views, and foreground is gross noise."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inlier_solvers.multiview.estimator import MultiViewSubspace
from inlier_solvers.multiview.snapshot import Snapshot

Array = NDArray[Any]

ITERATIONS = 20  # the masks settle long before the bound does
FILTER_SIZE = 5
CODEC_ERROR = 8  # grey levels by which compression moves the pixels around an object
STILL = np.eye(2, 3)
LEAST_CORNERS = 8
LEAST_IMPROVEMENT = 0.9  # a motion must cut a frame's mismatch to this share, or it is ignored
LARGEST_MISMATCH = 20  # grey levels; foreground counts no more than this


def background_model(noise: str = "hdp", max_rank: int = 1) -> MultiViewSubspace:
    """The solver as set for video. A higher rank follows more light, but absorbs slow people."""
    return MultiViewSubspace(noise, max_rank=max_rank, feature_noise="equal", max_iter=ITERATIONS)


@dataclass(frozen=True)
class Detection:
    """Results for some frames, in the frames' own coordinates."""

    background: Array
    """(frames, height, width, 3) uint8."""
    probability: Array
    """(frames, height, width): the largest outlier probability among R, G and B.

    It is 0 where no colour is further than `CODEC_ERROR` from the background.
    """

    def mask(self, filtered: bool = True) -> Array:
        mask = self.probability > 0.5
        return median_filtered(mask) if filtered else mask


@dataclass(frozen=True)
class Clip:
    """RGB frames, and per frame the 2 × 3 map from a steady scene's pixels to its own."""

    frames: Array
    motions: Array

    @classmethod
    def of(cls, frames: Array, stabilise: bool = True) -> "Clip":
        frames = np.asarray(frames)
        if frames.ndim != 4 or frames.shape[-1] != 3 or frames.dtype != np.uint8 or not frames.size:
            raise ValueError(
                f"The frames are {frames.dtype} of shape {frames.shape}; "
                "give uint8 of shape (frames, height, width, 3)."
            )
        if len(frames) < 3:
            raise ValueError(f"A background needs 3 frames or more; this clip has {len(frames)}.")
        frames = np.ascontiguousarray(frames)
        motions = _camera_motions(frames) if stabilise else np.tile(STILL, (len(frames), 1, 1))
        return cls(frames, motions)

    @property
    def moved(self) -> Array:
        """Which frames the stabiliser shifts."""
        return (self.motions != STILL).any(axis=(1, 2))

    def views(self) -> list[Array]:
        """R, G and B as (frames, pixels). What the camera's motion hides is missing."""
        steady = self._steady() if self.moved.any() else self.frames
        return [steady[..., colour].reshape(len(steady), -1) for colour in range(3)]

    def detect(self, snapshot: Snapshot, frames: slice | Array = slice(None)) -> Detection:
        """What a snapshot of a fit to `views()` says about some frames (a slice or indices)."""
        chosen = np.arange(len(self.frames))[frames]
        shape = (len(chosen), *self.frames.shape[1:3])
        background, probability = np.empty((*shape, 3), np.uint8), np.zeros(shape, np.float32)
        for colour in range(3):
            fitted = snapshot.reconstruction(colour, chosen).reshape(shape)
            background[..., colour] = fitted.clip(0, 255).round()
            gross = snapshot.outlier_probability(colour, chosen).reshape(shape)
            np.maximum(probability, gross, out=probability)
        background = self._unsteady(background, chosen)
        # With no sensor noise to hide it, the codec's error would stand out as foreground.
        change = np.abs(self.frames[chosen].astype(np.int16) - background).max(axis=-1)
        return Detection(background, self._unsteady(probability, chosen) * (change > CODEC_ERROR))

    def median_distance(self) -> Array:
        """The baseline: each pixel's largest colour difference from the temporal median."""
        distance = np.zeros(self.frames.shape[:3], np.float32)
        for view in self.views():
            colour = view.reshape(distance.shape).astype(np.float32)
            ordered, seen = np.sort(colour, axis=0), np.isfinite(colour).sum(axis=0, keepdims=True)
            colour -= np.take_along_axis(ordered, seen // 2, axis=0)  # NaN sorts last
            np.fmax(distance, np.abs(colour), out=distance)
        return self._unsteady(distance, np.arange(len(distance)))

    def _steady(self) -> Array:
        steady = self.frames.astype(np.float32)
        for index in np.flatnonzero(self.moved):
            motion = self.motions[index]
            steady[index] = _warp(self.frames[index], motion, inverse=True)
            seen = _warp(np.ones(steady.shape[1:3], np.uint8), motion, True, cv2.BORDER_CONSTANT)
            steady[index, seen == 0] = np.nan
        return steady

    def _unsteady(self, images: Array, chosen: Array) -> Array:
        for position in np.flatnonzero(self.moved[chosen]):
            images[position] = _warp(images[position], self.motions[chosen[position]])
        return images


def median_filtered(masks: Array) -> Array:
    """Each pixel of (frames, height, width) masks follows the majority of its 5 × 5 square."""
    filtered = [cv2.medianBlur(mask.astype(np.uint8), FILTER_SIZE) for mask in masks]
    return np.array(filtered, dtype=bool).reshape(masks.shape)


def shaken(images: Array, pixels: float, seed: int = 0, labels: bool = False) -> Array:
    """Each image shifted at random by up to `pixels` each way, fractions included.

    Shake a clip's labels with the same seed and `labels=True`, which never blends values.
    """
    shifts = np.random.default_rng(seed).uniform(-pixels, pixels, (len(images), 2))
    motions = [np.column_stack([np.eye(2), shift]) for shift in shifts]
    source = images.astype(np.uint8) if images.dtype == bool else images
    moved = [_warp(*pair, nearest=labels) for pair in zip(source, motions, strict=True)]
    return np.array(moved, dtype=images.dtype)


def _warp(
    image: Array,
    motion: Array,
    inverse: bool = False,
    border: int = cv2.BORDER_REPLICATE,
    nearest: bool = False,
) -> Array:
    flags = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    flags |= cv2.WARP_INVERSE_MAP if inverse else 0
    return cv2.warpAffine(image, motion, image.shape[1::-1], flags=flags, borderMode=border)


def _camera_motions(frames: Array) -> Array:
    """Align with the most typical frame, then again with the median of the aligned frames."""
    greys = np.array([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames])
    median = np.median(greys, axis=0).astype(np.uint8)
    greys = np.array([_exposed_like(median, grey) for grey in greys])
    motions = _motions_from(min(greys, key=lambda grey: _mismatch(grey, median).sum()), greys)
    if (motions == STILL).all():
        return motions
    # Centre the scene on the camera's usual position, so that most of it is seen in most frames.
    motions[:, :, 2] -= np.median(motions[:, :, 2], axis=0)
    aligned = [_warp(*pair, inverse=True) for pair in zip(greys, motions, strict=True)]
    return _motions_from(np.median(aligned, axis=0).astype(np.uint8), greys)


def _exposed_like(scene: Array, grey: Array) -> Array:
    """Undo a change of exposure by the commonest ratio, which foreground does not move."""
    ratios = np.sort(((scene + 1.0) / (grey + 1.0))[::2, ::2], axis=None)
    span = len(ratios) // 4
    start = np.argmin(ratios[span:] / ratios[: len(ratios) - span])
    return cv2.convertScaleAbs(grey, alpha=ratios[start + span // 2])


def _motions_from(scene: Array, greys: Array) -> Array:
    """The shift, turn and zoom on which most of the scene's corners agree, frame by frame."""
    motions = np.tile(STILL, (len(greys), 1, 1))
    corners: Any = cv2.goodFeaturesToTrack(scene, 120, 0.01, max(3, min(scene.shape) // 16))
    if corners is None or len(corners) < LEAST_CORNERS:
        return motions
    for motion, grey in zip(motions, greys, strict=True):
        best = _mismatch(grey, scene)
        # Coarse levels follow large motions, but a large foreground leads them astray.
        for levels in (2, 0):
            fit = _tracked_motion(scene, grey, corners, levels)
            if fit is None:
                continue
            mismatch = _mismatch(_warp(grey, fit, inverse=True), scene)
            background = np.minimum(mismatch, best) < LARGEST_MISMATCH
            if mismatch[background].sum() < LEAST_IMPROVEMENT * best[background].sum():
                motion[:], best = fit, mismatch
    return motions


def _tracked_motion(scene: Array, grey: Array, corners: Array, levels: int) -> Array | None:
    tracked, found, _ = cv2.calcOpticalFlowPyrLK(
        scene, grey, corners, corners.copy(), winSize=(13, 13), maxLevel=levels
    )
    found = found.ravel() == 1
    if found.sum() < LEAST_CORNERS:
        return None
    fit, agree = cv2.estimateAffinePartial2D(
        corners[found], tracked[found], ransacReprojThreshold=0.5
    )
    return fit if fit is not None and agree.sum() >= LEAST_CORNERS else None


def _mismatch(first: Array, second: Array) -> Array:
    # Blurred, or resampling would seem an improvement just because it smooths the sensor's noise.
    difference = cv2.absdiff(cv2.blur(first, (3, 3)), cv2.blur(second, (3, 3)))
    return np.minimum(difference, LARGEST_MISMATCH)
