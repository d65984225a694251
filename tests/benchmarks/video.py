"""Foreground masks of three noise models, beside a temporal median with its best threshold.

FOLDER holds one .npz per clip: uint8 `frames` (T, height, width, 3), and either `labels` for all
of them (255 foreground, 170 ignored) or a boolean `truth` for the frame at `index`.
"""

import argparse
from collections import deque
from pathlib import Path

import numpy as np
from multiview_peers import print_header, print_row

from inlier_explorer.pages.video.foreground import Clip, background_model, median_filtered, shaken
from inlier_solvers.metrics import precision_recall_f1

FOREGROUND, IGNORED = 255, 170
THRESHOLDS = range(6, 100, 2)
NOISE_MODELS = ("hdp", "per-view", "shared")
# The clip, its shake in pixels, and whether it is stabilised.
RUNS = [
    ("WavingTrees", 0, True),
    ("Camouflage", 0, True),
    ("MovedObject", 0, True),
    ("highway", 0, True),
    ("highway", 3, True),
    ("highway", 3, False),
    ("Camouflage", 3, True),
]


def load(path, shake):
    """The frames, the indices of the labelled ones, and their labels."""
    video = np.load(path)
    frames = video["frames"]
    if "labels" in video:
        labelled, labels = np.arange(len(frames)), video["labels"]
    else:
        labelled, labels = video["index"][None], np.zeros(frames.shape[:3], np.uint8)
        labels[labelled] = FOREGROUND * video["truth"]
    if shake:
        frames, labels = shaken(frames, shake, 100), shaken(labels, shake, 100, labels=True)
    return frames, labelled, labels[labelled]


def f_measure(masks, labels):
    counted = labels != IGNORED
    return precision_recall_f1(masks[counted], labels[counted] == FOREGROUND)[2]


def model_cell(clip, noise, labelled, labels):
    (last,) = deque(background_model(noise).iterate(clip.views()), maxlen=1)
    found = clip.detect(last, labelled)
    masks = found.mask(filtered=False), found.mask()
    if not (labels == FOREGROUND).any():
        return " / ".join(f"{mask.mean():.2%}" for mask in masks)
    return " / ".join(f"{f_measure(mask, labels):.3f}" for mask in masks)


def median_cell(clip, labelled, labels):
    if not (labels == FOREGROUND).any():
        return "no best threshold"
    distance = clip.median_distance()[labelled]
    raw = max(f_measure(distance > limit, labels) for limit in THRESHOLDS)
    filtered = max(f_measure(median_filtered(distance > limit), labels) for limit in THRESHOLDS)
    return f"{raw:.3f} / {filtered:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print("F-measure, or false positives where nothing is foreground: raw / filtered.")
    print_header("Clip", *NOISE_MODELS, "temporal median")
    for name, shake, stabilise in RUNS:
        frames, labelled, labels = load(folder / f"{name}.npz", shake)
        clip = Clip.of(frames, stabilise)
        print_row(
            name + (", shaken" if shake else "") + ("" if stabilise else ", not stabilised"),
            *(model_cell(clip, noise, labelled, labels) for noise in NOISE_MODELS),
            median_cell(clip, labelled, labels),
        )


if __name__ == "__main__":
    main()
