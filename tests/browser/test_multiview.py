import io
import zipfile

import numpy as np
import pandas as pd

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

    lab.set("single_updates", True)
    assert "loadings" in lab.evaluate("app.stage.frames.map((frame) => frame.equation)")


def test_uploaded_tables_are_matched_by_id_cleaned_and_downloaded(lab):
    data = make_views([Noise("sparse", ratio=0.1)] * 2, 60, 15, rank=2)
    ids = pd.Index([f"s{row}" for row in range(60)], name="id")
    first, second = (pd.DataFrame(view, index=ids).add_prefix("g") for view in data.observed)
    lab.open("multiview?n_samples=20&n_features=10")
    files = {"rna.csv": first.to_csv(), "protein.csv": second[::-1].to_csv(sep=";")}
    for name, text in files.items():
        with lab.new_run():
            lab.upload({name: text.encode()})
    assert lab.loaded() == list(files)
    assert lab.stats()["rank"] == "2"
    assert lab.source("recovered")["image"].shape == (2, 60 * 15)
    results = zipfile.ZipFile(io.BytesIO(lab.download("Cleaned tables")))
    cleaned = pd.read_csv(results.open("protein_cleaned.csv"), index_col="id").loc[ids]
    assert np.abs(cleaned.to_numpy() - data.clean[1]).mean() < 0.06

    with lab.new_run():
        lab.press("Remove rna.csv")
    assert lab.loaded() == ["protein.csv"] and len(lab.source("recovered")["image"]) == 1
    with lab.new_run():
        lab.press("Remove protein.csv")
    assert lab.evaluate("app.state.values.source") == "generated"
