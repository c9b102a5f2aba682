import numpy as np

from ...text import counted, date, number, shortened
from ..blocks import Block, Facts, Page, Paragraph, Section


def section(page: Page) -> Section:
    result, facts = page.result, page.result.provenance
    profiles = result.stored("profiles")
    formats = result.table_groups(profiles, ["format"])
    read = (f"{count:,} {formats.label(at)}" for at, count in enumerate(formats.counts()[:30]))
    seconds = sum(value for name, value in facts.items() if name.startswith("seconds_"))
    pairs = [
        ("Read", f"{counted(profiles.rows, 'profile')} ({', '.join(read)})"),
        ("Skipped", f"{counted(facts.get('skipped', 0), 'file')} without a profile"),
        ("Finished", f"{date(facts.get('finished', np.nan))} UTC, after {number(seconds, 2)} s"),
        ("Program", f"coppice {facts.get('version')} on {counted(facts.get('ranks', 1), 'rank')}"),
        ("Command", str(facts.get("command", ""))),
    ]
    blocks: list[Block] = [Facts([(name, shortened(text, 600)) for name, text in pairs])]
    rejected = result.stored("rejected") if "rejected" in result.tables else None
    if rejected is None or rejected.rows == 0:
        return Section("Input", [*blocks, Paragraph("No file was rejected.")])
    blocks.append(Paragraph(f"Rejected: {counted(rejected.rows, 'file')}."))
    return Section("Input", [*blocks, page.grid(rejected, most=200)])
