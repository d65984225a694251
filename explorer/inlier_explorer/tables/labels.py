"""Which numbers describe a sample rather than measure it: codes, and a sample sheet's columns."""

import re
from collections.abc import Sequence

from inlier_data.parsing.names import listed, words
from inlier_data.parsing.notes import Routine
from inlier_data.parsing.numbers import bound_side, has_unit, is_number
from inlier_data.tables import Table
from inlier_explorer.tables.rows import numberings, share_of_own_samples

_CODE_NAME = re.compile(
    r"(batch|plate|lane|run|block|cage|well|site|cent(er|re)|group|cohort|class|cluster|label"
    r"|rep(licate)?|treatment|condition|genotype|sex|gender|grade|stage|zip|code)"
    r"( (no|nr|number|code))?"
)
_COVARIATE = re.compile(
    r"\b(age|bmi|weight|height|dose|year|visit|time ?point|survival|follow ?up|status|rin)\b"
)
_SHEET_NAME = re.compile(
    r"sample.?(sheet|info|table)|meta.?data|col.?data|pheno|annot|covariate|design|demograph"
)
_GRADE = re.compile(r"\d+ ?[a-z+-]\d?|\d+[-–/]\d+|[a-z]", re.IGNORECASE)  # 2a, 3+, 1-2, X
_MOST_LEVELS = 25
_MOST_SHEET_NUMBERS = 10


def choose_features(
    tables: Sequence[Table],
    ids: Sequence[str | None],
    ignore: Sequence[str],
    include: Sequence[str],
    notes: list[str],
) -> list[list[str]]:
    """For each table, the columns to fit."""
    pairs = list(zip(tables, ids, strict=True))
    wanted = [_found(table, include) for table in tables]
    offered, features = [], []
    for (table, key), forced in zip(pairs, wanted, strict=True):
        skipped = {key, *_found(table, ignore)}
        offered.append([name for name in table.columns if name not in skipped])
        numbers = list(filter(table.holds_numbers, offered[-1]))
        labels = set(table.labels or numberings(table))
        if not table.labels:
            labels.update(name for name in numbers if holds_codes(table, name))
        features.append([name for name in numbers if name in forced or name not in labels])
    widest = max(map(len, features))
    for (table, key), names, own, forced in zip(pairs, offered, features, wanted, strict=True):
        own_share = share_of_own_samples(table, key, [p for p in pairs if p[0] is not table])
        if own and not forced and is_sample_sheet(table, names, own, widest, own_share > 0.05):
            notes.append(
                f"{table.name} seems to be a sample sheet, so it only labels the samples. To make "
                f"it a view, set “Fit anyway” to {own[0]!r}."
            )
            own.clear()
        elif labels := set(names) - set(own):
            kept = [name for name in names if name in labels]
            code = next(filter(table.holds_numbers, kept), None)
            remedy = f" If {code!r} is a measurement, set “Fit anyway” to it." if code else ""
            if own or code:
                notes.append(
                    Routine(
                        f"{table.name}: kept as labels, and not fitted: {listed(kept)}.{remedy}"
                    )
                )
            else:
                notes.append(
                    Routine(
                        f"{table.name} has no column of numbers, so it only labels the samples."
                    )
                )
    return features


def _found(table: Table, names: Sequence[str]) -> set[str]:
    return {table.find(name) for name in names if table.has(name)}


def holds_codes(table: Table, name: str) -> bool:
    """Whether cells that read as numbers name classes: 01 and 02, 5 mg and 10 mg, or 2 and 2a."""
    is_named = bool(_CODE_NAME.fullmatch(words(name)))
    if not table.is_text(name):
        return is_named and not (table.cells[name] % 1 > 0).any()
    sample = table.sample(name)
    if all(map(str.isdigit, sample)):
        width = min(map(len, sample))
        if is_named or (width > 1 and any(c[0] == "0" and len(c) == width for c in sample)):
            return True
    if not has_unit(sample[0]):
        try:
            if not table.readings(name).unreadable:
                return False
        except ValueError:  # raised again when the column is fitted, unless it holds codes
            pass
    cells = [cell.strip() for cell in table.written(name).tolist()]
    filled = [cell for cell in cells if cell.lower() not in table.blanks]
    levels = set(filled)
    if len(levels) > min(_MOST_LEVELS, len(filled) / 2):
        return False
    if has_unit(sample[0]):  # readings near a limit have few levels too
        is_read = any(map(bound_side, levels))
        return not is_read and len(levels) <= min(_MOST_LEVELS / 3, len(filled) / 3)
    others = {cell for cell in levels if not is_number(cell)}
    is_whole = all(cell.isdigit() or bound_side(cell) for cell in levels - others)
    return is_whole and (is_named or any(map(_GRADE.fullmatch, others)))


def is_sample_sheet(
    table: Table, columns: Sequence[str], numbers: Sequence[str], widest: int, lists_others: bool
) -> bool:
    """Whether a table beside a view of `widest` features mostly says who the samples are.

    Of its `columns` besides the id, `numbers` would be fitted. `lists_others` tells that it has
    many samples that no other table has.
    """
    if widest < max(5, 2 * len(numbers)) or table.labels:
        return False
    measured = [name for name in numbers if not _COVARIATE.search(words(name))]
    described = len(columns) - len(measured)
    if described >= len(measured):
        return True
    is_hinted = bool(_SHEET_NAME.search(table.name.lower())) or (described > 0 and lists_others)
    return is_hinted and len(measured) <= _MOST_SHEET_NUMBERS
