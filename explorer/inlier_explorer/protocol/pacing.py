"""Pacing a solver's snapshots: thinning those that are shown, draining those that are not."""

import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from typing import Any, TypeVar

from inlier_explorer.protocol.events import Progress

T = TypeVar("T")
EVERY_UPDATE = 240  # how many single updates are shown before any is skipped


class Remark(UserWarning):
    """Shown as a routine note: it casts no doubt on the fit."""


def paced(snapshots: Iterable[T], dense: int = 120) -> Iterator[T]:
    """The first `dense` snapshots, then ever fewer, and always the last.

    Each doubling of the run's length adds about `dense / 4` more.
    """
    skipped: list[T] = []
    due = 0.0
    for index, snapshot in enumerate(snapshots):
        if index < due:
            skipped = [snapshot]
            continue
        skipped = []
        due = index + 1 if index < dense else index * 2 ** (4 / dense)
        yield snapshot
    yield from skipped


def numbered(snapshots: Iterable[T], dense: int, single_updates: bool) -> Iterator[tuple[int, T]]:
    """`paced`, with each snapshot's place in the run. Skipping single updates is announced."""
    shown = paced(enumerate(snapshots), EVERY_UPDATE if single_updates else dense)
    for count, (step, snapshot) in enumerate(shown):
        if single_updates and step > count:
            warnings.warn(
                f"The first {EVERY_UPDATE} frames show every update; later ones skip some.",
                Remark,
                stacklevel=1,
            )
        yield step, snapshot


def quietly(steps: Iterator[T]) -> Generator[T, None, Any]:
    """Without Python's warnings. They are silenced step by step, since other runs take turns."""
    while True:
        with warnings.catch_warnings(action="ignore"):
            try:
                step = next(steps)
            except StopIteration as end:
                return end.value
        yield step


def in_background(
    snapshots: Iterator[Any], text: str, iterations: int | None = None
) -> Generator[Progress, None, Any]:
    """Drain a fit that is not shown, pausing often enough to be cancelled; return its last step.

    Its warnings are dropped: they would read as if they were about the fit on screen. Given the
    most `iterations` that it can take, the progress is a fraction.
    """
    last, steps = None, quietly(snapshots)
    while True:
        yield Progress(text, last.iteration / iterations if iterations and last else None)
        pause_at = time.perf_counter() + 0.1
        for last in steps:  # noqa: B007 - it is read after the loop
            if time.perf_counter() > pause_at:
                break
        else:
            return last
