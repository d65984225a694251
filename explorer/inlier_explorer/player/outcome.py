"""One run, with the settings, the data and the verdicts that made it."""

import json
import pickle
from dataclasses import dataclass, field
from typing import Any

from inlier_explorer.runs.run import Run
from inlier_explorer.tables.verdicts import Verdicts


@dataclass(eq=False)
class Outcome:
    """Downloads, clicks and models read this alone, so a later change cannot mix two runs."""

    settings: Any
    own: Any
    run: Run
    verdicts: Verdicts = field(default_factory=Verdicts)
    refit: Run | None = None  # with the verdicts; what it keeps takes the place of the run's
    _unpickled: dict[str, tuple[bytes, Any]] = field(default_factory=dict, init=False)

    @property
    def frame_count(self) -> int:
        return sum(map(is_frame, self.run.messages))

    @property
    def answer(self) -> Run:
        """The run whose last frame is the answer."""
        return self.refit or self.run

    def stats(self) -> dict[str, str]:
        """Those of the last frame."""
        last = next(filter(is_frame, reversed(self.answer.messages)), None)
        return json.loads(last)["stats"] if last else {}

    def warnings(self) -> list[str]:
        notices = (json.loads(m) for m in self.answer.messages if is_kind(m, "Notice"))
        return [notice["text"] for notice in notices if notice["warning"]]

    def kept(self, name: str) -> Any:
        """This page's own copy of what the run has sent with `Keep`, or None until it has."""
        pickled = self.answer.kept.get(name) or self.run.kept.get(name)
        if pickled is None:
            return None
        if name not in self._unpickled or self._unpickled[name][0] is not pickled:
            self._unpickled[name] = (pickled, pickle.loads(pickled))
        return self._unpickled[name][1]

    def awaited(self, name: str) -> Any:
        """Like `kept`, but waits for the value, and raises if the run ends without it."""
        if self.refit is not None:
            self.refit.wait()
            if self.refit.error:
                raise ValueError(self.refit.error)
        if name not in self.answer.kept and name not in self.run.kept:
            self.run.wait()
        if (value := self.kept(name)) is None:
            raise ValueError(self.run.error or "The run ended without that result.")
        return value


def is_kind(message: str, kind: str) -> bool:
    return message.startswith(f'{{"type":"{kind}"')


def is_frame(message: str) -> bool:
    return is_kind(message, "Frame")
