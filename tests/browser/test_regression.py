import io
import runpy

import numpy as np
import pandas as pd
import pytest

from inlier_data.curves import make_curve


def error_of_drawn_curve(lab):
    curve = lab.source("curve")
    inside = np.abs(curve["x"]) < 2.5
    return np.abs(curve["mean"] - make_curve().truth(curve["x"]))[inside].mean()


def sensor_file(rows=200):
    """Semicolons, decimal commas, a title, a gap and three spikes."""
    rng = np.random.default_rng(0)
    level = 20 + 3 * np.sin(np.arange(rows) / 15) + rng.normal(0, 0.1, rows)
    level[[20, 90, 150]] += 9
    days = pd.date_range("2024-01-01", periods=rows)
    cells = [f"{value:.2f}".replace(".", ",") for value in level]
    cells[40] = ""
    lines = [f"{day:%d.%m.%Y};{cell};<b>ok</b>" for day, cell in zip(days, cells, strict=True)]
    return "\n".join(["Cellar log", "", "Day;Level $$m$$;Note", *lines]).encode()


def test_dragging_the_ratio_to_80_percent_still_finds_the_curve(lab, tmp_path):
    lab.open("regression")
    for name in ("clicks", "single_updates"):
        box = lab.control(name).bounding_box()
        assert box["y"] + box["height"] < 700
    box = lab.cell("fit").bounding_box()
    assert box["y"] + box["height"] <= 768 and box["height"] > 500

    slider = lab.control("outlier_ratio").locator("[type=range]").bounding_box()
    with lab.new_run():
        middle = slider["y"] + slider["height"] / 2
        lab.page.mouse.move(slider["x"] + slider["width"] * 0.52, middle)
        lab.page.mouse.down()
        lab.page.mouse.move(slider["x"] + 8 + (slider["width"] - 16) * 0.8 / 0.95, middle)
        lab.page.mouse.up()
    points = lab.source("points")
    assert len(points["x"]) == 500
    assert 0.72 < np.mean(points["p"] < 0.5) < 0.82
    assert error_of_drawn_curve(lab) < 0.08
    assert lab.source("field")["image"].max() > 200
    assert len(lab.source("inducing")["x"]) > 5
    assert np.isfinite(lab.source("trace")["kl"][-1])
    assert lab.root.locator(".restarts i").count() > 0

    script = tmp_path / "repeat.py"
    script.write_bytes(lab.download("Python code that"))
    repeated = runpy.run_path(script)["gp"]
    np.testing.assert_allclose(repeated.inlier_probability_, points["p"], atol=1e-4)

    lab.page.mouse.click(700, 85)
    lab.page.keyboard.press("Home")
    lab.wait_for("app.stage.index === 0")
    assert error_of_drawn_curve(lab) > 0.15


@pytest.mark.slow
def test_clicks_add_and_remove_points_and_can_be_undone(lab):
    lab.open("regression?n_inliers=30&outlier_ratio=0")
    with lab.new_run():
        lab.click_plot("fit", 1, -4)
    points = lab.source("points")
    assert len(points["x"]) == 31 and points["p"][-1] < 0.01
    np.testing.assert_allclose([points["x"][-1], points["y"][-1]], [1, -4], atol=0.05)

    with lab.new_run():
        lab.click_plot("fit", points["x"][0], points["y"][0])
    assert len(lab.source("points")["x"]) == 30
    with lab.new_run():
        lab.control("clicks").get_by_text("Undo").click()
    np.testing.assert_array_equal(lab.source("points")["x"], points["x"])

    plot = lab.cell("fit").get_by_role("application")
    with lab.new_run():
        for key in ("Enter", *["ArrowDown"] * 10, "Enter"):
            plot.press(key)
    added = lab.source("points")
    assert len(added["x"]) == 32 and abs(added["x"][-1]) < 0.05 and -2.5 < added["y"][-1] < -1


