#!/usr/bin/env python3
"""Times coppice as whole processes, with inputs in the page cache, and prints a Markdown table.

Needs Linux, GNU time, a release build with the tests, and about 1 GB of temporary space.
cali-query takes part if it is on PATH.
"""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import analyses
import cases
import every_op
import handing_over
import json_readers
import plotting
import profiler_cases
import roofline
import updates
from cases import Bench, Unavailable
from timing import BenchError, Timing, measure, usable_cores

CASES = cases.CASES | plotting.CASES | every_op.CASES | analyses.CASES | profiler_cases.CASES
CASES |= updates.CASES
CASES |= json_readers.CASES | handing_over.CASES
CASES |= roofline.CASES
ROOT = Path(__file__).resolve().parents[2]
HEADER = """\
| Case | Command | Seconds | Range | Time, relative | Peak MB | Memory, relative |
|---|---|--:|--:|--:|--:|--:|"""


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)} (default: all)")
    add("--repeats", type=int, default=5, help="timed runs of each command (default: 5)")
    add("--scale", type=float, default=1, help="multiplies the numbers of profiles (default: 1)")
    add("--programs", type=Path, default=ROOT / "build/bin", help="has coppice and read_floor")
    add("--corpus", type=Path, default=ROOT.parent / "shared/corpus", help="has real archives")
    options = parser.parse_args()
    if unknown := [name for name in options.cases if name not in CASES]:
        parser.error(f"unknown case {unknown[0]}; the cases are {', '.join(CASES)}")
    if options.repeats < 1 or not options.scale > 0:
        parser.error("--repeats and --scale must be positive")
    return options


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return f"{model[1] if model else os.uname().machine}, {len(usable_cores())} cores"


def rows(title: str, timings: list[Timing]) -> Iterator[str]:
    first = timings[0]
    for timing in timings:
        label = timing.command.label
        if timing.start_up_seconds:
            label += f", less {timing.start_up_seconds:.2f} s of start-up"
        # With a small input, what is left after the start-up can be noise around zero.
        comparable = first.fastest > 0 and timing.fastest > 0
        cells = [
            title if timing is first else "",
            label,
            f"{timing.seconds:.3f}",
            f"{timing.fastest:.3f} to {timing.slowest:.3f}",
            f"{timing.seconds / first.seconds:.2f}" if comparable else "",
            f"{timing.peak_mb:.0f}",
            f"{timing.peak_mb / first.peak_mb:.2f}",
        ]
        yield f"| {' | '.join(cells)} |"


def main() -> None:
    options = parse_options()
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    print(f"{machine()}. Median of {options.repeats}, on one core for each thread or rank.")
    print(f"Relative figures are multiples of the case's first row.\n\n{HEADER}", flush=True)
    with tempfile.TemporaryDirectory(prefix="coppice-bench-") as scratch:
        programs, corpus = options.programs.resolve(), options.corpus.resolve()
        bench = Bench(programs, corpus, Path(scratch), options.scale)
        for name in dict.fromkeys(options.cases or CASES):
            try:
                comparison = CASES[name](bench)
            except Unavailable as reason:
                print(f"skipped {name}: {reason}", file=sys.stderr)
                continue
            timings = measure(comparison, options.repeats)
            print(*rows(comparison.title, timings), sep="\n", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")
