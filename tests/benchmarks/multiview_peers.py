"""What the multi-view solver is compared with, and what counts as a right answer."""

import contextlib
import io
import time

import numpy as np


def oracle(data, iterations=30):
    """Weighted least squares that knows the rank, the priors and every entry's variance."""
    weight = 1 / np.hstack([view.variance for view in data.views])
    weighted = weight * np.nan_to_num(np.hstack(data.observed))
    factors, rank = data.factors, data.factors.shape[1]

    def solve(weight, weighted, other, prior_precision):
        outer = (other[:, :, None] * other[:, None, :]).reshape(len(other), -1)
        precision = (weight @ outer).reshape(-1, rank, rank) + prior_precision * np.eye(rank)
        return np.linalg.solve(precision, (weighted @ other)[..., None])[..., 0]

    for _ in range(iterations):
        loadings = solve(weight.T, weighted.T, factors, rank)
        factors = solve(weight, weighted, loadings, 1)
    return factors @ loadings.T


def truncated_svd(matrix, rank):
    left, values, right = np.linalg.svd(np.nan_to_num(matrix), full_matrices=False)
    return left[:, :rank] * values[:rank] @ right[:rank]


def robust_pca(matrix, tolerance=1e-7):
    """Principal component pursuit by inexact ALM, with its standard λ = 1/√max(n, d).

    Missing entries carry no penalty.
    """
    missing, matrix = np.isnan(matrix), np.nan_to_num(matrix)
    penalty = np.where(missing, 0.0, 1 / np.sqrt(max(matrix.shape)))
    norm = np.linalg.norm(matrix, 2)
    dual, step = matrix / max(norm, np.abs(matrix).max() / penalty.max()), 1.25 / norm
    low_rank = np.zeros_like(matrix)
    for _ in range(500):
        rest = matrix - low_rank + dual / step
        sparse = np.sign(rest) * np.maximum(np.abs(rest) - penalty / step, 0)
        left, values, right = np.linalg.svd(matrix - sparse + dual / step, full_matrices=False)
        low_rank = left * np.maximum(values - 1 / step, 0) @ right
        gap = matrix - low_rank - sparse
        if np.linalg.norm(gap) < tolerance * np.linalg.norm(matrix):
            break
        dual, step = dual + step * gap, 1.5 * step
    return low_rank


def true_structure(data):
    """Per view, a label for each noise component, narrowest first; equal labels are shared."""
    return _relabelled(
        [np.unique(view.variance[np.isfinite(view.variance)]).tolist() for view in data.views]
    )


def found_structure(model):
    return _relabelled([[part.atom for part in view] for view in model.noise_components_])


def _relabelled(views):
    labels = {}
    return [[labels.setdefault(key, len(labels)) for key in view] for view in views]


def mofa(views, factors=10):
    """mofapy2's reconstruction, with its default settings."""
    from mofapy2.run.entry_point import entry_point

    with contextlib.redirect_stdout(io.StringIO()):
        entry = entry_point()
        entry.set_data_matrix([[view.copy()] for view in views], ["gaussian"] * len(views))
        entry.set_model_options(factors=factors)
        entry.set_train_options(seed=0, quiet=True)
        entry.build()
        entry.run()
    scores = entry.model.nodes["Z"].getExpectation()
    weights = np.vstack(entry.model.nodes["W"].getExpectation())
    return scores @ weights.T + np.nanmean(np.hstack(views), axis=0)


def timed(function, *arguments):
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def soft_impute(matrix, penalties=15, tolerance=1e-5):
    """SoftImpute's answers (Mazumder et al. 2010) along a path of falling penalties."""
    missing, means = np.isnan(matrix), np.nanmean(matrix, axis=0)
    centred, estimate = np.nan_to_num(matrix - means), np.zeros(matrix.shape)
    for penalty in np.linalg.norm(centred, 2) * np.geomspace(0.5, 0.02, penalties):
        for _ in range(100):
            left, values, right = np.linalg.svd(np.where(missing, estimate, centred), False)
            old, estimate = estimate, left * np.maximum(values - penalty, 0) @ right
            if np.square(estimate - old).sum() <= tolerance * np.square(old).sum():
                break
        yield estimate + means
