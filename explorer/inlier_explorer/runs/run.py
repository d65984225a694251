"""A run as the server sees it: a growing list of messages that any number of tabs follow."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

STOPPED = "The run was stopped before it had a result; run it again."


@dataclass(frozen=True)
class Job:
    """All that a worker needs to compute `function(settings_type(**values), own)`."""

    function: Callable[[Any, Any], Iterator[Any]]
    settings_type: type
    values: Mapping[str, Any]
    own: Any
    heavy: bool
    code: Mapping[str, Any] = field(default_factory=dict)  # the user's, as in `Settings.code`


class Run:
    """Written by the thread that reads a worker, and only read by pages."""

    def __init__(self, key: str, *, private: bool) -> None:
        self.key = key
        self.private = private  # made from one user's data, so of no use to anyone else
        self.messages: list[str] = []
        self.kept: dict[str, bytes] = {}
        self.facts: dict[str, float] = {}
        self.error = ""
        self.listeners: set[Callable[[], None]] = set()
        self._ended = threading.Event()

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    def size(self) -> int:
        return sum(map(len, self.messages)) + sum(map(len, self.kept.values()))

    def wait(self) -> None:
        self._ended.wait()

    def stopped_copy(self) -> "Run":
        """The run so far, for one tab: others may still be following the original."""
        copy = Run(self.key, private=True)
        copy.messages, copy.kept = self.messages.copy(), self.kept.copy()
        copy.add("end", STOPPED)
        return copy

    def add(self, kind: str, payload: Any) -> None:
        """Take one report from a worker."""
        if self.ended:
            return
        if kind == "message":
            self.messages.append(payload)
        elif kind == "keep":
            self.kept.update(payload)
        elif kind == "facts":
            self.facts.update(payload)
        else:
            self.error = payload
            self._ended.set()
        for listener in self.listeners.copy():
            listener()
