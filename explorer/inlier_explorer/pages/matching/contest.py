"""The robust GP beside the ratio test and OpenCV's RANSAC and MAGSAC, scored on one pair."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from inlier_data.pairs import Array, Candidates, ImagePair, image_size
from inlier_explorer.pages.matching.features import Labels
from inlier_solvers.matching import geometry, iterate_matches
from inlier_solvers.metrics import precision_recall_f1

Mask = NDArray[np.bool_]

RATIO_THRESHOLD = 0.8
HOMOGRAPHY_TOLERANCE = 3.0
EPIPOLAR_TOLERANCE = 1.5
MAX_DRAWS = 10_000
CONFIDENCE = 0.99


@dataclass(frozen=True)
class Score:
    """One method on one pair. What the truth cannot tell is NaN."""

    kept: int
    milliseconds: float
    precision: float
    recall: float
    f1: float
    corner_error: float
    nsgd: float


def robust_gp(candidates: Candidates, use_ratios: bool = True) -> Mask:
    ratios = candidates.ratios if use_ratios else None
    *_, result = iterate_matches(candidates.points1, candidates.points2, ratios)
    return result.inliers


def ratio_test(candidates: Candidates) -> Mask:
    if candidates.ratios is None:
        return np.ones(len(candidates.points1), dtype=bool)
    return candidates.ratios < RATIO_THRESHOLD


def homography_consensus(candidates: Candidates, estimator: str) -> Mask:
    """Find H among the matches that pass the ratio test, then apply it to all matches."""
    import cv2

    passed, none = ratio_test(candidates), np.zeros(len(candidates.points1), dtype=bool)
    if passed.sum() < 4:
        return none
    homography, _ = cv2.findHomography(
        candidates.points1[passed],
        candidates.points2[passed],
        getattr(cv2, estimator),
        HOMOGRAPHY_TOLERANCE,
        maxIters=MAX_DRAWS,
        confidence=CONFIDENCE,
    )
    if homography is None:
        return none
    with np.errstate(divide="ignore", invalid="ignore"):
        moved = geometry.apply_homography(np.asarray(homography, dtype=float), candidates.points1)
    return np.linalg.norm(moved - candidates.points2, axis=1) <= HOMOGRAPHY_TOLERANCE


def epipolar_consensus(candidates: Candidates, estimator: str, test_ratio: bool = True) -> Mask:
    """The inliers of F, found among all matches or those that pass the ratio test."""
    import cv2

    kept = np.zeros(len(candidates.points1), dtype=bool)
    passed = ratio_test(candidates) if test_ratio else ~kept
    if passed.sum() < 8:
        return kept
    try:
        fundamental, inliers = cv2.findFundamentalMat(
            candidates.points1[passed],
            candidates.points2[passed],
            getattr(cv2, estimator),
            EPIPOLAR_TOLERANCE,
            CONFIDENCE,
            MAX_DRAWS,
        )
    except cv2.error:  # MAGSAC raises when every sample is degenerate
        return kept
    if fundamental is not None:
        kept[passed] = inliers.ravel() > 0
    return kept


PEERS: dict[str, Callable[[Candidates], Mask]] = {
    "Ratio test": ratio_test,
    "RANSAC, H": partial(homography_consensus, estimator="RANSAC"),
    "MAGSAC, H": partial(homography_consensus, estimator="USAC_MAGSAC"),
    "RANSAC, F": partial(epipolar_consensus, estimator="FM_RANSAC"),
    "MAGSAC, F": partial(epipolar_consensus, estimator="USAC_MAGSAC"),
    "MAGSAC, F, all": partial(epipolar_consensus, estimator="USAC_MAGSAC", test_ratio=False),
}


def accuracy(kept: Mask, labels: Labels | None) -> tuple[float, float, float]:
    """Precision, recall and F1 over the labelled matches; NaN if none is known to be right."""
    if labels is None or not labels.right.any():
        return np.nan, np.nan, np.nan
    judged = labels.right | labels.wrong
    return precision_recall_f1(kept[judged], labels.right[judged])


def score(
    method: Callable[[Candidates], Mask],
    candidates: Candidates,
    labels: Labels | None,
    pair: ImagePair | None = None,
) -> Score:
    """Run and time a method. The geometric errors are of least-squares fits to what it keeps."""
    began = time.thread_time()
    kept = method(candidates)
    milliseconds = 1000 * (time.thread_time() - began)
    errors = (np.nan, np.nan)
    if pair is not None:
        errors = _geometric_errors(pair, candidates.points1[kept], candidates.points2[kept])
    return Score(int(kept.sum()), milliseconds, *accuracy(kept, labels), *errors)


def _geometric_errors(pair: ImagePair, points1: Array, points2: Array) -> tuple[float, float]:
    """Corner error and NSGD; infinite where the kept matches give no estimate."""
    import cv2

    size1, size2 = image_size(pair.image1), image_size(pair.image2)
    corner_error = nsgd = np.nan
    if pair.homography is not None:
        corner_error = np.inf
        if len(points1) >= 4 and (found := cv2.findHomography(points1, points2)[0]) is not None:
            corner_error = geometry.corner_error(np.asarray(found, float), pair.homography, size1)
    if pair.fundamental is not None:
        nsgd = np.inf
        if len(points1) >= 8:
            found = cv2.findFundamentalMat(points1, points2, cv2.FM_8POINT)[0]
            if found is not None:
                nsgd = geometry.nsgd(np.asarray(found, float), pair.fundamental, size1, size2)
    return corner_error, nsgd
