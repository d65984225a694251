"""One run, with the settings and the data that made it."""

import pickle
from typing import Any

from inlier_explorer.runs.run import Run


class Outcome:
    """Downloads, clicks and models read this alone, so a later change cannot mix two runs."""

    def __init__(self, settings: Any, own: Any, run: Run) -> None:
        self.settings = settings
        self.own = own
        self.run = run
        self._unpickled: dict[str, tuple[bytes, Any]] = {}

    @property
    def frame_count(self) -> int:
        return sum(map(is_frame, self.run.messages))

    def kept(self, name: str) -> Any:
        """This page's own copy of what the run has sent with `Keep`, or None until it has."""
        pickled = self.run.kept.get(name)
        if pickled is None:
            return None
        if name not in self._unpickled or self._unpickled[name][0] is not pickled:
            self._unpickled[name] = (pickled, pickle.loads(pickled))
        return self._unpickled[name][1]

    def awaited(self, name: str) -> Any:
        """Like `kept`, but waits for the value, and raises if the run ends without it."""
        if name not in self.run.kept:
            self.run.wait()
        if name not in self.run.kept:
            raise ValueError(self.run.error or "The run ended without that result.")
        return self.kept(name)


def is_frame(message: str) -> bool:
    return message.startswith('{"type":"Frame"')
