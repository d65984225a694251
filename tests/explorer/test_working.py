"""Inside one iteration: what is on screen adds up, and the user's code runs in the loop."""

import csv
import io
import json
import linecache
import re
import time

import numpy as np
import pandas as pd
import pytest

from inlier_data.views import CASES, make_views
from inlier_explorer import MultiViewExplorer, RegressionExplorer, SVIExplorer
from inlier_explorer.lessons.answers import answers_file
from inlier_explorer.lessons.format import bundled_lessons
from inlier_explorer.lessons.progress import Progress
from inlier_explorer.pages.multiview import heat_maps
from inlier_explorer.pages.multiview.equations import PAPER
from inlier_explorer.player.links import write_link
from inlier_explorer.protocol.encoding import encode
from inlier_explorer.runs import pool
from inlier_solvers import MultiViewSubspace, RobustGP
from inlier_solvers.gp import equations as curves
from inlier_solvers.multiview import equations
from page_runs import play

SMALL = {"n_views": 2, "n_samples": 20, "n_features": 8, "rank": 2, "single_updates": True}


def numbers(arithmetic):
    rows = arithmetic.table.rows
    return {row[0]: np.array([float(cell.replace("−", "-")) for cell in row[1:]]) for row in rows}


def with_updates(**updates):
    model = MultiViewSubspace(method="paper", max_rank=3, max_iter=3, updates=updates or None)
    return {"model": model, **({"updates": updates} if updates else {})}


@pytest.fixture(scope="module")
def views():
    return play("multiview", code=with_updates(), **SMALL)


def test_each_update_has_its_number_and_a_value_for_its_symbols(views):
    frames = views.frames[1:13]
    assert [frame.equation for frame in frames if frame.equation != "means"] == [
        *equations.FORMULAS
    ]
    scene = json.loads(encode(views.scene))
    for frame in frames:
        equation = PAPER[frame.equation]
        symbols = set(re.findall(r"@(\w+)", equation.tex))
        assert symbols <= set(frame.working.arithmetic.values) & set(scene["symbols"])
        assert "".join(scene["equations"][frame.equation]["mathml"]).count("symbol ") >= len(
            symbols
        )
        if frame.equation != "means":
            assert equations.FORMULAS[frame.equation].source in equation.source.lower()


def test_the_terms_add_up_to_the_change_in_the_elbo(views):
    for before, after in zip(views.frames[:-2], views.frames[1:-1], strict=True):
        gain = after.working.elbo - before.working.elbo
        assert sum(after.working.terms.values()) == pytest.approx(gain, abs=1e-8) and gain > 0


def test_a_cells_tables_can_be_checked_by_hand(views):
    worked = {frame.equation: frame.working.arithmetic for frame in views.frames[1:13]}
    rho, loadings = numbers(worked["responsibilities"]), numbers(worked["loadings"])
    total = rho["½ Σ φ E[ln ξ]"] + rho["−½ Σ φ E[ξ] E[e²]"] + rho["E[ln π]"]
    assert np.exp(total) / np.exp(total).sum() == pytest.approx(rho["ρ"], abs=2e-3)
    assert numbers(worked["view_sticks"])["this cell's ρ"] == pytest.approx(rho["ρ"])
    first = loadings["first row of Σ"] @ loadings["sum over 20 cells"]
    assert first == pytest.approx(loadings["μ"][0], abs=2e-3)


@pytest.mark.parametrize("noise", ["hdp", "shared", "per-view", "gaussian"])
def test_a_click_finds_its_cell_under_every_noise_model(noise):
    settings = MultiViewExplorer.settings_type(**SMALL, method="paper", max_rank=2, noise=noise)
    shapes, point = [(20, 8)] * 2, 13 * 20 + 6
    mark = heat_maps.picked(shapes, point)["picked"]
    assert {heat_maps.point_at(shapes, x, mark["y"][0]) for x in mark["x"]} == {point}
    steps = MultiViewExplorer.work_out(settings, None, point)
    start, loadings, *rest = (next(steps) for _ in range(14))
    assert {one.subject for one in rest} == {"view 2, feature 6, sample 7"}
    observed, recovered, _ = re.findall(r"−?\d+\.\d+", start.text)[:3]
    assert float(loadings.values["x"].replace("−", "-")) == pytest.approx(
        float(observed.replace("−", "-")) - float(recovered.replace("−", "-")), abs=2e-3
    )


