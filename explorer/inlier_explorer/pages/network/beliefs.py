"""What each of the page's three models believes of a network, step by step and in one form."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from inlier_explorer.protocol.events import Progress
from inlier_explorer.protocol.pacing import in_background, paced
from inlier_explorer.tables.network import Network
from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.estimator import RobustGP
from inlier_solvers.multiview.estimator import MultiViewSubspace

FEWEST_ALONE = 10  # readings, for a sensor to be fitted by itself
DENSE = 12  # frames that are shown before any is skipped


@dataclass(frozen=True, eq=False)
class Belief:
    """Arrays are (times, sensors), in the readings' units, with NaN where nothing is believed."""

    caption: str
    probability: Array  # of a fault
    expected: Array
    std: Array  # of a good reading about `expected`
    fill: Array  # what takes the place of a wrong or missing reading
    bias: Array
    factors: Array  # (times, rank)
    shares: Array  # (sensors, rank): how much of a sensor's variance each factor explains
    elbo: float = np.nan

    @classmethod
    def blank(cls, caption: str, shape: tuple[int, ...]) -> Self:
        unknown, zeros = (np.broadcast_to(value, shape) for value in (np.nan, 0.0))
        factors, shares = (np.empty((size, 0)) for size in shape)
        return cls(caption, zeros, unknown, unknown, unknown, zeros, factors, shares)

    @classmethod
    def of_network(cls, snapshot: Any, caption: str = "") -> Self:
        return cls(
            caption or f"Iteration {snapshot.iteration + 1}: {snapshot.phase}",
            snapshot.outlier_probability.astype(np.float32),
            snapshot.expected,
            snapshot.expected_std.astype(np.float32),
            snapshot.reconstruction,
            snapshot.bias.astype(np.float32),
            snapshot.factors,
            _at_most_all(np.square(snapshot.loadings)),
            snapshot.elbo,
        )

    @property
    def is_flagged(self) -> Any:
        return self.probability > 0.5


def each_alone(network: Network, models: dict[str, RobustGP]) -> Iterator[Belief | Progress]:
    """A `RobustGP` for each sensor. They are put into `models`, by name."""
    belief, elbo = Belief.blank("", network.values.shape), 0.0
    probability, expected, std = map(np.array, (belief.probability, belief.expected, belief.std))
    times = next(iter(network.frames().values())).index.to_frame(index=False, name="time")
    count = len(network.sensors)
    for index, sensor in enumerate(network.sensors):
        is_read = ~np.isnan(values := network.values[:, index])
        if is_read.sum() >= FEWEST_ALONE:
            gp = models[sensor.name] = RobustGP()
            fitting = gp.iterate(times[is_read], values[is_read])
            elbo += (yield from in_background(fitting, f"Fitting {sensor.name} alone")).elbo
            probability[is_read, index] = 1 - gp.inlier_probability_
            expected[:, index], doubt = gp.predict(times, return_std=True)
            std[:, index] = np.hypot(doubt, gp.predict_noise_std(times))
        if (count - 1 - index) % -(-count // DENSE) == 0:
            mean = expected.copy()
            yield replace(
                belief,
                caption=f"{index + 1} of {count} sensors, each fitted alone",
                probability=probability.copy(),
                expected=mean,
                std=std.copy(),
                fill=mean,
                elbo=elbo,
            )


def without_time(network: Network, model: MultiViewSubspace) -> Iterator[Belief]:
    """Each quantity is a view, and each time a sample like any other."""
    frames = {name: frame.reset_index(drop=True) for name, frame in network.frames().items()}
    views = range(len(frames))
    for snapshot in paced(model.iterate(frames), DENSE):
        expected = np.hstack([snapshot.reconstruction(view) for view in views])
        noise = [
            np.broadcast_to(snapshot.noise_std(v), f.shape) for v, f in enumerate(frames.values())
        ]
        doubt = np.hstack([snapshot.reconstruction_std(view) for view in views])
        parts = np.square(np.hstack(snapshot.loadings).T * snapshot.factors.std(axis=0))
        whole = parts.sum(axis=1) + np.square(np.hstack(noise)).mean(axis=0)
        yield Belief(
            f"Iteration {snapshot.iteration}: {snapshot.phase}",
            np.hstack([snapshot.outlier_probability(view) for view in views]),
            expected,
            np.hypot(np.hstack(noise), doubt),
            expected,
            np.zeros_like(expected),
            snapshot.factors,
            parts / np.where(whole > 0, whole, 1)[:, None],
            snapshot.elbo,
        )


def _at_most_all(shares: Array) -> Array:
    return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1)
