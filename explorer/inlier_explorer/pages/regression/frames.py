"""A fit's snapshots as the player's frames."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from inlier_explorer.pages import gp_arithmetic
from inlier_explorer.pages.regression import drawing
from inlier_explorer.pages.regression.dataset import Dataset
from inlier_explorer.pages.regression.scene import Layout
from inlier_explorer.pages.regression.scores import Truth
from inlier_explorer.pages.regression.settings import DAY
from inlier_explorer.pages.working import Step
from inlier_explorer.plots.curve import Window
from inlier_explorer.plots.style import share_text, span
from inlier_explorer.plots.thinning import spread
from inlier_explorer.protocol.events import Draw, Event, Frame, Notice


@dataclass(frozen=True)
class Film:
    data: Dataset
    window: Window
    layout: Layout

    @cached_property
    def truth(self) -> Truth | None:
        return Truth(self.data) if self.data.has_truth else None

    @cached_property
    def shown(self) -> np.ndarray:
        """The points that move with the frames."""
        return spread(np.arange(len(self.data.x)), drawing.ANIMATED_POINTS)

    def opening(self) -> Frame:
        """The readings alone, neither trusted nor flagged."""
        unjudged = np.full(len(self.shown), 0.5, np.float32)
        return Frame("The readings", {"points": {"p": unjudged, "residual": np.nan * unjudged}})

    def frames(self, steps: Iterator[Step]) -> Generator[Event, None, tuple[Any, Frame]]:
        """Returns the last snapshot and its frame."""
        elbos: list[float] = []
        ours: list[float] = []
        start, highest_start, segments = 0, 0, 0
        is_stepwise = self.layout.step == "update"
        for step in steps:
            snapshot = step.snapshot
            segments += snapshot.start != start
            start = snapshot.start
            # The first frame does not wait for the oracle.
            scores = self._scores(snapshot, with_kl=self.layout.has_oracle and bool(elbos))
            elbos.append(snapshot.elbo)
            ours += [step.ours.elbo] if step.ours else []
            if len(elbos) % 16 == 1 or self.layout.is_long or (is_stepwise and len(elbos) < 48):
                yield _elbo_range(elbos + ours, is_stepwise)
            frame = Frame(
                snapshot.phase,
                self._updates(snapshot),
                trace={
                    "iteration": step.index,
                    f"elbo{segments % 2}": snapshot.elbo,
                    "noise": snapshot.noise_std,
                    **{name: scores.get(name, np.nan) for name in ("kl", "mae")},
                },
                stats=self._stats(snapshot, scores),
                restart=start > highest_start,
                equation=snapshot.update,
            )
            frame = self._worked_out(frame, step) if is_stepwise else frame
            highest_start = max(highest_start, start)
            yield frame
            yield from (Notice(alert, warning=True) for alert in step.alerts)
            if self.truth and self.layout.has_oracle and len(elbos) == 1:
                yield Draw(
                    {"oracle": {"x": self.truth.grid[:, 0], "y": self.truth.oracle_curve[0]}}
                )
        yield _elbo_range(elbos + ours, is_stepwise)
        return snapshot, frame

    def answer(self, snapshot: Any, caption: str) -> Frame:
        """A finished fit, with every flagged point."""
        data, window = self.data, self.window
        if self.layout.is_long:
            whole = [*(edge * data.x_unit for edge in window.x_range), *window.y_range]
            updates = {**self._beliefs(snapshot), **drawing.close_up(data, snapshot, whole)}
        else:
            updates = self._updates(snapshot)
        caption += ". Zoom in to see every reading" * (len(data.x) > drawing.ZOOMED_POINTS)
        return Frame(caption, updates, stats=self._stats(snapshot, self._scores(snapshot)))

    def round_the_inliers(self, snapshot: Any) -> "Film":
        """A test function's axes stand still."""
        trusted = snapshot.inlier_probability >= 0.5
        return (
            self
            if self.data.generator
            else replace(self, window=drawing.overview(self.data, trusted))
        )

    def axes(self, snapshot: Any) -> Draw:
        verdicts = drawing.verdicts(self.data, self.shown, snapshot)
        largest = np.abs(verdicts["residual"][verdicts["p"] > 0.5]).max(initial=0)
        reach = 2 * max(largest, snapshot.noise_std)
        return Draw({**self.window.ranges(), "residual_range": span([-reach, reach])})

    def _worked_out(self, frame: Frame, step: Step) -> Frame:
        x, y = self.data.x[self.data.telling_point], self.data.y[self.data.telling_point]
        if step.snapshot.method == "paper" and step.snapshot.update not in ("", "start"):
            frame = replace(
                frame, caption=f"{frame.caption}, iteration {step.snapshot.iteration + 1}"
            )
        frame = replace(frame, working=gp_arithmetic.working(step, x, y))
        if (ours := step.ours) is None:
            return frame
        curve = self.window.curve(ours.model)
        trace = {**frame.trace, "our_elbo": ours.elbo, "our_noise": ours.noise_std}
        # The last frame leaves the place to the pinned run's answer.
        beside = {"pinned_curve": curve} if step.snapshot.update else {}
        return replace(frame, updates={**frame.updates, **beside}, trace=trace)

    def _scores(self, snapshot: Any, with_kl: bool = False) -> dict[str, float]:
        return self.truth.scores(snapshot, with_kl=with_kl) if self.truth else {}

    def _updates(self, snapshot: Any) -> dict[str, Any]:
        data, updates = self.data, self.window.updates(snapshot)
        if drawing.is_on_stretches(snapshot):
            updates["curve"] = drawing.within_stretches(data, snapshot, updates["curve"])
        if self.layout.has_strip:
            updates["regimes"] = drawing.regimes(data, snapshot, self.window.x_range)
        if self.layout.may_have_season:
            updates |= drawing.seasons(snapshot.model, updates["curve"], data.x_unit)
        points = drawing.verdicts(data, self.shown, snapshot)
        return {**updates, **self._beliefs(snapshot), "points": points, "flagged": {}}

    def _beliefs(self, snapshot: Any) -> dict[str, Any]:
        beliefs: dict[str, Any] = {"beta": drawing.beta_density(snapshot.beta)}
        if not self.layout.is_long:
            beliefs["samples"] = drawing.samples(self.window, snapshot.model)
        return beliefs

    def _stats(self, snapshot: Any, scores: dict[str, float]) -> dict[str, str]:
        stats = {"flagged": share_text(snapshot.inlier_probability < 0.5)}
        if len(periods := snapshot.model.periods):
            unit, days = (DAY, " d") if self.data.dates else (1, "")
            stats["period"] = ", ".join(f"{period / unit:.4g}" for period in periods) + days
        if not scores:
            return {**stats, "σ": f"{snapshot.noise_std:.3g}"}
        return {
            **stats,
            "MAE": f"{scores['mae']:.3f}" if self.data.generator else f"{scores['mae']:.3g}",
            "precision": f"{scores['precision']:.2f}",
            "recall": f"{scores['recall']:.2f}",
        }


def _elbo_range(elbos: list[float], shows_all: bool) -> Draw:
    """A start's first steps lie so far below the rest that they would hide the climb.

    Inside one iteration, those steps are what is studied.
    """
    finite = [elbo for elbo in elbos if np.isfinite(elbo)] or [0.0]
    return Draw(
        {"elbo_range": span([np.quantile(finite, 0 if shows_all else 0.15), max(finite)], 0.15)}
    )
