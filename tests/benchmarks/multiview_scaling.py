"""Time and memory of the multi-view solver as features, or samples, grow tenfold.

Then the cost of choosing the noise model, and of a wide table at a high rank, and
the search for factors beside scikit-learn's.
"""

import tracemalloc
import warnings
from functools import partial

import numpy as np
from multiview_peers import print_header, print_row, timed
from sklearn.utils.extmath import randomized_svd

from inlier_data.views import CASES, Noise, make_views
from inlier_solvers import MultiViewSubspace
from inlier_solvers.lowrank.svd import POWER_STEPS, top_singular

PAIRS = [((200, 1_920), (200, 19_200)), ((3_840, 100), (38_400, 100))]
AGAINST_HDP = {
    "1,000 × 2,000 counts": (Noise("counts", amplitude=2), 1_000, 2_000, 10),
    "100 × 50,000 Gaussian": (Noise(strength=0.3), 100, 50_000, 45),
}


def peaks(views):
    """Bytes allocated at the peak of a fit, and once its two large results have been read."""
    tracemalloc.start()
    model = MultiViewSubspace().fit(views)
    fit = tracemalloc.get_traced_memory()[1]
    assert len(model.reconstruction_) == len(model.outlier_probability_)
    with_results = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([fit, with_results])


def main():
    print_header(
        "Size", "iterations", "seconds", "× the row above", "peak / input", "with results read"
    )
    for pair in PAIRS:
        before = None
        for n_samples, n_features in pair:
            views = make_views(CASES["mixed"], n_samples, n_features, seed=100).observed
            runs = [timed(MultiViewSubspace().fit, views) for _ in range(3)]
            seconds = min(time for _, time in runs)
            print_row(
                f"3 × {n_samples:,} × {n_features:,}",
                runs[0][0].n_iter_,
                f"{seconds:.2f}",
                f"{seconds / before:.1f}" if before else "",
                *(f"{share:.2f}" for share in peaks(views) / sum(view.nbytes for view in views)),
            )
            before = seconds

    warnings.simplefilter("ignore", UserWarning)
    print_header("Seconds", "rank", "auto", "hdp", "ratio")
    for title, (noise, n_samples, n_features, rank) in AGAINST_HDP.items():
        views = make_views([noise], n_samples, n_features, rank, seed=100).observed
        auto, hdp = (
            timed(MultiViewSubspace(name, max_rank=rank).fit, views)[1] for name in ("auto", "hdp")
        )
        print_row(title, rank, f"{auto:.1f}", f"{hdp:.1f}", f"{auto / hdp:.2f}")

    print_header("Search for factors", "scikit-learn's randomized_svd over ours")
    for shape in ((120, 150), (200, 300), (200, 57_600), (38_400, 300)):
        table = np.random.default_rng(0).standard_normal(shape, np.float32)
        scale = np.ones((len(table), 1), np.float32)
        theirs = partial(randomized_svd, n_oversamples=3, n_iter=POWER_STEPS, random_state=0)
        ours = min(timed(top_singular, table, scale, 36, 0)[1] for _ in range(3))
        peer = min(timed(theirs, scale * table, 36)[1] for _ in range(3))
        print_row(f"{shape[0]:,} × {shape[1]:,}", f"{peer / ours:.1f}")


if __name__ == "__main__":
    main()
