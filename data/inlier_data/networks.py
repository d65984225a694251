"""Generated networks of sensors, and faults to inject into any network."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.signal import lfilter

Array = NDArray[np.float64]

FAULTS = ("drift", "offset", "gain", "stuck", "outage", "storm")
_MEAN, _SPREAD = 15.0, 4.0  # as of air temperatures
_SPANS = {  # shares of the record
    "offset": (0.10, 0.20),
    "stuck": (0.26, 0.33),
    "storm": (0.39, 0.43),
    "gain": (0.49, 0.61),
    "outage": (0.65, 0.75),
    "drift": (0.78, 1.0),
}


class Injection(NamedTuple):
    """One of `FAULTS`, in rows `start` to `stop` − 1 of column `sensor`. A storm is in all."""

    kind: str
    sensor: int
    start: int
    stop: int
    size: float = 1.0


@dataclass(frozen=True)
class Network:
    """`table` has a row per time and a column per sensor. `clean` is what sound sensors would have
    read, and `truth` the same without noise. `coordinates` has a row per sensor.
    """

    table: pd.DataFrame
    clean: Array
    truth: Array
    is_wrong: NDArray[np.bool_]
    coordinates: pd.DataFrame | None = None
    injections: tuple[Injection, ...] = ()

    @classmethod
    def of(cls, table: pd.DataFrame, coordinates: pd.DataFrame | None = None) -> "Network":
        """A real table, taken as right."""
        values = table.to_numpy(dtype=float)
        return cls(table, values, values, np.zeros(values.shape, dtype=bool), coordinates)

    def spoiled(
        self, kind: str, sensor: int, start: int, stop: int, size: float = 1.0
    ) -> "Network":
        """With one more fault. At a `size` of 1, an offset is one standard deviation of the sensor,
        a drift grows to two, a gain is 1.8 about the sensor's lowest value, and a storm peaks at
        about four. A storm is real, so it changes the truth and makes no reading wrong.
        """
        if kind not in FAULTS:
            raise ValueError(f"fault is {kind!r}; choose one of {', '.join(FAULTS)}.")
        if not (0 <= start < stop <= len(self.table) and 0 <= sensor < self.table.shape[1]):
            raise ValueError(f"Rows {start} to {stop} of sensor {sensor} are not in the table.")
        values, is_wrong = self.table.to_numpy(dtype=float, copy=True), self.is_wrong.copy()
        clean, truth, spreads = self.clean, self.truth, np.nanstd(self.clean, axis=0)
        before, ramp = values[start:stop, sensor].copy(), np.linspace(0, 1, stop - start + 1)[1:]
        if kind == "storm":
            storm = np.zeros(values.shape)
            exposure = 1 + 0.15 * np.sin(2.4 * np.arange(len(spreads)))
            storm[start:stop] = np.outer(
                np.sin(np.pi * ramp**0.6) ** 2, 4 * size * spreads * exposure
            )
            values, clean, truth = values + storm * ~is_wrong, clean + storm, truth + storm
        else:
            known = values[: start + 1, sensor][::-1]
            values[start:stop, sensor] = {
                "offset": before + size * spreads[sensor],
                "drift": before + 2 * size * spreads[sensor] * ramp,
                "gain": before + 0.8 * size * (before - np.nanmin(clean[:, sensor])),
                "stuck": known[np.argmax(~np.isnan(known))] + 0 * before,
                "outage": np.nan,
            }[kind]
            is_wrong[start:stop, sensor] |= values[start:stop, sensor] != before
        return replace(
            self,
            table=pd.DataFrame(values, self.table.index, self.table.columns),
            clean=clean,
            truth=truth,
            is_wrong=is_wrong & ~np.isnan(values),
            injections=(*self.injections, Injection(kind, sensor, start, stop, size)),
        )

    def with_faults(self, kinds: Iterable[str], seed: int = 0) -> "Network":
        """Each kind has a stretch of its own, on a sensor that the seed picks."""
        network, (rows, sensors) = self, self.table.shape
        picks = np.resize(np.random.default_rng(seed).permutation(sensors), len(FAULTS))
        for kind in sorted(kinds, key=lambda one: one != "storm"):
            start, stop = (round(share * rows) for share in _SPANS.get(kind, (0, 1)))
            sensor = dict(zip(FAULTS, picks, strict=True)).get(kind, 0)
            network = network.spoiled(kind, int(sensor), start, max(stop, start + 1))
        return network

    def with_outliers(self, ratio: float, seed: int = 0) -> "Network":
        """This share of the readings lands anywhere within six deviations of its sensor's mean."""
        rng, values = np.random.default_rng([seed, 1]), self.table.to_numpy(dtype=float)
        is_outlier = (rng.random(values.shape) < ratio) & ~np.isnan(values)
        wild = rng.uniform(-6, 6, values.shape) * np.nanstd(self.clean, axis=0)
        table = self.table.mask(is_outlier, np.nanmean(self.clean, axis=0) + wild)
        return replace(self, table=table, is_wrong=self.is_wrong | is_outlier)


