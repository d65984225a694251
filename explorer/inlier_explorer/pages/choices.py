"""Settings that several pages offer alike. Each function makes a fresh parameter."""

import param

LIKELIHOODS = {
    "Gaussian + uniform": "mixture",
    "Gaussian (VFE)": "gaussian",
    "Student-t": "student-t",
    "Laplace": "laplace",
    "Two Gaussians": "two-gaussians",
}
MIXTURE_MODELS = {"NIID-MSL": "hdp", "One mixture": "shared", "One per view": "per-view"}
NOISE_MODELS = {**MIXTURE_MODELS, "Gaussian": "gaussian"}
OUTLIER_TYPES = {
    "Uniform": "uniform",
    "Gaussian mixture": "gaussian-mixture",
    "Independent Gaussian": "gaussian",
    "Decoy curve": "decoy",
    "Burst": "burst",
}


def seed() -> param.Integer:
    return param.Integer(
        0,
        bounds=(0, 999_999),
        softbounds=(0, 50),
        label="Seed",
        doc="The same seed gives the same data.",
    )


def noise_level() -> param.Number:
    return param.Number(
        0.1,
        bounds=(0, 1),
        step=0.01,
        label="Noise level",
        doc="The inliers' scatter about the curve.",
    )


def noise_type() -> param.Selector:
    return param.Selector(
        objects={
            "Gaussian": "gaussian",
            "Heavy-tailed": "heavy-tailed",
            "Growing with x": "growing",
        },
        label="Noise type",
        doc="The paper assumes Gaussian noise of one width; the other two break that.",
    )


def outlier_ratio(default: float) -> param.Number:
    return param.Number(
        default,
        bounds=(0, 0.95),
        step=0.05,
        label="Outlier ratio",
        doc="The share of all points that have nothing to do with the curve.",
    )


def outlier_type() -> param.Selector:
    return param.Selector(
        objects=OUTLIER_TYPES,
        label="Outlier type",
        doc="The model assumes outliers spread evenly; the other types break that.",
    )


def noise_model(models: dict[str, str]) -> param.Selector:
    return param.Selector(
        objects=dict(models),
        label="Noise model",
        doc="NIID-MSL lets the views' mixtures share parts. The next two are its baselines.",
    )


def single_updates() -> param.Boolean:
    return param.Boolean(
        False,
        label="Inside one iteration",
        doc="Step through the single updates, each with its equation and the plot that it changes.",
    )
