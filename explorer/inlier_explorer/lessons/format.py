"""Lesson files. They must open for ever: docs/reference/links-and-lessons.md defines the format."""

import operator
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

VERSION = 1
MAX_LESSON_BYTES = 1_000_000

_FACT = r"(?:step\d+\.)?[A-Za-z_]\w*"
_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_CLAIM = re.compile(
    rf"\s*({_FACT})\s*(<=|>=|==|<|>)\s*(?:({_NUMBER})|(?:({_NUMBER})\s*\*\s*)?({_FACT}))\s*"
)
_FORMAT = r"[-+ ]?\d{0,2}[,_]?(?:d|(?:\.\d{1,2})?[eEfFgG%]?)"  # Python's, for a number
_PLACEHOLDER = re.compile(rf"\{{({_FACT})(?::({_FORMAT}))?\}}")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}


@dataclass(frozen=True)
class Step:
    settings: Mapping[str, Any]
    predict: str
    options: list[str]
    answer: str
    explain: str
    claims: list[str]
    frame: int = 0  # the one frame that it is about, counted from 1; 0 for the whole run

    def explanation(self, facts: Mapping[str, float]) -> str:
        return _PLACEHOLDER.sub(
            lambda found: _formatted(_fact(facts, found[1]), found[2]), self.explain
        )

    def quoted_steps(self) -> set[int]:
        """The numbers of the steps that it names, as in "step1.mae"."""
        text = " ".join([self.explain, *self.claims])
        return {int(number) for number in re.findall(r"step(\d{1,8})\.", text)}

    def broken_claims(self, facts: Mapping[str, float]) -> list[str]:
        return [claim for claim in self.claims if not _holds(claim, facts)]


@dataclass(frozen=True)
class Lesson:
    title: str
    page: str
    steps: list[Step]
    source: bytes


def _fact(facts: Mapping[str, float], name: str) -> float:
    if name not in facts:
        raise ValueError(f"The lesson asks for {name!r}; this run has {', '.join(facts)}.")
    return facts[name]


def _formatted(value: float, spec: str | None) -> str:
    """Facts are floats, which "d" refuses, and which "," alone would end in ".0"."""
    spec = re.sub(r"d$|(?<=[,_])$", ".0f", spec or ".3g")
    return format(value, spec)


def _claim_parts(claim: str) -> tuple[Any, ...]:
    if not (found := _CLAIM.fullmatch(claim)):
        raise ValueError(f'The claim {claim!r} is not like "mae < 0.1" or "mae < 2 * step1.mae".')
    return found.groups()


def _holds(claim: str, facts: Mapping[str, float]) -> bool:
    left, comparison, number, factor, right = _claim_parts(claim)
    bound = float(number) if number else float(factor or 1) * _fact(facts, right)
    return _COMPARISONS[comparison](_fact(facts, left), bound)


def _fields(table: Any, where: str, required: dict[str, type], optional: dict[str, type]) -> dict:
    kinds = {**required, **optional}
    if not isinstance(table, dict):
        raise ValueError(f"{where} must be a table, as under [[steps]].")
    for name in table.keys() - kinds.keys():
        raise ValueError(f"{where} has an unknown key {name!r}; it takes {', '.join(kinds)}.")
    for name in required.keys() - table.keys():
        raise ValueError(f"{where} lacks {name!r}.")
    fields = {name: table.get(name, kind()) for name, kind in kinds.items()}
    for name, value in fields.items():
        if not isinstance(value, kinds[name]):
            raise ValueError(f"{where}: {name!r} must be a {kinds[name].__name__}.")
    return fields


def _step(table: Any, number: int, shared: Mapping[str, Any]) -> Step:
    where = f"Step {number} of the lesson"
    optional: dict[str, type] = {"settings": dict, "options": list, "answer": str, "claims": list}
    optional["frame"] = int
    fields = _fields(table, where, {"predict": str, "explain": str}, optional)
    if not all(isinstance(text, str) for text in fields["options"] + fields["claims"]):
        raise ValueError(f"{where}: options and claims must be in quotes.")
    if fields["answer"] and fields["answer"] not in fields["options"]:
        raise ValueError(f"{where}: the answer {fields['answer']!r} is not among its options.")
    if fields["frame"] < 0:
        raise ValueError(f"{where}: frames are counted from 1.")
    for claim in fields["claims"]:
        _claim_parts(claim)
    return Step(**{**fields, "settings": {**shared, **fields["settings"]}})


def parse_lesson(source: bytes) -> Lesson:
    if len(source) > MAX_LESSON_BYTES:
        raise ValueError(f"A lesson file may hold up to {MAX_LESSON_BYTES // 10**6} MB.")
    try:
        table = tomllib.loads(source.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"The lesson is not TOML saved as UTF-8: {error}") from None
    if table.get("version") != VERSION:
        raise ValueError(f"This release reads lessons that start with `version = {VERSION}`.")
    required = {"version": int, "title": str, "page": str, "steps": list}
    fields = _fields(table, "The lesson", required, {"settings": dict})
    if not fields["steps"]:
        raise ValueError("The lesson has no steps.")
    steps = [_step(step, n, fields["settings"]) for n, step in enumerate(fields["steps"], start=1)]
    return Lesson(fields["title"], fields["page"].strip("/ ").lower(), steps, source)


@cache
def bundled_lessons(route: str) -> Mapping[str, Lesson]:
    """A page's lessons by name, from the files lessons/<route>/<order>-<name>.toml."""
    folder = files("inlier_explorer.lessons") / route
    paths = sorted(folder.iterdir(), key=lambda path: path.name) if folder.is_dir() else []
    return {
        path.name.removesuffix(".toml").partition("-")[2]: parse_lesson(path.read_bytes())
        for path in paths
    }
