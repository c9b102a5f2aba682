"""What the sections for tables share, and the one for a table that no other knows."""

from ...findings import Findings
from ...store import Array, StoredTable
from ...text import counted, shortened
from ..blocks import Block, Grid, Page, Paragraph, Section


def titled(title: str, op: str, table: StoredTable, blocks: list[Block]) -> Section:
    return Section(title if table.name == op else f"{title}: {shortened(table.name, 60)}", blocks)


def grid(page: Page, found: Findings, rows: Array, *columns: str, most: int = 100) -> Grid:
    """Some columns, after those that say what a row is about."""
    names = list(found.table.columns)
    return page.grid(found.table, rows, [*names[: names.index("metric") + 1], *columns], most)


def any_table(page: Page, table: StoredTable) -> Section:
    size = Paragraph(f"{counted(table.rows, 'row')}, {counted(len(table.columns), 'column')}.")
    return Section(f"Table {shortened(table.name, 60)}", [size, page.grid(table)])
