"""Events as the JSON text that web/decode.js reads, live or from a saved replay."""

import base64
import hashlib
import io
import json
import math
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import is_dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from bokeh.core.json_encoder import serialize_json
from bokeh.document import Document
from latex2mathml.converter import convert as tex_to_mathml

from inlier_explorer.protocol.events import Equation, Picture, Plot, Scene

_SYMBOL = re.compile(r"@(\w+)")


def encode(value: Any) -> str:
    return json.dumps(_plain(value), separators=(",", ":"), allow_nan=False)


def to_base64(content: bytes) -> str:
    return base64.b64encode(content).decode("ascii")


def _plain(value: Any) -> Any:
    match value:
        case np.ndarray():
            return _array(value)
        case np.generic():
            return _plain(value.item())
        case float():
            return value if math.isfinite(value) else None
        case list() | tuple():
            return [_plain(item) for item in value]
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
        case Picture():
            return {"$picture": to_base64(_compress(value))}
        case Equation():
            shown = {name: getattr(value, name) for name in ("meaning", "plots", "source")}
            return {**shown, "mathml": [*map(_mathml, _expanded(value).splitlines())]}
        case Scene():
            return {
                "type": "Scene",
                "frames_per_second": value.frames_per_second,
                "equations": _plain(value.equations),
                "symbols": {
                    name: equation.symbols[name].meaning
                    for equation in value.equations.values()
                    for name in _SYMBOL.findall(equation.tex)
                },
                "credit": value.credit,
                **_layout(value.build, value.arguments),
            }
        case _ if is_dataclass(value):
            return {"type": type(value).__name__, **_plain(vars(value))}
    return value


def _expanded(equation: Equation) -> str:
    """Each symbol gets a class, by which the browser finds it under the pointer."""
    return _SYMBOL.sub(
        lambda found: rf"\class{{symbol {found[1]}}}{{{equation.symbols[found[1]].tex}}}",
        equation.tex,
    )


@lru_cache(maxsize=256)
def _mathml(tex: str) -> str:
    return tex_to_mathml(tex.replace(r"\ln ", r"\ln\, "))  # MathML leaves no space after it


def _array(values: np.ndarray) -> Any:
    if values.dtype.kind not in "biuf":
        return values.tolist()
    if values.dtype == np.uint8 and values.ndim == 2 and values.size:  # fields are mostly blank
        return {"$grey": to_base64(_grey_png(values))}
    if values.dtype in (np.bool_, np.uint8):
        dtype = "uint8"
    else:
        dtype = "float32" if _fits_float32(values) else "float64"
    return {
        "$array": to_base64(values.astype(dtype).tobytes()),
        "dtype": dtype,
        "shape": values.shape,
    }


def _fits_float32(values: np.ndarray) -> bool:
    """False where single precision would show: dates, large offsets, extreme magnitudes."""
    finite = values[np.isfinite(values)]
    if values.dtype == np.float32 or finite.size == 0:
        return True
    low, high = float(finite.min()), float(finite.max())
    size = max(-low, high)
    return size == 0 or (1e-30 < size < 1e7 and size < 1e2 * (high - low))


def _compress(picture: Picture) -> bytes:
    import cv2

    pixels = picture.pixels
    has_alpha = pixels.ndim == 3 and pixels.shape[2] == 4
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA if has_alpha else cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png" if picture.lossless or has_alpha else ".jpg", pixels)[1].tobytes()


def _grey_png(values: np.ndarray) -> bytes:
    """Every browser can unpack a PNG, while older ones have no other way to inflate."""
    import PIL.Image

    file = io.BytesIO()
    PIL.Image.fromarray(values).save(file, "png", compress_level=1)
    return file.getvalue()


def _document(figures: Sequence[Any]) -> str:
    document = Document()
    with document.models.freeze():
        for figure in figures:
            document.add_root(figure)
    return serialize_json(document.to_json(deferred=False))


# Building and serialising Bokeh figures costs more than a small fit.
@lru_cache(maxsize=32)
def _layout(build: Callable[..., Sequence[Plot]], arguments: tuple[Hashable, ...]) -> dict:
    plots = build(*arguments)
    identity = repr((build.__module__, build.__qualname__, arguments))
    return {
        "key": hashlib.sha256(identity.encode()).hexdigest(),
        "plots": [_plain({**vars(plot), "figure": plot.figure is not None}) for plot in plots],
        "document": _document([plot.figure for plot in plots if plot.figure is not None]),
    }
