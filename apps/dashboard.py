"""A dashboard of your own, from Inlier Lab's parts. Run: panel serve apps/dashboard.py"""

import numpy as np
import pandas as pd
import panel as pn

from inlier_explorer import RegressionExplorer, plot_elbo, plot_fit

pn.extension(sizing_mode="stretch_width")

# Replace these three lines with: frame = pd.read_csv("mine.csv", parse_dates=["time"])
level = np.sin(np.arange(200) / 15) + np.random.default_rng(0).normal(0, 0.1, 200)
level[[30, 110, 160]] += [2, -3, 4]
frame = pd.DataFrame({"time": pd.date_range("2025-05-01", periods=200, freq="h"), "level": level})

page = RegressionExplorer(frame, x="time", y="level", controls=False, plots=["fit"], height=380)


def results(gp, error):
    if error:
        return pn.pane.Str(error)
    if gp is None:
        return pn.pane.Markdown("Fitting…")
    fit = plot_fit(gp, frame["time"], frame["level"], responsive=True)
    return pn.Column(
        f"### {len(fit.Scatter.Flagged)} readings flagged; noise {gp.noise_std_:.2f}",
        pn.Row(fit.opts(height=280), plot_elbo(gp).opts(width=320, height=280)),
    )


widgets = pn.Param(page.settings, parameters=["likelihood", "kernel"], name="Model", max_width=240)
below = pn.bind(results, page.param.fitted, page.param.error)
pn.Row(widgets, pn.Column(page, below)).servable(title="Dashboard")
