import numpy as np

from ...levels import Levels, levels_of
from ...text import counted, number, shortened
from ..blocks import Column, Grid, Page, Paragraph, Section

MOST_LISTED = 8


def section(page: Page) -> Section:
    table = page.result.stored("metadata")
    keys = list(table.columns)[: page.most(1000)]
    page.omit(len(keys), len(table.columns), "keys")
    varying, constant = [], []
    for key in keys:
        levels = levels_of(table, key)
        if len(levels) > 1:
            present = table.rows - (int(levels.counts()[-1]) if levels.has_missing else 0)
            values = len(levels) - levels.has_missing
            varying.append((shortened(key, 100), values, present, _described(levels)))
        elif len(levels) == 1:
            constant.append(f"{shortened(key, 60)} = {levels.label(0, 60)}")
    varying.sort(key=lambda row: (row[1] == 1, -row[2], row[1]))
    page.omit(page.most(200), len(varying), "keys that vary")
    page.omit(page.most(60), len(constant), "keys that do not vary")

    section = Section(
        "Metadata", [Paragraph(f"Keys that vary: {len(varying):,} of {len(keys):,}.")]
    )
    if varying:
        names, counts, presence, texts = zip(*varying[: page.most(200)], strict=True)
        columns = [
            Column("key", [*names]),
            Column("values", [number(count) for count in counts], [*counts]),
            Column("profiles", [number(count) for count in presence], [*presence]),
            Column("which (in how many profiles)", [*texts]),
        ]
        section.blocks.append(Grid(columns))
    if constant:
        same = "; ".join(constant[: page.most(60)])
        section.blocks.append(Paragraph(f"The same in all profiles: {same}", is_note=True))
    return section


def _described(levels: Levels) -> str:
    values = len(levels) - levels.has_missing
    if levels.is_numeric and values > 2 * MOST_LISTED:
        return f"from {levels.label(0)} to {levels.label(values - 1)}"
    counts = levels.counts()[:values]
    listed = np.sort(np.argsort(-counts, kind="stable")[:MOST_LISTED]).tolist()
    labels = zip(levels.labels(listed), listed, strict=True)
    rest = f" and {counted(values - len(listed), 'other')}" if values > len(listed) else ""
    return ", ".join(f"{label} ({counts[level]:,})" for label, level in labels) + rest
