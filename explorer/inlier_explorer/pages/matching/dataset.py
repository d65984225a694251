"""The two images of a run, and the matches between them."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from inlier_data.media import read_image
from inlier_data.pairs import (
    Array,
    Candidates,
    Image,
    ImagePair,
    add_false_matches,
    image_size,
    make_pair,
)
from inlier_explorer.pages.matching.features import Labels, label_matches, sift_matches
from inlier_explorer.pages.matching.settings import MatchingSettings
from inlier_explorer.player.settings import OWN

MAX_SIDE = 1024
MIN_SIDE = 16


@dataclass(frozen=True)
class Photo:
    """RGB `pixels`, shrunk for SIFT from an image of `size`. Results are in that image's pixels."""

    pixels: Image
    size: tuple[int, int]

    @classmethod
    def from_file(cls, content: bytes, name: str) -> "Photo":
        import PIL.Image

        pixels = read_image(content, name, max_side=MAX_SIDE)
        # The header's sides are swapped if the camera was on its side.
        short, long = sorted(PIL.Image.open(io.BytesIO(content)).size)
        size = (long, short) if pixels.shape[1] >= pixels.shape[0] else (short, long)
        return cls(_large_enough(pixels, name), size)

    @classmethod
    def from_array(cls, image: ArrayLike, name: str) -> "Photo":
        import PIL.Image

        pixels = given = np.asarray(image)
        if pixels.dtype.kind == "f" and ((pixels >= 0) & (pixels <= 1)).all():
            pixels = np.rint(255 * pixels).astype(np.uint8)
        if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
            raise ValueError(
                f"{name} is {given.dtype} with shape {pixels.shape}; give a grey, RGB or RGBA "
                "array, of uint8 or of floats from 0 to 1."
            )
        picture = PIL.Image.fromarray(_large_enough(pixels, name)).convert("RGB")
        picture.thumbnail((MAX_SIDE, MAX_SIDE))
        return cls(np.array(picture), image_size(pixels))

    def enlarge(self, points: Array) -> Array:
        """From `pixels` to the full image. Pixel centres are whole numbers in both."""
        return (points + 0.5) * np.divide(self.size, image_size(self.pixels)) - 0.5


@dataclass(frozen=True)
class Dataset:
    """`shrunk` is `candidates` at the size that SIFT saw, which the peers' thresholds assume."""

    photo1: Photo
    photo2: Photo
    pair: ImagePair
    candidates: Candidates
    shrunk: Candidates
    labels: Labels | None


def make_dataset(settings: MatchingSettings, own: Sequence[Photo] | None) -> Dataset:
    if settings.source == OWN:
        if own is None:
            raise ValueError("There is no pair yet: press “Add two images”.")
        photo1, photo2 = own
        pair = ImagePair(photo1.pixels, photo2.pixels)
        found = sift_matches(pair.image1, pair.image2)
    else:
        pair, found = _sample(
            settings.source, settings.photograph, settings.strength, settings.seed
        )
        photo1, photo2 = (Photo(image, image_size(image)) for image in (pair.image1, pair.image2))
    shrunk = add_false_matches(found, pair, settings.false_matches, settings.seed)
    full = Candidates(photo1.enlarge(shrunk.points1), photo2.enlarge(shrunk.points2), shrunk.ratios)
    return Dataset(photo1, photo2, pair, full, shrunk, label_matches(pair, shrunk))


@lru_cache(maxsize=4)  # SIFT takes far longer than the fit
def _sample(kind: str, photograph: str, strength: float, seed: int) -> tuple[ImagePair, Candidates]:
    pair = make_pair(kind, photograph, strength, seed)
    return pair, sift_matches(pair.image1, pair.image2)


def _large_enough(pixels: Image, name: str) -> Image:
    if min(image_size(pixels)) < MIN_SIDE:
        raise ValueError(f"{name} is too small or narrow; each side needs {MIN_SIDE} pixels.")
    return pixels
