import io

import numpy as np
import pandas as pd


def read(content):
    return pd.read_csv(io.BytesIO(content))


def test_a_slide_is_mapped_and_then_an_own_table(lab):
    lab.open("field?source=tissue&n_spots=300&n_inducing=40")
    assert "Synthetic" in lab.root.locator(".credit").inner_text()
    assert 0.15 < np.mean(lab.source("points")["p"] < 0.5) < 0.5
    assert np.nanmax(lab.source("mean")["image"].astype(float)) > 3
    assert np.nanmin(lab.source("std")["image"].astype(float)) > 0
    assert "plain GP" in lab.cell("scores").inner_text()

    drawn = lab.source("points")["value"]
    lab.upload({"two.csv": b"a,b\n" + b"1,2\n" * 20})
    lab.notice("needs 3 columns")
    assert np.array_equal(lab.source("points")["value"], drawn)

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
