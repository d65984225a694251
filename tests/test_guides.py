"""The guides show what their commands and code really print."""

import re
import runpy
from pathlib import Path

import pytest

from inlier_explorer.cli import COMMANDS, main

DOCS = Path(__file__).parents[1] / "docs"
GUIDES = runpy.run_path(str(DOCS / "guides.py"))
NUMBER = re.compile(r"(?<![\w:.-])-?\d+(?:,\d{3}(?![\d.]))*(?:\.\d*)?(?:e-?\d+)?(?![\w:-])")


def words_and_numbers(text):
    """A line that `head` has cut may end anywhere, so its last cell does not count."""
    text = re.sub(r",[^,\n]*…", "", text)
    numbers = [float(number.replace(",", "")) for number in NUMBER.findall(text)]
    return NUMBER.sub("#", text).split(), numbers


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n == "network")) for n in GUIDES["NAMES"]]
)
def test_a_guide_prints_what_it_shows(name, tmp_path, monkeypatch):
    """If a solver has changed, look at the new output, and renew it with docs/guides.py."""
    monkeypatch.chdir(tmp_path)
    shown = (DOCS / "guides" / f"{name}.md").read_text("utf-8")
    words, numbers = words_and_numbers(GUIDES["rerun"](shown))
    assert "```text\n```" not in shown and words == words_and_numbers(shown)[0]
    assert numbers == pytest.approx(words_and_numbers(shown)[1], rel=0.1, abs=0.02)


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_links_from_outside_the_manual_lead_somewhere(name):
    """`mkdocs build` checks those within it."""
    links = re.findall(
        r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", (DOCS.parent / name).read_text("utf-8")
    )
    assert links
    for target, anchor in links:
        assert (DOCS.parent / target).exists(), target
        text = (DOCS.parent / target).read_text("utf-8") if anchor else ""
        headings = [re.sub(r"[^\w -]", "", line) for line in re.findall(r"^#+ (.*)", text, re.M)]
        assert not anchor or anchor in [line.lower().replace(" ", "-") for line in headings], anchor


def test_the_reference_lists_each_option_of_each_command_once(capsys):
    listed = runpy.run_path(str(DOCS / "options.py"))["tables"]()
    sections = [part.partition("\n") for part in listed.split("## ")[1:]]
    for command in COMMANDS:
        with pytest.raises(SystemExit):
            main([command, "--help"])
        offered = re.findall(r"^  (--[a-z-]+)", capsys.readouterr().out, re.M)
        own = "".join(rows for heading, _, rows in sections if command in heading.split(", "))
        assert sorted(re.findall(r"^\| `(--[a-z-]+)", own, re.M)) == sorted(offered)
