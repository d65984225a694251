"""What /video offers for download. Frames are numbered as in the source, from 1."""

import numpy as np

from inlier_data.downloads import csv_text, png_bytes, zip_bytes
from inlier_explorer.pages.video import dataset
from inlier_explorer.pages.video.foreground import median_filtered
from inlier_explorer.player.outcome import Outcome


def frames_file(outcome: Outcome) -> tuple[str, bytes]:
    answer, clip = outcome.awaited("answer"), outcome.kept("clip")
    masks = median_filtered(answer.probability > 127)
    numbers = _frame_numbers(outcome, len(masks))
    digits = max(3, len(str(numbers[-1])))
    files: dict[str, bytes] = {}
    for index, number in enumerate(numbers):
        images = {
            "frame": clip.frames[index],
            "background": dataset.detect(clip, answer.sketch, index).background[0],
            "probability": answer.probability[index],
            "mask": masks[index],
        }
        files |= {f"{kind}/{number:0{digits}}.png": png_bytes(i) for kind, i in images.items()}
    return "foreground.zip", zip_bytes(files)


def shares_file(outcome: Outcome) -> tuple[str, str]:
    shares = median_filtered(outcome.awaited("answer").probability > 127).mean(axis=(1, 2))
    seconds = np.arange(len(shares)) / dataset.source_video(outcome.settings, outcome.own).fps
    frames = _frame_numbers(outcome, len(shares))
    columns = {"frame": frames, "seconds": seconds.round(3), "foreground_share": shares}
    return "foreground.csv", csv_text(columns)


def _frame_numbers(outcome: Outcome, count: int) -> np.ndarray:
    return np.arange(count) * dataset.source_video(outcome.settings, outcome.own).step + 1
