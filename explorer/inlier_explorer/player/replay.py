"""A run as one HTML file that needs no server and no network."""

import html
import json
from collections.abc import Sequence
from typing import Any

from bokeh.util.paths import static_path

from inlier_explorer.player.assets import STYLE, script
from inlier_explorer.player.controls import summarise
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.page import Page
from inlier_explorer.player.review import describe_refit
from inlier_explorer.protocol.encoding import encode
from inlier_explorer.protocol.events import View
from inlier_explorer.runs.run import STOPPED


def replay_file(
    page: Page,
    outcome: Outcome,
    look: str,
    extra: Sequence[str],
    lesson: Sequence[Any] = (),
    scrub: int | None = None,
) -> tuple[str, str]:
    """It waits for the run to end. `look` is the theme, type size and layers, as in a link.

    `extra` are more messages: on a pinned run, or a clicked point. `lesson` holds its cards.
    """
    outcome.run.wait()
    outcome.answer.wait()
    error = outcome.run.error
    if error and (error != STOPPED or not outcome.frame_count):
        raise ValueError(error)
    title, refit = page.title, describe_refit(outcome)
    if scrub is not None and page.replays_scrub:
        views = [View(frame, False, scrub) for frame in range(outcome.frame_count + 1)]
        first = Outcome(outcome.settings, outcome.own, outcome.run)
        updates = [page.detail(first, view) for view in views[:-1]]
        extra = [*extra, encode({"type": "Scrubbed", "frames": updates})]
        if refit["messages"]:
            last = page.detail(outcome, views[-1])
            refit["messages"].append(encode({"type": "Scrubbed", "updates": last}))
    run = {
        "title": title,
        "settings": summarise(outcome.settings),
        "look": look,
        "plots": page.plots,
        "messages": [*outcome.run.messages, *extra],
        "refit": refit,
        "stopped": bool(error),
        "lesson": lesson,
    }
    return f"{page.route}-replay.html", _html(title, json.dumps(run))


def _html(title: str, run: str) -> str:
    # "<" is escaped so that no text of a user's can close the script element.
    run = run.replace("<", "\\u003c")
    # Not `Resources`, to which Panel adds scripts that only its server has.
    bokeh = (static_path() / "js" / "bokeh.min.js").read_text(encoding="utf-8")
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{html.escape(title)} · Inlier Lab</title>
<style>{STYLE}</style>
<script>{bokeh}</script>
</head><body>
<script type="application/json" id="run">{run}</script>
<script type="module">{script("app.js", "replay")}
replay(JSON.parse(document.getElementById("run").textContent))
</script></body></html>
"""
