import io
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from inlier_data.views import Noise, make_views
from inlier_explorer import MultiViewExplorer
from inlier_explorer.pages.multiview import closer, s_curve
from inlier_explorer.pages.multiview.dataset import as_tables, make_dataset, table_problem
from inlier_explorer.pages.multiview.exports import results_file
from inlier_explorer.pages.multiview.heat_maps import MISSING
from inlier_explorer.pages.multiview.settings import KINDS, MultiViewSettings
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.player.uploads import File
from inlier_explorer.plots.noise import ATOM_PALETTE, AtomColors, Histograms
from inlier_explorer.protocol.events import View
from inlier_solvers.multiview.view_noise import NoiseComponent
from page_runs import play

SMALL = {"n_samples": 40, "n_features": 12, "rank": 2}


@pytest.fixture(scope="module")
def opening():
    return play("multiview")


def dirty_views():
    return make_views([Noise("sparse", ratio=0.1), Noise("missing")], 60, [20, 12], rank=2)


def test_the_opening_example_finds_its_rank_and_which_views_share_noise(opening):
    atoms = opening.frames[-1].updates["atom_discs"]
    assert opening.facts["rank"] == 3
    assert_allclose(atoms["std"], [0.5, 0.15, 5 / np.sqrt(3)], rtol=0.08)
    assert atoms["users"] == [1, 2, 2]
    assert opening.facts["rrse"] < 0.1 * opening.facts["svd_rrse"]


def test_an_atom_has_one_colour_in_every_plot_of_every_frame(opening):
    for frame in opening.frames:
        colors = {name: frame.updates[name]["color"] for name in ("components", "links")}
        assert colors["components"] == colors["links"]
        assert set(colors["links"]) == set(frame.updates["atom_discs"]["color"])
        assert set(colors["links"]) <= set(frame.updates["stick_pieces"]["color"])


def test_atoms_keep_their_colours_and_survivors_end_up_distinct():
    def view(*atoms):
        return [[NoiseComponent(1.0, 0.5, atom, False) for atom in atoms]]

    colors, many = AtomColors(), len(ATOM_PALETTE)
    before = colors(view(*range(2 * many)))
    after = colors(view(0, 1, many))
    assert after[1] == before[1]
    assert len(set(after.values())) == 3


def test_a_histogram_of_gaussian_draws_lies_on_its_component():
    draws = np.random.default_rng(0).normal(0, 2000, 200_000)
    parts = [[NoiseComponent(2000.0, 1.0, 0, False)]]
    drawn = Histograms(1, 3.0).updates([draws], parts, {0: "red"}, [1000.0])
    (edges,), (heights,) = drawn["histograms"].values()
    curve = np.interp(edges[1:-1], drawn["components"]["x"][0], drawn["components"]["y"][0])
    assert_allclose(heights[1:-1], curve, atol=0.01)


def test_the_comparison_reports_the_fit_on_screen(opening):
    rows = opening.drawn["comparison"].rows
    assert len(rows) == 5 and all("…" not in row for row in rows)
    assert rows[0][1] == opening.frames[-1].stats["RRSE"]


def test_the_s_curve_is_recovered_better_than_by_svd():
    errors = s_curve.recover("hdp", 7)[1]
    assert errors["s_curve_rrse"] < 0.5 * errors["s_curve_svd_rrse"]


def test_every_single_update_has_an_equation_that_marks_real_plots():
    played = play("multiview", single_updates=True)
    equations = played.scene.equations
    assert {frame.equation for frame in played.frames} - {""} == set(equations)
    assert {name for equation in equations.values() for name in equation.plots} <= set(
        played.plots()
    )


@pytest.mark.parametrize("kind", KINDS.values())
def test_only_missing_entries_are_drawn_as_missing(kind):
    played = play("multiview", n_views=1, kind1=kind, **SMALL)
    gaps = played.drawn["observed"]["image"][0] == MISSING
    assert gaps.any() == (kind == "missing")
    last = played.frames[-1].updates
    assert (gaps == (last["residual"]["image"][0] == MISSING)).all()
    assert (last["recovered"]["image"][0] != MISSING).all()


def test_own_views_in_any_unit_give_the_same_pictures():
    first, second = dirty_views().observed
    plain = play("multiview", as_tables([first, second]), source="own")
    scaled = play("multiview", as_tables([first * 1e5 + 1e7, second * 1e-4]), source="own")
    for ours, theirs in zip(
        *(run.frames[-1].updates["recovered"]["image"] for run in (plain, scaled)), strict=True
    ):
        assert np.abs(ours.astype(int) - theirs).mean() < 1
    assert scaled.facts["hdp_held_out"] < scaled.facts["svd_held_out"]


def test_arrays_keep_their_shape_even_with_empty_constant_or_equal_columns():
    views = [view.copy() for view in dirty_views().observed]
    views[0][:, 0] = views[1][:, 0] = np.arange(60)
    views[0][:, 1], views[0][:, 2] = np.nan, 7
    problem = table_problem(MultiViewSettings(source="own"), as_tables(views))
    assert [view.shape for view in problem.views] == [(60, 20), (60, 12)]
    assert play("multiview", as_tables(views), source="own").facts["rank"] >= 2


