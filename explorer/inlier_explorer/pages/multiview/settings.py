"""What can be set on /multiview."""

from collections.abc import Mapping
from typing import Any, ClassVar

import param

from inlier_data.parsing.options import LAYOUTS
from inlier_data.views import TABLE_KINDS, Noise
from inlier_explorer.pages import choices
from inlier_explorer.pages import own_model as own
from inlier_explorer.pages.tables import READING, FileSettings
from inlier_explorer.player.settings import FILES, OWN, Column, Columns, Group, OwnCode, Pinned

GENERATED, DIGITS = "generated", "digits"
VIEWS = range(1, 5)  # generated
TABLES = range(1, 13)  # uploaded
AS_ABOVE = "As above"  # in one table's own setting, which is empty while there is no such table
KINDS = {
    "Gaussian": "gaussian",
    "Gaussian mixture": "mixture",
    "Sparse outliers": "sparse",
    "Salt and pepper": "salt-and-pepper",
    "Block of noise": "block",
    "Opaque block": "opaque-block",
    "Missing entries": "missing",
    "Counts": "counts",
    "Mostly zeros": "zeros",
    "A real subgroup": "subgroup",
    "A failed sample": "failed-sample",
    "Two samples swapped": "swap",
}
WIDE_MODELS = {"Suit the data": "auto", "Heavy tails": "heavy-tailed"}  # beyond the paper's
_WITHOUT_RATIO = ("gaussian", "counts", "failed-sample", "swap")
_SIGNAL = ("n_views", "n_samples", "n_features", "rank", "amplitude", "seed")
_LAYOUT = ("layout", "long_columns", "id_column", "by_position", "ignore", "include")
_EACH_TABLE = tuple(f"{name}{table}" for table in TABLES for name in ("id", "layout"))
_FITTING = ("feature_noise", "max_iter", "tol", "random_state")
_MODEL = ("noise", "method", "max_rank", *_FITTING)
_OWN_MODEL = ("own_model", "own_updates")


def _kind(default: str) -> param.Selector:
    doc = "What hits this view on top of its ordinary noise. Counts, zeros and a subgroup are real."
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


