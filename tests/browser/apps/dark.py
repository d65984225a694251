import numpy as np
import panel as pn

from inlier_explorer import RegressionExplorer, plot_fit
from inlier_solvers import RobustGP

x = np.linspace(0, 6, 30)
y = np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 30)
fit = plot_fit(RobustGP().fit(x[:, None], y), x, y)
pn.template.BootstrapTemplate(main=[RegressionExplorer(n_inliers=20, height=500), fit]).servable()
