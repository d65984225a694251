"""Our search around the paper's loop: several starts, then other priors. The ELBO decides all.

tests/benchmarks/gp_ablation.py measures what each entry of the three tables below buys.
"""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from scipy.stats import rankdata

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends.inducing import Inducing
from inlier_solvers.gp.backends.state_space import StateSpace
from inlier_solvers.gp.hyperparameters import update_kernel
from inlier_solvers.gp.inference import State, Step, Update, climb, update_curve
from inlier_solvers.gp.likelihoods import REAL_FAMILIES
from inlier_solvers.gp.problem import Problem, Rows
from inlier_solvers.gp.scaling import Scaling
from inlier_solvers.gp.search import models, moves, starts
from inlier_solvers.gp.search.regimes import Regimes, find_regimes
from inlier_solvers.gp.search.spikes import FEWEST_READINGS
from inlier_solvers.gp.snapshot import Snapshot, narrate

STARTS = {
    "trusting": "trusting every point",
    "tracking": "following the likeliest track",
    "annealing": "narrowing the noise band",
    "agreeing": "trusting points that agree with their neighbours",
    "switching": "finding faults, steps and lively stretches",
}
MOVES: dict[str, Callable[..., State]] = {
    "flips": moves.flip_indicators,
    "ends": moves.move_ends,
    "varying noise": moves.vary_noise,
    "family": moves.change_family,
    "outputs": moves.rescale_outputs,
}
MODELS = {
    "smoother steps": models.smoother_steps,
    "shorter lengths": models.shorter_lengths,
    "thin stretches": models.thin_stretches,
    "more inducing": models.more_inducing,
    "seasons": models.seasons,
    "kernels": models.other_kernels,
    "no season": models.no_season,
}

_SEARCH_ITERATIONS = 30
_PATIENCE = 8  # iterations in which a climb must be able to catch up, at its present pace


