"""Reruns the guides, and renews the output and the pictures that they show. Needs Chromium.

Run: python docs/guides.py [NAME ...]

A guide has commands in `console` blocks, and code in a `python` block before a `text` block.
"""

import contextlib
import io
import re
import shlex
import sys
import tempfile
import warnings
from pathlib import Path

from inlier_explorer import cli

DOCS = Path(__file__).parent
NAMES = ("series", "network", "tables", "teaching")
_BLOCK = re.compile(
    r"```console\n(?P<session>.*?)```|```python\n(?P<code>(?:(?!```).)*)```\n\n```text\n.*?```",
    re.DOTALL,
)
_HEIGHTS = {"series": 560, "network": 1250, "tables": 400}  # of the pictures
_WIDEST = 96  # of a line that `head` shows


def rerun(text):
    """The guide with the output that it gives now. Its files go to the present folder."""
    variables = {}

    def renewed(block):
        if block["code"]:
            with warnings.catch_warnings(action="ignore"):
                printed = _printed(exec, block["code"], variables)
            return f"```python\n{block['code']}```\n\n```text\n{printed}```"
        commands = re.findall(r"^\$ (.*)", block["session"], re.MULTILINE)
        lines = (f"$ {line}\n{_printed(_run, shlex.split(line), variables)}" for line in commands)
        return f"```console\n{''.join(lines)}```"

    return _BLOCK.sub(renewed, text)


def _printed(function, *arguments):
    with contextlib.redirect_stdout(out := io.StringIO()), contextlib.redirect_stderr(out):
        function(*arguments)
    return out.getvalue()


def _run(words, variables):
    match words:
        case ["inlier-lab", *arguments]:
            variables["exit_code"] = cli.main(arguments)
            assert variables["exit_code"] in (0, 3), words
        case ["echo", "$?"]:
            print(variables["exit_code"])
        case ["head", "-n", count, name]:
            for line in Path(name).read_text("utf-8-sig").splitlines()[: int(count)]:
                print(line if len(line) <= _WIDEST else f"{line[:_WIDEST]}…")
        case _:
            raise ValueError(f"A guide cannot run {words}.")


def _picture(name, browser):
    """Of the page that the guide has left in the present folder."""
    from browser.driver import Lab

    lab = Lab(browser, "", 1100, _HEIGHTS[name])
    lab.page.goto(next(Path.cwd().rglob("*.html")).as_uri())
    lab.page.wait_for_function("Bokeh.documents.length && Bokeh.documents.every((d) => d.is_idle)")
    lab.page.wait_for_timeout(1500)
    return lab.page.screenshot(full_page=name == "tables")


def main(names):
    sys.path.insert(0, str(DOCS.parent / "tests"))
    from PIL import Image

    from browser.driver import chromium

    for name in names:
        path = DOCS / "guides" / f"{name}.md"
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            path.write_text(rerun(path.read_text("utf-8")), "utf-8")
            if name not in _HEIGHTS:
                continue
            with chromium() as browser:
                picture = Image.open(io.BytesIO(_picture(name, browser))).convert("RGB")
        picture.quantize(255).save(DOCS / "images" / f"guide-{name}.png", optimize=True)


if __name__ == "__main__":
    main(sys.argv[1:] or NAMES)
