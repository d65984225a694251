"""Explorers as parts of a user's own Panel app."""

import shutil
from pathlib import Path

import pytest

from browser.driver import jupyterlab, running

APPS = Path(__file__).parents[2] / "apps"
# The points of each plot_fit's "Flagged", and the length of each plot_elbo's curve.
DRAWN = """() => {
  const plots = Bokeh.index.all_views().filter(({model}) => model.renderers && model.x_range)
  const sources = plots.flatMap(({model}) => model.renderers.map((each) => each.data_source))
  const data = [...sources].map((source) => source?.data ?? {})
  const flags = data.filter((each) => each.inlier_probability?.[0] < 0.5)
  return {
    flagged: flags.map((each) => [...each.level].map(Math.round)),
    elbo: data.filter((each) => each.ELBO).map((each) => each.ELBO.length),
  }
}"""
APP = """
import panel as pn
from inlier_explorer import RegressionExplorer

bare = RegressionExplorer(n_inliers=20, controls=False, plots=["fit"], height=400)
whole = RegressionExplorer(n_inliers=30)
summary = pn.bind(lambda gp: f"{len(gp.inlier_probability_)} points" if gp else "busy",
                  bare.param.fitted)
pn.Column(
    pn.Row(bare, whole, sizing_mode="stretch_width"),
    pn.pane.Str(summary),
    pn.Param(bare.settings, parameters=["n_inliers", "clicks"]),
    pn.Param(whole.settings, visible=False),
    sizing_mode="stretch_width",
).servable()
"""


@pytest.fixture(scope="module")
def url(browser, tmp_path_factory):
    mine = tmp_path_factory.mktemp("app") / "mine.py"
    mine.write_text(APP)
    serve = ("panel", "serve", mine, APPS / "dashboard.py", "--port={port}", "--address=127.0.0.1")
    with running(*serve, "--allow-websocket-origin=127.0.0.1:{port}") as (url, _):
        yield url


def check_dashboard(lab, copies):
    """The plots hold the three planted spikes, until a plain GP takes them for noise."""
    page = lab.page
    page.get_by_text("3 readings flagged; noise 0.").wait_for()
    page.wait_for_function(f"({DRAWN})().flagged.length == {copies}")
    drawn = page.evaluate(DRAWN)
    assert drawn["flagged"] == [[3, -2, 3]] * copies and drawn["elbo"][0] > 1
    assert len(lab.finish().source("points")["x"]) == 200
    with lab.new_run():
        page.get_by_label("Likelihood").select_option(label="Gaussian (VFE)")
    page.get_by_text("0 readings flagged; noise 0.").wait_for()
    page.wait_for_function(f"({DRAWN})().flagged.length == {copies - 1}")


def test_the_example_app_follows_its_widgets(new_lab, url):
    assert len((APPS / "dashboard.py").read_text("utf-8").splitlines()) < 40
    lab = new_lab(url)
    lab.page.goto(f"{url}/dashboard")
    check_dashboard(lab, copies=1)
    assert lab.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    lab.page.close()


def test_the_example_notebook_follows_its_widgets_in_jupyterlab(new_lab, tmp_path):
    shutil.copy(APPS / "notebooks" / "5-dashboard.ipynb", tmp_path)
    with jupyterlab(tmp_path) as url:
        lab = new_lab(url, width=1500, height=2900)
        lab.open_notebook("5-dashboard.ipynb")
        lab.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        check_dashboard(lab, copies=2)
        lab.page.close()
    # In a notebook Panel links its own widgets' stylesheets, and does without them.
    panels = ("outside request: https://cdn.holoviz.org/panel/", "Failed to load resource")
    lab.problems[:] = [line for line in lab.problems if not line.startswith(panels)]


def test_two_explorers_share_a_row_and_talk_to_the_users_widgets(new_lab, url):
    lab = new_lab(url, height=1000)
    page = lab.page
    page.goto(f"{url}/mine")
    for index, points in ((1, 60), (0, 40)):
        lab.root = page.locator(".lab").nth(index)
        assert len(lab.finish().source("points")["x"]) == points
        box, timeline = lab.root.bounding_box(), lab.root.locator(".timeline").bounding_box()
        assert box["width"] < 700 and timeline["width"] > 200
    assert box["height"] == pytest.approx(400, abs=2)
    assert lab.root.locator(".cell").count() == 1 and not lab.root.locator("header").count()
    page.get_by_text("40 points").wait_for()

    with lab.new_run():
        page.locator(".noUi-handle").first.press("ArrowRight")
    assert len(lab.source("points")["x"]) == 50
    with lab.new_run():
        lab.click_plot("fit", 0, -4)
    page.get_by_text("51 points").wait_for()
    assert page.locator("input.bk-input").first.input_value().startswith("[[")
    assert page.url == f"{url}/mine"
    page.close()
