"""The paper's variational EM (Lu et al., CVPR 2023): its ELBO, its updates and its loop."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from typing import NamedTuple

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends import Backend, Posterior
from inlier_solvers.gp.likelihoods import Likelihood, Responsibilities
from inlier_solvers.gp.rows import Rows
from inlier_solvers.series.faults import Faults


@dataclass(frozen=True)
class State:
    """The curve (q1), the inlier share and the noise (q2), and the indicators (q3) on some rows.

    In a series, the indicators may form a chain, whose posterior is `faults`.
    """

    rows: Rows
    backend: Backend
    likelihood: Likelihood
    q3: Responsibilities
    posterior: Posterior
    curve_cost: float  # KL(q1 ‖ prior), less the log prior of the kernel
    faults: Faults | None = None

    @classmethod
    def solved(
        cls, rows: Rows, backend: Backend, likelihood: Likelihood, q3: Responsibilities
    ) -> "State":
        """The state with the best q1 for the other factors (Eq. 14)."""
        weights = likelihood.weights(rows, q3)
        posterior = backend.condition(q3.targets, weights)
        fit = rows.y.shape[1] / 2 * float(weights @ q3.error(posterior.marginals))
        divergence = -posterior.evidence - fit
        return cls(rows, backend, likelihood, q3, posterior, divergence + backend.cost()[0])

    @cached_property
    def misfit(self) -> Array:
        return self.q3.misfit(self.posterior.marginals)

    @cached_property
    def elbo(self) -> float:
        """Eq. 11, in the user's units. Each empty end pays for its place among the rows."""
        ends = sum(map(isfinite, self.rows.support)) * self.likelihood.end_cost(self.rows)
        bound = self.likelihood.bound(self.rows, self.q3, self.misfit)
        return bound - self.likelihood.cost - self.curve_cost - ends

    @property
    def weights(self) -> Array:
        return self.likelihood.weights(self.rows, self.q3)

    @property
    def freedom(self) -> float:
        """The number of directions of f that the data determine."""
        return float(np.minimum(self.weights * self.posterior.marginals.variance, 1).sum())


def by_elbo(state: State) -> float:
    return state.elbo


def update_share(state: State) -> State:
    """q2, the Beta posterior of the inlier share (supplement, section 5.4)."""
    return replace(state, likelihood=state.likelihood.update_share(state.q3))


def update_indicators(state: State) -> State:
    """q3, each reading's inlier probability (Eq. S5)."""
    return replace(state, q3=state.likelihood.assign(state.rows, state.posterior.marginals))


def update_noise(state: State) -> State:
    """σ² (Eq. 20)."""
    likelihood = state.likelihood.update_noise(state.rows, state.q3, state.posterior.marginals)
    return replace(state, likelihood=likelihood)


def update_curve(state: State) -> State:
    """q1, from the readings weighted by their inlier probability (Eq. 14)."""
    return State.solved(state.rows, state.backend, state.likelihood, state.q3)


Update = Callable[[State], State]
CLOSED_FORM: dict[str, Update] = {
    "share": update_share,
    "indicators": update_indicators,
    "noise": update_noise,
    "curve": update_curve,
}


class Step(NamedTuple):
    """The state after the named update, or after a whole iteration if the name is empty."""

    state: State
    update: str = ""
    before: State | None = None


def climb(
    state: State,
    updates: Mapping[str, Update],
    tolerance: float,
    max_iter: int,
    moves: Sequence[Update] = (),
    may_fall: bool = False,
) -> Generator[Step, None, tuple[State, bool]]:
    """Coordinate ascent. Returns the last state, and whether it converged.

    No update can lower the ELBO. When they stall, each of `moves` proposes another state, and the
    ELBO decides. The paper has none. Under a user's updates it `may_fall`, which is no convergence.
    """
    for _ in range(max_iter):
        before = state.elbo
        for name, update in updates.items():
            earlier, state = state, update(state)
            yield Step(state, name, earlier)
        if state.elbo - before < 2 * tolerance:
            for move in moves:
                state = max(state, move(state), key=by_elbo)
        yield Step(state)
        if state.elbo - before < tolerance and not (may_fall and before - state.elbo > tolerance):
            return state, True
    return state, False
