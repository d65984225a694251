"""All the verdicts that a browser has stored, and which of them hold for the data on a page.

Those on the user's files go by names, as in a verdict file. But two loggers' files have the same
names, so each verdict also has an origin, with a few witnesses: values of the data on which it was
given. Data that contradict most of the witnesses that they share are other data.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

from inlier_explorer.protocol.events import Flag, Origin
from inlier_explorer.tables.verdicts import Verdict, Verdicts, is_on_column, without

MAX_LEDGER_BYTES = 4_000_000  # browsers give a site about 5 MB
Testimony = list[tuple[Verdict, bool]]  # the witnesses that are found, and whether each agrees


class Subject(Protocol):
    """The data under review. `pages/flags` has one for readings and one for cells."""

    @property
    def origin(self) -> Origin: ...

    @property
    def name(self) -> str:
        """The start of the verdict file's name."""

    def select(self, box: Sequence[float], pixel: Sequence[float]) -> Flag | None:
        """What lies in (left, right, bottom, top), or nearest to it if it is a point."""

    def column(self, whom: Verdict) -> Flag:
        """The whole column of the reading or cell that `whom` names."""

    def notes(self, verdicts: Verdicts) -> list[str]:
        """See `Verdicts.notes`."""

    def matched(self, verdicts: Verdicts) -> set[int]:
        """The indices of those that name anything that is fitted."""

    def confirmed(self, witnesses: Verdicts) -> dict[int, bool]:
        """See `Verdicts.confirmed`. It looks at the whole of the user's tables."""


class Entry(NamedTuple):
    verdict: Verdict
    origin: str
    step: str  # the key of the press of a button, or the loaded file, that gave it


