"""Column names: made distinct, and found again however a user types them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

ID_NAME = re.compile(
    r"(?i:id|index|key|name|row|sample|subject|patient|participant|barcode|unnamed: 0)"
    r"|(?i:date|datetime|timestamp)"
    r"|(?i:.*[ _.]id|(sample|subject|patient)id)|.*[a-z](ID|Id)"
)


def unique_names(names: list[str]) -> list[str]:
    """Name the nameless "column 3", and repeats "y (2)"."""
    unique: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for position, written in enumerate(names, 1):
        name = candidate = " ".join(written.split()) or f"column {position}"
        while candidate in unique:
            seen[name] += 1
            candidate = f"{name} ({seen[name] + 1})"
        unique[candidate] = None
    return list(unique)


def matching(name: str, columns: Collection[str]) -> list[str]:
    """The columns that `name` may mean: exactly, in another case, or give or take a unit."""
    if name in columns:
        return [name]
    wanted, bare = _folded(str(name)), _without_unit(str(name))
    return (
        [column for column in columns if _folded(column) == wanted]
        or [column for column in columns if _without_unit(column) == wanted]
        or [column for column in columns if _folded(column) == bare]
    )


def plain_label(label: object) -> str:
    """Without the differences that no one can see: in spaces, and in how accents are encoded."""
    return " ".join(unicodedata.normalize("NFC", str(label)).split())


def lookalikes(labels: Iterable[str]) -> list[list[str]]:
    """The sets of labels that differ only in case, spaces, underscores or a closing full stop."""
    alike: dict[str, list[str]] = {}
    for label in dict.fromkeys(labels):
        alike.setdefault(_folded(label).replace(" ", "").rstrip("."), []).append(label)
    return [spellings for spellings in alike.values() if len(spellings) > 1]


def words(name: str) -> str:
    """In lower case, without a unit, and with "decimalLatitude" as two words."""
    return _without_unit(re.sub(r"(?<=[a-z])(?=[A-Z])|\.", " ", name))


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _without_unit(name: str) -> str:
    return _folded(re.sub(r"[\[(].*[\])]$", "", name))


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 40:,} more" if len(names) > 40 else ""
    return ", ".join(map(repr, names[:40])) + more
