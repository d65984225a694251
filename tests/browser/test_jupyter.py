import json
import os
import subprocess

import nbformat
import numpy as np
import pytest

from browser.driver import running

CELLS = [
    "from inlier_explorer import RegressionExplorer\n"
    "first = RegressionExplorer(n_inliers=20)\nfirst",
    "RegressionExplorer(n_inliers=30, seed=1)",
]
TOKEN = "for-this-test-only"


@pytest.mark.parametrize("comms", ["default", "ipywidgets"])
def test_explorers_work_in_jupyterlab_and_leave_a_picture_in_the_file(new_lab, tmp_path, comms):
    start = f"import panel as pn\npn.extension(inline=True, comms={comms!r})\n"
    codes = [start + CELLS[0], CELLS[1], "first.settings.n_inliers = 25"]
    cells = [nbformat.v4.new_code_cell(code) for code in codes]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "two.ipynb")
    settings = tmp_path / "settings" / "@jupyterlab" / "apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text(json.dumps({"fetchNews": "false"}))
    command = [
        *("jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port={port}"),
        *("--expose-app-in-browser", f"--IdentityProvider.token={TOKEN}"),
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    folders = {"JUPYTERLAB_SETTINGS_DIR": "settings", "JUPYTERLAB_WORKSPACES_DIR": "workspaces"}
    environment = os.environ | {name: str(tmp_path / folder) for name, folder in folders.items()}
    with running(*command, cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL) as (url, _):
        lab = new_lab(url, width=1500, height=2000)
        page = lab.page
        page.goto(f"{url}/lab/tree/two.ipynb?token={TOKEN}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
        )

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
