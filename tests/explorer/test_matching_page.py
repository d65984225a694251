import io

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose

from inlier_data import pairs, samples
from inlier_explorer.pages.matching import MatchingExplorer, drawing
from inlier_explorer.pages.matching.dataset import Photo
from page_runs import play


def test_the_matches_start_alike_and_end_sorted():
    played = play("matching", photograph="chelsea", false_matches=500)
    first, last = (played.frames[index].updates["lines"] for index in (0, -1))
    assert len(last["shade"]) == 500
    assert np.ptp(first["belief"]) == 0
    assert last["belief"][last["shade"] == 1].mean() > 0.8
    assert last["belief"][last["shade"] == 0].mean() < 0.02
    assert played.frames[-1].stats["kept"] == f"{played.facts['kept']:.0f}"
    assert len(played.drawn["methods"].rows) == 7
    assert played.sent_bytes() < 6e6


def test_rare_kept_matches_are_drawn():
    kept = np.arange(20_000) < 30
    drawn = drawing.choose_drawn(kept)
    assert (len(set(drawn)), kept[drawn].sum()) == (500, 30)
    assert len(drawing.choose_drawn(~kept)) == 500


@pytest.mark.parametrize("kind", ["warp", "homography"])
def test_the_true_motion_warps_image_1_onto_image_2(kind):
    pair = pairs.make_pair(kind, "coffee")
    photo1, photo2 = (Photo.from_array(image, "") for image in (pair.image1, pair.image2))
    seen = drawing.grey(pair.image2).astype(float)

    def mismatch(offset):
        warped = drawing.warp_image(photo1, photo2, lambda at: pair.truth(at) + offset, 1024)
        return 1 - np.corrcoef(drawing.grey(warped).ravel(), seen.ravel())[0, 1]

    assert mismatch([0, 0]) < 0.01
    assert mismatch([0, 0]) < min(map(mismatch, ([0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5])))


def test_results_are_in_the_pixels_of_a_large_sideways_upload():
    small = samples.photograph("chelsea")
    large = PIL.Image.fromarray(small).resize(tuple(4 * np.array(pairs.image_size(small))))
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = 6  # "turn right to view"
    large.rotate(90, expand=True).save(file, "JPEG", exif=exif)
    own = [Photo.from_array(small, ""), Photo.from_file(file.getvalue(), "")]
    assert own[1].size == large.size
    result = play("matching", own, source="own").kept["result"]
    points = np.array([[100.0, 100], [350, 200]])
    assert_allclose(result.warp(points), 4 * points + 1.5, atol=1.5)


def test_a_blank_image_gives_an_empty_result_and_a_message():
    blank = Photo.from_array(np.zeros((60, 90)), "")
    played = play("matching", [blank, blank], source="own", false_matches=500)
    assert played.facts["kept"] == 0
    assert ["blank" in notice for notice in played.notices] == [True]
    assert played.sent_bytes() > 0


def test_missing_or_odd_images_are_refused_with_the_remedy():
    with pytest.raises(ValueError, match="no pair yet"):
        play("matching", source="own")
    with pytest.raises(ValueError, match="both image1 and image2"):
        MatchingExplorer(np.zeros((50, 50)))
    with pytest.raises(ValueError, match=r"image2 is float64 with shape \(3, 50, 50\)"):
        MatchingExplorer(np.zeros((50, 50)), np.zeros((3, 50, 50)))
    with pytest.raises(ValueError, match="image1 is too small"):
        MatchingExplorer(np.zeros((2, 50)), np.zeros((50, 50)))
