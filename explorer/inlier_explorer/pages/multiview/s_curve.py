"""The idea in one picture: a 3-D S-curve, recovered from three noisy 2-D projections."""

from functools import lru_cache
from typing import Any

import numpy as np
from bokeh.models import DataRange1d, LinearColorMapper
from bokeh.palettes import Turbo256
from bokeh.transform import transform

from inlier_data.views import Noise, corrupt
from inlier_explorer.papers.noise_models import estimator, truncated_svd
from inlier_explorer.plots import noise, style
from inlier_explorer.protocol.events import Key, Plot
from inlier_solvers.metrics import rrse

POINTS = 600
NOISES = {
    "Gaussian noise": Noise("gaussian", 0.12),
    "sparse outliers": Noise("sparse", 0.03, ratio=0.12, amplitude=3),
    "a mixture": Noise("mixture", 0.03, ratio=0.15, amplitude=0.8),
}
CAMERAS = ((75, 25), (-25, 20), (30, -45))  # azimuth and elevation, in degrees
_EYE = (12, 12)
_PITCH, _REACH = 5.3, 2.5  # of the panels
_COLORS = Turbo256[20:240]


def plot() -> Plot:
    figure = style.blank_figure("", "", match_aspect=True, x_range=DataRange1d(range_padding=0.02))
    figure.axis.visible = figure.grid.visible = False
    figure.rect(_PITCH * np.arange(6), 0, 2 * _REACH, 2 * _REACH, color=style.GREY, alpha=0.1)
    figure.scatter(0, -_REACH - 1.5, alpha=0)  # room for the labels, which ranges do not count
    colors = transform("along", LinearColorMapper(_COLORS, low=0, high=1))
    points = style.source("s_points", "x", "y", "along")
    figure.scatter("x", "y", source=points, size=3, fill_color=colors, line_color=None)
    noise.write(figure, "s_labels", text_align="center", text_baseline="top", y_offset=4)
    return Plot(
        "s_curve",
        "The idea in three dimensions: three cameras, one shape",
        figure,
        12,
        6,
        "Each camera gives two numbers per point, and three would do. The spare numbers let a "
        "model that knows each camera's noise tell which reading to doubt. Both fits may use "
        "rank 3. This example follows only the noise model and the seed.",
        [Key("position along the S", _COLORS[::36])],
    )


def _camera(azimuth: float, elevation: float) -> np.ndarray:
    """(3, 2): the picture's right and up, in space."""
    a, e = np.radians([azimuth, elevation])
    right = [np.cos(a), np.sin(a), 0]
    return np.transpose([right, [-np.sin(e) * np.sin(a), np.sin(e) * np.cos(a), np.cos(e)]])


@lru_cache(maxsize=16)
def recover(noise_model: str, seed: int) -> tuple[dict[str, Any], dict[str, float]]:
    """The picture's updates, and the errors of the two recoveries."""
    rng = np.random.default_rng(seed)
    along = rng.random(POINTS)
    angle = 3 * np.pi * (along - 0.5)
    depth = rng.uniform(-0.7, 0.7, POINTS)
    shape = np.column_stack([np.sin(angle), depth, np.sign(angle) * (np.cos(angle) - 1)])
    cameras = [_camera(*angles) for angles in CAMERAS]
    views = [
        corrupt(shape @ camera, kind, rng).observed
        for camera, kind in zip(cameras, NOISES.values(), strict=True)
    ]
    model = estimator(noise_model, max_rank=3).set_params(max_iter=40)
    for _ in model.iterate(views):
        pass
    back = np.linalg.pinv(np.hstack(cameras))  # only to draw the recovered views in space
    by_svd, by_model = (
        np.hstack(fitted) @ back for fitted in (truncated_svd(views, 3), model.reconstruction_)
    )
    errors = {"s_curve_svd_rrse": rrse(by_svd, shape), "s_curve_rrse": rrse(by_model, shape)}
    eye = _camera(*_EYE)
    panels = {
        "The hidden shape": shape @ eye,
        **{f"View {v + 1}\n{name}": views[v] for v, name in enumerate(NOISES)},
        f"Truncated SVD\nRRSE {errors['s_curve_svd_rrse']:.2g}": by_svd @ eye,
        f"This model\nRRSE {errors['s_curve_rrse']:.2g}": by_model @ eye,
    }
    centres = _PITCH * np.arange(len(panels))
    x, y = np.clip(np.vstack(list(panels.values())), -_REACH, _REACH).T
    return {
        "s_points": {"x": x + centres.repeat(POINTS), "y": y, "along": np.tile(along, 6)},
        "s_labels": {"x": centres, "y": np.full(6, -_REACH), "text": list(panels)},
    }, errors
