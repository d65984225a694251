"""The loop of method="fast": coordinate ascent, and when it tries another structure."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import heavy_tails, misfit, moves, rank
from .choice import mixture_holds
from .inputs import View
from .intake import Intake
from .latent import with_new_latent_cells
from .noise_levels import with_best_levels
from .posterior import Posterior
from .relevance import with_relevance_jumps
from .rotation import rotated
from .snapshot import Snapshot
from .state import State

SLOW = 100  # times the tolerance: from here on, the structure is worth examining
PATIENCE = 8  # iterations after which it is examined anyway
LEAST_TOLERANCE = 0.02  # nats
MIXTURE_ITERATIONS = 20  # after which a view's noise model is chosen, if not at convergence
SCREEN_EVERY = 3  # iterations, or sooner if the refit has converged
REFIT_SLACK = 10  # times the tolerance; see `_change_models`

MOVE_PHRASES = {
    "share": "views now share a noise component",
    "unshare": "a view takes a noise component of its own",
    "split": "splitting a noise component",
    "merge": "merging noise components",
}


def tolerance_for(views: list[View], tol: float) -> float:
    """In nats."""
    return max(tol * sum(view.counts.sum() for view in views), LEAST_TOLERANCE)


@dataclass
class Inference:
    """One fit, from a state at rank 0 or, if `resumed`, from where another ended."""

    state: State
    max_rank: int
    max_iter: int
    tol: float
    choose_levels: bool
    seed: int
    updates: bool
    intake: Intake
    allow_heavy_tails: bool = False
    all_heavy_tailed: bool = False
    resumed: bool = False

    def __post_init__(self) -> None:
        views = self.state.views
        self.iteration = 0
        self.tolerance = tolerance_for(views, self.tol)
        self.max_rank = rank.largest(views, self.max_rank)
        self.room = self.max_rank  # falls when a factor is dropped
        self.next_screening: int | None = None
        self.growing = True  # the last look at the residual found a factor
        self.next_look = 1
        self.found: tuple[np.ndarray, np.ndarray] | None = None
        self.examined = 0  # the iteration at which the structure was last examined
        self.was_slow = False
        if self.state.screens:
            self.tolerance *= REFIT_SLACK
        if not all(screen.settled for screen in self.state.screens.values()):
            self.next_screening = SCREEN_EVERY

    def run(self) -> Iterator[Snapshot]:
        """A snapshot of the start, then one per iteration; the last one is the answer."""
        yield self._snapshot(
            "starting from the last fit" if self.resumed else "starting: everything is noise"
        )
        while self.iteration < self.max_iter:
            self.iteration += 1
            phase, converged = yield from self._iteration()
            change = yield from self._screen(converged)
            if change := change or (yield from self._change_models(converged)):
                phase, converged = change, False
            yield self._snapshot("converged" if converged else phase, converged=converged)
            if converged:
                return

    def _iteration(self) -> Generator[Snapshot, None, tuple[str, bool]]:
        added = yield from self._grow()
        earlier = None if added else self.state
        yield from self._sweep()
        if earlier is None:
            return f"adding {_count(added, 'factor')}", False
        gain = self.state.elbo - earlier.elbo
        if -self.tolerance < gain < 0:  # at the optimum, new bins can cost more than a sweep gains
            self.state = earlier
        del earlier
        stalled, slow = gain < self.tolerance, gain < SLOW * self.tolerance and not self.growing
        overdue = self.iteration >= self.examined + PATIENCE
        thorough = stalled or overdue or (slow and not self.was_slow)
        self.was_slow = slow

        # A refit starts with spare factors, which seem dead until the noise has narrowed.
        narrowed = self.next_screening is None and gain < SLOW / REFIT_SLACK * self.tolerance
        may_prune = narrowed or not self.state.screens
        changes = (yield from self._prune(thorough)) if may_prune else []
        if thorough:
            self.examined = self.iteration
            changes += yield from self._release_noise()
            changes += yield from self._choose_levels()
        if thorough or not self.growing:
            changes += yield from self._move_noise(thorough)
        if thorough and not self.growing:
            self._look(each_view=stalled or overdue)
        converged = stalled and not changes and not self.growing
        return (changes[0] if changes else "refining signal and noise"), converged

    def _change_models(self, converged: bool) -> Generator[Snapshot, None, str]:
        """Once the mixture is fitted, replace it in the views that it does not describe."""
        due = converged or self.iteration == min(MIXTURE_ITERATIONS, self.max_iter // 2)
        if not (due and self.allow_heavy_tails) or self.state.screens or self.resumed:
            return ""
        chosen = [
            index
            for index, view in enumerate(self.state.views)
            if view.counts.any() and (self.all_heavy_tailed or not mixture_holds(self.state, index))
        ]
        if not chosen:
            return ""
        self.state = heavy_tails.started(self.state, chosen, self.max_rank, self.seed)
        # Where one feature nearly predicts another, its noise shrinks for hundreds of iterations
        # while the answer stays the same.
        self.tolerance *= REFIT_SLACK
        self.room, self.found, self.growing, self.was_slow = self.max_rank, None, True, False
        self.next_look, self.examined = self.iteration + 2, self.iteration
        self.next_screening = self.iteration + SCREEN_EVERY
        phase = f"allowing for heavy tails in {_count(len(chosen), 'view')}"
        yield from self._update("components", phase)
        return phase

    def _screen(self, converged: bool) -> Generator[Snapshot, None, str]:
        if self.next_screening is None:
            return ""
        if self.iteration < self.next_screening and not converged:
            return "refitting without the suspect cells"
        self.state, phase = heavy_tails.screened(self.state), "telling errors from heavy tails"
        settled = all(screen.settled for screen in self.state.screens.values())
        if settled and not self.resumed:
            self.state = heavy_tails.renewed(self.state, self.max_rank, self.seed)
            self.found, self.growing, self.next_look = None, True, self.iteration + 2
        self.next_screening = None if settled else self.iteration + SCREEN_EVERY
        yield from self._update("components", phase)
        return phase

    def _sweep(self) -> Iterator[Snapshot]:
        """Every update of the paper, once."""
        self._set(subspace=self.state.subspace.with_new_loadings(self.state.weights))
        self._set(subspace=with_relevance_jumps(self.state.subspace))
        yield from self._update("loadings", "fitting each feature's loadings", stale=True)
        self._set(subspace=self.state.subspace.with_new_factors(self.state.weights))
        yield from self._update("factors", "fitting each sample's factors", stale=True)
        self._set(subspace=rotated(self.state.subspace))
        yield from self._update("relevance", "weighing each factor in each view", stale=True)
        self.state = with_new_latent_cells(self.state).with_new_feature_noise().with_new_noise()
        yield from self._update("noise", "sorting the errors into noise components")

    def _look(self, each_view: bool = False) -> None:
        """Search the residual for factors, which the next iteration then adds."""
        room = self.room - self.state.subspace.rank
        self.found = (
            rank.new_directions(self.state, room, self.seed, each_view) if room > 0 else None
        )
        self.growing = self.found is not None and self.found[0].size > 0

    def _grow(self) -> Generator[Snapshot, None, int]:
        # New factors get two iterations to settle before the residual is searched again.
        if self.iteration == self.next_look:
            self._look()
        found, self.found = self.found, None
        if found is None or not self.growing:
            return 0
        new, left_out = found
        self.next_look, self.examined = self.iteration + 2, self.iteration
        if self.state.subspace.rank + new.shape[1] == self.room and left_out.size:
            self.state = misfit.allowed_for(self.state, new, left_out)
        yield from self._add(new)
        return new.shape[1]

    def _release_noise(self) -> Generator[Snapshot, None, list[str]]:
        if not misfit.holds_noise_up(self.state):
            return []
        if rank.new_directions(self.state, 0, self.seed)[1].size:
            return []
        self.state, phase = misfit.released(self.state), "the rank suffices: the noise may narrow"
        yield from self._update("components", phase)
        return [phase]

    def _add(self, directions: np.ndarray) -> Iterator[Snapshot]:
        self._set(subspace=rank.with_factors(self.state.subspace, directions))
        yield from self._update("rank", f"adding {_count(directions.shape[1], 'factor')}", True)

    def _prune(self, thorough: bool) -> Generator[Snapshot, None, list[str]]:
        shares = rank.signal_shares(self.state.subspace)
        dropped = shares < rank.DEAD
        if thorough and shares.size and not dropped.any():
            dropped = (shares == shares.min()) & (shares < rank.DOUBTFUL)
        if not dropped.any():
            return []
        trial = rank.without_factors(self.state, dropped)
        if trial.elbo < self.state.elbo:
            return []
        self.state, self.room = trial, trial.subspace.rank  # or it would come straight back
        phase = f"dropping {_count(dropped.sum(), 'factor')} that the data do not support"
        yield from self._update("rank", phase)
        return [phase]

    def _choose_levels(self) -> Generator[Snapshot, None, list[str]]:
        if not self.choose_levels or (state := with_best_levels(self.state)) is self.state:
            return []
        self.state, phase = state, "deciding whether features have equal noise"
        yield from self._update("components", phase)
        return [phase]

    def _move_noise(self, thorough: bool) -> Generator[Snapshot, None, list[str]]:
        shareable = [
            index
            for index, view in enumerate(self.state.views)
            if view.counts.any() and not (self.state.features[index].separate or view.scales.bent)
        ]
        noise, done = moves.improved(self.state.noise, shareable, thorough, self.tolerance)
        phases = [phrase for move, phrase in MOVE_PHRASES.items() if move in done]
        if phases:
            self._set(noise=noise)
            yield from self._update("components", phases[0])
        return phases

    def _set(self, **parts: object) -> None:
        self.state = replace(self.state, **parts)  # type: ignore[arg-type]

    def _update(self, name: str, phase: str, stale: bool = False) -> Iterator[Snapshot]:
        if self.updates:
            elbo = self.state.elbo_between_updates() if stale else self.state.elbo
            yield self._snapshot(phase, elbo, update=name)

    def _snapshot(self, phase: str, elbo: float | None = None, **details: Any) -> Snapshot:
        state, elbo = self.state, self.state.elbo if elbo is None else elbo
        terms = {"data and noise": elbo - state.subspace.bound, "L, R, λ, τ": state.subspace.bound}
        parts = Posterior.of(state), self.intake, self.iteration, phase, elbo, terms
        return Snapshot(*parts, **details)


def _count(number: int, noun: str) -> str:
    return f"a {noun}" if number == 1 else f"{number} {noun}s"
