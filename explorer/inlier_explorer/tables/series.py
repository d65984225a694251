"""One series of a table, and where its results are wanted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inlier_explorer.tables.groups import Index
from inlier_explorer.tables.regression import Array, TableProblem


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    labels: tuple[str, ...]  # of its group
    problem: TableProblem  # of its rows alone
    verdicts: Array | None
    out_rows: Index  # of the table that gets the results
    X_out: Array
    y_new: Array | None
    censored_new: NDArray[np.int8] | None
