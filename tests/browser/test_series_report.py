import numpy as np
import pandas as pd

from inlier_explorer.cli import main

ODD_NAME = "</script><b>$$x$$"
FLAGS = """(section) => {
  const [plot] = Object.values(Bokeh.index).filter((view) => section.contains(view.el))
  return plot && [...plot.model.renderers[3].data_source.data.level].map(Math.round)
}"""


def test_the_report_draws_the_series_near_the_window_and_the_worst_first(new_lab, tmp_path):
    names = [*"abcdef", ODD_NAME, "dead"]
    level = np.sin(np.arange(40) / 6) + np.random.default_rng(0).uniform(-0.05, 0.05, (8, 40))
    level[6, [5, 15, 25]], level[5, 9], level[7] = (7, 8, -9999), 6, np.nan
    days = np.tile(pd.date_range("2024-01-01", periods=40), 8)
    frame = pd.DataFrame({"site": np.repeat(names, 40), "day": days, "level": level.ravel()})
    frame.to_csv(tmp_path / "in.csv", index=False)
    words = ["--x", "day", "--y", "level", "--by", "site", "--report", str(tmp_path / "r.html")]
    assert main(["fit", str(tmp_path / "in.csv"), *words]) == 0

    page = new_lab("").page
    page.goto((tmp_path / "r.html").as_uri())
    sections = page.locator("section")

    def flags(index):
        return page.wait_for_function(FLAGS, arg=sections.nth(index).element_handle()).json_value()

    assert page.locator("h2").all_inner_texts()[:3] == ["site dead", f"site {ODD_NAME}", "site f"]
    assert "Could not be fitted" in sections.first.inner_text()
    assert (flags(1), flags(2)) == ([7, 8, -9999], [6])
    sections.nth(2).get_by_text("Events", exact=True).click()
    assert "spike\t2024-01-10" in sections.nth(2).inner_text()
    assert not sections.last.locator("canvas").count()

    page.locator("nav a").last.click()
    assert flags(7) == []
    sections.nth(1).locator("canvas").first.wait_for(state="detached")
    page.get_by_label("Find a series").press_sequentially("SCRIPT")
    assert flags(1) == [7, 8, -9999] and page.locator("section:visible").count() == 1
