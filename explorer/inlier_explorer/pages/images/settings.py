"""What can be set on /images."""

from typing import Any, ClassVar

import param

from inlier_data.views import Noise
from inlier_explorer.pages import choices
from inlier_explorer.player.settings import FILES, OWN, Group, Settings

MOST_VIEWS = 6
SPOILED_VIEWS = (1, 2, 3)  # later views take these three's noise in turn
_KINDS = {
    "None": "gaussian",
    "Salt and pepper": "salt-and-pepper",
    "Speckled block": "salt-and-pepper-block",
    "Bright block": "opaque-block",
    "Random values": "sparse",
    "Missing pixels": "missing",
}
CLEAN = {
    f"{name}{view}": value
    for view in SPOILED_VIEWS
    for name, value in (("kind", "gaussian"), ("noise", 0))
}


def _noise(default: float) -> param.Number:
    doc = "The standard deviation of Gaussian noise on every pixel; black is 0 and white is 1."
    return param.Number(default, bounds=(0, 0.5), step=0.01, label="Gaussian noise", doc=doc)


def _kind(default: str) -> param.Selector:
    doc = "Gross errors in this view. Blocks hit every second image, or more as they grow."
    return param.Selector(default=default, objects=_KINDS, label="Outliers", doc=doc)


def _ratio(default: float) -> param.Number:
    doc = "The share of this view's pixels that the outliers hit."
    return param.Number(default, bounds=(0, 0.8), step=0.01, label="Pixels hit", doc=doc)


class ImagesSettings(Settings):
    source = param.Selector(
        objects={"Faces (synthetic)": "faces", "Indian Pines": "pines", "Your images": OWN},
        label="Data",
        doc="Rendered faces under a moving light, real bands of farmland, or your own images.",
    )
    aligned_by = param.Selector(
        objects={"Their order": "images", "Their pixels": "pixels"},
        label="Views share",
        doc="Order: image i of each view has the same light, say. Pixels: all show the same place.",
    )
    size = param.Integer(
        64, bounds=(16, 96), step=8, label="Pixels across", doc="The size of the rendered faces."
    )
    seed = choices.seed()
    noise1, kind1, ratio1 = _noise(0.05), _kind("gaussian"), _ratio(0.2)
    noise2, kind2, ratio2 = _noise(0), _kind("salt-and-pepper"), _ratio(0.2)
    noise3, kind3, ratio3 = _noise(0), _kind("salt-and-pepper-block"), _ratio(0.07)
    noise_model = choices.noise_model(choices.NOISE_MODELS)
    max_rank = param.Integer(
        10,
        bounds=(1, 20),
        label="Rank cap",
        doc="The most factors that the images may be built from.",
    )
    compare = param.Boolean(
        True, label="Score the other noise models", doc="Fits them too, after the one on screen."
    )

    groups = (
        Group("Data", ("source", FILES, "size", "aligned_by", "seed")),
        *(Group(f"Spoil view {v}", (f"noise{v}", f"kind{v}", f"ratio{v}")) for v in SPOILED_VIEWS),
        Group("Model", ("noise_model", "max_rank", "compare")),
    )
    unspoiled = CLEAN
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Bands of farmland": {"source": "pines"},
        "Gaussian noise is not enough": {"noise_model": "gaussian"},
        "No added noise": CLEAN,
        "Half the pixels are wrong": {"ratio2": 0.5, "ratio3": 0.25},
        "Missing pixels": {"kind1": "missing", "ratio1": 0.6},
    }

    def hidden(self) -> set[str]:
        unused = {f"ratio{v}" for v in SPOILED_VIEWS if getattr(self, f"kind{v}") == "gaussian"}
        by_source = {"size": "faces", "aligned_by": OWN}
        return unused | {name for name, source in by_source.items() if source != self.source}

    def noise_of(self, view: int) -> Noise:
        number = SPOILED_VIEWS[view % len(SPOILED_VIEWS)]
        kind, std, ratio = (getattr(self, f"{name}{number}") for name in ("kind", "noise", "ratio"))
        return Noise(kind, std, ratio, amplitude=0.6)
