"""The user's Python in a worker: how it gets there, and how its errors and prints come back."""

import io
import marshal
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from types import CodeType
from typing import Any

import cloudpickle

import inlier_data
import inlier_explorer
import inlier_solvers
from inlier_explorer.protocol.events import Event, Notice

MOST_PRINTS, LONGEST_PRINT = 20, 2000
Place = tuple[str, int | None, str]  # a file, a line and a function

_LIBRARIES = tuple(
    os.path.join(folder, "")
    for folder in (
        *map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib")),
        *(package.__path__[0] for package in (inlier_data, inlier_explorer, inlier_solvers)),
    )
)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CodeType):  # cloudpickle drops its file's name, which a traceback needs
            return marshal.loads, (marshal.dumps(obj),)
        return super().reducer_override(obj)


def dumps(value: Any) -> bytes:
    """A pickle that holds, whole, any code that has no module to import, as from a notebook."""
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


def send_whole(objects: Iterable[Any]) -> None:
    """A worker cannot import a served script, and would keep the first version of a module."""
    for one in objects:
        if isinstance(one, dict) or hasattr(one, "get_params"):
            send_whole((one if isinstance(one, dict) else one.get_params()).values())
        name = getattr(one, "__module__", "")
        module = None if name in sys.stdlib_module_names else sys.modules.get(name)
        if module and not (getattr(module, "__file__", None) or "").startswith(_LIBRARIES):
            cloudpickle.register_pickle_by_value(module)


def places_of(error: BaseException) -> list[Place]:
    """Its traceback from the user's code on; nothing, if it did not pass through that."""
    places = [(f.filename, f.lineno, f.name) for f in traceback.extract_tb(error.__traceback__)]
    # Compiled libraries name their sources by paths that lead nowhere.
    is_own = [
        not (file.startswith((*_LIBRARIES, "<frozen")) or file.endswith(".pyx"))
        for file, *_ in places
    ]
    return places[is_own.index(True) :] if any(is_own) else []


def described(places: list[Place], error: str) -> str:
    """For the server to call: a notebook's cells are in its memory, and in no file."""
    lines = traceback.format_list([(*place, None) for place in places])  # type: ignore[misc]
    return f"Your code failed.\nTraceback (most recent call last):\n{''.join(lines)}{error}"


def with_prints(events: Iterator[Event]) -> Iterator[Event]:
    told = 0
    while True:
        failure = None
        with redirect_stdout(io.StringIO()) as out:
            try:
                event = next(events, None)
            except Exception as error:  # what was printed just before is what explains it
                event, failure = None, error
        if (text := out.getvalue().strip()) and (told < MOST_PRINTS or failure):
            told += 1
            yield Notice(f"Your code printed: {text[:LONGEST_PRINT]}", routine=True)
        if failure:
            raise failure
        if event is None:
            return
        yield event