class Search:
    """Searches on `rows`, and leaves the winner in `best`, with its number in `start`.

    `series` holds all the rows in order, if the state-space back end may be used. A series that
    `is_rough` is too much for inducing points, and gets the switching start alone.
    """

    best: State

    def __init__(
        self, problem: Problem, rows: Rows, series: Rows | None = None, is_rough: bool = False
    ) -> None:
        self.problem, self.rows, self.series, self.is_rough = problem, rows, series, is_rough
        self.start = self.count = 0
        self.converged = self.switched = False

    def run(self) -> Iterator[Snapshot]:
        for name, states in self._starts():
            state = None
            for state in states:
                phase = f"{self._label}: {STARTS[name]}"
                yield Snapshot.of(self.problem, state, phase, start=self.count, searching=True)
            if state is not None:
                yield from self._compete(self._prepared(state), "climbing the ELBO")
                self.switched = name == "switching" and self.start == self.count - 1
        for proposals in MODELS.values():
            for doing, state in proposals(self):
                yield from self._compete(state, f"trying {doing}")
        yield from self.finish(self.best, "Refining the best start")

    def finish(
        self,
        state: State,
        phase: str,
        tune: bool = True,
        max_iter: int | None = None,
        with_moves: bool = True,
    ) -> Iterator[Snapshot]:
        """The last climb. Without `tune`, the kernel and the model are left as they are."""
        tolerance = self.problem.tolerance(len(state.rows))
        kernel_step = partial(self.update_kernel, tolerance=tolerance) if tune else lambda one: one
        steps = climb(
            state,
            kernel_step,
            tolerance,
            max_iter or self.problem.max_iter,
            self._moves(state, tune, is_last=True) if with_moves else [],
        )
        self.best, self.converged = yield from narrate(self.problem, steps, phase, self.start)

    def carried_to(self, rows: Rows) -> State:
        """The best fit's prior and likelihood on other rows, with first responsibilities."""
        best = self.best
        backend, likelihood = best.backend, best.likelihood
        has_regimes = isinstance(backend, StateSpace) and self.switched
        rows = replace(self.regimes.rows if has_regimes else rows, scaling=best.rows.scaling)
        rows = rows.with_support(*best.rows.support)
        if has_regimes:  # the curve knows nothing of the rows between its blocks
            x, trusted = rows.X[:, 0], self.regimes.trusted
            rows = replace(rows, level=np.interp(x, x[trusted], rows.Y[trusted, 0]))
            q3 = likelihood.assign(
                rows, likelihood.variance(rows), probability=trusted.astype(float)
            )
        else:
            mean, variance = best.posterior.curve.predict(rows.X)
            rows = replace(rows, level=mean[:, 0])
            q3 = likelihood.assign(rows, np.square(rows.Y - mean).mean(axis=1), variance)
        if isinstance(backend, Inducing):
            limit = min(max(backend.limit, 256), models.MOST_FEATURES // len(rows))
            if len(backend.basis.inducing) > limit:
                raise ValueError(
                    f"This curve needs {len(backend.basis.inducing)} inducing points, and with "
                    f'{len(rows):,} rows that is too much for method="batch". Use "svi" or "auto".'
                )
            backend = replace(backend, X=rows.X, limit=limit)
        elif isinstance(backend, StateSpace):
            backend = replace(backend, times=rows.X[:, 0])
        return State.solved(rows, backend, likelihood.update_share(q3), q3)

    def retuned(self, state: State) -> State:
        """The curve, the kernel and the noise at their best for these responsibilities."""
        state, tolerance = update_curve(state), 5 * self.problem.tolerance(len(state.rows))
        for _ in range(10):
            before, state = state.elbo, self.update_kernel(state, tolerance)
            if state.elbo - before < tolerance:
                break
        return state

    def update_kernel(self, state: State, tolerance: float) -> State:
        is_fixed = self.problem.length_scales is not None
        return moves.reselect_inducing(update_kernel(state, is_fixed, tolerance))

    @cached_property
    def is_series(self) -> bool:
        """Whether there is one output, and mostly one reading at each of many inputs."""
        if self.series is None or self.series.y.shape[1] > 1:
            return False
        distinct = 1 + np.count_nonzero(np.diff(self.series.X[:, 0]))
        enough = 0 if self.problem.periods else 0.8 * len(self.series)
        return bool(distinct >= max(enough, FEWEST_READINGS))

    @cached_property
    def regimes(self) -> Regimes:
        """Of the whole series. Faults do not set its scale."""
        rows = self.series
        assert rows is not None
        if not self.is_series or self.problem.likelihood != "mixture":
            return Regimes(rows, ~rows.excluded, np.empty(0), None)
        found = find_regimes(rows)
        if not found.rows.excluded.any() or self.problem.noise_variance is not None:
            return found
        good = found.rows[np.flatnonzero(~found.rows.excluded)[:: len(rows) // 20_000 + 1]]
        new = Scaling.of(good.X, good.y)
        scaling = replace(rows.scaling, y_centre=new.y_centre, y_scale=new.y_scale)
        return found._replace(rows=replace(found.rows, scaling=scaling))

    @property
    def has_structure(self) -> bool:
        """Whether neighbours along one input miss the best curve alike: its inliers, or all."""
        state = self.best
        kept, residual = state.q3.probability > 0.5, state.posterior.leave_one_out().residual[:, 0]
        scaled = residual[kept] * np.sqrt(state.weights[kept])
        ranks = rankdata(residual)
        return _is_correlated(scaled) or _is_correlated(ranks - ranks.mean(), 4)

    def trusted_series(self) -> tuple[Array, Array, Array]:
        """The times and values of the readings that seem good, and the times of all."""
        assert self.series is not None
        rows, trusted = self.best.rows, self.best.q3.probability > 0.5
        if len(rows) < len(self.series) and not self.is_scattered:
            rows, trusted = self.regimes[:2]
        return rows.X[trusted, 0], rows.Y[trusted, 0], rows.X[:, 0]

    @property
    def is_scattered(self) -> bool:
        """Among scattered outliers, the changes between readings say nothing."""
        if self.is_rough or not self.count:
            return False
        return self.best.q3.tally[1] > 0.3 * sum(self.best.q3.tally) and not self.has_structure

    @property
    def _label(self) -> str:
        return f"Restart {self.count}" if self.count else "First start"

    def _starts(self) -> Iterator[tuple[str, Iterator[State]]]:
        """Past the starts that suit the data, `n_init` adds annealing at random length scales."""
        problem, made = self.problem, 0
        for name in STARTS:
            if made != problem.n_init and (states := self._start(name)):
                made += 1
                yield name, states
        for _ in range(made, problem.n_init or 0):
            length = 10 ** problem.rng.uniform(-1.3, 0.3)
            yield "annealing", starts.annealing(problem, self.rows, length)

    def _start(self, name: str) -> Iterator[State] | None:
        """The named start, if it suits the data and the best fit so far."""
        problem, rows = self.problem, self.rows
        has_one_input = rows.X.shape[1] == 1
        if name == "switching":
            return self._switching() if self.series is not None else None
        if self.is_rough or (
            name != "trusting" and problem.likelihood == "gaussian" and name != "agreeing"
        ):
            return None
        if name == "tracking" and not (has_one_input and rows.y.shape[1] == 1):
            return None
        if name == "annealing" and has_one_input and rows.y.shape[1] == 1:
            return None
        if name == "agreeing" and has_one_input and self.count and not self.has_structure:
            return None
        return getattr(starts, name)(problem, rows)

    def _switching(self) -> Iterator[State] | None:
        if self.is_scattered:
            return None
        is_needed = not self.count or self.has_structure
        rows, _, breaks, volatility = self.regimes
        if not (is_needed or volatility or len(breaks) or rows.cost.any()):
            return None
        return starts.switching(self.problem, self.regimes.within(self.rows))

    def _prepared(self, state: State) -> State:
        """Noise that varies must be found before the widest readings are flagged."""
        if self.problem.noise == "varying":
            return moves.vary_noise(state, must_vary=True)
        return state

    def _moves(self, state: State, tune: bool = True, is_last: bool = False) -> list[Update]:
        problem, rows = self.problem, self.rows
        is_mixture, is_learnt = problem.likelihood == "mixture", problem.noise_variance is None
        is_narrow = is_mixture and state.likelihood.family not in REAL_FAMILIES
        applies = {
            "flips": is_mixture,
            "ends": is_mixture and rows.X.shape[1] == 1 and (is_narrow or is_last),
            "varying noise": tune and problem.noise != "constant" and is_learnt,
            "family": tune and is_mixture and not is_narrow,
            "outputs": tune and rows.y.shape[1] > 1 and is_learnt,
        }
        chosen = {name: move for name, move in MOVES.items() if applies[name]}
        if problem.noise == "varying" and "varying noise" in chosen:
            chosen["varying noise"] = partial(moves.vary_noise, must_vary=True)
        return list(chosen.values())

    def _compete(self, state: State, doing: str) -> Iterator[Snapshot]:
        """Climb roughly, and keep the result if it is the best so far."""
        problem, phase = self.problem, f"{self._label}: {doing}"
        tolerance = max(0.3, 1e-3 * len(state.rows))
        kernel_step = partial(self.update_kernel, tolerance=tolerance)
        most = min(problem.max_iter, _SEARCH_ITERATIONS)
        steps = climb(state, kernel_step, tolerance, most, self._moves(state))
        is_required = bool(problem.periods) and _has_seasons(state) > (
            self.count and _has_seasons(self.best)
        )
        rival = moves.score(self.best) if self.count and not is_required else -np.inf
        state = yield from narrate(problem, _while_hopeful(steps, state, rival), phase, self.count)
        if moves.score(state) > rival or not self.count:
            self.best, self.start = state, self.count
        self.count += 1


def _is_correlated(values: Array, stds: float = 2.5) -> bool:
    return bool(abs(values[1:] @ values[:-1]) * len(values) ** 0.5 > stds * (values @ values))


def _has_seasons(state: State) -> bool:
    return isinstance(state.backend, StateSpace) and state.backend.seasons is not None


def _while_hopeful(
    steps: Iterator[Step], state: State, rival: float
) -> Generator[Step, None, State]:
    """Passes steps on, until they are too slow to catch up with the ELBO `rival`."""
    iterations = 0
    for step in steps:
        yield step
        if not step.update:
            gain, state, iterations = step.state.elbo - state.elbo, step.state, iterations + 1
            if iterations > 2 and state.elbo + _PATIENCE * gain + 0.1 * len(state.rows) < rival:
                break
    return state
