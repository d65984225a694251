"""A worker process. It takes turns between its runs, the one that has had least time first.

So a new run shows its first frame at once, however many others are under way. Time before that
frame counts for less, or a run that is slow to start would wait for the others to use as much.
"""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, BinaryIO

from inlier_explorer.catalog import PRELOADED, explorer_type
from inlier_explorer.runs.reports import Report, reports

_WEIGHT_BEFORE_FIRST_FRAME = 0.02


@dataclass
class _Turn:
    reports: Iterator[Report]
    seconds: float = 0.0
    has_frame: bool = False


def _listen(pipe: BinaryIO, orders: SimpleQueue[Any]) -> None:
    try:
        while True:
            orders.put(pickle.load(pipe))
    finally:
        os._exit(0)  # the server has gone


def _serve(orders: SimpleQueue[Any], out: BinaryIO, runs_at_once: int) -> None:
    turns: dict[int, _Turn] = {}

    def send(number: int, kind: str, payload: Any) -> None:
        pickle.dump((number, kind, payload), out)
        out.flush()

    def obey(number: int, job: bytes | None = None, home: str = "") -> None:
        if home and home not in sys.path:
            sys.path.append(home)
        if job is None:
            turns.pop(number, None)
        else:
            turns[number] = _Turn(reports(job))

    while True:
        while not (turns and orders.empty()):
            obey(*orders.get())
        number = min(list(turns)[:runs_at_once], key=lambda number: turns[number].seconds)
        turn, began = turns[number], time.perf_counter()
        kind, payload = next(turn.reports)
        weight = 1 if turn.has_frame else _WEIGHT_BEFORE_FIRST_FRAME
        turn.seconds += weight * (time.perf_counter() - began)
        turn.has_frame |= kind == "first frame"
        if kind == "end":
            del turns[number]
        if kind != "pause":
            send(number, kind, payload)


def main(runs_at_once: int, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is meant for the server or the notebook
    pipe, out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # On Windows, loading SciPy's libraries hangs while a thread waits on standard input.
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)  # a stray print must not reach the pipe
    orders: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, orders), daemon=True).start()
    for route in PRELOADED:
        explorer_type(route)
    if hasattr(os, "nice"):
        os.nice(niceness)
    with open(os.devnull, "w") as sys.stderr:  # no progress bars in the server's terminal
        _serve(orders, out, runs_at_once)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
