"""Runs tasks through joblib, on local cores or a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from typing import Any

import psutil
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits
from tqdm import tqdm

CONNECT_SECONDS = 10
_SAFE_PATH = "PYTHONSAFEPATH"


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[None]:
    """Where `each` runs its tasks: on so many local processes, or on the scheduler's cluster."""
    if scheduler is None:
        local = parallel_config("loky", n_jobs=jobs, initializer=_end_with, initargs=(os.getpid(),))
        with local, _safe_path():
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('--scheduler needs Dask: pip install "inlier-lab[cluster]"') from None
    with Client(scheduler, timeout=CONNECT_SECONDS) as client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise OSError(
                f"{scheduler} has no worker. Start some: dask worker {scheduler}"
            ) from None
        with parallel_config("dask", n_jobs=-1):
            yield


def _end_with(command: int) -> None:
    """Runs in each worker, since a command that is killed cannot stop them."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(command)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _safe_path() -> Iterator[None]:
    """New processes would import a student's signal.py from the working folder, and die."""
    before = os.environ.get(_SAFE_PATH)
    os.environ[_SAFE_PATH] = before or "1"
    try:
        yield
    finally:
        if not before:
            del os.environ[_SAFE_PATH]


def each(function: Callable[[Any], Any], tasks: Sequence[Any], name: str) -> list[Any]:
    """The results in the order of the tasks, with a progress bar on a terminal."""
    calls = (delayed(on_one_thread)(function, task) for task in tasks)
    try:
        return list(tqdm(Parallel(return_as="generator")(calls), name, len(tasks), disable=None))
    except BrokenProcessPool as error:
        raise OSError("A worker died, perhaps for want of memory. Try fewer --jobs.") from error


def on_one_thread(function: Callable[[Any], Any], task: Any) -> Any:
    """BLAS rounds differently on more threads, and the numbers must not depend on the workers."""
    with threadpool_limits(1):
        return function(task)