@dataclass(frozen=True)
class Use:
    """What a ledger has to say on one subject."""

    verdicts: Verdicts = field(default_factory=Verdicts)
    steps: Sequence[str] = ()  # those that gave them
    notes: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Ledger:
    """web/ledger.js holds it, and sends all of it after each change."""

    entries: Sequence[Entry] = ()
    origins: Mapping[str, Origin] = field(default_factory=dict)
    stored: Any = None  # as it came

    def __len__(self) -> int:
        return len(self.entries)

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        origins = {key: Origin(id=key, **origin) for key, origin in stored["origins"].items()}
        for origin in origins.values():
            Verdicts.from_entries(origin.witnesses, "The stored verdicts")
        entries = [
            Entry(verdict, step["origin"], step["key"])
            for step in stored["steps"]
            for verdict in Verdicts.from_entries(step["entries"], "The stored verdicts").entries
        ]
        return cls(entries, origins, stored)

    def use(self, subject: Subject, is_own: bool) -> Use:
        """The verdicts to fit with."""
        entries = self._of_its_kind(subject, is_own)
        entries = [entries[at] for at in sorted(subject.matched(_verdicts(entries)))]
        held, others = self._sifted(entries, subject, needs_proof=True)
        steps = sorted({entry.step for entry in held})
        return Use(_verdicts(held).without_repeats(), steps, self._on_other_data(others, "used"))

    def file_for(self, subject: Subject, is_own: bool) -> Use:
        """The verdicts to save: on any column, series or file, unless these data contradict them,
        since a verdict file goes by names alone.
        """
        held, others = self._sifted(self._of_its_kind(subject, is_own), subject, needs_proof=False)
        return Use(_verdicts(held).without_repeats(), notes=self._on_other_data(others, "saved"))

    def given_on(self, name: str) -> Verdicts:
        entries = [entry for entry in self.entries if self.origins[entry.origin].name == name]
        return _verdicts(entries).without_repeats()

    def _of_its_kind(self, subject: Subject, is_own: bool) -> list[Entry]:
        """Examples all have the same few names, so theirs hold for just the same data."""
        if is_own:
            own = [entry for entry in self.entries if self.origins[entry.origin].is_own]
            return self._in_renamed_views(own, subject)
        return [entry for entry in self.entries if entry.origin == subject.origin.id]

    def _in_renamed_views(self, entries: list[Entry], subject: Subject) -> list[Entry]:
        """A view has its file's name. Its witnesses find it again in "rna (1).csv"."""
        present = {witness.get("view") for witness in subject.origin.witnesses}
        strays = [e for e in entries if "view" in e.verdict and e.verdict["view"] not in present]
        anywhere = Verdicts(tuple(without(entry.verdict, "view") for entry in strays))
        names = {}
        for at in subject.matched(anywhere) if None not in present else ():
            if (key := (strays[at].origin, strays[at].verdict["view"])) not in names:
                own = [w for w in self.origins[key[0]].witnesses if w["view"] == key[1]]
                moved = [{**w, "view": view} for view in present for w in own]
                votes = _votes(moved, _testimony(moved, subject))
                found = (v for v, vote in votes.items() if v and vote[True] > vote[False] + 1)
                names[key] = next(found, key[1])
        return [
            entry._replace(verdict={**entry.verdict, "view": names[key]})
            if (key := (entry.origin, entry.verdict.get("view"))) in names
            else entry
            for entry in entries
        ]

    def _sifted(
        self, entries: Sequence[Entry], subject: Subject, needs_proof: bool
    ) -> tuple[list[Entry], list[Entry]]:
        """Those that hold, and those on other data. With `needs_proof`, a verdict on a whole
        column, which names no reading, holds only if its witnesses are found.
        """
        votes, unchanged = {}, {}
        for key in {entry.origin for entry in entries} - {subject.origin.id}:
            witnesses = self.origins[key].witnesses
            found = _testimony(witnesses, subject)
            votes[key], unchanged[key] = _votes(witnesses, found), _unchanged_series(found)
        held: list[Entry] = []
        others: list[Entry] = []
        for entry in entries:
            vote = votes.get(entry.origin, {}).get(entry.verdict.get("view"))
            if vote is None or _series(entry.verdict) in unchanged[entry.origin]:
                holds = True
            elif vote.total():
                holds = vote[True] > vote[False]
            else:
                holds = not (needs_proof and is_on_column(entry.verdict))
            (held if holds else others).append(entry)
        return held, others

    def _on_other_data(self, entries: Sequence[Entry], fate: str) -> list[str]:
        names = dict.fromkeys(self.origins[entry.origin].name for entry in entries)
        return [
            f"Your verdicts on {name} are not {fate} here: it held other values under these names."
            for name in names
        ]


def _verdicts(entries: Sequence[Entry]) -> Verdicts:
    return Verdicts(tuple(entry.verdict for entry in entries))


def _testimony(witnesses: Sequence[Verdict], subject: Subject) -> Testimony:
    confirmed = subject.confirmed(Verdicts(tuple(witnesses)))
    return [(witnesses[at], agrees) for at, agrees in confirmed.items()]


def _votes(witnesses: Sequence[Verdict], found: Testimony) -> dict[str | None, Counter[bool]]:
    """For each view, and under None for all, how many witnesses are confirmed and contradicted."""
    votes: dict[str | None, Counter[bool]] = {w.get("view"): Counter() for w in witnesses}
    votes[None] = Counter()
    for witness, agrees in found:
        for view in {witness.get("view"), None}:
            votes[view][agrees] += 1
    return votes


def _series(verdict: Verdict) -> tuple[Any, ...]:
    return verdict.get("view"), verdict.get("column"), *sorted(verdict.get("group", {}).items())


def _unchanged_series(found: Testimony) -> set[tuple[Any, ...]]:
    """A sensor keeps its verdicts when the others are corrected. One witness may agree by luck."""
    votes: dict[tuple[Any, ...], Counter[bool]] = {}
    for witness, agrees in found:
        votes.setdefault(_series(witness), Counter())[agrees] += 1
    return {series for series, vote in votes.items() if vote[True] > 1 and not vote[False]}
