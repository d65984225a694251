"""Accuracy and time of `filter_matches` beside the ratio test, RANSAC and MAGSAC.

    python tests/benchmarks/matching.py PAIRS_FOLDER [--cache FOLDER]

Exits with 1 if a target is missed. Get the public sets from their authors' pages, and lay them out:

    oxford/<scene>/  img1.jpg to img6.jpg, and H1to2p.txt to H1to6p.txt
    kusvod2/         <name>A.jpg, <name>B.jpg, and <name>.npz with F, where x₂ᵀ F x₁ = 0,
                     for booksh, castle, kampa, plant and shout
    adelaide/        <name>.csv: a header, then x1, y1, x2, y2, label (0 is false)

- Matches are the nearest neighbours of 2,000 SIFT points. One is right within 3 px of the truth
  and wrong beyond 10 px; those between are not scored. Kusvod2 uses the epipolar distance, with 3
  and 5 px. Adelaide comes with its own matches and labels, and no ratios.
- Peers run after a ratio test at 0.8, but for the last row, with up to 10,000 draws at a
  confidence of 0.99. The homography H (3 px) is then applied to all matches; the fundamental matrix
  F uses 1.5 px.
- Corner error is the mean distance between image 1's corners under the estimated and the true
  homography. NSGD is the mean distance from virtual matches that fit one F to the other's
  epipolar lines, both ways, over the image's diagonal.
- Sets. "Oxford" pairs view 1 with each other view, and "Oxford, other" pairs views 2, 4 and 6.
  "Warps" are the bundled photographs, rippled by 2%, 4% and 6%. "Under 5% right" holds such pairs
  from both Oxford sets, and from Oxford views made faint and noisy. "Thinned" is both Oxford sets
  with right matches removed until 1%, 2% or 4% remain.
"""

import argparse
import sys
from itertools import combinations, cycle, permutations
from pathlib import Path

import cv2
import numpy as np
from joblib import Memory
from threadpoolctl import threadpool_limits

from inlier_data import pairs, samples
from inlier_explorer.pages.matching.contest import PEERS, robust_gp, score
from inlier_explorer.pages.matching.features import Labels, label_matches, sift_matches
from inlier_solvers.matching.geometry import line_distance

OURS = "Robust GP"
METHODS = {OURS: robust_gp, **PEERS}
F1_TARGETS = {"Oxford": 0.94, "Kusvod2": 0.85, "Adelaide": 0.96, "Warps": 0.98}


def grey(path):
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def oxford(folder, views):
    for scene in sorted((folder / "oxford").iterdir()):
        from_first = {1: np.eye(3)} | {k: np.loadtxt(scene / f"H1to{k}p.txt") for k in range(2, 7)}
        for first, second in views:
            images = (grey(scene / f"img{k}.jpg") for k in (first, second))
            yield pairs.flat_pair(*images, from_first[second] @ np.linalg.inv(from_first[first]))


def kusvod(folder):
    for path in sorted((folder / "kusvod2").glob("*.npz")):
        images = (grey(path.with_name(f"{path.stem}{side}.jpg")) for side in "AB")
        yield pairs.ImagePair(*images, fundamental=np.load(path)["F"])


def adelaide(folder):
    """These come with their matches and labels, and no ratios."""
    for path in sorted((folder / "adelaide").glob("*.csv")):
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        right = table[:, 4] > 0
        yield pairs.Candidates(table[:, :2], table[:, 2:4], None), Labels(right, ~right), None


def warps():
    """Ripples of 2%, 4% and 6% of the image's size."""
    for seed, name in enumerate(samples.PHOTOGRAPHS, start=100):
        for strength in (0.25, 0.5, 0.75):
            yield pairs.make_pair("warp", name, strength, seed)


def murky(folder):
    """Oxford's second views made faint, blotchy and noisy, so that few matches are right."""
    rng = np.random.default_rng(100)
    for pair in oxford(folder, [(2, 3), (2, 4), (3, 1), (4, 2)]):
        size = pairs.image_size(pair.image2)
        blotches = cv2.resize(rng.normal(size=(30, 30)), size, interpolation=cv2.INTER_CUBIC)
        faint = 60 + 0.5 * cv2.GaussianBlur(pair.image2, (0, 0), rng.uniform(1, 2.5))
        faint += rng.uniform(10, 30) * blotches + rng.normal(0, 10, faint.shape)
        yield pairs.flat_pair(pair.image1, faint.clip(0, 255).astype(np.uint8), pair.homography)


