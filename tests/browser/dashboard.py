"""What the example app and the example notebook both show."""

# The points of each plot_fit's "Flagged", and the length of each plot_elbo's curve.
DRAWN = """() => {
  const plots = Bokeh.index.all_views().filter(({model}) => model.renderers && model.x_range)
  const sources = plots.flatMap(({model}) => model.renderers.map((each) => each.data_source))
  const data = [...sources].map((source) => source?.data ?? {})
  const flags = data.filter((each) => each.inlier_probability?.[0] < 0.5)
  return {
    flagged: flags.map((each) => [...each.level].map(Math.round)),
    elbo: data.filter((each) => each.ELBO).map((each) => each.ELBO.length),
  }
}"""


def check_dashboard(lab, copies):
    """The plots hold the three planted spikes, until a plain GP takes them for noise."""
    page = lab.page
    page.get_by_text("3 readings flagged; noise 0.").wait_for()
    page.wait_for_function(f"({DRAWN})().flagged.length == {copies}")
    drawn = page.evaluate(DRAWN)
    assert drawn["flagged"] == [[3, -2, 3]] * copies and drawn["elbo"][0] > 1
    assert len(lab.finish().source("points")["x"]) == 200
    with lab.new_run():
        page.locator("select.bk-input").first.select_option(label="Gaussian (VFE)")
    page.get_by_text("0 readings flagged; noise 0.").wait_for()
    page.wait_for_function(f"({DRAWN})().flagged.length == {copies - 1}")
