import io
import struct
import zipfile
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from inlier_data import media
from inlier_data.downloads import png_bytes, zip_bytes
from inlier_data.media import read_image, read_image_views, read_video

COLOURS = np.random.default_rng(0).integers(0, 256, (20, 30, 3), dtype=np.uint8)


def encoded(pixels, kind="PNG", **options):
    out = io.BytesIO()
    Image.fromarray(pixels).save(out, kind, **options)
    return out.getvalue()


def video(folder, count, name="clip.avi", codec="MJPG"):
    """Frame i has a red level of 4 i."""
    writer = cv2.VideoWriter(str(folder / name), cv2.VideoWriter_fourcc(*codec), 30, (320, 240))
    for index in range(count):
        writer.write(np.full((240, 320, 3), (0, 0, 4 * index), np.uint8))
    writer.release()
    return (folder / name).read_bytes()


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP", "PPM"])
def test_a_lossless_picture_comes_back_exactly(kind):
    assert_array_equal(read_image(encoded(COLOURS, kind), "wrong.jpg"), COLOURS)


def test_a_phone_picture_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6  # shown after a quarter turn clockwise
    assert_array_equal(read_image(encoded(COLOURS, exif=exif), "a.png"), np.rot90(COLOURS, -1))


def test_grey_deep_and_transparent_pictures_become_rgb():
    def pixels(values, dtype):
        return read_image(encoded(np.array(values, dtype)), "a.png")[0].tolist()

    assert pixels([[0, 100]], np.uint8) == [[0] * 3, [100] * 3]
    assert pixels([[0, 819, 4095]], np.uint16) == [[0] * 3, [51] * 3, [255] * 3]
    assert pixels([[[9, 8, 7, 255], [9, 8, 7, 0]]], np.uint8) == [[9, 8, 7], [255] * 3]


def test_a_picture_is_shrunk_but_never_enlarged():
    content = encoded(COLOURS, "JPEG")
    assert read_image(content, "a.jpg", max_side=15).shape == (10, 15, 3)
    assert read_image(content, "a.jpg", max_side=99).shape == (20, 30, 3)


def test_a_huge_picture_is_refused_by_its_header():
    content = encoded(COLOURS)
    header = b"IHDR" + struct.pack(">II", 9000, 9000) + content[24:29]
    content = content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    with pytest.raises(ValueError, match="megapixels"):
        read_image(content, "a.png")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "empty"), (b"x,y\n1,2\n", "not an image"), (encoded(COLOURS)[:300], "damaged")],
    ids=["empty", "table", "cut short"],
)
def test_a_bad_picture_gets_a_message(content, message):
    with pytest.raises(ValueError, match=f"a.png is {message}"):
        read_image(content, "a.png")


def test_views_pair_up_in_natural_order_and_keep_their_brightness():
    def files(dtype, scale):
        return {f"img{i}.png": encoded(np.full((4, 6), scale * i, dtype)) for i in (10, 2, 1)}

    views = read_image_views({"left": files(np.uint8, 10), "deep": files(np.uint16, 400)})
    assert views.labels[0] == ["img1.png", "img2.png", "img10.png"]
    assert_allclose(views.matrices()[0][:, 0], np.array([10, 20, 100]) / 255)
    assert_allclose(views.matrices()[1][:, 0], [0.1, 0.2, 1])


def test_views_that_do_not_match_are_named():
    wide, tall = encoded(COLOURS), encoded(np.rot90(COLOURS))
    with pytest.raises(ValueError, match="left has 2, right has 1"):
        read_image_views({"left": {"1": wide, "2": wide}, "right": {"1": wide}})
    with pytest.raises(ValueError, match="b and a differ"):
        read_image_views({"left": {"a": wide, "b": tall}})


@pytest.mark.parametrize(("name", "codec"), [("clip.avi", "MJPG"), ("clip.mp4", "mp4v")])
def test_a_video_is_shrunk_and_thinned_evenly(tmp_path, name, codec):
    clip = read_video(video(tmp_path, 60, name, codec), name, max_frames=20)
    assert clip.frames.shape == (20, 120, 160, 3)
    assert clip.fps == pytest.approx(10)
    assert_allclose(clip.frames[:, 50, 50, 0], 12 * np.arange(20), atol=6)


def test_a_video_that_ends_early_or_runs_long_says_so(tmp_path, monkeypatch):
    content = video(tmp_path, 60)
    assert "damaged" in read_video(content[: len(content) // 2], "a.avi").notes[1]
    monkeypatch.setattr(media, "MAX_DECODED_PIXELS", 10 * 320 * 240)
    assert "first 10 frames" in read_video(content, "a.avi").notes[1]


def test_a_bad_video_gets_a_message(tmp_path, monkeypatch):
    for content, message in [
        (encoded(COLOURS), "not a video"),
        (b"ffconcat version 1.0\nfile clip.avi\n", "not a video"),
        (video(tmp_path, 5, "a.mp4", "mp4v")[:100], "damaged"),
        (video(tmp_path, 1), "one frame"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_video(content, "a.mp4")
    monkeypatch.setattr(media, "MAX_VIDEO_PIXELS", 1000)
    with pytest.raises(ValueError, match="320 × 240"):
        read_video(video(tmp_path, 5), "a.avi")


def test_downloads_open_again():
    archive = zip_bytes({"a.png": png_bytes([[-1, 0.2, np.nan, 2]]), "b.csv": "°C"})
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        assert read_image(files.read("a.png"), "a.png")[0, :, 0].tolist() == [0, 51, 0, 255]
        assert files.read("b.csv").decode() == "°C"


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".ppm"])
def test_twelve_bit_colour_keeps_its_depth(suffix):
    def saved(pixels):
        return cv2.imencode(suffix, pixels[..., ::-1])[1].tobytes()

    deep = 16 * COLOURS.astype(np.uint16)
    assert_array_equal(read_image(saved(deep), "a"), COLOURS)
    dim, bright = read_image_views({"v": {"1": saved(deep // 4), "2": saved(deep)}}).images[0]
    assert_allclose(4 * dim, bright)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_a_faulty_exif_tag_does_not_hide_the_orientation(kind):
    orientation = struct.pack("<HHII", 0x0112, 3, 1, 6)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + orientation + resolution_as_text + bytes(4)
    assert read_image(encoded(COLOURS, kind, exif=exif), "a").shape == (30, 20, 3)
    assert read_image(encoded(COLOURS, kind, exif=b"Exif\0\0rubbish"), "a").shape == (20, 30, 3)


@pytest.mark.parametrize("name", ["h264.mp4", "hevc.mov", "variable_rate.mkv"])
def test_every_frame_is_read_in_the_codecs_of_phones_and_screen_recorders(name):
    clip = read_video((Path(__file__).parent / "clips" / name).read_bytes(), name, max_frames=50)
    assert_allclose(clip.frames.mean(axis=(1, 2, 3)), 4 * np.arange(50), atol=3)
    assert len(clip.notes) == 1
