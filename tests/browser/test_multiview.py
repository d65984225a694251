import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from inlier_data.views import Noise, make_views


def test_changing_a_views_noise_changes_who_shares_atoms(lab):
    lab.open("multiview")
    assert lab.source("atom_discs")["users"].tolist() == [1, 2, 2]
    observed, recovered = (lab.source(name)["image"] for name in ("observed", "recovered"))
    assert observed.shape == recovered.shape == (3, 50 * 120)
    assert np.corrcoef(observed[0], recovered[0])[0, 1] > 0.8
    assert len(lab.source("s_points")["x"]) > 1000
    assert "…" not in lab.cell("comparison").inner_text()

    lab.set("strength1", 0.15)
    assert lab.source("atom_discs")["users"].tolist() == [3, 2]

    lab.press("Pin this run")
    lab.set("noise", "Gaussian")
    lab.root.get_by_text("the present alone flags 0").wait_for()
    assert len(lab.source("only_pinned")["x"]) > 100
    assert lab.source("pinned")["image"].shape == observed.shape
    lab.control("pinned").get_by_role("button", name="Unpin").click()

    lab.set("single_updates", True)
    assert "loadings" in lab.evaluate("app.stage.frames.map((frame) => frame.equation)")


@pytest.mark.slow
def test_uploaded_tables_are_matched_by_id_cleaned_reviewed_and_downloaded(lab):
    data = make_views([Noise("sparse", ratio=0.1)] * 2, 60, 15, rank=2)
    ids = pd.Index([f"s{row}" for row in range(60)], name="id")
    first, second = (pd.DataFrame(view, index=ids).add_prefix("g") for view in data.observed)
    first = first.assign(diet=["fish", "sun"] * 30, age=ids.str.len() + 0.5, dose=0.1)
    lab.open("multiview?n_samples=20&n_features=10")
    files = {"rna.csv": first.to_csv(), "protein.csv": second[::-1].to_csv(sep=";")}
    for name, text in files.items():
        with lab.new_run():
            lab.upload({name: text.encode()})
    assert lab.loaded() == list(files)
    lab.set("ignore", "age")
    lab.set("ignore", "dose")
    assert lab.stats()["rank"] == "2"
    assert lab.source("recovered")["image"].shape == (2, 60 * 15)
    points = lab.source("sample_points")
    assert len(set(points["color"])) == 2 and list(points["group"][:2]) == ["fish", "sun"]

    lab.press(f"Review {lab.evaluate('app.review.flags.total')}")
    lab.root.get_by_role("option").filter(has_text="where the fit is").first.click()
    (cell,) = lab.evaluate("app.review.current.about")
    lab.wait_for("'close_up_numbers' in app.stage.detail")
    assert f"{cell['value']:.3g}" in lab.source("close_up_numbers")["text"]
    lab.review("r")
    results = zipfile.ZipFile(io.BytesIO(lab.download("Repaired tables")))
    assert results.namelist()[:3] == ["README.txt", "rna_repaired.csv", "protein_repaired.csv"]
    cleaned = pd.read_csv(results.open("protein_cleaned.csv"), index_col="id").loc[ids]
    assert np.abs(cleaned.to_numpy() - data.clean[1]).mean() < 0.07
    deciders = pd.read_csv(results.open(f"{cell['view']}_decided_by.csv"), index_col="id").stack()
    assert list(deciders[deciders == "user"].index) == [(cell["sample"], cell["column"])]
    exec(lab.download("Python code that"), script := {})
    np.testing.assert_allclose(script["model"].reconstruction_[1], cleaned, atol=1e-6)
    lab.review("v")

    with lab.new_run():
        lab.press("Remove rna.csv")
    assert lab.loaded() == ["protein.csv"] and len(lab.source("recovered")["image"]) == 1
    with lab.new_run():
        lab.press("Remove protein.csv")
    assert lab.evaluate("app.state.values.source") == "generated"
