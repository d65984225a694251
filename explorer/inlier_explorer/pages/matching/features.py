"""Candidate matches between two images, and which of them are right."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inlier_data.pairs import Array, Candidates, Image, ImagePair

KEYPOINTS = 2000
RIGHT_WITHIN = 3.0
WRONG_BEYOND = 10.0


@dataclass(frozen=True)
class Labels:
    """Which matches are right and which wrong. One that is neither is left out of the scores."""

    right: NDArray[np.bool_]
    wrong: NDArray[np.bool_]


def sift_matches(image1: Image, image2: Image) -> Candidates:
    """Every SIFT point of image 1 with its nearest neighbour in image 2; no ratio test."""
    points1, descriptors1 = _sift(image1)
    points2, descriptors2 = _sift(image2)
    if len(points1) == 0 or len(points2) < 2:
        return Candidates(np.empty((0, 2)), np.empty((0, 2)), np.empty(0))
    squared = (descriptors2**2).sum(axis=1) - 2 * descriptors1 @ descriptors2.T
    squared += (descriptors1**2).sum(axis=1, keepdims=True)
    best, second = np.sqrt(np.maximum(np.partition(squared, 1, axis=1)[:, :2], 0).T, dtype=float)
    ratios = np.divide(best, second, out=np.ones_like(best), where=second > 0)
    return Candidates(points1, points2[squared.argmin(axis=1)], ratios)


def label_matches(pair: ImagePair, candidates: Candidates) -> Labels | None:
    """Right within 3 px of the truth and wrong beyond 10 px; None where no truth is known."""
    if pair.truth is None:
        return None
    error = np.linalg.norm(pair.truth(candidates.points1) - candidates.points2, axis=1)
    return Labels(error <= RIGHT_WITHIN, error > WRONG_BEYOND)


def _sift(image: Image) -> tuple[Array, NDArray[np.float32]]:
    import cv2

    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    keypoints, descriptors = cv2.SIFT.create(KEYPOINTS).detectAndCompute(grey, None)
    return np.array([point.pt for point in keypoints]).reshape(-1, 2), np.asarray(descriptors)
