"""Explorers as parts of a user's own Panel app."""

import pytest

from browser.driver import running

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


def test_two_explorers_share_a_row_and_talk_to_the_users_widgets(new_lab, tmp_path):
    (tmp_path / "mine.py").write_text(APP)
    serve = ("panel", "serve", tmp_path / "mine.py", "--port={port}", "--address=127.0.0.1")
    with running(*serve, "--allow-websocket-origin=127.0.0.1:{port}") as (url, _):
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
