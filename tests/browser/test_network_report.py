import numpy as np
import pandas as pd

from inlier_explorer.cli import main

ODD_NAME = "</script><b>$$x$$"
FAILED = """(holder) => {
  const [view] = Object.values(Bokeh.index).filter((view) => holder.contains(view.el))
  return view && {...view.model.document.get_model_by_name("Fail").data_source.data}
}"""


def test_the_report_draws_the_sensor_in_need_of_a_visit_first(new_lab, tmp_path):
    rng, hours = np.random.default_rng(0), pd.date_range("2024-01-01", periods=200, freq="h")
    values = rng.normal(size=(200, 1)).cumsum(axis=0) + rng.normal(0, 0.1, (200, 5))
    values[-30:, 3] += 5
    frame = pd.DataFrame(values, hours.rename("time"), [*"abc", ODD_NAME, "e"])
    frame.to_csv(tmp_path / "in.csv")
    assert main(["network", str(tmp_path / "in.csv"), "--out", str(tmp_path)]) == 0

    page = new_lab("").page
    page.goto((tmp_path / "report.html").as_uri())
    first = page.locator("section").first
    assert first.locator("h2").inner_text() == ODD_NAME and "Needs a visit" in first.inner_text()

    def failed(holder, column):
        drawn = page.wait_for_function(FAILED, arg=holder.element_handle())
        return drawn.evaluate("(data, column) => [...data[column]]", column)

    assert failed(page.locator(".plot").first, "y") == [0]
    assert np.allclose(failed(first, "reading"), values[-30:, 3])
    assert np.allclose(failed(first, "gap"), 5, atol=0.6)
