"""Our search around the paper's loop: several starts, then other models. The ELBO decides all.

tests/benchmarks/gp_ablation.py measures what each entry of the three tables below buys.
"""

from collections.abc import Generator, Iterator
from functools import partial

import numpy as np

from inlier_solvers.gp.chain import update_kernel_and_chain
from inlier_solvers.gp.hyperparameters import reselect_inducing, update_kernel
from inlier_solvers.gp.inference import CLOSED_FORM, State, Step, climb
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.rows import Rows
from inlier_solvers.gp.search import models, moves, starts
from inlier_solvers.gp.snapshot import Snapshot, narrate

STARTS = {
    "trusting every point": starts.trusting,
    "following the likeliest track": starts.tracking,
    "narrowing the noise band": starts.annealing,
    "trusting points that agree with their neighbours": starts.agreeing,
    "following another track through runs of flags": starts.retracking,
    "following a narrow peak through a run of flags": starts.peaking,
    "finding faults, steps and lively stretches": starts.switching,
    "finding narrow peaks on a smooth curve": starts.smoothly_switching,
}
MOVES = {
    "flips": moves.flip_indicators,
    "ends": moves.move_ends,
    "varying noise": moves.vary_noise,
    "wide outliers": moves.widen_outliers,
    "outputs": moves.rescale_outputs,
}
MODELS = {
    "scales": models.other_scales,
    "shorter lengths": models.shorter_lengths,
    "more inducing": models.more_inducing,
    "kernels": models.other_kernels,
    "seasons": models.seasons,
}

_SEARCH_ITERATIONS = 30
_PATIENCE = 8  # iterations in which a climb must be able to catch up, at its present pace


class Search:
    """Searches on `rows`, and leaves the winner in `best`, with its number in `start`.

    `series` holds all the rows in order, if they are a series. One that `is_rough` is too much for
    inducing points, and gets the switching start alone.
    """

    best: State
    whole: State | None = None  # a fit without seasons, carried to the whole series

    def __init__(
        self, problem: Problem, rows: Rows, series: Rows | None = None, is_rough: bool = False
    ) -> None:
        self.problem, self.rows, self.series, self.is_rough = problem, rows, series, is_rough
        self.start = self.count = 0
        self.converged = False

    def run(self) -> Iterator[Snapshot]:
        for doing, start in STARTS.items():
            if self.count != self.problem.n_init and (
                start is starts.switching or not self.is_rough
            ):
                yield from self._try(doing, start)
        while self.count < (self.problem.n_init or 0):
            yield from self._try("narrowing the noise band", starts.at_random)
        for proposals in MODELS.values():
            for doing, state in proposals(self):
                yield from self.compete(state, f"trying {doing}")
        yield from self.finish(self.best, "Refining the best start")

    def compete(self, state: State, doing: str) -> Iterator[Snapshot]:
        """Climb roughly, and keep the result if it is the best so far."""
        problem, phase = self.problem, f"{self._label}: {doing}"
        most = min(problem.max_iter, _SEARCH_ITERATIONS)
        if not self.count and starts.is_swamped(problem, state):
            most = 1
        steps = self._climb(state, max(0.3, 1e-3 * len(state.rows)), most)
        rival = moves.settled_elbo(self.best) if self.count else -np.inf
        if self.count and problem.periods and models.seasons_of(state):
            rival = rival if models.seasons_of(self.best) else -np.inf  # the user has said so
        state = yield from narrate(problem, _while_hopeful(steps, state, rival), phase, self.count)
        if moves.settled_elbo(state) > rival or not self.count:
            self.best, self.start = state, self.count
        self.count += 1

    def finish(
        self, state: State, phase: str, tune: bool = True, max_iter: int | None = None
    ) -> Iterator[Snapshot]:
        """The last climb. Without `tune`, the kernel and the model are left as they are."""
        tolerance = self.problem.tolerance(len(state.rows))
        if state.faults:  # the beam's evidence for a long series is too rough for a fine climb
            tolerance *= float(np.clip((len(state.rows) / 400) ** 2, 1, 10))
        steps = self._climb(state, tolerance, max_iter or self.problem.max_iter, tune)
        self.best, self.converged = yield from narrate(self.problem, steps, phase, self.start)

    @property
    def _label(self) -> str:
        return f"Restart {self.count}" if self.count else "First start"

    def _try(self, doing: str, start: starts.Start) -> Iterator[Snapshot]:
        state, phase = None, f"{self._label}: {doing}"
        for state in start(self.problem, self.rows, self.best if self.count else None):
            yield Snapshot.of(self.problem, state, phase, start=self.count, searching=True)
        if state is not None:
            if self.problem.noise == "varying" and not state.faults:
                state = moves.vary_noise(self.problem, state)  # before the widest are flagged
            yield from self.compete(state, "climbing the ELBO")

    def _climb(
        self, state: State, tolerance: float, max_iter: int, tune: bool = True
    ) -> Generator[Step, None, tuple[State, bool]]:
        def kernel_step(state: State) -> State:
            is_fixed = self.problem.length_scales is not None
            return reselect_inducing(update_kernel(state, is_fixed, tolerance)) if tune else state

        if state.faults:
            update = partial(update_kernel_and_chain, update_kernel=kernel_step)
            return climb(state, {"kernel": update}, tolerance, max_iter)
        chosen = [
            partial(move, self.problem) for name, move in MOVES.items() if tune or name == "flips"
        ]
        return climb(state, {**CLOSED_FORM, "kernel": kernel_step}, tolerance, max_iter, chosen)


def _while_hopeful(
    steps: Iterator[Step], state: State, rival: float
) -> Generator[Step, None, State]:
    """Passes steps on, until they are too slow to catch up with the ELBO `rival`."""
    iterations = 0
    for step in steps:
        yield step
        if not step.update:
            gain, state, iterations = step.state.elbo - state.elbo, step.state, iterations + 1
            if (
                state.faults
            ):  # whose iterations are few and long, and which has no moves to hope for
                if state.elbo + 3 * gain < rival:
                    break
            elif iterations > 2 and state.elbo + _PATIENCE * gain + 0.1 * len(state.rows) < rival:
                break
    return state
