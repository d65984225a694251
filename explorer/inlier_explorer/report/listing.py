"""One offline page with a list to search at its side, and a section with a plot for each entry."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import NamedTuple

import pandas as pd
from bokeh.resources import Resources

EVENT_COLUMNS = ("kind", "start", "end", "rows", "size")
_MOST_EVENTS = 20  # listed for an entry


class Entry(NamedTuple):
    name: str
    status: str  # beside its name in the list
    alert: str  # if not empty, why the list marks it
    body: str  # HTML


def page(title: str, noun: str, introduction: str, entries: Sequence[Entry]) -> str:
    """`introduction` is HTML, and `noun` says what an entry is."""
    links = "".join(
        f'<a href="#s{rank}"><span>{escape(one.name)}</span>'
        + (one.alert and f'<b title="{escape(one.alert)}">!</b>')
        + f"{escape(one.status)}</a>"
        for rank, one in enumerate(entries, 1)
    )
    sections = "".join(
        f'<section id="s{rank}"><h2>{escape(one.name)}</h2>{one.body}</section>\n'
        for rank, one in enumerate(entries, 1)
    )
    bokeh = Resources(mode="inline", components=["bokeh", "bokeh-gl"]).js_raw
    style, script = (
        (files(__package__) / f"listing.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escape(title)} · Inlier Lab</title>
<style>{style}</style>
{"".join(f"<script>{code}</script>" for code in bokeh)}
</head><body>
<nav aria-label="The worst first"{" hidden" * (len(entries) == 1)}>
<input type="search" placeholder="Find a {noun}" aria-label="Find a {noun}">
<p><span>Worst first</span><span>Flagged</span></p>
<div>{links}</div>
</nav>
<main>
<h1>{escape(title)}</h1>
{introduction}
{sections}
</main>
<script>{script}</script>
</body></html>
"""


def share(flagged: int, size: int) -> str:
    ratio = flagged / max(size, 1)
    return "<0.1%" if 0 < ratio < 0.001 else f"{ratio:.1%}"


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def warnings(messages: Iterable[str]) -> str:
    return "".join(f'<p class="warning">{escape(message)}</p>' for message in messages)


def notes(messages: Iterable[str]) -> str:
    items = "".join(f"<li>{escape(message)}</li>" for message in messages)
    return (
        items and f"<details><summary>Notes on reading the file</summary><ul>{items}</ul></details>"
    )


def plot(figure: str, height: str = "20em", keys: Mapping[str, str] | None = None) -> str:
    """`figure` is Bokeh's JSON, which is drawn once it comes near the window.

    `keys` are its colours by label. Bokeh's own legend cannot wrap on a phone.
    """
    legend = "".join(
        f'<span><i style="background: {color}"></i>{label}</span>'
        for label, color in (keys or {}).items()
    )
    figure = figure.replace("<", "\\u003c")  # no name may end the script
    return (
        (legend and f'<p class="keys">{legend}</p>')
        + f'<div class="plot" style="height: {height}"></div>'
        f'<script type="application/json">{figure}</script>'
    )


def events_table(events: pd.DataFrame, noun: str = "events") -> str:
    """The largest by rows × size, in their order. One without a size counts as the largest."""
    if not len(events):
        return ""
    sizes = events["size"].abs()
    weight = events["rows"].clip(lower=1) * sizes.fillna(sizes.max()).fillna(1)
    shown = events.loc[weight.nlargest(_MOST_EVENTS).index.sort_values(), list(EVENT_COLUMNS)]
    rows = "".join(
        f"<tr><td>{kind}<td>{escape(start)}<td>{escape(end)}<td>{count:,}<td>"
        + ("" if pd.isna(size) else f"{size:+.4g}")
        for kind, start, end, count, size in shown.itertuples(index=False)
    )
    title = noun.capitalize()
    if len(shown) < len(events):
        title = f"The largest {len(shown)} of {len(events):,} {noun}"
    header = "".join(f"<th>{name}" for name in EVENT_COLUMNS)
    return f"<details><summary>{title}</summary><table><tr>{header}{rows}</table></details>"
