import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from inlier_data import pairs
from inlier_explorer.pages.matching.contest import PEERS, accuracy, robust_gp, score
from inlier_explorer.pages.matching.features import (
    Labels,
    _sift,
    label_matches,
    sift_matches,
)
from shared_data import shared_file


def case(pair):
    candidates = sift_matches(pair.image1, pair.image2)
    return candidates, label_matches(pair, candidates), pair


def test_matches_and_ratios_agree_with_opencvs_matcher():
    pair = pairs.make_pair("warp", "chelsea")
    (_, descriptors1), (points2, descriptors2) = _sift(pair.image1), _sift(pair.image2)
    nearest = cv2.BFMatcher().knnMatch(descriptors1, descriptors2, k=2)
    candidates = sift_matches(pair.image1, pair.image2)
    assert_allclose(candidates.ratios, [a.distance / b.distance for a, b in nearest], atol=1e-5)
    assert_allclose(candidates.points2, points2[[a.trainIdx for a, _ in nearest]])


def test_on_a_warp_the_gp_beats_every_peer():
    warp = case(pairs.make_pair("warp", "coffee", strength=0.6, seed=7))
    assert score(robust_gp, *warp).f1 >= 0.98
    assert max(score(peer, *warp).f1 for peer in PEERS.values()) < 0.95


def test_on_a_flat_scene_the_gp_and_magsac_both_find_the_homography():
    flat = case(pairs.make_pair("homography", "chelsea", seed=7))
    for method in (robust_gp, PEERS["MAGSAC, H"]):
        result = score(method, *flat)
        assert result.f1 > 0.98
        assert result.corner_error < 2
        assert np.isnan(result.nsgd)


def test_on_the_stereo_pair_the_gp_finds_the_epipolar_geometry():
    result = score(robust_gp, *case(pairs.make_pair("stereo")))
    assert result.f1 > 0.95
    assert result.nsgd < 0.005


@pytest.mark.parametrize("photograph", ["astronaut", "coffee"])
def test_no_match_is_kept_between_unrelated_photographs(photograph):
    candidates, labels, _ = case(pairs.make_pair("unrelated", photograph))
    assert labels.wrong.sum() > 300
    assert not robust_gp(candidates).any()
    assert not robust_gp(candidates, use_ratios=False).any()


@pytest.mark.parametrize("blank_first", [True, False])
def test_a_blank_image_gives_every_method_nothing(blank_first):
    images = [np.full((80, 80), 128, np.uint8), pairs.make_pair("stereo").image1[:150, :150]]
    blank = case(pairs.flat_pair(*images[:: 1 if blank_first else -1], np.eye(3)))
    for method in (robust_gp, *PEERS.values()):
        result = score(method, *blank)
        assert (result.kept, result.corner_error) == (0, np.inf)


def test_matches_that_are_neither_right_nor_wrong_are_not_scored():
    labels = Labels(right=np.array([1, 1, 0, 0], bool), wrong=np.array([0, 0, 1, 0], bool))
    assert accuracy(np.array([1, 0, 0, 1], bool), labels) == pytest.approx((1, 0.5, 2 / 3))


def test_adelaides_labelled_matches_are_recovered():
    scores = []
    for path in sorted(shared_file("pairs/adelaide").glob("*.csv")):
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        kept = robust_gp(pairs.Candidates(table[:, :2], table[:, 2:4], None))
        scores.append(accuracy(kept, Labels(table[:, 4] > 0, table[:, 4] == 0))[2])
    assert np.mean(scores) >= 0.96
