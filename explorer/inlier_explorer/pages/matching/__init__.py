"""/matching: the robust GP tells right feature matches from wrong ones."""

from collections.abc import Sequence
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from inlier_data.media import MAX_IMAGE_BYTES
from inlier_explorer.pages.matching import exports
from inlier_explorer.pages.matching.dataset import Photo
from inlier_explorer.pages.matching.run import run
from inlier_explorer.pages.matching.settings import MatchingSettings
from inlier_explorer.player.explorer import Explorer
from inlier_explorer.player.uploads import File, Loaded, Upload


def _loaded(name: str, photo: Photo) -> Loaded:
    return Loaded(name, "{} × {}".format(*photo.size), photo)


def _read(files: Sequence[File]) -> list[Loaded]:
    return [_loaded(name, Photo.from_file(content, name)) for name, content in files]


class MatchingExplorer(Explorer):
    """Watch `filter_matches` at work. Give two images, as arrays, to match your own.

    Other keyword arguments are the page's settings, such as `false_matches=5000`.
    """

    route = "matching"
    settings_type = MatchingSettings
    plot_names = ("matches", "field", "warp", "methods", "evidence", "kept_count", "noise")
    upload = Upload(
        "Add two images",
        f"JPEG, PNG, TIFF or WebP, up to {MAX_IMAGE_BYTES >> 20} MB each, together or in turn.",
        ".jpg,.jpeg,.png,.tif,.tiff,.webp,.bmp,.gif,.pgm,.ppm",
        _read,
        2 * MAX_IMAGE_BYTES,
        max_files=2,
        fewest=2,
        most=2,
    )
    downloads: ClassVar = {
        "Matches with their probabilities (CSV)": exports.matches_file,
        "Image 1 warped onto image 2 (PNG)": exports.warped_file,
    }
    model_of = staticmethod(lambda outcome: outcome.awaited("result"))
    run = staticmethod(run)

    def __init__(
        self, image1: ArrayLike | None = None, image2: ArrayLike | None = None, **settings: Any
    ) -> None:
        super().__init__(**settings)
        if image1 is not None and image2 is not None:
            images = {"image1": image1, "image2": image2}
            self.load([_loaded(n, Photo.from_array(image, n)) for n, image in images.items()])
        elif image1 is not None or image2 is not None:
            raise ValueError("Give both image1 and image2, or neither.")
