"""How far an episode lies from what its sensor usually does, in standard deviations."""

from math import hypot
from typing import NamedTuple

import numpy as np

from inlier_solvers.chains.episodes import DRIFT, ERRATIC, GAIN, Residual
from inlier_solvers.core.arrays import Array
from inlier_solvers.network.residual import GAIN_DOUBT, Episode, Sensor
from inlier_solvers.network.wander import Wander

FEWEST = 5  # readings, to take a scale from
LONG = 0.03  # of the record; a longer episode could set the scale that it is judged by
_LEAST_WANDER = 0.04  # spreads
_SHORTEST_SHAPE = 16  # readings
_ABRUPT = 1.75  # the most that a jump multiplies the surprise of a size


class Surprise(NamedTuple):
    by_size: float  # which blames this sensor only if two others outvote it
    by_itself: float  # its jumps in and out, or how far it leaves the sensor's own range


class Yardstick:
    """With a `leniency` under 1, the sensor is taken to wander that much less, as a start needs."""

    def __init__(self, sensor: Sensor, model: Residual, leniency: float) -> None:
        self._sensor, self._leniency, self._is_usual = sensor, leniency, sensor.is_usual
        self._wander = Wander(sensor.residual[self._is_usual], sensor.expected[self._is_usual])
        variance = model.added[1:] + model.noise[1:] + model.noise[:-1]
        self._steps = np.abs(np.diff(sensor.residual)) / np.sqrt(variance)
        extreme = GAIN_DOUBT * sensor.neighbours.level
        self.unsure: Array = sensor.doubt + np.square(extreme) + _LEAST_WANDER**2

    def __call__(self, episode: Episode) -> Surprise:
        wander = self._wander_outside(episode)
        if wander is None:
            return Surprise(0.0, 0.0)
        residual, expected = (
            self._sensor.residual[episode.span],
            self._sensor.expected[episode.span],
        )
        height = float(np.sort(np.abs(residual))[int(0.6 * episode.length)])
        least = float(self.unsure[episode.span].mean()) ** 0.5

        def size(floor: float) -> float:
            """Of its mean, its single readings, a drift's last third, or a gain's swing."""
            pairs = [
                (abs(residual.mean()), wander.of_mean(episode.length)),
                (height, wander.of_mean(1)),
            ]
            if episode.kind == DRIFT and (third := episode.length // 3):
                pairs.append((abs(residual[-third:].mean()), wander.of_mean(third)))
            if episode.kind == GAIN and episode.length >= _SHORTEST_SHAPE:
                reach = expected.std() + 1e-9
                swing = abs(np.cov(residual, expected)[0, 1]) / reach
                pairs.append((swing, wander.of_gain(episode.length) * reach))
            return max(
                min(one, 1.5 * height) / hypot(self._leniency * usual, floor)
                for one, usual in pairs
            )

        floor = hypot(least, self._leniency * self._slow_doubt(episode, wander))
        gradual, jumps = size(floor), self._jumps(episode)
        most = _ABRUPT ** (len(jumps) + self._is_undone(episode)) * size(least)
        abrupt = min(*jumps, height / least, most) if jumps else 0.0
        outlying = min(height, float(np.median(np.abs(residual + expected)))) / hypot(1, floor)
        if self._is_put_right(episode, height):
            gradual = float(np.clip(self._steps[episode.stop - 1], gradual, _ABRUPT * gradual))
        elif episode.kind == ERRATIC and episode.length >= _SHORTEST_SHAPE:  # it jumps throughout
            roughness = np.median(self._steps[episode.start : episode.stop - 1]) / 0.6745
            gradual *= float(np.clip(roughness, 1, _ABRUPT**2))
        return Surprise(gradual, max(abrupt, outlying))

    def _wander_outside(self, episode: Episode) -> Wander | None:
        """None if too little is left to tell it."""
        if episode.length <= LONG * len(self._is_usual):
            return self._wander
        others, inside = self._is_usual.copy(), self._is_usual[episode.span].sum()
        others[episode.span] = False
        if others.sum() < max(inside / 2, episode.length / 8, FEWEST):
            return None
        return Wander(self._sensor.residual[others], self._sensor.expected[others])

    def _slow_doubt(self, episode: Episode, wander: Wander) -> float:
        """Loadings change with the seasons, and fit a stretch worse if it was left out of them."""
        share = episode.length / len(self._is_usual)
        if share <= LONG / 3:
            return 0.0
        unseen = 2 * share**0.5 * wander.of_mean(episode.length)
        return hypot(wander.by_seasons(episode.length), unseen)

    def _jumps(self, episode: Episode) -> list[float]:
        """In and out. A jump does not count for a side that is much nearer to agreement."""
        (start, stop, _), residual = episode, self._sensor.residual
        return [
            self._steps[edge - 1]
            / self._leniency
            * (abs(residual[inside]) > abs(residual[outside]) / 2)
            for edge, inside, outside in ((start, start, start - 1), (stop, stop - 1, stop))
            if 0 < edge < len(residual)
        ]

    def _is_undone(self, episode: Episode) -> bool:
        """Whether it lasts, and then jumps back by as much as it jumped in."""
        (start, stop, _), residual = episode, self._sensor.residual
        if start == 0 or stop == len(residual) or episode.length < _SHORTEST_SHAPE:
            return False
        into, out = residual[start] - residual[start - 1], residual[stop] - residual[stop - 1]
        return bool(abs(into + out) < 0.3 * abs(into))

    def _is_put_right(self, episode: Episode, height: float) -> bool:
        """Whether it ends in a jump to agreement, as a drift does when the sensor is cleaned."""
        if episode.stop == len(self._is_usual):
            return False
        last, following = np.abs(self._sensor.residual[episode.stop - 1 : episode.stop + 1])
        return bool(following < height / 2 < last - following)
