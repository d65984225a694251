"""What every explorer offers to Python, and the player's side of a lesson."""

import panel as pn
import pytest
from bokeh.document import Document

from inlier_explorer import FieldExplorer, RegressionExplorer
from inlier_explorer.catalog import PAGES, explorer_type
from inlier_explorer.lessons.format import Step, bundled_lessons
from inlier_explorer.lessons.progress import Progress
from inlier_explorer.player.controls import as_code, spoiling
from inlier_explorer.player.uploads import File
from inlier_explorer.protocol.pacing import EVERY_UPDATE, numbered
from page_runs import play


@pytest.mark.parametrize("route", PAGES)
def test_an_explorer_takes_layout_arguments_and_its_settings_make_widgets(route):
    kind = explorer_type(route)
    page = kind(controls=False, plots=[kind.plot_names[0]], width=500, seed=2)
    view, widgets = pn.panel(page), pn.Param(page.settings)
    page.height = 300
    document = Document()
    document.add_root(widgets.get_root(document))
    assert document.to_json()
    assert (view.width, view.height) == (500, 300)
    widgets._widgets["seed"].value = 5
    assert page.settings.seed == 5
    with pytest.raises(ValueError, match=f"choose from {kind.plot_names[0]}"):
        kind(plots=["nothing"])


def test_fitted_is_the_model_of_the_present_settings_or_none():
    page, seen = RegressionExplorer(n_inliers=10), []
    page.param.watch(lambda event: seen.append(event.new), "fitted")
    model = page.model
    page.settings.n_inliers = 10
    page.settings.n_inliers = 15
    assert seen == [model, None] and len(page.model.inlier_probability_) == 30


def test_a_callback_that_raises_is_reported_and_stops_nothing():
    page = RegressionExplorer(n_inliers=10)
    page.param.watch(lambda event: event.new.missing, "fitted")
    assert page.model is not None and "AttributeError" in page.error
    page.settings.n_inliers = 15
    assert "'NoneType' object" in page.error and len(page.model.inlier_probability_) == 30


def test_own_data_is_not_spoiled_by_the_settings_of_a_sample():
    rows = "".join(f"{n % 4},{n // 4},{n}\n" for n in range(16))
    page = FieldExplorer()
    page.load(page.upload.read([File("a.csv", f"x,y,v\n{rows}".encode())]))
    page.settings.gap = 0.1
    mine = page.settings.values()
    page.settings.param.update(page.settings_type().values())
    page.settings.source = "own"
    assert page.settings.values() == mine and spoiling(page.settings) == ["Gap in the middle"]


def test_the_settings_as_code_make_the_same_explorer():
    settings = RegressionExplorer(clicks=[[0.5, -4.0, 1]], likelihood="laplace").settings
    namespace = {}
    exec(as_code("RegressionExplorer", settings).replace("\n\n", "\npage = "), namespace)
    assert namespace["page"].settings.values() == settings.values()


@pytest.mark.parametrize(
    ("spec", "text"),
    [("d", "1235"), (",d", "1,235"), (",", "1,235"), (".2e", "1.23e+03"), ("+.1f", "+1234.6")],
)
def test_a_lesson_takes_pythons_formats(spec, text):
    assert Step({}, "", [], "", f"{{n:{spec}}}", []).explanation({"n": 1234.6}) == text


def test_a_resumed_lesson_has_its_answers_and_asks_for_the_steps_that_it_quotes():
    lesson, kind = bundled_lessons("svi")["minibatch-size"], explorer_type("svi").settings_type
    progress = Progress(lesson, kind, "minibatch-size")
    progress.resume("3", "2,0,1,7,x")
    assert progress.link() == "lesson=minibatch-size&step=3&answers=2,0,1"
    facts = {"mae": 0.01, "steps": 9}
    assert progress.steps_to_run() == [0]
    assert "explain" not in progress.describe(progress.settings(), facts)
    progress.record(0, {"mae": 0.5})
    assert "against 0.500" in progress.describe(progress.settings(), facts)["explain"]


def test_single_updates_are_all_shown_or_the_skipping_is_announced():
    played = play("multiview", single_updates=True, method="paper", n_samples=20, n_features=8)
    assert len(played.frames) > 60 and all(frame.equation for frame in played.frames[1:-1])
    steps = [frame.trace["iteration"] for frame in played.frames[:EVERY_UPDATE]]
    assert steps == list(range(len(steps)))
    with pytest.warns(UserWarning, match="later ones skip some"):
        list(numbered(range(2 * EVERY_UPDATE), 50, single_updates=True))


@pytest.mark.parametrize("likelihood", ["gaussian", "student-t", "laplace", "two-gaussians"])
def test_the_share_plot_is_drawn_or_says_why_not(likelihood):
    played = play("regression", n_inliers=10, likelihood=likelihood)
    has_density = len(played.frames[-1].updates["beta"].get("share", ())) > 0
    assert has_density != ("share" in played.drawn)


@pytest.mark.parametrize("route", ["multiview", "images", "video"])
def test_a_page_that_teaches_the_paper_names_its_noise_model(route):
    assert "hdp" in explorer_type(route).settings_type().values().values()
