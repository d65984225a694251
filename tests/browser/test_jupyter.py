import nbformat
import numpy as np
import pytest

from browser.driver import jupyterlab

CELLS = [
    "from inlier_explorer import RegressionExplorer\n"
    "first = RegressionExplorer(n_inliers=20)\nfirst",
    "RegressionExplorer(n_inliers=30, seed=1)",
]


@pytest.mark.parametrize("comms", ["default", "ipywidgets"])
def test_explorers_work_in_jupyterlab_and_leave_a_picture_in_the_file(new_lab, tmp_path, comms):
    start = f"import panel as pn\npn.extension(inline=True, comms={comms!r})\n"
    codes = [start + CELLS[0], CELLS[1], "first.settings.n_inliers = 25"]
    cells = [nbformat.v4.new_code_cell(code) for code in codes]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "two.ipynb")
    with jupyterlab(tmp_path) as url:
        lab = new_lab(url, width=1500, height=2000)
        page = lab.page
        lab.open_notebook("two.ipynb")

        def run_cell(index):
            page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {index}")
            page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")

        def explorer(index):
            lab.root = page.locator(".lab").nth(index)
            return lab

        for index, count in enumerate((40, 60)):
            run_cell(index)
            assert len(explorer(index).finish().source("points")["x"]) == count
        second = explorer(1).source("curve")["mean"]

        explorer(0).set("outlier_ratio", 0.2)
        with lab.new_run():
            lab.click_plot("fit", 0, -4)
        assert len(lab.source("points")["x"]) == 26
        with lab.new_run():
            run_cell(2)
        assert len(lab.source("points")["x"]) == 32
        lab.root.press("Home")
        lab.wait_for("app.stage.index === 0")

        np.testing.assert_array_equal(explorer(1).source("curve")["mean"], second)
        assert "outlier_ratio" not in page.url

        still = page.locator("[class^=inlier-still]").first
        still.filter(has_text="n_inliers=25").wait_for(state="attached")
        assert not still.is_visible()
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        page.reload()
        assert "clicks=[[" in still.inner_text() and "outlier_ratio=0.2" in still.inner_text()
        assert still.locator("img").bounding_box()["height"] > 300
        page.close()
    if comms == "ipywidgets":  # there Panel links its own stylesheets, and does without them
        panels = ("outside request: https://cdn.holoviz.org/", "Failed to load resource")
        lab.problems[:] = [line for line in lab.problems if not line.startswith(panels)]
