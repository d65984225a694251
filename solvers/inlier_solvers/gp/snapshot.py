"""What every method yields: the state of a fit, in the user's units."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from inlier_solvers.core.arrays import Array, Codes, Index
from inlier_solvers.core.formulas import Calculation
from inlier_solvers.gp.backends import Backend, Marginals
from inlier_solvers.gp.backends.features import SparseCurve
from inlier_solvers.gp.backends.state_space import StateSpaceCurve
from inlier_solvers.gp.equations import FORMULAS
from inlier_solvers.gp.inference import State, Step
from inlier_solvers.gp.likelihoods import Likelihood
from inlier_solvers.gp.model import Model
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.rows import ORDINARY, SPIKE, Rows
from inlier_solvers.gp.symbols import InSymbols, elbo_terms
from inlier_solvers.series.faults import Transitions

Result = TypeVar("Result")


@dataclass(frozen=True)
class Ending:
    """What a warm start needs of the last state. A chain has `transitions`."""

    rows: Rows
    backend: Backend
    likelihood: Likelihood
    probability: Array
    marginals: Marginals
    transitions: Transitions | None

    @classmethod
    def of(cls, state: State) -> "Ending":
        backend = state.backend.with_parameters(state.backend.parameters)  # without its features
        rows = replace(state.rows)  # without what it has cached
        fit = state.likelihood, state.q3.probability, state.posterior.marginals
        return cls(rows, backend, *fit, state.faults.transitions if state.faults else None)


@dataclass(frozen=True)
class Snapshot:
    """One moment of a fit. `iteration`, `phase` and `elbo` are public.

    So are the name of a single `update`, its `calculations` and `elbo_terms`. The rest is internal.
    """

    phase: str
    elbo: float
    model: Model
    inlier_probability: Array  # of all rows, or of those in `batch`
    regime: Codes  # of the same rows; see `rows.ORDINARY`
    method: str
    iteration: int = 0  # the estimator counts these
    start: int = 0  # changes at each restart, and returns to the winner's at the end
    update: str = ""  # "curve", "share", "indicators", "noise", "kernel"; "" is a whole iteration
    searching: bool = False  # a warm-up step, which may lower the ELBO and is not in `elbo_`
    converged: bool = False  # read from the last snapshot only
    outlier_score: Array | None = None  # in the last snapshot, unless it is left to `Model`
    ending: Ending | None = None  # in the last snapshot, except by SVI
    open_end: float = 0.0  # the chance of a fault, if a series ends in one or else after a step
    batch: Index | None = None
    step_size: float | None = None
    points_seen: int | None = None
    elbo_terms: Mapping[str, float] = field(default_factory=dict)  # after a single update
    terms_before: Mapping[str, float] = field(default_factory=dict)
    calculations: tuple[Calculation, ...] = ()  # where the paper's equations describe the model
    places: Array | None = None  # (n, 2): x and y of the readings in those

    @classmethod
    def of(cls, problem: Problem, state: State, phase: str, **details: Any) -> "Snapshot":
        """A fit to a subset is a warm-up, and its ELBO is scaled up to all the rows."""
        rows, likelihood, curve = state.rows, state.likelihood, state.posterior.curve
        flat = problem.y.ndim == 1
        model = Model(curve, likelihood, rows.scaling, flat, rows.support, rows.scaling.valid_range)
        details["open_end"] = state.faults.open_end if state.faults else 0.0
        probability, regime = np.where(rows.confirmed, 1.0, state.q3.probability), rows.regime
        if len(rows) == len(problem):
            probability, regime = unsorted(rows, probability), unsorted(rows, regime)
        else:
            phase = f"On {len(rows):,} of the points. {phase}"
            details |= {"searching": True, "batch": rows.index}
        method = "markov" if isinstance(curve, StateSpaceCurve) else "batch"
        if problem.method in ("paper", "svi"):
            method = problem.method
        elbo = state.elbo * (len(problem) / len(rows))
        return cls(phase, elbo, model, probability, regime, method, **details)

    @property
    def noise_std(self) -> float | Array:
        return self.model.noise_std

    @property
    def inducing_inputs(self) -> Array:
        """(m, d); empty for the state-space back end."""
        curve, scaling = self.model.curve, self.model.scaling
        if isinstance(curve, SparseCurve):
            return scaling.x_centre + curve.basis.inducing * scaling.x_scale
        return np.empty((0, len(scaling.x_scale)))

    @property
    def beta(self) -> tuple[float, float] | None:
        """(a, b) of q2, with excluded rows as outliers; None for a baseline with no share."""
        likelihood = self.model.likelihood
        if not likelihood.family.outliers:
            return None
        excluded = np.mean((self.regime != ORDINARY) & (self.regime != SPIKE))
        judged = np.sum(likelihood.tally)
        return likelihood.beta[0], likelihood.beta[1] + judged * excluded / max(1 - excluded, 1e-9)


def unsorted(rows: Rows, values: NDArray) -> NDArray:
    """One value for each row, back in the user's order."""
    result = np.empty_like(values)
    result[rows.index] = values
    return result


def last_phase(converged: bool) -> str:
    return "Converged" if converged else "Stopped before converging"


def narrate(
    problem: Problem, steps: Generator[Step, None, Result], phase: str, start: int, **details: Any
) -> Generator[Snapshot, None, Result]:
    """Turns steps into snapshots, and passes on their result."""
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            return end.value
        own = tuple(one for one in problem.calculator.take() if one.name == step.update)
        if not step.update:
            yield Snapshot.of(problem, step.state, phase, start=start, **details)
        elif problem.updates:
            worked = _worked_out(step, own, len(problem) / len(step.state.rows))
            yield Snapshot.of(problem, step.state, phase, start=start, **worked, **details)


def _worked_out(step: Step, own: tuple[Calculation, ...], scale: float) -> dict[str, Any]:
    """The fields of a single update's snapshot. `own` is what the user's function has done."""
    state, name, before = step
    fields: dict[str, Any] = {"update": name}
    for key, one in (("elbo_terms", state), ("terms_before", before)):
        fields[key] = (
            {term: scale * value for term, value in elbo_terms(one).items()} if one else {}
        )
    if before and name in FORMULAS and InSymbols.covers(before) and InSymbols.covers(state):
        symbols, is_closed_form = InSymbols(before), FORMULAS[name].is_unique
        fields["calculations"] = (
            own if own and is_closed_form else (symbols.calculation(name, state),)
        )
        fields["places"] = symbols.readings.places
    return fields
