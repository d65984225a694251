"""What can be set on /multiview."""

from typing import Any, ClassVar

import param

from inlier_data.views import Noise
from inlier_explorer.pages import choices
from inlier_explorer.pages.tables import TableSettings
from inlier_explorer.player.settings import FILES, OWN, Column, Group

GENERATED, DIGITS = "generated", "digits"
VIEWS = range(1, 5)
KINDS = {
    "Gaussian": "gaussian",
    "Gaussian mixture": "mixture",
    "Sparse outliers": "sparse",
    "Salt and pepper": "salt-and-pepper",
    "Block of noise": "block",
    "Opaque block": "opaque-block",
    "Missing entries": "missing",
}
_SIGNAL = ("n_views", "n_samples", "n_features", "rank", "amplitude", "seed")
_READING = ("id_column", "by_position", "ignore", "decimal", "date_order")


def _kind(default: str) -> param.Selector:
    doc = "What hits some of this view's entries, on top of its ordinary Gaussian noise."
    return param.Selector(default=default, objects=KINDS, label="Noise", doc=doc)


def _strength(default: float) -> param.Number:
    doc = "The standard deviation of this view's ordinary noise. The signal's is 1."
    return param.Number(default, bounds=(0.01, 2), step=0.01, label="Strength σ", doc=doc)


def _ratio() -> param.Number:
    doc = "The share of this view's entries that are hit."
    return param.Number(0.2, bounds=(0, 0.9), step=0.05, label="Share hit", doc=doc)


def _of_view(view: int) -> tuple[str, ...]:
    return f"kind{view}", f"strength{view}", f"ratio{view}"


def _each(name: str, *values: Any) -> dict[str, Any]:
    return {f"{name}{view}": value for view, value in enumerate(values, 1)}


def _in_all(kind: str, ratio: float) -> dict[str, Any]:
    return {**_each("kind", *[kind] * 3), **_each("ratio", *[ratio] * 3), "strength1": 0.15}


class MultiViewSettings(TableSettings):
    source = param.Selector(
        objects={"Generated views": GENERATED, "Handwritten digits": DIGITS, "Your tables": OWN},
        label="Data",
        doc="Views whose truth is known, six real views of digits, or the tables you uploaded.",
    )
    id_column = Column(label="Id column", doc="Rows are matched by it. With none, we look for one.")
    by_position = param.Boolean(
        False, label="Pair rows by order", doc="Ignore ids: row 1 of every table is one sample."
    )
    ignore = Column(label="Leave out", doc="A column, such as a class, to keep out of the fit.")

    n_views = param.Integer(
        3, bounds=(1, len(VIEWS)), label="Views", doc="How many tables describe the same samples."
    )
    n_samples = param.Integer(
        120,
        bounds=(5, 1000),
        softbounds=(10, 400),
        step=5,
        label="Samples",
        doc="How many things are measured: the columns of each heat map.",
    )
    n_features = param.Integer(
        50,
        bounds=(2, 300),
        softbounds=(2, 150),
        label="Features per view",
        doc="How many numbers each view has for a sample: the rows of each heat map.",
    )
    rank = param.Integer(
        3,
        bounds=(0, 20),
        softbounds=(0, 12),
        label="True rank",
        doc="How many hidden factors make the signal. The solver is never told.",
    )
    amplitude = param.Number(
        5,
        bounds=(0.1, 20),
        softbounds=(0.5, 10),
        step=0.5,
        label="Size of a hit",
        doc="The reach of sparse and block noise, an opaque block's shift, a mixture's wide σ.",
    )
    seed = choices.seed()
    kind1, strength1, ratio1 = _kind("gaussian"), _strength(0.5), _ratio()
    kind2, strength2, ratio2 = _kind("sparse"), _strength(0.15), _ratio()
    kind3, strength3, ratio3 = _kind("block"), _strength(0.15), _ratio()
    kind4, strength4, ratio4 = _kind("missing"), _strength(0.5), _ratio()

    noise = choices.noise_model({**choices.NOISE_MODELS, "Suit the data": "auto"})
    method = param.Selector(
        objects={"Fast": "fast", "The paper's": "paper"},
        label="Method",
        doc="Fast grows the rank and merges components. The paper's updates start at the rank cap.",
    )
    max_rank = param.Integer(
        10,
        bounds=(1, 30),
        softbounds=(1, 20),
        label="Rank cap",
        doc="The most factors that the model may use.",
    )
    single_updates = choices.single_updates()

    groups = (
        Group("Data", ("source", FILES)),
        Group("Reading the files", _READING),
        *(Group(f"View {view}", _of_view(view)) for view in VIEWS),
        Group("Model", ("noise", "single_updates", "method", "max_rank")),
        Group("Sizes, rank and seed", _SIGNAL, folded=True),
    )
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Three kinds of noise": {},
        "The same noise in all": _in_all("sparse", 0.2),
        "Nothing in common": {
            **_each("kind", *["gaussian"] * 3),
            **_each("strength", 0.05, 0.2, 0.8),
        },
        "A Gaussian is misled": {"noise": "gaussian"},
        "Most entries missing": _in_all("missing", 0.6),
        "Opaque blocks": _in_all("opaque-block", 0.1),
        "Blocks taken for signal": _in_all("opaque-block", 0.25),
        "Too low a rank cap": {"rank": 6, "max_rank": 3},
        "No signal at all": {"rank": 0},
        "Six views of digits": {"source": DIGITS},
    }

    def hidden(self) -> set[str]:
        shown = VIEWS[: self.n_views] if self.source == GENERATED else ()
        names = {name for view in VIEWS if view not in shown for name in _of_view(view)}
        names |= {f"ratio{view}" for view in VIEWS if getattr(self, f"kind{view}") == "gaussian"}
        names |= set() if self.source == GENERATED else set(_SIGNAL)
        return names if self.source == OWN else names | set(_READING)

    def noises(self) -> list[Noise]:
        values = self.values()
        return [
            Noise(values[kind], values[strength], values[ratio], self.amplitude)
            for kind, strength, ratio in map(_of_view, VIEWS[: self.n_views])
        ]
