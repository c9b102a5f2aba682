"""The op `roofline` against reading its input, and `coppice machine` against likwid-bench."""

import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from cases import Bench, Unavailable
from timing import BenchError, Command, Comparison, Words, usable_cores

JOB = Path(__file__).resolve().parents[2] / "jobs/roofline.toml"
ROUNDS = 3


def figure(words: Words, pattern: str) -> re.Match[str]:
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    found = re.search(pattern, done.stdout + done.stderr, re.S)
    if done.returncode != 0 or found is None:
        raise BenchError(f"{words[0]} did not print {pattern}:\n{done.stdout}{done.stderr}")
    return found


def roofline(bench: Bench) -> Comparison:
    count, result = bench.scaled(100_000), bench.scratch / "result.h5"
    archive = bench.generated(count, "--shape", "kernels", "--nodes", "12")
    words: Words = [bench.programs / "coppice", "run", JOB, archive, "-o", result, "--threads", "1"]
    commands = [
        Command(", ".join(phases), words, output=result, phases=phases)
        for phases in (["list", "read", "agree"], ["roofline"])
    ]
    return Comparison(f"Roofline, {count:,} profiles", commands)


def likwid_rate(kernels: list[str], size: str, field: str) -> float:
    """The best of some kernels on all cores, in 10^9 a second."""
    group = f"N:{size}:{len(usable_cores())}"
    return max(
        float(figure(["likwid-bench", "-t", kernel, "-W", group], rf"{field}:\s+([\d.]+)")[1]) / 1e3
        for kernel in kernels
    )


def machine(bench: Bench) -> Comparison:
    """Like coppice, likwid-bench keeps its best trial of reading, updating and both."""
    if not shutil.which("likwid-bench"):
        raise Unavailable("it needs likwid-bench, from the package likwid")
    cores = len(usable_cores())
    words: Words = [bench.programs / "coppice", "machine", "--seconds", str(20 * bench.scale)]
    vector, printed = figure(words, r"with (\w+) on (.*)").groups()
    # Double precision comes first.
    ours = dict(reversed(re.findall(r"(FMA|DRAM)\b.* = (\S+)", printed.replace("scalar FMA", ""))))
    if vector not in ("avx512", "avx") or "FMA" not in ours:
        raise Unavailable("it knows likwid-bench's kernels only for x86-64 with FMA")
    peak = [f"peakflops_{vector}_fma"] * ROUNDS
    moves = [f"load_{vector}", f"update_{vector}", f"daxpy_{vector}_fma"] * ROUNDS
    pairs = {
        "GFLOP/s": (float(ours["FMA"]), likwid_rate(peak, f"{16 * cores}kB", "MFlops/s")),
        "GB/s": (
            float(ours["DRAM"]),
            likwid_rate(moves, f"{max(1000, 50 * cores)}MB", "MByte/s"),
        ),
    }
    title = "; ".join(
        f"{own:.1f} {unit}, {own / theirs:.2f} of likwid-bench's"
        for unit, (own, theirs) in pairs.items()
    )
    return Comparison(f"Machine: {title}", [Command("coppice machine", words, cores=cores)])


CASES: dict[str, Callable[[Bench], Comparison]] = {"roofline": roofline, "machine": machine}
