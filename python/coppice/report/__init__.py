"""A result as one HTML page that needs no network."""

import base64
import dataclasses
import hashlib
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import jinja2
import numpy as np
from markupsafe import Markup

from ..output import format_of, write_whole
from ..result import Result
from ..text import listed, shortened
from .blocks import Page, Section
from .sections import ANALYSES, OVERVIEW
from .sections.tables import any_table

LARGEST = 4_800_000
"""Bytes for all sections. The rest of the page is far below what that leaves of 5 MB."""
MOST_TABLES = 40
FOLDER = Path(__file__).parent

Maker = Callable[[Page], Section | None]


def write(result: Result, path: str | os.PathLike[str]) -> None:
    """Writes a result as one HTML page, of under 5 MB, that works offline."""
    format_of(path, ("html", "htm"))
    write_whole(path, page(result).encode())


def page(result: Result) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    tables = list(_table_makers(result))
    makers = [*OVERVIEW, *(maker for _, maker in tables[:MOST_TABLES])]
    with np.errstate(all="ignore"):  # Values may be infinite.
        parts = list(_rendered(Page(result), makers, templates.get_template("section.html")))
    left_out = [(part.title, "; ".join(part.left_out)) for part, _ in parts if part.left_out]
    if beyond := [name for name, _ in tables[MOST_TABLES:]]:
        left_out.append(("Further tables", listed(beyond, 50)))
    script = (FOLDER / "page.js").read_text(encoding="utf-8")
    return templates.get_template("page.html").render(
        name=shortened(os.path.basename(result.path), 100),
        summary=result.summary(),
        rejected=result.stored("rejected").rows if "rejected" in result.tables else 0,
        parts=parts,
        left_out=left_out,
        style=Markup((FOLDER / "page.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _table_makers(result: Result) -> Iterator[tuple[str, Maker]]:
    """The tables that a section knows, in the order of the sections, and then all others."""
    series = ["timeseries"] if "timeseries" in result.tables else []
    remaining = dict.fromkeys(name for name in [*result.analyses, *series] if name != "stats")
    for analysis, make in ANALYSES:
        for name in analysis.tables(result):
            if name in remaining:
                yield name, partial(make, table=result.stored(name))
                for shown in (name, *(name + ending for ending in analysis.more_tables)):
                    remaining.pop(shown, None)
    for name in remaining:
        yield name, partial(any_table, table=result.stored(name))


def _rendered(
    page: Page, makers: list[Maker], template: jinja2.Template
) -> Iterator[tuple[Section, Markup]]:
    """A section may take half of the room that is left; if it needs more, it shows less."""
    room = LARGEST
    for maker in makers:
        page.detail = 1.0
        while True:
            page.left_out = []
            section = maker(page)
            if section is None:
                break
            section = dataclasses.replace(section, left_out=page.left_out)
            if page.detail < 0.001:
                section = Section(section.title, [], ["all of it, for want of room"])
            html = template.render(section=section)
            size = len(html.encode())
            if size <= room / 2 or not section.blocks:
                room -= size
                yield section, Markup(html)
                break
            page.detail *= min(0.5, 0.45 * max(room, 0) / size)
