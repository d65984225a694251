"""Remakes docs/results/papers.md and its pictures from `inlier-lab reproduce`. Needs Chromium.

Run: python docs/results.py "2 cores of a 2 GHz Intel Xeon"
"""

import argparse
import io
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).parent
FIRST_SEED = 2000  # far from the seeds on which the solvers were tuned
sys.path.insert(0, str(DOCS.parent / "tests"))


def pictures(report):
    """Saves each section's figure, and yields the section's title and the picture's path."""
    from browser.driver import Lab, chromium

    with chromium() as browser:
        lab = Lab(browser, "", 1200, 900)
        lab.page.goto(report.as_uri())
        lab.page.wait_for_function("Bokeh.documents[0]?.is_idle")
        for section in lab.page.locator("section:has(figure)").all():
            path = f"images/results-{section.get_attribute('id')}.png"
            picture = Image.open(io.BytesIO(section.locator("figure").screenshot()))
            picture.convert("RGB").quantize(255).save(DOCS / path, optimize=True)
            yield section.locator("h2").inner_text(), path
        assert not lab.problems, lab.problems


def shortened(text):
    """Without the tables that a picture shows, which are all but that of the times."""
    text = text.replace("# Results", "# The papers' experiments", 1)
    text = text.replace(" Bold marks the best among methods with the same search.", "")
    return re.sub(r"\n(?!CPU).+:\n\n(\|.*\n)+", "", text)


def write_page(out, hardware):
    text = shortened((out / "results.md").read_text("utf-8"))
    (DOCS / "images").mkdir(exist_ok=True)
    for title, path in pictures(out.resolve() / "report.html"):
        text = text.replace(f"## {title}\n", f"## {title}\n\n![{title}](../{path})\n")
    method = (
        f"Times are for one thread on {hardware}. This page is generated: remake it with "
        f'`python docs/results.py "{hardware}"`. '
        "[The command](../reference/commands.md#reproduce) also writes every number as a table.\n\n"
    )
    (DOCS / "results/papers.md").write_text(text.replace("## ", f"{method}## ", 1), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hardware", help="the machine, as the page should name it")
    parser.add_argument("--reuse", type=Path, metavar="DIR", help="an earlier run's output")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.reuse is None:
            words = ["reproduce", "--out", scratch, "--seed", str(FIRST_SEED), "--jobs", "-1"]
            subprocess.run([sys.executable, "-m", "inlier_explorer", *words], check=True)
        write_page(arguments.reuse or Path(scratch), arguments.hardware)
