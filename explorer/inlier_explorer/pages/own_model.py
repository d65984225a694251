"""A user's estimator in a page's place, as `model=` gives it."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import clone

from inlier_explorer.player.settings import PINNED, OwnCode, Settings


def own_model() -> OwnCode:
    return OwnCode("Your model", "Fit the estimator that you gave in Python as model=.")


def own_updates() -> OwnCode:
    return OwnCode("Your updates", "Run your own functions in the place of the paper's updates.")


def as_code(model: Any, kind: type) -> dict[str, Any]:
    """For `Page`. It is a copy, so that the page shows what was given and changes nothing."""
    if model is None:
        return {}
    if not isinstance(model, kind):
        raise ValueError(f"model is a {type(model).__name__}; give a {kind.__name__}.")
    model = clone(model)
    return {"model": model, **({"updates": model.updates} if model.updates else {})}


def implied(code: Mapping[str, Any]) -> dict[str, Any]:
    """The user's updates play one at a time, beside ours."""
    return {"single_updates": True, PINNED: {"own_updates": False}} if "updates" in code else {}


def chosen(settings: Settings) -> Any:
    """A new copy of the user's model, or None if it is not in use."""
    if (model := settings.own("model")) is None:
        return None
    return clone(model).set_params(updates=settings.own("updates"))


def without_updates(model: Any) -> Any:
    return clone(model).set_params(updates=None)


def refuse_script(settings: Settings) -> None:
    if settings.own("model") is not None:
        raise ValueError(
            "A script cannot hold your own model's code. In Python, the explorer's .model is the "
            "fitted estimator."
        )
