"""Keeps BLAS on one thread while a fit computes.

A fit is thousands of small products. NumPy and SciPy each bring a thread pool, whose idle threads
spin and starve each other, so that on a busy machine threads make a fit several times slower.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")

# The limit is the whole process's, so the first fit in sets it and the last one out lifts it.
_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_blas().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


def on_one_thread(steps: Iterator[Item]) -> Iterator[Item]:
    """The caller's own code, between the steps, keeps its threads."""
    while True:
        with one_thread():
            step = next(steps, None)
        if step is None:
            return
        yield step
