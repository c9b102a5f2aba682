"""Times whole processes against each other."""

import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Words = Sequence[str | Path]


class BenchError(Exception):
    """A command failed, so its time would mean nothing."""


@dataclass(frozen=True)
class Command:
    label: str
    words: Words
    cores: int = 1
    """It is pinned to this many cores."""
    start_up: Words = ()
    """The same command on a tiny input, whose time is subtracted."""
    folder: Path | None = None
    """Where it runs."""
    output: Path | None = None
    """Removed before each run, so that no run pays for the one before."""
    earlier_output: Path | None = None
    """Then copied to `output`."""
    uncached: Path | None = None
    """A folder whose files are dropped from the page cache before each run."""
    is_slow: bool = False
    """It takes minutes, and so runs only in the last round."""
    phases: Sequence[str] = ()
    """If given, only these phases of coppice's summary count, instead of the whole process."""


@dataclass(frozen=True)
class Comparison:
    """Commands that are timed in turns and shown relative to the first."""

    title: str
    commands: list[Command]


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_mb: float
    """Resident memory of the largest process, in units of 10^6 bytes."""


@dataclass(frozen=True)
class Timing:
    command: Command
    seconds: float
    """The median, less `start_up_seconds`; likewise `fastest` and `slowest`."""
    fastest: float
    slowest: float
    start_up_seconds: float
    peak_mb: float


def usable_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def run(words: Words, folder: Path | None = None) -> str:
    """Returns standard error."""
    done = subprocess.run(
        words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
    )
    message = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        shown = " ".join(map(str, words))[:300]
        raise BenchError(f"{shown}\nended with status {done.returncode}:\n{message}")
    return message


def seconds_in(phases: Sequence[str], log: str) -> float:
    seconds = dict(re.findall(r"(\w+) ([\d.]+)[,)]", log.splitlines()[-1]))
    return sum(float(seconds[phase]) for phase in phases)


def sample(command: Command, words: Words) -> Sample:
    if command.output:
        command.output.unlink(missing_ok=True)
        if command.earlier_output:
            shutil.copyfile(command.earlier_output, command.output)
            os.sync()
    for file in command.uncached.rglob("*") if command.uncached else ():
        descriptor = os.open(file, os.O_RDONLY)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(descriptor)
    cores = usable_cores()
    os.sched_setaffinity(0, cores[-command.cores :])
    try:
        # A child of Python starts out with Python's peak memory; one of GNU time does not.
        with tempfile.NamedTemporaryFile("r") as report:
            start = time.perf_counter()
            log = run(["time", "-f", "%M", "-o", report.name, *words], command.folder)
            whole = time.perf_counter() - start
            seconds = seconds_in(command.phases, log) if command.phases else whole
            return Sample(seconds, int(report.read()) * 1024 / 1e6)
    finally:
        os.sched_setaffinity(0, cores)


def summarise(command: Command, samples: list[Sample], start_ups: list[Sample]) -> Timing:
    start_up = statistics.median(each.seconds for each in start_ups) if start_ups else 0.0
    seconds = [each.seconds - start_up for each in samples]
    peak = max(each.peak_mb for each in samples)
    return Timing(command, statistics.median(seconds), min(seconds), max(seconds), start_up, peak)


def measure(comparison: Comparison, repeats: int) -> list[Timing]:
    """Commands take turns, so a change in the machine's load hits all of them alike.

    The first round only fills the page cache.
    """
    os.sync()
    runs: list[tuple[Command, list[Sample], list[Sample]]]
    runs = [(command, [], []) for command in comparison.commands]
    for turn in range(1 + repeats):
        for command, samples, start_ups in runs:
            if command.is_slow and turn < repeats:
                continue
            samples.append(sample(command, command.words))
            if command.start_up:
                start_ups.append(sample(command, command.start_up))
    return [
        summarise(command, samples[-repeats:], start_ups[-repeats:])
        for command, samples, start_ups in runs
    ]
