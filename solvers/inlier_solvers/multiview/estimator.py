"""`MultiViewSubspace`: the public face of the multi-view solver."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from inlier_solvers.core.findings import Finding, warn_of

from . import checks, frames, settings
from .containers import Labelled
from .equations import FORMULAS
from .inference import Inference
from .inputs import Array, prepare
from .intake import Intake
from .paper import PaperFit
from .snapshot import Snapshot
from .state import State
from .warm_start import Finished

OUTPUTS = ("default", "pandas", "polars")
QUIET_SECONDS = 2  # before a terminal shows progress


class MultiViewSubspace(BaseEstimator):
    """Find the low-rank signal that several noisy views of the same samples share (NIID-MSL).

    Each view is linear in the shared factors, plus noise. In the paper (Yue et al. 2019), each
    view's noise is a mixture of Gaussians, which a hierarchical Dirichlet process lets views share.
    Skewed, counted or mostly zero features need another scale, or tails of their own. The rank,
    the scales and the noise are found from the data, and all results are in its units.

    Parameters
    ----------
    noise : "auto" chooses for each view between the paper's "hdp" and "heavy-tailed"; it means
        "hdp" under method="paper" or feature_noise="equal". The paper's baselines are one mixture
        that is "shared" by all views, a mixture "per-view", and one "gaussian" per view.
    method : "fast", or "paper" for the paper's updates alone, with the rank fixed at `max_rank`.
    max_rank : The most factors to use.
    random_state : Seeds the search for new factors.
    scale : On which the model holds: "linear", "sqrt", "log", or "degrees" or "radians" for
        angles. "auto" chooses by the evidence, and is linear for the paper's noise models. A list
        or dict gives one for each view.
    feature_noise : Whether a view's features have "equal" noise, as in the paper, or each a
        "separate" level. "auto" decides for each view; under method="paper" it means "equal".
    max_iter : The most iterations to run.
    tol : Stop when an iteration gains less than this many nats per observed entry.
    warm_start : Whether a fitted model that is given the same views, with more `verdicts`, goes on
        from where it was. With other views or settings, or a verdict withdrawn, it starts anew.
    updates : With method="paper", your own functions in place of those that are named, such as
        {"responsibilities": mine}. `inlier_solvers.multiview.equations` holds ours.

    Attributes
    ----------
    reconstruction_, reconstruction_std_ : Lists shaped like the views, in their units: the mean
        of a good reading, in missing entries too, and its posterior std.
    noise_std_ : Likewise: the std of a good reading about that mean.
    residuals_ : Likewise: each entry's noise, as `noise_components_` describes it.
    outlier_probability_ : Likewise: the chance that an entry's noise is gross, far wider than its
        usual noise. An entry is flagged above 0.5. Missing entries and bounds have 0.
    repaired_ : Likewise: the views as given, with only flagged and missing entries replaced.
    changed_cells_ : A DataFrame of the flagged entries, with their old and new values.
    sample_outlier_score_ : (samples, views): how suspect a whole sample is, in robust stds.
    warnings_ : The reasons to doubt this fit, each with a remedy. `fit` issues them. Each is a
        string that also has a `code`, a `statement`, a `remedy` and `values`.
    scale_ : Per view, the name of its scale, or "mixed" if its features differ.
    feature_scales_ : Per view (features,): the name of each feature's scale.
    noise_models_ : Per view, the value of `noise` that was used.
    noise_components_ : Per view, narrowest first, objects with `std` (in the view's units),
        `weight`, `atom` (equal in components that views share) and `gross`.
    noise_scales_ : Per view (features,): multiplies `std` for each feature. 1 under equal noise.
    factors_ : (samples, rank_), centred, strongest first. They have about unit variance, but are
        scaled by their strength, as in PCA, if a view is heavy-tailed.
    components_, means_ : Per view, the loadings (rank_, features) and the means (features,).
        On a linear scale the signal is `factors @ components_[v] + means_[v]`. On another, that
        is its tangent at the means.
    view_names_, sample_names_, feature_names_ : The labels that the views came with, or numbers.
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
        scale: str | list[str] | dict[Any, str] = "auto",
        feature_noise: str = "auto",
        max_iter: int = 500,
        tol: float = 1e-5,
        warm_start: bool = False,
        updates: Mapping[str, Callable[..., Any]] | None = None,
    ) -> None:
        self.noise = noise
        self.method = method
        self.max_rank = max_rank
        self.random_state = random_state
        self.scale = scale
        self.feature_noise = feature_noise
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.updates = updates

    def fit(
        self, views: Any, y: None = None, *, verdicts: Any = None, censored: Any = None
    ) -> "MultiViewSubspace":
        """Fit a list or dict of (samples, features) tables, or a MuData. NaN is missing.

        A table is an array, a sparse matrix, a data frame, an xarray or an AnnData. Rows are
        matched by their labels, if they have any. `verdicts` and `censored` each have a table or
        None for each view. In `verdicts`, 1 says that a cell is right, 0 that it is wrong, and NaN
        leaves it to the model. In `censored`, −1 says that the truth is below the cell's value, 1
        that it is above, and 0 that the value is exact.
        """
        _run_with_progress(self.iterate(views, verdicts=verdicts, censored=censored))
        warn_of(self.warnings_)
        return self

    def iterate(
        self, views: Any, *, updates: bool = False, verdicts: Any = None, censored: Any = None
    ) -> Iterator[Snapshot]:
        """Fit step by step: a snapshot of the start, then one per iteration.

        With `updates`, every single update gives one too. Once exhausted, the estimator is fitted.
        """
        settings.check(self)
        own = FORMULAS.checked(self.updates, self.method)
        data, paper = Labelled.of(views), self.method == "paper"
        known, sides = data.verdicts(verdicts), data.sides(censored)
        if paper:
            settings.check_for_paper(data, sides)
        scales, as_in_paper = settings.scale_names(self, data), settings.is_as_in_paper(self)
        resumed = self._resumed_intake(data, sides, known)
        intake = resumed or Intake.of(data.arrays, sides, known, scales, as_in_paper)
        readings = intake.readings(data.arrays)
        levels = "equal" if paper and self.feature_noise == "auto" else self.feature_noise
        mixture = "hdp" if self.noise in ("auto", "heavy-tailed") else self.noise
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        if paper:
            fit = PaperFit(prepare(readings, levels), mixture, self.max_rank, seed, own)
            return self._follow(fit.run(intake, self.max_iter, self.tol, updates), data, sides)
        inference = Inference(
            self._finished.resumed(readings)
            if resumed and self._finished
            else State.start(prepare(readings, levels), mixture),
            max_rank=self.max_rank,
            max_iter=self.max_iter,
            tol=self.tol,
            choose_levels=levels == "auto" and self.noise != "shared",
            seed=seed,
            updates=updates,
            intake=intake,
            allow_heavy_tails=settings.allows_heavy_tails(self),
            all_heavy_tailed=self.noise == "heavy-tailed",
            resumed=resumed is not None,
        )
        return self._follow(inference.run(), data, sides, inference)

    def transform(self, views: Any, *, censored: Any = None) -> Any:
        """The factors (samples, rank_) of any samples. Give None for a view that they lack."""
        check_is_fitted(self)
        data = self._data.like(views)
        warn_of(data.notes)
        return self._output(self._answer.transform(data.arrays, data.sides(censored)), data.samples)

    def fit_transform(
        self, views: Any, y: None = None, *, verdicts: Any = None, censored: Any = None
    ) -> Any:
        self.fit(views, verdicts=verdicts, censored=censored)
        return self._output(self.factors_.copy(), self._data.samples)

    def inverse_transform(self, factors: ArrayLike) -> list[Array]:
        """The mean views of samples with these factors."""
        check_is_fitted(self)
        factors = np.asarray(factors, dtype=float)
        if factors.ndim != 2 or factors.shape[1] != self.rank_:
            raise ValueError(f"factors has shape {factors.shape}; give (samples, {self.rank_}).")
        return self._answer.inverse_transform(factors)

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
    def noise_std_(self) -> list[Array]:
        return [self._answer.noise_std(view) for view in self._fitted_views()]

    @cached_property
    def residuals_(self) -> list[Array]:
        return [self._answer.residuals(at, self._data.arrays[at]) for at in self._fitted_views()]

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
        return frames.changed_cells(self, self._data, self._answer)

    @cached_property
    def sample_outlier_score_(self) -> Array:
        check_is_fitted(self)
        return self._answer.sample_outlier_score

    @cached_property
    def warnings_(self) -> list[Finding]:
        check_is_fitted(self)
        cap = None if self.method == "paper" else self.max_rank
        return checks.findings(self._answer, self._data, cap)

    def _fitted_views(self) -> range:
        check_is_fitted(self)
        return range(len(self.means_))

    def _resumed_intake(
        self, data: Labelled, sides: list[Array | None], verdicts: list[Array | None]
    ) -> Intake | None:
        """That of the last fit, if this one can go on from there."""
        earlier = getattr(self, "_finished", None)
        if not (self.warm_start and earlier and earlier.settings == self._model_settings()):
            return None
        same = len(data.arrays) == len(self._data.arrays) and all(
            new is old or (not (new is None or old is None) and np.array_equal(new, old, True))
            for new, old in zip(data.arrays + sides, self._data.arrays + self._sides, strict=True)
        )
        return self._answer.intake.with_more_verdicts(verdicts) if same else None

    def _model_settings(self) -> dict[str, Any]:
        return {
            name: copy(getattr(self, name)) for name in (*settings.CHOICES, "max_rank", "scale")
        }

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
        self,
        snapshots: Iterator[Snapshot],
        data: Labelled,
        sides: list[Array | None],
        inference: Inference | None = None,
    ) -> Iterator[Snapshot]:
        """A warm start can go on from the state of an `inference`."""
        trace, max_iter = [], self.max_iter
        for snapshot in snapshots:
            if not snapshot.update:
                trace.append(snapshot.elbo)
                if snapshot.converged or snapshot.iteration == max_iter:
                    self._keep(snapshot, trace)
                    # A copy, or editing the views later would change `repaired_`.
                    self._data = replace(data, arrays=[array.copy() for array in data.arrays])
                    self._sides, self.view_names_ = sides, data.names
                    self.sample_names_, self.feature_names_ = data.samples, data.features
                    self._finished: Finished | None = (
                        Finished.of(inference.state, self._model_settings()) if inference else None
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
        self.feature_scales_ = [view.scales.names for view in answer.intake.views]
        self.scale_ = [view.scales.name for view in answer.intake.views]
        self.explained_variance_ratio_ = answer.factor_strengths
        self.rank_, self.n_iter_, self.converged_ = answer.rank, answer.iteration, answer.converged
        self.elbo_ = np.array(trace)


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
