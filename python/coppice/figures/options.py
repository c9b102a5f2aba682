"""The parameters that figures share. The command line takes its options from their annotations."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from ..errors import UsageError
from ..tree import Node as NodeName


@dataclass(frozen=True)
class Option:
    help: str
    value: str = "NAME"
    """What the help calls its value. N is a whole number, and a switch has none."""
    repeats: bool = False

    def add_to(self, parser: argparse.ArgumentParser, name: str, default: object) -> None:
        details: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        text = self.help.replace("%", "%%")
        if self.value:
            details = {"metavar": self.value, "type": int if self.value == "N" else str}
            details["action"] = "append" if self.repeats else "store"
            text += "; may be repeated" if self.repeats else ""
            text += f" (default: {default})" if default else ""
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, default=argparse.SUPPRESS, help=text, **details)


Names = str | Sequence[str]

Metric = Annotated[str | None, Option("the metric (default: inclusive time)")]
Metrics = Annotated[Names, Option("a metric", repeats=True)]
Node = Annotated[NodeName | None, Option("a node's name, its path or the end of that", "NODE")]
Nodes = Annotated[
    NodeName | Sequence[NodeName],
    Option("a node's name, its path or the end of that", "NODE", repeats=True),
]
By = Annotated[Names, Option("a metadata key to group the profiles by", "KEY", repeats=True)]
Top = Annotated[int, Option("the most nodes to show", "N")]
Log = Annotated[bool | None, Option("a logarithmic scale (default: if values span decades)", "")]
OverRanks = Annotated[
    str | None,
    Option("how ranks become one value (default: as in the statistics)", "mean|sum|min|max"),
]
Table = Annotated[str | None, Option("the table, if the result has several of this kind")]


def names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(dict.fromkeys(given))


def check_range(option: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise UsageError(f"'{option}' must be from {least} to {most:,}, not {value}")
