"""Matches and motions as the columns that the plots of /matching draw."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from inlier_data.pairs import Array, Image, image_size
from inlier_explorer.pages.matching.dataset import Dataset, Photo
from inlier_explorer.protocol.events import Picture

MOST_DRAWN = 500
MOST_DRAWN_KEPT = 200
ARROWS_ALONG = 13
MESH_NODES = 48
MAP_NODES = 72
PREVIEW_SIDE = 384

Warp = Callable[[Array], Array]


def choose_drawn(kept: NDArray[np.bool_]) -> NDArray[np.intp]:
    """A random choice that holds some of the kept matches, however rare they are."""
    order = np.random.default_rng(0).permutation(len(kept))
    from_kept = order[kept[order]][: max(MOST_DRAWN_KEPT, MOST_DRAWN - int(np.sum(~kept)))]
    return np.concatenate([order[~kept[order]][: MOST_DRAWN - len(from_kept)], from_kept])


def side_by_side(data: Dataset, drawn: NDArray[np.intp]) -> dict[str, Any]:
    """Both images at the height of the first, and the ends of the drawn matches."""
    (width1, height1), (width2, height2) = data.photo1.size, data.photo2.size
    zoom = height1 / height2
    left = width1 + 0.02 * (width1 + zoom * width2)
    x0, y0 = data.candidates.points1[drawn].T + 0.5
    x1, y1 = (data.candidates.points2[drawn].T + 0.5) * zoom
    return {
        "images": {
            "image": [Picture(_muted(photo.pixels)) for photo in (data.photo1, data.photo2)],
            "x": [0, left],
            "width": [width1, zoom * width2],
            "height": [height1, height1],
        },
        "lines": {"x0": x0, "y0": y0, "x1": x1 + left, "y1": y1},
    }


def verdicts(data: Dataset, drawn: NDArray[np.intp], probability: Array) -> dict[str, Array]:
    """Opacity shows belief. Colour shows the truth where it is known, and else belief too."""
    p = shade = probability[drawn]
    if data.labels is not None:
        shade = 0.5 + 0.5 * data.labels.right[drawn] - 0.5 * data.labels.wrong[drawn]
    return {"shade": shade, "belief": 0.85 * p, "doubt": 0.8 * (1 - p)}


def arrows(photo1: Photo, photo2: Photo, warp: Warp | None) -> dict[str, Array]:
    """Where a grid over image 1 goes, with image 2 taken at the size of image 1."""
    size = np.array(photo1.size)
    counts = np.maximum(np.rint(ARROWS_ALONG * size / size.max()), 1).astype(int)
    start = _grid(photo1.size, counts).reshape(-1, 2)
    zoom = np.hypot(*photo1.size) / np.hypot(*photo2.size)
    step = np.zeros_like(start) if warp is None else (warp(start) + 0.5) * zoom - 0.5 - start
    # Long arrows would hide each other, so all shrink alike until most fit their cell.
    lengths = np.hypot(*step.T)
    spacing = size.max() / ARROWS_ALONG
    shrink = min(1.0, spacing / max(np.quantile(lengths, 0.8), 1e-9))
    step *= np.minimum(shrink, 2 * spacing / np.maximum(lengths, 1e-9))[:, None]
    end = np.clip(start + step, 0, size)
    return {
        "x0": start[:, 0],
        "y0": start[:, 1],
        "x1": end[:, 0],
        "y1": end[:, 1],
        "angle": np.arctan2(-step[:, 0], -step[:, 1]),
        "head": np.where(np.hypot(*step.T) > 0.1 * spacing, 6.0, 0.0),
    }


def warp_image(photo1: Photo, photo2: Photo, warp: Warp, longest_side: int) -> Image:
    """Image 1 as it would look in image 2's frame; black where it does not reach.

    Resampling needs the inverse motion. A mesh is moved forward, and the motion is inverted to
    first order at the nearest of its nodes.
    """
    import cv2

    mesh: Array = _grid(photo1.size, (MESH_NODES, MESH_NODES))
    moved: Array = warp(mesh.reshape(-1, 2)).reshape(mesh.shape)
    cell = np.array(photo1.size) / MESH_NODES
    slopes = [np.gradient(moved, cell[0], axis=1), np.gradient(moved, cell[1], axis=0)]
    jacobians = np.stack(slopes, axis=-1).reshape(-1, 2, 2)
    jacobians[np.abs(np.linalg.det(jacobians)) < 1e-9] = 1e-6 * np.eye(2)
    mesh, moved = mesh.reshape(-1, 2), moved.reshape(-1, 2)

    # One node more on every side, as enlarging a map holds its edge values.
    wanted = _grid(photo2.size, (MAP_NODES, MAP_NODES), margin=1).reshape(-1, 2)
    nearest = KDTree(moved).query(wanted)[1]
    inverses = np.linalg.inv(jacobians)[nearest]
    origin = mesh[nearest] + np.einsum("nij,nj->ni", inverses, wanted - moved[nearest])

    source, (width, height) = shrunk(photo1, longest_side), _fitted(photo2, longest_side)
    origin = np.clip((origin + 0.5) / photo1.size, -2, 3) * image_size(source) - 0.5
    x, y = np.meshgrid(*((np.arange(n) + 0.5) * MAP_NODES / n + 0.5 for n in (width, height)))
    coarse = origin.reshape(MAP_NODES + 2, -1, 2).astype(np.float32)
    fine = cv2.remap(coarse, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)
    return np.asarray(cv2.remap(source, fine[..., 0], fine[..., 1], cv2.INTER_LINEAR), np.uint8)


def fringes(warped: Image, target: Image) -> Image:
    """Grey where the two agree, orange where `warped` is brighter, blue where `target` is."""
    first, second = grey(warped), grey(target)
    return np.dstack([first, first // 2 + second // 2, second])


def grey(pixels: Image) -> Image:
    import cv2

    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def shrunk(photo: Photo, longest_side: int) -> Image:
    import cv2

    size = _fitted(photo, longest_side)
    return np.asarray(cv2.resize(photo.pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def _muted(pixels: Image) -> Image:
    """Darker and nearly grey, so that red and blue marks show on any photograph."""
    return (0.55 * grey(pixels)[..., None] + 0.15 * pixels).astype(np.uint8)


def _fitted(photo: Photo, longest_side: int) -> tuple[int, int]:
    width, height = image_size(photo.pixels)
    scale = min(1.0, longest_side / max(width, height))
    return round(width * scale), round(height * scale)


def _grid(size: tuple[int, int], counts: Any, margin: int = 0) -> Array:
    """The centres of counts[0] × counts[1] cells over an image, as (rows, columns, 2)."""
    sides = zip(size, counts, strict=True)
    axes = [(np.arange(-margin, n + margin) + 0.5) * side / n - 0.5 for side, n in sides]
    return np.stack(np.meshgrid(*axes), axis=-1)
