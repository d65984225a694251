"""The review's lists, whose entries must name just the readings and cells that they show."""

import io

import numpy as np
import pandas as pd
import pytest

from inlier_data.tables import Table
from inlier_explorer.pages.flags import listing
from inlier_explorer.pages.flags.cells import CellReview
from inlier_explorer.pages.flags.readings import ReadingReview, series_problem
from inlier_explorer.player.links import read_link, write_link
from inlier_explorer.tables.verdicts import Verdicts
from inlier_explorer.tables.views import TableViews
from inlier_solvers import MultiViewSubspace, RobustGP
from toy_page import SeriesSettings


def verdicts_on(entries, verdict):
    whom = [each for entry in entries for each in entry.about]
    return Verdicts.from_entries([{"verdict": verdict, **each} for each in whom])


def test_events_name_the_flagged_readings_and_spare_others_at_the_same_x():
    rng = np.random.default_rng(0)
    x = rng.permutation(np.repeat(np.arange(60.0), 3))
    y = np.sin(x / 8) + rng.normal(0, 0.05, len(x))
    wrong = np.r_[np.flatnonzero((x >= 30) & (x <= 32)), np.argmax(x == 10), np.argmax(x == 33)]
    y[wrong] += rng.uniform(3, 9, len(wrong))
    gp, problem = RobustGP().fit(x[:, None], y), series_problem(x, y)
    *_, flags = ReadingReview(problem, ["fit"], residual_plot="residuals").flags(gp)

    is_flagged = gp.inlier_probability_ < 0.5
    assert is_flagged[wrong].all()
    known = verdicts_on(flags.entries, "wrong").for_rows(problem)
    np.testing.assert_array_equal(known == 0, is_flagged)
    residuals = (y - gp.predict(x[:, None]))[is_flagged]
    np.testing.assert_allclose(np.sort(flags.marks["residuals"]["y"]), np.sort(residuals))


def test_a_long_fault_comes_first_and_a_fill_code_does_not_flatten_its_surroundings():
    x = np.arange(300.0)
    y = np.sin(x / 8) + np.random.default_rng(0).normal(0, 0.02, len(x))
    y[40:43] = y[150:200] = -9999
    y[260] += 2
    *_, flags = ReadingReview(series_problem(x, y), ["fit"]).flags(RobustGP().fit(x[:, None], y))
    long, short, spike = flags.entries
    assert long.detail == "150 to 199 · all read -9999" and short.box[:3] == [40, 42, -9999]
    assert -2 < short.view[2] < short.box[3] < short.view[3] < 2  # its outline reaches the fit
    assert spike.view[2] < y[260] < spike.view[3] and spike.detail.endswith("above the fit")


def test_verdicts_make_room_in_a_long_list(monkeypatch):
    monkeypatch.setattr(listing, "MOST_LISTED", 2)
    scores, known = np.arange(5.0), np.array([np.nan] * 4 + [0])
    assert listing.worst_first(scores, known).tolist() == [4, 3, 2]
    assert listing.unlisted(known, [4, 3, 2]) == {"": 2, "right": 0, "wrong": 0}


def test_cells_and_samples_are_listed_selected_and_refitted():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(60, 2))
    views = [factors @ rng.normal(size=(2, 12)) + rng.normal(0, 0.1, (60, 12)) for _ in "abc"]
    views[0][5, 3] += 30
    views[1][9] = views[1][np.abs(factors - factors[9]).sum(axis=1).argmax()]
    index = pd.Index([f"s{row}" for row in range(60)], name="id")
    frames = [pd.DataFrame(view, index).add_prefix("f") for view in views]
    data = TableViews.from_tables(list(map(Table.from_frame, frames, "abc")))
    model = MultiViewSubspace().fit(data.views)
    review = CellReview(data, "maps", [(0, 1, 2 - view, 3 - view) for view in range(3)])
    *_, flags = review.flags(model)

    sample = next(
        entry for entry in flags.entries if entry.about == [{"sample": "s9", "view": "b"}]
    )
    cell = next(entry for entry in flags.entries if "column" in entry.about[0])
    assert cell.title == "Sample s5, f3"
    x, y = np.reshape(cell.box, (2, 2)).mean(axis=1)
    assert review.select([x, x, y, y], [1, 1]).about == cell.about
    assert review.select([9.2 / 60, 9.8 / 60, 1.2, 1.4], [1, 1]).about == sample.about

    verdicts = verdicts_on([sample], "wrong") + verdicts_on([cell], "right")
    list(review.refit(model, verdicts))
    (flags,) = review.flags(model, verdicts)
    assert model.repaired_[0][5, 3] == pytest.approx(views[0][5, 3])
    assert (model.outlier_probability_[1][9] == 1).all()
    judged = {entry.title: entry.verdict for entry in flags.entries if entry.verdict}
    assert judged == {"Sample s9": "wrong", "Sample s5, f3": "right"}
    assert not flags.unlisted  # the sample's twelve changed cells are one entry

    verdicts += verdicts_on([review.column(cell.about[0])], "right")
    verdicts += Verdicts.on_cell(data, 1, 9, 0, "right")
    list(review.refit(model, verdicts))
    (flags,) = review.flags(model, verdicts)
    judged = {entry.title: entry.verdict for entry in flags.entries if entry.verdict}
    assert judged == {"Column f3": "right", "Sample s9": "wrong", "Sample s9, f0": "right"}

    verdicts += verdicts_on([review.column(cell.about[0])], "wrong")
    list(review.refit(model, verdicts))
    repaired = data.result_files(model, verdicts.for_cells(data))["a_repaired.csv"]
    is_empty = pd.read_csv(io.StringIO(repaired)).isna()
    assert is_empty["f3"].all() and is_empty.sum().sum() == 60


@pytest.mark.parametrize("pinned", ['{"seed":1}', '{"likelihood":"cauchy"}', "[]", "null"])
def test_a_link_pins_only_valid_model_settings(pinned):
    values, notices = read_link(SeriesSettings, f"seed=2&pinned={pinned}")
    assert values == {"seed": 2} and "valid values of likelihood" in notices[0]
    settings = SeriesSettings(pinned={"likelihood": "laplace"})
    assert read_link(SeriesSettings, write_link(settings)) == (settings.values(), [])
