"""Explorers as parts of a user's own Panel app."""

from pathlib import Path

import pytest

from browser.dashboard import check_dashboard

APPS = Path(__file__).parents[2] / "apps"


@pytest.mark.slow
def test_the_example_app_follows_its_widgets(new_lab, app_server):
    assert len((APPS / "dashboard.py").read_text("utf-8").splitlines()) < 40
    lab = new_lab(app_server)
    lab.page.goto(f"{app_server}/dashboard")
    check_dashboard(lab, copies=1)
    assert lab.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    lab.page.close()


@pytest.mark.slow
def test_a_callback_that_raises_and_a_run_that_fails_are_shown(new_lab, app_server):
    lab = new_lab(app_server)
    lab.page.goto(f"{app_server}/failing")
    assert "no attribute 'nois'" in lab.notice("A callback on the fitted model failed")
    lab.page.get_by_text("No result: A callback").wait_for()
    lab.set("source", "Your table")
    lab.page.get_by_text("No result: There is no table yet").wait_for()
    lab.page.close()


@pytest.mark.slow
def test_two_explorers_share_a_row_and_talk_to_the_users_widgets(new_lab, app_server):
    lab = new_lab(app_server, height=1000)
    page = lab.page
    page.goto(f"{app_server}/mine")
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
    assert page.url == f"{app_server}/mine"
    page.close()
