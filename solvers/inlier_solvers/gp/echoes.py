"""Fills a long gap in a seasonal series from the periods around it.

A long record cannot afford regressors for a season that changes from week to week. The Matérn
process takes up that change, but forgets it within hours, so a winter's gap would get the year's
average day. So what the regressors leave is smoothed along each phase of the period, as in STL's
cycle-subseries (Cleveland et al. 1990), and becomes the mean of the process in gaps.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from inlier_solvers import chains
from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends import Curve, Marginals
from inlier_solvers.gp.backends.state_space import StateSpace, StateSpaceCurve, Timeline
from inlier_solvers.gp.kernels import Kernel

_MOST_PHASES = 336
_MEMORIES = 2.0 ** np.arange(7)  # in periods
_SIGNAL_RATIOS = 10.0 ** np.arange(-1.5, 1.1, 0.5)  # of what recurs to what does not, in variance
_TUNING_CELLS = 4000
_PHASES_APART = 1e9  # periods; each phase's readings are laid this far from the next one's


class Subseries:
    """An autoregression from one period to the next at each phase, all with the same kernel.

    `others` is what it expects of each of the `values` from the other periods.
    """

    def __init__(self, times: Array, values: Array, period: float, usual_gap: float) -> None:
        self._phases = int(np.clip(round(period / usual_gap), 1, _MOST_PHASES))
        self._first, self._step = times[0], period / self._phases
        cells = np.rint((times - self._first) / self._step)
        places, cell_of = np.unique(self._place(cells), return_inverse=True)
        means = (np.bincount(cell_of, values) / np.bincount(cell_of))[:, None]
        every = min(len(places) // _TUNING_CELLS + 1, self._phases)
        some = np.rint(places / _PHASES_APART) % every == np.rint(places[0] / _PHASES_APART) % every
        prior = StateSpace(_likeliest_kernel(places[some], means[some]), Timeline(places))
        posterior = prior.condition(means, np.ones(len(places)))
        self._curve, self.others = posterior.curve, posterior.leave_one_out().mean[cell_of, 0]

    def __call__(self, times: Array) -> Array:
        before, share = np.divmod((times - self._first) / self._step, 1)
        places = self._place(np.append(before, before + 1))
        first, second = self._curve.predict(places[:, None]).mean.reshape(2, -1)
        return first + share * (second - first)

    def _place(self, cells: Array) -> Array:
        cycle, phase = np.divmod(cells, self._phases)
        return phase * _PHASES_APART + cycle


def _likeliest_kernel(places: Array, values: Array) -> Kernel:
    """The noise has unit variance, and the common scale of both is profiled out."""
    timeline, weights = Timeline(places), np.ones(len(places))

    def cost(kernel: Kernel) -> float:
        prior = StateSpace(kernel, timeline)
        whitened, occam = chains.whiten(prior.steps, prior.gains, weights, values)
        return occam + len(places) * float(np.log(np.vdot(whitened, whitened) + 1e-300))

    options = product(_SIGNAL_RATIOS, _MEMORIES[:, None])
    return min((Kernel("matern12", *option) for option in options), key=cost)


class Echo:
    """A seasonal curve's mean again, with the subseries beside the process. They also stand in for
    the quicker terms of the level's drift, which would ring across a gap.
    """

    def __init__(self, curve: StateSpaceCurve) -> None:
        backend, is_read = curve.backend, curve.weights > 0
        assert backend.seasons is not None
        self._backend, self._seasons = backend, backend.seasons
        self._coefficients = curve.coefficients * self._seasons.sizes
        self._coefficients[self._seasons.quick_drift] = 0
        times = backend.times[is_read]
        left = curve.Y[is_read, 0] - self._steady(times)
        on_clock = self._seasons.on_its_clock(times)
        self._subseries = []
        for period in sorted(self._seasons.periods, reverse=True):
            usual = 6 * np.median(np.abs(left))  # a storm does not come back a day later
            one = Subseries(on_clock, left.clip(-usual, usual), period, backend.timeline.usual_gap)
            self._subseries.append(one)
            left = left - one.others
        rest = np.zeros_like(curve.Y)
        rest[is_read, 0] = left
        process = replace(backend, seasons=None, centres=np.zeros(1))
        self._rest = process.condition(rest, curve.weights).curve

    def __call__(self, times: Array) -> Array:
        echoed = sum(one(self._seasons.on_its_clock(times)) for one in self._subseries)
        return self._steady(times) + echoed + self._rest.predict(times[:, None]).mean[:, 0]

    def _steady(self, times: Array) -> Array:
        centres = self._backend.centres_at(times)
        return self._seasons.regressors(times) @ self._coefficients + centres


@dataclass
class EchoingCurve(StateSpaceCurve):
    """A seasonal curve whose mean moves towards its echo, in gaps alone. It keeps its band."""

    def predict(self, X: Array) -> Marginals:
        mean, variance = super().predict(X)
        return Marginals(mean + self._correction(X)[:, None], variance)

    def season(self, X: Array) -> Array:
        return super().season(X) + self._correction(X)

    def sample(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        return super().sample(X, count, rng) + self._correction(X)[:, None]

    def _correction(self, X: Array) -> Array:
        """It fades in from two readings into a gap, over an eighth of the period."""
        read = np.concatenate([[-np.inf], self.backend.times[self.weights > 0], [np.inf]])
        times, after = X[:, 0], np.searchsorted(read, X[:, 0])
        depth = np.minimum(read[after] - times, times - read[after - 1])
        fade = (8 * (depth - 2 * self.backend.timeline.usual_gap) / self._period).clip(0, 1)
        correction = np.zeros(len(X))
        if (inside := fade > 0).any() and self._worth:
            correction[inside] = self._echo(times[inside]) - super().predict(X).mean[inside, 0]
            correction *= fade * self._worth
        return correction

    @property
    def _period(self) -> float:
        assert self.backend.seasons is not None
        return min(self.backend.seasons.periods)

    @cached_property
    def _echo(self) -> Echo:
        return Echo(self)

    @cached_property
    def _worth(self) -> float:
        """The share of the echo that best fills gaps of two periods, cut into the readings."""
        times = self.backend.times
        is_cut = ((times - times[0]) // (2 * self._period) % 4 == 1) & (self.weights > 0)
        weights = self.weights * ~is_cut
        if not (is_cut.any() and weights.any()):
            return 0.0
        fit = replace(self.backend).condition(self.Y, weights).curve
        plain = fit.marginals.mean[is_cut, 0]
        missed, change = self.Y[is_cut, 0] - plain, Echo(fit)(times[is_cut]) - plain
        return min((0.0, 0.25, 0.5, 0.75, 1.0), key=lambda one: np.abs(missed - one * change).sum())


def with_echoes(curve: Curve) -> Curve:
    """Only if it has a season whose regressors cannot drift within a few periods."""
    if not isinstance(curve, StateSpaceCurve) or (seasons := curve.backend.seasons) is None:
        return curve
    if np.ptp(seasons.span) / min(seasons.periods, default=np.inf) <= 4 * (seasons.drift_terms + 1):
        return curve
    return EchoingCurve(curve.backend, curve.Y, curve.weights, curve.coefficients, curve.marginals)
