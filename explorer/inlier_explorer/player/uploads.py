"""Users' files. They come in pieces, as Bokeh and Jupyter both cap the size of a message."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from inlier_explorer.protocol.events import Table


class File(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True, eq=False)
class Loaded:
    """One entry in a page's list of the user's files: a table, an image, a view or a clip."""

    name: str
    summary: str
    value: Any
    notes: Sequence[str] = ()
    heading: Sequence[str] = ()  # what stays as the file grows, such as its columns' names


@dataclass(frozen=True)
class Upload:
    """A page's file button. `max_bytes` and `max_files` hold for the files of one choice."""

    label: str
    help: str
    accept: str
    read: Callable[[Sequence[File]], Sequence[Loaded]]  # in a thread; a ValueError is shown
    max_bytes: int
    max_files: int = 1
    fewest: int = 1  # entries that a run needs
    most: int = 1  # entries that the page holds

    def after_adding(self, loaded: Sequence[Loaded], added: Sequence[Loaded]) -> list[Loaded]:
        """A choice that fills the page alone takes the place of what it held."""
        entries = [*added] if len(added) == self.most else [*loaded, *added]
        if len(entries) > self.most:
            raise ValueError(f"This page holds up to {self.most}; remove one from the list first.")
        return entries


@dataclass(frozen=True)
class Offer:
    """Another page that suits the user's one file. `label` is on the button that opens it there."""

    route: str
    text: str
    label: str


@dataclass(frozen=True)
class Received:
    """What a page makes of all that is loaded: its own data, and the settings that show it."""

    own: Any
    settings: Mapping[str, Any] = field(default_factory=dict)
    preview: Table | None = None
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)  # for `Column` settings
    offer: Offer | None = None


@dataclass
class Transfer:
    """One upload on its way in. The browser checks the limits first; this does not trust it."""

    upload: Upload
    _files: dict[int, tuple[str, bytearray]] = field(default_factory=dict)
    _size: int = 0

    def add(self, index: int, name: str, piece: str) -> None:
        content = base64.b64decode(piece)
        self._size += len(content)
        if self._size > self.upload.max_bytes or not 0 <= index < self.upload.max_files:
            raise ValueError(
                f"The upload is past the limit of {self.upload.max_files} file(s) and "
                f"{self.upload.max_bytes / 1e6:.0f} MB."
            )
        self._files.setdefault(index, (name, bytearray()))[1].extend(content)

    def files(self) -> list[File]:
        return [File(name, bytes(content)) for name, content in self._files.values()]