@pytest.mark.slow
def test_an_uploaded_table_comes_back_with_its_outliers_marked(lab, tmp_path):
    lab.open("regression?n_inliers=20")
    with lab.new_run():
        lab.upload({"cellar.csv": sensor_file()})
    assert "1 of 200 rows" in lab.notice("empty cell")
    assert "<b>ok</b>" in lab.root.locator(".preview").inner_text()
    points = lab.source("points")
    assert points["x"][0] == pd.Timestamp("2024-01-01").timestamp() * 1000
    assert np.median(np.abs(points["residual"])) < 0.15
    assert "Plain GP" in lab.cell("held_out").inner_text()

    rows = pd.read_csv(io.BytesIO(lab.download("Rows with")))
    assert len(rows) == 200 and np.isnan(rows.inlier_probability[40])
    assert list(rows.index[rows.inlier_probability < 0.5]) == [20, 90, 150]

    huge = tmp_path / "huge.csv"
    huge.write_bytes(bytes(60_000_000))
    with lab.page.expect_file_chooser() as chooser:
        lab.press("Upload a table")
    chooser.value.set_files(huge)
    assert "limit" in lab.notice("60 MB")
    lab.set("likelihood", "Student-t")
    assert len(lab.source("points")["x"]) == 199
    lab.upload({"words.csv": b"name,colour\nant,red\nbee,gold\n"})
    assert "columns of numbers" in lab.notice("words.csv")
    assert not lab.cell("fit").count()


@pytest.mark.slow
def test_zooming_into_a_long_series_shows_every_point(lab):
    rng = np.random.default_rng(1)
    t = np.arange(15_000)
    y = np.sin(t / 40) + rng.normal(0, 0.05, len(t))
    y[::50] += 4
    lab.open("regression?n_inliers=20")
    with lab.new_run():
        lab.upload({"long.csv": pd.DataFrame({"t": t, "y": y}).to_csv(index=False).encode()})
    drawn = lab.source("points")["x"]
    assert len(drawn) <= 10_000
    assert set(t[::50]) <= {*drawn, *lab.source("flagged")["x"]}

    lab.drag_plot("fit", (6000, 1), (9000, -1))
    lab.wait_for("app.stage.detail.points")
    points, curve = lab.source("points"), lab.source("curve")
    assert np.all(np.diff(points["x"]) == 1) and 2500 < len(points["x"]) < 3500
    assert np.abs(curve["mean"] - np.sin(curve["x"] / 40)).max() < 0.1


@pytest.mark.slow
def test_a_table_is_reviewed_and_then_compared_with_a_plain_gp(lab):
    def flagged():
        return np.flatnonzero(lab.source("points")["p"] < 0.5).tolist()

    lab.open("regression?n_inliers=20")
    with lab.new_run():
        lab.upload({"cellar.csv": sensor_file()})
    spikes, x = flagged(), lab.source("points")["x"]
    assert lab.cell("residual_plot").locator(".edge.top").count() == 3
    assert [entry["title"] for entry in lab.review("v")] == ["Spike"] * 3
    lab.review("s")
    lab.drag_plot("fit", ((x[109] + x[110]) / 2, 20), ((x[119] + x[120]) / 2, 20))
    lab.root.get_by_text("Selected: 10 readings").wait_for()
    lab.review("w")
    assert flagged() == sorted([*spikes, *range(110, 120)])
    assert x[110] in lab.source("regimes")["left"]
    rows = pd.read_csv(io.BytesIO(lab.download("Rows with")))
    assert list(rows.index[rows.decided_by == "user"]) == list(range(111, 121))

    lab.review("u", "v")
    robust = lab.source("curve")["mean"]
    lab.press("Pin this run")
    lab.set("likelihood", "Gaussian (VFE)")
    lab.root.locator(".pinned").get_by_text("held-out rows").wait_for()
    lab.finish()
    np.testing.assert_allclose(lab.source("pinned_curve")["mean"], robust, atol=1e-4)
    assert list(lab.source("only_pinned")["x"]) == list(x[spikes])