def make_network(
    n_sensors: int = 12,
    n_times: int = 720,
    shared: float = 0.95,
    noise: float = 0.05,
    outlier_ratio: float = 0.0,
    faults: Iterable[str] = (),
    seed: int = 0,
    rank: int = 3,
) -> Network:
    """Hourly readings of sensors scattered over a square of 10 km.

    `rank` factors make up the share `shared` of each sensor's variance, and its own curve the rest.
    All feel the first factor, which has a daily cycle; each of the others is felt about one place.
    `noise` is in standard deviations of the truth.
    """
    rng = np.random.default_rng(seed)
    places, centres = rng.uniform(0, 10, (n_sensors, 2)), rng.uniform(0, 10, (rank, 2))
    turns = 2 * np.pi * np.arange(rank) / max(rank - 1, 1)
    centres = 0.2 * centres + 4 + 4 * np.column_stack([np.cos(turns), np.sin(turns)])
    loadings = 1.2 * np.exp(-np.square(places[:, None] - centres).sum(axis=2) / 30)
    loadings[:, 0] = 1
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)

    factors = np.column_stack(
        [_smooth(rng, n_times, length) for length in np.geomspace(20, 5, rank)]
    )
    factors[:, 0] = 0.75 * factors[:, 0] + 0.93 * np.sin(2 * np.pi * (np.arange(n_times) - 9) / 24)
    own = np.column_stack([_smooth(rng, n_times, 4.0) for _ in range(n_sensors)])
    signal = shared**0.5 * factors @ loadings.T + (1 - shared) ** 0.5 * own
    spreads = _SPREAD * rng.uniform(0.8, 1.2, n_sensors)
    truth = _MEAN + rng.normal(0, 1, n_sensors) + spreads * signal
    clean = truth + noise * spreads * rng.standard_normal(truth.shape)

    names = [f"S{at + 1:0{len(str(n_sensors))}}" for at in range(n_sensors)]
    times = pd.date_range("2024-06-01", periods=n_times, freq="h", name="time")
    network = Network(
        pd.DataFrame(clean, times, names, copy=True),
        clean,
        truth,
        np.zeros(truth.shape, dtype=bool),
        pd.DataFrame(places, names, ["x", "y"]),
    )
    return network.with_faults(faults, seed).with_outliers(outlier_ratio, seed)


def _smooth(rng: np.random.Generator, size: int, length: float) -> Array:
    """Twice-filtered noise of variance 1, much like a Matérn-3/2 process."""
    decay, warm_up = np.exp(-1 / length), int(10 * length)
    series = lfilter([1], [1, -2 * decay, decay**2], rng.standard_normal(size + warm_up))[warm_up:]
    return series * np.sqrt((1 - decay**2) ** 3 / (1 + decay**2))
