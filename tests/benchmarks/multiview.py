"""The multi-view solver on twelve noise cases, beside its baselines, an oracle and its peers.

Run it in an environment that has mofapy2, or leave that peer out with --no-mofa:

    PYTHONPATH=solvers:data python tests/benchmarks/multiview.py
"""

import argparse
from collections import defaultdict, deque
from itertools import pairwise

import numpy as np
from multiview_peers import (
    found_structure,
    mofa,
    oracle,
    print_header,
    print_row,
    robust_pca,
    timed,
    true_structure,
    truncated_svd,
)

from inlier_data.views import CASES, make_views
from inlier_solvers import MultiViewSubspace
from inlier_solvers.metrics import rrse


def ours(**settings):
    def recover(data):
        model = MultiViewSubspace(**settings)
        deque(model.iterate(data.observed), maxlen=0)
        return np.hstack(model.reconstruction_)

    return recover


METHODS = {
    "ours": ours(),
    "paper": ours(method="paper", max_rank=10, max_iter=100),
    "shared": ours(noise="shared"),
    "per-view": ours(noise="per-view"),
    "gaussian": ours(noise="gaussian"),
    "SVD": lambda data: truncated_svd(np.hstack(data.observed), data.factors.shape[1]),
    "robust PCA": lambda data: robust_pca(np.hstack(data.observed)),
    "mofapy2": lambda data: mofa(data.observed),
    "oracle": oracle,
}


def structure_checks(data):
    model = MultiViewSubspace()
    steps = pairwise(list(model.iterate(data.observed)))
    rising = all(b.elbo >= a.elbo for a, b in steps if b.rank <= a.rank)
    right_rank = model.rank_ == data.factors.shape[1]
    return right_rank, found_structure(model) == true_structure(data), rising


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 105))
    parser.add_argument("--no-mofa", action="store_true")
    options = parser.parse_args()
    methods = {k: v for k, v in METHODS.items() if not (options.no_mofa and k == "mofapy2")}
    peers = [name for name in ("robust PCA", "mofapy2") if name in methods]

    errors, seconds, checks = defaultdict(list), defaultdict(list), []
    print_header("RRSE × 1000", *methods)
    for case, noises in CASES.items():
        for seed in options.seeds:
            data = make_views(noises, seed=seed)
            checks.append(structure_checks(data))
            for name, method in methods.items():
                estimate, time = timed(method, data)
                errors[case, name].append(rrse(estimate, np.hstack(data.clean)))
                seconds[case, name].append(time)
        print_row(case, *(f"{1000 * np.mean(errors[case, name]):.4g}" for name in methods))

    ratios = [f"{what} / {peer}" for peer in peers for what in ("error", "time")]
    print_header("Ours", "error / oracle", "worst seed", "seconds", *ratios)
    for case in CASES:
        to_oracle = np.divide(errors[case, "ours"], errors[case, "oracle"])
        print_row(
            case,
            f"{to_oracle.mean():.2f}",
            f"{to_oracle.max():.2f}",
            f"{np.mean(seconds[case, 'ours']):.2f}",
            *(
                f"{np.sum(table[case, 'ours']) / np.sum(table[case, peer]):.3f}"
                for peer in peers
                for table in (errors, seconds)
            ),
        )
    rank, structure, rising = np.sum(checks, axis=0)
    print(f"\nOf {len(checks)} fits: right rank {rank}, right components and sharing {structure},")
    print(f"no fall of the ELBO except on adding a factor {rising}.")


if __name__ == "__main__":
    main()
