"""A report's sections, and the two formats in which they are written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from typing import Any, NamedTuple

from bokeh.embed import components
from bokeh.resources import Resources

from inlier_explorer.papers.sweep_results import Sheet
from inlier_explorer.protocol.events import Key

TITLE = "Results"


class Figure(NamedTuple):
    title: str
    model: Any  # a Bokeh figure


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    paragraphs: Sequence[str]
    sheets: Mapping[str, Sheet]  # by caption
    figures: Sequence[Figure] = ()
    legend: Sequence[Key] = ()
    caption: str = ""
    files: Mapping[str, str] = field(default_factory=dict)  # CSV text by file name


def markdown(introduction: Sequence[str], sections: Sequence[Section]) -> str:
    """The text and the tables."""
    blocks = [f"# {TITLE}", *introduction]
    for section in sections:
        blocks += [f"## {section.title}", *section.paragraphs]
        for caption, sheet in section.sheets.items():
            rule = ["---", *["--:"] * (len(sheet.header) - 1)]
            rows = [sheet.header, rule, *_stressed(sheet, "**{}**", sheet.rows)]
            blocks += [f"{caption}:", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
    return "\n\n".join(blocks) + "\n"


def html(introduction: Sequence[str], sections: Sequence[Section]) -> str:
    """One file that needs no network."""
    models = [figure.model for section in sections for figure in section.figures]
    for axis in (axis for model in models for axis in model.axis):
        axis.update(axis_label_text_font_style="normal", minor_tick_line_color=None)
    script, divs = components(models) if models else ("", [])
    placed = dict(zip((model.id for model in models), divs, strict=True))
    links = " ".join(f'<a href="#{each.name}">{escape(each.title)}</a>' for each in sections)
    # Not `render_js`, which also links the scripts of every extension that has been imported.
    bokeh = Resources(mode="inline", components=["bokeh"]).js_raw
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{TITLE} · Inlier Lab</title>
<style>{(files(__package__) / "report.css").read_text("utf-8")}</style>
{"".join(f"<script>{code}</script>" for code in bokeh)}
</head><body>
<h1>Inlier Lab: the papers' experiments</h1>
{_paragraphs(introduction)}
<nav>{links}</nav>
{"".join(_section(section, placed) for section in sections)}
{script}
</body></html>
"""


def _section(section: Section, placed: Mapping[str, str]) -> str:
    parts = [f"<h2>{escape(section.title)}</h2>", _paragraphs(section.paragraphs)]
    if section.figures:
        keys = "".join(map(_key, section.legend))
        plots = "".join(
            f'<div><h3>{escape(title)}</h3><div class="plot">{placed[model.id]}</div></div>'
            for title, model in section.figures
        )
        parts.append(
            f'<figure><div class="legend">{keys}</div><div class="plots">{plots}</div>'
            f"<figcaption>{escape(section.caption)}</figcaption></figure>"
        )
    parts += [_table(caption, sheet) for caption, sheet in section.sheets.items()]
    links = ", ".join(f'<a href="{name}">{name}</a>' for name in section.files)
    return f'<section id="{section.name}">{"".join(parts)}<p>Data: {links}</p></section>\n'


def _paragraphs(texts: Sequence[str]) -> str:
    """Text between backticks is code, as in Markdown."""
    pieces = (enumerate(escape(text).split("`")) for text in texts)
    marked = ("".join(f"<code>{t}</code>" if at % 2 else t for at, t in each) for each in pieces)
    return "".join(f"<p>{text}</p>" for text in marked)


def _key(key: Key) -> str:
    color = "currentColor" if key.color == "ink" else key.color
    return f'<span><i class="{key.mark}" style="color: {color}"></i>{escape(key.label)}</span>'


def _table(caption: str, sheet: Sheet) -> str:
    header = "".join(f"<th>{escape(cell)}</th>" for cell in sheet.header)
    cells = _stressed(sheet, "<b>{}</b>", [list(map(escape, row)) for row in sheet.rows])
    rows = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in cells)
    return (
        f'<h3>{escape(caption)}</h3><div class="table"><table><tr>{header}</tr>{rows}</table></div>'
    )


def _stressed(sheet: Sheet, pattern: str, rows: Sequence[Sequence[str]]) -> list[list[str]]:
    return [
        [pattern.format(cell) if (r, c) in sheet.strong else cell for c, cell in enumerate(row)]
        for r, row in enumerate(rows)
    ]
