"""What the benchmark compares. A new case is one function and one line in CASES."""

import itertools
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from timing import Command, Comparison, run, usable_cores

SPOT_TIME = "avg#inclusive#sum#time.duration"
KERNEL_TIME = "inclusive#sum#time.duration.ns"


class Unavailable(Exception):
    """A case cannot run here; the message says what it needs."""


@dataclass(frozen=True)
class Bench:
    """Makes inputs, each once, and commands."""

    programs: Path
    corpus: Path
    scratch: Path
    scale: float

    def scaled(self, profiles: int) -> int:
        return max(1, round(profiles * self.scale))

    def generated(self, profiles: int, *options: str) -> Path:
        folder = self.scratch / "_".join(["generated", str(profiles), *options])
        if not folder.exists():
            coppice = self.programs / "coppice"
            run([coppice, "generate", folder, "--profiles", str(profiles), *options])
        return folder

    def from_corpus(self, name: str) -> Path:
        if not (self.corpus / name).exists():
            raise Unavailable(f"there is no {self.corpus / name}")
        return self.corpus / name

    def aggregate(self, label: str, archive: Path, threads: int = 1) -> Command:
        """The main job: all metrics, the default statistics and the metadata, written to a file."""
        result = self.scratch / "result.h5"
        words: list[str | Path] = [self.programs / "coppice", "aggregate", archive, "-o", result]
        return Command(label, [*words, "--threads", str(threads)], cores=threads, output=result)

    def read_floor(self, archive: Path) -> Command:
        return Command("read floor", [self.programs / "read_floor", archive])

    def aggregate_on_ranks(self, label: str, archive: Path, ranks: int) -> Command:
        launcher = ["mpirun", "--bind-to", "none", "-n", str(ranks)]
        job = self.aggregate(label, archive)
        tiny_job = self.aggregate(label, self.generated(2))
        return replace(
            job, words=[*launcher, *job.words], start_up=[*launcher, *tiny_job.words], cores=ranks
        )

    def against_peers(self, kind: str, archive: Path, metric: str) -> Comparison:
        files = sorted(file.relative_to(archive) for file in archive.rglob("*.cali"))
        commands = [self.aggregate("coppice aggregate", archive), self.read_floor(archive)]
        if shutil.which("cali-query"):
            columns = ",".join(f"{name}({metric})" for name in ("avg", "min", "max", "variance"))
            query = f"select path,count(),{columns} group by path format tree"
            label = "cali-query, one metric"
            commands.append(Command(label, ["cali-query", "-q", query, *files], folder=archive))
        megabytes = sum((archive / file).stat().st_size for file in files) / 1e6
        return Comparison(f"{len(files):,} {kind} profiles, {megabytes:.0f} MB", commands)


def require_two_cores() -> None:
    if len(usable_cores()) < 2:
        raise Unavailable("it needs two cores")


def sorting_archive(bench: Bench) -> Path:
    packed = bench.from_corpus("sorting/sorting.tar.xz")
    folder = bench.scratch / "sorting"
    if not folder.exists():
        folder.mkdir()
        run(["tar", "-xf", packed, "-C", folder])
    return folder


def sorting(bench: Bench) -> Comparison:
    return bench.against_peers("real sorting", sorting_archive(bench), SPOT_TIME)


def thicket(bench: Bench) -> Comparison:
    require_two_cores()
    if not (python := os.environ.get("HATCHET_PYTHON")):
        raise Unavailable("HATCHET_PYTHON is not set to a Python that has Thicket")
    archive = sorting_archive(bench)
    script = (
        "import glob, thicket; files = sorted(glob.glob('**/*.cali', recursive=True)); "
        "thicket.Thicket.from_caliperreader(files, disable_tqdm=True)"
    )
    peer = Command("Thicket, only reading", [python, "-c", script], 2, folder=archive, is_slow=True)
    return Comparison("Sorting, on two cores", [bench.aggregate("coppice", archive, 2), peer])


def rajaperf(bench: Bench) -> Comparison:
    originals = itertools.cycle(sorted(bench.from_corpus("tutorial/quartz").rglob("*.cali")))
    folder = bench.scratch / "rajaperf"
    folder.mkdir()
    for number in range(bench.scaled(2000)):
        shutil.copyfile(next(originals), folder / f"{number:05}.cali")
    return bench.against_peers("copies of RAJAPerf", folder, KERNEL_TIME)


def spot(bench: Bench) -> Comparison:
    return bench.against_peers("generated spot", bench.generated(bench.scaled(5000)), SPOT_TIME)


def kernels(bench: Bench) -> Comparison:
    archive = bench.generated(bench.scaled(2000), "--shape", "kernels")
    return bench.against_peers("generated kernel", archive, KERNEL_TIME)


def threads(bench: Bench) -> Comparison:
    require_two_cores()
    count = bench.scaled(100_000)
    archive = bench.generated(count)
    commands = [bench.aggregate("2 threads", archive, 2), bench.aggregate("1 thread", archive)]
    return Comparison(f"Threads, {count:,} profiles", commands)


def ranks(bench: Bench) -> Comparison:
    require_two_cores()
    count = bench.scaled(100_000)
    archive = bench.generated(count)
    commands = [
        bench.aggregate_on_ranks("2 ranks", archive, 2),
        bench.aggregate_on_ranks("1 rank", archive, 1),
    ]
    return Comparison(f"Ranks, {count:,} profiles", commands)


def growth(bench: Bench) -> Comparison:
    counts = [bench.scaled(5000), 10 * bench.scaled(5000)]
    commands = [bench.aggregate(f"{count:,} profiles", bench.generated(count)) for count in counts]
    return Comparison("Ten times the profiles", commands)


def slow_opens(bench: Bench) -> Comparison:
    count = bench.scaled(3000)
    archive = bench.generated(count, "--per-folder=100")
    slowly = ["env", f"LD_PRELOAD={bench.programs / 'slow_files.so'}"]
    commands = [bench.aggregate("coppice aggregate", archive), bench.read_floor(archive)]
    return Comparison(
        f"2 ms for each open and stat, {count:,} profiles",
        [replace(command, words=[*slowly, *command.words]) for command in commands],
    )


def cold(bench: Bench) -> Comparison:
    count = bench.scaled(20_000)
    archive = bench.generated(count)
    commands = [bench.aggregate("coppice aggregate", archive), bench.read_floor(archive)]
    return Comparison(
        f"Not in the page cache, {count:,} profiles",
        [replace(command, uncached=archive) for command in commands],
    )


CASES: dict[str, Callable[[Bench], Comparison]] = {
    "sorting": sorting,
    "thicket": thicket,
    "rajaperf": rajaperf,
    "spot": spot,
    "kernels": kernels,
    "threads": threads,
    "ranks": ranks,
    "growth": growth,
    "slow-opens": slow_opens,
    "cold": cold,
}
