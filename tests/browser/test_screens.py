"""Small screens, fingers and dark hosts."""

from functools import partial

import pytest

from inlier_data.networks import make_network
from inlier_explorer.catalog import PAGES
from inlier_explorer.lessons.format import bundled_lessons

SCREENS = [(375, 553), (1024, 690), (1280, 720)]  # a phone, a tablet and a projector
CROWDED = "regression?lesson=misfit&step=3&answers=1,1,1&type=large"
# Of the main plot's drawing area: its size, and how much of it is on top once it is scrolled to.
MAIN_PLOT = """(({canvas}) => {
  canvas.scrollIntoView({block: "start"})
  const {x, y, width, height} = canvas.getBoundingClientRect()
  const onTop = (row) => canvas.getRootNode().elementFromPoint(x + width / 2, y + row)
  const rows = Array.from({length: height}, (_, row) => onTop(row))
  return {width, height, seen: rows.filter((node) => canvas.parentElement.contains(node)).length}
})([...app.stage.cells.values()].find(({plot}) => plot.given))"""


def check_the_main_plot(lab):
    for width, height in SCREENS:
        lab.page.set_viewport_size({"width": width, "height": height})
        for _ in range(4):  # each change of layout is followed up in the next frame
            lab.page.evaluate("new Promise(requestAnimationFrame)")
        plot = lab.evaluate(MAIN_PLOT)
        where = width, height, plot, lab.page.url
        assert plot["width"] >= 300 and plot["seen"] >= 170, where
        assert plot["seen"] >= plot["height"] - 2, where
        assert lab.evaluate("app.main.scrollWidth") <= width, where


def test_a_crowded_lesson_step_leaves_a_plot_and_a_swipe_scrolls_to_it(new_lab, server):
    lab = new_lab(server, has_touch=True).open(CROWDED)
    lab.root.locator(".lesson .explain").wait_for()
    check_the_main_plot(lab)
    assert lab.evaluate(MAIN_PLOT)["seen"] > 300
    if lab.is_firefox:
        pytest.skip("only Chromium's own protocol can swipe")

    lab.page.set_viewport_size({"width": 375, "height": 553})
    lab.wait_for("app.root.matches('.phone.short')")
    x, y = lab.screen_position("fit", 0, 0)
    before = lab.evaluate("app.main.scrollTop")
    touch = partial(lab.context.new_cdp_session(lab.page).send, "Input.dispatchTouchEvent")
    for step in range(12):
        finger = {"x": x - 3 * step, "y": y - 10 * step}
        touch({"type": "touchMove" if step else "touchStart", "touchPoints": [finger]})
    touch({"type": "touchEnd", "touchPoints": []})
    lab.wait_for("app.main.scrollTop > argument", before + 50)
    assert lab.evaluate("app.stage.view.zoom") is None

    lab.page.wait_for_timeout(1000)  # the page glides on
    lab.drag_plot("fit", (-1, 2), (1, 0))  # a mouse still zooms
    lab.wait_for("app.stage.view.zoom")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("route", "name"), [(route, name) for route in PAGES for name in bundled_lessons(route)]
)
def test_every_lesson_step_leaves_a_usable_plot(lab, route, name):
    lab.page.goto(f"{lab.url}/{route}?lesson={name}&type=large")
    steps = len(bundled_lessons(route)[name].steps)
    for step in range(1, steps + 1):
        lab.root.get_by_text(f"step {step} of {steps}").wait_for()
        check_the_main_plot(lab.finish())
        lab.answer()
        check_the_main_plot(lab)
        lab.root.locator(".lesson .primary").click()


@pytest.mark.slow
@pytest.mark.parametrize("theme", ["dark", "default"])
def test_an_explorer_and_a_plot_follow_panels_theme_and_not_the_systems(new_lab, app_server, theme):
    is_dark = theme == "dark"
    lab = new_lab(app_server, color_scheme="light" if is_dark else "dark")
    assert lab.open(f"dark?theme={theme}").evaluate("app.look.dark") == is_dark
    lines = lab.page.evaluate(
        """[...Bokeh.documents[0].all_models].filter(({type}) => type === "Line")
          .map((line) => line.line_color.value)"""
    )
    assert {int(color[1:3], 16) > 128 for color in lines} == {is_dark}

    switch = "(node, color) => (node.getRootNode().host.style.color = color)"
    lab.root.evaluate(switch, "black" if is_dark else "white")
    lab.wait_for("app.look.dark !== argument", is_dark)
    lab.page.close()


@pytest.mark.slow
def test_on_a_phone_tables_and_pictures_leave_no_gaps_and_a_review_shows_its_plot(new_lab, server):
    lab = new_lab(server, width=375, height=667).open("video")
    table, picture = (
        lab.cell(name).bounding_box()["height"] for name in ("scores", "side_by_side")
    )
    assert table < lab.cell("scores").locator("table").bounding_box()["height"] + 40
    assert 70 < lab.cell("side_by_side").locator(".body").bounding_box()["height"] < picture < 220
    lab.open("network").review("v")
    plot = lab.cell("sensor").locator(".body").bounding_box()
    assert (
        plot["y"] > 0
        and plot["y"] + plot["height"] <= lab.root.locator(".review").bounding_box()["y"]
    )


@pytest.mark.slow
def test_a_network_s_plots_line_up_whatever_its_sensors_are_called(lab):
    table = make_network(4, 100, 0.99).table.add_prefix("SOIL_NORTH_WEST_")
    lab.page.goto(f"{lab.url}/network?n_times=100")
    lab.upload({"soil.csv": table.to_csv().encode()})
    lab.wait_for("app.review.isReady && app.review.origin.is_own")
    x = lab.finish().source("curve")["x"][0]
    lefts = [lab.screen_position(plot, x, 0)[0] for plot in ("map", "sensor", "factors")]
    assert max(lefts) - min(lefts) < 2
    lab.page.mouse.move(*lab.screen_position("map", x + 1e8, -2))
    lab.page.locator(".bk-tooltip-content", has_text="SOIL_NORTH_WEST_S3").wait_for()
