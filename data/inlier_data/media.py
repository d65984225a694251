"""Users' pictures and videos, decoded by Pillow and OpenCV and shrunk to a workable size."""

import io
import math
import re
import struct
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

if TYPE_CHECKING:
    import cv2

Pixels = NDArray[np.uint8]

MAX_IMAGE_BYTES = 50 * 2**20
MAX_IMAGE_PIXELS = 80_000_000
MAX_IMAGES_PER_VIEW = 500
MAX_VIDEO_BYTES = 200 * 2**20
MAX_VIDEO_PIXELS = 4096 * 2304
# Decoding stops here, which is 100 s of full HD at 30 frames a second.
MAX_DECODED_PIXELS = 3000 * 1920 * 1080
MAX_DECODED_FRAMES = 20_000

_IMAGE_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "PPM")
_LUMA = np.array([0.299, 0.587, 0.114])  # ITU-R 601
_UPRIGHT_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# FFmpeg would also open playlists, which name other files and addresses.
_VIDEO_SIGNATURE = re.compile(
    rb"....(ftyp|moov|mdat|wide|free)|RIFF....AVI |\x1a\x45\xdf\xa3|GIF8|OggS|FLV\x01"
    rb"|\x00\x00\x01[\xba\xb3]|\x30\x26\xb2\x75",
    re.DOTALL,
)


@dataclass(frozen=True, eq=False)
class ImageViews:
    """A stack of grey pictures for each view, (count, height, width), from 0 to 1."""

    names: list[str]
    images: list[NDArray[np.float64]]
    labels: list[list[str]]  # of each view's pictures
    # False: picture i of every view shows one condition, such as a light. True: pixel j of every
    # view shows one place, as in the bands of a spectral image.
    pixels_are_samples: bool = False

    def matrices(self, images: Sequence[NDArray] | None = None) -> list[NDArray]:
        """Each view as (samples, features); `images` may be corrupted copies of our own."""
        flat = [stack.reshape(len(stack), -1) for stack in images or self.images]
        return [matrix.T for matrix in flat] if self.pixels_are_samples else flat

    def pictures(self, matrix: NDArray, view: int) -> NDArray:
        """The inverse of `matrices`, for one view's reconstruction or probabilities."""
        return (matrix.T if self.pixels_are_samples else matrix).reshape(self.images[view].shape)


@dataclass(frozen=True, eq=False)
class Video:
    frames: Pixels  # (count, height, width, 3), RGB
    fps: float  # of the frames that were kept
    notes: list[str] = field(default_factory=list)
    step: int = 1  # frame i here is frame i × step of the file


def read_image(content: bytes, name: str, *, max_side: int | None = None) -> Pixels:
    """An upright (height, width, 3) RGB picture, with transparency laid over white."""
    pixels = np.dstack([np.asarray(band) for band in _decode(content, name, max_side)])
    return (
        pixels if pixels.dtype == np.uint8 else np.rint(255 * _unit_range(pixels)).astype(np.uint8)
    )


def read_image_views(views: Mapping[str, Mapping[str, bytes]], *, max_side: int = 96) -> ImageViews:
    """Read {view: {file name: content}} in grey. Files pair up across views in order of name."""
    counts = {view: len(files) for view, files in views.items()}
    if len(set(counts.values())) != 1 or not 2 <= max(counts.values()) <= MAX_IMAGES_PER_VIEW:
        found = ", ".join(f"{view} has {count}" for view, count in counts.items()) or "got none"
        raise ValueError(
            f"Every view needs the same number of images, from 2 to {MAX_IMAGES_PER_VIEW}: {found}."
        )
    labels = [sorted(files, key=_natural_order) for files in views.values()]
    stacks = [
        _grey_stack({name: files[name] for name in names}, max_side)
        for files, names in zip(views.values(), labels, strict=True)
    ]
    return ImageViews(list(views), stacks, labels)


def read_video(content: bytes, name: str, *, max_side: int = 160, max_frames: int = 200) -> Video:
    """At most `max_frames` evenly spaced frames, upright, with no side over `max_side`."""
    import cv2

    _require_size(content, name, MAX_VIDEO_BYTES)
    if not _VIDEO_SIGNATURE.match(content):
        raise ValueError(f"{name} is not a video that can be read. Use MP4, MOV, AVI, WebM or MKV.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video")
        path.write_bytes(content)
        count = _count_frames(path)
        capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
        try:
            return _sample_frames(capture, count, name, max_side, max_frames)
        finally:
            capture.release()


def _count_frames(path: Path) -> int:
    """Counted without decoding. The count that a file states is a guess if its rate varies."""
    import cv2

    packets = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
    count = 0
    while count < MAX_DECODED_FRAMES and packets.grab():
        count += 1
    packets.release()
    return count


