"""The Python package on a result of 100,000 profiles."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from cases import Bench, Unavailable
from timing import Command, Comparison, Words, run

LOADS = 20
JOB = """step = [
  { op = "stats" },
  { op = "scaling", over = "jobsize", metrics = ["Avg time/rank"] },
  { op = "model", parameters = ["jobsize"], metrics = ["Avg time/rank"] },
  { op = "compare", base = "jobsize == 4", new = "jobsize == 16" },
  { op = "changepoints", order = "launchdate", night = 86400 },
  { op = "explain", metrics = ["Avg time/rank"] },
  { op = "outliers", metrics = ["Avg time/rank"] },
]"""
FIGURES = (
    *("histogram", "heatmap", "heatmap --by jobsize", "box", "box --by jobsize", "violin"),
    *("scaling", "timeline", "compare", "breakdown", "flame", "scatter", "parallel"),
)


def python() -> str:
    for program in (sys.executable, "/usr/bin/python3"):
        words = [program, "-c", "import h5py, jinja2, matplotlib, pandas"]
        if Path(program).exists() and subprocess.run(words, capture_output=True).returncode == 0:
            return program
    raise Unavailable("no Python has h5py, Jinja2, matplotlib and pandas")


def analysed(bench: Bench) -> tuple[str, Path]:
    count, result, job = bench.scaled(100_000), bench.scratch / "plot.h5", bench.scratch / "p.toml"
    if not result.exists():
        job.write_text(JOB)
        run([bench.programs / "coppice", "run", job, bench.generated(count), "-o", result])
    return f"{count:,} profiles", result


def load(bench: Bench) -> Comparison:
    script: Words = [python(), Path(__file__).with_name("load_perf.py")]
    size, result = analysed(bench)
    commands = [
        Command(label, [*script, way, result, str(LOADS)], start_up=[*script, way, result, "0"])
        for way, label in (("plain", "h5py and an index"), ("coppice", "coppice.load().perf"))
    ]
    return Comparison(f"Loading perf {LOADS} times, {size}", commands)


def figures(bench: Bench) -> Comparison:
    coppice: Words = ["env", f"COPPICE_PYTHON={python()}", bench.programs / "coppice"]
    size, result = analysed(bench)
    commands = [
        Command(
            f"plot {kind}",
            [*coppice, "plot", *kind.split(), result, "-o", "figure.png"],
            folder=bench.scratch,
        )
        for kind in FIGURES
    ]
    report: Words = [*coppice, "report", result, "-o", bench.scratch / "report.html"]
    return Comparison(f"Figures, {size}", [*commands, Command("report", report)])


CASES: dict[str, Callable[[Bench], Comparison]] = {"load": load, "figures": figures}
