"""Face recovery on Extended Yale B: three people as views, 64 lights as samples.

FOLDER holds yaleb.npz, whose `images` are uint8 (people, lights, height, width).
"""

import argparse
from collections import defaultdict, deque
from pathlib import Path

import numpy as np
from multiview_peers import print_header, print_row, robust_pca, timed, truncated_svd

from inlier_data.views import Noise, corrupt
from inlier_solvers import MultiViewSubspace
from inlier_solvers.metrics import psnr, rrae, rrse

NOISES = (
    Noise("gaussian", 0.05),
    Noise("salt-and-pepper", 0, ratio=0.2),
    Noise("salt-and-pepper-block", 0, ratio=12**2 / 32**2 / 2),
)
FIRST_PEOPLE = (0, 3, 6, 10, 13, 16, 19, 22, 25, 28)


def ours(**settings):
    def recover(views):
        model = MultiViewSubspace(max_iter=60, **settings)
        deque(model.iterate(views), maxlen=0)
        return np.hstack(model.reconstruction_)

    return recover


METHODS = {
    "ours": ours(),
    "ours, rank 10": ours(max_rank=10),
    **{
        f"{noise}, rank 10": ours(noise=noise, max_rank=10, feature_noise="equal")
        for noise in ("hdp", "per-view", "shared", "gaussian")
    },
    "robust PCA": lambda views: robust_pca(np.hstack(views)),
    "robust PCA of each view": lambda views: np.hstack([robust_pca(view) for view in views]),
    "SVD, rank 10": lambda views: truncated_svd(np.hstack(views), 10),
}


def measure(images, noisy):
    """Per method, a row for each group of people: RRSE, RRAE, PSNR and seconds."""
    scores = defaultdict(list)
    for first in FIRST_PEOPLE:
        rng, people = np.random.default_rng(100 + first), images[first : first + 3]
        seen = [
            corrupt(person, noise, rng, (0, 1)).observed if noisy else person
            for person, noise in zip(people, NOISES, strict=True)
        ]
        views = [person.reshape(len(person), -1) for person in seen]
        clean = np.hstack([person.reshape(len(person), -1) for person in people])
        for name, method in METHODS.items():
            found, time = timed(method, views)
            scores[name].append(
                [rrse(found, clean), rrae(found, clean), psnr(found, clean, 1), time]
            )
    return {name: np.array(rows) for name, rows in scores.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    images = np.load(parser.parse_args().folder / "yaleb.npz")["images"] / 255
    for title, noisy in (("With noise", True), ("No added noise", False)):
        scores = measure(images, noisy)
        print_header(title, "RRSE", "RRAE", "PSNR", "seconds", "groups won against robust PCA")
        for name, rows in scores.items():
            squared, absolute, decibels, seconds = rows.mean(axis=0)
            wins = np.sum(rows[:, 0] < scores["robust PCA"][:, 0])
            cells = f"{squared:.4f}", f"{absolute:.3f}", f"{decibels:.1f}", f"{seconds:.1f}"
            print_row(name, *cells, "" if name == "robust PCA" else f"{wins} of {len(rows)}")


if __name__ == "__main__":
    main()
