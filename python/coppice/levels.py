"""The distinct values of a column of text, told apart and ordered as the program's groups are."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .store import Array, StoredTable
from .text import date, shortened

# No stored text has a zero byte, so these cannot be mistaken for one.
MISSING = "\0"
_JOINT = "\0,"
WHOLE_KINDS = (b"int", b"uint", b"date")
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.ASCII | re.I)


@dataclass(frozen=True)
class Levels:
    """Numbers come first, then text, then the level of the rows without a value."""

    key: str
    of_row: Array
    texts: list[str]
    """Distinct. `label` gives one for people."""
    numbers: Array
    """For each level; NaN if it is no number."""
    is_date: bool = False
    has_missing: bool = False

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def is_numeric(self) -> bool:
        numbers = self.numbers[: len(self) - self.has_missing]
        return len(numbers) > 0 and bool(np.isfinite(numbers).all())

    def exact(self, level: int) -> str:
        is_date = self.is_date and np.isfinite(self.numbers[level])
        return date(self.numbers[level]) if is_date else self.texts[level]

    def label(self, level: int, most: int = 32) -> str:
        text = self.exact(level).replace(_JOINT, ", ").replace(MISSING, "(none)")
        return shortened(text, most) or ("(empty)" if self.key else "")

    def labels(self, levels: Sequence[int]) -> list[str]:
        """Distinct, even where they are shortened or differ only in blanks."""
        labels = [self.label(level) for level in levels]
        bare = [label.strip() for label in labels]
        labels = [
            f"'{label}'" if label != text and bare.count(text) > 1 else label
            for label, text in zip(labels, bare, strict=True)
        ]
        return [
            label if labels.count(label) == 1 else f"{label} ({labels[:at].count(label) + 1})"
            for at, label in enumerate(labels)
        ]

    def matching(self, other: "Levels") -> Array:
        """For each row, the level of `other` that has the same text; -1 if none has."""
        level_of = {text: level for level, text in enumerate(other.texts)}
        return np.array([level_of.get(text, -1) for text in self.texts], int).take(self.of_row)

    def counts(self) -> Array:
        return np.bincount(self.of_row, minlength=len(self))


def _identity(text: str, kind: bytes) -> tuple[bool, float, str]:
    if not _NUMBER.fullmatch(text):
        return True, 0.0, text
    value = float(text) + 0.0
    if kind == b"double" or (kind in WHOLE_KINDS and abs(value) < 2**53):
        text = f"{value:.0f}" if value.is_integer() and abs(value) < 2**64 else repr(value)
    return False, value, text


def _distinct(entries: list[str], kinds: Array) -> tuple[Array, list[str], Array]:
    """Each entry's level, and each level's text and number."""
    if np.isin(kinds, WHOLE_KINDS).all():  # Ids and dates have an entry for each profile.
        try:
            values = np.array(list(map(int, entries)), np.int64)
        except (ValueError, OverflowError):
            pass
        else:
            numbers, first, place = np.unique(values, return_index=True, return_inverse=True)
            return place, [entries[at] for at in first.tolist()], numbers.astype(float)
    # A string joins a declared number that is spelt just as it is.
    declared = {
        text: kind for text, kind in zip(entries, kinds.tolist(), strict=True) if kind != b"string"
    }
    identities = [_identity(text, declared.get(text, b"string")) for text in entries]
    spelling: dict[tuple[bool, float, str], str] = {}
    for identity, text in zip(identities, entries, strict=True):
        other = spelling.get(identity, text)
        spelling[identity] = text if (len(text), text) <= (len(other), other) else other
    level_of = {identity: level for level, identity in enumerate(sorted(spelling))}
    return (
        np.array([level_of[identity] for identity in identities], int),
        [spelling[identity] for identity in level_of],
        np.array([math.nan if is_text else value for is_text, value, _ in level_of], float),
    )


def levels_of(table: StoredTable, column: str) -> Levels:
    entries, kinds = table.dictionary(column), table.kinds(column)
    codes = table.codes(column, len(entries))
    place, texts, numbers = _distinct(entries, kinds)
    of_row = np.append(place, len(texts))[codes]
    has_missing = bool((codes < 0).any())
    if has_missing:
        texts, numbers = [*texts, MISSING], np.append(numbers, np.nan)
    is_date = len(kinds) > 0 and bool((kinds == b"date").all())
    return Levels(column, of_row, texts, numbers, is_date, has_missing)


def combined(parts: Sequence[Levels], rows: int) -> Levels:
    """A level for each combination that occurs; with no parts, one for all rows."""
    if len(parts) == 1:
        return parts[0]
    of_row, first = np.zeros(rows, int), np.zeros(1, int)
    for part in parts:
        pairs = of_row * len(part) + part.of_row
        _, first, of_row = np.unique(pairs, return_index=True, return_inverse=True)
    texts = [_JOINT.join(part.exact(part.of_row[row]) for part in parts) for row in first]
    key = ", ".join(part.key for part in parts)
    return Levels(key, of_row, texts, np.full(len(texts), np.nan))
