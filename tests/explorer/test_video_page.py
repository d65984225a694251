import numpy as np
import pytest

from inlier_data.media import Video
from inlier_explorer import VideoExplorer
from inlier_explorer.pages.video import dataset
from inlier_explorer.pages.video.foreground import CODEC_ERROR, median_filtered
from inlier_explorer.pages.video.settings import VideoSettings
from inlier_explorer.pages.video.walkers import with_visitor
from page_runs import play

SMALL = {"source": "drawn", "side": 60, "stabilise": False}


@pytest.fixture(scope="module")
def played():
    return play("video", **SMALL)


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_mask_is_the_estimators_outliers_in_any_colour_then_filtered(played):
    model = VideoExplorer(**SMALL).model
    gross = (np.array(model.outlier_probability_) > 0.5).any(axis=0)
    background = np.array(model.reconstruction_).clip(0, 255).round()
    change = np.abs(played.kept["clip"].views() - background).max(axis=0)
    raw = (gross & (change > CODEC_ERROR)).reshape(-1, 45, 60)
    assert np.array_equal(played.kept["answer"].probability > 127, raw)
    mask = played.frames[-1].updates["pictures"]["image"][3].pixels
    assert mask.any() and np.array_equal(mask > 0, median_filtered(raw)[len(raw) // 2])


def test_a_frame_fetched_on_demand_agrees_with_the_solver(played):
    answer, clip = played.kept["answer"], played.kept["clip"]
    for index in (0, 37, 99):
        redrawn = dataset.detect(clip, answer.sketch, index).mask(filtered=False)[0]
        assert np.mean(redrawn == (answer.probability[index] > 127)) > 0.995


def test_four_methods_are_scored_with_and_without_the_filter(played):
    table = played.drawn["scores"]
    assert [row[0].split(",")[0] for row in table.rows] == [
        "NIID-MSL",
        "One mixture",
        "One per view",
        "Median",
    ]
    assert np.array([row[1:] for row in table.rows], dtype=float).min() > 0.6
    assert len(played.drawn["rivals"]["image"]) == 8


def test_the_visitor_stands_for_the_share_asked_and_only_their_pixels_change():
    frames = np.full((100, 60, 80, 3), 120, np.uint8)
    drawn, masks, is_standing = with_visitor(frames, 0.4)
    assert is_standing.sum() == pytest.approx(40, abs=1)
    assert (masks[is_standing] == masks[50]).all() and not masks[[0, -1]].any()
    changed = (drawn != frames).any(axis=-1)
    assert changed[masks].all() and changed.sum() < 1.5 * masks.sum()


def test_the_true_masks_shake_with_the_frames():
    still = Video(np.zeros((20, 60, 80, 3), np.uint8), 25)
    footage = dataset.make_footage(VideoSettings(source="own", standing=0.5, shake=6), still)
    assert footage.frames[footage.visitor].max(axis=-1).min() > 0


def test_noise_and_speckle_have_the_stated_size():
    grey = Video(np.full((5, 60, 80, 3), 128, np.uint8), 25)
    frames = dataset.make_footage(VideoSettings(source="own", noise=10, speckle=0.1), grey).frames
    is_hit = np.isin(frames, (0, 255))
    assert (is_hit.mean(), frames[~is_hit].std()) == pytest.approx((0.1, 10), rel=0.05)


def test_a_clip_in_which_nothing_happens_has_no_foreground():
    blank = Video(np.zeros((3, 20, 11, 3), np.uint8), 25)
    played = play("video", blank, source="own")
    assert played.facts["raw_marked"] == 0 and "the mask is empty" in played.notices[0]


@pytest.mark.parametrize(
    ("shape", "dtype", "message"),
    [
        ((9, 8, 8, 3), float, "give uint8"),
        ((2, 8, 8, 3), np.uint8, "3 frames or more"),
        ((450, 8, 8, 3), np.uint8, r"frames\[::3\]"),
    ],
)
def test_arrays_that_are_no_clip_are_refused(shape, dtype, message):
    with pytest.raises(ValueError, match=message):
        VideoExplorer(np.zeros(shape, dtype))
