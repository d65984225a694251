"""The server's side of the review panel: what it reviews, and the refit with its verdicts."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from inlier_explorer.player.ledger import Ledger, Use
from inlier_explorer.player.outcome import Outcome, is_kind
from inlier_explorer.protocol.events import Event
from inlier_explorer.runs.cache import RUNS
from inlier_explorer.runs.run import Job, Run
from inlier_explorer.tables.verdicts import Verdicts

SUBJECT = "review"  # the name under which a run keeps its `Subject`

Refit = Callable[[Outcome, Verdicts], Iterator[Event]]


class Refitter:
    """Holds the refit of one run at a time. It always starts from the fit without verdicts, so
    the result does not depend on the order in which they were given or undone."""

    def __init__(self, refit: Refit | None) -> None:
        self._refit = refit
        self._held: Outcome | None = None
        self._use: tuple[str, Ledger, Use] | None = None

    def use(self, first: Outcome, ledger: Ledger) -> Use:
        """What holds for the data of `first`. Nothing does until it has its flags."""
        if not ledger or (subject := first.kept(SUBJECT)) is None:
            return Use()
        if self._use is None or self._use[:2] != (first.run.key, ledger):
            self._use = first.run.key, ledger, ledger.use(subject, first.own is not None)
        return self._use[2]

    def of(self, first: Outcome, ledger: Ledger, heavy: bool) -> Outcome:
        """`first` with the verdicts that hold for its data. If there are none, itself."""
        given = self.use(first, ledger).verdicts
        if not (given and self._refit):
            self.release()
            return first
        held = self._held
        if held is None or held.run is not first.run or held.verdicts != given:
            key = first.run.key + hashlib.sha256(given.to_json().encode()).hexdigest()
            work = partial(_refit_in_worker, self._refit, first.run.kept.copy(), given)
            settings = first.settings
            job = Job(work, type(settings), settings.values(), first.own, heavy, settings.code)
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
