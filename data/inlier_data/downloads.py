"""Encoders for what users take away: CSV, PNG and zip."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inlier_data.parsing.cells import decoded
from inlier_data.parsing.header import is_value

BYTE_ORDER_MARK = "\ufeff"

_FORMULA_START = re.compile(r"(?!-[\d.]+\Z)\s*[-=+@].|[\t\r]", re.DOTALL)
_GUARDED = re.compile(r"""'(?<![^\n,"\ufeff]')(\s*[-=+@][^\n,"]{0,20})""")


def csv_text(columns: Mapping[str, ArrayLike]) -> str:
    """Plain CSV with commas and decimal points. NaN is an empty cell, and text stays text.

    Text beyond ASCII starts with a byte-order mark, without which Excel garbles its accents.
    """
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    writer.writerows(zip(*map(_cells, columns.values()), strict=True))
    text = out.getvalue()
    return text if text.isascii() else BYTE_ORDER_MARK + text


def unguarded(cells: NDArray[Any]) -> NDArray[Any]:
    """A column of text or bytes, without the apostrophes that `csv_text` put before formulas."""
    mark = b"'" if cells.dtype.kind == "S" else "'"
    rows = np.flatnonzero(cells.astype("S1" if cells.dtype.kind == "S" else "U1") == mark)
    if len(rows):
        cells = cells.copy()
    for row, text in zip(rows, decoded(cells[rows]), strict=True):
        if _inert(text[1:]) == text:
            cells[row] = cells[row][1:]
    return cells


def guard_note(files: Iterable[str | bytes]) -> str:
    """What to tell the user, if `csv_text` guarded any cell of these texts or zip archives."""
    for content in files:
        if isinstance(content, bytes):
            if zipfile.is_zipfile(io.BytesIO(content)):
                with zipfile.ZipFile(io.BytesIO(content)) as archive:
                    tables = (name for name in archive.namelist() if name.endswith(".csv"))
                    if note := guard_note(archive.read(name).decode() for name in tables):
                        return note
        elif found := _GUARDED.search(content):
            return (
                f"Text such as {found[1]} was written with a ' before it, so that a spreadsheet "
                "does not run it as a formula. Inlier Lab reads it back without."
            )
    return ""


def png_bytes(image: ArrayLike) -> bytes:
    """Encode a grey, RGB or RGBA picture: uint8, a mask, or floats from 0 to 1 (NaN is black)."""
    from PIL import Image

    pixels = np.asarray(image)
    if pixels.dtype != np.uint8:
        pixels = np.rint(255 * np.nan_to_num(pixels.astype(float)).clip(0, 1)).astype(np.uint8)
    out = io.BytesIO()
    Image.fromarray(pixels).save(out, "PNG")
    return out.getvalue()


def zip_bytes(files: Mapping[str, bytes | str]) -> bytes:
    """An archive of the named files."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def _cells(column: ArrayLike) -> Iterable[object]:
    values = np.asarray(column)
    if values.dtype.kind == "f":
        return ("" if value != value else value for value in values.tolist())
    if values.dtype.kind in "iub":
        return values.tolist()
    return map(_inert, map(str, values.tolist()))


def _inert(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return f"'{text}" if _FORMULA_START.match(text) and not is_value(text.strip()) else text
