"""What /matching offers for download."""

import numpy as np

from inlier_data.downloads import csv_text, png_bytes
from inlier_explorer.pages.matching import drawing
from inlier_explorer.pages.matching.dataset import MAX_SIDE
from inlier_explorer.player.outcome import Outcome


def matches_file(outcome: Outcome) -> tuple[str, str]:
    result, data = outcome.awaited("result"), outcome.kept("data")
    ends = np.hstack([data.candidates.points1, data.candidates.points2]).round(3)
    columns = {
        **dict(zip(("x1", "y1", "x2", "y2"), ends.T, strict=True)),
        "ratio": data.candidates.ratios.round(5),
        "inlier_probability": result.inlier_probability.round(6),
        "added": (np.arange(len(ends)) >= len(ends) - outcome.settings.false_matches).astype(int),
    }
    if data.labels is not None:
        columns["truth"] = np.select(
            [data.labels.right, data.labels.wrong], ["right", "wrong"], "unsure"
        )
    return "matches.csv", csv_text(columns)


def warped_file(outcome: Outcome) -> tuple[str, bytes]:
    result, data = outcome.awaited("result"), outcome.kept("data")
    if result.message:
        raise ValueError("No match is kept, so there is no motion to warp the image by.")
    warped = drawing.warp_image(data.photo1, data.photo2, result.warp, MAX_SIDE)
    return "warped.png", png_bytes(warped)
