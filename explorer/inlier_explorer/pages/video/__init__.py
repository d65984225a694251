"""/video: foreground detection, with R, G and B as three views."""

from collections import deque
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from inlier_data.media import MAX_VIDEO_BYTES, Video, read_video
from inlier_explorer.pages.video import dataset, exports
from inlier_explorer.pages.video.foreground import Clip, background_model
from inlier_explorer.pages.video.run import run
from inlier_explorer.pages.video.settings import LONGEST_SIDE, MOST_FRAMES, VideoSettings
from inlier_explorer.player.explorer import Explorer
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.uploads import File, Loaded, Received, Upload
from inlier_explorer.protocol.events import Updates, View
from inlier_solvers.multiview.estimator import MultiViewSubspace

QUICK_SIDE = 80
_HELP = (
    f"MP4, MOV, AVI, WebM or MKV from a fixed camera, up to {MAX_VIDEO_BYTES >> 20} MB. It shrinks "
    f"to {MOST_FRAMES} evenly spaced frames of {LONGEST_SIDE} pixels."
)


def _loaded(name: str, video: Video) -> Loaded:
    return Loaded(name, f"{len(video.frames)} frames", video, video.notes)


def _read(files: Sequence[File]) -> list[Loaded]:
    ((name, content),) = files
    video = read_video(content, name, max_side=LONGEST_SIDE, max_frames=MOST_FRAMES)
    Clip.of(video.frames, stabilise=False)  # refuses one that is too short
    return [_loaded(name, video)]


class VideoExplorer(Explorer):
    """Watch `MultiViewSubspace` learn a background.

    `frames` is your own clip, as uint8 RGB of shape (frames, height, width, 3). Other keyword
    arguments are the page's settings, such as `shake=3`.
    """

    route = "video"
    settings_type = VideoSettings
    plot_names = ("detection", "side_by_side", "scores", "noise")
    upload = Upload("Upload a video", _HELP, "video/*,.mkv,.gif", _read, MAX_VIDEO_BYTES)
    downloads: ClassVar = {
        "Masks, probabilities and backgrounds (ZIP)": exports.frames_file,
        "Foreground share of each frame (CSV)": exports.shares_file,
    }
    run = staticmethod(run)
    refits_model = True

    def __init__(self, frames: ArrayLike | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        if frames is not None:
            checked = Clip.of(np.asarray(frames), stabilise=False).frames
            if len(checked) > MOST_FRAMES:
                step = -(-len(checked) // MOST_FRAMES)
                raise ValueError(
                    f"There are {len(checked)} frames, and the page takes {MOST_FRAMES}; "
                    f"give frames[::{step}]."
                )
            video = Video(dataset.shrunk(checked, LONGEST_SIDE), fps=np.nan)
            self.load([_loaded("frames", video)])

    @staticmethod
    def model_of(outcome: Outcome) -> MultiViewSubspace:
        """Fitted anew, to R, G and B as (frames, pixels): it is too large to keep with a run."""
        settings = outcome.settings
        clip = Clip.of(dataset.make_footage(settings, outcome.own).frames, settings.stabilise)
        model = background_model(settings.noise_model, settings.max_rank)
        deque(model.iterate(clip.views()), 0)  # `fit` would give advice that is meant for tables
        return model

    @staticmethod
    def is_heavy(settings: VideoSettings, _own: Any) -> bool:
        return settings.side > QUICK_SIDE

    @staticmethod
    def receive(videos: Sequence[Video]) -> Received:
        return Received(videos[0])

    @staticmethod
    def detail(outcome: Outcome, view: View) -> Updates:
        if (clip := outcome.kept("clip")) is None or view.scrub is None:
            return {}
        index = int(np.clip(view.scrub, 0, len(clip.frames) - 1))
        sketch, exact = outcome.kept(f"frame {view.frame}"), None
        if (answer := outcome.kept("answer")) and answer.frame == view.frame:
            sketch, exact = answer.sketch, answer.probability
        return {
            "pictures": dataset.pictures(clip, sketch, index, exact),
            "rivals": dataset.side_by_side(clip, outcome.kept("rivals") or (), index),
        }
