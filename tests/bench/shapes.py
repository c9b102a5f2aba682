#!/usr/bin/env python3
"""Times each command, step and reader, and the Python package, on five shapes at two sizes.

Prints a Markdown table: seconds on one core at the full size and, in brackets, how many times the
time at a tenth of it that is. Needs h5py, a release build and about 4 GB of temporary space.
"""

import argparse
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import analyses
import every_op
import h5py
import json_readers
import profiler_cases
from cases import Bench
from timing import BenchError, Command, run, sample

ROOT = Path(__file__).resolve().parents[2]
BY_RANK = ["--shape=ranks", "--ranks=10000"]
KEYS = ["--sizes=1048576", "--metadata=trial=1,2", "--metadata=build=a,b", "--interval=86400"]
FIVE_SCALES = "--ranks=2,4,8,16,32"
STEPS = every_op.STEPS | {
    "stats of other kinds" if op == "stats" else op: f"{analyses.METRIC}\n{keys}"
    for op, keys in analyses.STEPS.items()
}
STEPS |= {
    "compare": f'{analyses.METRIC}\nbase = "trial == 1"\nnew = "trial == 2"',
    "model": f'{analyses.METRIC}\nparameters = ["jobsize"]\nnegative_exponents = true',
    "portability": 'application = "build"\nplatform = "trial"\nrepeats = "median"',
    "diagnose": "",
    "roofline": f"machine = '{ROOT}/jobs/roofline/birch.toml'\n"
    + "".join(f"{key} = '`Total time`'\n" for key in ("flops", "bytes", "time")),
}

READERS = [name for name in [*json_readers.WRITERS, *profiler_cases.WRITERS] if name != "cali"]
WITH_RANKS = {*json_readers.WRITERS, *profiler_cases.WITH_RANKS} - {*json_readers.WITHOUT_RANKS}


@dataclass(frozen=True)
class Shape:
    recipes: Callable[[float], list[list[str]]]
    """The options of each `coppice generate`, for a share of the full size."""
    metric: str = "Total time"
    copied: Callable[[float], tuple[int, int, int]] | None = None
    """For the other formats: the copies, nodes and ranks of one profile."""


def part(full: int, share: float) -> int:
    return max(round(full * share), 1)


def count(option: str, full: int, share: float) -> str:
    return f"--{option}={part(full, share)}"


def ranks_of(full: int, share: float) -> str:
    return "--ranks=" + ",".join(str(max(round(full * share), 6) - less) for less in range(5))


SHAPES = {
    "many": Shape(
        lambda share: [[count("profiles", 100_000, share), FIVE_SCALES]],
        copied=lambda share: (part(10_000, share), 12, 1),
    ),
    "trees": Shape(
        lambda share: [["--profiles=20", count("nodes", 100_000, share), FIVE_SCALES]],
        copied=lambda share: (2, part(100_000, share), 1),
    ),
    "ranks": Shape(
        lambda share: [["--profiles=60", "--shape=ranks", ranks_of(10_000, share)]],
        "time",
        lambda share: (2, 12, part(10_000, share)),
    ),
    "sparse": Shape(
        lambda share: [
            [count("profiles", 50_000, share), "--metrics=1000", "--metrics-per-profile=4"]
            + [FIVE_SCALES]
        ]
    ),
    "giant": Shape(
        lambda share: [
            ["--profiles=1", *BY_RANK, count("nodes", 1600, share)],
            [count("profiles", 10_000, share), "--first=1", "--shape=ranks", FIVE_SCALES],
        ],
        "time",
    ),
}


