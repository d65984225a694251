"""What a page's `run` yields, and what its plots report back. See docs/extending.md.

The `Scene` comes first. `pacing.paced` thins the frames of a long run; past 20 MB only the last is
sent. An `Outcome` reads a `Keep` with `kept(name)`, or waits for it with `awaited(name)`.

A `UserWarning` is shown right above the plots for as long as they are. A `ValueError` ends the run
with a notice; before the `Scene`, it takes the place of the plots.

While a lesson asks its question, the page shows only its first plot (or those marked `given`), with
the first frame and what was drawn before it. Keep the answer out of those.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Key:
    """A legend entry. With `layer`, it also switches the renderers of that name on and off."""

    label: str
    color: str | Sequence[str]  # several colours make a ramp; "ink" follows the theme
    mark: str = "line"  # or "dash", "dot", "ring", "cross", "triangle", "area"
    layer: str = ""
    shown: bool = True


@dataclass(frozen=True)
class Plot:
    """A cell of the page's grid, whose first screen is 12 wide and 12 high.

    Without a `figure`, it shows the `Table` or `Text` that is sent to its name. With one, such
    a `Text` takes the place of its `caption`.
    """

    name: str
    title: str
    figure: Any = None
    width: int = 4
    height: int = 4
    caption: str = ""
    legend: Sequence[Key] = ()
    tap: bool = False  # clicks go to `Explorer.tap`
    zoom: bool = False  # the visible range goes to `Explorer.detail`
    scrub: str = ""  # the label of a slider whose value goes to `Explorer.detail`
    drag: bool = False  # the ranges of x that its BoxSelectTool takes go to `Explorer.tap`
    hint: str = ""  # what to click or drag; a replay, which cannot answer, leaves it out
    given: bool = False  # shown while a lesson asks its question; if none is, the first plot
    shape: float = 0  # a picture's height over its width, which its cell keeps on a phone


@dataclass(frozen=True)
class Symbol:
    tex: str
    meaning: str


@dataclass(frozen=True)
class Equation:
    """One update of a solver, and the plots that it changes.

    `tex` may break at each new line. In it, @name stands for that one of the `symbols`.
    """

    tex: str
    meaning: str
    plots: Sequence[str]
    source: str = ""  # its number in the paper, and its name
    symbols: Mapping[str, Symbol] = field(default_factory=dict)


@dataclass(frozen=True)
class Scene:
    """The empty plots, `build(*arguments)`. The browser keeps them while the arguments hold."""

    build: Callable[..., Sequence[Plot]]
    arguments: tuple[Hashable, ...] = ()
    frames_per_second: float = 15
    equations: Mapping[str, Equation] = field(default_factory=dict)
    credit: str = ""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    strong: Sequence[tuple[int, int]] = ()  # (row, column) of the cells to stress
    scrubs: Sequence[int] = ()  # for each row, where a click on it sets the page's slider


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Picture:
    """An image for an `image_rgba` column: uint8 grey, RGB or RGBA, top row first."""

    pixels: np.ndarray
    lossless: bool = False


# By name: columns of a data source, properties of any other Bokeh model, a cell's content,
# or {"count": n, "value": k} for the slider of a cell.
Updates = Mapping[str, Mapping[str, Any] | Table | Text]


@dataclass(frozen=True)
class Draw:
    """What stays the same in every frame. It may come at any time, and is shown at once."""

    updates: Updates


@dataclass(frozen=True)
class Arithmetic:
    """One update worked out for one point. `values` are those of its equation's symbols."""

    step: int
    subject: str
    text: str
    table: Table | None = None
    values: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Working:
    """What one update did. `terms` are the changes in the ELBO. The player stops at an `alert`."""

    step: int
    elbo: float
    terms: Mapping[str, float]
    arithmetic: Arithmetic | None = None
    alert: str = ""


@dataclass(frozen=True)
class Frame:
    """One step of the player. Every frame of a run updates the same names."""

    caption: str
    updates: Updates
    # Gathered into the sources "trace" (up to the frame shown) and "trace_all".
    trace: Mapping[str, float] = field(default_factory=dict)
    stats: Mapping[str, str] = field(default_factory=dict)
    restart: bool = False
    equation: str = ""  # a key of `Scene.equations`
    working: Working | None = None


@dataclass(frozen=True)
class Notice:
    """A remark under the plots. A `warning` says that the fit may be wrong, right above them.

    All that are `routine` fold into one line.
    """

    text: str
    warning: bool = False
    routine: bool = False


@dataclass(frozen=True)
class Progress:
    text: str
    fraction: float | None = None


@dataclass(frozen=True)
class Pause:
    """Nothing to show, but a chance for other runs to take their turn."""


@dataclass(frozen=True)
class Keep:
    """A value that stays on the server, for `Explorer.kept(name)`."""

    name: str
    value: Any


@dataclass(frozen=True)
class Facts:
    """The run's own numbers, for lessons to quote and check."""

    values: Mapping[str, float]


@dataclass(frozen=True)
class Flag:
    """An entry of the review panel. `box` and `view` are left, right, bottom and top."""

    title: str
    detail: str
    about: Sequence[Mapping[str, Any]]  # entries of the verdict file, but for their "verdict"
    box: Sequence[float]
    view: Sequence[float] | None = None  # the box with its surroundings
    score: float | None = None
    verdict: str = ""
    scrub: int | None = None  # where the plot's slider must be, to show it


@dataclass(frozen=True)
class Origin:
    """The data on which verdicts are given. See `player/ledger.py`."""

    id: str  # equal for equal data
    name: str  # of the files
    witnesses: Sequence[dict[str, Any]]  # a few of its values, as entries of the verdict file
    is_own: bool = False  # the browser sets it


@dataclass(frozen=True)
class Flags:
    """What the answer flags, the worst first. `pages/flags` makes it."""

    origin: Origin
    summary: str
    entries: Sequence[Flag]
    unlisted: Mapping[str, int]  # by verdict, how many more entries there are
    plots: Sequence[str]  # on which an entry is shown; the first takes clicks and drags
    # By plot, the "x" and "y" of what is flagged. Those beyond its edge get a marker there.
    marks: Mapping[str, Mapping[str, np.ndarray]] = field(default_factory=dict)
    selects_stretches: bool = False  # a drag takes a range of x, rather than a box


Event = Scene | Draw | Frame | Notice | Progress | Pause | Keep | Facts | Flags


@dataclass(frozen=True)
class Comparison:
    """How the present run differs from the pinned one, and what to draw of that."""

    text: str
    updates: Updates = field(default_factory=dict)
    legend: Sequence[Key] = ()


@dataclass(frozen=True)
class Tap:
    """A click in data coordinates, and how far off the next screen pixel lies on each axis."""

    plot: str
    x: float
    y: float
    x_per_pixel: float  # to the right
    y_per_pixel: float  # downwards
    frame: int
    x_end: float | None = None  # of a drag, which began at x
    scrub: int | None = None  # where the plot's slider is


@dataclass(frozen=True)
class View:
    """What the user is looking at, where a frame alone does not say."""

    frame: int
    is_last: bool
    scrub: int | None = None
    zoom: Sequence[float] | None = None  # x start, x end, y start, y end
    point: int | None = None  # what `Explorer.tap` has made of the last click
