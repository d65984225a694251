"""Settings as a URL query. They must open for ever: see docs/reference/links-and-lessons.md."""

import json
from typing import Any
from urllib.parse import parse_qsl, urlencode

import param

from inlier_explorer.player.settings import Column, Settings

VERSION = 1
# What a link holds besides settings: the look, the place in a lesson, and the place in the run.
OTHER_KEYS = {
    "theme", "type", "toggled", "lesson", "step", "answers", "frame", "scrub", "zoom", "point",
}  # fmt: skip


def write_link(settings: Settings) -> str:
    """Every setting, also those at their default, so that a new default changes no link."""
    idle = {name for name in settings.lacking_code() if not getattr(settings, name)}
    fields = {
        name: value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
        for name, value in settings.values().items()
        if not (isinstance(settings.param[name], Column) or name in idle)
    }
    return urlencode({"v": VERSION, **fields}, safe=",")


def read_link(settings: type[Settings], query: str) -> tuple[dict[str, Any], list[str]]:
    """The valid settings in a query, and a notice for each part that was left out."""
    fields = dict(parse_qsl(query.removeprefix("?")))
    values, notices = {}, []
    if fields.pop("v", str(VERSION)) != str(VERSION):
        notices.append("This link is from another release of Inlier Lab; its picture may differ.")
    for name, text in fields.items():
        if name in OTHER_KEYS:
            continue
        if name not in settings.param:
            notices.append(f"The link has a setting {name[:40]!r}, which this page does not.")
            continue
        value = _parse(settings.param[name], text)
        try:
            settings.check(name, value)
            values[name] = value
        except ValueError as error:
            notices.append(f"The link has a bad value, so its default is used. {error}")
    return values, notices


def _parse(parameter: param.Parameter, text: str) -> Any:
    if isinstance(parameter, param.Selector) and text in parameter.objects:
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
