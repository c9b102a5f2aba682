"""What a section of the report consists of. page.html knows how to show each block."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..errors import UsageError
from ..figures import canvas
from ..result import Result
from ..store import Array, StoredTable, joined
from ..text import date, number, percent, shortened, with_unit

MOST_COLUMNS = 24
LONGEST_CELL = 240
LARGEST_PICTURE = 300_000
MOST_PICTURES = 10


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_note: bool = False


@dataclass(frozen=True)
class Facts:
    pairs: list[tuple[str, str]]


@dataclass(frozen=True)
class Column:
    heading: str
    texts: list[str]
    numbers: list[float] | None = None
    """What to sort by, if not the texts."""


@dataclass(frozen=True)
class Grid:
    columns: list[Column]


@dataclass(frozen=True)
class Picture:
    address: str
    description: str


@dataclass(frozen=True)
class Tree:
    data: dict[str, Any]
    """As page.js reads it."""


Block = Paragraph | Facts | Grid | Picture | Tree


@dataclass
class Section:
    title: str
    blocks: list[Block]
    left_out: list[str] = field(default_factory=list)
    is_alarm: bool = False


class Page:
    """Makes blocks within the limits of one report, and notes what they leave out."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.detail = 1.0
        """Scales every limit. It is lowered for a section that would be too large."""
        self.left_out: list[str] = []
        self._pictures = 0

    def most(self, count: int) -> int:
        return max(1, int(count * self.detail))

    def omit(self, shown: int, total: int, what: str) -> None:
        if shown < total:
            self.left_out.append(f"{total - shown:,} of {total:,} {what}")

    def grid(
        self,
        table: StoredTable,
        rows: Array | None = None,
        columns: Sequence[str] | None = None,
        most: int = 100,
    ) -> Grid:
        """The first of some rows of a table; by default all are meant, and all columns."""
        total = table.rows if rows is None else len(rows)
        rows = np.arange(min(total, self.most(most))) if rows is None else rows[: self.most(most)]
        names = list(table.columns) if columns is None else [c for c in columns if table.has(c)]
        self.omit(len(rows), total, "rows")
        self.omit(min(len(names), MOST_COLUMNS), len(table.columns), "columns")
        return Grid([self.column(table, name, rows) for name in names[:MOST_COLUMNS]])

    def column(self, table: StoredTable, name: str, rows: Array) -> Column:
        described = table.field(name)
        heading = shortened(with_unit(name, described.unit), 80)
        if described.type == "node":
            paths = [*self.result.call_tree.paths, ""]
            texts = [paths[node] for node in _at(table.codes, name, rows, len(paths) - 1)]
        elif described.type == "profile":
            texts = self._files(_at(table.codes, name, rows, self.result.profile_count))
        elif described.type == "text":
            texts = _texts(table, name, rows)
        else:
            values = _at(table.reals, name, rows).tolist()
            if described.type == "bool":
                return Column(heading, [{0: "no", 1: "yes"}.get(value, "") for value in values])
            return Column(heading, [number(value) for value in values], values)
        return Column(heading, [shortened(text, LONGEST_CELL) for text in texts])

    def _files(self, profiles: Array) -> list[str]:
        table, rows = self.result.stored("profiles"), np.maximum(profiles, 0)
        parts = zip(_texts(table, "path", rows), _texts(table, "member", rows), strict=True)
        names = [f"{path}/{member}" if member else path for path, member in parts]
        return [name if at >= 0 else "" for name, at in zip(names, profiles, strict=True)]

    def picture(self, draw: Callable[..., Axes], **options: Any) -> list[Block]:
        """A figure or, if it cannot be had, nothing but a note."""
        if self._pictures >= MOST_PICTURES or self.detail < 0.1:
            self.left_out.append(f"the figure {draw.__name__}, for want of room")
            return []
        try:
            ax = draw(self.result, ax=canvas.blank(), **options)
        except UsageError as error:
            self.left_out.append(f"the figure {draw.__name__} ({shortened(str(error), 200)})")
            return []
        self._pictures += 1
        kind, image = "svg+xml", canvas.rendered(ax, "svg")
        if len(image) > LARGEST_PICTURE:
            kind, image = "png", canvas.rendered(ax, "png", dpi=100)
        address = f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
        return [Picture(address, (draw.__doc__ or "").partition("\n")[0])]


def changes(heading: str, values: Array) -> Column:
    return Column(heading, [percent(value) for value in values], values.tolist())


def _at(read: Callable[..., Any], name: str, rows: Array, *limit: int) -> Array:
    """Reads only some rows, in any order."""
    distinct, place = np.unique(rows, return_inverse=True)
    return np.asarray(read(name, *limit, joined(distinct, distinct + 1)))[place]


def _texts(table: StoredTable, name: str, rows: Array) -> list[str]:
    codes = _at(table.codes, name, rows, table.dictionary_size(name))
    used = np.unique(codes[codes >= 0])
    spans = joined(used, used + 1)
    entries = zip(table.dictionary(name, spans), table.kinds(name, spans), strict=True)
    texts = [
        date(int(text)) if kind == b"date" and text.isdecimal() else text for text, kind in entries
    ]
    text_of = dict(zip(used.tolist(), texts, strict=True))
    return [text_of.get(code, "") for code in codes.tolist()]
