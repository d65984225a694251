"""What can be set on /matching."""

from typing import Any, ClassVar

import param

from inlier_explorer.pages import choices
from inlier_explorer.player.settings import FILES, OWN, Group, Settings


class MatchingSettings(Settings):
    source = param.Selector(
        objects={
            "Non-rigid warp": "warp",
            "Homography": "homography",
            "Stereo": "stereo",
            "Unrelated": "unrelated",
            "Your images": OWN,
        },
        label="Pair",
        doc="A photograph rippled or tilted, a real stereo pair, two scenes, or your two uploads.",
    )
    photograph = param.Selector(
        objects={
            "Astronaut": "astronaut",
            "Cameraman": "camera",
            "Cat": "chelsea",
            "Coffee": "coffee",
        },
        label="Photograph",
        doc="Image 1. The more texture it has, the more SIFT points it gives.",
    )
    strength = param.Number(
        0.6,
        bounds=(0, 1),
        step=0.05,
        label="Distortion",
        doc="At 1, the ripple is 8% of the image's size, or the tilt is 75°.",
    )
    false_matches = param.Integer(
        0,
        bounds=(0, 20_000),
        step=500,
        label="Added false matches",
        doc="Matches between random places, with ratios borrowed from the real ones.",
    )
    seed = choices.seed()
    ratio_prior = param.Boolean(
        True,
        label="Ratio prior",
        doc="Trust a match more when its descriptor is much nearer than the runner-up's.",
    )
    overlay = param.Selector(
        objects={"Over image 2": "fringes", "Alone": "alone"},
        label="Warped image",
        doc="Laid over image 2, the warped image 1 shows coloured fringes wherever they differ.",
    )

    groups = (
        Group("Data", ["source", FILES, "photograph", "strength", "false_matches", "seed"]),
        Group("Model and view", ["ratio_prior", "overlay"]),
    )
    unspoiled: ClassVar[dict[str, Any]] = {"false_matches": 0}
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "A flag in the wind": {"source": "warp", "strength": 1.0},
        "A steep view of a flat picture": {"source": "homography", "strength": 0.9},
        "A real scene with depth": {"source": "stereo"},
        "Buried in false matches": {"source": "warp", "false_matches": 10_000},
        "Nothing in common": {"source": "unrelated"},
    }

    def hidden(self) -> set[str]:
        if self.source in ("warp", "homography"):
            return set()
        unused = {"strength"} if self.source == "unrelated" else {"strength", "photograph"}
        return unused if self.false_matches else {*unused, "seed"}
