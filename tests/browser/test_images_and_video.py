import io
import zipfile

import cv2
import numpy as np
import pandas as pd
import PIL.Image
import pytest

from inlier_data.downloads import png_bytes
from inlier_data.faces import make_faces


def greys(lab, source):
    """The red of each panel, flat."""
    return [np.asarray(image, dtype=np.int64) & 255 for image in lab.source(source)["image"]]


def scrub(lab, cell, position):
    lab.cell(cell).locator("input[type=range]").fill(str(position))
    lab.finish()


def picture(archive, name):
    return np.array(PIL.Image.open(zipfile.ZipFile(io.BytesIO(archive)).open(name)), dtype=float)


@pytest.mark.slow
def test_faces_are_recovered_and_then_own_images(lab):
    lab.open("images?size=16")
    assert "Synthetic" in lab.root.locator(".credit").inner_text()
    assert all(word in lab.cell("scores").inner_text() for word in ("RRAE", "PSNR", "One mixture"))
    assert len(lab.source("components")["std"]) >= 4
    scrub(lab, "recovery", 41)
    clean, corrupted, recovered, _ = greys(lab, "pictures")[4:8]
    assert np.abs(clean - 255 * make_faces(size=16).images[1][41].ravel()).max() <= 1
    assert np.abs(recovered - clean).mean() < 0.3 * np.abs(corrupted - clean).mean()
    assert np.array_equal(greys(lab, "rivals")[4], recovered)

    lab.root.press("Home")
    lab.wait_for("app.stage.index === 0 && !app.stage.fetching")
    assert len(greys(lab, "pictures")) == 6 and np.array_equal(greys(lab, "pictures")[2], clean)
    lab.finish().upload({"a.png": b"words", "b.png": b"more words"})
    lab.notice("a.png is not an image")
    assert np.array_equal(greys(lab, "pictures")[4], clean)

    stack = make_faces(n_views=1, n_lights=20, size=16).images[0]
    stained = stack.copy()
    stained[10, 6:9, 6:9] = 0
    with lab.new_run():
        lab.upload({f"img{n}.png": png_bytes(image) for n, image in enumerate(stained)})
    assert len(greys(lab, "pictures")) == 4
    archive = lab.download("Recovered")
    assert np.abs(picture(archive, "recovered/view 1/011 img10.png") / 255 - stack[10]).max() < 0.2
    assert picture(archive, "outliers/view 1/011 img10.png")[6:9, 6:9].min() > 127
    assert len(pd.read_csv(io.BytesIO(lab.download("errors")))) == 4


def test_a_clip_scrubs_through_frames_and_iterations_and_then_an_own_one(lab, tmp_path):
    lab.open("video?side=40&standing=0.2&compare=false")
    assert lab.stats()["rank"] == "1" and "synthetic" in lab.root.locator(".credit").inner_text()
    with_visitor = greys(lab, "pictures")
    scrub(lab, "detection", 2)
    without = greys(lab, "pictures")
    lab.page.wait_for_url("**/*scrub=3")
    lab.page.reload()
    assert np.array_equal(greys(lab.finish(), "pictures")[0], without[0])
    assert (with_visitor[2] > 127)[600:].sum() > (without[2] > 127)[600:].sum() + 10
    lab.press("First frame (Home)")
    lab.press("Step forward (→)")
    lab.wait_for("app.stage.index === 1 && !app.stage.fetching")
    first = greys(lab, "pictures")
    assert np.array_equal(first[0], without[0]) and not np.array_equal(first[2], without[2])

    lab.upload({"holiday.mp4": b"\0\0\0\x18ftypmp42" + bytes(500)})
    lab.notice("holiday.mp4 is damaged")
    assert np.array_equal(greys(lab, "pictures")[0], without[0])

    rng = np.random.default_rng(0)
    frames = rng.integers(60, 70, (24, 32, 40, 3), np.uint8)
    for index in range(12, 24):
        frames[index, 10:20, 3 * index - 36 : 3 * index - 28] = 230
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter_fourcc(*"FFV1"), 8, (40, 32))
    for frame in frames:
        writer.write(frame)
    writer.release()
    with lab.new_run():
        lab.upload({"a.avi": (tmp_path / "a.avi").read_bytes()})
    lab.notice("Kept 24 of 24 frames, at 40 × 32")
    archive = lab.download("Masks")
    assert np.mean((picture(archive, "mask/017.png") > 0) == (frames[16, ..., 0] > 200)) > 0.98
    assert picture(archive, "background/017.png").max() < 80
    shares = pd.read_csv(io.BytesIO(lab.download("share")))
    assert list(shares.seconds[shares.foreground_share > 0]) == [n / 8 for n in range(12, 24)]
