import numpy as np
import pytest

from inlier_data.downloads import png_bytes
from inlier_data.faces import make_faces
from inlier_explorer import ImagesExplorer
from inlier_explorer.pages.images.dataset import OwnView
from inlier_explorer.pages.images.settings import CLEAN
from inlier_explorer.player.uploads import File
from inlier_solvers.metrics import psnr, rrae, rrse
from page_runs import play

FACES = make_faces(n_lights=12, size=16).images


def files(stack):
    return [File(f"{index}.png", png_bytes(image)) for index, image in enumerate(stack)]


def pixels(source):
    return np.array([picture.pixels for picture in source["image"]], dtype=float)


@pytest.fixture(scope="module")
def played():
    return play("images", size=24)


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_table_reports_the_errors_of_the_public_estimator(played):
    model = ImagesExplorer(size=24).model
    clean = np.hstack(make_faces(size=24).matrices())
    fitted = np.hstack(model.reconstruction_)
    expected = rrse(fitted, clean), rrae(fitted, clean), psnr(fitted, clean, peak=1)
    rows = {row[0]: np.array(row[1:], dtype=float) for row in played.drawn["scores"].rows}
    assert list(rows) == ["NIID-MSL", "One mixture", "One per view", "Gaussian"]
    assert rows["NIID-MSL"] == pytest.approx(expected, rel=0.03)
    assert rows["Gaussian"][0] > 3 * rows["NIID-MSL"][0]


def test_the_pictures_agree_with_the_solvers_own_answer(played):
    shown = played.kept["data"].first_shown
    drawn = pixels(played.frames[-1].updates["pictures"]).reshape(3, 4, 24, 24)
    exact = {name: np.array(stacks)[:, shown] for name, stacks in played.kept["answer"].items()}
    assert np.abs(drawn[:, 2] - exact["recovered"]).max() <= 1
    assert np.mean((drawn[:, 3] > 127) == (exact["outliers"] > 127)) > 0.97
    assert np.abs(drawn[:, 2] - drawn[:, 0]).mean() < 0.4 * np.abs(drawn[:, 1] - drawn[:, 0]).mean()


def test_the_first_frame_shows_no_recovery_since_a_lesson_asks_over_it(played):
    first, last = (pixels(played.frames[index].updates["pictures"]) for index in (0, -1))
    assert np.array_equal(first, last[np.arange(12) % 4 < 2])


def test_views_that_share_pixels_fill_in_missing_ones():
    rng = np.random.default_rng(0)
    own = [OwnView(np.tensordot(rng.random((9, 2)) / 2, FACES[0][[0, 6]], 1), ["a"] * 9)] * 2
    settings = {**CLEAN, "kind1": "missing", "ratio1": 0.4, "aligned_by": "pixels"}
    assert play("images", own, source="own", compare=False, **settings).facts["rrse1"] < 0.01


def test_views_of_different_sizes_cannot_share_pixels():
    own = [OwnView(FACES[0], ["a"] * 12), OwnView(FACES[1][:, :9], ["b"] * 12)]
    assert play("images", own, source="own", compare=False, **CLEAN).facts["rrse"] < 0.05
    with pytest.raises(ValueError, match="16 × 9 and 16 × 16"):
        play("images", own, source="own", aligned_by="pixels")


def test_uploaded_views_must_pair_up():
    page = ImagesExplorer()
    first, second, short = (page.upload.read(files(s)) for s in (*FACES[:2], FACES[2][:5]))
    page.load(first + second)
    with pytest.raises(ValueError, match=r"hold \[12, 12, 5\] images"):
        page.load(first + second + short)
    assert len(page.own) == 2 and np.abs(page.own[1].images - FACES[1]).max() < 0.003


def test_with_no_truth_no_model_is_marked_best(played):
    own = play("images", [OwnView(FACES[0], ["a"] * 12)], source="own", **CLEAN)
    assert len(own.drawn["scores"].rows) == 4 and played.drawn["scores"].strong
    assert not own.drawn["scores"].strong and not own.drawn["view_scores"].strong


@pytest.mark.parametrize(
    ("views", "message"),
    [
        ([FACES[0] * 255], "give uint8, or 0 to 1"),
        ([FACES[0][0]], "images, height, width"),
        ([FACES[0], FACES[1][:5]], "equal count"),
        ([], "1 to 6 views"),
    ],
)
def test_arrays_that_are_no_stacks_of_images_are_refused(views, message):
    with pytest.raises(ValueError, match=message):
        ImagesExplorer(views)
