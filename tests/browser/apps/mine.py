import panel as pn

from inlier_explorer import RegressionExplorer

bare = RegressionExplorer(n_inliers=20, controls=False, plots=["fit"], height=400)
whole = RegressionExplorer(n_inliers=30)
summary = pn.bind(
    lambda gp: f"{len(gp.inlier_probability_)} points" if gp else "busy", bare.param.fitted
)
pn.Column(
    pn.Row(bare, whole, sizing_mode="stretch_width"),
    pn.pane.Str(summary),
    pn.Param(bare.settings, parameters=["n_inliers", "clicks"]),
    pn.Param(whole.settings, visible=False),
    sizing_mode="stretch_width",
).servable()
