"""What can be set on /video."""

from typing import Any, ClassVar

import param

from inlier_explorer.pages import choices
from inlier_explorer.player.settings import FILES, OWN, Group, Settings

LONGEST_SIDE, MOST_FRAMES = 160, 200


class VideoSettings(Settings):
    source = param.Selector(
        objects={"Pedestrians": "pedestrians", "Drawn (synthetic)": "drawn", "Your video": OWN},
        label="Data",
        doc="A real clip, drawn people under drifting light whose masks are known, or your own.",
    )
    side = param.Integer(
        LONGEST_SIDE,
        bounds=(40, LONGEST_SIDE),
        step=20,
        label="Longest side, in pixels",
        doc="Frames shrink to this size. Half the size is four times as fast.",
    )
    standing = param.Number(
        0,
        bounds=(0, 0.95),
        step=0.05,
        label="A visitor stands still for",
        doc="Draws a person in red who stands still for this share of the clip. 0 draws nobody.",
    )
    shake = param.Number(
        0,
        bounds=(0, 8),
        step=0.5,
        label="Camera shake, in pixels",
        doc="Each frame is shifted at random by up to this much.",
    )
    noise = param.Number(
        0,
        bounds=(0, 60),
        step=1,
        label="Gaussian noise",
        doc="The standard deviation of noise added to every pixel, in grey levels out of 255.",
    )
    speckle = param.Number(
        0,
        bounds=(0, 0.3),
        step=0.01,
        label="Salt and pepper",
        doc="The share of the red, green and blue values that are set to 0 or 255.",
    )
    seed = choices.seed()
    noise_model = choices.noise_model(choices.MIXTURE_MODELS)
    max_rank = param.Integer(
        1,
        bounds=(1, 10),
        label="Rank cap",
        doc="How many ways the background may change. More follow the light, but absorb people.",
    )
    stabilise = param.Boolean(
        True, label="Steady the camera", doc="Aligns the frames before any method sees them."
    )
    compare = param.Boolean(
        True, label="Fit the other noise models", doc="Fits them too, after the one on screen."
    )
    threshold = param.Integer(
        30,
        bounds=(1, 254),
        softbounds=(1, 100),
        label="The median's threshold",
        doc="The baseline marks what is more grey levels than this from the temporal median.",
    )

    groups = (
        Group("Data", ("source", FILES, "side")),
        Group("Spoil it", ("standing", "shake", "noise", "speckle", "seed")),
        Group("Model", ("noise_model", "max_rank", "stabilise", "compare", "threshold")),
    )
    unspoiled: ClassVar[dict[str, Any]] = {"noise": 0, "speckle": 0, "shake": 0, "standing": 0}
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Known masks, drifting light": {"source": "drawn"},
        "Somebody stands still": {"standing": 0.7},
        "A shaky camera": {"shake": 3},
        "A shaky camera, not steadied": {"shake": 3, "stabilise": False},
        "A noisy sensor": {"noise": 12},
    }

    def methods(self) -> dict[str, str]:
        """Label -> name of each method whose masks are shown side by side."""
        models = {
            k: v for k, v in choices.MIXTURE_MODELS.items() if self.compare or v == self.noise_model
        }
        return {**models, "Median": "median"}

    def hidden(self) -> set[str]:
        return {"threshold"} if self.source == "drawn" else set()
