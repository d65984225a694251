"""`MultiViewSubspace`: the public face of the multi-view solver."""

import sys
import warnings
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from . import checks, frames
from .containers import Labelled
from .inference import Inference
from .inputs import WRONG, Array, prepare
from .snapshot import Snapshot
from .state import State
from .warm_start import Finished

CHOICES = {
    "noise": ("auto", "hdp", "heavy-tailed", "shared", "per-view", "gaussian"),
    "method": ("fast", "paper"),
    "feature_noise": ("auto", "equal", "separate"),
}
LARGEST_RANK = 100
MOST_PAPER_ENTRIES = 20_000_000
OUTPUTS = ("default", "pandas", "polars")
QUIET_SECONDS = 2  # before a terminal shows progress


class MultiViewSubspace(BaseEstimator):
    """Find the low-rank signal that several noisy views of the same samples share (NIID-MSL).

    View v is `factors @ components_[v] + means_[v]` plus noise. In the paper (Yue et al. 2019),
    each view's noise is a mixture of Gaussians, which a hierarchical Dirichlet process lets views
    share. Skewed, counted or mostly zero features need a model with tails of their own instead.
    The rank and the noise are found from the data, which needs no scaling.

    Parameters
    ----------
    noise : "auto" chooses for each view between the paper's "hdp" and "heavy-tailed"; it means
        "hdp" under method="paper" or feature_noise="equal". The paper's baselines are one mixture
        that is "shared" by all views, a mixture "per-view", and one "gaussian" per view.
    method : "fast", or "paper" for the paper's updates alone, with the rank fixed at `max_rank`.
    max_rank : The most factors to use.
    random_state : Seeds the search for new factors.
    feature_noise : Whether a view's features have "equal" noise, as in the paper, or each a
        "separate" level. "auto" decides for each view; under method="paper" it means "equal".
    max_iter : The most iterations to run.
    tol : Stop when an iteration gains less than this many nats per observed entry.
    warm_start : Whether a fitted model that is given the same views, with more `verdicts`, goes on
        from where it was. With other views or settings, or a verdict withdrawn, it starts anew.

    Attributes
    ----------
    reconstruction_, reconstruction_std_ : Lists shaped like the views, in their units: the signal,
        with missing entries filled in, and its posterior std.
    outlier_probability_ : Likewise: the chance that an entry's noise is gross, far wider than its
        usual noise. An entry is flagged above 0.5. Missing entries have 0.
    repaired_ : Likewise: the views as given, with only flagged and missing entries replaced.
    changed_cells_ : A DataFrame of the flagged entries, with their old and new values.
    sample_outlier_score_ : (samples, views): how suspect a whole sample is, in robust stds.
    warnings_ : The reasons to doubt this fit, each with a remedy. `fit` issues them.
    noise_models_ : Per view, the value of `noise` that was used.
    noise_components_ : Per view, narrowest first, objects with `std` (in the view's units),
        `weight`, `atom` (equal in components that views share) and `gross`.
    noise_scales_ : Per view (features,): multiplies `std` for each feature. 1 under equal noise.
    factors_ : (samples, rank_), centred, strongest first. They have about unit variance, but are
        scaled by their strength, as in PCA, if a view is heavy-tailed.
    components_, means_ : Per view, the loadings (rank_, features) and the means (features,).
    explained_variance_ratio_ : (views, rank_): shares of a view's variance without gross errors.
    rank_, n_iter_, converged_ : The factors kept, the iterations run, and whether they sufficed.
    elbo_ : The lower bound on the log evidence, at the start and after each iteration.
    """

    def __init__(
        self,
        noise: str = "auto",
        method: str = "fast",
        max_rank: int = 30,
        random_state: int | np.random.RandomState | None = 0,
        *,
        feature_noise: str = "auto",
        max_iter: int = 500,
        tol: float = 1e-5,
        warm_start: bool = False,
    ) -> None:
        self.noise = noise
        self.method = method
        self.max_rank = max_rank
        self.random_state = random_state
        self.feature_noise = feature_noise
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start

    def fit(self, views: Any, y: None = None, *, verdicts: Any = None) -> "MultiViewSubspace":
        """Fit a list or dict of (samples, features) tables, or a MuData. NaN is missing.

        A table is an array, a sparse matrix, a DataFrame or an AnnData. Rows are matched by their
        labels, if they have any. `verdicts` has a table or None for each view, in which 1 says
        that a cell is right, 0 that it is wrong, and NaN leaves it to the model.
        """
        _run_with_progress(self.iterate(views, verdicts=verdicts))
        if not self.converged_:
            warnings.warn(
                f"The fit was still improving after {self.max_iter} iterations; raise max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        for message in self.warnings_:
            warnings.warn(message, stacklevel=2)
        return self

    def iterate(
        self, views: Any, *, updates: bool = False, verdicts: Any = None
    ) -> Iterator[Snapshot]:
        """Fit step by step: a snapshot of the start, then one per iteration.

        With `updates`, every single update gives one too. Once exhausted, the estimator is fitted.
        """
        self._check_settings()
        data, paper = Labelled.of(views), self.method == "paper"
        entries = sum(array.size for array in data.arrays)
        if paper and entries > MOST_PAPER_ENTRIES:
            raise ValueError(
                f'method="paper" takes up to {MOST_PAPER_ENTRIES:,} entries, and these views have '
                f'{entries:,}. Use method="fast".'
            )
        known = data.verdicts(verdicts)
        arrays = _without_wrong_cells(data.arrays, known)
        levels = "equal" if paper and self.feature_noise == "auto" else self.feature_noise
        mixture = "hdp" if self.noise in ("auto", "heavy-tailed") else self.noise
        earlier = self._fit_to_resume(data, known)
        inference = Inference(
            earlier.resumed(arrays, known)
            if earlier
            else State.start(prepare(arrays, levels, known), mixture, paper),
            paper=paper,
            max_rank=self.max_rank,
            max_iter=self.max_iter,
            tol=self.tol,
            choose_levels=levels == "auto" and self.noise != "shared",
            seed=check_random_state(self.random_state).randint(2**31 - 1),
            updates=updates,
            arrays=arrays if self._allows_heavy_tails() else (),
            all_heavy_tailed=self.noise == "heavy-tailed",
            resumed=earlier is not None,
        )
        return self._follow(inference, data, known)

    def transform(self, views: Any) -> Any:
        """The factors (samples, rank_) of any samples. Give None for a view that they lack."""
        check_is_fitted(self)
        data = self._data.like(views)
        for note in data.notes:
            warnings.warn(note, stacklevel=2)
        return self._output(self._answer.transform(data.arrays), data.samples)

    def fit_transform(self, views: Any, y: None = None, *, verdicts: Any = None) -> Any:
        self.fit(views, verdicts=verdicts)
        return self._output(self.factors_.copy(), self._data.samples)

    def inverse_transform(self, factors: ArrayLike) -> list[Array]:
        """The noiseless views of samples with these factors."""
        check_is_fitted(self)
        factors = np.asarray(factors, dtype=float)
        if factors.ndim != 2 or factors.shape[1] != self.rank_:
            raise ValueError(f"factors has shape {factors.shape}; give (samples, {self.rank_}).")
        return [
            factors @ loadings + means
            for loadings, means in zip(self.components_, self.means_, strict=True)
        ]

    def to_frames(self) -> dict[str, Any]:
        """The results as DataFrames with the user's labels, by their attributes' names less "_".

        A result that has a table for each view is a dict of them, by the view's name or position.
        """
        check_is_fitted(self)
        return frames.all_results(self, self._data)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the factors."""
        check_is_fitted(self)
        return np.array([f"factor_{number + 1}" for number in range(self.rank_)], dtype=object)

    # scikit-learn's mixin would rename the argument `views`, and lose a list's row labels.
    def set_output(self, *, transform: str | None = None) -> "MultiViewSubspace":
        """Have `transform` and `fit_transform` give "pandas" or "polars" frames, or "default"."""
        if transform not in (None, *OUTPUTS):
            raise ValueError(f"transform is {transform!r}; choose from {OUTPUTS}.")
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # `clone` copies this name
        return self

    # These take time or are as large as the data, so each is made when it is first read.
    @cached_property
    def reconstruction_(self) -> list[Array]:
        return [self._answer.reconstruction(view) for view in self._fitted_views()]

    @cached_property
    def reconstruction_std_(self) -> list[Array]:
        return [self._answer.reconstruction_std(view) for view in self._fitted_views()]

    @cached_property
    def outlier_probability_(self) -> list[Array]:
        return [self._answer.outlier_probability(view) for view in self._fitted_views()]

    @cached_property
    def repaired_(self) -> list[Array]:
        repaired = [self._answer.reconstruction(view) for view in self._fitted_views()]
        for new, old, gross in zip(
            repaired, self._data.arrays, self.outlier_probability_, strict=True
        ):
            np.copyto(new, old, where=(gross <= 0.5) & ~np.isnan(old))
        return repaired

    @cached_property
    def changed_cells_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return frames.changed_cells(self, self._data, self._verdicts)

    @cached_property
    def sample_outlier_score_(self) -> Array:
        check_is_fitted(self)
        return self._answer.sample_outlier_score

    @cached_property
    def warnings_(self) -> list[str]:
        check_is_fitted(self)
        data = replace(self._data, arrays=_without_wrong_cells(self._data.arrays, self._verdicts))
        cap = None if self.method == "paper" else self.max_rank
        return checks.findings(self._answer, data, cap)

    def _fitted_views(self) -> range:
        check_is_fitted(self)
        return range(len(self.means_))

    def _fit_to_resume(self, data: Labelled, verdicts: list[Array | None]) -> Finished | None:
        earlier = getattr(self, "_finished", None)
        if not (self.warm_start and earlier and earlier.settings == self._model_settings()):
            return None
        same = len(data.arrays) == len(self._data.arrays) and all(
            np.array_equal(new, old, equal_nan=True)
            for new, old in zip(data.arrays, self._data.arrays, strict=True)
        )
        return earlier if same and earlier.is_kept_by(verdicts) else None

    def _model_settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*CHOICES, "max_rank")}

    def _allows_heavy_tails(self) -> bool:
        as_in_paper = self.method == "paper" or self.feature_noise == "equal"
        return self.noise in ("auto", "heavy-tailed") and not as_in_paper

    def _output(self, factors: Array, samples: pd.Index) -> Any:
        default = {"transform": get_config()["transform_output"]}
        output = getattr(self, "_sklearn_output_config", default)["transform"]
        if output == "polars":
            import polars

            return polars.DataFrame(factors, list(self.get_feature_names_out()), orient="row")
        if output == "pandas":
            return pd.DataFrame(factors, samples, self.get_feature_names_out())
        return factors

    def _follow(
        self, inference: Inference, data: Labelled, verdicts: list[Array | None]
    ) -> Iterator[Snapshot]:
        trace = []
        for snapshot in inference.run():
            if not snapshot.update:
                trace.append(snapshot.elbo)
                if snapshot.converged or snapshot.iteration == inference.max_iter:
                    self._keep(snapshot, trace)
                    # A copy, or editing the views later would change `repaired_`.
                    self._data = replace(data, arrays=[array.copy() for array in data.arrays])
                    self._verdicts = verdicts
                    # The paper's noise holds a row for every entry, so it is not kept.
                    self._finished = (
                        None
                        if inference.paper
                        else Finished.of(inference.state, self._model_settings())
                    )
            yield snapshot
            del snapshot  # or its posterior stays in memory through the next iteration

    def _keep(self, answer: Snapshot, trace: list[float]) -> None:
        for name, member in vars(MultiViewSubspace).items():
            if isinstance(member, cached_property):
                self.__dict__.pop(name, None)
        self._answer = answer
        self.factors_, self.components_, self.means_ = answer.factors, answer.loadings, answer.means
        self.noise_components_, self.noise_scales_ = answer.noise_components, answer.noise_scales
        self.noise_models_ = answer.noise_models
        self.explained_variance_ratio_ = answer.factor_strengths
        self.rank_, self.n_iter_, self.converged_ = answer.rank, answer.iteration, answer.converged
        self.elbo_ = np.array(trace)

    def _check_settings(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} is {getattr(self, name)!r}; choose from {choices}.")
        if self.noise == "heavy-tailed" and not self._allows_heavy_tails():
            raise ValueError(
                'noise is "heavy-tailed", which gives each feature a level of its own and is not '
                'in the paper. Leave out method="paper" and feature_noise="equal".'
            )
        if not isinstance(self.max_rank, Integral) or not 0 <= self.max_rank <= LARGEST_RANK:
            raise ValueError(
                f"max_rank is {self.max_rank!r}; give a whole number from 0 to {LARGEST_RANK}."
            )
        if not isinstance(self.max_iter, Integral) or self.max_iter < 1:
            raise ValueError(f"max_iter is {self.max_iter!r}; give a whole number of 1 or more.")
        if not isinstance(self.tol, Real) or not self.tol >= 0:
            raise ValueError(f"tol is {self.tol!r}; give a number of 0 or more.")


def _without_wrong_cells(arrays: list[Array], verdicts: list[Array | None]) -> list[Array]:
    return [
        array if known is None else np.where(known == WRONG, np.nan, array)
        for array, known in zip(arrays, verdicts, strict=True)
    ]


def _run_with_progress(snapshots: Iterator[Snapshot]) -> None:
    """Finish a fit, and show on a terminal what a long one is doing."""
    if not (sys.stderr and sys.stderr.isatty()):
        deque(snapshots, maxlen=0)
        return
    from tqdm import tqdm

    layout = "Fitting for {elapsed}{postfix}"
    with tqdm(bar_format=layout, delay=QUIET_SECONDS, miniters=1, leave=False) as line:
        for snapshot in snapshots:
            status = f"iteration {snapshot.iteration}, rank {snapshot.rank}: {snapshot.phase}"
            line.set_postfix_str(status, refresh=False)
            line.update()
            del snapshot