def test_the_explorer_fits_dataframes_by_id_and_downloads_their_labels():
    data = dirty_views()
    ids = pd.Index([f"s{row}" for row in range(60)], name="id")
    first, second = (pd.DataFrame(view, index=ids).add_prefix("g") for view in data.observed)
    explorer = MultiViewExplorer({"rna": first, "protein": second[::-1]})
    assert np.abs(explorer.model.reconstruction_[1] - data.clean[1]).mean() < 0.06
    files = zipfile.ZipFile(io.BytesIO(results_file(explorer.outcome())[1]))
    cleaned = pd.read_csv(files.open("protein_cleaned.csv"), index_col="id")
    assert list(cleaned.index) == list(ids[::-1]) and list(cleaned) == list(second)


def uploaded(files, **settings):
    page = MultiViewExplorer()
    page.load(page.upload.read([File(name, text.encode()) for name, text in files.items()]))
    page.settings.param.update(settings)
    return page


def test_each_table_has_its_own_layout_and_id_and_several_columns_stay_out():
    files = {
        "genes.csv": "gene,p,q,r,s\ng1,1,2,3,4\n",
        "fat.csv": "cage,tag,age,dose,f\nx,s,1.5,7.5,40\ny,r,2.5,8.5,30\n"
        "z,q,3.5,9.5,20\nw,p,4.5,1.5,10\n",
        "diets.csv": "mouse,diet\nq,fish\np,sun\nr,sun\ns,fish\n",
    }
    page = uploaded(files, layout1="features-in-rows", id2="tag", ignore="age\ndose")
    data = make_dataset(page.settings, page.own)
    assert np.hstack(data.views).tolist() == [[1, 10], [2, 20], [3, 30], [4, 40]]
    assert list(data.groups.members) == ["sun", "fish", "sun", "fish"]
    assert {"id3", "id4", "long_columns"} & page.settings.hidden() == {"id4", "long_columns"}


def test_a_long_table_gets_advice_in_the_pages_words_which_works():
    wide = pd.DataFrame(dirty_views().observed[0]).add_prefix("g").rename(index="s{}".format)
    page = uploaded({"long.csv": wide.melt(ignore_index=False).to_csv(index_label="sample")})
    with pytest.raises(ValueError, match="set “Layout” to long"):
        table_problem(page.settings, page.own)
    page.settings.layout = "long"
    assert_allclose(table_problem(page.settings, page.own).views[0], wide)


def test_warnings_and_refusals_name_controls():
    own = as_tables(dirty_views().observed)
    told = " ".join(play("multiview", own, source="own", max_rank=1, max_iter=2).notices)
    assert "Raise “Rank cap”" in told and "Raise “Most iterations”" in told
    with pytest.raises(ValueError, match="Set “Method” to Fast"):
        play("multiview", noise="heavy-tailed", method="paper")


def test_a_zoom_shows_the_cells_that_the_whole_map_skips_and_the_slider_other_factors():
    played = play("multiview", n_views=1, kind1="failed-sample", n_samples=300, n_features=20)
    outcome, model = SimpleNamespace(kept=played.kept.get), played.kept["model"]
    review = played.kept[SUBJECT]
    row = review.data.views[0].mean(axis=1).argmin()
    assert played.frames[-1].updates["suspects"].rows[0][0] == str(row + 1)

    entry = next(e for e in [*review.flags(model)][-1].entries if "column" in e.about[0])
    updates = closer.detail(outcome, View(0, True, scrub=1, zoom=entry.view))
    numbers, (x, y) = updates["close_up_numbers"], np.reshape(entry.box, (2, 2)).mean(axis=1)
    nearest = np.hypot(numbers["x"] - x, numbers["y"] - y).argmin()
    assert float(numbers["text"][nearest]) == pytest.approx(entry.about[0]["value"], rel=0.01)
    names = updates["feature_ticks"]
    assert names["text"][np.abs(names["at"] - y).argmin()] == entry.about[0]["column"]
    assert_allclose(updates["sample_points"]["y"], model.factors_[:, 2])


@pytest.mark.parametrize(
    ("views", "message"),
    [
        ([np.ones((5, 3)), np.ones((6, 3))], "view1 has 5, view2 has 6"),
        ([np.ones(5)], r"view1 has shape \(5,\)"),
        ([], "Got 0 tables"),
    ],
)
def test_bad_views_are_refused_by_name(views, message):
    with pytest.raises(ValueError, match=message):
        MultiViewExplorer(views)


def test_the_block_presets_show_what_their_names_say():
    small, large = (
        play("multiview", **MultiViewSettings.presets[name]).facts
        for name in ("Opaque blocks", "Blocks taken for signal")
    )
    assert small["rank"] == 3 and small["rrse"] < 0.01
    assert large["rank"] > 3 and large["rrse"] > 0.1
