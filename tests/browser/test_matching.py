import io

import numpy as np
import pandas as pd
import PIL.Image

from inlier_data import samples
from inlier_data.downloads import png_bytes


def test_the_sample_is_sorted_and_compared_and_then_two_uploads(lab):
    lab.open("matching?source=homography&photograph=chelsea&false_matches=500")
    lines = lab.source("lines")
    assert len(lines["shade"]) == 500
    assert lines["belief"][lines["shade"] == 1].mean() > 0.8
    assert lines["belief"][lines["shade"] == 0].mean() < 0.02
    assert (lab.source("arrows")["head"] > 0).mean() > 0.5
    table = lab.cell("methods").inner_text()
    assert all(word in table for word in ("RANSAC", "MAGSAC", "recall", "corner error", "ms"))

    lab.set("source", "Unrelated")
    assert lab.stats()["kept"] == "0"
    assert lab.source("lines")["belief"].max() == 0
    assert "none is kept" in lab.notice("unrelated")

    photograph = samples.photograph("chelsea")
    lab.upload({"left.png": png_bytes(photograph[:250, :350])})
    lab.notice("Add 1 more")
    lab.upload({"notes.png": b"no picture"})
    lab.notice("notes.png is not an image")
    with lab.new_run():
        lab.upload({"right.png": png_bytes(photograph[20:, 60:])})

    matches = pd.read_csv(io.BytesIO(lab.download("Matches")))
    assert lab.loaded() == ["left.png", "right.png"] and not matches.added.any()
    kept = matches[matches.inlier_probability > 0.5]
    assert 100 < len(kept) == int(lab.stats()["kept"])
    assert np.allclose([(kept.x1 - kept.x2).median(), (kept.y1 - kept.y2).median()], [60, 20], 0.01)
    warped = np.array(PIL.Image.open(io.BytesIO(lab.download("warped"))), dtype=float)
    assert np.abs(warped[:220, :280] - photograph[20:240, 60:340]).mean() < 2