class MultiViewSettings(FileSettings):
    source = param.Selector(
        objects={"Generated views": GENERATED, "Handwritten digits": DIGITS, "Your tables": OWN},
        label="Data",
        doc="Views whose truth is known, six real views of digits, or the tables you uploaded.",
    )
    id_column = Column(label="Id column", doc="Rows are matched by it. With none, we look for one.")
    by_position = param.Boolean(
        False, label="Pair rows by order", doc="Ignore ids: row 1 of every table is one sample."
    )
    ignore = Columns(label="Leave out", doc="Columns, such as a class, to keep out of the fit.")
    include = Columns(
        label="Fit anyway", doc="Columns that were taken for codes, or for a sample sheet's."
    )
    color_by = Column(label="Colour by", doc="The column that colours the samples.")
    layout = param.Selector(
        objects=dict(zip(("Samples in rows", "Features in rows", "Long"), LAYOUTS, strict=True)),
        label="Layout",
        doc="What a row of the files holds: a sample, a feature, or in a long table one value.",
    )
    long_columns = Columns(
        label="Long columns",
        doc="If their names do not tell: the sample, the feature, the value and any view, in turn.",
    )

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
        doc="The reach of an error, the shift of a block or subgroup, a wide σ, a typical count.",
    )
    seed = choices.seed()
    kind1, strength1, ratio1 = _kind("gaussian"), _strength(0.5), _ratio()
    kind2, strength2, ratio2 = _kind("sparse"), _strength(0.15), _ratio()
    kind3, strength3, ratio3 = _kind("block"), _strength(0.15), _ratio()
    kind4, strength4, ratio4 = _kind("missing"), _strength(0.5), _ratio()

    noise = choices.noise_model({**choices.NOISE_MODELS, **WIDE_MODELS})
    method = param.Selector(
        objects={"Fast": "fast", "The paper's": "paper"},
        label="Method",
        doc="Fast grows the rank and merges components. The paper's updates start at the rank cap.",
    )
    max_rank = param.Integer(
        10,
        bounds=(1, 100),
        softbounds=(1, 40),
        label="Rank cap",
        doc="The most factors that the model may use.",
    )
    single_updates = choices.single_updates()
    feature_noise = param.Selector(
        objects={"Suit the data": "auto", "Equal": "equal", "Separate": "separate"},
        label="Feature noise",
        doc="Whether a view's features have equal noise, as in the paper, or a level each.",
    )
    max_iter = param.Integer(
        500, bounds=(1, 5000), label="Most iterations", doc="The fit stops here, finished or not."
    )
    tol = param.Selector(
        default=1e-5,
        objects={f"1e-{digits}": float(f"1e-{digits}") for digits in range(2, 9)},
        label="Tolerance",
        doc="The fit has converged when an iteration gains less than this for each cell, in nats.",
    )
    random_state = param.Integer(
        0,
        bounds=(0, 999_999),
        softbounds=(0, 50),
        label="Search seed",
        doc="Seeds the search for new factors.",
    )
    own_model, own_updates = own.own_model(), own.own_updates()
    own_truth = OwnCode(
        "Your truth", "Score the fit against the clean views that you gave in Python."
    )
    pinned = Pinned(*_MODEL, *_OWN_MODEL)

    groups = (
        Group("Data", ("source", FILES, "color_by", "own_truth")),
        Group("Rows and columns", _LAYOUT),
        *(Group(f"View {view}", _of_view(view)) for view in VIEWS),
        Group("Model", (*_OWN_MODEL, "noise", "single_updates", "method", "max_rank", "pinned")),
        Group("Reading the files", READING, folded=True),
        Group("Each table's id and layout", _EACH_TABLE, folded=True),
        Group("More on the fit", _FITTING, folded=True),
        Group("Sizes, rank and seed", _SIGNAL, folded=True),
    )
    per_file = ("id", "layout")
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
        "Counts and zeros": {"kind2": "counts", "kind3": "zeros", "ratio3": 0.7, "noise": "auto"},
        "A subgroup passes for errors": {"kind1": "subgroup", "strength1": 0.15, "ratio1": 0.1},
        "A failed sample and a swap": {"kind2": "failed-sample", "kind3": "swap", "noise": "auto"},
        "Six views of digits": {"source": DIGITS},
    }

    def hidden(self) -> set[str]:
        kinds = {view: getattr(self, f"kind{view}") for view in VIEWS}
        shown = VIEWS[: self.n_views] if self.source == GENERATED else ()
        names = {name for view in VIEWS if view not in shown for name in _of_view(view)}
        names |= {f"ratio{view}" for view in VIEWS if kinds[view] in _WITHOUT_RATIO}
        names |= {f"strength{view}" for view in VIEWS if kinds[view] == "counts"}
        names |= self.unused_reading() | set(_FITTING if self.source == GENERATED else _SIGNAL)
        names |= self.lacking_code() | ({"own_updates"} if self.own("model") is None else {*_MODEL})
        if self.source != OWN:
            return names | {"color_by", "own_truth", *_LAYOUT, *_EACH_TABLE}
        names |= {name for name in _EACH_TABLE if not getattr(self, name)}
        return names if "long" in self.for_each_table("layout") else names | {"long_columns"}

    def implied(self, changes: Mapping[str, Any]) -> Mapping[str, Any]:
        """The paper's updates are those that a class is taught. Real tables keep their method."""
        is_papers = self.source == GENERATED and self.noise not in WIDE_MODELS.values()
        return {"method": "paper"} if is_papers and changes.get("single_updates") else {}

    def for_each_table(self, name: str) -> list[str | None]:
        """Each table's "id" or "layout"; None where the user has not said."""
        common = self.id_column if name == "id" else self.layout * (self.layout != LAYOUTS[0])
        chosen = (getattr(self, f"{name}{table}") for table in TABLES)
        return [(common if own in ("", AS_ABOVE) else own) or None for own in chosen]

    def is_like_real_tables(self) -> bool:
        return self.source != GENERATED or any(each.kind in TABLE_KINDS for each in self.noises())

    def noises(self) -> list[Noise]:
        values = self.values()
        return [
            Noise(values[kind], values[strength], values[ratio], self.amplitude)
            for kind, strength, ratio in map(_of_view, VIEWS[: self.n_views])
        ]


for _table in TABLES:
    for _name in ("id", "layout"):
        _doc = (
            f"The {_name} of table {_table} in the list of files, if it differs from the others'."
        )
        _column = Column(label=f"{_name.title()} of {_table}", doc=_doc)
        MultiViewSettings.param.add_parameter(f"{_name}{_table}", _column)
