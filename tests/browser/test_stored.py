"""What the user has decided or set outlasts the tab, the file and the choice of column."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from inlier_data.views import Noise, make_views
from inlier_explorer.pages.multiview.heat_maps import panels

SMALL = "regression?n_inliers=20"
STORED = Path(__file__).parents[1] / "explorer" / "stored" / "browser-v1.json"


def river(rows=60, offset=0):
    t = np.arange(80)
    noise = np.random.default_rng(0).normal(0, 0.02, (2, 80)).clip(-0.04, 0.04)
    frame = pd.DataFrame({"t": t, "level": np.sin(t / 9) + noise[0], "flow": 5 + noise[1]})
    frame.loc[[0, 30], "flow"] = 5, 5.071  # the witnesses in STORED
    frame.loc[[20, 40], "level"] += [3, 2]
    frame.loc[[25, 45], "flow"] += [3, 2]
    frame[["level", "flow"]] += offset
    return frame[:rows].round(3).to_csv(index=False).encode()


def upload(lab, files):
    with lab.new_run():
        lab.upload(files)
    lab.review()


def flagged(lab):
    return np.flatnonzero(lab.source("points")["p"] < 0.5).tolist()


def test_verdicts_and_settings_outlast_the_tab_and_can_be_cleared(lab):
    lab.open(SMALL)
    upload(lab, {"river.csv": river()})
    lab.review("v", "ArrowDown")
    right = lab.root.get_by_role("button", name="Right", exact=True)
    right.click(click_count=1 if lab.is_firefox else 2)  # its driver makes two single clicks
    assert [entry["verdict"] for entry in lab.review()] == ["right", ""]
    lab.review("v")
    lab.set("y", "flow")
    lab.review("v", "a")
    lab.root.get_by_text("All 60 readings").wait_for()
    assert [entry["title"] for entry in lab.review("r")] == ["Column flow"]

    first = lab.page
    lab.new_tab()
    first.close()
    lab.open(SMALL)
    upload(lab, {"river.csv": river(80)})
    assert "y column: flow" in lab.notice("As you last set it") and flagged(lab) == []
    lab.review("v")
    saved = json.loads(lab.save_verdicts())["verdicts"]
    assert [entry["column"] for entry in saved] == ["level", "flow"]

    lab.press("Stored")
    assert "the whole column" in lab.root.locator(".stored").inner_text()
    lab.press("Clear all verdicts")
    lab.review()
    assert {25, 45} <= set(flagged(lab)) <= {25, 30, 45}
    lab.press("Put back")
    lab.review()
    assert flagged(lab) == []


@pytest.mark.slow
def test_what_an_earlier_release_stored_opens_and_two_tabs_share_it(lab):
    lab.open(SMALL)
    for key, value in json.loads(STORED.read_bytes()).items():
        lab.page.evaluate("([key, text]) => (localStorage[key] = text)", [key, json.dumps(value)])
    lab.open(SMALL)
    upload(lab, {"river.csv": river()})
    assert lab.evaluate("app.state.values.kernel") == "matern32"
    assert {10, 11, 12} < set(flagged(lab))

    first = lab.page, lab.root
    lab.new_tab()
    lab.open(SMALL)
    upload(lab, {"other.csv": river(offset=10)})
    lab.set("y", "flow")
    assert "other values" in lab.notice("on river.csv are not used")
    assert not {10, 11, 12} & set(flagged(lab))
    upload(lab, {"river.csv": river()})
    lab.review("v", "u")
    lab.page, lab.root = first
    lab.page.bring_to_front()
    lab.wait_for("!app.stage.frames.at(-1).isRefit && app.transport.request == null")
    assert not {10, 11, 12} & set(flagged(lab))


@pytest.mark.slow
def test_a_value_marked_right_is_kept_whatever_is_done_to_the_tables(lab):
    data = make_views([Noise("sparse", ratio=0.05)] * 2, 40, 10, rank=2)
    ids = pd.Index([f"s{row}" for row in range(40)], name="id")
    frames = [pd.DataFrame(v, ids).add_prefix(p) for v, p in zip(data.observed, "gp", strict=True)]
    frames[1]["age"] = np.arange(40) / 3
    files = {name: f.to_csv().encode() for name, f in zip(("a.csv", "b.csv"), frames, strict=True)}
    lab.open("multiview?n_samples=20&n_features=10")
    upload(lab, files)
    assert lab.root.locator(".notice").count() == 1 and "matched by" in lab.notice("1 note")
    lab.review("v")
    lab.root.get_by_role("option").filter(has_text="· in a").first.click()
    (cell,) = lab.evaluate("app.review.current.about")
    lab.review("r", "v")
    lab.set("ignore", "age")
    lab.set("max_rank", 5)

    lab.page.reload()
    lab.notice("upload yours again")
    for name in reversed(files):
        upload(lab, {name: files[name]})
    assert lab.evaluate("[app.state.values.ignore, app.state.values.max_rank]") == ["age", 5]
    results = zipfile.ZipFile(io.BytesIO(lab.download("Repaired tables")))
    repaired = pd.read_csv(results.open("a_repaired.csv"), index_col="id")
    assert repaired.loc[cell["sample"], cell["column"]] == pytest.approx(cell["value"])

    lab.review("v", "s")
    left, right, bottom, top = panels(2)[0]
    lab.drag_plot("maps", (left + 0.002, top - 0.1), (left + 0.02 * (right - left), bottom + 0.1))
    lab.root.get_by_text("Selected: 1 sample").wait_for()
    entries = lab.review("w")
    assert lab.root.locator(".reviewer").inner_text() == f"Review {len(entries)}"
    assert lab.root.locator(".tally").inner_text() == (
        f"{len(entries) - 2} to review · 1 wrong · 1 right"
    )
