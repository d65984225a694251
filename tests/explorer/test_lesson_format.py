from pathlib import Path

import pytest

from inlier_explorer.lessons.format import parse_lesson
from inlier_explorer.lessons.progress import Progress
from inlier_explorer.pages.regression.settings import RegressionSettings
from inlier_explorer.player.comparer import pinned_facts
from inlier_explorer.player.settings import pinned_values
from page_runs import play

STORED = (Path(__file__).parent / "stored" / "lesson-v1.toml").read_bytes()


def test_a_stored_lesson_opens_and_explains_with_the_runs_numbers():
    progress = Progress(parse_lesson(STORED), RegressionSettings)
    first = play("regression", **progress.settings()).facts
    card = progress.describe(progress.settings(), first)
    assert card["explain"].startswith(f"The error is {first['mae']:.3f}, and 2")
    assert card["options"] == ["Well", "Badly"] and card["broken"] == []

    progress.go_to(1)
    assert progress.settings()["n_inliers"] == 30 and progress.settings()["clicks"] == [[0, 4, 1]]
    card = progress.describe(progress.settings(), {"mae": 0.001})
    assert card["explain"] == f"From {first['mae']:.3g} to 0.001."
    assert card["broken"] == ["mae >= 1.5 * step1.mae"]


def test_a_stored_lesson_pins_a_run_on_the_same_data():
    source = (Path(__file__).parent / "stored" / "lesson-v1-pinned.toml").read_bytes()
    progress = Progress(parse_lesson(source), RegressionSettings)
    settings = progress.settings()
    pinned = pinned_values(settings)
    assert pinned == {**settings, "likelihood": "mixture", "pinned": {}}
    card = progress.describe(settings, {"mae": 1.0} | pinned_facts({"mae": 0.1}))
    assert card["explain"].endswith("run's 0.10.") and card["broken"] == []


def test_a_lesson_saved_on_windows_reads_the_same():
    windows = b"\xef\xbb\xbf" + STORED.replace(b"\n", b"\r\n")
    assert parse_lesson(windows).steps == parse_lesson(STORED).steps


def test_other_settings_get_no_explanation():
    progress = Progress(parse_lesson(STORED), RegressionSettings)
    card = progress.describe({**progress.settings(), "seed": 9}, {"mae": 1.0})
    assert not card["on_track"] and "explain" not in card


def test_a_placeholder_names_a_fact_and_nothing_else():
    (step, _) = parse_lesson(STORED.replace(b"{mae}", b"{mae.real}")).steps[::-1]
    assert step.explanation({"step1.mae": 2.0}) == "From 2 to {mae.real}."
    with pytest.raises(ValueError, match=r"asks for 'step1\.mae'; this run has noise"):
        step.explanation({"noise": 1.0})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"version = 1", b"version = 2", "version = 1"),
        (b'title = "A stored lesson"', b"title = A stored lesson", "line 2"),
        (b'predict = "How', b'guess = "How', "Step 1 .* unknown key 'guess'"),
        (b'answer = "Well"', b'answer = "Fine"', "not among its options"),
        (b'"mae < 0.2"', b'"print(mae)"', "is not like"),
        (b'["Well", "Badly"]', b'"Well"', "must be a list"),
        (b"n_inliers = 30", b"n_inliers = 3000000", "Inliers cannot be 3000000"),
        (b"n_inliers = 30", b"inliers = 30", "no setting 'inliers'"),
    ],
)
def test_a_faulty_lesson_is_refused_with_its_cause(old, new, message):
    with pytest.raises(ValueError, match=message):
        Progress(parse_lesson(STORED.replace(old, new)), RegressionSettings)


def test_a_stored_lesson_dwells_on_the_frame_that_it_names():
    source = (Path(__file__).parent / "stored" / "lesson-v1-frame.toml").read_bytes()
    progress = Progress(parse_lesson(source), RegressionSettings)
    played = play("regression", **progress.settings())
    card = progress.describe(progress.settings(), played.facts)
    assert played.frames[card["frame"] - 1].equation == "noise"
    assert card["broken"] == [] and not card.get("faulty")
