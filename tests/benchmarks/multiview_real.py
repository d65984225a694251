"""The multi-view solver on real omics tables, beside SoftImpute, mofapy2 and PCA.

FOLDER holds a CSV file per view, with samples as rows, and NAME_labels.csv with a `group` column.
Run it in an environment that has mofapy2, or leave that peer out with --no-mofa.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from multiview_peers import mofa, print_header, print_row, soft_impute, timed
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from inlier_solvers import MultiViewSubspace

STUDIES = {
    "pbmc": ("lognorm",),
    "tcga": ("mrna", "mirna", "protein"),
    "nutrimouse": ("gene", "lipid"),
}
HIDDEN, PLANTED = 0.1, 0.02


def ours(**settings):
    return lambda views: [np.hstack(MultiViewSubspace(**settings).fit(views).reconstruction_)]


def standardised_soft_impute(views):
    matrix = np.hstack(views)
    std = np.nanstd(matrix, axis=0)
    std[std == 0] = 1
    return [std * estimate for estimate in soft_impute(matrix / std)]


# Each gives one estimate or several; the held-out cells themselves pick the best of those.
METHODS = {
    "ours": ours(),
    "ours, rank 10": ours(max_rank=10),
    "hdp, rank 10": ours(noise="hdp", max_rank=10),
    "SoftImpute": standardised_soft_impute,
    "mofapy2, 10 factors": lambda views: [mofa(views)],
    "mofapy2, 30 factors": lambda views: [mofa(views, 30)],
}


def held_out(views, method, seed):
    """RMSE on hidden cells, in stds of their feature, over that of column means; and seconds."""
    rng, truth = np.random.default_rng(seed), np.hstack(views)
    shown = [np.where(rng.random(view.shape) < HIDDEN, np.nan, view) for view in views]
    hidden = np.isnan(np.hstack(shown))
    estimates, seconds = timed(method, shown)
    means, *errors = (
        np.sqrt(np.mean(((estimate - truth) / truth.std(axis=0))[hidden] ** 2))
        for estimate in (np.nanmean(np.hstack(shown), axis=0), *estimates)
    )
    return min(errors) / means, seconds


def planted_errors(views, seed):
    """Recall and precision for cells moved half to twice their feature's range beyond it."""
    rng, table = np.random.default_rng(seed), np.hstack(views)
    low, high = table.min(axis=0), table.max(axis=0)
    beyond = (high - low) * rng.uniform(0.5, 2, table.shape)
    wild = np.where(rng.random(table.shape) < 0.5, high + beyond, low - beyond)
    wrong = rng.random(table.shape) < PLANTED
    edges = np.cumsum([view.shape[1] for view in views])[:-1]
    model = MultiViewSubspace().fit(np.split(np.where(wrong, wild, table), edges, axis=1))
    flagged = np.hstack(model.outlier_probability_) > 0.5
    return flagged[wrong].mean(), wrong[flagged].mean()


def accuracies(scores, groups):
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)
    return " / ".join(
        f"{cross_val_score(classifier, scores, groups, cv=folds).mean():.3f}"
        for classifier in (LinearDiscriminantAnalysis(), KNeighborsClassifier(5))
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 103))
    parser.add_argument("--no-mofa", action="store_true")
    options = parser.parse_args()
    methods = {k: v for k, v in METHODS.items() if not (options.no_mofa and "mofa" in k)}
    warnings.simplefilter("ignore")

    def read(study, part):
        return pd.read_csv(options.folder / f"{study}_{part}.csv", index_col=0)

    data = {
        study: [read(study, part).to_numpy(float) for part in parts]
        for study, parts in STUDIES.items()
    }
    print_header("Held-out error (seconds)", *methods)
    for study, views in data.items():
        scores = (
            np.mean([held_out(views, method, seed) for seed in options.seeds], axis=0)
            for method in methods.values()
        )
        print_row(study, *(f"{error:.3f} ({seconds:.1f})" for error, seconds in scores))

    titles = "flagged", "by hdp", "recall", "precision", "rank", "groups: ours", "PCA"
    print_header("Study", *titles)
    for study, views in data.items():
        model, paper = MultiViewSubspace().fit(views), MultiViewSubspace("hdp", max_rank=10)
        groups, table = read(study, "labels")["group"], np.hstack(views)
        components = PCA(model.rank_, svd_solver="full").fit_transform(table / table.std(axis=0))
        print_row(
            study,
            *(
                f"{np.mean(np.hstack(one.outlier_probability_) > 0.5):.2%}"
                for one in (model, paper.fit(views))
            ),
            *(f"{share:.3f}" for share in planted_errors(views, options.seeds[0])),
            model.rank_,
            accuracies(model.factors_, groups),
            accuracies(components, groups),
        )


if __name__ == "__main__":
    main()
