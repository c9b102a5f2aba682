import numpy as np

from ...findings import Findings
from ..blocks import Page, Section
from .call_tree import STATISTICS


def section(page: Page) -> Section | None:
    """Only if the table has more than the call tree shows: groups, or other statistics."""
    result = page.result
    if "stats" not in result.tables:
        return None
    table = result.stored("stats")
    is_usual = {each.statistic for each in table.fields} <= {"", "sum", "var", *STATISTICS}
    if not result.metrics or (is_usual and not result.stats_keys and table.has("node")):
        return None
    main = result.metric().native
    fields = sorted(table.fields, key=lambda each: bool(each.statistic) and each.native != main)
    rows = np.argsort(-Findings(result, table).weights, kind="stable")
    return Section("Statistics", [page.grid(table, rows, [each.name for each in fields], 200)])
