"""What a saved notebook shows of an explorer: its last picture, and its settings as code."""

import base64
import html
import uuid

from inlier_explorer.player.encoding import to_base64


class Still:
    """A cell output of its own. The live explorer hides it, by the CSS class `name`."""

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
