"""One run of /network, from settings to frames, and its refit with the user's verdicts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

from inlier_data.samples import CREDITS
from inlier_data.tables import Table
from inlier_explorer.pages.network import beliefs, drawing, scene, scores
from inlier_explorer.pages.network.beliefs import Belief
from inlier_explorer.pages.network.dataset import GEOGRAPHIC, Dataset, Problem, make_problem
from inlier_explorer.pages.network.review import NetworkReview
from inlier_explorer.pages.network.settings import ALONE, NETWORK, NO_TIME, VLINDER, NetworkSettings
from inlier_explorer.pages.tables import notices
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.player.settings import OWN
from inlier_explorer.protocol.events import Draw, Event, Facts, Frame, Keep, Notice, Progress, Scene
from inlier_explorer.protocol.pacing import in_background, quietly
from inlier_explorer.tables.network import Network
from inlier_explorer.tables.network_results import NetworkFit
from inlier_explorer.tables.verdicts import Verdicts
from inlier_solvers.multiview.estimator import MultiViewSubspace
from inlier_solvers.network.estimator import SensorNetwork

KEPT_CELLS = 25_000  # up to here, every frame is kept for every sensor; past it, only the answer
_EXPECTED = {
    NETWORK: "A sensor is expected to read what the other sensors say of it.",
    ALONE: "A sensor is expected to follow its own curve.",
    NO_TIME: "A sensor is expected to read what that moment's factors give.",
}
_ARGUMENT = re.compile(r"^(scale|period|max_gap)=.+?(?= must| is| needs)")


class Answer(NamedTuple):
    model: Any
    belief: Belief
    fit: NetworkFit | None  # of a `SensorNetwork` only
    sensor: int  # the one that is shown until the user chooses
    frame: int


def run(settings: NetworkSettings, table: Table | None) -> Iterator[Event]:
    problem = make_problem(settings, table)
    data, network = problem.data, problem.network
    model, steps = _started(settings, network)
    spoiled = [one.sensor for one in data.injections if one.kind != "storm"]
    shown = spoiled[-1 if settings.drags else 0] if spoiled else 0
    film = Film(data, follows_the_worst=not spoiled and data.truth is None, sensor=shown)
    credit = _EXPECTED[settings.model] + f" Data: {CREDITS['vlinder']}" * (
        settings.source == VLINDER
    )
    yield Scene(scene.build, (_layout(settings, problem),), frames_per_second=2.5, credit=credit)
    if settings.source == OWN:
        yield from notices(problem.tables.notes)
    yield Draw(drawing.Painter(data).fixed())
    yield Keep("data", data)
    yield film.frame(Belief.blank("The readings", data.values.shape))
    for step in steps:
        if isinstance(step, Progress):
            yield step
            continue
        if data.values.size <= KEPT_CELLS:
            yield Keep(f"frame {film.count}", step)
        yield film.frame(belief := step)

    fit = NetworkFit.of(model, network.frames()) if settings.model == NETWORK else None
    belief = replace(belief, caption="The answer")
    frame = film.frame(belief, fit, is_answer=True)
    yield Keep("answer", Answer(model, belief, fit, film.sensor, film.count - 1))
    yield frame
    if fit:
        review = NetworkReview(problem.tables, network, problem.identity)
        yield from (Notice(finding, warning=True) for finding in fit.warnings)
        yield Keep(SUBJECT, review)
        yield review.flags(fit, belief, Verdicts())
    yield Facts(scores.facts(data, belief))


def refit(first: Outcome, verdicts: Verdicts) -> Iterator[Event]:
    """From the start, as the command does with `--verdicts`."""
    review, data, answer = map(first.kept, (SUBJECT, "data", "answer"))
    network, model = review.network, answer.model
    snapshots = model.iterate(network.frames(), network.verdicts(verdicts), network.censored())
    belief = Belief.of_network(
        (yield from in_background(snapshots, "Refitting")), "With your verdicts"
    )
    fit, film = NetworkFit.of(model, network.frames()), Film(data, False, answer.sensor)
    yield from (Notice(finding, warning=True) for finding in fit.warnings)
    yield replace(film.frame(belief, fit, is_answer=True), trace={})
    yield Keep("answer", Answer(model, belief, fit, answer.sensor, answer.frame + 1))
    yield review.flags(fit, belief, verdicts)


def model_arguments(settings: NetworkSettings, network: Network) -> dict[str, Any]:
    """Those of `SensorNetwork` that are not at their default."""

    def length(number: float, unit: str) -> Any:
        return timedelta(**{unit: min(number, 50_000)}) if network.time.is_date else number

    given: dict[str, Any] = {} if settings.scale == "auto" else {"scale": settings.scale}
    if settings.period is not None:
        given["period"] = length(settings.period, "days") if settings.period else None
    if settings.max_gap is not None:
        given["max_gap"] = length(settings.max_gap, "hours")
    if (ends := (settings.lowest, settings.highest)) != (None, None):
        given["valid_range"] = ends
        if None not in ends and ends[0] >= ends[1]:
            raise ValueError("“Lowest valid” must be below “Highest valid”.")
    return given


def _started(
    settings: NetworkSettings, network: Network
) -> tuple[Any, Iterator[Belief | Progress]]:
    """The model, and the steps that fit it. The network's findings come with its answer, and a
    rival's speak of other pages' controls.
    """
    if settings.model == ALONE:
        each: dict[str, Any] = {}
        return each, beliefs.each_alone(network, each)
    if settings.model == NO_TIME:
        subspace = MultiViewSubspace()
        return subspace, quietly(beliefs.without_time(network, subspace))
    model = SensorNetwork(**model_arguments(settings, network))
    with _in_labels():
        snapshots = model.iterate(network.frames(), censored=network.censored())
    return model, quietly(map(Belief.of_network, snapshots))


@contextmanager
def _in_labels() -> Iterator[None]:
    def label(argument: re.Match[str]) -> str:
        return f"“{NetworkSettings.param[argument[1]].label}”"

    try:
        yield
    except ValueError as error:
        raise ValueError(_ARGUMENT.sub(label, str(error))) from None


def _layout(settings: NetworkSettings, problem: Problem) -> scene.Layout:
    data, time, aspect = problem.data, problem.network.time, 1.0
    if data.places is not None and data.place_labels == GEOGRAPHIC:
        aspect = max(float(np.cos(np.radians(data.places[:, 1].mean()))), 0.05)
    return scene.Layout(
        data.names,
        time.name,
        time.is_date,
        is_own=settings.source == OWN,
        has_truth=data.truth is not None,
        place_labels=data.place_labels,
        aspect=aspect,
        in_utc=time.is_date and time.utc_offsets is not None,
    )


@dataclass
class Film:
    """Beliefs as frames. They show a sensor that was spoiled, or else the worst."""

    data: Dataset
    follows_the_worst: bool
    sensor: int = 0
    count: int = 0

    def frame(
        self, belief: Belief, fit: NetworkFit | None = None, is_answer: bool = False
    ) -> Frame:
        data = self.data
        listed = scores.by_need(data, fit) if fit else scores.by_flags(data, belief)
        if self.follows_the_worst and (is_answer or self.count == 1):
            self.sensor = listed.scrubs[0]
        updates = {
            **drawing.Painter(data).everything(belief, self.sensor),
            **drawing.leanings(data, belief),
            **({} if is_answer else drawing.NO_PINNED_CURVE),
            "visits": listed,
        }
        known = scores.facts(data, belief)
        self.count += 1
        if np.isnan(belief.elbo):
            return Frame(belief.caption, updates)
        shares = {name: 100 * known.get(name, np.nan) for name in ("found", "right")}
        trace = {"iteration": self.count - 1 - is_answer, "elbo": belief.elbo, **shares}
        return Frame(belief.caption, updates, trace, scores.stats(data, belief, known))
