import io

import numpy as np
import pandas as pd
import pytest


def read(content):
    return pd.read_csv(io.BytesIO(content))


@pytest.mark.slow
def test_a_slide_is_mapped_and_then_an_own_table(lab):
    lab.open("field?source=tissue&n_spots=300")
    assert "Synthetic" in lab.root.locator(".credit").inner_text()
    assert 0.15 < np.mean(lab.source("points")["p"] < 0.5) < 0.5
    assert np.nanmax(lab.source("mean")["image"].astype(float)) > 3
    assert np.nanmin(lab.source("std")["image"].astype(float)) > 0
    assert "plain GP" in lab.cell("scores").inner_text()

    lab.upload({"two.csv": b"a,b\n" + b"1,2\n" * 20})
    lab.notice("needs 3 columns")
    assert not lab.cell("map").count()

    rng = np.random.default_rng(0)
    table = pd.DataFrame({"site": [f"s{n}" for n in range(80)], "pH": 0.0})
    table[["lat", "lon"]] = rng.uniform((50, 3), (53, 8), (80, 2))
    table["pH"] = table.lon + 0.5 * (table.lat - 50) + rng.normal(0, 0.02, 80)
    expected = table.pH[7]
    table.loc[[3, 7], "pH"] = 30, np.nan
    with lab.new_run():
        lab.upload({"soil.csv": table.to_csv(index=False, sep=";").encode()})
    assert "s3" in lab.cell("suspects").inner_text()
    rows = read(lab.download("Readings"))
    assert list(rows.site) == list(table.site)
    assert rows.inlier_probability[3] < 0.01 and np.isnan(rows.inlier_probability[7])
    assert abs(rows.fitted[7] - expected) < 0.1
    cells = read(lab.download("The map"))
    assert len(cells) > 10_000
    assert np.abs(cells.fitted - cells.lon - 0.5 * (cells.lat - 50)).mean() < 0.05

    lab.press(f"Review {lab.evaluate('app.review.flags.total')}")
    lab.root.get_by_role("option", name="s3 ").click()
    assert lab.evaluate("app.stage.cells.get('map').view.model.x_range.end") < table.lon[3] + 6
    lab.press("Wrong")
    lab.review("z")
    lab.click_plot("readings", table.lon[20], table.lat[20])
    lab.root.get_by_text("Selected: 1 reading").wait_for()
    lab.review("w")
    assert "With your verdicts" in lab.root.locator(".caption").inner_text()
    assert lab.source("points")["p"][19] == 0  # row 7 has no reading
    rows = read(lab.download("Readings"))
    assert list(rows.site[rows.decided_by == "user"]) == ["s3", "s20"]
    assert rows.decided_by.value_counts()["model"] == 77
    exec(lab.download("Python code that"), script := {})
    np.testing.assert_allclose(
        script["gp"].inlier_probability_, rows.inlier_probability.dropna(), atol=1e-4
    )

    saved = lab.save_verdicts()
    longer = pd.concat([table[:1].assign(site="new", lon=4.0, lat=50.0, pH=4.0), table])
    lab.review("v")
    with lab.new_run():
        lab.upload({"soil.csv": longer.to_csv(index=False).encode()})
    lab.review("v")
    lab.root.get_by_text("2 wrong").wait_for()
    lab.press("Stored")
    lab.press("Clear")
    lab.press("Close")
    assert not any(entry["verdict"] for entry in lab.review())
    lab.load_verdicts(b"site,pH")
    lab.notice("mine.json is not a verdict file")
    lab.load_verdicts(saved)
    lab.root.get_by_text("2 wrong").wait_for()
    assert lab.source("points")["p"][20] == 0
