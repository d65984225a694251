"""The pinned run of one browser tab, and how the present run differs from it."""

import asyncio
import contextvars
import logging
from collections.abc import Callable, Mapping
from typing import Any

from inlier_explorer.player.controls import describe_values
from inlier_explorer.player.feed import until
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.page import Page
from inlier_explorer.player.review import Refitter
from inlier_explorer.player.settings import pinned_values
from inlier_explorer.protocol.encoding import encode
from inlier_explorer.protocol.events import Updates, View
from inlier_explorer.runs.cache import RUNS

_LOG = logging.getLogger(__name__)


def pinned_facts(facts: Mapping[str, float]) -> dict[str, float]:
    """Under the names by which a lesson quotes them."""
    return {f"pinned_{name}": value for name, value in facts.items()}


class Comparer:
    """The pinned run has the present data and verdicts, and its own model settings."""

    def __init__(self, page: Page, send: Callable[[list[str]], None]) -> None:
        self._page = page
        self._send = send
        self._refitter = Refitter(type(page).refit)
        self._followed: Any = None
        self._pair: tuple[Outcome, Outcome] | None = None
        self.pinned: Outcome | None = None
        self.task: asyncio.Task[None] | None = None
        self.messages: list[str] = []  # what the browser was last told

    def follow(self, on_done: Callable[[], None]) -> None:
        """Call after any change of the run, the pinned settings or the verdicts."""
        page = self._page
        values = pinned_values(page.settings.values())
        followed = values and (page.outcome(), values, page.ledger)
        if followed == self._followed:
            return
        # Taken before the old one is given back, which is often the same.
        pinned = page.start(values) if values else None
        self.close()
        self._followed, self.pinned = followed, pinned
        if pinned is None:
            self._send([encode({"type": "Pinned"})])
            return
        self._tell(pinned, text="Waiting for both fits…")
        self.task = asyncio.create_task(self._compare(pinned), context=contextvars.Context())
        self.task.add_done_callback(lambda task: None if task.cancelled() else on_done())

    def close(self) -> None:
        if self.task is not None and not self.task.get_loop().is_closed():
            self.task.cancel()
        if self.pinned is not None:
            RUNS.release(self.pinned.run)
        self._refitter.release()
        self._followed = self._pair = self.pinned = self.task = None
        self.messages = []

    def detail(self, view: View) -> Updates:
        """Called in a thread."""
        pair = self._pair
        return self._page.compared_in(*pair, view) if pair else {}

    async def _compare(self, pinned: Outcome) -> None:
        page, first = self._page, self._page.outcome()
        await until(first.run)
        if first.run.error:
            if not pinned.run.ended:
                self._give_up(pinned)
            return self._tell(pinned, text="The present run has no answer to compare.")
        await until(pinned.run)
        present = page.reviewed()
        pinned = self._refitter.of(pinned, page.ledger, page.is_heavy(first.settings, first.own))
        for outcome in (present, pinned):
            await until(outcome.answer)
        if error := pinned.answer.error or present.answer.error:
            return self._tell(pinned, text=f"There is nothing to compare. {error}")
        try:
            comparison = await asyncio.to_thread(page.compare, present, pinned, None)
        except Exception as error:
            _LOG.exception("A comparison failed")
            return self._tell(pinned, text=f"The comparison failed with {type(error).__name__}.")
        self._pair = present, pinned
        self._tell(pinned, **vars(comparison), stats=pinned.stats(), warnings=pinned.warnings())

    def _give_up(self, pinned: Outcome) -> None:
        self.pinned = Outcome(pinned.settings, pinned.own, pinned.run.stopped_copy())
        RUNS.release(pinned.run)

    def _tell(self, pinned: Outcome, **fields: Any) -> None:
        both = self._page.outcome().settings, pinned.settings
        present, other = (settings.values() for settings in both)
        differing = [name for name in present if present[name] != other[name]]
        labels = [describe_values(settings, differing) for settings in both]
        self.messages = [encode({"type": "Pinned", "labels": labels, **fields})]
        self._send(self.messages)
