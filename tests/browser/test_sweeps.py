import io

import numpy as np
import pandas as pd
import pytest


def test_a_click_opens_the_fit_behind_a_point_and_the_file_holds_what_is_drawn(lab):
    lab.open("sweeps?repeats=1")
    curve = lab.source("kl_mixture")
    assert curve["y"][0] > 3 * curve["y"][-1]
    assert len(lab.source("inducing")["x"]) == 15

    lab.click_plot("kl", curve["x"][0], curve["y"][0])
    lab.cell("chosen").get_by_text("Ours, with 2 inducing points").wait_for()
    assert len(lab.source("inducing")["x"]) == 2 and len(lab.source("points")["x"]) == 200
    assert lab.source("mae_chosen")["x"] == pytest.approx(curve["x"][:1])

    lab.page.wait_for_url("**&point=1")
    lab.page.reload()
    lab.cell("chosen").get_by_text("Ours, with 2 inducing points").wait_for()
    assert len(lab.finish().source("inducing")["x"]) == 2

    fits = pd.read_csv(io.BytesIO(lab.download("Every fit")))
    medians = fits[fits.method == "mixture"].groupby("n_inducing").kl.median()
    np.testing.assert_allclose(curve["y"], medians, rtol=1e-5)


@pytest.mark.slow
def test_a_table_fills_in_and_a_stopped_one_can_be_saved(lab):
    lab.page.goto(f"{lab.url}/sweeps?sweep=ratio-table&repeats=30")
    lab.wait_for("app.stage?.frames.length >= 1")
    lab.root.locator(".progress progress").wait_for()
    lab.root.get_by_role("button", name="Stop").click()
    lab.finish()
    assert lab.evaluate("app.root.dataset.state") == "stopped"
    assert "0.012±0.008" in lab.cell("mae_table").inner_text()
    assert "0.012 at 10% is below" in lab.cell("remarks").inner_text()
    fits = pd.read_csv(io.BytesIO(lab.download("Every fit")))
    assert lab.stats()["fits"] == f"{len(fits)} of 900"


@pytest.mark.slow
def test_table_s1_from_the_menu_runs_at_40_percent_and_fits_the_screen(new_lab, server):
    lab = new_lab(server, width=1280, height=800)
    lab.page.goto(f"{server}/sweeps?repeats=30")
    lab.control("sweep").locator("select").select_option(label="Table S1: by type")
    lab.cell("kl_table").get_by_text("457.143").wait_for()
    assert lab.control("outlier_ratio").locator(".number").input_value() == "0.4"
    table = lab.cell("kl_table").locator(".table")
    assert table.evaluate("(table) => table.scrollWidth <= table.clientWidth")

    lab.choose("Save", "Replay")
    lab.notice("Preparing the file")
    lab.control("seed").locator("[type=range]").press("ArrowRight")
    lab.notice("The run changed before the file was ready")
