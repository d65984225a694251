"""Runs SVI: its start, its minibatches and step sizes, and when it stops."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from math import gcd
from typing import Any

import numpy as np

from inlier_solvers.core.arrays import Array, Index
from inlier_solvers.gp.answer import site_precision, widened
from inlier_solvers.gp.backends.features import Basis, SparseCurve
from inlier_solvers.gp.backends.inducing import Inducing
from inlier_solvers.gp.carrying import carried_to
from inlier_solvers.gp.families import FAMILIES
from inlier_solvers.gp.inference import State
from inlier_solvers.gp.initial import begin
from inlier_solvers.gp.model import Model
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.search import Search
from inlier_solvers.gp.snapshot import Snapshot, last_phase
from inlier_solvers.gp.svi import Judged, Running
from inlier_solvers.gp.svi_working import svi_steps

SEARCH_ROWS = 2000
_KERNEL_ROWS = 10_000
_MOST_STEPS = 1024
_MOST_PASSES = 10
_CHUNK_ROWS = 4096
_OWN_START = -1  # the starts of the search count from 0


def minibatches(size: int, batch_size: int, rng: np.random.Generator) -> Iterator[Index]:
    """Row indices without end; each pass meets every row once.

    Striding by the golden section spreads every batch evenly over the file, so sorted input does no
    harm, and no permutation of n numbers is held.
    """
    stride = round(size * 0.6180339887498949)
    while gcd(stride, size) != 1:
        stride += 1
    offsets, first = np.arange(batch_size) * stride % size, int(rng.integers(size))
    while True:
        yield np.sort((first + offsets) % size)
        first = (first + batch_size * stride) % size


class StochasticFit:
    running: Running

    def __init__(self, problem: Problem) -> None:
        self.problem, self.scaling, size = problem, problem.scaling, len(problem)
        self.batch_size = min(problem.batch_size or int(np.clip(size // 16, 128, 2048)), size)
        self.batches = minibatches(size, self.batch_size, problem.rng)
        self.steps = self.points_seen = 0

    def from_search(self, search: Search) -> Iterator[Snapshot]:
        """Take the curve, the kernel and the noise's shape from the batch method on a subset."""
        self.points_seen, self.scaling = len(search.rows), search.best.rows.scaling
        if len(search.rows) < len(self.problem):
            state = carried_to(search.best, self.problem.random_rows(_KERNEL_ROWS))
            self.points_seen += len(state.rows)
            for snapshot in search.finish(state, "Tuning the kernel", max_iter=8):
                yield replace(snapshot, method="svi", points_seen=self.points_seen, searching=True)
        state = search.best
        self.running = Running.of(len(self.problem), self._basis_for_all(state), state)
        yield from self._settle(min(len(state.rows), SEARCH_ROWS) / self.batch_size)

    def from_cold(self) -> Iterator[Snapshot]:
        """The paper's model from its prior: narrow the noise band, then tune the kernel once."""
        problem = replace(self.problem, noise="constant")
        self.scaling = replace(self.scaling, recording=None)
        rows = problem.random_rows(SEARCH_ROWS).with_scaling(self.scaling)
        family, half = FAMILIES[problem.likelihood], np.full(len(rows), 0.5)
        prior = begin(problem, rows, half, 0.03, family, (0.3,)).backend
        assert isinstance(prior, Inducing)
        basis = prior.basis
        batch = problem.rows(next(self.batches), self.scaling)
        first = begin(problem, batch, np.full(len(batch), 0.5), 1.0, family, (0.3,))
        self.running = Running.of(len(problem), basis, first)
        self.points_seen = len(batch)
        judged = self.running.judged(batch)._replace(q3=first.q3)
        yield self._snapshot(judged, "First minibatch: every point is trusted by half", 1.0)

        steady = float(np.clip(self.batch_size / 400, 0.05, 0.6))
        for cap in np.geomspace(1, 0.01, round(18 / steady)):
            likelihood = self.running.likelihood
            narrowed = likelihood.noise.scaled(min(cap / likelihood.noise.typical, 1))
            self.running = replace(self.running, likelihood=replace(likelihood, noise=narrowed))
            yield from self._step(steady, "Narrowing the noise band, a minibatch at a time")

        judged, search = self.running.judged(rows), Search(problem, rows)
        likelihood = self.running.likelihood.update_share(judged.q3)
        backend = Inducing(basis, rows.X, problem.n_inducing or 256)
        for _ in search.finish(State.solved(rows, backend, likelihood, judged.q3), "", max_iter=8):
            pass
        self.running = self.running.rebased(self._basis_for_all(search.best), rows.X)
        self.running = replace(self.running, support=search.best.rows.support)
        yield from self._settle(3 / steady - 3)

    def _settle(self, head_start: float) -> Iterator[Snapshot]:
        """`head_start` is what the start is worth, in minibatches."""
        settled = yield from self._step_until_settled(head_start)
        yield from self._finish(settled)

    def _step_until_settled(self, head_start: float) -> Generator[Snapshot, None, bool]:
        """Stop when doubling the number of steps has hardly moved the fit."""
        earlier = self.running
        for count in range(1, _MOST_STEPS + 1):
            size = 3 / (count + 2 + head_start)
            yield from self._step(min(size, 1.0), "Natural-gradient step on a minibatch")
            if count & (count - 1) == 0:
                in_stds, in_noise = self.running.distance(earlier)
                if count >= 32 and (in_stds < 0.1 or in_noise < 0.03**2):
                    return True
                earlier = self.running
        return False

    def _finish(self, settled: bool) -> Iterator[Snapshot]:
        """Judge every row. Such a pass also gives the exact sums, free of minibatch noise.

        The automatic schedule takes them. A schedule set by hand is left to show what it does.
        """
        size = len(self.problem)
        probability, regime = np.empty(size), np.empty(size, dtype=np.int8)
        for passes in range(1, _MOST_PASSES + 1):
            exact, elbo, site_gram = self._pass(probability, regime)
            self.points_seen += size
            in_stds, in_noise = self.running.distance(exact)
            if self.problem.step_decay is not None:
                converged = settled and (in_stds < 1 or in_noise < 0.03**2)
                break
            converged = in_stds < 0.02 or in_noise < 0.001**2
            if converged or passes == _MOST_PASSES:
                break
            self.running = exact
            phase = "A step of size 1 on all the points removes the minibatch noise"
            yield replace(self._snapshot(self._next_batch(), phase, 1.0), elbo=elbo)
        some = slice(None, None, size // 20_000 + 1)
        good = self.problem.y[some].reshape(len(probability[some]), -1)[probability[some] >= 0.5]
        model = self._model().within_limits_of(good)
        if model.likelihood.family.outliers:
            curve = SparseCurve(self.running.basis, self.running.coefficients)
            model = replace(model, curve=widened(curve, site_gram))
        phase = f"{last_phase(converged)}; every point is now judged"
        details: dict[str, Any] = {"converged": converged, "points_seen": self.points_seen}
        yield Snapshot(phase, elbo, model, probability, regime, "svi", start=_OWN_START, **details)

    def _step(self, automatic_size: float, phase: str) -> Iterator[Snapshot]:
        problem, judged = self.problem, self._next_batch()
        self.steps += 1
        self.points_seen += self.batch_size
        decay = problem.step_decay
        size = automatic_size if decay is None else (self.steps + 1.0) ** -decay
        before = self._snapshot(judged, phase, size)
        old, target = self.running, self.running.estimate(judged)
        self.running = old.towards(target, size)
        after = replace(before, model=self._model())
        if problem.updates:
            yield from svi_steps(judged, (old, target, self.running), before, after)
        yield after

    def _pass(self, probability: Array, regime: np.ndarray) -> tuple[Running, float, Array]:
        """Fill in the two arrays; return the exact sums, the ELBO and the widened band's gram."""
        running, size, model = self.running, len(self.problem), self._model()
        exact, elbo, site_gram = running, 0.0, np.zeros_like(running.gram)
        for first in range(0, size, _CHUNK_ROWS):
            chunk = np.arange(first, min(first + _CHUNK_ROWS, size))
            rows = self.problem.rows(chunk, self.scaling)
            judged = running.judged(rows)
            exact = exact.towards(running.estimate(judged), len(chunk) / (first + len(chunk)))
            elbo += running.elbo(judged) * len(chunk) / size
            probability[chunk] = model.judge(rows, judged.curve)
            regime[chunk] = judged.rows.regime
            # Among so many readings, leaving one out changes next to nothing.
            values = judged.features.values
            precision = site_precision(running.likelihood, judged.rows, judged.curve)
            site_gram += (values * precision) @ values.T
        return exact, elbo, site_gram

    def _next_batch(self) -> Judged:
        return self.running.judged(self.problem.rows(next(self.batches), self.scaling))

    def _basis_for_all(self, state: State) -> Basis:
        """More data can tell more apart, so it needs more inducing inputs."""
        backend = state.backend
        assert isinstance(backend, Inducing)
        if self.problem.n_inducing:
            return backend.basis
        weights = state.weights + 0.01 / state.likelihood.variance(state.rows)
        weights *= len(self.problem) / len(state.rows)
        return Inducing.chosen(backend.kernel, backend.X, weights, max(backend.limit, 256)).basis

    def _model(self) -> Model:
        running = self.running
        curve, flat = SparseCurve(running.basis, running.coefficients), self.problem.y.ndim == 1
        limits = self.scaling.valid_range
        return Model(curve, running.likelihood, self.scaling, flat, running.support, limits)

    def _snapshot(self, judged: Judged, phase: str, step_size: float) -> Snapshot:
        return Snapshot(
            phase,
            self.running.elbo(judged),
            self._model(),
            judged.q3.probability,
            judged.rows.regime,
            "svi",
            start=_OWN_START,
            batch=judged.rows.index,
            step_size=step_size,
            points_seen=self.points_seen,
        )
