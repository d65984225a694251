import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inlier_explorer.pages.video.foreground import Clip, background_model, median_filtered, shaken
from inlier_solvers.metrics import precision_recall_f1
from shared_data import shared_file


def staged_clip():
    """A red square crosses a textured scene under changing light."""
    rng = np.random.default_rng(0)
    scene = cv2.resize(rng.uniform(60, 180, (12, 16, 3)), (80, 60), interpolation=cv2.INTER_CUBIC)
    backgrounds = scene * np.linspace(0.92, 1.08, 30)[:, None, None, None]
    truth = np.zeros(backgrounds.shape[:3], bool)
    for index, mask in enumerate(truth):
        mask[20:36, 2 * index : 2 * index + 16] = True
    frames = np.where(truth[..., None], [250, 10, 10], rng.normal(backgrounds, 2))
    return frames.clip(0, 255).round().astype(np.uint8), backgrounds, truth


def detect(clip, frames=slice(None)):
    *_, last = background_model().iterate(clip.views())
    return clip.detect(last, frames)


def f_measure(mask, truth):
    return precision_recall_f1(mask, truth)[2]


def test_a_moving_object_is_masked_and_the_scene_behind_it_restored():
    frames, backgrounds, truth = staged_clip()
    clip = Clip.of(frames)
    found = detect(clip)
    assert not clip.moved.any()
    assert f_measure(found.mask(filtered=False), truth) > 0.99
    assert np.abs(found.background - backgrounds)[truth].mean() < 1.5
    assert f_measure(median_filtered(clip.median_distance() > 40), truth) > 0.95


def test_a_codecs_ripples_on_a_clip_with_no_noise_are_no_foreground():
    _, _, truth = staged_clip()
    drawn = np.where(truth[..., None], [220, 30, 30], [212, 208, 196]).astype(np.uint8)
    coded = [cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 90])[1] for frame in drawn]
    clip = Clip.of(np.array([cv2.imdecode(frame, cv2.IMREAD_COLOR) for frame in coded]))
    mask = detect(clip).mask()
    assert mask[truth].mean() > 0.95 and mask.sum() < 1.4 * truth.sum()  # JPEG smears colours


def test_camera_shake_is_undone_and_results_stay_in_each_frames_coordinates():
    frames, backgrounds, truth = staged_clip()
    clip, some = Clip.of(shaken(frames, 4)), np.array([25, 3, 14])
    assert_allclose(clip.motions[:, :, :2], np.tile(np.eye(2), (30, 1, 1)), atol=0.02)
    found, blurred = detect(clip, some), detect(Clip.of(clip.frames, stabilise=False), some)
    assert f_measure(found.mask(), shaken(truth, 4, labels=True)[some]) > 0.9
    scene = shaken(backgrounds, 4)[some]
    assert np.abs(found.background - scene).mean() < np.abs(blurred.background - scene).mean() / 4


def test_drifting_exposure_does_not_confuse_the_stabiliser():
    frames = (staged_clip()[0] * np.linspace(0.6, 1, 30)[:, None, None, None]).astype(np.uint8)
    assert not Clip.of(frames).moved.any()
    shifts = np.random.default_rng(0).integers(-4, 5, (30, 2))
    moved = [np.roll(frame, shift, (1, 0)) for frame, shift in zip(frames, shifts, strict=True)]
    centres = Clip.of(np.array(moved)).motions @ [40, 30, 1]
    assert np.ptp(centres - shifts, axis=0).max() < 1.2


def test_a_blank_clip_has_no_foreground():
    frames = np.full((5, 8, 9, 3), 40, np.uint8)
    found = detect(Clip.of(frames))
    assert not found.mask().any()
    assert_array_equal(found.background, frames)


@pytest.mark.parametrize(
    ("frames", "message"),
    [(np.zeros((5, 8, 8)), "give uint8"), (np.zeros((2, 8, 8, 3), np.uint8), "this clip has 2")],
)
def test_frames_that_cannot_be_used_are_refused(frames, message):
    with pytest.raises(ValueError, match=message):
        Clip.of(frames)


@pytest.mark.slow
def test_waving_trees_are_background_and_the_person_is_not():
    video = np.load(shared_file("video/WavingTrees.npz"))
    mask = detect(Clip.of(video["frames"]), video["index"][None]).mask()[0]
    assert f_measure(mask, video["truth"]) > 0.94
