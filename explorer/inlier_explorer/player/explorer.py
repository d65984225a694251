"""The base class of every page."""

from typing import Any

import panel as pn
from panel.viewable import Layoutable, Viewer

from inlier_explorer.player.notebook import Still, load_panel
from inlier_explorer.player.page import Page
from inlier_explorer.player.shell import Shell

_LAYOUT = [name for name in Layoutable.param if name not in ("name", "design")]


class Explorer(Page, Layoutable, Viewer):
    """A page as a Panel component.

    Keyword arguments are its settings, `controls`, `plots`, and Panel's layout arguments, such as
    `height` and `sizing_mode`. Assigning to `.settings` later starts a new run.
    """

    def __init__(self, **arguments: Any) -> None:
        self._may_fill_window = not arguments.keys() & {*_LAYOUT, "controls", "plots"}
        if "width" not in arguments:
            arguments.setdefault("sizing_mode", "stretch_width")
        super().__init__(**{"margin": 0, **arguments})

    def __panel__(self) -> pn.viewable.Viewable:
        return self._shell(None)

    def _shell(self, still: Still | None) -> Shell:
        layout = {name: self.param[name] for name in _LAYOUT}
        return Shell(self, self._may_fill_window, still, **layout)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        load_panel()
        return self._shell(Still())._repr_mimebundle_(include, exclude)
