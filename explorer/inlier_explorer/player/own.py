"""What the user has chosen for their own data, apart from what the page suggested for it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from inlier_explorer.player.settings import Column, Columns, Settings
from inlier_explorer.player.uploads import Loaded


@dataclass
class Choices:
    """They last while files are added, removed or read again. The browser remembers them."""

    suggested: Mapping[str, Any] = field(default_factory=dict)
    chosen: dict[str, Any] = field(default_factory=dict)
    recalled: Mapping[str, Any] = field(default_factory=dict)  # what came from the browser's memory

    def follow(self, changes: Mapping[str, Any]) -> None:
        for name, value in changes.items():
            self.chosen[name] = value
            if value == self.suggested.get(name):
                del self.chosen[name]

    def recall(self, earlier: Mapping[str, Any]) -> None:
        """Take up an earlier visit's choices, except where the user has just made others."""
        fresh = {n: v for n, v in self.chosen.items() if v != self.recalled.get(n)}
        self.chosen, self.recalled = {**earlier, **fresh}, earlier

    def describe(self, route: str, loaded: Sequence[Loaded]) -> dict[str, Any]:
        """For web/memory.js, which sends it back with each upload."""
        return {"key": _key(route, loaded), "files": names_of(loaded), "chosen": self.chosen}


def names_of(loaded: Sequence[Loaded]) -> list[str]:
    return [each.name for each in loaded]


def _key(route: str, loaded: Sequence[Loaded]) -> str:
    """Equal for the same files in any order, also when they have grown."""
    files = sorted([each.name, *each.heading] for each in loaded)
    return hashlib.sha256(json.dumps([route, files]).encode()).hexdigest()[:32]


def earlier_choices(
    settings: Settings, route: str, loaded: Sequence[Loaded], remembered: Sequence[Any]
) -> dict[str, Any] | None:
    """What was chosen when these files were last loaded, and is still a valid setting."""
    key, valid = _key(route, loaded), {}
    if (record := next((each for each in remembered if each["key"] == key), None)) is None:
        return None
    for name, value in moved(settings, record["chosen"], record["files"], names_of(loaded)).items():
        with suppress(ValueError):
            settings.check(name, value)
            valid[name] = value
    return valid


def moved(
    settings: Settings, chosen: Mapping[str, Any], before: Sequence[str], now: Sequence[str]
) -> dict[str, Any]:
    """A setting of one file follows it to its new place in the list."""
    own = {
        f"{stem}{at}": (stem, name) for stem in settings.per_file for at, name in _places(before)
    }
    places = {name: at for at, name in _places(now)}
    kept = {setting: value for setting, value in chosen.items() if setting not in own}
    for setting, (stem, name) in own.items():
        if setting in chosen and name in places:
            kept[f"{stem}{places[name]}"] = chosen[setting]
    return kept


def _places(names: Sequence[str]) -> list[tuple[int, tuple[str, int]]]:
    """Counted from 1. Files with one name are told apart by their order."""
    return [(at + 1, (name, names[:at].count(name))) for at, name in enumerate(names)]


def on_offer(
    settings: Settings, chosen: Mapping[str, Any], offers: Mapping[str, Sequence[str]]
) -> dict[str, Any]:
    """Without the columns that the files do not have."""
    kept = dict(chosen)
    for name in chosen.keys() & offers.keys():
        if isinstance(settings.param[name], Columns):
            kept[name] = "\n".join(n for n in chosen[name].splitlines() if n in offers[name])
        elif isinstance(settings.param[name], Column) and chosen[name] not in offers[name]:
            del kept[name]
    return kept