def _sample_frames(
    capture: "cv2.VideoCapture", count: int, name: str, max_side: int, max_frames: int
) -> Video:
    import cv2

    damaged = ValueError(f"{name} is damaged, or its codec is unknown. Save it as H.264 MP4.")
    width, height = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    if not capture.isOpened() or min(width, height) < 1:
        raise damaged
    if width * height > MAX_VIDEO_PIXELS:
        raise ValueError(f"{name} is {width:.0f} × {height:.0f} pixels; the limit is 4K.")
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    limit = min(int(MAX_DECODED_PIXELS / (width * height)), MAX_DECODED_FRAMES)
    step = max(1, math.ceil(min(count, limit) / max_frames))
    frames: list[NDArray] = []
    times: list[float] = []
    seen = 0
    while seen < limit and capture.grab():
        times.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
        if seen % step == 0:
            decoded, frame = capture.retrieve()
            if not decoded:
                break
            size = _fitted_size((frame.shape[1], frame.shape[0]), max_side)
            frames.append(cv2.resize(frame, size, interpolation=cv2.INTER_AREA)[..., ::-1])
            if len(frames) > max_frames:
                frames, step = frames[::2], 2 * step
        seen += 1
    if not frames:
        raise damaged
    if len(frames) == 1:
        raise ValueError(f"{name} has only one frame that can be read; a video needs more.")

    kept_height, kept_width = frames[0].shape[:2]
    notes = [f"Kept {len(frames)} of {seen:,} frames, at {kept_width} × {kept_height} pixels."]
    stated, fps = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    fps = fps if fps > 0 else 25.0
    span = max(times) - times[0] or (seen - 1) / fps
    if seen == limit and capture.grab():
        notes.append(f"{name} is long, so only its first {seen:,} frames were read.")
    elif seen < 0.9 * stated and max(times) + np.diff(times).max() < 0.9 * stated / fps:
        notes.append(
            f"{name} ends after {span:.1f} of its {stated / fps:.1f} s; it may be damaged."
        )
    return Video(np.stack(frames), (seen - 1) / span / step, notes, step)


def _require_size(content: bytes, name: str, limit: int) -> None:
    if not content:
        raise ValueError(f"{name} is empty.")
    if len(content) > limit:
        raise ValueError(f"{name} is larger than the limit of {limit >> 20} MB. Shrink it first.")


def _decode(content: bytes, name: str, max_side: int | None) -> list[Image.Image]:
    """The upright red, green and blue bands: of floats (mode F) if they have over 8 bits."""
    _require_size(content, name, MAX_IMAGE_BYTES)
    try:
        picture: Image.Image = Image.open(io.BytesIO(content), formats=_IMAGE_FORMATS)
        if picture.width * picture.height > MAX_IMAGE_PIXELS:  # known from the header alone
            raise Image.DecompressionBombError
        if max_side:
            picture.draft(None, (2 * max_side, 2 * max_side))  # a JPEG decodes faster when small
        bands = _bands(picture, content)
    except Image.DecompressionBombError:
        limit = MAX_IMAGE_PIXELS // 10**6
        raise ValueError(f"{name} has over {limit} megapixels. Shrink it first.") from None
    except UnidentifiedImageError:
        raise ValueError(
            f"{name} is not an image that can be read. Use JPEG, PNG, TIFF, WebP, BMP, GIF or PGM."
        ) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise ValueError(f"{name} is damaged ({error}). Save it again.") from None

    size = _fitted_size(bands[0].size, max_side)
    return [band.resize(size, Image.Resampling.HAMMING) for band in bands] * (3 // len(bands))


def _bands(picture: Image.Image, content: bytes) -> list[Image.Image]:
    """One band or three, upright, with transparency laid over white."""
    tiles = getattr(picture, "tile", ())  # they tell the stored depth until the picture is loaded
    is_deep = any(re.search(r";16|RGB', 65535", str(tile[3])) for tile in tiles)
    if is_deep and picture.mode in ("RGB", "RGBA"):
        return _deep_colour_bands(picture, content)
    picture = _upright(picture)
    if picture.mode.startswith(("I", "F")):
        return [Image.fromarray(np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0))]
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return list(picture.convert("RGB").split())


def _deep_colour_bands(picture: Image.Image, content: bytes) -> list[Image.Image]:
    """Pillow keeps only the top 8 of 16 bits of colour, which leaves 4 of a 12-bit camera's."""
    import cv2

    deep = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if deep is None:
        raise ValueError("its 16-bit colour cannot be decoded")
    pixels = deep[..., ::-1].astype(np.float32)
    if picture.mode == "RGBA":
        opacity = np.asarray(_upright(picture), np.float32)[..., 3:] / 255
        pixels = opacity * pixels + (1 - opacity) * pixels.max()
    return [Image.fromarray(band) for band in np.moveaxis(pixels, 2, 0)]


def _upright(picture: Image.Image) -> Image.Image:
    """`ImageOps.exif_transpose` also rewrites the other tags, and fails on any that is faulty."""
    picture.load()  # turns a TIFF
    try:
        turn = _UPRIGHT_TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):
        turn = None
    return picture if turn is None else picture.transpose(turn)


def _fitted_size(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    scale = min(1, max_side / max(size)) if max_side else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _unit_range(values: NDArray) -> NDArray:
    """Stretch deep pictures, since a 12-bit camera fills only the darkest 16th of 16 bits."""
    low = min(values.min(), 0)
    return (values - low) / ((values.max() - low) or 1)


def _grey_stack(files: Mapping[str, bytes], max_side: int) -> NDArray[np.float64]:
    pictures = {name: _decode(content, name, max_side) for name, content in files.items()}
    first_name, (first, *_) = next(iter(pictures.items()))
    for name, (picture, *_) in pictures.items():
        if max(abs(np.subtract(picture.size, first.size))) > 1 or picture.mode != first.mode:
            raise ValueError(
                f"{name} and {first_name} differ in shape or bit depth. "
                "The images of a view must be aligned and alike."
            )
    colours = np.array([[band.resize(first.size) for band in p] for p in pictures.values()])
    stack = np.moveaxis(colours, 1, -1) @ _LUMA
    return _unit_range(stack) if first.mode == "F" else (stack / 255).clip(0, 1)


def _natural_order(name: str) -> list[str]:
    """Puts img2 before img10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.lower())]
