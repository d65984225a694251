"""/network, as a student and as a technician use it."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from inlier_data.networks import make_network

SMALL = "network?n_sensors=6&n_times=200&shared=0.99&outlier_ratio=0&faults=[]"


def chosen(lab):
    lab.wait_for("app.transport.request == null && !app.stage.fetching")
    return lab.evaluate("app.stage.figures.named.get('sensor_name')[0].text")


def flagged(lab):
    points = lab.source("points")
    return np.sort(points["x"][points["p"] < 0.5])


@pytest.mark.slow
def test_a_student_spoils_a_sensor_compares_a_rival_and_keeps_a_replay(lab, new_lab, tmp_path):
    x = lab.open(f"{SMALL}&drag=stuck").source("curve")["x"]
    lab.click_plot("map", x[100], -3)
    lab.wait_for("app.stage.scrub === 3")
    assert chosen(lab) == "S4" and len(flagged(lab)) == 0
    level = lab.source("curve")["mean"].mean()
    with lab.new_run():
        lab.drag_plot("sensor", (x[80], level), (x[120], level))
    assert chosen(lab) == "S4" and flagged(lab)[[0, -1]] == pytest.approx(
        x[[80, 120]], abs=2 * 3.6e6
    )
    expected = lab.source("curve")["mean"]

    lab.set("model", "No time")
    lab.root.locator(".pinned").get_by_text("the pinned alone").wait_for()
    lab.wait_for("app.stage.detail.pinned_curve?.x.length")
    np.testing.assert_array_equal(lab.finish().source("pinned_curve")["mean"], expected)
    lab.set("model", "Both papers")
    assert not lab.root.locator(".pinned").is_visible()

    lab.cell("visits").get_by_role("button", name="S2").click()
    assert chosen(lab) == "S2"
    lab.page.wait_for_url("**scrub=2*")
    (tmp_path / "replay.html").write_bytes(lab.download("Replay"))
    replay = new_lab(tmp_path.as_uri()).open("replay.html")
    for each in (lab, replay):
        each.root.get_by_label("Frame", exact=True).fill("1")
        each.wait_for("app.stage.index === 1")
        assert chosen(each) == "S2"
    np.testing.assert_array_equal(replay.source("curve")["mean"], lab.source("curve")["mean"])


def test_a_technician_is_offered_the_page_and_clears_an_event(lab):
    table = (
        make_network(6, 200, 0.99)
        .spoiled("offset", 2, 170, 200, 4)
        .spoiled("stuck", 4, 60, 90)
        .table
    )
    lab.page.goto(f"{lab.url}/regression?n_inliers=10")
    lab.upload({"site.csv": table.round(3).to_csv().encode()})
    lab.press("Open it there")
    lab.page.wait_for_url("**/network*")
    lab.wait_for("app.state?.loaded.length && app.review.isReady && app.review.origin.is_own")
    assert chosen(lab.finish()) == "S3"
    assert lab.cell("visits").locator("tbody tr").first.inner_text().split()[:2] == ["S3", "yes"]

    lab.cell("visits").get_by_role("button", name="S5").click()
    assert chosen(lab) == "S5"
    x = lab.source("curve")["x"]
    lab.drag_plot("map", (x[50], -1), (x[100], -2))
    lab.wait_for("app.stage.view.zoom")
    assert chosen(lab) == "S5" and 50 <= len(lab.source("points")["x"]) <= 55

    lab.review("v")
    assert lab.evaluate("app.review.current.title").startswith("S5: Frozen")
    lab.root.get_by_role("option").filter(has_text="S3: ").first.click()
    assert chosen(lab) == "S3" and len(flagged(lab)) >= 28
    assert lab.review("r")[0]["verdict"] == "right"
    saved = zipfile.ZipFile(io.BytesIO(lab.download("Repaired table")))
    repaired = pd.read_csv(saved.open("repaired.csv"), index_col="time")
    np.testing.assert_array_equal(repaired["S3"][170:], table["S3"][170:].round(3))
    assert np.ptp(repaired["S5"][62:90]) > 1
