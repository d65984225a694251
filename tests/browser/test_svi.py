import numpy as np
import pytest


@pytest.mark.slow
def test_minibatches_play_over_a_field_that_tightens(lab):
    lab.open("svi?n_points=800&batch_size=128")
    assert float(lab.stats()["MAE"]) < 0.03
    last = lab.source("field")["image"]
    assert len(lab.source("points")["x"]) == 128
    assert lab.source("batch_race")["error"][-1] < 0.03
    assert "Batch" in lab.cell("outcome").inner_text()

    assert "within the noise" in lab.root.locator(".caption").inner_text()
    lab.press("First frame (Home)")
    lab.wait_for("app.stage.index === 0")
    assert (lab.source("field")["image"] > 64).mean() > 3 * (last > 64).mean() > 0
    assert lab.source("trace")["seen"].tolist() == [128]

    is_shown = "app.stage.figures.named.get('all_data').every((layer) => layer.visible)"
    assert not lab.evaluate(is_shown)
    lab.root.get_by_label("all the data").check()
    assert lab.evaluate(is_shown) and len(lab.source("all_points")["x"]) == 800

    lab.set("race", False)
    lab.set("n_points", 100_000)
    assert len(lab.source("all_points")["x"]) == len(lab.source("batch_race")["error"]) == 0
    assert np.max(lab.source("density")["image"]) == 255
