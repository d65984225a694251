"""The report of `inlier-lab fit`: one offline page that draws every series, the worst first."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib.resources import files

import pandas as pd
from bokeh.resources import Resources

from inlier_explorer.tables.many_series import EVENT_COLUMNS, ManySeries
from inlier_explorer.tables.series_fit import Fit
from inlier_explorer.tables.series_summary import describe, totals

_MOST_EVENTS = 20  # listed for a series
_HOW_TO_READ = (
    "The band should hold 95% of good readings. Drag across a plot to zoom. Every flag is drawn, "
    "and a long series' other readings are thinned."
)


def report(data: ManySeries, fits: Sequence[Fit], worded: Callable[[str], str]) -> str:
    """`worded` puts the names of options in a message into the reader's terms."""
    events = dict(list(data.events(fits).groupby("series")))
    entries = [(name, Fit(worded(error)), None) for name, error in data.unreadable.items()]
    entries += [(one.name, fits[i], events.get(i)) for i, one in enumerate(data.series)]
    entries.sort(key=lambda entry: entry[1].badness, reverse=True)
    rows = "".join(_row(rank, name, fit) for rank, (name, fit, _) in enumerate(entries, 1))
    sections = "".join(_section(data, rank, *entry) for rank, entry in enumerate(entries, 1))
    notes = "".join(f"<li>{escape(worded(note))}</li>" for note in data.notes)
    bokeh = Resources(mode="inline", components=["bokeh", "bokeh-gl"]).js_raw
    style, script = (
        (files(__package__) / f"series.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escape(data.table.name)} · Inlier Lab</title>
<style>{style}</style>
{"".join(f"<script>{code}</script>" for code in bokeh)}
</head><body>
<nav aria-label="Series, the worst first"{" hidden" * (len(entries) == 1)}>
<input type="search" placeholder="Find a series" aria-label="Find a series">
<p><span>Worst first</span><span>Flagged</span></p>
<div>{rows}</div>
</nav>
<main>
<h1>{escape(data.table.name)}</h1>
<p>{totals(data, fits)} {_HOW_TO_READ}</p>
{_warnings(map(worded, data.warnings))}
{notes and f"<details><summary>Notes on reading the file</summary><ul>{notes}</ul></details>"}
{sections}
</main>
<script>{script}</script>
</body></html>
"""


def _row(rank: int, name: str, fit: Fit) -> str:
    share = fit.flagged / max(fit.size, 1)
    verdict = "not fitted" if fit.error else "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"
    mark = '<b title="has a warning">!</b>' * bool(fit.warnings)
    return f'<a href="#s{rank}"><span>{escape(name)}</span>{mark}{escape(verdict)}</a>'


def _section(data: ManySeries, rank: int, name: str, fit: Fit, events: pd.DataFrame | None) -> str:
    if fit.error:
        body = _warnings([f"Could not be fitted. {fit.error}"])
    else:
        figure = fit.figure.replace("<", "\\u003c")  # no name may end the script
        body = (
            f"<p>{escape(describe(data, fit))}</p>{_warnings(fit.warnings)}"
            f'<div class="plot"></div><script type="application/json">{figure}</script>'
            f"{'' if events is None else _events(events)}"
        )
    return f'<section id="s{rank}"><h2>{escape(name)}</h2>{body}</section>\n'


def _warnings(messages: Iterable[str]) -> str:
    return "".join(f'<p class="warning">{escape(message)}</p>' for message in messages)


def _events(events: pd.DataFrame) -> str:
    """The largest by rows × size, in their order along x."""
    weight = events["rows"].clip(lower=1) * events["size"].abs()
    shown = events.loc[weight.nlargest(_MOST_EVENTS).index.sort_values(), list(EVENT_COLUMNS)]
    rows = "".join(
        f"<tr><td>{kind}<td>{escape(start)}<td>{escape(end)}<td>{count:,}<td>{size:+.4g}"
        for kind, start, end, count, size in shown.itertuples(index=False)
    )
    title = "Events"
    if len(shown) < len(events):
        title = f"The largest {len(shown)} of {len(events):,} events"
    header = "".join(f"<th>{name}" for name in EVENT_COLUMNS)
    return f"<details><summary>{title}</summary><table><tr>{header}{rows}</table></details>"
