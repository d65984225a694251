import numpy as np
import pytest

from inlier_explorer.pages.svi.settings import SVISettings
from inlier_explorer.papers import race
from page_runs import play


@pytest.fixture(scope="module")
def cold():
    return play("svi", race=False)


def test_the_presets_are_the_papers_two_cases():
    cases = [SVISettings(**preset).sample().make() for preset in SVISettings.presets.values()][:2]
    assert [(len(c.y), c.is_inlier.sum()) for c in cases] == [(1667, 1000), (3334, 1000)]


def test_each_frame_shows_its_own_minibatch_alone(cold):
    batches = [frame.updates["points"]["x"] for frame in cold.frames]
    assert {len(batch) for batch in batches} == {256}
    assert len(np.intersect1d(batches[0], batches[1])) == 0
    assert np.isin(batches[5], cold.drawn["all_points"]["x"]).all()


def test_the_field_starts_wide_and_tightens_round_the_curve(cold):
    first, last = (cold.frames[at].updates["field"]["image"][0] for at in (0, -1))
    assert (first > 64).mean() > 3 * (last > 64).mean() > 0
    assert cold.frames[0].trace["error"] > 10 * cold.facts["mae"]
    assert cold.facts["noise"] == pytest.approx(0.1, abs=0.01)
    assert cold.facts["share"] == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize(("decay", "batch_size"), [(0, 1), (2, 4096)])
def test_both_extremes_of_the_schedule_stay_finite(decay, batch_size):
    played = play("svi", schedule="power", decay=decay, batch_size=batch_size, race=False)
    assert played.frames[1].trace["size"] == 2.0**-decay
    for frame in played.frames:
        assert np.isfinite(list(frame.updates["curve"].values())).all()
        assert np.isfinite([frame.trace[name] for name in ("noise", "share", "error")]).all()


def test_the_batch_solver_ends_about_where_svi_does():
    played = play("svi", n_points=600)
    line = played.drawn["batch_race"]
    assert np.all(np.diff(line["seconds"]) >= 0) and line["error"][-1] == played.facts["batch_mae"]
    assert played.facts["mae"] == pytest.approx(played.facts["batch_mae"], rel=0.4)
    assert [row[0] for row in played.drawn["outcome"].rows] == ["SVI", "Batch"]


@pytest.mark.slow
def test_a_million_points_come_as_a_density_and_the_batch_solver_says_its_limits(monkeypatch):
    monkeypatch.setattr(race, "BATCH_SECONDS", 0)
    played = play("svi", **SVISettings.presets["A million points"])
    assert played.facts["mae"] < 0.003 and played.sent_bytes() < 20e6
    assert "all_points" not in played.drawn
    (image,) = played.drawn["density"]["image"]
    densest = -5.3 + 10.6 * image[:, image.shape[1] // 2].argmax() / len(image)
    assert densest == pytest.approx(1.4, abs=0.15)  # Neal's curve at x = 0
    assert played.drawn["outcome"].rows[1][0] == "Batch on 50,000, cut off"
