"""The front page: a card for each page."""

from functools import cache
from html import escape
from importlib.resources import files

import panel as pn
import param

from inlier_explorer.catalog import PAGES
from inlier_explorer.lessons.format import bundled_lessons
from inlier_explorer.player.assets import script, web_file
from inlier_explorer.protocol.encoding import to_base64


def _card(route: str) -> str:
    entry = PAGES[route]
    thumbnail = files("inlier_explorer") / "web" / "thumbnails" / f"{route}.webp"
    lessons = "".join(
        f'<li><a href="{route}?lesson={name}">{escape(lesson.title)}</a></li>'
        for name, lesson in bundled_lessons(route).items()
    )
    return f"""<article><a class="page" href="{route}">
<img alt="" src="data:image/webp;base64,{to_base64(thumbnail.read_bytes())}">
<h2>{escape(entry.title)}</h2></a><p>{escape(entry.summary)}</p>
<ul aria-label="Lessons">{lessons}</ul></article>"""


class Gallery(pn.custom.JSComponent):
    _esm = script("gallery.js", "render")
    cards = param.String()


@cache
def _cards() -> str:
    return "".join(map(_card, PAGES))


def gallery() -> pn.viewable.Viewable:
    return Gallery(cards=_cards(), stylesheets=[web_file("base.css") + web_file("gallery.css")])
