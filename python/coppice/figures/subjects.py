"""What a figure shows if it is not told, and what it leaves out if there is too much."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, timezone

import dateutil.parser
import numpy as np

from ..errors import UsageError
from ..levels import Levels
from ..measure import Measure
from ..samples import Samples
from ..store import Array
from ..text import quoted
from ..tree import Node, several
from . import canvas
from .options import check_range

MOST_ROWS = 200
_DATE = re.compile(r"^\d{4}[-/]\d\d?\b|^\d{8}(T|$|\d{6}$)|^[\w, ]*\b[A-Za-z]{3,9}\b.* \d{4}\b")
# Such as EST or GMT+1, which coppice refuses: programs differ on what they mean.
_OTHER_ZONE = re.compile(r":\d\d\b.*\b(?!(UTC|GMT|Z|[AP]M)\b(?![+-]))[A-Z]{1,5}\b")


def one_node(measure: Measure, node: Node | None) -> int:
    return measure.greatest(1)[0] if node is None else measure.result.call_tree.find(node)


def some_nodes(measure: Measure, nodes: Node | Sequence[Node], top: int) -> tuple[list[int], str]:
    """The named nodes, or else the greatest in the order of the tree; and a note on the rest."""
    check_range("top", top, 1, MOST_ROWS)
    if named := measure.result.call_tree.find_all(nodes):
        most = min(max(top, len(several(nodes))), MOST_ROWS)
        if len(named) <= most:
            return named, ""
        chosen = sorted(sorted(named, key=lambda node: -float(measure.weights[node]))[:most])
        return chosen, _greatest_of(len(chosen), len(named))
    chosen = sorted(measure.greatest(top))
    return chosen, _greatest_of(len(chosen), int((measure.weights >= 0).sum()))


def _greatest_of(shown: int, nodes: int) -> str:
    return f"the {shown} greatest of {nodes:,} nodes" if shown < nodes else ""


def some_levels(groups: Levels, profiles: Array | None, most: int) -> tuple[list[int], str]:
    """The groups with the most of these profiles, in order; and a note on the rest."""
    of_row = groups.of_row if profiles is None else groups.of_row[profiles]
    return commonest(np.bincount(of_row, minlength=len(groups)), most)


def commonest(counts: Array, most: int) -> tuple[list[int], str]:
    used = int((counts > 0).sum())
    chosen = sorted(np.argsort(-counts, kind="stable")[: min(most, used)].tolist())
    return chosen, f"the {most} commonest of {used:,} groups" if used > most else ""


def finite_samples(measure: Measure, nodes: Sequence[int]) -> Samples:
    samples = measure.samples(nodes)
    if np.isinf(samples.value).any():
        samples = samples.where(np.isfinite(samples.value))
    if len(samples) == 0:
        path = measure.result.call_tree.paths[nodes[0]]
        raise UsageError(f"{quoted(path)} has no value of {quoted(measure.metric.name)}")
    return samples


def positive(samples: Samples) -> tuple[Samples, str]:
    """What a logarithmic scale can show, and a note on the rest."""
    lost = int((samples.value <= 0).sum())
    kept = samples.where(samples.value > 0) if lost else samples
    return kept, f"{lost:,} values are not positive, and not shown" if lost else ""


def positions(levels: Levels) -> tuple[Array, bool]:
    """Each row's place on an axis, or NaN; and whether the axis is one of dates."""
    numbers, is_date = levels.numbers.copy(), levels.is_date
    if not is_date:
        dates = {at: _seconds(levels.texts[at]) for at in np.flatnonzero(np.isnan(numbers))}
        if is_date := any(map(math.isfinite, dates.values())):
            # Among dates, digits that spell one are not seconds.
            spelt = np.array(
                [dates.get(at) or _seconds(text) for at, text in enumerate(levels.texts)]
            )
            numbers = np.where(np.isnan(spelt), numbers, spelt)
    # Milliseconds that claim to be seconds lie beyond the calendar.
    is_date = is_date and not (np.abs(numbers) > 3e10).any()
    return (canvas.days(numbers) if is_date else numbers)[levels.of_row], is_date


def _seconds(text: str) -> float:
    """Since 1970; NaN unless the text is a date that can be read in only one way."""
    text = text.strip()
    if not _DATE.search(text[:80]) or _OTHER_ZONE.search(text[:80]):
        return math.nan
    try:
        try:
            time = datetime.fromisoformat(text)
        except ValueError:
            time = dateutil.parser.parse(text, default=datetime(1970, 1, 1))
        return (time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp()
    except (ValueError, OverflowError):
        return math.nan


def telling_keys(measure: Measure, node: int, most_levels: int, numeric: bool = False) -> list[str]:
    """Metadata keys that vary, those first whose groups differ most at a node.

    Of keys that divide the profiles alike, only the one with the shortest name is given.
    """
    result = measure.result
    metadata = result.stored("metadata")
    samples = finite_samples(measure, [node])
    samples = samples.where(slice(None, None, len(samples) // 10_000 + 1))
    values = np.unique(samples.value, return_inverse=True)[1].astype(float)
    values -= values.mean()
    merits: dict[bytes, tuple[float, str]] = {}
    for key in sorted(list(metadata.columns)[:500], key=len):
        if not 2 <= metadata.dictionary_size(key) <= 2 * most_levels:
            continue
        groups = result.groups([key])
        if len(groups) > most_levels or (numeric and not groups.is_numeric):
            continue
        used, first, level, counts = np.unique(
            groups.of_row[samples.profile],
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        known = (
            1 - counts[-1] / len(level) if groups.has_missing and used[-1] == len(groups) - 1 else 1
        )
        if len(used) - (known < 1) < 2:
            continue
        share = (np.bincount(level, values) ** 2 / counts).sum() / ((values**2).sum() or 1)
        spare = len(level) - len(used)
        corrected = 1 - (1 - share) * (len(level) - 1) / spare if spare else 0
        merits.setdefault(first[level].tobytes(), (known**2 * (max(corrected, 0) + 0.01), key))
    return [key for _, key in sorted(merits.values(), key=lambda pair: -pair[0])]
