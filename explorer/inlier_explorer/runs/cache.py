"""Equal settings share one run. A run that nobody follows is cancelled, or kept if it is whole."""

import threading
from collections import Counter

from cachetools import LRUCache

from inlier_explorer.runs.pool import POOL, Pool
from inlier_explorer.runs.run import Job, Run

IDLE_BYTES = 64_000_000


class RunCache:
    def __init__(self, pool: Pool, idle_bytes: int = IDLE_BYTES) -> None:
        self._pool = pool
        self._followed: dict[str, Run] = {}
        self._followers: Counter[Run] = Counter()
        self._idle: LRUCache[str, Run] = LRUCache(idle_bytes, getsizeof=Run.size)
        self._lock = (
            threading.RLock()
        )  # a page that is garbage-collected releases its run at any time

    def acquire(self, key: str, job: Job) -> Run:
        with self._lock:
            run = self._followed.get(key) or self._idle.pop(key, None)
            if run is None or run.error:
                run = Run(key, private=job.own is not None or bool(job.code))
                self._pool.start(run, job)
            self._followed[key] = run
            self._followers[run] += 1
            return run

    def release(self, run: Run) -> None:
        with self._lock:
            self._followers[run] -= 1
            if self._followers[run] > 0:
                return
            del self._followers[run]
            if self._followed.get(run.key) is run:
                del self._followed[run.key]
            if not run.ended:
                self._pool.cancel(run)
            elif not (run.error or run.private) and run.size() <= self._idle.maxsize:
                self._idle[run.key] = run


RUNS = RunCache(POOL)
