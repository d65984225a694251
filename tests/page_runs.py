"""Runs a page in this process, with no browser."""

import json
import warnings
from dataclasses import dataclass, field

from inlier_explorer.catalog import explorer_type
from inlier_explorer.player.ledger import Ledger
from inlier_explorer.player.uploads import File
from inlier_explorer.protocol.encoding import encode
from inlier_explorer.protocol.events import Draw, Facts, Frame, Keep, Notice, Scene


@dataclass
class Played:
    scene: Scene | None = None
    frames: list = field(default_factory=list)
    drawn: dict = field(default_factory=dict)
    facts: dict = field(default_factory=dict)
    kept: dict = field(default_factory=dict)
    notices: list = field(default_factory=list)

    def sent_bytes(self):
        """About what the browser receives."""
        return len(encode([self.scene, self.drawn, *self.frames]))

    def plots(self):
        return [plot["name"] for plot in json.loads(encode(self.scene))["plots"]]


def with_step(ledger, subject, about, verdict, is_own):
    """The ledger with one more verdict, as the browser would send it."""
    origin = json.loads(encode(subject.origin))
    described = {"name": origin["name"], "witnesses": origin["witnesses"], "is_own": is_own}
    origins, steps = (ledger.stored or {"origins": {}, "steps": []}).values()
    entries = [{"verdict": verdict, **whom} for whom in about]
    step = {"key": str(len(steps)), "origin": origin["id"], "entries": entries}
    return Ledger.from_stored(
        {"origins": origins | {origin["id"]: described}, "steps": [*steps, step]}
    )


def upload(page, content, name="mine.csv"):
    added = page.upload.read([File(name, content)])
    page.load(page.upload.after_adding(page.loaded, added))
    return page


def play(route, own=None, code=None, **settings):
    page = explorer_type(route)
    played = Played()
    settings = page.settings_type(**{f"own_{name}": True for name in code or ()} | settings)
    settings.code = code or {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", UserWarning)
        events = list(page.run(settings, own))
    for event in events:
        match event:
            case Scene():
                played.scene = event
            case Frame():
                played.frames.append(event)
            case Draw():
                played.drawn |= event.updates
            case Facts():
                played.facts |= {name: float(value) for name, value in event.values.items()}
            case Keep():
                played.kept[event.name] = event.value
            case Notice():
                played.notices.append(event.text)
    played.notices += [str(warning.message) for warning in caught]
    return played
