"""How cells are held between reading and writing: as the text that the user wrote."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Row = tuple[int, list[str]]  # the line's number, from 1, and its cells


class TypedNumber(str):
    """A cell that its workbook or DataFrame stores as a number. No decimal mark applies to it."""

    __slots__ = ()

    @classmethod
    def of(cls, number: float) -> "TypedNumber":
        return cls(str(number).removesuffix(".0"))


def decoded(cells: NDArray[Any]) -> NDArray[Any]:
    """A row or column of UTF-8 bytes as text; any other is returned as it is."""
    if cells.dtype.kind != "S":
        return cells
    return np.array([cell.decode() for cell in cells.tolist()], dtype=object)


class Cells(Mapping[str, NDArray[Any]]):
    """Columns by name: text, or the numbers and dates of a DataFrame.

    Text may be stored as bytes, since making a Python string of each cell is most of the time
    and memory that a large file takes.
    """

    def __init__(self, stored: dict[str, NDArray[Any]]) -> None:
        self.stored = stored

    def __getitem__(self, name: str) -> NDArray[Any]:
        return decoded(self.stored[name])

    def __contains__(self, name: object) -> bool:
        return name in self.stored

    def __iter__(self) -> Iterator[str]:
        return iter(self.stored)

    def __len__(self) -> int:
        return len(self.stored)
