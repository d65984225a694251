"""A clicked point's arithmetic. A run is a pure function, so a worker repeats its first steps."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from typing import Any

from inlier_explorer.player.feed import until
from inlier_explorer.player.outcome import is_kind
from inlier_explorer.player.page import Page
from inlier_explorer.protocol.events import Arithmetic, Pause
from inlier_explorer.runs.cache import RUNS

WorkOut = Callable[[Any, Any, int], Iterator[Arithmetic]]
MOST_STEPS = 300  # in one answer


async def worked_out(page: Page, point: int, first: int, last: int) -> list[Any]:
    """For these steps of the page's present run."""
    if (work_out := type(page).work_out) is None:
        raise ValueError("This page has no arithmetic to show.")
    last = min(int(last), int(first) + MOST_STEPS)
    steps = partial(_steps, work_out, int(point), int(first), last)
    run = page.start(page.settings.values(), steps, f"arithmetic {point} {first} {last}").run
    try:
        await until(run)
    finally:
        RUNS.release(run)
    # Where the user's code fails, the run itself has said so.
    return [json.loads(one) for one in run.messages if is_kind(one, "Arithmetic")]


def _steps(
    work_out: WorkOut, point: int, first: int, last: int, settings: Any, own: Any
) -> Iterator[Any]:
    for one in takewhile(lambda one: one.step <= last, work_out(settings, own, point)):
        yield one if one.step >= first else Pause()
