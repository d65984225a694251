"""What can be set on /field."""

from typing import Any, ClassVar

import param

from inlier_data.tables import Table
from inlier_explorer.pages import choices
from inlier_explorer.pages.field.readings import Readings, station_readings, tissue_readings
from inlier_explorer.pages.tables import READING, FileSettings
from inlier_explorer.player.settings import FILES, OWN, Column, Group, OptionalInteger


class FieldSettings(FileSettings):
    source = param.Selector(
        objects={"Weather stations": "stations", "Tissue (synthetic)": "tissue", "Your table": OWN},
        label="Data",
        doc="Real temperatures, a generated slide whose truth is known, or the table you uploaded.",
    )
    x = Column(label="x column", doc="The coordinate from left to right, such as longitude.")
    y = Column(label="y column", doc="The coordinate from bottom to top, such as latitude.")
    value = Column(label="Value", doc="The readings to map, such as one gene's level.")
    n_spots = param.Integer(
        2000,
        bounds=(50, 10_000),
        softbounds=(100, 5000),
        step=100,
        label="Spots",
        doc="About how many readings cover the slide.",
    )
    outlier_ratio = param.Number(
        0.3,
        bounds=(0, 0.9),
        step=0.05,
        label="Outlier ratio",
        doc="The share of the readings that we spoil.",
    )
    outlier_type = param.Selector(
        objects={"Scattered at random": "scattered", "One region reads high": "region"},
        label="Outlier type",
        doc="The model assumes that outliers are independent; a faulty region breaks that.",
    )
    noise = param.Number(
        0,
        bounds=(0, 1),
        step=0.05,
        label="Added noise",
        doc="Gaussian noise on every reading, as a share of the readings' standard deviation.",
    )
    gap = param.Number(
        0,
        bounds=(0, 0.5),
        step=0.05,
        label="Gap in the middle",
        doc="The share of the readings that we take away, to see how the map fills the hole.",
    )
    seed = choices.seed()
    likelihood = param.Selector(
        objects=choices.LIKELIHOODS,
        label="Likelihood",
        doc="What the model expects of the noise: the paper's mixture, or a baseline.",
    )
    noise_model = param.Selector(
        objects={"Find out": "auto", "Constant (the paper's)": "constant", "Varying": "varying"},
        label="Noise model",
        doc="Whether the good readings scatter alike everywhere, or more in some places or levels.",
    )
    n_inducing = OptionalInteger(
        None,
        bounds=(1, 512),
        label="Inducing points",
        doc="How many points summarise the map. Leave it empty to let the solver choose.",
    )

    groups = (
        Group("Data", ("source", FILES, "x", "y", "value", "n_spots")),
        Group("Reading the file", READING),
        Group("Spoil it", ("outlier_ratio", "outlier_type", "noise", "gap", "seed")),
        Group("Model", ("likelihood", "noise_model", "n_inducing")),
    )
    unspoiled: ClassVar[dict[str, Any]] = {"outlier_ratio": 0, "noise": 0, "gap": 0}
    columns_in_use = ("x", "y", "value")
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "One gene on a slide": {"source": "tissue"},
        "The stations as reported": {"outlier_ratio": 0},
        "Two in three are outliers": {"outlier_ratio": 0.65},
        "Filling a hole": {"gap": 0.15},
        "A whole region reads high": {"outlier_type": "region", "outlier_ratio": 0.15},
    }

    def hidden(self) -> set[str]:
        of_files = set() if self.source == OWN else {"x", "y", "value"}
        unused = {"date_order", *self.unused_reading()}  # a map has no dates
        return unused | of_files | (set() if self.source == "tissue" else {"n_spots"})

    def readings(self, table: Table | None) -> Readings:
        if self.source == "stations":
            clean = station_readings()
        elif self.source == "tissue":
            clean = tissue_readings(self.n_spots, self.seed)
        elif table is None:
            raise ValueError("There is no table yet: press “Upload a table”.")
        else:
            clean = Readings.from_table(self.reading(table), self.x, self.y, self.value)
        return clean.spoiled(self.outlier_ratio, self.outlier_type, self.noise, self.gap, self.seed)
