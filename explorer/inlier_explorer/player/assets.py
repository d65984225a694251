"""The browser's side of the player, as text: the same code serves live pages and replays."""

import json
import re
from importlib.resources import files

_IMPORT = re.compile(r' from "\./(.+)"$', re.MULTILINE)


def web_file(name: str) -> str:
    return (files("inlier_explorer") / "web" / name).read_text(encoding="utf-8")


def script(entry: str, export: str) -> str:
    """A module that needs no other file, and exports that name of the module `entry` in web/."""
    sources, wanted = {}, [entry]
    while wanted:
        if (name := wanted.pop()) not in sources:
            sources[name] = web_file(name)
            wanted += _IMPORT.findall(sources[name])
    text = json.dumps(sources).replace("<", "\\u003c")  # it may stand in a script element
    loading = f'export const {{{export}}} = await import(link({text}, "{entry}"))'
    return f"{web_file('link.js')}{loading}\n"


STYLE = "".join(web_file(f"{name}.css") for name in ("base", "player", "review", "working"))
