"""The review of a series, and the comparison with a pinned run, on tests/toy_page.py."""

import json

import numpy as np

from toy_page import FAR, FAULT, HOUR, SPIKE, START

LESSON = b"""version = 1
title = "Two models"
page = "regression"

[[steps]]
settings = { likelihood = "gaussian", pinned = { likelihood = "mixture" } }
predict = "Which flags more?"
explain = "{flagged:d} against {pinned_flagged:d}."
claims = ["pinned_flagged > flagged"]
"""


def at(hour):
    return 1000 * (START + HOUR * hour)


def flagged(lab):
    return np.flatnonzero(lab.source("points")["p"] < 0.5).tolist()


def check_far_flag_is_marked(lab):
    lab.wait_for(
        """((marker, {el, frame}) => marker && 1 > Math.abs(marker.getBoundingClientRect().x + 5.5
             - el.getBoundingClientRect().x - frame.x_scale.compute(argument))
        )(app.root.querySelector(".edge.top"), app.stage.cells.get("fit").view)""",
        at(FAR),
    )


def test_events_are_reviewed_and_no_verdict_is_lost(new_lab, app_server):
    lab = new_lab(app_server)
    lab.hold_socket()
    lab.open("toy")
    found = [FAR, *FAULT, SPIKE]
    assert flagged(lab) == found
    check_far_flag_is_marked(lab)

    entries = lab.review("v", "ArrowDown")
    assert [entry["title"] for entry in entries] == ["Spike", "Fault, 12 readings", "Spike"]
    left, right, _, top = lab.evaluate("app.stage.view.zoom")
    assert left < at(FAR) < right < at(150) and top < 5  # it does not flatten its neighbours
    check_far_flag_is_marked(lab)
    entries = lab.review("w", "ArrowDown", "r")
    assert [entry["verdict"] for entry in entries[:3]] == ["wrong", "", "right"]
    assert flagged(lab) == [FAR, *FAULT]
    lab.review("u")
    assert flagged(lab) == found

    lab.review("z", "s")
    lab.drag_plot("fit", (at(259.5), 0), (at(269.5), 0))
    lab.root.get_by_text("Selected: 10 readings").wait_for()
    lab.page.evaluate("fetch = () => new Promise((ok) => (window.serve = ok)), socket.close()")
    lab.wait_for("window.serve")
    lab.press("Wrong")
    with lab.page.expect_event("load"):
        lab.page.evaluate("serve({status: 200})")
    lab.wait_for("app.stage?.frames.at(-1)?.isRefit")
    assert flagged(lab.finish()) == [*found, *range(260, 270)]
    lab.review("v")
    _, stretch = json.loads(lab.save_verdicts())["verdicts"]
    assert stretch["at"] == {"time": ["2023-11-25T20:00:00", "2023-11-26T05:00:00"]}

    lab.review("u", "u")
    assert flagged(lab) == found and lab.root.locator(".caption").inner_text() == "The answer"


def test_a_pinned_run_is_carried_by_links_replays_and_lessons(new_lab, app_server, tmp_path):
    def compared(lab):
        lab.wait_for("app.pinned.comparison?.stats && app.transport.request == null")
        return lab.source("pinned_curve")["mean"]

    lab = new_lab(app_server).open("toy")
    robust, found = lab.source("curve")["mean"], flagged(lab)
    lab.press("Pin this run")
    lab.root.get_by_text("Pinned. Change a model setting").wait_for()
    assert lab.evaluate("app.runs") == 1
    lab.set("likelihood", "Gaussian (VFE)")
    np.testing.assert_allclose(compared(lab), robust, atol=1e-5)
    assert np.abs(lab.source("curve")["mean"] - robust).max() > 1
    assert len(lab.source("only_pinned")["x"]) == len(set(found) - set(flagged(lab))) > 0
    row = lab.root.locator(".pinned tr", has_text="Pinned").inner_text()
    assert row.split("\t") == ["Pinned · Likelihood: Gaussian + uniform", str(len(found))]

    (tmp_path / "replay.html").write_bytes(lab.download("Replay"))
    replay = new_lab(tmp_path.as_uri(), offline=True).open("replay.html")
    np.testing.assert_allclose(compared(replay), robust, atol=1e-5)
    lab.page.reload()
    np.testing.assert_allclose(compared(lab), robust, atol=1e-5)
    lab.root.locator(".pinned").get_by_label("Unpin").click()
    lab.root.locator(".pinned").wait_for(state="hidden")
    lab.finish()
    assert not len(lab.source("pinned_curve")["mean"])

    lab.load_lesson(LESSON)
    lab.root.get_by_text("Which flags more?").wait_for()
    assert not len(compared(lab)) and not lab.root.locator(".pinned").is_visible()
    lab.answer()
    assert lab.root.locator(".explain").inner_text().endswith(f"against {len(found)}.")
    assert len(compared(lab))
