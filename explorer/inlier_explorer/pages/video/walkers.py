"""Drawn people for video, whose masks are known exactly."""

import cv2
import numpy as np

from inlier_explorer.pages.video.foreground import Array

_FINE = 4  # drawn this many times larger, for soft edges
_SKIN, _TROUSERS = (196, 140, 105), (28, 34, 64)
_COATS = ((200, 35, 40), (30, 80, 190), (240, 190, 30), (110, 40, 140))


def with_visitor(frames: Array, standing: float) -> tuple[Array, Array, Array]:
    """Somebody walks in, stands still for a share of the frames, and walks out.

    Returns the new frames, the visitor's masks, and which frames show them standing.
    """
    time = np.linspace(0, 1, len(frames))
    walk = min((1 - standing) / 2, 0.15)
    arrival, departure = (1 - standing) / 2, (1 + standing) / 2
    stops = (arrival - walk, arrival, departure, departure + walk)
    path = np.interp(time, stops, (-0.1, 0.5, 0.5, 1.1))
    frames, masks = _with_person(frames, path, np.full(len(frames), 0.93), 0.36, _COATS[0])
    return frames, masks, np.isclose(path, 0.5)


def drawn_clip(scenery: Array, count: int, seed: int = 0) -> tuple[Array, Array]:
    """Three people cross a still picture while the light drifts. Returns frames and masks."""
    rng, time = np.random.default_rng(seed), np.linspace(0, 1, count)
    frames, truth = np.repeat(scenery[None], count, 0), np.zeros((count, *scenery.shape[:2]), bool)
    for coat, level, laps in zip(_COATS[1:], (0.42, 0.6, 0.78), (1.6, -1.1, 2.1), strict=True):
        x = (rng.random() + laps * time) % 1 * 1.2 - 0.1
        y = level + 0.05 * np.sin(2 * np.pi * (time + rng.random()))
        frames, masks = _with_person(frames, x, y, 0.14 + 0.2 * level, coat)
        truth |= masks
    light = 0.88 + 0.12 * np.cos(2 * np.pi * (1.3 * time + rng.random()))
    lit = frames * light.astype(np.float32)[:, None, None, None]
    lit += 2 * rng.standard_normal(frames.shape, np.float32)
    return lit.round().clip(0, 255).astype(np.uint8), truth


def _with_person(
    frames: Array, x: Array, feet: Array, tallness: float, coat: tuple[int, int, int]
) -> tuple[Array, Array]:
    """Places and sizes are shares of the frame. Limbs swing with the distance walked."""
    height, width = frames.shape[1:3]
    frames, masks = frames.copy(), np.zeros(frames.shape[:3], bool)
    tall = tallness * height * _FINE
    for index, origin in enumerate(np.column_stack([x * width, feet * height]) * _FINE):
        swing = 0.08 + 0.06 * np.sin(9 * (origin[0] - width * _FINE / 2) / tall)
        strokes = [  # from, to, thickness and colour, in body heights from between the feet
            *(((0, -0.48), (side * swing, -0.07), 0.14, _TROUSERS) for side in (-1, 1)),
            *(((0, -0.74), (side * (swing + 0.08), -0.48), 0.1, coat) for side in (-1, 1)),
            ((0, -0.68), (0, -0.52), 0.26, coat),
            ((0, -0.91), (0, -0.89), 0.17, _SKIN),
        ]
        canvas = np.zeros((height * _FINE, width * _FINE, 4), np.uint8)
        for start, end, thickness, colour in strokes:
            ends = np.rint(origin + tall * np.array([start, end])).astype(int).tolist()
            cv2.line(canvas, ends[0], ends[1], (*colour, 255), max(1, round(thickness * tall)))
        person = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)
        touched = person[..., 3] > 0
        cover = person[touched, 3:] / 255
        frames[index, touched] = (person[touched, :3] + (1 - cover) * frames[index, touched]).clip(
            0, 255
        )
        masks[index] = person[..., 3] > 127
    return frames, masks
