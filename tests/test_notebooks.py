import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "apps" / "notebooks"
PRINTS = {
    "1-tour": r"noise 0\.(09|10|11)\d; the truth is 0\.1",
    "2-your-series": r"noise 0\.[23]\d, 2\d flagged",
    "3-your-views": r"rank 3\nspectra \['9\d% with sd",
    "4-exercises": r"mixture +\['0\.0[0-5]\d', '0\.0[0-6]\d'\]",
    "6-your-network": r"True +drifting for the last",
}
IN_A_BROWSER = {FOLDER / "5-dashboard.ipynb"}  # see browser/test_jupyter.py


@pytest.mark.parametrize(
    "path", sorted({*FOLDER.glob("*.ipynb")} - IN_A_BROWSER), ids=lambda path: path.stem
)
@pytest.mark.slow
def test_a_notebook_runs_and_finds_what_it_planted(path):
    notebook = NotebookClient(nbformat.read(path, as_version=4), timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert re.search(PRINTS[path.stem], "".join(output.get("text", "") for output in outputs))
    shown = [
        out for out in outputs if "application/vnd.holoviews_exec.v0+json" in out.get("data", {})
    ]
    assert any(output.output_type == "execute_result" for output in shown)


def cells_of(path):
    return [cell.source for cell in nbformat.read(path, as_version=4).cells]


@pytest.mark.parametrize(("name", "count"), [("robust-gp", 5), ("niid-msl", 6)])
def test_the_solutions_pass_the_checks_that_the_homework_has_yet_to(name, count):
    homework, solutions = (
        cells_of(FOLDER / f / f"{name}.ipynb") for f in ("homework", "solutions")
    )
    exercises = [at for at, cell in enumerate(homework) if "raise NotImplementedError" in cell]
    assert len(exercises) == count
    for cells, is_solved in ((homework, False), (solutions, True)):
        names = {}
        exec(cells[1], names)
        for at in exercises:
            assert cells[at - 1] == homework[at - 1]
            definition, call = cells[at].rsplit("\n", 1)
            exec(definition, names)
            assert bool(eval(call, names)) == is_solved
