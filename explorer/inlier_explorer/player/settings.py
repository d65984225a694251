"""A page's settings. Bounds, labels and help are declared once, on the parameter."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

import param

OWN = "own"  # the value of a `source` setting that means the user's own data
FILES = "files"  # in a `Group`, the upload button and the list of what is loaded
PINNED = "pinned"  # the name that a page's `Pinned` setting must have


class Group(NamedTuple):
    """Controls under one heading. A name is a setting, or `FILES`."""

    title: str
    names: Sequence[str]
    folded: bool = False


class Column(param.String):
    """A choice that the user's file offers, through `Received.choices`. Links leave it out."""


class Columns(Column):
    """Several such choices in the order chosen, one on each line. No name holds a line break."""


class _Optional:
    """A number that may be left empty. With no soft bounds, `pn.Param` gives it a box, not a
    slider, which cannot be empty."""

    __slots__ = ()

    def get_soft_bounds(self) -> tuple[None, None]:
        return None, None


class OptionalNumber(_Optional, param.Number):
    pass


class OptionalInteger(_Optional, param.Integer):
    pass


class Clicks(param.List):
    """Clicks on a plot, oldest first, each a list of `width` numbers. Its control is Undo."""

    __slots__ = ["width"]
    LIMIT = 100  # keeps a link under the 8 kB that proxies accept

    def __init__(self, width: int, **options: Any) -> None:
        self.width = width
        super().__init__(default=[], bounds=(0, self.LIMIT), **options)

    def _validate(self, clicks: Any) -> None:
        super()._validate(clicks)
        for click in clicks:
            if not (isinstance(click, list) and len(click) == self.width):
                raise ValueError(f"A click must be a list of {self.width} numbers.")
            if not all(_is_number(number) for number in click):
                raise ValueError("A click must hold finite numbers.")


class OwnCode(param.Boolean):
    """Whether to use an argument that was given in Python. That of `own_model` is "model"."""

    def __init__(self, label: str, doc: str) -> None:
        super().__init__(False, label=label, doc=doc)


class Pinned(param.Dict):
    """The run to compare with, as its values of these model settings. Empty pins nothing."""

    __slots__ = ["names"]

    def __init__(self, *names: str) -> None:
        self.names = names
        doc = "Keep this fit on screen, then change a model setting to see both on the same data."
        super().__init__(default={}, label="Compare", doc=doc)

    def _validate(self, pinned: Any) -> None:
        if not isinstance(pinned, dict) or not pinned.keys() <= set(self.names):
            raise ValueError(f"A pinned run is given by values of {', '.join(self.names)}.")
        for name, value in pinned.items():
            self.owner.check(name, value)


def pinned_values(values: Mapping[str, Any]) -> dict[str, Any] | None:
    """All the settings of the pinned run, if there is one."""
    return {**values, **values[PINNED], PINNED: {}} if values.get(PINNED) else None


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


class Settings(param.Parameterized):
    """Subclasses declare parameters with a `label`, a one-line `doc` and hard bounds."""

    groups: ClassVar[Sequence[Group]] = ()
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    # The settings that spoil data on purpose, at the values that leave it alone.
    unspoiled: ClassVar[Mapping[str, Any]] = {}
    # The choices of columns that hold for the next file too, if it has the same columns.
    columns_in_use: ClassVar[Sequence[str]] = ()
    # Settings that each loaded file has for itself: "id" stands for id1, id2 and so on.
    per_file: ClassVar[Sequence[str]] = ()

    # The user's Python objects, by argument. They never come from a browser.
    code: Mapping[str, Any] = MappingProxyType({})

    def own(self, argument: str) -> Any:
        """That one of the user's objects, if it is in use."""
        return self.code.get(argument) if getattr(self, f"own_{argument}") else None

    def code_switches(self) -> dict[str, str]:
        """Each `OwnCode` setting, and its argument."""
        names = (name for name in self.param if isinstance(self.param[name], OwnCode))
        return {name: name.removeprefix("own_") for name in names}

    def code_in_use(self) -> list[str]:
        return [one for one in self.code_switches().values() if self.own(one) is not None]

    def lacking_code(self) -> set[str]:
        """The switches that have nothing to switch."""
        return {name for name, one in self.code_switches().items() if one not in self.code}

    def hidden(self) -> set[str]:
        """The controls that have no effect under the present values."""
        return set()

    def implied(self, changes: Mapping[str, Any]) -> Mapping[str, Any]:
        """What else changes when the user makes these changes in the controls."""
        return {}

    def on_change(self, callback: Callable[..., None]) -> Any:
        """Call back after every assignment, even of the same value: the data may be new."""
        return self.param.watch(callback, list(self.values()), onlychanged=False)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.param if name != "name"}

    @classmethod
    def check(cls, name: str, value: Any) -> None:
        """Raise a ValueError that says what the setting accepts, unless it accepts `value`."""
        if name == "name" or name not in cls.param:
            raise ValueError(f"There is no setting {name!r}.")
        parameter = cls.param[name]
        try:
            if isinstance(parameter, param.Number) and not (value is None or _is_number(value)):
                raise ValueError
            if isinstance(parameter, param.Selector) and (value is None or isinstance(value, bool)):
                raise ValueError
            cls(**{name: value})
        except (ValueError, TypeError):
            shown = repr(value) if len(repr(value)) < 40 else "that value"
            raise ValueError(
                f"{parameter.label} cannot be {shown}: it takes {_accepted(parameter)}."
            ) from None


def _accepted(parameter: param.Parameter) -> str:
    if isinstance(parameter, param.Number):
        kind = "a whole number" if isinstance(parameter, param.Integer) else "a number"
        return "{} from {:,} to {:,}".format(kind, *parameter.bounds)
    if isinstance(parameter, param.Selector):
        return "any of " + ", ".join(map(str, parameter.objects))
    if isinstance(parameter, Pinned):
        return "valid values of " + ", ".join(parameter.names)
    if isinstance(parameter, Clicks):
        return f"at most {Clicks.LIMIT} clicks"
    return "true or false" if isinstance(parameter, param.Boolean) else "text"