def thinned(cases):
    """Real pairs with all their wrong matches, and only enough right ones to make 1%, 2% or 4%."""
    rng = np.random.default_rng(100)
    for (found, labels, pair), share in zip(cases, cycle((0.01, 0.02, 0.04, 0.02, 0.04))):
        right = rng.permutation(np.flatnonzero(labels.right))[: int(share * labels.wrong.sum())]
        rows = np.concatenate([right, np.flatnonzero(labels.wrong)])
        fewer = pairs.Candidates(found.points1[rows], found.points2[rows], found.ratios[rows])
        yield fewer, Labels(labels.right[rows], labels.wrong[rows]), pair


def unrelated(folder):
    images = [samples.photograph(name) for name in samples.PHOTOGRAPHS]
    images += [grey(path) for path in sorted(folder.glob("oxford/*/img2.jpg"))]
    yield from (pairs.unrelated_pair(*two) for two in combinations(images, 2))


def label(pair, candidates):
    if pair.truth is not None:
        return label_matches(pair, candidates)
    ends = candidates.points1, candidates.points2
    error = line_distance(pair.fundamental, *ends) + line_distance(pair.fundamental.T, *ends[::-1])
    return Labels(error / 2 <= 3, error / 2 > 5)


def load_sets(folder, cache):
    match = Memory(cache, verbose=0).cache(sift_matches)

    def cases(image_pairs):
        found = ((match(pair.image1, pair.image2), pair) for pair in image_pairs)
        return [(candidates, label(pair, candidates), pair) for candidates, pair in found]

    sets = {
        "Oxford": cases(oxford(folder, [(1, k) for k in range(2, 7)])),
        "Oxford, other": cases(oxford(folder, list(permutations((2, 4, 6), 2)))),
        "Kusvod2": cases(kusvod(folder)),
        "Adelaide": list(adelaide(folder)),
        "Motorcycle": cases([pairs.make_pair("stereo")]),
        "Warps": cases(warps()),
    }
    flat = sets["Oxford"] + sets["Oxford, other"] + cases(murky(folder))
    sets["Under 5% right"] = [case for case in flat if 0 < case[1].right.mean() < 0.05]
    sets["Thinned"] = list(thinned(sets["Oxford"] + sets["Oxford, other"]))
    sets["Unrelated"] = cases(unrelated(folder))
    return sets


def print_table(title, sets, cell):
    print(f"\n{title}\n\n| Method | " + " | ".join(sets) + " |\n|" + "---|" * (len(sets) + 1))
    for method in METHODS:
        print(f"| {method} | " + " | ".join(cell(name, method) for name in sets) + " |")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds oxford/, kusvod2/ and adelaide/")
    parser.add_argument("--cache", type=Path, help="where to keep SIFT matches between runs")
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    sets = load_sets(arguments.folder, arguments.cache)
    print("Pairs:", ", ".join(f"{name} {len(cases)}" for name, cases in sets.items()))
    with threadpool_limits(1):
        scores = {
            name: [{key: score(run, *case) for key, run in METHODS.items()} for case in cases]
            for name, cases in sets.items()
        }

    def column(name, method, field):
        return np.array([getattr(row[method], field) for row in scores[name]])

    def f1(name, method):
        return np.nanmean(column(name, method, "f1"))

    def medians(field, style):
        return lambda name, method: format(np.median(column(name, method, field)), style)

    print_table("Mean F1", list(sets)[:-1], lambda *key: f"{f1(*key):.3f}")
    print_table("Mean kept", ["Unrelated"], lambda *key: f"{column(*key, 'kept').mean():.1f}")
    print_table("Median milliseconds", list(sets), medians("milliseconds", ".1f"))
    print_table("Median corner error, px", ["Oxford"], medians("corner_error", ".2f"))
    print_table("Median NSGD", ["Kusvod2", "Motorcycle"], medians("nsgd", ".4f"))

    ours, theirs = (column("Oxford", key, "milliseconds") for key in (OURS, "MAGSAC, F, all"))
    ratio = np.median(ours) / np.median(theirs)
    targets = {f"{name}: F1 ≥ {low}": f1(name, OURS) >= low for name, low in F1_TARGETS.items()}
    targets["Unrelated: none kept"] = not column("Unrelated", OURS, "kept").any()
    for name in ("Under 5% right", "Thinned"):
        lead = f1(name, OURS) - f1(name, "MAGSAC, H")
        targets[f"{name}: F1 less MAGSAC's, {lead:+.3f} ≥ −0.02"] = lead >= -0.02
    targets[f"Oxford: time over MAGSAC's on all matches, {ratio:.2f} ≤ 0.25"] = ratio <= 0.25
    print()
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
