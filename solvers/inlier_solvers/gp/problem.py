"""The checked data and settings that the estimator hands to a method."""

from dataclasses import dataclass, replace

import numpy as np

from inlier_solvers.core.arrays import Array, Codes, Index
from inlier_solvers.core.formulas import Calculator
from inlier_solvers.core.scales import Scale
from inlier_solvers.gp.given_kernel import GivenKernel
from inlier_solvers.gp.kernels import Kernel
from inlier_solvers.gp.rows import Rows
from inlier_solvers.gp.scaling import Scaling
from inlier_solvers.series.periods import Calendar

LONGEST_SERIES = 5_000_000  # rows that "auto" will sort in memory


@dataclass(frozen=True)
class Problem:
    """A method is a function Problem -> Iterator[Snapshot], whose last snapshot is its answer.

    The data is the user's, maybe memory-mapped: read it through `rows`. Settings are in scaled
    units, and one that is None is the method's to choose.
    """

    X: Array
    y: Array
    y_err: Array | None
    censored: Codes | None
    verdicts: Array | None
    scaling: Scaling
    rng: np.random.Generator
    method: str
    likelihood: str
    noise: str
    scales: tuple[Scale, ...]  # those that the evidence may choose among
    kernel: str | None
    given_kernel: GivenKernel | None  # if so, `kernel` is its name
    periods: tuple[float, ...] | None
    calendar: Calendar
    is_in_order: bool  # there is one output, and mostly one reading at each value of one input
    n_inducing: int | None
    batch_size: int | None
    inlier_prior: tuple[float, float]
    length_scales: Array | None
    noise_variance: float | None
    step_decay: float | None
    cold_start: bool
    max_iter: int
    tol: float | None
    n_init: int | None
    updates: bool  # whether to yield after every single update, too
    calculator: Calculator  # holds the user's own versions of the paper's updates

    def __len__(self) -> int:
        return len(self.X)

    @property
    def has_state_space(self) -> bool:
        """Whether that back end may be used."""
        is_open = (
            self.method == "auto" and self.kernel not in ("rbf", "given") and not self.n_inducing
        )
        is_open &= self.X.shape[1] == 1 and len(self) <= LONGEST_SERIES
        return is_open or self.method == "markov"

    @property
    def is_series(self) -> bool:
        """Whether it may have seasons."""
        return self.has_state_space and (self.is_in_order or bool(self.periods))

    @property
    def has_chain(self) -> bool:
        """Whether its faults may last."""
        return self.is_series and self.is_in_order and self.likelihood == "mixture"

    def first_kernel(self, lengths: Array) -> Kernel:
        """For inducing points, with these length scales unless the user has fixed them."""
        if self.given_kernel:
            return self.given_kernel.with_lengths(lengths)
        lengths = lengths if self.length_scales is None else self.length_scales
        return Kernel(self.kernel or "rbf", 1.0, lengths)

    def rows(self, index: Index | None = None, scaling: Scaling | None = None) -> Rows:
        """A scaled copy of some rows, by default all."""
        index = np.arange(len(self)) if index is None else index
        extras = (None if one is None else one[index] for one in (self.y_err, self.censored))
        rows = Rows.of(scaling or self.scaling, self.X[index], self.y[index], *extras)
        rows = replace(rows, index=index)
        return rows if self.verdicts is None else rows.with_verdicts(self.verdicts[index])

    def random_rows(self, count: int) -> Rows:
        """At most `count` rows, sorted."""
        return self.rows(self.rng.choice(len(self), min(count, len(self)), replace=False)).sorted()

    def tolerance(self, size: int) -> float:
        """The gain in the ELBO of `size` rows below which an iteration is the last."""
        return max(0.02, 1e-4 * size) if self.tol is None else self.tol