class Archive:
    """One shape at one size, and what each row of the table costs on it."""

    def __init__(self, bench: Bench, shape: Shape, share: float) -> None:
        self.bench, self.metric = bench, shape.metric
        self.copied = shape.copied(share) if shape.copied else None
        self.coppice = bench.programs / "coppice"
        self.folder, self.stored = bench.scratch / "archive", bench.scratch / "stored.h5"
        self.output = bench.scratch / "output"
        shutil.rmtree(self.folder, ignore_errors=True)
        self.stored.unlink(missing_ok=True)
        for recipe in shape.recipes(share):
            run([self.coppice, "generate", self.folder, *recipe, *KEYS])
        run([self.coppice, "aggregate", self.folder, "-o", self.stored])
        names = (f"{file.name},{file.stat().st_size}\n" for file in self.folder.rglob("*.cali"))
        (bench.scratch / "runs.csv").write_text("file,shelf\n" + "".join(names))

    def command(self, label: str, *words: str | Path) -> Command:
        return Command(label, [self.coppice, *words], folder=self.bench.scratch, output=self.output)

    def commands(self) -> list[Command]:
        to, metric = ("-o", self.output), ("--metric", self.metric)
        update = self.command("aggregate --update", "aggregate", self.folder, *to, "--update")
        sides = ("--base", "trial == 1", "--new", "trial == 2", "--min-change", "10")
        load = f"import coppice; coppice.load('stored.h5').perf[{self.metric!r}]"
        return [
            self.command("aggregate", "aggregate", self.folder, *to),
            self.command("aggregate of a result", "aggregate", self.stored, *to),
            replace(update, earlier_output=self.stored),
            self.command("info", "info", self.stored),
            self.command("tree", "tree", self.stored),
            self.command("table --name stats", "table", self.stored, "--name", "stats"),
            self.command("table --name metadata", "table", self.stored, "--name", "metadata"),
            self.command("compare", "compare", self.stored, self.stored, *sides, *metric),
            self.command("export", "export", self.stored, "--format", "folded", *to),
            self.command("plot box", "plot", "box", self.stored, *metric, "-o", "box.png"),
            self.command("report", "report", self.stored, "-o", "report.html"),
            Command(
                "Python `.perf`",
                ["env", f"PYTHONPATH={ROOT / 'python'}", sys.executable, "-B", "-c", load],
                folder=self.bench.scratch,
            ),
        ]

    def step_seconds(self, label: str) -> float:
        op = label.split()[0]
        keys = re.sub("Total time|(Avg|Max) time/rank", self.metric, STEPS[label])
        ending = {"filter": "", "stats": ""}.get(op, every_op.ONE_GROUP)
        job = self.bench.scratch / "job.toml"
        job.write_text(f"[[step]]\nop = '{op}'\n{keys}\n{ending}")
        command = self.command(label, "run", job, self.stored, "-o", self.output)
        sample(command, command.words)
        with h5py.File(self.output) as result:
            return float(result["provenance"].attrs["seconds_" + op])

    def reader(self, format: str, copies: int, nodes: int, ranks: int) -> Callable[[], float]:
        """The files are made when they are first needed, and last until the next format's are."""
        folder = self.bench.scratch / "copies"

        @cache
        def command() -> Command:
            if format in profiler_cases.WRITERS:
                kept = (
                    min(nodes, nodes // 10 + 12) if format in profiler_cases.FEWER_NODES else nodes
                )
                first = profiler_cases.written(self.bench, format, kept, ranks)
            else:
                profile = json_readers.Profile.random(nodes, ranks)
                first = json_readers.written(self.bench, format, profile)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            for copy in range(copies):
                if first.is_dir():
                    shutil.copytree(first, folder / str(copy))
                else:
                    shutil.copyfile(first, folder / str(copy))
            return self.command(format, "table", f"{folder}/*", "--name", "rejected")

        return lambda: sample(command(), command().words).seconds

    def rows(self) -> dict[str, Callable[[], float]]:
        def whole(command: Command) -> Callable[[], float]:
            return lambda: sample(command, command.words).seconds

        def step(label: str) -> Callable[[], float]:
            return lambda: self.step_seconds(label)

        rows = {command.label: whole(command) for command in self.commands()}
        rows |= {f"step {label}": step(label) for label in STEPS}
        for format in READERS:
            if self.copied and (self.copied[2] == 1 or format in WITH_RANKS):
                rows[f"read {format}"] = self.reader(format, *self.copied)
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("shapes", nargs="*", metavar="SHAPE", help=f"{', '.join(SHAPES)} (default: all)")
    add("--rows", default="", help="a regular expression for the rows to time (default: all)")
    add("--repeats", type=int, default=2, help="runs, of which the fastest counts (default: 2)")
    add("--scale", type=float, default=1, help="multiplies the sizes (default: 1)")
    add("--programs", type=Path, default=ROOT / "build/bin", help="has coppice")
    options = parser.parse_args()
    names = options.shapes or list(SHAPES)
    cells: dict[str, dict[str, str]] = {}
    with tempfile.TemporaryDirectory(prefix="coppice-shapes-") as scratch:
        bench = Bench(options.programs.resolve(), ROOT, Path(scratch), 1)
        for name in names:
            small, full = (
                {
                    label: min(seconds() for _ in range(options.repeats))
                    for label, seconds in Archive(bench, SHAPES[name], share).rows().items()
                    if re.search(options.rows, label)
                }
                for share in (options.scale / 10, options.scale)
            )
            for label, seconds in full.items():
                cells.setdefault(label, {})[name] = f"{seconds:.3f} ({seconds / small[label]:.0f})"
    print(f"| | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for label, row in cells.items():
        print(f"| {label} | {' | '.join(row.get(name, '') for name in names)} |")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"shapes: {error}")
