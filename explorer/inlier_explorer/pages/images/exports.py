"""What /images offers for download."""

from pathlib import PurePath

from inlier_data.downloads import csv_text, png_bytes, zip_bytes
from inlier_explorer.player.outcome import Outcome


def images_file(outcome: Outcome) -> tuple[str, bytes]:
    answer, clean = outcome.awaited("answer"), outcome.kept("data").clean
    files = {
        f"{kind}/{name}/{number + 1:03} {_stem(label)}.png": png_bytes(image)
        for kind, stacks in answer.items()
        for name, labels, stack in zip(clean.names, clean.labels, stacks, strict=True)
        for number, (label, image) in enumerate(zip(labels, stack, strict=True))
    }
    return "recovered-images.zip", zip_bytes(files)


def scores_file(outcome: Outcome) -> tuple[str, str]:
    scores = outcome.awaited("scores")
    columns = {n: [getattr(s, n) for s in scores.values()] for n in ("rrse", "rrae", "psnr")}
    return "image-errors.csv", csv_text({"noise_model": list(scores), **columns})


def _stem(file_name: str) -> str:
    return PurePath(file_name.replace("\\", "/")).stem
