"""Lessons, as a student meets them."""

from pathlib import Path

import numpy as np
import pytest

STORED = (Path(__file__).parents[1] / "explorer" / "stored" / "lesson-v1.toml").read_bytes()
TWO_CLIPS = b"""version = 1
title = "Two clips"
page = "video"
settings = { side = 40, compare = false }
[[steps]]
settings = { source = "own" }
predict = "Yours?"
explain = "Yes."
[[steps]]
predict = "One\\nTwo"
explain = "Rank {rank:d}."
[[steps]]
predict = "Again?"
explain = "Yes."
"""


@pytest.mark.slow
def test_a_lesson_file_asks_then_plays_and_explains_and_survives_a_reload(lab):
    lab.open("regression?n_inliers=30")
    card = lab.root.locator(".lesson")
    with lab.new_run():
        lab.load_lesson(STORED)
    assert lab.evaluate("app.stage.index") == 0 and len(lab.source("points")["x"]) == 40
    assert len(lab.source("plain")["x"]) == 0 and not lab.root.locator(".stats").is_visible()
    lab.answer("Badly")
    explanation = card.locator(".explain").inner_text()
    assert f"You said “Badly”; it is “Well”. The error is {lab.stats()['MAE']}" in explanation
    with lab.new_run():
        lab.press("Next step")
    assert lab.evaluate("app.state.values.likelihood") == "gaussian"
    lab.answer()
    explanation = card.locator(".explain").inner_text()

    lab.page.reload()
    assert card.locator(".explain").inner_text() == explanation
    lab.finish().set("seed", 5)
    with lab.new_run():
        lab.press("Back to the lesson")
    lab.load_lesson(b"version = 1\ntitle = 'No steps'")
    assert "lacks" in lab.notice("The lesson")
    assert "step 2 of 2" in card.inner_text()
    with lab.new_run():
        lab.load_lesson(STORED)
    assert "Predict." in card.inner_text()


def test_a_failed_step_leads_on_and_a_new_step_shows_the_clip_alone_from_its_middle(lab):
    lab.page.goto(f"{lab.url}/video?side=40&compare=false")
    lab.load_lesson(TWO_CLIPS)
    card, slider = lab.root.locator(".lesson"), lab.cell("detection").get_by_role("slider")
    card.get_by_text("There is no video yet").wait_for()
    with lab.new_run():
        lab.press("Next step")
    assert "One\nTwo" in card.inner_text()
    assert len(lab.source("pictures")["image"]) == 1 and len(lab.source("rivals")["image"]) == 0
    middle = slider.input_value()
    lab.answer("Play")
    assert card.locator(".explain").inner_text() == "Rank 1."
    assert len(lab.source("pictures")["image"]) == 4

    slider.press("Home")
    assert slider.input_value() == "0" != middle
    lab.press("Next step")
    card.get_by_text("Again?").wait_for()
    lab.finish()
    assert slider.input_value() == middle


def test_a_whole_lesson_on_a_phone_with_the_first_answer_one_tab_away(new_lab, server):
    lab = new_lab(server, width=390, height=720, is_mobile=True, has_touch=True)
    lab.page.goto(f"{server}/regression?lesson=student-t")
    options = lab.root.locator(".lesson .option")
    options.first.wait_for()
    lab.page.keyboard.press("Tab")
    assert options.first.evaluate("(option) => option.matches(':focus')")
    assert lab.page.evaluate("innerWidth") == 390
    while lab.root.locator(".lesson").is_visible():
        options.first.wait_for()
        lab.finish().answer()
        onward = lab.root.locator(".lesson .primary")
        for part in (onward, lab.cell("fit").locator(".canvas")):
            box = part.bounding_box()
            assert box["x"] + box["width"] <= 390 and box["y"] + box["height"] <= 720
        assert box["height"] > 200 and np.ptp(lab.source("curve")["mean"]) > 0
        lab.tap(onward)

    assert not lab.control("seed").is_visible()
    lab.tap(lab.root.get_by_label("Show or hide the controls"))
    lab.set("seed", 2)
    assert "seed=2" in lab.page.url and "lesson" not in lab.page.url
