"""method="paper": one initialisation, then the paper's updates and nothing else."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from inlier_solvers.gp.answer import leave_one_out_score
from inlier_solvers.gp.backends.inducing import Inducing
from inlier_solvers.gp.hyperparameters import update_kernel
from inlier_solvers.gp.inference import State, climb
from inlier_solvers.gp.kernels import Kernel
from inlier_solvers.gp.likelihoods import FAMILIES, Likelihood
from inlier_solvers.gp.problem import Problem, Rows
from inlier_solvers.gp.snapshot import Ending, Snapshot, last_phase, narrate, unsorted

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
    yield paper_answer(problem, *max(fits, key=lambda fit: fit[0].elbo))


def climb_paper(
    problem: Problem, state: State, phase: str, start: int
) -> Generator[Snapshot, None, tuple[State, bool]]:
    tolerance, is_fixed = problem.tolerance(len(state.rows)), problem.length_scales is not None
    kernel_step = partial(update_kernel, fixed_lengths=is_fixed, tolerance=tolerance)
    return narrate(problem, climb(state, kernel_step, tolerance, problem.max_iter), phase, start)


def paper_answer(problem: Problem, state: State, start: int, converged: bool) -> Snapshot:
    snapshot = Snapshot.of(problem, state, last_phase(converged), start=start, converged=converged)
    score = unsorted(state.rows, leave_one_out_score(state))
    return replace(snapshot, outlier_score=score, ending=Ending.of(state, state))


def initialise(problem: Problem, rows: Rows, length: float, noise: float) -> State:
    """Every reading is an inlier by half, and the inducing inputs are spread over the data."""
    size, inputs = rows.X.shape
    lengths = problem.length_scales
    lengths = np.full(inputs, length * inputs**0.5) if lengths is None else lengths
    count = problem.n_inducing or INDUCING_PER_INPUT * min(inputs, 5)
    kernel = Kernel(problem.kernel or "rbf", 1.0, lengths)
    backend = Inducing.chosen(kernel, rows.X, np.ones(size), count, count)
    likelihood = Likelihood.initial(problem, rows, noise, FAMILIES[problem.likelihood])
    q3 = likelihood.assign(rows, np.full(size, noise), probability=np.full(size, 0.5))
    return State.solved(rows, backend, likelihood.update_share(q3), q3)
