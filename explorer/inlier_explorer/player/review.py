"""The server's side of the review panel: what it reviews, and the refit with its verdicts."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

from inlier_explorer.experiments.verdicts import Verdicts
from inlier_explorer.player.events import Event, Flag
from inlier_explorer.player.outcome import Outcome, is_kind
from inlier_explorer.runs.cache import RUNS
from inlier_explorer.runs.run import Job, Run

SUBJECT = "review"  # the name under which a run keeps its `Subject`
MAX_VERDICT_BYTES = 4_000_000  # a tab remembers them, and browsers give a tab about 5 MB

Refit = Callable[[Outcome, Verdicts], Iterator[Event]]


class Subject(Protocol):
    """The data under review. `pages/flags` has one for readings and one for cells."""

    @property
    def fingerprint(self) -> str:
        """Equal for equal data. Verdicts belong to it, whatever the model's settings."""

    @property
    def name(self) -> str:
        """The start of the verdict file's name."""

    def select(self, box: Sequence[float], pixel: Sequence[float]) -> Flag | None:
        """What lies in (left, right, bottom, top), or nearest to it if it is a point."""

    def notes(self, verdicts: Verdicts) -> list[str]:
        """See `Verdicts.notes`."""


class Refitter:
    """Holds the refit of one run at a time. It always starts from the fit without verdicts, so
    the result does not depend on the order in which they were given or undone."""

    def __init__(self, refit: Refit | None) -> None:
        self._refit = refit
        self._held: Outcome | None = None

    def of(self, first: Outcome, verdicts: Mapping[str, Verdicts], heavy: bool) -> Outcome:
        """`first` with those `verdicts` that bear its fingerprint. Until it has one, itself."""
        subject = first.kept(SUBJECT) if any(verdicts.values()) else None
        given = subject and verdicts.get(subject.fingerprint)
        if not (given and self._refit):
            self.release()
            return first
        held = self._held
        if held is None or held.run is not first.run or held.verdicts != given:
            key = first.run.key + hashlib.sha256(given.to_json().encode()).hexdigest()
            work = partial(_refit_in_worker, self._refit, first.run.kept.copy(), given)
            job = Job(work, type(first.settings), first.settings.values(), first.own, heavy)
            self.release()
            held = Outcome(first.settings, first.own, first.run, given, RUNS.acquire(key, job))
            self._held = held
        return held

    def release(self) -> None:
        held, self._held = self._held, None
        if held is not None:
            RUNS.release(held.answer)


def _refit_in_worker(
    refit: Refit, kept: dict[str, bytes], verdicts: Verdicts, settings: Any, own: Any
) -> Iterator[Event]:
    first = Run("", private=True)
    first.add("keep", kept)
    first.add("end", "")
    return refit(Outcome(settings, own, first), verdicts)


def describe_refit(outcome: Outcome) -> dict[str, Any]:
    """For web/review.js, once the refit has ended."""
    if outcome.refit is None or outcome.refit.error:
        return {"messages": [], "error": outcome.refit.error if outcome.refit else ""}
    shown = [message for message in outcome.refit.messages if not is_kind(message, "Progress")]
    return {"messages": shown, "error": ""}
