import numpy as np

from ... import plot
from ...figures.diagnose import DIAGNOSE, worst_first
from ...store import StoredTable
from ..blocks import Block, Page, Paragraph, Section
from .tables import titled

__all__ = ["DIAGNOSE", "section"]

SPLIT = ("profile", "unit", "total", "user", "waiting", "overhead", "unknown", "imbalance")
VTUNE = ("vtune_effective", "vtune_spin", "vtune_overhead")


def section(page: Page, table: StoredTable) -> Section:
    result, rows = page.result, worst_first(table)
    blocks: list[Block] = [*page.picture(plot.diagnose, table=table.name)]
    if table.name + "_findings" in result.tables:
        findings = result.stored(table.name + "_findings")
        place = np.full(result.profile_count, table.rows)
        place[table.raw("profile")[rows]] = np.arange(len(rows))
        order = np.argsort(place[findings.raw("profile")], kind="stable")
        blocks += [
            Paragraph("Findings, from the profile with the least of your code on."),
            page.grid(findings, order, ("sentence", "advice", "profile"), most=40),
        ]
    has_vtune = not np.isnan(table.reals("vtune_effective")).all()
    blocks.append(page.grid(table, rows, SPLIT + VTUNE * has_vtune, most=40))
    if (
        table.name + "_callers" in result.tables
        and (callers := result.stored(table.name + "_callers")).rows
    ):
        order = np.argsort(-callers.reals("waiting") - callers.reals("overhead"), kind="stable")
        blocks += [
            Paragraph("Your functions that lead to the most waiting and overhead."),
            page.grid(callers, order, most=20),
        ]
    return titled("Diagnosis", "diagnose", table, blocks)
