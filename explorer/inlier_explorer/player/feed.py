"""Sending a run to one browser, in batches, as it grows."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from inlier_explorer.player.outcome import is_frame
from inlier_explorer.runs.run import Run

PAUSE_SECONDS = 0.1  # between batches, once the browser has a frame to show
BATCH_BYTES = 1_000_000


@contextmanager
def _growth(run: Run) -> Iterator[asyncio.Event]:
    """An event that is set whenever the run has news."""
    loop, grown = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        if not grown.is_set():
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(grown.set)

    run.listeners.add(wake)
    try:
        yield grown
    finally:
        run.listeners.discard(wake)


async def until(run: Run, keeps: str = "") -> None:
    """Wait until the run has ended, or has kept the value of that name."""
    with _growth(run) as grown:
        while not (run.ended or keeps in run.kept):
            await grown.wait()
            grown.clear()


class Feed:
    """It remembers its place, so a stopped copy of the run can be sent from there on."""

    def __init__(self, send: Callable[[list[str]], None]) -> None:
        self._send = send
        self._sent = 0
        self._has_frame = False

    async def send(self, run: Run) -> None:
        """Returns when the whole run is sent. Cancel it, and nothing more of that run is."""
        with _growth(run) as grown:
            while True:
                grown.clear()
                ended = run.ended
                if batch := self._next_batch(run.messages[self._sent :]):
                    self._send(batch)
                    self._sent += len(batch)
                    self._has_frame = self._has_frame or any(map(is_frame, batch))
                    await asyncio.sleep(PAUSE_SECONDS if self._has_frame else 0)
                elif ended:
                    return
                else:
                    await grown.wait()

    def _next_batch(self, messages: list[str]) -> list[str]:
        size = 0
        for count, message in enumerate(messages, start=1):
            size += len(message)
            if size > BATCH_BYTES or (not self._has_frame and is_frame(message)):
                return messages[:count]
        return messages
