import pytest

from inlier_explorer.catalog import PAGES, explorer_type
from inlier_explorer.lessons.format import bundled_lessons
from inlier_explorer.lessons.progress import Progress
from inlier_explorer.player.comparer import pinned_facts
from inlier_explorer.player.settings import pinned_values
from page_runs import play

LESSONS = [(route, name) for route in PAGES for name in bundled_lessons(route)]


@pytest.mark.parametrize(
    ("route", "name"),
    [
        pytest.param(*one, marks=() if one[0] == "regression" else pytest.mark.slow)
        for one in LESSONS
    ],
)
def test_every_claim_of_a_lesson_holds(route, name):
    lesson = bundled_lessons(route)[name]
    progress = Progress(lesson, explorer_type(route).settings_type)
    assert lesson.page == route
    for index, step in enumerate(lesson.steps):
        progress.go_to(index)
        played = play(route, **progress.settings())
        facts = played.facts
        if pinned := pinned_values(progress.settings()):
            facts |= pinned_facts(play(route, **pinned).facts)
        assert set(played.plots()) <= set(explorer_type(route).plot_names)
        card = progress.describe(progress.settings(), facts)
        assert step.claims and step.answer
        assert "{" in step.explain and "{" not in card["explain"]
        assert not card.get("faulty") and card["broken"] == [], (index + 1, card["explain"], facts)
