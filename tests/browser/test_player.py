"""What all pages share, tried on /regression."""

import io

import numpy as np
import pytest
from PIL import Image

SMALL = "regression?n_inliers=30"
# An older iPad lacks these, and BokehJS does without them.
OLD_BROWSER = """for (const [owner, names] of [
  [Map, "groupBy"], [Object, "groupBy"], [Promise, "withResolvers"],
  [Uint8Array, "fromBase64"], [window, "OffscreenCanvas DecompressionStream"],
  [Array.prototype, "findLast findLastIndex toSorted toReversed"],
  [Element.prototype, "ariaLabel ariaValueText ariaCurrent role"],
  [HTMLElement.prototype, "inert"],
]) for (const name of names.split(" ")) delete owner[name]"""


def test_an_old_browser_plays_and_scrubs_and_never_reaches_the_server(lab):
    lab.page.add_init_script(OLD_BROWSER)
    lab.hold_socket()
    assert lab.open(SMALL).source("field")["image"].max() > 200
    assert lab.root.get_by_label("Outlier ratio").count() == 2
    last, final = lab.evaluate("app.transport.last"), lab.source("curve")["mean"]
    assert (sent := lab.page.evaluate("sent"))
    lab.page.keyboard.press("ArrowLeft")
    lab.wait_for("app.stage.index === argument", last - 1)
    lab.root.get_by_label("Frame", exact=True).fill("2")
    lab.wait_for("app.stage.index === 2")
    assert len(lab.source("trace")["noise"]) == 3
    assert np.abs(lab.source("curve")["mean"] - final).max() > 0.05
    lab.root.get_by_label("Speed").select_option("8")
    lab.root.get_by_label("Play (space)").click()
    lab.wait_for("app.stage.index === argument && !app.transport.playing", last)
    np.testing.assert_array_equal(lab.source("curve")["mean"], final)
    assert lab.page.evaluate("sent") == sent


@pytest.mark.slow
def test_a_link_reopens_the_same_picture_and_a_bad_value_falls_back(lab, new_lab):
    lab.open(f"{SMALL}&outlier_ratio=7&seed=3")
    assert "Outlier ratio cannot be 7" in lab.notice("default")
    assert len(lab.source("points")["x"]) == 60
    with lab.new_run():
        lab.click_plot("fit", 3.9, 5.2)
    lab.root.get_by_label("oracle", exact=True).check()
    lab.root.get_by_label("Light or dark theme").click()
    lab.drag_plot("fit", (-1, 4), (2, -1))
    lab.page.keyboard.press("l")
    lab.page.keyboard.press("Home")
    lab.page.keyboard.press("ArrowRight")
    lab.page.wait_for_url("**/*frame=2&zoom=*")

    other = new_lab(lab.url)
    other.page.goto(lab.page.url)
    other.wait_for("app.root.dataset.state === 'ended' && app.stage.index === 1")
    x_range = "['start', 'end'].map((end) => app.stage.cells.get('fit').view.model.x_range[end])"
    assert other.evaluate(x_range) == pytest.approx([-1, 2], abs=0.05)
    np.testing.assert_array_equal(other.source("points")["y"], lab.source("points")["y"])
    assert other.evaluate("[app.look.dark, app.look.large]") == [True, True]
    assert other.evaluate("app.stage.figures.named.get('oracle').some((model) => model.visible)")

    other.set("seed", 4)
    assert lab.evaluate("app.state.values.seed") == 3


@pytest.mark.slow
def test_a_replay_plays_from_disk_and_a_plot_saves_as_an_image(lab, new_lab, tmp_path):
    lab.open(SMALL)
    image = lab.saved(lab.root.get_by_label("Save “The fit” as an image").click)
    pixels = np.asarray(Image.open(io.BytesIO(image)))
    assert np.sum((pixels[..., 0] > 200) & (pixels[..., 2] < 80)) > 200  # the outliers' red

    lab.root.get_by_label("oracle", exact=True).check()
    lab.press("Light or dark theme")
    lab.page.keyboard.press("l")
    assert "Click to add" in lab.root.inner_text()
    (tmp_path / "replay.html").write_bytes(lab.download("Replay"))
    replay = new_lab(tmp_path.as_uri(), offline=True).open("replay.html")
    np.testing.assert_array_equal(replay.source("curve")["mean"], lab.source("curve")["mean"])
    replay.page.keyboard.press("Home")
    replay.wait_for("app.stage.index === 0")
    replay.page.keyboard.press("Space")
    replay.wait_for("app.stage.index > 2")
    assert "Inliers: 30" in replay.root.locator(".settings").inner_text()
    assert replay.evaluate("[app.look.dark, app.look.large]") == [True, True]
    assert replay.root.get_by_label("oracle", exact=True).is_checked()
    assert "Click" not in replay.root.inner_text()


@pytest.mark.slow
def test_single_updates_show_their_equation_and_mark_their_plot(lab):
    lab.open(f"{SMALL}&single_updates=true")
    for update, plot in (("noise", "noise"), ("share", "share"), ("indicators", "fit")):
        index = lab.evaluate("app.stage.frames.findIndex((f) => f.equation === argument)", update)
        assert index >= 0
        lab.root.get_by_label("Frame", exact=True).fill(str(index))
        lab.wait_for("app.stage.index === argument", index)
        assert lab.root.locator(".cell.marked").get_attribute("data-plot") == plot
        assert lab.root.locator(".equation math").first.bounding_box()["width"] > 100


def check_plots_are_whole(lab):
    width, height = lab.page.viewport_size["width"], lab.page.viewport_size["height"]
    frames = lab.evaluate(
        """[...app.stage.cells.values()].map(({element, view}) =>
          [element.getBoundingClientRect().right, view.frame.bbox.width, view.frame.bbox.height])"""
    )
    right, plot_width, plot_height = np.array(frames).T
    assert right.max() <= width and plot_width.min() > 150 and plot_height.min() > 40
    assert lab.evaluate("app.root.scrollWidth") <= width
    box = lab.cell("fit").bounding_box()
    assert box["y"] + box["height"] <= height


def test_a_tablet_and_a_projector_get_whole_plots(new_lab, server):
    lab = new_lab(server, width=820, height=1180, has_touch=True)
    check_plots_are_whole(lab.open(SMALL))
    lab.page.set_viewport_size({"width": 1280, "height": 720})
    check_plots_are_whole(lab.open(f"{SMALL}&type=large"))
