"""The user's data: the picture, the settings and the download belong to one run."""

import numpy as np
import pytest

SMALL = "regression?n_inliers=20"
WAVE = ("t,level\n" + "".join(f"{t},{np.sin(t / 5):.2f}\n" for t in range(40))).encode()
AMBIGUOUS = ("day,level\n" + "".join(f"0{d}/0{10 - d}/2024,{d}\n" for d in range(1, 10))).encode()


@pytest.mark.slow
def test_a_table_keeps_its_settings_and_a_failed_run_clears_the_picture(lab):
    lab.open(SMALL)
    with lab.new_run():
        lab.upload({"wave.csv": WAVE})
    with lab.new_run():
        lab.click_plot("fit", 24, 0.8)
    assert "Clicked points" in lab.notice("Your data is altered")
    with lab.new_run():
        lab.root.get_by_label("Preset").select_option("A plain GP is lost")
    lab.set("source", "Your table")
    assert len(lab.source("points")["x"]) == 41
    assert lab.evaluate("app.state.values.likelihood") == "mixture"
    lab.download("Rows with")
    assert lab.saved_name == "wave-fitted-spoiled.csv"

    with lab.new_run():
        lab.upload({"days.csv": AMBIGUOUS})
    assert lab.loaded() == ["days.csv"] and lab.root.locator(".cell").count() == 0
    assert "day" in lab.root.locator(".reason").inner_text()
    assert lab.root.locator(".caption").inner_text() == ""
    lab.set("date_order", "Day first")
    assert len(lab.source("points")["x"]) == 9


@pytest.mark.slow
def test_after_a_lost_connection_the_page_comes_back_with_its_file(lab):
    lab.hold_socket()
    lab.open(SMALL)
    with lab.new_run():
        lab.upload({"wave.csv": WAVE})
    lab.set("likelihood", "Student-t")
    curve = lab.source("curve")["mean"]
    with lab.page.expect_event("load"):
        lab.page.evaluate("socket.close()")
        lab.notice("will come back by itself")
    lab.wait_for("app.state?.values.likelihood === 'student-t' && app.state.loaded.length")
    np.testing.assert_allclose(lab.finish().source("curve")["mean"], curve)


def test_bounds_point_to_their_truth_and_a_guarded_formula_is_announced(lab):
    levels = ["<0.05" if t == 3 else ">2" if t == 20 else f"{t / 10:.2f}" for t in range(21)]
    rows = "".join(f"{t},{level},+/+\n" for t, level in enumerate(levels))
    lab.page.goto(f"{lab.url}/{SMALL}")
    lab.upload({"assay.csv": f"t,level,genotype\n{rows}".encode()})
    lab.wait_for("app.review.isReady && app.review.origin.is_own")
    bounds = lab.finish().source("bounds")
    assert (bounds["x"].tolist(), bounds["y"].tolist()) == ([3, 20], pytest.approx([0.05, 2]))
    assert bounds["marker"].tolist() == ["inverted_triangle", "triangle"]
    assert b"\n3,<0.05,'+/+," in lab.download("Rows with")
    assert "does not run it as a formula" in lab.notice("Text such as +/+")
