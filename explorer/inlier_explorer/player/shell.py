"""The one Panel component of a page: a pipe between web/app.js and a `Conversation`.

Plots and controls live in the browser alone, so opening a tab costs the server one model.
"""

import asyncio
import json
from typing import Any, ClassVar

import panel as pn
from bokeh.models import LayoutDOM
from panel.custom import JSComponent
from panel.models.esm import ESMEvent

from inlier_explorer.player.assets import STYLE, script
from inlier_explorer.player.conversation import Conversation
from inlier_explorer.player.notebook import Still
from inlier_explorer.player.page import Page


class Shell(JSComponent):
    _esm = script("app.js", "render")
    _stylesheets: ClassVar[list[str]] = [STYLE]

    def __init__(
        self, page: Page, may_fill_window: bool, still: Still | None, **layout: Any
    ) -> None:
        super().__init__(**layout)
        self._may_fill_window = may_fill_window
        is_dark = pn.config.theme == "dark"
        self._conversation = Conversation(page, self._send, self._fills_window, still, is_dark)
        if pn.state.curdoc and pn.state.curdoc.session_context:
            pn.state.on_session_destroyed(self._on_closed)

    def _fills_window(self) -> bool:
        """Only a page that is served alone takes the window, the address and the keys."""
        for model, _ in self._models.values():
            if self._may_fill_window and model.document and model.document.session_context:
                return [r for r in model.document.roots if isinstance(r, LayoutDOM)] == [model]
        return False

    def _send(self, data: Any) -> None:
        self._send_msg(data)
        # jupyter_bokeh moves the model to a document of its own, to which Panel sends nothing.
        for ref, (model, _) in self._models.copy().items():
            view = pn.state._views.get(ref)
            if view and model.document not in (None, view[2]):
                model.document.callbacks.send_event(ESMEvent(model=model, data=data))

    def _handle_msg(self, data: Any) -> None:
        self._conversation.hear(json.loads(data), asyncio.get_running_loop())

    def _on_closed(self, _context: Any) -> None:
        self._conversation.close()

    def _cleanup(self, root: Any = None) -> None:
        super()._cleanup(root)
        if not self._models:
            self._conversation.close()
