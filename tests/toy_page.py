"""Pages for testing the player. They have a module of their own, which workers can import."""

import os
import time
import warnings
from pathlib import Path

import numpy as np
import param

from inlier_explorer.pages import choices
from inlier_explorer.pages.flags.readings import ReadingReview, series_problem
from inlier_explorer.player.explorer import Explorer
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.player.settings import Group, Pinned, Settings
from inlier_explorer.plots import style
from inlier_explorer.plots.curve import Window, curve_figure
from inlier_explorer.plots.pinned import add_pinned_layers, compare_curves
from inlier_explorer.protocol.events import Draw, Facts, Frame, Keep, Plot, Scene
from inlier_solvers import RobustGP


class ToySettings(Settings):
    does = param.String("finish")
    file = param.String()


def run(settings, own):
    yield Keep("pid", os.getpid())
    yield Frame("first", {})
    while settings.does == "go on":
        with Path(settings.file).open("a") as heartbeat:
            heartbeat.write(".")
        time.sleep(0.01)
        yield Keep("nothing", None)
    if settings.does == "refuse":
        warnings.warn("Take care.", stacklevel=1)
        yield Keep("nothing", None)
        raise ValueError("Not this.")
    if settings.does == "die":
        os._exit(1)
    yield Frame("last", {})


START, HOUR = 1_700_006_400, 3600  # 15 November 2023
FAR, SPIKE, FAULT = 50, 220, range(140, 152)


class SeriesSettings(Settings):
    seed = choices.seed()
    likelihood = param.Selector(objects=choices.LIKELIHOODS, label="Likelihood", doc="The model.")
    pinned = Pinned("likelihood")
    groups = (Group("Settings", ("seed", "likelihood", "pinned")),)

    def series(self):
        rng, hours = np.random.default_rng(self.seed), np.arange(300.0)
        y = np.sin(hours / 30) + rng.normal(0, 0.05, 300)
        y[FAR], y[SPIKE] = 500, y[SPIKE] - 1
        y[FAULT] += rng.uniform(1.5, 3, len(FAULT))
        return START + HOUR * hours, y


def build_series():
    fit = curve_figure("time", "level", dates=True)
    add_pinned_layers(fit)
    return [Plot("fit", "The fit", fit, 12, 12, zoom=True)]


def window(x, y, zoom=None):
    x_range = (zoom[0] / 1000, zoom[1] / 1000) if zoom else (x.min(), x.max())
    y_range = tuple(style.span(np.quantile(y, (0.005, 0.995)), 0.2).values())
    return Window(x_range, y_range, x_unit=1000)


def answer(caption, snapshot, x, y):
    is_flagged = snapshot.inlier_probability < 0.5
    updates = {"curve": window(x, y).curve(snapshot.model), "points": {"p": 1.0 - is_flagged}}
    return Frame(caption, updates, stats={"flagged": str(is_flagged.sum())})


class SeriesExplorer(Explorer):
    """The least that offers a review of events, and a comparison."""

    route = "regression"
    settings_type = SeriesSettings
    plot_names = ("fit",)
    model_of = staticmethod(lambda outcome: outcome.awaited("gp"))

    @staticmethod
    def run(settings, own):
        x, y = settings.series()
        gp = RobustGP(settings.likelihood)
        yield Scene(build_series)
        yield Draw({**window(x, y).ranges(), "points": {"x": 1000 * x, "y": y}})
        *_, snapshot = gp.iterate(x[:, None], y)
        yield answer("The answer", snapshot, x, y)
        yield Keep("gp", gp)
        problem = series_problem(x, y, names=("time", "level"), dates=True)
        yield from ReadingReview(problem, plots=["fit"]).flags(gp)
        yield Facts({"flagged": np.sum(gp.inlier_probability_ < 0.5)})

    @staticmethod
    def refit(first, verdicts):
        review, gp = first.kept(SUBJECT), first.kept("gp")
        snapshot = yield from review.refit(gp, verdicts)
        yield answer("With your verdicts", snapshot, *first.settings.series())
        yield Keep("gp", gp)
        yield from review.flags(gp, verdicts)

    @staticmethod
    def compare(present, pinned, zoom):
        x, y = present.settings.series()
        return compare_curves(present.kept("gp"), pinned.kept("gp"), x, y, window(x, y, zoom))
