"""Each table in the layout that the user gave, and advice if another seems to be meant."""

from collections.abc import Sequence

from inlier_data.layouts import FEATURE_NAME, FeaturesInRows, Long, SamplesInRows, looks_long
from inlier_data.parsing.options import LAYOUTS
from inlier_data.tables import Table


def laid_out(
    table: Table, layout: str | None, key: str | None, ignore: Sequence[str], roles: Sequence[str]
) -> Sequence[SamplesInRows]:
    if layout and layout not in LAYOUTS:
        raise ValueError(f"“Layout” is {layout!r}; choose {', '.join(LAYOUTS)}.")
    if layout and not any(map(table.holds_numbers, table.columns)):
        return [SamplesInRows(table)]  # the samples' labels, beside views in another layout
    if layout == "long":
        return Long.views_of(table, roles)
    if layout == "features-in-rows":
        return [FeaturesInRows.of(table, key, ignore)]
    return [SamplesInRows(table)]


def layout_advice(tables: Sequence[Table], chosen: Sequence[str | None]) -> list[str]:
    """What to set, if tables whose layout was not given seem not to have samples in rows."""
    likely = [name or _likely_layout(t, tables) for t, name in zip(tables, chosen, strict=True)]
    odd = [
        f"{table.name} seems to have a row for each {'value' if name == 'long' else 'feature'}."
        for table, name, told in zip(tables, likely, chosen, strict=True)
        if not told and name != LAYOUTS[0]
    ]
    if not odd:
        return []
    if len(set(likely)) == 1:
        return [" ".join([*odd, f"If so, set “Layout” to {likely[0]}."])]
    return [" ".join([*odd, f"If so, set “Layout” for each table in turn: {', '.join(likely)}."])]


def _likely_layout(table: Table, tables: Sequence[Table]) -> str:
    if table.labels:
        return LAYOUTS[0]
    if looks_long(table):
        return "long"

    def shared(ours: set[str], theirs: set[str]) -> bool:
        return len(ours & theirs) > max(0.5 * min(len(ours), len(theirs)), 2)

    def margins(table: Table) -> tuple[set[str], set[str]]:
        return set(table.columns[1:]), set(table.written(table.columns[0]))

    # Views share their samples, and not their features.
    first = table.columns[0]
    across, down = margins(table)
    others = [margins(other) for other in tables if other is not table]
    if any(shared(down, theirs) for _, theirs in others):
        return LAYOUTS[0]
    heads_samples = any(shared(across, names) for margin in others for names in margin)
    if FEATURE_NAME.fullmatch(first) or (heads_samples and not table.holds_numbers(first)):
        return "features-in-rows"
    return LAYOUTS[0]
