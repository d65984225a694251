"""What an explorer needs in a notebook: Panel's scripts, and a picture for the saved file."""

import base64
import html
import uuid

import panel as pn

from inlier_explorer.protocol.encoding import to_base64

# Once we have loaded Panel: the browser tabs that have its scripts, and the cells that hold them.
_TABS: set[str] = set()
_CELLS: set[str] = set()


def load_panel() -> None:
    """Unless the user does. The scripts are a cell's output, so running that cell again drops them
    from the saved file, and a reloaded tab may have none.
    """
    from IPython import get_ipython

    request = getattr(get_ipython(), "parent_header", None) or {}
    tab = request.get("header", {}).get("session", "")
    cell = request.get("metadata", {}).get("cellId")
    if not pn.extension._loaded:
        pn.extension(inline=True)  # the default asks a CDN, and shows nothing offline
    elif _TABS and (tab not in _TABS or cell in _CELLS):
        pn.extension()
    else:
        return
    _TABS.add(tab)
    _CELLS.update(filter(None, [cell]))


class Still:
    """An explorer's last picture, and its settings as code, for when there is no kernel.

    It is a cell output of its own. The live explorer hides it, by the CSS class `name`.
    """

    def __init__(self) -> None:
        from IPython.display import display

        self.name = f"inlier-still-{uuid.uuid4().hex}"
        self._output = display({"text/html": ""}, raw=True, display_id=True)

    def show(self, png: str, code: str) -> None:
        picture = to_base64(base64.b64decode(png))  # so that it can hold no markup
        content = (
            f'<div class="{self.name}">'
            f'<img alt="The explorer\'s last picture" src="data:image/png;base64,{picture}">'
            "<p>This picture was saved with the notebook. To go on from it, run:</p>"
            f"<pre>{html.escape(code)}</pre></div>"
        )
        self._output.update({"text/html": content}, raw=True)
