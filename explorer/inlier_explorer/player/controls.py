"""Settings and uploads, described for web/controls.js."""

from collections.abc import Iterable, Mapping
from typing import Any

import param

from inlier_explorer.player.settings import FILES, OWN, Clicks, Column, Columns, Pinned, Settings
from inlier_explorer.player.uploads import Upload


def describe_controls(settings: type[Settings], upload: Upload | None) -> list[dict[str, Any]]:
    def describe(name: str) -> dict[str, Any]:
        if name != FILES:
            return _control(settings.param[name])
        fields = ("label", "help", "accept", "max_bytes", "max_files", "most")
        return {"name": name, "kind": "upload", **{key: getattr(upload, key) for key in fields}}

    return [
        {"title": group.title, "folded": group.folded, "controls": [*map(describe, group.names)]}
        for group in settings.groups
    ]


def spoiling(settings: Settings) -> list[str]:
    """The labels of the controls that are spoiling the data."""
    hidden = settings.hidden()
    active = [n for n, clean in settings.unspoiled.items() if getattr(settings, n) != clean]
    return list(dict.fromkeys(settings.param[n].label for n in active if n not in hidden))


def describe_upload(
    settings: Settings, before: Mapping[str, Any], earlier: Mapping[str, Any]
) -> list[str]:
    """What an upload has done to the settings, unasked."""
    values, usual, hidden = settings.values(), type(settings)().values(), settings.hidden()
    changed = [name for name in values if values[name] != before[name] and name not in hidden]
    restored = [name for name in changed if name in earlier and values[name] == earlier[name]]
    reset = [
        name
        for name in changed
        if before[name] != usual[name] == values[name]
        and name not in settings.unspoiled
        and not isinstance(settings.param[name], Column)
    ]
    notes = []
    if restored:
        notes.append(f"As you last set it for these data: {describe_values(settings, restored)}.")
    if reset:
        labels = ", ".join(settings.param[name].label for name in reset)
        notes.append(f"Set back to the default for your data: {labels}.")
    return notes


def as_code(class_name: str, settings: Settings) -> str:
    """Python that makes an explorer with these settings."""
    values, usual = settings.values(), type(settings)().values()
    arguments = []
    if values.get("source") == OWN:
        arguments, usual = ["...,  # your data"], {**usual, **settings.unspoiled, "source": OWN}
    switches = settings.code_switches()
    own = [name for name in settings.code_in_use() if name != "updates"]  # the model holds those
    arguments += [f"{name}=...,  # your code" for name in own]
    values = {name: value for name, value in values.items() if name not in {*switches, *own}}
    arguments += [f"{name}={value!r}," for name, value in values.items() if value != usual[name]]
    body = "".join(f"\n    {argument}" for argument in arguments) + "\n" * bool(arguments)
    return f"from inlier_explorer import {class_name}\n\n{class_name}({body})"


def summarise(settings: Settings) -> str:
    """The settings in effect as one line of text, for pages that have no controls."""
    hidden = settings.hidden()
    in_effect = [
        name
        for name, value in settings.values().items()
        if not (name in hidden or value is None or value is False or value in ("", [], {}))
    ]
    return describe_values(settings, in_effect)


def describe_values(settings: Settings, names: Iterable[str]) -> str:
    parts = []
    for name in names:
        parameter, value = settings.param[name], getattr(settings, name)
        if value is None or value is False:
            value = "auto" if value is None else "off"
        elif isinstance(parameter, Clicks):
            value = len(value)
        elif isinstance(parameter, param.Selector):
            chosen = value if isinstance(value, list) else [value]
            value = ", ".join(label for label, item in _options(parameter) if item in chosen)
        parts.append(parameter.label if value is True else f"{parameter.label}: {value}")
    return " · ".join(parts)


def _options(parameter: param.Selector) -> list[tuple[str, Any]]:
    return list(parameter.get_range().items())


def _control(parameter: param.Parameter) -> dict[str, Any]:
    return {
        "name": parameter.name,
        "label": parameter.label,
        "help": " ".join(parameter.doc.split()),
        **_input(parameter),
    }


def _input(parameter: param.Parameter) -> Mapping[str, Any]:
    match parameter:
        case Columns():
            return {"kind": "columns"}
        case Column():
            return {"kind": "select", "options": []}
        case Clicks():
            return {"kind": "clicks"}
        case Pinned():
            return {"kind": "pin", "names": parameter.names}
        case param.Boolean():
            return {"kind": "switch"}
        case param.ListSelector():
            return {"kind": "several", "options": _options(parameter)}
        case param.Selector():
            return {"kind": "select", "options": _options(parameter)}
    low, high = parameter.get_soft_bounds()
    return {
        "kind": "optional" if parameter.allow_None else "slider",
        "low": low,
        "high": high,
        "step": parameter.step or (1 if isinstance(parameter, param.Integer) else "any"),
    }
