"""method="paper": one initialisation, then the paper's updates and nothing else."""

from collections.abc import Generator, Iterator
from functools import partial

import numpy as np

from inlier_solvers.gp.answer import answer
from inlier_solvers.gp.backends.inducing import Inducing
from inlier_solvers.gp.families import FAMILIES
from inlier_solvers.gp.hyperparameters import update_kernel
from inlier_solvers.gp.inference import CLOSED_FORM, State, Step, Update, climb
from inlier_solvers.gp.initial import first_likelihood
from inlier_solvers.gp.own_updates import with_own
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.rows import Rows
from inlier_solvers.gp.snapshot import Snapshot, narrate

INDUCING_PER_INPUT = 20


def fit_paper(problem: Problem) -> Iterator[Snapshot]:
    """With `n_init` above 1, restarts draw their length scale and σ at random."""
    rows, fits = problem.rows().sorted(), []
    for start in range(problem.n_init or 1):
        length, noise = 10 ** problem.rng.uniform([-1, -2], 0) if start else (0.5, 0.1)
        state = initialise(problem, rows, length, noise)
        phase = f"Restart {start}: the paper's updates" if start else "The paper's updates"
        state, converged = yield from climb_paper(problem, state, phase, start)
        fits.append((state, start, converged))
    yield answer(problem, *max(fits, key=lambda fit: fit[0].elbo))


def climb_paper(
    problem: Problem, state: State, phase: str, start: int
) -> Generator[Snapshot, None, tuple[State, bool]]:
    tolerance, is_fixed = problem.tolerance(len(state.rows)), problem.length_scales is not None
    kernel_step = partial(
        update_kernel, fixed_lengths=is_fixed, tolerance=tolerance, fixed_noise=True
    )
    updates: dict[str, Update] = {**CLOSED_FORM, "kernel": kernel_step}
    if problem.calculator.own:
        updates = with_own(updates, problem, state)

    def steps() -> Generator[Step, None, tuple[State, bool]]:
        yield Step(state, "start")
        may_fall = bool(problem.calculator.own)
        return (yield from climb(state, updates, tolerance, problem.max_iter, may_fall=may_fall))

    return narrate(problem, steps(), phase, start)


def initialise(problem: Problem, rows: Rows, length: float, noise: float) -> State:
    """Every reading is an inlier by half, and the inducing inputs are spread over the data."""
    size, inputs = rows.X.shape
    count = problem.n_inducing or INDUCING_PER_INPUT * min(inputs, 5)
    kernel = problem.given_kernel or problem.first_kernel(np.full(inputs, length * inputs**0.5))
    backend = Inducing.chosen(kernel, rows.X, np.ones(size), count, count)
    likelihood = first_likelihood(problem, rows, noise, FAMILIES[problem.likelihood])
    q3 = likelihood.guess(rows, np.full(size, 0.5))
    return State.solved(rows, backend, likelihood.update_share(q3), q3)
