import panel as pn

from inlier_explorer import RegressionExplorer

page = RegressionExplorer(n_inliers=20, height=600)


def summary(gp, error):
    return f"No result: {error}" if error else "Fitting…" if gp is None else gp.nois


pn.Column(pn.bind(summary, page.param.fitted, page.param.error), page).servable()