def test_a_wrong_update_is_marked_where_it_parts_and_where_the_elbo_falls():
    def atoms(**given):
        e, f = equations.atoms(**given)
        return e, 3 * f

    played = play("multiview", code=with_updates(atoms=atoms), **SMALL)
    (first,) = [frame for frame in played.frames if frame.working.alert]
    assert first is played.frames[12] and played.facts["parts_at"] == played.facts["falls_at"] == 12
    assert "first parts from ours: f[" in first.working.alert in " ".join(played.notices)
    rows = numbers(first.working.arithmetic)
    assert rows["f, yours"] == pytest.approx(3 * rows["f, ours"], rel=2e-3)
    gaps = [frame.trace["our_elbo"] - frame.trace["elbo"] for frame in played.frames[:13]]
    assert not any(gaps[:12]) and gaps[12] > 0

    right = play("multiview", code=with_updates(atoms=equations.atoms), **SMALL)
    assert "never parted from ours" in " ".join(right.notices) and "parts_at" not in right.facts
    unwatched = play(
        "multiview", code=with_updates(atoms=atoms), **SMALL | {"single_updates": False}
    )
    assert "never" not in " ".join(unwatched.notices)


def test_code_from_a_cell_runs_in_a_worker_and_its_failure_shows_its_lines():
    source = "def alpha(r, w):\n    print('sticks', len(r))\n    return len(r) + 1, w[99]\n"
    linecache.cache["<cell 3>"] = len(source), None, source.splitlines(True), "<cell 3>"
    cell = {"__name__": "__main__"}
    exec(compile(source, "<cell 3>", "exec"), cell)
    model = with_updates(alpha=cell["alpha"])["model"]
    page = MultiViewExplorer(model=model, n_views=2, n_samples=20, n_features=8)
    with pytest.raises(ValueError, match=r'(?s)"<cell 3>", line 3.*w\[99\].*IndexError'):
        _ = page.model
    assert page.outcome().frame_count == 8 and "sticks 5" in "".join(page.outcome().run.messages)
    assert "own_updates=true" in write_link(page.settings)
    page.settings.own_updates = False
    assert page.model.n_iter_ == 3 and not hasattr(model, "rank_")
    assert "own_" not in write_link(MultiViewExplorer().settings)


def test_own_views_are_scored_against_their_truth_in_any_order_of_rows():
    data = make_views(CASES["sparse 10%"], 40, 10, rank=2)
    ids = pd.Index([f"s{row}" for row in range(40)], name="id")
    dirty, clean = (
        {f"v{v}": pd.DataFrame(t, ids).add_prefix(f"f{v}_") for v, t in enumerate(tables)}
        for tables in (data.observed, data.clean)
    )
    page = MultiViewExplorer(dirty, truth={name: t.iloc[::-1, ::-1] for name, t in clean.items()})
    played = play("multiview", page.own, page.settings.code, **page.settings.values())
    fitted, signal = np.hstack(played.kept["model"].reconstruction_), np.hstack(data.clean)
    assert played.facts["rrse"] == pytest.approx(((fitted - signal) ** 2).sum() / (signal**2).sum())
    with pytest.raises(ValueError, match="same samples and features"):
        MultiViewExplorer(dirty, truth={name: t[:30] for name, t in clean.items()})


def values(arithmetic):
    return {
        name: float(text.split(",")[0].replace("−", "-"))
        for name, text in arithmetic.values.items()
    }


def test_a_readings_arithmetic_is_that_of_the_dot_on_screen_and_the_axis_holds_every_step():
    settings = {"n_inliers": 30, "single_updates": True, "method": "paper", "max_iter": 3}
    played = play("regression", **settings)
    assert [frame.equation for frame in played.frames[:6]] == ["start", *curves.FORMULAS]
    elbos, axis = [frame.working.elbo for frame in played.frames], played.drawn["elbo_range"]
    assert axis["start"] < min(elbos) and max(elbos) < axis["end"]
    gains = [sum(frame.working.terms.values()) for frame in played.frames[1:]]
    assert gains == pytest.approx(np.diff(elbos), abs=1e-8)

    worked = list(
        RegressionExplorer.work_out(RegressionExplorer.settings_type(**settings), None, 5)
    )
    now, dots = values(worked[7]), played.frames[7].updates["points"]
    assert len(worked) == len(played.frames) and now["p"] == pytest.approx(dots["p"][5], rel=1e-3)
    inlier = now["g"] * now["N_i"]
    assert now["p"] == pytest.approx(inlier / (inlier + now["not_g"] / now["a"]), rel=2e-3)


@pytest.mark.parametrize("settings", [{}, {"likelihood": "laplace"}, {"fault": "fill-code"}])
def test_our_search_says_that_its_kernel_step_moves_the_noise(settings):
    played = play("regression", n_inliers=30, n_init=1, single_updates=True, **settings)
    steps = [frame for frame in played.frames if frame.equation]
    assert {frame.equation for frame in steps} <= set(played.scene.equations)
    assert "noise" in played.scene.equations["kernel"].plots and encode(played.frames)
    assert any(frame.working.arithmetic.table for frame in steps) == (not settings)


