"""What speaks for an episode being a fault: its size, and how it begins and ends."""

from math import hypot, log
from typing import NamedTuple

import numpy as np

from inlier_solvers.chains.episodes import DRIFT, ERRATIC, GAIN, OFFSET, Residual
from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.network.residual import GAIN_DOUBT, Episode, Sensor
from inlier_solvers.network.wander import Wander, robust_line

FEWEST = 5  # readings, to take a scale from
LONG = 0.03  # of the record; a longer episode could set the scale that it is judged by
_LEAST_WANDER = 0.04  # spreads
_SHORTEST_SHAPE = 16  # readings
_ROUGHEST = 3.0  # the most that erratic steps multiply a size
_FAR = 4.0  # spreads; a sensor this far outside its range needs no third witness
_CHOSEN = 2.0  # an edge is put at a large step, so its noise is this many times the usual
_ABRUPT = 0.8  # the share of faults' edges that are jumps
_BRIEF, _RAREST_JUMP = 3.0, 0.06  # the same for natural episodes is 3 / length, and at least this


class Surprise(NamedTuple):
    size: float  # in standard deviations
    edges: float  # the log Bayes factor for a fault
    is_own: bool  # and not as likely the fault of the sensor's only witness


class Yardstick:
    """With a `leniency` under 1, the sensor is taken to wander that much less, as a start needs."""

    def __init__(
        self,
        sensor: Sensor,
        model: Residual,
        found: list[Episode],
        bias: Array,
        freedom: float,
        leniency: float,
    ) -> None:
        self._sensor, self._leniency, self._is_usual = sensor, leniency, sensor.is_usual
        self._wander = Wander(sensor.residual[self._is_usual], sensor.expected[self._is_usual])
        self._step_deviations = np.sqrt(model.added[1:] + model.noise[1:] + model.noise[:-1])
        self._misfit = (
            freedom / max(freedom - 2, 1)
        ) ** 0.5  # heavy tails speak against a linear fit
        self._path_bias, self._agrees = bias, np.ones(len(sensor.times), dtype=bool)
        for episode in found:
            self._agrees[episode.span] = False
        extreme = GAIN_DOUBT * sensor.neighbours.level
        self.unsure: Array = sensor.doubt + np.square(extreme) + _LEAST_WANDER**2

    def __call__(self, episode: Episode) -> Surprise:
        wander = self._wander_outside(episode)
        if wander is None:
            return Surprise(0.0, 0.0, False)
        sensor, span, bias = self._sensor, episode.span, self.bias(episode)
        residual, expected, unsure = sensor.residual[span], sensor.expected[span], self.unsure[span]
        height = float(np.sort(np.abs(residual))[int(0.6 * episode.length)])
        least = min(unsure.mean(), np.sort(unsure)[int(0.8 * episode.length)]) ** 0.5
        floor = hypot(least, self._leniency * self._slow_doubt(episode, wander))

        # Each measure of its size, with how far the sensor usually wanders by that measure.
        pairs = [(residual.mean(), wander.of_mean(episode.length)), (height, wander.of_mean(1))]
        if episode.kind == OFFSET:
            pairs.append((bias.mean(), wander.of_mean(episode.length)))
        if episode.kind == DRIFT and (third := episode.length // 3):
            pairs.append((residual[-third:].mean(), wander.of_mean(third)))
            pairs.append((bias[-1], wander.of_mean(1)))
        if episode.kind == GAIN and episode.length >= _SHORTEST_SHAPE:
            reach = expected.std() + 1e-9
            swing = np.cov(residual, expected)[0, 1] / reach
            pairs.append((swing, wander.of_gain(episode.length) * reach))
        size = max(
            min(abs(one), 2 * height) / hypot(self._leniency * usual, floor) for one, usual in pairs
        )
        if episode.kind == ERRATIC and episode.length >= _SHORTEST_SHAPE:  # it jumps throughout
            steps = np.diff(residual) / self._step_deviations[episode.start : episode.stop - 1]
            size *= float(np.clip(np.median(np.abs(steps)) / 0.6745, 1, _ROUGHEST))
        outlying = min(height, float(np.median(np.abs(residual + expected)))) / hypot(1, floor)

        edges, own_jumps = self._edges(episode, bias, wander.of_mean(1))
        is_outvoted = sensor.neighbours.is_majority[span].mean() > 0.5
        is_own = is_outvoted or own_jumps > 0.5 or outlying > _FAR
        return Surprise(max(size, outlying), edges, bool(is_own))

    def _usual_outside(self, episode: Episode) -> Mask:
        others = self._is_usual.copy()
        others[episode.span] = False
        return others

    def _wander_outside(self, episode: Episode) -> Wander | None:
        """None if too little is left to tell it."""
        if episode.length <= LONG * len(self._is_usual):
            return self._wander
        others, inside = self._usual_outside(episode), self._is_usual[episode.span].sum()
        if others.sum() < max(inside / 2, episode.length / 8, FEWEST):
            return None
        return Wander(self._sensor.residual[others], self._sensor.expected[others])

    def _slow_doubt(self, episode: Episode, wander: Wander) -> float:
        """Loadings change with the seasons, and fit a stretch worse if it was left out of them."""
        share = episode.length / len(self._is_usual)
        if share <= LONG / 3:
            return 0.0
        noise = wander.of_mean(episode.length) ** 2 * min(share, 1 / 6)
        unseen = self._sensor.weather.doubt(episode.span, self._usual_outside(episode), noise)
        return hypot(wander.by_seasons(episode.length), self._misfit * unseen)

    def bias(self, episode: Episode) -> Array:
        """At each of its readings."""
        sensor, span = self._sensor, episode.span
        residual, stretch = sensor.residual[span], sensor.stretch[span]
        if episode.kind == ERRATIC:
            return np.clip(residual, -np.abs(residual).mean(), np.abs(residual).mean())
        if episode.kind == OFFSET:  # its jumps tell it, even if the loadings took some of its level
            return self._path_bias[span]
        shape = sensor.times if episode.kind == DRIFT else sensor.unwarped
        return robust_line(shape[span], residual / stretch)[0] * stretch

    def _edges(self, episode: Episode, biases: Array, usual: float) -> tuple[float, float]:
        """The log Bayes factor; and the expected jumps of this sensor, less those of the others.

        The step at an edge is either an ordinary one, or a jump by the bias, as after a repair.
        Most faults jump. Few natural episodes do, unless they are brief, and fewer still by far.
        """
        (start, stop, kind, _), sensor = episode, self._sensor
        brief, evidence, own_jumps = _BRIEF / episode.length, 0.0, 0.0
        for inside, outside in [(stop - 1, stop), (start, start - 1)][: 1 if kind == DRIFT else 2]:
            if not 0 <= outside < len(sensor.times):
                continue
            beyond = sensor.residual[outside] * np.sign(sensor.residual[inside])
            if abs(sensor.residual[inside]) < max(beyond, -beyond / 2):
                continue  # any jump is that of the other side
            step, bias = sensor.residual[inside] - sensor.residual[outside], biases[inside - start]
            noise = _CHOSEN * self._step_deviations[min(inside, outside)]
            follows = _density(step, noise)
            jumps = _density(step - bias, hypot(noise, min(usual, abs(bias) / 2)))
            far = bias / (3 * hypot(noise, _LEAST_WANDER))
            natural = min(brief**2 + max(brief, _RAREST_JUMP) / (1 + far**2), _ABRUPT)
            odds = log(
                (_ABRUPT * jumps + (1 - _ABRUPT) * follows)
                / (natural * jumps + (1 - natural) * follows)
            )
            # The beam may cut one fault in pieces, so no jump is due between two episodes.
            evidence += odds if self._agrees[outside] else max(odds, 0)
            is_own = abs(sensor.expected[inside] - sensor.expected[outside]) < abs(step) / 2
            own_jumps += (1 if is_own else -1) * jumps / (jumps + follows / _RAREST_JUMP)
        return evidence, own_jumps


def _density(value: float, scale: float) -> float:
    """Student's t, with 4 degrees of freedom."""
    return float(0.375 / scale * (1 + (value / scale) ** 2 / 4) ** -2.5)
