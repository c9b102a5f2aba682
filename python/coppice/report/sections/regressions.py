from ...findings import Findings
from ...text import counted, quoted
from ..blocks import Page, Paragraph, Section
from . import changepoints, compare

# Each module gives the rows that bear on today (`current`), shows them (`verdicts`) and has a noun.
JUDGES = ((compare.COMPARE, compare), (changepoints.CHANGEPOINTS, changepoints))


def section(page: Page) -> Section:
    """Only causes are listed: the regions above them are slower because they are."""
    result, section, total = page.result, Section("Regressions", []), 0
    tables = [(name, judge) for analysis, judge in JUDGES for name in analysis.tables(result)]
    page.omit(10, len(tables), "tables with verdicts")
    for name, judge in tables[:10]:
        found = Findings(result, result.stored(name))
        rows = judge.current(found)
        verdicts = found.table.texts("verdict")[rows]
        rows = rows[verdicts == "regression"]
        is_cause = found["is_cause"][rows] != 0
        causes = rows[is_cause] if is_cause.any() else rows
        text = f"The table {quoted(name)} has {counted(len(causes), judge.REGRESSION)}"
        if len(causes) < len(rows):
            text += f", which also {'shows' if len(causes) == 1 else 'show'} in "
            text += f"{counted(len(rows) - len(causes), 'region')} above"
        if undecided := int((verdicts == "undecided").sum()):
            text += f"; {counted(undecided, 'change')} cannot be told from noise"
        for verdict in ("new", "vanished"):
            if count := int((verdicts == verdict).sum()):
                text += f"; {counted(count, verdict + ' region')}"
        section.blocks.append(Paragraph(text + "."))
        if len(causes):
            section.blocks.append(judge.verdicts(page, found, causes))
        total += len(causes)
    if not tables:
        text = "Not looked for: the job has no step compare or changepoints."
        return Section("Regressions", [Paragraph(text, is_note=True)])
    section.title = counted(total, "regression") if total else "No regression found"
    section.is_alarm = total > 0
    return section