def test_svi_works_out_its_step_for_a_reading_in_the_minibatch():
    settings = {"n_points": 300, "batch_size": 150, "single_updates": True, "race": False}
    played = play("svi", **settings)
    step = played.frames[2]
    rows, now = numbers(step.working.arithmetic), values(step.working.arithmetic)
    mean = (1 - now["rho"]) * rows["before"] + now["rho"] * rows["the batch's × 2"]
    assert step.equation == "natural_gradient" and rows["after"] == pytest.approx(mean, rel=5e-3)
    assert sum(step.working.terms.values()) > 0
    point = played.kept["batch 2"][0]
    worked = SVIExplorer.work_out(SVIExplorer.settings_type(**settings), None, point)
    texts = [next(worked).text for _ in range(5)]
    assert "After =" in texts[2] and "not in this batch" in texts[4]


def test_a_wrong_noise_update_plays_beside_ours():
    updates = {"noise": lambda y, mu_f, p: p @ (y - mu_f) ** 2 / p.sum()}
    code = {"model": RobustGP(method="paper", max_iter=3, updates=updates), "updates": updates}
    played = play("regression", code=code, n_inliers=30, single_updates=True)
    frame = played.frames[3]
    assert played.facts["parts_at"] == 3 and "sigma2 is" in frame.working.alert
    assert frame.trace["noise"] < frame.trace["our_noise"] and "pinned_curve" in frame.updates


def test_ones_own_function_noise_and_outliers_make_the_data():
    page = RegressionExplorer(
        function=lambda x: np.abs(x),
        noise_type=lambda x, rng: rng.uniform(-1, 1, len(x)),
        outlier_type=lambda count, rng: (rng.uniform(-2, 2, count), rng.uniform(4, 9, count)),
        model=RobustGP(method="batch", kernel="matern32", n_init=1),
        outlier_ratio=0.2,
    )
    played = play("regression", None, page.settings.code, **page.settings.values())
    data = played.kept["data"]
    assert (
        np.abs(data.y - np.abs(data.x))[data.is_inlier].max()
        < 0.1
        < 4
        <= data.y[~data.is_inlier].min()
    )
    assert played.facts["mae"] < 0.05 and played.kept["fit"].gp.kernel_ == "matern32"
    assert {"function", "kernel"} <= page.settings.hidden()
    with pytest.raises(ValueError, match="Your function returned the shape"):
        play("regression", code={"function": lambda x: x[:3]})


def test_ones_own_table_is_scored_against_its_truth():
    rng, t = np.random.default_rng(0), pd.date_range("2020", periods=120, freq="D")
    clean = np.sin(np.arange(120) / 9)
    frame = pd.DataFrame({"t": t, "v": clean + rng.normal(0, 0.05, 120), "clean": clean})
    frame.loc[::15, "v"] += 3
    frame.loc[4, "clean"] = np.nan
    page = RegressionExplorer(frame, x="t", y="v", truth="clean")
    played = play("regression", page.own, **page.settings.values())
    assert (played.facts["wrong"], played.facts["found"]) == (8, 8) and played.facts["mae"] < 0.03
    assert played.drawn["truth"]["x"][0] == played.drawn["points"]["x"][0]


def test_answers_are_exported_with_their_marks():
    lesson = bundled_lessons("multiview")["one-iteration"]
    progress = Progress(lesson, MultiViewExplorer.settings_type)
    progress.resume("3", "3,1")
    name, text = answers_file(progress, "=Zoë/..")
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
    assert name == "one-iteration-of-niid-msl-zoë-answers.csv" and len(rows) == len(lesson.steps)
    assert [row["is_right"] for row in rows[:3]] == ["1", "0", "0"]
    assert [row["answer"] for row in rows[:3]] == ["Less", "Those of one view", "(not answered)"]
    assert not rows[0]["student"].startswith("=") and not rows[2]["right_answer"]


@pytest.mark.slow
def test_stopping_code_that_hangs_frees_its_worker(monkeypatch):
    def for_ever():
        while True:
            pass

    monkeypatch.setattr(pool, "STUCK_SECONDS", 0.5)
    page = MultiViewExplorer(model=with_updates(alpha=for_ever)["model"], **SMALL)
    while page.outcome().frame_count < 8:
        time.sleep(0.1)
    time.sleep(1)
    page.stop()
    page.settings.own_updates = False
    assert page.model.n_iter_ == 3
