"""A page's events, turned into what a worker sends to the server."""

import pickle
import traceback
import warnings
from collections.abc import Iterator
from typing import Any

from inlier_explorer.protocol.encoding import encode
from inlier_explorer.protocol.events import Event, Facts, Frame, Keep, Notice, Pause
from inlier_explorer.protocol.pacing import Remark
from inlier_explorer.runs import own_code

MAX_RUN_BYTES = 20_000_000
Report = tuple[str, Any]


def reports(pickled_job: bytes) -> Iterator[Report]:
    """Everything that one job has to say. The last report is always "end", with any error."""
    job = None
    try:
        job = pickle.loads(pickled_job)
        settings = job.settings_type(**job.values)
        settings.code = job.code
        events = job.function(settings, job.own)
        yield from _encoded(_with_warnings(own_code.with_prints(events) if job.code else events))
    except Exception as error:
        named = f"{type(error).__name__}: {error}"
        if job and job.code and (places := own_code.places_of(error)):
            yield "traceback", (places, named)
            yield "end", named
        elif isinstance(error, ValueError):
            yield "end", str(error) or "The run failed."
        else:
            yield "log", traceback.format_exc()
            yield "end", f"The run failed with {named}"
    else:
        yield "end", ""


def _with_warnings(events: Iterator[Event]) -> Iterator[Event]:
    """Warnings are caught step by step, since other runs take turns with this one."""
    told = set()
    while True:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", UserWarning)
            event = next(events, None)
        for warning in caught:
            if (text := str(warning.message)) not in told:
                told.add(text)
                is_remark = warning.category is Remark
                yield Notice(text, warning=not is_remark, routine=is_remark)
        if event is None:
            return
        yield event


def _encoded(events: Iterator[Event]) -> Iterator[Report]:
    sent = 0
    held_back = None
    has_frame = False
    for event in events:
        if isinstance(event, Keep):
            yield "keep", {event.name: own_code.dumps(event.value)}
        elif isinstance(event, Facts):
            yield "facts", {name: float(value) for name, value in event.values.items()}
        elif isinstance(event, Pause):
            yield "pause", None
        elif isinstance(event, Frame) and sent > MAX_RUN_BYTES:
            held_back = event
            yield "pause", None
        else:
            message = encode(event)
            sent += len(message)
            yield "message", message
            if isinstance(event, Frame) and not has_frame:
                has_frame = True
                yield "first frame", None
    if held_back is not None:
        yield "message", encode(held_back)
        skipped = Notice("The run is long, so it skips to its last frame.", routine=True)
        yield "message", encode(skipped)
