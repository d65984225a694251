"""Synthetic multi-view data, and noise that can be added to any clean array."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

Array = NDArray[np.float64]

NOISE_KINDS = (
    "gaussian",
    "mixture",
    "sparse",
    "salt-and-pepper",
    "block",
    "opaque-block",
    "salt-and-pepper-block",
    "missing",
)
TABLE_KINDS = ("counts", "zeros", "subgroup", "failed-sample", "swap")
"""What real tables bring. The first three change the truth, and hold no error."""
MARKERS = 2  # features in which a subgroup differs


@dataclass(frozen=True)
class Noise:
    """One view's noise: Gaussian of std `strength`, and a share `ratio` of entries hit by `kind`.

    | kind | A hit entry |
    |---|---|
    | gaussian | There are none |
    | mixture | has Gaussian noise of std `amplitude` instead |
    | sparse, block | gets U(−amplitude, amplitude) added |
    | opaque-block | gets `amplitude` added |
    | salt-and-pepper, salt-and-pepper-block | becomes the lowest or the highest value |
    | missing | becomes NaN |

    | kind, of `TABLE_KINDS` | The view |
    |---|---|
    | counts | is Poisson, at the rate `amplitude` × exp(signal), with no Gaussian noise |
    | zeros | is 0 in the lowest `ratio` of each feature, and rises from there |
    | subgroup | is truly about `amplitude` higher in two features, for `ratio` of the samples |
    | failed-sample | has one sample at the lowest value throughout |
    | swap | has two samples exchanged |

    `middle` is (weight, std) of one more Gaussian among the entries that are not hit.
    `missing` is a share of entries lost at random, on top of any kind.
    """

    kind: str = "gaussian"
    strength: float = 0.1
    ratio: float = 0.15
    amplitude: float = 5.0
    missing: float = 0.0
    middle: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        if self.kind not in (kinds := NOISE_KINDS + TABLE_KINDS):
            raise ValueError(f"Unknown noise kind {self.kind!r}. Choose from {kinds}.")
        for name in ("ratio", "missing"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} is {getattr(self, name)}; give a share from 0 to 1.")
        for name in ("strength", "amplitude"):
            if not 0 <= getattr(self, name) < np.inf:
                raise ValueError(f"{name} is {getattr(self, name)}; give a size of 0 or more.")


@dataclass(frozen=True)
class NoisyView:
    """A corrupted array with its truth. All arrays have the shape of `clean`."""

    clean: Array
    observed: Array
    variance: Array
    """The mean square of the noise that each entry was drawn from; inf where it is missing."""
    is_outlier: NDArray[np.bool_]
    noise: Noise
    subgroup: NDArray[np.bool_] | None = None
    """The cells in which a subgroup truly differs."""

    def density(self, errors: ArrayLike) -> Array:
        """The true density of `observed − clean` among the entries that are not missing."""
        errors, noise = np.asarray(errors, dtype=float), self.noise
        if noise.kind in ("counts", "zeros"):
            return self._empirical_density(errors, np.isfinite(self.observed))
        std = max(noise.strength, 1e-12)
        share = self.is_outlier.sum() / max(np.isfinite(self.observed).sum(), 1)
        middle_weight, middle_std = noise.middle
        density = max(1 - share - middle_weight, 0) * _normal(errors, std)
        density += middle_weight * _normal(errors, max(middle_std, 1e-12))
        return density + share * self._outlier_density(errors, std) if share else density

    def _outlier_density(self, errors: Array, std: float) -> Array:
        kind, amplitude = self.noise.kind, max(self.noise.amplitude, 1e-6 * std)
        if kind == "mixture":
            return _normal(errors, amplitude)
        if kind == "opaque-block":
            return _normal(errors - amplitude, std)
        if kind in ("sparse", "block"):
            inside = ndtr((amplitude - abs(errors)) / std) - ndtr((-amplitude - abs(errors)) / std)
            return inside / (2 * amplitude)
        return self._empirical_density(errors, self.is_outlier)

    def _empirical_density(self, errors: Array, cells: NDArray[np.bool_]) -> Array:
        """For errors that depend on the clean values, and so have no formula."""
        heights, edges = np.histogram((self.observed - self.clean)[cells], 40, density=True)
        return np.pad(heights, 1)[np.searchsorted(edges, errors)]


@dataclass(frozen=True)
class ViewsData:
    """Noisy views of shared `factors` (n, rank): view v is `factors @ loadings[v]` plus noise."""

    views: list[NoisyView]
    factors: Array
    loadings: list[Array]

    @property
    def observed(self) -> list[Array]:
        return [view.observed for view in self.views]

    @property
    def clean(self) -> list[Array]:
        return [view.clean for view in self.views]


def corrupt(
    clean: ArrayLike,
    noise: Noise,
    seed: int | np.random.Generator = 0,
    value_range: tuple[float, float] | None = None,
) -> NoisyView:
    """Add noise to a table (samples, features) or to images (samples, height, width[, colours]).

    A block is a run of adjacent features in a table and a rectangle in an image. Salt and pepper
    are the ends of `value_range`, by default the clean array's. Nothing is clipped to it.
    """
    clean, rng = np.asarray(clean, dtype=float), np.random.default_rng(seed)
    if clean.ndim < 2 or clean.size == 0:
        raise ValueError(f"The clean array has shape {clean.shape}; give (samples, features).")
    if noise.kind in TABLE_KINDS:
        return _like_a_real_table(clean, noise, rng, value_range)
    draw = rng.random(clean.shape)
    hit = _blocks(clean.shape, noise.ratio, rng) if "block" in noise.kind else draw < noise.ratio
    hit &= noise.kind != "gaussian"

    std = np.where(draw > 1 - noise.middle[0], noise.middle[1], float(noise.strength))
    if noise.kind == "mixture":
        std[hit] = noise.amplitude
    observed, variance = clean + std * rng.standard_normal(clean.shape), std**2
    if noise.kind in ("sparse", "block"):
        observed[hit] += rng.uniform(-noise.amplitude, noise.amplitude, hit.sum())
        variance[hit] += noise.amplitude**2 / 3
    elif noise.kind == "opaque-block":
        observed[hit] += noise.amplitude
        variance[hit] += noise.amplitude**2
    elif noise.kind.startswith("salt-and-pepper"):
        low, high = value_range or (np.nanmin(clean), np.nanmax(clean))
        observed[hit] = rng.choice([low, high], hit.sum())
        variance[hit] = ((clean[hit] - low) ** 2 + (clean[hit] - high) ** 2) / 2

    lost = (rng.random(clean.shape) < noise.missing) | np.isnan(clean)
    if noise.kind == "missing":
        lost |= hit
    observed[lost], variance[lost] = np.nan, np.inf
    return NoisyView(clean, observed, variance, hit & ~lost, noise)


def make_views(
    noises: Sequence[Noise],
    n_samples: int = 200,
    n_features: int | Sequence[int] = 100,
    rank: int = 5,
    seed: int = 0,
) -> ViewsData:
    """One view per noise, of a signal with unit variance and the given rank.

    Each view has random streams of its own, so changing one view leaves the others as they were.
    """
    widths = [int(width) for width in np.atleast_1d(n_features)]
    widths = widths * len(noises) if np.ndim(n_features) == 0 else widths
    if not noises or len(widths) != len(noises):
        raise ValueError(f"Got {len(noises)} noises and {len(widths)} widths; give one per view.")
    if min(n_samples, *widths) < 1 or rank < 0:
        raise ValueError(
            f"Got {n_samples} samples, {widths} features and rank {rank}; "
            "sizes start at 1 and the rank at 0."
        )
    shared, *streams = np.random.default_rng(seed).spawn(1 + len(noises))
    factors = shared.standard_normal((n_samples, rank))
    loadings = [
        rng.standard_normal((rank, width)) / np.sqrt(max(rank, 1))
        for rng, width in zip(streams, widths, strict=True)
    ]
    views = [
        corrupt(factors @ loading, noise, rng)
        for loading, noise, rng in zip(loadings, noises, streams, strict=True)
    ]
    return ViewsData(views, factors, loadings)


def _like_a_real_table(
    clean: Array, noise: Noise, rng: np.random.Generator, value_range: tuple[float, float] | None
) -> NoisyView:
    plain = corrupt(clean, replace(noise, kind="gaussian"), rng)
    observed, variance, lost = plain.observed, plain.variance, np.isnan(plain.observed)
    hit, subgroup, samples = np.zeros(clean.shape, dtype=bool), None, rng.permutation(len(clean))
    if noise.kind == "counts":
        clean = noise.amplitude * np.exp(clean.clip(max=20))
        observed, variance = rng.poisson(np.nan_to_num(clean)).astype(float), clean.copy()
    elif noise.kind == "zeros":
        limit = np.nanquantile(clean, noise.ratio, axis=0)
        clean, observed = np.maximum(clean - limit, 0), np.maximum(observed - limit, 0)
    elif noise.kind == "subgroup":
        shift = np.zeros((len(clean), clean[0].size))
        members = samples[: round(noise.ratio * len(clean)), None]
        markers = rng.permutation(shift.shape[1])[:MARKERS]
        shift[members, markers] = noise.amplitude * rng.uniform(0.7, 1.3, members.shape)
        shift = shift.reshape(clean.shape)
        clean, observed, subgroup = clean + shift, observed + shift, shift > 0
    elif noise.kind == "failed-sample":
        hit[samples[0]] = True
        observed[hit] = value_range[0] if value_range else np.nanmin(clean)
    else:
        pair = samples[:2]
        hit[pair], observed[pair], lost[pair] = (
            len(pair) == 2,
            observed[pair[::-1]],
            lost[pair[::-1]],
        )
    variance[hit] = (observed - clean)[hit] ** 2
    observed[lost], variance[lost] = np.nan, np.inf
    return NoisyView(clean, observed, variance, hit & ~lost, noise, subgroup)


def _blocks(shape: tuple[int, ...], ratio: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """One block in every second sample; past a ratio of 1/4, in more of the samples too."""
    sample_share = max(0.5, ratio**0.5)
    extents = np.array(shape[1:3])
    sides = np.rint(extents * (ratio / sample_share) ** (1 / len(extents))).astype(int)
    hit = np.zeros(shape, dtype=bool)
    for sample in np.flatnonzero(np.diff(np.floor(np.arange(shape[0] + 1) * sample_share))):
        corner = rng.integers(extents - sides + 1)
        hit[sample][tuple(map(slice, corner, corner + sides))] = True
    return hit


def _normal(errors: Array, std: float) -> Array:
    return np.exp(-0.5 * (errors / std) ** 2) / (std * np.sqrt(2 * np.pi))


def _with_gaps(noises: tuple[Noise, ...]) -> tuple[Noise, ...]:
    return tuple(replace(noise, missing=0.3) for noise in noises)


_IID = (Noise("gaussian", 0.3),) * 3
_MIXTURE = (
    Noise("mixture", 0.1, ratio=0.2, amplitude=1),
    Noise("mixture", 0.1, ratio=0.3, amplitude=3),
    Noise("mixture", 0.3, ratio=0.4, amplitude=3),
)
_MIXED = (Noise("gaussian", 0.3), Noise("sparse", ratio=0.3), Noise("block"))

CASES: dict[str, tuple[Noise, ...]] = {
    "iid": _IID,
    "unequal levels": tuple(Noise("gaussian", std) for std in (0.05, 0.2, 0.8)),
    "sparse 10%": (Noise("sparse", ratio=0.1),) * 3,
    "sparse 30%": (Noise("sparse", ratio=0.3),) * 3,
    "mixture": _MIXTURE,
    "same mixture": (Noise("mixture", 0.1, ratio=0.1, amplitude=3, middle=(0.3, 0.5)),) * 3,
    "block": (Noise("block"),) * 3,
    "opaque block": (Noise("opaque-block", amplitude=3),) * 3,
    "iid, missing": _with_gaps(_IID),
    "mixture, missing": _with_gaps(_MIXTURE),
    "mixed": _MIXED,
    "mixed, missing": _with_gaps(_MIXED),
}
"""The twelve benchmark cases: pass one to `make_views`."""
