"""Worker processes, in lanes so that long runs and users' code never hold up quick runs.

They are plain subprocesses: `multiprocessing` would import the user's main script again.
"""

import itertools
import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple

from inlier_explorer.protocol.encoding import encode
from inlier_explorer.protocol.events import Progress
from inlier_explorer.runs import own_code
from inlier_explorer.runs.run import STOPPED, Job, Run

_LOG = logging.getLogger(__name__)
_CORES = os.cpu_count() or 1
# The workers already fill the cores, and BLAS threads slow small matrices down.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Lane(NamedTuple):
    workers: int
    runs_at_once: int  # per worker; more wait their turn, which bounds the memory
    niceness: int
    crowd: int  # with so many runs in a worker, those without a frame are told their place


QUICK = Lane(workers=min(max(_CORES, 2), 4), runs_at_once=24, niceness=3, crowd=25)
HEAVY = Lane(workers=1 if _CORES < 6 else 2, runs_at_once=3, niceness=4, crowd=2)
OWN_CODE = Lane(workers=1, runs_at_once=4, niceness=3, crowd=25)
STUCK_SECONDS = 10  # in one step of the user's code, after which stopping it ends its process


def _module_path() -> str:
    """This process's own, in an order in which a student's signal.py hides no library."""
    here, python = os.getcwd(), os.path.join(sys.base_prefix, "")

    def precedence(folder: str) -> int:
        is_standard = folder.startswith(python) and "-packages" not in folder
        return 2 if folder == here else 0 if is_standard else 1

    return os.pathsep.join(sorted(map(os.path.abspath, sys.path), key=precedence))


def _home(job: Job) -> str:
    """The folder from which the page was imported. `panel serve` has an app's folder on the path
    only while the app's script runs."""
    module = sys.modules[job.settings_type.__module__.partition(".")[0]]
    file = getattr(module, "__file__", None) or ""
    return os.path.dirname(next(iter(getattr(module, "__path__", ())), file))


class Worker:
    """One process, with a thread for each direction so that the server never waits on a pipe."""

    def __init__(self, lane: Lane) -> None:
        self.runs: dict[int, Run] = {}
        self.alive = True
        self._numbers = itertools.count()
        self._orders: SimpleQueue[Any] = SimpleQueue()
        self._crowd = lane.crowd
        self._may_get_stuck, self._heard_at = lane is OWN_CODE, time.monotonic()
        self._queue: dict[int, int] = {}  # the runs without a frame, and the place each was told
        self._queue_lock = threading.RLock()
        arguments = str(lane.runs_at_once), str(lane.niceness)
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "inlier_explorer.runs.worker", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": _module_path()},
        )
        threading.Thread(target=self._write, daemon=True).start()
        threading.Thread(target=self._read, daemon=True).start()

    def start(self, run: Run, job: Job) -> None:
        number = next(self._numbers)
        self._heard_at = self._heard_at if self.runs else time.monotonic()
        self.runs[number] = run
        self._update_queue(joining=number)
        self._orders.put((number, job))

    def cancel(self, run: Run) -> None:
        for number, known in self.runs.copy().items():
            if known is run:
                self._report(number, "end", STOPPED)
                self._orders.put((number, None))
                if self._may_get_stuck and time.monotonic() - self._heard_at > STUCK_SECONDS:
                    self.alive = False
                    for other in list(self.runs):
                        self._report(other, "end", STOPPED)
                    self._process.kill()

    def _report(self, number: int, kind: str, payload: Any) -> None:
        if kind == "log":
            _LOG.error(payload)
        elif kind == "traceback":
            self._report(number, "end", own_code.described(*payload))
        elif kind == "first frame":
            self._update_queue(leaving=number)
        elif run := self.runs.pop(number, None) if kind == "end" else self.runs.get(number):
            run.add(kind, payload)
            if kind == "end":
                self._update_queue(leaving=number)

    def _update_queue(self, joining: int | None = None, leaving: int | None = None) -> None:
        """Places are told from here, since the process may be deep in another run's step."""
        with self._queue_lock:
            self._queue = {n: told for n, told in self._queue.items() if n != leaving}
            if joining is not None:
                self._queue[joining] = 0
            for place, (number, told) in enumerate(list(self._queue.items()), 1):
                if place != told and (told or len(self.runs) >= self._crowd):
                    self._queue[number] = place
                    news = Progress(f"The server is busy: you are number {place} in the queue")
                    self._report(number, "message", encode(news))

    def _write(self) -> None:
        with suppress(OSError), self._process.stdin:  # `_read` reports a worker's death
            while self._send(*self._orders.get()):
                pass

    def _send(self, number: int | None, job: Job | None) -> bool:
        if number is None:
            return False
        try:
            # Pickled twice, so that a job that the worker cannot import fails alone.
            order = (number, own_code.dumps(job), _home(job)) if job else (number,)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            self._report(number, "end", f"The run cannot be sent to a worker process: {error}")
            return True
        pickle.dump(order, self._process.stdin)
        self._process.stdin.flush()
        return True

    def _read(self) -> None:
        with suppress(EOFError, pickle.UnpicklingError), self._process.stdout:
            while True:
                self._report(*pickle.load(self._process.stdout))
                self._heard_at = time.monotonic()
        self.alive = False
        self._orders.put((None, None))
        self._process.wait()
        for number in list(self.runs):
            self._report(number, "end", "The worker process ended, perhaps for lack of memory.")


class Pool:
    def __init__(self) -> None:
        self._workers: dict[Lane, list[Worker]] = {QUICK: [], HEAVY: [], OWN_CODE: []}

    def warm_up(self) -> None:
        """Start every worker now, so that no student waits for their imports."""
        for lane in (QUICK, HEAVY):
            workers = self._workers[lane]
            workers.extend(Worker(lane) for _ in range(lane.workers - len(workers)))

    def start(self, run: Run, job: Job) -> None:
        lane = OWN_CODE if job.code else HEAVY if job.heavy else QUICK
        workers = self._workers[lane] = [worker for worker in self._workers[lane] if worker.alive]
        if len(workers) < lane.workers and all(len(worker.runs) > 1 for worker in workers):
            workers.append(Worker(lane))
        min(workers, key=lambda worker: len(worker.runs)).start(run, job)

    def cancel(self, run: Run) -> None:
        for worker in itertools.chain(*self._workers.values()):
            worker.cancel(run)


POOL = Pool()
