"""Names and numbers as people read them."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, timedelta

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def decoded(raw: bytes | str) -> str:
    """Each byte that is not part of a character becomes \\xNN, as in the program's output."""
    return raw.decode(errors="backslashreplace") if isinstance(raw, bytes) else raw


def printable(text: str) -> str:
    """On one line, and legal in XML."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02X}", text)


def shortened(text: str, most: int) -> str:
    """Printable, and without its middle if it is too long."""
    if len(text) > most:
        head = (most - 1) // 2
        text = text[:head] + "…" + text[len(text) - (most - 1 - head) :]
    return printable(text)


def quoted(text: str) -> str:
    return f"'{shortened(text, 100)}'"


def listed(names: Sequence[str], most: int = 12) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float, digits: int = 4) -> str:
    """Empty if missing."""
    if math.isnan(value):
        return ""
    if 1000 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value + 0.0:.{digits}g}")


def percent(change: float) -> str:
    """A relative change, with its sign."""
    return "" if math.isnan(change) else f"{change:+,.1%}"


def date(seconds: float) -> str:
    """Seconds since 1970 as a time in UTC, or as they are if the calendar has none such."""
    try:
        time = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    except (OverflowError, ValueError):
        return number(seconds)
    return time.isoformat(" ", "seconds").removesuffix(" 00:00:00")


def with_unit(name: str, unit: str) -> str:
    return f"{name} [{'s' if unit == 'sec' else unit}]" if unit else name
