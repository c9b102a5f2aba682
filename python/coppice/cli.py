"""The commands `coppice plot` and `coppice report`."""

import argparse
import inspect
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from . import plot, report
from .errors import Error, UsageError, unknown
from .figures import canvas
from .figures.options import Option
from .output import format_of, write_whole
from .result import load
from .text import printable

PLOT_EXAMPLES = """Examples:
  coppice plot box result.h5 --by compiler -o box.svg
  coppice plot histogram result.h5 --metric 'Total time' --node solve -o solve.png
  coppice plot heatmap --help"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{printable(message)}; see {self.prog} --help")


def _add_command(commands: Any, name: str, work: Callable[..., object], output: str) -> None:
    """A function's docstring is the command's help, and its annotated parameters the options."""
    text = inspect.getdoc(work) or ""
    summary = text.splitlines()[0].replace("%", "%%")
    command = commands.add_parser(name, help=summary, description=text)
    command.add_argument("result", metavar="RESULT.h5")
    command.add_argument("-o", "--output", required=True, metavar=output)
    for parameter in inspect.signature(work).parameters.values():
        for option in getattr(parameter.annotation, "__metadata__", ()):
            if isinstance(option, Option):
                option.add_to(command, parameter.name, parameter.default)


def _parser() -> Parser:
    parser = Parser(prog="coppice")
    commands = parser.add_subparsers(dest="command", required=True)
    kinds = commands.add_parser(
        "plot",
        help="Draw a figure from a result.",
        description="Draws a figure from a result: coppice plot KIND RESULT.h5 -o FIGURE",
        epilog=PLOT_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    ).add_subparsers(dest="kind", required=True, metavar="KIND")
    for name, draw in plot.KINDS.items():
        _add_command(kinds, name, draw, "FIGURE.svg|png|pdf")
    _add_command(commands, "report", report.write, "REPORT.html")
    return parser


def _run(words: Sequence[str]) -> None:
    kind = words[1] if len(words) > 1 and words[0] == "plot" else "-"
    if not kind.startswith("-") and kind not in plot.KINDS:
        raise unknown("kind of figure", kind, plot.KINDS)
    options = vars(_parser().parse_args(words))
    command, path, output = (options.pop(name) for name in ("command", "result", "output"))
    with load(path) as result:
        if command == "report":
            report.write(result, output)
        else:
            file_format = format_of(output, canvas.FORMATS)
            ax = plot.KINDS[options.pop("kind")](result, ax=canvas.blank(), **options)
            write_whole(output, canvas.rendered(ax, file_format))


def main(words: Sequence[str]) -> int:
    """Returns the exit status: 0 done, 1 failed, 2 wrong usage."""
    failure, status = "", 0
    with warnings.catch_warnings(record=True) as caught:
        try:
            _run(words)
        except Error as error:
            failure, status = str(error), 2 if isinstance(error, UsageError) else 1
        except MemoryError:
            failure, status = "out of memory; choose fewer nodes, or select from the result", 1
        except KeyboardInterrupt:
            return 128 + signal.SIGINT
    for message in list(dict.fromkeys(str(warning.message) for warning in caught))[:3]:
        print(f"coppice: warning: {printable(message)}", file=sys.stderr)
    if failure:
        print(f"coppice: error: {failure}", file=sys.stderr)
    return status
