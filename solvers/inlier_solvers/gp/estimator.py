"""`RobustGP`: the scikit-learn face of the paper's method and of ours."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data
from tqdm import tqdm

from inlier_solvers.core.arrays import Array
from inlier_solvers.core.findings import warn_of
from inlier_solvers.core.threads import on_one_thread, one_thread
from inlier_solvers.core.times import Clock, as_numbers, as_table, find_clocks
from inlier_solvers.gp import methods, warm_start
from inlier_solvers.gp.arguments import generator, make_problem
from inlier_solvers.gp.checks import check_fit
from inlier_solvers.gp.given_kernel import GivenKernel
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.results import Results
from inlier_solvers.gp.snapshot import Ending, Snapshot
from inlier_solvers.gp.training import Training, stated_bounds, stated_errors

MOST_JOINT_ROWS = 5000  # of a covariance matrix, or of draws that need one
_QUIET_SECONDS = 2


class _FullFit(NamedTuple):
    key: str
    problem: Problem
    ending: Ending


class RobustGP(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Gaussian process regression that finds the outliers as it fits (Lu et al., CVPR 2023).

    It needs no tuning, and takes data in any units.

    Parameters
    ----------
    likelihood : "mixture" (Gaussian inliers and uniform outliers), or a baseline: "gaussian",
        "student-t", "laplace" or "two-gaussians".
    method : "paper" runs the paper's updates and nothing else. The others add our search: "batch"
        or "svi" with inducing points, "markov" in state space for one input, or "auto".
    kernel : "rbf", "matern32", "matern52", or "auto" to choose by evidence. Or any scikit-learn
        kernel, for X in its own units and y standardised. Its free hyperparameters are learnt.
    n_inducing : the number of inducing inputs, or "auto" for as many as the data can use.
    batch_size : rows per SVI step, or "auto".
    random_state : seeds the choice of minibatches and subsets.
    inlier_prior : (a, b) of the Beta prior on the share of inliers.
    length_scale : fixes the length scale, in X's units: one number, or one per input.
    noise_std : fixes the inliers' noise, in y's units: one number, or one per output.
    step_decay : SVI's step t has size (t + 1) ** -step_decay, from 0 to 2; or "auto".
    cold_start : start SVI from the prior, not from a search on a subset. Meant for watching.
    noise : "constant" is the paper's model. "auto" allows for ties, heavy tails and noise that
        follows an input or the level; "varying" insists on the last.
    period : in X's units, one or several; None for no season; "auto" to find them.
    max_iter : the most iterations of one climb.
    tol : a climb ends when an iteration gains fewer nats; "auto" scales with the rows.
    n_init : the number of starts, or "auto" for those that suit the data.
    warm_start : given the same data and settings again, with `verdicts`, go on from where the last
        full fit ended. That fit must have had no verdicts, and not have been by SVI.
    scale : on which the noise is Gaussian: "linear", "sqrt", "log", "degrees" or "radians"; or
        "auto" to choose by evidence. Results are in y's units on every scale.
    valid_range : (low, high). A reading outside it is wrong, and no result leaves it.
    outliers : the density of wrong readings: "auto", or a frozen `scipy.stats` distribution in
        y's units.
    updates : with method="paper", your own functions in place of those that are named, such as
        {"noise": mine}. `inlier_solvers.gp.equations` holds ours.

    Attributes
    ----------
    inlier_probability_ : (n,), the chance that each training row is an inlier.
    outlier_score_ : (n,), the signed distance from the others' curve, in local standard deviations.
    events_ : for one input, a DataFrame of the spikes, faults, stuck stretches and steps.
    noise_std_ : the inliers' typical noise in y's units, beyond any `y_err`; float or (outputs,).
    scale_, kernel_, length_scale_, period_ : what was chosen, in the form of the arguments.
    warnings_ : the reasons to doubt this fit, each with a `code`. `fit` issues them.
    method_ : the method that gave the answer.
    converged_, n_iter_ : whether it met its stopping rule, and the length of `elbo_`.
    X_train_, y_train_ : the rows of the fit, as numbers.
    clocks_ : by column of X, how its times were turned into numbers.
    elbo_ : the trace of the ELBO of the start that won.
    """

    _clocks: dict[int, Clock]

    def __init__(
        self,
        likelihood: str = "mixture",
        method: str = "auto",
        kernel: Any = "auto",
        n_inducing: int | str = "auto",
        batch_size: int | str = "auto",
        random_state: Any = 0,
        *,
        inlier_prior: tuple[float, float] = (10.0, 1.0),
        length_scale: ArrayLike | None = None,
        noise_std: ArrayLike | None = None,
        step_decay: float | str = "auto",
        cold_start: bool = False,
        noise: str = "auto",
        period: Any = "auto",
        max_iter: int = 200,
        tol: float | str = "auto",
        n_init: int | str = "auto",
        warm_start: bool = False,
        scale: str = "auto",
        valid_range: tuple[float | None, float | None] | None = None,
        outliers: Any = "auto",
        updates: Mapping[str, Callable[..., Any]] | None = None,
    ) -> None:
        self.likelihood = likelihood
        self.method = method
        self.kernel = kernel
        self.n_inducing = n_inducing
        self.batch_size = batch_size
        self.random_state = random_state
        self.inlier_prior = inlier_prior
        self.length_scale = length_scale
        self.noise_std = noise_std
        self.step_decay = step_decay
        self.cold_start = cold_start
        self.noise = noise
        self.period = period
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.warm_start = warm_start
        self.scale = scale
        self.valid_range = valid_range
        self.outliers = outliers
        self.updates = updates

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        y_err: ArrayLike | None = None,
        verdicts: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Self:
        """Fit to X (n, d) and y (n,) or (n, outputs). `y_err` holds known standard deviations.

        In `verdicts` (n,), 1 says that a row is right, 0 that it is wrong, and NaN leaves it open.
        In `censored` (n,), −1 says that the truth is below y, 1 that it is above, and 0 that y is
        exact. Dates may come as an Index, a Series or an xarray coordinate.
        A fit that takes over two seconds shows its progress, on a terminal only.
        """
        snapshots = self.iterate(X, y, y_err, verdicts, censored)
        progress = tqdm(
            desc="Fitting", unit=" steps", delay=_QUIET_SECONDS, leave=False, disable=None
        )
        with progress, one_thread():
            for snapshot in snapshots:
                progress.set_postfix_str(snapshot.phase, refresh=False)
                progress.update()
        return self

    def iterate(
        self,
        X: ArrayLike,
        y: ArrayLike,
        y_err: ArrayLike | None = None,
        verdicts: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        *,
        updates: bool = False,
    ) -> Iterator[Snapshot]:
        """Fit step by step, yielding snapshots with `iteration`, `phase` and `elbo`.

        Exhausting it leaves the estimator fitted. `updates` adds a snapshot after each single
        update within an iteration.
        """
        # Checked on a copy, so that a refused or abandoned fit leaves an earlier one whole.
        checker, table = type(self)(**self.get_params(deep=False)), as_table(X)
        checker._clocks, settings = find_clocks(table), self.get_params(deep=False)
        data = Training.checked(*checker._checked(table, y, reset=True), y_err, censored, verdicts)
        if data.X.shape[1] == 1 and (clock := checker._clocks.get(0)):
            lengths = {name: clock.duration(settings[name]) for name in ("length_scale", "period")}
            local_time = clock.local_time(pd.DataFrame(table).iloc[:, 0])
            settings, data = settings | lengths, replace(data, clock=clock, local_time=local_time)
        if self.method not in ("paper", "svi"):
            data = data.without_copies()
        data = data.without_constants() if self.noise_std is None else data
        full = getattr(self, "_full_fit", None)
        if self.warm_start and not self.updates and full and full.key == self._key(data):
            problem = replace(full.problem, verdicts=data.verdicts, updates=updates)
            return self._run(data, problem, warm_start.refit(problem, full.ending), checker, full)
        problem = make_problem(settings, data, updates)
        return self._run(data, problem, methods.fit(problem), checker)

    def predict(self, X: ArrayLike, return_std: bool = False, return_cov: bool = False) -> Any:
        """The curve's mean at X. Also its standard deviation or its covariance, without noise."""
        if return_std and return_cov:
            raise ValueError("Ask for return_std or for return_cov, but not for both.")
        X = self._inputs(X, MOST_JOINT_ROWS if return_cov else np.inf)
        mean, spread = self._model.predict(X)
        spread = self._model.covariance(X) if return_cov else spread
        mean, spread = self._data.for_all_outputs(mean), self._data.for_all_outputs(spread, True)
        return (mean, spread) if return_std or return_cov else mean

    def sample_y(self, X: ArrayLike, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Draws of the curve, without noise: (n, n_samples), or (n, outputs, n_samples)."""
        check_scalar(n_samples, "n_samples", Integral, min_val=1)
        check_is_fitted(self)
        X = self._inputs(X, np.inf if self.method_ == "markov" else MOST_JOINT_ROWS)
        draws = self._model.sample(X, n_samples, generator(random_state))
        return np.moveaxis(self._data.for_all_outputs(draws), 0, -1)

    def predict_interval(self, X: ArrayLike, noise: bool = True) -> tuple[Array, Array]:
        """The ends of the band that holds 95% of the good readings, beyond any `y_err`.

        Without `noise`, it is the band of the curve. It is lopsided on a scale that is not linear.
        """
        X = self._inputs(X)
        low, high = map(self._data.for_all_outputs, self._model.interval(X, noise))
        return low, high

    def predict_noise_std(self, X: ArrayLike) -> Array:
        """The standard deviation of the inliers' noise at X, beyond any `y_err`; shaped like y."""
        X = self._inputs(X)
        return self._data.for_all_outputs(self._model.predict_noise_std(X), True)

    def predict_inlier_probability(
        self,
        X: ArrayLike,
        y: ArrayLike,
        y_err: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Array:
        """The chance that each new reading is an inlier, (n,)."""
        check_is_fitted(self)
        X, y = self._checked(as_table(X), y, reset=False)
        outputs = np.size(self.noise_std_)
        if y.size != len(y) * outputs:
            raise ValueError(f"y has shape {y.shape}, but the fit had {outputs} output(s) per row.")
        fitted = y.reshape(len(y), -1)[:, self._data.fitted_outputs]
        stated = stated_errors(y_err, y), stated_bounds(censored, y)
        return self._model.inlier_probability(X, fitted, *stated)

    @property
    def outlier_score_(self) -> Array:
        return self._data.for_all_rows(self._results.outlier_score)

    @property
    def events_(self) -> pd.DataFrame | None:
        return self._results.events

    @property
    def X_train_(self) -> Array:
        return self._data.for_all_rows(self._data.X)

    @property
    def y_train_(self) -> Array:
        return self._data.for_all_outputs(self._data.for_all_rows(self._data.y))

    @property
    def clocks_(self) -> dict[int, Clock]:
        return self._clocks

    def _inputs(self, X: Any, most: float = np.inf) -> Array:
        check_is_fitted(self)
        X = validate_data(self, as_numbers(as_table(X), self._clocks), reset=False)
        if len(X) > most:
            raise ValueError(f"X has {len(X):,} rows; a joint result takes at most {most:,}.")
        return X

    def _checked(self, table: Any, y: Any, reset: bool) -> tuple[Array, Array]:
        X = as_numbers(table, self._clocks)
        X, y = validate_data(self, X, y, reset=reset, multi_output=True, y_numeric=True)
        if not isinstance(y, np.ndarray) or y.dtype.kind not in "biuf":
            raise ValueError(
                f"y holds {y.dtype} in a {type(y).__name__}; give a dense array of numbers."
            )
        return X, y

    def _key(self, data: Training) -> str:
        """Of the settings and the readings."""
        settings = self.get_params(deep=False) | {
            "warm_start": None,
            "random_state": None,
            "updates": None,
        }
        arrays = [one for one in (data.X, data.y, data.y_err, data.censored) if one is not None]
        return joblib.hash((settings, [np.array(one, dtype=float, order="C") for one in arrays]))

    def _run(
        self,
        data: Training,
        problem: Problem,
        snapshots: Iterator[Snapshot],
        checker: "RobustGP",
        full: _FullFit | None = None,
    ) -> Iterator[Snapshot]:
        starts: dict[int, int] = {}
        traces: dict[int, list[float]] = {}
        iteration = 0
        for snapshot in on_one_thread(snapshots):
            start = starts.setdefault(snapshot.start, len(starts))
            yield replace(data.as_given(snapshot), iteration=iteration, start=start)
            if not snapshot.update:
                iteration += 1
                if not snapshot.searching:
                    traces.setdefault(start, []).append(snapshot.elbo)

        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update({k: v for k, v in vars(checker).items() if k.endswith("_in_")})
        self._model, self._clocks, self._data = snapshot.model, checker._clocks, data
        if full is None and snapshot.ending and problem.verdicts is None and not self.updates:
            full = _FullFit(checker._key(data), problem, snapshot.ending)
        self._full_fit = full
        self._results = Results(problem, snapshot, data.clock)
        kernel, periods = snapshot.model.curve.kernel, snapshot.model.periods
        self.scale_ = snapshot.model.scaling.scale.name
        self.kernel_ = kernel.given if isinstance(kernel, GivenKernel) else kernel.name
        self.length_scale_ = _one_or_several(kernel.length_scales * problem.scaling.x_scale)
        self.period_ = _one_or_several(periods) if len(periods) else None
        self.inlier_probability_ = data.for_all_rows(snapshot.inlier_probability)
        self.noise_std_ = data.for_all_outputs(snapshot.noise_std, True)
        self.method_ = snapshot.method
        self.converged_ = bool(snapshot.converged)
        self.elbo_ = np.array(traces.get(start, [snapshot.elbo]))
        self.n_iter_ = len(self.elbo_)
        self.warnings_ = list(check_fit(problem, snapshot))
        warn_of(self.warnings_, stacklevel=3)


def _one_or_several(values: Array) -> float | Array:
    return float(values[0]) if len(values) == 1 else values
