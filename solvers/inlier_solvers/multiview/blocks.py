"""Fill a block of features that a group of samples lacks altogether, such as a whole view.

Factors fill scattered gaps well, but they overfit the link between a block and the other features,
which only the remaining samples show. They then do worse than column means. A ridge regression
whose penalty is chosen by leave-one-out falls back on those means when there is no such link.
"""

from collections.abc import Iterator

import numpy as np

from .inputs import Array

LEAST_FEATURES, MOST_BLOCKS = 5, 20
ALIKE = 0.8  # share of one sample's gaps that another must have to be in its block
LEAST_SAMPLES = 5  # in a block that is not a whole view, and to learn from
MOST_PREDICTORS = 100
PENALTIES = np.geomspace(1e-5, 1e3, 17)  # over the largest squared singular value


def absent_blocks(missing: Array) -> Iterator[tuple[Array, Array]]:
    """The rows and columns of rectangles in which every cell is missing, the widest first."""
    usable = ~missing.all(axis=0)
    least, missing = np.clip(usable.sum(), 1, LEAST_FEATURES), missing & usable
    remaining = missing.copy()
    for _ in range(MOST_BLOCKS):
        seed = remaining.sum(axis=1).argmax()
        if remaining[seed].sum() < least:
            return
        rows = np.flatnonzero(remaining[:, remaining[seed]].mean(axis=1) >= ALIKE)
        columns = np.flatnonzero(remaining[rows].all(axis=0))
        remaining[seed] = False
        if len(columns) == usable.sum() or (len(columns) >= least and len(rows) >= LEAST_SAMPLES):
            remaining[np.ix_(rows, columns)] = False
            yield rows, columns


def regression_fill(
    tables: list[Array], index: int, rows: Array, columns: Array
) -> tuple[Array, Array]:
    """Values for a block of one table, from the rest of all. NaN marks cells not to be used.

    Also each column's squared error, over the known samples left out one at a time.
    """
    from sklearn.linear_model import RidgeCV
    from sklearn.utils.extmath import randomized_svd

    block = np.ma.masked_invalid(tables[index][:, columns])
    means, known = block.mean(axis=0).filled(0.0), block.count(axis=1) >= len(columns) / 2
    others = [*tables[:index], np.delete(tables[index], columns, axis=1), *tables[index + 1 :]]
    table = np.ma.masked_invalid(np.hstack(others))
    predictors = ((table - table.mean(axis=0)) / table.std(axis=0)).filled(0.0)
    if known.sum() < LEAST_SAMPLES or not predictors.any():
        return np.tile(means, (len(rows), 1)), block.var(axis=0).filled(1.0)
    left, values, _ = randomized_svd(predictors, MOST_PREDICTORS, random_state=0)
    scores = left * (values / values[0])
    ridge = RidgeCV(PENALTIES, store_cv_results=True)
    ridge.fit(scores[known], (block[known] - means).filled(0.0))
    errors = ridge.cv_results_.reshape(known.sum(), len(columns), -1).mean(axis=0)
    fills = means + ridge.predict(scores[rows]).reshape(len(rows), -1)
    return fills, errors[:, errors.sum(axis=0).argmin()]
