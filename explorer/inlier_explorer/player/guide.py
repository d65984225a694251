"""The lesson of one browser tab."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from inlier_explorer.lessons.format import Lesson, bundled_lessons, parse_lesson
from inlier_explorer.lessons.progress import FROM_FILE, Progress
from inlier_explorer.player.comparer import Comparer, pinned_facts
from inlier_explorer.player.feed import until
from inlier_explorer.player.page import Page
from inlier_explorer.player.settings import pinned_values
from inlier_explorer.runs.cache import RUNS


class Guide:
    """Sets the page's controls for each step, and tells the browser what the card says."""

    def __init__(self, page: Page, comparer: Comparer, tell: Callable[..., None]) -> None:
        self._page = page
        self._comparer = comparer
        self._tell = tell
        self._progress: Progress | None = None
        self._turn = 0  # counts the steps entered, so that the browser knows to start afresh
        self._catching_up: asyncio.Task[None] | None = None

    @property
    def progress(self) -> Progress:
        if self._progress is None:
            raise ValueError("Open a lesson first.")
        return self._progress

    def begin(self, name: str, source: bytes = b"") -> None:
        """Start a bundled lesson, or with the name `FROM_FILE` the lesson in `source`."""
        self._hold(name, source)
        self.go_to(0)

    def resume(self, link: Mapping[str, str], source: bytes) -> None:
        """Open the lesson that a link names. A link from mid-lesson keeps its own settings."""
        self._hold(link["lesson"], source)
        self.progress.resume(link.get("step", ""), link.get("answers", ""))
        if not {"step", "v"} <= link.keys():
            self._page.settings.param.update(self.progress.settings())

    def go_to(self, step: int) -> None:
        self.progress.go_to(step)
        self._turn += 1
        self._page.settings.param.update(self.progress.settings())

    def close(self) -> None:
        self._progress = None
        if self._catching_up is not None and not self._catching_up.get_loop().is_closed():
            self._catching_up.cancel()
        self._catching_up = None

    def tell(self) -> None:
        if (progress := self._progress) is None:
            return
        facts, error = self._facts()
        card = progress.describe(self._page.settings.values(), facts)
        self._tell("Lesson", **card, turn=self._turn, error=error)
        if progress.steps_to_run() and (self._catching_up is None or self._catching_up.done()):
            self._catching_up = asyncio.create_task(self._catch_up(progress))

    async def for_replay(self) -> list[dict[str, Any]]:
        """Every step's card, unanswered. Those of the run on screen have their explanations."""
        if self._progress is None:
            return []
        await self._catch_up(self._progress)
        return self._progress.cards(self._page.settings.values(), self._facts()[0])

    def _facts(self) -> tuple[dict[str, float] | None, str]:
        """Those of the runs on screen once they are whole, and any error."""
        run, pinned = self._page.outcome().run, self._comparer.pinned
        runs = [run, pinned.run] if pinned else [run]
        error = next((each.error for each in runs if each.error), "")
        facts = run.facts | pinned_facts(pinned.run.facts if pinned else {})
        return facts if all(each.ended for each in runs) and not error else None, error

    def _hold(self, name: str, source: bytes) -> None:
        lesson = self._find(name, source)
        if lesson.page != self._page.route:
            raise ValueError(f"This lesson is for the page /{lesson.page}; load it there.")
        progress = Progress(lesson, self._page.settings_type, name)
        self.close()
        self._progress = progress

    def _find(self, name: str, source: bytes) -> Lesson:
        if name == FROM_FILE:
            if not source:
                raise ValueError("A link does not carry a lesson file: load it from Lessons.")
            return parse_lesson(source)
        if (lesson := bundled_lessons(self._page.route).get(name)) is None:
            raise ValueError(f"This page has no lesson {name[:40]!r}.")
        return lesson

    async def _catch_up(self, progress: Progress) -> None:
        """Run, unseen, the earlier steps whose numbers this one quotes, as after a reload."""
        while steps := progress.steps_to_run():
            values = progress.settings(steps[0])
            facts = await self._facts_of(values)
            if pinned := pinned_values(values):
                facts = facts | pinned_facts(await self._facts_of(pinned))
            progress.record(steps[0], facts)
        self.tell()

    async def _facts_of(self, values: Mapping[str, Any]) -> dict[str, float]:
        run = self._page.start(values).run
        try:
            await until(run)
        finally:
            RUNS.release(run)
        return run.facts
