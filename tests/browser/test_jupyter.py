"""JupyterLab is slow to load, so each transport gets one notebook that tries everything."""

import re
from pathlib import Path

import nbformat
import numpy as np
import pytest

from browser.dashboard import check_dashboard
from browser.driver import jupyterlab

DASHBOARD = Path(__file__).parents[2] / "apps" / "notebooks" / "5-dashboard.ipynb"
IPYWIDGETS = 'import panel as pn\npn.extension(inline=True, comms="ipywidgets")\n'
MINE = """from inlier_explorer import RegressionExplorer
mine = RegressionExplorer(n_inliers=20, plots=["fit"], height=600)
mine"""
CHANGE = "mine.settings.n_inliers = 25"
OTHER = 'RegressionExplorer(n_inliers=100, plots=["fit"], height=300)'
EXTENDING = (DASHBOARD.parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
NEW_PAGE = re.findall(r"```python\n(.*?)```", EXTENDING, re.DOTALL)[0] + "AverageExplorer()"


@pytest.fixture(scope="module")
def url(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebooks")
    notebook = nbformat.read(DASHBOARD, as_version=4)
    dashboard = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    for comms, codes in (
        ("default", [MINE, CHANGE, *dashboard]),
        ("ipywidgets", [IPYWIDGETS + MINE, CHANGE, OTHER]),
        ("again", [MINE, NEW_PAGE]),
    ):
        notebook.cells = [nbformat.v4.new_code_cell(code) for code in codes]
        nbformat.write(notebook, folder / f"{comms}.ipynb")
    with jupyterlab(folder) as url:
        yield url


@pytest.mark.slow
def test_an_explorer_shows_after_a_reload_and_so_does_a_page_from_a_cell(new_lab, url):
    lab = new_lab(url, height=1600)

    def run(cell):
        old = lab.page.locator(".lab").element_handles()
        lab.page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {cell}")
        lab.page.evaluate("jupyterapp.commands.execute('notebook:run-cell')")
        lab.root = lab.page.locator(".jp-CodeCell").nth(cell).locator(".lab")
        lab.root.wait_for()
        assert not any(lab.root.evaluate("(root, old) => root === old", each) for each in old)
        return lab.finish()

    def save_and_reload():
        lab.page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        lab.open_notebook("again.ipynb")

    lab.open_notebook("again.ipynb")
    run(0)
    run(0)
    save_and_reload()
    lab.root.wait_for()
    assert len(run(0).source("points")["x"]) == 40
    lab.page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    save_and_reload()
    assert len(run(1).source("draws")["x"]) == 50
    lab.set("count", 20)
    assert len(lab.source("trace")["mean"]) == 20
    lab.page.close()


@pytest.mark.parametrize("comms", ["default", "ipywidgets"])
@pytest.mark.slow
def test_explorers_work_in_jupyterlab_and_leave_a_picture_in_the_file(new_lab, url, comms):
    lab = new_lab(url, width=1400, height=3200 if comms == "default" else 1400)
    page = lab.page
    lab.open_notebook(f"{comms}.ipynb")

    def run(command, cell):
        page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {cell}")
        page.evaluate(f"void jupyterapp.commands.execute('notebook:{command}')")

    run("run-cell", 0)
    lab.root = mine = page.locator(".lab").first
    assert len(lab.finish().source("points")["x"]) == 40
    lab.set("outlier_ratio", 0.2)
    with lab.new_run():
        lab.click_plot("fit", 0, -4)
    assert len(lab.source("points")["x"]) == 26
    with lab.new_run():
        run("run-cell", 1)
    curve = lab.source("curve")["mean"]
    assert comms == "ipywidgets" or lab.problems == []

    run("run-all-below", 2)
    lab.root = page.locator(".lab").nth(1)
    if comms == "default":
        check_dashboard(lab, copies=2)
    assert len(lab.finish().source("points")["x"]) == 200
    lab.root = mine
    assert len(lab.source("points")["x"]) == 32 and "outlier_ratio" not in page.url
    np.testing.assert_array_equal(lab.source("curve")["mean"], curve)
    mine.press("Home")
    lab.wait_for("app.stage.index === 0")

    still = page.locator("[class^=inlier-still]", has_text="n_inliers=25")
    still.wait_for(state="attached")
    assert not still.is_visible()
    if comms == "default":  # the dashboard's first cell holds Bokeh twice, and is slow to load
        page.evaluate("jupyterapp.shell.currentWidget.model.sharedModel.deleteCellRange(2, 5)")
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.reload()
    assert "clicks=[[" in still.inner_text() and "outlier_ratio=0.2" in still.inner_text()
    assert still.locator("img").bounding_box()["height"] > 300
    page.close()
    # In a notebook Panel links its own widgets' stylesheets, and does without them.
    panels = ("outside request: https://cdn.holoviz.org/", "Failed to load resource")
    lab.problems[:] = [line for line in lab.problems if not line.startswith(panels)]
